/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * The keeper stands between lbverbs-run and the command. As a subreaper it stays the ancestor of
 * all that the command starts, whatever that does to its descriptors, its session or its user. So
 * it can hold the device until the last of them has ended, and vouch for them.
 */

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "run.h"

enum watch {
	WATCH_SIGNALS,
	WATCH_RELAY,
	WATCH_DEVICE,
	WATCH_COUNT,
};

struct keeper {
	struct lbv_run_outcome *outcome;
	pid_t parent;
	pid_t command; /* 0 once it has ended. */
	int hold;
	struct pollfd watches[WATCH_COUNT];
};

/* Keep nothing of the caller's, who may wait for a pipe to close or a terminal to be free. */
static void
stay_behind(struct keeper *keeper)
{
	const int kept[] = {keeper->watches[WATCH_SIGNALS].fd, keeper->watches[WATCH_RELAY].fd,
			    keeper->hold};

	setsid();
	lbv_run_close_others(STDIN_FILENO, kept, sizeof(kept) / sizeof(kept[0]));
	if (chdir("/") != 0)
		_exit(EXIT_FAILURE);
	keeper->watches[WATCH_DEVICE] = (struct pollfd){.fd = keeper->hold, .events = POLLRDHUP};
	__atomic_store_n(&keeper->outcome->outlived, true, __ATOMIC_RELEASE);
	if (getppid() == keeper->parent)
		kill(keeper->parent, SIGCHLD);
}

static void
reap(struct keeper *keeper)
{
	bool was_running = keeper->command != 0;
	pid_t child;
	int status;

	while ((child = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
		if (child == keeper->command) {
			keeper->outcome->status = status;
			keeper->command = 0;
		}
	}
	if (child < 0)
		_exit(EXIT_SUCCESS);
	if (was_running && keeper->command == 0)
		stay_behind(keeper);
}

/* A signal to the process group has reached the command by itself. */
static void
take_signal(struct keeper *keeper)
{
	struct signalfd_siginfo info;

	if (read(keeper->watches[WATCH_SIGNALS].fd, &info, sizeof(info)) != sizeof(info))
		return;
	if (keeper->command == 0) {
		if (info.ssi_signo == SIGTERM && (pid_t)info.ssi_pid != keeper->parent)
			_exit(EXIT_SUCCESS);
	} else if (getppid() != keeper->parent) {
		kill(keeper->command, SIGKILL);
	} else if (info.ssi_signo != SIGCHLD && (pid_t)info.ssi_pid == keeper->parent) {
		kill(keeper->command, (int)info.ssi_signo);
	}
	reap(keeper);
}

static __attribute__((noreturn)) void
keep(struct keeper *keeper)
{
	for (;;) {
		if (poll(keeper->watches, WATCH_COUNT, -1) <= 0)
			continue;
		if (keeper->watches[WATCH_DEVICE].revents != 0)
			_exit(EXIT_SUCCESS);
		if (keeper->watches[WATCH_RELAY].revents != 0)
			lbv_run_relay_serve(keeper->watches[WATCH_RELAY].fd, keeper->hold);
		if (keeper->watches[WATCH_SIGNALS].revents != 0)
			take_signal(keeper);
	}
}

pid_t
lbv_run_keep(const struct lbv_run_device *device, pid_t parent, struct lbv_run_outcome *outcome)
{
	struct keeper keeper = {.outcome = outcome, .parent = parent, .hold = device->hold};
	pid_t self = getpid();
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	prctl(PR_SET_PDEATHSIG, SIGCHLD);
	if (getppid() != parent)
		_exit(EXIT_FAILURE);
	keeper.watches[WATCH_SIGNALS] = (struct pollfd){signalfd(-1, &all, SFD_CLOEXEC), POLLIN};
	if (keeper.watches[WATCH_SIGNALS].fd < 0)
		lbv_run_fail_to("start the command", errno);
	keeper.watches[WATCH_RELAY] = (struct pollfd){lbv_run_relay_open(device->socket), POLLIN};
	keeper.watches[WATCH_DEVICE].fd = -1;

	keeper.command = fork();
	if (keeper.command < 0)
		lbv_run_fail_to("start the command", errno);
	if (keeper.command != 0)
		keep(&keeper);
	return self;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include <rte_cycles.h>
#include <rte_debug.h>

#include "log.h"
#include "loop.h"

#define MAX_WATCHES 8

static struct pollfd fds[MAX_WATCHES];
static struct {
	void (*handler)(void *arg);
	void *arg;
} watches[MAX_WATCHES];

static int signal_fd, quit_fd;
static bool quitting;

static void
on_quit(void *arg __rte_unused)
{
	quitting = true;
	loop_unwatch(signal_fd);
	loop_unwatch(quit_fd);
}

int
loop_init(void)
{
	struct sigaction on_hangup;
	sigset_t signals;

	/* The write that raises one of these fails too, and is reported. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	/* Under nohup it stays ignored. */
	if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);

	signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
	quit_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (signal_fd < 0 || quit_fd < 0)
		return log_error(EMFILE, "cannot make descriptors: %s; raise ulimit -n",
				 strerror(errno));
	for (unsigned int i = 0; i < MAX_WATCHES; i++)
		fds[i].fd = LOOP_NO_FD;
	loop_watch(signal_fd, on_quit, NULL);
	loop_watch(quit_fd, on_quit, NULL);
	return 0;
}

void
loop_watch(int fd, void (*handler)(void *arg), void *arg)
{
	unsigned int i = 0;

	while (fds[i].fd != LOOP_NO_FD) {
		i++;
		RTE_VERIFY(i < MAX_WATCHES);
	}
	fds[i] = (struct pollfd){.fd = fd, .events = POLLIN};
	watches[i].handler = handler;
	watches[i].arg = arg;
}

void
loop_unwatch(int fd)
{
	for (unsigned int i = 0; i < MAX_WATCHES; i++)
		if (fds[i].fd == fd)
			fds[i] = (struct pollfd){.fd = LOOP_NO_FD};
}

void
loop_turn(int timeout_ms)
{
	if (poll(fds, MAX_WATCHES, timeout_ms) <= 0)
		return;
	for (unsigned int i = 0; i < MAX_WATCHES; i++) {
		if (fds[i].revents != 0) {
			fds[i].revents = 0;
			watches[i].handler(watches[i].arg);
		}
	}
}

static void
end_turn(void *arg __rte_unused)
{
}

int
loop_wait_for(int fd, int timeout_ms)
{
	uint64_t cycles_per_ms = rte_get_tsc_hz() / MS_PER_S;
	uint64_t start = rte_rdtsc();
	int left = timeout_ms;
	bool readable = false;

	loop_watch(fd, end_turn, NULL);
	while (!readable && !quitting && (timeout_ms == LOOP_FOREVER || left > 0)) {
		loop_turn(left);
		readable = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) > 0;
		if (timeout_ms != LOOP_FOREVER)
			left = timeout_ms - (int)((rte_rdtsc() - start) / cycles_per_ms);
	}
	loop_unwatch(fd);
	if (readable)
		return 0;
	return quitting ? -EINTR : -ETIMEDOUT;
}

void
loop_quit(void)
{
	eventfd_write(quit_fd, 1);
}

bool
loop_is_quitting(void)
{
	return quitting;
}

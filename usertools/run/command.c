/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "run.h"

/* The shell's statuses. */
#define EXIT_NOT_EXECUTABLE 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNAL_BASE 128

/* Above the descriptors that scripts redirect by number. */
#define INHERITED_HOLD_MIN 100

static __attribute__((noreturn)) void
execute(char *const *command, int hold, pid_t parent)
{
	/* SIGKILL is the one signal that cannot be passed on by hand. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(EXIT_FAILURE);
	/* With this copy, a job in the background keeps the device even if the keeper is killed. */
	fcntl(hold, F_DUPFD, INHERITED_HOLD_MIN);
	execvp(command[0], command);
	if (errno == ENOENT)
		lbv_run_fail(EXIT_NOT_FOUND, "%s: command not found: install it, or give its path",
			     command[0]);
	lbv_run_fail(EXIT_NOT_EXECUTABLE, "cannot run %s: %s", command[0], strerror(errno));
}

/* A terminal signals the whole process group, but for a hang-up, which goes to the leader. */
static bool
reached_command_too(const siginfo_t *info)
{
	return info->si_code == SI_KERNEL &&
	       (info->si_signo == SIGINT || info->si_signo == SIGQUIT ||
		info->si_signo == SIGWINCH);
}

static void
relay_signals(pid_t keeper, const sigset_t *signals, struct lbv_run_outcome *outcome)
{
	siginfo_t info;
	int status = 0;

	while (!__atomic_load_n(&outcome->outlived, __ATOMIC_ACQUIRE) &&
	       waitpid(keeper, &status, WNOHANG) != keeper) {
		if (sigwaitinfo(signals, &info) > 0 && info.si_signo != SIGCHLD &&
		    !reached_command_too(&info))
			kill(keeper, info.si_signo);
	}
	if (status != 0)
		outcome->status = status;
}

struct lbv_run_outcome
lbv_run_command(char *const *command, const struct lbv_run_device *device)
{
	struct lbv_run_outcome *outcome = mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE,
					       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t parent = getpid();
	sigset_t signals;
	sigset_t original;
	pid_t child;

	lbv_run_warn_if_unserved(command);

	/* Job control must stop this process too, or the shell would go on waiting for it. */
	sigfillset(&signals);
	sigdelset(&signals, SIGTSTP);
	sigdelset(&signals, SIGTTIN);
	sigdelset(&signals, SIGTTOU);
	sigprocmask(SIG_BLOCK, &signals, &original);

	child = outcome == MAP_FAILED ? -1 : fork();
	if (child < 0)
		lbv_run_fail_to("start the command", errno);
	if (child == 0) {
		parent = lbv_run_keep(device, parent, outcome);
		sigprocmask(SIG_SETMASK, &original, NULL);
		execute(command, device->hold, parent);
	}
	relay_signals(child, &signals, outcome);
	return *outcome;
}

void
lbv_run_exit_like(int status)
{
	const struct rlimit no_core = {0, 0};
	sigset_t fatal;

	if (WIFEXITED(status))
		exit(WEXITSTATUS(status));

	/* A core of this process would replace the command's. */
	setrlimit(RLIMIT_CORE, &no_core);
	prctl(PR_SET_DUMPABLE, 0);
	signal(WTERMSIG(status), SIG_DFL);
	sigemptyset(&fatal);
	sigaddset(&fatal, WTERMSIG(status));
	sigprocmask(SIG_UNBLOCK, &fatal, NULL);
	raise(WTERMSIG(status));
	/* A container's first process cannot signal itself. */
	exit(EXIT_SIGNAL_BASE + WTERMSIG(status));
}

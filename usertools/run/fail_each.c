/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* --fail-each: a run that lists the command's set-up calls, then a run for each, which fails it. */

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ipc/clock.h>
#include <ipc/rule.h>

#include "run.h"

/* By default a run has hung after this long, and so many times as long as the first. */
#define PATIENCE_NS (5 * LBV_NS_PER_S)
#define PATIENCE_FACTOR 10
#define FOR_EVER UINT64_MAX
#define HUNG (-1)
/* A shell's status for a command that a signal has ended. */
#define EXIT_SIGNAL_BASE 128

struct campaign {
	char *const *command;
	struct lbv_run_device *device;
	uint64_t patience_ns;
	sigset_t awaited;
	sigset_t original;
};

static __attribute__((noreturn)) void
become_run(const struct campaign *campaign, bool is_first)
{
	const int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	setsid();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigprocmask(SIG_SETMASK, &campaign->original, NULL);
	dup2(null, STDIN_FILENO);
	if (!is_first) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
		dup2(null, STDERR_FILENO);
	}
	/* Standard output is for the list. */
	dup2(STDERR_FILENO, STDOUT_FILENO);
	lbv_run_exit_like(lbv_run_command(campaign->command, campaign->device).status);
}

/* Returns 0 once the child has ended, which is left to reap; else a signal that came, or HUNG. */
static int
await_end(const struct campaign *campaign, pid_t child)
{
	const uint64_t start = lbv_clock_ns(CLOCK_MONOTONIC);

	for (;;) {
		const uint64_t passed = lbv_clock_ns(CLOCK_MONOTONIC) - start;
		siginfo_t info = {0};
		uint64_t left;
		int number;

		if (waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) < 0 ||
		    info.si_pid != 0)
			return 0;
		if (passed >= campaign->patience_ns)
			return HUNG;
		left = RTE_MIN(campaign->patience_ns - passed, LBV_NS_PER_S - 1);
		number = sigtimedwait(&campaign->awaited, NULL, &(struct timespec){0, (long)left});
		if (number > 0 && number != SIGCHLD)
			return number;
	}
}

/* Returns the wait status, or HUNG. Nothing of the run's process group is left. */
static int
run_once(const struct campaign *campaign, bool is_first)
{
	const pid_t child = fork();
	int end, status = 0;

	if (child < 0)
		lbv_run_fail_to("start the command", errno);
	if (child == 0)
		become_run(campaign, is_first);
	end = await_end(campaign, child);
	kill(child, SIGKILL);
	kill(-child, SIGKILL);
	waitpid(child, &status, 0);
	if (end > 0) {
		lbv_run_device_stop(campaign->device);
		lbv_run_exit_like(W_EXITCODE(0, end));
	}
	return end == HUNG ? HUNG : status;
}

/* The signal that a run has crashed with, or 0. */
static int
crash_of(int status)
{
	const int number = WEXITSTATUS(status) - EXIT_SIGNAL_BASE;

	if (WIFSIGNALED(status))
		return WTERMSIG(status);
	return number == SIGSEGV || number == SIGBUS || number == SIGABRT || number == SIGFPE ||
			       number == SIGILL || number == SIGTRAP
		       ? number
		       : 0;
}

static void
tell_engine(const struct campaign *campaign, struct lbv_testing_request request)
{
	if (lbv_testing_call(campaign->device->socket, &request, NULL) == 0)
		return;
	lbv_run_device_stop(campaign->device);
	lbv_run_fail(EXIT_FAILURE, "--fail-each cannot go on without the device");
}

/* Returns whether the run crashed or hung, and then lists it. */
static bool
try_failure(const struct campaign *campaign, enum lbv_call call, uint64_t nth)
{
	int status;

	tell_engine(campaign, (struct lbv_testing_request){LBV_TESTING_AIM, call, nth});
	status = run_once(campaign, false);
	if (status == HUNG)
		printf("hung (%.3g s)", (double)campaign->patience_ns / LBV_NS_PER_S);
	else if (crash_of(status) != 0)
		printf("crashed (%s)", strsignal(crash_of(status)));
	else
		return false;
	printf(": --fail verb=%s,nth=%" PRIu64 ",errno=ENOMEM\n", lbv_call_name(call), nth);
	fflush(stdout);
	return true;
}

/* Returns how many set-up calls the command makes, or 0 after saying what is wrong. */
static uint64_t
list_calls(struct campaign *campaign, const struct lbv_rule_board *board, uint64_t *counts)
{
	const uint64_t start = lbv_clock_ns(CLOCK_MONOTONIC);
	uint64_t total = 0;
	int status;

	tell_engine(campaign, (struct lbv_testing_request){LBV_TESTING_TRACE});
	status = run_once(campaign, true);
	if (campaign->patience_ns == FOR_EVER)
		campaign->patience_ns =
			PATIENCE_NS + PATIENCE_FACTOR * (lbv_clock_ns(CLOCK_MONOTONIC) - start);
	for (unsigned int call = 0; call < LBV_NB_SET_UP_CALLS; call++)
		total += counts[call] = __atomic_load_n(&board->traced[call], __ATOMIC_RELAXED);
	if (status == 0 && total != 0)
		return total;
	fprintf(stderr, "lbverbs-run: --fail-each has nothing to try: %s\n",
		status == 0	 ? "the command makes no set-up call"
		: status == HUNG ? "the command does not end in time; raise --hang-after"
				 : "the command fails by itself; make it pass first");
	return 0;
}

bool
lbv_run_fail_each(char *const *command, struct lbv_run_device *device, double hang_seconds)
{
	const struct lbv_rule_board *board = lbv_rule_board_map(device->socket, NULL, &(ino_t){0});
	struct campaign campaign = {command, device,
				    hang_seconds > 0 ? (uint64_t)(hang_seconds * 1e9) : FOR_EVER};
	uint64_t counts[LBV_NB_SET_UP_CALLS], total, listed = 0;

	if (board == NULL)
		lbv_run_fail(EXIT_FAILURE, "--fail-each cannot read the device's rules");
	if (board->slots[0].serial != 0)
		lbv_run_fail(LBV_RUN_EXIT_USAGE,
			     "--fail-each sets the rules itself: drop --fail, also from a profile");
	sigemptyset(&campaign.awaited);
	sigaddset(&campaign.awaited, SIGCHLD);
	sigaddset(&campaign.awaited, SIGHUP);
	sigaddset(&campaign.awaited, SIGINT);
	sigaddset(&campaign.awaited, SIGTERM);
	sigprocmask(SIG_BLOCK, &campaign.awaited, &campaign.original);
	total = list_calls(&campaign, board, counts);
	if (total == 0)
		return false;
	fprintf(stderr, "lbverbs-run: failing each of %" PRIu64 " set-up calls\n", total);
	for (unsigned int call = 0; call < LBV_NB_SET_UP_CALLS; call++)
		for (uint64_t nth = 1; nth <= counts[call]; nth++)
			listed += try_failure(&campaign, call, nth);
	fprintf(stderr, "lbverbs-run: %" PRIu64 " of %" PRIu64 " runs crashed or hung\n", listed,
		total);
	return listed == 0;
}

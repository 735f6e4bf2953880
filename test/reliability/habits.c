/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* What daemons and runtimes do before they use the device. */

#include <grp.h>
#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "trials.h"

#define DEVICE_ENTRY "/sys/class/infiniband/lbv0"

/* The steps of daemon(7), but that the standard streams stay for the test. */
static void
become_daemon(void)
{
	for (int forks = 0; forks < 2; forks++) {
		pid_t child = fork();

		REQUIRE(child >= 0);
		if (child > 0)
			_exit(EXIT_SUCCESS);
		REQUIRE(forks > 0 || setsid() > 0);
	}
	closefrom(STDERR_FILENO + 1);
}

static void
become_user(uid_t user)
{
	REQUIRE(setgroups(0, NULL) == 0 && setgid(user) == 0 && setuid(user) == 0);
}

static void
report_messages(void)
{
	FILE *file = fopen(DEVICE_ENTRY "/ports/1/hw_counters/messages", "r");
	char text[PATH_MAX];

	REQUIRE(file != NULL && fgets(text, sizeof(text), file) != NULL && fclose(file) == 0);
	report("messages", number(text));
	REQUIRE(realpath(DEVICE_ENTRY "/ports/..", text) != NULL &&
		strcmp(text, DEVICE_ENTRY) == 0);
}

void
trial_daemon(char **args)
{
	become_daemon();
	if (strcmp(args[0], "same") != 0)
		become_user(number(args[0]));
	await_test("detached");
	trial_prove(NULL);
	report_messages();
}

void
trial_change_user(char **args)
{
	int dumpable;

	become_user(number(args[0]));
	dumpable = prctl(PR_GET_DUMPABLE);
	trial_prove(NULL);
	REQUIRE(prctl(PR_GET_DUMPABLE) == dumpable);
	report_messages();
}

void
trial_limit_files(char **args __rte_unused)
{
	struct rlimit limit = {MIB, MIB};
	struct client client;

	client_open(&client);
	REQUIRE(setrlimit(RLIMIT_FSIZE, &limit) == 0);
	client_prove(&client);
}

static void
on_fault(int number __rte_unused, siginfo_t *info __rte_unused, void *context __rte_unused)
{
	abort();
}

/* HotSpot sets its handlers with these flags. With -Xcheck:jni it compares both later. */
void
trial_check_handlers(char **args __rte_unused)
{
	static const int signals[] = {SIGSEGV, SIGBUS};
	const struct sigaction ours = {.sa_sigaction = on_fault,
				       .sa_flags = SA_SIGINFO | SA_RESTART};
	struct sigaction before[RTE_DIM(signals)], after;

	for (size_t i = 0; i < RTE_DIM(signals); i++)
		REQUIRE(sigaction(signals[i], &ours, NULL) == 0 &&
			sigaction(signals[i], NULL, &before[i]) == 0);
	trial_prove(NULL);
	for (size_t i = 0; i < RTE_DIM(signals); i++) {
		REQUIRE(sigaction(signals[i], NULL, &after) == 0);
		REQUIRE(after.sa_sigaction == on_fault && after.sa_flags == before[i].sa_flags);
	}
}

void
trial_report_crashes(char **args)
{
	const struct sigaction reporter = {.sa_sigaction = on_fault,
					   .sa_flags = SA_SIGINFO | (int)number(args[0])};

	REQUIRE(sigaction(SIGSEGV, &reporter, NULL) == 0);
	trial_prove(NULL);
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <seccomp.h>

#include "trials.h"

static const struct {
	const char *name;
	void (*run)(char **args);
	int arguments;
	const char *usage;
} trials[] = {
#define TRIAL_ROW(name, arguments, usage) {#name, trial_##name, arguments, usage},
	TRIALS(TRIAL_ROW)
#undef TRIAL_ROW
};

/* As the seccomp profile of some containers does. */
static void
exec_without_process_vm(char **command)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	REQUIRE(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(process_vm_readv), 0) ==
		0);
	REQUIRE(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(process_vm_writev), 0) ==
		0);
	REQUIRE(seccomp_load(filter) == 0);
	REQUIRE(execvp(command[0], command) == 0);
}

int
main(int argc, char **argv)
{
	const char *seed = getenv("LBVERBS_SEED");

	setvbuf(stdout, NULL, _IOLBF, 0);
	seed_random(seed != NULL ? number(seed) : 1);
	if (argc > 2 && strcmp(argv[1], "without_process_vm") == 0)
		exec_without_process_vm(&argv[2]);
	for (size_t i = 0; i < RTE_DIM(trials); i++) {
		if (argc == 2 + trials[i].arguments && strcmp(argv[1], trials[i].name) == 0) {
			trials[i].run(&argv[2]);
			return EXIT_SUCCESS;
		}
	}

	fprintf(stderr, "usage: [LBVERBS_SEED=N] lbverbs-run trial NAME [ARG...]\n"
			"       trial without_process_vm COMMAND [ARG...]\n");
	for (size_t i = 0; i < RTE_DIM(trials); i++)
		fprintf(stderr, "  %-16s %s\n", trials[i].name, trials[i].usage);
	return 2;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* What --fail and --strict have to say when the command has ended. */

#include <stdio.h>

#include <ipc/rule.h>

#include "run.h"

void
lbv_run_report_idle_rules(const struct lbv_run_device *device)
{
	const struct lbv_rule_board *board = lbv_rule_board_map(device->socket, NULL, &(ino_t){0});

	for (unsigned int i = 0; board != NULL && i < LBV_MAX_RULES; i++)
		if (__atomic_load_n(&board->slots[i].serial, __ATOMIC_ACQUIRE) != 0 &&
		    __atomic_load_n(&board->slots[i].fired, __ATOMIC_RELAXED) == 0)
			fprintf(stderr, "lbverbs-run: the rule %.*s never fired\n",
				LBV_RULE_TEXT_SIZE, board->slots[i].rule.text);
}

bool
lbv_run_collect_findings(const struct lbv_run_device *device, uint64_t run)
{
	const struct lbv_testing_request question = {LBV_TESTING_COLLECT, .run = run};
	struct lbv_testing_reply answer;
	bool found = false;

	while (lbv_testing_call(device->socket, &question, &answer) == 0 && answer.found) {
		found = true;
		if (answer.text[0] != '\0')
			fprintf(stderr, "lbverbs: strict: %.*s\n", LBV_REASON_SIZE, answer.text);
	}
	return found;
}

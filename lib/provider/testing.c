/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_atomic.h>

#include <ipc/rule.h>
#include <ipc/socket_path.h>

#include "testing.h"

static const uint32_t never, always = 1;

uint64_t lbv_strict_run;
const uint32_t *lbv_testing_flag = &never;

/* The lock guards the rest, and is the last to be taken. A board stays mapped for good. */
static struct {
	pthread_mutex_t lock;
	const struct lbv_rule_board *board; /* Release store; acquire load without the lock. */
	ino_t inode;
	struct {
		uint64_t serial;
		uint64_t seen;
	} rules[LBV_MAX_RULES];
	uint64_t traced[LBV_NB_SET_UP_CALLS];
} process = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Whether the thread is inside a call that has counted. */
static __thread unsigned int depth;

static void
forget_counts(void)
{
	memset(process.rules, 0, sizeof(process.rules));
	memset(process.traced, 0, sizeof(process.traced));
}

static void
after_fork_in_child(void)
{
	pthread_mutex_init(&process.lock, NULL);
	forget_counts();
}

static void
start(void)
{
	const char *run = getenv(LBV_STRICT_VARIABLE);

	pthread_atfork(NULL, NULL, after_fork_in_child);
	lbv_strict_run = run != NULL ? strtoull(run, NULL, 10) : 0;
	if (lbv_strict_run != 0)
		__atomic_store_n(&lbv_testing_flag, &always, __ATOMIC_RELEASE);
}

/* If there is no engine, the call that follows says so. */
static void
find_board(void)
{
	LBV_LOCKED(&process.lock);
	const struct lbv_rule_board *board = NULL;
	char path[PATH_MAX];

	if (lbv_socket_path(path, sizeof(path)) == 0)
		board = lbv_rule_board_map(path, process.board, &process.inode);
	if (board == NULL || board == process.board)
		return;
	forget_counts();
	__atomic_store_n(&process.board, board, __ATOMIC_RELEASE);
	if (lbv_strict_run == 0)
		__atomic_store_n(&lbv_testing_flag, &board->armed, __ATOMIC_RELEASE);
}

void
lbv_ask_engine(struct lbv_testing_request question, const struct ibv_context *context,
	       struct lbv_testing_reply *answer)
{
	LBV_UNCANCELLABLE;
	const int saved_errno = errno;
	char path[PATH_MAX] = "";

	question.run = lbv_strict_run;
	if (context != NULL)
		snprintf(question.device, sizeof(question.device), "%s", context->device->name);
	lbv_socket_path(path, sizeof(path));
	lbv_testing_call(path, &question, answer);
	errno = saved_errno;
}

/* Every rule for the call counts. Returns the serial of the first that fires, or 0. */
static uint64_t
consult(enum lbv_call call, const char *device, uint32_t qp_num, struct lbv_rule *fired)
{
	LBV_LOCKED(&process.lock);
	const struct lbv_rule_board *board = process.board;
	uint64_t first = 0;

	for (unsigned int i = 0; i < LBV_MAX_RULES; i++) {
		const uint64_t serial = __atomic_load_n(&board->slots[i].serial, __ATOMIC_ACQUIRE);
		struct lbv_rule rule;

		if (serial == 0)
			break;
		rule = board->slots[i].rule;
		rte_atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (__atomic_load_n(&board->slots[i].serial, __ATOMIC_RELAXED) != serial ||
		    rule.target != call)
			continue;
		if (process.rules[i].serial != serial)
			process.rules[i].seen = 0;
		process.rules[i].serial = serial;
		if (lbv_rule_count(&rule, device, qp_num, &process.rules[i].seen) && first == 0) {
			first = serial;
			*fired = rule;
		}
	}
	return first;
}

int
lbv_injected(enum lbv_call call, const struct ibv_context *context, uint32_t qp_num)
{
	const struct lbv_rule_board *board = __atomic_load_n(&process.board, __ATOMIC_ACQUIRE);
	struct lbv_rule rule = {0};
	uint64_t serial;

	if (board == NULL || __atomic_load_n(&board->armed, __ATOMIC_ACQUIRE) == 0)
		return 0;
	serial = consult(call, context != NULL ? context->device->name : NULL, qp_num, &rule);
	if (serial == 0)
		return 0;
	lbv_ask_engine((struct lbv_testing_request){LBV_TESTING_FIRED, .number = serial}, context,
		       NULL);
	if (lbv_explain_is_wanted())
		lbv_say("%s: injected by %.*s", lbv_call_name(call), (int)sizeof(rule.text),
			rule.text);
	return -(int)rule.outcome;
}

static void
trace(enum lbv_call call)
{
	const struct lbv_rule_board *board = __atomic_load_n(&process.board, __ATOMIC_ACQUIRE);
	uint64_t nth;

	if (board == NULL || __atomic_load_n(&board->traces, __ATOMIC_RELAXED) == 0)
		return;
	pthread_mutex_lock(&process.lock);
	nth = ++process.traced[call];
	pthread_mutex_unlock(&process.lock);
	lbv_ask_engine((struct lbv_testing_request){LBV_TESTING_TRACED, call, nth}, NULL, NULL);
}

int
lbv_call_enter(enum lbv_call call, const struct ibv_context *context, uint32_t qp_num)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const int saved_errno = errno;
	int ret = 0;

	if (depth == 0) {
		pthread_once(&once, start);
		/* A program that outlives its engine opens the next one's device. */
		if (call == LBV_CALL_ibv_open_device ||
		    (call < LBV_NB_SET_UP_CALLS &&
		     __atomic_load_n(&process.board, __ATOMIC_RELAXED) == NULL))
			find_board();
		if (call < LBV_NB_SET_UP_CALLS)
			trace(call);
		ret = lbv_injected(call, context, qp_num);
	}
	depth += ret == 0;
	errno = saved_errno;
	return ret;
}

void
lbv_call_leave(const int *entered)
{
	depth -= *entered == 0;
}

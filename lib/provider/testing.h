/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PROVIDER_TESTING_H
#define LBV_PROVIDER_TESTING_H

/**
 * @file
 * What both drop-in libraries need for --fail and --strict. Thread-safe; no call changes errno or
 * is a cancellation point.
 */

#include <rte_branch_prediction.h>

#include <abi/testing.h>

#include "dropin.h"

struct ibv_context;

/** The run of --strict that the process belongs to, or 0. Set in its first call of a verb. */
extern __attribute__((visibility("hidden"))) uint64_t lbv_strict_run;

/** Leads to the board's `armed`, or to a constant. Release store, acquire load. */
extern __attribute__((visibility("hidden"))) const uint32_t *lbv_testing_flag;

/** Whether calls that move data must ask lbv_injected(), and look at lbv_strict_run. */
static inline bool
lbv_is_testing(void)
{
	return unlikely(__atomic_load_n(__atomic_load_n(&lbv_testing_flag, __ATOMIC_ACQUIRE),
					__ATOMIC_RELAXED) != 0);
}

/**
 * Count a call, on a context or NULL and on a QP or 0. Returns 0, or the negative errno with which
 * a rule fails it.
 */
int lbv_injected(enum lbv_call call, const struct ibv_context *context, uint32_t qp_num);

/** Likewise, but if it returns 0, the thread's calls do not count until that goes to the second. */
int lbv_call_enter(enum lbv_call call, const struct ibv_context *context, uint32_t qp_num);
void lbv_call_leave(const int *entered);

/** Starts a call's body. If a rule fails it, it returns what @p result makes of the errno. */
#define LBV_CHECK_CALL(call, context, qp_num, result)                 \
	const int injected __attribute__((cleanup(lbv_call_leave))) = \
		lbv_call_enter(LBV_CALL_##call, context, qp_num);     \
	if (injected < 0)                                             \
	return result(injected)

/** lbv_testing_call() for the process's run, about a context's device or NULL. */
void lbv_ask_engine(struct lbv_testing_request question, const struct ibv_context *context,
		    struct lbv_testing_reply *answer);

/*
 * A row of a table of entries: X(symbol, call, type, parameters, arguments, context, QP, result).
 * The last is given the negative errno. The library's own definition of the symbol, and its own
 * calls of it, get another name from LBV_RENAME_ENTRY. LBV_DEFINE_ENTRY then defines the symbol.
 */
#define LBV_PRAGMA(text) _Pragma(#text)
#define LBV_RENAME_ENTRY(symbol, ...) LBV_PRAGMA(redefine_extname symbol lbv_inner_##symbol)

#define LBV_DEFINE_ENTRY(symbol, call, type, parameters, ...) \
	type lbv_entry_##symbol parameters __asm__(#symbol);  \
	LBV_DEFINE_CHECKED(lbv_entry_##symbol, (symbol), call, type, parameters, __VA_ARGS__)

/** Define @p name to call @p inner, unless a rule fails the call. */
#define LBV_DEFINE_CHECKED(name, inner, call, type, parameters, arguments, context, qp_num, \
			   result)                                                          \
	type name parameters                                                                \
	{                                                                                   \
		LBV_CHECK_CALL(call, context, qp_num, result);                              \
		return inner arguments;                                                     \
	}

/** A member of what may be NULL: a verb may refuse that, or find it is given none. */
#define LBV_OF(pointer, member) ((pointer) != NULL ? (pointer)->member : 0)

/** As lbv_as_null(), for a call that also counts what it lists. */
#define LBV_AS_NO_LIST(count) ((count) != NULL ? *(count) = 0 : 0, lbv_as_null)

#endif /* LBV_PROVIDER_TESTING_H */

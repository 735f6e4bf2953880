/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_EXPLAIN_H
#define LBV_IBVERBS_EXPLAIN_H

/**
 * @file
 * Saying why a verb or a request failed, and failing in the ways that the man pages give.
 * Thread-safe, and no call is a cancellation point.
 */

#include <errno.h>

#include "link.h"

/** Whether the program runs under lbverbs-run --explain. */
bool lbv_explain_is_wanted(void);

/** Print one line on standard error. */
void lbv_say(const char *format, ...) __rte_format_printf(1, 2) __rte_cold;

/** Explain a refusal, to the user if wanted and to the device's error log. Returns -error. */
int lbv_refuse(struct lbv_link *link, int error, const char *format, ...) __rte_format_printf(3, 4)
	__rte_cold;

/** Refuse the use of an object of the parent process. Returns -EINVAL. */
int lbv_refuse_inherited(struct lbv_link *link) __rte_cold;

/** The provider's hook. It keeps the line of a refused post for lbv_post_refused(). */
lbv_explain_fn lbv_explain_queue;

/** Explain why the provider gave this thread @p ret, and return the positive errno. */
int lbv_post_refused(struct lbv_link *link, int ret) __rte_cold;

/** For verbs that return 0 or the value of errno. */
static inline int
lbv_as_errno(int ret)
{
	if (ret < 0)
		errno = -ret;
	return -ret;
}

/** For verbs that return 0 or -1. */
static inline int
lbv_as_minus_one(int ret)
{
	return lbv_as_errno(ret) == 0 ? 0 : -1;
}

/** For verbs that return a pointer. */
static inline void *
lbv_as_null(int ret)
{
	errno = -ret;
	return NULL;
}

#endif /* LBV_IBVERBS_EXPLAIN_H */

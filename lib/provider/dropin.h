/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PROVIDER_DROPIN_H
#define LBV_PROVIDER_DROPIN_H

/**
 * @file
 * What both drop-in libraries need to be a guest in any program. Thread-safe, and no call is a
 * cancellation point.
 */

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>

#include <rte_common.h>

struct lbv_section {
	pthread_mutex_t *mutex;
	int cancel_state;
};

struct lbv_section lbv_section_enter(pthread_mutex_t *mutex);
void lbv_section_leave(const struct lbv_section *section);

/** To the end of the block, hold off cancellation and hold @p mutex, unless it is NULL. */
#define LBV_LOCKED(mutex)                       \
	const struct lbv_section locked_section \
		__attribute__((cleanup(lbv_section_leave), unused)) = lbv_section_enter(mutex)
#define LBV_UNCANCELLABLE LBV_LOCKED(NULL)

/** Whether the program runs under lbverbs-run --explain. */
bool lbv_explain_is_wanted(void);

/** Print one line on standard error. */
void lbv_say(const char *format, ...) __rte_format_printf(1, 2) __rte_cold;

/** For calls that return 0 or the value of errno. */
static inline int
lbv_as_errno(int ret)
{
	if (ret >= 0)
		return 0;
	errno = -ret;
	return -ret;
}

/** For calls that return 0 or -1. */
static inline int
lbv_as_minus_one(int ret)
{
	return lbv_as_errno(ret) == 0 ? 0 : -1;
}

/** For calls that return a pointer. */
static inline void *
lbv_as_null(int ret)
{
	errno = -ret;
	return NULL;
}

#endif /* LBV_PROVIDER_DROPIN_H */

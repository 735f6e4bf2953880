/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_RDMACM_LINK_H
#define LBV_RDMACM_LINK_H

/**
 * @file
 * The process's one connection to the connection manager, and its one context.
 *
 * A single lock guards all of the library's state. It is held across requests, which the device
 * answers at once, and never across a wait for an event. Call everything here with it held, unless
 * noted. Errors are negative errno.
 */

#include <errno.h>
#include <pthread.h>

#include <abi/cm_protocol.h>
#include <ipc/message.h>

struct lbv_cma_link {
	pthread_mutex_t lock;
	pthread_cond_t acknowledged; /**< Signalled when an event is. */
	/** Counts forks. What was made in another generation is the parent process's. */
	unsigned int generation;
	int socket; /**< -1 before the first request. */
	bool device_is_gone;
	struct ibv_context *verbs; /**< Set once, and never closed. */
	struct ibv_pd *pd;	   /**< Likewise. */
	struct ibv_xrcd *xrcd;	   /**< Likewise, at first need. */
	void *context_start;	   /**< Shows leak checkers that the context is in use. */
	uint32_t max_rd_atomic;
};

extern struct lbv_cma_link lbv_cma;

/** Take the lock and hold off cancellation. Give the result to the unlock. */
int lbv_cma_lock(void);
void lbv_cma_unlock(const int *cancel_state);

/** Hold the lock to the end of the block. */
#define LBV_CMA_LOCKED \
	const int cancel_state __attribute__((cleanup(lbv_cma_unlock), unused)) = lbv_cma_lock()

/** Set lbv_cma.verbs and lbv_cma.pd, unless that is done. -ENODEV if there is no device. */
int lbv_cma_open_device(void);

/** Make a request, and explain a failure. -ENODEV once the device is gone. @p fd may be NULL. */
int lbv_cma_call(const struct lbv_cm_request *request, struct lbv_cm_reply *reply, int *fd);

/** Print one line on standard error, under lbverbs-run --explain. Needs no lock. */
void lbv_cma_explain(const char *format, ...) __rte_format_printf(1, 2) __rte_cold;

/** Explain a refusal; the value is the negated @p error. */
#define lbv_cma_refuse(error, ...) (lbv_cma_explain(__VA_ARGS__), -(error))

/** Convert to the API's 0, or -1 with errno. */
static inline int
lbv_cma_result(int ret)
{
	if (ret >= 0)
		return 0;
	errno = -ret;
	return -1;
}

#endif /* LBV_RDMACM_LINK_H */

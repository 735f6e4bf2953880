/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_RDMACM_CLIENT_H
#define LBV_RDMACM_CLIENT_H

/**
 * @file
 * The process's one connection to the connection manager, and its one context on each device.
 *
 * A single lock guards all of the library's state. It is held across requests, to which the device
 * replies at once, and never across a wait for an event. Call everything here with it held, unless
 * noted. Errors are negative errno.
 */

#include <abi/cm_protocol.h>
#include <ipc/message.h>
#include <provider/dropin.h>

#include "entries.h"

/** Each field is set once, at first need, and what it names is never closed. */
struct lbv_cma_device {
	struct ibv_device *listed;
	struct ibv_context *verbs;
	struct ibv_pd *pd;
	struct ibv_xrcd *xrcd;
	void *context_start; /**< Shows leak checkers that the context is in use. */
};

struct lbv_cma_client {
	pthread_mutex_t lock;
	pthread_cond_t acknowledged; /**< Signalled when an event is. */
	/** Counts forks. What was made in another generation is the parent process's. */
	unsigned int generation;
	int socket; /**< -1 before the first request. */
	bool device_is_gone;
	unsigned int nb_devices; /**< 0 until they are listed. */
	struct lbv_cma_device devices[LBV_MAX_DEVICES];
	uint32_t max_rd_atomic;
};

extern struct lbv_cma_client lbv_cma;

#define LBV_CMA_LOCKED LBV_LOCKED(&lbv_cma.lock)

/** Set a device's context and PD, unless that is done. -ENODEV if there is no such device. */
int lbv_cma_open_device(uint32_t index);

/** Make a request, and explain a failure. -ENODEV once the device is gone. Results may be NULL. */
int lbv_cma_call(const struct lbv_cm_request *request, struct lbv_cm_reply *reply, int *fd);

/** Print one line on standard error, under lbverbs-run --explain. Needs no lock. */
#define lbv_cma_explain(...) (lbv_explain_is_wanted() ? lbv_say(__VA_ARGS__) : (void)0)

/** Explain a refusal; the value is the negated @p error. */
#define lbv_cma_refuse(error, ...) (lbv_cma_explain(__VA_ARGS__), -(error))
/** Likewise, as the API's -1 with errno. */
#define lbv_cma_fail(error, ...) lbv_as_minus_one(lbv_cma_refuse(error, __VA_ARGS__))

#endif /* LBV_RDMACM_CLIENT_H */

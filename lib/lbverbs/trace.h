/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRACE_H
#define LBV_TRACE_H

/**
 * @file
 * The library's rte_trace events, as plain functions that do nothing unless theirs is enabled.
 * doc/dpdk-tools.md describes the fields. Thread-safe.
 *
 * No fast path calls them, or tests anything for them. A QP or a CQ asks once whether it is traced,
 * and then takes a branch that rarer cases have already.
 */

#include <stdbool.h>

#include <rte_common.h>

#include <abi/wqe.h>

/** Whether the post or the burst event is enabled. */
bool lbv_trace_wants_requests(void);
bool lbv_trace_wants_completions(void);

void lbv_trace_post(unsigned int device, uint32_t qp, uint32_t slot, unsigned int opcode,
		    uint32_t length) __rte_cold;
void lbv_trace_burst(unsigned int device, uint32_t qp, uint32_t slot, uint32_t psn,
		     uint32_t requests, uint32_t packets, uint32_t bytes) __rte_cold;
void lbv_trace_completion(unsigned int device, uint32_t cq, const struct lbv_cqe *cqe) __rte_cold;
void lbv_trace_retry(unsigned int device, uint32_t qp, uint32_t psn, const char *cause) __rte_cold;
void lbv_trace_state(unsigned int device, uint32_t qp, unsigned int from, unsigned int to)
	__rte_cold;

#endif /* LBV_TRACE_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#define ALLOW_EXPERIMENTAL_API

#include <abi/names.h>

#include "trace.h"
#include "trace_points.h"

bool
lbv_trace_wants_requests(void)
{
	return rte_trace_point_is_enabled(&__lbv_point_post) ||
	       rte_trace_point_is_enabled(&__lbv_point_burst);
}

bool
lbv_trace_wants_completions(void)
{
	return rte_trace_point_is_enabled(&__lbv_point_completion);
}

void
lbv_trace_post(unsigned int device, uint32_t qp, uint32_t slot, unsigned int opcode,
	       uint32_t length)
{
	lbv_point_post(device, qp, slot, length, lbv_opcode_name(opcode));
}

void
lbv_trace_burst(unsigned int device, uint32_t qp, uint32_t slot, uint32_t psn, uint32_t requests,
		uint32_t packets, uint32_t bytes)
{
	lbv_point_burst(device, qp, slot, psn, requests, packets, bytes);
}

void
lbv_trace_completion(unsigned int device, uint32_t cq, const struct lbv_cqe *cqe)
{
	lbv_point_completion(device, cqe->qp_num, cqe->slot, cq, cqe->byte_len, cqe->opcode,
			     lbv_wc_status_name(cqe->status));
}

void
lbv_trace_retry(unsigned int device, uint32_t qp, uint32_t psn, const char *cause)
{
	lbv_point_retry(device, qp, psn, cause);
}

void
lbv_trace_state(unsigned int device, uint32_t qp, unsigned int from, unsigned int to)
{
	lbv_point_state(device, qp, lbv_qp_state_name(from), lbv_qp_state_name(to));
}

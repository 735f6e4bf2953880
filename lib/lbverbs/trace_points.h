/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRACE_POINTS_H
#define LBV_TRACE_POINTS_H

/*
 * The events' fields. rte_trace reads this twice: in trace.c to emit them, and in trace_register.c
 * to describe them. It is experimental API, which no other file of the library uses.
 * RTE_TRACE_POINT_FP would be compiled out of a distribution's DPDK.
 */

#include <rte_trace_point.h>

/* clang-format off */
RTE_TRACE_POINT(
	lbv_point_post,
	RTE_TRACE_POINT_ARGS(uint32_t device, uint32_t qp, uint32_t slot, uint32_t length,
			     const char *opcode),
	rte_trace_point_emit_u32(device);
	rte_trace_point_emit_u32(qp);
	rte_trace_point_emit_u32(slot);
	rte_trace_point_emit_u32(length);
	rte_trace_point_emit_string(opcode);
)

RTE_TRACE_POINT(
	lbv_point_burst,
	RTE_TRACE_POINT_ARGS(uint32_t device, uint32_t qp, uint32_t slot, uint32_t psn,
			     uint32_t requests, uint32_t packets, uint32_t bytes),
	rte_trace_point_emit_u32(device);
	rte_trace_point_emit_u32(qp);
	rte_trace_point_emit_u32(slot);
	rte_trace_point_emit_u32(psn);
	rte_trace_point_emit_u32(requests);
	rte_trace_point_emit_u32(packets);
	rte_trace_point_emit_u32(bytes);
)

RTE_TRACE_POINT(
	lbv_point_completion,
	RTE_TRACE_POINT_ARGS(uint32_t device, uint32_t qp, uint32_t slot, uint32_t cq,
			     uint32_t length, uint32_t opcode, const char *status),
	rte_trace_point_emit_u32(device);
	rte_trace_point_emit_u32(qp);
	rte_trace_point_emit_u32(slot);
	rte_trace_point_emit_u32(cq);
	rte_trace_point_emit_u32(length);
	rte_trace_point_emit_u32(opcode);
	rte_trace_point_emit_string(status);
)

RTE_TRACE_POINT(
	lbv_point_retry,
	RTE_TRACE_POINT_ARGS(uint32_t device, uint32_t qp, uint32_t psn, const char *cause),
	rte_trace_point_emit_u32(device);
	rte_trace_point_emit_u32(qp);
	rte_trace_point_emit_u32(psn);
	rte_trace_point_emit_string(cause);
)

RTE_TRACE_POINT(
	lbv_point_state,
	RTE_TRACE_POINT_ARGS(uint32_t device, uint32_t qp, const char *from, const char *to),
	rte_trace_point_emit_u32(device);
	rte_trace_point_emit_u32(qp);
	rte_trace_point_emit_string(from);
	rte_trace_point_emit_string(to);
)
/* clang-format on */

#endif /* LBV_TRACE_POINTS_H */

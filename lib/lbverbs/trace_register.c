/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#define ALLOW_EXPERIMENTAL_API

#include <rte_trace_point_register.h>

#include "trace_points.h"

RTE_TRACE_POINT_REGISTER(lbv_point_post, lib.lbverbs.post)
RTE_TRACE_POINT_REGISTER(lbv_point_burst, lib.lbverbs.burst)
RTE_TRACE_POINT_REGISTER(lbv_point_completion, lib.lbverbs.completion)
RTE_TRACE_POINT_REGISTER(lbv_point_retry, lib.lbverbs.retry)
RTE_TRACE_POINT_REGISTER(lbv_point_state, lib.lbverbs.state)

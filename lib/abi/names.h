/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ABI_NAMES_H
#define LBV_ABI_NAMES_H

/**
 * @file
 * Names and numbers for explanations.
 */

#include <infiniband/verbs.h>

#include <rte_common.h>

#include "caps.h"

/** An SRQ's number is its pool index plus one. */
static inline uint32_t
lbv_srq_num_of_queue(uint32_t queue_id)
{
	return queue_id - 2 * LBV_QP_SLOTS + 1;
}

static inline const char *
lbv_qp_state_name(unsigned int state)
{
	static const char *const names[] = {"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"};

	return state < RTE_DIM(names) ? names[state] : "an unknown state";
}

static inline const char *
lbv_qp_type_name(unsigned int type)
{
	switch (type) {
	case IBV_QPT_RC:
		return "RC";
	case IBV_QPT_UC:
		return "UC";
	case IBV_QPT_UD:
		return "UD";
	case IBV_QPT_XRC_SEND:
		return "XRC_SEND";
	case IBV_QPT_XRC_RECV:
		return "XRC_RECV";
	default:
		return "unsupported";
	}
}

#endif /* LBV_ABI_NAMES_H */

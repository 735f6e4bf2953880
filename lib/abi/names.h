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

static inline const char *
lbv_wc_status_name(unsigned int status)
{
	/* clang-format off */
#define S(name) [IBV_WC_##name] = #name
	static const char *const names[] = {
		S(SUCCESS), S(LOC_LEN_ERR), S(LOC_QP_OP_ERR), S(LOC_EEC_OP_ERR), S(LOC_PROT_ERR),
		S(WR_FLUSH_ERR), S(MW_BIND_ERR), S(BAD_RESP_ERR), S(LOC_ACCESS_ERR),
		S(REM_INV_REQ_ERR), S(REM_ACCESS_ERR), S(REM_OP_ERR), S(RETRY_EXC_ERR),
		S(RNR_RETRY_EXC_ERR), S(LOC_RDD_VIOL_ERR), S(REM_INV_RD_REQ_ERR), S(REM_ABORT_ERR),
		S(INV_EECN_ERR), S(INV_EEC_STATE_ERR), S(FATAL_ERR), S(RESP_TIMEOUT_ERR),
		S(GENERAL_ERR), S(TM_ERR), S(TM_RNDV_INCOMPLETE),
	};
#undef S
	/* clang-format on */

	return status < RTE_DIM(names) ? names[status] : "an unknown status";
}

#endif /* LBV_ABI_NAMES_H */

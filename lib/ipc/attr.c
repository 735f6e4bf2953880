/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <string.h>

#include <rte_common.h>

#include <abi/caps.h>

#include "attr.h"

#define RANGE(bit, field, least, most)                                       \
	[__builtin_ctz(bit)] = {#bit,                                        \
				#field,                                      \
				offsetof(struct ibv_qp_attr, field),         \
				RTE_SIZEOF_FIELD(struct ibv_qp_attr, field), \
				least,                                       \
				most}
#define FIELD(bit, field) RANGE(bit, field, 0, UINT32_MAX)
#define UNSUPPORTED(bit) [__builtin_ctz(bit)] = {#bit, .most = UINT32_MAX}

const struct lbv_qp_attribute lbv_qp_attributes[LBV_QP_ATTRIBUTES] = {
	FIELD(IBV_QP_STATE, qp_state),
	FIELD(IBV_QP_CUR_STATE, cur_qp_state),
	FIELD(IBV_QP_EN_SQD_ASYNC_NOTIFY, en_sqd_async_notify),
	FIELD(IBV_QP_ACCESS_FLAGS, qp_access_flags),
	RANGE(IBV_QP_PKEY_INDEX, pkey_index, 0, 0),
	RANGE(IBV_QP_PORT, port_num, LBV_PORT, LBV_PORT),
	FIELD(IBV_QP_QKEY, qkey),
	FIELD(IBV_QP_AV, ah_attr),
	RANGE(IBV_QP_PATH_MTU, path_mtu, IBV_MTU_256, IBV_MTU_4096),
	RANGE(IBV_QP_TIMEOUT, timeout, 0, 31),
	RANGE(IBV_QP_RETRY_CNT, retry_cnt, 0, 7),
	RANGE(IBV_QP_RNR_RETRY, rnr_retry, 0, 7),
	FIELD(IBV_QP_RQ_PSN, rq_psn),
	RANGE(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic, 0, LBV_MAX_RD_ATOMIC),
	UNSUPPORTED(IBV_QP_ALT_PATH),
	RANGE(IBV_QP_MIN_RNR_TIMER, min_rnr_timer, 0, 31),
	FIELD(IBV_QP_SQ_PSN, sq_psn),
	RANGE(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic, 0, LBV_MAX_RD_ATOMIC),
	RANGE(IBV_QP_PATH_MIG_STATE, path_mig_state, IBV_MIG_MIGRATED, IBV_MIG_ARMED),
	UNSUPPORTED(IBV_QP_CAP),
	RANGE(IBV_QP_DEST_QPN, dest_qp_num, 0, 0xffffff),
};

void
lbv_copy_ah_attr(struct ibv_ah_attr *to, const struct ibv_ah_attr *from)
{
	to->sl = from->sl;
	to->static_rate = from->static_rate;
	to->dlid = from->dlid;
	to->src_path_bits = from->src_path_bits;
	to->port_num = from->port_num;
	to->is_global = from->is_global;
	if (from->is_global == 0)
		return;
	to->grh.dgid = from->grh.dgid;
	to->grh.flow_label = from->grh.flow_label;
	to->grh.sgid_index = from->grh.sgid_index;
	to->grh.hop_limit = from->grh.hop_limit;
	to->grh.traffic_class = from->grh.traffic_class;
}

void
lbv_copy_qp_attr(struct ibv_qp_attr *to, const struct ibv_qp_attr *from, unsigned int mask)
{
	if ((mask & IBV_QP_AV) != 0)
		lbv_copy_ah_attr(&to->ah_attr, &from->ah_attr);
	for (unsigned int bit = 0; bit < LBV_QP_ATTRIBUTES; bit++) {
		const struct lbv_qp_attribute *attribute = &lbv_qp_attributes[bit];

		if (((mask & ~IBV_QP_AV) >> bit & 1) != 0)
			memcpy(RTE_PTR_ADD(to, attribute->offset),
			       RTE_PTR_ADD(from, attribute->offset), attribute->size);
	}
}

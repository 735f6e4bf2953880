/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "attr.h"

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
lbv_copy_qp_attr(struct ibv_qp_attr *to, const struct ibv_qp_attr *from, int mask)
{
#define COPY(bit, field) (to->field = (mask & (bit)) != 0 ? from->field : 0)
	COPY(IBV_QP_STATE, qp_state);
	COPY(IBV_QP_CUR_STATE, cur_qp_state);
	COPY(IBV_QP_EN_SQD_ASYNC_NOTIFY, en_sqd_async_notify);
	COPY(IBV_QP_ACCESS_FLAGS, qp_access_flags);
	COPY(IBV_QP_PKEY_INDEX, pkey_index);
	COPY(IBV_QP_PORT, port_num);
	COPY(IBV_QP_QKEY, qkey);
	COPY(IBV_QP_PATH_MTU, path_mtu);
	COPY(IBV_QP_TIMEOUT, timeout);
	COPY(IBV_QP_RETRY_CNT, retry_cnt);
	COPY(IBV_QP_RNR_RETRY, rnr_retry);
	COPY(IBV_QP_RQ_PSN, rq_psn);
	COPY(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic);
	COPY(IBV_QP_ALT_PATH, alt_pkey_index);
	COPY(IBV_QP_ALT_PATH, alt_port_num);
	COPY(IBV_QP_ALT_PATH, alt_timeout);
	COPY(IBV_QP_MIN_RNR_TIMER, min_rnr_timer);
	COPY(IBV_QP_SQ_PSN, sq_psn);
	COPY(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
	COPY(IBV_QP_PATH_MIG_STATE, path_mig_state);
	COPY(IBV_QP_DEST_QPN, dest_qp_num);
	COPY(IBV_QP_RATE_LIMIT, rate_limit);
#undef COPY
	if ((mask & IBV_QP_CAP) != 0)
		to->cap = from->cap;
	if ((mask & IBV_QP_AV) != 0)
		lbv_copy_ah_attr(&to->ah_attr, &from->ah_attr);
	if ((mask & IBV_QP_ALT_PATH) != 0)
		lbv_copy_ah_attr(&to->alt_ah_attr, &from->alt_ah_attr);
}

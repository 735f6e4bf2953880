/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Connecting two QPs of one engine, with the usual attributes. */

#include <abi/names.h>

#include "mr.h"
#include "qp.h"

#define HOP_LIMIT 64
#define RNR_WAIT_10_US 1
#define ACK_TIMEOUT_67_MS 14
#define MOST_RETRIES 7

static enum ibv_qp_type
type_of_peer(enum ibv_qp_type type)
{
	if (type == IBV_QPT_XRC_SEND)
		return IBV_QPT_XRC_RECV;
	return type == IBV_QPT_XRC_RECV ? IBV_QPT_XRC_SEND : type;
}

static int
check_pair(const struct lbv_qp *qp, const struct lbv_qp *peer)
{
	struct lbv_device *device = qp->object.device;
	const char *objection = NULL;

	if (peer->object.device->engine != device->engine)
		objection = "they belong to different engines; use lbv_qp_modify()";
	else if (qp->type == IBV_QPT_UD || peer->type != type_of_peer(qp->type))
		objection = "give two of RC, two of UC, or the two halves of XRC";
	else if (lbv_qp_state(qp) != IBV_QPS_RESET || lbv_qp_state(peer) != IBV_QPS_RESET)
		objection = "both must be in RESET";
	if (objection == NULL)
		return 0;
	return lbv_refuse(device, EINVAL, "connect %s QP %u and %s QP %u: %s",
			  lbv_qp_type_name(qp->type), qp->num, lbv_qp_type_name(peer->type),
			  peer->num, objection);
}

static int
start(struct lbv_qp *qp, const struct lbv_qp *peer)
{
	struct ibv_qp_attr attr = {
		.path_mtu = qp->object.device->config.mtu,
		.dest_qp_num = peer->num,
		.qp_access_flags = LBV_REMOTE_ACCESS,
		.ah_attr = {.grh.hop_limit = HOP_LIMIT, .is_global = 1, .port_num = LBV_PORT},
		.max_rd_atomic = LBV_MAX_RD_ATOMIC,
		.max_dest_rd_atomic = LBV_MAX_RD_ATOMIC,
		.min_rnr_timer = RNR_WAIT_10_US,
		.port_num = LBV_PORT,
		.timeout = ACK_TIMEOUT_67_MS,
		.retry_cnt = MOST_RETRIES,
		.rnr_retry = MOST_RETRIES,
	};
	int ret = lbv_query_gid(peer->object.device, 0, &attr.ah_attr.grh.dgid);

	while (ret == 0 && attr.qp_state != IBV_QPS_RTS) {
		attr.qp_state++;
		ret = lbv_qp_modify(qp, &attr, lbv_qp_required_mask(qp->type, attr.qp_state));
	}
	return ret;
}

static void
undo(struct lbv_qp *qp)
{
	if (lbv_qp_state(qp) != IBV_QPS_RESET)
		lbv_qp_modify(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RESET}, IBV_QP_STATE);
}

int
lbv_qp_connect(struct lbv_qp *qp, struct lbv_qp *peer)
{
	LBV_AS_CONTROL(qp->object.device);
	int ret = check_pair(qp, peer);

	if (ret < 0)
		return ret;
	ret = start(qp, peer);
	if (ret == 0 && peer != qp)
		ret = start(peer, qp);
	if (ret < 0) {
		undo(qp);
		undo(peer);
	}
	return ret;
}

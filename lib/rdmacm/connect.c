/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Making and ending connections. */

#include "id.h"

#define MOST_RETRIES 7U

/* What a NULL parameter stands for. */
static const struct rdma_conn_param defaults = {
	.responder_resources = RDMA_MAX_RESP_RES,
	.initiator_depth = RDMA_MAX_INIT_DEPTH,
	.retry_count = MOST_RETRIES,
	.rnr_retry_count = MOST_RETRIES,
};

void
lbv_cma_meet_peer(struct lbv_cma_id *id, const struct lbv_cm_terms *peer, bool is_request)
{
	id->knows_peer = true;
	id->peer = *peer;
	id->own.responder_resources = RTE_MIN(peer->initiator_depth, lbv_cma.max_rd_atomic);
	id->own.initiator_depth = RTE_MIN(peer->responder_resources, lbv_cma.max_rd_atomic);
	if (is_request)
		id->own.retry_count = peer->retry_count;
}

/* The device refuses a length beyond the message's room. */
static void
set_private_data(struct lbv_cm_terms *terms, const void *data, uint8_t length)
{
	terms->private_length = data != NULL ? length : 0;
	if (data != NULL)
		memcpy(terms->private_data, data, RTE_MIN(length, sizeof(terms->private_data)));
}

/* The highest depth stands for what the peer asked for, or else the device's most. */
static uint32_t
depth_for(const struct lbv_cma_id *id, uint8_t wanted, uint32_t asked_for)
{
	if (wanted == RDMA_MAX_RESP_RES && id->knows_peer)
		return asked_for;
	return RTE_MIN(wanted, lbv_cma.max_rd_atomic);
}

static bool
is_too_deep(uint8_t depth)
{
	return depth != RDMA_MAX_RESP_RES && depth > lbv_cma.max_rd_atomic;
}

/* As in rdma-core, only this port space is checked. */
static int
check_param(const struct lbv_cma_id *id, const char *verb, const struct rdma_conn_param *param)
{
	if (id->base.ps != RDMA_PS_TCP || id->base.verbs == NULL)
		return 0;
	if (param == NULL && id->base.qp == NULL)
		return lbv_cma_refuse(
			EINVAL, "%s: an id without a QP needs parameters, with a qp_num", verb);
	if (param != NULL &&
	    (is_too_deep(param->responder_resources) || is_too_deep(param->initiator_depth)))
		return lbv_cma_refuse(EINVAL,
				      "%s: responder_resources %u or initiator_depth %u exceeds "
				      "the device's max_qp_rd_atom, %u",
				      verb, param->responder_resources, param->initiator_depth,
				      lbv_cma.max_rd_atomic);
	return 0;
}

/* Programs pass retry counts beyond the fields' ranges as a matter of course. */
static struct lbv_cm_terms
make_terms(const struct lbv_cma_id *id, const struct rdma_conn_param *param)
{
	const struct ibv_qp *qp = id->base.qp;
	struct lbv_cm_terms terms = id->own;

	terms.qp_type = qp != NULL ? qp->qp_type : id->base.qp_type;
	terms.qp_num = qp != NULL ? qp->qp_num : param->qp_num;
	terms.srq = qp != NULL ? qp->srq != NULL : param->srq != 0;
	terms.qkey = RDMA_UDP_QKEY;
	terms.responder_resources =
		depth_for(id, param->responder_resources, terms.responder_resources);
	terms.initiator_depth = depth_for(id, param->initiator_depth, terms.initiator_depth);
	terms.flow_control = param->flow_control != 0;
	terms.rnr_retry_count = RTE_MIN(param->rnr_retry_count, MOST_RETRIES);
	if (!id->knows_peer)
		terms.retry_count = RTE_MIN(param->retry_count, MOST_RETRIES);
	set_private_data(&terms, param->private_data, param->private_data_len);
	return terms;
}

static int
connect_id(struct lbv_cma_id *id, const struct rdma_conn_param *param)
{
	LBV_CMA_LOCKED;
	struct lbv_cm_request request = {
		.head.code = LBV_CM_CONNECT,
		.ack_timeout = id->has_ack_timeout ? id->ack_timeout : id->path.ack_timeout,
		.terms = make_terms(id, param ?: &defaults),
	};
	int ret = check_param(id, "connect", param) ?: lbv_cma_id_call(id, &request, NULL);

	if (ret == 0)
		id->own = request.terms;
	return ret;
}

int
rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	return lbv_cma_complete(id, connect_id(lbv_cma_id(id), conn_param));
}

/* The QP is ready before the peer can know of it. */
static int
accept_request(struct lbv_cma_id *id, const struct rdma_conn_param *param)
{
	LBV_CMA_LOCKED;
	struct lbv_cm_request request = {.head.code = LBV_CM_ACCEPT,
					 .terms = make_terms(id, param ?: &defaults)};
	int ret = check_param(id, "accept", param);

	if (ret < 0)
		return ret;
	if (!id->knows_peer)
		return lbv_cma_refuse(EINVAL, "accept: use the id of a CONNECT_REQUEST event");
	id->own = request.terms;
	if (!lbv_cma_is_datagram(id))
		ret = lbv_cma_qp_start(id);
	if (ret < 0)
		return ret;
	ret = lbv_cma_id_call(id, &request, NULL);
	if (ret < 0)
		lbv_cma_qp_stop(id);
	return ret;
}

int
rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	int ret = accept_request(lbv_cma_id(id), conn_param);

	return lbv_cma_is_datagram(lbv_cma_id(id)) ? lbv_as_minus_one(ret)
						   : lbv_cma_complete(id, ret);
}

static int
reject(struct lbv_cma_id *id, enum lbv_cm_reject_reason reason, const void *data, uint8_t length)
{
	struct lbv_cm_request request = {.head.code = LBV_CM_REJECT, .reason = reason};

	set_private_data(&request.terms, data, length);
	return lbv_cma_id_call(id, &request, NULL);
}

int
rdma_reject(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
	LBV_CMA_LOCKED;

	return lbv_as_minus_one(
		reject(lbv_cma_id(id), LBV_CM_REJECT_CONSUMER, private_data, private_data_len));
}

int
rdma_reject_ece(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
	LBV_CMA_LOCKED;

	return lbv_as_minus_one(reject(lbv_cma_id(id), LBV_CM_REJECT_VENDOR_OPTION, private_data,
				       private_data_len));
}

static int
simple_call(struct lbv_cma_id *id, enum lbv_cm_request_code code)
{
	struct lbv_cm_request request = {.head.code = code};

	return lbv_cma_id_call(id, &request, NULL);
}

int
lbv_cma_establish_own_qp(struct lbv_cma_id *id)
{
	int ret = lbv_cma_qp_start(id);

	if (ret < 0)
		reject(id, LBV_CM_REJECT_CONSUMER, NULL, 0);
	else
		ret = simple_call(id, LBV_CM_ESTABLISH);
	if (ret < 0)
		lbv_cma_qp_stop(id);
	return ret;
}

int
rdma_establish(struct rdma_cm_id *id)
{
	LBV_CMA_LOCKED;

	if (id->qp != NULL)
		return lbv_cma_fail(EINVAL,
				    "establish: it is only for an id that has no QP of its own");
	return lbv_as_minus_one(simple_call(lbv_cma_id(id), LBV_CM_ESTABLISH));
}

int
rdma_notify(struct rdma_cm_id *id, enum ibv_event_type event)
{
	LBV_CMA_LOCKED;

	if (event != IBV_EVENT_COMM_EST)
		return lbv_cma_fail(EINVAL, "notify: event %d is not IBV_EVENT_COMM_EST", event);
	return lbv_as_minus_one(simple_call(lbv_cma_id(id), LBV_CM_NOTIFY));
}

/* Returns 1 if an event is still to come. */
static int
disconnect(struct lbv_cma_id *id)
{
	LBV_CMA_LOCKED;
	struct lbv_cm_request request = {.head.code = LBV_CM_DISCONNECT};
	struct lbv_cm_reply reply;
	int ret;

	if (id->is_listening && id->base.verbs != NULL)
		return 0;
	ret = lbv_cma_qp_stop(id);
	if (ret == 0)
		ret = lbv_cma_id_call(id, &request, &reply);
	return ret != 0 ? ret : reply.event_is_due && !id->has_ended;
}

int
rdma_disconnect(struct rdma_cm_id *id)
{
	int ret = disconnect(lbv_cma_id(id));

	return ret == 0 ? 0 : lbv_cma_complete(id, ret);
}

int
rdma_set_local_ece(struct rdma_cm_id *base, struct ibv_ece *ece)
{
	LBV_CMA_LOCKED;
	struct lbv_cma_id *id = lbv_cma_id(base);

	if (base == NULL || base->qp != NULL || ece == NULL || ece->vendor_id == 0 ||
	    ece->comp_mask != 0)
		return lbv_cma_fail(
			EINVAL, "set ECE: it needs an id without a QP, a vendor and no comp_mask");
	id->own.ece_vendor = ece->vendor_id;
	id->own.ece_options = ece->options;
	return 0;
}

int
rdma_get_remote_ece(struct rdma_cm_id *base, struct ibv_ece *ece)
{
	LBV_CMA_LOCKED;
	const struct lbv_cma_id *id = lbv_cma_id(base);

	if (base == NULL || base->qp != NULL || ece == NULL)
		return lbv_cma_fail(EINVAL, "get ECE: it needs an id without a QP");
	*ece = (struct ibv_ece){id->peer.ece_vendor, id->peer.ece_options};
	return 0;
}

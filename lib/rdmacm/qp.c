/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The queues that an id owns, and the attributes that connect a QP. */

#include <fcntl.h>

#include <rdma/rdma_verbs.h>

#include "id.h"

static int
refuse_without_device(const char *verb)
{
	return lbv_cma_refuse(EINVAL,
			      "%s: the id has no device yet; resolve an address, or bind to one "
			      "that is no wildcard",
			      verb);
}

static int
datagram_attributes(struct ibv_qp_attr *attr)
{
	attr->qkey = RDMA_UDP_QKEY;
	if (attr->qp_state == IBV_QPS_INIT)
		return IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY;
	return attr->qp_state == IBV_QPS_RTR ? IBV_QP_STATE : IBV_QP_STATE | IBV_QP_SQ_PSN;
}

/* A peer that announced no reads may make none, whatever resources this side then offers. */
static int
init_attributes(const struct lbv_cma_id *id, struct ibv_qp_attr *attr)
{
	if (id->knows_peer)
		attr->qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
	if (id->knows_peer && id->peer.initiator_depth != 0)
		attr->qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
	return IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
}

/* min_rnr_timer stays 0, which is 655 ms, as with the kernel's connection manager. */
static int
receiving_attributes(const struct lbv_cma_id *id, bool is_reliable, struct ibv_qp_attr *attr)
{
	attr->ah_attr = lbv_cma_peer_address(id);
	attr->path_mtu = id->path.mtu;
	attr->dest_qp_num = id->peer.qp_num;
	attr->rq_psn = id->own.psn;
	attr->max_dest_rd_atomic = id->own.responder_resources;
	return IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
	       (is_reliable ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
}

static int
sending_attributes(const struct lbv_cma_id *id, bool is_reliable, struct ibv_qp_attr *attr)
{
	const int retrying =
		IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;

	attr->sq_psn = id->peer.psn;
	attr->timeout = id->has_ack_timeout ? id->ack_timeout : id->path.ack_timeout;
	attr->retry_cnt = id->own.retry_count;
	attr->rnr_retry = id->peer.rnr_retry_count;
	attr->max_rd_atomic = id->own.initiator_depth;
	return IBV_QP_STATE | IBV_QP_SQ_PSN | (is_reliable ? retrying : 0);
}

/* Returns the mask. */
static int
attributes_for(const struct lbv_cma_id *id, enum ibv_qp_type type, enum ibv_qp_state state,
	       struct ibv_qp_attr *attr)
{
	if (id->base.verbs == NULL)
		return refuse_without_device("QP attributes");
	if (state < IBV_QPS_INIT || state > IBV_QPS_RTS)
		return lbv_cma_refuse(EINVAL, "QP attributes: state %d is not INIT, RTR or RTS",
				      state);
	*attr = (struct ibv_qp_attr){.qp_state = state, .port_num = id->base.port_num};
	if (type == IBV_QPT_UD)
		return datagram_attributes(attr);
	if (state == IBV_QPS_INIT)
		return init_attributes(id, attr);
	if (!id->knows_peer)
		return lbv_cma_refuse(EINVAL, "QP attributes: those past INIT come with the peer's "
					      "request or response");
	return state == IBV_QPS_RTR ? receiving_attributes(id, type != IBV_QPT_UC, attr)
				    : sending_attributes(id, type != IBV_QPT_UC, attr);
}

int
rdma_init_qp_attr(struct rdma_cm_id *id, struct ibv_qp_attr *qp_attr, int *qp_attr_mask)
{
	LBV_CMA_LOCKED;
	int mask = attributes_for(lbv_cma_id(id), id->qp_type, qp_attr->qp_state, qp_attr);

	if (mask >= 0)
		*qp_attr_mask = mask;
	return lbv_as_minus_one(mask);
}

static int
advance(const struct lbv_cma_id *id, struct ibv_qp *qp, enum ibv_qp_state last)
{
	int ret = 0;

	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= last && ret == 0; state++) {
		struct ibv_qp_attr attr;
		int mask = attributes_for(id, qp->qp_type, state, &attr);

		ret = mask < 0 ? mask : -ibv_modify_qp(qp, &attr, mask);
	}
	return ret;
}

int
lbv_cma_qp_start(struct lbv_cma_id *id)
{
	return id->base.qp != NULL ? advance(id, id->base.qp, IBV_QPS_RTS) : 0;
}

int
lbv_cma_qp_stop(struct lbv_cma_id *id)
{
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_ERR};

	return id->base.qp != NULL ? -ibv_modify_qp(id->base.qp, &attr, IBV_QP_STATE) : 0;
}

/* Unless @p wanted is set, set it to the id's CQ, which is made if it is missing. */
static int
provide_cq(struct rdma_cm_id *id, uint32_t entries, struct ibv_comp_channel **channel,
	   struct ibv_cq **cq, struct ibv_cq **wanted)
{
	if (*wanted != NULL)
		return 0;
	if (*channel == NULL)
		*channel = ibv_create_comp_channel(id->verbs);
	if (*channel != NULL && *cq == NULL)
		*cq = ibv_create_cq(id->verbs, (int)RTE_MAX(entries, 1U), id, *channel, 0);
	*wanted = *cq;
	return *cq != NULL ? 0 : -errno;
}

/* A CQ that is still in use stays, for whichever of the QP and the SRQ goes last. */
static void
release_cq(struct ibv_comp_channel **channel, struct ibv_cq **cq)
{
	if (*cq != NULL && ibv_destroy_cq(*cq) != 0)
		return;
	*cq = NULL;
	if (*channel != NULL)
		ibv_destroy_comp_channel(*channel);
	*channel = NULL;
}

static void
release_cqs(struct rdma_cm_id *id)
{
	release_cq(&id->send_cq_channel, &id->send_cq);
	if (id->srq == NULL || id->qp_type != IBV_QPT_XRC_RECV)
		release_cq(&id->recv_cq_channel, &id->recv_cq);
}

static int
check_pd(const struct rdma_cm_id *id, const char *verb, const struct ibv_pd *pd)
{
	if (id->verbs == NULL)
		return refuse_without_device(verb);
	if (pd->context != id->verbs)
		return lbv_cma_refuse(EINVAL, "%s: the PD is not of the context id->verbs", verb);
	return 0;
}

/* Unless @p bit says that the program names an XRC domain, name the process's own. */
static int
provide_xrcd(struct rdma_cm_id *id, uint32_t bit, uint32_t *comp_mask, struct ibv_xrcd **xrcd)
{
	LBV_CMA_LOCKED;
	struct lbv_cma_device *device = &lbv_cma.devices[lbv_cma_id(id)->path.device];
	struct ibv_xrcd_init_attr attr = {IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
					  O_CREAT};

	if ((*comp_mask & bit) != 0 && *xrcd != NULL)
		return 0;
	if (device->xrcd == NULL)
		device->xrcd = ibv_open_xrcd(device->verbs, &attr);
	*comp_mask |= bit;
	*xrcd = device->xrcd;
	return *xrcd != NULL ? 0 : -errno;
}

static int
complete_qp_attr(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	int ret;

	if (attr->qp_type == IBV_QPT_XRC_RECV)
		return provide_xrcd(id, IBV_QP_INIT_ATTR_XRCD, &attr->comp_mask, &attr->xrcd);
	ret = provide_cq(id, attr->cap.max_send_wr, &id->send_cq_channel, &id->send_cq,
			 &attr->send_cq);
	if (ret < 0 || attr->qp_type == IBV_QPT_XRC_SEND)
		return ret;
	if (attr->srq == NULL)
		attr->srq = id->srq;
	return provide_cq(id, attr->cap.max_recv_wr, &id->recv_cq_channel, &id->recv_cq,
			  &attr->recv_cq);
}

static int
create_qp(struct lbv_cma_id *id, struct ibv_qp_init_attr_ex *attr)
{
	LBV_CMA_LOCKED;
	struct ibv_qp *qp = ibv_create_qp_ex(id->base.verbs, attr);
	int ret;

	if (qp == NULL)
		return -errno;
	ret = advance(id, qp, qp->qp_type == IBV_QPT_UD ? IBV_QPS_RTS : IBV_QPS_INIT);
	if (ret < 0) {
		ibv_destroy_qp(qp);
		return ret;
	}
	id->base.qp = qp;
	id->base.pd = attr->pd;
	id->base.qp_type = qp->qp_type;
	return 0;
}

static bool
differs(const struct ibv_cq *wanted, const struct ibv_cq *own)
{
	return wanted != NULL && own != NULL && wanted != own;
}

/* Destroying a CQ or a QP waits for the program to acknowledge its events, so without the lock. */
int
rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *qp_init_attr)
{
	struct ibv_qp_init_attr_ex *attr = qp_init_attr;
	struct ibv_cq *send_cq = attr->send_cq, *recv_cq = attr->recv_cq;
	int ret;

	if (id->qp != NULL)
		return lbv_cma_fail(EINVAL, "create QP: the id has one already");
	if ((attr->qp_type == IBV_QPT_UD) != lbv_cma_is_datagram(lbv_cma_id(id)))
		return lbv_cma_fail(EINVAL, "create QP: a UD QP, and no other, needs an id for "
					    "datagrams, as of RDMA_PS_UDP");
	if (differs(send_cq, id->send_cq) || differs(recv_cq, id->recv_cq))
		return lbv_cma_fail(EINVAL, "create QP: the id has other CQs already");
	if ((attr->comp_mask & IBV_QP_INIT_ATTR_PD) == 0 || attr->pd == NULL)
		attr->pd = id->pd;
	attr->comp_mask |= IBV_QP_INIT_ATTR_PD;
	ret = check_pd(id, "create QP", attr->pd);
	if (ret == 0)
		ret = complete_qp_attr(id, attr);
	if (ret == 0)
		ret = create_qp(lbv_cma_id(id), attr);
	if (ret < 0) {
		release_cqs(id);
		attr->send_cq = send_cq;
		attr->recv_cq = recv_cq;
	}
	return lbv_as_minus_one(ret);
}

int
rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	struct ibv_qp_init_attr_ex attr = {0};
	const size_t common = offsetof(struct ibv_qp_init_attr_ex, comp_mask);
	int ret;

	memcpy(&attr, qp_init_attr, common);
	attr.comp_mask = IBV_QP_INIT_ATTR_PD;
	attr.pd = pd;
	ret = rdma_create_qp_ex(id, &attr);
	memcpy(qp_init_attr, &attr, common);
	return ret;
}

static struct ibv_qp *
take_qp(struct lbv_cma_id *id)
{
	LBV_CMA_LOCKED;
	struct ibv_qp *qp = id->base.qp;

	lbv_cma_detach_all(id);
	id->base.qp = NULL;
	return qp;
}

void
rdma_destroy_qp(struct rdma_cm_id *id)
{
	struct ibv_qp *qp = take_qp(lbv_cma_id(id));

	if (qp != NULL)
		ibv_destroy_qp(qp);
	release_cqs(id);
}

static int
complete_xrc_srq_attr(struct rdma_cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
	int ret = provide_xrcd(id, IBV_SRQ_INIT_ATTR_XRCD, &attr->comp_mask, &attr->xrcd);

	if (ret < 0)
		return ret;
	if ((attr->comp_mask & IBV_SRQ_INIT_ATTR_CQ) == 0)
		attr->cq = NULL;
	attr->comp_mask |= IBV_SRQ_INIT_ATTR_CQ;
	return provide_cq(id, attr->attr.max_wr, &id->recv_cq_channel, &id->recv_cq, &attr->cq);
}

int
rdma_create_srq_ex(struct rdma_cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
	struct ibv_cq *cq = (attr->comp_mask & IBV_SRQ_INIT_ATTR_CQ) != 0 ? attr->cq : NULL;
	int ret;

	if (id->srq != NULL)
		return lbv_cma_fail(EINVAL, "create SRQ: the id has one already");
	if ((attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE) == 0)
		return lbv_cma_fail(EINVAL, "create SRQ: comp_mask lacks IBV_SRQ_INIT_ATTR_TYPE");
	if ((attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) == 0 || attr->pd == NULL)
		attr->pd = id->pd;
	attr->comp_mask |= IBV_SRQ_INIT_ATTR_PD;
	ret = check_pd(id, "create SRQ", attr->pd);
	if (ret == 0 && attr->srq_type == IBV_SRQT_XRC)
		ret = complete_xrc_srq_attr(id, attr);
	if (ret == 0) {
		id->srq = ibv_create_srq_ex(id->verbs, attr);
		ret = id->srq != NULL ? 0 : -errno;
	}
	if (ret == 0) {
		id->pd = attr->pd;
		return 0;
	}
	if (id->qp == NULL)
		release_cqs(id);
	if ((attr->comp_mask & IBV_SRQ_INIT_ATTR_CQ) != 0)
		attr->cq = cq;
	return lbv_as_minus_one(ret);
}

int
rdma_create_srq(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct ibv_srq_init_attr_ex extended = {
		.srq_context = attr->srq_context,
		.attr = attr->attr,
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD,
		.srq_type = id->qp_type == IBV_QPT_XRC_RECV ? IBV_SRQT_XRC : IBV_SRQT_BASIC,
		.pd = pd,
	};
	int ret = rdma_create_srq_ex(id, &extended);

	attr->attr = extended.attr;
	return ret;
}

void
rdma_destroy_srq(struct rdma_cm_id *id)
{
	if (id->srq != NULL)
		ibv_destroy_srq(id->srq);
	id->srq = NULL;
	if (id->qp == NULL)
		release_cqs(id);
}

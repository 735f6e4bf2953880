/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdlib.h>

#include <abi/gid.h>

#include "gsi.h"
#include "object/qp.h"

/* The receive queue is the deeper, so a device cannot overrun itself. */
#define SEND_DEPTH 128
#define RECEIVE_DEPTH 512
#define MAX_WAITING 65536
#define BURST 64
#define WORKER 0
#define MOST_FLUSH_TURNS 4096
#define SEND_WR_ID UINT64_MAX

struct outgoing {
	STAILQ_ENTRY(outgoing) link;
	struct lbv_provider_ah ah; /* A request copies it, so no object is needed. */
	uint32_t qp_num;
	uint8_t mad[LBV_MAD_SIZE];
};

struct incoming {
	struct ibv_grh grh;
	uint8_t mad[LBV_MAD_SIZE];
};

struct lbv_gsi {
	struct lbv_device *device;
	lbv_gsi_receive_fn *receive;
	struct lbv_context *context;
	struct lbv_pd *pd;
	struct lbv_mr *mr;
	struct lbv_channel *channel;
	struct lbv_cq *cq;
	struct lbv_qp *qp;
	struct lbv_watch completions;
	uint32_t nb_posted;
	uint32_t nb_waiting;
	STAILQ_HEAD(, outgoing) waiting;
	struct incoming slots[RECEIVE_DEPTH];
};

static int
post_receive(struct lbv_gsi *gsi, uint32_t slot)
{
	uint32_t key = lbv_mr_verbs(gsi->mr)->lkey;
	struct ibv_sge sge = {(uintptr_t)&gsi->slots[slot], sizeof(struct incoming), key};
	struct ibv_recv_wr wr = {.wr_id = slot, .sg_list = &sge, .num_sge = 1};

	return lbv_post_recv(gsi->qp, &wr, NULL);
}

static void
drop_oldest(struct lbv_gsi *gsi)
{
	struct outgoing *oldest = STAILQ_FIRST(&gsi->waiting);

	STAILQ_REMOVE_HEAD(&gsi->waiting, link);
	gsi->nb_waiting--;
	free(oldest);
}

static void
post_waiting(struct lbv_gsi *gsi)
{
	while (gsi->nb_waiting != 0 && gsi->nb_posted < SEND_DEPTH) {
		struct outgoing *next = STAILQ_FIRST(&gsi->waiting);
		struct ibv_sge sge = {(uintptr_t)next->mad, sizeof(next->mad)};
		struct ibv_send_wr wr = {
			.wr_id = SEND_WR_ID,
			.sg_list = &sge,
			.num_sge = 1,
			.opcode = IBV_WR_SEND,
			.send_flags = IBV_SEND_INLINE | IBV_SEND_SIGNALED,
			.wr.ud = {&next->ah.verbs, next->qp_num, LBV_GSI_QKEY},
		};

		if (lbv_post_send(gsi->qp, &wr, NULL) == 0)
			gsi->nb_posted++;
		drop_oldest(gsi);
	}
}

void
lbv_gsi_send(struct lbv_gsi *gsi, const struct lbv_cm_path *path, uint32_t qp_num,
	     const uint8_t mad[LBV_MAD_SIZE])
{
	struct outgoing *datagram =
		gsi->nb_waiting < MAX_WAITING ? malloc(sizeof(*datagram)) : NULL;

	if (datagram == NULL)
		return;
	datagram->ah.address = (struct lbv_address){
		.gid = path->remote_gid,
		.flow_label = path->flow_label,
		.source_gid_index = path->gid_index,
		.traffic_class = path->traffic_class,
		.hop_limit = path->hop_limit,
	};
	datagram->qp_num = qp_num;
	memcpy(datagram->mad, mad, sizeof(datagram->mad));
	STAILQ_INSERT_TAIL(&gsi->waiting, datagram, link);
	gsi->nb_waiting++;
	post_waiting(gsi);
}

/* Returns false for a datagram that could not be answered. */
static bool
find_origin(const struct lbv_gsi *gsi, const struct ibv_wc *wc, const struct ibv_grh *grh,
	    struct lbv_gsi_origin *origin)
{
	struct ibv_ah_attr back;
	union ibv_gid local;
	int index;

	if (!lbv_reply_address(wc, grh, &back, &local) || lbv_gid_is_zero(&back.grh.dgid) ||
	    lbv_gid_is_multicast(&back.grh.dgid) ||
	    lbv_gid_is_ipv4(&local) != lbv_gid_is_ipv4(&back.grh.dgid))
		return false;
	index = lbv_port_find_gid(&gsi->device->port, &local);
	origin->qp_num = wc->src_qp;
	origin->path = (struct lbv_cm_path){
		.local_gid = local,
		.remote_gid = back.grh.dgid,
		.gid_index = index,
		.traffic_class = back.grh.traffic_class,
		.hop_limit = LBV_CM_HOP_LIMIT,
		.device = gsi->device->index,
	};
	return index >= 0;
}

static void
complete_receive(struct lbv_gsi *gsi, const struct ibv_wc *wc)
{
	const struct incoming *slot = &gsi->slots[wc->wr_id];
	struct lbv_gsi_origin origin;

	if (wc->status != IBV_WC_SUCCESS)
		return;
	if (find_origin(gsi, wc, &slot->grh, &origin))
		gsi->receive(gsi->device, &origin, slot->mad, wc->byte_len - sizeof(slot->grh));
	post_receive(gsi, wc->wr_id);
}

/* A failed send stops the send queue until it is moved back to RTS. */
static void
complete_send(struct lbv_gsi *gsi, const struct ibv_wc *wc)
{
	const struct ibv_qp_attr ready = {.qp_state = IBV_QPS_RTS};

	gsi->nb_posted--;
	if (wc->status != IBV_WC_SUCCESS)
		lbv_qp_modify(gsi->qp, &ready, IBV_QP_STATE);
}

/*
 * What comes after the arming raises a new event. So a turn need take only what the CQ could hold
 * by then, and a flood cannot keep control here.
 */
static void
completions_ready(struct lbv_watch *watch)
{
	struct lbv_gsi *gsi = container_of(watch, struct lbv_gsi, completions);
	struct ibv_wc wc[BURST];
	uint64_t cookie;
	int count = BURST;

	lbv_channel_get_event(gsi->channel, &cookie);
	lbv_cq_notify(gsi->cq, false);
	for (int taken = 0; count == BURST && taken < SEND_DEPTH + RECEIVE_DEPTH; taken += count) {
		count = lbv_cq_poll(gsi->cq, BURST, wc);
		for (int i = 0; i < count; i++)
			if (wc[i].wr_id == SEND_WR_ID)
				complete_send(gsi, &wc[i]);
			else
				complete_receive(gsi, &wc[i]);
	}
	post_waiting(gsi);
}

void
lbv_gsi_flush(struct lbv_gsi *gsi)
{
	for (int turn = 0; turn < MOST_FLUSH_TURNS && gsi->nb_posted != 0; turn++) {
		lbv_worker_step(gsi->device, WORKER);
		completions_ready(&gsi->completions);
	}
}

static int
create_objects(struct lbv_gsi *gsi)
{
	struct lbv_cq_init_attr cq = {.entries = SEND_DEPTH + RECEIVE_DEPTH};
	struct lbv_qp_init_attr qp = {
		.type = IBV_QPT_UD,
		.cap = {SEND_DEPTH, RECEIVE_DEPTH, 1, 1, LBV_MAD_SIZE},
		.flags = LBV_QP_GSI | LBV_QP_ON_WORKER,
		.worker = WORKER,
	};
	int ret = lbv_context_open_own(gsi->device, &gsi->context);

	if (ret == 0)
		ret = lbv_pd_alloc(gsi->context, &gsi->pd);
	if (ret == 0)
		ret = lbv_mr_register(gsi->pd, gsi->slots, sizeof(gsi->slots),
				      IBV_ACCESS_LOCAL_WRITE, &gsi->mr);
	if (ret == 0)
		ret = lbv_channel_create(gsi->context, &gsi->channel);
	cq.channel = gsi->channel;
	if (ret == 0)
		ret = lbv_cq_create(gsi->context, &cq, &gsi->cq);
	qp.send_cq = gsi->cq;
	qp.recv_cq = gsi->cq;
	return ret < 0 ? ret : lbv_qp_create(gsi->pd, &qp, &gsi->qp);
}

static int
start(struct lbv_gsi *gsi)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT, .qkey = LBV_GSI_QKEY, .port_num = LBV_PORT};
	int ret = lbv_qp_modify(gsi->qp, &attr,
				IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);

	for (uint32_t slot = 0; slot < RECEIVE_DEPTH && ret == 0; slot++)
		ret = post_receive(gsi, slot);
	lbv_cq_notify(gsi->cq, false);
	attr.qp_state = IBV_QPS_RTR;
	if (ret == 0)
		ret = lbv_qp_modify(gsi->qp, &attr, IBV_QP_STATE);
	attr.qp_state = IBV_QPS_RTS;
	if (ret == 0)
		ret = lbv_qp_modify(gsi->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN);
	gsi->completions.fd = lbv_channel_fd(gsi->channel);
	if (ret == 0 &&
	    lbv_control_watch(lbv_control_of(gsi->device), &gsi->completions, EPOLLIN) < 0)
		return lbv_fail(ENOMEM, "out of memory for QP1");
	return ret;
}

int
lbv_gsi_create(struct lbv_device *device, lbv_gsi_receive_fn *receive, struct lbv_gsi **result)
{
	struct lbv_gsi *gsi = calloc(1, sizeof(*gsi));
	int ret;

	if (gsi == NULL)
		return lbv_fail(ENOMEM, "out of memory for QP1");
	gsi->device = device;
	gsi->receive = receive;
	gsi->completions = (struct lbv_watch){-1, completions_ready};
	STAILQ_INIT(&gsi->waiting);
	ret = create_objects(gsi);
	if (ret == 0)
		ret = start(gsi);
	if (ret < 0) {
		lbv_gsi_destroy(gsi);
		return ret;
	}
	*result = gsi;
	return 0;
}

void
lbv_gsi_destroy(struct lbv_gsi *gsi)
{
	lbv_control_unwatch(lbv_control_of(gsi->device), &gsi->completions);
	if (gsi->context != NULL)
		lbv_context_close(gsi->context);
	while (gsi->nb_waiting != 0)
		drop_oldest(gsi);
	free(gsi);
}

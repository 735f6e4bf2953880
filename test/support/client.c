/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "client.h"

static uint64_t random_state;

void
require_status_at(const char *file, int line, enum ibv_wc_status status,
		  enum ibv_wc_status expected)
{
	if (status != expected)
		fail_at(file, line, ibv_wc_status_str(status));
}

struct ibv_context *
open_context(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;

	if (devices == NULL)
		return NULL;
	if (devices[0] != NULL)
		context = ibv_open_device(devices[0]);
	ibv_free_device_list(devices);
	return context;
}

void
client_open(struct client *client)
{
	client_open_on(client, open_context());
}

void
client_open_on(struct client *client, struct ibv_context *context)
{
	*client = (struct client){.context = context, .timeout = USUAL_TIMEOUT};
	REQUIRE(client->context != NULL);
	client->pd = ibv_alloc_pd(client->context);
	client->channel = ibv_create_comp_channel(client->context);
	REQUIRE(client->pd != NULL && client->channel != NULL);
	client->cq = ibv_create_cq(client->context, 8 * QUEUE_DEPTH, NULL, client->channel, 0);
	REQUIRE(client->cq != NULL);
}

void
client_close(struct client *client)
{
	REQUIRE(ibv_destroy_cq(client->cq) == 0);
	REQUIRE(ibv_destroy_comp_channel(client->channel) == 0);
	REQUIRE(ibv_dealloc_pd(client->pd) == 0);
	REQUIRE(ibv_close_device(client->context) == 0);
}

struct ibv_qp_init_attr
qp_attributes(struct ibv_cq *cq, enum ibv_qp_type type)
{
	return (struct ibv_qp_init_attr){
		.send_cq = cq,
		.recv_cq = cq,
		.cap = {QUEUE_DEPTH, QUEUE_DEPTH, .max_send_sge = 1, .max_recv_sge = 1},
		.qp_type = type,
	};
}

struct ibv_qp *
client_create_qp(struct client *client, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr attr = qp_attributes(client->cq, type);
	struct ibv_qp *qp = ibv_create_qp(client->pd, &attr);

	REQUIRE(qp != NULL);
	return qp;
}

struct ibv_ah_attr
own_address(struct ibv_context *context)
{
	union ibv_gid gid;

	REQUIRE(ibv_query_gid(context, 1, 0, &gid) == 0);
	return usual_address(gid);
}

void
connect_qp(struct ibv_qp *qp, uint32_t peer, uint8_t timeout)
{
	struct ibv_qp_attr attr = usual_qp_attr(own_address(qp->context).grh.dgid, peer);

	attr.timeout = timeout;
	move_to_rts(ibv_modify_qp, qp, attr);
}

struct pair
client_pair(struct client *client, enum ibv_qp_type type)
{
	struct pair pair = {client_create_qp(client, type), client_create_qp(client, type)};

	connect_qp(pair.requester, pair.responder->qp_num, client->timeout);
	connect_qp(pair.responder, pair.requester->qp_num, client->timeout);
	return pair;
}

void
pair_destroy(struct pair pair)
{
	REQUIRE(ibv_destroy_qp(pair.requester) == 0);
	REQUIRE(ibv_destroy_qp(pair.responder) == 0);
}

uint8_t *
map_anonymous(size_t size, int sharing)
{
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	REQUIRE(pages != MAP_FAILED);
	return pages;
}

struct ibv_mr *
client_register(struct client *client, void *addr, size_t size)
{
	struct ibv_mr *mr = ibv_reg_mr(client->pd, addr, size, FULL_ACCESS);

	REQUIRE(mr != NULL);
	return mr;
}

struct ibv_mr *
client_buffer(struct client *client, size_t size)
{
	return client_register(client, map_anonymous(size, MAP_PRIVATE), size);
}

void
buffer_free(struct ibv_mr *mr)
{
	void *pages = mr->addr;
	size_t size = mr->length;

	REQUIRE(ibv_dereg_mr(mr) == 0);
	REQUIRE(munmap(pages, size) == 0);
}

struct piece
piece_of(const struct ibv_mr *mr, size_t offset, size_t length)
{
	return (struct piece){(uint8_t *)mr->addr + offset, length, mr->lkey, mr->rkey};
}

int
try_post(struct ibv_qp *qp, struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad = NULL;
	int ret = ibv_post_send(qp, wr, &bad);

	REQUIRE(bad == (ret == 0 ? NULL : wr));
	return ret;
}

int
try_post_receive(struct ibv_qp *qp, uint64_t id, struct piece local)
{
	struct ibv_sge sge = {(uintptr_t)local.addr, local.length, local.lkey};
	struct ibv_recv_wr wr = {.wr_id = id, .sg_list = &sge, .num_sge = 1};
	struct ibv_recv_wr *bad = NULL;
	int ret = ibv_post_recv(qp, &wr, &bad);

	REQUIRE(bad == (ret == 0 ? NULL : &wr));
	return ret;
}

void
post(struct ibv_qp *qp, enum ibv_wr_opcode opcode, struct piece local, struct piece remote)
{
	const struct ibv_sge sge = {(uintptr_t)local.addr, local.length, local.lkey};
	struct request request;

	request_init(&request, opcode, 1, sge, (uintptr_t)remote.addr, remote.rkey);
	REQUIRE(try_post(qp, &request.wr) == 0);
}

void
post_receive(struct ibv_qp *qp, struct piece local)
{
	REQUIRE(try_post_receive(qp, 0, local) == 0);
}

struct ibv_wc
poll_for(struct ibv_cq *cq, enum ibv_wc_status status)
{
	uint64_t since_ns = 0;
	struct ibv_wc wc;
	int count;

	while ((count = ibv_poll_cq(cq, 1, &wc)) == 0)
		REQUIRE(may_keep_waiting(&since_ns));
	REQUIRE(count == 1);
	REQUIRE_STATUS(wc.status, status);
	return wc;
}

bool
client_wait(struct client *client, int timeout_ms, struct ibv_wc *wc)
{
	bool armed = false;
	struct ibv_cq *cq;
	void *cq_context;
	int polled;

	while ((polled = ibv_poll_cq(client->cq, 1, wc)) == 0) {
		if (!armed) {
			REQUIRE(ibv_req_notify_cq(client->cq, 0) == 0);
		} else {
			if (!is_readable(client->channel->fd, timeout_ms))
				return false;
			REQUIRE(ibv_get_cq_event(client->channel, &cq, &cq_context) == 0);
			ibv_ack_cq_events(cq, 1);
		}
		armed = !armed;
	}
	REQUIRE(polled == 1);
	return true;
}

struct ibv_wc
client_next(struct client *client)
{
	struct ibv_wc wc;

	REQUIRE(client_wait(client, DEADLINE_MS, &wc));
	return wc;
}

enum ibv_wc_status
client_perform(struct client *client, struct ibv_qp *qp, enum ibv_wr_opcode opcode,
	       struct piece local, struct piece remote)
{
	post(qp, opcode, local, remote);
	return client_next(client).status;
}

void
client_transfer(struct client *client, struct pair pair, enum ibv_wr_opcode opcode,
		struct piece from, struct piece to)
{
	bool reads = opcode == IBV_WR_RDMA_READ;
	uint64_t seed = random_bits();

	fill(from, seed);
	if (opcode == IBV_WR_SEND)
		post_receive(pair.responder, to);
	post(pair.requester, opcode, reads ? to : from, reads ? from : to);
	REQUIRE_STATUS(client_next(client).status, IBV_WC_SUCCESS);
	if (opcode == IBV_WR_SEND)
		REQUIRE_STATUS(client_next(client).status, IBV_WC_SUCCESS);
	REQUIRE(is_filled(to, seed));
}

void
client_prove(struct client *client)
{
	struct pair pair = client_pair(client, IBV_QPT_RC);
	struct ibv_mr *mr = client_buffer(client, 128 * KIB);

	client_transfer(client, pair, IBV_WR_SEND, piece_of(mr, 0, 64 * KIB),
			piece_of(mr, 64 * KIB, 64 * KIB));
	pair_destroy(pair);
	buffer_free(mr);
}

void
fill(struct piece piece, uint64_t seed)
{
	rig_fill(piece.addr, piece.length, seed);
}

bool
is_filled(struct piece piece, uint64_t seed)
{
	return rig_is_filled(piece.addr, piece.length, seed);
}

void
seed_random(uint64_t seed)
{
	random_state = seed;
}

uint32_t
random_below(uint32_t bound)
{
	return rig_random(&random_state, bound);
}

uint64_t
random_bits(void)
{
	const uint64_t high = random_below(UINT32_MAX);

	return high << 32 | random_below(UINT32_MAX);
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * Two hosts take turns as requester of every RC operation and of UD sends, and check every byte.
 * They meet over TCP, and both must have the same byte order.
 */

#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <infiniband/verbs.h>

#define TCP_PORT 18515
#define BUFFER_SIZE (1 << 20)
#define GRH_SIZE 40
#define QKEY 0x1234
#define IMMEDIATE 0x01020304
/* The PSNs wrap early on. */
#define FIRST_PSN 0xffff80
#define ACCESS                                                                       \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)

#define CHECK(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))

struct card {
	union ibv_gid gid;
	uint64_t address;
	uint32_t rkey;
	uint32_t rc_qpn;
	uint32_t ud_qpn;
	enum ibv_mtu mtu;
};

struct host {
	int socket;
	uint8_t *buffer;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_cq *cq;
	struct ibv_qp *rc;
	struct ibv_qp *ud;
	struct ibv_ah *ah;
	struct card own;
	struct card peer;
	uint8_t steps;
};

static int
meet(const char *server)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(TCP_PORT)};
	int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1;

	if (server != NULL) {
		CHECK(inet_pton(AF_INET, server, &address.sin_addr) == 1);
		CHECK(connect(fd, &address, sizeof(address)) == 0);
	} else {
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
		CHECK(bind(fd, &address, sizeof(address)) == 0 && listen(fd, 1) == 0);
		fd = accept(fd, NULL, NULL);
	}
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	return fd;
}

static void
trade(const struct host *host, const void *mine, void *theirs, ssize_t size)
{
	CHECK(send(host->socket, mine, size, 0) == size);
	CHECK(recv(host->socket, theirs, size, MSG_WAITALL) == size);
}

static void
wait_for_peer(const struct host *host)
{
	uint8_t steps;

	trade(host, &host->steps, &steps, sizeof(steps));
	CHECK(steps == host->steps);
}

static void
open_device(struct host *host, int gid_index)
{
	struct ibv_qp_init_attr init = {.cap = {1, 1, 1, 1}, .sq_sig_all = 1};
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context;
	struct ibv_port_attr port;

	CHECK(devices != NULL && devices[0] != NULL);
	CHECK((context = ibv_open_device(devices[0])) != NULL);
	CHECK((host->buffer = calloc(1, BUFFER_SIZE)) != NULL);
	CHECK((host->pd = ibv_alloc_pd(context)) != NULL);
	CHECK((host->mr = ibv_reg_mr(host->pd, host->buffer, BUFFER_SIZE, ACCESS)) != NULL);
	CHECK((host->cq = ibv_create_cq(context, 4, NULL, NULL, 0)) != NULL);
	init.send_cq = init.recv_cq = host->cq;
	init.qp_type = IBV_QPT_RC;
	CHECK((host->rc = ibv_create_qp(host->pd, &init)) != NULL);
	init.qp_type = IBV_QPT_UD;
	CHECK((host->ud = ibv_create_qp(host->pd, &init)) != NULL);
	CHECK(ibv_query_port(context, 1, &port) == 0);
	host->own = (struct card){.address = (uintptr_t)host->buffer,
				  .rkey = host->mr->rkey,
				  .rc_qpn = host->rc->qp_num,
				  .ud_qpn = host->ud->qp_num,
				  .mtu = port.active_mtu};
	CHECK(ibv_query_gid(context, 1, gid_index, &host->own.gid) == 0);
}

static void
move(struct ibv_qp *qp, struct ibv_qp_attr *attr, enum ibv_qp_state state, int mask)
{
	attr->qp_state = state;
	CHECK(ibv_modify_qp(qp, attr, IBV_QP_STATE | mask) == 0);
}

static void
connect_qps(struct host *host, int gid_index)
{
	struct ibv_qp_attr attr = {
		.path_mtu = host->own.mtu < host->peer.mtu ? host->own.mtu : host->peer.mtu,
		.qkey = QKEY,
		.rq_psn = FIRST_PSN,
		.sq_psn = FIRST_PSN,
		.dest_qp_num = host->peer.rc_qpn,
		.qp_access_flags = ACCESS,
		.ah_attr = {.grh = {.dgid = host->peer.gid,
				    .sgid_index = gid_index,
				    .hop_limit = 1},
			    .is_global = 1,
			    .port_num = 1},
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 1,
		.min_rnr_timer = 18,
		.port_num = 1,
		.timeout = 17,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	move(host->rc, &attr, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
	move(host->rc, &attr, IBV_QPS_RTR,
	     IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		     IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
	move(host->rc, &attr, IBV_QPS_RTS,
	     IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		     IBV_QP_MAX_QP_RD_ATOMIC);
	move(host->ud, &attr, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
	move(host->ud, &attr, IBV_QPS_RTR, 0);
	move(host->ud, &attr, IBV_QPS_RTS, IBV_QP_SQ_PSN);
	CHECK((host->ah = ibv_create_ah(host->pd, &attr.ah_attr)) != NULL);
}

static struct ibv_wc
complete(const struct host *host, enum ibv_wc_status status)
{
	struct ibv_wc wc;
	int count;

	while ((count = ibv_poll_cq(host->cq, 1, &wc)) == 0)
		usleep(100);
	if (count < 0 || wc.status != status)
		errx(1, "step %u: %s", host->steps, ibv_wc_status_str(wc.status));
	return wc;
}

static void
post(const struct host *host, struct ibv_qp *qp, struct ibv_send_wr wr, uint32_t length)
{
	struct ibv_sge sge = {host->own.address, length, host->mr->lkey};
	struct ibv_send_wr *bad;

	wr.sg_list = &sge;
	wr.num_sge = length != 0;
	CHECK(ibv_post_send(qp, &wr, &bad) == 0);
}

static void
post_receive(const struct host *host, struct ibv_qp *qp)
{
	struct ibv_sge sge = {host->own.address, BUFFER_SIZE, host->mr->lkey};
	struct ibv_recv_wr wr = {.sg_list = &sge, .num_sge = 1}, *bad;

	CHECK(ibv_post_recv(qp, &wr, &bad) == 0);
}

static uint8_t
pattern(const struct host *host, uint32_t offset)
{
	return (offset * 2654435761U >> 24) + host->steps;
}

static void
request(const struct host *host, struct ibv_qp *qp, enum ibv_wr_opcode opcode, uint32_t length)
{
	struct ibv_send_wr wr = {.opcode = opcode, .imm_data = htonl(IMMEDIATE)};

	if (qp == host->ud) {
		wr.wr.ud.ah = host->ah;
		wr.wr.ud.remote_qpn = host->peer.ud_qpn;
		wr.wr.ud.remote_qkey = QKEY;
	} else {
		wr.wr.rdma.remote_addr = host->peer.address;
		wr.wr.rdma.rkey = host->peer.rkey;
	}
	post(host, qp, wr, length);
}

/* An RC receive is posted after the request, which may so meet RNR NAKs. */
static void
transfer(struct host *host, bool requests, struct ibv_qp *qp, enum ibv_wr_opcode opcode,
	 uint32_t length)
{
	bool has_immediate = opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
	bool receives = !requests && (has_immediate || opcode == IBV_WR_SEND);
	bool is_source = requests != (opcode == IBV_WR_RDMA_READ);
	uint32_t offset = receives && qp == host->ud ? GRH_SIZE : 0;

	host->steps++;
	memset(host->buffer, 0, offset + length + 1);
	for (uint32_t i = 0; is_source && i < length; i++)
		host->buffer[i] = pattern(host, i);
	if (receives && qp == host->ud)
		post_receive(host, qp);
	wait_for_peer(host);
	if (requests)
		request(host, qp, opcode, length);
	wait_for_peer(host);
	if (receives && qp == host->rc)
		post_receive(host, qp);
	if (requests || receives) {
		struct ibv_wc wc = complete(host, IBV_WC_SUCCESS);

		CHECK(requests || wc.byte_len == offset + length);
		CHECK(requests || !has_immediate || ntohl(wc.imm_data) == IMMEDIATE);
		CHECK(offset == 0 || wc.src_qp == host->peer.ud_qpn);
	}
	wait_for_peer(host);
	for (uint32_t i = 0; i < length; i++)
		CHECK(host->buffer[offset + i] == pattern(host, i));
	CHECK(host->buffer[offset + length] == 0);
}

static void
atomic(struct host *host, bool requests, enum ibv_wr_opcode opcode, uint64_t operand,
       uint64_t before, uint64_t after)
{
	const struct ibv_send_wr wr = {
		.opcode = opcode,
		.wr.atomic = {host->peer.address, operand, ~operand, host->peer.rkey}};
	uint64_t *word = (uint64_t *)host->buffer;

	host->steps++;
	*word = requests ? 0 : before;
	wait_for_peer(host);
	if (requests) {
		post(host, host->rc, wr, sizeof(*word));
		complete(host, IBV_WC_SUCCESS);
	}
	wait_for_peer(host);
	CHECK(*word == (requests ? before : after));
}

static void
take_turn(struct host *host, bool requests)
{
	static const enum ibv_wr_opcode opcodes[] = {IBV_WR_SEND, IBV_WR_SEND_WITH_IMM,
						     IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM,
						     IBV_WR_RDMA_READ};
	static const uint32_t lengths[] = {0, 1, 1024, 4096, 10001, 600000};
	const uint64_t word = 0x0102030405060708;

	for (size_t i = 0; i < sizeof(opcodes) / sizeof(*opcodes); i++)
		for (size_t j = 0; j < sizeof(lengths) / sizeof(*lengths); j++)
			transfer(host, requests, host->rc, opcodes[i], lengths[j]);
	atomic(host, requests, IBV_WR_ATOMIC_FETCH_AND_ADD, 0xff, word, word + 0xff);
	atomic(host, requests, IBV_WR_ATOMIC_CMP_AND_SWP, word, word, ~word);
	atomic(host, requests, IBV_WR_ATOMIC_CMP_AND_SWP, word + 1, word, word);
	transfer(host, requests, host->ud, IBV_WR_SEND, 1024);
	transfer(host, requests, host->ud, IBV_WR_SEND_WITH_IMM, 13);
}

int
main(int argc, char **argv)
{
	struct host host = {0};
	bool is_client = argc == 3;
	int gid_index;

	if (argc != 2 && !is_client)
		errx(2, "usage: exchange GID-INDEX [SERVER]");
	gid_index = (int)strtol(argv[1], NULL, 0);
	open_device(&host, gid_index);
	host.socket = meet(argv[2]);
	trade(&host, &host.own, &host.peer, sizeof(host.own));
	connect_qps(&host, gid_index);
	take_turn(&host, is_client);
	take_turn(&host, !is_client);
	/* A NAK ends the connection, so only the client gets to see one. */
	if (is_client) {
		host.peer.rkey ^= 0x5500;
		request(&host, host.rc, IBV_WR_RDMA_WRITE, 8);
		complete(&host, IBV_WC_REM_ACCESS_ERR);
	}
	wait_for_peer(&host);
	printf("%u steps passed\n", host.steps);
	return 0;
}

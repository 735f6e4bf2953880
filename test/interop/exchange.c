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

#include <support/client.h>

#define TCP_PORT 18515
#define BUFFER_SIZE (1 << 20)
#define IMMEDIATE 0x01020304
/* The PSNs wrap early on. */
#define FIRST_PSN 0xffff80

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
		REQUIRE(inet_pton(AF_INET, server, &address.sin_addr) == 1);
		REQUIRE(connect(fd, &address, sizeof(address)) == 0);
	} else {
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
		REQUIRE(bind(fd, &address, sizeof(address)) == 0 && listen(fd, 1) == 0);
		fd = accept(fd, NULL, NULL);
	}
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	return fd;
}

static void
trade(const struct host *host, const void *mine, void *theirs, ssize_t size)
{
	REQUIRE(send(host->socket, mine, size, 0) == size);
	REQUIRE(recv(host->socket, theirs, size, MSG_WAITALL) == size);
}

static void
wait_for_peer(const struct host *host)
{
	uint8_t steps;

	trade(host, &host->steps, &steps, sizeof(steps));
	REQUIRE(steps == host->steps);
}

static void
open_device(struct host *host, int gid_index)
{
	struct ibv_qp_init_attr init = {.cap = {1, 1, 1, 1}, .sq_sig_all = 1};
	struct ibv_context *context = open_context();
	struct ibv_port_attr port;

	REQUIRE(context != NULL);
	REQUIRE((host->buffer = calloc(1, BUFFER_SIZE)) != NULL);
	REQUIRE((host->pd = ibv_alloc_pd(context)) != NULL);
	REQUIRE((host->mr = ibv_reg_mr(host->pd, host->buffer, BUFFER_SIZE, FULL_ACCESS)) != NULL);
	REQUIRE((host->cq = ibv_create_cq(context, 4, NULL, NULL, 0)) != NULL);
	init.send_cq = init.recv_cq = host->cq;
	init.qp_type = IBV_QPT_RC;
	REQUIRE((host->rc = ibv_create_qp(host->pd, &init)) != NULL);
	init.qp_type = IBV_QPT_UD;
	REQUIRE((host->ud = ibv_create_qp(host->pd, &init)) != NULL);
	REQUIRE(ibv_query_port(context, 1, &port) == 0);
	host->own = (struct card){.address = (uintptr_t)host->buffer,
				  .rkey = host->mr->rkey,
				  .rc_qpn = host->rc->qp_num,
				  .ud_qpn = host->ud->qp_num,
				  .mtu = port.active_mtu};
	REQUIRE(ibv_query_gid(context, 1, gid_index, &host->own.gid) == 0);
}

static void
connect_qps(struct host *host, int gid_index)
{
	struct ibv_qp_attr attr = usual_qp_attr(host->peer.gid, host->peer.rc_qpn);

	attr.path_mtu = RTE_MIN(host->own.mtu, host->peer.mtu);
	attr.rq_psn = FIRST_PSN;
	attr.sq_psn = FIRST_PSN;
	attr.ah_attr.grh.sgid_index = gid_index;
	attr.ah_attr.grh.hop_limit = 1;
	attr.max_rd_atomic = 1;
	attr.max_dest_rd_atomic = 1;
	attr.min_rnr_timer = 18;
	attr.timeout = 17;
	move_to_rts(ibv_modify_qp, host->rc, attr);
	move_to_rts(ibv_modify_qp, host->ud, attr);
	REQUIRE((host->ah = ibv_create_ah(host->pd, &attr.ah_attr)) != NULL);
}

/* Post a request between the starts of the buffers. An atomic swaps in its operand's inverse. */
static void
request(const struct host *host, struct ibv_qp *qp, enum ibv_wr_opcode opcode, uint32_t length,
	uint64_t operand)
{
	const struct ibv_sge sge = {host->own.address, length, host->mr->lkey};
	struct request request;
	struct ibv_send_wr *wr =
		request_init(&request, opcode, operand, sge, host->peer.address, host->peer.rkey);

	wr->num_sge = length != 0;
	if (qp == host->ud)
		request_address(&request, host->ah, host->peer.ud_qpn);
	if (opcode == IBV_WR_ATOMIC_CMP_AND_SWP)
		wr->wr.atomic.swap = ~operand;
	REQUIRE(try_post(qp, wr) == 0);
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
	if (is_source)
		rig_fill(host->buffer, length, host->steps);
	if (receives && qp == host->ud)
		post_receive(qp, piece_of(host->mr, 0, BUFFER_SIZE));
	wait_for_peer(host);
	if (requests)
		request(host, qp, opcode, length, IMMEDIATE);
	wait_for_peer(host);
	if (receives && qp == host->rc)
		post_receive(qp, piece_of(host->mr, 0, BUFFER_SIZE));
	if (requests || receives) {
		struct ibv_wc wc = poll_for(host->cq, IBV_WC_SUCCESS);

		REQUIRE(requests || wc.byte_len == offset + length);
		REQUIRE(requests || !has_immediate || ntohl(wc.imm_data) == IMMEDIATE);
		REQUIRE(offset == 0 || wc.src_qp == host->peer.ud_qpn);
	}
	wait_for_peer(host);
	REQUIRE(rig_is_filled(&host->buffer[offset], length, host->steps));
	REQUIRE(host->buffer[offset + length] == 0);
}

static void
atomic(struct host *host, bool requests, enum ibv_wr_opcode opcode, uint64_t operand,
       uint64_t before, uint64_t after)
{
	uint64_t *word = (uint64_t *)host->buffer;

	host->steps++;
	*word = requests ? 0 : before;
	wait_for_peer(host);
	if (requests) {
		request(host, host->rc, opcode, sizeof(*word), operand);
		poll_for(host->cq, IBV_WC_SUCCESS);
	}
	wait_for_peer(host);
	REQUIRE(*word == (requests ? before : after));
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
		request(&host, host.rc, IBV_WR_RDMA_WRITE, 8, 0);
		poll_for(host.cq, IBV_WC_REM_ACCESS_ERR);
	}
	wait_for_peer(&host);
	printf("%u steps passed\n", host.steps);
	return 0;
}

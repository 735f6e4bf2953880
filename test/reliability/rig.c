/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

#include "rig.h"

#define DEADLINE_MS 60000
#define READS_IN_FLIGHT 4
#define RETRY_FOREVER 7

static uint64_t random_state;

void
fail_at(const char *file, int line, const char *what)
{
	fprintf(stderr, "%s:%d: failed: %s (errno: %m)\n", file, line, what);
	_exit(EXIT_FAILURE);
}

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
rig_open(struct rig *rig)
{
	*rig = (struct rig){.context = open_context(), .timeout = USUAL_TIMEOUT};
	REQUIRE(rig->context != NULL);
	REQUIRE(ibv_query_gid(rig->context, 1, 0, &rig->gid) == 0);
	rig->pd = ibv_alloc_pd(rig->context);
	rig->channel = ibv_create_comp_channel(rig->context);
	REQUIRE(rig->pd != NULL && rig->channel != NULL);
	rig->cq = ibv_create_cq(rig->context, 8 * QUEUE_DEPTH, NULL, rig->channel, 0);
	REQUIRE(rig->cq != NULL);
}

void
rig_close(struct rig *rig)
{
	REQUIRE(ibv_destroy_cq(rig->cq) == 0);
	REQUIRE(ibv_destroy_comp_channel(rig->channel) == 0);
	REQUIRE(ibv_dealloc_pd(rig->pd) == 0);
	REQUIRE(ibv_close_device(rig->context) == 0);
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
rig_create_qp(struct rig *rig, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr attr = qp_attributes(rig->cq, type);
	struct ibv_qp *qp = ibv_create_qp(rig->pd, &attr);

	REQUIRE(qp != NULL);
	return qp;
}

struct ibv_ah_attr
rig_address(const struct rig *rig)
{
	return (struct ibv_ah_attr){
		.grh = {.dgid = rig->gid, .hop_limit = 1},
		.is_global = 1,
		.port_num = 1,
	};
}

void
rig_connect(const struct rig *rig, struct ibv_qp *qp, uint32_t peer)
{
	static const enum ibv_qp_state states[] = {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS};
	int masks[] = {IBV_QP_PKEY_INDEX | IBV_QP_PORT, 0, IBV_QP_SQ_PSN};
	struct ibv_qp_attr attr = {
		.path_mtu = IBV_MTU_1024,
		.qkey = QKEY,
		.dest_qp_num = peer,
		.qp_access_flags =
			qp->qp_type == IBV_QPT_RC ? FULL_ACCESS : IBV_ACCESS_REMOTE_WRITE,
		.ah_attr = rig_address(rig),
		.max_rd_atomic = READS_IN_FLIGHT,
		.max_dest_rd_atomic = READS_IN_FLIGHT,
		.min_rnr_timer = 12,
		.port_num = 1,
		.timeout = rig->timeout,
		.retry_cnt = 7,
		.rnr_retry = RETRY_FOREVER,
	};

	masks[0] |= qp->qp_type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS;
	if (qp->qp_type != IBV_QPT_UD)
		masks[1] |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	if (qp->qp_type == IBV_QPT_RC) {
		masks[1] |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
		masks[2] |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			    IBV_QP_MAX_QP_RD_ATOMIC;
	}
	for (size_t i = 0; i < RTE_DIM(states); i++) {
		attr.qp_state = states[i];
		REQUIRE(ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[i]) == 0);
	}
}

struct pair
rig_pair(struct rig *rig, enum ibv_qp_type type)
{
	struct pair pair = {rig_create_qp(rig, type), rig_create_qp(rig, type)};

	rig_connect(rig, pair.requester, pair.responder->qp_num);
	rig_connect(rig, pair.responder, pair.requester->qp_num);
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
rig_register(struct rig *rig, void *addr, size_t size)
{
	struct ibv_mr *mr = ibv_reg_mr(rig->pd, addr, size, FULL_ACCESS);

	REQUIRE(mr != NULL);
	return mr;
}

struct ibv_mr *
rig_buffer(struct rig *rig, size_t size)
{
	return rig_register(rig, map_anonymous(size, MAP_PRIVATE), size);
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

void
post(struct ibv_qp *qp, enum ibv_wr_opcode opcode, struct piece local, struct piece remote)
{
	struct ibv_sge sge = {(uintptr_t)local.addr, local.length, local.lkey};
	struct ibv_send_wr wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = {(uintptr_t)remote.addr, remote.rkey},
	};
	struct ibv_send_wr *bad;

	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr.wr.atomic.compare_add = 1;
		wr.wr.atomic.rkey = remote.rkey;
	}
	REQUIRE(ibv_post_send(qp, &wr, &bad) == 0);
}

void
post_receive(struct ibv_qp *qp, struct piece local)
{
	struct ibv_sge sge = {(uintptr_t)local.addr, local.length, local.lkey};
	struct ibv_recv_wr wr = {.sg_list = &sge, .num_sge = 1};
	struct ibv_recv_wr *bad;

	REQUIRE(ibv_post_recv(qp, &wr, &bad) == 0);
}

bool
rig_wait(struct rig *rig, int timeout_ms, struct ibv_wc *wc)
{
	struct pollfd channel = {.fd = rig->channel->fd, .events = POLLIN};
	bool armed = false;
	struct ibv_cq *cq;
	void *cq_context;
	int polled;

	while ((polled = ibv_poll_cq(rig->cq, 1, wc)) == 0) {
		if (!armed) {
			REQUIRE(ibv_req_notify_cq(rig->cq, 0) == 0);
		} else {
			if (poll(&channel, 1, timeout_ms) == 0)
				return false;
			REQUIRE(ibv_get_cq_event(rig->channel, &cq, &cq_context) == 0);
			ibv_ack_cq_events(cq, 1);
		}
		armed = !armed;
	}
	REQUIRE(polled == 1);
	return true;
}

struct ibv_wc
rig_next(struct rig *rig)
{
	struct ibv_wc wc;

	REQUIRE(rig_wait(rig, DEADLINE_MS, &wc));
	return wc;
}

enum ibv_wc_status
rig_perform(struct rig *rig, struct ibv_qp *qp, enum ibv_wr_opcode opcode, struct piece local,
	    struct piece remote)
{
	post(qp, opcode, local, remote);
	return rig_next(rig).status;
}

void
rig_transfer(struct rig *rig, struct pair pair, enum ibv_wr_opcode opcode, struct piece from,
	     struct piece to)
{
	bool reads = opcode == IBV_WR_RDMA_READ;
	uint64_t seed = random_bits();

	fill(from, seed);
	if (opcode == IBV_WR_SEND)
		post_receive(pair.responder, to);
	post(pair.requester, opcode, reads ? to : from, reads ? from : to);
	REQUIRE_STATUS(rig_next(rig).status, IBV_WC_SUCCESS);
	if (opcode == IBV_WR_SEND)
		REQUIRE_STATUS(rig_next(rig).status, IBV_WC_SUCCESS);
	REQUIRE(is_filled(to, seed));
}

void
rig_prove(struct rig *rig)
{
	struct pair pair = rig_pair(rig, IBV_QPT_RC);
	struct ibv_mr *mr = rig_buffer(rig, 128 * KIB);

	rig_transfer(rig, pair, IBV_WR_SEND, piece_of(mr, 0, 64 * KIB),
		     piece_of(mr, 64 * KIB, 64 * KIB));
	pair_destroy(pair);
	buffer_free(mr);
}

/* No two words of a message are alike, so a misplaced packet shows. */
static uint64_t
pattern_word(uint64_t seed, size_t offset)
{
	return seed + offset * UINT64_C(0x9e3779b97f4a7c15);
}

void
fill(struct piece piece, uint64_t seed)
{
	size_t whole = RTE_ALIGN_FLOOR((size_t)piece.length, sizeof(uint64_t));
	uint64_t word;

	for (size_t offset = 0; offset < whole; offset += sizeof(word)) {
		word = pattern_word(seed, offset);
		memcpy(piece.addr + offset, &word, sizeof(word));
	}
	word = pattern_word(seed, whole);
	memcpy(piece.addr + whole, &word, piece.length - whole);
}

bool
is_filled(struct piece piece, uint64_t seed)
{
	size_t whole = RTE_ALIGN_FLOOR((size_t)piece.length, sizeof(uint64_t));
	uint64_t word;

	for (size_t offset = 0; offset < whole; offset += sizeof(word)) {
		memcpy(&word, piece.addr + offset, sizeof(word));
		if (word != pattern_word(seed, offset))
			return false;
	}
	word = pattern_word(seed, whole);
	return memcmp(piece.addr + whole, &word, piece.length - whole) == 0;
}

bool
is_zero(const uint8_t *bytes, size_t length)
{
	return length == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, length - 1) == 0);
}

void
seed_random(uint64_t seed)
{
	random_state = seed;
}

/* Knuth's MMIX generator, with the weak low bits folded over. */
uint64_t
random_bits(void)
{
	random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return random_state ^ random_state >> 32;
}

uint64_t
random_below(uint64_t bound)
{
	return random_bits() % bound;
}

uint64_t
now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

void
report(const char *name, uint64_t value)
{
	printf("%s=%" PRIu64 "\n", name, value);
}

void
await_test(const char *word)
{
	int c;

	puts(word);
	do
		c = getchar();
	while (c != '\n' && c != EOF);
}

void
reap(pid_t child)
{
	int status;

	REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
	REQUIRE(status == 0);
}

int
device_socket(void)
{
	for (int fd = 63; fd > STDERR_FILENO; fd--) {
		int type = 0;
		socklen_t size = sizeof(type);
		struct ucred peer;
		socklen_t peer_size = sizeof(peer);

		if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) == 0 &&
		    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0 &&
		    type == SOCK_SEQPACKET && peer.pid != getpid())
			return fd;
	}
	fail_at(__FILE__, __LINE__, "no socket leads to the device");
}

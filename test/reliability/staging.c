/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Payloads that are copied as they are posted must not change what a program sees. */

#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>

#include "trials.h"

#define SLOT (256 * KIB)
#define SLOTS 64

static sigjmp_buf recovery;

/* Keeps more in flight than the staging area holds, and goes round it many times. */
void
trial_staging_wrap(char **args __rte_unused)
{
	size_t lengths[SLOTS];
	struct ibv_mr *source, *target;
	struct pair pair;
	struct client client;

	client_open(&client);
	source = client_buffer(&client, SLOTS * SLOT);
	target = client_buffer(&client, SLOTS * SLOT);
	pair = client_pair(&client, IBV_QPT_RC);
	for (size_t i = 0; i < (size_t)8 * SLOTS; i++) {
		size_t slot = i % SLOTS;

		if (i >= SLOTS) {
			REQUIRE_STATUS(client_next(&client).status, IBV_WC_SUCCESS);
			REQUIRE(is_filled(piece_of(target, slot * SLOT, lengths[slot]), i - SLOTS));
		}
		lengths[slot] = SLOT - random_below(SLOT / 2);
		fill(piece_of(source, slot * SLOT, lengths[slot]), i);
		post(pair.requester, IBV_WR_RDMA_WRITE,
		     piece_of(source, slot * SLOT, lengths[slot]),
		     piece_of(target, slot * SLOT, 0));
	}
	for (size_t i = 0; i < SLOTS; i++)
		REQUIRE_STATUS(client_next(&client).status, IBV_WC_SUCCESS);
}

static void
post_fenced_write(struct ibv_qp *qp, struct piece from, struct piece to)
{
	struct ibv_sge sge = {(uintptr_t)from.addr, from.length, from.lkey};
	struct request request;

	request_init(&request, IBV_WR_RDMA_WRITE, 0, sge, (uintptr_t)to.addr, to.rkey)
		->send_flags |= IBV_SEND_FENCE;
	REQUIRE(try_post(qp, &request.wr) == 0);
}

/* A send that waits for its receive keeps the read from starting until all is posted. */
void
trial_staging_fence(char **args __rte_unused)
{
	struct piece pieces[5];
	struct ibv_mr *mr;
	struct pair pair;
	struct client client;

	client_open(&client);
	mr = client_buffer(&client, RTE_DIM(pieces) * KIB);
	for (size_t i = 0; i < RTE_DIM(pieces); i++)
		pieces[i] = piece_of(mr, i * KIB, KIB);
	pair = client_pair(&client, IBV_QPT_RC);
	fill(pieces[0], 1);
	post(pair.requester, IBV_WR_SEND, pieces[0], pieces[0]);
	post(pair.requester, IBV_WR_RDMA_READ, pieces[1], pieces[0]);
	post_fenced_write(pair.requester, pieces[1], pieces[2]);
	post(pair.requester, IBV_WR_RDMA_WRITE, pieces[1], pieces[3]);
	post_receive(pair.responder, pieces[4]);
	for (size_t i = 0; i < RTE_DIM(pieces); i++)
		REQUIRE_STATUS(client_next(&client).status, IBV_WC_SUCCESS);
	for (size_t i = 0; i < RTE_DIM(pieces); i++)
		REQUIRE(is_filled(pieces[i], 1));
}

static void
recover(int number __rte_unused)
{
	siglongjmp(recovery, 1);
}

static void
write_from_lost_page(struct client *client)
{
	struct piece lost = piece_of(client_buffer(client, KIB), 0, KIB);
	struct piece target = piece_of(client_buffer(client, KIB), 0, KIB);
	struct pair pair = client_pair(client, IBV_QPT_RC);

	REQUIRE(mprotect(lost.addr, KIB, PROT_NONE) == 0);
	REQUIRE_STATUS(client_perform(client, pair.requester, IBV_WR_RDMA_WRITE, lost, target),
		       IBV_WC_LOC_PROT_ERR);
}

/* The program's handler, if it has one, must see the program's fault and no other. */
void
trial_staging_fault(char **args)
{
	const struct rlimit no_core = {0, 0};
	volatile uint8_t *forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	static struct client client;

	REQUIRE(setrlimit(RLIMIT_CORE, &no_core) == 0);
	if (strcmp(args[0], "early") == 0)
		signal(SIGSEGV, recover);
	client_open(&client);
	write_from_lost_page(&client);
	if (strcmp(args[0], "late") == 0)
		signal(SIGSEGV, recover);
	puts("faulting");
	if (sigsetjmp(recovery, 1) == 0)
		*forbidden = 1;
	puts("recovered");
	client_prove(&client);
}

void
trial_scatter_unpolled(char **args __rte_unused)
{
	const size_t most = 80;
	struct ibv_mr *source, *target;
	struct client client;
	struct ibv_wc wc;
	struct pair pair;
	uint8_t *landed;

	client_open(&client);
	source = client_buffer(&client, PAGE);
	target = client_buffer(&client, most * most + most);
	landed = target->addr;
	pair = client_pair(&client, IBV_QPT_RC);
	fill(piece_of(source, 0, PAGE), 1);
	for (size_t length = 1; length <= most; length++) {
		post_receive(pair.responder, piece_of(target, length * most, most));
		post(pair.requester, IBV_WR_SEND, piece_of(source, length, length),
		     (struct piece){0});
	}
	await_test("sent");
	REQUIRE(ibv_resize_cq(client.cq, 2 * client.cq->cqe) == 0);
	REQUIRE(ibv_dereg_mr(target) == 0);
	for (size_t length = 1; length <= most; length++) {
		REQUIRE(memcmp(&landed[length * most], piece_of(source, length, 0).addr, length) ==
			0);
		REQUIRE(is_zero(&landed[length * most + length], most - length));
	}
	memset(landed, 0, most * most + most);
	for (size_t i = 0; i < 2 * most; i++) {
		wc = poll_for(client.cq, IBV_WC_SUCCESS);
		REQUIRE(wc.wc_flags == 0);
	}
	REQUIRE(is_zero(landed, most * most + most));
}

void
trial_scatter_fault(char **args)
{
	struct ibv_srq_init_attr srq = {.attr = {2, 1}};
	struct ibv_qp_init_attr attr;
	struct ibv_qp *from, *to;
	struct client client;
	struct piece piece, lost;
	struct ibv_sge sge;

	client_open(&client);
	piece = piece_of(client_buffer(&client, KIB), 0, 8);
	lost = piece_of(client_buffer(&client, KIB), 0, 8);
	attr = qp_attributes(client.cq, IBV_QPT_RC);
	if (strcmp(args[0], "srq") == 0)
		attr.srq = ibv_create_srq(client.pd, &srq);
	from = client_create_qp(&client, IBV_QPT_RC);
	to = ibv_create_qp(client.pd, &attr);
	REQUIRE(to != NULL);
	connect_qp(from, to->qp_num, client.timeout);
	connect_qp(to, from->qp_num, client.timeout);
	sge = (struct ibv_sge){(uintptr_t)lost.addr, lost.length, lost.lkey};
	if (attr.srq != NULL)
		REQUIRE(ibv_post_srq_recv(attr.srq,
					  &(struct ibv_recv_wr){.sg_list = &sge, .num_sge = 1},
					  &(struct ibv_recv_wr *){NULL}) == 0);
	else
		post_receive(to, lost);
	REQUIRE(mprotect(lost.addr, KIB, PROT_NONE) == 0);
	post(from, IBV_WR_SEND, piece, piece);
	REQUIRE(poll_for(client.cq, IBV_WC_LOC_PROT_ERR).qp_num == to->qp_num);
	poll_for(client.cq, IBV_WC_SUCCESS);
	REQUIRE_STATUS(client_perform(&client, to, IBV_WR_RDMA_WRITE, piece, piece),
		       IBV_WC_WR_FLUSH_ERR);
	client_prove(&client);
}

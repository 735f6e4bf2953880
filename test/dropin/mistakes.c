/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * mistakes CASE [mended]: make one of the mistakes that --strict reports, or do the same work
 * properly. It prints the QP that the report is to name; the wr_id is CULPRIT.
 */

#include <malloc.h>
#include <stdio.h>

#include "fixture.h"

#define CULPRIT 7
#define LENGTH 64

static struct client client;
static struct pair pair;
static struct ibv_mr *near, *far;
static bool mended;

static void
post_as(uint64_t id, enum ibv_wr_opcode opcode, unsigned int flags, struct piece local,
	struct piece remote)
{
	struct request request;

	request_init(&request, opcode, id,
		     (struct ibv_sge){(uintptr_t)local.addr, local.length, local.lkey},
		     (uintptr_t)remote.addr, remote.rkey);
	request.wr.send_flags = flags;
	REQUIRE(try_post(pair.requester, &request.wr) == 0);
}

static struct piece
part(const struct ibv_mr *mr, unsigned int index)
{
	return piece_of(mr, (size_t)index * LENGTH, LENGTH);
}

/* Wait, with no poll, until the device has done a write of the start of near. */
static void
await_arrival(struct piece target)
{
	uint64_t since = 0;

	while (__atomic_load_n(&target.addr[LENGTH - 1], __ATOMIC_ACQUIRE) == 0)
		REQUIRE(may_keep_waiting(&since));
}

/* An unsignalled request completes with the next signalled one. */
static void
source_changed(void)
{
	struct ibv_qp_init_attr attr = qp_attributes(client.cq, IBV_QPT_RC);

	attr.cap.max_inline_data = LENGTH;
	pair.requester = ibv_create_qp(client.pd, &attr);
	REQUIRE(pair.requester != NULL);
	connect_qp(pair.requester, pair.requester->qp_num, USUAL_TIMEOUT);
	post_as(CULPRIT, IBV_WR_RDMA_WRITE, mended ? IBV_SEND_INLINE : 0, part(near, 0),
		part(far, 0));
	post_as(1, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED, part(near, 1), part(far, 1));
	await_arrival(part(far, 1));
	part(near, 0).addr[LENGTH - 1]++;
	poll_for(client.cq, IBV_WC_SUCCESS);
}

static void
source_changed_in_batch(void)
{
	struct ibv_qp *qp = create_extended_qp(client.pd, client.cq, IBV_QPT_RC);
	struct ibv_qp_ex *ex = ibv_qp_to_qp_ex(qp);

	pair = (struct pair){qp, qp};
	connect_qp(qp, qp->qp_num, USUAL_TIMEOUT);
	for (int i = 0; i < 2; i++) {
		ibv_wr_start(ex);
		ex->wr_id = i == 0 ? 1 : CULPRIT;
		ex->wr_flags = IBV_SEND_SIGNALED;
		ibv_wr_rdma_write(ex, far->rkey, (uintptr_t)far->addr);
		ibv_wr_set_sge(ex, near->lkey, (uintptr_t)near->addr, LENGTH);
		ex->wr_id = 2;
		ibv_wr_rdma_write(ex, far->rkey, (uintptr_t)far->addr);
		if (i == 0)
			ibv_wr_abort(ex);
		else
			REQUIRE(ibv_wr_complete(ex) == 0);
		part(near, 0).addr[0] += i == 0 || !mended;
	}
	poll_for(client.cq, IBV_WC_SUCCESS);
}

static void
missing_fence(void)
{
	post_as(1, IBV_WR_RDMA_READ, 0, part(near, 0), part(far, 0));
	post_as(CULPRIT, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED | (mended ? IBV_SEND_FENCE : 0),
		piece_of(near, LENGTH - 1, LENGTH), part(far, 1));
	poll_for(client.cq, IBV_WC_SUCCESS);
	/* A read may fill what an earlier write sends. */
	post_as(2, IBV_WR_RDMA_WRITE, 0, part(near, 2), part(far, 2));
	post_as(3, IBV_WR_RDMA_READ, IBV_SEND_SIGNALED, part(near, 2), part(far, 3));
	poll_for(client.cq, IBV_WC_SUCCESS);
}

static void
too_many_reads(void)
{
	struct ibv_qp_attr attr = usual_qp_attr(own_address(client.context).grh.dgid, 0);

	pair = (struct pair){client_create_qp(&client, IBV_QPT_RC),
			     client_create_qp(&client, IBV_QPT_RC)};
	attr.max_dest_rd_atomic = 2;
	attr.max_rd_atomic = mended ? 2 : 4;
	attr.dest_qp_num = pair.responder->qp_num;
	move_to_rts(ibv_modify_qp, pair.requester, attr);
	attr.dest_qp_num = pair.requester->qp_num;
	move_to_rts(ibv_modify_qp, pair.responder, attr);
	for (unsigned int round = 2; round <= 3; round++) {
		for (unsigned int i = 1; i <= round; i++)
			post_as(i == 3 ? CULPRIT : i, IBV_WR_RDMA_READ,
				i == round ? IBV_SEND_SIGNALED : 0, part(near, i), part(far, i));
		poll_for(client.cq, IBV_WC_SUCCESS);
	}
}

static void
overrun(int entries)
{
	struct ibv_cq *cq = ibv_create_cq(client.context, entries + mended, NULL, NULL, 0);
	struct client small = client;

	REQUIRE(cq != NULL && cq->cqe == entries + mended);
	small.cq = cq;
	pair = client_pair(&small, IBV_QPT_RC);
	for (int i = 0; i <= entries; i++)
		post_as(i == entries ? CULPRIT : 1, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED,
			part(near, 0), part(far, 0));
	/* The QP is drained once its completions are in the CQ. */
	post_as(1, IBV_WR_RDMA_WRITE, 0, part(near, 0), part(far, 1));
	await_arrival(part(far, 1));
	REQUIRE(ibv_modify_qp(
			pair.requester,
			&(struct ibv_qp_attr){.qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1},
			IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY) == 0);
	REQUIRE(is_readable(client.context->async_fd, DEADLINE_MS));
	for (int i = 0; i <= entries; i++)
		poll_for(cq, IBV_WC_SUCCESS);
}

static void
cq_overrun(void)
{
	overrun(4);
}

/* As many as its ring would hold. */
static void
full_cq_overrun(void)
{
	overrun(7);
}

static void
replace_page(uint8_t *page)
{
	REQUIRE(munmap(page, PAGE) == 0);
	REQUIRE(mmap(page, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		     -1, 0) == page);
}

/* Write to @p target, whose memory is new unless the case is mended. */
static void
write_to(struct piece target)
{
	memset(target.addr, 0, LENGTH);
	post_as(CULPRIT, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED, part(near, 0), target);
	poll_for(client.cq, mended ? IBV_WC_SUCCESS : IBV_WC_REM_ACCESS_ERR);
	REQUIRE(target.addr[0] == mended);
}

/* The region's other pages stay good. */
static void
stale_target(void)
{
	replace_page(far->addr);
	write_to(piece_of(far, mended ? PAGE : 0, LENGTH));
}

static void
stale_after_discard(void)
{
	REQUIRE(madvise(far->addr, PAGE, MADV_DONTNEED) == 0);
	write_to(piece_of(far, mended ? PAGE : 0, LENGTH));
}

/* A new region at the same addresses does not make the old one good. */
static void
stale_after_free(void)
{
	struct ibv_mr *old, *fresh;
	uintptr_t first;
	void *block;

	REQUIRE(mallopt(M_MMAP_THRESHOLD, 64 * KIB) == 1);
	block = malloc(MIB);
	old = client_register(&client, block, MIB);
	first = (uintptr_t)block;
	free(block);
	block = malloc(MIB);
	REQUIRE((uintptr_t)block == first);
	fresh = client_register(&client, block, MIB);
	write_to(part(mended ? fresh : old, 0));
}

static void
stale_source(void)
{
	replace_page(near->addr);
	if (mended)
		REQUIRE(ibv_rereg_mr(near, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, near->addr, PAGE,
				     0) == 0);
	post_as(CULPRIT, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED, part(near, 0), part(far, 0));
	poll_for(client.cq, mended ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR);
}

/* On UC, so that the send knows nothing of it. An on-demand region follows the mapping. */
static void
stale_receive(void)
{
	pair = client_pair(&client, IBV_QPT_UC);
	if (mended)
		far = ibv_reg_mr(client.pd, far->addr, PAGE, FULL_ACCESS | IBV_ACCESS_ON_DEMAND);
	REQUIRE(far != NULL && try_post_receive(pair.responder, CULPRIT, part(far, 0)) == 0);
	replace_page(far->addr);
	post_as(1, IBV_WR_SEND, 0, part(near, 0), part(far, 0));
	poll_for(client.cq, mended ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR);
	REQUIRE(part(far, 0).addr[0] == mended);
	pair.requester = pair.responder;
}

/* No completion tells of this one. */
static void
stale_unreliable_write(void)
{
	pair = client_pair(&client, IBV_QPT_UC);
	replace_page(far->addr);
	post_as(CULPRIT, IBV_WR_RDMA_WRITE, 0, part(near, 0), part(far, 0));
	post_as(1, IBV_WR_RDMA_WRITE, 0, part(near, 0), piece_of(far, PAGE, LENGTH));
	await_arrival(piece_of(far, PAGE, LENGTH));
	REQUIRE(part(far, 0).addr[0] == 0);
	pair.requester = pair.responder;
}

/* Run it with a limit of 1 MiB. */
static void
locked_memory(void)
{
	for (int i = 0; i < 3; i++) {
		struct ibv_mr *mr = client_buffer(&client, 600 * KIB);

		if (mended)
			buffer_free(mr);
	}
}

int
main(int argc, char **argv)
{
#define CASE(name)          \
	{                   \
#name, name \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {CASE(source_changed),   CASE(source_changed_in_batch),
		     CASE(missing_fence),    CASE(too_many_reads),
		     CASE(cq_overrun),	     CASE(full_cq_overrun),
		     CASE(stale_target),     CASE(stale_after_discard),
		     CASE(stale_after_free), CASE(stale_source),
		     CASE(stale_receive),    CASE(stale_unreliable_write),
		     CASE(locked_memory)};
	size_t index = 0;

	REQUIRE(argc > 1);
	while (strcmp(cases[index].name, argv[1]) != 0)
		REQUIRE(++index < RTE_DIM(cases));
	mended = argc > 2;
	client_open(&client);
	pair = client_pair(&client, IBV_QPT_RC);
	near = client_buffer(&client, 2 * PAGE);
	far = client_buffer(&client, 2 * PAGE);
	memset(near->addr, 1, near->length);
	cases[index].run();
	printf("QP %u\n", pair.requester->qp_num);
	return 0;
}

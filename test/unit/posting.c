/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Chains and batches, and what DPDK's own calls see of the rings. */

#include "unit.h"

#include <rte_ring.h>

#include <object/qp.h>

#define DEPTH 4
#define CHAIN 6

static struct end *sender, *receiver;
static struct request chain[CHAIN];

static int
set_up(void **state __rte_unused)
{
	const struct end_options options = {.depth = DEPTH, .sges = 2, .inline_size = 64};

	sender = end_open(rig, &options);
	receiver = end_open(rig, &options);
	end_connect(sender, receiver);
	for (int i = 0; i < CHAIN; i++)
		end_request(sender, &chain[i], IBV_WR_RDMA_WRITE, i, 8 * i, 8)->next =
			i + 1 < CHAIN ? &chain[i + 1].wr : NULL;
	return 0;
}

static int
tear_down(void **state __rte_unused)
{
	rig_clear(rig);
	return 0;
}

static void
expect_exactly(uint64_t first, uint64_t end)
{
	for (uint64_t id = first; id < end; id++)
		expect_send(sender, id, IBV_WC_SUCCESS);
	expect_nothing(sender);
}

TEST(a_chain_stops_where_the_queue_is_full)
{
	struct ibv_send_wr *bad = NULL;

	assert_refused(lbv_post_send(sender->qp, &chain[0].wr, &bad), ENOMEM, "wr_id 4 RDMA_WRITE");
	assert_ptr_equal(bad, &chain[DEPTH].wr);
	expect_exactly(0, DEPTH);
	expect_untouched(receiver, 0, 8 * DEPTH);
	assert_ok(lbv_post_send(sender->qp, bad, &bad));
	expect_exactly(DEPTH, CHAIN);
}

static void
expect_third_refused(const char *words)
{
	struct ibv_send_wr *bad = NULL;

	assert_refused(lbv_post_send(sender->qp, &chain[0].wr, &bad), EINVAL, words);
	assert_ptr_equal(bad, &chain[2].wr);
	expect_exactly(0, 2);
	expect_untouched(receiver, 0, 16);
	end_request(sender, &chain[2], IBV_WR_RDMA_WRITE, 2, 16, 8)->next = &chain[3].wr;
}

TEST(a_chain_stops_at_a_bad_request)
{
	chain[2].wr.num_sge = 3;
	expect_third_refused("3 SGEs exceed max_send_sge 2");
	chain[2].wr.num_sge = -1;
	expect_third_refused("-1 SGEs");
	chain[2].wr.opcode = IBV_WR_TSO;
	expect_third_refused("does not take opcode");
	chain[2].wr.opcode = 1000;
	expect_third_refused("does not take opcode 1000");
	chain[2].wr.opcode = IBV_WR_RDMA_READ;
	chain[2].wr.send_flags |= IBV_SEND_INLINE;
	expect_third_refused("cannot be inline");
	chain[2].wr.opcode = IBV_WR_BIND_MW;
	expect_third_refused("is NULL");
}

TEST(inline_pieces_are_bounded_by_their_sum_in_both_interfaces)
{
	const uint32_t most = sender->cap.max_inline_data;
	const uint32_t lengths[][2] = {
		{most, 1}, {1, UINT32_MAX}, {1U << 31, 1U << 31}, {most - 1, 1}};

	for (size_t i = 0; i < RTE_DIM(lengths); i++) {
		struct ibv_sge pieces[] = {{(uintptr_t)sender->buffer, lengths[i][0]},
					   {(uintptr_t)&sender->buffer[most - 1], lengths[i][1]}};
		int expected = i + 1 < RTE_DIM(lengths) ? -EINVAL : 0;
		struct request request;

		end_request(sender, &request, IBV_WR_RDMA_WRITE, 0, 0, 0)->sg_list = pieces;
		request.wr.num_sge = RTE_DIM(pieces);
		request.wr.send_flags |= IBV_SEND_INLINE;
		assert_int_equal(lbv_post_send(sender->qp, &request.wr, NULL), expected);
		request.wr.wr_id++;
		lbv_wr_start(sender->qp);
		assert_int_equal(lbv_wr_add(sender->qp, &request.wr), expected);
		lbv_wr_complete(sender->qp);
	}
	expect_exactly(0, 2);
	assert_memory_equal(receiver->buffer, sender->buffer, most);
	expect_untouched(receiver, 0, most);
}

TEST(each_transport_takes_only_its_opcodes)
{
	const unsigned int on_ud = 1 << IBV_WR_SEND | 1 << IBV_WR_SEND_WITH_IMM;
	const unsigned int on_uc = on_ud | 1 << IBV_WR_RDMA_WRITE |
				   1 << IBV_WR_RDMA_WRITE_WITH_IMM | 1 << IBV_WR_LOCAL_INV;

	for (enum ibv_qp_type type = IBV_QPT_UC; type <= IBV_QPT_UD; type++) {
		struct end *end = end_open(rig, &(struct end_options){.type = type});

		end_aim(end, end);
		end_move(end, IBV_QPS_RTS);
		for (unsigned int opcode = 0; opcode < 32; opcode++) {
			bool taken = ((type == IBV_QPT_UD ? on_ud : on_uc) >> opcode & 1) != 0;
			struct request request;

			end_request(end, &request, opcode, 0, 0, 8);
			assert_int_equal(lbv_post_send(end->qp, &request.wr, NULL),
					 taken ? 0 : -EINVAL);
		}
	}
}

TEST(a_receive_chain_stops_at_a_bad_request_or_a_full_queue)
{
	struct ibv_recv_wr receives[CHAIN] = {0}, *bad = NULL;

	for (int i = 0; i < CHAIN; i++)
		receives[i] = (struct ibv_recv_wr){i, i + 1 < CHAIN ? &receives[i + 1] : NULL};
	receives[1].num_sge = 3;
	assert_refused(lbv_post_recv(receiver->qp, receives, &bad), EINVAL, "3 SGEs");
	assert_ptr_equal(bad, &receives[1]);
	receives[1].num_sge = 0;
	assert_refused(lbv_post_recv(receiver->qp, bad, &bad), ENOMEM, "all 4 receive slots");
	assert_ptr_equal(bad, &receives[DEPTH]);
	end_move(receiver, IBV_QPS_ERR);
	for (uint64_t id = 0; id < DEPTH; id++)
		expect_recv(receiver, id, IBV_WC_WR_FLUSH_ERR);
	expect_nothing(receiver);
}

TEST(a_batch_goes_whole_or_not_at_all)
{
	for (int complete = 0; complete < 2; complete++) {
		lbv_wr_start(sender->qp);
		for (int i = 0; i < DEPTH; i++)
			assert_ok(lbv_wr_add(sender->qp, &chain[i].wr));
		assert_int_equal(lbv_wr_add(sender->qp, &chain[DEPTH].wr), -ENOMEM);
		rig_settle(rig);
		expect_untouched(receiver, 0, 0);
		if (complete)
			lbv_wr_complete(sender->qp);
		else
			lbv_wr_abort(sender->qp);
		expect_exactly(0, complete ? DEPTH : 0);
	}
}

static uint32_t
doorbell_rings(void)
{
	return rig->device->engine->board->rings[0].value +
	       rig->device->engine->board->rings[1].value;
}

TEST(a_chain_rings_once)
{
	uint32_t before = doorbell_rings();

	assert_ok(lbv_post_send(sender->qp, &chain[CHAIN - DEPTH].wr, NULL));
	assert_int_equal(doorbell_rings(), before + 1);
	expect_exactly(CHAIN - DEPTH, CHAIN);
}

static unsigned int
count_of(const struct lbv_fifo *fifo)
{
	return rte_ring_count(fifo->ring.shared);
}

static void
expect_name(const struct lbv_fifo *fifo, const char *kind, uint32_t number)
{
	char *dump, name[RTE_RING_NAMESIZE];
	size_t size;
	FILE *stream = open_memstream(&dump, &size);

	rte_ring_dump(stream, fifo->ring.shared);
	fclose(stream);
	snprintf(name, sizeof(name), "<lbv_%s_%u>", kind, number);
	assert_non_null(strstr(dump, name));
	free(dump);
}

/* No worker is stepped after the post, so the test is the ring's only consumer. */
TEST(dpdk_dequeues_the_wqes_that_no_worker_took)
{
	const struct lbv_ring *ring = &sender->qp->requester.fifo.ring;
	char *wqes = calloc(CHAIN, ring->stride);

	assert_ok(lbv_post_send(sender->qp, &chain[CHAIN - DEPTH].wr, NULL));
	assert_int_equal(rte_ring_dequeue_burst_elem(ring->shared, wqes, ring->stride, CHAIN, NULL),
			 DEPTH);
	for (size_t i = 0; i < DEPTH; i++) {
		const struct lbv_wqe *wqe = (const struct lbv_wqe *)&wqes[i * ring->stride];
		const struct ibv_send_wr *wr = &chain[CHAIN - DEPTH + i].wr;

		assert_int_equal(wqe->opcode, IBV_WR_RDMA_WRITE);
		assert_int_equal(wqe->remote_addr, wr->wr.rdma.remote_addr);
		assert_int_equal(wqe->remote_key, receiver->key);
		assert_memory_equal(&wqe[1], wr->sg_list, sizeof(struct ibv_sge));
	}
	assert_true(rte_ring_empty(ring->shared));
	expect_untouched(receiver, 0, 0);
	free(wqes);
}

TEST(rings_count_a_qps_requests_through_delivery_flush_and_reset)
{
	const struct lbv_fifo *sq = &sender->qp->requester.fifo,
			      *rq = &receiver->qp->responder.fifo;
	const struct lbv_fifo *cq = &receiver->recv_cq->fifo;

	expect_name(sq, "sq", sender->qp_num);
	expect_name(rq, "rq", receiver->qp_num);
	for (int i = 0; i < 3; i++)
		end_receive(receiver, i, 0, 8);
	end_post(sender, IBV_WR_SEND, 0, 0, 8);
	assert_int_equal(count_of(sq), 1);
	assert_int_equal(count_of(rq), 3);
	rig_settle(rig);
	assert_int_equal(count_of(sq), 0);
	assert_int_equal(count_of(rq), 2);
	assert_int_equal(count_of(cq), 1);

	end_post(sender, IBV_WR_SEND, 1, 0, 8);
	end_move(sender, IBV_QPS_ERR);
	end_move(receiver, IBV_QPS_ERR);
	expect_recv(receiver, 0, IBV_WC_SUCCESS);
	assert_int_equal(count_of(sq) + count_of(rq), 0);
	assert_int_equal(count_of(cq), 2);

	end_post(sender, IBV_WR_SEND, 2, 0, 8);
	end_receive(receiver, 3, 0, 8);
	assert_int_equal(count_of(sq) + count_of(rq), 2);
	end_move(sender, IBV_QPS_RESET);
	end_move(receiver, IBV_QPS_RESET);
	assert_int_equal(count_of(sq) + count_of(rq) + count_of(cq), 0);
}

TEST(resized_rings_keep_their_names_and_counts)
{
	struct end *shared = end_open(rig, &(struct end_options){.srq = true, .depth = DEPTH});
	struct end *client = end_open(rig, NULL);
	const struct lbv_fifo *srq = &shared->srq->fifo, *cq = &shared->recv_cq->fifo;

	end_connect(client, shared);
	for (int i = 0; i < 3; i++)
		end_receive(shared, i, 0, 8);
	end_post(client, IBV_WR_SEND, 0, 0, 8);
	rig_settle(rig);
	for (int resizes = 0; resizes < 2; resizes++) {
		expect_name(srq, "srq", lbv_srq_num(shared->srq));
		expect_name(cq, "cq", lbv_object_handle(&shared->recv_cq->object));
		assert_int_equal(count_of(srq), 2);
		assert_int_equal(count_of(cq), 1);
		assert_ok(lbv_srq_modify(shared->srq, &(struct ibv_srq_attr){64}, IBV_SRQ_MAX_WR));
		assert_ok(lbv_cq_resize(shared->recv_cq, 1000));
	}
	end_post(client, IBV_WR_SEND, 1, 0, 8);
	expect_recv(shared, 0, IBV_WC_SUCCESS);
	expect_recv(shared, 1, IBV_WC_SUCCESS);
	assert_int_equal(count_of(srq), 1);
	assert_int_equal(count_of(cq), 0);
}

#define ON_A_PAIR(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int
test_posting(void)
{
	const struct CMUnitTest posting[] = {
		ON_A_PAIR(a_chain_stops_where_the_queue_is_full),
		ON_A_PAIR(a_chain_stops_at_a_bad_request),
		ON_A_PAIR(inline_pieces_are_bounded_by_their_sum_in_both_interfaces),
		ON_A_PAIR(each_transport_takes_only_its_opcodes),
		ON_A_PAIR(a_receive_chain_stops_at_a_bad_request_or_a_full_queue),
		ON_A_PAIR(a_batch_goes_whole_or_not_at_all),
		ON_A_PAIR(a_chain_rings_once),
		ON_A_PAIR(dpdk_dequeues_the_wqes_that_no_worker_took),
		ON_A_PAIR(rings_count_a_qps_requests_through_delivery_flush_and_reset),
		ON_A_PAIR(resized_rings_keep_their_names_and_counts),
	};

	return cmocka_run_group_tests(posting, NULL, NULL);
}

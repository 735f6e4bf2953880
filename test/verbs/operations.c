/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Requests that succeed. */

#include "suite.h"

#define BIG (3 * SEGMENT)

static const uint32_t sizes[] = {0,
				 1,
				 2,
				 3,
				 7,
				 8,
				 9,
				 31,
				 32,
				 33,
				 64,
				 65,
				 MTU - 1,
				 MTU,
				 MTU + 1,
				 2 * MTU,
				 3 * MTU + 1,
				 PORT_MTU - 1,
				 PORT_MTU,
				 PORT_MTU + 1,
				 SEGMENT - 1,
				 SEGMENT,
				 SEGMENT + 1,
				 2 * SEGMENT,
				 2 * SEGMENT + MTU + 3};

static void
check_arrival(enum ibv_wr_opcode opcode, uint64_t id, uint32_t length)
{
	struct ibv_wc wc = expect_recv(responder, id, IBV_WC_SUCCESS);
	bool is_write = opcode == IBV_WR_RDMA_WRITE_WITH_IMM;

	assert_int_equal(wc.opcode, is_write ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV);
	assert_int_equal(wc.qp_num, responder->qp_num);
	assert_int_equal(wc.byte_len, length + (transport == UD ? GRH_SIZE : 0));
	assert_int_equal(wc.wc_flags, (opcode != IBV_WR_SEND ? IBV_WC_WITH_IMM : 0) |
					      (transport == UD ? IBV_WC_GRH : 0));
	if (opcode != IBV_WR_SEND)
		assert_int_equal(be32toh(wc.imm_data), id);
	if (transport == UD)
		assert_int_equal(wc.src_qp, requester->qp_num);
}

static void
move_once(enum ibv_wr_opcode opcode, enum ibv_wc_opcode completion, uint64_t id, uint32_t length)
{
	bool is_read = opcode == IBV_WR_RDMA_READ;
	bool notifies = !is_read && opcode != IBV_WR_RDMA_WRITE;
	struct end *from = is_read ? responder : requester, *to = from->peer;
	size_t offset = AT + id % 8, grh = transport == UD ? GRH_SIZE : 0;
	struct ibv_wc wc;

	/* A write's receive needs no room, and a send leaves spare room alone. */
	if (notifies)
		end_receive(responder, id, offset, completion == IBV_WC_SEND ? length + id % 2 : 0);
	end_post(requester, opcode, id, offset, length);
	wc = expect_send(requester, id, IBV_WC_SUCCESS);
	assert_int_equal(wc.opcode, completion);
	assert_int_equal(wc.qp_num, requester->qp_num);
	if (is_read)
		assert_int_equal(wc.byte_len, length);
	if (notifies)
		check_arrival(opcode, id, length);
	assert_true(memcmp(&to->buffer[offset], &from->original[offset], length) == 0);
	expect_untouched(to, offset - grh, length + grh);
	expect_untouched(from, 0, 0);
	memcpy(&to->buffer[offset - grh], &to->original[offset - grh], length + grh);
}

static void
move_every_size(enum ibv_wr_opcode opcode, enum ibv_wc_opcode completion)
{
	uint64_t count = 0, bytes = 0;
	struct lbv_stats stats;

	connect_pair(&(struct end_options){.size = BIG});
	for (; count < RTE_DIM(sizes) && (transport != UD || sizes[count] <= PORT_MTU); count++) {
		move_once(opcode, completion, count, sizes[count]);
		bytes += sizes[count];
	}
	expect_nothing(requester);
	expect_nothing(responder);
	stats = rig_stats(rig);
	assert_int_equal(stats.messages, count);
	assert_int_equal(stats.bytes, bytes);
	assert_int_equal(stats.errors + stats.retransmits + stats.dropped_requests, 0);
	assert_int_equal(stats.tx_packets != 0, on_wire);
}

TEST(sends_of_every_size)
{
	move_every_size(IBV_WR_SEND, IBV_WC_SEND);
}

TEST(sends_with_immediate_of_every_size)
{
	move_every_size(IBV_WR_SEND_WITH_IMM, IBV_WC_SEND);
}

TEST(writes_of_every_size)
{
	move_every_size(IBV_WR_RDMA_WRITE, IBV_WC_RDMA_WRITE);
}

TEST(writes_with_immediate_of_every_size)
{
	move_every_size(IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WC_RDMA_WRITE);
}

TEST(reads_of_every_size)
{
	move_every_size(IBV_WR_RDMA_READ, IBV_WC_RDMA_READ);
}

TEST(every_mtu_counts_its_packets)
{
	for (enum ibv_mtu code = IBV_MTU_256; code <= IBV_MTU_4096; code++) {
		uint32_t mtu = 128U << code, psn = END_PSN;
		const uint32_t lengths[][2] = {{0, 1},	 {1, 1},       {mtu - 1, 1},
					       {mtu, 1}, {mtu + 1, 2}, {5 * mtu, 5}};
		struct ibv_qp_attr sent, received;

		open_pair(NULL);
		requester->attr.path_mtu = code;
		responder->attr.path_mtu = code;
		start_pair();
		for (size_t i = 0; i < RTE_DIM(lengths); i++) {
			exchange(i, lengths[i][0]);
			psn = (psn + lengths[i][1]) & 0xffffff;
			lbv_qp_query(requester->qp, &sent);
			lbv_qp_query(responder->qp, &received);
			assert_int_equal(sent.sq_psn, psn);
			assert_int_equal(received.rq_psn, psn);
		}
	}
}

static uint64_t
run_atomic(enum ibv_wr_opcode opcode, uint64_t compare_add, uint64_t swap)
{
	struct request request;
	struct ibv_send_wr *wr = end_request(requester, &request, opcode, 1, AT, 8);
	struct ibv_wc wc;

	wr->wr.atomic.compare_add = compare_add;
	wr->wr.atomic.swap = swap;
	assert_ok(lbv_post_send(requester->qp, wr, NULL));
	wc = expect_send(requester, 1, IBV_WC_SUCCESS);
	assert_int_equal(wc.opcode,
			 opcode == IBV_WR_ATOMIC_CMP_AND_SWP ? IBV_WC_COMP_SWAP : IBV_WC_FETCH_ADD);
	assert_int_equal(wc.byte_len, 8);
	expect_untouched(requester, AT, 8);
	expect_untouched(responder, AT, 8);
	return *word_in(requester, AT);
}

TEST(atomics_return_the_old_word)
{
	const uint64_t value = 0x0102030405060708;
	uint64_t *word;

	connect_pair(NULL);
	word = word_in(responder, AT);
	*word = UINT64_MAX;
	assert_int_equal(run_atomic(IBV_WR_ATOMIC_FETCH_AND_ADD, value + 1, 0), UINT64_MAX);
	assert_int_equal(*word, value);
	assert_int_equal(run_atomic(IBV_WR_ATOMIC_CMP_AND_SWP, value ^ 1ULL << 63, 5), value);
	assert_int_equal(*word, value);
	assert_int_equal(run_atomic(IBV_WR_ATOMIC_CMP_AND_SWP, value, ~value), value);
	assert_int_equal(*word, ~value);
	expect_nothing(responder);
}

TEST(an_atomic_write_stores_a_word)
{
	connect_pair(NULL);
	end_post(requester, IBV_WR_ATOMIC_WRITE, 1, AT, 8);
	assert_int_equal(expect_send(requester, 1, IBV_WC_SUCCESS).opcode, IBV_WC_ATOMIC_WRITE);
	assert_int_equal(*word_in(responder, AT), *word_in(requester, AT));
	expect_untouched(responder, AT, 8);
	exchange(2, 1);
}

/* Cut @p length bytes into pieces, some empty, that lie apart and in falling order. */
static void
scatter(struct end *end, struct ibv_sge *sge, int count, uint32_t length, uint64_t *seed)
{
	size_t offset = end->size;

	for (int i = 0; i < count; i++) {
		uint32_t piece = i % 5 == 1 ? 0 : rig_random(seed, length / 4 + 1);

		piece = i == count - 1 ? length : piece;
		offset -= piece + 3;
		sge[i] = (struct ibv_sge){address_in(end, offset), piece, end->key};
		length -= piece;
	}
}

static void
gather(uint8_t *to, const struct ibv_sge *sge, int count)
{
	for (int i = 0; i < count; i++)
		to = mempcpy(to, (void *)(uintptr_t)sge[i].addr, sge[i].length);
}

TEST(a_send_gathers_and_scatters)
{
	uint32_t grh = transport == UD ? GRH_SIZE : 0;
	static uint8_t sent[BIG], received[BIG];
	uint64_t seed = 1;

	connect_pair(&(struct end_options){.size = BIG, .sges = 32});
	for (int count = 1; count <= 32; count++) {
		uint32_t length = rig_random(&seed, transport == UD  ? PORT_MTU
						    : count % 8 != 0 ? 9000
								     : 2 * SEGMENT);
		struct ibv_sge from[32], to[32];
		struct ibv_recv_wr receive = {.wr_id = count, .sg_list = to, .num_sge = 33 - count};
		struct request request;

		scatter(requester, from, count, length, &seed);
		scatter(responder, to, receive.num_sge, length + grh, &seed);
		end_request(requester, &request, IBV_WR_SEND, count, 0, 0)->sg_list = from;
		request.wr.num_sge = count;
		assert_ok(end_post_receives(responder, &receive, NULL));
		assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
		expect_send(requester, count, IBV_WC_SUCCESS);
		check_arrival(IBV_WR_SEND, count, length);
		gather(sent, from, count);
		gather(received, to, receive.num_sge);
		assert_true(memcmp(sent, &received[grh], length) == 0);
		for (int i = 0; i < receive.num_sge; i++) {
			size_t offset = to[i].addr - address_in(responder, 0);

			memcpy(&responder->buffer[offset], &responder->original[offset],
			       to[i].length);
		}
		expect_untouched(responder, 0, 0);
	}
}

static void
move_with_pieces(enum ibv_wr_opcode opcode)
{
	const uint32_t length = SEGMENT + 5000;
	static uint8_t local[BIG];
	struct request request;
	struct ibv_sge sge[32];
	uint64_t seed = 2;

	connect_pair(&(struct end_options){.size = BIG, .sges = 32});
	scatter(requester, sge, RTE_DIM(sge), length, &seed);
	end_request(requester, &request, opcode, 1, AT, 0)->sg_list = sge;
	request.wr.num_sge = RTE_DIM(sge);
	assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
	expect_send(requester, 1, IBV_WC_SUCCESS);
	gather(local, sge, RTE_DIM(sge));
	assert_true(memcmp(local, &responder->buffer[AT], length) == 0);
	expect_untouched(responder, AT, opcode == IBV_WR_RDMA_READ ? 0 : length);
}

TEST(a_write_gathers)
{
	move_with_pieces(IBV_WR_RDMA_WRITE);
}

TEST(a_read_scatters)
{
	move_with_pieces(IBV_WR_RDMA_READ);
}

TEST(inline_pieces_are_summed_and_copied_at_the_post)
{
	uint8_t data[1024], sent[sizeof(data)];

	open_pair(&(struct end_options){.inline_size = sizeof(data)});
	requester->attr.path_mtu = IBV_MTU_256;
	responder->attr.path_mtu = IBV_MTU_256;
	start_pair();
	for (uint32_t length = 0; length <= sizeof(data); length = 2 * length + (length == 0)) {
		/* Inline data needs no key. */
		struct ibv_sge pieces[] = {{(uintptr_t)data, length / 3},
					   {0, 0},
					   {(uintptr_t)&data[length / 3], length - length / 3}};
		struct request request;

		rig_fill(data, sizeof(data), length);
		memcpy(sent, data, sizeof(data));
		end_request(requester, &request, IBV_WR_SEND, length, 0, 0)->sg_list = pieces;
		request.wr.num_sge = RTE_DIM(pieces);
		request.wr.send_flags |= IBV_SEND_INLINE;
		end_receive(responder, length, AT, length);
		assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
		memset(data, 0, sizeof(data));
		expect_send(requester, length, IBV_WC_SUCCESS);
		check_arrival(IBV_WR_SEND, length, length);
		assert_memory_equal(&responder->buffer[AT], sent, length);
	}
}

TEST(an_empty_request_needs_no_key)
{
	const enum ibv_wr_opcode opcodes[] = {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM,
					      IBV_WR_SEND, IBV_WR_RDMA_READ};

	connect_pair(NULL);
	for (int i = 0; i < (is_reliable() ? 8 : 6); i++) {
		struct ibv_recv_wr receive = {.wr_id = i};
		enum ibv_wr_opcode opcode = opcodes[i / 2];
		bool notifies = opcode == IBV_WR_SEND || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
		struct request request;

		end_request(requester, &request, opcode, i, 0, 0)->num_sge = i % 2;
		request.sge = (struct ibv_sge){.lkey = 0xdead};
		request.wr.wr.rdma.remote_addr = 0;
		request.wr.wr.rdma.rkey = 0xdead;
		if (notifies)
			assert_ok(end_post_receives(responder, &receive, NULL));
		assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
		expect_send(requester, i, IBV_WC_SUCCESS);
		if (notifies)
			check_arrival(opcode, i, 0);
	}
	expect_nothing(responder);
}

static int
post_with_flags(enum ibv_wr_opcode opcode, uint64_t id, uint32_t length, unsigned int flags)
{
	struct request request;

	end_request(requester, &request, opcode, id, AT, length)->send_flags = flags;
	return lbv_post_send(requester->qp, &request.wr, NULL);
}

TEST(a_polled_completion_frees_the_unsignalled_slots_before_it)
{
	connect_pair(&(struct end_options){.depth = 4});
	for (int lap = 0; lap < 5; lap++) {
		for (int i = 0; i < 4; i++) {
			end_receive(responder, i, AT, 8);
			assert_ok(
				post_with_flags(IBV_WR_SEND, i, 8, i == 3 ? IBV_SEND_SIGNALED : 0));
		}
		for (int i = 0; i < 4; i++)
			expect_recv(responder, i, IBV_WC_SUCCESS);
		assert_refused(post_with_flags(IBV_WR_SEND, 4, 8, 0), ENOMEM, "all 4 send slots");
		expect_send(requester, 3, IBV_WC_SUCCESS);
		expect_nothing(requester);
	}
}

TEST(signal_all_overrides_the_flag)
{
	connect_pair(&(struct end_options){.signal_all = true});
	assert_ok(post_with_flags(IBV_WR_RDMA_WRITE, 1, 8, 0));
	expect_send(requester, 1, IBV_WC_SUCCESS);
}

TEST(a_fence_waits_for_a_read)
{
	const uint32_t length = SEGMENT + MTU;
	struct request write;

	connect_pair(&(struct end_options){.size = BIG});
	end_post(requester, IBV_WR_RDMA_READ, 1, 0, length);
	end_request(requester, &write, IBV_WR_RDMA_WRITE, 2, 0, length)->send_flags |=
		IBV_SEND_FENCE;
	write.wr.wr.rdma.remote_addr += length;
	assert_ok(lbv_post_send(requester->qp, &write.wr, NULL));
	expect_send(requester, 1, IBV_WC_SUCCESS);
	expect_send(requester, 2, IBV_WC_SUCCESS);
	assert_true(memcmp(&responder->buffer[length], responder->original, length) == 0);
}

TEST(more_atomics_than_max_rd_atomic_wait_their_turn)
{
	open_pair(NULL);
	requester->attr.max_rd_atomic = 2;
	responder->attr.max_dest_rd_atomic = 2;
	start_pair();
	*word_in(responder, 0) = 0;
	for (uint64_t i = 0; i < 64; i++) {
		struct request request;

		end_request(requester, &request, IBV_WR_ATOMIC_FETCH_AND_ADD, i, 0, 8);
		request.sge.addr += 8 * i;
		assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
	}
	for (uint64_t i = 0; i < 64; i++) {
		expect_send(requester, i, IBV_WC_SUCCESS);
		assert_int_equal(*word_in(requester, 8 * i), i * (i - 1) / 2);
	}
}

TEST(a_qp_can_talk_to_itself)
{
	requester = end_open(rig, &(struct end_options){.type = transport});
	end_aim(requester, requester);
	end_move(requester, IBV_QPS_RTS);
	end_receive(requester, 1, 4 * AT, 3000);
	end_post(requester, IBV_WR_SEND, 2, AT, 3000);
	expect_send(requester, 2, IBV_WC_SUCCESS);
	expect_recv(requester, 1, IBV_WC_SUCCESS);
	assert_memory_equal(&requester->buffer[4 * AT], &requester->original[AT], 3000);
}

TEST(ipv6_carries_every_transport)
{
	open_pair(NULL);
	requester->attr.ah_attr.grh.sgid_index = 1;
	responder->attr.ah_attr.grh.sgid_index = 1;
	end_aim(requester, responder);
	end_aim(responder, requester);
	start_pair();
	exchange(1, 3 * MTU + 1);
}

TEST(a_long_message_does_not_hold_up_its_neighbour)
{
	const uint32_t length = 32 * SEGMENT;
	struct end *bulk;
	struct ibv_wc wc;

	connect_pair(&(struct end_options){.size = length});
	bulk = requester;
	connect_pair(NULL);
	end_post(bulk, IBV_WR_RDMA_WRITE, 1, 0, length);
	rig_step(rig);
	end_post(requester, IBV_WR_RDMA_WRITE, 2, 0, 64);
	for (int steps = 0; lbv_cq_poll(requester->send_cq, 1, &wc) == 0; steps++) {
		assert_true(steps < 16);
		rig_step(rig);
	}
	assert_int_equal(lbv_cq_poll(bulk->send_cq, 1, &wc), 0);
	expect_send(bulk, 1, IBV_WC_SUCCESS);
}

int
test_operations(void)
{
	const struct CMUnitTest operations[] = {
		ON_ALL(sends_of_every_size),
		ON_ALL(sends_with_immediate_of_every_size),
		ON_CONNECTED(writes_of_every_size),
		ON_CONNECTED(writes_with_immediate_of_every_size),
		ON_RELIABLE(reads_of_every_size),
		ON_CONNECTED(every_mtu_counts_its_packets),
		ON_RELIABLE(atomics_return_the_old_word),
		ON_RELIABLE(an_atomic_write_stores_a_word),
		ON_ALL(a_send_gathers_and_scatters),
		ON_CONNECTED(a_write_gathers),
		ON_RELIABLE(a_read_scatters),
		ON_ALL(inline_pieces_are_summed_and_copied_at_the_post),
		ON_CONNECTED(an_empty_request_needs_no_key),
		ON_ALL(a_polled_completion_frees_the_unsignalled_slots_before_it),
		ONCE(signal_all_overrides_the_flag),
		ON_RELIABLE(a_fence_waits_for_a_read),
		ON_RELIABLE(more_atomics_than_max_rd_atomic_wait_their_turn),
		ON(RC, a_qp_can_talk_to_itself),
		ON(UC, a_qp_can_talk_to_itself),
		ON(UD, a_qp_can_talk_to_itself),
		ON_ALL(ipv6_carries_every_transport),
		ONCE(a_long_message_does_not_hold_up_its_neighbour),
	};

	return cmocka_run_group_tests(operations, NULL, NULL);
}

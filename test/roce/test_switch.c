/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The switch without faults, behind either port. */

#include <pthread.h>
#include <sched.h>

#include "port.h"

static void
frames_are_steered_by_destination_qp(void **state __rte_unused)
{
	static const uint32_t qpns[] = {3, 4, 4, 5, 0xffffff, 0x800000, 1, 1, 2};
	struct rte_mbuf *frames[RTE_DIM(qpns)];

	port_open("", 3);
	for (uint32_t i = 0; i < RTE_DIM(qpns); i++)
		frames[i] = port_frame(qpns[i], i, 8);
	port_split(frames[1], 20);
	assert_int_equal(rte_eth_tx_burst(port_id, 2, frames, RTE_DIM(frames)), RTE_DIM(frames));
	assert_int_equal(port_count(1), 4);
	for (uint32_t i = 0; i < RTE_DIM(qpns); i++)
		assert_int_equal(port_receive(qpns[i] % 3), i);
	assert_int_equal(lbv_switch_queue_counter(port_switch, 1, LBV_SWITCH_RX_PACKETS), 4);
	assert_int_equal(lbv_switch_queue_counter(port_switch, 2, LBV_SWITCH_TX_PACKETS),
			 RTE_DIM(qpns));
}

static void
other_frames_go_to_the_first_queue(void **state __rte_unused)
{
	struct rte_mbuf *arp, *runt;
	uint32_t psn;

	port_open("", 2);
	arp = port_frame(1, 0, 8);
	rte_pktmbuf_mtod(arp, struct rte_ether_hdr *)->ether_type = RTE_BE16(RTE_ETHER_TYPE_ARP);
	runt = port_frame(1, 0, 8);
	rte_pktmbuf_trim(runt, runt->pkt_len - 5);
	port_send(1, arp);
	port_send(1, runt);
	assert_int_equal(port_consume(port_poll(0), &psn), LBV_ROCE_NOT_ROCE);
	assert_int_equal(port_consume(port_poll(0), &psn), LBV_ROCE_SHORT);
	assert_int_equal(port_xstat("rx_not_roce_packets"), 2);
}

static void
a_full_ring_pushes_back(void **state __rte_unused)
{
	struct rte_mbuf *frames[PORT_RING + 3];

	port_open("", 2);
	for (uint32_t i = 0; i < RTE_DIM(frames); i++)
		frames[i] = port_frame(i == PORT_RING + 2, i, 8);
	assert_int_equal(rte_eth_tx_burst(port_id, 0, frames, RTE_DIM(frames)), PORT_RING);
	assert_int_equal(rte_eth_tx_burst(port_id, 0, frames + PORT_RING, 3), 0);
	assert_null(port_poll(1));
	assert_int_equal(port_xstat("tx_ring_full"), 2);

	assert_int_equal(port_receive(0), 0);
	assert_int_equal(port_receive(0), 1);
	assert_int_equal(rte_eth_tx_burst(port_id, 0, frames + PORT_RING, 3), 3);
	for (uint32_t i = 2; i < PORT_RING + 2; i++)
		assert_int_equal(port_receive(0), i);
	assert_int_equal(port_receive(1), PORT_RING + 2);
	assert_int_equal(port_stats().opackets, RTE_DIM(frames));
	assert_int_equal(port_stats().oerrors, 0);
}

static void
senders_take_turns(void **state __rte_unused)
{
	port_open("", 2);
	for (uint32_t i = 0; i < 8; i++)
		port_send(i / 4, port_frame(0, i, 0));
	for (uint32_t i = 0; i < 8; i++)
		assert_int_equal(port_receive(0), i % 2 * 4 + i / 2);
}

#define FRAMES_PER_THREAD 4000

/* The queue is the PSN's lowest bit. */
static void *
send_many(void *queue_pointer)
{
	uint16_t queue = *(uint16_t *)queue_pointer;

	for (uint32_t i = 0; i < FRAMES_PER_THREAD; i++) {
		struct rte_mbuf *frame = port_frame(0, 2 * i + queue, 16);

		while (rte_eth_tx_burst(port_id, queue, &frame, 1) == 0)
			sched_yield();
	}
	return NULL;
}

static void
concurrent_senders_lose_nothing(void **state __rte_unused)
{
	uint16_t queues[] = {0, 1};
	uint32_t next[] = {0, 1};
	pthread_t threads[2];

	port_open("", 2);
	for (size_t i = 0; i < RTE_DIM(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, send_many, &queues[i]), 0);
	for (uint32_t i = 0; i < 2 * FRAMES_PER_THREAD; i++) {
		uint32_t psn;

		if (port_count(0) == 0)
			sched_yield();
		psn = port_receive(0);
		assert_int_equal(psn, next[psn % 2]);
		next[psn % 2] += 2;
	}
	for (size_t i = 0; i < RTE_DIM(threads); i++)
		assert_int_equal(pthread_join(threads[i], NULL), 0);
}

/* Send an RC send with one byte changed, take it back, and return its length. */
static uint32_t
loop_changed(uint32_t offset, uint8_t value, bool seal)
{
	struct rte_mbuf *frame = port_frame(0, 0, 4);
	uint8_t *bytes = rte_pktmbuf_mtod(frame, uint8_t *);
	uint32_t length = frame->pkt_len;

	bytes[offset] = value;
	if (seal)
		lbv_roce_seal(bytes, length);
	port_send(0, frame);
	assert_ptr_equal(port_poll(0), frame);
	rte_pktmbuf_free(frame);
	return length;
}

static void
frames_are_counted_by_opcode(void **state __rte_unused)
{
	const uint32_t opcode = 42, payload = 54;
	uint32_t bytes = 0;

	port_open("", 1);
	bytes += loop_changed(opcode, RC_ACK, true);
	bytes += loop_changed(opcode, RC_ACK, true);
	bytes += loop_changed(opcode, 0x24, true);
	bytes += loop_changed(opcode, 0x15, true);
	bytes += loop_changed(payload, 0, false);
	assert_int_equal(port_xstat("rx_rc_ack_packets"), 2);
	assert_int_equal(port_xstat("rx_uc_send_only_packets"), 1);
	assert_int_equal(port_xstat("rx_unknown_opcode_packets"), 1);
	assert_int_equal(port_xstat("rx_icrc_errors"), 1);
	assert_int_equal(port_xstat("rx_rc_send_only_packets"), 0);
	assert_int_equal(port_stats().ipackets, 5);
	assert_int_equal(port_xstat("rx_good_bytes"), bytes);
	assert_int_equal(port_xstat("tx_good_bytes"), bytes);

	lbv_switch_reset_counters(port_switch);
	loop_changed(opcode, RC_ACK, true);
	assert_int_equal(port_xstat("rx_rc_ack_packets"), 1);
	assert_int_equal(port_xstat("tx_good_packets"), 1);
}

static void
the_icrc_check_can_be_switched_off(void **state __rte_unused)
{
	port_open("check_icrc=0", 1);
	loop_changed(54, 0, false);
	assert_int_equal(port_xstat("rx_icrc_errors"), 0);
	assert_int_equal(port_xstat("rx_rc_send_only_packets"), 1);
}

static void
a_burst_is_counted_frame_by_frame(void **state __rte_unused)
{
	struct rte_mbuf *frames[8];

	port_open("check_icrc=0", 1);
	for (uint32_t i = 0; i < RTE_DIM(frames); i++)
		frames[i] = port_frame(0, i * CARRIERS, 4);
	rte_pktmbuf_mtod(frames[3], uint8_t *)[42] = RC_ACK;
	frames[5] = port_split(frames[5], 20);
	assert_int_equal(rte_pktmbuf_trim(frames[7], 1), 0);
	assert_int_equal(rte_eth_tx_burst(port_id, 0, frames, RTE_DIM(frames)), RTE_DIM(frames));
	assert_int_equal(rte_eth_rx_burst(port_id, 0, frames, RTE_DIM(frames)), RTE_DIM(frames));
	rte_pktmbuf_free_bulk(frames, RTE_DIM(frames));
	assert_int_equal(port_xstat("rx_rc_send_only_packets"), 6);
	assert_int_equal(port_xstat("rx_rc_ack_packets"), 1);
	assert_int_equal(port_xstat("rx_not_roce_packets"), 1);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		port_test(frames_are_steered_by_destination_qp),
		port_test(other_frames_go_to_the_first_queue),
		port_test(a_full_ring_pushes_back),
		port_test(senders_take_turns),
		port_test(concurrent_senders_lose_nothing),
		port_test(frames_are_counted_by_opcode),
		port_test(the_icrc_check_can_be_switched_off),
		port_test(a_burst_is_counted_frame_by_frame),
	};

	return cmocka_run_group_tests_name("switch", tests, port_start_eal, port_stop_eal);
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <support/eal.h>

#include "port.h"

#define POOL_SIZE 1023

uint16_t port_id;
struct lbv_switch *port_switch;
struct rte_mempool *port_pool;

int
port_start_eal(void **state __rte_unused)
{
	test_eal_start();
	port_pool =
		rte_pktmbuf_pool_create("frames", POOL_SIZE, 0, 0,
					RTE_PKTMBUF_HEADROOM + LBV_ROCE_MAX_FRAME, SOCKET_ID_ANY);
	return port_pool != NULL ? 0 : -1;
}

int
port_stop_eal(void **state __rte_unused)
{
	rte_mempool_free(port_pool);
	test_eal_stop();
	return 0;
}

void
port_open(const char *devargs, uint16_t queues)
{
	const struct rte_eth_conf conf = {0};

	port_add(devargs);
	assert_int_equal(rte_eth_dev_configure(port_id, queues, queues, &conf), 0);
	for (uint16_t i = 0; i < queues; i++) {
		assert_int_equal(rte_eth_rx_queue_setup(port_id, i, PORT_RING, 0, NULL, port_pool),
				 0);
		assert_int_equal(rte_eth_tx_queue_setup(port_id, i, PORT_RING, 0, NULL), 0);
	}
	port_prepare_start();
	assert_int_equal(rte_eth_dev_start(port_id), 0);
}

int
port_close(void **state __rte_unused)
{
	port_remove();
	assert_int_equal(rte_mempool_in_use_count(port_pool), 0);
	return 0;
}

struct rte_eth_stats
port_stats(void)
{
	struct rte_eth_stats result;

	assert_int_equal(rte_eth_stats_get(port_id, &result), 0);
	return result;
}

struct rte_mbuf *
port_frame(uint32_t dest_qpn, uint32_t psn, uint32_t payload_length)
{
	struct lbv_roce_packet packet = sample_packet(RC_SEND_ONLY, payload_length);
	struct rte_mbuf *frame = rte_pktmbuf_alloc(port_pool);

	assert_non_null(frame);
	packet.dest_qpn = dest_qpn;
	packet.psn = psn;
	rte_pktmbuf_append(frame,
			   make_frame(psn % CARRIERS, &packet, rte_pktmbuf_mtod(frame, uint8_t *)));
	return frame;
}

struct rte_mbuf *
port_split(struct rte_mbuf *frame, uint16_t first_length)
{
	struct rte_mbuf *rest = rte_pktmbuf_copy(frame, port_pool, first_length, UINT32_MAX);

	assert_non_null(rest);
	assert_int_equal(rte_pktmbuf_trim(frame, rest->pkt_len), 0);
	assert_int_equal(rte_pktmbuf_chain(frame, rest), 0);
	return frame;
}

void
port_send(uint16_t queue, struct rte_mbuf *frame)
{
	assert_int_equal(rte_eth_tx_burst(port_id, queue, &frame, 1), 1);
}

struct rte_mbuf *
port_poll(uint16_t queue)
{
	struct rte_mbuf *frame;

	return rte_eth_rx_burst(port_id, queue, &frame, 1) == 1 ? frame : NULL;
}

enum lbv_roce_result
port_consume(struct rte_mbuf *frame, uint32_t *psn)
{
	uint8_t buffer[LBV_ROCE_MAX_FRAME];
	struct lbv_roce_frame parsed;
	enum lbv_roce_result result;

	assert_non_null(frame);
	assert_int_equal(frame->port, port_id);
	result = lbv_roce_parse(rte_pktmbuf_read(frame, 0, frame->pkt_len, buffer), frame->pkt_len,
				&parsed);
	if (result == LBV_ROCE_GOOD)
		*psn = parsed.packet.psn;
	rte_pktmbuf_free(frame);
	return result;
}

uint32_t
port_receive(uint16_t queue)
{
	uint64_t since_ns = 0;
	struct rte_mbuf *frame;
	uint32_t psn = 0;

	while ((frame = port_poll(queue)) == NULL)
		keep_waiting(&since_ns);
	assert_int_equal(port_consume(frame, &psn), LBV_ROCE_GOOD);
	return psn;
}

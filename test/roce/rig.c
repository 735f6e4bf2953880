/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <rte_cycles.h>
#include <rte_eal.h>
#include <rte_string_fns.h>

#include "rig.h"

#define POOL_SIZE 1023
#define DEADLINE_SECONDS 20

uint16_t rig_port;
struct lbv_switch *rig_switch;
struct rte_mempool *rig_pool;

int
rig_start_eal(void **state __rte_unused)
{
	char line[] = "test --no-pci --no-huge --no-shconf --no-telemetry -m 64 --log-level=error";
	char *words[16];
	int count = rte_strsplit(line, sizeof(line), words, RTE_DIM(words), ' ');

	if (rte_eal_init(count, words) < 0)
		return -1;
	rig_pool =
		rte_pktmbuf_pool_create("frames", POOL_SIZE, 0, 0,
					RTE_PKTMBUF_HEADROOM + LBV_ROCE_MAX_FRAME, SOCKET_ID_ANY);
	return rig_pool != NULL ? 0 : -1;
}

int
rig_stop_eal(void **state __rte_unused)
{
	rte_mempool_free(rig_pool);
	return rte_eal_cleanup();
}

void
rig_open(const char *devargs, uint16_t queues)
{
	const struct rte_eth_conf conf = {0};

	rig_add_port(devargs);
	assert_int_equal(rte_eth_dev_configure(rig_port, queues, queues, &conf), 0);
	for (uint16_t i = 0; i < queues; i++) {
		assert_int_equal(rte_eth_rx_queue_setup(rig_port, i, RIG_RING, 0, NULL, rig_pool),
				 0);
		assert_int_equal(rte_eth_tx_queue_setup(rig_port, i, RIG_RING, 0, NULL), 0);
	}
	rig_prepare_start();
	assert_int_equal(rte_eth_dev_start(rig_port), 0);
}

int
rig_close(void **state __rte_unused)
{
	rig_remove_port();
	assert_int_equal(rte_mempool_in_use_count(rig_pool), 0);
	return 0;
}

struct rte_eth_stats
rig_stats(void)
{
	struct rte_eth_stats result;

	assert_int_equal(rte_eth_stats_get(rig_port, &result), 0);
	return result;
}

struct rte_mbuf *
rig_frame(uint32_t dest_qpn, uint32_t psn, uint32_t payload_length)
{
	struct lbv_roce_packet packet = sample_packet(RC_SEND_ONLY, payload_length);
	struct rte_mbuf *frame = rte_pktmbuf_alloc(rig_pool);

	assert_non_null(frame);
	packet.dest_qpn = dest_qpn;
	packet.psn = psn;
	rte_pktmbuf_append(frame,
			   make_frame(psn % CARRIERS, &packet, rte_pktmbuf_mtod(frame, uint8_t *)));
	return frame;
}

struct rte_mbuf *
rig_split(struct rte_mbuf *frame, uint16_t first_length)
{
	struct rte_mbuf *rest = rte_pktmbuf_copy(frame, rig_pool, first_length, UINT32_MAX);

	assert_non_null(rest);
	assert_int_equal(rte_pktmbuf_trim(frame, rest->pkt_len), 0);
	assert_int_equal(rte_pktmbuf_chain(frame, rest), 0);
	return frame;
}

void
rig_send(uint16_t queue, struct rte_mbuf *frame)
{
	assert_int_equal(rte_eth_tx_burst(rig_port, queue, &frame, 1), 1);
}

struct rte_mbuf *
rig_poll(uint16_t queue)
{
	struct rte_mbuf *frame;

	return rte_eth_rx_burst(rig_port, queue, &frame, 1) == 1 ? frame : NULL;
}

enum lbv_roce_result
rig_consume(struct rte_mbuf *frame, uint32_t *psn)
{
	uint8_t buffer[LBV_ROCE_MAX_FRAME];
	struct lbv_roce_frame parsed;
	enum lbv_roce_result result;

	assert_non_null(frame);
	assert_int_equal(frame->port, rig_port);
	result = lbv_roce_parse(rte_pktmbuf_read(frame, 0, frame->pkt_len, buffer), frame->pkt_len,
				&parsed);
	if (result == LBV_ROCE_GOOD)
		*psn = parsed.packet.psn;
	rte_pktmbuf_free(frame);
	return result;
}

uint32_t
rig_receive(uint16_t queue)
{
	uint64_t deadline = rte_get_timer_cycles() + DEADLINE_SECONDS * rte_get_timer_hz();
	struct rte_mbuf *frame;
	uint32_t psn = 0;

	while ((frame = rig_poll(queue)) == NULL)
		assert_true(rte_get_timer_cycles() < deadline);
	assert_int_equal(rig_consume(frame, &psn), LBV_ROCE_GOOD);
	return psn;
}

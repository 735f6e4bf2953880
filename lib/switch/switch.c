/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Setting a switch up, and changing it. */

#include <errno.h>

#include "frame.h"
#include "switch_pvt.h"

struct lbv_switch *
lbv_switch_create(uint16_t port_id, const struct lbv_switch_args *args)
{
	struct lbv_switch *sw = rte_zmalloc("lbv_switch", sizeof(*sw), 0);

	if (sw == NULL)
		return NULL;
	sw->port_id = port_id;
	sw->check_icrc = args->check_icrc;
	rte_spinlock_init(&sw->faults_lock);
	lbv_switch_set_faults(sw, &args->faults);
	lbv_switch_set_mtu(sw, LBV_SWITCH_MAX_MTU);
	return sw;
}

void
lbv_switch_destroy(struct lbv_switch *sw)
{
	if (sw == NULL)
		return;
	lbv_switch_stop(sw);
	for (uint16_t i = 0; i < LBV_SWITCH_MAX_QUEUES; i++) {
		lbv_switch_rx_release(sw, i);
		lbv_switch_tx_release(sw, i);
	}
	rte_free(sw);
}

struct rte_ether_addr
lbv_switch_mac(const struct lbv_switch *sw)
{
	return (struct rte_ether_addr){{RTE_ETHER_LOCAL_ADMIN_ADDR, 'l', 'b', 'v', sw->port_id >> 8,
					sw->port_id & UINT8_MAX}};
}

void *
lbv_switch_rx_setup(struct lbv_switch *sw, uint16_t index, uint16_t descriptors, int socket,
		    struct rte_mempool *pool)
{
	struct rx_queue *queue = rte_zmalloc_socket("lbv_switch_rx", sizeof(*queue), 0, socket);

	if (queue == NULL)
		return NULL;
	queue->sw = sw;
	queue->index = index;
	queue->lane_size = descriptors;
	queue->socket = socket;
	if (lbv_injector_init(&queue->injector, descriptors, pool, &queue->counters, socket) < 0) {
		rte_free(queue);
		return NULL;
	}
	sw->rx_queues[index] = queue;
	return queue;
}

void *
lbv_switch_tx_setup(struct lbv_switch *sw, uint16_t index, int socket)
{
	struct tx_queue *queue = rte_zmalloc_socket("lbv_switch_tx", sizeof(*queue), 0, socket);

	if (queue == NULL)
		return NULL;
	queue->sw = sw;
	queue->index = index;
	sw->tx_queues[index] = queue;
	return queue;
}

void *
lbv_switch_tx_queue(const struct lbv_switch *sw, uint16_t index)
{
	return sw->tx_queues[index];
}

void *
lbv_switch_rx_queue(const struct lbv_switch *sw, uint16_t index)
{
	return sw->rx_queues[index];
}

struct rte_mempool *
lbv_switch_rx_describe(const void *rx_queue, uint16_t *descriptors)
{
	const struct rx_queue *queue = rx_queue;

	*descriptors = queue->lane_size;
	return queue->injector.pool;
}

void
lbv_switch_rx_release(struct lbv_switch *sw, uint16_t index)
{
	struct rx_queue *queue = sw->rx_queues[index];

	sw->rx_queues[index] = NULL;
	if (queue != NULL)
		rte_free(queue->injector.line);
	rte_free(queue);
}

void
lbv_switch_tx_release(struct lbv_switch *sw, uint16_t index)
{
	rte_free(sw->tx_queues[index]);
	sw->tx_queues[index] = NULL;
}

static int
lay_lane(struct tx_queue *sender, struct rx_queue *receiver)
{
	struct rte_ring *lane;

	if (sender == NULL || receiver == NULL)
		return -EINVAL;
	lane = lbv_frame_ring_create(receiver->lane_size, RING_F_SP_ENQ, receiver->socket);
	if (lane == NULL)
		return -ENOMEM;
	receiver->lanes[receiver->lane_count++] = lane;
	sender->lanes[sender->lane_count++] = lane;
	return 0;
}

int
lbv_switch_start(struct lbv_switch *sw, uint16_t nb_rx_queues, uint16_t nb_tx_queues)
{
	int ret = nb_rx_queues > 0 && nb_tx_queues > 0 ? 0 : -EINVAL;

	for (uint16_t rx = 0; ret == 0 && rx < nb_rx_queues; rx++)
		for (uint16_t tx = 0; ret == 0 && tx < nb_tx_queues; tx++)
			ret = lay_lane(sw->tx_queues[tx], sw->rx_queues[rx]);
	if (ret < 0)
		lbv_switch_stop(sw);
	return ret;
}

int
lbv_switch_start_inline(struct lbv_switch *sw, uint16_t nb_queues, uint16_t descriptors,
			struct rte_mempool *pool)
{
	for (uint16_t i = 0; i < nb_queues; i++) {
		struct rx_queue *rx = lbv_switch_rx_setup(sw, i, descriptors, SOCKET_ID_ANY, pool);

		if (lay_lane(lbv_switch_tx_setup(sw, i, SOCKET_ID_ANY), rx) < 0)
			return -ENOMEM;
		rx->injector.roce_only = true;
	}
	lbv_switch_set_link(sw, true);
	return 0;
}

static void
stop_rx_queue(struct rx_queue *queue)
{
	while (queue->lane_count > 0) {
		struct rte_ring *lane = queue->lanes[--queue->lane_count];
		void *frame;

		while (rte_ring_sc_dequeue(lane, &frame) == 0)
			rte_pktmbuf_free(frame);
		rte_free(lane);
	}
	queue->next_lane = 0;
	lbv_injector_purge(&queue->injector);
}

void
lbv_switch_stop(struct lbv_switch *sw)
{
	lbv_switch_set_link(sw, false);
	for (uint16_t i = 0; i < LBV_SWITCH_MAX_QUEUES; i++) {
		if (sw->tx_queues[i] != NULL)
			sw->tx_queues[i]->lane_count = 0;
		if (sw->rx_queues[i] != NULL)
			stop_rx_queue(sw->rx_queues[i]);
	}
	lbv_links_free(sw->links);
	sw->links = NULL;
}

void
lbv_switch_set_link(struct lbv_switch *sw, bool up)
{
	__atomic_store_n(&sw->link_up, up, __ATOMIC_RELAXED);
}

void
lbv_switch_set_mtu(struct lbv_switch *sw, uint16_t mtu)
{
	__atomic_store_n(&sw->max_frame, mtu + LBV_SWITCH_FRAME_OVERHEAD, __ATOMIC_RELAXED);
}

void
lbv_switch_set_faults(struct lbv_switch *sw, const struct lbv_switch_faults *faults)
{
	rte_spinlock_lock(&sw->faults_lock);
	sw->faults = *faults;
	__atomic_store_n(&sw->faults_version, sw->faults_version + 1, __ATOMIC_RELAXED);
	rte_spinlock_unlock(&sw->faults_lock);
}

struct lbv_switch_faults
lbv_switch_get_faults(struct lbv_switch *sw)
{
	struct lbv_switch_faults faults;

	rte_spinlock_lock(&sw->faults_lock);
	faults = sw->faults;
	rte_spinlock_unlock(&sw->faults_lock);
	return faults;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>

#include <rte_malloc.h>

#include "port.h"

int
lbv_loopback_rx_setup(struct rte_eth_dev *dev, uint16_t index, uint16_t descriptors,
		      unsigned int socket, const struct rte_eth_rxconf *conf __rte_unused,
		      struct rte_mempool *pool)
{
	struct rx_queue *queue =
		rte_zmalloc_socket("loopback_roce_rx", sizeof(*queue), 0, (int)socket);

	if (queue == NULL)
		return -ENOMEM;
	queue->port = dev->data->dev_private;
	queue->index = index;
	queue->lane_size = descriptors;
	queue->socket = (int)socket;
	if (lbv_injector_init(&queue->injector, descriptors, pool, &queue->counters,
			      queue->socket) < 0) {
		rte_free(queue);
		return -ENOMEM;
	}
	dev->data->rx_queues[index] = queue;
	return 0;
}

int
lbv_loopback_tx_setup(struct rte_eth_dev *dev, uint16_t index, uint16_t descriptors __rte_unused,
		      unsigned int socket, const struct rte_eth_txconf *conf __rte_unused)
{
	struct tx_queue *queue =
		rte_zmalloc_socket("loopback_roce_tx", sizeof(*queue), 0, (int)socket);

	if (queue == NULL)
		return -ENOMEM;
	queue->port = dev->data->dev_private;
	dev->data->tx_queues[index] = queue;
	return 0;
}

void
lbv_loopback_rx_release(struct rte_eth_dev *dev, uint16_t index)
{
	struct rx_queue *queue = dev->data->rx_queues[index];

	if (queue != NULL)
		lbv_injector_fini(&queue->injector);
	rte_free(queue);
	dev->data->rx_queues[index] = NULL;
}

void
lbv_loopback_tx_release(struct rte_eth_dev *dev, uint16_t index)
{
	rte_free(dev->data->tx_queues[index]);
	dev->data->tx_queues[index] = NULL;
}

/* Not rte_ring_create(), which would use up a memzone for each pair of queues. */
static struct rte_ring *
create_lane(unsigned int size, int socket)
{
	ssize_t bytes = rte_ring_get_memsize(rte_align32pow2(size + 1));
	struct rte_ring *lane = rte_malloc_socket("loopback_roce_lane", bytes, 0, socket);

	if (lane != NULL && rte_ring_init(lane, "loopback_roce_lane", size,
					  RING_F_SP_ENQ | RING_F_SC_DEQ | RING_F_EXACT_SZ) < 0) {
		rte_free(lane);
		return NULL;
	}
	return lane;
}

static void
destroy_lane(struct rte_ring *lane)
{
	void *frame;

	while (rte_ring_sc_dequeue(lane, &frame) == 0)
		rte_pktmbuf_free(frame);
	rte_free(lane);
}

static int
start_rx_queue(struct rte_eth_dev_data *data, struct rx_queue *queue)
{
	queue->next_lane = 0;
	for (uint16_t i = 0; i < data->nb_tx_queues; i++) {
		struct tx_queue *sender = data->tx_queues[i];
		struct rte_ring *lane = create_lane(queue->lane_size, queue->socket);

		if (lane == NULL)
			return -ENOMEM;
		queue->lanes[queue->lane_count++] = lane;
		sender->lanes[sender->lane_count++] = lane;
	}
	return 0;
}

int
lbv_loopback_start_queues(struct rte_eth_dev_data *data)
{
	for (uint16_t i = 0; i < data->nb_rx_queues; i++) {
		if (start_rx_queue(data, data->rx_queues[i]) < 0) {
			lbv_loopback_stop_queues(data);
			return -ENOMEM;
		}
		data->rx_queue_state[i] = RTE_ETH_QUEUE_STATE_STARTED;
	}
	for (uint16_t i = 0; i < data->nb_tx_queues; i++)
		data->tx_queue_state[i] = RTE_ETH_QUEUE_STATE_STARTED;
	return 0;
}

void
lbv_loopback_stop_queues(struct rte_eth_dev_data *data)
{
	for (uint16_t i = 0; i < data->nb_tx_queues; i++) {
		struct tx_queue *queue = data->tx_queues[i];

		queue->lane_count = 0;
		data->tx_queue_state[i] = RTE_ETH_QUEUE_STATE_STOPPED;
	}
	for (uint16_t i = 0; i < data->nb_rx_queues; i++) {
		struct rx_queue *queue = data->rx_queues[i];

		while (queue->lane_count > 0)
			destroy_lane(queue->lanes[--queue->lane_count]);
		lbv_injector_purge(&queue->injector);
		data->rx_queue_state[i] = RTE_ETH_QUEUE_STATE_STOPPED;
	}
}

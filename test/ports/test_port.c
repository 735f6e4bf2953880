/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <unistd.h>

#include <rte_bus_vdev.h>
#include <rte_eth_ring.h>

#include <support/rig.h>
#include <switch/frame.h>

#include "test_port.h"

#define MOST_KEPT 8191
#define FRAME_OVERHEAD (RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN)

/* NOLINTBEGIN(bugprone-reserved-identifier) */
#define REAL(call) __real_rte_eth_##call
#define WRAP(call)                                                           \
	typeof(rte_eth_##call) __real_rte_eth_##call, __wrap_rte_eth_##call; \
	int __wrap_rte_eth_##call
/* NOLINTEND(bugprone-reserved-identifier) */

static struct test_port port = {.id = RTE_MAX_ETHPORTS};
static const struct behaviour *const does = &port.behaviour;
static struct rte_ring *arriving, *filled, *sent[TEST_PORT_QUEUES];
static const struct rte_eth_rxtx_callback *tx_callbacks[TEST_PORT_QUEUES];
static unsigned int pools_before;

static void
count_pool(struct rte_mempool *pool __rte_unused, void *count)
{
	++*(unsigned int *)count;
}

static unsigned int
count_pools(void)
{
	unsigned int count = 0;

	rte_mempool_walk(count_pool, &count);
	return count;
}

static void
free_all_but(struct rte_ring *ring, unsigned int kept)
{
	void *frame;

	while (rte_ring_count(ring) > kept && rte_ring_dequeue(ring, &frame) == 0)
		rte_pktmbuf_free(frame);
}

/* Only a burst that needs their places frees the oldest. */
static uint16_t
before_sending(uint16_t id __rte_unused, uint16_t queue, struct rte_mbuf **frames __rte_unused,
	       uint16_t count, void *arg __rte_unused)
{
	const unsigned int size = does->tx_kept ?: port.tx_ring;

	count = RTE_MIN((unsigned int)count, size);
	free_all_but(sent[queue], size - count);
	return count;
}

WRAP(dev_info_get)(uint16_t id, struct rte_eth_dev_info *info)
{
	int ret = REAL(dev_info_get)(id, info);

	if (ret < 0 || id != port.id)
		return ret;
	info->driver_name = does->driver;
	info->max_rx_pktlen = does->longest_frame;
	info->max_mtu = does->longest_frame - FRAME_OVERHEAD;
	info->flow_type_rss_offloads = does->umem_fill == 0 ? RTE_ETH_RSS_UDP : 0;
	info->default_rxportconf.ring_size = does->preferred_rx_ring;
	return 0;
}

WRAP(dev_configure)(uint16_t id, uint16_t rx, uint16_t tx, const struct rte_eth_conf *conf)
{
	if (id != port.id)
		return REAL(dev_configure)(id, rx, tx, conf);
	if ((does->only_power_of_two_queues && !rte_is_power_of_2(rx)) ||
	    conf->rxmode.mtu + FRAME_OVERHEAD > does->longest_frame)
		return -EINVAL;
	port.nb_queues = rx;
	port.configured_mtu = conf->rxmode.mtu;
	return REAL(dev_configure)(id, rx, tx, &(struct rte_eth_conf){0});
}

WRAP(dev_set_mtu)(uint16_t id, uint16_t mtu)
{
	if (id != port.id)
		return REAL(dev_set_mtu)(id, mtu);
	if (port.nb_queues == 0 || (does->refuses_jumbo_frames && mtu > RTE_ETHER_MTU))
		return -EINVAL;
	port.set_mtu = mtu;
	return 0;
}

WRAP(dev_adjust_nb_rx_tx_desc)(uint16_t id, uint16_t *rx, uint16_t *tx)
{
	if (id == port.id) {
		*tx = RTE_MAX(*tx, does->least_tx_ring);
		port.tx_ring = *tx;
	}
	return REAL(dev_adjust_nb_rx_tx_desc)(id, rx, tx);
}

static void
check_place(struct rte_mempool *pool, void *fits, void *object, unsigned int index __rte_unused)
{
	const size_t size = pool->header_size + pool->elt_size + pool->trailer_size;
	const size_t offset = RTE_PTR_DIFF(object, STAILQ_FIRST(&pool->mem_list)->addr);

	*(bool *)fits &= size <= (size_t)getpagesize() && offset < pool->populated_size * size;
}

WRAP(rx_queue_setup)
(uint16_t id, uint16_t queue, uint16_t descriptors, unsigned int socket,
 const struct rte_eth_rxconf *conf, struct rte_mempool *pool)
{
	bool fits = true;

	if (id != port.id)
		return REAL(rx_queue_setup)(id, queue, descriptors, socket, conf, pool);
	if (does->umem_fill != 0)
		rte_mempool_obj_iter(pool, check_place, &fits);
	if (!fits)
		return -EINVAL;
	for (unsigned int i = does->umem_fill ?: does->rx_rings * descriptors; i != 0; i--) {
		struct rte_mbuf *frame = rte_pktmbuf_alloc(pool);

		if (frame == NULL)
			return -ENOMEM;
		assert_int_equal(rte_ring_enqueue(filled, frame), 0);
	}
	/* It refills its ring as it receives. */
	assert_true(rte_mempool_avail_count(pool) >= 64);
	port.rx_room = rte_pktmbuf_data_room_size(pool) - RTE_PKTMBUF_HEADROOM;
	tx_callbacks[queue] = rte_eth_add_tx_callback(id, queue, before_sending, NULL);
	return REAL(rx_queue_setup)(id, queue, descriptors, socket, conf, pool);
}

WRAP(tx_done_cleanup)(uint16_t id, uint16_t queue, uint32_t most)
{
	unsigned int count;

	if (id != port.id || !does->has_tx_cleanup)
		return REAL(tx_done_cleanup)(id, queue, most);
	count = rte_ring_count(sent[queue]);
	free_all_but(sent[queue], 0);
	port.cleanups++;
	return (int)count;
}

static struct rte_ring *
create_ring(void)
{
	struct rte_ring *ring = lbv_frame_ring_create(MOST_KEPT, 0, SOCKET_ID_ANY);

	assert_non_null(ring);
	return ring;
}

struct test_port *
test_port_create(const struct behaviour *behaviour)
{
	struct rte_ring *rx[TEST_PORT_QUEUES];
	int id;

	pools_before = count_pools();
	arriving = create_ring();
	filled = create_ring();
	for (unsigned int i = 0; i < TEST_PORT_QUEUES; i++) {
		rx[i] = arriving;
		sent[i] = create_ring();
		tx_callbacks[i] = NULL;
	}
	id = rte_eth_from_rings("test", rx, TEST_PORT_QUEUES, sent, TEST_PORT_QUEUES, 0);
	assert_true(id >= 0);
	port = (struct test_port){id, *behaviour};
	return &port;
}

static void
find_pool(struct rte_mempool *pool, void *arg)
{
	struct rte_mempool **sought = arg;

	if (*sought == pool)
		*sought = NULL;
}

static void
release_ring(struct rte_ring *ring)
{
	void *frame;

	while (rte_ring_dequeue(ring, &frame) == 0) {
		struct rte_mempool *pool = ((struct rte_mbuf *)frame)->pool;

		assert_non_null(pool);
		rte_mempool_walk(find_pool, &pool);
		assert_null(pool);
		rte_pktmbuf_free(frame);
	}
	rte_free(ring);
}

void
test_port_close(void)
{
	release_ring(arriving);
	release_ring(filled);
	for (unsigned int i = 0; i < TEST_PORT_QUEUES; i++) {
		release_ring(sent[i]);
		if (tx_callbacks[i] != NULL)
			rte_eth_remove_tx_callback(port.id, i, tx_callbacks[i]);
		rte_free((void *)(uintptr_t)tx_callbacks[i]);
	}
	port.id = RTE_MAX_ETHPORTS;
	assert_int_equal(rte_vdev_uninit(TEST_PORT), 0);
	assert_int_equal(count_pools(), pools_before);
}

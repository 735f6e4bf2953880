/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* net_loopback_roce: a switch from lib/switch as an ethdev port. */

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include <bus_vdev_driver.h>
#include <ethdev_vdev.h>
#include <rte_log.h>
#include <rte_malloc.h>

#include <compat/dpdk.h>
#include <switch/links.h>

#include "faults.h"
#include "port.h"

#define MIN_DESCRIPTORS 8
#define MAX_DESCRIPTORS 32768
#define DEFAULT_DESCRIPTORS 1024

/* Secondary processes share it. */
struct port {
	struct lbv_switch *sw;
	bool unplugged; /* The link was set down. The control thread's alone. */
};

RTE_LOG_REGISTER(lbv_loopback_logtype, pmd.net.loopback_roce, NOTICE);

#define PORT_LOG(level, name, format, ...) \
	rte_log(RTE_LOG_##level, lbv_loopback_logtype, "%s: " format "\n", name, ##__VA_ARGS__)

static struct lbv_switch *
switch_of(const struct rte_eth_dev *dev)
{
	const struct port *port = dev->data->dev_private;

	return port->sw;
}

struct lbv_switch *
lbv_loopback_switch(uint16_t port_id)
{
	if (!rte_eth_dev_is_valid_port(port_id) ||
	    strcmp(rte_eth_devices[port_id].device->driver->name, LBV_LOOPBACK_DRIVER) != 0)
		return NULL;
	return switch_of(&rte_eth_devices[port_id]);
}

static int
get_info(struct rte_eth_dev *dev __rte_unused, struct rte_eth_dev_info *info)
{
	info->max_mac_addrs = 1;
	info->max_mtu = LBV_SWITCH_MAX_MTU;
	info->max_rx_pktlen = LBV_SWITCH_MAX_MTU + LBV_SWITCH_FRAME_OVERHEAD;
	info->max_rx_queues = LBV_SWITCH_MAX_QUEUES;
	info->max_tx_queues = LBV_SWITCH_MAX_QUEUES;
	info->rx_desc_lim.nb_min = MIN_DESCRIPTORS;
	info->rx_desc_lim.nb_max = MAX_DESCRIPTORS;
	info->default_rxportconf.ring_size = DEFAULT_DESCRIPTORS;
	info->rx_offload_capa = RTE_ETH_RX_OFFLOAD_SCATTER;
	info->tx_offload_capa = RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	return 0;
}

static int
set_mtu(struct rte_eth_dev *dev, uint16_t mtu)
{
	lbv_switch_set_mtu(switch_of(dev), mtu);
	return 0;
}

static int
configure(struct rte_eth_dev *dev)
{
	return set_mtu(dev, dev->data->mtu);
}

static void
publish_link(struct rte_eth_dev *dev, bool started)
{
	struct port *port = dev->data->dev_private;
	bool up = started && !port->unplugged;
	struct rte_eth_link link = {
		.link_speed = up ? RTE_ETH_SPEED_NUM_100G : RTE_ETH_SPEED_NUM_NONE,
		.link_duplex = RTE_ETH_LINK_FULL_DUPLEX,
		.link_autoneg = RTE_ETH_LINK_FIXED,
		.link_status = up ? RTE_ETH_LINK_UP : RTE_ETH_LINK_DOWN,
	};

	PORT_LOG(DEBUG, dev->data->name, "link %s", up ? "up" : "down");
	lbv_switch_set_link(port->sw, up);
	rte_eth_linkstatus_set(dev, &link);
}

/* ethdev requires it, but every change is published as it happens. */
static int
update_link(struct rte_eth_dev *dev __rte_unused, int wait __rte_unused)
{
	return 0;
}

static int
set_unplugged(struct rte_eth_dev *dev, bool unplugged)
{
	struct port *port = dev->data->dev_private;

	port->unplugged = unplugged;
	publish_link(dev, dev->data->dev_started);
	return 0;
}

static int
set_link_up(struct rte_eth_dev *dev)
{
	return set_unplugged(dev, false);
}

static int
set_link_down(struct rte_eth_dev *dev)
{
	return set_unplugged(dev, true);
}

/* Nothing is filtered by address, so it is enough that ethdev remembers it. */
static int
set_mac(struct rte_eth_dev *dev __rte_unused, struct rte_ether_addr *mac __rte_unused)
{
	return 0;
}

static int
set_up_rx_queue(struct rte_eth_dev *dev, uint16_t index, uint16_t descriptors, unsigned int socket,
		const struct rte_eth_rxconf *conf __rte_unused, struct rte_mempool *pool)
{
	dev->data->rx_queues[index] =
		lbv_switch_rx_setup(switch_of(dev), index, descriptors, (int)socket, pool);
	return dev->data->rx_queues[index] != NULL ? 0 : -ENOMEM;
}

static int
set_up_tx_queue(struct rte_eth_dev *dev, uint16_t index, uint16_t descriptors __rte_unused,
		unsigned int socket, const struct rte_eth_txconf *conf __rte_unused)
{
	dev->data->tx_queues[index] = lbv_switch_tx_setup(switch_of(dev), index, (int)socket);
	return dev->data->tx_queues[index] != NULL ? 0 : -ENOMEM;
}

static void
release_rx_queue(struct rte_eth_dev *dev, uint16_t index)
{
	lbv_switch_rx_release(switch_of(dev), index);
}

static void
release_tx_queue(struct rte_eth_dev *dev, uint16_t index)
{
	lbv_switch_tx_release(switch_of(dev), index);
}

static void
get_rx_queue_info(struct rte_eth_dev *dev, uint16_t index, struct rte_eth_rxq_info *info)
{
	info->mp = lbv_switch_rx_describe(dev->data->rx_queues[index], &info->nb_desc);
}

static lbv_eth_queue_count_t
count_rx_queue(void *queue)
{
	return lbv_switch_rx_count(queue);
}

static void
publish_started(struct rte_eth_dev *dev, bool started)
{
	uint8_t state = started ? RTE_ETH_QUEUE_STATE_STARTED : RTE_ETH_QUEUE_STATE_STOPPED;

	memset(dev->data->rx_queue_state, state, dev->data->nb_rx_queues);
	memset(dev->data->tx_queue_state, state, dev->data->nb_tx_queues);
	publish_link(dev, started);
}

static int
start(struct rte_eth_dev *dev)
{
	struct rte_eth_dev_data *data = dev->data;
	int ret = lbv_switch_start(switch_of(dev), data->nb_rx_queues, data->nb_tx_queues);

	if (ret < 0) {
		PORT_LOG(ERR, data->name, "%s",
			 ret == -EINVAL
				 ? "set up every queue, at least one each way, before starting"
				 : "out of memory: use fewer queues or receive descriptors");
		return ret;
	}
	PORT_LOG(INFO, data->name, "started with %u receive and %u transmit queues, MTU %u",
		 data->nb_rx_queues, data->nb_tx_queues, data->mtu);
	publish_started(dev, true);
	return 0;
}

static int
stop(struct rte_eth_dev *dev)
{
	publish_started(dev, false);
	lbv_switch_stop(switch_of(dev));
	dev->data->dev_started = 0;
	return 0;
}

static int
close_port(struct rte_eth_dev *dev)
{
	if (rte_eal_process_type() != RTE_PROC_PRIMARY)
		return 0;
	if (dev->data->dev_started)
		stop(dev);
	lbv_switch_destroy(switch_of(dev));
	return 0;
}

static int
get_stats(struct rte_eth_dev *dev, struct rte_eth_stats *stats, struct eth_queue_stats *queues)
{
	const struct lbv_switch *sw = switch_of(dev);

	stats->ipackets = lbv_switch_counter(sw, LBV_SWITCH_RX_PACKETS);
	stats->ibytes = lbv_switch_counter(sw, LBV_SWITCH_RX_BYTES);
	stats->rx_nombuf = lbv_switch_counter(sw, LBV_SWITCH_RX_NO_MBUF);
	stats->opackets = lbv_switch_counter(sw, LBV_SWITCH_TX_PACKETS);
	stats->obytes = lbv_switch_counter(sw, LBV_SWITCH_TX_BYTES);
	stats->oerrors = lbv_switch_counter(sw, LBV_SWITCH_TX_LINK_DOWN_DROPS) +
			 lbv_switch_counter(sw, LBV_SWITCH_TX_OVERSIZE_DROPS);
	for (uint16_t i = 0; queues != NULL && i < RTE_ETHDEV_QUEUE_STAT_CNTRS; i++) {
		queues->q_ipackets[i] = lbv_switch_queue_counter(sw, i, LBV_SWITCH_RX_PACKETS);
		queues->q_ibytes[i] = lbv_switch_queue_counter(sw, i, LBV_SWITCH_RX_BYTES);
		queues->q_opackets[i] = lbv_switch_queue_counter(sw, i, LBV_SWITCH_TX_PACKETS);
		queues->q_obytes[i] = lbv_switch_queue_counter(sw, i, LBV_SWITCH_TX_BYTES);
	}
	return 0;
}

LBV_ETH_STATS_GET(stats_get, get_stats)

static int
reset_stats(struct rte_eth_dev *dev)
{
	lbv_switch_reset_counters(switch_of(dev));
	return 0;
}

static int
get_xstats(struct rte_eth_dev *dev, struct rte_eth_xstat *xstats, unsigned int size)
{
	unsigned int id = 0;

	for (unsigned int counter = LBV_SWITCH_FIRST_XSTAT; counter < LBV_SWITCH_COUNTERS;
	     counter++) {
		if (!lbv_switch_counter_exists(counter))
			continue;
		if (xstats != NULL && id < size)
			xstats[id] = (struct rte_eth_xstat){
				id, lbv_switch_counter(switch_of(dev), counter)};
		id++;
	}
	return (int)id;
}

static int
get_xstat_names(struct rte_eth_dev *dev __rte_unused, struct rte_eth_xstat_name *names,
		unsigned int size)
{
	unsigned int id = 0;

	for (unsigned int counter = LBV_SWITCH_FIRST_XSTAT; counter < LBV_SWITCH_COUNTERS;
	     counter++) {
		if (!lbv_switch_counter_exists(counter))
			continue;
		if (names != NULL && id < size)
			lbv_switch_counter_name(counter, names[id].name, sizeof(names[id].name));
		id++;
	}
	return (int)id;
}

/* What any process may do. ethdev refuses a secondary process the rest, with ENOTSUP. */
#define COMMON_OPERATIONS                                                                      \
	.dev_infos_get = get_info, .dev_close = close_port, .link_update = update_link,        \
	.rxq_info_get = get_rx_queue_info, .stats_get = stats_get, .stats_reset = reset_stats, \
	.xstats_get = get_xstats, .xstats_get_names = get_xstat_names, .xstats_reset = reset_stats

static const struct eth_dev_ops secondary_operations = {COMMON_OPERATIONS};

static const struct eth_dev_ops operations = {
	COMMON_OPERATIONS,
	.dev_configure = configure,
	.dev_start = start,
	.dev_stop = stop,
	.dev_set_link_up = set_link_up,
	.dev_set_link_down = set_link_down,
	.mtu_set = set_mtu,
	.mac_addr_set = set_mac,
	.rx_queue_setup = set_up_rx_queue,
	.rx_queue_release = release_rx_queue,
	.tx_queue_setup = set_up_tx_queue,
	.tx_queue_release = release_tx_queue,
};

static void
offer_bursts(struct rte_eth_dev *dev)
{
	dev->rx_pkt_burst = lbv_switch_rx_burst;
	dev->tx_pkt_burst = lbv_switch_tx_burst;
}

static uint16_t
no_burst(void *queue __rte_unused, struct rte_mbuf **frames __rte_unused,
	 uint16_t count __rte_unused)
{
	return 0;
}

static int
attach_secondary(struct rte_vdev_device *vdev)
{
	struct rte_eth_dev *dev = rte_eth_dev_attach_secondary(rte_vdev_device_name(vdev));

	if (dev == NULL)
		return -ENODEV;
	dev->device = &vdev->device;
	dev->dev_ops = &secondary_operations;
	dev->rx_queue_count = count_rx_queue;
	if (lbv_switch_has_links(switch_of(dev)))
		dev->rx_pkt_burst = dev->tx_pkt_burst = no_burst;
	else
		offer_bursts(dev);
	PORT_LOG(INFO, dev->data->name, "attached to port %u of the primary process",
		 dev->data->port_id);
	rte_eth_dev_probing_finish(dev);
	return 0;
}

static int
init_port(struct rte_eth_dev *dev, const struct lbv_switch_args *args)
{
	struct rte_eth_dev_data *data = dev->data;
	struct port *port = data->dev_private;

	/* Releasing the port frees it. */
	data->mac_addrs = rte_zmalloc(data->name, sizeof(struct rte_ether_addr), 0);
	if (data->mac_addrs == NULL)
		return -ENOMEM;
	port->sw = lbv_switch_create(data->port_id, args);
	if (port->sw == NULL)
		return -ENOMEM;
	*data->mac_addrs = lbv_switch_mac(port->sw);
	data->promiscuous = 1;
	data->all_multicast = 1;
	data->dev_flags |= RTE_ETH_DEV_AUTOFILL_QUEUE_XSTATS;
	dev->dev_ops = &operations;
	dev->rx_queue_count = count_rx_queue;
	offer_bursts(dev);
	publish_link(dev, false);
	return 0;
}

static int
probe(struct rte_vdev_device *vdev)
{
	const char *name = rte_vdev_device_name(vdev);
	char error[LBV_SWITCH_ERROR_SIZE];
	struct lbv_switch_args args;
	struct rte_eth_dev *dev;

	if (rte_eal_process_type() != RTE_PROC_PRIMARY)
		return attach_secondary(vdev);
	if (lbv_switch_parse_devargs(rte_vdev_device_args(vdev), &args, error, sizeof(error))) {
		PORT_LOG(ERR, name, "%s", error);
		return -EINVAL;
	}
	dev = rte_eth_vdev_allocate(vdev, sizeof(struct port));
	if (dev == NULL)
		return -ENOMEM;
	if (init_port(dev, &args) < 0) {
		rte_eth_dev_release_port(dev);
		return -ENOMEM;
	}
	PORT_LOG(DEBUG, name, "port %u: drop=%g dup=%g reorder=%g corrupt=%g delay_us=%" PRIu64,
		 dev->data->port_id, args.faults.drop, args.faults.duplicate, args.faults.reorder,
		 args.faults.corrupt, args.faults.delay_us);
	rte_eth_dev_probing_finish(dev);
	return 0;
}

static int
remove_device(struct rte_vdev_device *vdev)
{
	struct rte_eth_dev *dev = rte_eth_dev_allocated(rte_vdev_device_name(vdev));

	if (dev == NULL) /* Closing the port has released it. */
		return 0;
	close_port(dev);
	return rte_eth_dev_release_port(dev);
}

static struct rte_vdev_driver driver = {
	.probe = probe,
	.remove = remove_device,
};

RTE_PMD_REGISTER_VDEV(net_loopback_roce, driver);
RTE_PMD_REGISTER_PARAM_STRING(net_loopback_roce, "drop=<0..1> dup=<0..1> reorder=<0..1> "
						 "corrupt=<0..1> delay_us=<int> seed=<int> "
						 "check_icrc=<0|1>");

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <string.h>

#include <bus_vdev_driver.h>
#include <ethdev_vdev.h>
#include <rte_log.h>
#include <rte_malloc.h>

#include "args.h"
#include "port.h"

#define MIN_DESCRIPTORS 8
#define MAX_DESCRIPTORS 32768
#define DEFAULT_DESCRIPTORS 1024

RTE_LOG_REGISTER(lbv_loopback_logtype, pmd.net.loopback_roce, NOTICE);

static void
log_error(const char *device, const char *message)
{
	rte_log(RTE_LOG_ERR, lbv_loopback_logtype, "%s: %s\n", device, message);
}

static int
get_info(struct rte_eth_dev *dev __rte_unused, struct rte_eth_dev_info *info)
{
	info->max_mac_addrs = 1;
	info->max_mtu = MAX_MTU;
	info->max_rx_pktlen = MAX_MTU + FRAME_OVERHEAD;
	info->max_rx_queues = MAX_QUEUES;
	info->max_tx_queues = MAX_QUEUES;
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
	struct port *port = dev->data->dev_private;

	__atomic_store_n(&port->max_frame, mtu + FRAME_OVERHEAD, __ATOMIC_RELAXED);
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

	__atomic_store_n(&port->link_up, up, __ATOMIC_RELAXED);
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

static bool
are_set_up(void *const *queues, uint16_t count)
{
	for (uint16_t i = 0; i < count; i++)
		if (queues[i] == NULL)
			return false;
	return count > 0;
}

static int
start(struct rte_eth_dev *dev)
{
	struct rte_eth_dev_data *data = dev->data;
	int ret;

	if (!are_set_up(data->rx_queues, data->nb_rx_queues) ||
	    !are_set_up(data->tx_queues, data->nb_tx_queues)) {
		log_error(data->name, "set up every queue, at least one each way, before starting");
		return -EINVAL;
	}
	ret = lbv_loopback_start_queues(data);
	if (ret < 0) {
		log_error(data->name, "out of memory: use fewer queues or receive descriptors");
		return ret;
	}
	publish_link(dev, true);
	return 0;
}

static int
stop(struct rte_eth_dev *dev)
{
	publish_link(dev, false);
	lbv_loopback_stop_queues(dev->data);
	dev->data->dev_started = 0;
	return 0;
}

static int
close_port(struct rte_eth_dev *dev)
{
	if (dev->data->dev_started)
		stop(dev);
	for (uint16_t i = 0; i < dev->data->nb_rx_queues; i++)
		lbv_loopback_rx_release(dev, i);
	for (uint16_t i = 0; i < dev->data->nb_tx_queues; i++)
		lbv_loopback_tx_release(dev, i);
	return 0;
}

LBV_ETH_STATS_GET(stats_get, lbv_loopback_stats_get)

static const struct eth_dev_ops operations = {
	.dev_infos_get = get_info,
	.dev_configure = configure,
	.dev_start = start,
	.dev_stop = stop,
	.dev_close = close_port,
	.dev_set_link_up = set_link_up,
	.dev_set_link_down = set_link_down,
	.link_update = update_link,
	.mtu_set = set_mtu,
	.mac_addr_set = set_mac,
	.rx_queue_setup = lbv_loopback_rx_setup,
	.rx_queue_release = lbv_loopback_rx_release,
	.tx_queue_setup = lbv_loopback_tx_setup,
	.tx_queue_release = lbv_loopback_tx_release,
	.stats_get = stats_get,
	.stats_reset = lbv_loopback_stats_reset,
	.xstats_get = lbv_loopback_xstats_get,
	.xstats_get_names = lbv_loopback_xstats_get_names,
	.xstats_reset = lbv_loopback_stats_reset,
};

static void
publish_faults(struct port *port, const struct lbv_loopback_faults *faults)
{
	rte_spinlock_lock(&port->faults_lock);
	port->faults = *faults;
	__atomic_store_n(&port->faults_version, port->faults_version + 1, __ATOMIC_RELAXED);
	rte_spinlock_unlock(&port->faults_lock);
}

static struct port *
find_port(uint16_t port_id)
{
	if (!rte_eth_dev_is_valid_port(port_id) ||
	    strcmp(rte_eth_devices[port_id].device->driver->name, LBV_LOOPBACK_DRIVER) != 0)
		return NULL;
	return rte_eth_devices[port_id].data->dev_private;
}

int
lbv_loopback_set_faults(uint16_t port_id, const struct lbv_loopback_faults *faults)
{
	struct port *port = find_port(port_id);

	if (port == NULL)
		return -ENODEV;
	if (!lbv_loopback_faults_are_valid(faults))
		return -EINVAL;
	publish_faults(port, faults);
	return 0;
}

int
lbv_loopback_get_faults(uint16_t port_id, struct lbv_loopback_faults *faults)
{
	struct port *port = find_port(port_id);

	if (port == NULL)
		return -ENODEV;
	rte_spinlock_lock(&port->faults_lock);
	*faults = port->faults;
	rte_spinlock_unlock(&port->faults_lock);
	return 0;
}

static void
init_port(struct rte_eth_dev *dev, const struct loopback_args *args)
{
	struct rte_eth_dev_data *data = dev->data;
	struct port *port = data->dev_private;

	port->id = data->port_id;
	port->check_icrc = args->check_icrc;
	rte_spinlock_init(&port->faults_lock);
	publish_faults(port, &args->faults);

	/* Locally administered, and the same in every run, so that captures can be compared. */
	*data->mac_addrs = (struct rte_ether_addr){
		{RTE_ETHER_LOCAL_ADMIN_ADDR, 'l', 'b', 'v', port->id >> 8, port->id & UINT8_MAX}};
	data->promiscuous = 1;
	data->all_multicast = 1;
	data->dev_flags |= RTE_ETH_DEV_AUTOFILL_QUEUE_XSTATS;
	dev->dev_ops = &operations;
	dev->rx_pkt_burst = lbv_loopback_rx_burst;
	dev->tx_pkt_burst = lbv_loopback_tx_burst;
	dev->rx_queue_count = lbv_loopback_rx_count;
	publish_link(dev, false);
}

static int
probe(struct rte_vdev_device *vdev)
{
	const char *name = rte_vdev_device_name(vdev);
	char error[LBV_LOOPBACK_ERROR_SIZE];
	struct loopback_args args;
	struct rte_eth_dev *dev;

	if (rte_eal_process_type() != RTE_PROC_PRIMARY) {
		log_error(name, "only the primary process can use this port");
		return -ENOTSUP;
	}
	if (lbv_loopback_parse_devargs(rte_vdev_device_args(vdev), &args, error, sizeof(error))) {
		log_error(name, error);
		return -EINVAL;
	}
	dev = rte_eth_vdev_allocate(vdev, sizeof(struct port));
	if (dev == NULL)
		return -ENOMEM;
	/* Releasing the port frees it. */
	dev->data->mac_addrs = rte_zmalloc(name, sizeof(struct rte_ether_addr), 0);
	if (dev->data->mac_addrs == NULL) {
		rte_eth_dev_release_port(dev);
		return -ENOMEM;
	}
	init_port(dev, &args);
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

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Giving an engine its links and each device's workers their ends, and taking both away. */

#include <stdlib.h>

#include <rte_string_fns.h>

#include <abi/gid.h>
#include <switch/frame.h>

#include "connection.h"
#include "sized.h"

#define DEFAULT_DESCRIPTORS 256
#define MAX_DESCRIPTORS 32768
#define SIGNAL_DESCRIPTORS 256
#define SIGNAL_SIZE 128
/* Frames from a port that may wait for one worker. */
#define INBOX_FRAMES 512

static int
check_config(const struct lbv_device *device, const struct lbv_wire_config *config)
{
	const union ibv_gid *own = &device->config.gid;
	unsigned int address_bits = lbv_gid_is_ipv4(own) ? 32 : 128;

	if (device->wire != NULL)
		return lbv_fail(EBUSY, "the device has a port already");
	if (device->index != 0)
		return lbv_fail(EINVAL, "an engine's devices share a wire; attach it to the first");
	if (config->mtu > IBV_MTU_4096)
		return lbv_fail(EINVAL, "MTU code %d is not one of IBV_MTU_256 to IBV_MTU_4096",
				config->mtu);
	if (config->recovery > LBV_RECOVERY_TIMEOUT)
		return lbv_fail(EINVAL, "recovery %d is not one of enum lbv_recovery_policy",
				config->recovery);
	if (config->tx_descriptors > MAX_DESCRIPTORS)
		return lbv_fail(EINVAL, "%u transmit descriptors are too many; the most is %d",
				config->tx_descriptors, MAX_DESCRIPTORS);
	if (config->prefix_length > address_bits)
		return lbv_fail(EINVAL, "a prefix of %u bits is longer than the address, %s",
				config->prefix_length, lbv_gid_text(own).text);
	if (!lbv_gid_is_zero(&config->gateway) &&
	    (lbv_gid_is_ipv4(&config->gateway) != lbv_gid_is_ipv4(own) ||
	     lbv_gid_is_multicast(&config->gateway) || lbv_gid_equal(&config->gateway, own)))
		return lbv_fail(EINVAL,
				"the gateway %s must be another host, of the IP version of %s",
				lbv_gid_text(&config->gateway).text, lbv_gid_text(own).text);
	return 0;
}

static int
choose_ports(struct lbv_device *device, const struct lbv_wire_config *config)
{
	struct lbv_link *links = device->wire->links;
	int ret = lbv_link_open(device, config, links);
	bool external = lbv_link_exists(&links[LBV_LINK_EXTERNAL]);

	if (ret < 0)
		return ret;
	if (external && lbv_gid_is_loopback(&device->config.gid))
		return lbv_fail(EINVAL, "the port %s needs an address other than %s; give --ip",
				config->port, lbv_gid_text(&device->config.gid).text);
	device->wire_only = config->wire_only || !external;
	if (device->wire_only && !lbv_link_exists(&links[LBV_LINK_LOOPBACK]))
		return lbv_link_create_loopback(&links[LBV_LINK_LOOPBACK]);
	return 0;
}

static bool
create_descriptors(struct lbv_descriptors *descriptors, uint32_t count, uint16_t frame_size)
{
	descriptors->pool = lbv_frame_pool_create(count, frame_size);
	descriptors->cache = rte_mempool_cache_create(
		RTE_MIN(count, (uint32_t)RTE_MEMPOOL_CACHE_MAX_SIZE), SOCKET_ID_ANY);
	return descriptors->pool != NULL && descriptors->cache != NULL;
}

static int
create_end(struct lbv_wire_worker *worker, struct lbv_link *link)
{
	const unsigned int index = worker->device->index;
	const uint32_t descriptors = worker->data.pool->size + worker->signals.pool->size;
	const struct lbv_engine *engine = worker->device->engine;
	const bool loopback = link->kind == LBV_LINK_LOOPBACK;
	struct lbv_link_end *end = &worker->ends[link->kind];

	end->link = link;
	end->queue = worker->id % link->nb_queues;
	end->mac = loopback ? lbv_switch_link_mac(link->mac, index) : link->mac;
	end->outbox = calloc(descriptors + LBV_HOST_BACKLOG, sizeof(struct rte_mbuf *));
	if (end->outbox == NULL)
		return -ENOMEM;
	if (index != 0)
		return 0;
	end->polls = worker->id < link->nb_queues;
	end->shared = loopback && engine->nb_devices > 1;
	/* A loopback loses nothing: there is room for every frame that can exist. */
	if (!link->steered)
		end->inbox = lbv_frame_ring_create(loopback ? engine->nb_workers * descriptors
							    : INBOX_FRAMES,
						   0, SOCKET_ID_ANY);
	return link->steered || end->inbox != NULL ? 0 : -ENOMEM;
}

static int
equip_worker(struct lbv_device *device, unsigned int id, uint32_t descriptors)
{
	/* Not cleared by hand: most pages of its lists are never touched. */
	struct lbv_wire_worker *wire = calloc(1, sizeof(*wire)), *first;
	struct lbv_link *links = device->wire->links;
	const uint32_t held = links[LBV_LINK_EXTERNAL].held;

	if (wire == NULL)
		return -ENOMEM;
	wire->device = device;
	wire->id = id;
	wire->paced = lbv_congestion_paces(&device->wire->congestion);
	wire->counters = &device->workers[id].counters;
	device->workers[id].wire = wire;
	first = device->engine->devices[0]->workers[id].wire;
	first->siblings[first->nb_siblings++] = wire;
	if (wire != first) {
		wire->data = first->data;
		wire->signals = first->signals;
		return create_end(wire, &links[LBV_LINK_LOOPBACK]);
	}
	if (!create_descriptors(&wire->data, descriptors + held, LBV_ROCE_MAX_FRAME) ||
	    !create_descriptors(&wire->signals, SIGNAL_DESCRIPTORS + held, SIGNAL_SIZE))
		return -ENOMEM;
	for (int kind = 0; kind < LBV_LINKS; kind++)
		if (lbv_link_exists(&links[kind]) && create_end(wire, &links[kind]) < 0)
			return -ENOMEM;
	return 0;
}

/* Without a loopback port, the other devices have no use for the wire. */
static int
equip_devices(const struct lbv_device *first, uint32_t descriptors)
{
	const struct lbv_engine *engine = first->engine;

	for (unsigned int i = 0; i < (first->wire_only ? engine->nb_devices : 1); i++) {
		struct lbv_device *device = engine->devices[i];

		device->wire = first->wire;
		device->wire_ops = &lbv_wire_ops;
		device->wire_only = first->wire_only;
		for (unsigned int id = 0; id < engine->nb_workers; id++)
			if (equip_worker(device, id, descriptors) < 0)
				return lbv_fail(ENOMEM,
						"out of EAL memory for the workers' frames; give "
						"more hugepages, or a larger -m");
	}
	return 0;
}

static void
free_descriptors(const struct lbv_wire *wire, struct lbv_descriptors *descriptors)
{
	rte_mempool_cache_free(descriptors->cache);
	lbv_link_free_pool(&wire->links[LBV_LINK_EXTERNAL], descriptors->pool);
}

static void
strip_worker(struct lbv_device *device, unsigned int id)
{
	struct lbv_wire_worker *wire = device->workers[id].wire;

	if (wire == NULL)
		return;
	for (int kind = 0; kind < LBV_LINKS; kind++) {
		rte_free(wire->ends[kind].inbox);
		free(wire->ends[kind].outbox);
	}
	if (device->index == 0) {
		free_descriptors(device->wire, &wire->signals);
		free_descriptors(device->wire, &wire->data);
	}
	free(wire);
	device->workers[id].wire = NULL;
}

static int
build_wire(struct lbv_device *device, const struct lbv_wire_config *config)
{
	uint32_t descriptors =
		config->tx_descriptors != 0 ? config->tx_descriptors : DEFAULT_DESCRIPTORS;
	struct lbv_wire *wire = device->wire;
	int ret = choose_ports(device, config);
	enum ibv_mtu mtu = config->mtu ?: device->config.mtu;

	lbv_faults_adopt(wire);
	if (ret == 0 && lbv_link_exists(&wire->links[LBV_LINK_EXTERNAL]))
		ret = lbv_link_fit_mtu(&wire->links[LBV_LINK_EXTERNAL], config->mtu, &mtu);
	for (int kind = 0; ret == 0 && kind < LBV_LINKS; kind++)
		if (lbv_link_exists(&wire->links[kind]))
			ret = lbv_link_start(&wire->links[kind], device->engine->nb_workers, mtu);
	if (ret == 0)
		ret = lbv_congestion_add_links(device);
	if (ret == 0)
		ret = equip_devices(device, descriptors);
	if (ret == 0 && config->faults != NULL && config->faults[0] != '\0')
		ret = lbv_wire_set_faults(device, config->faults);
	if (ret == 0 && (config->pcap != NULL || config->mirror != NULL))
		ret = lbv_capture_open(device, config, &wire->capture);
	/* Also those without a link, or the first would reject their connections. */
	for (unsigned int i = 0; ret == 0 && i < device->engine->nb_devices; i++)
		device->engine->devices[i]->config.mtu = mtu;
	return ret;
}

int
lbv_wire_create(struct lbv_device *device, const struct lbv_wire_config *config)
{
	int ret = check_config(device, config);
	struct lbv_wire *wire;

	if (ret < 0)
		return ret;
	wire = calloc(1, sizeof(*wire));
	if (wire == NULL)
		return lbv_fail(ENOMEM, "out of memory");
	for (int kind = 0; kind < LBV_LINKS; kind++)
		wire->links[kind] = (struct lbv_link){.port = LBV_WIRE_NO_PORT, .kind = kind};
	lbv_neighbours_init(&wire->neighbours, &device->config.gid, config->prefix_length,
			    &config->gateway);
	wire->recovery = config->recovery;
	device->wire = wire;
	ret = lbv_congestion_configure(&wire->congestion, config);
	if (ret == 0)
		ret = build_wire(device, config);
	if (ret < 0)
		lbv_wire_destroy(device);
	return ret;
}

void
lbv_wire_destroy(struct lbv_device *any)
{
	const struct lbv_engine *engine = any->engine;
	struct lbv_wire *wire = any->wire;

	if (wire == NULL)
		return;
	lbv_faults_restore(wire);
	lbv_switch_destroy(wire->external_faults.sw);
	for (int kind = 0; kind < LBV_LINKS; kind++)
		lbv_link_stop(&wire->links[kind]);
	for (unsigned int i = 0; i < engine->nb_devices; i++) {
		struct lbv_device *device = engine->devices[i];

		for (unsigned int id = 0; id < engine->nb_workers; id++)
			strip_worker(device, id);
		device->wire = NULL;
		device->wire_only = false;
	}
	lbv_link_free_pool(&wire->links[LBV_LINK_EXTERNAL], wire->external_faults.pool);
	for (int kind = 0; kind < LBV_LINKS; kind++)
		lbv_link_close(&wire->links[kind]);
	lbv_capture_close(wire->capture);
	free(wire);
}

void
lbv_wire_get_info_sized(struct lbv_device *device, struct lbv_wire_info *result, size_t size)
{
	LBV_AS_CONTROL(device);
	const struct lbv_wire *wire = device->wire;
	struct lbv_wire_info info = {LBV_WIRE_NO_PORT, LBV_WIRE_NO_PORT, ""};

	if (wire != NULL) {
		info.external_port = wire->links[LBV_LINK_EXTERNAL].port;
		lbv_link_get_name(&wire->links[LBV_LINK_EXTERNAL], info.port);
		info.loopback_port = wire->links[LBV_LINK_LOOPBACK].port;
		rte_strlcpy(info.faults, wire->faults, sizeof(info.faults));
		rte_strlcpy(info.link, wire->congestion.link_spec, sizeof(info.link));
		info.pcap_error = lbv_capture_error(wire->capture);
		info.cc = wire->congestion.control;
	}
	LBV_COPY_OUT(result, 0, size, info);
}

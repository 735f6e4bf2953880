/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Giving faults to the ports' switches, and reading their counters. */

#include <rte_string_fns.h>

#include "log_types.h"
#include "tx.h"

/* Copies of frames that may be on their way to or from the external port. */
#define COPIES 255

static int
parse(const char *spec, struct lbv_switch_faults *faults)
{
	const size_t most = RTE_SIZEOF_FIELD(struct lbv_wire, faults) - 1;
	char error[LBV_SWITCH_ERROR_SIZE];

	if (strlen(spec) > most)
		return lbv_fail(EINVAL, "the list of faults is longer than %zu characters", most);
	if (lbv_switch_parse_faults(spec, faults, error, sizeof(error)) < 0)
		return lbv_fail(EINVAL, "%s", error);
	return 0;
}

int
lbv_wire_check_faults(const char *spec)
{
	struct lbv_switch_faults faults;

	return parse(spec, &faults);
}

/* A queue has room for every frame that its worker can send. */
static int
add_external_switch(const struct lbv_device *first)
{
	const struct lbv_wire_worker *worker = first->workers[0].wire;
	const uint32_t frames = worker->data.pool->size + worker->signals.pool->size;
	struct lbv_external_faults *faults = &first->wire->external_faults;
	struct lbv_switch *sw = lbv_switch_create(first->wire->links[LBV_LINK_EXTERNAL].port,
						  &(struct lbv_switch_args){0});

	if (faults->pool == NULL)
		faults->pool = lbv_frame_pool_create(COPIES, LBV_ROCE_MAX_FRAME);
	if (sw == NULL || faults->pool == NULL ||
	    lbv_switch_start_inline(sw, first->engine->nb_workers * LBV_DIRECTIONS,
				    RTE_MIN(frames, (uint32_t)UINT16_MAX), faults->pool) < 0) {
		lbv_switch_destroy(sw);
		return lbv_fail(ENOMEM, "out of EAL memory for the faults; give more hugepages, or "
					"a larger -m");
	}
	faults->sw = sw;
	for (unsigned int id = 0; id < first->engine->nb_workers; id++)
		__atomic_store_n(&first->workers[id].wire->ends[LBV_LINK_EXTERNAL].has_faults, true,
				 __ATOMIC_RELEASE);
	return 0;
}

int
lbv_wire_set_faults(struct lbv_device *device, const char *spec)
{
	LBV_AS_CONTROL(device);
	const struct lbv_device *first = device->engine->devices[0];
	struct lbv_wire *wire = first->wire;
	struct lbv_switch_faults faults;
	const struct lbv_link *loopback;
	int ret = parse(spec, &faults);

	if (ret < 0)
		return ret;
	if (wire == NULL)
		return lbv_fail(EOPNOTSUPP, "faults need frames; start with --path wire or --port");
	loopback = &wire->links[LBV_LINK_LOOPBACK];
	if (lbv_link_exists(loopback) && loopback->sw == NULL)
		return lbv_fail(EOPNOTSUPP, "faults cannot reach a driver that is loaded with -d; "
					    "give them as its devargs");
	if (lbv_link_exists(&wire->links[LBV_LINK_EXTERNAL]) && wire->external_faults.sw == NULL &&
	    add_external_switch(first) < 0)
		return -ENOMEM;
	if (loopback->sw != NULL)
		lbv_switch_set_faults(loopback->sw, &faults);
	if (wire->external_faults.sw != NULL)
		lbv_switch_set_faults(wire->external_faults.sw, &faults);
	LBV_LOG(INFO, wire, "faults: %s", spec[0] != '\0' ? spec : "none");
	rte_strlcpy(wire->faults, spec, sizeof(wire->faults));
	__atomic_store_n(&wire->has_faults, spec[0] != '\0', __ATOMIC_RELAXED);
	return 0;
}

void
lbv_faults_adopt(struct lbv_wire *wire)
{
	struct lbv_switch *sw = wire->links[LBV_LINK_LOOPBACK].sw;

	if (sw == NULL)
		return;
	wire->port_faults = lbv_switch_get_faults(sw);
	lbv_switch_format_faults(&wire->port_faults, wire->faults, sizeof(wire->faults));
	wire->has_faults = wire->faults[0] != '\0';
}

void
lbv_faults_restore(const struct lbv_wire *wire)
{
	if (wire->links[LBV_LINK_LOOPBACK].sw != NULL)
		lbv_switch_set_faults(wire->links[LBV_LINK_LOOPBACK].sw, &wire->port_faults);
}

static uint16_t
queue_of(const struct lbv_wire_worker *worker, enum lbv_direction direction)
{
	return worker->id * LBV_DIRECTIONS + direction;
}

unsigned int
lbv_faults_pass(struct lbv_wire_worker *worker, enum lbv_direction direction,
		struct rte_mbuf **frames, uint16_t count, uint16_t room)
{
	const struct lbv_switch *sw = worker->device->wire->external_faults.sw;
	const uint16_t queue = queue_of(worker, direction);
	const uint16_t taken = lbv_switch_tx_burst(lbv_switch_tx_queue(sw, queue), frames, count);

	if (direction == LBV_INBOUND)
		LBV_COUNT(worker, rx_overruns, count - taken);
	else
		LBV_COUNT(worker, tx_drops, count - taken);
	lbv_tx_free(worker, frames + taken, count - taken);
	return lbv_switch_rx_burst(lbv_switch_rx_queue(sw, queue), frames, room);
}

static uint32_t
frames_held(const struct lbv_wire_worker *worker, enum lbv_direction direction)
{
	return lbv_switch_rx_count(lbv_switch_rx_queue(worker->device->wire->external_faults.sw,
						       queue_of(worker, direction)));
}

bool
lbv_faults_hold_frames(const struct lbv_wire_worker *worker)
{
	return lbv_end_has_faults(&worker->ends[LBV_LINK_EXTERNAL]) &&
	       frames_held(worker, LBV_INBOUND) + frames_held(worker, LBV_OUTBOUND) != 0;
}

static uint64_t
count_of(const struct lbv_switch *sw, unsigned int counter)
{
	return sw != NULL ? lbv_switch_counter(sw, counter) : 0;
}

void
lbv_wire_visit_switch_counters(struct lbv_device *device, lbv_wire_counter_fn *visit, void *arg)
{
	LBV_AS_CONTROL(device);
	const struct lbv_wire *wire = device->engine->devices[0]->wire;

	for (unsigned int counter = 0; counter < LBV_SWITCH_COUNTERS; counter++) {
		char name[RTE_ETH_XSTATS_NAME_SIZE];
		uint64_t sum = 0;

		if (!lbv_switch_counter_exists(counter))
			continue;
		if (wire != NULL)
			sum = count_of(wire->links[LBV_LINK_LOOPBACK].sw, counter) +
			      count_of(wire->external_faults.sw, counter);
		lbv_switch_counter_name(counter, name, sizeof(name));
		visit(name, sum, arg);
	}
}

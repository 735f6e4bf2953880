/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Only a worker writes its counters, so a reset remembers them instead of clearing them. */

#include "stats.h"
#include "sized.h"
#include "worker.h"

/* For a struct of counters alone. */
#define ADD_SINCE(sum, live, base) add_since(sum, live, base, sizeof(*(live)) / sizeof(uint64_t))

static void
add_since(void *sums, const void *live, const void *base, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t now = __atomic_load_n((const uint64_t *)live + i, __ATOMIC_RELAXED);
		uint64_t then = ((const uint64_t *)base)[i];

		((uint64_t *)sums)[i] += now > then ? now - then : 0;
	}
}

/* Since the worker was created. A sleep counts while it lasts. */
static struct lbv_worker_load
load_of(const struct lbv_worker *worker)
{
	uint64_t since = __atomic_load_n(&worker->asleep_since_tsc, __ATOMIC_RELAXED);
	struct lbv_worker_load load = {.idle_cycles = since != 0 ? rte_rdtsc() - since : 0};

	ADD_SINCE(&load, &worker->load, &(struct lbv_worker_load){0});
	return load;
}

static void
add_counters(struct lbv_stats *sums, const struct lbv_device_worker *worker)
{
	ADD_SINCE(sums, &worker->counters, &worker->counters_at_reset);
}

int
lbv_worker_stats_get_sized(struct lbv_device *device, unsigned int id,
			   struct lbv_worker_stats *result, size_t size, size_t counters_size)
{
	LBV_AS_CONTROL(device);
	const struct lbv_engine *engine = device->engine;
	struct lbv_worker_load now, load = {0};
	struct lbv_worker_stats stats;

	if (id >= engine->nb_workers)
		return lbv_fail(EINVAL, "there is no worker %u; the device has %u", id,
				engine->nb_workers);
	now = load_of(&engine->workers[id]);
	ADD_SINCE(&load, &now, &engine->workers[id].load_at_reset);
	stats = (struct lbv_worker_stats){.busy_cycles = load.busy_cycles,
					  .idle_cycles = load.idle_cycles,
					  .bursts = load.bursts,
					  .burst_items = load.burst_items,
					  .sleeps = load.sleeps};
	add_counters(&stats.counters, &device->workers[id]);
	LBV_COPY_OUT_NESTED(result, 0, size, stats, counters, counters_size);
	return 0;
}

void
lbv_stats_get_sized(struct lbv_device *device, struct lbv_stats *result, size_t size)
{
	LBV_AS_CONTROL(device);
	struct lbv_stats stats = {0};

	for (unsigned int id = 0; id < device->engine->nb_workers; id++)
		add_counters(&stats, &device->workers[id]);
	LBV_COPY_OUT(result, 0, size, stats);
}

static void
add_port_counters(struct lbv_port_counters *sums, const struct lbv_device_worker *worker)
{
	ADD_SINCE(sums, &worker->port, &worker->port_at_reset);
}

void
lbv_port_counters_sum(const struct lbv_device *device, struct lbv_port_counters *sums)
{
	*sums = (struct lbv_port_counters){0};
	for (unsigned int id = 0; id < device->engine->nb_workers; id++)
		add_port_counters(sums, &device->workers[id]);
}

void
lbv_stats_reset(struct lbv_device *device)
{
	LBV_AS_CONTROL(device);

	for (unsigned int id = 0; id < device->engine->nb_workers; id++) {
		struct lbv_worker *worker = &device->engine->workers[id];

		add_counters(&device->workers[id].counters_at_reset, &device->workers[id]);
		add_port_counters(&device->workers[id].port_at_reset, &device->workers[id]);
		worker->load_at_reset = load_of(worker);
	}
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "cm/cm.h"
#include "worker.h"

#define WORDS (sizeof(struct lbv_worker_stats) / sizeof(uint64_t))

/* Only a worker writes its counters, so a reset remembers them instead of clearing them. */
static void
read_worker(const struct lbv_worker *worker, struct lbv_worker_stats *stats)
{
	const uint64_t *live = (const uint64_t *)&worker->stats;
	const uint64_t *base = (const uint64_t *)&worker->stats_at_reset;
	uint64_t *words = (uint64_t *)stats;
	uint64_t since = __atomic_load_n(&worker->asleep_since_tsc, __ATOMIC_RELAXED);
	uint64_t now[WORDS];

	for (size_t i = 0; i < WORDS; i++)
		now[i] = __atomic_load_n(&live[i], __ATOMIC_RELAXED);
	/* A sleep counts while it lasts. */
	if (since != 0)
		now[offsetof(struct lbv_worker_stats, idle_cycles) / sizeof(uint64_t)] +=
			rte_rdtsc() - since;
	for (size_t i = 0; i < WORDS; i++)
		words[i] = now[i] > base[i] ? now[i] - base[i] : 0;
}

int
lbv_worker_stats_get(struct lbv_device *device, unsigned int worker, struct lbv_worker_stats *stats)
{
	LBV_AS_CONTROL(device);

	if (worker >= device->config.workers)
		return lbv_fail(EINVAL, "there is no worker %u; the device has %u", worker,
				device->config.workers);
	read_worker(&device->workers[worker], stats);
	return 0;
}

void
lbv_stats_get(struct lbv_device *device, struct lbv_stats *stats)
{
	LBV_AS_CONTROL(device);

	*stats = (struct lbv_stats){0};
	for (unsigned int i = 0; i < device->config.workers; i++) {
		struct lbv_worker_stats worker;

		read_worker(&device->workers[i], &worker);
#define ADD_COUNTER(name, meaning) stats->name += worker.counters.name;
		LBV_COUNTERS(ADD_COUNTER)
	}
}

void
lbv_stats_reset(struct lbv_device *device)
{
	LBV_AS_CONTROL(device);

	for (unsigned int i = 0; i < device->config.workers; i++) {
		struct lbv_worker *worker = &device->workers[i];
		struct lbv_worker_stats now;

		worker->stats_at_reset = (struct lbv_worker_stats){0};
		read_worker(worker, &now);
		worker->stats_at_reset = now;
	}
}

void
lbv_resources_from_counts(struct lbv_resources *resources, const uint32_t counts[LBV_OBJECT_TYPES])
{
	*resources = (struct lbv_resources){
		.context = counts[LBV_OBJECT_CONTEXT],
		.pd = counts[LBV_OBJECT_PD],
		.ah = counts[LBV_OBJECT_AH],
		.srq = counts[LBV_OBJECT_SRQ],
		.qp = counts[LBV_OBJECT_QP],
		.cq = counts[LBV_OBJECT_CQ],
		.mr = counts[LBV_OBJECT_MR],
		.mw = counts[LBV_OBJECT_MW],
		.channel = counts[LBV_OBJECT_CHANNEL],
		.xrcd = counts[LBV_OBJECT_XRCD],
	};
}

void
lbv_resources_get(struct lbv_device *device, struct lbv_resources *resources)
{
	LBV_AS_CONTROL(device);
	uint32_t counts[LBV_OBJECT_TYPES];

	for (int type = 0; type < LBV_OBJECT_TYPES; type++)
		counts[type] = device->pools[type].live;
	lbv_resources_from_counts(resources, counts);
	if (device->cm != NULL) {
		resources->cm_id = device->cm->nb_ids;
		resources->cm_listener = device->cm->nb_listeners;
	}
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "sched/worker.h"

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
lbv_resources_get(struct lbv_device *device, struct lbv_resources *resources)
{
	LBV_AS_CONTROL(device);
	const struct lbv_pool *pools = device->pools;

	*resources = (struct lbv_resources){
		.context = pools[LBV_OBJECT_CONTEXT].live,
		.pd = pools[LBV_OBJECT_PD].live,
		.ah = pools[LBV_OBJECT_AH].live,
		.srq = pools[LBV_OBJECT_SRQ].live,
		.qp = pools[LBV_OBJECT_QP].live,
		.cq = pools[LBV_OBJECT_CQ].live,
		.mr = pools[LBV_OBJECT_MR].live,
		.mw = pools[LBV_OBJECT_MW].live,
		.channel = pools[LBV_OBJECT_CHANNEL].live,
		.xrcd = pools[LBV_OBJECT_XRCD].live,
	};
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Creating, stopping and destroying the workers. */

#include <stdlib.h>

#include <ipc/doorbell.h>

#include "worker.h"

static int
init_worker(struct lbv_engine *engine, unsigned int id)
{
	struct lbv_worker *worker = &engine->workers[id];
	struct lbv_transport *transport = &worker->transport;

	worker->engine = engine;
	worker->id = id;
	transport->worker = id;
	transport->clock = &engine->clock;
	transport->retirements = UINT64_MAX; /* So the first turn starts with nothing looked up. */
	transport->copier.bounce = aligned_alloc(RTE_CACHE_LINE_SIZE, LBV_BOUNCE_SIZE);
	rte_rcu_qsbr_thread_register(engine->control.qsbr, id);
	worker->qp_timers = calloc(LBV_QP_SLOTS, sizeof(*worker->qp_timers));
	return transport->copier.bounce != NULL && worker->qp_timers != NULL ? 0 : -ENOMEM;
}

int
lbv_workers_create(struct lbv_engine *engine)
{
	int ret = 0;

	engine->workers = lbv_alloc_zeroed(engine->nb_workers * sizeof(*engine->workers));
	engine->doorbells = lbv_alloc_zeroed(engine->nb_workers * sizeof(*engine->doorbells));
	if (engine->workers == NULL || engine->doorbells == NULL)
		ret = -ENOMEM;
	for (unsigned int id = 0; ret == 0 && id < engine->nb_workers; id++)
		ret = init_worker(engine, id);
	return ret < 0 ? lbv_fail(ENOMEM, "out of memory for the workers") : 0;
}

void
lbv_workers_destroy(struct lbv_engine *engine)
{
	for (unsigned int id = 0; engine->workers != NULL && id < engine->nb_workers; id++) {
		free(engine->workers[id].qp_timers);
		free(engine->workers[id].transport.copier.bounce);
	}
	free(engine->doorbells);
	free(engine->workers);
}

void
lbv_device_stop(struct lbv_device *device)
{
	struct lbv_engine *engine = device->engine;
	int saved_errno = errno;

	lbv_control_stop(&engine->control);
	for (unsigned int worker = 0; worker < engine->nb_workers; worker++)
		lbv_wake_worker(engine->board, worker);
	errno = saved_errno;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <linux/membarrier.h>
#include <stdlib.h>
#include <time.h>

#include <abi/gid.h>
#include <ipc/doorbell.h>

#include "cm/cm.h"
#include "engine.h"
#include "path/wire/wire.h"
#include "sched/worker.h"
#include "server/server.h"

static uint64_t
monotonic_ns(void *arg __rte_unused)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static int
configure_engine(struct lbv_engine *engine, const struct lbv_device_config *config)
{
	engine->nb_workers = config->workers != 0 ? config->workers : 1;
	engine->idle = config->idle;
	engine->clock = (struct lbv_clock){config->clock != NULL ? config->clock : monotonic_ns,
					   config->clock_arg};
	if (config->workers > LBV_MAX_WORKERS)
		return lbv_fail(EINVAL, "%u workers are too many; the most is %d", config->workers,
				LBV_MAX_WORKERS);
	if (config->idle != LBV_IDLE_SLEEP && config->idle != LBV_IDLE_POLL)
		return lbv_fail(EINVAL,
				"idle policy %d is neither LBV_IDLE_SLEEP nor LBV_IDLE_POLL",
				config->idle);
	return 0;
}

static int
create_wake_board(struct lbv_engine *engine)
{
	long commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);

	engine->can_fence_clients =
		commands > 0 && (commands & MEMBARRIER_CMD_GLOBAL_EXPEDITED) != 0;
	engine->board_fd = lbv_sealed_memfd("lbverbs-wake", sizeof(*engine->board));
	/* Without the file the device can do all but listen. */
	if (engine->board_fd >= 0 || engine->board_fd == -EFBIG)
		engine->board = lbv_map_shared(engine->board_fd, 0, sizeof(*engine->board));
	return engine->board != NULL ? 0 : lbv_fail(ENOMEM, "cannot create shared memory");
}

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

static int
create_workers(struct lbv_engine *engine)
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

static void
destroy_workers(struct lbv_engine *engine)
{
	for (unsigned int id = 0; engine->workers != NULL && id < engine->nb_workers; id++) {
		free(engine->workers[id].qp_timers);
		free(engine->workers[id].transport.copier.bounce);
	}
	free(engine->doorbells);
	free(engine->workers);
}

int
lbv_engine_create(const struct lbv_device_config *config, struct lbv_engine **result)
{
	struct lbv_engine *engine = lbv_alloc_zeroed(sizeof(*engine));
	int ret;

	if (engine == NULL)
		return lbv_fail(ENOMEM, "out of memory");
	ret = configure_engine(engine, config != NULL ? config : &(struct lbv_device_config){0});
	if (ret < 0) {
		free(engine);
		return ret;
	}
	engine->board_fd = -1;
	ret = lbv_control_init(&engine->control, engine->nb_workers);
	if (ret == 0)
		ret = lbv_object_pools_init(engine);
	if (ret == 0)
		ret = create_wake_board(engine);
	if (ret == 0)
		ret = create_workers(engine);
	if (ret < 0)
		lbv_engine_destroy(engine);
	else
		*result = engine;
	return ret;
}

static int
configure_device(const struct lbv_engine *engine, struct lbv_device_config *config)
{
	const uint8_t loopback[] = {127, 0, 0, 1};

	config->workers = engine->nb_workers;
	config->idle = engine->idle;
	config->clock = engine->clock.read;
	config->clock_arg = engine->clock.arg;
	if (config->mtu == 0)
		config->mtu = IBV_MTU_4096;
	if (lbv_gid_is_zero(&config->gid))
		config->gid = lbv_gid_from_ipv4(loopback);
	if (config->mtu > IBV_MTU_4096)
		return lbv_fail(EINVAL, "MTU code %d is not one of IBV_MTU_256 to IBV_MTU_4096",
				config->mtu);
	if (lbv_gid_is_multicast(&config->gid))
		return lbv_fail(EINVAL, "%s is a multicast address, so it cannot be the device's",
				lbv_gid_text(&config->gid).text);
	return 0;
}

static void
destroy_device(struct lbv_device *device)
{
	LBV_AS_CONTROL(device);

	lbv_cm_destroy(device);
	lbv_device_close_contexts(device);
	lbv_wire_destroy(device);
	lbv_device_fini(device);
	free(device);
}

int
lbv_engine_add_device(struct lbv_engine *engine, const struct lbv_device_config *wanted,
		      struct lbv_device **result)
{
	struct lbv_device_config config = wanted != NULL ? *wanted : (struct lbv_device_config){0};
	int ret = configure_device(engine, &config);
	struct lbv_device *device;

	if (ret < 0)
		return ret;
	if (engine->nb_devices == LBV_MAX_DEVICES)
		return lbv_fail(ENOSPC, "an engine holds at most %d devices", LBV_MAX_DEVICES);
	device = lbv_alloc_zeroed(sizeof(*device));
	if (device == NULL)
		return lbv_fail(ENOMEM, "out of memory");
	ret = lbv_device_init(device, engine, &config);
	if (ret < 0) {
		destroy_device(device);
		return ret;
	}
	engine->devices[engine->nb_devices++] = device;
	*result = device;
	return 0;
}

void
lbv_engine_destroy(struct lbv_engine *engine)
{
	lbv_server_destroy(engine);
	/* A device's connection manager steps a worker to send its last messages. */
	for (; engine->nb_devices != 0; engine->nb_devices--)
		destroy_device(engine->devices[engine->nb_devices - 1]);
	destroy_workers(engine);
	if (engine->board != NULL)
		lbv_wake_board_unmap(engine->board);
	if (engine->board_fd >= 0)
		close(engine->board_fd);
	lbv_object_pools_fini(engine);
	lbv_control_fini(&engine->control);
	free(engine);
}

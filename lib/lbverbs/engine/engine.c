/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Putting an engine and its devices together, and taking them apart. */

#include <linux/membarrier.h>
#include <stdlib.h>
#include <time.h>

#include <abi/gid.h>
#include <ipc/doorbell.h>

#include "cm/cm.h"
#include "object/inject.h"
#include "object/strict.h"
#include "path/wire/wire.h"
#include "sched/worker.h"
#include "server/server.h"
#include "sized.h"
#include "telemetry/telemetry.h"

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
	if (config->devices > LBV_MAX_DEVICES)
		return lbv_fail(EINVAL, "%u devices are too many; the most is %d", config->devices,
				LBV_MAX_DEVICES);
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
	worker->lcore = LCORE_ID_ANY;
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

static int
configure_device(const struct lbv_engine *engine, struct lbv_device_config *config)
{
	config->devices = RTE_MAX(config->devices, 1U);
	config->workers = engine->nb_workers;
	config->idle = engine->idle;
	config->clock = engine->clock.read;
	config->clock_arg = engine->clock.arg;
	if (config->mtu == 0)
		config->mtu = IBV_MTU_4096;
	if (lbv_gid_is_zero(&config->gid))
		config->gid = lbv_loopback_gid(0, true);
	if (lbv_model_like(config->like) == NULL)
		return lbv_fail(EINVAL, "like %d is neither LBV_LIKE_NONE nor LBV_LIKE_MLX5",
				config->like);
	if (config->mtu > IBV_MTU_4096)
		return lbv_fail(EINVAL, "MTU code %d is not one of IBV_MTU_256 to IBV_MTU_4096",
				config->mtu);
	if (lbv_gid_is_multicast(&config->gid))
		return lbv_fail(EINVAL, "%s is a multicast address, so it cannot be the device's",
				lbv_gid_text(&config->gid).text);
	for (unsigned int index = 1; index < config->devices; index++) {
		const char *prefix = lbv_model_like(config->like)->name_prefix;
		const union ibv_gid own = lbv_loopback_gid(index, lbv_gid_is_ipv4(&config->gid));

		if (lbv_gid_equal(&own, &config->gid))
			return lbv_fail(EINVAL, "%s belongs to %s%u; give %s0 another address",
					lbv_gid_text(&own).text, prefix, index, prefix);
	}
	return 0;
}

/* After a failure too, the engine has the device. */
static int
add_device(struct lbv_engine *engine, struct lbv_device_config config)
{
	struct lbv_device *device = lbv_alloc_zeroed(sizeof(*device));
	int ret;

	if (device == NULL)
		return lbv_fail(ENOMEM, "out of memory");
	if (engine->nb_devices != 0)
		config.gid = lbv_loopback_gid(engine->nb_devices, true);
	ret = lbv_device_init(device, engine, &config);
	engine->devices[engine->nb_devices++] = device;
	return ret;
}

/* A QP may point to any device, so none is freed while one has a QP. */
static void
destroy_devices(struct lbv_engine *engine)
{
	LBV_HOLD_CONTROL(&engine->control);

	/* The connection manager steps a worker to send its last messages. */
	lbv_cm_destroy(engine);
	for (unsigned int i = 0; i < engine->nb_devices; i++)
		lbv_device_close_contexts(engine->devices[i]);
	for (; engine->nb_devices != 0; engine->nb_devices--) {
		struct lbv_device *device = engine->devices[engine->nb_devices - 1];

		lbv_wire_destroy(device);
		lbv_device_fini(device);
		free(device);
	}
}

static void
destroy_engine(struct lbv_engine *engine)
{
	lbv_server_destroy(engine);
	destroy_devices(engine);
	destroy_workers(engine);
	lbv_strict_destroy(engine);
	lbv_injector_destroy(engine);
	if (engine->board != NULL)
		lbv_wake_board_unmap(engine->board);
	if (engine->board_fd >= 0)
		close(engine->board_fd);
	lbv_object_pools_fini(engine);
	lbv_control_fini(&engine->control);
	free(engine);
}

static int
build_engine(struct lbv_engine *engine, const struct lbv_device_config *config)
{
	int ret = lbv_control_init(&engine->control, engine->nb_workers);

	engine->board_fd = -1;
	engine->start_ns = engine->clock.read(engine->clock.arg);
	if (ret == 0)
		ret = lbv_object_pools_init(engine);
	if (ret == 0)
		ret = create_wake_board(engine);
	if (ret == 0)
		ret = lbv_injector_create(engine) ?: lbv_strict_create(engine);
	if (ret == 0)
		ret = create_workers(engine);
	while (ret == 0 && engine->nb_devices < config->devices)
		ret = add_device(engine, *config);
	return ret;
}

int
lbv_device_create_sized(const struct lbv_device_config *given, struct lbv_device **device,
			size_t size)
{
	const struct lbv_device_config *wanted = LBV_COPY_IN(lbv_device_config, given, size);
	struct lbv_device_config config;
	struct lbv_engine *engine;
	int ret;

	if (wanted == NULL)
		return -EOPNOTSUPP;
	engine = lbv_alloc_zeroed(sizeof(*engine));
	if (engine == NULL)
		return lbv_fail(ENOMEM, "out of memory");
	config = *wanted;
	ret = configure_engine(engine, &config);
	if (ret == 0)
		ret = configure_device(engine, &config);
	if (ret < 0) {
		free(engine);
		return ret;
	}
	ret = build_engine(engine, &config);
	if (ret < 0) {
		destroy_engine(engine);
		return ret;
	}
	lbv_telemetry_add(engine);
	*device = engine->devices[0];
	return 0;
}

void
lbv_device_destroy(struct lbv_device *device)
{
	lbv_telemetry_remove(device->engine);
	destroy_engine(device->engine);
}

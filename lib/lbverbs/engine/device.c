/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The public calls that span the layers. */

#include "cm/cm.h"
#include "path/wire/state.h"
#include "sched/worker.h"
#include "sized.h"

const char *
lbv_version(void)
{
	return LBV_VERSION;
}

unsigned int
lbv_control_step(struct lbv_device *device)
{
	return lbv_control_turn(lbv_control_of(device));
}

void
lbv_control_run(struct lbv_device *device)
{
	lbv_control_loop(lbv_control_of(device));
}

int
lbv_control_fd(const struct lbv_device *device)
{
	return lbv_control_of(device)->epoll_fd;
}

static void
give_wire_to_worker(struct lbv_worker *worker, struct lbv_wire_worker *first)
{
	worker->wire = first;
	for (unsigned int i = 0; first != NULL && i < first->nb_siblings; i++) {
		first->siblings[i]->transport = &worker->transport;
		first->siblings[i]->ready = &worker->ready;
	}
}

int
lbv_wire_attach_sized(struct lbv_device *device, const struct lbv_wire_config *given, size_t size)
{
	LBV_AS_CONTROL(device);
	const struct lbv_wire_config *config = LBV_COPY_IN(lbv_wire_config, given, size);
	int ret = config != NULL ? lbv_wire_create(device, config) : -EOPNOTSUPP;
	struct lbv_wire_info info;

	if (ret < 0)
		return ret;
	/* Other hosts may ask for a connection at any time. */
	lbv_wire_get_info(device, &info);
	if (info.external_port != LBV_WIRE_NO_PORT)
		ret = lbv_cm_start(device);
	if (ret < 0)
		lbv_wire_destroy(device);
	for (unsigned int id = 0; id < device->engine->nb_workers; id++)
		give_wire_to_worker(&device->engine->workers[id], device->workers[id].wire);
	return ret;
}

void
lbv_resources_get_sized(struct lbv_device *device, struct lbv_resources *result, size_t size)
{
	LBV_AS_CONTROL(device);
	const struct lbv_cm *cm = device->engine->cm;
	struct lbv_resources resources;

	lbv_resources_from_counts(&resources, device->nb_objects);
	if (cm != NULL) {
		resources.cm_id = cm->devices[device->index].nb_ids;
		resources.cm_listener = cm->devices[device->index].nb_listeners;
	}
	LBV_COPY_OUT(result, 0, size, resources);
}

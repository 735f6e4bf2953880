/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdlib.h>
#include <sys/random.h>

#include <rte_cycles.h>

#include "connection.h"

static void
ring_by(struct lbv_cm *cm, uint64_t deadline_ns, uint64_t now_ns)
{
	if (deadline_ns >= cm->alarm_ns)
		return;
	cm->alarm_ns = deadline_ns;
	lbv_watch_ring_in(&cm->alarm, deadline_ns - now_ns);
}

void
lbv_cm_timer_start(struct lbv_cm *cm, struct lbv_cm_timer *timer, uint64_t delay_ns)
{
	uint64_t now = lbv_device_time_ns(cm->first);

	lbv_timers_set(&cm->timers, &timer->timer, now + delay_ns);
	ring_by(cm, now + delay_ns, now);
}

void
lbv_cm_run_timers(struct lbv_cm *cm)
{
	uint64_t now = lbv_device_time_ns(cm->first);
	struct lbv_cm_timer *due;

	cm->alarm_ns = UINT64_MAX;
	while ((due = (struct lbv_cm_timer *)lbv_timers_take_due(&cm->timers, now)) != NULL)
		due->expired(due);
	if (cm->timers.first != NULL)
		ring_by(cm, cm->timers.first->deadline, now);
}

static void
alarm_rang(struct lbv_watch *watch)
{
	lbv_cm_run_timers(container_of(watch, struct lbv_cm, alarm));
}

/* Peers remember a device's ids for a while, so after a restart they must be others. */
static void
choose_numbers(struct lbv_cm *cm)
{
	if (getrandom(&cm->last_comm_id, sizeof(cm->last_comm_id), GRND_NONBLOCK) < 0)
		cm->last_comm_id = rte_rdtsc();
	cm->last_port = cm->last_comm_id;
}

int
lbv_cm_start(struct lbv_device *device)
{
	struct lbv_engine *engine = device->engine;
	struct lbv_cm *cm;
	int ret = 0;

	if (engine->cm != NULL)
		return 0;
	cm = calloc(1, sizeof(*cm));
	if (cm == NULL)
		return lbv_fail(ENOMEM, "out of memory for the connection manager");
	engine->cm = cm;
	cm->first = engine->devices[0];
	cm->alarm_ns = UINT64_MAX;
	choose_numbers(cm);
	if (lbv_control_watch_timer(&engine->control, &cm->alarm, alarm_rang) < 0)
		ret = lbv_fail(EMFILE, "cannot open the connection manager's timer; raise the "
				       "device's ulimit -n");
	for (unsigned int i = 0; ret == 0 && i < engine->nb_devices; i++)
		ret = lbv_gsi_create(engine->devices[i], lbv_cm_receive, &cm->devices[i].gsi);
	if (ret < 0)
		lbv_cm_destroy(engine);
	return ret;
}

void
lbv_cm_destroy(struct lbv_engine *engine)
{
	struct lbv_cm *cm = engine->cm;

	if (cm == NULL)
		return;
	/* One that did not start has nothing to send, and its workers may be running. */
	if (cm->devices[engine->nb_devices - 1].gsi != NULL && cm->first->wire != NULL)
		lbv_gsi_flush(cm->devices[0].gsi);
	for (unsigned int i = 0; i < LBV_CM_BUCKETS; i++)
		while (!LIST_EMPTY(&cm->by_local_id[i]))
			lbv_cm_connection_free(LIST_FIRST(&cm->by_local_id[i]));
	for (unsigned int i = 0; i < engine->nb_devices && cm->devices[i].gsi != NULL; i++)
		lbv_gsi_destroy(cm->devices[i].gsi);
	lbv_control_close(&engine->control, &cm->alarm);
	free(cm);
	engine->cm = NULL;
}

void
lbv_cm_send(struct lbv_cm *cm, const struct lbv_cm_path *path, uint32_t qp_num,
	    const uint8_t mad[LBV_MAD_SIZE])
{
	lbv_gsi_send(cm->devices[path->device].gsi, path, qp_num, mad);
}

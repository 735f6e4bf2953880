/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <rte_cycles.h>

#include "exchange.h"

static void
set_alarm(struct lbv_cm *cm, uint64_t delay_ns)
{
	const struct itimerspec once = {.it_value = {delay_ns / NS_PER_S, delay_ns % NS_PER_S}};

	timerfd_settime(cm->alarm.fd, 0, &once, NULL);
}

void
lbv_cm_timer_stop(struct lbv_cm *cm, struct lbv_cm_timer *timer)
{
	if (timer->deadline_ns != 0)
		TAILQ_REMOVE(&cm->timers, timer, link);
	timer->deadline_ns = 0;
}

/* Most delays are alike, so the place is sought from the end. */
void
lbv_cm_timer_start(struct lbv_cm *cm, struct lbv_cm_timer *timer, uint64_t delay_ns)
{
	struct lbv_cm_timer *earlier;

	lbv_cm_timer_stop(cm, timer);
	delay_ns = RTE_MAX(delay_ns, UINT64_C(1));
	timer->deadline_ns = lbv_device_time_ns(cm->device) + delay_ns;
	earlier = TAILQ_LAST(&cm->timers, lbv_cm_timers);
	while (earlier != NULL && earlier->deadline_ns > timer->deadline_ns)
		earlier = TAILQ_PREV(earlier, lbv_cm_timers, link);
	if (earlier != NULL) {
		TAILQ_INSERT_AFTER(&cm->timers, earlier, timer, link);
	} else {
		TAILQ_INSERT_HEAD(&cm->timers, timer, link);
		set_alarm(cm, delay_ns);
	}
}

void
lbv_cm_run_timers(struct lbv_cm *cm)
{
	uint64_t now = lbv_device_time_ns(cm->device);
	struct lbv_cm_timer *first;

	while ((first = TAILQ_FIRST(&cm->timers)) != NULL && first->deadline_ns <= now) {
		lbv_cm_timer_stop(cm, first);
		first->expired(first);
	}
	if (first != NULL)
		set_alarm(cm, first->deadline_ns - now);
}

static void
alarm_rang(struct lbv_watch *watch, uint32_t events __rte_unused)
{
	eventfd_t expiries;

	eventfd_read(watch->fd, &expiries);
	lbv_cm_run_timers(container_of(watch, struct lbv_cm, alarm));
}

/* Peers remember a device's ids for a while, so after a restart they must be others. */
static void
choose_numbers(struct lbv_cm *cm)
{
	struct ibv_device_attr_ex attr;

	if (getrandom(&cm->last_comm_id, sizeof(cm->last_comm_id), GRND_NONBLOCK) < 0)
		cm->last_comm_id = rte_rdtsc();
	cm->last_port = cm->last_comm_id;
	lbv_query_device(cm->device, &attr);
	cm->guid = be64toh(attr.orig_attr.node_guid);
}

int
lbv_cm_start(struct lbv_device *device)
{
	struct lbv_cm *cm;
	int ret;

	if (device->cm != NULL)
		return 0;
	cm = calloc(1, sizeof(*cm));
	if (cm == NULL)
		return lbv_fail(ENOMEM, "out of memory for the connection manager");
	device->cm = cm;
	cm->device = device;
	TAILQ_INIT(&cm->timers);
	choose_numbers(cm);
	cm->alarm = (struct lbv_watch){timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
				       alarm_rang};
	if (lbv_control_watch(device, &cm->alarm, EPOLLIN) < 0)
		ret = lbv_fail(EMFILE, "cannot open the connection manager's timer; raise the "
				       "device's ulimit -n");
	else
		ret = lbv_gsi_create(device, lbv_cm_receive, &cm->gsi);
	if (ret < 0)
		lbv_cm_destroy(device);
	return ret;
}

void
lbv_cm_destroy(struct lbv_device *device)
{
	struct lbv_cm *cm = device->cm;

	if (cm == NULL)
		return;
	if (cm->gsi != NULL && device->wire != NULL)
		lbv_gsi_flush(cm->gsi);
	for (unsigned int i = 0; i < LBV_CM_BUCKETS; i++)
		while (!LIST_EMPTY(&cm->by_local_id[i]))
			lbv_cm_exchange_free(LIST_FIRST(&cm->by_local_id[i]));
	if (cm->gsi != NULL)
		lbv_gsi_destroy(cm->gsi);
	if (cm->alarm.fd >= 0) {
		lbv_control_unwatch(device, &cm->alarm);
		close(cm->alarm.fd);
	}
	free(cm);
	device->cm = NULL;
}

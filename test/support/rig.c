/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "rig.h"

#include <stdio.h>

#include <object/device.h>
#include <object/qp.h>
#include <sched/worker.h>

#include "end.h"

#define FIRST_TIME_NS 1000000000
/* A rig that is still busy after so many steps will never settle. */
#define MOST_STEPS 10000000

static uint64_t
read_clock(void *arg)
{
	return __atomic_load_n(&((struct rig *)arg)->now_ns, __ATOMIC_RELAXED);
}

struct rig *
rig_create(const struct lbv_device_config *wanted)
{
	struct lbv_device_config config = wanted != NULL ? *wanted : (struct lbv_device_config){0};
	struct rig *rig = calloc(1, sizeof(*rig));

	assert_non_null(rig);
	rig->now_ns = FIRST_TIME_NS;
	if (config.workers == 0)
		config.workers = RIG_WORKERS;
	config.clock = read_clock;
	config.clock_arg = rig;
	config.first_ring_index = RIG_FIRST_RING_INDEX;
	assert_ok(lbv_device_create(&config, &rig->device));
	return rig;
}

struct rig *
rig_at(struct rig *rig, unsigned int index)
{
	if (index == 0)
		return rig;
	assert_non_null(lbv_device_at(rig->device, index));
	if (rig->others[index] == NULL) {
		rig->others[index] = calloc(1, sizeof(*rig));
		assert_non_null(rig->others[index]);
		rig->others[index]->device = lbv_device_at(rig->device, index);
		rig->others[index]->memory = rig->memory;
	}
	return rig->others[index];
}

void
rig_clear(struct rig *rig)
{
	while (rig->ends != NULL)
		end_close(rig->ends);
	rig->ends_opened = 0;
	lbv_lock(&rig->device->error_log.lock);
	rig->log_start = rig->device->error_log.last_serial;
	lbv_unlock(&rig->device->error_log.lock);
	lbv_stats_reset(rig->device);
}

void
rig_destroy(struct rig *rig)
{
	for (size_t i = 0; i < RTE_DIM(rig->others); i++) {
		if (rig->others[i] != NULL)
			rig_clear(rig->others[i]);
		free(rig->others[i]);
	}
	rig_clear(rig);
	lbv_device_destroy(rig->device);
	free(rig);
}

unsigned int
rig_step(struct rig *rig)
{
	unsigned int work = 0;

	for (unsigned int id = 0; id < rig->device->config.workers; id++)
		work += lbv_worker_step(rig->device, id);
	return work + lbv_control_step(rig->device);
}

/* One worker may wake another in a turn that counts no work, so it takes two quiet steps. */
void
rig_settle(struct rig *rig)
{
	unsigned int quiet = 0;

	for (unsigned int steps = 0; quiet < 2; steps++) {
		assert_true(steps < MOST_STEPS);
		quiet = rig_step(rig) == 0 ? quiet + 1 : 0;
	}
}

/* Only a parked QP has a timer; a ready one is asked at each visit. */
static uint64_t
first_deadline(const struct lbv_worker *worker)
{
	const struct lbv_wait_list *ready = &worker->ready;
	uint64_t first = UINT64_MAX;

	if (worker->timers.first != NULL)
		first = worker->timers.first->deadline;
	for (uint32_t i = 0; i < ready->count; i++) {
		const struct lbv_qp *qp = lbv_qp_at(
			worker->engine, ready->queue[(ready->head + i) % LBV_WAIT_LIST_SLOTS]);

		if (qp != NULL && lbv_worker_deadline_of(qp) != 0)
			first = RTE_MIN(first, lbv_worker_deadline_of(qp));
	}
	return first;
}

static uint64_t
next_stop(const struct rig *rig, uint64_t end)
{
	for (unsigned int id = 0; id < rig->device->config.workers; id++)
		end = RTE_MIN(end, first_deadline(&rig->device->engine->workers[id]));
	return RTE_MAX(end, rig->now_ns + 1);
}

void
rig_advance(struct rig *rig, uint64_t ns)
{
	uint64_t end = rig->now_ns + ns;

	for (rig_settle(rig); rig->now_ns < end; rig_settle(rig))
		__atomic_store_n(&rig->now_ns, next_stop(rig, end), __ATOMIC_RELAXED);
}

struct lbv_stats
rig_stats(struct rig *rig)
{
	struct lbv_stats stats;

	lbv_stats_get(rig->device, &stats);
	return stats;
}

void
rig_check_ok(int ret, const char *call, const char *file, int line)
{
	if (ret == 0)
		return;
	print_error("%s gave %d: %s\n", call, ret, lbv_last_error());
	_fail(file, line);
}

void
rig_check_refused(int ret, int error, const char *words, const char *call, const char *file,
		  int line)
{
	if (ret == -error && strstr(lbv_last_error(), words) != NULL)
		return;
	print_error("%s gave %d, \"%s\"; expected %d, \"%s\"\n", call, ret, lbv_last_error(),
		    -error, words);
	_fail(file, line);
}

void
rig_check_logged(struct rig *rig, const char *file, int line, const char *format, ...)
{
	static struct lbv_error errors[LBV_ERROR_LOG_SIZE];
	unsigned int count = lbv_errors_get(rig->device, rig->log_start, errors, RTE_DIM(errors));
	char words[sizeof(errors->text)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words, sizeof(words), format, arguments);
	va_end(arguments);
	for (unsigned int i = 0; i < count; i++)
		if (strstr(errors[i].text, words) != NULL)
			return;
	print_error("the error log lacks \"%s\"; it ends:\n", words);
	for (unsigned int i = count - RTE_MIN(count, 4U); i < count; i++)
		print_error("  %s\n", errors[i].text);
	_fail(file, line);
}

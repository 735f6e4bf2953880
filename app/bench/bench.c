/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "bench.h"
#include "bounds.h"
#include "log.h"
#include "loop.h"
#include "peer.h"
#include "print.h"
#include "result.h"
#include "stats.h"
#include "sweep.h"

#define PROGRESS_SECONDS 0.25
#define LONGEST_BOUND_SECONDS 0.25

/* A walk over the rows: each load of each point of the sweep. */
struct cursor {
	const struct settings *settings;
	unsigned int point_index, load_index; /* Of the next row. */
	struct sweep_point point;
	struct load load;
};

struct bench {
	struct node *node;
	struct channel *peer;
	json_t *result;
	struct printer printer;
	unsigned int nb_rows;
	bool engine_is_used;
	bool failed;
};

/* An atomic has one size, so one value of a sweep of sizes is enough for it. */
static bool
is_duplicate(const struct cursor *cursor)
{
	const struct sweep_axis *sizes = sweep_find(cursor->settings, "size");

	return sizes != NULL && load_op_is_atomic(cursor->load.op) &&
	       sweep_position(&cursor->point.settings, sizes) != 0;
}

static bool
next_row(struct cursor *cursor)
{
	while (cursor->load_index != 0 ||
	       sweep_point_at(cursor->settings, cursor->point_index, &cursor->point)) {
		if (!load_at(&cursor->point.settings, cursor->load_index++, &cursor->load)) {
			cursor->load_index = 0;
			cursor->point_index++;
		} else if (!is_duplicate(cursor)) {
			return true;
		}
	}
	return false;
}

static struct sample
take_sample(struct bench *bench, struct traffic *traffic, double seconds, const char *phase,
	    struct histogram *latency)
{
	double elapsed, shown = -PROGRESS_SECONDS;

	traffic_begin(traffic);
	while (traffic_work(traffic) && (elapsed = traffic_seconds(traffic)) < seconds &&
	       !loop_is_quitting()) {
		loop_turn(0);
		if (elapsed - shown < PROGRESS_SECONDS)
			continue;
		shown = elapsed;
		log_progress("[%u/%u] %s %s, %s: %.1f of %g s", bench->printer.rows + 1,
			     bench->nb_rows, load_name(&traffic->load),
			     text_from_size(traffic->load.size).s, phase, elapsed, seconds);
	}
	return traffic_end(traffic, latency);
}

/* Returns whether all went well. */
static bool
measure(struct bench *bench, const struct settings *settings, struct traffic *traffic,
	struct measurement *measurement)
{
	const unsigned int repeats = settings->repeat ?: 1;
	const double warmup = settings_warmup(settings);
	double bound_seconds = fmin(settings->duration / 4, LONGEST_BOUND_SECONDS);
	struct lbv_stats before, after;
	bool ok = true;

	if (warmup > 0) {
		measurement->warmup = take_sample(bench, traffic, warmup, "warm-up", NULL);
		ok = measurement->warmup.errors == 0;
	}
	before = stats_of(bench->node, NULL);
	while (ok && measurement->nb_samples < repeats && !loop_is_quitting()) {
		struct sample *sample = &measurement->samples[measurement->nb_samples++];
		struct text phase;

		snprintf(phase.s, sizeof(phase.s), "run %u of %u", measurement->nb_samples,
			 repeats);
		*sample = take_sample(bench, traffic, settings->duration, phase.s,
				      &measurement->latency);
		ok = sample->errors == 0;
	}
	after = stats_of(bench->node, NULL);
	measurement->switch_drops = after.switch_drops - before.switch_drops;
	measurement->switch_pauses = after.switch_pauses - before.switch_pauses;
	/* After a failure, requests may still be in flight over the memory. */
	measurement->wire_bound = bench->node->wire || bench->peer != NULL ? 0 : -1;
	if (ok) {
		measurement->memcpy_bound = bound_of_memcpy(traffic, bound_seconds);
		if (measurement->wire_bound == 0)
			measurement->wire_bound = bound_of_wire(traffic, bound_seconds);
	}
	return ok;
}

/* Only the wire keeps anything of a row: queues, held frames and the faults' sequence. */
static bool
needs_new_engine(const struct bench *bench, const struct settings *point)
{
	bool needs = bench->node->wire && sweep_engine_keeper(point) == NULL;

	SWEEP_FOREACH_AXIS(axis, point)
		needs |= sweep_changes_engine(axis);
	return needs && point->sweep.count != 0 &&
	       (bench->engine_is_used || point->sweep.point != 0);
}

static struct traffic *
open_row(struct bench *bench, const struct settings *point, const struct load *load,
	 struct channel *peer)
{
	if (needs_new_engine(bench, point)) {
		stats_carry_over(bench->node);
		if (node_restart(bench->node, point) < 0)
			return NULL;
	}
	bench->engine_is_used = true;
	return traffic_open(bench->node, load, peer);
}

static int
run_row(struct bench *bench, const struct settings *point, const struct load *load)
{
	struct measurement *measurement = calloc(1, sizeof(*measurement));
	struct traffic *traffic;
	bool ok;

	if (measurement == NULL)
		return log_error(ENOMEM, "out of memory");
	traffic = open_row(bench, point, load, bench->peer);
	if (traffic == NULL) {
		free(measurement);
		return -EIO;
	}
	ok = measure(bench, point, traffic, measurement);
	bench->failed |= !ok;
	if (!ok || measurement->nb_samples != 0) {
		json_t *row = result_row(bench->result, point, traffic, measurement);

		print_row(&bench->printer, point, bench->result, row);
		json_decref(row);
	}
	traffic_close(traffic);
	free(measurement);
	return 0;
}

/* Returns the most memory that a point needs, and which point that is. */
static uint64_t
find_largest_point(const struct settings *settings, unsigned int *largest)
{
	struct sweep_point point;
	uint64_t most = 0;

	*largest = 0;
	for (unsigned int i = 0; sweep_point_at(settings, i, &point); i++) {
		const uint64_t bytes = load_buffer_bytes(&point.settings);

		if (bytes > most) {
			most = bytes;
			*largest = i;
		}
	}
	return most;
}

uint64_t
bench_buffer_bytes(const struct settings *settings)
{
	unsigned int largest;

	return find_largest_point(settings, &largest);
}

/* So that a sweep does not run out of memory after hours. */
static int
try_largest_point(struct bench *bench, const struct settings *settings)
{
	struct sweep_point point;
	unsigned int largest;
	struct load load;

	find_largest_point(settings, &largest);
	sweep_point_at(settings, largest, &point);
	sweep_point_at(settings, sweep_enlarge_engine(&point.settings), &point);
	for (unsigned int i = 0; !loop_is_quitting() && load_at(&point.settings, i, &load); i++) {
		struct traffic *traffic = open_row(bench, &point.settings, &load, NULL);

		if (traffic == NULL)
			return log_error(EIO, "the sweep cannot reach %s, so no row was run",
					 sweep_label(&point.settings).s);
		traffic_close(traffic);
		loop_turn(0);
	}
	return 0;
}

static int
run_rows(struct bench *bench, const struct settings *settings)
{
	struct cursor cursor = {settings};
	int ret = 0;

	while (next_row(&cursor))
		bench->nb_rows++;
	cursor.point_index = 0;
	while (ret == 0 && !loop_is_quitting() && !ferror(stdout) && next_row(&cursor))
		ret = run_row(bench, &cursor.point.settings, &cursor.load);
	if (loop_is_quitting()) {
		json_object_set_new(bench->result, "interrupted", json_true());
		result_warn(bench->result, "interrupted; these are the results so far");
	}
	return print_end(&bench->printer, settings, bench->result) ?: bench->failed ? -EIO : ret;
}

int
bench_run(struct node *node, const struct settings *settings)
{
	struct bench bench = {.node = node};
	struct channel peer;
	int ret;

	/* A file's commands may have changed the load. */
	if (settings->cmdline_file != NULL && sweep_check(settings, load_check) < 0)
		return -EINVAL;
	if (settings->sweep.count != 0 && try_largest_point(&bench, settings) < 0)
		return -EIO;
	if (settings->peer != NULL) {
		if (peer_begin(&peer, node, settings->peer) < 0)
			return -EIO;
		bench.peer = &peer;
	}
	bench.result = result_create(node, settings);
	ret = run_rows(&bench, settings);
	if (bench.peer != NULL)
		peer_end(&peer);
	json_decref(bench.result);
	return ret;
}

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
#include "text.h"

#define PROGRESS_SECONDS 0.25
#define LONGEST_DEFAULT_WARMUP 1.0
#define LONGEST_BOUND_SECONDS 0.25

struct bench {
	const struct node *node;
	const struct settings *settings;
	struct channel *peer;
	json_t *result;
	unsigned int row, nb_rows;
	bool failed;
};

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
		log_progress("[%u/%u] %s %s, %s: %.1f of %g s", bench->row + 1, bench->nb_rows,
			     load_name(&traffic->load), text_from_size(traffic->load.size).s, phase,
			     elapsed, seconds);
	}
	return traffic_end(traffic, latency);
}

/* Returns whether all went well. */
static bool
measure(struct bench *bench, struct traffic *traffic, struct measurement *measurement)
{
	const struct settings *settings = bench->settings;
	const unsigned int repeats = settings->repeat ?: 1;
	double warmup = settings->warmup >= 0
				? settings->warmup
				: fmin(settings->duration / 10, LONGEST_DEFAULT_WARMUP);
	double bound_seconds = fmin(settings->duration / 4, LONGEST_BOUND_SECONDS);
	bool ok = true;

	if (warmup > 0) {
		measurement->warmup = take_sample(bench, traffic, warmup, "warm-up", NULL);
		ok = measurement->warmup.errors == 0;
	}
	while (ok && measurement->nb_samples < repeats && !loop_is_quitting()) {
		struct sample *sample = &measurement->samples[measurement->nb_samples++];
		struct text phase;

		snprintf(phase.s, sizeof(phase.s), "run %u of %u", measurement->nb_samples,
			 repeats);
		*sample = take_sample(bench, traffic, settings->duration, phase.s,
				      &measurement->latency);
		ok = sample->errors == 0;
	}
	/* After a failure, requests may still be in flight over the memory. */
	measurement->wire_bound = bench->node->wire || bench->peer != NULL ? 0 : -1;
	if (ok) {
		measurement->memcpy_bound = bound_of_memcpy(traffic->generators, bound_seconds);
		if (measurement->wire_bound == 0)
			measurement->wire_bound = bound_of_wire(traffic->generators, bound_seconds);
	}
	return ok;
}

static int
run_row(struct bench *bench, const struct load *load)
{
	struct measurement *measurement = calloc(1, sizeof(*measurement));
	struct traffic *traffic;
	bool ok;

	if (measurement == NULL)
		return log_error(ENOMEM, "out of memory");
	traffic = traffic_open(bench->node, load, bench->peer);
	if (traffic == NULL) {
		free(measurement);
		return -EIO;
	}
	ok = measure(bench, traffic, measurement);
	bench->failed |= !ok;
	if (!ok || measurement->nb_samples != 0)
		print_row(bench->settings, bench->result,
			  result_add_row(bench->result, traffic, measurement));
	traffic_close(traffic);
	free(measurement);
	return 0;
}

uint64_t
bench_buffer_bytes(const struct settings *settings)
{
	return load_buffer_bytes(settings);
}

int
bench_run(struct node *node, const struct settings *settings)
{
	struct bench bench = {.node = node, .settings = settings};
	struct channel peer;
	struct load load;
	int ret = 0;

	/* A file's commands may have changed the load. */
	if (settings->cmdline_file != NULL && load_check(settings) < 0)
		return -EINVAL;
	if (settings->peer != NULL) {
		if (peer_begin(&peer, node, settings->peer) < 0)
			return -EIO;
		bench.peer = &peer;
	}
	while (load_at(settings, bench.nb_rows, &load))
		bench.nb_rows++;
	bench.result = result_create(node, settings);
	for (; ret == 0 && !loop_is_quitting() && !ferror(stdout) &&
	       load_at(settings, bench.row, &load);
	     bench.row++)
		ret = run_row(&bench, &load);
	if (loop_is_quitting()) {
		json_object_set_new(bench.result, "interrupted", json_true());
		result_warn(bench.result, "interrupted; these are the results so far");
	}
	if (bench.peer != NULL)
		peer_end(&peer);
	if (print_end(settings, bench.result) < 0 || bench.failed)
		ret = -EIO;
	json_decref(bench.result);
	return ret;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <rte_cycles.h>

#include "describe.h"
#include "log.h"
#include "loop.h"
#include "stats.h"

#define SHORTEST_PERIOD_NS 1000000

static FILE *file;
/* The counters of the engines that have been replaced. */
static struct lbv_stats carried;

static struct {
	int timer;
	FILE *stream;
	const struct node *node;
} period = {.timer = -1};

static struct {
	struct lbv_stats stats;
	uint64_t time_ns;
} last;

struct lbv_stats
stats_of(const struct node *node, struct lbv_device *only)
{
	return lbv_stats_of(node->device, only);
}

static struct lbv_stats
stats_since_start(const struct node *node)
{
	struct lbv_stats sums = stats_of(node, NULL);

	lbv_stats_add(&sums, &carried);
	return sums;
}

void
stats_carry_over(const struct node *node)
{
	carried = stats_since_start(node);
}

void
stats_print_rates(const struct node *node, FILE *stream)
{
	uint64_t now = lbv_device_time_ns(node->device);
	double seconds = (double)(now - last.time_ns) / NS_PER_S;
	const struct lbv_stats stats = stats_since_start(node);

#define RATE(name) ((double)(stats.name - last.stats.name) / seconds)
	log_clear_progress();
	fprintf(stream, "%.1f s: %.0f messages/s, %.3f GB/s",
		(double)(now - node->start_ns) / NS_PER_S, RATE(messages), RATE(bytes) / 1e9);
	if (stats.tx_packets != 0 || stats.rx_packets != 0)
		fprintf(stream, ", %.0f tx and %.0f rx packets/s, %.0f retransmits/s",
			RATE(tx_packets), RATE(rx_packets), RATE(retransmits));
	fprintf(stream, ", %" PRIu64 " errors\n", stats.errors - last.stats.errors);
	fflush(stream);
	last.stats = stats;
	last.time_ns = now;
}

void
stats_clear(const struct node *node, struct lbv_device *only)
{
	LBV_FOREACH_DEVICE(device, node->device, only)
		lbv_stats_reset(device);
	last.stats = stats_of(node, NULL);
	last.time_ns = lbv_device_time_ns(node->device);
}

static void
on_period(void *arg __rte_unused)
{
	uint64_t expirations;

	if (read(period.timer, &expirations, sizeof(expirations)) > 0)
		stats_print_rates(period.node, period.stream);
}

static int
start_period(const struct node *node, const struct settings *settings)
{
	long ns = RTE_MAX((long)(settings->stats_period * NS_PER_S), (long)SHORTEST_PERIOD_NS);
	const struct timespec interval = {ns / NS_PER_S, ns % NS_PER_S};

	period.timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (period.timer < 0)
		return log_error(EIO, "cannot make a timer: %s", strerror(errno));
	period.node = node;
	/* A benchmark's standard output holds its results alone. */
	period.stream = settings_want_bench(settings) ? stderr : stdout;
	timerfd_settime(period.timer, 0, &(struct itimerspec){interval, interval}, NULL);
	loop_watch(period.timer, on_period, NULL);
	return 0;
}

static int
cannot_write(const struct settings *settings)
{
	return log_error(EIO, "cannot write %s: %s; give another --stats-file",
			 settings->stats_file, strerror(errno));
}

int
stats_start(const struct node *node, const struct settings *settings)
{
	last.time_ns = node->start_ns;
	if (settings->stats_file != NULL) {
		file = fopen(settings->stats_file, "we");
		if (file == NULL)
			return cannot_write(settings);
	}
	return settings->stats_period > 0 ? start_period(node, settings) : 0;
}

int
stats_finish(const struct node *node, const struct settings *settings)
{
	struct lbv_stats stats;
	json_t *counters;
	bool written;

	if (period.timer >= 0) {
		loop_unwatch(period.timer);
		close(period.timer);
	}
	if (file == NULL)
		return 0;
	stats = stats_since_start(node);
	counters = lbv_describe_counters(&stats);
	written = json_dumpf(counters, file, JSON_INDENT(2)) == 0 && fputc('\n', file) != EOF;
	json_decref(counters);
	return fclose(file) == 0 && written ? 0 : cannot_write(settings);
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_eal.h>
#include <rte_version.h>

#include "conditions.h"
#include "describe.h"
#include "host.h"
#include "log.h"
#include "result.h"
#include "sweep.h"
#include "text.h"
#include "unused.h"

/* Fields may be added within a version; none changes its meaning or goes. */
#define FORMAT_VERSION 1
#define WORRYING_SPREAD 0.1
#define WORRYING_BACKLOG 0.01

void
result_warn(json_t *result, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	log_line("warning: %s", text);
	json_array_append_new(json_object_get(result, "warnings"), describe_string(text));
}

static json_t *
describe_lcores(void)
{
	json_t *lcores = json_array();
	unsigned int lcore;

	RTE_LCORE_FOREACH(lcore) {
		rte_cpuset_t cpus = rte_lcore_cpuset(lcore);

		json_array_append_new(lcores, json_pack("{si ss si sb}", "lcore", lcore, "cpus",
							host_cpu_list(&cpus).s, "numa_node",
							rte_lcore_to_socket_id(lcore), "main",
							lcore == rte_get_main_lcore()));
	}
	return lcores;
}

static json_t *
describe_machine(void)
{
	struct utsname system;
	char model[128];

	uname(&system);
	host_cpu_model(model, sizeof(model));
	return json_pack("{so si si sI so so ss sb so}", "cpu", describe_string(model), "cpus",
			 (int)sysconf(_SC_NPROCESSORS_ONLN), "numa_nodes", rte_socket_count(),
			 "tsc_hz", (json_int_t)rte_get_tsc_hz(), "arch",
			 describe_string(system.machine), "kernel", describe_string(system.release),
			 "dpdk", rte_version(), "hugepages", rte_eal_has_hugepages(), "lcores",
			 describe_lcores());
}

/* What is swept has no one value. */
static void
leave_out(json_t *settings, const struct sweep_axis *axis)
{
	const struct text field = option_field(axis->option, NULL);
	struct pairs rest = {""};

	if (axis->key != NULL)
		rest = pairs_without(json_string_value(json_object_get(settings, field.s)),
				     axis->key->name);
	describe_put_string(settings, field.s, rest.s[0] != '\0' ? rest.s : NULL);
}

static json_t *
describe_settings(const struct node *node, const struct settings *settings)
{
	json_t *described = json_object(), *eal = json_array();

	for (const struct app_option *option = app_options; option->name != NULL; option++)
		if (option->group != GROUP_PROGRAM)
			json_object_set_new(described, option_field(option, NULL).s,
					    option_get(option, settings));
	for (int i = 0; i < node->eal->count; i++)
		json_array_append_new(eal, describe_string(node->eal->arguments[i]));
	json_object_update_new(
		described, json_pack("{so si ss ss si sb}", "eal", eal, "workers", node->nb_workers,
				     "idle", node_idle_name(node), "path", node_path_name(node),
				     "mtu", node_mtu_bytes(node), "colocate", node->colocated));
	describe_put(described, "devices", node_count_devices(node));
	SWEEP_FOREACH_AXIS(axis, settings)
		leave_out(described, axis);
	return described;
}

static void
warn_of_placement(json_t *result, const struct node *node)
{
	unsigned int lcore;
	bool siblings = false, remote = false;
	cpu_set_t cores;

	CPU_ZERO(&cores);
	RTE_LCORE_FOREACH(lcore) {
		rte_cpuset_t cpus = rte_lcore_cpuset(lcore);
		unsigned int core = host_core_of(host_first_cpu(&cpus));

		siblings |= CPU_ISSET(core, &cores);
		CPU_SET(core, &cores);
		remote |= rte_lcore_to_socket_id(lcore) != rte_socket_id();
	}
	if (!node->pinned)
		result_warn(result, "the lcores are not pinned; give each a CPU, as with -l 0-1");
	else if (node->shares_cpus)
		result_warn(result, "lcores share a CPU; give each its own, as with -l 0-1");
	else if (siblings)
		result_warn(result, "lcores are hyperthreads of one core; lscpu -e shows others");
	if (node->pinned && remote && !node->colocated)
		result_warn(result, "a worker is on a remote NUMA node; lscpu -e shows near CPUs");
}

static void
warn_once(void *result, const char *text)
{
	json_t *earlier;
	size_t i;

	json_array_foreach(json_object_get(result, "warnings"), i, earlier)
		if (strcmp(json_string_value(earlier), text) == 0)
			return;
	result_warn(result, "%s", text);
}

static void
warn_of_options(json_t *result, const struct settings *settings)
{
	struct sweep_point point;

	unused_by_program(settings, warn_once, result);
	for (unsigned int i = 0; sweep_point_at(settings, i, &point); i++)
		unused_by_loads(&point.settings, warn_once, result);
}

json_t *
result_create(const struct node *node, const struct settings *settings)
{
	time_t now = time(NULL);
	struct text date;
	json_t *result;
	struct tm utc;

	strftime(date.s, sizeof(date.s), "%FT%TZ", gmtime_r(&now, &utc));
	result = json_pack("{si ss ss s[] sb so so}", "format_version", FORMAT_VERSION, "version",
			   lbv_version(), "date", date.s, "warnings", "interrupted", false,
			   "machine", describe_machine(), "settings",
			   describe_settings(node, settings));
	warn_of_placement(result, node);
	if (!rte_eal_has_hugepages())
		result_warn(result, "the buffers are not in hugepages; see " APP_NAME " --check");
	warn_of_options(result, settings);
	if (settings->verify && sweep_find(settings, "verify") == NULL)
		result_warn(result, "--verify is on, and its work is part of the figures");
	if (settings->pcap != NULL)
		result_warn(result, "--pcap is on, and its work is part of the figures");
	return result;
}

static json_t *
rounded(double value)
{
	return json_integer(llround(value));
}

/* No measurement has more than six digits that mean anything. */
static json_t *
measured(double value)
{
	struct text digits;

	snprintf(digits.s, sizeof(digits.s), "%.6g", value);
	return json_real(strtod(digits.s, NULL));
}

/* Buckets that are less than a nanosecond apart become one. */
static json_t *
describe_histogram(const struct histogram *latency)
{
	const double ns_per_cycle = NS_PER_S / (double)rte_get_tsc_hz();
	json_t *buckets = json_array(), *count = NULL;
	json_int_t last_top = -1;

	for (unsigned int i = 0; i < HISTOGRAM_BUCKETS; i++) {
		json_int_t top;

		if (latency->buckets[i] == 0)
			continue;
		top = llround((double)histogram_top(latency, i) * ns_per_cycle);
		if (top != last_top) {
			count = json_integer(0);
			json_array_append_new(buckets, json_pack("[Io]", top, count));
			last_top = top;
		}
		json_integer_set(count,
				 json_integer_value(count) + (json_int_t)latency->buckets[i]);
	}
	return buckets;
}

static json_t *
describe_latency(const struct histogram *latency)
{
	static const struct {
		const char *name;
		double fraction;
	} quantiles[] = {{"min", 0},	  {"p50", 0.5},	     {"p90", 0.9}, {"p99", 0.99},
			 {"p999", 0.999}, {"p9999", 0.9999}, {"max", 1}};
	double ns_per_cycle = NS_PER_S / (double)rte_get_tsc_hz();
	double mean = (double)latency->sum / (double)(latency->count ?: 1);
	json_t *described = json_pack("{so}", "mean", rounded(mean * ns_per_cycle));

	for (unsigned int i = 0; i < RTE_DIM(quantiles); i++) {
		uint64_t cycles = histogram_quantile(latency, quantiles[i].fraction);

		json_object_set_new(described, quantiles[i].name,
				    rounded((double)cycles * ns_per_cycle));
	}
	return described;
}

static int
compare_rates(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

struct summary {
	struct sample total;
	double median;
	double spread;
	json_t *rates;
};

static struct summary
summarise(const struct measurement *measurement)
{
	struct summary summary = {.rates = json_array()};
	unsigned int count = measurement->nb_samples;
	double rates[LOAD_MAX_REPEAT];

	for (unsigned int i = 0; i < count; i++) {
		const struct sample *sample = &measurement->samples[i];

		summary.total.messages += sample->messages;
		summary.total.lost += sample->lost;
		summary.total.unfinished += sample->unfinished;
		summary.total.bytes += sample->bytes;
		summary.total.errors += sample->errors;
		summary.total.unsent += sample->unsent;
		summary.total.retransmits += sample->retransmits;
		for (unsigned int sender = 0; sender < LBV_MAX_DEVICES; sender++)
			summary.total.by_sender[sender] += sample->by_sender[sender];
		summary.total.seconds += sample->seconds;
		rates[i] = (double)sample->messages / sample->seconds;
		json_array_append_new(summary.rates, rounded(rates[i]));
	}
	if (summary.total.messages == 0)
		return summary;
	qsort(rates, count, sizeof(rates[0]), compare_rates);
	summary.median = (rates[(count - 1) / 2] + rates[count / 2]) / 2;
	if (summary.median > 0)
		summary.spread = (rates[count - 1] - rates[0]) / summary.median;
	return summary;
}

/* Each sender's share of @p bytes_per_sec. They are equal if nothing completed before the stop. */
static json_t *
describe_flows(const struct load *load, const struct sample *total, double bytes_per_sec)
{
	const unsigned int senders = load_count_senders(load);
	json_t *flows = json_array();
	uint64_t sum = 0;

	for (unsigned int i = 0; i < senders; i++)
		sum += total->by_sender[i];
	for (unsigned int i = 0; i < senders; i++) {
		double share = sum != 0 ? (double)total->by_sender[i] / (double)sum : 1.0 / senders;

		json_array_append_new(flows, rounded(share * bytes_per_sec));
	}
	return flows;
}

static void
warn_of_row(json_t *result, const struct settings *point, const struct traffic *traffic,
	    const struct measurement *measurement, const struct summary *summary)
{
	const struct load *load = &traffic->load;
	struct pairs row = sweep_label(point);
	char name[sizeof(row.s) + 64];

	snprintf(name, sizeof(name), "%s %s%s%s", load_name(load), text_from_size(load->size).s,
		 row.s[0] != '\0' ? " at " : "", row.s);
	if (summary->spread > WORRYING_SPREAD)
		result_warn(result, "the repeats of %s spread by %.0f%%; is the machine busy?",
			    name, 100 * summary->spread);
	if ((double)summary->total.unsent > WORRYING_BACKLOG * (double)summary->total.messages)
		result_warn(result,
			    "%s fell %" PRIu64 " requests behind --rate, so its latency grows with "
			    "the duration",
			    name, summary->total.unsent);
	if (summary->total.unfinished != 0 && summary->total.errors == 0)
		result_warn(result,
			    "%s left %" PRIu64
			    " requests unfinished in order to end on time; they are "
			    "not in its figures",
			    name, summary->total.unfinished);
	if (load->damage != 0 && summary->total.errors + measurement->warmup.errors == 0)
		result_warn(result, "--damage had no effect on %s: %s", name,
			    traffic_explain_damage(traffic));
}

static json_t *
count_if(bool applies, uint64_t count)
{
	return applies ? describe_number(count) : json_null();
}

static void
describe_figures(json_t *row, const struct settings *point, const struct traffic *traffic,
		 const struct measurement *measurement, const struct summary *summary)
{
	const struct load *load = &traffic->load;
	const double size = summary->total.bytes / (double)(summary->total.messages ?: 1);
	const double bytes_per_sec = summary->median * size;

	describe_put(row, "messages", summary->total.messages);
	json_object_set_new(row, "msgs_per_sec", rounded(summary->median));
	json_object_set_new(row, "bytes_per_sec", rounded(bytes_per_sec));
	describe_put(row, "errors", summary->total.errors + measurement->warmup.errors);
	json_object_set_new(row, "memcpy_bytes_per_sec", rounded(measurement->memcpy_bound));
	describe_put(row, "memcpy_lcores", traffic->nb_generators);
	if (measurement->wire_bound >= 0)
		json_object_set_new(row, "wire_bound_bytes_per_sec",
				    rounded(measurement->wire_bound));
	if (load->timed)
		json_object_set_new(row, "latency_ns", describe_latency(&measurement->latency));
	json_object_set_new(row, "latency_histogram",
			    load->timed ? describe_histogram(&measurement->latency) : json_null());
	if (load->rate > 0) {
		json_object_set_new(
			row, "offered_msgs_per_sec",
			rounded(load->rate * traffic->nb_generators * load_count_streams(load)));
		describe_put(row, "unsent", summary->total.unsent);
	}
	json_object_set_new(row, "seconds", measured(summary->total.seconds));
	json_object_set_new(row, "spread", measured(summary->spread));
	json_object_set_new(row, "repeats", summary->rates);
	describe_put(row, "warmup_messages", measurement->warmup.messages);
	describe_put(row, "retransmits", summary->total.retransmits);
	json_object_set_new(row, "lost", count_if(load->qp_type != LOAD_RC, summary->total.lost));
	describe_put(row, "unfinished", summary->total.unfinished);
	json_object_set_new(row, "switch_drops",
			    count_if(point->link != NULL, measurement->switch_drops));
	json_object_set_new(row, "switch_pauses",
			    count_if(point->link != NULL, measurement->switch_pauses));
	json_object_set_new(row, "flows", describe_flows(load, &summary->total, bytes_per_sec));
	describe_put(row, "generators", traffic->nb_generators);
}

static void
copy_field(json_t *to, const json_t *from, const char *name)
{
	json_object_set(to, name, json_object_get(from, name));
}

json_t *
result_row(json_t *result, const struct settings *point, const struct traffic *traffic,
	   const struct measurement *measurement)
{
	const json_t *machine = json_object_get(result, "machine");
	const struct load *load = &traffic->load;
	const struct summary summary = summarise(measurement);
	json_t *row = json_pack("{ss}", "op", load_name(load));

	describe_put(row, "size", llround(mix_mean_size(&load->mix)));
	describe_figures(row, point, traffic, measurement, &summary);
	conditions_describe(row, point, traffic);
	copy_field(row, machine, "cpu");
	copy_field(row, machine, "hugepages");
	copy_field(row, machine, "dpdk");
	copy_field(row, result, "version");
	copy_field(row, result, "date");
	/* Only a connection shows what two hosts agree on. */
	if (traffic->peer != NULL) {
		copy_field(json_object_get(result, "settings"), row, "path");
		copy_field(json_object_get(result, "settings"), row, "mtu");
	}
	warn_of_row(result, point, traffic, measurement, &summary);
	return row;
}

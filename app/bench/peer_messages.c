/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include <rte_cycles.h>

#include <switch/args.h>

#include "log.h"
#include "option.h"
#include "peer_messages.h"
#include "text.h"

#define VERSION 2
#define REPORT_FORMAT "{sI sI sI sI sI sI si sb}"

static int
refuse(const char *what)
{
	return log_error(EPROTO, "the peer's %s makes no sense; run one version at both ends",
			 what);
}

static json_t *
describe_mix(const struct mix *mix)
{
	char text[MIX_MAX_KINDS * sizeof("fetch-add:1073741824:1000,")] = "";

	for (const struct mix_kind *kind = mix->kinds; kind < &mix->kinds[mix->nb_kinds]; kind++)
		text_append(text, sizeof(text), ",", "%s:%u:%u", load_op_names[kind->op],
			    kind->size, kind->weight);
	return json_string(text);
}

json_t *
peer_describe_load(const struct load *load)
{
	const struct {
		const char *name;
		uint64_t value;
	} numbers[] = {
		{"bidirectional", load->bidirectional},
		{"srq", load->srq},
		{"inline", load->max_inline},
		{"sge", load->sge},
		{"ack-timeout", load->ack_timeout},
		{"qps", load->qps},
		{"depth", load->depth},
		{"batch", load->batch},
		{"signal-every", load->signal_every},
		{"working-set", load->qps * load_area_bytes(load, LOAD_RESPONDER)},
		{"latency", load->timed},
		{"verify", load->verify},
		{"damage", load->damage},
	};
	json_t *options = json_pack("{so ss so}", "mix", describe_mix(&load->mix), "qp-type",
				    load_qp_type_names[load->qp_type], "rate",
				    json_sprintf("%.9f", load->rate));

	for (unsigned int i = 0; i < RTE_DIM(numbers); i++)
		json_object_set_new(options, numbers[i].name,
				    json_sprintf("%" PRIu64, numbers[i].value));
	return json_pack("{si so}", "version", VERSION, "load", options);
}

static int
read_options(json_t *options, struct settings *settings)
{
	const char *name;
	json_t *value;

	json_object_foreach(options, name, value) {
		const struct app_option *option = option_find(name, strlen(name));

		if (option == NULL || option->group != GROUP_LOAD || !json_is_string(value) ||
		    option_set(option, json_string_value(value), settings) < 0)
			return -EINVAL;
	}
	return 0;
}

int
peer_read_load(json_t *message, struct load *load)
{
	char near[] = "the near host";
	struct settings settings = {.ack_timeout = SETTING_AUTO, .peer = near};
	const bool is_good = json_integer_value(json_object_get(message, "version")) == VERSION &&
			     read_options(json_object_get(message, "load"), &settings) == 0 &&
			     settings_want_mix(&settings) && load_at(&settings, 0, load) &&
			     load_check_one(load) == 0;

	for (const struct app_option *option = app_options; option->name != NULL; option++)
		if (option->group == GROUP_LOAD)
			option_release(option, &settings);
	load->is_far = true;
	return is_good ? 0 : refuse("load");
}

json_t *
peer_describe_report(const struct peer_report *report)
{
	const struct run_counts *counts = &report->counts;

	return json_pack(REPORT_FORMAT, "messages", (json_int_t)counts->messages, "bytes",
			 (json_int_t)counts->bytes, "lost", (json_int_t)counts->lost, "unfinished",
			 (json_int_t)counts->unfinished, "unsent", (json_int_t)counts->unsent,
			 "due", (json_int_t)counts->due, "delay_ms", report->delay_ms, "is_cut",
			 report->is_cut);
}

int
peer_read_report(json_t *message, struct peer_report *report)
{
	json_int_t messages, bytes, lost, unfinished, unsent, due;
	int delay_ms, is_cut;

	if (json_unpack(message, REPORT_FORMAT, "messages", &messages, "bytes", &bytes, "lost",
			&lost, "unfinished", &unfinished, "unsent", &unsent, "due", &due,
			"delay_ms", &delay_ms, "is_cut", &is_cut) < 0 ||
	    (messages | bytes | lost | unfinished | unsent | due | delay_ms) < 0 ||
	    delay_ms > LBV_SWITCH_MAX_DELAY_US / (US_PER_S / MS_PER_S))
		return refuse("report");
	*report = (struct peer_report){
		{messages, bytes, lost, unfinished, unsent, due}, delay_ms, is_cut};
	return 0;
}

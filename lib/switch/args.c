/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "args.h"

#define KIB UINT64_C(1024)
/* Room for three frames at the largest RoCE MTU, so that a lone sender loses none. */
#define MIN_QUEUE (16 * KIB)
#define MAX_QUEUE (256 * KIB * KIB)

#define DEFAULT_RATE UINT64_C(100000000000)
#define DEFAULT_QUEUE (1024 * KIB)
#define DEFAULT_ECN_PMAX 0.01

#define ARG(name) offsetof(struct lbv_switch_args, name)
#define LINK(name) offsetof(struct lbv_switch_link, name)
#define PROBABILITY LBV_LIST_PROBABILITY, "a probability from 0 to 1, such as 0.01"

/* All but the last are faults. */
static const struct lbv_list_key arg_keys[] = {
	{"drop", ARG(faults.drop), PROBABILITY},
	{"dup", ARG(faults.duplicate), PROBABILITY},
	{"reorder", ARG(faults.reorder), PROBABILITY},
	{"corrupt", ARG(faults.corrupt), PROBABILITY},
	{"delay_us", ARG(faults.delay_us), LBV_LIST_MICROSECONDS,
	 "whole microseconds from 0 to " RTE_STR(LBV_SWITCH_MAX_DELAY_US), 0,
	 LBV_SWITCH_MAX_DELAY_US},
	{"seed", ARG(faults.seed), LBV_LIST_NUMBER, "a whole number from 0 to 2^64 - 1", 0,
	 UINT64_MAX},
	{"check_icrc", ARG(check_icrc), LBV_LIST_SWITCH, "0 or 1"},
};

static const struct lbv_list_key link_keys[] = {
	{"rate", LINK(rate), LBV_LIST_LINK_RATE},
	{"queue", LINK(queue), LBV_LIST_SIZE, "a size from 16k to 256m, such as 256k", MIN_QUEUE,
	 MAX_QUEUE},
	{"ecn", LINK(ecn), LBV_LIST_SIZE, "a size below the queue's, such as 32k", 0, MAX_QUEUE},
	{"ecn_max", LINK(ecn_max), LBV_LIST_SIZE, "a size from ecn to the queue's, such as 200k", 1,
	 MAX_QUEUE},
	{"ecn_pmax", LINK(ecn_pmax), PROBABILITY},
	{"pfc", LINK(pfc), LBV_LIST_SWITCH, "on or off"},
};

const struct lbv_list_keys lbv_switch_fault_keys = {arg_keys, RTE_DIM(arg_keys) - 1};
const struct lbv_list_keys lbv_switch_link_keys = {link_keys, RTE_DIM(link_keys)};

int
lbv_switch_parse_faults(const char *spec, struct lbv_switch_faults *faults, char *error,
			size_t error_size)
{
	struct lbv_switch_args args = {0};
	int ret = lbv_list_parse(spec, arg_keys, lbv_switch_fault_keys.count, &args,
				 (struct lbv_list_error){error, error_size});

	if (ret == 0)
		*faults = args.faults;
	return ret;
}

int
lbv_switch_parse_devargs(const char *devargs, struct lbv_switch_args *result, char *error,
			 size_t error_size)
{
	struct lbv_switch_args args = {.check_icrc = true};
	int ret = lbv_list_parse(devargs != NULL ? devargs : "", arg_keys, RTE_DIM(arg_keys), &args,
				 (struct lbv_list_error){error, error_size});

	if (ret == 0)
		*result = args;
	return ret;
}

void
lbv_switch_format_faults(const struct lbv_switch_faults *faults, char *text, size_t size)
{
	const struct lbv_switch_args args = {*faults};

	text[0] = '\0';
	for (const struct lbv_list_key *key = arg_keys; key->type != LBV_LIST_SWITCH; key++) {
		const void *field = RTE_PTR_ADD(&args, key->offset);
		const size_t used = strlen(text);
		const char *comma = used != 0 ? "," : "";

		if (key->type == LBV_LIST_PROBABILITY && *(const double *)field != 0)
			snprintf(text + used, size - used, "%s%s=%.15g", comma, key->name,
				 *(const double *)field);
		else if (key->type != LBV_LIST_PROBABILITY && *(const uint64_t *)field != 0)
			snprintf(text + used, size - used, "%s%s=%" PRIu64, comma, key->name,
				 *(const uint64_t *)field);
	}
}

/* An ecn_max of 0 and a negative ecn_pmax were not given. */
static int
complete_marking(struct lbv_switch_link *link, struct lbv_list_error error)
{
	if (link->ecn == 0 && (link->ecn_max != 0 || link->ecn_pmax >= 0))
		return lbv_list_refuse(error, "ecn_max and ecn_pmax need marking to start: "
					      "add ecn, such as ecn=32k");
	if (link->ecn >= link->queue)
		return lbv_list_refuse(error,
				       "ecn is %" PRIu64 " bytes, but the queue holds %" PRIu64
				       ": lower ecn, or raise queue",
				       link->ecn, link->queue);
	if (link->ecn_max == 0)
		link->ecn_max = link->queue - (link->queue - link->ecn) / 4;
	if (link->ecn_pmax < 0)
		link->ecn_pmax = DEFAULT_ECN_PMAX;
	if (link->ecn_max < link->ecn || link->ecn_max > link->queue)
		return lbv_list_refuse(error,
				       "ecn_max is %" PRIu64 " bytes: keep it from ecn, %" PRIu64
				       ", to queue, %" PRIu64,
				       link->ecn_max, link->ecn, link->queue);
	return 0;
}

int
lbv_switch_parse_link(const char *spec, struct lbv_switch_link *result, char *text, size_t size)
{
	struct lbv_switch_link link = {DEFAULT_RATE, DEFAULT_QUEUE, .ecn_pmax = -1};
	const struct lbv_list_error error = {text, size};
	int ret = lbv_list_parse(spec, link_keys, RTE_DIM(link_keys), &link, error);

	if (ret == 0)
		ret = complete_marking(&link, error);
	if (ret == 0)
		*result = link;
	return ret;
}

static bool
is_probability(double value)
{
	return value >= 0 && value <= 1;
}

bool
lbv_switch_faults_are_valid(const struct lbv_switch_faults *faults)
{
	return is_probability(faults->drop) && is_probability(faults->duplicate) &&
	       is_probability(faults->reorder) && is_probability(faults->corrupt) &&
	       faults->delay_us <= LBV_SWITCH_MAX_DELAY_US;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* What is refused before a load runs. */

#include <errno.h>
#include <inttypes.h>

#include <rte_common.h>

#include <abi/caps.h>

#include "load.h"
#include "log.h"
#include "node.h"
#include "text.h"
#include "unused.h"

/* A QP's memory is one object of a mempool. */
#define MAX_AREA_BYTES (3 * GIB)

static int
check_pattern(const struct load *load, uint32_t devices)
{
	const struct traffic_pattern *pattern = &load->pattern;

	if (pattern->kind != PATTERN_PAIR && pattern->devices == 1)
		return log_error(EINVAL, "--pattern %s runs among this engine's devices; %s",
				 pattern_names[pattern->kind],
				 load->remote ? "leave out --peer" : "give --devices 2 or more");
	if (pattern->kind == PATTERN_ALL_TO_ALL && devices > PATTERN_MAX_ALL_TO_ALL)
		return log_error(EINVAL,
				 "--pattern all-to-all takes at most %d devices; lower --devices",
				 PATTERN_MAX_ALL_TO_ALL);
	if (pattern_most_ends(pattern) * load->qps + load->idle_qps > LBV_MAX_QP / devices)
		return log_error(EINVAL,
				 "%u connections and %u idle QPs exceed the device's %u QPs; lower "
				 "--qps or --idle-qps",
				 pattern_count_routes(pattern) * load->qps, load->idle_qps,
				 LBV_MAX_QP / devices);
	return 0;
}

int
load_check_mtu(const struct load *load, unsigned int mtu_bytes)
{
	if (load->run_datagram <= mtu_bytes)
		return 0;
	return log_error(
		EINVAL,
		"a UD message of %u bytes exceeds the MTU of %u; give sizes up to that, or "
		"--qp-type uc",
		load->run_datagram, mtu_bytes);
}

static int
check_operations(const struct load *load)
{
	for (unsigned int i = 0; i < load->mix.nb_kinds; i++)
		if (!load_qp_type_has(load->qp_type, load->mix.kinds[i].op))
			return log_error(EINVAL,
					 "--qp-type %s has no %s; choose %s, or --qp-type rc",
					 load_qp_type_names[load->qp_type],
					 load_op_names[load->mix.kinds[i].op],
					 load->qp_type == LOAD_UC ? "write or send" : "send");
	return 0;
}

static int
check_queues(const struct load *load)
{
	if (load->batch > load->depth || load->signal_every > load->depth)
		return log_error(EINVAL, "%s exceeds the depth of %u; raise --depth",
				 load->batch > load->depth ? "--batch" : "--signal-every",
				 load->depth);
	if ((uint64_t)load->qps * RTE_MAX(load->depth, load->receives) > LBV_MAX_CQE)
		return log_error(EINVAL, "%u QPs of depth %u overflow a CQ; lower --qps or --depth",
				 load->qps, load->depth);
	if (load->srq && (uint64_t)load->qps * load->receives > LBV_MAX_WR)
		return log_error(EINVAL,
				 "%u QPs of depth %u need more than an SRQ's %u receives; lower "
				 "--qps or --depth",
				 load->qps, load->depth, LBV_MAX_WR);
	return 0;
}

static int
check_memory(const struct load *load)
{
	const uint64_t bytes = RTE_MAX(load_memory_bytes(load, LOAD_REQUESTER),
				       load_memory_bytes(load, LOAD_RESPONDER));

	if (bytes <= MAX_AREA_BYTES)
		return 0;
	return log_error(EINVAL,
			 "a QP would need %" PRIu64 " MiB, and %s is the limit; lower "
			 "--working-set, --size or --depth, or raise --qps",
			 bytes / MIB, text_from_size(MAX_AREA_BYTES).s);
}

static int
check_damage(const struct load *load)
{
	const struct mix_kind *kind = mix_kind_of(&load->mix, load->damage - 1);

	if (load->damage == 0)
		return 0;
	if (!load->verify || kind->size == 0)
		return log_error(EINVAL, "--damage needs --verify, and a size above 0");
	if (load->remote && kind->op == LOAD_READ)
		return log_error(EINVAL, "--damage cannot reach what is read from a peer; choose "
					 "another operation");
	return 0;
}

int
load_check_one(const struct load *load)
{
	return check_operations(load) ?: check_queues(load) ?: check_memory(load) ?: check_damage(load);
}

/* The other points of a sweep may well use what this one does not. */
static int
check_shape_is_used(const struct settings *settings)
{
	const char *objection = unused_shape(settings);

	return objection == NULL || settings->sweep.count != 0 ? 0
							       : log_error(EINVAL, "%s", objection);
}

int
load_check(const struct settings *settings)
{
	struct load load;

	for (unsigned int i = 0; load_at(settings, i, &load); i++)
		if (load_check_one(&load) < 0 || check_pattern(&load, settings->devices ?: 1) < 0 ||
		    load_check_mtu(&load, mtu_bytes(settings->mtu ?: IBV_MTU_4096)) < 0)
			return -EINVAL;
	return check_shape_is_used(settings);
}

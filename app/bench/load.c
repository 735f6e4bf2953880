/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <inttypes.h>

#include <rte_common.h>

#include <abi/caps.h>

#include "load.h"
#include "log.h"
#include "text.h"

#define DEFAULT_DEPTH 256
#define DEFAULT_BATCH 32
/* The default depth shrinks to keep within these, so that a run ends promptly. */
#define MAX_BYTES_IN_FLIGHT (16 * MIB)
#define MAX_REQUESTS_IN_FLIGHT 8192
/* A QP's memory is one object of a mempool. */
#define MAX_AREA_BYTES (3 * GIB)
#define PAGE_BYTES 4096
/* What the two mempools of each further route take beside their buffers. */
#define ROUTE_BYTES (MIB / 2)

/* In the encoding of ibv_modify_qp(3). Another host may be held up while this one runs on. */
#define ACK_TIMEOUT_67_MS 14
#define ACK_TIMEOUT_268_MS 16

const char *const load_qp_type_names[LOAD_QP_TYPES + 1] = {"rc", "uc", "ud"};

static uint32_t
default_depth(const struct settings *settings, const struct load *load)
{
	uint64_t chain = RTE_MAX(settings->batch, settings->signal_every);
	uint64_t qps = (uint64_t)load->qps * pattern_count_routes(&load->pattern);
	uint64_t depth = DEFAULT_DEPTH;

	while (depth > 2 && depth * qps * load->size > MAX_BYTES_IN_FLIGHT)
		depth /= 2;
	while (depth / 2 > DEFAULT_BATCH && depth * qps > MAX_REQUESTS_IN_FLIGHT)
		depth /= 2;
	depth = RTE_MAX(depth, 2 * chain);
	return RTE_MIN(depth, (uint64_t)LOAD_MAX_DEPTH);
}

static void
choose_queueing(const struct settings *settings, struct load *load)
{
	uint32_t half;

	load->depth = settings->depth ?: default_depth(settings, load);
	half = (load->depth + 1) / 2;
	load->batch = settings->batch ?: RTE_MIN(half, (uint32_t)DEFAULT_BATCH);
	load->signal_every = settings->signal_every ?: load->batch;
	if (load->timed) {
		load->batch = 1;
		load->signal_every = 1;
		if (load->rate == 0)
			load->depth = 1;
	}
}

static uint32_t
stride_of(uint32_t size)
{
	return RTE_CACHE_LINE_ROUNDUP(size ?: 1);
}

static uint32_t
divide_up(uint32_t dividend, uint32_t divisor)
{
	return (dividend + divisor - 1) / divisor;
}

/* Returns how many messages it takes to use up the receives and one more. */
static uint32_t
choose_receives(struct load *load)
{
	const uint32_t period = load->mix.period;
	/* Another host learns of a write, and can check it, only by its immediate data. */
	const uint32_t in_cycle = load->op == LOAD_WRITE && load->verify && load->remote
					  ? period
					  : load->mix.nb_sends;

	load->receive_batch = divide_up(load->batch * in_cycle, period) ?: 1;
	if (in_cycle == 0)
		return 0;
	load->receives = 2 * divide_up(load->depth * in_cycle, period) + load->receive_batch;
	return divide_up(load->receives + 1, in_cycle) * period;
}

static void
choose_memory(const struct settings *settings, struct load *load)
{
	/* A slot must keep its message until that is checked. A write lands before its receive. */
	const uint64_t in_use = choose_receives(load) ?: load->depth;
	const uint32_t period = load->mix.period;
	uint64_t slots;

	load->stride = stride_of(load->size);
	slots = settings->working_set / load->qps / load->stride;
	slots = RTE_MIN(slots, (uint64_t)INT32_MAX) ?: 1;
	load->slots[LOAD_REQUESTER] =
		load->verify ? divide_up(RTE_MAX(slots, in_use), period) * period : slots;
	load->slots[LOAD_RESPONDER] =
		load_op_is_atomic(load->op) && period == 1 ? slots : load->slots[LOAD_REQUESTER];
}

static void
choose_shape(const struct settings *settings, struct load *load)
{
	load->bidirectional = settings->bidirectional;
	load->qp_type = settings->qp_type;
	load->srq = settings->srq;
	load->max_inline = settings->max_inline;
	load->sge = settings->sge ?: 1;
	load->ack_timeout = load->remote ? ACK_TIMEOUT_268_MS : ACK_TIMEOUT_67_MS;
	if (settings->ack_timeout != SETTING_AUTO)
		load->ack_timeout = settings->ack_timeout;
}

static void
make_load(const struct settings *settings, const struct mix *mix, struct load *load)
{
	*load = (struct load){
		.op = mix->kinds[0].op,
		.size = mix_largest_size(mix),
		.mix = *mix,
		.pattern = {settings->pattern ?: PATTERN_PAIR,
			    settings->peer != NULL ? 1 : settings->devices ?: 1},
		.qps = settings->qps ?: 1,
		.idle_qps = settings->idle_qps,
		.timed = settings->latency || settings->rate > 0,
		.rate = settings->rate,
		.verify = settings->verify,
		.damage = settings->damage,
		.remote = settings->peer != NULL,
	};
	choose_shape(settings, load);
	choose_queueing(settings, load);
	choose_memory(settings, load);
}

bool
load_at(const struct settings *settings, unsigned int index, struct load *load)
{
	struct mix mix;

	if (settings_want_mix(settings)) {
		if (index != 0 || mix_parse(settings->mix, &mix) != NULL)
			return false;
		if (mix.nb_kinds == 1)
			mix_of_one(mix.kinds[0].op, mix.kinds[0].size, &mix);
		make_load(settings, &mix, load);
		return true;
	}
	for (unsigned int i = 0; i < settings->ops.count; i++) {
		enum load_op op = settings->ops.values[i];
		unsigned int rows = load_op_is_atomic(op) ? 1 : settings->sizes.count;

		if (index < rows) {
			uint64_t size = settings->sizes.values[index];

			mix_of_one(op, load_op_is_atomic(op) ? sizeof(uint64_t) : size, &mix);
			make_load(settings, &mix, load);
			return true;
		}
		index -= rows;
	}
	return false;
}

uint32_t
load_alignment(const struct load *load)
{
	return load->stride >= PAGE_BYTES ? PAGE_BYTES : RTE_CACHE_LINE_SIZE;
}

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

static int
check_one(const struct load *load)
{
	if (load->batch > load->depth || load->signal_every > load->depth)
		return log_error(EINVAL, "%s exceeds the depth of %u; raise --depth",
				 load->batch > load->depth ? "--batch" : "--signal-every",
				 load->depth);
	if ((uint64_t)load->qps * RTE_MAX(load->depth, load->receives) > LBV_MAX_CQE)
		return log_error(EINVAL, "%u QPs of depth %u overflow a CQ; lower --qps or --depth",
				 load->qps, load->depth);
	if (load_area_bytes(load, LOAD_REQUESTER) > MAX_AREA_BYTES)
		return log_error(EINVAL,
				 "a QP would need %" PRIu64 " MiB, and %s is the limit; lower "
				 "--working-set, --size or --depth, or raise --qps",
				 load_area_bytes(load, LOAD_REQUESTER) / MIB,
				 text_from_size(MAX_AREA_BYTES).s);
	if (load->damage != 0 &&
	    (!load->verify || mix_kind_of(&load->mix, load->damage - 1)->size == 0))
		return log_error(EINVAL, "--damage needs --verify, and a size above 0");
	if (load_is_mixed(load) && load->verify && load->remote)
		return log_error(EINVAL, "a peer cannot verify a mix; leave out --verify or --mix");
	if (load->damage != 0 && load->remote && load->op == LOAD_READ)
		return log_error(EINVAL, "--damage cannot reach what is read from a peer; choose "
					 "another operation");
	return 0;
}

int
load_check(const struct settings *settings)
{
	struct load load;

	for (unsigned int i = 0; load_at(settings, i, &load); i++)
		if (check_one(&load) < 0 || check_pattern(&load, settings->devices ?: 1) < 0)
			return -EINVAL;
	return 0;
}

bool
load_suits_responder(const struct load *load)
{
	return load->op < LOAD_OPS && load->size <= LBV_MAX_MESSAGE &&
	       load->stride == stride_of(load->size) && load->qps >= 1 && load->qps <= LBV_MAX_QP &&
	       load->receive_batch >= 1 && load->receive_batch <= LOAD_MAX_DEPTH &&
	       load->receives <= LBV_MAX_WR && load->slots[LOAD_RESPONDER] >= 1 &&
	       load_area_bytes(load, LOAD_RESPONDER) <= MAX_AREA_BYTES;
}

uint64_t
load_buffer_bytes(const struct settings *settings)
{
	uint64_t most = 0;
	struct load load;

	for (unsigned int i = 0; load_at(settings, i, &load); i++) {
		uint64_t bytes = 0;

		for (enum load_end end = 0; end < LOAD_ENDS; end++)
			bytes += load_area_bytes(&load, end) + 2 * (uint64_t)load_alignment(&load);
		most = RTE_MAX(most, (bytes * load.qps + ROUTE_BYTES) *
						     pattern_count_routes(&load.pattern) -
					     ROUTE_BYTES);
	}
	return most;
}

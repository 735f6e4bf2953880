/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <rte_common.h>

#include <abi/caps.h>

#include "load.h"
#include "node.h"
#include "sweep.h"
#include "text.h"

#define DEFAULT_DEPTH 256
#define DEFAULT_BATCH 32
/* The default depth shrinks to keep within these, so that a run ends promptly. */
#define MAX_BYTES_IN_FLIGHT (16 * MIB)
#define MAX_REQUESTS_IN_FLIGHT 8192
#define PAGE_BYTES 4096
/* What the two mempools of each further route take beside their buffers. */
#define ROUTE_BYTES (MIB / 2)
/* Twice the frames that a worker can have on their way, and the most of such receives in all. */
#define SPARE_RECEIVES 512U
#define MOST_SPARE_RECEIVES 4096U

/* In the encoding of ibv_modify_qp(3). Another host may be held up while this one runs on. */
#define ACK_TIMEOUT_67_MS 14
#define ACK_TIMEOUT_268_MS 16

const char *const load_qp_type_names[LOAD_QP_TYPES + 1] = {"rc", "uc", "ud"};

static uint32_t
default_depth(const struct settings *settings, const struct load *load)
{
	uint64_t chain = RTE_MAX(settings->batch, settings->signal_every);
	uint64_t qps = (uint64_t)load->qps * load_count_streams(load);
	uint64_t depth = DEFAULT_DEPTH;

	while (depth > 2 && depth * qps * load->size > MAX_BYTES_IN_FLIGHT)
		depth /= 2;
	while (depth / 2 > DEFAULT_BATCH && depth * qps > MAX_REQUESTS_IN_FLIGHT)
		depth /= 2;
	while (load->srq && depth > 1 && 3 * depth * load->qps > LBV_MAX_WR)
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
divide_up(uint32_t dividend, uint32_t divisor)
{
	return (dividend + divisor - 1) / divisor;
}

/* UC and UD complete a send before it arrives, and drop one that finds no receive. */
static uint32_t
spare_receives(const struct load *load)
{
	const uint32_t packets = divide_up(mix_mean_size(&load->mix), mtu_bytes(IBV_MTU_4096)) ?: 1;
	const uint32_t room = LBV_MAX_WR / (load->srq ? load->qps : 1);
	uint32_t spare = RTE_MIN(SPARE_RECEIVES, MOST_SPARE_RECEIVES / load->qps);

	if (!load->numbered || load->receives >= room)
		return 0;
	spare = divide_up(spare, packets);
	return RTE_MIN(spare, room - load->receives);
}

/* Returns how many messages it takes to use up the receives and one more. */
static uint32_t
choose_receives(struct load *load)
{
	const uint32_t period = load->mix.period;
	uint32_t in_cycle;

	load->announced = 1U << LOAD_SEND;
	/* Only immediate data tells the responder of a write, so that it can count or check it. */
	if (load->numbered || (load->verify && load->remote))
		load->announced |= 1U << LOAD_WRITE;
	in_cycle = mix_count_among(&load->mix, load->announced, period);
	load->receive_batch = divide_up(load->batch * in_cycle, period) ?: 1;
	if (in_cycle == 0)
		return 0;
	load->receives = 2 * divide_up(load->depth * in_cycle, period) + load->receive_batch;
	load->receives += spare_receives(load);
	load->pools_receives = load->verify && (load->srq || load->numbered ||
						(load->remote && load_is_mixed(load)));
	return divide_up(load->receives + 1, in_cycle) * period;
}

static void
choose_memory(const struct settings *settings, struct load *load)
{
	/* A slot must keep its message until that is checked. A write lands before its receive. */
	const uint64_t in_use = choose_receives(load) ?: load->depth;
	const uint32_t period = load->mix.period;
	uint64_t slots;

	load->stride = RTE_CACHE_LINE_ROUNDUP(load->size + load_header_bytes(load) ?: 1);
	slots = settings->working_set / load->qps / load->stride;
	slots = RTE_MIN(slots, (uint64_t)INT32_MAX) ?: 1;
	load->slots[LOAD_REQUESTER] =
		load->verify ? divide_up(RTE_MAX(slots, in_use), period) * period : slots;
	load->slots[LOAD_RESPONDER] =
		load_op_is_atomic(load->op) && period == 1 ? slots : load->slots[LOAD_REQUESTER];
}

/* On the direct path, only a rule of --fail or a command such as "port down" loses a message. */
static bool
may_lose(const struct settings *settings)
{
	return settings_want_wire(settings) || settings->peer != NULL || settings->fail != NULL ||
	       settings_want_clients(settings) || settings_want_prompt(settings);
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
	load->numbered = load->qp_type != LOAD_RC && (load->verify || may_lose(settings));
}

bool
load_has_given_sizes(const struct settings *settings)
{
	return option_origin(option_find("size", strlen("size")), settings) != ORIGIN_DEFAULT ||
	       sweep_find(settings, "size") != NULL;
}

/* UD passes over the default sizes that exceed the MTU. A port's is not known yet. */
static bool
runs_size(const struct settings *settings, uint64_t size)
{
	const enum ibv_mtu usual = settings->port != NULL ? IBV_MTU_1024 : IBV_MTU_4096;

	return settings->qp_type != LOAD_UD || size <= mtu_bytes(settings->mtu ?: usual) ||
	       load_has_given_sizes(settings);
}

static uint32_t
longest_datagram(const struct settings *settings, const struct load *load)
{
	uint64_t longest = load->size;

	if (load->qp_type != LOAD_UD)
		return 0;
	for (unsigned int i = 0; i < settings->sizes.count && !settings_want_mix(settings); i++)
		if (runs_size(settings, settings->sizes.values[i]))
			longest = RTE_MAX(longest, settings->sizes.values[i]);
	return longest;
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
	load->run_datagram = longest_datagram(settings, load);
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

		if (settings->ops.is_all && !load_qp_type_has(settings->qp_type, op))
			continue;
		for (unsigned int j = 0; j < (load_op_is_atomic(op) ? 1 : settings->sizes.count);
		     j++) {
			uint64_t size = load_op_is_atomic(op) ? sizeof(uint64_t)
							      : settings->sizes.values[j];

			if (!runs_size(settings, size) || index-- != 0)
				continue;
			mix_of_one(op, size, &mix);
			make_load(settings, &mix, load);
			return true;
		}
	}
	return false;
}

uint32_t
load_alignment(const struct load *load)
{
	return load->stride >= PAGE_BYTES ? PAGE_BYTES : RTE_CACHE_LINE_SIZE;
}

unsigned int
load_count_streams(const struct load *load)
{
	return pattern_count_routes(&load->pattern) * (load->bidirectional ? 2 : 1);
}

unsigned int
load_count_senders(const struct load *load)
{
	const struct traffic_pattern *pattern = &load->pattern;

	if (!load->bidirectional)
		return pattern_count_senders(pattern);
	if (load->remote)
		return 2;
	if (pattern->kind != PATTERN_PAIR || pattern->devices == 1)
		return pattern->devices;
	return 2 * pattern_count_senders(pattern);
}

unsigned int
load_sender_device(const struct load *load, unsigned int sender)
{
	return load->bidirectional ? sender : pattern_route(&load->pattern, sender).from;
}

uint64_t
load_buffer_bytes(const struct settings *settings)
{
	uint64_t most = 0;
	struct load load;

	for (unsigned int i = 0; load_at(settings, i, &load); i++) {
		uint64_t bytes = 0;

		for (enum load_end end = 0; end < LOAD_ENDS; end++)
			bytes +=
				load_memory_bytes(&load, end) + 2 * (uint64_t)load_alignment(&load);
		most = RTE_MAX(most, (bytes * load.qps + ROUTE_BYTES) * load_count_streams(&load) -
					     ROUTE_BYTES);
	}
	return most;
}

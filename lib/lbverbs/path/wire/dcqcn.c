/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <rte_cycles.h>

#include <switch/args.h>

#include "dcqcn.h"

#define NS_PER_US UINT64_C(1000)
#define MEGA UINT64_C(1000000)

/* A worker that comes late may make up for this much time, and so many frames at most. */
#define CATCH_UP_NS (500 * NS_PER_US)
#define CATCH_UP_FRAMES 16
/* A flow that was quiet for more timer periods than this is back at the line's rate. */
#define MOST_RISES 65536

/* The paper's, but for hai and min_rate. */
static const struct lbv_dcqcn_config at_40g = {
	.line_rate = 40000 * MEGA,
	.g = 1.0 / 256,
	.cnp_us = 50,
	.alpha_us = 55,
	.timer_us = 55,
	.bytes = 10 * MEGA,
	.fast_recovery = 5,
	.ai = 40 * MEGA,
	.hai = 200 * MEGA,
	.min_rate = 100 * MEGA,
};

#define AT(name) offsetof(struct lbv_dcqcn_config, name)
#define MICROSECONDS LBV_LIST_MICROSECONDS, "whole microseconds from 1 to 10000000", 1, 10 * MEGA
#define STEP LBV_LIST_RATE, "bits a second from 1k to 1000g, such as 40m", 1000, MEGA *MEGA

static const struct lbv_list_key keys[] = {
	{"g", AT(g), LBV_LIST_PROBABILITY, "a weight from 0 to 1, such as 1/256"},
	{"cnp_us", AT(cnp_us), MICROSECONDS},
	{"alpha_us", AT(alpha_us), MICROSECONDS},
	{"timer_us", AT(timer_us), MICROSECONDS},
	{"bytes", AT(bytes), LBV_LIST_SIZE, "a size from 1k to 1024g, such as 10m", 1024,
	 UINT64_C(1) << 40},
	{"fast_recovery", AT(fast_recovery), LBV_LIST_NUMBER, "a number of steps up to 100", 0,
	 100},
	{"ai", AT(ai), STEP},
	{"hai", AT(hai), STEP},
	{"min_rate", AT(min_rate), STEP},
	{"line_rate", AT(line_rate), LBV_LIST_LINK_RATE},
};

/* A slower line then does the same, frame for frame, in slow motion. */
static struct lbv_dcqcn_config
defaults_for(uint64_t line_rate)
{
	const double speed = (double)line_rate / (double)at_40g.line_rate;
	struct lbv_dcqcn_config config = at_40g;

	config.line_rate = line_rate;
	config.cnp_us = (uint64_t)((double)config.cnp_us / speed + 0.5);
	config.alpha_us = (uint64_t)((double)config.alpha_us / speed + 0.5);
	config.timer_us = (uint64_t)((double)config.timer_us / speed + 0.5);
	config.ai = (uint64_t)((double)config.ai * speed + 0.5);
	config.hai = (uint64_t)((double)config.hai * speed + 0.5);
	config.min_rate = (uint64_t)((double)config.min_rate * speed + 0.5);
	return config;
}

/* The list is read once for the line's rate, and again over the defaults for that. */
int
lbv_dcqcn_parse(const char *spec, uint64_t line_rate, struct lbv_dcqcn_config *config,
		struct lbv_list_error error)
{
	struct lbv_dcqcn_config given = {.line_rate = line_rate ?: at_40g.line_rate};
	int ret = lbv_list_parse(spec, keys, RTE_DIM(keys), &given, error);

	if (ret < 0)
		return ret;
	if (line_rate != 0 && given.line_rate != line_rate)
		return lbv_list_refuse(error, "line_rate is not the link's rate: leave it out");
	if (given.min_rate > given.line_rate)
		return lbv_list_refuse(error, "min_rate is above the line's rate: lower it");
	*config = defaults_for(given.line_rate);
	return lbv_list_parse(spec, keys, RTE_DIM(keys), config, error);
}

bool
lbv_dcqcn_take_mark(struct lbv_dcqcn *flow, const struct lbv_dcqcn_config *config, uint64_t now_ns)
{
	if (now_ns < flow->quiet_until_ns)
		return false;
	flow->quiet_until_ns = now_ns + config->cnp_us * NS_PER_US;
	return true;
}

static void
rise(struct lbv_dcqcn *flow, const struct lbv_dcqcn_config *config)
{
	const double line_rate = (double)config->line_rate;

	if (RTE_MIN(flow->timer_rises, flow->byte_rises) > config->fast_recovery)
		flow->target += (double)config->hai;
	else if (RTE_MAX(flow->timer_rises, flow->byte_rises) > config->fast_recovery)
		flow->target += (double)config->ai;
	flow->target = RTE_MIN(flow->target, line_rate);
	flow->rate = (flow->rate + flow->target) / 2;
	if (line_rate - flow->rate < 1)
		flow->rate = 0;
}

static void
run_timer(struct lbv_dcqcn *flow, const struct lbv_dcqcn_config *config, uint64_t now_ns)
{
	const uint64_t periods = (now_ns - flow->last_cnp_ns) / (config->timer_us * NS_PER_US);

	if (periods - flow->timer_rises > MOST_RISES)
		flow->rate = 0;
	while (flow->rate != 0 && flow->timer_rises < periods) {
		flow->timer_rises++;
		rise(flow, config);
	}
}

static double
alpha_at(const struct lbv_dcqcn *flow, const struct lbv_dcqcn_config *config, uint64_t now_ns)
{
	const uint64_t periods = (now_ns - flow->last_cnp_ns) / (config->alpha_us * NS_PER_US);

	if (flow->alpha == 0)
		return 1;
	return flow->alpha *
	       __builtin_powi(1 - config->g, (int)RTE_MIN(periods, (uint64_t)INT32_MAX));
}

void
lbv_dcqcn_take_cnp(struct lbv_dcqcn *flow, const struct lbv_dcqcn_config *config, uint64_t now_ns)
{
	const double alpha = alpha_at(flow, config, now_ns);

	run_timer(flow, config, now_ns);
	if (flow->rate == 0) {
		flow->rate = (double)config->line_rate;
		flow->next_ns = now_ns;
	}
	flow->target = flow->rate;
	flow->rate = RTE_MAX(flow->rate * (1 - alpha / 2), (double)config->min_rate);
	flow->alpha = (1 - config->g) * alpha + config->g;
	flow->last_cnp_ns = now_ns;
	flow->timer_rises = 0;
	flow->byte_rises = 0;
	flow->bytes = 0;
}

static uint64_t
time_for(const struct lbv_dcqcn *flow, uint64_t bytes)
{
	return (uint64_t)((double)bytes * 8 * NS_PER_S / flow->rate) + 1;
}

uint32_t
lbv_dcqcn_room(struct lbv_dcqcn *flow, const struct lbv_dcqcn_config *config, uint64_t now_ns,
	       uint32_t frame_bytes)
{
	uint64_t frame_ns, late_ns;

	if (flow->rate != 0)
		run_timer(flow, config, now_ns);
	if (flow->rate == 0)
		return UINT32_MAX;
	if (flow->next_ns > now_ns)
		return 0;
	frame_ns = time_for(flow, frame_bytes);
	late_ns = RTE_MIN(CATCH_UP_NS, CATCH_UP_FRAMES * frame_ns);
	late_ns = RTE_MIN(late_ns, now_ns - flow->next_ns);
	flow->next_ns = now_ns - late_ns;
	return 1 + late_ns / frame_ns;
}

void
lbv_dcqcn_sent(struct lbv_dcqcn *flow, const struct lbv_dcqcn_config *config, uint64_t bytes)
{
	if (flow->rate == 0)
		return;
	flow->next_ns += time_for(flow, bytes);
	for (flow->bytes += bytes; flow->rate != 0 && flow->bytes >= config->bytes;
	     flow->bytes -= config->bytes) {
		flow->byte_rises++;
		rise(flow, config);
	}
}

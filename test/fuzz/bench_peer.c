/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * The input is a message from the other host of a benchmark. A load that is taken is one that the
 * generator can open without leaving its memory.
 */

#include "fuzz.h"

#include <stdio.h>

#include <abi/caps.h>

#include <bench/peer_messages.h>
#include <log.h>

static FILE *nowhere;

static void
start(void)
{
	nowhere = fopen("/dev/null", "we");
}

static void
finish(void)
{
	fclose(nowhere);
}

static void
check_load(const struct load *load)
{
	json_t *described = peer_describe_load(load);
	struct load again;

	assert_in_range(load->batch, 1, load->depth);
	assert_in_range(load->receive_batch, 1, LOAD_MAX_DEPTH);
	assert_in_range(load->sge, 1, LBV_MAX_SGE);
	assert_true(load->receives <= LBV_MAX_WR);
	assert_true(load->stride >= load->size + load_header_bytes(load));
	assert_true(load->slots[LOAD_REQUESTER] >= 1 && load->slots[LOAD_RESPONDER] >= 1);
	assert_true(!load->pools_receives || load->slots[LOAD_RESPONDER] >= load->receives);
	/* Both hosts must lay their memory out alike. */
	if (peer_read_load(described, &again) == 0) {
		assert_memory_equal(again.slots, load->slots, sizeof(load->slots));
		assert_int_equal(again.receives, load->receives);
	}
	json_decref(described);
}

static void
run(struct input *input)
{
	json_t *message = json_loadb((const char *)input->data, input->size, 0, NULL);
	struct peer_report report;
	struct load load;

	log_divert(nowhere);
	if (peer_read_load(message, &load) == 0)
		check_load(&load);
	if (peer_read_report(message, &report) == 0)
		assert_true(report.counts.due <= INT64_MAX && report.delay_ms <= INT32_MAX);
	log_divert(NULL);
	json_decref(message);
}

const struct target bench_peer_target = {"bench_peer", start, run, finish};

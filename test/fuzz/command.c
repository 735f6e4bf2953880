/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * The input is a line from lbverbs-ctl. It is either run, or refused in one printable line. It is
 * also a telemetry command's parameter.
 */

#include "fuzz.h"

#include <stdio.h>

#include <abi/caps.h>

#include <log.h>
#include <prompt/console.h>
#include <telemetry/telemetry.h>

static struct rig *rig;
static struct node node;
static struct settings settings;
static struct console console;

/* As during a benchmark, so that no input starts a load. */
static void
start(void)
{
	rig = rig_create(&(struct lbv_device_config){.devices = 3});
	end_connect(end_open(rig, NULL), end_open(rig_at(rig, 2), NULL));
	node = (struct node){.device = rig->device, .nb_workers = RIG_WORKERS};
	console_init(&console, &node, &settings);
	console.out = fopen("/dev/null", "we");
	console.benchmarks = true;
}

static void
finish(void)
{
	fclose(console.out);
	rig_destroy(rig);
}

static void
run(struct input *input)
{
	char line[LBV_REASON_SIZE] = "", *said;
	uint32_t pause_ms = 0;
	size_t length;
	FILE *errors = open_memstream(&said, &length);
	int ret;

	take_bytes(input, line, sizeof(line) - 1);
	json_decref(lbv_telemetry_ask(lbv_topic_at("qp/list"), line));
	console.pause_ms = &pause_ms;
	log_divert(errors);
	ret = console_execute(&console, line);
	log_divert(NULL);
	fclose(errors);
	console.pause_ms = NULL;
	assert_true(pause_ms <= INT32_MAX);
	assert_true(ret == 0 ? length == 0 : length > 1 && said[length - 1] == '\n');
	for (size_t i = 0; i + 1 < length; i++)
		assert_true((uint8_t)said[i] >= ' ');
	free(said);
}

const struct target command_target = {"command", start, run, finish};

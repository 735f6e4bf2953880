/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * The input is a datagram for the RDMA netlink socket. Whatever it holds, the answers end, each is
 * one whole message, and nothing changes.
 */

#include "fuzz.h"

#include <server/nldev.h>

#define PORT_ID 77
/* A request has at least a head, and no list here takes more messages than this. */
#define MOST_ANSWERS (8 * LBV_NETLINK_SIZE / sizeof(struct nlmsghdr))

static struct rig *rig;
static struct lbv_resources at_start;

static void
start(void)
{
	rig = rig_create(&(struct lbv_device_config){.devices = 2, .like = LBV_LIKE_MLX5});
	end_connect(end_open(rig, NULL), end_open(rig, &(struct end_options){.srq = true}));
	end_open(rig, &(struct end_options){IBV_QPT_XRC_RECV});
	/* More than one message holds. */
	for (int i = 0; i < 64; i++)
		end_register(rig->ends, rig->ends->pd, 0, 64, 0);
	lbv_resources_get(rig->device, &at_start);
}

static void
check_answer(const struct lbv_nl_message *answer)
{
	struct lbv_nl_request parsed;
	struct nlattr attribute;
	size_t at = 0;

	assert_false(answer->overflowed);
	assert_int_equal(lbv_nl_read(answer->bytes, answer->length, &parsed), answer->length);
	assert_int_equal(parsed.head.nlmsg_pid, PORT_ID);
	if (parsed.head.nlmsg_type < NLMSG_MIN_TYPE)
		return;
	for (; at < parsed.length; at += NLA_ALIGN(attribute.nla_len)) {
		memcpy(&attribute, &parsed.attributes[at], sizeof(attribute));
		assert_in_range(attribute.nla_len, sizeof(attribute), parsed.length - at);
	}
	assert_int_equal(at, parsed.length);
}

static void
run(struct input *input)
{
	struct lbv_nldev nldev = {rig->device->engine, PORT_ID};
	struct lbv_nl_message answer;
	struct lbv_resources now;

	lbv_nldev_take(&nldev, input->data, input->size);
	for (size_t count = 0; lbv_nldev_next(&nldev, &answer); count++) {
		assert_true(count < MOST_ANSWERS);
		check_answer(&answer);
	}
	lbv_resources_get(rig->device, &now);
	assert_memory_equal(&now, &at_start, sizeof(now));
}

static void
finish(void)
{
	rig_destroy(rig);
}

const struct target netlink_target = {"netlink", start, run, finish};

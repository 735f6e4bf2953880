/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * Another host sends any frames, while the device has work of its own in flight. No byte outside
 * the QP's regions may change, and every frame that the device sends must be well formed.
 */

#include "fuzz.h"

#include <rte_arp.h>

#include <object/device.h>
#include <object/qp.h>
#include <roce/icrc.h>

#include "../wire/peer.h"

/* The peer's buffers hold this much. */
#define LONGEST_FRAME 2048

enum step {
	REQUEST,
	RESPONSE,
	BYTES,
	SEND,
	RECEIVE,
	RUN,
	PASS_TIME,
	STEPS
};

static const union ibv_gid device_ipv6 = {.raw = {0xfd, [15] = DEVICE_HOST}};
static struct peer *peer;

static void
start(void)
{
	void *state;

	peer_set_up(&state);
	peer = state;
	assert_true(lbv_port_add_gid(peer->rig->device, &device_ipv6) > 0);
}

static void
finish(void)
{
	void *state = peer;

	peer_tear_down(&state);
}

/* The parser also gets a copy of the exact size, since ASan sees no bounds inside an mbuf. */
static void
inject(uint32_t length)
{
	void *exact = malloc(length);
	struct lbv_roce_frame frame;

	assert_non_null(exact);
	if (lbv_roce_parse(memcpy(exact, peer->bytes, length), length, &frame) == LBV_ROCE_GOOD)
		assert_true(frame.payload + frame.packet.payload_length <=
			    (uint8_t *)exact + length);
	free(exact);
	if (rte_mempool_avail_count(peer->pool) != 0)
		peer_inject(peer, peer->bytes, length);
}

static void
send_packet(struct input *input, uint32_t near_psn)
{
	const struct end *end = peer->end;
	uint32_t opcode = take(input, LBV_ROCE_OPCODES),
		 offset = OPEN_START + 64 * take(input, 256);
	uint32_t psn = lbv_psn_add(near_psn, (uint32_t)(int8_t)take(input, 256) & LBV_PSN_MASK);
	uint32_t length = (PEER_MTU + take(input, 4096)) % 4096;
	struct lbv_roce_layout layout;
	struct lbv_roce_packet packet;

	if (lbv_roce_opcodes[opcode].name == NULL)
		return;
	packet = peer_packet(peer, opcode, psn, offset, length);
	packet.srqn = end->srq != NULL ? lbv_srq_num(end->srq) : 0;
	packet.invalidate_rkey = end->key;
	length = peer_build(peer, packet);
	damage(input, peer->bytes, RTE_MIN(length, 128U));
	if (lbv_roce_locate(peer->bytes, length, &layout) == LBV_ROCE_GOOD) {
		uint32_t icrc =
			htole32(lbv_roce_icrc(&peer->bytes[layout.ip_offset],
					      layout.icrc_offset - layout.ip_offset, layout.ipv6));

		memcpy(&peer->bytes[layout.icrc_offset], &icrc, sizeof(icrc));
	}
	inject(length);
}

static void
send_bytes(struct input *input)
{
	uint32_t length = 1 + take(input, LONGEST_FRAME);

	take_bytes(input, peer->bytes, length);
	inject(length);
}

static void
run_device(void)
{
	uint32_t length;

	while ((length = peer_take(peer)) != 0) {
		enum lbv_roce_result result = lbv_roce_parse(peer->bytes, length, &peer->frame);

		assert_true(result == LBV_ROCE_GOOD || result == LBV_ROCE_NOT_ROCE);
	}
	poll_some(peer->end);
	if (end_state(peer->end) != IBV_QPS_RTS)
		restart(peer->end);
}

static void
take_step(struct input *input)
{
	struct end *end = peer->end;

	switch (take(input, STEPS)) {
	case REQUEST:
		send_packet(input, end->qp->responder.psn);
		break;
	case RESPONSE:
		send_packet(input, end->qp->requester.acked_psn);
		break;
	case BYTES:
		send_bytes(input);
		break;
	case SEND:
		post_any_send(input, end);
		break;
	case RECEIVE:
		post_any_receive(input, end);
		break;
	case RUN:
		run_device();
		break;
	default:
		peer->rig->now_ns += UINT64_C(1) << take(input, 32);
	}
}

static void
open_end(struct input *input)
{
	static const enum ibv_qp_type types[] = {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD,
						 IBV_QPT_XRC_SEND, IBV_QPT_XRC_RECV};
	struct end_options options = {types[take(input, RTE_DIM(types))], CONFINED_SIZE, .depth = 8,
				      .cq_entries = 15};
	struct end *end;

	/* An XRC sender names an SRQ of its peer, which is itself. */
	options.srq = take(input, 2) != 0 || options.type == IBV_QPT_XRC_SEND;
	end = end_open(peer->rig, &options);
	confine(end);
	end->peer = end;
	end->attr.dest_qp_num = PEER_QPN;
	end->attr.path_mtu = IBV_MTU_256;
	end->attr.rnr_retry = 2;
	end->attr.ah_attr.grh.dgid = host_gid(PEER_HOST);
	assert_ok(lbv_ah_create(end->pd, &end->attr.ah_attr, &end->ah));
	end_move(end, IBV_QPS_RTS);
	peer->end = end;
}

static void
run(struct input *input)
{
	rig_clear(peer->rig);
	open_end(input);
	peer_send_arp(peer, RTE_ARP_OP_REPLY, PEER_HOST, host_mac(PEER_HOST));
	run_device();
	while (input->size != 0)
		take_step(input);
	run_device();
	expect_untouched(peer->end, OPEN_START, OPEN_LENGTH);
	assert_true(rte_mempool_full(peer->pool));
}

const struct target frame_target = {"frame", start, run, finish};

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Traffic in which every byte is checked: the bystander of other trials, and the soak's load. */

#include <poll.h>

#include "trials.h"

#define WINDOW 8
#define SLOT (128 * KIB)
#define GRH_SIZE 40
#define DATAGRAM_MAX 1024
/* How long an unreliable message may take before it counts as lost. */
#define LOSS_TIMEOUT_MS 20

struct stream {
	struct client client;
	struct pair rc;
	struct ibv_mr *mr; /* WINDOW slots to send from, then WINDOW to land in. */
	uint64_t messages;
	uint64_t bytes;
	uint64_t lost;
};

static struct piece
slot(const struct stream *stream, size_t index, size_t length)
{
	return piece_of(stream->mr, index * SLOT, length);
}

/* As likely to be under 64 bytes as over 2 KiB. */
static size_t
random_length(size_t max)
{
	return 1 + random_below(1 + random_below(max) / (1 << random_below(16)));
}

static void
run_rc_window(struct stream *stream)
{
	static const enum ibv_wr_opcode opcodes[] = {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
						     IBV_WR_SEND};
	uint64_t seed = random_bits();
	int completions = WINDOW;
	size_t lengths[WINDOW];

	for (size_t i = 0; i < WINDOW; i++) {
		enum ibv_wr_opcode opcode = opcodes[random_below(RTE_DIM(opcodes))];
		struct piece from = slot(stream, i, lengths[i] = random_length(SLOT));
		struct piece to = slot(stream, WINDOW + i, lengths[i]);

		fill(from, seed + i);
		fill(to, ~(seed + i));
		if (opcode == IBV_WR_SEND) {
			post_receive(stream->rc.responder, to);
			completions++;
		}
		if (opcode == IBV_WR_RDMA_READ)
			RTE_SWAP(from, to);
		post(stream->rc.requester, opcode, from, to);
	}
	while (completions-- > 0)
		REQUIRE_STATUS(client_next(&stream->client).status, IBV_WC_SUCCESS);
	for (size_t i = 0; i < WINDOW; i++) {
		REQUIRE(is_filled(slot(stream, i, lengths[i]), seed + i));
		REQUIRE(is_filled(slot(stream, WINDOW + i, lengths[i]), seed + i));
		stream->bytes += lengths[i];
	}
	stream->messages += WINDOW;
}

/* A retransmitted atomic must not be carried out twice. */
static void
run_atomics(struct stream *stream)
{
	uint64_t *counter = (uint64_t *)slot(stream, WINDOW, 0).addr;
	uint64_t start = *counter;

	for (size_t i = 0; i < WINDOW; i++)
		post(stream->rc.requester, IBV_WR_ATOMIC_FETCH_AND_ADD,
		     slot(stream, i, sizeof(start)), slot(stream, WINDOW, sizeof(start)));
	for (size_t i = 0; i < WINDOW; i++) {
		REQUIRE_STATUS(client_next(&stream->client).status, IBV_WC_SUCCESS);
		REQUIRE(*(uint64_t *)slot(stream, i, 0).addr == start + i);
	}
	REQUIRE(*counter == start + WINDOW);
	stream->messages += WINDOW;
}

static void
post_unreliable(struct pair pair, struct ibv_ah *ah, struct piece from)
{
	struct ibv_sge sge = {(uintptr_t)from.addr, from.length, from.lkey};
	struct ibv_send_wr wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.ud = {ah, pair.responder->qp_num, USUAL_QKEY},
	};
	struct ibv_send_wr *bad;

	REQUIRE(ibv_post_send(pair.requester, &wr, &bad) == 0);
}

/* One message on new QPs. It may be lost, but if it arrives it is whole. */
static void
run_unreliable(struct stream *stream, enum ibv_qp_type type)
{
	struct ibv_ah_attr address = own_address(stream->client.context);
	struct ibv_ah *ah = ibv_create_ah(stream->client.pd, &address);
	struct pair pair = client_pair(&stream->client, type);
	size_t header = type == IBV_QPT_UD ? GRH_SIZE : 0;
	size_t length = random_length(type == IBV_QPT_UD ? DATAGRAM_MAX : SLOT);
	uint64_t seed = random_bits();
	bool arrived = false;
	struct ibv_wc wc;

	REQUIRE(ah != NULL);
	fill(slot(stream, 0, length), seed);
	post_receive(pair.responder, slot(stream, WINDOW, header + length));
	post_unreliable(pair, ah, slot(stream, 0, length));
	wc = client_next(&stream->client);
	REQUIRE_STATUS(wc.status, IBV_WC_SUCCESS);
	if (wc.opcode == IBV_WC_RECV) {
		REQUIRE_STATUS(client_next(&stream->client).status, IBV_WC_SUCCESS);
		arrived = true;
	} else {
		arrived = client_wait(&stream->client, LOSS_TIMEOUT_MS, &wc);
	}
	if (arrived) {
		REQUIRE_STATUS(wc.status, IBV_WC_SUCCESS);
		REQUIRE(wc.byte_len == header + length);
		REQUIRE(is_filled(piece_of(stream->mr, WINDOW * SLOT + header, length), seed));
		stream->messages++;
		stream->bytes += length;
	} else {
		stream->lost++;
	}
	pair_destroy(pair);
	REQUIRE(ibv_destroy_ah(ah) == 0);
}

static void
stream_connect(struct stream *stream)
{
	stream->mr = client_buffer(&stream->client, SLOT * 2 * WINDOW);
	stream->rc = client_pair(&stream->client, IBV_QPT_RC);
}

static void
stream_disconnect(struct stream *stream)
{
	pair_destroy(stream->rc);
	buffer_free(stream->mr);
}

static void
run_mixed_round(struct stream *stream)
{
	run_rc_window(stream);
	switch (random_below(16)) {
	case 0:
		run_unreliable(stream, IBV_QPT_UC);
		break;
	case 1:
		run_unreliable(stream, IBV_QPT_UD);
		break;
	case 2:
		stream_disconnect(stream);
		stream_connect(stream);
		break;
	case 3:
		run_atomics(stream);
		break;
	default:
		break;
	}
}

static void
run_stream(void (*run_round)(struct stream *stream), unsigned long pause_us)
{
	const struct timespec pause = {(time_t)(pause_us / 1000000),
				       (long)(pause_us % 1000000) * 1000};
	struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
	struct stream stream = {0};

	client_open(&stream.client);
	stream_connect(&stream);
	run_round(&stream);
	puts("streaming");
	while (ppoll(&input, 1, &pause, NULL) == 0)
		run_round(&stream);
	run_round(&stream);
	stream_disconnect(&stream);
	client_close(&stream.client);
	report("messages", stream.messages);
	report("bytes", stream.bytes);
	report("lost", stream.lost);
}

void
trial_stream(char **args)
{
	run_stream(run_rc_window, number(args[0]));
}

void
trial_mixed_stream(char **args)
{
	run_stream(run_mixed_round, number(args[0]));
}

void
trial_prove(char **args __rte_unused)
{
	struct client client;

	client_open(&client);
	client_prove(&client);
	client_close(&client);
}

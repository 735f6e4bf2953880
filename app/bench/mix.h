/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_MIX_H
#define APP_BENCH_MIX_H

/**
 * @file
 * The operations and sizes of a load, as a cycle of requests that each QP repeats.
 */

#include <stdbool.h>
#include <stdint.h>

#define MIX_MAX_KINDS 16
#define MIX_MAX_PERIOD 1000

enum load_op {
	LOAD_WRITE,
	LOAD_READ,
	LOAD_SEND,
	LOAD_FETCH_ADD,
	LOAD_CMP_SWAP,
	LOAD_OPS
};

/** Ends with NULL. */
extern const char *const load_op_names[LOAD_OPS + 1];

static inline bool
load_op_is_atomic(enum load_op op)
{
	return op == LOAD_FETCH_ADD || op == LOAD_CMP_SWAP;
}

struct mix {
	unsigned int nb_kinds;
	struct mix_kind {
		enum load_op op;
		uint32_t size;
		uint32_t weight; /**< Its requests in one cycle. */
	} kinds[MIX_MAX_KINDS];
	uint32_t period;	       /**< The requests in one cycle. */
	uint8_t cycle[MIX_MAX_PERIOD]; /**< The kind of each. */
	uint32_t nb_sends;
	uint16_t sends[MIX_MAX_PERIOD]; /**< Where in the cycle the sends are. */
};

/** Read a list such as "write:64:7,read:4k:3". NULL if it is good, and otherwise what would be. */
const char *mix_parse(const char *text, struct mix *mix);

/** The mix of one operation at one size. */
void mix_of_one(enum load_op op, uint32_t size, struct mix *mix);

uint32_t mix_largest_size(const struct mix *mix);
double mix_mean_size(const struct mix *mix);

/** What a QP's message @p number is. This and the calls below divide. */
static inline const struct mix_kind *
mix_kind_of(const struct mix *mix, uint64_t number)
{
	return &mix->kinds[mix->cycle[number % mix->period]];
}

/** The number of the message that is a QP's send number @p send. The mix must have sends. */
static inline uint64_t
mix_message_of_send(const struct mix *mix, uint64_t send)
{
	return send / mix->nb_sends * mix->period + mix->sends[send % mix->nb_sends];
}

/** How many of a QP's first @p count messages have an operation in @p ops, a bit for each. */
uint64_t mix_count_among(const struct mix *mix, unsigned int ops, uint64_t count);

#endif /* APP_BENCH_MIX_H */

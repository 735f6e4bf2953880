/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include <rte_branch_prediction.h>
#include <rte_common.h>

#include "log.h"
#include "verify.h"

#define WORD sizeof(uint64_t)
#define EACH_BYTE UINT64_C(0x0101010101010101)
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)
#define DAMAGE 0x10

/* A payload is an arithmetic sequence of words that belongs to its slot, under a byte mask. */
struct pattern {
	uint64_t first;
	uint64_t mask;
};

static uint64_t
scramble(uint64_t value)
{
	for (int i = 0; i < 2; i++)
		value = (value ^ value >> 32) * GOLDEN_RATIO + 1;
	return value ^ value >> 32;
}

static uint64_t
slot_seed(unsigned int qp, uint64_t slot)
{
	return scramble((uint64_t)qp << 32 | slot);
}

/*
 * Another host's memory cannot be refilled between reads. Nor can that host check a write before
 * the next lands in its slot, unless each QP's own receives hold the writes back.
 */
static bool
is_constant(const struct load *load, enum load_op op)
{
	return load->remote &&
	       (op == LOAD_READ || (op == LOAD_WRITE && (load->srq || load->qp_type != LOAD_RC)));
}

static struct pattern
pattern_of(const struct load *load, unsigned int qp, uint64_t number)
{
	uint32_t slots = load->slots[LOAD_RESPONDER];
	uint8_t round = is_constant(load, mix_kind_of(&load->mix, number)->op) ? 0 : number / slots;

	return (struct pattern){slot_seed(qp, number % slots), round * EACH_BYTE};
}

static struct pattern
inverse(struct pattern pattern)
{
	return (struct pattern){pattern.first, ~pattern.mask};
}

static inline uint64_t
word_at(struct pattern pattern, size_t index)
{
	return (pattern.first + index * GOLDEN_RATIO) ^ pattern.mask;
}

static void
fill(char *data, size_t size, struct pattern pattern)
{
	uint64_t *words = (uint64_t *)data, last = word_at(pattern, size / WORD);

	for (size_t i = 0; i < size / WORD; i++)
		words[i] = word_at(pattern, i);
	memcpy(&words[size / WORD], &last, size % WORD);
}

static bool
matches(const char *data, size_t size, struct pattern pattern)
{
	const uint64_t *words = (const uint64_t *)data;
	uint64_t last = word_at(pattern, size / WORD), difference = 0;

	for (size_t i = 0; i < size / WORD; i++)
		difference |= words[i] ^ word_at(pattern, i);
	return difference == 0 && memcmp(&words[size / WORD], &last, size % WORD) == 0;
}

/* A byte may also be that of one of the slot's next @p later_rounds messages. */
static int
check_rounds(const struct endpoint *endpoint, unsigned int qp, uint64_t number, const char *data,
	     struct pattern pattern, uint64_t later_rounds)
{
	const struct mix_kind *kind = mix_kind_of(&endpoint->load->mix, number);
	const uint8_t round = pattern.mask;

	if (likely(matches(data, kind->size, pattern)))
		return 0;
	for (size_t offset = 0; offset < kind->size; offset++) {
		const uint64_t word = word_at(pattern, offset / WORD);
		const uint8_t expected = ((const uint8_t *)&word)[offset % WORD];
		const uint8_t found = data[offset], its_round = found ^ expected ^ round;

		if ((uint8_t)(its_round - round) > later_rounds)
			return log_error(EBADMSG,
					 "verify: %s %" PRIu64
					 " of QP %u has 0x%02x for 0x%02x at byte %zu of %u",
					 load_op_names[kind->op], number + 1,
					 lbv_qp_num(endpoint->links[qp].qp), found, expected,
					 offset, kind->size);
	}
	if (later_rounds != 0)
		return 0;
	return log_error(EBADMSG, "verify: %s %" PRIu64 " of QP %u changed after it had completed",
			 load_op_names[kind->op], number + 1, lbv_qp_num(endpoint->links[qp].qp));
}

static int
check(const struct endpoint *endpoint, unsigned int qp, uint64_t number, const char *data,
      struct pattern pattern)
{
	return check_rounds(endpoint, qp, number, data, pattern, 0);
}

/*
 * What atomic @p number finds in its slot, and so what the one before it there must leave. Every
 * fourth leaves the slot alone: it adds 0, or its comparison fails.
 */
static struct pattern
found_by_atomic(const struct load *load, unsigned int qp, uint64_t number)
{
	uint32_t slots = load->slots[LOAD_RESPONDER];
	uint64_t visit = number / slots;

	return (struct pattern){scramble(slot_seed(qp, number % slots) + visit - visit / 4), 0};
}

void
verify_prime(const struct endpoint *responder)
{
	const struct load *load = responder->load;

	for (unsigned int qp = 0; qp < load->qps; qp++) {
		for (uint32_t slot = 0; slot < load->slots[LOAD_RESPONDER]; slot++) {
			const struct mix_kind *kind = mix_kind_of(&load->mix, slot);
			struct pattern pattern = pattern_of(load, qp, slot);

			if (load_op_is_atomic(kind->op))
				pattern = found_by_atomic(load, qp, slot);
			else if (kind->op != LOAD_READ)
				pattern = inverse(pattern);
			fill(endpoint_slot(responder, LOAD_RESPONDER, qp, slot), kind->size,
			     pattern);
		}
	}
}

static void
prepare_atomic(const struct load *load, unsigned int qp, uint64_t number, char *result,
	       struct ibv_send_wr *wr)
{
	struct pattern found = found_by_atomic(load, qp, number);
	uint64_t before = found.first;
	uint64_t after = found_by_atomic(load, qp, number + load->slots[LOAD_RESPONDER]).first;
	bool changes = after != before;

	if (qp == 0 && number + 1 == load->damage) {
		after ^= DAMAGE;
		changes = true;
	}
	fill(result, WORD, inverse(found));
	if (wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr->wr.atomic.compare_add = after - before;
	} else {
		wr->wr.atomic.compare_add = changes ? before : before ^ UINT64_C(1) << number % 64;
		wr->wr.atomic.swap = changes ? after : ~before;
	}
}

void
verify_prepare(const struct endpoint *requester, const struct endpoint *responder, unsigned int qp,
	       uint64_t number, struct ibv_send_wr *wr)
{
	const struct load *load = requester->load;
	const struct mix_kind *kind = mix_kind_of(&load->mix, number);
	char *source = endpoint_slot(requester, LOAD_REQUESTER, qp, number);
	struct pattern pattern = pattern_of(load, qp, number);

	if (responder != NULL)
		responder->links[qp].prepared = number + 1;
	if (load_op_is_atomic(kind->op)) {
		prepare_atomic(load, qp, number, source, wr);
		return;
	}
	if (kind->op == LOAD_READ) {
		fill(source, kind->size, inverse(pattern));
		if (responder == NULL)
			return;
		source = endpoint_slot(responder, LOAD_RESPONDER, qp, number);
	}
	fill(source, kind->size, pattern);
	if (qp == 0 && number + 1 == load->damage)
		source[number % kind->size] ^= DAMAGE;
}

int
verify_completed(const struct endpoint *requester, const struct endpoint *responder,
		 unsigned int qp, uint64_t number)
{
	const struct load *load = requester->load;
	const char *data = endpoint_slot(requester, LOAD_REQUESTER, qp, number);
	const enum load_op op = mix_kind_of(&load->mix, number)->op;

	if (load_announces(load, op))
		return 0;
	if (load_op_is_atomic(op))
		return check(requester, qp, number, data, found_by_atomic(load, qp, number));
	if (op == LOAD_WRITE)
		data = endpoint_slot(responder, LOAD_RESPONDER, qp, number);
	return check(requester, qp, number, data, pattern_of(load, qp, number));
}

int
verify_received(const struct endpoint *responder, unsigned int qp, uint64_t number,
		const char *data, uint32_t length)
{
	const struct load *load = responder->load;
	const struct mix_kind *kind = mix_kind_of(&load->mix, number);
	const uint64_t prepared = responder->links[qp].prepared;
	uint64_t later_rounds = 0;

	if (length != kind->size)
		return log_error(EBADMSG, "verify: %s %" PRIu64 " brought %u bytes instead of %u",
				 load_op_names[kind->op], number + 1, length, kind->size);
	/* Nothing holds a UC write back until the one before it in its slot has been checked. */
	if (kind->op == LOAD_WRITE && prepared > number)
		later_rounds = (prepared - 1 - number) / load->slots[LOAD_RESPONDER];
	return check_rounds(responder, qp, number,
			    data ?: endpoint_slot(responder, LOAD_RESPONDER, qp, number),
			    pattern_of(load, qp, number), later_rounds);
}

int
verify_atomic_targets(const struct endpoint *responder, unsigned int qp, uint64_t count)
{
	const struct load *load = responder->load;

	for (uint64_t next = count; next < count + load->slots[LOAD_RESPONDER]; next++)
		if (load_op_is_atomic(mix_kind_of(&load->mix, next)->op) &&
		    check(responder, qp, next, endpoint_slot(responder, LOAD_RESPONDER, qp, next),
			  found_by_atomic(load, qp, next)) < 0)
			return -EBADMSG;
	return 0;
}

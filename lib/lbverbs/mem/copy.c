/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <rte_common.h>

#include "copy.h"

/* The bytes from a position on that are all reached the same way. */
struct piece {
	char *direct;
	struct lbv_space *space;
	uint64_t addr;
	uint64_t length;
};

struct cursor {
	const struct lbv_span *span;
	uint32_t offset;
};

static struct piece
piece_at(const struct cursor *cursor)
{
	const struct lbv_span *span = cursor->span;
	struct piece piece = {.length = span->length - cursor->offset};
	const struct lbv_range *direct;

	if (span->direct != NULL) {
		piece.direct = span->direct + cursor->offset;
		return piece;
	}
	direct = &span->memory->direct;
	piece.space = span->memory->space;
	piece.addr = span->addr + cursor->offset;
	piece.direct = lbv_memory_direct(span->memory, piece.addr, 1);
	if (piece.direct != NULL)
		piece.length = RTE_MIN(piece.length, direct->addr + direct->length - piece.addr);
	else if (piece.addr < direct->addr)
		piece.length = RTE_MIN(piece.length, direct->addr - piece.addr);
	return piece;
}

static void
advance(struct cursor *cursor, uint32_t length)
{
	cursor->offset += length;
	if (cursor->offset == cursor->span->length)
		*cursor = (struct cursor){cursor->span + 1, 0};
}

static void
count_call(const struct lbv_copier *copier)
{
	__atomic_store_n(copier->process_copies, *copier->process_copies + 1, __ATOMIC_RELAXED);
}

static enum lbv_copy_result
copy_piece(const struct lbv_copier *copier, const struct piece *to, const struct piece *from,
	   uint32_t length, bool tail_last)
{
	const char *source = from->direct;

	if (source == NULL) {
		/* The kernel's copy promises no order, so a tail goes through the bounce buffer. */
		char *landing = to->direct != NULL && !tail_last ? to->direct : copier->bounce;

		count_call(copier);
		if (lbv_space_read(from->space, landing, from->addr, length) < 0)
			return LBV_SOURCE_FAULT;
		if (landing == to->direct)
			return LBV_COPIED;
		source = landing;
	}
	if (to->direct == NULL) {
		count_call(copier);
		if (lbv_space_write(to->space, to->addr, source, length,
				    tail_last ? LBV_TAIL_SIZE : 0) < 0)
			return LBV_TARGET_FAULT;
	} else if (tail_last) {
		lbv_move_tail_last(to->direct, source, length);
	} else {
		memmove(to->direct, source, length);
	}
	return LBV_COPIED;
}

enum lbv_copy_result
lbv_copy_pieces(const struct lbv_copier *copier, const struct lbv_spans *to,
		const struct lbv_spans *from, uint32_t length, bool tail_last)
{
	struct cursor target = {to->span, 0};
	struct cursor source = {from->span, 0};

	while (length != 0) {
		const struct piece to_piece = piece_at(&target);
		const struct piece from_piece = piece_at(&source);
		uint32_t step = RTE_MIN(to_piece.length, from_piece.length);
		enum lbv_copy_result result;

		if (from_piece.direct == NULL)
			step = RTE_MIN(step, (uint32_t)LBV_BOUNCE_SIZE);
		result = copy_piece(copier, &to_piece, &from_piece, step,
				    tail_last && step == length);
		if (result != LBV_COPIED)
			return result;
		advance(&target, step);
		advance(&source, step);
		length -= step;
	}
	return LBV_COPIED;
}

bool
lbv_spans_are_lost(const struct lbv_spans *spans)
{
	for (uint32_t i = 0; i < spans->count; i++)
		if (spans->span[i].direct == NULL &&
		    lbv_space_is_lost(spans->span[i].memory->space))
			return true;
	return false;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_MEM_COPY_H
#define LBV_MEM_COPY_H

/**
 * @file
 * Copying between spans of memory, wherever they lie. A copier belongs to one thread.
 */

#include <string.h>

#include <rte_atomic.h>
#include <rte_branch_prediction.h>

#include <queue/caps.h>

#include "memory.h"

/** Small enough to stay in the second-level cache between its two copies. */
#define LBV_BOUNCE_SIZE (64 * 1024)
/** Programs spin on the last bytes of a write, so those are stored once, and last. */
#define LBV_TAIL_SIZE 8

struct lbv_span {
	char *direct; /**< Set if all of the span is direct, and then the next two are unused. */
	const struct lbv_memory *memory;
	uint64_t addr;
	uint32_t length; /**< Never 0. */
};

struct lbv_spans {
	uint32_t count;
	struct lbv_span span[LBV_MAX_SGE];
};

struct lbv_copier {
	void *bounce; /**< LBV_BOUNCE_SIZE bytes. Control sets it before any client has memory. */
	uint64_t *process_copies; /**< The counter of system calls. */
};

enum lbv_copy_result {
	LBV_COPIED,
	LBV_SOURCE_FAULT,
	LBV_TARGET_FAULT,
};

/** Make @p spans name @p length bytes of the device's own memory. */
static inline void
lbv_spans_set_direct(struct lbv_spans *spans, const void *data, uint32_t length)
{
	spans->count = length != 0;
	spans->span[0].direct = (char *)(uintptr_t)data;
	spans->span[0].length = length;
}

/* Short copies are the common case, and a call to memmove costs more than they do. */
static __rte_always_inline void
lbv_move_bytes(char *to, const char *from, size_t length)
{
	typedef struct {
		char bytes[16];
	} __attribute__((may_alias)) piece;

	if (length >= 32 && length <= 64) {
		const piece a = *(const piece *)from, b = *(const piece *)(from + 16);
		const piece c = *(const piece *)(from + length - 32),
			    d = *(const piece *)(from + length - 16);

		*(piece *)to = a;
		*(piece *)(to + 16) = b;
		*(piece *)(to + length - 32) = c;
		*(piece *)(to + length - 16) = d;
	} else if (length != 0) {
		memmove(to, from, length);
	}
}

static __rte_always_inline void
lbv_move_tail_last(char *to, const char *from, size_t length)
{
	uint64_t tail;

	if (unlikely(length < LBV_TAIL_SIZE)) {
		char bytes[LBV_TAIL_SIZE];

		for (size_t i = 0; i < length; i++)
			bytes[i] = from[i];
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		for (size_t i = 0; i < length; i++)
			__atomic_store_n(&to[i], bytes[i], __ATOMIC_RELEASE);
		return;
	}
	length -= sizeof(tail);
	memcpy(&tail, from + length, sizeof(tail));
	lbv_move_bytes(to, from, length);
	rte_smp_wmb();
	memcpy(to + length, &tail, sizeof(tail));
}

enum lbv_copy_result lbv_copy_pieces(const struct lbv_copier *copier, const struct lbv_spans *to,
				     const struct lbv_spans *from, uint32_t length, bool tail_last);

/** Copy @p length bytes, which is the total of both @p to and @p from. They may overlap. */
static __rte_always_inline enum lbv_copy_result
lbv_copy(const struct lbv_copier *copier, const struct lbv_spans *to, const struct lbv_spans *from,
	 uint32_t length, bool tail_last)
{
	if (unlikely(to->count != 1 || from->count != 1 || to->span[0].direct == NULL ||
		     from->span[0].direct == NULL))
		return lbv_copy_pieces(copier, to, from, length, tail_last);
	if (tail_last)
		lbv_move_tail_last(to->span[0].direct, from->span[0].direct, length);
	else
		lbv_move_bytes(to->span[0].direct, from->span[0].direct, length);
	return LBV_COPIED;
}

/** Whether a fault in these spans means that their process is gone. */
bool lbv_spans_are_lost(const struct lbv_spans *spans);

#endif /* LBV_MEM_COPY_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_MEM_COPY_H
#define LBV_MEM_COPY_H

/**
 * @file
 * Copying between spans of memory, wherever they lie. A copy between mapped spans is made at once.
 * Any other is queued, so that a burst's copies share their system calls. All land in order.
 * A copier belongs to one thread.
 */

#include <string.h>

#include <rte_atomic.h>
#include <rte_branch_prediction.h>

#include "memory.h"

/** Small enough to stay in the second-level cache between its two copies. */
#define LBV_BOUNCE_SIZE (64 * 1024)

/** Contiguous bytes. A list of spans has no count: its user knows how many bytes it holds. */
struct lbv_span {
	uint64_t addr;
	const struct lbv_memory *memory; /**< Whose address that is; NULL for the device's own. */
	uint64_t length;
};

/** Why a copy failed. */
struct lbv_copy_fault {
	uint32_t id;	 /**< The copy's. */
	bool in_source;	 /**< Else in its target. */
	bool owner_lost; /**< The memory's process is gone. */
};

struct lbv_copier {
	uint32_t count; /**< Of the queued pieces. A fault leaves it above 0. */
	bool failed;
	bool may_fault;		/**< Their mapped side may raise SIGBUS. */
	uint32_t bounced;	/**< The bytes of the bounce buffer that they take. */
	struct lbv_space *from; /**< Of all of them; NULL for mapped memory. */
	struct lbv_space *to;
	void *bounce;		/**< LBV_BOUNCE_SIZE bytes. */
	uint64_t *system_calls; /**< Their counter. */
	struct lbv_copy_fault fault;
	uint32_t ids[LBV_SPACE_MAX_PIECES];
	struct lbv_piece reads[LBV_SPACE_MAX_PIECES];
	struct lbv_piece writes[LBV_SPACE_MAX_PIECES];
};

/** @p length bytes of the device's own memory. */
static inline struct lbv_span
lbv_span_at(const void *data, uint32_t length)
{
	return (struct lbv_span){(uintptr_t)data, NULL, length};
}

/** Drop the first @p offset bytes of a list of @p count spans, which holds more than that. */
void lbv_spans_skip(struct lbv_span *spans, uint32_t count, uint32_t offset);

/** memmove(). Short copies are the common case, and a call costs more than they do. */
static __rte_always_inline void
lbv_copy_bytes(char *to, const char *from, size_t length)
{
	typedef struct {
		char bytes[16];
	} __attribute__((may_alias)) piece;

	if (likely(length >= 32 && length <= 64)) {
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

/** Copy fewer than LBV_TAIL_SIZE bytes, in order and after all earlier stores. */
void lbv_copy_short_tail(char *to, const char *from, size_t length);

/** lbv_copy() of bytes that the device has mapped, with nothing queued. */
static __rte_always_inline void
lbv_copy_mapped(uint64_t to_addr, uint64_t from_addr, size_t length, bool tail_last)
{
	const char *from = (const char *)(uintptr_t)from_addr;
	char *to = (char *)(uintptr_t)to_addr;
	uint64_t tail;

	if (!tail_last) {
		lbv_copy_bytes(to, from, length);
	} else if (likely(length >= LBV_TAIL_SIZE)) {
		length -= sizeof(tail);
		memcpy(&tail, from + length, sizeof(tail));
		lbv_copy_bytes(to, from, length);
		rte_smp_wmb();
		memcpy(to + length, &tail, sizeof(tail));
	} else {
		lbv_copy_short_tail(to, from, length);
	}
}

/** lbv_copy() of any spans. */
void lbv_copy_spans(struct lbv_copier *copier, const struct lbv_span *to,
		    const struct lbv_span *from, uint32_t length, bool tail_last, uint32_t id);

/**
 * Copy @p length bytes between two lists of spans, which may overlap. The bytes must stay where
 * they are until lbv_copy_flush(); the lists need not. After a fault nothing more is copied.
 *
 * @param tail_last Whether the last LBV_TAIL_SIZE bytes must land after all before them.
 * @param id Names the copy in a fault.
 */
static __rte_always_inline void
lbv_copy(struct lbv_copier *copier, const struct lbv_span *to, const struct lbv_span *from,
	 uint32_t length, bool tail_last, uint32_t id)
{
	if (likely(copier->count == 0 && to->memory == NULL && from->memory == NULL &&
		   to->length >= length && from->length >= length))
		lbv_copy_mapped(to->addr, from->addr, length, tail_last);
	else
		lbv_copy_spans(copier, to, from, length, tail_last, id);
}

/** lbv_copy_flush() when something is queued. */
const struct lbv_copy_fault *lbv_copy_flush_queue(struct lbv_copier *copier);

/** Finish all copies. Returns NULL, or the first fault, which is valid until the next copy. */
static inline const struct lbv_copy_fault *
lbv_copy_flush(struct lbv_copier *copier)
{
	return likely(copier->count == 0) ? NULL : lbv_copy_flush_queue(copier);
}

/** One copy and its flush. */
const struct lbv_copy_fault *lbv_copy_now(struct lbv_copier *copier, const struct lbv_span *to,
					  const struct lbv_span *from, uint32_t length,
					  bool tail_last);

#endif /* LBV_MEM_COPY_H */

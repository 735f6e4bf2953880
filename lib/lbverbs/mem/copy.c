/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <rte_common.h>

#include "bus_error.h"
#include "copy.h"

/* The bytes from a place in a list of spans on that are all reached the same way. */
struct cursor {
	struct lbv_space *space; /* NULL if they are mapped. */
	uint64_t addr;
	uint64_t length;
	const struct lbv_span *span;
	uint32_t offset;
	bool may_fault; /* They are mapped, but may raise SIGBUS. */
};

void
lbv_spans_skip(struct lbv_span *spans, uint32_t count, uint32_t offset)
{
	uint32_t first = 0;

	while (first + 1 < count && offset >= spans[first].length)
		offset -= spans[first++].length;
	if (first != 0)
		memmove(spans, &spans[first], (count - first) * sizeof(*spans));
	spans->addr += offset;
	spans->length -= offset;
}

void
lbv_copy_short_tail(char *to, const char *from, size_t length)
{
	char bytes[LBV_TAIL_SIZE];

	for (size_t i = 0; i < length; i++)
		bytes[i] = from[i];
	for (size_t i = 0; i < length; i++)
		__atomic_store_n(&to[i], bytes[i], __ATOMIC_RELEASE);
}

static inline void
locate(struct cursor *cursor)
{
	const struct lbv_memory *memory = cursor->span->memory;
	uint64_t length, first;

	cursor->space = NULL;
	cursor->may_fault = false;
	cursor->addr = cursor->span->addr + cursor->offset;
	cursor->length = cursor->span->length - cursor->offset;
	if (memory == NULL)
		return;
	cursor->space = memory->space;
	length = __atomic_load_n(&memory->mapped.length, __ATOMIC_ACQUIRE);
	if (length == 0)
		return;
	first = memory->mapped.addr;
	if (cursor->addr - first < length) {
		cursor->space = NULL;
		cursor->may_fault = memory->may_fault;
		cursor->length = RTE_MIN(cursor->length, first + length - cursor->addr);
		cursor->addr += (uintptr_t)memory->mapped_base - first;
	} else if (cursor->addr < first) {
		cursor->length = RTE_MIN(cursor->length, first - cursor->addr);
	}
}

static inline void
advance(struct cursor *cursor, uint32_t length)
{
	cursor->offset += length;
	if (cursor->offset == cursor->span->length) {
		cursor->span++;
		cursor->offset = 0;
	}
}

static __rte_always_inline enum lbv_bus_error
copy_mapped(uint64_t to, uint64_t from, size_t length, bool tail_last, bool may_fault)
{
	if (may_fault)
		return lbv_copy_catching(to, from, length, tail_last);
	lbv_copy_mapped(to, from, length, tail_last);
	return LBV_NO_BUS_ERROR;
}

/* @p space is that of the side at fault, or NULL if that is mapped. Returns false. */
static __rte_cold bool
fail(struct lbv_copier *copier, uint32_t id, bool in_source, const struct lbv_space *space)
{
	copier->count = RTE_MAX(copier->count, 1U);
	copier->failed = true;
	copier->fault =
		(struct lbv_copy_fault){id, in_source, space != NULL && lbv_space_is_lost(space)};
	return false;
}

/*
 * A system call between a client and a mapped file does not tell which of them failed, and the
 * other's QP must not suffer. So the piece goes again through the bounce buffer. The file may
 * have grown back by now, so it is at fault unless the client fails again.
 */
static __rte_cold bool
client_is_at_fault(struct lbv_copier *copier, uint32_t index)
{
	const bool writes = copier->to != NULL;
	const struct lbv_piece *piece = writes ? &copier->writes[index] : &copier->reads[index];

	for (uint32_t done = 0; done < piece->length; done += LBV_BOUNCE_SIZE) {
		const uint32_t left = piece->length - done;
		const struct lbv_piece step = {copier->bounce, piece->addr + done,
					       RTE_MIN(left, (uint32_t)LBV_BOUNCE_SIZE),
					       piece->tail_last && left <= LBV_BOUNCE_SIZE};

		if (writes &&
		    lbv_copy_catching((uintptr_t)step.bytes, (uintptr_t)piece->bytes + done,
				      step.length, false) != LBV_NO_BUS_ERROR)
			return false;
		if (lbv_space_copy(writes ? copier->to : copier->from, &step, 1, writes,
				   copier->system_calls) == 0)
			return true;
	}
	return false;
}

/* Returns whether the queue is empty again; else it has failed. */
static bool
run_queue(struct lbv_copier *copier)
{
	const struct lbv_piece *writes = copier->writes;
	uint32_t read = copier->count, written;
	bool in_source;

	if (copier->from != NULL)
		read = lbv_space_copy(copier->from, copier->reads, read, false,
				      copier->system_calls);
	if (copier->to != NULL) {
		written = lbv_space_copy(copier->to, writes, read, true, copier->system_calls);
	} else {
		for (written = 0; written < read; written++)
			if (writes[written].tail_last &&
			    copy_mapped(writes[written].addr, (uintptr_t)writes[written].bytes,
					writes[written].length, true,
					copier->may_fault) != LBV_NO_BUS_ERROR)
				break;
	}
	copier->bounced = 0;
	if (written == copier->count) {
		copier->count = 0;
		return true;
	}
	in_source = written == read;
	if (copier->may_fault && (in_source || copier->to != NULL) &&
	    !client_is_at_fault(copier, written))
		in_source = !in_source;
	return fail(copier, copier->ids[written], in_source, in_source ? copier->from : copier->to);
}

/* Returns false after a fault. */
static inline bool
copy_piece(struct lbv_copier *copier, const struct cursor *to, const struct cursor *from,
	   uint32_t length, bool tail_last, uint32_t id)
{
	/* The kernel's copy promises no order, so a tail goes through the bounce buffer. */
	const bool bounces = from->space != NULL && (to->space != NULL || tail_last);
	const bool may_fault = to->may_fault || from->may_fault;
	void *bytes = (void *)(uintptr_t)(from->space == NULL ? from->addr : to->addr);

	if (copier->count != 0 &&
	    (copier->from != from->space || copier->to != to->space ||
	     copier->may_fault != may_fault || copier->count == LBV_SPACE_MAX_PIECES ||
	     (bounces && length > LBV_BOUNCE_SIZE - copier->bounced) ||
	     (!bounces && copier->bounced != 0)) &&
	    !run_queue(copier))
		return false;
	if (from->space == NULL && to->space == NULL) {
		enum lbv_bus_error error =
			copy_mapped(to->addr, from->addr, length, tail_last, may_fault);

		return likely(error == LBV_NO_BUS_ERROR) ||
		       fail(copier, id, error == LBV_BUS_ERROR_IN_SOURCE, NULL);
	}
	if (bounces) {
		bytes = RTE_PTR_ADD(copier->bounce, copier->bounced);
		copier->bounced += length;
	}
	copier->from = from->space;
	copier->to = to->space;
	copier->may_fault = may_fault;
	copier->ids[copier->count] = id;
	if (from->space != NULL)
		copier->reads[copier->count] = (struct lbv_piece){bytes, from->addr, length, false};
	copier->writes[copier->count++] = (struct lbv_piece){bytes, to->addr, length, tail_last};
	return true;
}

void
lbv_copy_spans(struct lbv_copier *copier, const struct lbv_span *to, const struct lbv_span *from,
	       uint32_t length, bool tail_last, uint32_t id)
{
	struct cursor target = {.span = to}, source = {.span = from};

	if (unlikely(copier->failed))
		return;
	while (length != 0) {
		uint32_t step;
		bool is_tail;

		locate(&target);
		locate(&source);
		step = RTE_MIN(target.length, source.length);
		step = RTE_MIN(step, length);
		if (source.space != NULL)
			step = RTE_MIN(step, (uint32_t)LBV_BOUNCE_SIZE);
		is_tail = tail_last && step == length;
		if (target.span->memory == NULL && source.span->memory == NULL &&
		    copier->count == 0)
			lbv_copy_mapped(target.addr, source.addr, step, is_tail);
		else if (!copy_piece(copier, &target, &source, step, is_tail, id))
			return;
		advance(&target, step);
		advance(&source, step);
		length -= step;
	}
}

const struct lbv_copy_fault *
lbv_copy_flush_queue(struct lbv_copier *copier)
{
	if (!copier->failed && run_queue(copier))
		return NULL;
	copier->count = 0;
	copier->failed = false;
	return &copier->fault;
}

const struct lbv_copy_fault *
lbv_copy_now(struct lbv_copier *copier, const struct lbv_span *to, const struct lbv_span *from,
	     uint32_t length, bool tail_last)
{
	lbv_copy(copier, to, from, length, tail_last, 0);
	return lbv_copy_flush(copier);
}

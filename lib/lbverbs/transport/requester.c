/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <rte_bitops.h>

#include <abi/names.h>

#include "access.h"
#include "requester.h"
#include "single.h"
#include "testing.h"
#include "trace.h"

#define SIGNALLED_CONTROL ((struct lbv_wqe){.flags = IBV_SEND_SIGNALED}.control)

_Static_assert(LBV_BURST <= 64, "a word has a bit for each segment");

const struct lbv_opcode_packets lbv_opcode_packets[LBV_OPCODE_COUNT] = {
	[IBV_WR_RDMA_WRITE] = {LBV_OP_WRITE, 0},
	[IBV_WR_RDMA_WRITE_WITH_IMM] = {LBV_OP_WRITE,
					LBV_SEGMENT_IMMEDIATE | LBV_SEGMENT_SOLICITED},
	[IBV_WR_SEND] = {LBV_OP_SEND, LBV_SEGMENT_SOLICITED},
	[IBV_WR_SEND_WITH_IMM] = {LBV_OP_SEND, LBV_SEGMENT_IMMEDIATE | LBV_SEGMENT_SOLICITED},
	[IBV_WR_SEND_WITH_INV] = {LBV_OP_SEND, LBV_SEGMENT_INVALIDATE | LBV_SEGMENT_SOLICITED},
	[IBV_WR_RDMA_READ] = {LBV_OP_READ, 0},
	[IBV_WR_ATOMIC_CMP_AND_SWP] = {LBV_OP_COMPARE_SWAP, 0},
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = {LBV_OP_FETCH_ADD, 0},
	[IBV_WR_ATOMIC_WRITE] = {LBV_OP_ATOMIC_WRITE, 0},
};

/* What the WQEs of a burst have in common, from the first: a control word and a key. */
struct run {
	uint32_t control; /* Unsignalled. */
	uint8_t operation;
	uint8_t copied; /* IBV_SEND_INLINE or LBV_WQE_STAGED if the provider copied the payload. */
	uint16_t num_sge;
	uint32_t data_offset; /* Of the SGEs or the inline data in a slot. */
	struct lbv_access access;
};

static __rte_cold enum ibv_wc_status
malformed(struct lbv_transport *transport, uint32_t control, uint32_t length)
{
	const struct lbv_wqe wqe = {.control = control};

	lbv_because(transport,
		    "its slot in the send queue was overwritten (opcode %u, flags %#x, %u SGEs, %u "
		    "bytes)",
		    wqe.opcode, wqe.flags, wqe.num_sge, length);
	return IBV_WC_LOC_QP_OP_ERR;
}

/* A provider that is like ConnectX's leaves it to the device to match opcode and QP type. */
static __rte_cold enum ibv_wc_status
not_admitted(struct lbv_transport *transport, const struct lbv_qp *qp, uint32_t control,
	     uint32_t length)
{
	const struct lbv_wqe wqe = {.control = control};

	if (qp->object.device->config.like != LBV_LIKE_MLX5 || !lbv_opcode_is_known(wqe.opcode) ||
	    lbv_opcode_is_allowed(wqe.opcode, qp->type))
		return malformed(transport, control, length);
	lbv_because(transport, "a %s QP does not take this opcode", lbv_qp_type_name(qp->type));
	return IBV_WC_LOC_QP_OP_ERR;
}

/* Returns false if the QP takes no request with this control word. */
static inline bool
admit(struct lbv_transport *transport, const struct lbv_qp *qp, const struct lbv_wqe *wqe,
      struct run *run)
{
	const enum lbv_operation operation = lbv_wqe_operation(wqe);

	if (unlikely(!lbv_opcode_is_allowed(wqe->opcode, qp->type)))
		return false;
	run->control = wqe->control & ~SIGNALLED_CONTROL;
	run->operation = operation;
	run->copied = 0;
	run->num_sge = 0;
	run->data_offset = sizeof(*wqe) + lbv_wqe_operand_size(wqe->opcode, qp->type);
	lbv_access_init(&run->access, &transport->requester_mkey, qp->pd, 0, NULL);
	if (unlikely(lbv_opcode_is_local(wqe->opcode)))
		return true;
	if (operation == LBV_OP_READ || lbv_operation_is_atomic(operation))
		run->access.rights = IBV_ACCESS_LOCAL_WRITE;
	if ((wqe->flags & IBV_SEND_INLINE) != 0) {
		run->copied = IBV_SEND_INLINE;
		return lbv_opcode_rules[wqe->opcode].may_inline;
	}
	run->copied = wqe->flags & LBV_WQE_STAGED;
	run->num_sge = wqe->num_sge;
	return wqe->num_sge <= qp->layout.send.max_sge &&
	       (run->copied == 0 || !lbv_operation_returns_data(operation));
}

/* The staged copy that follows an SGE in the ring, or NULL if it lies outside the area. */
static inline const void *
staged_payload(const struct lbv_qp *qp, const struct ibv_sge *sge, uint32_t length)
{
	const struct lbv_block *area = qp->object.context->staging_block;
	uint32_t offset = LBV_READ_ONCE(*(const uint32_t *)&sge[1]);

	if (area == NULL || !lbv_range_covers(0, LBV_STAGING_SIZE, offset, length))
		return NULL;
	return RTE_PTR_ADD(area->memory, offset);
}

/*
 * Copy a WQE's SGEs out of its program's reach, and find the copy of its payload if it has one.
 * Returns false if they do not match its length.
 */
static __rte_always_inline bool
read_data(const struct lbv_qp *qp, const struct run *run, const struct lbv_wqe *slot,
	  uint32_t length, struct ibv_sge *sges, const void **copy)
{
	const struct ibv_sge *data = RTE_PTR_ADD(slot, run->data_offset);
	uint64_t total = 0;

	*copy = data;
	if (run->copied == IBV_SEND_INLINE)
		return length <= qp->layout.send.max_inline;
	for (uint32_t i = 0; i < run->num_sge; i++) {
		sges[i] = lbv_sge_read(&data[i]);
		total += sges[i].length;
	}
	if (run->copied != 0)
		*copy = staged_payload(qp, data, length);
	return length == (uint32_t)RTE_MIN(total, (uint64_t)UINT32_MAX) &&
	       (run->copied == 0 || *copy != NULL);
}

/* For an atomic, or a request that is longer than a packet. */
static bool
length_is_valid(struct lbv_transport *transport, const struct lbv_qp *qp,
		enum lbv_operation operation, uint32_t length)
{
	bool is_datagram = qp->service == LBV_SERVICE_UD;
	uint32_t most = is_datagram ? 1U << qp->mtu_shift : LBV_MAX_MESSAGE;

	if (length > most)
		lbv_because(transport, "%u bytes exceed %s, %u", length,
			    is_datagram ? "the MTU" : "max_msg_sz", most);
	else if (operation == LBV_OP_ATOMIC_WRITE
			 ? length != sizeof(uint64_t)
			 : lbv_operation_is_atomic(operation) && length < sizeof(uint64_t))
		lbv_because(transport, "an atomic moves 8 bytes, but its SGEs hold %u", length);
	else
		return true;
	return false;
}

/*
 * Copy the WQE of @p length bytes in @p slot to a segment, and resolve its memory into @p nb_spans
 * spans. Each of its fields is read once, and checked as it was read. A failure is explained only
 * for a run's first.
 */
static __rte_always_inline enum ibv_wc_status
resolve(struct lbv_transport *transport, const struct lbv_qp *qp, const struct run *run,
	struct lbv_access *access, const struct lbv_wqe *slot, uint32_t length,
	struct lbv_segment *segment, struct lbv_span *spans, uint32_t *nb_spans)
{
	struct ibv_sge sges[LBV_MAX_SGE];
	const void *copy;

	RTE_BUILD_BUG_ON(offsetof(struct lbv_wqe, length) + sizeof(*segment) != sizeof(*slot));
	if (unlikely(!read_data(qp, run, slot, length, sges, &copy)))
		return access->keeps_key ? IBV_WC_LOC_QP_OP_ERR
					 : malformed(transport, run->control, length);
	/* A later request that is too long is also too long for its burst. */
	if (!access->keeps_key &&
	    unlikely(length > 1U << qp->mtu_shift || run->operation > LBV_OP_READ)) {
		if (!length_is_valid(transport, qp, run->operation, length))
			return IBV_WC_LOC_LEN_ERR;
		if (run->operation > LBV_OP_READ)
			length = sizeof(uint64_t);
	}
	if (run->copied != IBV_SEND_INLINE) {
		*nb_spans = lbv_access_resolve_sges(transport, access, sges, length, spans);
		if (unlikely(*nb_spans == 0))
			return IBV_WC_LOC_PROT_ERR;
	}
	if (run->copied != 0) {
		*spans = lbv_span_at(copy, length);
		*nb_spans = 1;
	}
	segment->immediate = LBV_READ_ONCE(slot->immediate);
	memcpy(&segment->remote_addr, &slot->remote_addr,
	       sizeof(*slot) - offsetof(struct lbv_wqe, remote_addr));
	segment->length = length;
	return IBV_WC_SUCCESS;
}

/* Make a burst of the WQE at @p position, whose control word is in @p wqe. */
static __rte_always_inline enum ibv_wc_status
start_burst(struct lbv_transport *transport, const struct lbv_qp *qp, uint32_t position,
	    const struct lbv_wqe *wqe, struct run *run, struct lbv_burst *burst)
{
	const struct lbv_wqe *slot = lbv_requester_slot(qp, position);
	const uint32_t length = LBV_READ_ONCE(slot->length);
	enum ibv_wc_status status;

	if (unlikely(!admit(transport, qp, wqe, run)))
		return not_admitted(transport, qp, wqe->control, length);
	memset(burst, 0, offsetof(struct lbv_burst, operands));
	status = resolve(transport, qp, run, &run->access, slot, length, burst->segments,
			 burst->spans, &burst->nb_spans);
	if (unlikely(status != IBV_WC_SUCCESS))
		return status;
	/* Every slot has room for the largest operands. */
	if (unlikely(run->data_offset != sizeof(*slot)))
		memcpy(&burst->operands, &slot[1], sizeof(burst->operands));
	/* The burst is a copy, so nothing may go back to the slot for its fields. */
	rte_compiler_barrier();
	burst->service = qp->service;
	burst->operation = run->operation;
	burst->flags = LBV_SEGMENT_ONLY | lbv_opcode_packets[wqe->opcode].last_flags;
	if ((wqe->flags & IBV_SEND_SOLICITED) == 0)
		burst->flags &= ~LBV_SEGMENT_SOLICITED;
	burst->mtu_shift = qp->mtu_shift;
	burst->uniform = burst->nb_spans == 1 && burst->spans[0].memory == NULL;
	burst->count = 1;
	burst->psn = qp->requester.psn;
	burst->bytes = burst->segments[0].length;
	burst->packets = lbv_packets_for(qp->mtu_shift, burst->bytes);
	burst->position = position;
	burst->signalled = wqe->control != run->control;
	return IBV_WC_SUCCESS;
}

/* Count the packets of the segments after the first, and drop those that exceed @p most. */
static void
count_packets(struct lbv_burst *burst, uint32_t count, uint32_t most)
{
	for (; burst->count < count; burst->count++) {
		const uint32_t length = burst->segments[burst->count].length;
		const uint32_t packets = lbv_packets_for(burst->mtu_shift, length);

		if (burst->packets + packets > most)
			break;
		burst->packets += packets;
		burst->bytes += length;
	}
}

/* Add the WQEs that follow in the run, within the limits. */
static __rte_always_inline void
extend_burst(struct lbv_transport *transport, const struct lbv_qp *qp, struct run run,
	     struct lbv_fetch_limits limits, struct lbv_burst *burst)
{
	const struct lbv_ring ring = qp->requester.fifo.ring;
	const uint32_t most = RTE_MIN(limits.segments, limits.packets / burst->packets);
	const struct lbv_wqe *slot = lbv_ring_slot(&ring, burst->position);
	uint32_t nb_spans, count = 1;
	bool mixed = false;

	run.access.keeps_key = true;
	for (; count < most; count++) {
		uint32_t control, length;

		slot = lbv_ring_next(&ring, slot);
		control = LBV_READ_ONCE(slot->control);
		length = LBV_READ_ONCE(slot->length);
		if (unlikely(control != run.control || length != burst->bytes)) {
			if ((control & ~SIGNALLED_CONTROL) != run.control)
				break;
			burst->signalled |= (uint64_t)(control != run.control) << count;
			mixed |= length != burst->bytes;
		}
		if (unlikely(resolve(transport, qp, &run, &run.access, slot, length,
				     &burst->segments[count], &burst->spans[count],
				     &nb_spans) != IBV_WC_SUCCESS))
			break;
	}
	rte_compiler_barrier();
	if (mixed) {
		burst->uniform = false;
		count_packets(burst, count, limits.packets);
	} else {
		burst->count = count;
		burst->packets *= count;
		burst->bytes *= count;
	}
}

/* Each kind of payload gets a loop in which the WQE's layout is constant. */
static __rte_always_inline struct run
specialise(const struct run *run, uint8_t copied)
{
	return (struct run){.control = run->control,
			    .operation = LBV_OP_WRITE,
			    .copied = copied,
			    .num_sge = copied != IBV_SEND_INLINE,
			    .data_offset = sizeof(struct lbv_wqe),
			    .access = run->access};
}

static __rte_noinline void
extend(struct lbv_transport *transport, const struct lbv_qp *qp, const struct run *run,
       struct lbv_fetch_limits limits, struct lbv_burst *burst)
{
	if (run->copied == 0)
		extend_burst(transport, qp, specialise(run, 0), limits, burst);
	else if (run->copied == LBV_WQE_STAGED)
		extend_burst(transport, qp, specialise(run, LBV_WQE_STAGED), limits, burst);
	else
		extend_burst(transport, qp, specialise(run, IBV_SEND_INLINE), limits, burst);
}

enum ibv_wc_status
lbv_requester_load_oldest(struct lbv_transport *transport, const struct lbv_qp *qp,
			  struct lbv_burst *burst)
{
	const uint32_t oldest = qp->requester.fifo.head;
	const struct lbv_wqe wqe = {.control =
					    LBV_READ_ONCE(lbv_requester_slot(qp, oldest)->control)};
	struct run run;

	return start_burst(transport, qp, oldest, &wqe, &run, burst);
}

/* How many requests like @p wqe may start now; @p most if nothing holds them back. */
static inline uint32_t
may_start(struct lbv_qp *qp, const struct lbv_wqe *wqe, uint32_t most)
{
	struct lbv_requester *requester = &qp->requester;
	const uint32_t reads = requester->reads_in_flight;

	if (unlikely((wqe->flags & IBV_SEND_FENCE) != 0)) {
		/* It must also see what the reads before it have brought, on any CPU. */
		rte_atomic_thread_fence(__ATOMIC_SEQ_CST);
		return reads == 0;
	}
	if (unlikely(reads != 0) && lbv_operation_returns_data(lbv_wqe_operation(wqe)) &&
	    reads >= qp->attr.max_rd_atomic)
		return 0;
	if (unlikely(requester->offset != 0))
		return most != 0;
	if (unlikely(lbv_qp_state(qp) == IBV_QPS_SQD))
		return RTE_MIN(most, requester->started - requester->next);
	return lbv_fifo_available(&requester->fifo, requester->next, most);
}

/* A burst's reads are in flight together, unless each is a plain copy and so ends at once. */
static void
limit_reads(const struct lbv_qp *qp, const struct lbv_burst *burst, struct lbv_fetch_limits *limits)
{
	const uint32_t depth = RTE_MAX(qp->attr.max_rd_atomic, 1);

	if (limits->whole_reads)
		limits->packets = RTE_MAX(limits->packets, burst->packets);
	if (limits->whole_reads || !burst->uniform)
		limits->segments = RTE_MIN(limits->segments, depth - qp->requester.reads_in_flight);
}

static __rte_noinline enum lbv_fetch
finish_single(struct lbv_transport *transport, struct lbv_qp *qp, uint32_t room,
	      struct lbv_burst *burst, const struct run *run)
{
	const unsigned int opcode = (struct lbv_wqe){.control = run->control}.opcode;

	if (unlikely(qp->is_tested)) {
		const void *sges =
			RTE_PTR_ADD(lbv_requester_slot(qp, burst->position), run->data_offset);
		const enum lbv_fetch fetched =
			lbv_testing_admit_request(transport, qp, opcode, sges, run->num_sge, burst);

		if (fetched != LBV_FETCH_BURST)
			return fetched;
	}
	return lbv_single_finish(transport, qp, opcode, room, burst);
}

/* As functions, these two cost each burst eight instructions. */
#define STAYS_SINGLE(offset, opcode, room, burst) \
	((offset) != 0 || (burst)->packets > (room) || lbv_opcode_is_local(opcode))
#define MAY_EXTEND(run, segments)                            \
	((segments) > 1 && (run).operation <= LBV_OP_READ && \
	 ((run).num_sge == 1 || (run).copied == IBV_SEND_INLINE))

/* Trace each request that the worker has taken in since the last call. */
static __rte_cold void
trace_posts(struct lbv_qp *qp)
{
	struct lbv_requester *requester = &qp->requester;
	const struct lbv_fifo *fifo = &requester->fifo;

	if (requester->traced - fifo->head > fifo->tail - fifo->head)
		requester->traced = requester->next;
	for (; requester->traced != fifo->tail; requester->traced++) {
		const struct lbv_wqe *slot = lbv_requester_slot(qp, requester->traced);

		lbv_trace_post(qp->object.device->index, qp->num, requester->traced,
			       LBV_READ_ONCE(slot->opcode), LBV_READ_ONCE(slot->length));
	}
}

/* A traced QP has the bursts that it would have otherwise. */
static __rte_noinline enum lbv_fetch
finish_traced(struct lbv_transport *transport, struct lbv_qp *qp, uint32_t segments, uint32_t room,
	      struct lbv_burst *burst, const struct run *run)
{
	const unsigned int opcode = (struct lbv_wqe){.control = run->control}.opcode;
	enum lbv_fetch fetched = LBV_FETCH_BURST;

	trace_posts(qp);
	if (STAYS_SINGLE(qp->requester.offset, opcode, room, burst) || qp->sends_singly)
		fetched = finish_single(transport, qp, room, burst, run);
	else if (MAY_EXTEND(*run, segments))
		extend(transport, qp, run, (struct lbv_fetch_limits){segments, room}, burst);
	if (fetched == LBV_FETCH_BURST)
		lbv_trace_burst(qp->object.device->index, qp->num, burst->position, burst->psn,
				burst->count, burst->packets, burst->bytes);
	return fetched;
}

enum lbv_fetch
lbv_requester_fetch(struct lbv_transport *transport, struct lbv_qp *qp,
		    struct lbv_fetch_limits limits, struct lbv_burst *burst)
{
	const uint32_t next = qp->requester.next, offset = qp->requester.offset;
	const struct lbv_wqe wqe = {.control =
					    LBV_READ_ONCE(lbv_requester_slot(qp, next)->control)};
	enum ibv_wc_status status;
	struct run run;

	limits.segments = may_start(qp, &wqe, RTE_MIN(limits.segments, limits.packets));
	if (limits.segments == 0)
		return LBV_FETCH_NOTHING;
	status = start_burst(transport, qp, next, &wqe, &run, burst);
	if (unlikely(status != IBV_WC_SUCCESS))
		return lbv_requester_fail(transport, qp, next, status);
	if (unlikely(run.operation == LBV_OP_READ))
		limit_reads(qp, burst, &limits);
	if (unlikely(STAYS_SINGLE(offset, wqe.opcode, limits.packets, burst) ||
		     qp->sends_unusually))
		return qp->is_traced ? finish_traced(transport, qp, limits.segments, limits.packets,
						     burst, &run)
				     : finish_single(transport, qp, limits.packets, burst, &run);
	if (MAY_EXTEND(run, limits.segments))
		extend(transport, qp, &run, limits, burst);
	return LBV_FETCH_BURST;
}

void
lbv_requester_sent(struct lbv_qp *qp, const struct lbv_burst *burst)
{
	struct lbv_requester *requester = &qp->requester;
	const uint32_t end = burst->position + burst->done;

	if ((int32_t)(end - requester->started) > 0)
		requester->started = end;
	requester->psn = burst->psn;
	if (lbv_psn_compare(requester->psn, requester->sent_psn) > 0)
		requester->sent_psn = requester->psn;
	if (unlikely(burst->rest != 0)) {
		requester->offset += burst->segments[0].length;
		return;
	}
	if (lbv_operation_returns_data(burst->operation))
		requester->reads_in_flight += end - requester->next;
	requester->next = end;
	requester->offset = 0;
}

void
lbv_requester_progress(struct lbv_requester *requester, uint32_t psn)
{
	requester->acked_psn = psn;
	requester->retries_used = 0;
	requester->rnr_retries_used = 0;
	requester->went_back = false;
}

static inline void
add_completion(struct lbv_transport *transport, struct lbv_qp *qp, uint32_t position,
	       enum ibv_wc_status status)
{
	const struct lbv_wqe *slot = lbv_requester_slot(qp, position);
	const struct lbv_wqe wqe = {.control = LBV_READ_ONCE(slot->control)};
	uint32_t length = lbv_wqe_operation(&wqe) > LBV_OP_READ ? sizeof(uint64_t)
								: LBV_READ_ONCE(slot->length);

	*lbv_completions_reserve(transport, &transport->sent, qp->send_cq, 1) = (struct lbv_cqe){
		.queue = qp->layout.send.id,
		.slot = position,
		.qp_num = qp->num,
		.byte_len = status == IBV_WC_SUCCESS ? length : 0,
		.status = status,
		.opcode = lbv_opcode_rules[wqe.opcode % LBV_OPCODE_COUNT].completion,
	};
	transport->sent.count++;
	transport->sent.solicited |= status != IBV_WC_SUCCESS;
}

void
lbv_requester_complete(struct lbv_transport *transport, struct lbv_qp *qp, uint32_t count,
		       uint64_t bytes, uint64_t signalled)
{
	struct lbv_requester *requester = &qp->requester;

	requester->messages += count;
	requester->bytes += bytes;
	if (unlikely(qp->num == LBV_GSI_QPN)) {
		LBV_COUNT(transport, cm_messages, count);
	} else {
		LBV_COUNT(transport, messages, count);
		LBV_COUNT(transport, bytes, bytes);
	}
	for (; signalled != 0 && rte_bsf64(signalled) < count; signalled &= signalled - 1)
		add_completion(transport, qp, requester->fifo.head + rte_bsf64(signalled),
			       IBV_WC_SUCCESS);
	requester->fifo.head += count;
}

void
lbv_requester_delivered(struct lbv_transport *transport, struct lbv_qp *qp,
			const struct lbv_burst *burst, uint32_t bytes)
{
	struct lbv_requester *requester = &qp->requester;
	const uint32_t head = requester->fifo.head;

	lbv_requester_sent(qp, burst);
	lbv_requester_progress(requester, requester->psn);
	if (unlikely(burst->rest != 0))
		return;
	requester->oldest_psn = requester->psn;
	requester->reads_in_flight = 0;
	if (burst->operation == LBV_OP_READ)
		LBV_COUNT_PORT(transport, read_bytes, burst->offset + bytes);
	lbv_requester_complete(transport, qp, requester->next - head, burst->offset + bytes,
			       burst->signalled >> (head - burst->position));
}

unsigned int
lbv_requester_flush(struct lbv_transport *transport, struct lbv_qp *qp)
{
	struct lbv_requester *requester = &qp->requester;
	uint32_t count = lbv_fifo_count(&requester->fifo);

	if (qp->is_traced)
		trace_posts(qp);
	LBV_COUNT(transport, flushes, count);
	LBV_COUNT_PORT(transport, failed[IBV_WC_WR_FLUSH_ERR], count);
	for (uint32_t i = 0; i < count; i++)
		add_completion(transport, qp, requester->fifo.head++, IBV_WC_WR_FLUSH_ERR);
	requester->next = requester->fifo.head;
	requester->started = requester->fifo.head;
	requester->acked_psn = requester->sent_psn;
	requester->deadline_ns = 0;
	return count;
}

enum lbv_fetch
lbv_requester_fail(struct lbv_transport *transport, struct lbv_qp *qp, uint32_t position,
		   enum ibv_wc_status status)
{
	if (position != qp->requester.fifo.head)
		return LBV_FETCH_NOTHING;
	if (qp->is_traced)
		trace_posts(qp);
	lbv_note_send_failure(transport, qp,
			      LBV_READ_ONCE(lbv_requester_slot(qp, position)->opcode));
	LBV_COUNT(transport, errors, 1);
	LBV_COUNT_PORT(transport, failed[status % LBV_WC_STATUSES], 1);
	lbv_qp_enter_error(qp, lbv_service_is_reliable(qp->service) ? IBV_QPS_ERR : IBV_QPS_SQE);
	add_completion(transport, qp, qp->requester.fifo.head++, status);
	lbv_requester_flush(transport, qp);
	return LBV_FETCH_COMPLETED;
}

enum lbv_fetch
lbv_requester_fail_memory(struct lbv_transport *transport, struct lbv_qp *qp, uint32_t position,
			  enum lbv_operation operation)
{
	lbv_because(transport, "its buffer is registered, but no longer mapped, %s or in its file",
		    operation == LBV_OP_READ || lbv_operation_is_atomic(operation) ? "writable"
										   : "readable");
	return lbv_requester_fail(transport, qp, position, IBV_WC_LOC_PROT_ERR);
}

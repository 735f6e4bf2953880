/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <inttypes.h>

#include <rte_bitops.h>
#include <rte_string_fns.h>

#include "completer.h"
#include "receive.h"
#include "requester.h"
#include "trace.h"

#define RNR_RETRY_FOR_EVER 7
#define TIMEOUT_UNIT_NS UINT64_C(4096)

/* Code 1 is 10 microseconds and 2 is 20; then delays grow by turns to 3/2 and 4/3. 0 is last. */
static uint64_t
rnr_delay_ns(unsigned int code)
{
	const uint64_t unit = 10000;

	if (code == 1)
		return unit;
	if (code == 0)
		code = 32;
	return (2 + code % 2) * unit << (code / 2 - 1);
}

static void
fail_oldest(struct lbv_transport *transport, struct lbv_qp *qp, enum ibv_wc_status status)
{
	lbv_requester_fail(transport, qp, qp->requester.fifo.head, status);
}

void
lbv_completer_await(struct lbv_transport *transport, struct lbv_qp *qp)
{
	struct lbv_requester *requester = &qp->requester;

	if (requester->deadline_ns == 0 && requester->psn != requester->acked_psn &&
	    qp->attr.timeout != 0)
		requester->deadline_ns =
			lbv_transport_now(transport) + (TIMEOUT_UNIT_NS << qp->attr.timeout);
}

void
lbv_completer_restart_timer(struct lbv_transport *transport, struct lbv_qp *qp)
{
	qp->requester.deadline_ns = 0;
	lbv_completer_await(transport, qp);
}

/* Send next what is not acknowledged. */
static void
rewind_requester(struct lbv_qp *qp)
{
	struct lbv_requester *requester = &qp->requester;

	requester->next = requester->fifo.head;
	requester->psn = requester->acked_psn;
	requester->offset = lbv_psn_distance(requester->oldest_psn, requester->acked_psn)
			    << qp->mtu_shift;
	requester->reads_in_flight = 0;
}

/* After progress. An answer to an earlier try can overtake the present one. */
static void
settle(struct lbv_transport *transport, struct lbv_qp *qp)
{
	struct lbv_requester *requester = &qp->requester;

	if (lbv_psn_compare(requester->psn, requester->acked_psn) < 0 ||
	    (int32_t)(requester->next - requester->fifo.head) < 0)
		rewind_requester(qp);
	if (!requester->awaits_rnr_delay)
		lbv_completer_restart_timer(transport, qp);
}

static void
trace_retry(const struct lbv_qp *qp, const char *cause)
{
	lbv_trace_retry(qp->object.device->index, qp->num, qp->requester.acked_psn, cause);
}

void
lbv_completer_go_back(struct lbv_transport *transport, struct lbv_qp *qp, const char *cause)
{
	trace_retry(qp, cause);
	LBV_COUNT(transport, retransmits, 1);
	qp->requester.went_back = true;
	rewind_requester(qp);
}

static __rte_cold void
explain_silence(struct lbv_transport *transport, const struct lbv_qp *qp)
{
	char why[LBV_REASON_SIZE] = "check its address, state and PSN, and the link";

	if (qp->wire == NULL && qp->requester.silence_topic != 0)
		lbv_error_log_recall(qp->requester.silence_log, qp->requester.silence_topic, why);
	lbv_because(transport, "no answer from QP %u at %s in %u tries: %s", qp->attr.dest_qp_num,
		    lbv_gid_text(&qp->address.gid).text, qp->attr.retry_cnt + 1, why);
}

static void
retry(struct lbv_transport *transport, struct lbv_qp *qp, const char *cause)
{
	struct lbv_requester *requester = &qp->requester;

	if (requester->retries_used >= qp->attr.retry_cnt) {
		explain_silence(transport, qp);
		fail_oldest(transport, qp, IBV_WC_RETRY_EXC_ERR);
		return;
	}
	LBV_COUNT_PORT(transport, retries, 1);
	requester->retries_used++;
	requester->deadline_ns = 0;
	lbv_completer_go_back(transport, qp, cause);
}

/* What was in flight behind a gap shows the same gap again and again. */
static void
retry_for_gap(struct lbv_transport *transport, struct lbv_qp *qp, enum lbv_syndrome syndrome)
{
	if (qp->requester.went_back || qp->requester.awaits_rnr_delay)
		return;
	if (syndrome == LBV_NAK_SEQUENCE)
		LBV_COUNT_PORT(transport, sequence_naks, 1);
	else
		LBV_COUNT_PORT(transport, implied_naks, 1);
	retry(transport, qp, syndrome == LBV_NAK_SEQUENCE ? "nak" : "implied_nak");
}

unsigned int
lbv_completer_check_deadline(struct lbv_transport *transport, struct lbv_qp *qp)
{
	struct lbv_requester *requester = &qp->requester;

	if (lbv_transport_now(transport) < requester->deadline_ns ||
	    lbv_qp_state(qp) == IBV_QPS_ERR)
		return 0;
	requester->deadline_ns = 0;
	if (requester->awaits_rnr_delay) {
		requester->awaits_rnr_delay = false;
	} else if (requester->fifo.head != requester->started) {
		LBV_COUNT_PORT(transport, ack_timeouts, 1);
		retry(transport, qp, "timeout");
	}
	return 1;
}

static void
wait_for_receiver(struct lbv_transport *transport, struct lbv_qp *qp, unsigned int timer_code)
{
	struct lbv_requester *requester = &qp->requester;

	if (requester->awaits_rnr_delay)
		return;
	LBV_COUNT_PORT(transport, rnr_naks, 1);
	if (qp->attr.rnr_retry != RNR_RETRY_FOR_EVER &&
	    requester->rnr_retries_used++ >= qp->attr.rnr_retry) {
		lbv_because(transport,
			    "QP %u had no receive posted in %u tries; post one first, or raise "
			    "rnr_retry",
			    qp->attr.dest_qp_num, qp->attr.rnr_retry + 1);
		fail_oldest(transport, qp, IBV_WC_RNR_RETRY_EXC_ERR);
		return;
	}
	trace_retry(qp, "rnr");
	rewind_requester(qp);
	/* The peer is alive, and the turn's time may be too old for the whole delay. */
	requester->retries_used = 0;
	requester->went_back = false;
	requester->awaits_rnr_delay = true;
	requester->deadline_ns =
		lbv_device_time_ns(transport->device) + rnr_delay_ns(timer_code % 32);
}

/* Complete the oldest requests that end by @p end, a burst at most. Returns how many. */
static uint32_t
complete_acknowledged(struct lbv_transport *transport, struct lbv_qp *qp, uint32_t end)
{
	struct lbv_requester *requester = &qp->requester;
	const uint32_t head = requester->fifo.head;
	const uint32_t most = RTE_MIN(requester->started - head, (uint32_t)LBV_BURST);
	uint32_t left = lbv_psn_distance(requester->oldest_psn, end), count;
	uint64_t bytes = 0, signalled = 0;
	bool lacks_data = false;

	for (count = 0; count < most && left != 0; count++) {
		const struct lbv_wqe *slot = lbv_requester_slot(qp, head + count);
		const struct lbv_wqe wqe = {.control = LBV_READ_ONCE(slot->control)};
		const uint32_t length = LBV_READ_ONCE(slot->length);
		const uint32_t packets = lbv_packets_for(qp->mtu_shift, length);

		lacks_data = lbv_operation_returns_data(lbv_wqe_operation(&wqe));
		if (lacks_data || packets > left)
			break;
		if ((wqe.flags & IBV_SEND_SIGNALED) != 0)
			signalled |= RTE_BIT64(count);
		left -= packets;
		bytes += length;
	}
	if (count != 0) {
		requester->oldest_psn = lbv_psn_add(end, -left);
		requester->acked_psn = requester->oldest_psn;
		lbv_requester_complete(transport, qp, count, bytes, signalled);
	}
	/* The rest are the first packets of a send or write. */
	if (count < most && !lacks_data)
		requester->acked_psn = end;
	return count;
}

/* Acknowledge the PSNs before @p end. Returns false if a request among them still lacks data. */
static bool
acknowledge(struct lbv_transport *transport, struct lbv_qp *qp, uint32_t end)
{
	struct lbv_requester *requester = &qp->requester;
	uint32_t before = requester->acked_psn;

	while (requester->acked_psn != end &&
	       complete_acknowledged(transport, qp, end) == LBV_BURST)
		;
	if (requester->acked_psn != before) {
		lbv_requester_progress(requester, requester->acked_psn);
		settle(transport, qp);
	}
	return requester->acked_psn == end;
}

/* Whether a response can be the packets at @p offset of the answer to the oldest request. */
static bool
fits_request(struct lbv_transport *transport, const struct lbv_qp *qp,
	     const struct lbv_burst *oldest, uint32_t offset, const struct lbv_response *response)
{
	const bool is_atomic = lbv_operation_is_atomic(oldest->operation);
	uint32_t expected = 0;

	if (!lbv_operation_returns_data(oldest->operation) ||
	    is_atomic != (response->syndrome == LBV_ATOMIC_ACK) || offset > oldest->bytes ||
	    (oldest->operation != LBV_OP_READ && offset != 0)) {
		lbv_because(transport,
			    "the peer answered PSN %#x with data of another kind of request",
			    response->psn);
		return false;
	}
	if (oldest->operation == LBV_OP_READ)
		expected = RTE_MIN(response->packets << qp->mtu_shift, oldest->bytes - offset);
	if (is_atomic || response->length == expected)
		return true;
	lbv_because(
		transport,
		"the peer returned %u bytes at PSN %#x, not %u; give both QPs the same path_mtu",
		response->length, response->psn, expected);
	return false;
}

static void
take_data(struct lbv_transport *transport, struct lbv_qp *qp, const struct lbv_response *response)
{
	struct lbv_requester *requester = &qp->requester;
	const uint32_t packets_done = lbv_psn_distance(requester->oldest_psn, requester->acked_psn);
	const uint32_t offset = packets_done << qp->mtu_shift;
	const struct lbv_span original = lbv_span_at(&response->original, sizeof(uint64_t));
	const bool is_atomic = response->syndrome == LBV_ATOMIC_ACK;
	const uint32_t length = is_atomic ? original.length : response->length;
	const uint32_t packets = is_atomic ? 1 : response->packets;
	struct lbv_burst oldest;
	enum ibv_wc_status status = lbv_requester_load_oldest(transport, qp, &oldest);

	if (status == IBV_WC_SUCCESS && !fits_request(transport, qp, &oldest, offset, response))
		status = IBV_WC_BAD_RESP_ERR;
	if (status != IBV_WC_SUCCESS) {
		fail_oldest(transport, qp, status);
		return;
	}
	lbv_spans_skip(oldest.spans, oldest.nb_spans, offset);
	if (lbv_copy_now(&transport->copier, oldest.spans, is_atomic ? &original : response->data,
			 length, offset + length == oldest.bytes) != NULL) {
		lbv_requester_fail_memory(transport, qp, oldest.position, oldest.operation);
		return;
	}
	lbv_requester_progress(requester, lbv_psn_add(response->psn, packets));
	if (packets_done + packets >= oldest.packets) {
		requester->oldest_psn = requester->acked_psn;
		requester->reads_in_flight -= requester->reads_in_flight != 0;
		if (oldest.operation == LBV_OP_READ)
			LBV_COUNT_PORT(transport, read_bytes, oldest.bytes);
		lbv_requester_complete(transport, qp, 1, oldest.bytes, oldest.signalled);
	}
	settle(transport, qp);
}

static __rte_cold void
take_refusal(struct lbv_transport *transport, struct lbv_qp *qp,
	     const struct lbv_response *response)
{
	static const struct {
		enum ibv_wc_status status;
		const char *meaning;
	} refusals[] = {
		[LBV_NAK_INVALID] = {IBV_WC_REM_INV_REQ_ERR,
				     "found the request invalid: a short receive, a misaligned "
				     "atomic, or a right that the QP lacks"},
		[LBV_NAK_ACCESS] = {IBV_WC_REM_ACCESS_ERR,
				    "refused access: a wrong key, range, right or PD"},
		[LBV_NAK_OPERATION] = {IBV_WC_REM_OP_ERR,
				       "failed on its own side: a bad receive request"},
	};
	char reason[LBV_REASON_SIZE];
	const struct lbv_wqe wqe = *lbv_requester_slot(qp, qp->requester.fifo.head);

	if (response->reason != NULL) {
		rte_strlcpy(reason, response->reason, sizeof(reason));
		lbv_because(transport, "%s (at QP %u)", reason, qp->attr.dest_qp_num);
	} else if (lbv_wqe_operation(&wqe) == LBV_OP_SEND) {
		lbv_because(transport, "%u bytes: QP %u %s", wqe.length, qp->attr.dest_qp_num,
			    refusals[response->syndrome].meaning);
	} else {
		lbv_because(transport, "%u bytes at %#" PRIx64 " with rkey %#x: QP %u %s",
			    wqe.length, wqe.remote_addr, wqe.remote_key, qp->attr.dest_qp_num,
			    refusals[response->syndrome].meaning);
	}
	fail_oldest(transport, qp, refusals[response->syndrome].status);
}

void
lbv_completer_take(struct lbv_transport *transport, struct lbv_qp *qp,
		   const struct lbv_response *response)
{
	const struct lbv_requester *requester = &qp->requester;
	uint32_t in_flight = lbv_psn_distance(requester->acked_psn, requester->sent_psn);
	uint32_t position = lbv_psn_distance(requester->acked_psn, response->psn);
	enum ibv_qp_state state = lbv_qp_state(qp);
	enum lbv_syndrome syndrome = response->syndrome;

	if ((state != IBV_QPS_RTS && state != IBV_QPS_SQD) || position >= in_flight)
		return;
	/* Every response acknowledges all that came before it. */
	if (!acknowledge(transport, qp, lbv_psn_add(response->psn, syndrome == LBV_ACK)) ||
	    syndrome == LBV_NAK_SEQUENCE) {
		if (requester->fifo.head != requester->started)
			retry_for_gap(transport, qp, syndrome);
		return;
	}
	if (syndrome == LBV_ACK || requester->fifo.head == requester->started)
		return;
	if (syndrome == LBV_READ_DATA || syndrome == LBV_ATOMIC_ACK)
		take_data(transport, qp, response);
	else if (syndrome == LBV_RNR_NAK)
		wait_for_receiver(transport, qp, response->rnr_timer);
	else
		take_refusal(transport, qp, response);
}

static unsigned int
flush_in_error(struct lbv_transport *transport, struct lbv_qp *qp)
{
	unsigned int work;

	/* The request that failed comes before the flushes that it causes. */
	lbv_responder_unlock(transport);
	lbv_completions_push(transport, &transport->sent);
	lbv_responder_lock(transport, qp);
	work = lbv_receive_flush(transport, qp);
	lbv_responder_unlock(transport);
	if (qp->requester.error_announced)
		return work;
	qp->requester.error_announced = true;
	if (qp->srq != NULL)
		lbv_qp_raise(qp, IBV_EVENT_QP_LAST_WQE_REACHED);
	/*
	 * A receive posted before its program saw ERR rang no doorbell: look again after a fence.
	 */
	transport->must_fence_clients = true;
	return work + 1;
}

unsigned int
lbv_completer_check_state(struct lbv_transport *transport, struct lbv_qp *qp)
{
	struct lbv_requester *requester = &qp->requester;
	enum ibv_qp_state state;
	unsigned int work = 0;

	if (requester->fifo.corrupt)
		lbv_fail_corrupt_ring(transport, qp);
	state = lbv_qp_state(qp);
	if (state >= IBV_QPS_SQE && qp->send_cq != NULL)
		work += lbv_requester_flush(transport, qp);
	if (state == IBV_QPS_ERR)
		work += flush_in_error(transport, qp);
	if (state != IBV_QPS_SQD || !requester->announce_drained ||
	    requester->started != requester->fifo.head)
		return work;
	/* The event must not come before the last completions. */
	lbv_responder_unlock(transport);
	lbv_completions_push(transport, &transport->sent);
	requester->announce_drained = false;
	lbv_qp_raise(qp, IBV_EVENT_SQ_DRAINED);
	return 1;
}

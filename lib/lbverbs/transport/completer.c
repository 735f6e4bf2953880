/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <inttypes.h>

#include <rte_string_fns.h>

#include "completer.h"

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
complete_in_error(struct lbv_worker *worker, struct lbv_qp *qp, enum ibv_wc_status status)
{
	struct lbv_fifo *fifo = &qp->requester.fifo;
	struct lbv_wqe wqe;

	lbv_request_peek(qp, fifo->head, &wqe);
	*lbv_completions_add(worker, &worker->sent, qp->send_cq) = (struct lbv_cqe){
		.queue = qp->layout.send.id,
		.slot = fifo->head,
		.qp_num = qp->num,
		.status = status,
		.opcode = lbv_opcode_rules[wqe.opcode % LBV_OPCODE_COUNT].completion,
	};
	worker->sent.solicited = true;
	lbv_fifo_pop(fifo);
}

unsigned int
lbv_completer_flush(struct lbv_worker *worker, struct lbv_qp *qp)
{
	struct lbv_requester *requester = &qp->requester;
	uint32_t count = lbv_fifo_count(&requester->fifo);

	LBV_COUNT(worker, flushes, count);
	for (uint32_t i = 0; i < count; i++)
		complete_in_error(worker, qp, IBV_WC_WR_FLUSH_ERR);
	requester->next = requester->fifo.head;
	requester->started = requester->fifo.head;
	requester->acked_psn = requester->sent_psn;
	requester->deadline_ns = 0;
	return count;
}

void
lbv_completer_fail(struct lbv_worker *worker, struct lbv_qp *qp, enum ibv_wc_status status)
{
	struct lbv_wqe wqe;

	lbv_request_peek(qp, qp->requester.fifo.head, &wqe);
	lbv_note_send_failure(worker, qp, wqe.opcode);
	LBV_COUNT(worker, errors, 1);
	lbv_qp_enter_error(qp, lbv_service_is_reliable(qp->service) ? IBV_QPS_ERR : IBV_QPS_SQE);
	complete_in_error(worker, qp, status);
	lbv_completer_flush(worker, qp);
}

void
lbv_completer_await(struct lbv_worker *worker, struct lbv_qp *qp)
{
	struct lbv_requester *requester = &qp->requester;

	if (requester->deadline_ns == 0 && requester->psn != requester->acked_psn &&
	    qp->attr.timeout != 0)
		requester->deadline_ns =
			lbv_worker_now(worker) + (TIMEOUT_UNIT_NS << qp->attr.timeout);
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
settle(struct lbv_worker *worker, struct lbv_qp *qp)
{
	struct lbv_requester *requester = &qp->requester;

	if (lbv_psn_compare(requester->psn, requester->acked_psn) < 0 ||
	    (int32_t)(requester->next - requester->fifo.head) < 0)
		rewind_requester(qp);
	if (requester->awaits_rnr_delay)
		return;
	requester->deadline_ns = 0;
	lbv_completer_await(worker, qp);
}

static __rte_cold void
explain_silence(struct lbv_worker *worker, const struct lbv_qp *qp)
{
	char why[LBV_REASON_SIZE] = "check its address, state and PSN, and the link";

	if (qp->wire == NULL && qp->requester.silence_serial != 0)
		lbv_error_log_recall(worker->device, qp->requester.silence_serial, why);
	lbv_because(worker, "no answer from QP %u at %s in %u tries: %s", qp->attr.dest_qp_num,
		    lbv_gid_text(&qp->address.gid).text, qp->attr.retry_cnt + 1, why);
}

static void
retry(struct lbv_worker *worker, struct lbv_qp *qp)
{
	struct lbv_requester *requester = &qp->requester;

	if (requester->retries_used >= qp->attr.retry_cnt) {
		explain_silence(worker, qp);
		lbv_completer_fail(worker, qp, IBV_WC_RETRY_EXC_ERR);
		return;
	}
	LBV_COUNT(worker, retransmits, 1);
	requester->retries_used++;
	requester->went_back = true;
	requester->deadline_ns = 0;
	rewind_requester(qp);
}

/* What was in flight behind a gap shows the same gap again and again. */
static void
retry_for_gap(struct lbv_worker *worker, struct lbv_qp *qp)
{
	if (!qp->requester.went_back && !qp->requester.awaits_rnr_delay)
		retry(worker, qp);
}

void
lbv_completer_expire(struct lbv_worker *worker, struct lbv_qp *qp)
{
	struct lbv_requester *requester = &qp->requester;

	requester->deadline_ns = 0;
	if (requester->awaits_rnr_delay)
		requester->awaits_rnr_delay = false;
	else if (requester->fifo.head != requester->started)
		retry(worker, qp);
}

static void
wait_for_receiver(struct lbv_worker *worker, struct lbv_qp *qp, unsigned int timer_code)
{
	struct lbv_requester *requester = &qp->requester;

	if (requester->awaits_rnr_delay)
		return;
	if (qp->attr.rnr_retry != RNR_RETRY_FOR_EVER &&
	    requester->rnr_retries_used++ >= qp->attr.rnr_retry) {
		lbv_because(worker,
			    "QP %u had no receive posted in %u tries; post one first, or raise "
			    "rnr_retry",
			    qp->attr.dest_qp_num, qp->attr.rnr_retry + 1);
		lbv_completer_fail(worker, qp, IBV_WC_RNR_RETRY_EXC_ERR);
		return;
	}
	rewind_requester(qp);
	/* The peer is alive, and the turn's time may be too old for the whole delay. */
	requester->retries_used = 0;
	requester->went_back = false;
	requester->awaits_rnr_delay = true;
	requester->deadline_ns = lbv_device_time_ns(worker->device) + rnr_delay_ns(timer_code % 32);
}

/* Acknowledge the PSNs before @p end. Returns false if a request among them still lacks data. */
static bool
acknowledge(struct lbv_worker *worker, struct lbv_qp *qp, uint32_t end)
{
	struct lbv_requester *requester = &qp->requester;
	uint32_t before = requester->acked_psn;

	while (requester->acked_psn != end && requester->fifo.head != requester->started) {
		struct lbv_wqe wqe;
		uint32_t packets;

		lbv_request_peek(qp, requester->fifo.head, &wqe);
		if (lbv_operation_returns_data(lbv_wqe_operation(&wqe)))
			break;
		packets = lbv_packets_for(qp, wqe.length);
		if (lbv_psn_distance(requester->oldest_psn, end) < packets) {
			requester->acked_psn = end;
			break;
		}
		requester->oldest_psn = lbv_psn_add(requester->oldest_psn, packets);
		requester->acked_psn = requester->oldest_psn;
		lbv_completer_succeed(worker, qp, &wqe);
	}
	if (requester->acked_psn != before) {
		lbv_completer_progress(requester, requester->acked_psn);
		settle(worker, qp);
	}
	return requester->acked_psn == end;
}

static bool
fits_request(struct lbv_worker *worker, const struct lbv_qp *qp, const struct lbv_wqe *wqe,
	     uint32_t offset, const struct lbv_response *response)
{
	enum lbv_operation operation = lbv_wqe_operation(wqe);
	bool is_atomic = operation == LBV_OP_COMPARE_SWAP || operation == LBV_OP_FETCH_ADD;
	uint64_t expected = 0;

	if (!lbv_operation_returns_data(operation) ||
	    is_atomic != (response->verdict == LBV_ATOMIC_ACK) || offset > wqe->length ||
	    (operation != LBV_OP_READ && offset != 0)) {
		lbv_because(worker,
			    "the peer answered PSN %#x with data of another kind of request",
			    response->psn);
		return false;
	}
	if (operation == LBV_OP_READ)
		expected = RTE_MIN((uint64_t)response->packets << qp->mtu_shift,
				   (uint64_t)(wqe->length - offset));
	if (is_atomic || response->length == expected)
		return true;
	lbv_because(worker,
		    "the peer returned %u bytes at PSN %#x, not %" PRIu64
		    "; give both QPs the same path_mtu",
		    response->length, response->psn, expected);
	return false;
}

/* Returns the status to fail the request with, or -1 if the response's own data faulted. */
static int
place_data(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_send_request *request,
	   uint32_t offset, const struct lbv_response *response)
{
	const struct lbv_spans *from = response->data;
	uint32_t length = response->length;
	struct lbv_spans original, to;
	enum lbv_copy_result result;

	if (!fits_request(worker, qp, &request->wqe, offset, response))
		return IBV_WC_BAD_RESP_ERR;
	if (response->verdict == LBV_ATOMIC_ACK) {
		length = sizeof(response->original);
		lbv_spans_set_direct(&original, &response->original, length);
		from = &original;
	}
	if (length == 0)
		return IBV_WC_SUCCESS;
	if (!lbv_request_resolve(worker, qp, request, offset, length, IBV_ACCESS_LOCAL_WRITE, &to))
		return IBV_WC_LOC_PROT_ERR;
	result = lbv_copy(&worker->copier, &to, from, length,
			  offset + length == request->wqe.length);
	if (result != LBV_TARGET_FAULT)
		return result == LBV_COPIED ? IBV_WC_SUCCESS : -1;
	lbv_because(worker, "its buffer is registered, but no longer mapped or writable");
	return IBV_WC_LOC_PROT_ERR;
}

static bool
take_data(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_response *response)
{
	struct lbv_requester *requester = &qp->requester;
	uint32_t packets_done = lbv_psn_distance(requester->oldest_psn, requester->acked_psn);
	uint32_t packets = response->verdict == LBV_ATOMIC_ACK ? 1 : response->packets;
	struct lbv_send_request request;
	int status = lbv_request_load(worker, qp, requester->fifo.head, &request);

	if (status == IBV_WC_SUCCESS)
		status = place_data(worker, qp, &request, packets_done << qp->mtu_shift, response);
	if (status != IBV_WC_SUCCESS) {
		if (status > 0)
			lbv_completer_fail(worker, qp, status);
		return status > 0;
	}
	lbv_completer_progress(requester, lbv_psn_add(response->psn, packets));
	if (packets_done + packets >= lbv_packets_for(qp, request.wqe.length)) {
		requester->oldest_psn = requester->acked_psn;
		requester->reads_in_flight -= requester->reads_in_flight != 0;
		lbv_completer_succeed(worker, qp, &request.wqe);
	}
	settle(worker, qp);
	return true;
}

static __rte_cold void
take_refusal(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_response *response)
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
	struct lbv_wqe wqe;

	lbv_request_peek(qp, qp->requester.fifo.head, &wqe);
	if (response->reason != NULL) {
		rte_strlcpy(reason, response->reason, sizeof(reason));
		lbv_because(worker, "%s (at QP %u)", reason, qp->attr.dest_qp_num);
	} else if (lbv_wqe_operation(&wqe) == LBV_OP_SEND) {
		lbv_because(worker, "%u bytes: QP %u %s", wqe.length, qp->attr.dest_qp_num,
			    refusals[response->verdict].meaning);
	} else {
		lbv_because(worker, "%u bytes at %#" PRIx64 " with rkey %#x: QP %u %s", wqe.length,
			    wqe.remote_addr, wqe.remote_key, qp->attr.dest_qp_num,
			    refusals[response->verdict].meaning);
	}
	lbv_completer_fail(worker, qp, refusals[response->verdict].status);
}

bool
lbv_completer_take(struct lbv_worker *worker, struct lbv_qp *qp,
		   const struct lbv_response *response)
{
	const struct lbv_requester *requester = &qp->requester;
	uint32_t in_flight = lbv_psn_distance(requester->acked_psn, requester->sent_psn);
	uint32_t position = lbv_psn_distance(requester->acked_psn, response->psn);
	enum ibv_qp_state state = lbv_qp_state(qp);
	enum lbv_verdict verdict = response->verdict;

	if ((state != IBV_QPS_RTS && state != IBV_QPS_SQD) || position >= in_flight)
		return true;
	/* Every response acknowledges all that came before it. */
	if (!acknowledge(worker, qp, lbv_psn_add(response->psn, verdict == LBV_ACK)) ||
	    verdict == LBV_NAK_SEQUENCE) {
		if (requester->fifo.head != requester->started)
			retry_for_gap(worker, qp);
		return true;
	}
	if (verdict == LBV_ACK || requester->fifo.head == requester->started)
		return true;
	if (verdict == LBV_READ_DATA || verdict == LBV_ATOMIC_ACK)
		return take_data(worker, qp, response);
	if (verdict == LBV_RNR_NAK)
		wait_for_receiver(worker, qp, response->rnr_timer);
	else
		take_refusal(worker, qp, response);
	return true;
}

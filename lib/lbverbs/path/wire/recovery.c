/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * No NAK tells of a lost last packet, a lost NAK or a lost ACK. So a requester that has heard
 * nothing for a few round trips goes back without spending a retry: a probe. The ACK timeout runs
 * on beside the probes, and alone decides when the QP fails.
 */

#include <ipc/doorbell.h>

#include "respond.h"
#include "transport/completer.h"

/* The least silence before a probe. Until a link has lost a frame, delay is the likelier cause. */
#define SILENCE_ON_A_SOUND_LINK_NS UINT64_C(20000000)
/* The other host's worker may nap for this long. */
#define SILENCE_OF_A_HOST_NS UINT64_C(1000000)
#define SILENCE_ON_A_LOOPBACK_NS UINT64_C(10000)
#define MOST_PROBES 24

/* For the peer's worker to take the request, then to send the answer, and for this to take it. */
#define WAITS 3

void
lbv_recovery_note_retry(struct lbv_recovery *recovery)
{
	recovery->window = RTE_MAX(recovery->window / 2, LBV_MIN_WINDOW);
	/* An answer would not say which try it is for. */
	recovery->timed_since_ns = 0;
}

/* With the weights of RFC 6298. */
static void
add_round_trip(struct lbv_recovery *recovery, uint64_t sample)
{
	const uint64_t mean = recovery->round_trip_ns != 0 ? recovery->round_trip_ns : sample;
	const uint64_t error = sample > mean ? sample - mean : mean - sample;

	recovery->deviation_ns = (3 * recovery->deviation_ns + error) / 4;
	recovery->round_trip_ns = (7 * mean + sample) / 8 | 1;
}

void
lbv_recovery_note_progress(struct lbv_recovery *recovery, uint32_t acked_psn, uint32_t packets,
			   uint64_t now_ns)
{
	if (recovery->timed_since_ns != 0 && lbv_psn_compare(acked_psn, recovery->timed_psn) > 0) {
		add_round_trip(recovery, now_ns - recovery->timed_since_ns);
		recovery->timed_since_ns = 0;
		recovery->probes = 0;
	}
	recovery->quiet_since_ns = now_ns;
	recovery->timed_out = false;
	recovery->waits_left = 0;
	if (unlikely(recovery->window < LBV_MAX_WINDOW)) {
		recovery->window = RTE_MIN(recovery->window + packets, LBV_MAX_WINDOW);
		recovery->is_lossy = true;
	}
}

/* When the next probe is due, or UINT64_MAX. Each waits twice as long as the one before. */
static inline uint64_t
probe_time(const struct lbv_qp *qp)
{
	const struct lbv_recovery *recovery = &qp->wire->recovery;
	const struct lbv_requester *requester = &qp->requester;
	const struct lbv_wire *wire = qp->object.device->wire;
	uint64_t silence = SILENCE_ON_A_SOUND_LINK_NS;

	if (wire->recovery != LBV_RECOVERY_ADAPTIVE || recovery->round_trip_ns == 0 ||
	    requester->psn == requester->acked_psn || recovery->timed_out)
		return UINT64_MAX;
	if (recovery->is_lossy || __atomic_load_n(&wire->has_faults, __ATOMIC_RELAXED))
		silence = qp->wire->link == LBV_LINK_LOOPBACK ? SILENCE_ON_A_LOOPBACK_NS
							      : SILENCE_OF_A_HOST_NS;
	silence = RTE_MAX(silence, 2 * recovery->round_trip_ns + 4 * recovery->deviation_ns);
	return recovery->quiet_since_ns + (silence << recovery->probes);
}

uint64_t
lbv_wire_deadline(const struct lbv_qp *qp)
{
	if (qp->wire->recovery.waits_left != 0)
		return 0;
	return RTE_MIN(qp->requester.deadline_ns, probe_time(qp));
}

/* Whether a peer on the loopback has answers for the QP that still wait for their turn. */
static bool
owes_answers(struct lbv_transport *transport, struct lbv_qp *peer, const struct lbv_qp *qp)
{
	bool owes;

	lbv_responder_lock(transport, peer);
	owes = peer->wire != NULL && peer->answers_to == qp->engine_num &&
	       lbv_responses_are_due(peer->wire);
	lbv_responder_unlock(transport);
	return owes;
}

/* What a QP's worker has of the first device, which keeps the turns for all. */
static struct lbv_wire_worker *
first_of(const struct lbv_qp *qp)
{
	return qp->object.device->engine->devices[0]->workers[qp->worker].wire;
}

static uint32_t
turns_of(const struct lbv_qp *qp)
{
	return __atomic_load_n(&first_of(qp)->turns, __ATOMIC_ACQUIRE);
}

/*
 * The engine's own delay is not loss. So an overdue QP waits until the workers at both ends have
 * had the turns to take all that the loopback can hold: one for each worker's frames, and the one
 * under way. Returns whether they have, and in @p work whether the wait has come nearer its end.
 */
static bool
is_lost_on_loopback(struct lbv_wire_worker *worker, struct lbv_qp *qp, unsigned int *work)
{
	struct lbv_qp *peer =
		qp->peer_device != NULL ? lbv_qp_find(qp->peer_device, qp->attr.dest_qp_num) : NULL;
	struct lbv_recovery *recovery = &qp->wire->recovery;
	struct lbv_engine *engine = worker->device->engine;
	const struct lbv_qp *awaited;

	if (peer == NULL) {
		recovery->waits_left = 0;
		return true;
	}
	awaited = recovery->waits_left > 1 ? peer : qp;
	if (recovery->waits_left == 0 ||
	    turns_of(awaited) - recovery->first_turn > engine->nb_workers) {
		*work = 1;
		if (owes_answers(worker->transport, peer, qp)) {
			recovery->waits_left = 0;
			recovery->quiet_since_ns = lbv_transport_now(worker->transport);
			lbv_completer_restart_timer(worker->transport, qp);
			return false;
		}
		if (recovery->waits_left == 0)
			recovery->waits_left = peer->worker != qp->worker ? WAITS : 1;
		else if (--recovery->waits_left == 0)
			return true;
		awaited = recovery->waits_left > 1 ? peer : qp;
		recovery->first_turn = turns_of(awaited);
	}
	if (turns_of(awaited) != recovery->last_turn)
		*work = 1;
	recovery->last_turn = turns_of(awaited);
	if (awaited->worker != worker->id)
		lbv_wake_worker(engine->board, awaited->worker);
	lbv_wait_list_add(&first_of(qp)->overdue, lbv_object_handle(&qp->object));
	return false;
}

unsigned int
lbv_wire_check_deadline(struct lbv_wire_worker *worker, struct lbv_qp *qp)
{
	struct lbv_transport *transport = worker->transport;
	struct lbv_recovery *recovery = &qp->wire->recovery;
	const uint64_t now = lbv_transport_now(transport);
	const bool timed_out = now >= qp->requester.deadline_ns;
	unsigned int work = 0;

	if (qp->requester.awaits_rnr_delay || lbv_qp_state(qp) == IBV_QPS_ERR ||
	    likely(!timed_out && now < probe_time(qp))) {
		recovery->waits_left = 0;
		return timed_out ? lbv_completer_check_deadline(transport, qp) : 0;
	}
	if (qp->wire->link == LBV_LINK_LOOPBACK && !is_lost_on_loopback(worker, qp, &work))
		return work;
	recovery->quiet_since_ns = now;
	if (timed_out) {
		recovery->timed_out = true;
		return lbv_completer_check_deadline(transport, qp);
	}
	recovery->probes += recovery->probes < MOST_PROBES;
	lbv_completer_go_back(transport, qp, "silence");
	return 1;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The responder's atomics, and their saved results. */

#include "fault.h"
#include "responder.h"

static uint64_t
apply(const struct lbv_burst *burst, uint64_t original)
{
	const struct lbv_atomic_operands *operands = &burst->operands.atomic;

	if (burst->operation == LBV_OP_FETCH_ADD)
		return original + operands->compare_add;
	return original == operands->compare_add ? operands->swap : original;
}

/*
 * A client's word is read and written back, so the device's atomics exclude each other by a lock.
 * It is chosen by the offset in the page, which every mapping of the word has in common.
 */
static const struct lbv_copy_fault *
modify(struct lbv_transport *transport, const struct lbv_burst *burst, const struct lbv_span *word,
       uint64_t *original)
{
	struct lbv_lock *lock =
		&transport->device->atomic_locks[word->addr / sizeof(uint64_t) % LBV_ATOMIC_LOCKS]
			 .lock;
	uint64_t value = 0;
	const struct lbv_span copy = lbv_span_at(&value, sizeof(value));
	const struct lbv_copy_fault *fault;

	lbv_lock(lock);
	/* As for a read: what earlier requests stored is visible to all by now. */
	rte_atomic_thread_fence(__ATOMIC_SEQ_CST);
	fault = lbv_copy_now(&transport->copier, &copy, word, sizeof(value), true);
	rte_smp_rmb();
	*original = value;
	value = apply(burst, value);
	if (fault == NULL && value != *original)
		fault = lbv_copy_now(&transport->copier, word, &copy, sizeof(value), true);
	lbv_unlock(lock);
	return fault;
}

enum lbv_syndrome
lbv_atomic_execute(struct lbv_transport *transport, struct lbv_qp *qp,
		   const struct lbv_burst *burst, const struct lbv_span *word,
		   struct lbv_response *response)
{
	struct lbv_responder *responder = &qp->responder;
	const struct lbv_copy_fault *fault;

	if (burst->operation == LBV_OP_ATOMIC_WRITE) {
		uint64_t value = 0;
		const struct lbv_span copy = lbv_span_at(&value, sizeof(value));

		/* Its pieces are gathered first, so that one store makes it. */
		if (lbv_copy_now(&transport->copier, &copy, burst->spans, sizeof(value), false))
			return LBV_REQUESTER_FAULT;
		fault = lbv_copy_now(&transport->copier, word, &copy, sizeof(value), true);
		if (fault == NULL)
			return LBV_READ_DATA;
	} else {
		fault = modify(transport, burst, word, &response->original);
		if (fault == NULL) {
			responder->atomics[responder->nb_atomics++ % LBV_MAX_RD_ATOMIC] =
				(struct lbv_saved_atomic){burst->psn, response->original};
			return LBV_ATOMIC_ACK;
		}
	}
	return lbv_responder_fail_memory(transport, qp, fault, LBV_FAULT_KEY);
}

enum lbv_syndrome
lbv_atomic_repeat(const struct lbv_qp *qp, uint32_t psn, struct lbv_response *response)
{
	const struct lbv_responder *responder = &qp->responder;

	for (uint64_t age = 1; age <= RTE_MIN(responder->nb_atomics, (uint64_t)LBV_MAX_RD_ATOMIC);
	     age++) {
		const struct lbv_saved_atomic *saved =
			&responder->atomics[(responder->nb_atomics - age) % LBV_MAX_RD_ATOMIC];

		if (saved->psn == psn) {
			response->original = saved->original;
			return LBV_ATOMIC_ACK;
		}
	}
	return LBV_SILENCE;
}

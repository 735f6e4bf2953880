/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* How a worker learns of parked QPs that have work. */

#include <rte_bitops.h>

#include "transport/fault.h"
#include "worker.h"

static uint64_t
take_bits(uint64_t *word)
{
	if (__atomic_load_n(word, __ATOMIC_SEQ_CST) == 0)
		return 0;
	return __atomic_exchange_n(word, 0, __ATOMIC_SEQ_CST);
}

/* A context rings only for its own QPs; NULL stands for the engine. */
static void
answer_word(struct lbv_worker *worker, struct lbv_doorbell *doorbell, uint32_t word,
	    const struct lbv_context *context)
{
	if (word >= LBV_DOORBELL_WORDS)
		return;
	for (uint64_t bits = take_bits(&doorbell->words[word]); bits != 0; bits &= bits - 1) {
		uint32_t index = word * 64 + rte_bsf64(bits);
		struct lbv_qp *qp = lbv_qp_at(worker->engine, index);

		if (qp == NULL || (context != NULL && qp->object.context != context))
			continue;
		if (unlikely(qp->status != NULL && LBV_READ_ONCE(qp->status->scatter_failed) != 0))
			lbv_responder_fail_scatter(&worker->transport, qp);
		lbv_wait_list_add(&worker->ready, index);
	}
}

static void
answer_doorbell(struct lbv_worker *worker, struct lbv_doorbell *doorbell,
		const struct lbv_context *context)
{
	for (uint32_t i = 0; i < LBV_DOORBELL_SUMMARIES; i++)
		for (uint64_t bits = take_bits(&doorbell->summary[i]); bits != 0; bits &= bits - 1)
			answer_word(worker, doorbell, i * 64 + rte_bsf64(bits), context);
}

bool
lbv_doorbells_answer(struct lbv_worker *worker)
{
	struct lbv_engine *engine = worker->engine;
	uint32_t before = worker->ready.count;

	answer_doorbell(worker, &engine->doorbells[worker->id], NULL);
	for (uint32_t word = 0; word < LBV_CONTEXT_WORDS; word++) {
		uint64_t bits = __atomic_load_n(&engine->live_contexts[word], __ATOMIC_ACQUIRE);

		for (; bits != 0; bits &= bits - 1) {
			struct lbv_context *context =
				lbv_context_at(engine, word * 64 + rte_bsf64(bits));

			if (context != NULL)
				answer_doorbell(worker, &context->doorbells[worker->id], context);
		}
	}
	return lbv_worker_follow_cq_alarm(worker) || worker->ready.count != before;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_OBJECT_QP_H
#define LBV_OBJECT_QP_H

/**
 * @file
 * Queue pairs.
 *
 * A QP has a requester, which its one worker runs, and a responder, which any worker may run.
 * Each has a lock, taken once a burst, in the order: requester, any QP's responder, window, SRQ,
 * CQ. Control takes both; so what control alone writes can be read under either.
 */

#include <roce/opcode.h>

#include "srq.h"
#include "xrc.h"

/** The FIFO's head is the oldest request that has not completed. */
struct lbv_requester {
	struct lbv_lock lock;
	struct lbv_fifo fifo;
	uint32_t next;	     /**< The request to send from. */
	uint32_t offset;     /**< The bytes of it that are sent. */
	uint32_t psn;	     /**< The next to send. */
	uint32_t started;    /**< The end of the requests that were ever begun. */
	uint32_t sent_psn;   /**< The end of the PSNs that were ever sent. */
	uint32_t acked_psn;  /**< The first that is not acknowledged. */
	uint32_t oldest_psn; /**< The first of the oldest request. */
	uint8_t retries_used;
	uint8_t rnr_retries_used;
	uint8_t reads_in_flight; /**< Atomics too. */
	bool awaits_rnr_delay;
	bool went_back; /**< Since the last progress, so a further gap is the same gap. */
	bool announce_drained;
	bool error_announced;
	/* While the QP is_tested: the last request that the rules have counted, and its fate. */
	bool has_counted;
	bool fails_at_peer;
	uint8_t injected; /**< enum ibv_wc_status */
	uint32_t counted;
	uint32_t traced;	/**< The end of the requests whose post is in the trace. */
	uint64_t deadline_ns;	/**< Of the RNR delay or the acknowledgement; 0 for none. */
	uint64_t silence_topic; /**< The error log's topic on why a direct peer did not answer. */
	struct lbv_error_log *silence_log; /**< That log. */
	uint64_t messages;
	uint64_t bytes;
};

/** A receive request that a QP has taken, copied out of the client's reach. */
struct lbv_receive {
	bool held;
	uint32_t srq_num; /**< Where an XRC QP took it from. */
	uint32_t tag;
	uint64_t capacity;
	struct ibv_sge sge[LBV_MAX_SGE];
};

struct lbv_saved_atomic {
	uint32_t psn;
	uint64_t original;
};

struct lbv_responder {
	struct lbv_lock lock;
	struct lbv_fifo fifo; /**< Unused with an SRQ. */
	uint32_t psn;	      /**< The next expected. */
	uint32_t msn;
	uint8_t operation; /**< The enum lbv_operation of the message under way, if in_message. */
	bool in_message;
	bool nak_sent; /**< So what is out of sequence is dropped in silence. */
	bool established;
	uint32_t received; /**< Bytes of the message under way. */
	uint32_t write_length;
	uint32_t write_key;
	/**
	 * A PSN to refuse, below the status that its requester is to get; or 0. Anyone; relaxed.
	 */
	uint32_t injected;
	uint64_t write_addr;
	uint64_t nb_atomics;
	struct lbv_receive receive;
	struct lbv_saved_atomic atomics[LBV_MAX_RD_ATOMIC];
};

/** How the owning worker schedules the QP. No other thread reads it. */
struct lbv_qp_schedule {
	uint64_t last_busy_tsc;
	uint32_t busy_visits;
	bool polled; /**< Providers were told that they need no fence. */
};

struct lbv_qp {
	struct lbv_object object;
	struct lbv_qp_layout layout;
	struct lbv_block *block;
	struct ibv_qp_attr attr;    /**< Control, with the QP locked. */
	struct lbv_address address; /**< Likewise. */

	/* Fixed at creation. */
	struct lbv_table_entry entry __rte_cache_aligned;
	uint32_t num;
	uint32_t engine_num; /**< lbv_engine_qp_num() of it. */
	uint32_t worker;
	enum ibv_qp_type type;
	enum lbv_service service;
	struct lbv_pd *pd; /**< NULL for XRC_RECV, like the queues. */
	struct lbv_cq *send_cq;
	struct lbv_cq *recv_cq;
	struct lbv_srq *srq;
	struct lbv_xrc_domain *xrc_domain;
	struct lbv_qp_status *status;

	/** enum ibv_qp_state. Control with the QP locked, or a holder of either lock; relaxed. */
	uint32_t state;
	uint8_t mtu_shift; /**< Control, with the QP locked. */
	bool is_tested;	   /**< Likewise. It takes the checks of transport/testing.h. */
	/** Likewise. One test in each half keeps the rarer kinds of QP out of the fast path. */
	union {
		struct {
			bool sends_singly;
			bool is_traced;
		};
		uint16_t sends_unusually; /**< Either. */
	};
	bool takes_singly;
	/**
	 * Likewise. The engine_num of the QP that its responses reach; UINT32_MAX for none here.
	 */
	uint32_t answers_to;
	struct lbv_device *peer_device; /**< Likewise. That QP's, or NULL. */
	struct lbv_wire_qp *wire; /**< Likewise. Set while a connected QP's path is the wire. */

	uint64_t errors; /**< Under either lock; relaxed increment. */
	struct lbv_lock handles_lock;
	LIST_HEAD(, lbv_xrc_target) handles; /**< Of an XRC receive QP. */

	struct lbv_qp_schedule schedule __rte_cache_aligned;
	struct lbv_requester requester;
	struct lbv_responder responder __rte_cache_aligned;

	struct lbv_provider_qp provider; /**< Only in a native context. */
};

/** In lbv_qp_init_attr's flags, for the device's own context: make this UD QP number 1. */
#define LBV_QP_GSI (1U << 31)

/** Create the QP behind XRC target handles. Control only. */
int lbv_qp_create_xrc_receiver(struct lbv_device *device, struct lbv_xrc_domain *domain,
			       struct lbv_qp **qp);

/**
 * Check a modification of a QP that is in state @p from, by qp_rules.c. Control only.
 * @param mask In and out: the bits that mean nothing to the QP's type are cleared.
 * @param address Receives the path, if the mask has IBV_QP_AV.
 */
int lbv_qp_check_modify(const struct lbv_qp *qp, enum ibv_qp_state from,
			const struct ibv_qp_attr *attr, unsigned int *mask,
			struct lbv_address *address);

/** What a QP needs for the step to INIT, RTR or RTS from the state before. */
unsigned int lbv_qp_required_mask(enum ibv_qp_type type, enum ibv_qp_state to);

/** Hold off every worker, or let them go on. Control only. */
void lbv_qp_lock(struct lbv_qp *qp);
void lbv_qp_unlock(struct lbv_qp *qp);

/** Have a QP's worker visit it. Safe from any thread. */
void lbv_qp_wake(const struct lbv_qp *qp);

/** Take a QP off the wire, if it is on it. The QP is locked or retired. */
void lbv_qp_disconnect(struct lbv_qp *qp);

/** Give back an SRQ's request that the QP holds, as flushed. The QP is locked or retired. */
void lbv_qp_return_receive(struct lbv_qp *qp);

/** Raise an event on the QP, or on each of an XRC receive QP's handles. Safe from workers. */
void lbv_qp_raise(struct lbv_qp *qp, enum ibv_event_type type) __rte_cold;

/** Move to ERR, or to SQE unless in ERR, and have the owner flush. Hold either lock. */
void lbv_qp_enter_error(struct lbv_qp *qp, enum ibv_qp_state state) __rte_cold;

/** Likewise to ERR, with IBV_EVENT_QP_FATAL unless the QP is there already. */
void lbv_qp_fail_fatally(struct lbv_qp *qp) __rte_cold;

/** Tell the trace and the log of a change of state. Thread-safe. */
void lbv_qp_note_state(const struct lbv_qp *qp, enum ibv_qp_state from, enum ibv_qp_state to);

static inline enum ibv_qp_state
lbv_qp_state(const struct lbv_qp *qp)
{
	return __atomic_load_n(&qp->state, __ATOMIC_RELAXED);
}

static inline bool
lbv_service_is_reliable(enum lbv_service service)
{
	return service <= LBV_SERVICE_XRC;
}

/** A number for a device's QP that no other device's QP has. */
static inline uint32_t
lbv_engine_qp_num(const struct lbv_device *device, uint32_t qp_num)
{
	return qp_num <= LBV_QPN_MASK ? (uint32_t)device->index << 24 | qp_num : UINT32_MAX;
}

/** A QP by number, or NULL. For control and online workers. */
static inline struct lbv_qp *
lbv_qp_find(const struct lbv_device *device, uint32_t qp_num)
{
	struct lbv_table_entry *entry = lbv_table_lookup(&device->qp_table, qp_num);

	return entry == NULL ? NULL : container_of(entry, struct lbv_qp, entry);
}

/** The SRQ with that number in an XRC receive QP's domain, or NULL. Likewise. */
static inline struct lbv_srq *
lbv_qp_xrc_srq(const struct lbv_qp *qp, uint32_t srq_num)
{
	struct lbv_srq *srq = lbv_srq_find(qp->object.device, srq_num);

	return srq != NULL && srq->xrcd != NULL && srq->xrcd->domain == qp->xrc_domain ? srq : NULL;
}

/** Where a QP's receive requests come from, and where they complete. */
struct lbv_receiver {
	struct lbv_srq *srq; /**< NULL for the QP's own queue. */
	struct lbv_fifo *fifo;
	const struct lbv_pd *pd;
	struct lbv_cq *cq;
	uint32_t queue_id;
	uint32_t max_sge;
};

/** Returns false if an XRC QP's domain has no SRQ with the number in qp->responder.receive. */
static inline bool
lbv_qp_receiver(struct lbv_qp *qp, struct lbv_receiver *receiver)
{
	struct lbv_srq *srq = qp->srq;

	if (unlikely(qp->xrc_domain != NULL))
		srq = lbv_qp_xrc_srq(qp, qp->responder.receive.srq_num);
	if (srq == NULL)
		*receiver = (struct lbv_receiver){
			NULL,	     &qp->responder.fifo, qp->pd,
			qp->recv_cq, qp->layout.recv.id,  qp->layout.recv.max_sge};
	else
		*receiver = (struct lbv_receiver){
			srq,	       &srq->fifo,
			srq->pd,       srq->cq != NULL ? srq->cq : qp->recv_cq,
			srq->queue_id, srq->max_sge};
	return srq != NULL || qp->xrc_domain == NULL;
}

/** The CQE of the receive request that the QP holds, before what a message adds to it. */
static inline struct lbv_cqe
lbv_receive_cqe(const struct lbv_qp *qp, const struct lbv_receiver *receiver,
		enum ibv_wc_status status)
{
	return (struct lbv_cqe){.queue = receiver->queue_id,
				.slot = qp->responder.receive.tag,
				.qp_num = qp->num,
				.status = status,
				.opcode = IBV_WC_RECV};
}

/** A QP by pool index, or NULL. For control and online workers. */
static inline struct lbv_qp *
lbv_qp_at(const struct lbv_engine *engine, uint32_t index)
{
	return (struct lbv_qp *)lbv_pool_lookup(&engine->pools[LBV_OBJECT_QP], index);
}

#endif /* LBV_OBJECT_QP_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_FAULT_H
#define LBV_TRANSPORT_FAULT_H

/**
 * @file
 * What a responder does about a segment that it cannot carry out. It must be locked,
 * and transport->reason must say why. Each call returns the syndrome.
 */

#include "burst.h"

enum lbv_fault {
	/** The opcode is out of place or not enabled, or the XRC SRQ is unknown. */
	LBV_FAULT_REQUEST,
	/** A wrong packet length, a misaligned atomic, or too many reads at once. */
	LBV_FAULT_SHAPE,
	LBV_FAULT_KEY,
	/** The responder's own failure, which only a rule of --fail causes. */
	LBV_FAULT_OPERATION,
	/* These fail the receive request that the QP holds. */
	LBV_FAULT_RECEIVE_SHORT,
	LBV_FAULT_RECEIVE_KEY,
	LBV_FAULT_INVALIDATE,
};

/**
 * Put the QP in error with the fault's completion or event. UC and UD only drop a peer's faults,
 * though a message that is too long fails the receive that it took from an SRQ.
 */
enum lbv_syndrome lbv_responder_fail(struct lbv_transport *transport, struct lbv_qp *qp,
				     enum lbv_fault fault) __rte_cold;

/** Fail the receive that the QP holds with any status, as the fault that has that status would. */
enum lbv_syndrome lbv_responder_fail_receive(struct lbv_transport *transport, struct lbv_qp *qp,
					     enum ibv_wc_status status) __rte_cold;

/** Count and log a segment that is dropped. */
enum lbv_syndrome lbv_responder_drop(struct lbv_transport *transport, uint32_t qp_num) __rte_cold;

/** A copy to or from the responder's memory faulted. This sets the reason itself. */
enum lbv_syndrome lbv_responder_fail_memory(struct lbv_transport *transport, struct lbv_qp *qp,
					    const struct lbv_copy_fault *copy, enum lbv_fault fault)
	__rte_cold;

/** An XRC QP's domain has no SRQ with this number. Likewise. */
enum lbv_syndrome lbv_responder_lacks_srq(struct lbv_transport *transport, struct lbv_qp *qp,
					  uint32_t srq_num) __rte_cold;

/** No receive request is posted. Likewise. */
enum lbv_syndrome lbv_responder_not_ready(struct lbv_transport *transport, struct lbv_qp *qp)
	__rte_cold;

/** The provider has set scatter_failed, and so failed a receive. No QP may be locked. */
void lbv_responder_fail_scatter(struct lbv_transport *transport, struct lbv_qp *qp) __rte_cold;

#endif /* LBV_TRANSPORT_FAULT_H */

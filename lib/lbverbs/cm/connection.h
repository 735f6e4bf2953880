/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_CM_CONNECTION_H
#define LBV_CM_CONNECTION_H

/**
 * @file
 * A connection is the protocol with one peer, from its REQ to its DREP; or one SIDR question.
 * It outlives its id, to finish and to answer duplicates. Control only.
 *
 * connection.c has what the owner and the timer do, and receive.c what the peer does.
 */

#include "cm.h"

/** After each: what it awaits. */
enum lbv_cm_state {
	LBV_CM_REQUEST_SENT,	 /**< A REP, a SIDR_REP or a REJ. */
	LBV_CM_REQUEST_RECEIVED, /**< The owner's accept or reject. */
	LBV_CM_REPLY_SENT,	 /**< The RTU. */
	LBV_CM_REPLY_RECEIVED,	 /**< The owner's establish. */
	LBV_CM_ESTABLISHED,	 /**< Either side's disconnect. */
	LBV_CM_DREQ_SENT,	 /**< The DREP. */
	LBV_CM_TIME_WAIT,	 /**< The end of duplicates. */
	LBV_CM_CLOSED,		 /**< The owner's release. */
};

struct lbv_cm_connection {
	struct lbv_cm *cm;
	struct lbv_cm_id *owner; /**< NULL once released. */
	LIST_ENTRY(lbv_cm_connection) by_local_id;
	LIST_ENTRY(lbv_cm_connection) by_remote_id;
	LIST_ENTRY(lbv_cm_connection) by_remote_qp;
	enum lbv_cm_state state;
	enum ibv_qp_type qp_type; /**< The active side's. */
	bool is_passive;
	bool disconnect_is_due; /**< The owner asked for it before the RTU came. */
	bool was_disconnected;
	bool holds_remote_qp; /**< No other connection may have the peer's QP. */

	uint32_t local_id;
	uint32_t remote_id;
	uint32_t local_qp_num;
	uint32_t remote_qp_num;
	uint64_t transaction;
	uint64_t service;
	struct lbv_cm_path path;
	uint32_t manager_qp_num; /**< Where the peer's connection manager listens. */

	struct lbv_cm_timer timer;
	struct lbv_cm_timer drain_timer; /**< Runs while DISCONNECTED waits for the CQs. */
	uint32_t drain_checks;
	uint32_t retries_left;
	enum lbv_cm_kind last_kind;
	uint8_t last_sent[LBV_MAD_SIZE];
};

/*
 * For the owner. Each call fails, with the reason, in a state that does not allow it.
 * Events go to lbv_cm_id_raise().
 */

/** Send a REQ, or a SIDR_REQ for a UD QP. */
int lbv_cm_connection_connect(struct lbv_cm *cm, uint64_t service, const struct lbv_cm_route *route,
			      const struct lbv_cm_terms *terms,
			      struct lbv_cm_connection **connection);
/** One that fails for its terms rejects the request. */
int lbv_cm_connection_accept(struct lbv_cm_connection *connection,
			     const struct lbv_cm_terms *terms);
int lbv_cm_connection_reject(struct lbv_cm_connection *connection, uint32_t reason,
			     const struct lbv_cm_terms *terms);
int lbv_cm_connection_establish(struct lbv_cm_connection *connection);

/** Go on as if the RTU had come. -EISCONN if it has. */
int lbv_cm_connection_confirm(struct lbv_cm_connection *connection);

/** Returns whether an event that ends the connection has been raised or will be. */
bool lbv_cm_connection_disconnect(struct lbv_cm_connection *connection);

/** Give the connection up. It tells the peer, and frees itself. */
void lbv_cm_connection_release(struct lbv_cm_connection *connection);

/* For receive.c and cm.c. */

lbv_gsi_receive_fn lbv_cm_receive;

/** NULL if there are too many. */
struct lbv_cm_connection *lbv_cm_connection_new(struct lbv_cm *cm, enum lbv_cm_state state);
struct lbv_cm_connection *lbv_cm_connection_find(const struct lbv_cm *cm, uint32_t local_id);
void lbv_cm_connection_free(struct lbv_cm_connection *connection);

/** Learn the peer's QP, and hold it until TIME_WAIT or the release. */
void lbv_cm_connection_meet_qp(struct lbv_cm_connection *connection, uint32_t qp_num);

/** Change state and stop the timer; TIME_WAIT starts it for its own end. */
void lbv_cm_connection_enter(struct lbv_cm_connection *connection, enum lbv_cm_state state);

/** Tell the owner, if there is one. @p terms may be NULL. */
void lbv_cm_connection_raise(struct lbv_cm_connection *connection, enum rdma_cm_event_type type,
			     int status, const struct lbv_cm_terms *terms);

/** Enter TIME_WAIT and raise DISCONNECTED; the peer's waits a while for the CQs to be polled. */
void lbv_cm_connection_end(struct lbv_cm_connection *connection, int status);

void lbv_cm_connection_send_again(struct lbv_cm_connection *connection);

#endif /* LBV_CM_CONNECTION_H */

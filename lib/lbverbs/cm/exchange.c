/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdlib.h>

#include "id.h"
#include "object/cq.h"
#include "object/qp.h"

#define MAX_EXCHANGES (4 * LBV_CM_MAX_IDS)
#define MAX_RETRIES 15
/* 2.1 s. */
#define TIME_WAIT_TIMEOUT 19
/* How long DISCONNECTED waits for the program to poll: 1 ms at a time, 0.25 s in all. */
#define DRAIN_INTERVAL_NS 1000000
#define DRAIN_CHECKS 250

static void timer_expired(struct lbv_cm_timer *timer);
static void announce_when_drained(struct lbv_cm_timer *timer);

struct lbv_cm_exchange *
lbv_cm_exchange_find(const struct lbv_cm *cm, uint32_t local_id)
{
	struct lbv_cm_exchange *exchange;

	LIST_FOREACH(exchange, &cm->by_local_id[local_id % LBV_CM_BUCKETS], by_local_id)
		if (exchange->local_id == local_id)
			break;
	return exchange;
}

struct lbv_cm_exchange *
lbv_cm_exchange_new(struct lbv_cm *cm, enum lbv_cm_state state)
{
	struct lbv_cm_exchange *exchange =
		cm->nb_exchanges < MAX_EXCHANGES ? malloc(sizeof(*exchange)) : NULL;

	if (exchange == NULL)
		return NULL;
	while (++cm->last_comm_id == 0 || lbv_cm_exchange_find(cm, cm->last_comm_id) != NULL)
		;
	*exchange = (struct lbv_cm_exchange){
		.cm = cm,
		.state = state,
		.local_id = cm->last_comm_id,
		.transaction = cm->last_comm_id,
		.manager_qp_num = LBV_GSI_QPN,
		.timer.expired = timer_expired,
		.drain_timer.expired = announce_when_drained,
	};
	LIST_INSERT_HEAD(&cm->by_local_id[exchange->local_id % LBV_CM_BUCKETS], exchange,
			 by_local_id);
	cm->nb_exchanges++;
	return exchange;
}

void
lbv_cm_exchange_free(struct lbv_cm_exchange *exchange)
{
	lbv_cm_timer_stop(&exchange->timer);
	lbv_cm_timer_stop(&exchange->drain_timer);
	LIST_REMOVE(exchange, by_local_id);
	if (exchange->is_passive)
		LIST_REMOVE(exchange, by_remote_id);
	exchange->cm->nb_exchanges--;
	free(exchange);
}

void
lbv_cm_exchange_enter(struct lbv_cm_exchange *exchange, enum lbv_cm_state state)
{
	exchange->state = state;
	lbv_cm_timer_stop(&exchange->timer);
	if (state == LBV_CM_TIME_WAIT)
		lbv_cm_timer_start(exchange->cm, &exchange->timer,
				   lbv_cm_timeout_ns(TIME_WAIT_TIMEOUT));
}

void
lbv_cm_exchange_raise(struct lbv_cm_exchange *exchange, enum rdma_cm_event_type type, int status,
		      const struct lbv_cm_terms *terms)
{
	struct lbv_cm_event event = {.type = type, .status = status};

	if (terms != NULL)
		event.terms = *terms;
	if (exchange->owner != NULL)
		lbv_cm_id_raise(exchange->owner, &event);
}

static bool
has_unpolled(struct lbv_cq *cq)
{
	uint32_t count;

	if (cq == NULL)
		return false;
	lbv_lock(&cq->lock);
	count = lbv_fifo_count_unconsumed(&cq->fifo);
	lbv_unlock(&cq->lock);
	return count != 0;
}

/*
 * The peer's disconnection must not overtake its last messages. libfabric's rxm answers the event
 * by destroying the QP, which purges their completions, and then waits for them for ever.
 */
static void
announce_when_drained(struct lbv_cm_timer *timer)
{
	struct lbv_cm_exchange *exchange = container_of(timer, struct lbv_cm_exchange, drain_timer);
	const struct lbv_qp *qp = lbv_qp_find(exchange->cm->device, exchange->local_qp_num);

	if (qp != NULL && (has_unpolled(qp->recv_cq) || has_unpolled(qp->send_cq)) &&
	    exchange->drain_checks++ < DRAIN_CHECKS)
		lbv_cm_timer_start(exchange->cm, timer, DRAIN_INTERVAL_NS);
	else
		lbv_cm_exchange_raise(exchange, RDMA_CM_EVENT_DISCONNECTED, 0, NULL);
}

void
lbv_cm_exchange_end(struct lbv_cm_exchange *exchange, int status)
{
	bool by_peer = exchange->state == LBV_CM_ESTABLISHED && status == 0;

	exchange->was_disconnected = true;
	lbv_cm_exchange_enter(exchange, LBV_CM_TIME_WAIT);
	if (by_peer)
		announce_when_drained(&exchange->drain_timer);
	else
		lbv_cm_exchange_raise(exchange, RDMA_CM_EVENT_DISCONNECTED, status, NULL);
}

void
lbv_cm_exchange_send_again(struct lbv_cm_exchange *exchange)
{
	lbv_gsi_send(exchange->cm->gsi, &exchange->path, exchange->manager_qp_num,
		     exchange->last_sent);
}

/* Complete a message with what the exchange knows, send it and enter a state. */
static void
send_message(struct lbv_cm_exchange *exchange, struct lbv_cm_message *message,
	     enum lbv_cm_state state)
{
	message->transaction = exchange->transaction;
	message->sender_id = exchange->local_id;
	message->receiver_id = exchange->remote_id;
	message->service = exchange->service;
	if (message->kind != LBV_CM_REJ || message->status == LBV_CM_REJECT_TIMEOUT)
		message->guid = exchange->cm->guid;
	lbv_cm_build(message, exchange->last_sent);
	exchange->last_kind = message->kind;
	lbv_cm_exchange_send_again(exchange);
	lbv_cm_exchange_enter(exchange, state);
}

/* Likewise, and send it again until it is answered. */
static void
ask(struct lbv_cm_exchange *exchange, struct lbv_cm_message *message, enum lbv_cm_state state)
{
	send_message(exchange, message, state);
	exchange->retries_left = MAX_RETRIES;
	lbv_cm_timer_start(exchange->cm, &exchange->timer,
			   lbv_cm_timeout_ns(LBV_CM_RESPONSE_TIMEOUT));
}

static int
check_private_data(struct lbv_cm *cm, const char *verb, const struct lbv_cm_message *message)
{
	uint32_t room = lbv_cm_private_room(message->kind);

	if (message->terms.private_length > room)
		return lbv_refuse(cm->device, EINVAL,
				  "%s: %u bytes of private data are too many; the most is %u", verb,
				  message->terms.private_length, room);
	return 0;
}

static int
refuse_state(const struct lbv_cm_exchange *exchange, int error, const char *verb)
{
	static const char *const texts[] = {
		[LBV_CM_REQUEST_SENT] = "awaits the answer to its request",
		[LBV_CM_REQUEST_RECEIVED] = "has a request to accept or reject",
		[LBV_CM_REPLY_SENT] = "has accepted already",
		[LBV_CM_REPLY_RECEIVED] = "has a response to establish or reject",
		[LBV_CM_ESTABLISHED] = "is connected already",
		[LBV_CM_DREQ_SENT] = "is disconnecting",
		[LBV_CM_TIME_WAIT] = "has ended its connection",
		[LBV_CM_CLOSED] = "has ended its connection",
	};

	return lbv_refuse(exchange->cm->device, error, "%s: the id %s", verb,
			  texts[exchange->state]);
}

int
lbv_cm_exchange_connect(struct lbv_cm *cm, uint64_t service, const struct lbv_cm_route *route,
			const struct lbv_cm_terms *terms, struct lbv_cm_exchange **result)
{
	struct lbv_cm_message request = {
		.kind = terms->qp_type == IBV_QPT_UD ? LBV_CM_SIDR_REQ : LBV_CM_REQ,
		.timeout = LBV_CM_RESPONSE_TIMEOUT,
		.max_retries = MAX_RETRIES,
		.route = *route,
		.terms = *terms,
	};
	int ret = check_private_data(cm, "connect", &request);
	struct lbv_cm_exchange *exchange;

	if (ret < 0)
		return ret;
	exchange = lbv_cm_exchange_new(cm, LBV_CM_REQUEST_SENT);
	if (exchange == NULL)
		return lbv_refuse(cm->device, ENOMEM,
				  "connect: the device has no room for another connection");
	exchange->qp_type = terms->qp_type;
	exchange->local_qp_num = terms->qp_num;
	exchange->service = service;
	exchange->path = route->path;
	ask(exchange, &request, LBV_CM_REQUEST_SENT);
	*result = exchange;
	return 0;
}

int
lbv_cm_exchange_accept(struct lbv_cm_exchange *exchange, const struct lbv_cm_terms *terms)
{
	struct lbv_cm_message reply = {
		.kind = exchange->qp_type == IBV_QPT_UD ? LBV_CM_SIDR_REP : LBV_CM_REP,
		.xrc_qp_num = exchange->qp_type == IBV_QPT_XRC_SEND ? terms->qp_num : 0,
		.terms = *terms,
	};
	int ret = check_private_data(exchange->cm, "accept", &reply);

	if (ret < 0)
		return ret;
	if (exchange->state != LBV_CM_REQUEST_RECEIVED)
		return refuse_state(exchange, EINVAL, "accept");
	exchange->local_qp_num = terms->qp_num;
	if (reply.kind == LBV_CM_REP)
		ask(exchange, &reply, LBV_CM_REPLY_SENT);
	else
		send_message(exchange, &reply, LBV_CM_TIME_WAIT);
	return 0;
}

static struct lbv_cm_message
refusal(const struct lbv_cm_exchange *exchange, uint32_t reason)
{
	struct lbv_cm_message message = {LBV_CM_REJ, .subject = LBV_CM_ABOUT_OTHER,
					 .status = reason};

	if (exchange->qp_type == IBV_QPT_UD)
		return (struct lbv_cm_message){LBV_CM_SIDR_REP, .status = LBV_CM_SIDR_REJECTED};
	if (exchange->state == LBV_CM_REQUEST_RECEIVED)
		message.subject = LBV_CM_ABOUT_REQ;
	if (exchange->state == LBV_CM_REPLY_RECEIVED)
		message.subject = LBV_CM_ABOUT_REP;
	return message;
}

int
lbv_cm_exchange_reject(struct lbv_cm_exchange *exchange, uint32_t reason,
		       const struct lbv_cm_terms *terms)
{
	struct lbv_cm_message message = refusal(exchange, reason);
	int ret;

	message.terms = *terms;
	ret = check_private_data(exchange->cm, "reject", &message);
	if (ret < 0)
		return ret;
	if (exchange->state != LBV_CM_REQUEST_RECEIVED &&
	    exchange->state != LBV_CM_REPLY_RECEIVED && exchange->state != LBV_CM_REPLY_SENT)
		return refuse_state(exchange, EINVAL, "reject");
	send_message(exchange, &message, LBV_CM_TIME_WAIT);
	return 0;
}

/* End an exchange that is not established. A SIDR_REQ cannot be taken back. */
static void
abandon(struct lbv_cm_exchange *exchange, uint32_t reason)
{
	struct lbv_cm_message message = refusal(exchange, reason);

	if (exchange->qp_type == IBV_QPT_UD && !exchange->is_passive)
		lbv_cm_exchange_enter(exchange, LBV_CM_TIME_WAIT);
	else
		send_message(exchange, &message, LBV_CM_TIME_WAIT);
}

int
lbv_cm_exchange_establish(struct lbv_cm_exchange *exchange)
{
	struct lbv_cm_message ready = {LBV_CM_RTU};

	if (exchange->state != LBV_CM_REPLY_RECEIVED)
		return refuse_state(exchange, EINVAL, "establish");
	send_message(exchange, &ready, LBV_CM_ESTABLISHED);
	return 0;
}

int
lbv_cm_exchange_confirm(struct lbv_cm_exchange *exchange)
{
	if (exchange->state == LBV_CM_ESTABLISHED)
		return lbv_fail(EISCONN, "notify: the id is connected already");
	if (exchange->state != LBV_CM_REPLY_SENT)
		return refuse_state(exchange, EINVAL, "notify");
	lbv_cm_exchange_enter(exchange, LBV_CM_ESTABLISHED);
	lbv_cm_exchange_raise(exchange, RDMA_CM_EVENT_ESTABLISHED, 0, NULL);
	if (exchange->disconnect_is_due)
		lbv_cm_exchange_disconnect(exchange);
	return 0;
}

bool
lbv_cm_exchange_disconnect(struct lbv_cm_exchange *exchange)
{
	struct lbv_cm_message request = {LBV_CM_DREQ, .receiver_qp_num = exchange->remote_qp_num};

	if (exchange->state == LBV_CM_REPLY_SENT) {
		exchange->disconnect_is_due = true;
		return true;
	}
	if (exchange->state == LBV_CM_ESTABLISHED) {
		exchange->transaction = UINT64_C(1) << 32 | exchange->local_id;
		ask(exchange, &request, LBV_CM_DREQ_SENT);
	}
	return exchange->state == LBV_CM_DREQ_SENT || exchange->was_disconnected;
}

void
lbv_cm_exchange_release(struct lbv_cm_exchange *exchange)
{
	exchange->owner = NULL;
	switch (exchange->state) {
	case LBV_CM_REQUEST_SENT:
		abandon(exchange, LBV_CM_REJECT_TIMEOUT);
		break;
	case LBV_CM_REQUEST_RECEIVED:
	case LBV_CM_REPLY_RECEIVED:
		abandon(exchange, LBV_CM_REJECT_CONSUMER);
		break;
	case LBV_CM_REPLY_SENT:
	case LBV_CM_ESTABLISHED:
		lbv_cm_exchange_disconnect(exchange);
		break;
	case LBV_CM_CLOSED:
		lbv_cm_exchange_free(exchange);
		break;
	default:
		break;
	}
}

static void
leave_time_wait(struct lbv_cm_exchange *exchange)
{
	exchange->state = LBV_CM_CLOSED;
	if (exchange->owner == NULL)
		lbv_cm_exchange_free(exchange);
	else if (exchange->was_disconnected)
		lbv_cm_exchange_raise(exchange, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0, NULL);
}

static void
give_up(struct lbv_cm_exchange *exchange)
{
	lbv_error_log_add(exchange->cm->device,
			  "connection manager: %s did not answer in %d attempts, for port %u",
			  lbv_gid_text(&exchange->path.remote_gid).text, MAX_RETRIES + 1,
			  (uint16_t)exchange->service);
	if (exchange->state == LBV_CM_DREQ_SENT) {
		lbv_cm_exchange_end(exchange, -ETIMEDOUT);
		return;
	}
	abandon(exchange, LBV_CM_REJECT_TIMEOUT);
	lbv_cm_exchange_raise(exchange, RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT, NULL);
}

static void
timer_expired(struct lbv_cm_timer *timer)
{
	struct lbv_cm_exchange *exchange = container_of(timer, struct lbv_cm_exchange, timer);

	if (exchange->state == LBV_CM_TIME_WAIT) {
		leave_time_wait(exchange);
	} else if (exchange->retries_left == 0) {
		give_up(exchange);
	} else {
		exchange->retries_left--;
		lbv_cm_exchange_send_again(exchange);
		lbv_cm_timer_start(exchange->cm, timer, lbv_cm_timeout_ns(LBV_CM_RESPONSE_TIMEOUT));
	}
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdlib.h>

#include "id.h"
#include "log_types.h"
#include "object/cq.h"
#include "object/qp.h"

#define MAX_CONNECTIONS (4 * LBV_CM_MAX_IDS)
#define MAX_RETRIES 15
/* 2.1 s. */
#define TIME_WAIT_TIMEOUT 19
/* How long DISCONNECTED waits for the program to poll: 1 ms at a time, 0.25 s in all. */
#define DRAIN_INTERVAL_NS 1000000
#define DRAIN_CHECKS 250

static void timer_expired(struct lbv_cm_timer *timer);
static void announce_when_drained(struct lbv_cm_timer *timer);

static struct lbv_device *
device_of(const struct lbv_cm_connection *connection)
{
	return lbv_cm_device(connection->cm, &connection->path);
}

struct lbv_cm_connection *
lbv_cm_connection_find(const struct lbv_cm *cm, uint32_t local_id)
{
	struct lbv_cm_connection *connection;

	LIST_FOREACH(connection, &cm->by_local_id[local_id % LBV_CM_BUCKETS], by_local_id)
		if (connection->local_id == local_id)
			break;
	return connection;
}

struct lbv_cm_connection *
lbv_cm_connection_new(struct lbv_cm *cm, enum lbv_cm_state state)
{
	struct lbv_cm_connection *connection =
		cm->nb_connections < MAX_CONNECTIONS ? malloc(sizeof(*connection)) : NULL;

	if (connection == NULL)
		return NULL;
	while (++cm->last_comm_id == 0 || lbv_cm_connection_find(cm, cm->last_comm_id) != NULL)
		;
	*connection = (struct lbv_cm_connection){
		.cm = cm,
		.state = state,
		.local_id = cm->last_comm_id,
		.transaction = cm->last_comm_id,
		.manager_qp_num = LBV_GSI_QPN,
		.timer.expired = timer_expired,
		.drain_timer.expired = announce_when_drained,
	};
	LIST_INSERT_HEAD(&cm->by_local_id[connection->local_id % LBV_CM_BUCKETS], connection,
			 by_local_id);
	cm->nb_connections++;
	return connection;
}

void
lbv_cm_connection_meet_qp(struct lbv_cm_connection *connection, uint32_t qp_num)
{
	connection->remote_qp_num = qp_num;
	connection->holds_remote_qp = connection->qp_type != IBV_QPT_UD;
	if (connection->holds_remote_qp)
		LIST_INSERT_HEAD(&connection->cm->by_remote_qp[qp_num % LBV_CM_BUCKETS], connection,
				 by_remote_qp);
}

static void
release_remote_qp(struct lbv_cm_connection *connection)
{
	if (connection->holds_remote_qp)
		LIST_REMOVE(connection, by_remote_qp);
	connection->holds_remote_qp = false;
}

void
lbv_cm_connection_free(struct lbv_cm_connection *connection)
{
	release_remote_qp(connection);
	lbv_timers_cancel(&connection->cm->timers, &connection->timer.timer);
	lbv_timers_cancel(&connection->cm->timers, &connection->drain_timer.timer);
	LIST_REMOVE(connection, by_local_id);
	if (connection->is_passive)
		LIST_REMOVE(connection, by_remote_id);
	connection->cm->nb_connections--;
	free(connection);
}

void
lbv_cm_connection_enter(struct lbv_cm_connection *connection, enum lbv_cm_state state)
{
	connection->state = state;
	lbv_timers_cancel(&connection->cm->timers, &connection->timer.timer);
	if (state != LBV_CM_TIME_WAIT)
		return;
	release_remote_qp(connection);
	lbv_cm_timer_start(connection->cm, &connection->timer,
			   lbv_cm_timeout_ns(TIME_WAIT_TIMEOUT));
}

void
lbv_cm_connection_raise(struct lbv_cm_connection *connection, enum rdma_cm_event_type type,
			int status, const struct lbv_cm_terms *terms)
{
	struct lbv_cm_event event = {.type = type, .status = status};

	if (terms != NULL)
		event.terms = *terms;
	if (connection->owner != NULL)
		lbv_cm_id_raise(connection->owner, &event);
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
	struct lbv_cm_connection *connection =
		container_of(timer, struct lbv_cm_connection, drain_timer);
	const struct lbv_qp *qp = lbv_qp_find(device_of(connection), connection->local_qp_num);

	if (qp != NULL && (has_unpolled(qp->recv_cq) || has_unpolled(qp->send_cq)) &&
	    connection->drain_checks++ < DRAIN_CHECKS)
		lbv_cm_timer_start(connection->cm, timer, DRAIN_INTERVAL_NS);
	else
		lbv_cm_connection_raise(connection, RDMA_CM_EVENT_DISCONNECTED, 0, NULL);
}

void
lbv_cm_connection_end(struct lbv_cm_connection *connection, int status)
{
	bool by_peer = connection->state == LBV_CM_ESTABLISHED && status == 0;

	connection->was_disconnected = true;
	lbv_cm_connection_enter(connection, LBV_CM_TIME_WAIT);
	if (by_peer)
		announce_when_drained(&connection->drain_timer);
	else
		lbv_cm_connection_raise(connection, RDMA_CM_EVENT_DISCONNECTED, status, NULL);
}

void
lbv_cm_connection_send_again(struct lbv_cm_connection *connection)
{
	lbv_cm_send(connection->cm, &connection->path, connection->manager_qp_num,
		    connection->last_sent);
}

/* Complete a message with what the connection knows, send it and enter a state. */
static void
send_message(struct lbv_cm_connection *connection, struct lbv_cm_message *message,
	     enum lbv_cm_state state)
{
	message->transaction = connection->transaction;
	message->sender_id = connection->local_id;
	message->receiver_id = connection->remote_id;
	message->service = connection->service;
	if (message->kind != LBV_CM_REJ || message->status == LBV_CM_REJECT_TIMEOUT)
		message->guid = be64toh(lbv_device_guid(device_of(connection)));
	lbv_cm_build(message, connection->last_sent);
	LBV_LOG(DEBUG, cm, "%s: id %#x sends %s", device_of(connection)->name, message->sender_id,
		lbv_cm_kind_name(message->kind));
	connection->last_kind = message->kind;
	lbv_cm_connection_send_again(connection);
	lbv_cm_connection_enter(connection, state);
}

/* Likewise, and send it again until it is answered. */
static void
ask(struct lbv_cm_connection *connection, struct lbv_cm_message *message, enum lbv_cm_state state)
{
	send_message(connection, message, state);
	connection->retries_left = MAX_RETRIES;
	lbv_cm_timer_start(connection->cm, &connection->timer,
			   lbv_cm_timeout_ns(LBV_CM_RESPONSE_TIMEOUT));
}

static int
check_private_data(struct lbv_device *device, const char *verb,
		   const struct lbv_cm_message *message)
{
	uint32_t room = lbv_cm_private_room(message->kind);

	if (message->terms.private_length > room)
		return lbv_refuse(device, EINVAL,
				  "%s: %u bytes of private data are too many; the most is %u", verb,
				  message->terms.private_length, room);
	return 0;
}

static int
refuse_state(const struct lbv_cm_connection *connection, int error, const char *verb)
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

	return lbv_refuse(device_of(connection), error, "%s: the id %s", verb,
			  texts[connection->state]);
}

int
lbv_cm_connection_connect(struct lbv_cm *cm, uint64_t service, const struct lbv_cm_route *route,
			  const struct lbv_cm_terms *terms, struct lbv_cm_connection **result)
{
	struct lbv_cm_message request = {
		.kind = terms->qp_type == IBV_QPT_UD ? LBV_CM_SIDR_REQ : LBV_CM_REQ,
		.timeout = LBV_CM_RESPONSE_TIMEOUT,
		.max_retries = MAX_RETRIES,
		.route = *route,
		.terms = *terms,
	};
	int ret = check_private_data(lbv_cm_device(cm, &route->path), "connect", &request);
	struct lbv_cm_connection *connection;

	if (ret < 0)
		return ret;
	connection = lbv_cm_connection_new(cm, LBV_CM_REQUEST_SENT);
	if (connection == NULL)
		return lbv_refuse(lbv_cm_device(cm, &route->path), ENOMEM,
				  "connect: the device has no room for another connection");
	connection->qp_type = terms->qp_type;
	connection->local_qp_num = terms->qp_num;
	connection->service = service;
	connection->path = route->path;
	ask(connection, &request, LBV_CM_REQUEST_SENT);
	*result = connection;
	return 0;
}

static struct lbv_cm_message
refusal(const struct lbv_cm_connection *connection, uint32_t reason)
{
	struct lbv_cm_message message = {LBV_CM_REJ, .subject = LBV_CM_ABOUT_OTHER,
					 .status = reason};

	if (connection->qp_type == IBV_QPT_UD)
		return (struct lbv_cm_message){LBV_CM_SIDR_REP, .status = LBV_CM_SIDR_REJECTED};
	if (connection->state == LBV_CM_REQUEST_RECEIVED)
		message.subject = LBV_CM_ABOUT_REQ;
	if (connection->state == LBV_CM_REPLY_RECEIVED)
		message.subject = LBV_CM_ABOUT_REP;
	return message;
}

int
lbv_cm_connection_reject(struct lbv_cm_connection *connection, uint32_t reason,
			 const struct lbv_cm_terms *terms)
{
	struct lbv_cm_message message = refusal(connection, reason);
	int ret;

	message.terms = *terms;
	ret = check_private_data(device_of(connection), "reject", &message);
	if (ret < 0)
		return ret;
	if (connection->state >= LBV_CM_ESTABLISHED ||
	    (connection->qp_type == IBV_QPT_UD && !connection->is_passive))
		return refuse_state(connection, EINVAL, "reject");
	send_message(connection, &message, LBV_CM_TIME_WAIT);
	return 0;
}

/* End a connection that is not established. A SIDR_REQ cannot be taken back. */
static void
abandon(struct lbv_cm_connection *connection, uint32_t reason)
{
	struct lbv_cm_message message = refusal(connection, reason);

	if (connection->qp_type == IBV_QPT_UD && !connection->is_passive)
		lbv_cm_connection_enter(connection, LBV_CM_TIME_WAIT);
	else
		send_message(connection, &message, LBV_CM_TIME_WAIT);
}

int
lbv_cm_connection_accept(struct lbv_cm_connection *connection, const struct lbv_cm_terms *terms)
{
	struct lbv_cm_message reply = {
		.kind = connection->qp_type == IBV_QPT_UD ? LBV_CM_SIDR_REP : LBV_CM_REP,
		.xrc_qp_num = connection->qp_type == IBV_QPT_XRC_SEND ? terms->qp_num : 0,
		.terms = *terms,
	};
	int ret;

	if (connection->state != LBV_CM_REQUEST_RECEIVED)
		return refuse_state(connection, EINVAL, "accept");
	ret = check_private_data(device_of(connection), "accept", &reply);
	if (ret < 0) {
		abandon(connection, LBV_CM_REJECT_CONSUMER);
		return ret;
	}
	connection->local_qp_num = terms->qp_num;
	if (reply.kind == LBV_CM_REP)
		ask(connection, &reply, LBV_CM_REPLY_SENT);
	else
		send_message(connection, &reply, LBV_CM_TIME_WAIT);
	return 0;
}

int
lbv_cm_connection_establish(struct lbv_cm_connection *connection)
{
	struct lbv_cm_message ready = {LBV_CM_RTU};

	if (connection->state != LBV_CM_REPLY_RECEIVED)
		return refuse_state(connection, EINVAL, "establish");
	send_message(connection, &ready, LBV_CM_ESTABLISHED);
	return 0;
}

int
lbv_cm_connection_confirm(struct lbv_cm_connection *connection)
{
	if (connection->state == LBV_CM_ESTABLISHED)
		return lbv_fail(EISCONN, "notify: the id is connected already");
	if (connection->state != LBV_CM_REPLY_SENT)
		return refuse_state(connection, EINVAL, "notify");
	lbv_cm_connection_enter(connection, LBV_CM_ESTABLISHED);
	lbv_cm_connection_raise(connection, RDMA_CM_EVENT_ESTABLISHED, 0, NULL);
	if (connection->disconnect_is_due)
		lbv_cm_connection_disconnect(connection);
	return 0;
}

bool
lbv_cm_connection_disconnect(struct lbv_cm_connection *connection)
{
	struct lbv_cm_message request = {LBV_CM_DREQ, .receiver_qp_num = connection->remote_qp_num};

	if (connection->state == LBV_CM_REPLY_SENT) {
		connection->disconnect_is_due = true;
		return true;
	}
	if (connection->state == LBV_CM_ESTABLISHED) {
		connection->transaction = UINT64_C(1) << 32 | connection->local_id;
		ask(connection, &request, LBV_CM_DREQ_SENT);
	}
	return connection->state == LBV_CM_DREQ_SENT || connection->was_disconnected;
}

void
lbv_cm_connection_release(struct lbv_cm_connection *connection)
{
	connection->owner = NULL;
	release_remote_qp(connection);
	switch (connection->state) {
	case LBV_CM_REQUEST_SENT:
		abandon(connection, LBV_CM_REJECT_TIMEOUT);
		break;
	case LBV_CM_REQUEST_RECEIVED:
	case LBV_CM_REPLY_RECEIVED:
		abandon(connection, LBV_CM_REJECT_CONSUMER);
		break;
	case LBV_CM_REPLY_SENT:
	case LBV_CM_ESTABLISHED:
		lbv_cm_connection_disconnect(connection);
		break;
	case LBV_CM_CLOSED:
		lbv_cm_connection_free(connection);
		break;
	default:
		break;
	}
}

static void
leave_time_wait(struct lbv_cm_connection *connection)
{
	connection->state = LBV_CM_CLOSED;
	if (connection->owner == NULL)
		lbv_cm_connection_free(connection);
	else if (connection->was_disconnected)
		lbv_cm_connection_raise(connection, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0, NULL);
}

static void
give_up(struct lbv_cm_connection *connection)
{
	lbv_device_log(device_of(connection),
		       "connection manager: %s did not answer in %d attempts, for port %u",
		       lbv_gid_text(&connection->path.remote_gid).text, MAX_RETRIES + 1,
		       (uint16_t)connection->service);
	if (connection->state == LBV_CM_DREQ_SENT) {
		lbv_cm_connection_end(connection, -ETIMEDOUT);
		return;
	}
	abandon(connection, LBV_CM_REJECT_TIMEOUT);
	lbv_cm_connection_raise(connection, RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT, NULL);
}

static void
timer_expired(struct lbv_cm_timer *timer)
{
	struct lbv_cm_connection *connection = container_of(timer, struct lbv_cm_connection, timer);

	if (connection->state == LBV_CM_TIME_WAIT) {
		leave_time_wait(connection);
	} else if (connection->retries_left == 0) {
		give_up(connection);
	} else {
		connection->retries_left--;
		lbv_cm_connection_send_again(connection);
		lbv_cm_timer_start(connection->cm, timer,
				   lbv_cm_timeout_ns(LBV_CM_RESPONSE_TIMEOUT));
	}
}

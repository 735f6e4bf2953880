/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Taking events from the device, and what each does before the program sees it. */

#include <arpa/inet.h>
#include <stdlib.h>
#include <unistd.h>

#include "id.h"

const char *
rdma_event_str(enum rdma_cm_event_type event)
{
#define NAME(type) [RDMA_CM_EVENT_##type] = "RDMA_CM_EVENT_" #type
#define NEWER(type) [LBV_CM_EVENT_##type] = "RDMA_CM_EVENT_" #type
	static const char *const names[] = {
		NAME(ADDR_RESOLVED),  NAME(ADDR_ERROR),		NAME(ROUTE_RESOLVED),
		NAME(ROUTE_ERROR),    NAME(CONNECT_REQUEST),	NAME(CONNECT_RESPONSE),
		NAME(CONNECT_ERROR),  NAME(UNREACHABLE),	NAME(REJECTED),
		NAME(ESTABLISHED),    NAME(DISCONNECTED),	NAME(DEVICE_REMOVAL),
		NAME(MULTICAST_JOIN), NAME(MULTICAST_ERROR),	NAME(ADDR_CHANGE),
		NAME(TIMEWAIT_EXIT),  NEWER(ADDRINFO_RESOLVED), NEWER(ADDRINFO_ERROR),
		NEWER(USER),
	};

	return (size_t)event < RTE_DIM(names) ? names[event] : "UNKNOWN EVENT";
}

static const char *
cause_of(const struct lbv_cm_event *news)
{
	if (news->type == RDMA_CM_EVENT_ADDR_ERROR && news->status == -EHOSTUNREACH)
		return "it is not this host's address, and the device has no --port to reach "
		       "others";
	if (news->status < 0)
		return strerror(-news->status);
	if (news->type == RDMA_CM_EVENT_UNREACHABLE)
		return "nothing listens there, or the peer refused";
	switch (news->status) {
	case LBV_CM_REJECT_NO_LISTENER:
		return "nothing listens there";
	case LBV_CM_REJECT_CONSUMER:
		return "the peer's program rejected it, or ended";
	case LBV_CM_REJECT_STALE:
		return "a QP's number is in another connection already";
	case LBV_CM_REJECT_INVALID_MTU:
		return "the peer's MTU is smaller; lower --mtu";
	default:
		return "the peer's connection manager refused";
	}
}

static void
explain_failure(const struct lbv_cm_event *news)
{
	char peer[INET6_ADDRSTRLEN];

	inet_ntop(AF_INET6, &news->route.destination.ip, peer, sizeof(peer));
	lbv_cma_explain("%s with status %d for %s port %u: %s", rdma_event_str(news->type),
			news->status, peer, news->route.destination.port, cause_of(news));
}

/* The peer's initiator depth is what this side needs as responder, and the other way round. */
static void
show_terms(const struct lbv_cma_id *id, const struct lbv_cm_terms *peer,
	   struct lbv_cma_event *event)
{
	const void *private_data = peer->private_length != 0 ? event->private_data : NULL;

	memcpy(event->private_data, peer->private_data, sizeof(event->private_data));
	if (lbv_cma_is_datagram(id))
		event->base.param.ud = (struct rdma_ud_param){
			.private_data = private_data,
			.private_data_len = peer->private_length,
			.ah_attr = lbv_cma_peer_address(id),
			.qp_num = peer->qp_num,
			.qkey = peer->qkey,
		};
	else
		event->base.param.conn = (struct rdma_conn_param){
			.private_data = private_data,
			.private_data_len = peer->private_length,
			.responder_resources = peer->initiator_depth,
			.initiator_depth = peer->responder_resources,
			.flow_control = peer->flow_control,
			.retry_count = peer->retry_count,
			.rnr_retry_count = peer->rnr_retry_count,
			.srq = peer->srq,
			.qp_num = peer->qp_num,
		};
}

static void
take_request(struct lbv_cma_id *id, const struct lbv_cm_event *news)
{
	id->base.qp_type =
		news->terms.qp_type == IBV_QPT_XRC_SEND ? IBV_QPT_XRC_RECV : news->terms.qp_type;
	lbv_cma_set_route(id, &news->route);
	lbv_cma_publish_path(id);
	lbv_cma_meet_peer(id, &news->terms, true);
}

/* A program that keeps its QP apart from the id takes the last step itself. */
static void
take_response(struct lbv_cma_id *id, const struct lbv_cm_event *news, struct rdma_cm_event *event)
{
	lbv_cma_meet_peer(id, &news->terms, false);
	if (id->base.qp == NULL)
		return;
	event->status = lbv_cma_establish_own_qp(id);
	event->event = event->status == 0 ? RDMA_CM_EVENT_ESTABLISHED : RDMA_CM_EVENT_CONNECT_ERROR;
}

/* Returns whether the program is to see the event. */
static bool
apply(struct lbv_cma_id *id, const struct lbv_cm_event *news, struct lbv_cma_event *event)
{
	switch (news->type) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		event->base.status = lbv_cma_set_route(id, &news->route);
		if (event->base.status != 0)
			event->base.event = RDMA_CM_EVENT_ADDR_ERROR;
		return true;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		lbv_cma_set_route(id, &news->route);
		lbv_cma_publish_path(id);
		return true;
	case RDMA_CM_EVENT_MULTICAST_JOIN:
		return lbv_cma_finish_join(id, news->group, &event->base);
	case LBV_CM_EVENT_USER:
		memcpy(&event->base.param, news->argument, sizeof(news->argument));
		return true;
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		take_request(id, news);
		break;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		take_response(id, news, &event->base);
		break;
	case RDMA_CM_EVENT_REJECTED:
		lbv_cma_qp_stop(id);
		/* fall through */
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_DISCONNECTED:
		id->has_ended = true;
		break;
	default:
		break;
	}
	show_terms(id, &news->terms, event);
	return true;
}

/* -EAGAIN if nothing is left for the program to see. */
static int
interpret(const struct lbv_cm_event *news, struct lbv_cma_event *event)
{
	bool is_request = news->type == RDMA_CM_EVENT_CONNECT_REQUEST;
	struct lbv_cma_id *holder = lbv_cma_id_find(is_request ? news->listener : news->id);
	struct lbv_cma_id *id = holder;

	if (is_request && lbv_cma_open_device(news->route.path.device) != 0) {
		lbv_cma_id_disown(news->id);
		return -EAGAIN;
	}
	if (holder == NULL || (is_request && lbv_cma_id_adopt(holder, news->id, &id) < 0))
		return -EAGAIN;
	event->base = (struct rdma_cm_event){&id->base, is_request ? &holder->base : NULL,
					     news->type, news->status};
	event->holder = holder;
	if (news->status != 0 && news->type < LBV_CM_EVENT_ADDRINFO_RESOLVED)
		explain_failure(news);
	return apply(id, news, event) ? 0 : -EAGAIN;
}

static int
announce_removal(const struct rdma_event_channel *channel, struct lbv_cma_event *event)
{
	struct lbv_cma_id *id = lbv_cma_id_find_unremoved(channel);

	if (id == NULL)
		return -ENODEV;
	id->was_removed = true;
	event->base = (struct rdma_cm_event){&id->base, .event = RDMA_CM_EVENT_DEVICE_REMOVAL};
	event->holder = id;
	return 0;
}

/* Another thread may have destroyed the channel, so its address is only compared. */
static int
take_event(const struct rdma_event_channel *channel, uint32_t handle, struct rdma_cm_event **result)
{
	LBV_CMA_LOCKED;
	const struct lbv_cm_request request = LBV_CM_REQUEST(LBV_CM_GET_EVENT, handle);
	struct lbv_cma_event *event = malloc(sizeof(*event));
	struct lbv_cm_reply reply;
	int ret = event != NULL ? lbv_cma_call(&request, &reply, NULL) : -ENOMEM;

	if (ret == 0)
		ret = interpret(&reply.event, event);
	else if (ret == -ENODEV)
		ret = announce_removal(channel, event);
	if (ret != 0) {
		free(event);
		return ret;
	}
	event->holder->unacknowledged++;
	*result = &event->base;
	return 0;
}

/*
 * The wait is a plain recv(), for its ways with O_NONBLOCK, signals and cancellation.
 * Programs destroy a channel under a waiting thread and count on that thread to sleep on.
 */
int
rdma_get_cm_event(struct rdma_event_channel *base, struct rdma_cm_event **event)
{
	struct lbv_cma_channel channel;
	int ret;

	if (base == NULL || event == NULL)
		return lbv_as_minus_one(-EINVAL);
	channel = *lbv_cma_channel(base);
	if (channel.generation != lbv_cma.generation)
		return lbv_cma_fail(
			EINVAL, "get event: the channel is the parent process's; create a new one");
	do {
		char byte;
		int wait_error =
			recv(channel.base.fd, &byte, sizeof(byte), MSG_PEEK) < 0 ? errno : 0;

		if (wait_error == EAGAIN || wait_error == EINTR)
			return -1;
		ret = take_event(base, channel.handle, event);
		if (ret == -EAGAIN && wait_error != 0)
			ret = -wait_error;
	} while (ret == -EAGAIN);
	return ret == -EBADF ? pause() : lbv_as_minus_one(ret);
}

int
lbv_cma_write_event(struct lbv_cma_id *id, uint32_t type, int status, uint64_t argument)
{
	struct lbv_cm_request request = {.head.code = LBV_CM_WRITE_EVENT};

	request.written.type = type;
	request.written.status = status;
	memcpy(request.written.argument, &argument, sizeof(argument));
	return lbv_cma_id_call(id, &request, NULL);
}

int
lbv_write_cm_event(struct rdma_cm_id *id, unsigned int type, int status, uint64_t argument)
{
	LBV_CHECK_CALL(rdma_write_cm_event, LBV_OF(id, verbs), 0, lbv_as_minus_one);
	LBV_CMA_LOCKED;

	if (id == NULL || type != LBV_CM_EVENT_USER)
		return lbv_cma_fail(EINVAL,
				    "write event: it needs an id, and the type RDMA_CM_EVENT_USER");
	return lbv_as_minus_one(lbv_cma_write_event(lbv_cma_id(id), type, status, argument));
}

static void
release_holder(struct lbv_cma_event *event)
{
	if (event->holder != NULL && --event->holder->unacknowledged == 0)
		pthread_cond_broadcast(&lbv_cma.acknowledged);
	event->holder = NULL;
}

static void
acknowledge(struct rdma_cm_event *base)
{
	struct lbv_cma_event *event = container_of(base, struct lbv_cma_event, base);

	/* A program may acknowledge a synchronous id's event itself. */
	if (event->holder != NULL && event->holder->base.event == base)
		event->holder->base.event = NULL;
	release_holder(event);
	free(event);
}

int
rdma_ack_cm_event(struct rdma_cm_event *event)
{
	LBV_CMA_LOCKED;

	if (event == NULL)
		return lbv_as_minus_one(-EINVAL);
	acknowledge(event);
	return 0;
}

void
lbv_cma_drop_event(struct lbv_cma_id *id)
{
	if (id->base.event != NULL)
		acknowledge(id->base.event);
	id->base.event = NULL;
}

/* The event becomes its id's alone, so a listener can go before the ids that it made. */
static void
keep_event(struct rdma_cm_event *base)
{
	LBV_CMA_LOCKED;
	struct lbv_cma_event *event = container_of(base, struct lbv_cma_event, base);
	struct lbv_cma_id *id = lbv_cma_id(base->id);

	lbv_cma_drop_event(id);
	release_holder(event);
	event->holder = id;
	id->unacknowledged++;
	id->base.event = base;
}

static int
error_of(const struct rdma_cm_event *event)
{
	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		return -ENODEV;
	if (event->event == RDMA_CM_EVENT_REJECTED)
		return -ECONNREFUSED;
	/* rdma-core passes on a SIDR status as if it were an errno. */
	return event->status > 0 ? -event->status : event->status;
}

int
lbv_cma_complete(struct rdma_cm_id *id, int ret)
{
	struct rdma_cm_event *event;

	if (ret < 0 || !lbv_cma_id(id)->is_synchronous)
		return lbv_as_minus_one(ret);
	if (rdma_get_cm_event(id->channel, &event) != 0)
		return -1;
	keep_event(event);
	return lbv_as_minus_one(error_of(event));
}

static int
create_request_qp(const struct lbv_cma_id *listener, struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = *listener->request_qp;
	int ret = rdma_create_qp(id, listener->base.pd, &attr) == 0 ? 0 : -errno;

	if (ret < 0)
		rdma_destroy_id(id);
	return ret;
}

int
rdma_get_request(struct rdma_cm_id *base, struct rdma_cm_id **id)
{
	struct lbv_cma_id *listener = lbv_cma_id(base);
	struct rdma_cm_event *event;
	struct rdma_cm_id *child;
	int ret;

	if (!listener->is_synchronous || !listener->is_listening)
		return lbv_cma_fail(
			EINVAL, "get request: it needs a listening id without an event channel");
	if (rdma_get_cm_event(base->channel, &event) != 0)
		return -1;
	child = event->id;
	keep_event(event);
	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return lbv_as_minus_one(error_of(event) != 0 ? error_of(event) : -EINVAL);
	ret = listener->request_qp != NULL ? create_request_qp(listener, child) : 0;
	if (ret == 0)
		*id = child;
	return lbv_as_minus_one(ret);
}

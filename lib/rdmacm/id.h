/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_RDMACM_ID_H
#define LBV_RDMACM_ID_H

/**
 * @file
 * Channels, ids and events as the library keeps them. client.h's lock guards every field and is
 * held for every call here, unless noted. Errors are negative errno.
 */

#include <sys/queue.h>

#include "client.h"

struct lbv_cma_channel {
	struct rdma_event_channel base;
	uint32_t handle;
	unsigned int generation;
};

struct lbv_cma_membership {
	LIST_ENTRY(lbv_cma_membership) link;
	uint32_t number;
	union ibv_gid gid;
	void *context;
	bool send_only;
	bool attached;
};

struct lbv_cma_id {
	struct rdma_cm_id base;
	LIST_ENTRY(lbv_cma_id) link;
	uint32_t handle;
	unsigned int generation;
	unsigned int unacknowledged;
	bool is_synchronous; /**< The channel is the id's own. */
	bool is_bound;
	bool is_listening;
	bool has_ended; /**< An event has told the program that the connection is over. */
	bool was_removed;

	uint32_t flags; /**< LBV_CM_REUSE_ADDRESS and LBV_CM_IPV6_ONLY. */
	uint8_t traffic_class;
	bool has_ack_timeout;
	uint8_t ack_timeout;

	struct lbv_cm_path path;
	struct ibv_sa_path_rec path_record;
	bool knows_peer;
	struct lbv_cm_terms peer;
	/** What the id offers; its two depths become the QP's once the peer is known. */
	struct lbv_cm_terms own;

	struct ibv_qp_init_attr *request_qp; /**< What rdma_get_request() gives new ids, or NULL. */
	struct rdma_addrinfo *resolved; /**< What rdma_query_addrinfo() has yet to take, or NULL. */
	LIST_HEAD(, lbv_cma_membership) memberships;
	uint32_t last_membership;
};

struct lbv_cma_event {
	struct rdma_cm_event base;
	/** Whose destruction waits for the acknowledgement, or NULL. */
	struct lbv_cma_id *holder;
	uint8_t private_data[LBV_CM_MAX_PRIVATE_DATA];
};

static inline struct lbv_cma_id *
lbv_cma_id(struct rdma_cm_id *id)
{
	return container_of(id, struct lbv_cma_id, base);
}

static inline struct lbv_cma_channel *
lbv_cma_channel(struct rdma_event_channel *channel)
{
	return container_of(channel, struct lbv_cma_channel, base);
}

static inline bool
lbv_cma_is_datagram(const struct lbv_cma_id *id)
{
	return id->base.qp_type == IBV_QPT_UD;
}

/* id.c */

struct lbv_cma_id *lbv_cma_id_find(uint32_t handle);

/** An id of the channel that has not had its DEVICE_REMOVAL, or NULL. */
struct lbv_cma_id *lbv_cma_id_find_unremoved(const struct rdma_event_channel *channel);

/** Take over the id that the device made for a request; on failure the request is rejected. */
int lbv_cma_id_adopt(struct lbv_cma_id *listener, uint32_t handle, struct lbv_cma_id **id);

/** Reject the request that the device made an id for. */
void lbv_cma_id_disown(uint32_t handle);

/** Make a request about an id. @p reply may be NULL. -EINVAL for an id of the parent process. */
int lbv_cma_id_call(struct lbv_cma_id *id, struct lbv_cm_request *request,
		    struct lbv_cm_reply *reply);

/* event.c */

/** Queue an event of one of the types LBV_CM_EVENT_* behind the id's others. */
int lbv_cma_write_event(struct lbv_cma_id *id, uint32_t type, int status, uint64_t argument);

/** Acknowledge id->base.event, if it is set. */
void lbv_cma_drop_event(struct lbv_cma_id *id);

/**
 * Without the lock: end a call whose request gave @p ret, and return the API's result.
 * A synchronous id waits for its event, which goes to id->event.
 */
int lbv_cma_complete(struct rdma_cm_id *id, int ret);

/* address.c */

/** -EAFNOSUPPORT for AF_IB, and -EINVAL for what else is not IP. Needs no lock. */
int lbv_cma_endpoint_from(const struct sockaddr *address, struct lbv_cm_endpoint *endpoint);

/** Show a route in the id's public fields, and give the id its device, if that can be opened. */
int lbv_cma_set_route(struct lbv_cma_id *id, const struct lbv_cm_route *route);

/** Fill in the id's path record. */
void lbv_cma_publish_path(struct lbv_cma_id *id);

/** The address of the id's peer. */
struct ibv_ah_attr lbv_cma_peer_address(const struct lbv_cma_id *id);

/* connect.c */

/** Learn the peer's terms from a request or a response. */
void lbv_cma_meet_peer(struct lbv_cma_id *id, const struct lbv_cm_terms *peer, bool is_request);

/** After a response: make the id's QP ready and send the RTU, or else reject. */
int lbv_cma_establish_own_qp(struct lbv_cma_id *id);

/* qp.c */

/** Move the id's QP, if it has one, through INIT and RTR to RTS; or to ERR. */
int lbv_cma_qp_start(struct lbv_cma_id *id);
int lbv_cma_qp_stop(struct lbv_cma_id *id);

/* multicast.c */

/** Attach the QP and fill in the event. Returns false if the group has been left since. */
bool lbv_cma_finish_join(struct lbv_cma_id *id, uint32_t number, struct rdma_cm_event *event);

/** Detach the id's QP from all groups. */
void lbv_cma_detach_all(struct lbv_cma_id *id);

#endif /* LBV_RDMACM_ID_H */

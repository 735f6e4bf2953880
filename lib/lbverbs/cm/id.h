/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_CM_ID_H
#define LBV_CM_ID_H

/**
 * @file
 * What clients own: event channels (channel.c), ids (id.c) and their addresses (address.c).
 * Control only.
 */

#include "connection.h"

#define LBV_CM_MAX_IDS 65536
/** How many requests a listener holds until its program takes them. */
#define LBV_CM_BACKLOG 4096

struct lbv_cm_client {
	struct lbv_cm *cm;
	LIST_HEAD(, lbv_cm_channel) channels;
};

struct lbv_cm_pending {
	TAILQ_ENTRY(lbv_cm_pending) in_channel;
	TAILQ_ENTRY(lbv_cm_pending) in_id;
	struct lbv_cm_id *id;
	struct lbv_cm_event event;
};

struct lbv_cm_channel {
	struct lbv_cm_client *client;
	uint32_t handle;
	int signal_fd; /**< The device's end of the socket pair. */
	int client_fd; /**< Kept, to take the byte back. */
	LIST_ENTRY(lbv_cm_channel) in_client;
	LIST_ENTRY(lbv_cm_channel) by_handle;
	LIST_HEAD(, lbv_cm_id) ids;
	TAILQ_HEAD(, lbv_cm_pending) events;
};

enum lbv_cm_stage {
	LBV_CM_UNBOUND,
	LBV_CM_BOUND,
	LBV_CM_LISTENING,
	LBV_CM_RESOLVING,
	LBV_CM_ADDRESS_RESOLVED,
	LBV_CM_ROUTE_RESOLVED,
	LBV_CM_CONNECTING,
};

struct lbv_cm_id {
	struct lbv_cm *cm;
	struct lbv_cm_channel *channel;
	uint32_t handle;
	enum rdma_port_space port_space;
	enum lbv_cm_stage stage;
	uint32_t flags;	       /**< LBV_CM_REUSE_ADDRESS and LBV_CM_IPV6_ONLY. */
	uint64_t listen_by_ns; /**< See lbv_cm_port_awaits_listener(). */
	bool holds_port;
	struct lbv_cm_route route;
	struct lbv_cm_connection *connection;
	struct lbv_cm_timer resolve_timer;
	uint64_t resolve_deadline_ns;

	LIST_ENTRY(lbv_cm_id) in_channel;
	LIST_ENTRY(lbv_cm_id) by_handle;
	LIST_ENTRY(lbv_cm_id) by_port;
	TAILQ_HEAD(, lbv_cm_pending) events;
	uint32_t nb_events;

	/** Until the program takes its CONNECT_REQUEST, a new id moves and dies with this one. */
	struct lbv_cm_id *listener;
	TAILQ_ENTRY(lbv_cm_id) in_listener;
	TAILQ_HEAD(, lbv_cm_id) untaken;
	uint32_t nb_untaken;
};

/** The id's device, or the first while it has none. */
static inline struct lbv_device *
lbv_cm_id_device(const struct lbv_cm_id *id)
{
	return lbv_cm_device(id->cm, &id->route.path);
}

int lbv_cm_channel_create(struct lbv_cm_client *client, struct lbv_cm_channel **channel);

/** Destroys its ids too. */
void lbv_cm_channel_destroy(struct lbv_cm_channel *channel);

/** NULL unless the client owns it. */
struct lbv_cm_channel *lbv_cm_channel_find(const struct lbv_cm_client *client, uint32_t handle);

/** Take the oldest event, or give -EAGAIN. */
int lbv_cm_channel_take(struct lbv_cm_channel *channel, struct lbv_cm_event *event);

/** Queue an event, with the id's handle and route filled in. -ENOMEM is logged. */
int lbv_cm_id_raise(struct lbv_cm_id *id, const struct lbv_cm_event *event);

/** Move an id's events to the end of another channel's, or with NULL drop them. */
void lbv_cm_id_move_events(struct lbv_cm_id *id, struct lbv_cm_channel *channel);

int lbv_cm_id_create(struct lbv_cm_channel *channel, uint32_t port_space, struct lbv_cm_id **id);
void lbv_cm_id_destroy(struct lbv_cm_id *id);

/** Give the id a path, and with it a device. */
void lbv_cm_id_set_path(struct lbv_cm_id *id, const struct lbv_cm_path *path);

/** NULL unless the client owns it. */
struct lbv_cm_id *lbv_cm_id_find(const struct lbv_cm_client *client, uint32_t handle);
void lbv_cm_id_migrate(struct lbv_cm_id *id, struct lbv_cm_channel *channel);

/** Make the id that owns a passive connection, and raise its CONNECT_REQUEST. */
int lbv_cm_id_adopt(struct lbv_cm_id *listener, struct lbv_cm_connection *connection,
		    const struct lbv_cm_route *route, const struct lbv_cm_terms *terms);

/** Part an id from its listener, if it has one. */
void lbv_cm_id_leave_listener(struct lbv_cm_id *id);

/** Refuse @p verb, with the reason, unless the id is at that stage. */
int lbv_cm_id_expect(const struct lbv_cm_id *id, enum lbv_cm_stage stage, const char *verb);

/** Whether a QP of that type may ask for a connection in the port space. */
bool lbv_cm_port_space_takes(enum rdma_port_space port_space, uint32_t qp_type);

/** Port 0 takes a free one. @p flags are a request's. */
int lbv_cm_bind(struct lbv_cm_id *id, const struct lbv_cm_endpoint *source, uint32_t flags);
void lbv_cm_unbind(struct lbv_cm_id *id);
int lbv_cm_listen(struct lbv_cm_id *id, uint32_t flags);

/** Whether the port was bound, or lost its listener, so lately that one may be about to come. */
bool lbv_cm_port_awaits_listener(const struct lbv_cm *cm, uint16_t port);

/** The listener for a request that came by @p route, seen from this side; or NULL. */
struct lbv_cm_id *lbv_cm_find_listener(const struct lbv_cm *cm, uint64_t service,
				       const struct lbv_cm_route *route);

/** Ends in ADDR_RESOLVED or ADDR_ERROR. The id is bound. */
int lbv_cm_resolve(struct lbv_cm_id *id, const struct lbv_cm_endpoint *destination, uint32_t flags,
		   uint32_t timeout_ms);

#endif /* LBV_CM_ID_H */

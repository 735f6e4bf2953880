/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ABI_CM_PROTOCOL_H
#define LBV_ABI_CM_PROTOCOL_H

/**
 * @file
 * The messages between librdmacm and the engine's connection manager: a service in the sense of
 * protocol.h. A process has one such connection. Every request gets its reply at once, and what
 * takes time ends in an event.
 *
 * Events wait in the device until they are asked for. A channel's descriptor is a stream socket
 * that holds one byte while the channel has an event. The client only peeks at it.
 */

#include <rdma/rdma_cma.h>

#include "newer_verbs.h"
#include "protocol.h"

/** The most private data that any message gives to a program. */
#define LBV_CM_MAX_PRIVATE_DATA 196

/** After each: what the request's handle names; the members that count; the reply's member. */
enum lbv_cm_request_code {
	/** -; -; handle, with the descriptor. */
	LBV_CM_CREATE_CHANNEL = LBV_REQ_SERVICE_FIRST,
	LBV_CM_DESTROY_CHANNEL, /**< Channel; -; -. Its ids go too. */
	LBV_CM_GET_EVENT,	/**< Channel; -; event. -EAGAIN if there is none. */
	LBV_CM_CREATE_ID,	/**< Channel; port_space; handle */
	LBV_CM_DESTROY_ID,	/**< Id; -; - */
	LBV_CM_MIGRATE,		/**< Id; channel; - */
	LBV_CM_BIND,		/**< Id; flags, source; route */
	LBV_CM_LISTEN,		/**< Id; flags; - */
	LBV_CM_RESOLVE_ADDRESS, /**< Id; flags, destination, timeout_ms; - */
	LBV_CM_RESOLVE_ROUTE,	/**< Id; traffic_class; - */
	LBV_CM_CONNECT,		/**< Id; terms, ack_timeout; - */
	LBV_CM_ACCEPT,		/**< Id; terms; - */
	LBV_CM_REJECT,		/**< Id; terms' private data, reason; - */
	LBV_CM_ESTABLISH,	/**< Id; -; - */
	LBV_CM_NOTIFY,		/**< Id; -; -. Data has come before the RTU. */
	LBV_CM_DISCONNECT,	/**< Id; -; event_is_due */
	LBV_CM_JOIN,		/**< Id; group; - */
	LBV_CM_WRITE_EVENT,	/**< Id; written; - */
	LBV_CM_REQUEST_END,
};

/** The address in the request is one of the client's own network namespace. */
#define LBV_CM_ADDRESS_IS_LOCAL (1U << 0)
#define LBV_CM_REUSE_ADDRESS (1U << 1)
/** The IPv6 wildcard does not stand for IPv4 addresses. */
#define LBV_CM_IPV6_ONLY (1U << 2)

/** The REJ reasons in use, which are also the status of RDMA_CM_EVENT_REJECTED. */
enum lbv_cm_reject_reason {
	LBV_CM_REJECT_NO_RESOURCES = 3,
	LBV_CM_REJECT_TIMEOUT = 4,
	LBV_CM_REJECT_INVALID_COMM_ID = 6,
	LBV_CM_REJECT_NO_LISTENER = 8,
	LBV_CM_REJECT_INVALID_TRANSPORT = 9,
	LBV_CM_REJECT_STALE = 10,
	LBV_CM_REJECT_INVALID_MTU = 26,
	LBV_CM_REJECT_CONSUMER = 28,
	LBV_CM_REJECT_VENDOR_OPTION = 35,
};

struct lbv_cm_endpoint {
	union ibv_gid ip; /**< IPv4 is mapped, its wildcard too. */
	uint32_t port;
};

/** What a QP needs to reach its peer. */
struct lbv_cm_path {
	union ibv_gid local_gid; /**< Zero while the id has no device. */
	union ibv_gid remote_gid;
	uint32_t gid_index;
	uint32_t flow_label;
	uint32_t traffic_class;
	uint32_t hop_limit;
	uint32_t mtu; /**< enum ibv_mtu */
	uint32_t ack_timeout;
	uint32_t device; /**< The index of the one that has local_gid; 0 while there is none. */
};

struct lbv_cm_route {
	struct lbv_cm_endpoint source;
	struct lbv_cm_endpoint destination;
	struct lbv_cm_path path;
};

/** What one side tells the other, from the teller's point of view. */
struct lbv_cm_terms {
	uint32_t qp_type; /**< enum ibv_qp_type */
	uint32_t qp_num;
	uint32_t qkey;
	uint32_t psn; /**< The first that the teller expects to receive. */
	uint32_t responder_resources;
	uint32_t initiator_depth;
	uint32_t flow_control;
	uint32_t retry_count;	  /**< For both QPs. Only in a request. */
	uint32_t rnr_retry_count; /**< For the other side's QP. */
	uint32_t srq;
	uint32_t ece_vendor;
	uint32_t ece_options;
	uint32_t private_length;
	uint8_t private_data[LBV_CM_MAX_PRIVATE_DATA];
};

struct lbv_cm_request {
	struct lbv_request_head head;
	uint32_t handle;
	uint32_t flags;
	union {
		uint32_t port_space;
		uint32_t channel;
		uint32_t timeout_ms;
		uint32_t traffic_class;
		uint32_t ack_timeout;
		uint32_t reason;
		uint32_t group; /**< The client's number for a membership. */
	};
	union {
		struct lbv_cm_terms terms;
		struct lbv_cm_endpoint source;
		struct lbv_cm_endpoint destination;
		struct {
			uint32_t type; /**< One of LBV_CM_EVENT_*. */
			int32_t status;
			uint8_t argument[sizeof(uint64_t)];
		} written;
	};
};

/** Initialises a request, and zeroes the rest. */
#define LBV_CM_REQUEST(request_code, object)                                     \
	{                                                                        \
		.head = {LBV_PROTOCOL_VERSION, request_code}, .handle = (object) \
	}

struct lbv_cm_event {
	uint32_t type; /**< enum rdma_cm_event_type. A REP always gives CONNECT_RESPONSE. */
	int32_t status;
	uint32_t id;
	uint32_t listener; /**< Of CONNECT_REQUEST, whose id is new. */
	uint32_t group;	   /**< Of MULTICAST_JOIN. */
	struct lbv_cm_route route;
	union {
		struct lbv_cm_terms terms;	    /**< The peer's. */
		uint8_t argument[sizeof(uint64_t)]; /**< Of LBV_CM_EVENT_USER. */
	};
};

struct lbv_cm_reply {
	struct lbv_reply_head head;
	union {
		struct lbv_cm_event event;
		char reason[LBV_REASON_SIZE];
		uint32_t handle;
		uint32_t event_is_due;
		struct lbv_cm_route route;
	};
};

#endif /* LBV_ABI_CM_PROTOCOL_H */

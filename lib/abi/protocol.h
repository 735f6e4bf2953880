/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ABI_PROTOCOL_H
#define LBV_ABI_PROTOCOL_H

/**
 * @file
 * The control messages between a client and the device, on a SOCK_SEQPACKET Unix socket.
 *
 * A connection serves one context and has one request outstanding. Every request but a note gets
 * one reply. Descriptors travel with the message, by SCM_RIGHTS. The device frees the context
 * when the client shuts the socket down or dies, and closes its own end only after that.
 *
 * The device admits its own user, and guests: a connection that comes as the descriptor of a
 * LBV_REQ_HOLD is admitted whoever made it. A guest may be unable to reach the tree of sysfs.h by
 * its path, so the reply to its LBV_REQ_UPDATE_SYSFS carries the tree's root.
 *
 * The two heads, and a failed reply's reason, keep their places in every version.
 */

#include <stdint.h>

#include <infiniband/verbs.h>

#include "mapping.h"
#include "shared.h"
#include "testing.h"
#include "wqe.h"

/** Changes with any message, and with the shared memory's version. */
#define LBV_PROTOCOL_VERSION (5U << 24 | LBV_SHARED_VERSION)

/** The most that any message carries. */
#define LBV_MESSAGE_MAX_SIZE 1024
#define LBV_MESSAGE_MAX_FDS 3

/** Handles name objects within one connection. None has this value. */
#define LBV_NO_HANDLE 0

/** After each: what the request's handle names; its member; the reply's member. */
enum lbv_request_code {
	LBV_REQ_HOLD,		   /**< -; index; hold. Opens nothing: any connection is a user. */
	LBV_REQ_OPEN,		   /**< -; open; open. All that follow need it first. */
	LBV_REQ_NOTE,		   /**< -; note; no reply. */
	LBV_REQ_QUERY_DEVICE,	   /**< -; -; device */
	LBV_REQ_QUERY_PORT,	   /**< -; index; port */
	LBV_REQ_QUERY_GID,	   /**< -; index; gid_entry */
	LBV_REQ_DESTROY,	   /**< Any object; -; events_delivered */
	LBV_REQ_ALLOC_PD,	   /**< -; -; created */
	LBV_REQ_REG_MR,		   /**< PD; mr; created.key */
	LBV_REQ_REREG_MR,	   /**< MR; mr; - */
	LBV_REQ_ALLOC_MW,	   /**< PD; mw_type; created.key */
	LBV_REQ_CREATE_CHANNEL,	   /**< -; -; created, with the pipe of its events. */
	LBV_REQ_CREATE_CQ,	   /**< Channel or none; cq; created.cq */
	LBV_REQ_RESIZE_CQ,	   /**< CQ; cq.entries; created.cq */
	LBV_REQ_OPEN_XRCD,	   /**< -; xrcd, with the file if there is one; created */
	LBV_REQ_CREATE_SRQ,	   /**< PD; srq; created.srq */
	LBV_REQ_MODIFY_SRQ,	   /**< SRQ; modify_srq; created.srq */
	LBV_REQ_QUERY_SRQ,	   /**< SRQ; -; srq_attr */
	LBV_REQ_CREATE_QP,	   /**< PD; qp; created.qp */
	LBV_REQ_CREATE_XRC_TARGET, /**< XRCD; xrc_target.cookie; created.qp.layout.qp_num */
	LBV_REQ_OPEN_XRC_TARGET,   /**< XRCD; xrc_target; created */
	LBV_REQ_MODIFY_QP,	   /**< QP or XRC target; modify_qp; - */
	LBV_REQ_QUERY_QP,	   /**< QP or XRC target; -; qp_attr */
	LBV_REQ_ATTACH_MCAST,	   /**< QP; gid; - */
	LBV_REQ_DETACH_MCAST,	   /**< QP; gid; - */
	LBV_REQ_CREATE_AH,	   /**< PD; ah; created.address */
	LBV_REQ_AH_FROM_WC,	   /**< -; datagram; ah_attr */
	LBV_REQ_UPDATE_SYSFS,	   /**< -; index; -. See sysfs.h. It needs no LBV_REQ_OPEN. */
	LBV_REQ_NOTIFY_CQ,	   /**< CQ; -; -. Its arming applies to the unpolled entries too. */
	LBV_REQ_COMMAND,	   /**< -; command; command. It needs no LBV_REQ_OPEN. */
	LBV_REQ_MAP_SHARED,	   /**< MR; shared, with the file if there is one; - */
	LBV_REQ_MODERATE_CQ,	   /**< CQ; moderate; - */
	LBV_REQ_ADVISE_MR,	   /**< PD; advise; address. The client does the prefetching. */
	LBV_REQ_ALLOC_DM,	   /**< -; dm; created.offset */
	LBV_REQ_REG_DM_MR,	   /**< PD; dm_mr; created.key */
	LBV_REQ_WATCH_MR,	   /**< MR; watch, with a userfaultfd if one is due; - */
	LBV_REQ_TESTING,	   /**< -; testing; testing. It needs no LBV_REQ_OPEN. */
	LBV_REQ_OPEN_NETLINK,	   /**< -; -; the socket of netlink.h. It needs no LBV_REQ_OPEN. */
	LBV_REQ_COUNT,

	/**
	 * Codes from here on belong to a service with its own messages, which start with the same
	 * head. The first such request gives the connection to that service for good.
	 */
	LBV_REQ_SERVICE_FIRST = 0x100,
};

struct lbv_request_head {
	uint32_t version; /**< LBV_PROTOCOL_VERSION */
	uint32_t code;	  /**< enum lbv_request_code */
};

struct lbv_reply_head {
	uint32_t version;
	int32_t status; /**< 0, or a negative errno; then the reason follows. */
};

/** If process_vm_readv(2) is refused, use the descriptor instead of failing with -EPERM. */
#define LBV_OPEN_MAY_FALL_BACK (1U << 0)
/** A descriptor of /proc/self/mem comes with the request. */
#define LBV_OPEN_WITH_MEMORY (1U << 1)
/** So does, after it, a sealed file of registered pages, in which offsets are addresses. */
#define LBV_OPEN_WITH_PAGES (1U << 2)

struct lbv_open_request {
	uint64_t guard; /**< A writable page at a random address, which fork does not copy. */
	uint64_t token; /**< The random number in the page's second 8 bytes. */
	uint32_t flags;
	uint32_t device; /**< Its index. */
};

/** The descriptors of the reply to LBV_REQ_OPEN. */
enum lbv_open_fd {
	LBV_OPEN_FD_ARENA,
	LBV_OPEN_FD_WAKE_BOARD,
	LBV_OPEN_FD_EVENTS,
	LBV_OPEN_FD_COUNT,
};

/** Those of the reply to LBV_REQ_COMMAND. They are files, so the engine waits for no reader. */
enum lbv_command_fd {
	LBV_COMMAND_FD_OUTPUT,
	LBV_COMMAND_FD_ERRORS,
	LBV_COMMAND_FD_COUNT,
};

/** A line for the device's error log. */
struct lbv_note_request {
	uint64_t serial; /**< The entry that it improves on, or 0. */
	char text[LBV_REASON_SIZE];
};

struct lbv_mr_request {
	uint64_t addr;
	uint64_t length;
	uint64_t iova;
	uint64_t mapped_addr; /**< The part that lies on the file of pages. */
	uint64_t mapped_length;
	uint32_t access;
	uint32_t rereg_flags; /**< enum ibv_rereg_mr_flags */
	uint32_t rereg_pd;
};

struct lbv_cq_request {
	uint64_t cookie;
	uint32_t entries;
	uint8_t timestamps;
	uint8_t ignore_overrun;
	uint8_t scatter; /**< Small receives may come in their CQEs. */
};

struct lbv_srq_request {
	uint64_t cookie;
	struct ibv_srq_attr attr;
	uint32_t xrcd;
	uint32_t cq;
};

struct lbv_qp_request {
	uint64_t cookie;
	struct ibv_qp_cap cap;
	uint32_t type; /**< enum ibv_qp_type */
	uint32_t send_cq;
	uint32_t recv_cq;
	uint32_t srq;
	uint32_t signal_all;
};

struct lbv_request {
	struct lbv_request_head head;
	uint32_t handle;
	/**
	 * Of a resize: a bit for each segment of the arena that the client has not mapped. Rather
	 * than move a ring there, the device fails with -EAGAIN and changes nothing.
	 */
	uint32_t unmapped;
	union {
		uint64_t cookie; /**< Comes first in the request for any object that has events. */
		struct lbv_open_request open;
		struct lbv_note_request note;
		char command[LBV_REASON_SIZE]; /**< A line for the prompt of dpdk-lbverbs. */
		uint32_t index;
		struct lbv_mr_request mr;
		struct lbv_shared_part shared;
		struct lbv_watch_request watch;
		struct lbv_testing_request testing;
		uint32_t mw_type;
		struct lbv_cq_request cq;
		struct ibv_moderate_cq moderate;
		struct {
			struct ibv_sge sge;
			uint32_t advice; /**< enum ibv_advise_mr_advice */
		} advise;
		struct {
			uint64_t length;
			uint32_t log_align;
		} dm;
		struct {
			uint64_t offset;
			uint64_t length;
			uint32_t access;
			uint32_t dm;
		} dm_mr;
		struct {
			int32_t oflags;
			uint32_t with_file;
		} xrcd;
		struct lbv_srq_request srq;
		struct {
			struct ibv_srq_attr attr;
			uint32_t mask;
		} modify_srq;
		struct lbv_qp_request qp;
		struct {
			uint64_t cookie;
			uint32_t qp_num;
		} xrc_target;
		struct {
			struct ibv_qp_attr attr;
			uint32_t mask;
		} modify_qp;
		union ibv_gid gid;
		struct ibv_ah_attr ah;
		struct {
			struct ibv_wc wc;
			struct ibv_grh grh;
		} datagram;
	};
};

/** Initialises a request. The rest is zeroed, padding too, so no unset byte is sent. */
#define LBV_REQUEST(request_code, object)                                                       \
	{                                                                                       \
		.head = {LBV_PROTOCOL_VERSION, request_code}, .handle = (object), .note = { 0 } \
	}

#define LBV_PORT_NAME_SIZE 64
#define LBV_UDP_PORT_NAME "udp"

struct lbv_hold_reply {
	char release[32]; /**< lbv_version() */
	__be64 node_guid; /**< Of the device with the request's index. */
	int32_t pid;	  /**< In the device's own pid namespace. */
	uint32_t nb_devices;
	union ibv_gid gid;	       /**< Its address. */
	uint64_t network;	       /**< lbv_network_namespace() */
	char port[LBV_PORT_NAME_SIZE]; /**< To other hosts, or empty. */
	char name[LBV_NAME_SIZE];
};

struct lbv_gid_reply {
	struct ibv_gid_entry entry;
	/** By name, since the client may be in another network namespace. */
	char netdev[LBV_NAME_SIZE];
};

struct lbv_command_reply {
	int32_t status;	   /**< The command's own; -EINVAL for wrong usage. */
	uint32_t pause_ms; /**< How long the client is to wait before it ends. */
};

struct lbv_created_reply {
	uint32_t handle;
	union {
		uint32_t key;
		uint64_t offset; /**< In the arena. */
		struct lbv_cq_layout cq;
		struct {
			struct lbv_work_queue_layout layout;
			uint32_t num;
		} srq;
		struct {
			struct lbv_qp_layout layout;
			struct ibv_qp_cap cap;
		} qp;
		struct lbv_address address;
	};
};

struct lbv_reply {
	struct lbv_reply_head head;
	union {
		char reason[LBV_REASON_SIZE];
		struct lbv_hold_reply hold;
		struct lbv_context_layout open;
		struct ibv_device_attr_ex device;
		struct ibv_port_attr port;
		struct lbv_gid_reply gid_entry;
		/** How many of the object's events the client has read, of all kinds. */
		uint32_t events_delivered;
		uint64_t address; /**< In the client. */
		struct lbv_command_reply command;
		struct lbv_testing_reply testing;
		struct lbv_created_reply created;
		struct ibv_srq_attr srq_attr;
		struct ibv_qp_attr qp_attr;
		struct ibv_ah_attr ah_attr;
	};
};

#endif /* LBV_ABI_PROTOCOL_H */

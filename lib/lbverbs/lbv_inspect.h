/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_INSPECT_H
#define LBV_INSPECT_H

/**
 * @file
 * Looking at any context's objects, for telemetry and prompts. lbverbs.h states the common
 * contract; these calls name objects by number, so they may race with creation and destruction.
 *
 * Each listing copies up to @p max objects whose number is at least @p from, in ascending order,
 * and returns how many. The device's own objects are left out.
 */

#include <sys/types.h>

#include <lbv_stats.h>

#ifdef __cplusplus
extern "C" {
#endif

/** In place of the number of a CQ or client that a QP does not have. */
#define LBV_NO_NUMBER UINT32_MAX

/** A QP. A field that names a client or a CQ may be LBV_NO_NUMBER. */
struct lbv_qp_info {
	uint32_t qp_num;	   /**< As from lbv_qp_num(). */
	uint32_t client;	   /**< An XRC receive QP is no one client's. */
	uint32_t worker;	   /**< The one that sends for it. */
	enum ibv_qp_type type;	   /**< Its transport service. */
	struct ibv_qp_attr attr;   /**< With the state, the sizes, the peer and the present PSNs. */
	bool on_wire;		   /**< Its traffic goes as frames. */
	uint32_t send_cq;	   /**< As in lbv_cq_info.number. */
	uint32_t recv_cq;	   /**< Likewise. */
	uint32_t srq_num;	   /**< 0 for none. */
	uint32_t sends_pending;	   /**< Posted and not completed. */
	uint32_t receives_pending; /**< In the QP's own queue. */
	uint64_t messages;	   /**< As the device's counter, from the QP's creation. */
	uint64_t bytes;		   /**< Likewise. */
	uint64_t errors;	   /**< Likewise. */
};

/** A CQ. */
struct lbv_cq_info {
	uint32_t number;   /**< Unique among the device's live CQs. */
	uint32_t client;   /**< As in lbv_client_info.number. */
	uint32_t capacity; /**< As from lbv_cq_capacity(). */
	uint32_t used;	   /**< Completions that were not polled yet. */
	bool has_channel;  /**< It reports to a completion channel. */
	bool overrun;	   /**< It has failed for being full. */
};

/** A memory region. */
struct lbv_mr_info {
	uint32_t key;	       /**< Both its lkey and its rkey. */
	uint32_t client;       /**< As in lbv_client_info.number. */
	uint32_t pd;	       /**< The number of its PD. */
	unsigned int access;   /**< enum ibv_access_flags */
	uint64_t addr;	       /**< Of the first byte, in the client's memory. */
	uint64_t iova;	       /**< Of the first byte, in work requests. */
	uint64_t length;       /**< In bytes. */
	uint64_t direct_bytes; /**< Those that the device reaches with no system call. */
};

/** A context, and the process that opened it. */
struct lbv_client_info {
	uint32_t number;    /**< Unique among the device's open contexts. */
	pid_t pid;	    /**< 0 from another pid namespace. */
	char name[16];	    /**< The process's own choice, so any bytes; empty if unknown. */
	const char *memory; /**< How its memory is reached: "native", "process" or "procfs". */
	bool moves_pages;   /**< It runs with --map-memory. */
	struct lbv_resources resources; /**< The objects that it owns. */
	uint64_t : 0; /* Later fields move by whole words as the resources grow. */
};

unsigned int lbv_qp_list_sized(struct lbv_device *device, uint32_t from, struct lbv_qp_info *qps,
			       unsigned int max, size_t size);
/** List the QPs, by QP number. */
static inline unsigned int
lbv_qp_list(struct lbv_device *device, uint32_t from, struct lbv_qp_info *qps, unsigned int max)
{
	return lbv_qp_list_sized(device, from, qps, max, sizeof(*qps));
}

unsigned int lbv_cq_list_sized(struct lbv_device *device, uint32_t from, struct lbv_cq_info *cqs,
			       unsigned int max, size_t size);
/** List the CQs. */
static inline unsigned int
lbv_cq_list(struct lbv_device *device, uint32_t from, struct lbv_cq_info *cqs, unsigned int max)
{
	return lbv_cq_list_sized(device, from, cqs, max, sizeof(*cqs));
}

unsigned int lbv_mr_list_sized(struct lbv_device *device, uint32_t from, struct lbv_mr_info *mrs,
			       unsigned int max, size_t size);
/** List the regions, by key. Windows are left out. */
static inline unsigned int
lbv_mr_list(struct lbv_device *device, uint32_t from, struct lbv_mr_info *mrs, unsigned int max)
{
	return lbv_mr_list_sized(device, from, mrs, max, sizeof(*mrs));
}

unsigned int lbv_client_list_sized(struct lbv_device *device, uint32_t from,
				   struct lbv_client_info *clients, unsigned int max, size_t size,
				   size_t resources_size);
/** List the open contexts, native ones too. */
static inline unsigned int
lbv_client_list(struct lbv_device *device, uint32_t from, struct lbv_client_info *clients,
		unsigned int max)
{
	return lbv_client_list_sized(device, from, clients, max, sizeof(*clients),
				     sizeof(clients->resources));
}

/** "RESET", "RTS" and so on. The string is static. */
const char *lbv_qp_state_str(enum ibv_qp_state state);

/** "RC", "XRC_SEND" and so on. The string is static. */
const char *lbv_qp_type_str(enum ibv_qp_type type);

/** "SUCCESS", "RETRY_EXC_ERR" and so on. The string is static. */
const char *lbv_wc_status_str(enum ibv_wc_status status);

/**
 * Put a QP in ERR and raise IBV_EVENT_QP_FATAL, as a fault in hardware would.
 * -ENOENT if there is no such QP; -EINVAL if it is in RESET or ERR.
 */
int lbv_qp_force_error(struct lbv_device *device, uint32_t qp_num);

#ifdef __cplusplus
}
#endif

#endif /* LBV_INSPECT_H */

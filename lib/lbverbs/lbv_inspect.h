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

struct lbv_qp_info {
	uint32_t qp_num;
	uint32_t client; /**< An XRC receive QP is no one client's. */
	uint32_t worker;
	enum ibv_qp_type type;
	struct ibv_qp_attr attr; /**< With the state, the sizes, the peer and the present PSNs. */
	bool on_wire;
	uint32_t send_cq;
	uint32_t recv_cq;
	uint32_t srq_num;	   /**< 0 for none. */
	uint32_t sends_pending;	   /**< Posted and not completed. */
	uint32_t receives_pending; /**< In the QP's own queue. */
	uint64_t messages; /**< These three count as the device's counters do, from creation. */
	uint64_t bytes;
	uint64_t errors;
};

struct lbv_cq_info {
	uint32_t number;
	uint32_t client;
	uint32_t capacity;
	uint32_t used;
	bool has_channel;
	bool overrun;
};

struct lbv_mr_info {
	uint32_t key;
	uint32_t client;
	uint32_t pd;
	unsigned int access;
	uint64_t addr;
	uint64_t iova;
	uint64_t length;
	uint64_t direct_bytes; /**< Those that the device reaches with no system call. */
};

/** A context, and the process that opened it. */
struct lbv_client_info {
	uint32_t number;
	pid_t pid;	    /**< 0 from another pid namespace. */
	char name[16];	    /**< The process's own choice, so any bytes; empty if unknown. */
	const char *memory; /**< How its memory is reached: "native", "process" or "procfs". */
	bool moves_pages;   /**< It runs with --map-memory. */
	struct lbv_resources resources;
};

unsigned int lbv_qp_list(struct lbv_device *device, uint32_t from, struct lbv_qp_info *qps,
			 unsigned int max);
unsigned int lbv_cq_list(struct lbv_device *device, uint32_t from, struct lbv_cq_info *cqs,
			 unsigned int max);
unsigned int lbv_mr_list(struct lbv_device *device, uint32_t from, struct lbv_mr_info *mrs,
			 unsigned int max);
unsigned int lbv_client_list(struct lbv_device *device, uint32_t from,
			     struct lbv_client_info *clients, unsigned int max);

/** "RESET", "RTS" and so on; "RC", "XRC_SEND" and so on. */
const char *lbv_qp_state_str(enum ibv_qp_state state);
const char *lbv_qp_type_str(enum ibv_qp_type type);

/**
 * Put a QP in ERR and raise IBV_EVENT_QP_FATAL, as a fault in hardware would.
 * -ENOENT if there is no such QP; -EINVAL if it is in RESET or ERR.
 */
int lbv_qp_force_error(struct lbv_device *device, uint32_t qp_num);

#ifdef __cplusplus
}
#endif

#endif /* LBV_INSPECT_H */

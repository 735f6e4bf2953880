/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_SUPPORT_VERBS_H
#define TEST_SUPPORT_VERBS_H

/**
 * @file
 * QP attributes and work requests, for the native API and libibverbs alike. It needs nothing
 * linked, since some programs are built by themselves or find the verbs at run time.
 */

#include <stdbool.h>

#include <infiniband/verbs.h>

#include "require.h"

#define FULL_ACCESS                                                                  \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | \
	 IBV_ACCESS_REMOTE_ATOMIC)
#define USUAL_QKEY 0x11223344
/** The acknowledgement timeout, 67 ms. */
#define USUAL_TIMEOUT 14
#define USUAL_TIMEOUT_NS (UINT64_C(4096) << USUAL_TIMEOUT)
/** The area before a datagram. */
#define GRH_SIZE 40

static inline struct ibv_ah_attr
usual_address(union ibv_gid gid)
{
	return (struct ibv_ah_attr){
		.grh = {.dgid = gid, .hop_limit = 64}, .is_global = 1, .port_num = 1};
}

/** All that takes a QP of any type to RTS, connected to QP @p peer at @p gid. */
static inline struct ibv_qp_attr
usual_qp_attr(union ibv_gid gid, uint32_t peer)
{
	return (struct ibv_qp_attr){
		.path_mtu = IBV_MTU_1024,
		.qkey = USUAL_QKEY,
		.dest_qp_num = peer,
		.qp_access_flags = FULL_ACCESS,
		.ah_attr = usual_address(gid),
		.max_rd_atomic = 16,
		.max_dest_rd_atomic = 16,
		.min_rnr_timer = 12,
		.port_num = 1,
		.timeout = USUAL_TIMEOUT,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
}

/** The attributes that a QP of @p type needs to enter INIT, RTR or RTS, with IBV_QP_STATE. */
static inline unsigned int
qp_mask(enum ibv_qp_type type, enum ibv_qp_state state)
{
	const unsigned int peer = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	bool datagram = type == IBV_QPT_UD, reliable = !datagram && type != IBV_QPT_UC;
	unsigned int mask = IBV_QP_STATE;

	if (state == IBV_QPS_INIT)
		mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			(datagram ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (state == IBV_QPS_RTR && !datagram)
		mask |= peer;
	if (state == IBV_QPS_RTR && reliable && type != IBV_QPT_XRC_SEND)
		mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	if (state == IBV_QPS_RTS)
		mask |= IBV_QP_SQ_PSN | (reliable ? IBV_QP_TIMEOUT : 0);
	if (state == IBV_QPS_RTS && reliable && type != IBV_QPT_XRC_RECV)
		mask |= IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	return mask;
}

/** Take a QP from RESET to RTS. @p modify is ibv_modify_qp(), wherever the program has it from. */
static inline void
move_to_rts(__typeof__(ibv_modify_qp) *modify, struct ibv_qp *qp, struct ibv_qp_attr attr)
{
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		REQUIRE(modify(qp, &attr, (int)qp_mask(qp->qp_type, attr.qp_state)) == 0);
	REQUIRE(qp->state == IBV_QPS_RTS);
}

/** A request with room for its own scatter list. */
struct request {
	struct ibv_send_wr wr;
	struct ibv_sge sge;
};

/** Fill in a signalled request. @p id is its wr_id, its immediate data and an atomic's operands. */
static inline struct ibv_send_wr *
request_init(struct request *request, enum ibv_wr_opcode opcode, uint64_t id, struct ibv_sge local,
	     uint64_t remote_addr, uint32_t rkey)
{
	struct ibv_send_wr *wr = &request->wr;

	request->sge = local;
	*wr = (struct ibv_send_wr){.wr_id = id,
				   .sg_list = &request->sge,
				   .num_sge = 1,
				   .opcode = opcode,
				   .send_flags = IBV_SEND_SIGNALED,
				   .imm_data = htobe32(id),
				   .wr.rdma = {remote_addr, rkey}};
	if (opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		wr->wr.atomic = (__typeof__(wr->wr.atomic)){remote_addr, id, id, rkey};
	return wr;
}

/** Make it a datagram for QP @p peer. */
static inline void
request_address(struct request *request, struct ibv_ah *ah, uint32_t peer)
{
	request->wr.wr.ud = (__typeof__(request->wr.wr.ud)){ah, peer, USUAL_QKEY};
}

#endif /* TEST_SUPPORT_VERBS_H */

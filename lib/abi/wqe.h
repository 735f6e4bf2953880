/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ABI_WQE_H
#define LBV_ABI_WQE_H

/**
 * @file
 * The entries of work and completion queues. Each starts with the mark of ring.h; the producer
 * writes the rest before the mark publishes it.
 */

#include <stdbool.h>
#include <stdint.h>

#include <infiniband/verbs.h>

#include <rte_common.h>

/** Where a packet goes. */
struct lbv_address {
	union ibv_gid gid;
	uint32_t flow_label;
	uint8_t source_gid_index;
	uint8_t traffic_class;
	uint8_t hop_limit;
	uint8_t service_level;
};

/**
 * The head of a send WQE. There follow the opcode's operands (lbv_wqe_operand_size()), then the
 * SGEs or the inline data. A request with up to two SGEs or 32 inline bytes is one cache line.
 */
struct lbv_wqe {
	uint32_t mark;
	union {
		struct {
			uint8_t opcode; /**< enum ibv_wr_opcode */
			uint8_t flags;	/**< enum ibv_send_flags */
			uint16_t num_sge;
		};
		uint32_t control; /**< Those three, which decide the layout of the rest. */
	};
	uint32_t length;    /**< The sum of the pieces, saturated. */
	uint32_t immediate; /**< Immediate data as on the wire, or the key to invalidate or bind. */
	uint64_t remote_addr;
	uint32_t remote_key;   /**< The rkey; the qkey for UD. */
	uint32_t remote_queue; /**< The QP number for UD, the SRQ number for XRC. */
};

/** A WQE flag: the one SGE is followed by the 32-bit offset of its copy in the staging area. */
#define LBV_WQE_STAGED (1U << 7)

struct lbv_atomic_operands {
	uint64_t compare_add;
	uint64_t swap;
};

struct lbv_bind_operands {
	uint64_t addr;
	uint64_t length;
	uint32_t window_key;
	uint32_t region_key;
	uint32_t access;
	uint32_t window_type;
};

union lbv_wqe_operands {
	struct lbv_atomic_operands atomic;
	struct lbv_bind_operands bind;
	struct lbv_address address; /**< Copied, so an address handle may go once posted. */
};

struct lbv_recv_wqe {
	uint32_t mark;
	uint32_t tag; /**< Comes back as the CQE's slot. */
	uint32_t num_sge;
	uint32_t reserved;
	struct ibv_sge sge[];
};

struct lbv_cqe {
	uint32_t mark;
	uint32_t queue; /**< The work queue's id. */
	uint32_t slot;	/**< A send's position, or a receive's tag. */
	uint32_t qp_num;
	uint32_t byte_len;
	uint32_t immediate;
	uint32_t source_qp;
	uint8_t status; /**< enum ibv_wc_status */
	uint8_t opcode; /**< enum ibv_wc_opcode */
	uint8_t flags;	/**< enum ibv_wc_flags */
	uint8_t service_level;
};

/** The entry of a CQ with timestamps. */
struct lbv_timed_cqe {
	struct lbv_cqe cqe;
	uint64_t time_ns;
	uint64_t reserved[3];
};

/** A CQE flag: the entry holds the payload of its receive, for the provider to put in place. */
#define LBV_CQE_SCATTER (1U << 7)
#define LBV_SCATTER_SIZE 80

struct lbv_scatter {
	uint64_t addr; /**< The program's address for the CQE's byte_len bytes. */
	uint8_t bytes[LBV_SCATTER_SIZE];
};

/** The entry of a CQ that takes small payloads, which saves the device a system call for each. */
struct lbv_scatter_cqe {
	struct lbv_cqe cqe;
	uint64_t time_ns; /**< As in struct lbv_timed_cqe; 0 without timestamps. */
	struct lbv_scatter scatter;
};

#define LBV_READ_ONCE(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

/** Copy out of a ring. The client can change a slot at any time, so each field is read once. */
static __rte_always_inline struct ibv_sge
lbv_sge_read(const struct ibv_sge *slot)
{
	return (struct ibv_sge){LBV_READ_ONCE(slot->addr), LBV_READ_ONCE(slot->length),
				LBV_READ_ONCE(slot->lkey)};
}

/** What a send opcode is, and which QP types take it. */
struct lbv_opcode_rule {
	const char *name;
	uint16_t qp_types;  /**< A bit for each enum ibv_qp_type. */
	uint8_t completion; /**< enum ibv_wc_opcode */
	uint8_t operand_size;
	bool may_inline;
};

#define LBV_OPCODE_COUNT 16
#define LBV_ON_RELIABLE (1 << IBV_QPT_RC | 1 << IBV_QPT_XRC_SEND)
#define LBV_ON_CONNECTED (LBV_ON_RELIABLE | 1 << IBV_QPT_UC)
#define LBV_ON_ANY (LBV_ON_CONNECTED | 1 << IBV_QPT_UD)

static const struct lbv_opcode_rule lbv_opcode_rules[LBV_OPCODE_COUNT] = {
	[IBV_WR_RDMA_WRITE] = {"RDMA_WRITE", LBV_ON_CONNECTED, IBV_WC_RDMA_WRITE, 0, true},
	[IBV_WR_RDMA_WRITE_WITH_IMM] = {"RDMA_WRITE_WITH_IMM", LBV_ON_CONNECTED, IBV_WC_RDMA_WRITE,
					0, true},
	[IBV_WR_SEND] = {"SEND", LBV_ON_ANY, IBV_WC_SEND, 0, true},
	[IBV_WR_SEND_WITH_IMM] = {"SEND_WITH_IMM", LBV_ON_ANY, IBV_WC_SEND, 0, true},
	[IBV_WR_SEND_WITH_INV] = {"SEND_WITH_INV", LBV_ON_RELIABLE, IBV_WC_SEND, 0, true},
	[IBV_WR_RDMA_READ] = {"RDMA_READ", LBV_ON_RELIABLE, IBV_WC_RDMA_READ, 0, false},
	[IBV_WR_ATOMIC_CMP_AND_SWP] = {"ATOMIC_CMP_AND_SWP", LBV_ON_RELIABLE, IBV_WC_COMP_SWAP,
				       sizeof(struct lbv_atomic_operands), false},
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = {"ATOMIC_FETCH_AND_ADD", LBV_ON_RELIABLE, IBV_WC_FETCH_ADD,
					 sizeof(struct lbv_atomic_operands), false},
	[IBV_WR_ATOMIC_WRITE] = {"ATOMIC_WRITE", LBV_ON_RELIABLE, IBV_WC_ATOMIC_WRITE, 0, true},
	[IBV_WR_LOCAL_INV] = {"LOCAL_INV", LBV_ON_CONNECTED, IBV_WC_LOCAL_INV, 0, true},
	[IBV_WR_BIND_MW] = {"BIND_MW", LBV_ON_CONNECTED, IBV_WC_BIND_MW,
			    sizeof(struct lbv_bind_operands), true},
};

static inline bool
lbv_opcode_is_known(unsigned int opcode)
{
	return opcode < LBV_OPCODE_COUNT && lbv_opcode_rules[opcode].name != NULL;
}

static inline bool
lbv_opcode_is_allowed(unsigned int opcode, enum ibv_qp_type type)
{
	return opcode < LBV_OPCODE_COUNT && (lbv_opcode_rules[opcode].qp_types >> type & 1) != 0;
}

/** Whether the opcode acts on this side's windows and sends nothing. */
static inline bool
lbv_opcode_is_local(unsigned int opcode)
{
	return opcode == IBV_WR_LOCAL_INV || opcode == IBV_WR_BIND_MW;
}

static inline const char *
lbv_opcode_name(unsigned int opcode)
{
	return lbv_opcode_is_known(opcode) ? lbv_opcode_rules[opcode].name : "unknown opcode";
}

/** The bytes between a WQE's head and its data. The opcode must be allowed. */
static inline uint32_t
lbv_wqe_operand_size(unsigned int opcode, enum ibv_qp_type type)
{
	if (type == IBV_QPT_UD)
		return sizeof(struct lbv_address);
	return lbv_opcode_rules[opcode].operand_size;
}

#endif /* LBV_ABI_WQE_H */

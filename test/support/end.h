/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_SUPPORT_END_H
#define TEST_SUPPORT_END_H

/**
 * @file
 * One end of a conversation on a rig: a context of its own with a QP, its CQs and a registered
 * buffer of random bytes. Ends take the rig's workers in turn.
 */

#include "rig.h"
#include "verbs.h"

#define END_ACCESS (FULL_ACCESS | IBV_ACCESS_MW_BIND)
/** The first PSN in each direction, so that it wraps soon. */
#define END_PSN 0xfffffd

/** The cookies of an end's objects. */
enum {
	END_QP = 1,
	END_SEND_CQ,
	END_RECV_CQ,
	END_SRQ
};

/** Zero selects each default. */
struct end_options {
	enum ibv_qp_type type; /**< RC. XRC_RECV brings an XRC domain and an SRQ. */
	size_t size;	       /**< Of the buffer: 64 KiB. */
	uint32_t depth;	       /**< Of each work queue: 64. */
	uint32_t sges;	       /**< 4. */
	uint32_t inline_size;  /**< 256. */
	uint32_t cq_entries;   /**< 255. */
	unsigned int cq_flags;
	bool srq;
	bool signal_all;
	bool no_scatter; /**< With staged memory too, no receive comes in its CQE. */
};

struct end {
	struct rig *rig;
	struct end *next;
	enum ibv_qp_type type;
	struct lbv_context *context;
	struct lbv_pd *pd;
	struct lbv_channel *channel; /**< Of both CQs. */
	struct lbv_cq *send_cq;
	struct lbv_cq *recv_cq;
	struct lbv_srq *srq;
	struct lbv_xrcd *xrcd;
	struct lbv_xrc_target *target;
	struct lbv_qp *qp;
	uint32_t qp_num;
	struct ibv_qp_cap cap;
	enum memory_kind memory;
	struct client_memory *client; /**< NULL unless the memory is a client's. */
	uint8_t *buffer;
	uint8_t *original; /**< What the buffer held at first. */
	size_t size;
	struct lbv_mr *mr;
	uint32_t key; /**< The buffer's lkey and rkey. */
	/** What end_move() sets; change it first. The usual, to GID 0, but with no RNR retry. */
	struct ibv_qp_attr attr;
	struct end *peer;
	struct lbv_ah *ah; /**< A UD end's way to its peer. */
};

/** Open an end with its QP in RESET. @p options may be NULL. The rig closes it at the latest. */
struct end *end_open(struct rig *rig, const struct end_options *options);
void end_close(struct end *end);

/** Register more of the buffer, as the end's kind of memory. @p pd is of its context. */
struct lbv_mr *end_register(struct end *end, struct lbv_pd *pd, size_t offset, size_t length,
			    unsigned int access);
struct lbv_mr *end_register_iova(struct end *end, struct lbv_pd *pd,
				 const struct lbv_mr_attr *attr);

/** Aim an end at a peer, which may be on another rig, without changing its state. */
void end_aim(struct end *end, struct end *peer);

/** Move the QP to @p state; from RESET, INIT or RTR towards RTS, through each state between. */
void end_move(struct end *end, enum ibv_qp_state state);
enum ibv_qp_state end_state(struct end *end);

/** Aim two ends at each other and move both to RTS. */
void end_connect(struct end *a, struct end *b);

/**
 * Fill in a request between @p offset of the end's buffer and the same offset of its peer's.
 * Its wr_id is @p id, and so is its immediate data. An atomic adds, or swaps in, @p id.
 */
struct ibv_send_wr *end_request(struct end *end, struct request *request, enum ibv_wr_opcode opcode,
				uint64_t id, size_t offset, uint32_t length);

/** Post such a request. */
void end_post(struct end *end, enum ibv_wr_opcode opcode, uint64_t id, size_t offset,
	      uint32_t length);

/** Post receives to the QP, or to its SRQ. */
int end_post_receives(struct end *end, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

/** Post a receive whose payload lands at @p offset; a UD end's GRH lands before that. */
void end_receive(struct end *end, uint64_t id, size_t offset, uint32_t length);

/** Settle, then assert on a CQ's next completion and return it. */
#define expect_send(end, id, status) \
	end_check_completion(end, (end)->send_cq, id, status, __FILE__, __LINE__)
#define expect_recv(end, id, status) \
	end_check_completion(end, (end)->recv_cq, id, status, __FILE__, __LINE__)

/** Settle, then assert on the context's next asynchronous event. */
#define expect_event(end, type, cookie) end_check_event(end, type, cookie, __FILE__, __LINE__)

/** Settle, then assert that the end has no completion and no asynchronous event. */
#define expect_nothing(end) end_check_nothing(end, __FILE__, __LINE__)

/** Assert that the buffer has changed nowhere but in the @p length bytes at @p offset. */
#define expect_untouched(end, offset, length) \
	end_check_untouched(end, offset, length, __FILE__, __LINE__)

void end_create_buffer(struct end *end, size_t size);
void end_free_buffer(struct end *end);
void end_check_untouched(const struct end *end, size_t offset, size_t length, const char *file,
			 int line);
struct ibv_wc end_check_completion(struct end *end, struct lbv_cq *cq, uint64_t id,
				   enum ibv_wc_status status, const char *file, int line);
void end_check_event(struct end *end, enum ibv_event_type type, uint64_t cookie, const char *file,
		     int line);
void end_check_nothing(struct end *end, const char *file, int line);

#endif /* TEST_SUPPORT_END_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TEST_RIG_H
#define LBV_TEST_RIG_H

/**
 * @file
 * The verbs that every trial needs. A call that fails ends the program with a line that says where.
 */

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <infiniband/verbs.h>
#include <rte_common.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

#define QUEUE_DEPTH 128
#define QKEY 0x11111111
#define USUAL_TIMEOUT 14 /* 67 ms */
#define FULL_ACCESS                                                                  \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)

#define REQUIRE(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, #condition))
#define REQUIRE_STATUS(status, expected) require_status_at(__FILE__, __LINE__, (status), (expected))

__rte_noreturn void fail_at(const char *file, int line, const char *what);
void require_status_at(const char *file, int line, enum ibv_wc_status status,
		       enum ibv_wc_status expected);

/** A context with one of everything that QPs share. */
struct rig {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	union ibv_gid gid;
	uint8_t timeout; /**< For the QPs that are connected from now on. */
};

/** Two QPs of one rig that are connected to each other. */
struct pair {
	struct ibv_qp *requester;
	struct ibv_qp *responder;
};

/** Bytes inside a region, which may be another process's. */
struct piece {
	uint8_t *addr;
	uint32_t length;
	uint32_t lkey;
	uint32_t rkey;
};

/** NULL if there is no device, or it refuses. */
struct ibv_context *open_context(void);
void rig_open(struct rig *rig);
void rig_close(struct rig *rig);

struct ibv_qp_init_attr qp_attributes(struct ibv_cq *cq, enum ibv_qp_type type);
struct ibv_qp *rig_create_qp(struct rig *rig, enum ibv_qp_type type);
struct ibv_ah_attr rig_address(const struct rig *rig);
void rig_connect(const struct rig *rig, struct ibv_qp *qp, uint32_t peer);
struct pair rig_pair(struct rig *rig, enum ibv_qp_type type);
void pair_destroy(struct pair pair);

uint8_t *map_anonymous(size_t size, int sharing);
struct ibv_mr *rig_register(struct rig *rig, void *addr, size_t size);
/** Map and register zeroed pages; buffer_free() undoes both. */
struct ibv_mr *rig_buffer(struct rig *rig, size_t size);
void buffer_free(struct ibv_mr *mr);
struct piece piece_of(const struct ibv_mr *mr, size_t offset, size_t length);

/** Post a signalled request. An atomic adds 1. */
void post(struct ibv_qp *qp, enum ibv_wr_opcode opcode, struct piece local, struct piece remote);
void post_receive(struct ibv_qp *qp, struct piece local);

/** Sleep until the rig's CQ has a completion. Gives false after @p timeout_ms without one. */
bool rig_wait(struct rig *rig, int timeout_ms, struct ibv_wc *wc);
struct ibv_wc rig_next(struct rig *rig);
/** Post a request and give the status of the next completion. */
enum ibv_wc_status rig_perform(struct rig *rig, struct ibv_qp *qp, enum ibv_wr_opcode opcode,
			       struct piece local, struct piece remote);

/** Fill @p from, move it to @p to by a write, read or send, and check every byte. */
void rig_transfer(struct rig *rig, struct pair pair, enum ibv_wr_opcode opcode, struct piece from,
		  struct piece to);
/** Show that the device works, with new objects on the rig. */
void rig_prove(struct rig *rig);

void fill(struct piece piece, uint64_t seed);
bool is_filled(struct piece piece, uint64_t seed);
bool is_zero(const uint8_t *bytes, size_t length);

void seed_random(uint64_t seed);
uint64_t random_bits(void);
uint64_t random_below(uint64_t bound);
uint64_t now_ns(void);

/** Print a figure as "name=value", for the test to read. */
void report(const char *name, uint64_t value);
/** Print @p word, then wait for a line on standard input or for its end. */
void await_test(const char *word);
/** Wait for a child, which must exit with status 0. */
void reap(pid_t child);
/** The library's socket to the device, in a program that has opened one context. */
int device_socket(void);

#endif /* LBV_TEST_RIG_H */

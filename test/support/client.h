/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_SUPPORT_CLIENT_H
#define TEST_SUPPORT_CLIENT_H

/**
 * @file
 * For programs that go through libibverbs, under lbverbs-run. A call that fails does as REQUIRE().
 */

#include <sys/mman.h>

#include "common.h"
#include "verbs.h"

#define QUEUE_DEPTH 128

#define REQUIRE_STATUS(status, expected) require_status_at(__FILE__, __LINE__, (status), (expected))

void require_status_at(const char *file, int line, enum ibv_wc_status status,
		       enum ibv_wc_status expected);

/** A context with one of everything that QPs share. */
struct client {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	uint8_t timeout; /**< For the QPs that are connected from now on. */
};

/** Two QPs of one client that are connected to each other. */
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
void client_open(struct client *client);
/** Likewise on a context that is open, and that client_close() closes. */
void client_open_on(struct client *client, struct ibv_context *context);
void client_close(struct client *client);

struct ibv_qp_init_attr qp_attributes(struct ibv_cq *cq, enum ibv_qp_type type);
struct ibv_qp *client_create_qp(struct client *client, enum ibv_qp_type type);
/** The device's own GID 0. */
struct ibv_ah_attr own_address(struct ibv_context *context);
/** Move a QP to RTS, towards another of the device's. */
void connect_qp(struct ibv_qp *qp, uint32_t peer, uint8_t timeout);
struct pair client_pair(struct client *client, enum ibv_qp_type type);
void pair_destroy(struct pair pair);

uint8_t *map_anonymous(size_t size, int sharing);
struct ibv_mr *client_register(struct client *client, void *addr, size_t size);
/** Map and register zeroed pages; buffer_free() undoes both. */
struct ibv_mr *client_buffer(struct client *client, size_t size);
void buffer_free(struct ibv_mr *mr);
struct piece piece_of(const struct ibv_mr *mr, size_t offset, size_t length);

/** Post one request, and check what the verb says of it. Returns the verb's value. */
int try_post(struct ibv_qp *qp, struct ibv_send_wr *wr);
int try_post_receive(struct ibv_qp *qp, uint64_t id, struct piece local);

/** Post a signalled request. An atomic adds 1. */
void post(struct ibv_qp *qp, enum ibv_wr_opcode opcode, struct piece local, struct piece remote);
void post_receive(struct ibv_qp *qp, struct piece local);

/** Poll until the CQ has a completion, which must have this status. It arms nothing. */
struct ibv_wc poll_for(struct ibv_cq *cq, enum ibv_wc_status status);

/** Sleep until the client's CQ has a completion. Gives false after @p timeout_ms without one. */
bool client_wait(struct client *client, int timeout_ms, struct ibv_wc *wc);
struct ibv_wc client_next(struct client *client);
/** Post a request and give the status of the next completion. */
enum ibv_wc_status client_perform(struct client *client, struct ibv_qp *qp,
				  enum ibv_wr_opcode opcode, struct piece local,
				  struct piece remote);

/** Fill @p from, move it to @p to by a write, read or send, and check every byte. */
void client_transfer(struct client *client, struct pair pair, enum ibv_wr_opcode opcode,
		     struct piece from, struct piece to);
/** Show that the device works, with new objects on the client. */
void client_prove(struct client *client);

void fill(struct piece piece, uint64_t seed);
bool is_filled(struct piece piece, uint64_t seed);

/** rig_random() on a seed that is the whole program's. */
void seed_random(uint64_t seed);
uint64_t random_bits(void);
uint32_t random_below(uint32_t bound);

#endif /* TEST_SUPPORT_CLIENT_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_DROPIN_FIXTURE_H
#define TEST_DROPIN_FIXTURE_H

/**
 * @file
 * What the drop-in's tests share. They use only the public verbs, and run under lbverbs-run.
 */

#include <pthread.h>

#include <support/client.h>

#define FIXTURE_DEPTH 16
#define FIXTURE_INLINE 64
#define FIXTURE_HALF 4096

/** Two connected RC QPs on one CQ with a channel, and one region over both buffers. */
struct fixture {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_qp *sender;
	struct ibv_qp *receiver;
	_Alignas(uint64_t) char source[FIXTURE_HALF];
	char target[FIXTURE_HALF];
};

struct ibv_context *open_lbv0(void);
struct fixture *fixture_create(struct ibv_pd *pd);
/** Leaves the PD, and skips members that are NULL. */
void fixture_destroy(struct fixture *fixture);

/** cmocka fixtures: the state is a fixture on a context of its own. */
int fixture_setup(void **state);
int fixture_teardown(void **state);
#define FIXTURE_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, fixture_teardown)

/** An extended QP with every opcode of its type, RC or UD. */
struct ibv_qp *create_extended_qp(struct ibv_pd *pd, struct ibv_cq *cq, enum ibv_qp_type type);
void fixture_destroy_qps(struct fixture *fixture);

/** Post a signalled request of 8 bytes from the source, to the target. Return the verb's value. */
int fixture_post(struct fixture *fixture, enum ibv_wr_opcode opcode, uint64_t wr_id, uint32_t rkey);
int fixture_post_recv(struct fixture *fixture, struct ibv_qp *qp, uint64_t wr_id);

/** Wait for a completion and check it. */
struct ibv_wc expect_completion(struct ibv_cq *cq, uint64_t wr_id, enum ibv_wc_status status);
/** Write @p value through the device and check that it arrives. */
void fixture_prove(struct fixture *fixture, uint64_t value);

/** A call that is expected to block, on a thread of its own. */
struct blocked {
	int (*call)(struct fixture *fixture);
	struct fixture *fixture;
	pthread_t thread;
	pid_t tid;
	int result;
	int error;
};

/** Returns when the thread sleeps in the system call with that number. */
void blocked_start(struct blocked *blocked, int (*call)(struct fixture *), struct fixture *fixture,
		   long number);
/** Returns the thread's value, which is PTHREAD_CANCELED or NULL. */
void *blocked_join(struct blocked *blocked);

/**
 * Get and acknowledge one event. Return -1 on failure; else 0, or the asynchronous event's type.
 */
int fixture_take_cq_event(struct fixture *fixture);
int fixture_take_async_event(struct fixture *fixture);

#endif /* TEST_DROPIN_FIXTURE_H */

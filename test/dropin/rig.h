/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TEST_DROPIN_RIG_H
#define LBV_TEST_DROPIN_RIG_H

/**
 * @file
 * What the drop-in's tests share. They use only the public verbs, and run under lbverbs-run.
 */

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>
#include <infiniband/verbs.h>

#define RIG_DEPTH 16
#define RIG_INLINE 64
#define RIG_HALF 4096
#define RIG_QKEY 0x1234
#define RIG_DEADLINE_MS 20000
#define RIG_ACCESS                                                                   \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | \
	 IBV_ACCESS_REMOTE_ATOMIC)

/** Two connected RC QPs on one CQ with a channel, and one region over both buffers. */
struct rig {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_qp *sender;
	struct ibv_qp *receiver;
	_Alignas(uint64_t) char source[RIG_HALF];
	char target[RIG_HALF];
};

struct ibv_context *rig_open_device(void);
struct rig *rig_create(struct ibv_pd *pd);
/** Leaves the PD, and skips members that are NULL. */
void rig_destroy(struct rig *rig);

/** cmocka fixtures: the state is a rig on a context of its own. */
int rig_setup(void **state);
int rig_teardown(void **state);
#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, rig_setup, rig_teardown)

/** An extended QP with every opcode of its type, RC or UD. */
struct ibv_qp *rig_create_qp(struct ibv_pd *pd, struct ibv_cq *cq, enum ibv_qp_type type);
struct ibv_ah_attr rig_address(struct ibv_context *context);
/** Move a QP to RTS. */
void rig_connect(struct ibv_qp *qp, uint32_t peer);
void rig_destroy_qps(struct rig *rig);

/** Post a signalled request of 8 bytes from the source, to the target. Return the verb's value. */
int rig_post(struct rig *rig, enum ibv_wr_opcode opcode, uint64_t wr_id, uint32_t rkey);
int rig_post_recv(struct rig *rig, struct ibv_qp *qp, uint64_t wr_id);

/** Wait for a completion and check it. */
struct ibv_wc rig_expect(struct ibv_cq *cq, uint64_t wr_id, enum ibv_wc_status status);
/** Write @p value through the device and check that it arrives. */
void rig_prove(struct rig *rig, uint64_t value);

uint64_t rig_clock_ns(clockid_t clock);
/** Yield the CPU in a loop that waits, and fail at the deadline. Start @p since_ns at 0. */
void rig_keep_waiting(uint64_t *since_ns);
bool rig_is_readable(int fd, int timeout_ms);
void rig_set_nonblocking(int fd);

/** A call that is expected to block, on a thread of its own. */
struct blocked {
	int (*call)(struct rig *rig);
	struct rig *rig;
	pthread_t thread;
	pid_t tid;
	int result;
	int error;
};

/** Returns when the thread sleeps in the system call with that number. */
void blocked_start(struct blocked *blocked, int (*call)(struct rig *), struct rig *rig,
		   long number);
/** Returns the thread's value, which is PTHREAD_CANCELED or NULL. */
void *blocked_join(struct blocked *blocked);

/** Get and acknowledge one event. Return -1 on failure; else 0, or the asynchronous event's type.
 */
int rig_take_cq_event(struct rig *rig);
int rig_take_async_event(struct rig *rig);

#endif /* LBV_TEST_DROPIN_RIG_H */

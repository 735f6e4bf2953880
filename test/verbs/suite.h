/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_VERBS_SUITE_H
#define TEST_VERBS_SUITE_H

/**
 * @file
 * What the tests of the verbs share. They all run on one rig, which is cleared after each, and
 * must give the same results on the direct path and on the wire, with every kind of memory.
 */

#include <support/end.h>

/* The type of the requesting QP, which names the transport. */
#define RC IBV_QPT_RC
#define UC IBV_QPT_UC
#define UD IBV_QPT_UD
#define XRC IBV_QPT_XRC_SEND

/** The ends' path MTU, and that of datagrams. */
#define MTU 1024
#define PORT_MTU 4096
/** What the direct path copies at a time. */
#define SEGMENT (256 * 1024)
/** An offset in the ends' buffers with room before it. */
#define AT 4096
/** A time in which all the ends' retries run out. */
#define ALL_RETRIES_NS (8 * USUAL_TIMEOUT_NS)

extern struct rig *rig;
extern bool on_wire;
/** The transport of the running test. */
extern enum ibv_qp_type transport;
/** The ends that open_pair() made last. */
extern struct end *requester, *responder;

/** Entries of a cmocka group, for one transport or several. */
#define ON(type, test)                                                              \
	{                                                                           \
#test " on " #type, test, suite_setup, suite_teardown, (void *)type \
	}
#define ON_RELIABLE(test) ON(RC, test), ON(XRC, test)
#define ON_CONNECTED(test) ON_RELIABLE(test), ON(UC, test)
#define ON_ALL(test) ON_CONNECTED(test), ON(UD, test)
#define ONCE(test)                                                   \
	{                                                            \
#test, test, suite_setup, suite_teardown, (void *)RC \
	}

int suite_setup(void **state);
int suite_teardown(void **state);

/** A further rig, on the path under test or on the other. */
struct rig *suite_rig(const struct lbv_device_config *config, bool wire);

/** Open the two ends in RESET, aimed at each other. @p options may be NULL; its type is ignored. */
void open_pair(const struct end_options *options);

/** Move both to RTS. */
void start_pair(void);

/** Both of the above. */
void connect_pair(const struct end_options *options);

/** Send @p length bytes at AT into a fresh receive, and check both completions and the bytes. */
struct ibv_wc exchange(uint64_t id, uint32_t length);

/**
 * Write the 8 bytes at the start of the requester's buffer to @p addr, or read them from there,
 * and return the status. After a failure the pair is connected afresh.
 */
enum ibv_wc_status reach(enum ibv_wr_opcode opcode, uint64_t addr, uint32_t rkey);

/** Take both ends through RESET to RTS, and drop their events. */
void restart_pair(void);

#define assert_writable(addr, rkey) \
	assert_int_equal(reach(IBV_WR_RDMA_WRITE, addr, rkey), IBV_WC_SUCCESS)
#define assert_not_writable(addr, rkey) \
	assert_int_equal(reach(IBV_WR_RDMA_WRITE, addr, rkey), IBV_WC_REM_ACCESS_ERR)

static inline bool
is_reliable(void)
{
	return transport == RC || transport == XRC;
}

/** The state in which a failed request leaves its QP. */
static inline enum ibv_qp_state
failed_state(void)
{
	return is_reliable() ? IBV_QPS_ERR : IBV_QPS_SQE;
}

static inline uint64_t
address_in(const struct end *end, size_t offset)
{
	return (uintptr_t)&end->buffer[offset];
}

static inline uint64_t *
word_in(const struct end *end, size_t offset)
{
	return (uint64_t *)&end->buffer[offset];
}

/* The groups. Each returns the number of its tests that failed. */
int test_operations(void);
int test_faults(void);
int test_inject(void);
int test_runs(void);
int test_model(void);
int test_timing(void);
int test_states(void);
int test_srq(void);
int test_xrc(void);
int test_regions(void);
int test_paging(void);
int test_device_memory(void);
int test_windows(void);
int test_datagrams(void);
int test_cq(void);
int test_objects(void);
int test_devices(void);
int test_like(void);
int test_limits(void);
int test_paths(void);
int test_races(void);

#endif /* TEST_VERBS_SUITE_H */

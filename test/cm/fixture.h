/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_CM_FIXTURE_H
#define TEST_CM_FIXTURE_H

/**
 * @file
 * A listener and a caller on librdmacm, made afresh for each test.
 */

#include <rdma/rdma_verbs.h>

#include <support/common.h>

#define assert_done(call) assert_return_code(call, errno)
#define assert_fails(call, error)               \
	do {                                    \
		assert_int_equal(call, -1);     \
		assert_int_equal(errno, error); \
	} while (0)

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

extern struct rdma_event_channel *server_channel, *client_channel;
/** The server is the id of the last request that expect() took. */
extern struct rdma_cm_id *listener, *client, *server;

int set_up(void **state);
int tear_down(void **state);

/** Valid until the thread's next call. */
struct sockaddr *address(const char *text, __be16 port);

/** Assert on the next event. take() leaves it to be acknowledged; expect() returns its status. */
struct rdma_cm_event *take(struct rdma_event_channel *channel, enum rdma_cm_event_type type);
int expect(struct rdma_event_channel *channel, enum rdma_cm_event_type type);

struct rdma_cm_id *new_id(struct rdma_event_channel *channel, enum rdma_port_space space);
void add_qp(struct rdma_cm_id *id, enum ibv_qp_type type);
struct ibv_qp_attr attributes_of(const struct rdma_cm_id *id);

/** Replace the listener and the client by ids for datagrams, the client's on @p channel. */
void use_datagrams(struct rdma_event_channel *channel);

/** Lead the client to the listener: as far as a route, or to a connection. */
void resolve(void);
void establish(enum ibv_qp_type type);

/** Send from the client to the server, and check what arrives. */
void send_text(void);

/* The groups. Each returns the number of its tests that failed. */
int test_handshakes(void);
int test_ids(void);

#endif /* TEST_CM_FIXTURE_H */

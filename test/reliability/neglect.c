/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Clients that never read what the device sends them. */

#include <poll.h>
#include <sys/socket.h>

#include <abi/protocol.h>

#include "trials.h"

/* More than a pipe holds. */
#define EVENTS 6000

static void
complete_with_event(struct client *client, struct ibv_qp *qp, struct piece piece)
{
	struct ibv_wc wc;

	REQUIRE(ibv_req_notify_cq(client->cq, 0) == 0);
	post(qp, IBV_WR_RDMA_WRITE, piece, piece);
	while (ibv_poll_cq(client->cq, 1, &wc) == 0)
		usleep(1);
	REQUIRE_STATUS(wc.status, IBV_WC_SUCCESS);
}

static void
drain_with_event(struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1};

	REQUIRE(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY) == 0);
	attr.qp_state = IBV_QPS_RTS;
	REQUIRE(ibv_modify_qp(qp, &attr, IBV_QP_STATE) == 0);
}

void
trial_ignore_events(char **args __rte_unused)
{
	struct ibv_mr *mr;
	struct pair pair;
	struct client client;

	client_open(&client);
	mr = client_buffer(&client, KIB);
	pair = client_pair(&client, IBV_QPT_RC);
	for (int i = 0; i < EVENTS; i++) {
		complete_with_event(&client, pair.requester, piece_of(mr, 0, 8));
		drain_with_event(pair.responder);
	}
	await_test("neglecting");
	pair_destroy(pair);
	buffer_free(mr);
	client_close(&client);
}

/* Goes on until the device cuts the client off, or stops reading from it. */
void
trial_ignore_replies(char **args __rte_unused)
{
	const struct lbv_request request = {.head = {LBV_PROTOCOL_VERSION, LBV_REQ_QUERY_DEVICE}};
	struct pollfd socket = {.events = POLLOUT};
	struct client client;

	client_open(&client);
	socket.fd = device_socket();
	while (poll(&socket, 1, 200) == 1 &&
	       send(socket.fd, &request, sizeof(request), MSG_NOSIGNAL | MSG_DONTWAIT) > 0)
		;
	await_test("neglecting");
}

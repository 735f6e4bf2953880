/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The requests of --fail, --fail-each and --strict, which need no context. */

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "object/inject.h"
#include "object/strict.h"
#include "session.h"

static int
aim(struct lbv_device *device, const struct lbv_testing_request *request)
{
	char rule[LBV_RULE_TEXT_SIZE];

	snprintf(rule, sizeof(rule), "verb=%s,nth=%" PRIu64, lbv_call_name(request->call),
		 request->number);
	lbv_inject_trace(device->engine, false);
	lbv_inject_clear(device);
	return lbv_inject_add(device, rule);
}

static void
tell_depths(const struct lbv_qp *qp, struct lbv_testing_reply *reply)
{
	const struct lbv_qp *peer = qp != NULL && qp->peer_device != NULL
					    ? lbv_qp_find(qp->peer_device, qp->attr.dest_qp_num)
					    : NULL;

	reply->found = peer == NULL || lbv_qp_state(peer) >= IBV_QPS_RTR;
	if (peer == NULL || !reply->found)
		return;
	reply->max_rd_atomic = qp->attr.max_rd_atomic;
	reply->peer_max_dest_rd_atomic = peer->attr.max_dest_rd_atomic;
	reply->peer_qp_num = peer->num;
}

static int
share_board(const struct lbv_session *session, struct lbv_session_reply *out)
{
	int fd = fcntl(session->device->engine->injector->board_fd, F_DUPFD_CLOEXEC, 0);

	return lbv_session_attach(session, out, fd < 0 ? -errno : fd);
}

int
lbv_session_test(struct lbv_session *session, const struct lbv_testing_request *request,
		 struct lbv_session_reply *out)
{
	struct lbv_engine *engine = session->device->engine;
	struct lbv_device *device = lbv_device_named(engine, request->device) ?: session->device;
	struct lbv_testing_reply *reply = &out->reply.testing;

	if (request->call >= LBV_NB_SET_UP_CALLS)
		return lbv_fail(EINVAL, "%u names no set-up call", request->call);
	switch (request->action) {
	case LBV_TESTING_BOARD:
		return share_board(session, out);
	case LBV_TESTING_FIRED:
		lbv_inject_note_fired(device, request->number);
		return 0;
	case LBV_TESTING_TRACE:
		lbv_inject_trace(engine, true);
		return 0;
	case LBV_TESTING_TRACED:
		lbv_inject_note_traced(engine, request->call, request->number);
		return 0;
	case LBV_TESTING_AIM:
		return aim(device, request);
	case LBV_TESTING_FOUND:
		lbv_finding_add(engine, request->run, 0, NULL);
		return 0;
	case LBV_TESTING_TAKE:
		lbv_finding_take(engine, request->run, lbv_engine_qp_num(device, request->qp_num),
				 reply);
		return 0;
	case LBV_TESTING_COLLECT:
		lbv_finding_collect(engine, request->run, reply);
		return 0;
	case LBV_TESTING_DEPTHS:
		tell_depths(lbv_qp_find(device, request->qp_num), reply);
		return 0;
	default:
		return lbv_fail(EINVAL, "action %u is unknown", request->action);
	}
}

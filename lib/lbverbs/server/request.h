/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SERVER_REQUEST_H
#define LBV_SERVER_REQUEST_H

/**
 * @file
 * The handlers of requests. Control only.
 */

#include "session.h"

/** One request on its way through a handler. */
struct lbv_exchange {
	struct lbv_session *session;
	const struct lbv_request *request;
	const struct lbv_message_fds *fds;
	void *object; /**< What the request's handle names, of a type that the rule allows. */
	struct lbv_reply *reply;
	struct lbv_message_fds *reply_fds;
};

struct lbv_request_rule {
	/** Returns 0, or a negative errno with lbv_last_error() set. */
	int (*serve)(struct lbv_exchange *exchange);
	/** A bit for each enum lbv_object_type that the handle may name; 0 if it is not used. */
	uint32_t types;
	bool before_open; /**< It needs no context. */
	bool needs_grace; /**< Success is answered only when workers have let go of the old. */
};

extern const struct lbv_request_rule lbv_request_rules[LBV_REQ_COUNT];

/** The session's object that @p handle names, if its type is in @p types; else NULL, refused. */
void *lbv_request_find(const struct lbv_session *session, uint32_t handle, uint32_t types);

/** Refuse a request for want of a descriptor. Returns -error. */
int lbv_request_lacks_fd(const struct lbv_exchange *exchange, int error);

/** Give the client a descriptor, of which a negative errno is the refusal. */
int lbv_request_attach(struct lbv_exchange *exchange, int fd);

int lbv_request_open(struct lbv_exchange *exchange);

#endif /* LBV_SERVER_REQUEST_H */

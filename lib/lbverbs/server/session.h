/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SERVER_SESSION_H
#define LBV_SERVER_SESSION_H

/**
 * @file
 * What a connection's requests mean, apart from how they travel: bytes in, a reply out.
 * Any bytes are safe. Control only.
 */

#include <ipc/message.h>

#include "cm/id.h"
#include "object/context.h"

/** The owner sets the first three fields and zeroes the rest. */
struct lbv_session {
	struct lbv_device *device; /**< Any at first; then that of the context. */
	int socket;
	pid_t pid; /**< As the device sees it; 0 from another pid namespace. */

	struct lbv_context *context; /**< NULL until one is opened. */
	bool is_cm;	   /**< The connection is librdmacm's, with messages of its own. */
	bool gave_command; /**< The connection is lbverbs-ctl's, which sends nothing more. */
	struct lbv_cm_client cm_client;
	bool reply_is_due; /**< From LBV_REPLY_AFTER_GRACE to lbv_session_finish(). */
	struct lbv_event_counts event_counts;
};

enum lbv_outcome {
	LBV_REPLY_NOW,
	LBV_REPLY_AFTER_GRACE, /**< Call lbv_session_finish() when all retirements are done. */
	LBV_REPLY_NOTHING,
	LBV_REPLY_AND_END, /**< The client broke the protocol. */
};

struct lbv_session_reply {
	struct lbv_reply reply;
	struct lbv_message_fds fds; /**< The caller closes them. */
};

/** Serve one message. @p fds came with it and stay the caller's. */
enum lbv_outcome lbv_session_serve(struct lbv_session *session, const void *message, size_t size,
				   const struct lbv_message_fds *fds,
				   struct lbv_session_reply *out);

/** Make the reply that had to wait for a grace period. */
void lbv_session_finish(struct lbv_session *session, struct lbv_session_reply *out);

/** Retire all that the session owns. It and its socket must last until that is done. */
void lbv_session_end(struct lbv_session *session);

/** Make a reply with @p status; a failed one carries lbv_last_error(). */
void lbv_session_reply_init(struct lbv_session_reply *out, int status);

/** Serve a message of librdmacm's, whose head is checked, and reply. False ends the connection. */
bool lbv_cm_serve(struct lbv_session *session, const void *message, size_t size);

/* For the files that serve requests. Each returns 0, or a negative errno with lbv_last_error(). */

/** Carry out a request whose code is known, and fill in the zeroed @p out. */
int lbv_request_serve(struct lbv_session *session, const struct lbv_request *request,
		      const struct lbv_message_fds *fds, struct lbv_session_reply *out);

/** Likewise for LBV_REQ_OPEN. */
int lbv_session_open(struct lbv_session *session, const struct lbv_open_request *open,
		     const struct lbv_message_fds *fds, struct lbv_session_reply *out);

/** Likewise for LBV_REQ_TESTING. */
int lbv_session_test(struct lbv_session *session, const struct lbv_testing_request *request,
		     struct lbv_session_reply *out);

/** Find the device with a request's index. */
int lbv_session_find_device(const struct lbv_session *session, uint32_t index,
			    struct lbv_device **device);

/** Refuse a request for want of a descriptor. */
int lbv_session_lacks_fd(const struct lbv_session *session, int error);

/** Give the client a descriptor, of which a negative errno is the refusal. */
int lbv_session_attach(const struct lbv_session *session, struct lbv_session_reply *out, int fd);

#endif /* LBV_SERVER_SESSION_H */

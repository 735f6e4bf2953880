/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <string.h>

#include <ipc/limit.h>

#include "log_types.h"
#include "session.h"

void
lbv_session_reply_init(struct lbv_session_reply *out, int status)
{
	memset(out, 0, sizeof(*out));
	out->reply.head = (struct lbv_reply_head){LBV_PROTOCOL_VERSION, status};
	if (status < 0)
		snprintf(out->reply.reason, sizeof(out->reply.reason), "%s", lbv_last_error());
}

int
lbv_session_find_device(const struct lbv_session *session, uint32_t index,
			struct lbv_device **device)
{
	*device = lbv_device_at(session->device, index);
	if (*device == NULL)
		return lbv_refuse(session->device, ENODEV,
				  "there is no %s%u, since the engine runs with --devices %u",
				  session->device->model->name_prefix, index,
				  session->device->engine->nb_devices);
	return 0;
}

int
lbv_session_lacks_fd(const struct lbv_session *session, int error)
{
	return lbv_refuse(session->device, error,
			  "the device cannot take or open a descriptor: %s; raise its ulimit -n",
			  strerror(error));
}

int
lbv_session_attach(const struct lbv_session *session, struct lbv_session_reply *out, int fd)
{
	if (fd < 0)
		return lbv_session_lacks_fd(session, -fd);
	out->fds.fd[out->fds.count++] = fd;
	return 0;
}

static enum lbv_outcome
reject(struct lbv_session *session, struct lbv_session_reply *out, const char *fault)
{
	lbv_session_reply_init(out, lbv_refuse(session->device, EPROTO, "client with pid %d: %s",
					       session->pid, fault));
	return LBV_REPLY_AND_END;
}

/* Whoever could not get a block does not know that a limit of the device's was the cause. */
static void
name_limit(struct lbv_reply *reply, const struct lbv_queue_memory *memory)
{
	struct lbv_advice advice = lbv_limit_advice(memory->error);
	size_t length = strlen(reply->reason);

	if (advice.text[0] != '\0')
		snprintf(reply->reason + length, sizeof(reply->reason) - length,
			 "%s where the device starts", advice.text);
}

static enum lbv_outcome
dispatch(struct lbv_session *session, const struct lbv_request *request,
	 const struct lbv_message_fds *fds, struct lbv_session_reply *out)
{
	uint32_t code = request->head.code;
	int ret;

	lbv_session_reply_init(out, 0);
	if (session->context != NULL)
		session->context->queue_memory.error = 0;
	ret = lbv_request_serve(session, request, fds, out);
	if (ret < 0) {
		lbv_message_fds_close(&out->fds);
		lbv_session_reply_init(out, ret);
		if (session->context != NULL)
			name_limit(&out->reply, &session->context->queue_memory);
		return LBV_REPLY_NOW;
	}
	if (code == LBV_REQ_NOTE || code == LBV_REQ_COMMAND)
		return LBV_REPLY_NOTHING;
	/* The client learns of these only when workers have let go of the old. */
	session->reply_is_due = code == LBV_REQ_DESTROY || code == LBV_REQ_REREG_MR;
	return session->reply_is_due ? LBV_REPLY_AFTER_GRACE : LBV_REPLY_NOW;
}

enum lbv_outcome
lbv_session_serve(struct lbv_session *session, const void *message, size_t size,
		  const struct lbv_message_fds *fds, struct lbv_session_reply *out)
{
	struct lbv_request request;
	uint32_t code;

	if (size < sizeof(request.head))
		return reject(session, out, "a message is too short");
	memcpy(&request, message, RTE_MIN(size, sizeof(request)));
	code = request.head.code;
	if (request.head.version != LBV_PROTOCOL_VERSION)
		return reject(session, out, "its library is from another release of lbverbs");
	if (code >= LBV_REQ_SERVICE_FIRST) {
		if (session->context != NULL)
			return reject(session, out, "this connection has no such service");
		session->is_cm = true;
		return lbv_cm_serve(session, message, size)
			       ? LBV_REPLY_NOTHING
			       : reject(session, out, "the service cannot go on");
	}
	if (code >= LBV_REQ_COUNT || size != sizeof(request) || session->is_cm)
		return reject(session, out, "a request has an unknown code or the wrong size");
	if (session->gave_command)
		return reject(session, out, "a request came after a command");
	if (session->reply_is_due && code != LBV_REQ_NOTE)
		return reject(session, out, "a request came before the last was answered");
	if (session->context == NULL && code != LBV_REQ_HOLD && code != LBV_REQ_OPEN &&
	    code != LBV_REQ_UPDATE_SYSFS && code != LBV_REQ_COMMAND && code != LBV_REQ_TESTING &&
	    code != LBV_REQ_OPEN_NETLINK)
		return reject(session, out, "a request came before a context was opened");
	return dispatch(session, &request, fds, out);
}

void
lbv_session_finish(struct lbv_session *session, struct lbv_session_reply *out)
{
	lbv_session_reply_init(out, 0);
	out->reply.events_delivered =
		session->event_counts.async + session->event_counts.completion;
	session->reply_is_due = false;
}

void
lbv_session_end(struct lbv_session *session)
{
	while (!LIST_EMPTY(&session->cm_client.channels))
		lbv_cm_channel_destroy(LIST_FIRST(&session->cm_client.channels));
	if (session->context == NULL)
		return;
	LBV_LOG(INFO, core, "%s: the context of pid %d closes", session->device->name,
		session->pid);
	lbv_context_close_begin(session->context);
	session->context = NULL;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <string.h>

#include <ipc/limit.h>

#include "request.h"

void
lbv_session_reply_init(struct lbv_session_reply *answer, int status)
{
	memset(answer, 0, sizeof(*answer));
	answer->reply.head = (struct lbv_reply_head){LBV_PROTOCOL_VERSION, status};
	if (status < 0)
		snprintf(answer->reply.reason, sizeof(answer->reply.reason), "%s",
			 lbv_last_error());
}

/* A handle is the object's source: its type plus one, then 24 bits of index. */
void *
lbv_request_find(const struct lbv_session *session, uint32_t handle, uint32_t types)
{
	uint32_t type = (handle >> 24) - 1;
	void *object = NULL;

	if (type < LBV_OBJECT_CONTEXT && (types >> type & 1) != 0)
		object = lbv_object_find(session->context, type, handle & 0xffffff);
	if (object == NULL)
		(void)lbv_refuse(session->device, EINVAL,
				 "handle %#x names no object of this context that the verb takes",
				 handle);
	return object;
}

int
lbv_request_lacks_fd(const struct lbv_exchange *exchange, int error)
{
	return lbv_refuse(exchange->session->device, error,
			  "the device cannot take or open a descriptor: %s; raise its ulimit -n",
			  strerror(error));
}

int
lbv_request_attach(struct lbv_exchange *exchange, int fd)
{
	if (fd < 0)
		return lbv_request_lacks_fd(exchange, -fd);
	exchange->reply_fds->fd[exchange->reply_fds->count++] = fd;
	return 0;
}

static enum lbv_outcome
reject(struct lbv_session *session, struct lbv_session_reply *answer, const char *fault)
{
	lbv_session_reply_init(answer, lbv_refuse(session->device, EPROTO, "client with pid %d: %s",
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
	 const struct lbv_message_fds *fds, struct lbv_session_reply *answer)
{
	const struct lbv_request_rule *rule = &lbv_request_rules[request->head.code];
	struct lbv_exchange exchange = {
		.session = session,
		.request = request,
		.fds = fds,
		.reply = &answer->reply,
		.reply_fds = &answer->fds,
	};
	int ret = -EINVAL;

	lbv_session_reply_init(answer, 0);
	if (session->context != NULL)
		session->context->queue_memory.error = 0;
	if (rule->types != 0)
		exchange.object = lbv_request_find(session, request->handle, rule->types);
	if (rule->types == 0 || exchange.object != NULL)
		ret = rule->serve(&exchange);
	if (ret < 0) {
		lbv_message_fds_close(&answer->fds);
		lbv_session_reply_init(answer, ret);
		if (session->context != NULL)
			name_limit(&answer->reply, &session->context->queue_memory);
		return LBV_REPLY_NOW;
	}
	if (request->head.code == LBV_REQ_NOTE)
		return LBV_REPLY_NOTHING;
	session->answer_is_due = rule->needs_grace;
	return rule->needs_grace ? LBV_REPLY_AFTER_GRACE : LBV_REPLY_NOW;
}

static enum lbv_outcome
serve_extension(struct lbv_session *session, const void *message, size_t size,
		struct lbv_session_reply *answer)
{
	if (session->extension == NULL || session->context != NULL)
		return reject(session, answer, "this connection has no such service");
	session->extended = true;
	if (!session->extension->serve(session, message, size))
		return reject(session, answer, "the service cannot go on");
	return LBV_REPLY_NOTHING;
}

enum lbv_outcome
lbv_session_serve(struct lbv_session *session, const void *message, size_t size,
		  const struct lbv_message_fds *fds, struct lbv_session_reply *answer)
{
	struct lbv_request request;
	uint32_t code;

	if (size < sizeof(request.head))
		return reject(session, answer, "a message is too short");
	memcpy(&request, message, RTE_MIN(size, sizeof(request)));
	code = request.head.code;
	if (request.head.version != LBV_PROTOCOL_VERSION)
		return reject(session, answer, "its library is from another release of lbverbs");
	if (code >= LBV_REQ_SERVICE_FIRST)
		return serve_extension(session, message, size, answer);
	if (code >= LBV_REQ_COUNT || size != sizeof(request) || session->extended)
		return reject(session, answer, "a request has an unknown code or the wrong size");
	if (session->answer_is_due && code != LBV_REQ_NOTE)
		return reject(session, answer, "a request came before the last was answered");
	if (session->context == NULL && !lbv_request_rules[code].before_open)
		return reject(session, answer, "a request came before a context was opened");
	return dispatch(session, &request, fds, answer);
}

void
lbv_session_finish(struct lbv_session *session, struct lbv_session_reply *answer)
{
	lbv_session_reply_init(answer, 0);
	answer->reply.events_delivered =
		session->event_counts.async + session->event_counts.completion;
	session->answer_is_due = false;
}

void
lbv_session_end(struct lbv_session *session)
{
	if (session->extended)
		session->extension->end(session);
	if (session->context != NULL)
		lbv_context_close_begin(session->context);
	session->context = NULL;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Saying why a verb or a request failed. */

#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>

#include "user.h"

/* Many programs post until the queue is full, as a matter of course. */
#define FULL_QUEUE_PERIOD_NS LBV_NS_PER_S

static __thread char refused_post[LBV_REASON_SIZE];

/* A note that finds the socket full is dropped. */
static void
report(struct lbv_client *client, uint64_t serial, const char *line)
{
	LBV_UNCANCELLABLE;
	struct lbv_request request = LBV_REQUEST(LBV_REQ_NOTE, LBV_NO_HANDLE);
	int saved_errno = errno;

	if (client->explain)
		lbv_say("%s", line);
	request.note.serial = serial;
	snprintf(request.note.text, sizeof(request.note.text), "%s", line);
	if (client->socket >= 0)
		lbv_message_send(client->socket, &request, sizeof(request), NULL, MSG_DONTWAIT);
	errno = saved_errno;
}

int
lbv_client_refuse(struct lbv_client *client, int error, const char *format, ...)
{
	char line[LBV_REASON_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	report(client, 0, line);
	return -error;
}

int
lbv_user_refuse(struct ibv_context *context, int error, const char *format, ...)
{
	char line[LBV_REASON_SIZE];
	struct lbv_client *client;
	int ret = lbv_context_client(context, &client);
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	return ret < 0 ? ret : lbv_client_refuse(client, error, "%s", line);
}

int
lbv_refuse_inherited(struct lbv_client *client)
{
	return lbv_client_refuse(
		client, EINVAL,
		"the object was made before fork and is the parent's; make a new one");
}

void
lbv_explain_queue(struct lbv_provider *provider, uint64_t serial, const char *line)
{
	if (serial != 0)
		report(container_of(provider, struct lbv_client, provider), serial, line);
	else
		snprintf(refused_post, sizeof(refused_post), "%s", line);
}

int
lbv_post_refused(struct lbv_client *client, int ret)
{
	if (refused_post[0] != '\0' &&
	    (ret != -ENOMEM || lbv_is_due(&client->quiet_until_ns, FULL_QUEUE_PERIOD_NS)))
		report(client, 0, refused_post);
	refused_post[0] = '\0';
	return lbv_as_errno(ret);
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "explain.h"

/* Many programs post until the queue is full, as a matter of course. */
#define FULL_QUEUE_PERIOD_NS LBV_NS_PER_S

static __thread char refused_post[LBV_REASON_SIZE];

bool
lbv_explain_is_wanted(void)
{
	const char *value = getenv("LBVERBS_EXPLAIN");

	return value != NULL && strcmp(value, "1") == 0;
}

void
lbv_say(const char *format, ...)
{
	char line[2 * LBV_REASON_SIZE];
	int cancel_state;
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	fprintf(stderr, "lbverbs: %s\n", line);
	pthread_setcancelstate(cancel_state, NULL);
}

/* A note that finds the socket full is dropped. */
static void
report(struct lbv_link *link, uint64_t serial, const char *line)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_NOTE, LBV_NO_HANDLE);
	int saved_errno = errno;
	int cancel_state;

	if (link->explain)
		lbv_say("%s", line);
	request.note.serial = serial;
	snprintf(request.note.text, sizeof(request.note.text), "%s", line);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (link->socket >= 0)
		lbv_message_send(link->socket, &request, sizeof(request), NULL, MSG_DONTWAIT);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
}

int
lbv_refuse(struct lbv_link *link, int error, const char *format, ...)
{
	char line[LBV_REASON_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	report(link, 0, line);
	return -error;
}

int
lbv_refuse_inherited(struct lbv_link *link)
{
	return lbv_refuse(link, EINVAL,
			  "the object was made before fork and is the parent's; make a new one");
}

void
lbv_explain_queue(struct lbv_provider *provider, uint64_t serial, const char *line)
{
	if (serial != 0)
		report(container_of(provider, struct lbv_link, provider), serial, line);
	else
		snprintf(refused_post, sizeof(refused_post), "%s", line);
}

int
lbv_post_refused(struct lbv_link *link, int ret)
{
	if (refused_post[0] != '\0' &&
	    (ret != -ENOMEM || lbv_is_due(&link->quiet_until_ns, FULL_QUEUE_PERIOD_NS)))
		report(link, 0, refused_post);
	refused_post[0] = '\0';
	return lbv_as_errno(ret);
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "error_log.h"
#include "event_pipe.h"

/* Room for an event or two from every object that a context can have. */
#define MAX_BACKLOG (1U << 18)

static int
reopen(int fd, int flags)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	fd = open(path, flags | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

/* Writes of at most PIPE_BUF bytes are all or nothing, so no record is ever split. */
static void
drain_backlog(struct lbv_event_pipe *pipe)
{
	const uint32_t most = PIPE_BUF / sizeof(struct lbv_event);
	uint32_t sent = 0;

	while (sent < pipe->backlog_count) {
		uint32_t count = RTE_MIN(pipe->backlog_count - sent, most);

		if (write(pipe->watch.fd, &pipe->backlog[sent], count * sizeof(struct lbv_event)) <
		    0)
			break;
		sent += count;
	}
	pipe->backlog_count -= sent;
	if (pipe->backlog_count == 0) {
		lbv_control_unwatch(pipe->control, &pipe->watch);
		return;
	}
	memmove(pipe->backlog, &pipe->backlog[sent],
		pipe->backlog_count * sizeof(struct lbv_event));
	lbv_control_watch(pipe->control, &pipe->watch, EPOLLOUT);
}

static void
pipe_has_room(struct lbv_watch *watch)
{
	struct lbv_event_pipe *pipe = container_of(watch, struct lbv_event_pipe, watch);

	lbv_lock(&pipe->lock);
	drain_backlog(pipe);
	lbv_unlock(&pipe->lock);
}

int
lbv_event_pipe_open(struct lbv_event_pipe *pipe, struct lbv_control *control)
{
	int ends[2];
	int ret;

	*pipe = (struct lbv_event_pipe){.watch = {-1, pipe_has_room}, .control = control};
	if (pipe2(ends, O_CLOEXEC) < 0) {
		ret = -errno;
	} else {
		ret = reopen(ends[0], O_RDWR | O_NONBLOCK);
		close(ends[0]);
		close(ends[1]);
	}
	if (ret < 0)
		return lbv_fail(-ret,
				"the device cannot open an event descriptor: %s; it needs /proc "
				"and a higher ulimit -n",
				strerror(-ret));
	pipe->watch.fd = ret;
	return 0;
}

void
lbv_event_pipe_close(struct lbv_event_pipe *pipe)
{
	if (pipe->control != NULL)
		lbv_control_close(pipe->control, &pipe->watch);
	free(pipe->backlog);
}

int
lbv_event_pipe_open_reader(const struct lbv_event_pipe *pipe)
{
	return reopen(pipe->watch.fd, O_RDONLY);
}

static bool
grow_backlog(struct lbv_event_pipe *pipe, uint32_t needed)
{
	uint32_t size = rte_align32pow2(needed);
	struct lbv_event *backlog;

	if (needed <= pipe->backlog_size)
		return true;
	backlog = reallocarray(pipe->backlog, size, sizeof(*backlog));
	if (backlog == NULL)
		return false;
	pipe->backlog = backlog;
	pipe->backlog_size = size;
	return true;
}

bool
lbv_event_pipe_post(struct lbv_event_pipe *pipe, const struct lbv_event *event)
{
	bool kept = true;

	lbv_lock(&pipe->lock);
	if (pipe->backlog_count != 0 || write(pipe->watch.fd, event, sizeof(*event)) < 0) {
		kept = pipe->backlog_count < MAX_BACKLOG &&
		       grow_backlog(pipe, pipe->backlog_count + 1);
		if (kept)
			pipe->backlog[pipe->backlog_count++] = *event;
		if (kept && pipe->backlog_count == 1)
			lbv_control_watch(pipe->control, &pipe->watch, EPOLLOUT);
	}
	lbv_unlock(&pipe->lock);
	return kept;
}

int
lbv_event_pipe_take(struct lbv_event_pipe *pipe, struct lbv_event *event)
{
	ssize_t length;

	lbv_lock(&pipe->lock);
	length = read(pipe->watch.fd, event, sizeof(*event));
	if (pipe->backlog_count != 0)
		drain_backlog(pipe);
	lbv_unlock(&pipe->lock);
	return length == sizeof(*event) ? 0 : lbv_fail(EAGAIN, "there is no event");
}

/* Move what the pipe holds to the front of the backlog. */
static void
take_back(struct lbv_event_pipe *pipe)
{
	const size_t record = sizeof(struct lbv_event);
	uint32_t expected;
	ssize_t length;
	int bytes = 0;

	ioctl(pipe->watch.fd, FIONREAD, &bytes);
	expected = bytes / record;
	if (expected == 0 || !grow_backlog(pipe, pipe->backlog_count + expected))
		return;
	memmove(&pipe->backlog[expected], pipe->backlog, pipe->backlog_count * record);
	/* The client may have read some since. */
	length = read(pipe->watch.fd, pipe->backlog, expected * record);
	length = RTE_MAX(length, 0);
	memmove(&pipe->backlog[length / record], &pipe->backlog[expected],
		pipe->backlog_count * record);
	pipe->backlog_count += length / record;
}

uint32_t
lbv_event_pipe_purge(struct lbv_event_pipe *pipe, uint32_t source)
{
	uint32_t kept = 0;
	uint32_t removed;

	lbv_lock(&pipe->lock);
	take_back(pipe);
	for (uint32_t i = 0; i < pipe->backlog_count; i++)
		if (pipe->backlog[i].source != source)
			pipe->backlog[kept++] = pipe->backlog[i];
	removed = pipe->backlog_count - kept;
	pipe->backlog_count = kept;
	drain_backlog(pipe);
	lbv_unlock(&pipe->lock);
	return removed;
}

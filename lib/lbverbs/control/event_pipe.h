/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_CONTROL_EVENT_PIPE_H
#define LBV_CONTROL_EVENT_PIPE_H

/**
 * @file
 * Delivers struct lbv_event records through a pipe, without ever blocking the sender. What does
 * not fit waits in a backlog that control drains.
 *
 * The device holds one descriptor, open for reading and writing: so a write never raises SIGPIPE,
 * unread events can be taken back, and a client's reader sees end of file when the device dies.
 */

#include <stdbool.h>

#include <abi/shared.h>
#include <ipc/lock.h>

#include "control.h"

struct lbv_event_pipe {
	struct lbv_watch watch;
	struct lbv_control *control;
	struct lbv_lock lock; /**< Guards the backlog and the order of writes. */
	struct lbv_event *backlog;
	uint32_t backlog_count;
	uint32_t backlog_size;
};

/** On failure the pipe can still be closed. */
int lbv_event_pipe_open(struct lbv_event_pipe *pipe, struct lbv_control *control);
void lbv_event_pipe_close(struct lbv_event_pipe *pipe);

/** A new blocking descriptor for a client to read, or a negative errno. The caller closes it. */
int lbv_event_pipe_open_reader(const struct lbv_event_pipe *pipe);

/** Returns false if the event was lost since the backlog is full too. Thread-safe. */
bool lbv_event_pipe_post(struct lbv_event_pipe *pipe, const struct lbv_event *event);

/** Take the next event, or give -EAGAIN. Thread-safe. */
int lbv_event_pipe_take(struct lbv_event_pipe *pipe, struct lbv_event *event);

/** Remove the unread events of one source, and return how many there were. Control only. */
uint32_t lbv_event_pipe_purge(struct lbv_event_pipe *pipe, uint32_t source);

#endif /* LBV_CONTROL_EVENT_PIPE_H */

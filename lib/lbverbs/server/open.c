/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Opening a context on a client's address space. */

#include <fcntl.h>
#include <unistd.h>

#include "log_types.h"
#include "session.h"

static int
duplicate(int fd)
{
	fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? -errno : fd;
}

static bool
shows_token(int mem_fd, const struct lbv_open_request *open)
{
	uint64_t seen;

	return pread(mem_fd, &seen, sizeof(seen), (off_t)(open->guard + LBV_GUARD_TOKEN_OFFSET)) ==
		       sizeof(seen) &&
	       seen == open->token;
}

/* A descriptor that does not show the client's memory is left out. False if one is lacking. */
static bool
take_descriptors(const struct lbv_open_request *open, const struct lbv_message_fds *fds,
		 struct lbv_space *space)
{
	bool with_memory = (open->flags & LBV_OPEN_WITH_MEMORY) != 0;
	bool with_pages = (open->flags & LBV_OPEN_WITH_PAGES) != 0;
	bool enough = fds->count == (unsigned int)(with_memory + with_pages);

	if (enough && with_memory && shows_token(fds->fd[0], open)) {
		space->mem_fd = fcntl(fds->fd[0], F_DUPFD_CLOEXEC, 0);
		enough = space->mem_fd >= 0;
	}
	if (enough && with_pages) {
		space->moved_fd = fcntl(fds->fd[with_memory], F_DUPFD_CLOEXEC, 0);
		enough = space->moved_fd >= 0;
	}
	return enough;
}

static int
choose_copy(struct lbv_device *device, const struct lbv_open_request *open, struct lbv_space *space)
{
	if (lbv_space_probe(space, open->token) == 0)
		return 0;
	if ((open->flags & LBV_OPEN_MAY_FALL_BACK) == 0)
		return lbv_fail(EPERM, "open a context: process_vm_readv() is refused");
	if (space->mem_fd < 0)
		return lbv_refuse(device, EPERM,
				  "open a context: the device cannot reach the memory of pid %d; "
				  "mount /proc, and let the program stay dumpable",
				  space->pid);
	space->use_mem_fd = true;
	return 0;
}

static int
describe(const struct lbv_session *session, const struct lbv_context *context,
	 struct lbv_session_reply *out)
{
	/* In the order of enum lbv_open_fd. */
	int ret = lbv_session_attach(session, out, duplicate(context->queue_memory.arena.fd));

	if (ret == 0)
		ret = lbv_session_attach(session, out,
					 duplicate(session->device->engine->board_fd));
	if (ret == 0)
		ret = lbv_session_attach(session, out,
					 lbv_event_pipe_open_reader(&context->events));
	out->reply.open = context->layout;
	return ret;
}

int
lbv_session_open(struct lbv_session *session, const struct lbv_open_request *open,
		 const struct lbv_message_fds *fds, struct lbv_session_reply *out)
{
	struct lbv_space space = {
		.is_client = true,
		.pid = session->pid,
		.guard = open->guard,
		.mem_fd = -1,
		.moved_fd = -1,
		.socket_fd = session->socket,
	};
	struct lbv_context *context;
	struct lbv_device *device;
	int ret;

	if (session->context != NULL)
		return lbv_refuse(session->device, EINVAL,
				  "open a context: this connection has one already");
	ret = lbv_session_find_device(session, open->device, &device);
	if (ret < 0)
		return ret;
	session->device = device;
	ret = take_descriptors(open, fds, &space) ? choose_copy(device, open, &space)
						  : lbv_session_lacks_fd(session, EMFILE);
	if (ret < 0) {
		lbv_space_close(&space);
		return ret;
	}
	ret = lbv_context_open_client(device, &space, &context);
	if (ret < 0)
		return ret;
	ret = describe(session, context, out);
	if (ret < 0) {
		lbv_context_close_begin(context);
		return ret;
	}
	session->context = context;
	LBV_LOG(INFO, core, "%s: pid %d opens a context; its memory is reached by %s", device->name,
		session->pid, space.use_mem_fd ? "/proc/PID/mem" : "process_vm_readv()");
	return 0;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rte_string_fns.h>

#include <ipc/message.h>

#include "log.h"
#include "loop.h"
#include "remote.h"

/* Each holds a descriptor, so the limit on those bounds the queue. */
struct pending {
	STAILQ_ENTRY(pending) link;
	int socket;
	char line[RTE_SIZEOF_FIELD(struct lbv_request, command)];
};

static struct console *served;
static STAILQ_HEAD(, pending) queue = STAILQ_HEAD_INITIALIZER(queue);
/* A semaphore that counts the queue. */
static int queued = LOOP_NO_FD;

static void
refuse(int socket, int error)
{
	struct lbv_reply reply = {.head = {LBV_PROTOCOL_VERSION, -error}, .reason = ""};

	snprintf(reply.reason, sizeof(reply.reason),
		 "the engine has no room for the answer: %s; raise its ulimit", strerror(error));
	lbv_message_send(socket, &reply, sizeof(reply), NULL, MSG_DONTWAIT);
}

/* A command may take turns of control, so it cannot run in this one. */
static void
enqueue(const char *line, int socket, void *arg __rte_unused)
{
	struct pending *pending = malloc(sizeof(*pending));

	if (pending == NULL) {
		refuse(socket, ENOMEM);
		close(socket);
		return;
	}
	pending->socket = socket;
	strlcpy(pending->line, line, sizeof(pending->line));
	STAILQ_INSERT_TAIL(&queue, pending, link);
	eventfd_write(queued, 1);
}

static void
drop_oldest(void)
{
	struct pending *oldest = STAILQ_FIRST(&queue);

	STAILQ_REMOVE_HEAD(&queue, link);
	close(oldest->socket);
	free(oldest);
}

static FILE *
open_file(void)
{
	int fd = memfd_create("lbverbs-ctl", MFD_CLOEXEC);
	FILE *file = fd >= 0 ? fdopen(fd, "w") : NULL;

	if (file == NULL && fd >= 0)
		close(fd);
	return file;
}

static void
execute(struct pending *pending, FILE *out, FILE *errors)
{
	struct lbv_reply reply = {.head = {LBV_PROTOCOL_VERSION}, .reason = ""};
	const struct lbv_message_fds files = {
		LBV_COMMAND_FD_COUNT,
		{[LBV_COMMAND_FD_OUTPUT] = fileno(out), [LBV_COMMAND_FD_ERRORS] = fileno(errors)},
	};

	served->out = out;
	served->pause_ms = &reply.command.pause_ms;
	log_divert(errors);
	reply.command.status = console_execute(served, pending->line);
	log_divert(NULL);
	served->pause_ms = NULL;
	served->out = stdout;
	if (fflush(out) != 0 || fflush(errors) != 0 || ferror(out))
		refuse(pending->socket, errno);
	else
		lbv_message_send(pending->socket, &reply, sizeof(reply), &files, MSG_DONTWAIT);
}

static void
run_oldest(void *arg __rte_unused)
{
	FILE *out = open_file(), *errors = out != NULL ? open_file() : NULL;
	struct pending *oldest = STAILQ_FIRST(&queue);
	eventfd_t one;

	if (errors == NULL)
		refuse(oldest->socket, errno);
	eventfd_read(queued, &one);
	if (errors != NULL) {
		loop_unwatch(queued);
		execute(oldest, out, errors);
		loop_watch(queued, run_oldest, NULL);
		fclose(errors);
	}
	if (out != NULL)
		fclose(out);
	drop_oldest();
	if (served->done)
		loop_quit();
}

int
remote_start(struct console *console)
{
	if (console->node->socket[0] == '\0')
		return 0;
	queued = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
	if (queued < 0)
		return log_error(EMFILE, "cannot make descriptors: %s; raise ulimit -n",
				 strerror(errno));
	served = console;
	loop_watch(queued, run_oldest, NULL);
	lbv_device_take_commands(console->node->device, enqueue, NULL);
	return 0;
}

void
remote_stop(void)
{
	if (served == NULL)
		return;
	lbv_device_take_commands(served->node->device, NULL, NULL);
	loop_unwatch(queued);
	close(queued);
	while (!STAILQ_EMPTY(&queue))
		drop_oldest();
	served = NULL;
}

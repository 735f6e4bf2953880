/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rte_bitops.h>

#include <ibverbs/memory/guard.h>
#include <ibverbs/memory/registration.h>
#include <ipc/limit.h>
#include <ipc/socket_path.h>
#include <provider/staging.h>

#include "explain.h"
#include "link.h"

pthread_mutex_t lbv_objects_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t lbv_objects_changed = PTHREAD_COND_INITIALIZER;

static pthread_mutex_t links_lock = PTHREAD_MUTEX_INITIALIZER;
/* Under lbv_objects_lock. */
static LIST_HEAD(, lbv_link) links;

static void
close_descriptors(struct lbv_link *link)
{
	if (link->socket >= 0)
		close(link->socket);
	link->socket = -1;
	if (link->arena.fd >= 0)
		close(link->arena.fd);
	link->arena.fd = -1;
}

static void
before_fork(void)
{
	pthread_mutex_lock(&links_lock);
	pthread_mutex_lock(&lbv_objects_lock);
}

static void
after_fork(void)
{
	pthread_mutex_unlock(&lbv_objects_lock);
	pthread_mutex_unlock(&links_lock);
}

static void
after_fork_in_child(void)
{
	struct lbv_link *link;

	LIST_FOREACH(link, &links, in_process) {
		close_descriptors(link);
		link->inherited = true;
	}
	pthread_cond_init(&lbv_objects_changed, NULL);
	after_fork();
}

static void
watch_fork(void)
{
	pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

static int
lock_uncancellable(pthread_mutex_t *lock)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(lock);
	return cancel_state;
}

static void
unlock_uncancellable(pthread_mutex_t *lock, int cancel_state)
{
	pthread_mutex_unlock(lock);
	pthread_setcancelstate(cancel_state, NULL);
}

int
lbv_links_lock(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_fork);
	return lock_uncancellable(&links_lock);
}

void
lbv_links_unlock(int cancel_state)
{
	unlock_uncancellable(&links_lock, cancel_state);
}

static int
connect_device(void)
{
	char path[PATH_MAX] = "";
	int ret = lbv_socket_path(path, sizeof(path));

	if (ret == 0)
		ret = lbv_connect(path);
	if (ret == -ENOENT || ret == -ECONNREFUSED)
		lbv_say("no device listens at %s; run the program under lbverbs-run", path);
	else if (ret == -EACCES)
		lbv_say("the device at %s is another user's; use lbverbs-run --private", path);
	else if (ret < 0)
		lbv_say("cannot reach the device at %s: %s%s", path, strerror(-ret),
			lbv_limit_advice(-ret).text);
	return ret;
}

int
lbv_link_probe(struct lbv_hold_reply *device)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_HOLD, LBV_NO_HANDLE);
	struct lbv_reply reply;
	int fd = connect_device();
	int ret;

	if (fd < 0)
		return fd;
	ret = lbv_call(fd, &request, NULL, &reply, NULL);
	close(fd);
	if (ret < 0)
		lbv_say("%s", reply.reason);
	else
		*device = reply.hold;
	return ret;
}

static int
lack_resource(int error)
{
	lbv_say("cannot open the device: %s%s", strerror(error), lbv_limit_advice(error).text);
	return -error;
}

/* The device starts each copy on this page, so none can land in a later owner of the pid. */
static int
map_guard(struct lbv_link *link)
{
	uint64_t random[2];
	void *page;

	if (TEMP_FAILURE_RETRY(getrandom(random, sizeof(random), 0)) < 0)
		return -ENOSYS;
	/* The kernel leaves AT_RANDOM's bytes on the main thread's stack. */
	page = (void *)lbv_guard_address(getauxval(AT_RANDOM), getpagesize(), random[0]);
	page = mmap(page, sizeof(*link->guard), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		    -1, 0);
	if (page == MAP_FAILED)
		return lack_resource(ENOMEM);
	madvise(page, sizeof(*link->guard), MADV_DONTFORK);
	link->guard = page;
	link->guard->token = random[1];
	return 0;
}

/* /proc/self has no memory once the main thread has ended. */
static int
open_memory(void)
{
	return open("/proc/thread-self/mem", O_RDWR | O_CLOEXEC);
}

/*
 * Yama has one slot for a tracer, which UCX also uses, so it is taken only when needed. And a
 * change of user has closed the program's memory even to itself, until it is dumpable again.
 */
static void
let_device_copy(int socket, int *memory)
{
	struct ucred device;
	socklen_t size = sizeof(device);

	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &device, &size) < 0)
		return;
	if (device.pid > 0)
		prctl(PR_SET_PTRACER, device.pid, 0, 0, 0);
	if (*memory < 0 && device.uid != geteuid() && prctl(PR_GET_DUMPABLE, 0, 0, 0, 0) != 1) {
		prctl(PR_SET_DUMPABLE, 1, 0, 0, 0);
		*memory = open_memory();
		prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
	}
}

static int
call_open(struct lbv_link *link, int memory, uint32_t flags, struct lbv_reply *reply,
	  struct lbv_message_fds *received)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_OPEN, LBV_NO_HANDLE);
	struct lbv_message_fds sent = {0};
	int pages = lbv_registration_file();

	request.open.guard = (uintptr_t)link->guard;
	request.open.token = link->guard->token;
	request.open.flags = flags;
	if (memory >= 0) {
		request.open.flags |= LBV_OPEN_WITH_MEMORY;
		sent.fd[sent.count++] = memory;
	}
	if (pages >= 0) {
		request.open.flags |= LBV_OPEN_WITH_PAGES;
		sent.fd[sent.count++] = pages;
	}
	return lbv_call(link->socket, &request, &sent, reply, received);
}

static int
request_context(struct lbv_link *link, struct lbv_reply *reply, struct lbv_message_fds *received)
{
	int memory = open_memory();
	int ret = call_open(link, memory, 0, reply, received);

	if (ret == -EPERM) {
		let_device_copy(link->socket, &memory);
		ret = call_open(link, memory, LBV_OPEN_MAY_FALL_BACK, reply, received);
	}
	if (memory >= 0)
		close(memory);
	if (ret < 0)
		lbv_say("%s", reply->reason);
	return ret == -EPIPE ? -EIO : ret;
}

static bool
staging_is_wanted(void)
{
	const char *setting = getenv("LBVERBS_STAGING");

	return setting == NULL || strcmp(setting, "0") != 0;
}

static int
open_context(struct lbv_link *link)
{
	struct lbv_message_fds fds;
	struct lbv_reply reply;
	int ret = request_context(link, &reply, &fds);

	if (ret < 0)
		return ret;
	if (fds.count != LBV_OPEN_FD_COUNT) {
		lbv_message_fds_close(&fds);
		return lack_resource(EMFILE);
	}
	link->arena.fd = fds.fd[LBV_OPEN_FD_ARENA];
	link->events_fd = fds.fd[LBV_OPEN_FD_EVENTS];
	link->board = lbv_wake_board_map(fds.fd[LBV_OPEN_FD_WAKE_BOARD]);
	close(fds.fd[LBV_OPEN_FD_WAKE_BOARD]);
	ret = link->board == NULL ? -ENOMEM
				  : lbv_provider_attach(&link->provider, &link->arena, link->board,
							&reply.open);
	if (ret < 0) {
		close(link->events_fd);
		return lack_resource(-ret);
	}
	if (staging_is_wanted())
		lbv_staging_start(&link->provider, &reply.open);
	return 0;
}

static void
free_link(struct lbv_link *link)
{
	lbv_provider_detach(&link->provider);
	/* In a forked child, something else may have these addresses by now. */
	if (!link->inherited) {
		lbv_arena_close(&link->arena);
		if (link->board != NULL)
			lbv_wake_board_unmap(link->board);
		if (link->guard != NULL)
			munmap(link->guard, sizeof(*link->guard));
	}
	free(link);
}

int
lbv_link_open(struct lbv_link **result)
{
	struct lbv_link *link = malloc(sizeof(*link));
	int ret;

	if (link == NULL)
		return -ENOMEM;
	*link = (struct lbv_link){
		.provider.explain = lbv_explain_queue,
		.explain = lbv_explain_is_wanted(),
		.call_lock = PTHREAD_MUTEX_INITIALIZER,
		.socket = connect_device(),
		.arena.fd = -1,
		.references = 1,
	};
	ret = link->socket < 0 ? link->socket : map_guard(link);
	if (ret == 0)
		ret = open_context(link);
	if (ret < 0) {
		close_descriptors(link);
		free_link(link);
		return ret == -ENOENT || ret == -ECONNREFUSED ? -ENODEV : ret;
	}
	pthread_mutex_lock(&lbv_objects_lock);
	LIST_INSERT_HEAD(&links, link, in_process);
	pthread_mutex_unlock(&lbv_objects_lock);
	*result = link;
	return 0;
}

/* Returns whether the link was up. */
static bool
take_down(struct lbv_link *link, bool closing)
{
	bool was_up;

	pthread_mutex_lock(&lbv_objects_lock);
	was_up = !link->down;
	link->down = true;
	link->closed |= closing;
	lbv_provider_orphan(&link->provider);
	pthread_cond_broadcast(&lbv_objects_changed);
	pthread_mutex_unlock(&lbv_objects_lock);
	return was_up;
}

void
lbv_link_lose_device(struct lbv_link *link)
{
	if (take_down(link, false) && link->explain)
		lbv_say("the device has ended, or has cut this context off; its requests are "
			"flushed");
}

void
lbv_link_close(struct lbv_link *link)
{
	char byte;

	if (link->inherited)
		return;
	take_down(link, true);
	pthread_mutex_lock(&link->call_lock);
	shutdown(link->socket, SHUT_WR);
	while (TEMP_FAILURE_RETRY(recv(link->socket, &byte, sizeof(byte), 0)) > 0)
		;
	close_descriptors(link);
	pthread_mutex_unlock(&link->call_lock);
}

void
lbv_link_get(struct lbv_link *link)
{
	pthread_mutex_lock(&lbv_objects_lock);
	link->references++;
	pthread_mutex_unlock(&lbv_objects_lock);
}

void
lbv_link_put(struct lbv_link *link)
{
	bool last;

	pthread_mutex_lock(&lbv_objects_lock);
	last = --link->references == 0;
	if (last)
		LIST_REMOVE(link, in_process);
	pthread_mutex_unlock(&lbv_objects_lock);
	/* Outside the lock: a library that hooks munmap() may deregister memory from there. */
	if (last)
		free_link(link);
}

/* No change to the program helps against a limit of the host, so the first is always told. */
static bool
is_first_limit(const char *reason)
{
	static bool told; /* Any thread; relaxed. */

	return strstr(reason, LBV_LIMIT_COMMAND) != NULL &&
	       !__atomic_exchange_n(&told, true, __ATOMIC_RELAXED);
}

int
lbv_link_call_fds(struct lbv_link *link, struct lbv_request *request,
		  const struct lbv_message_fds *sent, struct lbv_reply *reply,
		  struct lbv_message_fds *received)
{
	int cancel_state;
	int ret = -EPIPE;

	if (link->inherited)
		return lbv_refuse_inherited(link);
	cancel_state = lock_uncancellable(&link->call_lock);
	if (link->socket >= 0)
		ret = lbv_call(link->socket, request, sent, reply, received);
	unlock_uncancellable(&link->call_lock, cancel_state);
	if (ret == -EPIPE) {
		lbv_link_lose_device(link);
		return -EIO;
	}
	/* Neither an empty GID slot nor a resize that is to be repeated is a refusal. */
	if (ret < 0 && ret != -ENODATA && ret != -EAGAIN &&
	    (link->explain || is_first_limit(reply->reason)))
		lbv_say("%s", reply->reason);
	return ret;
}

int
lbv_link_resize(struct lbv_link *link, struct lbv_request *request, struct lbv_reply *reply)
{
	for (;;) {
		uint64_t start;
		int ret;

		request->unmapped = lbv_arena_unmapped(&link->arena);
		ret = lbv_link_call(link, request, reply);
		if (ret != -EAGAIN)
			return ret;
		start = lbv_arena_segment_start(rte_bsf32(request->unmapped));
		if (lbv_arena_at(&link->arena, start) == NULL)
			return lbv_refuse(link, ENOMEM, "resize a queue: cannot map its memory%s",
					  lbv_limit_advice(ENOMEM).text);
	}
}

void
lbv_link_check(struct lbv_link *link)
{
	struct pollfd socket = {.fd = link->socket, .events = POLLRDHUP};
	int saved_errno = errno;
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (poll(&socket, 1, 0) > 0)
		lbv_link_lose_device(link);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
}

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

#include "client.h"

/* Linux waits as long. */
#define NEIGHBOUR_TIMEOUT_NS LBV_NS_PER_S
#define NEIGHBOUR_PERIOD_US 1000

pthread_mutex_t lbv_clients_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t lbv_objects_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t lbv_objects_changed = PTHREAD_COND_INITIALIZER;

/* Under lbv_objects_lock. */
static LIST_HEAD(, lbv_client) clients;

static void
close_descriptors(struct lbv_client *client)
{
	if (client->socket >= 0)
		close(client->socket);
	client->socket = -1;
	if (client->arena.fd >= 0)
		close(client->arena.fd);
	client->arena.fd = -1;
}

static void
before_fork(void)
{
	pthread_mutex_lock(&lbv_clients_lock);
	pthread_mutex_lock(&lbv_objects_lock);
}

static void
after_fork(void)
{
	pthread_mutex_unlock(&lbv_objects_lock);
	pthread_mutex_unlock(&lbv_clients_lock);
}

static void
after_fork_in_child(void)
{
	struct lbv_client *client;

	LIST_FOREACH(client, &clients, in_process) {
		close_descriptors(client);
		client->inherited = true;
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
lbv_client_probe(struct lbv_listing listings[LBV_MAX_DEVICES])
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct lbv_request request = LBV_REQUEST(LBV_REQ_HOLD, LBV_NO_HANDLE);
	struct lbv_reply reply;
	int fd, ret;

	pthread_once(&once, watch_fork);
	LBV_LOCKED(&lbv_clients_lock);
	fd = connect_device();
	if (fd < 0)
		return fd;
	while ((ret = lbv_call(fd, &request, NULL, &reply, NULL)) == 0) {
		memcpy(listings[request.index].name, reply.hold.name, LBV_NAME_SIZE);
		listings[request.index++].guid = reply.hold.node_guid;
		if (request.index >= RTE_MIN(reply.hold.nb_devices, (uint32_t)LBV_MAX_DEVICES))
			break;
	}
	close(fd);
	if (ret < 0)
		lbv_say("%s", reply.reason);
	return ret < 0 ? ret : (int)request.index;
}

static int
lack_resource(int error)
{
	lbv_say("cannot open the device: %s%s", strerror(error), lbv_limit_advice(error).text);
	return -error;
}

/* The device starts each copy on this page, so none can land in a later owner of the pid. */
static int
map_guard(struct lbv_client *client)
{
	uint64_t random[2];
	void *page;

	if (TEMP_FAILURE_RETRY(getrandom(random, sizeof(random), 0)) < 0)
		return -ENOSYS;
	/* The kernel leaves AT_RANDOM's bytes on the main thread's stack. */
	page = (void *)lbv_guard_address(getauxval(AT_RANDOM), getpagesize(), random[0]);
	page = mmap(page, sizeof(*client->guard), PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page == MAP_FAILED)
		return lack_resource(ENOMEM);
	madvise(page, sizeof(*client->guard), MADV_DONTFORK);
	client->guard = page;
	client->guard->token = random[1];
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
call_open(struct lbv_client *client, int memory, uint32_t flags, struct lbv_reply *reply,
	  struct lbv_message_fds *received)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_OPEN, LBV_NO_HANDLE);
	struct lbv_message_fds sent = {0};
	int pages = lbv_registration_file();

	request.open.guard = (uintptr_t)client->guard;
	request.open.token = client->guard->token;
	request.open.flags = flags;
	request.open.device = client->device;
	if (memory >= 0) {
		request.open.flags |= LBV_OPEN_WITH_MEMORY;
		sent.fd[sent.count++] = memory;
	}
	if (pages >= 0) {
		request.open.flags |= LBV_OPEN_WITH_PAGES;
		sent.fd[sent.count++] = pages;
	}
	return lbv_call(client->socket, &request, &sent, reply, received);
}

static int
request_context(struct lbv_client *client, struct lbv_reply *reply,
		struct lbv_message_fds *received)
{
	int memory = open_memory();
	int ret = call_open(client, memory, 0, reply, received);

	if (ret == -EPERM) {
		let_device_copy(client->socket, &memory);
		ret = call_open(client, memory, LBV_OPEN_MAY_FALL_BACK, reply, received);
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
open_context(struct lbv_client *client)
{
	struct lbv_message_fds fds;
	struct lbv_reply reply;
	int ret = request_context(client, &reply, &fds);

	if (ret < 0)
		return ret;
	if (fds.count != LBV_OPEN_FD_COUNT) {
		lbv_message_fds_close(&fds);
		return lack_resource(EMFILE);
	}
	client->arena.fd = fds.fd[LBV_OPEN_FD_ARENA];
	client->events_fd = fds.fd[LBV_OPEN_FD_EVENTS];
	client->board = lbv_wake_board_map(fds.fd[LBV_OPEN_FD_WAKE_BOARD]);
	close(fds.fd[LBV_OPEN_FD_WAKE_BOARD]);
	ret = client->board == NULL ? -ENOMEM
				    : lbv_provider_attach(&client->provider, &client->arena,
							  client->board, &reply.open);
	if (ret < 0) {
		close(client->events_fd);
		return lack_resource(-ret);
	}
	if (staging_is_wanted())
		lbv_staging_start(&client->provider, &reply.open);
	return 0;
}

static void
free_client(struct lbv_client *client)
{
	lbv_provider_detach(&client->provider);
	/* In a forked child, something else may have these addresses by now. */
	if (!client->inherited) {
		lbv_arena_close(&client->arena);
		if (client->board != NULL)
			lbv_wake_board_unmap(client->board);
		if (client->guard != NULL)
			munmap(client->guard, sizeof(*client->guard));
	}
	free(client);
}

int
lbv_client_open(uint32_t device, struct lbv_client **result)
{
	struct lbv_client *client = malloc(sizeof(*client));
	int ret;

	if (client == NULL)
		return -ENOMEM;
	*client = (struct lbv_client){
		.provider.explain = lbv_explain_queue,
		.explain = lbv_explain_is_wanted(),
		.call_lock = PTHREAD_MUTEX_INITIALIZER,
		.device = device,
		.socket = connect_device(),
		.arena.fd = -1,
		.references = 1,
	};
	ret = client->socket < 0 ? client->socket : map_guard(client);
	if (ret == 0)
		ret = open_context(client);
	if (ret < 0) {
		close_descriptors(client);
		free_client(client);
		return ret == -ENOENT || ret == -ECONNREFUSED ? -ENODEV : ret;
	}
	pthread_mutex_lock(&lbv_objects_lock);
	LIST_INSERT_HEAD(&clients, client, in_process);
	pthread_mutex_unlock(&lbv_objects_lock);
	*result = client;
	return 0;
}

/* Returns whether the client was up. */
static bool
take_down(struct lbv_client *client, bool closing)
{
	LBV_LOCKED(&lbv_objects_lock);
	bool was_up = !client->down;

	client->down = true;
	client->closed |= closing;
	lbv_provider_orphan(&client->provider);
	pthread_cond_broadcast(&lbv_objects_changed);
	return was_up;
}

void
lbv_client_lose_device(struct lbv_client *client)
{
	if (take_down(client, false) && client->explain)
		lbv_say("the device has ended, or has cut this context off; its requests are "
			"flushed");
}

void
lbv_client_close(struct lbv_client *client)
{
	char byte;

	if (client->inherited)
		return;
	take_down(client, true);
	pthread_mutex_lock(&client->call_lock);
	shutdown(client->socket, SHUT_WR);
	while (TEMP_FAILURE_RETRY(recv(client->socket, &byte, sizeof(byte), 0)) > 0)
		;
	close_descriptors(client);
	pthread_mutex_unlock(&client->call_lock);
}

void
lbv_client_get(struct lbv_client *client)
{
	pthread_mutex_lock(&lbv_objects_lock);
	client->references++;
	pthread_mutex_unlock(&lbv_objects_lock);
}

void
lbv_client_put(struct lbv_client *client)
{
	bool last;

	pthread_mutex_lock(&lbv_objects_lock);
	last = --client->references == 0;
	if (last)
		LIST_REMOVE(client, in_process);
	pthread_mutex_unlock(&lbv_objects_lock);
	/* Outside the lock: a library that hooks munmap() may deregister memory from there. */
	if (last)
		free_client(client);
}

/* No change to the program helps against a limit of the host, so the first is always told. */
static bool
is_first_limit(const char *reason)
{
	static bool told; /* Any thread; relaxed. */

	return strstr(reason, LBV_LIMIT_COMMAND) != NULL &&
	       !__atomic_exchange_n(&told, true, __ATOMIC_RELAXED);
}

/* Neither an empty GID slot nor a resize that is to be repeated is a refusal. */
static bool
is_refusal(const struct lbv_request *request, int ret)
{
	return ret < 0 && ret != -EAGAIN &&
	       (ret != -ENODATA || request->head.code != LBV_REQ_QUERY_GID);
}

/* Control never waits, so the request is repeated while the device looks for a neighbour. */
static int
call_patiently(struct lbv_client *client, struct lbv_request *request,
	       const struct lbv_message_fds *sent, struct lbv_reply *reply,
	       struct lbv_message_fds *received)
{
	const uint64_t deadline = lbv_clock_ns(CLOCK_MONOTONIC) + NEIGHBOUR_TIMEOUT_NS;

	for (bool is_last = false;; usleep(NEIGHBOUR_PERIOD_US)) {
		int ret = -EPIPE;

		pthread_mutex_lock(&client->call_lock);
		if (client->socket >= 0)
			ret = lbv_call(client->socket, request, sent, reply, received);
		pthread_mutex_unlock(&client->call_lock);
		if (ret != -EINPROGRESS || is_last)
			return ret;
		is_last = lbv_clock_ns(CLOCK_MONOTONIC) >= deadline;
	}
}

int
lbv_client_call_fds(struct lbv_client *client, struct lbv_request *request,
		    const struct lbv_message_fds *sent, struct lbv_reply *reply,
		    struct lbv_message_fds *received)
{
	LBV_UNCANCELLABLE;
	struct lbv_reply unwanted;
	int ret;

	if (client->inherited)
		return lbv_refuse_inherited(client);
	if (reply == NULL)
		reply = &unwanted;
	ret = call_patiently(client, request, sent, reply, received);
	if (ret == -EINPROGRESS)
		return lbv_client_refuse(client, ETIMEDOUT, "%s", reply->reason);
	if (ret == -EPIPE) {
		lbv_client_lose_device(client);
		return -EIO;
	}
	if (is_refusal(request, ret) && (client->explain || is_first_limit(reply->reason)))
		lbv_say("%s", reply->reason);
	return ret;
}

int
lbv_client_call(struct lbv_client *client, struct lbv_request *request, struct lbv_reply *reply)
{
	return lbv_client_call_fds(client, request, NULL, reply, NULL);
}

int
lbv_client_resize(struct lbv_client *client, struct lbv_request *request, struct lbv_reply *reply)
{
	for (;;) {
		uint64_t start;
		int ret;

		request->unmapped = lbv_arena_unmapped(&client->arena);
		ret = lbv_client_call(client, request, reply);
		if (ret != -EAGAIN)
			return ret;
		start = lbv_arena_segment_start(rte_bsf32(request->unmapped));
		if (lbv_arena_at(&client->arena, start) == NULL)
			return lbv_client_refuse(client, ENOMEM,
						 "resize a queue: cannot map its memory%s",
						 lbv_limit_advice(ENOMEM).text);
	}
}

void
lbv_client_check(struct lbv_client *client)
{
	LBV_UNCANCELLABLE;
	struct pollfd socket = {.fd = client->socket, .events = POLLRDHUP};
	int saved_errno = errno;

	if (poll(&socket, 1, 0) > 0)
		lbv_client_lose_device(client);
	errno = saved_errno;
}

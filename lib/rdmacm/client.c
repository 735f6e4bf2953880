/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include <ipc/socket_path.h>

#include "client.h"

struct lbv_cma_client lbv_cma = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.acknowledged = PTHREAD_COND_INITIALIZER,
	.socket = -1,
};

/* Whatever another thread was changing belongs to the old generation, so fork need not wait. */
static void
after_fork_in_child(void)
{
	pthread_mutex_init(&lbv_cma.lock, NULL);
	pthread_cond_init(&lbv_cma.acknowledged, NULL);
	if (lbv_cma.socket >= 0)
		close(lbv_cma.socket);
	lbv_cma.socket = -1;
	lbv_cma.generation++;
}

static void __attribute__((constructor)) watch_fork(void)
{
	pthread_atfork(NULL, NULL, after_fork_in_child);
}

static int
open_context(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	int ret = -ENODEV;

	if (list == NULL)
		return -errno;
	if (list[0] != NULL) {
		lbv_cma.verbs = ibv_open_device(list[0]);
		ret = lbv_cma.verbs != NULL ? 0 : -errno;
	}
	ibv_free_device_list(list);
	return ret;
}

int
lbv_cma_open_device(void)
{
	struct ibv_device_attr attr;
	int ret;

	if (lbv_cma.pd != NULL)
		return 0;
	ret = lbv_cma.verbs != NULL ? 0 : open_context();
	if (ret == 0)
		ret = -ibv_query_device(lbv_cma.verbs, &attr);
	if (ret != 0)
		return ret;
	lbv_cma.context_start = container_of(lbv_cma.verbs, struct verbs_context, context);
	lbv_cma.max_rd_atomic = attr.max_qp_rd_atom;
	lbv_cma.pd = ibv_alloc_pd(lbv_cma.verbs);
	return lbv_cma.pd != NULL ? 0 : -errno;
}

static int
connect_device(void)
{
	char path[PATH_MAX];
	int ret = lbv_cma_open_device();

	if (ret == 0)
		ret = lbv_socket_path(path, sizeof(path));
	if (ret == 0)
		ret = lbv_connect(path);
	if (ret < 0)
		return ret == -ENOENT || ret == -ECONNREFUSED ? -ENODEV : ret;
	lbv_cma.socket = ret;
	return 0;
}

static int
lose_device(void)
{
	if (!lbv_cma.device_is_gone)
		lbv_cma_explain("the device has ended; every id gets RDMA_CM_EVENT_DEVICE_REMOVAL");
	lbv_cma.device_is_gone = true;
	return -ENODEV;
}

/* A device that turns a connection away says why in a message of another size, and hangs up. */
static int
receive_reply(struct lbv_cm_reply *reply, int *fd)
{
	struct lbv_message_fds fds;
	ssize_t size = lbv_message_receive(lbv_cma.socket, reply, sizeof(*reply), &fds);

	if (fd != NULL)
		*fd = fds.count != 0 ? fds.fd[0] : -1;
	if (size == sizeof(*reply))
		return reply->head.status;
	if (size < (ssize_t)(sizeof(reply->head) + sizeof(reply->reason)) ||
	    reply->head.status >= 0)
		return lose_device();
	close(lbv_cma.socket);
	lbv_cma.socket = -1;
	return reply->head.status;
}

int
lbv_cma_call(const struct lbv_cm_request *request, struct lbv_cm_reply *reply, int *fd)
{
	struct lbv_cm_reply unwanted;
	int ret;

	if (lbv_cma.device_is_gone)
		return -ENODEV;
	ret = lbv_cma.socket >= 0 ? 0 : connect_device();
	if (ret < 0)
		return ret;
	ret = lbv_message_send(lbv_cma.socket, request, sizeof(*request), NULL, 0);
	if (ret < 0 && ret != -EPIPE && ret != -ECONNRESET)
		return ret;
	if (reply == NULL)
		reply = &unwanted;
	ret = receive_reply(reply, fd);
	if (ret < 0 && !lbv_cma.device_is_gone && request->head.code != LBV_CM_GET_EVENT)
		lbv_cma_explain("%s", reply->reason);
	return ret;
}

struct ibv_context **
rdma_get_devices(int *num_devices)
{
	LBV_CMA_LOCKED;
	struct ibv_context **list = NULL;

	if (lbv_as_minus_one(lbv_cma_open_device()) == 0)
		list = calloc(2, sizeof(struct ibv_context *));
	if (list != NULL)
		list[0] = lbv_cma.verbs;
	if (num_devices != NULL)
		*num_devices = list != NULL;
	return list;
}

void
rdma_free_devices(struct ibv_context **list)
{
	free(list);
}

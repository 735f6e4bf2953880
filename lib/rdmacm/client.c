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

/* The drop-in's devices outlast its lists. */
static int
list_devices(void)
{
	struct ibv_device **list;
	unsigned int count;

	if (lbv_cma.nb_devices != 0)
		return 0;
	list = ibv_get_device_list(NULL);
	if (list == NULL)
		return -errno;
	for (count = 0; count < LBV_MAX_DEVICES && list[count] != NULL; count++)
		lbv_cma.devices[count].listed = list[count];
	ibv_free_device_list(list);
	lbv_cma.nb_devices = count;
	return count != 0 ? 0 : -ENODEV;
}

int
lbv_cma_open_device(uint32_t index)
{
	struct lbv_cma_device *device;
	struct ibv_device_attr attr;
	int ret;

	if (index >= lbv_cma.nb_devices)
		return -ENODEV;
	device = &lbv_cma.devices[index];
	if (device->pd != NULL)
		return 0;
	if (device->verbs == NULL)
		device->verbs = ibv_open_device(device->listed);
	ret = device->verbs != NULL ? -ibv_query_device(device->verbs, &attr) : -errno;
	if (device->verbs == NULL || ret != 0)
		return ret;
	device->context_start = container_of(device->verbs, struct verbs_context, context);
	lbv_cma.max_rd_atomic = attr.max_qp_rd_atom;
	device->pd = ibv_alloc_pd(device->verbs);
	return device->pd != NULL ? 0 : -errno;
}

static int
connect_device(void)
{
	char path[PATH_MAX];
	int ret = list_devices();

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
	int ret = list_devices();

	for (unsigned int i = 0; ret == 0 && i < lbv_cma.nb_devices; i++)
		ret = lbv_cma_open_device(i);
	if (lbv_as_minus_one(ret) == 0)
		list = calloc(lbv_cma.nb_devices + 1, sizeof(struct ibv_context *));
	for (unsigned int i = 0; list != NULL && i < lbv_cma.nb_devices; i++)
		list[i] = lbv_cma.devices[i].verbs;
	if (num_devices != NULL)
		*num_devices = list != NULL ? (int)lbv_cma.nb_devices : 0;
	return list;
}

void
rdma_free_devices(struct ibv_context **list)
{
	free(list);
}

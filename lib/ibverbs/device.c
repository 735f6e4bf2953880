/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The list of devices, contexts, and what fork does to them. */

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <abi/sysfs.h>

#include "user.h"

struct user_device {
	struct ibv_device verbs;
	/* libmlx5 and libefa look here to see whether a device is theirs. */
	void *provider_fields[32];
	__be64 guid; /* The latest listing; relaxed. */
};

/* Each is named when it is listed under a new name, under lbv_clients_lock. */
static struct user_device devices[LBV_MAX_DEVICES];

/* LBV_MAX_DEVICES for a device that is not ours. */
static uint32_t
index_of(const struct ibv_device *device)
{
	uint32_t index = 0;

	while (index < LBV_MAX_DEVICES && device != &devices[index].verbs)
		index++;
	return index;
}

static struct ibv_device *
list_device(unsigned int index, const struct lbv_listing *listing)
{
	LBV_LOCKED(&lbv_clients_lock);
	struct ibv_device *device = &devices[index].verbs;

	__atomic_store_n(&devices[index].guid, listing->guid, __ATOMIC_RELAXED);
	if (strncmp(device->name, listing->name, LBV_NAME_SIZE) == 0)
		return device;
	device->node_type = IBV_NODE_CA;
	device->transport_type = IBV_TRANSPORT_IB;
	snprintf(device->name, sizeof(device->name), "%.*s", LBV_NAME_SIZE - 1, listing->name);
	snprintf(device->dev_name, sizeof(device->dev_name), LBV_SYSFS_VERBS_ENTRY "%u", index);
	snprintf(device->dev_path, sizeof(device->dev_path), LBV_SYSFS_VERBS "/%s",
		 device->dev_name);
	snprintf(device->ibdev_path, sizeof(device->ibdev_path), LBV_SYSFS_CLASS "/%s",
		 device->name);
	return device;
}

struct ibv_device **
ibv_get_device_list(int *num_devices)
{
	struct lbv_listing listings[LBV_MAX_DEVICES];
	struct ibv_device **list;
	int count = lbv_client_probe(listings);

	if (num_devices != NULL)
		*num_devices = 0;
	if (count == -EMFILE || count == -ENFILE || count == -ENOMEM)
		return lbv_as_null(count);
	count = RTE_MAX(count, 0);
	list = calloc(count + 1, sizeof(struct ibv_device *));
	if (list == NULL)
		return NULL;
	for (int i = 0; i < count; i++)
		list[i] = list_device(i, &listings[i]);
	if (num_devices != NULL)
		*num_devices = count;
	return list;
}

void
ibv_free_device_list(struct ibv_device **list)
{
	free(list);
}

const char *
ibv_get_device_name(struct ibv_device *device)
{
	return device->name;
}

__be64
ibv_get_device_guid(struct ibv_device *device)
{
	uint32_t index = index_of(device);

	return index < LBV_MAX_DEVICES ? __atomic_load_n(&devices[index].guid, __ATOMIC_RELAXED)
				       : 0;
}

/* The kernel has no index for these devices. */
int
ibv_get_device_index(struct ibv_device *device __rte_unused)
{
	return -1;
}

int
ibv_fork_init(void)
{
	return 0;
}

enum ibv_fork_status
ibv_is_fork_initialized(void)
{
	return IBV_FORK_UNNEEDED;
}

static struct lbv_user_context *
user_context(struct ibv_context *context)
{
	return container_of(context, struct lbv_user_context, verbs.context);
}

static void
fill_ops(struct verbs_context *verbs)
{
	verbs->sz = sizeof(*verbs);
	verbs->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
	lbv_user_query_ops(verbs);
	lbv_user_domain_ops(verbs);
	lbv_user_mr_ops(verbs);
	lbv_user_dm_ops(verbs);
	lbv_user_cq_ops(verbs);
	lbv_user_srq_ops(verbs);
	lbv_user_qp_ops(verbs);
	lbv_user_post_ops(verbs);
	lbv_user_unsupported_ops(verbs);
	lbv_user_check_ops(verbs);
}

struct ibv_context *
ibv_open_device(struct ibv_device *device)
{
	LBV_LOCKED(&lbv_clients_lock);
	struct lbv_user_context *context;
	struct ibv_context *verbs;
	int ret;

	if (index_of(device) == LBV_MAX_DEVICES)
		return lbv_as_null(-ENODEV);
	context = calloc(1, sizeof(*context));
	if (context == NULL)
		return lbv_as_null(-ENOMEM);
	ret = lbv_client_open(index_of(device), &context->client);
	if (ret < 0) {
		free(context);
		return lbv_as_null(ret);
	}
	fill_ops(&context->verbs);
	verbs = &context->verbs.context;
	verbs->device = device;
	verbs->cmd_fd = context->client->socket;
	verbs->async_fd = context->client->events_fd;
	verbs->num_comp_vectors = (int)sysconf(_SC_NPROCESSORS_CONF);
	pthread_mutex_init(&verbs->mutex, NULL);
	return verbs;
}

int
ibv_close_device(struct ibv_context *verbs)
{
	LBV_LOCKED(&lbv_clients_lock);
	struct lbv_user_context *context = user_context(verbs);

	lbv_client_close(context->client);
	close(verbs->async_fd);
	lbv_user_end_registrations(context->client);
	lbv_client_put(context->client);
	free(context);
	return 0;
}

/* The new event descriptor takes the number and the mode of the parent's. */
static int
reopen_in_child(struct lbv_user_context *context)
{
	int async_fd = context->verbs.context.async_fd;
	int mode = fcntl(async_fd, F_GETFL);
	struct lbv_client *client;
	int ret = lbv_client_open(index_of(context->verbs.context.device), &client);

	if (ret < 0)
		return ret;
	if (mode >= 0 && dup3(client->events_fd, async_fd, O_CLOEXEC) >= 0) {
		close(client->events_fd);
		client->events_fd = async_fd;
		fcntl(async_fd, F_SETFL, mode);
	}
	context->verbs.context.cmd_fd = client->socket;
	context->verbs.context.async_fd = client->events_fd;
	lbv_client_put(context->client);
	context->client = client;
	return 0;
}

int
lbv_context_client(struct ibv_context *verbs, struct lbv_client **client)
{
	LBV_LOCKED(&lbv_clients_lock);
	struct lbv_user_context *context = user_context(verbs);
	int ret = context->client->inherited ? reopen_in_child(context) : 0;

	*client = context->client;
	return ret;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The list of devices, contexts, and what fork does to them. */

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include <abi/sysfs.h>

#include "user.h"

static struct {
	struct ibv_device verbs;
	/* libmlx5 and libefa look here to see whether a device is theirs. */
	void *provider_fields[32];
	__be64 guid; /* The latest listing; relaxed. */
} the_device = {
	.verbs =
		{
			.node_type = IBV_NODE_CA,
			.transport_type = IBV_TRANSPORT_IB,
			.name = LBV_SYSFS_CLASS_ENTRY,
			.dev_name = LBV_SYSFS_VERBS_ENTRY,
			.dev_path = LBV_SYSFS_VERBS "/" LBV_SYSFS_VERBS_ENTRY,
			.ibdev_path = LBV_SYSFS_CLASS "/" LBV_SYSFS_CLASS_ENTRY,
		},
};

struct ibv_device **
ibv_get_device_list(int *num_devices)
{
	struct lbv_hold_reply device;
	struct ibv_device **list;
	int cancel_state = lbv_links_lock();
	int ret = lbv_link_probe(&device);

	lbv_links_unlock(cancel_state);
	if (num_devices != NULL)
		*num_devices = 0;
	if (ret == -EMFILE || ret == -ENFILE || ret == -ENOMEM)
		return lbv_as_null(ret);
	list = calloc(2, sizeof(struct ibv_device *));
	if (list == NULL || ret < 0)
		return list;
	__atomic_store_n(&the_device.guid, device.node_guid, __ATOMIC_RELAXED);
	list[0] = &the_device.verbs;
	if (num_devices != NULL)
		*num_devices = 1;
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
ibv_get_device_guid(struct ibv_device *device __rte_unused)
{
	return __atomic_load_n(&the_device.guid, __ATOMIC_RELAXED);
}

/* The kernel has no index for this device. */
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
	lbv_user_mw_ops(verbs);
	lbv_user_cq_ops(verbs);
	lbv_user_srq_ops(verbs);
	lbv_user_qp_ops(verbs);
	lbv_user_post_ops(verbs);
	lbv_user_unsupported_ops(verbs);
}

struct ibv_context *
ibv_open_device(struct ibv_device *device)
{
	struct lbv_user_context *context;
	struct ibv_context *verbs;
	int cancel_state;
	int ret;

	if (device != &the_device.verbs)
		return lbv_as_null(-ENODEV);
	context = lbv_object_alloc(sizeof(*context));
	if (context == NULL)
		return lbv_as_null(-ENOMEM);
	cancel_state = lbv_links_lock();
	ret = lbv_link_open(&context->link);
	lbv_links_unlock(cancel_state);
	if (ret < 0) {
		free(context);
		return lbv_as_null(ret);
	}
	fill_ops(&context->verbs);
	verbs = &context->verbs.context;
	verbs->device = device;
	verbs->cmd_fd = context->link->socket;
	verbs->async_fd = context->link->events_fd;
	verbs->num_comp_vectors = (int)sysconf(_SC_NPROCESSORS_CONF);
	pthread_mutex_init(&verbs->mutex, NULL);
	return verbs;
}

int
ibv_close_device(struct ibv_context *verbs)
{
	struct lbv_user_context *context = user_context(verbs);
	int cancel_state = lbv_links_lock();

	lbv_link_close(context->link);
	close(verbs->async_fd);
	lbv_user_end_registrations(context->link);
	lbv_link_put(context->link);
	lbv_links_unlock(cancel_state);
	free(context);
	return 0;
}

/* The new event descriptor takes the number and the mode of the parent's. */
static int
reopen_in_child(struct lbv_user_context *context)
{
	int async_fd = context->verbs.context.async_fd;
	int mode = fcntl(async_fd, F_GETFL);
	struct lbv_link *link;
	int ret = lbv_link_open(&link);

	if (ret < 0)
		return ret;
	if (mode >= 0 && dup3(link->events_fd, async_fd, O_CLOEXEC) >= 0) {
		close(link->events_fd);
		link->events_fd = async_fd;
		fcntl(async_fd, F_SETFL, mode);
	}
	context->verbs.context.cmd_fd = link->socket;
	context->verbs.context.async_fd = link->events_fd;
	lbv_link_put(context->link);
	context->link = link;
	return 0;
}

int
lbv_context_link(struct ibv_context *verbs, struct lbv_link **link)
{
	struct lbv_user_context *context = user_context(verbs);
	int cancel_state = lbv_links_lock();
	int ret = context->link->inherited ? reopen_in_child(context) : 0;

	*link = context->link;
	lbv_links_unlock(cancel_state);
	return ret;
}

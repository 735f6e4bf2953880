/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The attributes of the device and its port. */

#include <net/if.h>
#include <string.h>

#include "user.h"

/* The port's four lanes of 25 Gb/s, in units of 100 Mb/s. */
#define PORT_SPEED 1000

/* The values of sysfs, which are not those of enum ibv_gid_type. */
enum sysfs_gid_type {
	SYSFS_GID_ROCE_V1,
	SYSFS_GID_ROCE_V2,
};

/* Private to rdma-core, but ibv_devinfo and pyverbs call it. */
int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned int index,
		       enum sysfs_gid_type *type);

static int
query(struct ibv_context *context, enum lbv_request_code code, uint32_t index,
      struct lbv_reply *reply)
{
	struct lbv_request request = LBV_REQUEST(code, LBV_NO_HANDLE);
	struct lbv_client *client;
	int ret = lbv_context_client(context, &client);

	request.index = index;
	return ret < 0 ? ret : lbv_client_call(client, &request, reply);
}

/* The caller's structure may be older or newer than ours. */
static void
copy_out(void *theirs, size_t their_size, const void *ours, size_t our_size)
{
	memset(theirs, 0, their_size);
	memcpy(theirs, ours, RTE_MIN(their_size, our_size));
}

static int
check_port(struct ibv_context *context, uint32_t port)
{
	if (port == LBV_PORT)
		return 0;
	return lbv_user_refuse(context, EINVAL, "query port %u: the only port is %u", port,
			       LBV_PORT);
}

static int
query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
		struct ibv_device_attr_ex *attr, size_t size)
{
	struct lbv_reply reply;
	int ret;

	if (input != NULL && input->comp_mask != 0)
		return lbv_as_errno(lbv_user_refuse(
			context, EINVAL, "query device: comp_mask %#x is not 0", input->comp_mask));
	ret = query(context, LBV_REQ_QUERY_DEVICE, 0, &reply);
	if (ret == 0)
		copy_out(attr, size, &reply.device, sizeof(reply.device));
	return lbv_as_errno(ret);
}

int
ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	return query_device_ex(context, NULL, (struct ibv_device_attr_ex *)attr, sizeof(*attr));
}

static int
query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr, size_t size)
{
	struct lbv_newer_port_attr newest = {0};
	struct lbv_reply reply;
	int ret = query(context, LBV_REQ_QUERY_PORT, port, &reply);

	if (ret < 0)
		return lbv_as_errno(ret);
	newest.active_speed_ex = reply.port.active_speed;
	memcpy(newest.older, &reply.port, sizeof(newest.older));
	copy_out(attr, size, &newest, sizeof(newest));
	return 0;
}

int
lbv_query_port_speed(struct ibv_context *context, uint32_t port, uint64_t *speed)
{
	LBV_CHECK_CALL(ibv_query_port_speed, context, 0, lbv_as_errno);
	int ret = check_port(context, port);

	if (ret == 0)
		*speed = PORT_SPEED;
	return lbv_as_errno(ret);
}

int
ibv_query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *attr)
{
	return query_port(context, port, (struct ibv_port_attr *)attr,
			  offsetof(struct ibv_port_attr, port_cap_flags2));
}

static int
query_gid_entry(struct ibv_context *context, uint32_t port, uint32_t index,
		struct ibv_gid_entry *entry)
{
	struct lbv_reply reply;
	int ret = check_port(context, port);

	if (ret == 0)
		ret = query(context, LBV_REQ_QUERY_GID, index, &reply);
	if (ret < 0)
		return ret;
	*entry = reply.gid_entry.entry;
	entry->ndev_ifindex = if_nametoindex(reply.gid_entry.netdev);
	return 0;
}

int
ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	struct ibv_gid_entry entry = {0};
	int ret = query_gid_entry(context, port, index, &entry);

	if (ret < 0 && ret != -ENODATA)
		return lbv_as_minus_one(ret);
	*gid = entry.gid;
	return 0;
}

int
ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned int index,
		   enum sysfs_gid_type *type)
{
	struct ibv_gid_entry entry = {0};
	int ret = query_gid_entry(context, port, index, &entry);

	*type = entry.gid_type == IBV_GID_TYPE_ROCE_V2 ? SYSFS_GID_ROCE_V2 : SYSFS_GID_ROCE_V1;
	return ret == -ENODATA ? 0 : lbv_as_minus_one(ret);
}

static int
check_entry_format(struct ibv_context *context, uint32_t flags, size_t entry_size)
{
	if (flags == 0 && entry_size >= sizeof(struct ibv_gid_entry))
		return 0;
	return lbv_user_refuse(
		context, EINVAL,
		"query GID: flags %#x must be 0, and the entry size %zu at least %zu", flags,
		entry_size, sizeof(struct ibv_gid_entry));
}

int
_ibv_query_gid_ex(struct ibv_context *context, uint32_t port, uint32_t index,
		  struct ibv_gid_entry *result, uint32_t flags, size_t entry_size)
{
	struct ibv_gid_entry entry;
	int ret = check_entry_format(context, flags, entry_size);

	if (ret == 0)
		ret = query_gid_entry(context, port, index, &entry);
	if (ret == 0)
		copy_out(result, entry_size, &entry, sizeof(entry));
	return lbv_as_errno(ret);
}

ssize_t
_ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries, size_t max_entries,
		     uint32_t flags, size_t entry_size)
{
	struct lbv_reply reply;
	size_t count = 0;
	int ret = check_entry_format(context, flags, entry_size);

	if (ret == 0)
		ret = query(context, LBV_REQ_QUERY_PORT, LBV_PORT, &reply);
	for (int index = 0; ret == 0 && index < reply.port.gid_tbl_len; index++) {
		struct ibv_gid_entry entry;

		ret = query_gid_entry(context, LBV_PORT, index, &entry);
		if (ret == -ENODATA)
			ret = 0;
		else if (ret == 0 && count == max_entries)
			ret = lbv_user_refuse(context, EINVAL,
					      "query GID table: %zu entries are too few",
					      max_entries);
		else if (ret == 0)
			copy_out((char *)entries + count++ * entry_size, entry_size, &entry,
				 sizeof(entry));
	}
	return ret < 0 ? -lbv_as_errno(ret) : (ssize_t)count;
}

int
ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *pkey)
{
	int ret = check_port(context, port);

	if (ret == 0 && index != 0)
		ret = lbv_user_refuse(context, EINVAL, "query P_Key %d: the only index is 0",
				      index);
	if (ret == 0)
		*pkey = LBV_DEFAULT_PKEY;
	return lbv_as_minus_one(ret);
}

int
ibv_get_pkey_index(struct ibv_context *context, uint8_t port, __be16 pkey)
{
	int ret = check_port(context, port);

	return lbv_as_minus_one(ret == 0 && pkey != LBV_DEFAULT_PKEY ? -ENOENT : ret);
}

/* As on ConnectX, tv_nsec holds the whole count, in the unit of completion timestamps. */
static int
query_rt_values(struct ibv_context *context, struct ibv_values_ex *values)
{
	if ((values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK) != 0)
		return lbv_as_errno(lbv_user_refuse(context, EINVAL,
						    "query values: comp_mask %#x is unknown",
						    values->comp_mask));
	if (values->comp_mask != 0)
		values->raw_clock =
			(struct timespec){.tv_nsec = (long)lbv_clock_ns(CLOCK_MONOTONIC)};
	return 0;
}

void
lbv_user_query_ops(struct verbs_context *ops)
{
	ops->query_device_ex = query_device_ex;
	ops->query_port = query_port;
	ops->query_rt_values = query_rt_values;
	ops->context.ops._compat_query_device = ibv_query_device;
	ops->context.ops._compat_query_port = ibv_query_port;
}

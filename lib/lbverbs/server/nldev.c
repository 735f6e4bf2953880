/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <net/if.h>

#include "counter_names.h"
#include "nldev.h"

#define NETNS_SHARED 1

/* One request, for as long as it takes to make one message of its answer. */
struct call {
	struct lbv_nldev *nldev;
	struct lbv_nl_request request;
	struct lbv_nl_message *out;
	bool is_dump;
	struct lbv_device *device;
};

/* What an answer_*() function returns, if not a negative errno with lbv_last_error(). */
enum {
	NO_MESSAGE,
	LAST_MESSAGE,
	MORE_MESSAGES,
};

static void
start(struct call *call, uint16_t type, uint16_t flags)
{
	lbv_nl_start(call->out, &(struct nlmsghdr){.nlmsg_type = type,
						   .nlmsg_flags = flags,
						   .nlmsg_seq = call->request.head.nlmsg_seq,
						   .nlmsg_pid = call->nldev->port_id});
}

static void
start_answer(struct call *call)
{
	start(call, call->request.head.nlmsg_type, call->is_dump ? NLM_F_MULTI : 0);
	if (call->device == NULL)
		return;
	lbv_nl_put_u32(call->out, RDMA_NLDEV_ATTR_DEV_INDEX, call->device->index);
	lbv_nl_put_string(call->out, RDMA_NLDEV_ATTR_DEV_NAME, call->device->name);
}

static int
find_device(struct call *call)
{
	uint32_t index, port = LBV_PORT;

	if (lbv_nl_get_u32(&call->request, RDMA_NLDEV_ATTR_DEV_INDEX, &index) < 0 ||
	    index >= call->nldev->engine->nb_devices)
		return lbv_fail(EINVAL, "the request names no device of lbverbs");
	if (lbv_nl_get_u32(&call->request, RDMA_NLDEV_ATTR_PORT_INDEX, &port) == -EINVAL ||
	    port != LBV_PORT)
		return lbv_fail(EINVAL, "the only port is %d", LBV_PORT);
	call->device = call->nldev->engine->devices[index];
	return 0;
}

/* A dump has a message for each device. */
static int
answer_devices(struct call *call, void (*describe)(struct lbv_nl_message *, struct lbv_device *))
{
	struct lbv_nldev *nldev = call->nldev;
	int ret = call->is_dump ? 0 : find_device(call);

	if (ret < 0)
		return ret;
	if (call->is_dump)
		call->device = nldev->engine->devices[nldev->place++];
	start_answer(call);
	describe(call->out, call->device);
	return call->is_dump && nldev->place < nldev->engine->nb_devices ? MORE_MESSAGES
									 : LAST_MESSAGE;
}

static void
describe_device(struct lbv_nl_message *out, struct lbv_device *device)
{
	struct ibv_device_attr_ex extended;
	const struct ibv_device_attr *attr = &extended.orig_attr;

	lbv_query_device(device, &extended);
	lbv_nl_put_u32(out, RDMA_NLDEV_ATTR_PORT_INDEX, attr->phys_port_cnt);
	lbv_nl_put_u64(out, RDMA_NLDEV_ATTR_CAP_FLAGS, extended.device_cap_flags_ex);
	lbv_nl_put_string(out, RDMA_NLDEV_ATTR_FW_VERSION, attr->fw_ver);
	lbv_nl_put_u64(out, RDMA_NLDEV_ATTR_NODE_GUID, be64toh(attr->node_guid));
	lbv_nl_put_u64(out, RDMA_NLDEV_ATTR_SYS_IMAGE_GUID, be64toh(attr->sys_image_guid));
	lbv_nl_put_u8(out, RDMA_NLDEV_ATTR_DEV_NODE_TYPE, RDMA_NODE_IB_CA);
	lbv_nl_put_string(out, RDMA_NLDEV_ATTR_DEV_PROTOCOL, "roce");
}

static void
summarise_resources(struct lbv_nl_message *out, struct lbv_device *device)
{
	const size_t table = lbv_nl_open(out, RDMA_NLDEV_ATTR_RES_SUMMARY);

	for (const struct lbv_nldev_resource *kind = lbv_nldev_resources; kind->name != NULL;
	     kind++) {
		const size_t entry = lbv_nl_open(out, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY);

		lbv_nl_put_string(out, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME, kind->name);
		lbv_nl_put_u64(out, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR,
			       lbv_nldev_count(device, kind));
		lbv_nl_close(out, entry);
	}
	lbv_nl_close(out, table);
}

static int
start_port(struct call *call)
{
	int ret = find_device(call);

	if (ret < 0)
		return ret;
	start_answer(call);
	lbv_nl_put_u32(call->out, RDMA_NLDEV_ATTR_PORT_INDEX, LBV_PORT);
	return LAST_MESSAGE;
}

static int
answer_port(struct call *call)
{
	int ret = start_port(call);
	struct ibv_port_attr attr;
	const char *netdev;

	if (ret < 0)
		return ret;
	lbv_query_port(call->device, LBV_PORT, &attr);
	netdev = lbv_port_netdev(call->device);
	lbv_nl_put_u8(call->out, RDMA_NLDEV_ATTR_PORT_STATE, attr.state);
	lbv_nl_put_u8(call->out, RDMA_NLDEV_ATTR_PORT_PHYS_STATE, attr.phys_state);
	lbv_nl_put_u32(call->out, RDMA_NLDEV_ATTR_NDEV_INDEX, if_nametoindex(netdev));
	lbv_nl_put_string(call->out, RDMA_NLDEV_ATTR_NDEV_NAME, netdev);
	return ret;
}

static int
answer_counters(struct call *call)
{
	struct lbv_nl_message *out = call->out;
	struct lbv_named_counters counters;
	int ret = start_port(call);
	size_t table;

	if (ret < 0)
		return ret;
	lbv_hardware_counters(call->device, &counters);
	table = lbv_nl_open(out, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	for (unsigned int i = 0; i < counters.count; i++) {
		const size_t entry = lbv_nl_open(out, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY);

		lbv_nl_put_string(out, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME,
				  counters.items[i].name);
		lbv_nl_put_u64(out, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE,
			       counters.items[i].value);
		lbv_nl_put_u32(out, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX, i);
		lbv_nl_close(out, entry);
	}
	lbv_nl_close(out, table);
	return ret;
}

/* No counter is bound to a QP or a region, so the lists of those are empty. */
static int
answer_statistics(struct call *call)
{
	uint32_t resource;
	int ret;

	if (call->is_dump)
		return find_device(call);
	if (lbv_nl_get_u32(&call->request, RDMA_NLDEV_ATTR_STAT_RES, &resource) < 0)
		return answer_counters(call);
	if (resource != RDMA_NLDEV_ATTR_RES_QP)
		return lbv_fail(EOPNOTSUPP, "lbverbs counts for whole ports only");
	ret = start_port(call);
	if (ret >= 0)
		lbv_nl_put_u32(call->out, RDMA_NLDEV_ATTR_STAT_MODE, RDMA_COUNTER_MODE_NONE);
	return ret;
}

/* Devices show in every network namespace, and a fork needs no preparation. */
static int
answer_system(struct call *call)
{
	start_answer(call);
	lbv_nl_put_u8(call->out, RDMA_NLDEV_SYS_ATTR_NETNS_MODE, NETNS_SHARED);
	lbv_nl_put_u8(call->out, RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK, true);
	return LAST_MESSAGE;
}

static int
answer_object(struct call *call, const struct lbv_nldev_resource *kind)
{
	uint32_t wanted, number;
	void *object;

	if (lbv_nl_get_u32(&call->request, kind->number, &wanted) < 0)
		return lbv_fail(EINVAL, "the request names no %s", kind->name);
	number = wanted;
	object = kind->find(call->device, &number);
	if (object == NULL || number != wanted)
		return -ENOENT;
	start_answer(call);
	lbv_nl_put_u32(call->out, kind->number, number);
	kind->describe(call->out, object);
	return LAST_MESSAGE;
}

static int
answer_objects(struct call *call, const struct lbv_nldev_resource *kind)
{
	struct lbv_nl_message *out = call->out;
	uint32_t *number = &call->nldev->place;
	void *object = kind->find(call->device, number);
	size_t table;

	if (object == NULL)
		return NO_MESSAGE;
	start_answer(call);
	table = lbv_nl_open(out, kind->table);
	while (object != NULL && out->length + LBV_NLDEV_ENTRY_SIZE <= sizeof(out->bytes)) {
		const size_t entry = lbv_nl_open(out, kind->entry);

		lbv_nl_put_u32(out, kind->number, *number);
		kind->describe(out, object);
		lbv_nl_close(out, entry);
		object = ++*number != 0 ? kind->find(call->device, number) : NULL;
	}
	lbv_nl_close(out, table);
	return object != NULL ? MORE_MESSAGES : LAST_MESSAGE;
}

static int
answer_resource(struct call *call, unsigned int command)
{
	const struct lbv_nldev_resource *kind = lbv_nldev_resources;

	while (kind->name != NULL && kind->command != command)
		kind++;
	if (kind->name == NULL)
		return lbv_fail(EOPNOTSUPP, "lbverbs does not have this request");
	return find_device(call)
		       ?: call->is_dump ? answer_objects(call, kind)
					: answer_object(call, kind);
}

static int
answer(struct call *call)
{
	const unsigned int type = call->request.head.nlmsg_type;

	if (RDMA_NL_GET_CLIENT(type) != RDMA_NL_NLDEV)
		return lbv_fail(EOPNOTSUPP, "lbverbs answers only requests about devices");
	switch (RDMA_NL_GET_OP(type)) {
	case RDMA_NLDEV_CMD_GET:
		return answer_devices(call, describe_device);
	case RDMA_NLDEV_CMD_RES_GET:
		return answer_devices(call, summarise_resources);
	case RDMA_NLDEV_CMD_PORT_GET:
		return answer_port(call);
	case RDMA_NLDEV_CMD_STAT_GET:
		return answer_statistics(call);
	case RDMA_NLDEV_CMD_STAT_GET_STATUS:
		return answer_counters(call);
	case RDMA_NLDEV_CMD_SYS_GET:
		return answer_system(call);
	case RDMA_NLDEV_CMD_SET:
	case RDMA_NLDEV_CMD_NEWLINK:
	case RDMA_NLDEV_CMD_DELLINK:
	case RDMA_NLDEV_CMD_SYS_SET:
	case RDMA_NLDEV_CMD_STAT_SET:
	case RDMA_NLDEV_CMD_STAT_DEL:
		return lbv_fail(EPERM, "netlink can only read the devices of lbverbs; change them "
				       "with lbverbs-ctl or the options of lbverbs-run");
	default:
		return answer_resource(call, RDMA_NL_GET_OP(type));
	}
}

/* rdma(8) prints a reason even where it goes on, as it does after an object that is not there. */
static void
acknowledge(struct call *call, int status)
{
	const struct nlmsgerr ack = {status, call->request.head};
	const bool has_reason = status < 0 && status != -ENOENT;

	start(call, NLMSG_ERROR, NLM_F_CAPPED | (has_reason ? NLM_F_ACK_TLVS : 0));
	lbv_nl_append(call->out, &ack, sizeof(ack));
	if (has_reason)
		lbv_nl_put_string(call->out, NLMSGERR_ATTR_MSG, lbv_last_error());
}

/* Returns whether the request calls for a last message, which is then made. */
static bool
conclude(struct call *call, int status)
{
	if (status == 0 && call->is_dump) {
		start(call, NLMSG_DONE, NLM_F_MULTI);
		lbv_nl_append(call->out, &status, sizeof(status));
		return true;
	}
	if (status == 0 && (call->request.head.nlmsg_flags & NLM_F_ACK) == 0)
		return false;
	acknowledge(call, status);
	return true;
}

void
lbv_nldev_take(struct lbv_nldev *nldev, const void *datagram, size_t size)
{
	nldev->size = RTE_MIN(size, sizeof(nldev->input));
	memcpy(nldev->input, datagram, nldev->size);
	nldev->offset = 0;
	nldev->place = 0;
	nldev->is_answered = false;
}

bool
lbv_nldev_next(struct lbv_nldev *nldev, struct lbv_nl_message *out)
{
	for (;;) {
		struct call call = {.nldev = nldev, .out = out};
		const struct nlmsghdr *head = &call.request.head;
		const size_t size = lbv_nl_read(&nldev->input[nldev->offset],
						nldev->size - nldev->offset, &call.request);
		int ret = NO_MESSAGE;

		if (size == 0)
			return false;
		if ((head->nlmsg_flags & NLM_F_REQUEST) != 0 &&
		    head->nlmsg_type >= NLMSG_MIN_TYPE) {
			call.is_dump = (head->nlmsg_flags & NLM_F_DUMP) == NLM_F_DUMP;
			ret = nldev->is_answered ? NO_MESSAGE : answer(&call);
		}
		if (ret > 0 && out->overflowed)
			ret = lbv_fail(EMSGSIZE, "the answer does not fit in a message");
		nldev->is_answered = ret == LAST_MESSAGE;
		if (ret > 0)
			return true;
		nldev->offset += size;
		nldev->place = 0;
		if (conclude(&call, ret))
			return true;
	}
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The lives of channels and ids, and ids' options. */

#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include <abi/gid.h>

#include "id.h"

#define BUCKETS 1024
#define PSN_MASK 0xffffff
#define LONGEST_ACK_TIMEOUT 31

static struct {
	unsigned int generation;
	LIST_HEAD(lbv_cma_ids, lbv_cma_id) buckets[BUCKETS];
} table;

/* A forked child starts with an empty table. */
static struct lbv_cma_ids *
bucket_of(uint32_t handle)
{
	if (table.generation != lbv_cma.generation) {
		memset(&table, 0, sizeof(table));
		table.generation = lbv_cma.generation;
	}
	return &table.buckets[handle % BUCKETS];
}

struct lbv_cma_id *
lbv_cma_id_find(uint32_t handle)
{
	struct lbv_cma_id *id;

	LIST_FOREACH(id, bucket_of(handle), link)
		if (id->handle == handle)
			break;
	return id;
}

struct lbv_cma_id *
lbv_cma_id_find_unremoved(const struct rdma_event_channel *channel)
{
	struct lbv_cma_id *id;

	for (uint32_t i = 0; i < BUCKETS; i++)
		LIST_FOREACH(id, bucket_of(i), link)
			if (id->base.channel == channel && !id->was_removed)
				return id;
	return NULL;
}

static int
refuse_inherited(void)
{
	return lbv_cma_refuse(EINVAL, "the id or event channel is the parent process's; create a "
				      "new one after fork");
}

static void
destroy_in_device(enum lbv_cm_request_code code, uint32_t handle)
{
	const struct lbv_cm_request request = LBV_CM_REQUEST(code, handle);

	lbv_cma_call(&request, NULL, NULL);
}

static int
create_channel(struct rdma_event_channel **result)
{
	const struct lbv_cm_request request = LBV_CM_REQUEST(LBV_CM_CREATE_CHANNEL, LBV_NO_HANDLE);
	struct lbv_cma_channel *channel = malloc(sizeof(*channel));
	struct lbv_cm_reply reply;
	int ret = channel != NULL ? lbv_cma_call(&request, &reply, &channel->base.fd) : -ENOMEM;

	if (ret == 0 && channel->base.fd < 0) {
		destroy_in_device(LBV_CM_DESTROY_CHANNEL, reply.handle);
		ret = -EMFILE;
	}
	if (ret != 0) {
		free(channel);
		return ret;
	}
	channel->handle = reply.handle;
	channel->generation = lbv_cma.generation;
	*result = &channel->base;
	return 0;
}

static void
destroy_channel(struct rdma_event_channel *base)
{
	struct lbv_cma_channel *channel = lbv_cma_channel(base);

	if (channel->generation == lbv_cma.generation)
		destroy_in_device(LBV_CM_DESTROY_CHANNEL, channel->handle);
	close(base->fd);
	free(channel);
}

struct rdma_event_channel *
rdma_create_event_channel(void)
{
	LBV_CMA_LOCKED;
	struct rdma_event_channel *channel = NULL;

	lbv_as_minus_one(create_channel(&channel));
	return channel;
}

void
rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
	LBV_CMA_LOCKED;

	destroy_channel(channel);
}

int
lbv_cma_id_call(struct lbv_cma_id *id, struct lbv_cm_request *request, struct lbv_cm_reply *reply)
{
	if (id->generation != lbv_cma.generation)
		return refuse_inherited();
	request->head.version = LBV_PROTOCOL_VERSION;
	request->handle = id->handle;
	return lbv_cma_call(request, reply, NULL);
}

static struct lbv_cma_id *
new_id(uint32_t handle, struct rdma_event_channel *channel, void *context, enum rdma_port_space ps)
{
	struct lbv_cma_id *id = calloc(1, sizeof(*id));

	if (id == NULL) {
		destroy_in_device(LBV_CM_DESTROY_ID, handle);
		return NULL;
	}
	id->base.channel = channel;
	id->base.context = context;
	id->base.ps = ps;
	id->base.qp_type = ps == RDMA_PS_UDP || ps == RDMA_PS_IPOIB ? IBV_QPT_UD : IBV_QPT_RC;
	id->handle = handle;
	id->generation = lbv_cma.generation;
	if (getrandom(&id->own.psn, sizeof(id->own.psn), GRND_NONBLOCK) < 0)
		id->own.psn = handle;
	id->own.psn &= PSN_MASK;
	LIST_INSERT_HEAD(bucket_of(handle), id, link);
	return id;
}

static void
free_id(struct lbv_cma_id *id)
{
	struct lbv_cma_membership *membership, *next;

	if (id->generation == lbv_cma.generation) {
		destroy_in_device(LBV_CM_DESTROY_ID, id->handle);
		LIST_REMOVE(id, link);
	}
	if (id->is_synchronous)
		destroy_channel(id->base.channel);
	for (membership = LIST_FIRST(&id->memberships); membership != NULL; membership = next) {
		next = LIST_NEXT(membership, link);
		free(membership);
	}
	rdma_freeaddrinfo(id->resolved);
	free(id->request_qp);
	free(id);
}

static int
create_id(struct rdma_event_channel *channel, void *context, enum rdma_port_space ps,
	  struct rdma_cm_id **result)
{
	struct lbv_cm_request request =
		LBV_CM_REQUEST(LBV_CM_CREATE_ID, lbv_cma_channel(channel)->handle);
	struct lbv_cm_reply reply;
	struct lbv_cma_id *id;
	int ret;

	if (lbv_cma_channel(channel)->generation != lbv_cma.generation)
		return refuse_inherited();
	request.port_space = ps;
	ret = lbv_cma_call(&request, &reply, NULL);
	if (ret != 0)
		return ret;
	id = new_id(reply.handle, channel, context, ps);
	if (id == NULL)
		return -ENOMEM;
	*result = &id->base;
	return 0;
}

int
rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
	       enum rdma_port_space ps)
{
	LBV_CMA_LOCKED;
	int ret;

	if (channel != NULL)
		return lbv_as_minus_one(create_id(channel, context, ps, id));
	ret = create_channel(&channel);
	if (ret != 0)
		return lbv_as_minus_one(ret);
	ret = create_id(channel, context, ps, id);
	if (ret == 0)
		lbv_cma_id(*id)->is_synchronous = true;
	else
		destroy_channel(channel);
	return lbv_as_minus_one(ret);
}

static void
await_acknowledgements(struct lbv_cma_id *id)
{
	lbv_cma_drop_event(id);
	if (id->generation != lbv_cma.generation)
		return;
	if (id->unacknowledged != 0)
		lbv_cma_explain("the id waits for rdma_ack_cm_event on %u of its events",
				id->unacknowledged);
	while (id->unacknowledged != 0)
		pthread_cond_wait(&lbv_cma.acknowledged, &lbv_cma.lock);
}

/* Programs destroy the QP behind the id's back, so id->qp may dangle here. */
int
rdma_destroy_id(struct rdma_cm_id *id)
{
	LBV_CMA_LOCKED;

	await_acknowledgements(lbv_cma_id(id));
	free_id(lbv_cma_id(id));
	return 0;
}

static int
migrate(struct lbv_cma_id *id, struct rdma_event_channel *channel)
{
	struct lbv_cm_request request = {.head.code = LBV_CM_MIGRATE};
	bool to_synchronous = channel == NULL;
	int ret = to_synchronous ? create_channel(&channel) : 0;

	if (ret != 0)
		return ret;
	if (lbv_cma_channel(channel)->generation != lbv_cma.generation)
		return refuse_inherited();
	request.channel = lbv_cma_channel(channel)->handle;
	ret = lbv_cma_id_call(id, &request, NULL);
	if (ret < 0) {
		if (to_synchronous)
			destroy_channel(channel);
		return ret;
	}
	if (id->is_synchronous)
		destroy_channel(id->base.channel);
	id->base.channel = channel;
	id->is_synchronous = to_synchronous;
	return 0;
}

int
rdma_migrate_id(struct rdma_cm_id *base, struct rdma_event_channel *channel)
{
	LBV_CMA_LOCKED;
	struct lbv_cma_id *id = lbv_cma_id(base);
	int ret;

	if (id->is_synchronous && (channel == NULL || channel == base->channel))
		return lbv_cma_fail(EINVAL, "migrate: the id is synchronous already");
	ret = migrate(id, channel);
	if (ret == 0)
		await_acknowledgements(id);
	return lbv_as_minus_one(ret);
}

void
lbv_cma_id_disown(uint32_t handle)
{
	destroy_in_device(LBV_CM_DESTROY_ID, handle);
}

int
lbv_cma_id_adopt(struct lbv_cma_id *listener, uint32_t handle, struct lbv_cma_id **result)
{
	struct lbv_cma_id *id =
		new_id(handle, listener->base.channel, listener->base.context, listener->base.ps);
	int ret;

	if (id == NULL)
		return -ENOMEM;
	ret = listener->is_synchronous ? migrate(id, NULL) : 0;
	if (ret < 0) {
		free_id(id);
		return ret;
	}
	id->is_bound = true;
	*result = id;
	return 0;
}

static int
set_flag(struct lbv_cma_id *id, uint32_t flag, const void *value, size_t size)
{
	int enable;

	if (size != sizeof(enable))
		return lbv_cma_refuse(EINVAL, "set option: it takes an int, not %zu bytes", size);
	memcpy(&enable, value, size);
	if (id->is_listening)
		return lbv_cma_refuse(EINVAL, "set option: set it before rdma_listen");
	if (flag == LBV_CM_REUSE_ADDRESS && enable == 0 && id->is_bound)
		return lbv_cma_refuse(EINVAL, "set option: turn it off before the id is bound");
	if (flag == LBV_CM_IPV6_ONLY && !lbv_gid_is_zero(&id->path.remote_gid))
		return lbv_cma_refuse(EINVAL, "set option: set it before rdma_resolve_addr");
	id->flags = enable != 0 ? id->flags | flag : id->flags & ~flag;
	return 0;
}

static int
set_byte(uint8_t *option, uint8_t most, const uint8_t *value, size_t size)
{
	if (size != sizeof(*value) || *value > most)
		return lbv_cma_refuse(EINVAL, "set option: it takes a uint8_t of at most %u", most);
	*option = *value;
	return 0;
}

static int
set_option(struct lbv_cma_id *id, int name, const void *value, size_t size)
{
	int ret;

	switch (name) {
	case RDMA_OPTION_ID_TOS:
		return set_byte(&id->traffic_class, UINT8_MAX, value, size);
	case RDMA_OPTION_ID_REUSEADDR:
		return set_flag(id, LBV_CM_REUSE_ADDRESS, value, size);
	case RDMA_OPTION_ID_AFONLY:
		return set_flag(id, LBV_CM_IPV6_ONLY, value, size);
	case RDMA_OPTION_ID_ACK_TIMEOUT:
		if (id->base.qp_type != IBV_QPT_RC && id->base.qp_type != IBV_QPT_XRC_SEND)
			return lbv_cma_refuse(
				EINVAL, "set option: only an RC or XRC sender has an ACK timeout");
		ret = set_byte(&id->ack_timeout, LONGEST_ACK_TIMEOUT, value, size);
		id->has_ack_timeout |= ret == 0;
		return ret;
	default:
		return lbv_cma_refuse(ENOSYS, "set option: RDMA_OPTION_ID has no option %d", name);
	}
}

int
rdma_set_option(struct rdma_cm_id *id, int level, int optname, void *optval, size_t optlen)
{
	LBV_CMA_LOCKED;

	if (level != RDMA_OPTION_ID)
		return lbv_cma_fail(
			ENOSYS, "set option: level %d is not for RoCE; use RDMA_OPTION_ID", level);
	return lbv_as_minus_one(
		set_option(lbv_cma_id(id), optname, optval, optval != NULL ? optlen : 0));
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The objects that `rdma resource` lists. The device's own are left out. */

#include <unistd.h>

#include <abi/gid.h>
#include <netif/address.h>

#include "nldev.h"
#include "object/mr.h"
#include "object/qp.h"
#include "session.h"

/* What an SRQ's entry has room for. */
#define MAX_QP_RANGES 32

/* The kernel's values, which no header of user space has. */
enum {
	SRQ_BASIC,
	SRQ_XRC,
};

enum cm_state {
	CM_IDLE,
	CM_ADDR_QUERY,
	CM_ADDR_RESOLVED,
	CM_ROUTE_RESOLVED = 4,
	CM_CONNECT,
	CM_DISCONNECT,
	CM_ADDR_BOUND,
	CM_LISTEN,
};

static void *
find_by_handle(struct lbv_device *device, enum lbv_object_type type, uint32_t *number)
{
	uint32_t from = *number;
	struct lbv_object *object = lbv_object_next(device, type, &from);

	if (object != NULL)
		*number = lbv_object_handle(object);
	return object;
}

static void *
find_pd(struct lbv_device *device, uint32_t *number)
{
	return find_by_handle(device, LBV_OBJECT_PD, number);
}

static void *
find_cq(struct lbv_device *device, uint32_t *number)
{
	return find_by_handle(device, LBV_OBJECT_CQ, number);
}

static void *
find_mr(struct lbv_device *device, uint32_t *number)
{
	return find_by_handle(device, LBV_OBJECT_MR, number);
}

static void *
find_context(struct lbv_device *device, uint32_t *number)
{
	return find_by_handle(device, LBV_OBJECT_CONTEXT, number);
}

static void *
find_srq(struct lbv_device *device, uint32_t *number)
{
	uint32_t handle = *number - (*number != 0);
	struct lbv_srq *srq = find_by_handle(device, LBV_OBJECT_SRQ, &handle);

	if (srq != NULL)
		*number = lbv_srq_num(srq);
	return srq;
}

static void *
find_qp(struct lbv_device *device, uint32_t *number)
{
	for (; lbv_id_set_next_taken(&device->qp_table.ids, *number, number); ++*number) {
		struct lbv_qp *qp = lbv_qp_find(device, *number);

		if (qp != NULL && !qp->object.entry.is_own)
			return qp;
	}
	return NULL;
}

/* A bucket holds the ids whose handles have one remainder, so the next is mostly near. */
static void *
find_cm_id(struct lbv_device *device, uint32_t *number)
{
	const struct lbv_cm *cm = device->engine->cm;
	struct lbv_cm_id *id, *lowest = NULL;

	for (uint32_t step = 0; cm != NULL && step < LBV_CM_BUCKETS; step++) {
		LIST_FOREACH(id, &cm->by_handle[(*number + step) % LBV_CM_BUCKETS], by_handle)
			if (id->handle >= *number && lbv_cm_id_device(id) == device &&
			    (lowest == NULL || id->handle < lowest->handle))
				lowest = id;
		if (lowest != NULL && lowest->handle == *number + step)
			break;
	}
	if (lowest != NULL)
		*number = lowest->handle;
	return lowest;
}

static void
describe_context(struct lbv_nl_message *out, void *object)
{
	const struct lbv_context *context = object;

	if (context->object.entry.is_own)
		lbv_nl_put_string(out, RDMA_NLDEV_ATTR_RES_KERN_NAME, "lbverbs");
	else
		lbv_nl_put_u32(out, RDMA_NLDEV_ATTR_RES_PID,
			       lbv_context_is_native(context) ? getpid() : context->space.pid);
}

static void
put_number(struct lbv_nl_message *out, uint16_t type, const void *object)
{
	if (object != NULL)
		lbv_nl_put_u32(out, type, lbv_object_handle(object));
}

/* For a PD or a CQ. */
static void
describe_use(struct lbv_nl_message *out, void *used)
{
	struct lbv_object *object = used;

	lbv_nl_put_u64(out, RDMA_NLDEV_ATTR_RES_USECNT, lbv_pool_entry_users(&object->entry));
	put_number(out, RDMA_NLDEV_ATTR_RES_CTXN, object->context);
	describe_context(out, object->context);
}

static void
describe_cq(struct lbv_nl_message *out, void *cq)
{
	lbv_nl_put_u32(out, RDMA_NLDEV_ATTR_RES_CQE, lbv_cq_capacity(cq));
	describe_use(out, cq);
}

static void
describe_mr(struct lbv_nl_message *out, void *object)
{
	const struct lbv_mr *mr = object;
	const struct lbv_mkey *mkey = &mr->region->mkey;

	lbv_nl_put_u32(out, RDMA_NLDEV_ATTR_RES_RKEY, mkey->entry.key);
	lbv_nl_put_u32(out, RDMA_NLDEV_ATTR_RES_LKEY, mkey->entry.key);
	lbv_nl_put_u64(out, RDMA_NLDEV_ATTR_RES_IOVA, mkey->iova);
	lbv_nl_put_u64(out, RDMA_NLDEV_ATTR_RES_MRLEN, mkey->length);
	put_number(out, RDMA_NLDEV_ATTR_RES_PDN, mkey->pd);
	describe_context(out, mr->object.context);
}

static void
describe_qp(struct lbv_nl_message *out, void *object)
{
	struct lbv_qp *qp = object;
	struct ibv_qp_attr attr;

	lbv_qp_query(qp, &attr);
	lbv_nl_put_u32(out, RDMA_NLDEV_ATTR_PORT_INDEX, LBV_PORT);
	if (qp->type != IBV_QPT_UD) {
		lbv_nl_put_u32(out, RDMA_NLDEV_ATTR_RES_RQPN, attr.dest_qp_num);
		lbv_nl_put_u32(out, RDMA_NLDEV_ATTR_RES_RQ_PSN, attr.rq_psn);
		lbv_nl_put_u8(out, RDMA_NLDEV_ATTR_RES_PATH_MIG_STATE, attr.path_mig_state);
	}
	lbv_nl_put_u32(out, RDMA_NLDEV_ATTR_RES_SQ_PSN, attr.sq_psn);
	lbv_nl_put_u8(out, RDMA_NLDEV_ATTR_RES_TYPE, qp->type);
	lbv_nl_put_u8(out, RDMA_NLDEV_ATTR_RES_STATE, attr.qp_state);
	put_number(out, RDMA_NLDEV_ATTR_RES_PDN, qp->pd);
	describe_context(out, qp->object.context);
}

static void
put_qp_range(struct lbv_nl_message *out, uint32_t first, uint32_t last)
{
	const size_t entry = lbv_nl_open(out, RDMA_NLDEV_ATTR_RES_QP_ENTRY);

	if (first == last) {
		lbv_nl_put_u32(out, RDMA_NLDEV_ATTR_RES_LQPN, first);
	} else {
		lbv_nl_put_u32(out, RDMA_NLDEV_ATTR_MIN_RANGE, first);
		lbv_nl_put_u32(out, RDMA_NLDEV_ATTR_MAX_RANGE, last);
	}
	lbv_nl_close(out, entry);
}

static bool
receives_from(const struct lbv_qp *qp, const struct lbv_srq *srq)
{
	return qp != NULL && qp->srq == srq;
}

static void
put_qps_of(struct lbv_nl_message *out, const struct lbv_srq *srq)
{
	const size_t table = lbv_nl_open(out, RDMA_NLDEV_ATTR_RES_QP);
	struct lbv_device *device = srq->object.device;
	uint32_t left = lbv_pool_entry_users(&srq->object.entry), ranges = 0;
	const struct lbv_qp *qp;

	for (uint32_t number = 0;
	     left != 0 && ranges < MAX_QP_RANGES && (qp = find_qp(device, &number)) != NULL;
	     number++) {
		if (!receives_from(qp, srq))
			continue;
		while (--left != 0 && receives_from(lbv_qp_find(device, number + 1), srq))
			number++;
		put_qp_range(out, qp->num, number);
		ranges++;
	}
	lbv_nl_close(out, table);
}

static void
describe_srq(struct lbv_nl_message *out, void *object)
{
	const struct lbv_srq *srq = object;

	lbv_nl_put_u8(out, RDMA_NLDEV_ATTR_RES_TYPE, srq->xrcd != NULL ? SRQ_XRC : SRQ_BASIC);
	put_number(out, RDMA_NLDEV_ATTR_RES_PDN, srq->pd);
	put_number(out, RDMA_NLDEV_ATTR_RES_CQN, srq->cq);
	put_qps_of(out, srq);
	describe_context(out, srq->object.context);
}

static enum cm_state
state_of(const struct lbv_cm_id *id)
{
	if (id->connection != NULL)
		return id->connection->state > LBV_CM_ESTABLISHED ? CM_DISCONNECT : CM_CONNECT;
	switch (id->stage) {
	case LBV_CM_UNBOUND:
		return CM_IDLE;
	case LBV_CM_LISTENING:
		return CM_LISTEN;
	case LBV_CM_RESOLVING:
		return CM_ADDR_QUERY;
	case LBV_CM_ADDRESS_RESOLVED:
		return CM_ADDR_RESOLVED;
	case LBV_CM_ROUTE_RESOLVED:
		return CM_ROUTE_RESOLVED;
	default:
		return CM_ADDR_BOUND;
	}
}

static void
put_endpoint(struct lbv_nl_message *out, uint16_t type, const struct lbv_cm_endpoint *endpoint)
{
	union {
		struct sockaddr_storage whole;
		union lbv_sockaddr ip;
	} address = {0};

	if (endpoint->port == 0 && lbv_gid_is_zero(&endpoint->ip))
		return;
	lbv_ip_to_sockaddr(&endpoint->ip, endpoint->port, 0, &address.ip);
	lbv_nl_put(out, type, &address, sizeof(address));
}

static void
describe_cm_id(struct lbv_nl_message *out, void *object)
{
	const struct lbv_cm_id *id = object;

	lbv_nl_put_u32(out, RDMA_NLDEV_ATTR_PORT_INDEX, LBV_PORT);
	if (id->connection != NULL && id->connection->local_qp_num != 0) {
		lbv_nl_put_u32(out, RDMA_NLDEV_ATTR_RES_LQPN, id->connection->local_qp_num);
		lbv_nl_put_u8(out, RDMA_NLDEV_ATTR_RES_TYPE, id->connection->qp_type);
	}
	lbv_nl_put_u32(out, RDMA_NLDEV_ATTR_RES_PS, id->port_space);
	lbv_nl_put_u8(out, RDMA_NLDEV_ATTR_RES_STATE, state_of(id));
	put_endpoint(out, RDMA_NLDEV_ATTR_RES_SRC_ADDR, &id->route.source);
	put_endpoint(out, RDMA_NLDEV_ATTR_RES_DST_ADDR, &id->route.destination);
	lbv_nl_put_u32(out, RDMA_NLDEV_ATTR_RES_PID,
		       container_of(id->channel->client, struct lbv_session, cm_client)->pid);
}

#define KIND(name, NAME, number, find, describe, object)                                        \
	{                                                                                       \
		name, RDMA_NLDEV_CMD_RES_##NAME##_GET, RDMA_NLDEV_ATTR_RES_##NAME,              \
			RDMA_NLDEV_ATTR_RES_##NAME##_ENTRY, RDMA_NLDEV_ATTR_RES_##number, find, \
			describe, LBV_OBJECT_##object                                           \
	}

const struct lbv_nldev_resource lbv_nldev_resources[] = {
	KIND("pd", PD, PDN, find_pd, describe_use, PD),
	KIND("cq", CQ, CQN, find_cq, describe_cq, CQ),
	KIND("qp", QP, LQPN, find_qp, describe_qp, QP),
	KIND("cm_id", CM_ID, CM_IDN, find_cm_id, describe_cm_id, TYPES),
	KIND("mr", MR, MRN, find_mr, describe_mr, MR),
	KIND("ctx", CTX, CTXN, find_context, describe_context, CONTEXT),
	KIND("srq", SRQ, SRQN, find_srq, describe_srq, SRQ),
	{.name = NULL},
};

uint32_t
lbv_nldev_count(const struct lbv_device *device, const struct lbv_nldev_resource *kind)
{
	const struct lbv_cm *cm = device->engine->cm;

	if (kind->type != LBV_OBJECT_TYPES)
		return device->nb_objects[kind->type];
	return cm != NULL ? cm->devices[device->index].nb_ids : 0;
}

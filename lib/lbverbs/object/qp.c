/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Creating and destroying QPs. */

#include <ipc/doorbell.h>

#include "inject.h"
#include "qp.h"
#include "sized.h"
#include "xrc.h"

#define QP_FLAGS (LBV_QP_ON_WORKER | LBV_QP_GSI)

static void
unlink_qp(struct lbv_object *object)
{
	struct lbv_qp *qp = (struct lbv_qp *)object;

	lbv_multicast_leave_all(qp);
	lbv_table_detach(&object->device->qp_table, &qp->entry);
}

static void
cleanup_qp(struct lbv_object *object)
{
	struct lbv_qp *qp = (struct lbv_qp *)object;

	lbv_qp_disconnect(qp);
	lbv_qp_return_receive(qp);
	if (qp->provider.send.cq != NULL)
		lbv_provider_qp_detach(&qp->provider);
	if (qp->entry.key != 0)
		lbv_table_release(&object->device->qp_table, &qp->entry);
	lbv_block_free(&object->context->queue_memory, qp->block);
}

const struct lbv_object_class lbv_qp_class = {
	.name = "QP",
	.users = "a multicast group",
	.size = sizeof(struct lbv_qp),
	.limit = LBV_MAX_QP,
	.unlink = unlink_qp,
	.cleanup = cleanup_qp,
};

static bool
has_own_receives(const struct lbv_qp_init_attr *attr)
{
	return attr->srq == NULL && attr->type != IBV_QPT_XRC_SEND;
}

static int
check_caps(struct lbv_device *device, const struct lbv_qp_init_attr *attr)
{
	bool receives = has_own_receives(attr);
	const struct {
		const char *name;
		uint32_t value;
		uint32_t limit;
	} caps[] = {
		{"max_send_wr", attr->cap.max_send_wr, LBV_MAX_WR},
		{"max_send_sge", attr->cap.max_send_sge, device->model->max_sge},
		{"max_inline_data", attr->cap.max_inline_data,
		 lbv_model_max_inline(device->model, attr->type)},
		{"max_recv_wr", receives ? attr->cap.max_recv_wr : 0, LBV_MAX_WR},
		{"max_recv_sge", receives ? attr->cap.max_recv_sge : 0, device->model->max_sge},
	};

	for (size_t i = 0; i < RTE_DIM(caps); i++)
		if (caps[i].value > caps[i].limit)
			return lbv_refuse(device, EINVAL,
					  "create QP: %s %u exceeds the limit of %u", caps[i].name,
					  caps[i].value, caps[i].limit);
	return 0;
}

/* Of those that this call cannot create. */
static bool
is_a_type(enum ibv_qp_type type)
{
	return type == IBV_QPT_RAW_PACKET || type == IBV_QPT_XRC_RECV || type == IBV_QPT_DRIVER;
}

static int
check_init_attr(const struct lbv_context *context, const struct lbv_qp_init_attr *attr)
{
	struct lbv_device *device = context->object.device;
	bool receives = attr->type != IBV_QPT_XRC_SEND;

	if (attr->type != IBV_QPT_RC && attr->type != IBV_QPT_UC && attr->type != IBV_QPT_UD &&
	    receives)
		return lbv_refuse(device, is_a_type(attr->type) ? EOPNOTSUPP : EINVAL,
				  "create QP: type %d is not supported; use RC, UC, UD or XRC",
				  attr->type);
	if ((attr->flags & ~(context->object.entry.is_own ? QP_FLAGS : LBV_QP_ON_WORKER)) != 0)
		return lbv_refuse(device, EINVAL, "create QP: unknown flags %#x", attr->flags);
	if ((attr->flags & LBV_QP_ON_WORKER) != 0 && attr->worker >= device->engine->nb_workers)
		return lbv_refuse(device, EINVAL,
				  "create QP: there is no worker %u; the device has %u",
				  attr->worker, device->engine->nb_workers);
	if (attr->send_cq == NULL || attr->send_cq->object.context != context ||
	    (receives && (attr->recv_cq == NULL || attr->recv_cq->object.context != context)))
		return lbv_refuse(device, EINVAL,
				  "create QP: a CQ is missing, or belongs to another context");
	if (receives && attr->srq != NULL &&
	    (attr->srq->object.context != context || attr->srq->xrcd != NULL))
		return lbv_refuse(device, EINVAL,
				  "create QP: the SRQ belongs to another context, or is for XRC");
	return check_caps(device, attr);
}

static uint32_t
granted_depth(uint32_t wanted)
{
	return wanted == 0 ? 0 : rte_align32pow2(wanted);
}

static uint32_t
send_stride(enum ibv_qp_type type, const struct lbv_work_queue_layout *send)
{
	size_t sges = send->max_sge * sizeof(struct ibv_sge);
	size_t body = RTE_MAX(sges, (size_t)send->max_inline);

	if (type == IBV_QPT_UD)
		body += sizeof(struct lbv_address);
	else
		body = RTE_MAX(body, sizeof(struct lbv_atomic_operands) + sges);
	return RTE_CACHE_LINE_ROUNDUP(sizeof(struct lbv_wqe) + body);
}

static void
plan_queues(struct lbv_qp *qp, const struct lbv_qp_init_attr *attr)
{
	uint32_t id = 2 * lbv_object_handle(&qp->object);
	struct lbv_work_queue_layout *send = &qp->layout.send;

	*send = (struct lbv_work_queue_layout){
		.id = id,
		.depth = granted_depth(attr->cap.max_send_wr),
		.max_sge = RTE_MAX(attr->cap.max_send_sge, 1U),
		.max_inline = attr->cap.max_inline_data,
	};
	send->ring.stride = send_stride(qp->type, send);
	/* What the slot has room for comes free. */
	send->max_inline =
		RTE_MIN(send->ring.stride - sizeof(struct lbv_wqe) -
				lbv_wqe_operand_size(IBV_WR_SEND, qp->type),
			(size_t)lbv_model_max_inline(qp->object.device->model, qp->type));
	if (!has_own_receives(attr))
		return;
	qp->layout.recv = (struct lbv_work_queue_layout){
		.id = id + 1,
		.depth = granted_depth(attr->cap.max_recv_wr),
		.max_sge = RTE_MAX(attr->cap.max_recv_sge, 1U),
	};
	qp->layout.recv.ring.stride = lbv_recv_stride(qp->layout.recv.max_sge);
}

static size_t
queue_size(const struct lbv_work_queue_layout *queue)
{
	return queue->ring.stride == 0
		       ? 0
		       : lbv_fifo_size(RTE_MAX(queue->depth, 1U), queue->ring.stride);
}

static void
place_queue(struct lbv_qp *qp, struct lbv_fifo *fifo, struct lbv_work_queue_layout *queue,
	    size_t offset)
{
	if (queue->ring.stride == 0)
		return;
	queue->ring.offset = qp->block->offset + offset;
	lbv_fifo_init(fifo, RTE_PTR_ADD(qp->block->memory, offset), RTE_MAX(queue->depth, 1U),
		      queue->ring.stride, qp->object.device->config.first_ring_index, &queue->ring);
	lbv_fifo_set_name(fifo, queue == &qp->layout.send ? "sq" : "rq", qp->num);
}

static int
alloc_queues(struct lbv_qp *qp)
{
	size_t recv_offset = sizeof(*qp->status) + queue_size(&qp->layout.send);

	qp->block = lbv_block_alloc(&qp->object.context->queue_memory,
				    recv_offset + queue_size(&qp->layout.recv));
	if (qp->block == NULL)
		return -ENOMEM;
	qp->status = qp->block->memory;
	qp->layout.status = qp->block->offset;
	place_queue(qp, &qp->requester.fifo, &qp->layout.send, sizeof(*qp->status));
	place_queue(qp, &qp->responder.fifo, &qp->layout.recv, recv_offset);
	qp->requester.next = qp->requester.fifo.head;
	qp->requester.started = qp->requester.fifo.head;
	return 0;
}

static int
choose_number(struct lbv_qp *qp, const struct lbv_qp_init_attr *attr)
{
	struct lbv_device *device = qp->object.device;
	int ret = 0;

	if ((attr->flags & LBV_QP_GSI) != 0) {
		qp->num = LBV_GSI_QPN;
	} else {
		do
			ret = lbv_id_set_offer(&device->qp_table.ids, &qp->num);
		while (ret == 0 && (attr->flags & LBV_QP_ON_WORKER) != 0 &&
		       lbv_worker_of(device->engine, qp->num) != attr->worker);
	}
	qp->engine_num = lbv_engine_qp_num(device, qp->num);
	qp->worker = lbv_worker_of(device->engine, qp->num);
	qp->layout.qp_num = qp->num;
	qp->layout.qp_type = qp->type;
	qp->layout.index = lbv_object_handle(&qp->object);
	qp->layout.worker = qp->worker;
	return ret;
}

/* Frames may find the QP from here on, so all that is fixed must be set. */
static int
publish_qp(struct lbv_qp *qp, int ret, struct lbv_qp **result)
{
	struct lbv_device *device = qp->object.device;

	if (ret == 0)
		ret = lbv_table_attach_at(&device->qp_table, &qp->entry, qp->num, true);
	if (ret < 0) {
		qp->entry.key = 0;
		ret = lbv_refuse(device, -ret,
				 "create QP: the device has no memory or number left for it");
	}
	return lbv_object_finish(&qp->object, ret, result);
}

static int
build_qp(struct lbv_qp *qp, const struct lbv_qp_init_attr *attr)
{
	struct lbv_context *context = qp->object.context;
	int ret = choose_number(qp, attr);

	plan_queues(qp, attr);
	if (ret == 0)
		ret = alloc_queues(qp);
	if (ret < 0 || !lbv_context_is_native(context))
		return ret;
	return lbv_provider_qp_attach(
		&qp->provider, &context->provider, &qp->layout, &qp->send_cq->provider,
		qp->recv_cq != NULL ? &qp->recv_cq->provider : NULL, attr->signal_all);
}

static enum lbv_service
service_of(enum ibv_qp_type type)
{
	switch (type) {
	case IBV_QPT_RC:
		return LBV_SERVICE_RC;
	case IBV_QPT_UC:
		return LBV_SERVICE_UC;
	case IBV_QPT_UD:
		return LBV_SERVICE_UD;
	default:
		return LBV_SERVICE_XRC;
	}
}

static struct ibv_qp_cap
caps_of(const struct lbv_qp *qp)
{
	return (struct ibv_qp_cap){
		.max_send_wr = qp->layout.send.depth,
		.max_recv_wr = qp->layout.recv.depth,
		.max_send_sge = qp->layout.send.max_sge,
		.max_recv_sge = qp->layout.recv.max_sge,
		.max_inline_data = qp->layout.send.max_inline,
	};
}

int
lbv_qp_create_sized(struct lbv_pd *pd, struct lbv_qp_init_attr *given, struct lbv_qp **result,
		    size_t size)
{
	LBV_AS_CONTROL(pd->object.device);
	const struct lbv_qp_init_attr *attr = LBV_COPY_IN(lbv_qp_init_attr, given, size);
	int ret = attr != NULL ? check_init_attr(pd->object.context, attr) : -EOPNOTSUPP;
	struct lbv_qp *qp;

	if (ret == 0)
		ret = lbv_inject_into_call(pd->object.context, LBV_CALL_ibv_create_qp, 0);
	if (ret < 0)
		return ret;
	qp = lbv_object_new_in(pd->object.context, LBV_OBJECT_QP);
	if (qp == NULL)
		return -ENOMEM;
	qp->object.cookie = attr->cookie;
	qp->type = attr->type;
	qp->service = service_of(attr->type);
	qp->pd = lbv_object_hold(&qp->object, pd);
	qp->send_cq = lbv_object_hold(&qp->object, attr->send_cq);
	if (attr->type != IBV_QPT_XRC_SEND) {
		qp->recv_cq = lbv_object_hold(&qp->object, attr->recv_cq);
		qp->srq = lbv_object_hold(&qp->object, attr->srq);
	}
	ret = publish_qp(qp, build_qp(qp, attr), result);
	if (ret == 0)
		given->cap = caps_of(qp);
	return ret;
}

int
lbv_qp_create_xrc_receiver(struct lbv_device *device, struct lbv_xrc_domain *domain,
			   struct lbv_qp **result)
{
	struct lbv_qp *qp = lbv_object_new(device, device->own_context, LBV_OBJECT_QP, false);
	const struct lbv_qp_init_attr attr = {.type = IBV_QPT_XRC_RECV};
	int ret;

	if (qp == NULL)
		return -ENOMEM;
	qp->type = attr.type;
	qp->service = service_of(attr.type);
	qp->xrc_domain = domain;
	ret = choose_number(qp, &attr);
	return publish_qp(qp, ret < 0 ? ret : alloc_queues(qp), result);
}

int
lbv_qp_destroy(struct lbv_qp *qp)
{
	return lbv_object_destroy(&qp->object);
}

uint32_t
lbv_qp_num(const struct lbv_qp *qp)
{
	return qp->num;
}

void
lbv_qp_lock(struct lbv_qp *qp)
{
	lbv_lock(&qp->requester.lock);
	lbv_lock(&qp->responder.lock);
}

void
lbv_qp_unlock(struct lbv_qp *qp)
{
	lbv_unlock(&qp->responder.lock);
	lbv_unlock(&qp->requester.lock);
}

void
lbv_qp_query(struct lbv_qp *qp, struct ibv_qp_attr *attr)
{
	LBV_AS_CONTROL(qp->object.device);

	lbv_qp_lock(qp);
	*attr = qp->attr;
	attr->qp_state = lbv_qp_state(qp);
	attr->sq_psn = qp->requester.sent_psn;
	attr->rq_psn = qp->responder.psn;
	attr->sq_draining =
		attr->qp_state == IBV_QPS_SQD && qp->requester.started != qp->requester.fifo.head;
	lbv_qp_unlock(qp);
	attr->cur_qp_state = attr->qp_state;
	attr->cap = caps_of(qp);
}

void
lbv_qp_wake(const struct lbv_qp *qp)
{
	struct lbv_engine *engine = qp->object.device->engine;

	lbv_doorbell_set(&engine->doorbells[qp->worker], lbv_object_handle(&qp->object));
	lbv_wake_worker(engine->board, qp->worker);
}

void
lbv_qp_raise(struct lbv_qp *qp, enum ibv_event_type type)
{
	struct lbv_xrc_target *target;

	if (qp->type != IBV_QPT_XRC_RECV) {
		lbv_object_raise(&qp->object, type);
		return;
	}
	lbv_lock(&qp->handles_lock);
	LIST_FOREACH(target, &qp->handles, qp_link)
		lbv_object_raise(&target->object, type);
	lbv_unlock(&qp->handles_lock);
}

void
lbv_qp_enter_error(struct lbv_qp *qp, enum ibv_qp_state state)
{
	uint32_t seen = lbv_qp_state(qp);

	/* Requester and responder can fail at once. ERR wins, in the shared copy too. */
	while (seen != IBV_QPS_ERR &&
	       !__atomic_compare_exchange_n(&qp->state, &seen, state, false, __ATOMIC_SEQ_CST,
					    __ATOMIC_RELAXED))
		;
	if (seen == IBV_QPS_ERR)
		return;
	lbv_qp_note_state(qp, seen, state);
	__atomic_store_n(&qp->status->state, state, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&qp->state, __ATOMIC_SEQ_CST) != state)
		__atomic_store_n(&qp->status->state, IBV_QPS_ERR, __ATOMIC_SEQ_CST);
	lbv_qp_wake(qp);
}

void
lbv_qp_fail_fatally(struct lbv_qp *qp)
{
	if (lbv_qp_state(qp) == IBV_QPS_ERR)
		return;
	lbv_qp_enter_error(qp, IBV_QPS_ERR);
	lbv_qp_raise(qp, IBV_EVENT_QP_FATAL);
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <abi/names.h>

#include "inject.h"
#include "sized.h"
#include "srq.h"
#include "xrc.h"

static void
cleanup_srq(struct lbv_object *object)
{
	struct lbv_srq *srq = (struct lbv_srq *)object;

	if (srq->provider.wr_ids != NULL)
		lbv_provider_srq_detach(&srq->provider,
					srq->cq != NULL ? &srq->cq->provider : NULL);
	lbv_block_free(&object->context->queue_memory, srq->block);
}

const struct lbv_object_class lbv_srq_class = {
	.name = "SRQ",
	.users = "a QP",
	.size = sizeof(struct lbv_srq),
	.limit = LBV_MAX_SRQ,
	.cleanup = cleanup_srq,
};

static int
check_depth(struct lbv_device *device, const char *verb, uint32_t depth)
{
	if (depth < 1 || depth > device->model->max_srq_wr)
		return lbv_refuse(device, EINVAL,
				  "%s SRQ: max_wr %u is not within 1 to max_srq_wr, %u", verb,
				  depth, device->model->max_srq_wr);
	return 0;
}

static int
check_init_attr(const struct lbv_pd *pd, const struct lbv_srq_init_attr *attr)
{
	const struct lbv_context *context = pd->object.context;
	struct lbv_device *device = pd->object.device;

	if (attr->attr.max_sge > device->model->max_srq_sge)
		return lbv_refuse(device, EINVAL, "create SRQ: max_sge %u exceeds max_srq_sge, %u",
				  attr->attr.max_sge, device->model->max_srq_sge);
	if (attr->xrcd != NULL && (attr->cq == NULL || attr->cq->object.context != context ||
				   attr->xrcd->object.context != context))
		return lbv_refuse(
			device, EINVAL,
			"create SRQ: an XRC SRQ needs a CQ and a domain of the PD's context");
	return check_depth(device, "create", attr->attr.max_wr);
}

/* Give the SRQ a new ring. Posting is held off, so the requests that no QP has taken can move. */
static int
move_requests(struct lbv_srq *srq, const char *verb, uint32_t depth, uint32_t unmapped)
{
	struct lbv_context *context = srq->object.context;
	const uint32_t stride = lbv_recv_stride(srq->max_sge);
	struct lbv_block *block;
	uint32_t count;
	int ret = lbv_context_alloc_block(context, verb, lbv_fifo_size(depth, stride), depth,
					  unmapped, &block);

	if (ret < 0)
		return ret;
	lbv_lock(&srq->lock);
	count = srq->block != NULL ? lbv_fifo_count(&srq->fifo) : 0;
	if (count <= depth) {
		const struct lbv_fifo old = srq->fifo;

		srq->layout = (struct lbv_work_queue_layout){.ring.offset = block->offset,
							     .id = srq->queue_id,
							     .depth = depth,
							     .max_sge = srq->max_sge};
		lbv_fifo_init(&srq->fifo, block->memory, depth, stride, old.head,
			      &srq->layout.ring);
		lbv_fifo_set_name(&srq->fifo, "srq", lbv_srq_num(srq));
		if (count != 0)
			lbv_fifo_move(&srq->fifo, &old);
		RTE_SWAP(srq->block, block);
	}
	lbv_unlock(&srq->lock);
	lbv_block_free(&context->queue_memory, block);
	if (count > depth)
		return lbv_refuse(srq->object.device, EINVAL, "%s to %u: it holds %u requests",
				  verb, depth, count);
	return 0;
}

int
lbv_srq_create_sized(struct lbv_pd *pd, struct lbv_srq_init_attr *given, struct lbv_srq **result,
		     size_t size)
{
	LBV_AS_CONTROL(pd->object.device);
	const struct lbv_srq_init_attr *attr = LBV_COPY_IN(lbv_srq_init_attr, given, size);
	int ret = attr != NULL ? check_init_attr(pd, attr) : -EOPNOTSUPP;
	struct lbv_context *context = pd->object.context;
	struct lbv_srq *srq;

	if (ret == 0)
		ret = lbv_inject_into_call(context, LBV_CALL_ibv_create_srq, 0);
	if (ret < 0)
		return ret;
	srq = lbv_object_new_in(context, LBV_OBJECT_SRQ);
	if (srq == NULL)
		return -ENOMEM;
	srq->object.cookie = attr->cookie;
	srq->queue_id = 2 * LBV_QP_SLOTS + lbv_object_handle(&srq->object);
	srq->max_sge = RTE_MAX(attr->attr.max_sge, 1U);
	srq->pd = lbv_object_hold(&srq->object, pd);
	srq->xrcd = lbv_object_hold(&srq->object, attr->xrcd);
	srq->cq = lbv_object_hold(&srq->object, attr->xrcd != NULL ? attr->cq : NULL);
	srq->fifo.head = srq->fifo.tail = pd->object.device->config.first_ring_index;
	ret = move_requests(srq, "create SRQ", rte_align32pow2(attr->attr.max_wr), 0);
	if (ret == 0 && lbv_context_is_native(context) &&
	    lbv_provider_srq_attach(&srq->provider, &context->provider, &srq->layout) < 0)
		ret = lbv_refuse(pd->object.device, ENOMEM, "create SRQ: out of memory");
	if (ret == 0) {
		given->attr.max_wr = srq->layout.depth;
		given->attr.max_sge = srq->max_sge;
	}
	return lbv_object_finish(&srq->object, ret, result);
}

int
lbv_srq_destroy(struct lbv_srq *srq)
{
	return lbv_object_destroy(&srq->object);
}

static int
resize_srq(struct lbv_srq *srq, uint32_t max_wr, uint32_t unmapped)
{
	bool native = lbv_context_is_native(srq->object.context);
	int ret = native ? lbv_provider_srq_suspend(&srq->provider, max_wr) : 0;

	if (ret == 0)
		ret = move_requests(srq, "resize SRQ", rte_align32pow2(max_wr), unmapped);
	if (native)
		lbv_provider_srq_resume(&srq->provider, ret == 0 ? &srq->layout : NULL);
	return ret;
}

int
lbv_srq_modify_mapped(struct lbv_srq *srq, const struct ibv_srq_attr *attr, unsigned int mask,
		      uint32_t unmapped)
{
	struct lbv_device *device = srq->object.device;
	LBV_AS_CONTROL(device);
	uint32_t depth = (mask & IBV_SRQ_MAX_WR) != 0 ? attr->max_wr : srq->layout.depth;
	int ret = check_depth(device, "modify", depth);

	if (ret < 0)
		return ret;
	if ((mask & ~(IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT)) != 0)
		return lbv_refuse(device, EINVAL, "modify SRQ %u: unknown bits in the mask %#x",
				  lbv_srq_num(srq), mask);
	if ((mask & IBV_SRQ_LIMIT) != 0 && attr->srq_limit > depth)
		return lbv_refuse(device, EINVAL, "modify SRQ %u: srq_limit %u exceeds max_wr %u",
				  lbv_srq_num(srq), attr->srq_limit, depth);
	if ((mask & IBV_SRQ_MAX_WR) != 0)
		ret = resize_srq(srq, depth, unmapped);
	if (ret == 0 && (mask & IBV_SRQ_LIMIT) != 0) {
		lbv_lock(&srq->lock);
		srq->limit = attr->srq_limit;
		lbv_unlock(&srq->lock);
	}
	return ret;
}

int
lbv_srq_modify(struct lbv_srq *srq, const struct ibv_srq_attr *attr, unsigned int mask)
{
	return lbv_srq_modify_mapped(srq, attr, mask, 0);
}

void
lbv_srq_query(struct lbv_srq *srq, struct ibv_srq_attr *attr)
{
	lbv_lock(&srq->lock);
	*attr = (struct ibv_srq_attr){
		.max_wr = srq->fifo.capacity, .max_sge = srq->max_sge, .srq_limit = srq->limit};
	lbv_unlock(&srq->lock);
}

uint32_t
lbv_srq_num(const struct lbv_srq *srq)
{
	return lbv_srq_num_of_queue(srq->queue_id);
}

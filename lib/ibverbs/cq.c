/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Completion queues. */

#include <inttypes.h>
#include <sched.h>

#include "strict.h"

#define TIME_FIELDS \
	(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)
#define KNOWN_MASK (IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD)
#define KNOWN_FLAGS (IBV_CREATE_CQ_ATTR_SINGLE_THREADED | IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN)

/* Entries that take payloads are four times as large. */
#define MOST_SCATTER_ENTRIES 65535

/* Sends may wait for a receiver for ever, so a resize waits only this long for them. */
#define SETTLE_NS (LBV_NS_PER_S / 4)

static uint32_t
flags_of(const struct ibv_cq_init_attr_ex *attr)
{
	return (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS) != 0 ? attr->flags : 0;
}

static int
check_attr(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr)
{
	if ((attr->comp_mask & ~KNOWN_MASK) != 0)
		return lbv_user_refuse(context, EINVAL, "create CQ: comp_mask %#x is unknown",
				       attr->comp_mask);
	if ((flags_of(attr) & ~KNOWN_FLAGS) != 0)
		return lbv_user_refuse(context, EOPNOTSUPP, "create CQ: flags %#x are unknown",
				       attr->flags);
	if ((attr->wc_flags & ~(uint64_t)(IBV_WC_STANDARD_FLAGS | TIME_FIELDS)) != 0)
		return lbv_user_refuse(context, EOPNOTSUPP,
				       "create CQ: wc_flags %#" PRIx64
				       " ask for more than the standard fields and timestamps",
				       attr->wc_flags);
	if (attr->comp_vector >= (uint32_t)context->num_comp_vectors)
		return lbv_user_refuse(context, EINVAL,
				       "create CQ: comp_vector %d is not from 0 to %d",
				       (int)attr->comp_vector, context->num_comp_vectors - 1);
	return 0;
}

static struct ibv_cq_ex *
create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct lbv_user_creation creation = {LBV_USER_CQ,
					     {LBV_USER_OBJECT(channel, attr->channel)},
					     LBV_REQUEST(LBV_REQ_CREATE_CQ, LBV_NO_HANDLE)};
	struct lbv_cq_request *request = &creation.request.cq;
	struct lbv_user_cq *cq;
	struct lbv_client *client;
	int ret = check_attr(context, attr);

	if (ret == 0)
		ret = lbv_context_client(context, &client);
	if (ret != 0)
		return lbv_as_null(ret);
	request->entries = attr->cqe;
	request->timestamps = (attr->wc_flags & TIME_FIELDS) != 0;
	request->ignore_overrun = (flags_of(attr) & IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN) != 0;
	request->scatter = attr->cqe <= MOST_SCATTER_ENTRIES && client->provider.staging != NULL;
	if ((attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD) != 0)
		creation.parents[1] = LBV_USER_OBJECT(pd, attr->parent_domain);
	cq = LBV_USER_CREATE(cq, context, &creation);
	if (cq == NULL)
		return NULL;
	cq->verbs.context = context;
	cq->verbs.channel = attr->channel;
	cq->verbs.cq_context = attr->cq_context;
	ret = lbv_provider_cq_attach(&cq->queue, &cq->object.client->provider,
				     &creation.reply.created.cq);
	if (ret < 0) {
		lbv_user_destroy(&cq->object);
		return lbv_as_null(ret);
	}
	cq->verbs.handle = cq->object.handle;
	cq->verbs.cqe = (int)cq->queue.ring.mask;
	cq->single_threaded = (flags_of(attr) & IBV_CREATE_CQ_ATTR_SINGLE_THREADED) != 0;
	cq->reading = LBV_PROVIDER_LOCK_INIT;
	lbv_user_cq_ex_ops(&cq->ex);
	cq->may_overrun = request->ignore_overrun;
	lbv_strict_size_cq(cq, (int)attr->cqe);
	return &cq->ex;
}

struct ibv_cq *
ibv_create_cq(struct ibv_context *context, int entries, void *cq_context,
	      struct ibv_comp_channel *channel, int comp_vector)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = entries,
		.cq_context = cq_context,
		.channel = channel,
		.comp_vector = comp_vector,
	};

	return ibv_cq_ex_to_cq(create_cq_ex(context, &attr));
}

/* Whether sends that the device has yet to finish could decide if @p entries are enough. */
static bool
depends_on_timing(const struct lbv_provider_cq *cq, uint32_t entries)
{
	const struct lbv_work_queue *queue;
	uint64_t unpolled = 0;
	bool unfinished = false;

	LIST_FOREACH(queue, &cq->queues, cq_link) {
		if (queue != &queue->qp->send || lbv_work_ring_is_empty(&queue->work))
			continue;
		unpolled += lbv_work_ring_used(&queue->work);
		unfinished |= lbv_ring_released(&queue->ring) != lbv_work_ring_next(&queue->work);
	}
	return unfinished && unpolled > entries;
}

/* Hardware finishes a send sooner than a resize reaches it; a worker may wait for a CPU. */
static void
let_sends_finish(const struct lbv_provider_cq *cq, uint32_t entries)
{
	uint64_t deadline = lbv_clock_ns(CLOCK_MONOTONIC) + SETTLE_NS;

	while (depends_on_timing(cq, entries) && lbv_clock_ns(CLOCK_MONOTONIC) < deadline)
		sched_yield();
}

int
ibv_resize_cq(struct ibv_cq *verbs, int entries)
{
	struct lbv_user_cq *cq = LBV_USER(cq, verbs);
	struct lbv_request request = LBV_REQUEST(LBV_REQ_RESIZE_CQ, cq->object.handle);
	struct lbv_reply reply;
	int ret;

	if (cq->object.client->inherited)
		return lbv_as_errno(lbv_refuse_inherited(cq->object.client));
	request.cq.entries = entries;
	lbv_provider_cq_suspend(&cq->queue);
	let_sends_finish(&cq->queue, entries);
	ret = lbv_client_resize(cq->object.client, &request, &reply);
	if (ret == 0)
		verbs->cqe = (int)reply.created.cq.ring.slots - 1;
	lbv_provider_cq_resume(&cq->queue, ret == 0 ? &reply.created.cq : NULL);
	if (ret == 0)
		lbv_strict_size_cq(cq, entries);
	return lbv_as_errno(ret);
}

static int
modify_cq(struct ibv_cq *verbs, struct ibv_modify_cq_attr *attr)
{
	struct lbv_user_cq *cq = LBV_USER(cq, verbs);
	struct lbv_request request = LBV_REQUEST(LBV_REQ_MODERATE_CQ, cq->object.handle);

	if (attr->attr_mask != IBV_CQ_ATTR_MODERATE)
		return lbv_as_errno(lbv_client_refuse(
			cq->object.client, EINVAL,
			"modify CQ: attr_mask %#x is not IBV_CQ_ATTR_MODERATE", attr->attr_mask));
	request.moderate = attr->moderate;
	return lbv_as_errno(lbv_client_call(cq->object.client, &request, NULL));
}

int
ibv_destroy_cq(struct ibv_cq *verbs)
{
	return lbv_user_destroy(&LBV_USER(cq, verbs)->object);
}

int
lbv_user_poll_while_testing(struct lbv_user_cq *cq, int max, struct ibv_wc *wc, uint64_t *times_ns,
			    enum lbv_call call)
{
	int count = lbv_injected(call, cq->verbs.context, 0);

	if (count < 0)
		return -lbv_as_errno(count);
	lbv_strict_check_cq(&cq->verbs);
	count = lbv_provider_poll(&cq->queue, max, wc, times_ns);
	for (int i = 0; i < count; i++)
		lbv_strict_completed(cq, &wc[i]);
	return count;
}

static int
poll_cq(struct ibv_cq *cq, int max, struct ibv_wc *wc)
{
	return lbv_user_poll(LBV_USER(cq, cq), max, wc, NULL, LBV_CALL_ibv_poll_cq);
}

/* UCX polls, arms and sleeps, with no poll in between: ConnectX notifies of unpolled entries. */
static __rte_noinline void
notify_of_waiting(struct lbv_user_cq *cq)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_NOTIFY_CQ, cq->object.handle);

	lbv_client_call(cq->object.client, &request, NULL);
}

static int
req_notify_cq(struct ibv_cq *verbs, int solicited_only)
{
	struct lbv_user_cq *cq = LBV_USER(cq, verbs);
	const int ret =
		lbv_is_testing() ? lbv_injected(LBV_CALL_ibv_req_notify_cq, verbs->context, 0) : 0;

	if (unlikely(ret < 0))
		return lbv_as_errno(ret);
	if (unlikely(cq->object.client->inherited))
		return lbv_as_errno(lbv_refuse_inherited(cq->object.client));
	if (lbv_provider_arm(&cq->queue, solicited_only != 0) && verbs->channel != NULL)
		notify_of_waiting(cq);
	return 0;
}

void
lbv_user_cq_ops(struct verbs_context *ops)
{
	ops->create_cq_ex = create_cq_ex;
	ops->modify_cq = modify_cq;
	ops->context.ops.poll_cq = poll_cq;
	ops->context.ops.req_notify_cq = req_notify_cq;
}

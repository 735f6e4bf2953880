/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include <abi/names.h>

#include "mr.h"
#include "qp.h"
#include "sized.h"

static uint32_t
number_of(const void *object)
{
	return object != NULL ? lbv_object_handle(object) : LBV_NO_NUMBER;
}

static uint32_t
client_of(const struct lbv_object *object)
{
	return object->context->object.entry.is_own ? LBV_NO_NUMBER : number_of(object->context);
}

/* Looks ahead on a copy, so the worker still finds, and prefetches, each batch itself. */
static uint32_t
pending_in(struct lbv_fifo fifo)
{
	return fifo.capacity != 0 ? lbv_fifo_count(&fifo) : 0;
}

static void
describe_qp(struct lbv_qp *qp, struct lbv_qp_info *info)
{
	lbv_qp_lock(qp);
	*info = (struct lbv_qp_info){
		.qp_num = qp->num,
		.client = client_of(&qp->object),
		.worker = qp->worker,
		.type = qp->type,
		.on_wire = qp->wire != NULL,
		.send_cq = number_of(qp->send_cq),
		.recv_cq = number_of(qp->recv_cq),
		.srq_num = qp->srq != NULL ? lbv_srq_num(qp->srq) : 0,
		.sends_pending = pending_in(qp->requester.fifo),
		.receives_pending = pending_in(qp->responder.fifo),
		.messages = qp->requester.messages,
		.bytes = qp->requester.bytes,
		.errors = __atomic_load_n(&qp->errors, __ATOMIC_RELAXED),
	};
	lbv_qp_unlock(qp);
	lbv_qp_query(qp, &info->attr);
}

unsigned int
lbv_qp_list_sized(struct lbv_device *device, uint32_t from, struct lbv_qp_info *qps,
		  unsigned int max, size_t size)
{
	LBV_AS_CONTROL(device);
	unsigned int count = 0;

	for (; count < max && lbv_id_set_next_taken(&device->qp_table.ids, from, &from); from++) {
		struct lbv_qp *qp = lbv_qp_find(device, from);
		struct lbv_qp_info info;

		if (qp == NULL || qp->object.entry.is_own)
			continue;
		describe_qp(qp, &info);
		LBV_COPY_OUT(qps, count++, size, info);
	}
	return count;
}

unsigned int
lbv_cq_list_sized(struct lbv_device *device, uint32_t from, struct lbv_cq_info *cqs,
		  unsigned int max, size_t size)
{
	LBV_AS_CONTROL(device);
	unsigned int count = 0;
	struct lbv_cq_info info;
	struct lbv_cq *cq;

	while (count < max && (cq = lbv_object_next(device, LBV_OBJECT_CQ, &from)) != NULL) {
		lbv_lock(&cq->lock);
		info = (struct lbv_cq_info){
			.number = number_of(cq),
			.client = client_of(&cq->object),
			.capacity = cq->fifo.capacity,
			.used = lbv_fifo_count_unconsumed(&cq->fifo),
			.has_channel = cq->channel != NULL,
			.overrun = cq->overrun,
		};
		lbv_unlock(&cq->lock);
		LBV_COPY_OUT(cqs, count++, size, info);
	}
	return count;
}

unsigned int
lbv_mr_list_sized(struct lbv_device *device, uint32_t from, struct lbv_mr_info *mrs,
		  unsigned int max, size_t size)
{
	LBV_AS_CONTROL(device);
	const struct lbv_table *table = &device->key_table;
	uint32_t id = lbv_table_id(table, from);
	unsigned int count = 0;

	for (; count < max && lbv_id_set_next_taken(&table->ids, id, &id); id++) {
		const struct lbv_mkey *mkey = lbv_mkey_find(device, id << table->id_shift);
		const struct lbv_region *region;
		struct lbv_mr_info info;

		if (mkey == NULL || mkey->is_window || mkey->pd->object.entry.is_own ||
		    mkey->entry.key < from)
			continue;
		region = container_of(mkey, const struct lbv_region, mkey);
		info = (struct lbv_mr_info){
			.key = mkey->entry.key,
			.client = client_of(&mkey->pd->object),
			.pd = number_of(mkey->pd),
			.access = mkey->access,
			.addr = region->addr,
			.iova = mkey->iova,
			.length = mkey->length,
			.direct_bytes = region->memory.mapped.length,
		};
		LBV_COPY_OUT(mrs, count++, size, info);
	}
	return count;
}

static void
read_process_name(struct lbv_client_info *info)
{
	char path[32];
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/comm", info->pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	/* The file ends with a newline. */
	length = read(fd, info->name, sizeof(info->name));
	info->name[length > 0 ? length - 1 : 0] = '\0';
	close(fd);
}

static void
describe_client(const struct lbv_context *context, struct lbv_client_info *info)
{
	const struct lbv_space *space = &context->space;

	*info = (struct lbv_client_info){
		.number = number_of(context), .pid = getpid(), .memory = "native"};
	if (space->is_client) {
		info->pid = space->pid;
		info->memory = __atomic_load_n(&space->use_mem_fd, __ATOMIC_RELAXED) ? "procfs"
										     : "process";
		info->moves_pages = space->moved_fd >= 0;
	}
	read_process_name(info);
	lbv_resources_from_counts(&info->resources, context->nb_objects);
	info->resources.context = 1;
}

unsigned int
lbv_client_list_sized(struct lbv_device *device, uint32_t from, struct lbv_client_info *clients,
		      unsigned int max, size_t size, size_t resources_size)
{
	LBV_AS_CONTROL(device);
	const struct lbv_context *context;
	struct lbv_client_info info;
	unsigned int count = 0;

	while (count < max &&
	       (context = lbv_object_next(device, LBV_OBJECT_CONTEXT, &from)) != NULL) {
		describe_client(context, &info);
		LBV_COPY_OUT_NESTED(clients, count++, size, info, resources, resources_size);
	}
	return count;
}

const char *
lbv_qp_state_str(enum ibv_qp_state state)
{
	return lbv_qp_state_name(state);
}

const char *
lbv_qp_type_str(enum ibv_qp_type type)
{
	return lbv_qp_type_name(type);
}

const char *
lbv_wc_status_str(enum ibv_wc_status status)
{
	return lbv_wc_status_name(status);
}

int
lbv_qp_force_error(struct lbv_device *device, uint32_t qp_num)
{
	LBV_AS_CONTROL(device);
	struct lbv_qp *qp = lbv_qp_find(device, qp_num);
	enum ibv_qp_state state;

	if (qp == NULL || qp->object.entry.is_own)
		return lbv_fail(ENOENT, "there is no QP %u", qp_num);
	state = lbv_qp_state(qp);
	if (state == IBV_QPS_RESET || state == IBV_QPS_ERR)
		return lbv_fail(EINVAL, "QP %u is in %s, where it cannot fail", qp_num,
				lbv_qp_state_name(state));
	lbv_device_log(device, "QP %u was forced into error", qp_num);
	lbv_qp_lock(qp);
	lbv_qp_fail_fatally(qp);
	lbv_qp_unlock(qp);
	return 0;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Each request, turned into the call that a DPDK program would make. */

#include <unistd.h>

#include <rte_bitops.h>

#include "object/ah.h"
#include "object/mr.h"
#include "object/qp.h"
#include "object/srq.h"
#include "object/xrc.h"
#include "request.h"
#include "server.h"

#define TYPE(name) RTE_BIT32(LBV_OBJECT_##name)
#define ANY_TYPE (TYPE(CONTEXT) - 1)

/* LBV_NO_HANDLE gives NULL. Any other that names nothing sets *ret. */
static void *
find_optional(const struct lbv_exchange *exchange, uint32_t handle, uint32_t types, int *ret)
{
	void *object;

	if (handle == LBV_NO_HANDLE)
		return NULL;
	object = lbv_request_find(exchange->session, handle, types);
	if (object == NULL)
		*ret = -EINVAL;
	return object;
}

static struct lbv_created_reply *
created(struct lbv_exchange *exchange, const struct lbv_object *object)
{
	exchange->reply->created.handle = lbv_object_source(object);
	return &exchange->reply->created;
}

static int
hold(struct lbv_exchange *exchange)
{
	struct lbv_hold_reply *reply = &exchange->reply->hold;
	struct ibv_device_attr_ex attr;

	lbv_query_device(exchange->session->device, &attr);
	snprintf(reply->release, sizeof(reply->release), "%s", lbv_version());
	reply->node_guid = attr.orig_attr.node_guid;
	reply->pid = getpid();
	return 0;
}

static int
note(struct lbv_exchange *exchange)
{
	struct lbv_note_request line = exchange->request->note;

	line.text[sizeof(line.text) - 1] = '\0';
	lbv_error_log_amend(&exchange->session->device->error_log, exchange->session->context,
			    line.serial, line.text);
	return 0;
}

static int
query_device(struct lbv_exchange *exchange)
{
	lbv_query_device(exchange->session->device, &exchange->reply->device);
	return 0;
}

static int
query_port(struct lbv_exchange *exchange)
{
	uint32_t port = RTE_MIN(exchange->request->index, (uint32_t)UINT8_MAX);

	return lbv_query_port(exchange->session->device, port, &exchange->reply->port);
}

static int
query_gid(struct lbv_exchange *exchange)
{
	return lbv_query_gid(exchange->session->device, exchange->request->index,
			     &exchange->reply->gid);
}

static int
destroy(struct lbv_exchange *exchange)
{
	return lbv_object_destroy_begin(exchange->object, &exchange->session->event_counts);
}

static int
alloc_pd(struct lbv_exchange *exchange)
{
	struct lbv_pd *pd;
	int ret = lbv_pd_alloc(exchange->session->context, &pd);

	if (ret == 0)
		created(exchange, &pd->object);
	return ret;
}

static struct lbv_mr_attr
mr_attr_of(const struct lbv_mr_request *request)
{
	return (struct lbv_mr_attr){
		.addr = (void *)(uintptr_t)request->addr,
		.length = request->length,
		.iova = request->iova,
		.access = request->access,
	};
}

static int
reg_mr(struct lbv_exchange *exchange)
{
	const struct lbv_mr_request *request = &exchange->request->mr;
	const struct lbv_range moved = {request->mapped_addr, request->mapped_length};
	const struct lbv_mr_attr attr = mr_attr_of(request);
	struct lbv_mr *mr;
	int ret = lbv_mr_register_moved(exchange->object, &attr, &moved, &mr);

	if (ret == 0)
		created(exchange, &mr->object)->key = mr->verbs.lkey;
	return ret;
}

static int
rereg_mr(struct lbv_exchange *exchange)
{
	const struct lbv_mr_request *request = &exchange->request->mr;
	const struct lbv_range moved = {request->mapped_addr, request->mapped_length};
	const struct lbv_mr_attr attr = mr_attr_of(request);
	int ret = 0;
	struct lbv_pd *pd = find_optional(exchange, request->rereg_pd, TYPE(PD), &ret);

	if (ret < 0)
		return ret;
	return lbv_mr_reregister_begin(exchange->object, request->rereg_flags, pd, &attr, &moved);
}

static int
alloc_mw(struct lbv_exchange *exchange)
{
	struct lbv_mw *mw;
	int ret = lbv_mw_alloc(exchange->object, exchange->request->mw_type, &mw);

	if (ret == 0)
		created(exchange, &mw->object)->key = mw->verbs.rkey;
	return ret;
}

static int
create_channel(struct lbv_exchange *exchange)
{
	struct lbv_channel *channel;
	int ret = lbv_channel_create(exchange->session->context, &channel);

	if (ret < 0)
		return ret;
	ret = lbv_request_attach(exchange, lbv_event_pipe_open_reader(&channel->events));
	if (ret < 0)
		lbv_object_retire(&channel->object);
	else
		created(exchange, &channel->object);
	return ret;
}

static int
create_cq(struct lbv_exchange *exchange)
{
	const struct lbv_cq_request *request = &exchange->request->cq;
	int ret = 0;
	const struct lbv_cq_init_attr attr = {
		.entries = request->entries,
		.flags = (request->timestamps != 0 ? LBV_CQ_TIMESTAMPS : 0) |
			 (request->ignore_overrun != 0 ? LBV_CQ_IGNORE_OVERRUN : 0),
		.channel = find_optional(exchange, exchange->request->handle, TYPE(CHANNEL), &ret),
		.cookie = request->cookie,
	};
	struct lbv_cq *cq;

	if (ret == 0)
		ret = lbv_cq_create(exchange->session->context, &attr, &cq);
	if (ret == 0)
		created(exchange, &cq->object)->cq = cq->layout;
	return ret;
}

static int
resize_cq(struct lbv_exchange *exchange)
{
	struct lbv_cq *cq = exchange->object;
	int ret = lbv_cq_resize_mapped(cq, exchange->request->cq.entries,
				       exchange->request->unmapped);

	created(exchange, &cq->object)->cq = cq->layout;
	return ret;
}

static int
open_xrcd(struct lbv_exchange *exchange)
{
	bool with_file = exchange->request->xrcd.with_file != 0;
	struct lbv_xrcd *xrcd;
	int ret;

	if (with_file && exchange->fds->count == 0)
		return lbv_request_lacks_fd(exchange, EMFILE);
	ret = lbv_xrcd_open(exchange->session->context, with_file ? exchange->fds->fd[0] : -1,
			    exchange->request->xrcd.oflags, &xrcd);
	if (ret == 0)
		created(exchange, &xrcd->object);
	return ret;
}

static int
create_srq(struct lbv_exchange *exchange)
{
	const struct lbv_srq_request *request = &exchange->request->srq;
	struct lbv_srq_init_attr attr = {.attr = request->attr, .cookie = request->cookie};
	struct lbv_srq *srq;
	int ret = 0;

	attr.xrcd = find_optional(exchange, request->xrcd, TYPE(XRCD), &ret);
	attr.cq = find_optional(exchange, request->cq, TYPE(CQ), &ret);
	if (ret == 0)
		ret = lbv_srq_create(exchange->object, &attr, &srq);
	if (ret < 0)
		return ret;
	created(exchange, &srq->object)->srq.layout = srq->layout;
	exchange->reply->created.srq.num = lbv_srq_num(srq);
	return 0;
}

static int
modify_srq(struct lbv_exchange *exchange)
{
	const struct lbv_request *request = exchange->request;
	struct lbv_srq *srq = exchange->object;
	int ret = lbv_srq_modify_mapped(srq, &request->modify_srq.attr, request->modify_srq.mask,
					request->unmapped);

	created(exchange, &srq->object)->srq.layout = srq->layout;
	return ret;
}

static int
query_srq(struct lbv_exchange *exchange)
{
	lbv_srq_query(exchange->object, &exchange->reply->srq_attr);
	return 0;
}

static int
create_qp(struct lbv_exchange *exchange)
{
	const struct lbv_qp_request *request = &exchange->request->qp;
	struct lbv_qp_init_attr attr = {
		.type = request->type,
		.cap = request->cap,
		.signal_all = request->signal_all != 0,
		.cookie = request->cookie,
	};
	struct lbv_qp *qp;
	int ret = 0;

	attr.send_cq = find_optional(exchange, request->send_cq, TYPE(CQ), &ret);
	attr.recv_cq = find_optional(exchange, request->recv_cq, TYPE(CQ), &ret);
	attr.srq = find_optional(exchange, request->srq, TYPE(SRQ), &ret);
	if (ret == 0)
		ret = lbv_qp_create(exchange->object, &attr, &qp);
	if (ret < 0)
		return ret;
	created(exchange, &qp->object)->qp.layout = qp->layout;
	exchange->reply->created.qp.cap = attr.cap;
	return 0;
}

static int
get_xrc_target(struct lbv_exchange *exchange)
{
	const struct lbv_request *request = exchange->request;
	uint64_t cookie = request->xrc_target.cookie;
	struct lbv_xrc_target *target;
	int ret = request->head.code == LBV_REQ_CREATE_XRC_TARGET
			  ? lbv_xrc_target_create(exchange->object, cookie, &target)
			  : lbv_xrc_target_open(exchange->object, request->xrc_target.qp_num,
						cookie, &target);

	if (ret == 0)
		created(exchange, &target->object)->qp.layout.qp_num = lbv_qp_num(target->qp);
	return ret;
}

static struct lbv_qp *
qp_of(const struct lbv_exchange *exchange)
{
	const struct lbv_object *object = exchange->object;

	return object->type == LBV_OBJECT_QP ? exchange->object
					     : lbv_xrc_target_qp(exchange->object);
}

static int
modify_qp(struct lbv_exchange *exchange)
{
	const struct lbv_request *request = exchange->request;

	return lbv_qp_modify(qp_of(exchange), &request->modify_qp.attr, request->modify_qp.mask);
}

static int
query_qp(struct lbv_exchange *exchange)
{
	lbv_qp_query(qp_of(exchange), &exchange->reply->qp_attr);
	return 0;
}

static int
attach_mcast(struct lbv_exchange *exchange)
{
	return lbv_qp_attach_mcast(exchange->object, &exchange->request->gid);
}

static int
detach_mcast(struct lbv_exchange *exchange)
{
	return lbv_qp_detach_mcast(exchange->object, &exchange->request->gid);
}

static int
create_ah(struct lbv_exchange *exchange)
{
	struct lbv_ah *ah;
	int ret = lbv_ah_create(exchange->object, &exchange->request->ah, &ah);

	if (ret == 0)
		created(exchange, &ah->object)->address = ah->provider.address;
	return ret;
}

static int
ah_from_wc(struct lbv_exchange *exchange)
{
	const struct lbv_request *request = exchange->request;

	return lbv_ah_attr_from_wc(exchange->session->device, &request->datagram.wc,
				   &request->datagram.grh, &exchange->reply->ah_attr);
}

static int
notify_cq(struct lbv_exchange *exchange)
{
	lbv_cq_notify_of_waiting(exchange->object);
	return 0;
}

static int
update_sysfs(struct lbv_exchange *exchange)
{
	struct lbv_server *server = exchange->session->device->engine->server;

	return server != NULL ? lbv_sysfs_update(server)
			      : lbv_fail(ENOENT, "the device has no socket, so no sysfs tree");
}

const struct lbv_request_rule lbv_request_rules[LBV_REQ_COUNT] = {
	[LBV_REQ_HOLD] = {hold, .before_open = true},
	[LBV_REQ_OPEN] = {lbv_request_open, .before_open = true},
	[LBV_REQ_NOTE] = {note},
	[LBV_REQ_QUERY_DEVICE] = {query_device},
	[LBV_REQ_QUERY_PORT] = {query_port},
	[LBV_REQ_QUERY_GID] = {query_gid},
	[LBV_REQ_DESTROY] = {destroy, ANY_TYPE, .needs_grace = true},
	[LBV_REQ_ALLOC_PD] = {alloc_pd},
	[LBV_REQ_REG_MR] = {reg_mr, TYPE(PD)},
	[LBV_REQ_REREG_MR] = {rereg_mr, TYPE(MR), .needs_grace = true},
	[LBV_REQ_ALLOC_MW] = {alloc_mw, TYPE(PD)},
	[LBV_REQ_CREATE_CHANNEL] = {create_channel},
	[LBV_REQ_CREATE_CQ] = {create_cq},
	[LBV_REQ_RESIZE_CQ] = {resize_cq, TYPE(CQ)},
	[LBV_REQ_OPEN_XRCD] = {open_xrcd},
	[LBV_REQ_CREATE_SRQ] = {create_srq, TYPE(PD)},
	[LBV_REQ_MODIFY_SRQ] = {modify_srq, TYPE(SRQ)},
	[LBV_REQ_QUERY_SRQ] = {query_srq, TYPE(SRQ)},
	[LBV_REQ_CREATE_QP] = {create_qp, TYPE(PD)},
	[LBV_REQ_CREATE_XRC_TARGET] = {get_xrc_target, TYPE(XRCD)},
	[LBV_REQ_OPEN_XRC_TARGET] = {get_xrc_target, TYPE(XRCD)},
	[LBV_REQ_MODIFY_QP] = {modify_qp, TYPE(QP) | TYPE(XRC_TARGET)},
	[LBV_REQ_QUERY_QP] = {query_qp, TYPE(QP) | TYPE(XRC_TARGET)},
	[LBV_REQ_ATTACH_MCAST] = {attach_mcast, TYPE(QP)},
	[LBV_REQ_DETACH_MCAST] = {detach_mcast, TYPE(QP)},
	[LBV_REQ_CREATE_AH] = {create_ah, TYPE(PD)},
	[LBV_REQ_AH_FROM_WC] = {ah_from_wc},
	[LBV_REQ_UPDATE_SYSFS] = {update_sysfs, .before_open = true},
	[LBV_REQ_NOTIFY_CQ] = {notify_cq, TYPE(CQ)},
};

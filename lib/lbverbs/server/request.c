/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Each request, turned into the call that a DPDK program would make. */

#include <fcntl.h>
#include <unistd.h>

#include <rte_bitops.h>

#include <netif/interface.h>

#include "lbv_wire.h"
#include "object/mr.h"
#include "object/qp.h"
#include "object/strict.h"
#include "server.h"

#define TYPE(name) RTE_BIT32(LBV_OBJECT_##name)
#define ANY_TYPE (TYPE(CONTEXT) - 1)

/* One request on its way through a handler. */
struct call {
	struct lbv_session *session;
	const struct lbv_request *request;
	const struct lbv_message_fds *fds;
	void *object; /* What the request's handle must name, or else the session's context. */
	struct lbv_session_reply *out;
};

/* A bit for each enum lbv_object_type that a request's handle must name; 0 if it need not. */
static const uint32_t handle_types[LBV_REQ_COUNT] = {
	[LBV_REQ_DESTROY] = ANY_TYPE,
	[LBV_REQ_REG_MR] = TYPE(PD),
	[LBV_REQ_REREG_MR] = TYPE(MR),
	[LBV_REQ_MAP_SHARED] = TYPE(MR),
	[LBV_REQ_WATCH_MR] = TYPE(MR),
	[LBV_REQ_ALLOC_MW] = TYPE(PD),
	[LBV_REQ_RESIZE_CQ] = TYPE(CQ),
	[LBV_REQ_CREATE_SRQ] = TYPE(PD),
	[LBV_REQ_MODIFY_SRQ] = TYPE(SRQ),
	[LBV_REQ_QUERY_SRQ] = TYPE(SRQ),
	[LBV_REQ_CREATE_QP] = TYPE(PD),
	[LBV_REQ_CREATE_XRC_TARGET] = TYPE(XRCD),
	[LBV_REQ_OPEN_XRC_TARGET] = TYPE(XRCD),
	[LBV_REQ_MODIFY_QP] = TYPE(QP) | TYPE(XRC_TARGET),
	[LBV_REQ_QUERY_QP] = TYPE(QP) | TYPE(XRC_TARGET),
	[LBV_REQ_ATTACH_MCAST] = TYPE(QP),
	[LBV_REQ_DETACH_MCAST] = TYPE(QP),
	[LBV_REQ_CREATE_AH] = TYPE(PD),
	[LBV_REQ_NOTIFY_CQ] = TYPE(CQ),
	[LBV_REQ_MODERATE_CQ] = TYPE(CQ),
	[LBV_REQ_ADVISE_MR] = TYPE(PD),
	[LBV_REQ_REG_DM_MR] = TYPE(PD),
};

/* A handle is the object's source: its type plus one, then 24 bits of index. */
static void *
find(const struct lbv_session *session, uint32_t handle, uint32_t types)
{
	uint32_t type = (handle >> 24) - 1;
	void *object = NULL;

	if (type < LBV_OBJECT_CONTEXT && (types >> type & 1) != 0)
		object = lbv_object_find(session->context, type, handle & 0xffffff);
	if (object == NULL)
		(void)lbv_refuse(session->device, EINVAL,
				 "handle %#x names no object of this context that the verb takes",
				 handle);
	return object;
}

/* LBV_NO_HANDLE gives NULL. Any other that names nothing sets *ret. */
static void *
find_optional(const struct call *call, uint32_t handle, uint32_t types, int *ret)
{
	void *object;

	if (handle == LBV_NO_HANDLE)
		return NULL;
	object = find(call->session, handle, types);
	if (object == NULL)
		*ret = -EINVAL;
	return object;
}

static struct lbv_created_reply *
created(struct call *call, const struct lbv_object *object)
{
	call->out->reply.created.handle = lbv_object_source(object);
	return &call->out->reply.created;
}

static int
hold(struct call *call)
{
	struct lbv_hold_reply *reply = &call->out->reply.hold;
	struct lbv_wire_info wire;
	struct lbv_device *device;
	int ret = lbv_session_find_device(call->session, call->request->index, &device);

	if (ret < 0)
		return ret;
	snprintf(reply->release, sizeof(reply->release), "%s", lbv_version());
	reply->node_guid = lbv_device_guid(device);
	memcpy(reply->name, device->name, sizeof(reply->name));
	reply->nb_devices = device->engine->nb_devices;
	reply->pid = getpid();
	reply->gid = device->config.gid;
	reply->network = lbv_network_namespace();
	lbv_wire_get_info(device, &wire);
	snprintf(reply->port, sizeof(reply->port), "%s", wire.port);
	return 0;
}

static int
note(struct call *call)
{
	struct lbv_note_request line = call->request->note;

	line.text[sizeof(line.text) - 1] = '\0';
	lbv_error_log_amend(&call->session->device->error_log, call->session->context, line.serial,
			    line.text);
	return 0;
}

static int
alloc_pd(struct call *call)
{
	struct lbv_pd *pd;
	int ret = lbv_pd_alloc(call->session->context, &pd);

	if (ret == 0)
		created(call, &pd->object);
	return ret;
}

static int
register_mr(struct call *call)
{
	const struct lbv_mr_request *request = &call->request->mr;
	const struct lbv_range moved = {request->mapped_addr, request->mapped_length};
	const struct lbv_mr_attr attr = {
		.addr = (void *)(uintptr_t)request->addr,
		.length = request->length,
		.iova = request->iova,
		.access = request->access,
	};
	struct lbv_mr *mr;
	int ret = 0;

	if (call->request->head.code == LBV_REQ_REREG_MR) {
		struct lbv_pd *pd = find_optional(call, request->rereg_pd, TYPE(PD), &ret);

		return ret
			       ?: lbv_mr_reregister_begin(call->object, request->rereg_flags, pd,
							  &attr, &moved);
	}
	ret = lbv_mr_register_moved(call->object, &attr, &moved, &mr);
	if (ret == 0)
		created(call, &mr->object)->key = mr->verbs.lkey;
	return ret;
}

static int
alloc_dm(struct call *call)
{
	const struct lbv_request *request = call->request;
	struct lbv_dm *dm;
	int ret = lbv_dm_alloc(call->session->context, request->dm.length, request->dm.log_align,
			       &dm);

	if (ret == 0)
		created(call, &dm->object)->offset = dm->block->offset;
	return ret;
}

static int
register_dm_mr(struct call *call)
{
	const struct lbv_request *request = call->request;
	struct lbv_dm *dm = find(call->session, request->dm_mr.dm, TYPE(DM));
	struct lbv_mr *mr;
	int ret;

	if (dm == NULL)
		return -EINVAL;
	ret = lbv_mr_register_dm(call->object, dm, request->dm_mr.offset, request->dm_mr.length,
				 request->dm_mr.access, &mr);
	if (ret == 0)
		created(call, &mr->object)->key = mr->verbs.lkey;
	return ret;
}

static int
alloc_mw(struct call *call)
{
	struct lbv_mw *mw;
	int ret = lbv_mw_alloc(call->object, call->request->mw_type, &mw);

	if (ret == 0)
		created(call, &mw->object)->key = mw->verbs.rkey;
	return ret;
}

static int
create_channel(struct call *call)
{
	struct lbv_channel *channel;
	int ret = lbv_channel_create(call->session->context, &channel);

	if (ret < 0)
		return ret;
	ret = lbv_session_attach(call->session, call->out,
				 lbv_event_pipe_open_reader(&channel->events));
	if (ret < 0)
		lbv_object_retire(&channel->object);
	else
		created(call, &channel->object);
	return ret;
}

static int
create_cq(struct call *call)
{
	const struct lbv_cq_request *request = &call->request->cq;
	int ret = 0;
	const struct lbv_cq_init_attr attr = {
		.entries = request->entries,
		.flags = (request->timestamps != 0 ? LBV_CQ_TIMESTAMPS : 0) |
			 (request->ignore_overrun != 0 ? LBV_CQ_IGNORE_OVERRUN : 0) |
			 (request->scatter != 0 ? LBV_CQ_SCATTER : 0),
		.channel = find_optional(call, call->request->handle, TYPE(CHANNEL), &ret),
		.cookie = request->cookie,
	};
	struct lbv_cq *cq;

	if (ret == 0)
		ret = lbv_cq_create(call->session->context, &attr, &cq);
	if (ret == 0)
		created(call, &cq->object)->cq = cq->layout;
	return ret;
}

static int
resize_cq(struct call *call)
{
	struct lbv_cq *cq = call->object;
	int ret = lbv_cq_resize_mapped(cq, call->request->cq.entries, call->request->unmapped);

	created(call, &cq->object)->cq = cq->layout;
	return ret;
}

static int
open_xrcd(struct call *call)
{
	bool with_file = call->request->xrcd.with_file != 0;
	struct lbv_xrcd *xrcd;
	int ret;

	if (with_file && call->fds->count == 0)
		return lbv_session_lacks_fd(call->session, EMFILE);
	ret = lbv_xrcd_open(call->session->context, with_file ? call->fds->fd[0] : -1,
			    call->request->xrcd.oflags, &xrcd);
	if (ret == 0)
		created(call, &xrcd->object);
	return ret;
}

static int
create_srq(struct call *call)
{
	const struct lbv_srq_request *request = &call->request->srq;
	struct lbv_srq_init_attr attr = {.attr = request->attr, .cookie = request->cookie};
	struct lbv_srq *srq;
	int ret = 0;

	attr.xrcd = find_optional(call, request->xrcd, TYPE(XRCD), &ret);
	attr.cq = find_optional(call, request->cq, TYPE(CQ), &ret);
	if (ret == 0)
		ret = lbv_srq_create(call->object, &attr, &srq);
	if (ret < 0)
		return ret;
	created(call, &srq->object)->srq.layout = srq->layout;
	call->out->reply.created.srq.num = lbv_srq_num(srq);
	return 0;
}

static int
modify_srq(struct call *call)
{
	const struct lbv_request *request = call->request;
	struct lbv_srq *srq = call->object;
	int ret = lbv_srq_modify_mapped(srq, &request->modify_srq.attr, request->modify_srq.mask,
					request->unmapped);

	created(call, &srq->object)->srq.layout = srq->layout;
	return ret;
}

static int
create_qp(struct call *call)
{
	const struct lbv_qp_request *request = &call->request->qp;
	struct lbv_qp_init_attr attr = {
		.type = request->type,
		.cap = request->cap,
		.signal_all = request->signal_all != 0,
		.cookie = request->cookie,
	};
	struct lbv_qp *qp;
	int ret = 0;

	attr.send_cq = find_optional(call, request->send_cq, TYPE(CQ), &ret);
	attr.recv_cq = find_optional(call, request->recv_cq, TYPE(CQ), &ret);
	attr.srq = find_optional(call, request->srq, TYPE(SRQ), &ret);
	if (ret == 0)
		ret = lbv_qp_create(call->object, &attr, &qp);
	if (ret < 0)
		return ret;
	created(call, &qp->object)->qp.layout = qp->layout;
	call->out->reply.created.qp.cap = attr.cap;
	return 0;
}

static int
get_xrc_target(struct call *call)
{
	const struct lbv_request *request = call->request;
	uint64_t cookie = request->xrc_target.cookie;
	struct lbv_xrc_target *target;
	int ret = request->head.code == LBV_REQ_CREATE_XRC_TARGET
			  ? lbv_xrc_target_create(call->object, cookie, &target)
			  : lbv_xrc_target_open(call->object, request->xrc_target.qp_num, cookie,
						&target);

	if (ret == 0)
		created(call, &target->object)->qp.layout.qp_num = lbv_qp_num(target->qp);
	return ret;
}

static struct lbv_qp *
qp_of(const struct call *call)
{
	const struct lbv_object *object = call->object;

	return object->type == LBV_OBJECT_QP ? call->object : lbv_xrc_target_qp(call->object);
}

static int
create_ah(struct call *call)
{
	struct lbv_ah *ah;
	int ret = lbv_ah_create(call->object, &call->request->ah, &ah);

	if (ret == 0)
		created(call, &ah->object)->address = ah->provider.address;
	return ret;
}

static int
update_sysfs(struct call *call)
{
	struct lbv_server *server = call->session->device->engine->server;

	return server != NULL ? lbv_sysfs_update(server, call->request->index)
			      : lbv_fail(ENOENT, "the device has no socket, so no sysfs tree");
}

static int
open_netlink(struct call *call)
{
	struct lbv_server *server = call->session->device->engine->server;

	return server != NULL
		       ? lbv_session_attach(call->session, call->out, lbv_netlink_open(server))
		       : lbv_fail(ENOENT, "the device has no socket, so none for netlink either");
}

static int
query_gid(struct lbv_device *device, uint32_t index, struct lbv_gid_reply *reply)
{
	int ret = lbv_query_gid_entry(device, index, &reply->entry);

	if (ret == 0)
		memcpy(reply->netdev, device->port.netdevs[index], sizeof(reply->netdev));
	return ret;
}

static int
pass_command(struct call *call)
{
	struct lbv_session *session = call->session;
	const struct lbv_server *server = session->device->engine->server;
	const char *line = call->request->command;
	int socket;

	if (server == NULL || server->take_command == NULL)
		return lbv_fail(EOPNOTSUPP, "the program at this socket takes no commands; only "
					    "dpdk-lbverbs does");
	if (memchr(line, '\0', sizeof(call->request->command)) == NULL)
		return lbv_fail(EINVAL, "the command has no end");
	socket = fcntl(session->socket, F_DUPFD_CLOEXEC, 0);
	if (socket < 0)
		return lbv_session_lacks_fd(session, errno);
	session->gave_command = true;
	server->take_command(line, socket, server->command_arg);
	return 0;
}

static int
serve(struct call *call)
{
	const struct lbv_request *request = call->request;
	struct lbv_device *device = call->session->device;
	struct lbv_reply *reply = &call->out->reply;

	switch (request->head.code) {
	case LBV_REQ_HOLD:
		return hold(call);
	case LBV_REQ_OPEN:
		return lbv_session_open(call->session, &request->open, call->fds, call->out);
	case LBV_REQ_NOTE:
		return note(call);
	case LBV_REQ_QUERY_DEVICE:
		lbv_query_device(device, &reply->device);
		return 0;
	case LBV_REQ_QUERY_PORT:
		return lbv_query_port(device, RTE_MIN(request->index, 255U), &reply->port);
	case LBV_REQ_QUERY_GID:
		return query_gid(device, request->index, &reply->gid_entry);
	case LBV_REQ_DESTROY:
		return lbv_object_destroy_begin(call->object, &call->session->event_counts);
	case LBV_REQ_ALLOC_PD:
		return alloc_pd(call);
	case LBV_REQ_REG_MR:
	case LBV_REQ_REREG_MR:
		return register_mr(call);
	case LBV_REQ_MAP_SHARED:
		return lbv_mr_map_shared(call->object, &request->shared,
					 call->fds->count != 0 ? call->fds->fd[0] : -1);
	case LBV_REQ_ADVISE_MR:
		return lbv_mr_locate_advised(call->object, request->advise.advice,
					     &request->advise.sge, &reply->address);
	case LBV_REQ_ALLOC_DM:
		return alloc_dm(call);
	case LBV_REQ_REG_DM_MR:
		return register_dm_mr(call);
	case LBV_REQ_WATCH_MR:
		return lbv_mr_watch(call->object, &request->watch,
				    call->fds->count != 0 ? call->fds->fd[0] : -1);
	case LBV_REQ_TESTING:
		return lbv_session_test(call->session, &request->testing, call->out);
	case LBV_REQ_ALLOC_MW:
		return alloc_mw(call);
	case LBV_REQ_CREATE_CHANNEL:
		return create_channel(call);
	case LBV_REQ_CREATE_CQ:
		return create_cq(call);
	case LBV_REQ_RESIZE_CQ:
		return resize_cq(call);
	case LBV_REQ_NOTIFY_CQ:
		lbv_cq_notify_of_waiting(call->object);
		return 0;
	case LBV_REQ_MODERATE_CQ:
		return lbv_cq_moderate(call->object, request->moderate.cq_count,
				       request->moderate.cq_period);
	case LBV_REQ_OPEN_XRCD:
		return open_xrcd(call);
	case LBV_REQ_CREATE_SRQ:
		return create_srq(call);
	case LBV_REQ_MODIFY_SRQ:
		return modify_srq(call);
	case LBV_REQ_QUERY_SRQ:
		lbv_srq_query(call->object, &reply->srq_attr);
		return 0;
	case LBV_REQ_CREATE_QP:
		return create_qp(call);
	case LBV_REQ_CREATE_XRC_TARGET:
	case LBV_REQ_OPEN_XRC_TARGET:
		return get_xrc_target(call);
	case LBV_REQ_MODIFY_QP:
		return lbv_qp_modify(qp_of(call), &request->modify_qp.attr,
				     request->modify_qp.mask);
	case LBV_REQ_QUERY_QP:
		lbv_qp_query(qp_of(call), &reply->qp_attr);
		return 0;
	case LBV_REQ_ATTACH_MCAST:
		return lbv_qp_attach_mcast(call->object, &request->gid);
	case LBV_REQ_DETACH_MCAST:
		return lbv_qp_detach_mcast(call->object, &request->gid);
	case LBV_REQ_CREATE_AH:
		return create_ah(call);
	case LBV_REQ_AH_FROM_WC:
		return lbv_ah_attr_from_wc(device, &request->datagram.wc, &request->datagram.grh,
					   &reply->ah_attr);
	case LBV_REQ_UPDATE_SYSFS:
		return update_sysfs(call);
	case LBV_REQ_OPEN_NETLINK:
		return open_netlink(call);
	case LBV_REQ_COMMAND:
		return pass_command(call);
	default:
		return lbv_fail(EPROTO, "request %u is unknown", request->head.code);
	}
}

int
lbv_request_serve(struct lbv_session *session, const struct lbv_request *request,
		  const struct lbv_message_fds *fds, struct lbv_session_reply *out)
{
	uint32_t types = handle_types[request->head.code];
	struct call call = {session, request, fds, session->context, out};

	if (types == 0)
		return serve(&call);
	call.object = find(session, request->handle, types);
	return call.object != NULL ? serve(&call) : -EINVAL;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "end.h"

#include <fcntl.h>
#include <inttypes.h>

#include <object/cq.h>

#define OR_DEFAULT(value, fallback) ((value) != 0 ? (value) : (fallback))

static void
create_cqs(struct end *end, const struct end_options *options)
{
	struct lbv_cq_init_attr attr = {.entries = OR_DEFAULT(options->cq_entries, 255),
					.flags = options->cq_flags,
					.cookie = END_SEND_CQ};

	assert_ok(lbv_channel_create(end->context, &end->channel));
	attr.channel = end->channel;
	assert_ok(lbv_cq_create(end->context, &attr, &end->send_cq));
	attr.cookie = END_RECV_CQ;
	if (end->memory == MEMORY_STAGED && !options->no_scatter)
		attr.flags |= LBV_CQ_SCATTER;
	assert_ok(lbv_cq_create(end->context, &attr, &end->recv_cq));
}

static void
create_qp(struct end *end, const struct end_options *options)
{
	uint32_t depth = OR_DEFAULT(options->depth, 64), sges = OR_DEFAULT(options->sges, 4);
	struct lbv_srq_init_attr srq = {.attr = {depth, sges}, .cookie = END_SRQ};
	struct lbv_qp_init_attr attr = {
		.type = end->type,
		.cap = {depth, depth, sges, sges, OR_DEFAULT(options->inline_size, 256)},
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.signal_all = options->signal_all,
		.flags = LBV_QP_ON_WORKER,
		.worker = end->rig->ends_opened % lbv_device_get_config(end->rig->device)->workers,
		.cookie = END_QP,
	};

	if (end->type == IBV_QPT_XRC_RECV) {
		assert_ok(lbv_xrcd_open(end->context, -1, O_CREAT, &end->xrcd));
		srq.xrcd = end->xrcd;
		srq.cq = end->recv_cq;
		assert_ok(lbv_srq_create(end->pd, &srq, &end->srq));
		assert_ok(lbv_xrc_target_create(end->xrcd, END_QP, &end->target));
		end->qp = lbv_xrc_target_qp(end->target);
		return;
	}
	if (options->srq)
		assert_ok(lbv_srq_create(end->pd, &srq, &end->srq));
	attr.srq = end->srq;
	assert_ok(lbv_qp_create(end->pd, &attr, &end->qp));
	end->cap = attr.cap;
}

struct end *
end_open(struct rig *rig, const struct end_options *options)
{
	const struct lbv_device_config *config = lbv_device_get_config(rig->device);
	const struct end_options defaults = {0};
	struct end *end = calloc(1, sizeof(*end));

	assert_non_null(end);
	if (options == NULL)
		options = &defaults;
	end->rig = rig;
	end->memory = rig->memory;
	end->type = OR_DEFAULT(options->type, IBV_QPT_RC);
	assert_ok(lbv_context_open(rig->device, 0, &end->context));
	end->next = rig->ends;
	rig->ends = end;
	assert_ok(lbv_pd_alloc(end->context, &end->pd));
	end_create_buffer(end, OR_DEFAULT(options->size, 65536));
	create_cqs(end, options);
	create_qp(end, options);
	end->qp_num = lbv_qp_num(end->qp);
	end->attr = usual_qp_attr(config->gid, 0);
	end->attr.path_mtu = RTE_MIN(config->mtu, end->attr.path_mtu);
	end->attr.rq_psn = END_PSN;
	end->attr.sq_psn = END_PSN;
	end->attr.qp_access_flags = END_ACCESS;
	end->attr.rnr_retry = 0;
	rig->ends_opened++;
	return end;
}

void
end_close(struct end *end)
{
	struct end **link = &end->rig->ends;

	while (*link != end)
		link = &(*link)->next;
	*link = end->next;
	lbv_context_close(end->context);
	end_free_buffer(end);
	free(end);
}

void
end_aim(struct end *end, struct end *peer)
{
	struct ibv_global_route *route = &end->attr.ah_attr.grh;

	end->peer = peer;
	end->attr.dest_qp_num = peer->qp_num;
	assert_ok(
		lbv_query_gid(peer->rig->device, peer->attr.ah_attr.grh.sgid_index, &route->dgid));
	if (end->type == IBV_QPT_UD)
		assert_ok(lbv_ah_create(end->pd, &end->attr.ah_attr, &end->ah));
}

enum ibv_qp_state
end_state(struct end *end)
{
	struct ibv_qp_attr attr;

	lbv_qp_query(end->qp, &attr);
	return attr.qp_state;
}

void
end_move(struct end *end, enum ibv_qp_state state)
{
	enum ibv_qp_state from = end_state(end);

	if (from >= state || state > IBV_QPS_RTS) {
		end->attr.qp_state = state;
		assert_ok(lbv_qp_modify(end->qp, &end->attr, IBV_QP_STATE));
		return;
	}
	while (from++ < state) {
		end->attr.qp_state = from;
		assert_ok(lbv_qp_modify(end->qp, &end->attr, qp_mask(end->type, from)));
	}
}

void
end_connect(struct end *a, struct end *b)
{
	end_aim(a, b);
	end_aim(b, a);
	end_move(a, IBV_QPS_RTS);
	end_move(b, IBV_QPS_RTS);
}

struct ibv_send_wr *
end_request(struct end *end, struct request *request, enum ibv_wr_opcode opcode, uint64_t id,
	    size_t offset, uint32_t length)
{
	const struct end *peer = end->peer;
	const struct ibv_sge local = {(uintptr_t)&end->buffer[offset], length, end->key};
	struct ibv_send_wr *wr = request_init(request, opcode, id, local,
					      (uintptr_t)&peer->buffer[offset], peer->key);

	if (end->type == IBV_QPT_UD)
		request_address(request, lbv_ah_verbs(end->ah), peer->qp_num);
	if (end->type == IBV_QPT_XRC_SEND)
		wr->qp_type.xrc.remote_srqn = lbv_srq_num(peer->srq);
	return wr;
}

void
end_post(struct end *end, enum ibv_wr_opcode opcode, uint64_t id, size_t offset, uint32_t length)
{
	struct request request;

	assert_ok(lbv_post_send(end->qp, end_request(end, &request, opcode, id, offset, length),
				NULL));
}

int
end_post_receives(struct end *end, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return end->srq != NULL ? lbv_post_srq_recv(end->srq, wr, bad_wr)
				: lbv_post_recv(end->qp, wr, bad_wr);
}

void
end_receive(struct end *end, uint64_t id, size_t offset, uint32_t length)
{
	uint32_t grh = end->type == IBV_QPT_UD ? GRH_SIZE : 0;
	struct ibv_sge sge = {(uintptr_t)&end->buffer[offset - grh], length + grh, end->key};
	struct ibv_recv_wr wr = {.wr_id = id, .sg_list = &sge, .num_sge = 1};

	assert_true(offset >= grh);
	assert_ok(end_post_receives(end, &wr, NULL));
}

void
end_check_untouched(const struct end *end, size_t offset, size_t length, const char *file, int line)
{
	size_t after = offset + length;

	if (memcmp(end->buffer, end->original, offset) == 0 &&
	    memcmp(&end->buffer[after], &end->original[after], end->size - after) == 0)
		return;
	print_error("a byte outside %zu..%zu has changed\n", offset, after);
	_fail(file, line);
}

struct ibv_wc
end_check_completion(struct end *end, struct lbv_cq *cq, uint64_t id, enum ibv_wc_status status,
		     const char *file, int line)
{
	struct ibv_wc wc = {0};

	rig_settle(end->rig);
	if (lbv_cq_poll(cq, 1, &wc) != 1)
		print_error("no completion");
	else if (wc.wr_id != id || wc.status != status)
		print_error("wr_id %" PRIu64 " has status %d", wc.wr_id, wc.status);
	else
		return wc;
	print_error("; expected wr_id %" PRIu64 " with status %d\n", id, status);
	_fail(file, line);
	return wc;
}

void
end_check_event(struct end *end, enum ibv_event_type type, uint64_t cookie, const char *file,
		int line)
{
	struct lbv_async_event event;

	rig_settle(end->rig);
	if (lbv_context_get_event(end->context, &event) != 0)
		print_error("no event");
	else if (event.type != type || event.cookie != cookie)
		print_error("event %d for cookie %" PRIu64, event.type, event.cookie);
	else
		return;
	print_error("; expected event %d for cookie %" PRIu64 "\n", type, cookie);
	_fail(file, line);
}

void
end_check_nothing(struct end *end, const char *file, int line)
{
	struct lbv_async_event event;
	struct ibv_wc wc;

	rig_settle(end->rig);
	if (lbv_cq_poll(end->send_cq, 1, &wc) != 0 || lbv_cq_poll(end->recv_cq, 1, &wc) != 0)
		print_error("unexpected wr_id %" PRIu64 " with status %d\n", wc.wr_id, wc.status);
	else if (lbv_context_get_event(end->context, &event) == 0)
		print_error("unexpected event %d for cookie %" PRIu64 "\n", event.type,
			    event.cookie);
	else
		return;
	_fail(file, line);
}

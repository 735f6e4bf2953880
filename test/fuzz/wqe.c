/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * A program that scribbles on its queue memory: on WQEs before and while they run, on ring
 * headers, on a QP's status and on doorbells. No byte outside its regions may change.
 */

#include "fuzz.h"

#include <object/context.h>
#include <object/qp.h>

enum step {
	SEND,
	RECEIVE,
	RUN,
	POLL,
	PASS_TIME,
	SCRIBBLE,
	RESTART,
	MOVE,
	STEPS
};

static struct rig *rig;

static void
start(void)
{
	rig = rig_create(NULL);
}

static void
finish(void)
{
	rig_destroy(rig);
}

static void
damage_slot(struct input *input, const struct lbv_work_queue *queue, uint32_t age)
{
	if (queue->ring.shared != NULL)
		damage(input, lbv_ring_slot(&queue->ring, lbv_work_ring_next(&queue->work) - age),
		       queue->ring.stride);
}

static struct lbv_work_queue *
receives_of(const struct end *end)
{
	return end->srq != NULL ? &end->srq->provider : &end->qp->provider.recv;
}

static void
scribble(struct input *input, const struct end *end)
{
	const struct {
		void *memory;
		size_t size;
	} places[] = {
		{end->qp->requester.fifo.ring.shared, sizeof(struct rte_ring)},
		{receives_of(end)->ring.shared, sizeof(struct rte_ring)},
		{end->send_cq->status, sizeof(struct lbv_cq_status) + sizeof(struct rte_ring)},
		{end->recv_cq->status, sizeof(struct lbv_cq_status) + sizeof(struct rte_ring)},
		{end->qp->provider.status, sizeof(struct lbv_qp_status)},
		{end->context->doorbells, RIG_WORKERS * sizeof(struct lbv_doorbell)},
	};
	uint32_t place = take(input, RTE_DIM(places) + 2);

	if (place == RTE_DIM(places))
		damage_slot(input, &end->qp->provider.send, take(input, 16));
	else if (place > RTE_DIM(places))
		damage_slot(input, receives_of(end), take(input, 16));
	else if (places[place].memory != NULL)
		damage(input, places[place].memory, places[place].size);
}

static void
move(struct input *input, struct end *end)
{
	enum ibv_qp_state from = end_state(end), to = take(input, IBV_QPS_ERR + 1);

	end->attr.qp_state = to;
	lbv_qp_modify(end->qp, &end->attr, to == from + 1 ? qp_mask(end->type, to) : IBV_QP_STATE);
}

static void
take_step(struct input *input, struct end *const ends[2])
{
	uint32_t choice = take(input, 2 * STEPS);
	struct end *end = ends[choice / STEPS];

	switch (choice % STEPS) {
	case SEND:
		if (post_any_send(input, end))
			damage_slot(input, &end->qp->provider.send, 1);
		break;
	case RECEIVE:
		if (post_any_receive(input, end))
			damage_slot(input, receives_of(end), 1);
		break;
	case RUN:
		rig_step(rig);
		break;
	case POLL:
		poll_some(end);
		break;
	case PASS_TIME:
		rig->now_ns += UINT64_C(1) << take(input, 32);
		break;
	case RESTART:
		restart(ends[0]);
		restart(ends[1]);
		break;
	case SCRIBBLE:
		scribble(input, end);
		break;
	default:
		move(input, end);
	}
}

static void
run(struct input *input)
{
	static const enum ibv_qp_type types[] = {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD,
						 IBV_QPT_XRC_SEND};
	struct end_options options = {types[take(input, RTE_DIM(types))], CONFINED_SIZE, .depth = 8,
				      .cq_entries = 15};
	struct end *ends[2];

	for (int i = 0; i < 2; i++) {
		options.srq = take(input, 2) != 0;
		ends[i] = end_open(rig, &options);
		ends[i]->attr.rnr_retry = 2;
		confine(ends[i]);
		if (options.type == IBV_QPT_XRC_SEND)
			options.type = IBV_QPT_XRC_RECV;
	}
	end_connect(ends[0], ends[1]);
	while (input->size != 0)
		take_step(input, ends);
	rig_settle(rig);
	for (int i = 0; i < 2; i++) {
		poll_some(ends[i]);
		expect_untouched(ends[i], OPEN_START, OPEN_LENGTH);
	}
	rig_clear(rig);
	expect_no_objects(rig->device);
}

const struct target wqe_target = {"wqe", start, run, finish};

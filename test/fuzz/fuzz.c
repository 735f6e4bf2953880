/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "fuzz.h"

const struct target *const targets[] = {&bench_peer_target, &command_target,
					&control_target,    &frame_target,
					&list_target,	    &mad_target,
					&netlink_target,    &profile_target,
					&program_target,    &rule_target,
					&sweep_target,	    &value_target,
					&wqe_target,	    NULL};

void
take_bytes(struct input *input, void *to, size_t size)
{
	size_t present = RTE_MIN(size, input->size);

	memset(to, 0, size);
	if (present != 0)
		memcpy(to, input->data, present);
	input->data += present;
	input->size -= present;
}

uint32_t
take(struct input *input, uint32_t bound)
{
	uint8_t bytes[2] = {0};

	take_bytes(input, bytes, bound > 256 ? 2 : 1);
	return (bytes[0] | bytes[1] << 8) % bound;
}

void
damage(struct input *input, void *memory, size_t size)
{
	for (int places = (int)take(input, 16) - 8; places > 0 && size != 0; places--) {
		uint8_t *byte = RTE_PTR_ADD(memory, take(input, size));

		*byte ^= take(input, 256);
	}
}

void
confine(struct end *end)
{
	struct lbv_pd *other;

	assert_ok(lbv_pd_alloc(end->context, &other));
	assert_ok(lbv_mr_reregister(end->mr, IBV_REREG_MR_CHANGE_PD, other, NULL));
	assert_ok(lbv_mr_register(end->pd, &end->buffer[OPEN_START], OPEN_LENGTH, END_ACCESS,
				  &end->mr));
	end->key = lbv_mr_verbs(end->mr)->lkey;
}

static int
take_pieces(struct input *input, const struct end *end, struct ibv_sge sge[4])
{
	int count = (int)(1 + take(input, 5)) % 5;

	for (int i = 0; i < count; i++) {
		sge[i].addr = (uintptr_t)&end->buffer[OPEN_START + 64 * take(input, 256)];
		sge[i].length = take(input, 4096);
		sge[i].lkey = end->key;
	}
	return count;
}

bool
post_any_send(struct input *input, struct end *end)
{
	enum ibv_wr_opcode opcode = take(input, IBV_WR_ATOMIC_WRITE + 1);
	struct request request;
	struct ibv_send_wr *wr =
		end_request(end, &request, opcode, 1, OPEN_START + 64 * take(input, 256), 8);
	struct ibv_sge sge[4];
	struct lbv_mw *mw;

	wr->send_flags = take(input, 2 * IBV_SEND_INLINE);
	if (opcode <= IBV_WR_RDMA_READ) {
		wr->num_sge = take_pieces(input, end, sge);
		wr->sg_list = sge;
	}
	/* Key ids count up, so this names the windows that are made next. */
	if (opcode == IBV_WR_LOCAL_INV || opcode == IBV_WR_SEND_WITH_INV)
		wr->invalidate_rkey = (end->key & ~0xff) + 256 * take(input, 8);
	if (opcode == IBV_WR_BIND_MW) {
		assert_ok(lbv_mw_alloc(end->pd, IBV_MW_TYPE_2, &mw));
		wr->bind_mw.mw = lbv_mw_verbs(mw);
		wr->bind_mw.rkey = wr->bind_mw.mw->rkey & ~0xff;
		wr->bind_mw.bind_info = (struct ibv_mw_bind_info){
			lbv_mr_verbs(end->mr), (uintptr_t)&end->buffer[OPEN_START], OPEN_LENGTH,
			END_ACCESS};
		if (take(input, 2) != 0)
			end->key = wr->bind_mw.rkey;
	}
	return end->type != IBV_QPT_XRC_RECV && lbv_post_send(end->qp, wr, NULL) == 0;
}

bool
post_any_receive(struct input *input, struct end *end)
{
	struct ibv_sge sge[4];
	struct ibv_recv_wr wr = {.sg_list = sge, .num_sge = take_pieces(input, end, sge)};

	return end_post_receives(end, &wr, NULL) == 0;
}

void
restart(struct end *end)
{
	end_move(end, IBV_QPS_RESET);
	end_move(end, IBV_QPS_RTS);
}

void
poll_some(struct end *end)
{
	struct ibv_wc wc[8];

	lbv_cq_poll(end->send_cq, RTE_DIM(wc), wc);
	lbv_cq_poll(end->recv_cq, RTE_DIM(wc), wc);
}

void
expect_no_objects(struct lbv_device *device)
{
	const struct lbv_resources none = {0};
	struct lbv_resources left;

	lbv_resources_get(device, &left);
	assert_memory_equal(&left, &none, sizeof(left));
}

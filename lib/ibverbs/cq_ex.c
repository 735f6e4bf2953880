/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Reading completions one field at a time: ibv_start_poll() and what follows it. */

#include "user.h"

/* A smaller change of the wall clock is not followed. */
#define LEAST_CLOCK_STEP_NS 1000000

static struct lbv_user_cq *
user_cq(struct ibv_cq_ex *ex)
{
	return container_of(ex, struct lbv_user_cq, ex);
}

static inline int
poll_one(struct ibv_cq_ex *ex, enum lbv_call call)
{
	struct lbv_user_cq *cq = user_cq(ex);
	int count = lbv_user_poll(cq, 1, &cq->wc, &cq->time_ns, call);

	if (count <= 0)
		return count == 0 ? ENOENT : -count;
	ex->wr_id = cq->wc.wr_id;
	ex->status = cq->wc.status;
	return 0;
}

static int
next_poll(struct ibv_cq_ex *ex)
{
	return poll_one(ex, LBV_CALL_ibv_next_poll);
}

static void
end_poll(struct ibv_cq_ex *ex)
{
	struct lbv_user_cq *cq = user_cq(ex);

	if (!cq->single_threaded)
		pthread_mutex_unlock(&cq->reading);
}

static int
start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	struct lbv_user_cq *cq = user_cq(ex);
	struct lbv_client *client = cq->object.client;
	int ret;

	if (unlikely(client->inherited))
		return lbv_as_errno(lbv_refuse_inherited(client));
	if (unlikely(attr != NULL && attr->comp_mask != 0))
		return lbv_as_errno(lbv_client_refuse(
			client, EINVAL, "start poll: comp_mask %#x is not 0", attr->comp_mask));
	/* A poll for no entry takes no lock, and does what every empty poll does. */
	if (lbv_provider_cq_is_empty(&cq->queue))
		return -lbv_user_poll(cq, 0, NULL, NULL, LBV_CALL_ibv_start_poll) ?: ENOENT;
	if (!cq->single_threaded)
		pthread_mutex_lock(&cq->reading);
	ret = poll_one(ex, LBV_CALL_ibv_start_poll);
	if (ret != 0)
		end_poll(ex);
	return ret;
}

#define DEFINE_READER(type, name, field)              \
	static type read_##name(struct ibv_cq_ex *ex) \
	{                                             \
		return user_cq(ex)->field;            \
	}

DEFINE_READER(enum ibv_wc_opcode, opcode, wc.opcode)
DEFINE_READER(uint32_t, vendor_err, wc.vendor_err)
DEFINE_READER(uint32_t, byte_len, wc.byte_len)
DEFINE_READER(__be32, imm_data, wc.imm_data)
DEFINE_READER(uint32_t, qp_num, wc.qp_num)
DEFINE_READER(uint32_t, src_qp, wc.src_qp)
DEFINE_READER(unsigned int, wc_flags, wc.wc_flags)
DEFINE_READER(uint32_t, slid, wc.slid)
DEFINE_READER(uint8_t, sl, wc.sl)
DEFINE_READER(uint8_t, dlid_path_bits, wc.dlid_path_bits)
DEFINE_READER(uint64_t, completion_ts, time_ns)

/*
 * The wall clock's lead over the monotonic one changes only when it is set, but each measurement
 * gives another value. So one is kept while it fits. It is never too high, so a better one moves
 * no time backwards.
 */
static int64_t
wall_clock_lead_ns(void)
{
	static int64_t kept; /* Any thread; relaxed. */
	int64_t lead = __atomic_load_n(&kept, __ATOMIC_RELAXED);
	const int64_t before = (int64_t)lbv_clock_ns(CLOCK_MONOTONIC);
	const int64_t wall = (int64_t)lbv_clock_ns(CLOCK_REALTIME);
	const int64_t least = wall - (int64_t)lbv_clock_ns(CLOCK_MONOTONIC);

	if (lead >= least - LEAST_CLOCK_STEP_NS && lead <= wall - before + LEAST_CLOCK_STEP_NS)
		return lead;
	__atomic_compare_exchange_n(&kept, &lead, least, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	return __atomic_load_n(&kept, __ATOMIC_RELAXED);
}

static uint64_t
read_completion_wallclock_ns(struct ibv_cq_ex *ex)
{
	return user_cq(ex)->time_ns + wall_clock_lead_ns();
}

void
lbv_user_cq_ex_ops(struct ibv_cq_ex *ops)
{
	ops->start_poll = start_poll;
	ops->next_poll = next_poll;
	ops->end_poll = end_poll;
	ops->read_opcode = read_opcode;
	ops->read_vendor_err = read_vendor_err;
	ops->read_byte_len = read_byte_len;
	ops->read_imm_data = read_imm_data;
	ops->read_qp_num = read_qp_num;
	ops->read_src_qp = read_src_qp;
	ops->read_wc_flags = read_wc_flags;
	ops->read_slid = read_slid;
	ops->read_sl = read_sl;
	ops->read_dlid_path_bits = read_dlid_path_bits;
	ops->read_completion_ts = read_completion_ts;
	ops->read_completion_wallclock_ns = read_completion_wallclock_ns;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "rig.h"

#define UD_OPS (IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define RC_OPS                                                                                     \
	(UD_OPS | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |                 \
	 IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |                            \
	 IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_BIND_MW | \
	 IBV_QP_EX_WITH_SEND_WITH_INV | IBV_QP_EX_WITH_ATOMIC_WRITE)

struct ibv_context *
rig_open_device(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context;

	assert_non_null(list);
	assert_non_null(list[0]);
	assert_string_equal(ibv_get_device_name(list[0]), "lbv0");
	context = ibv_open_device(list[0]);
	assert_non_null(context);
	ibv_free_device_list(list);
	return context;
}

struct ibv_qp *
rig_create_qp(struct ibv_pd *pd, struct ibv_cq *cq, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = type,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = {RIG_DEPTH, RIG_DEPTH, 2, 2, RIG_INLINE},
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = pd,
		.send_ops_flags = type == IBV_QPT_UD ? UD_OPS : RC_OPS,
	};
	struct ibv_qp *qp = ibv_create_qp_ex(pd->context, &attr);

	assert_non_null(qp);
	return qp;
}

struct ibv_ah_attr
rig_address(struct ibv_context *context)
{
	struct ibv_ah_attr attr = {.is_global = 1, .port_num = 1, .grh.hop_limit = 1};

	assert_int_equal(ibv_query_gid(context, 1, 0, &attr.grh.dgid), 0);
	return attr;
}

void
rig_connect(struct ibv_qp *qp, uint32_t peer)
{
	static const int rc_masks[] = {
		IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			IBV_QP_MAX_QP_RD_ATOMIC,
	};
	static const int ud_masks[] = {IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, 0,
				       IBV_QP_SQ_PSN};
	const int *masks = qp->qp_type == IBV_QPT_UD ? ud_masks : rc_masks;
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qkey = RIG_QKEY,
		.qp_access_flags = RIG_ACCESS,
		.ah_attr = rig_address(qp->context),
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer,
		.max_dest_rd_atomic = 1,
		.max_rd_atomic = 1,
		.min_rnr_timer = 12,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	for (int step = 0; step < 3; step++) {
		attr.qp_state = IBV_QPS_INIT + step;
		assert_int_equal(ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[step]), 0);
	}
	assert_int_equal(qp->state, IBV_QPS_RTS);
}

struct rig *
rig_create(struct ibv_pd *pd)
{
	struct rig *rig = calloc(1, sizeof(*rig));

	assert_non_null(rig);
	assert_non_null(pd);
	rig->context = pd->context;
	rig->pd = pd;
	rig->channel = ibv_create_comp_channel(rig->context);
	assert_non_null(rig->channel);
	rig->cq = ibv_create_cq(rig->context, 4 * RIG_DEPTH, rig, rig->channel, 0);
	assert_non_null(rig->cq);
	rig->mr = ibv_reg_mr(pd, rig->source, sizeof(rig->source) + sizeof(rig->target),
			     RIG_ACCESS | IBV_ACCESS_MW_BIND);
	assert_non_null(rig->mr);
	rig->sender = rig_create_qp(pd, rig->cq, IBV_QPT_RC);
	rig->receiver = rig_create_qp(pd, rig->cq, IBV_QPT_RC);
	rig_connect(rig->sender, rig->receiver->qp_num);
	rig_connect(rig->receiver, rig->sender->qp_num);
	return rig;
}

void
rig_destroy_qps(struct rig *rig)
{
	if (rig->sender != NULL)
		assert_int_equal(ibv_destroy_qp(rig->sender), 0);
	if (rig->receiver != NULL)
		assert_int_equal(ibv_destroy_qp(rig->receiver), 0);
	rig->sender = NULL;
	rig->receiver = NULL;
}

void
rig_destroy(struct rig *rig)
{
	rig_destroy_qps(rig);
	if (rig->cq != NULL)
		assert_int_equal(ibv_destroy_cq(rig->cq), 0);
	if (rig->channel != NULL)
		assert_int_equal(ibv_destroy_comp_channel(rig->channel), 0);
	assert_int_equal(ibv_dereg_mr(rig->mr), 0);
	free(rig);
}

int
rig_setup(void **state)
{
	*state = rig_create(ibv_alloc_pd(rig_open_device()));
	return 0;
}

int
rig_teardown(void **state)
{
	struct ibv_pd *pd = ((struct rig *)*state)->pd;
	struct ibv_context *context = pd->context;

	rig_destroy(*state);
	assert_int_equal(ibv_dealloc_pd(pd), 0);
	return ibv_close_device(context);
}

int
rig_post(struct rig *rig, enum ibv_wr_opcode opcode, uint64_t wr_id, uint32_t rkey)
{
	struct ibv_sge sge = {(uintptr_t)rig->source, sizeof(uint64_t), rig->mr->lkey};
	struct ibv_send_wr wr = {
		.wr_id = wr_id,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = {(uintptr_t)rig->target, rkey},
	};
	struct ibv_send_wr *bad = NULL;
	int ret = ibv_post_send(rig->sender, &wr, &bad);

	assert_ptr_equal(bad, ret == 0 ? NULL : &wr);
	return ret;
}

int
rig_post_recv(struct rig *rig, struct ibv_qp *qp, uint64_t wr_id)
{
	struct ibv_sge sge = {(uintptr_t)rig->target, RIG_HALF, rig->mr->lkey};
	struct ibv_recv_wr wr = {.wr_id = wr_id, .sg_list = &sge, .num_sge = 1};
	struct ibv_recv_wr *bad = NULL;
	int ret = ibv_post_recv(qp, &wr, &bad);

	assert_ptr_equal(bad, ret == 0 ? NULL : &wr);
	return ret;
}

uint64_t
rig_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

void
rig_keep_waiting(uint64_t *since_ns)
{
	uint64_t now = rig_clock_ns(CLOCK_MONOTONIC);

	if (*since_ns == 0)
		*since_ns = now;
	assert_in_range((now - *since_ns) / 1000000, 0, RIG_DEADLINE_MS);
	usleep(1);
}

struct ibv_wc
rig_expect(struct ibv_cq *cq, uint64_t wr_id, enum ibv_wc_status status)
{
	uint64_t since_ns = 0;
	struct ibv_wc wc;
	int count;

	while ((count = ibv_poll_cq(cq, 1, &wc)) == 0)
		rig_keep_waiting(&since_ns);
	assert_int_equal(count, 1);
	assert_int_equal(wc.wr_id, wr_id);
	assert_int_equal(wc.status, status);
	return wc;
}

void
rig_prove(struct rig *rig, uint64_t value)
{
	memcpy(rig->source, &value, sizeof(value));
	assert_int_equal(rig_post(rig, IBV_WR_RDMA_WRITE, value, rig->mr->rkey), 0);
	rig_expect(rig->cq, value, IBV_WC_SUCCESS);
	assert_memory_equal(rig->target, &value, sizeof(value));
}

bool
rig_is_readable(int fd, int timeout_ms)
{
	struct pollfd wanted = {.fd = fd, .events = POLLIN};

	return poll(&wanted, 1, timeout_ms) == 1;
}

void
rig_set_nonblocking(int fd)
{
	assert_int_equal(fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK), 0);
}

static void *
run_blocked(void *arg)
{
	struct blocked *blocked = arg;

	__atomic_store_n(&blocked->tid, gettid(), __ATOMIC_RELEASE);
	blocked->result = blocked->call(blocked->rig);
	blocked->error = errno;
	return NULL;
}

static bool
sleeps_in(pid_t tid, long number)
{
	char text[64];
	ssize_t length;
	char *end;
	int fd;

	snprintf(text, sizeof(text), "/proc/self/task/%d/syscall", tid);
	fd = open(text, O_RDONLY);
	assert_true(fd >= 0); /* Else the call has returned. */
	length = read(fd, text, sizeof(text) - 1);
	close(fd);
	text[length > 0 ? length : 0] = '\0';
	return strtol(text, &end, 10) == number && end != text;
}

void
blocked_start(struct blocked *blocked, int (*call)(struct rig *), struct rig *rig, long number)
{
	uint64_t since_ns = 0;
	pid_t tid;

	*blocked = (struct blocked){.call = call, .rig = rig};
	assert_int_equal(pthread_create(&blocked->thread, NULL, run_blocked, blocked), 0);
	while ((tid = __atomic_load_n(&blocked->tid, __ATOMIC_ACQUIRE)) == 0 ||
	       !sleeps_in(tid, number))
		rig_keep_waiting(&since_ns);
}

void *
blocked_join(struct blocked *blocked)
{
	const struct timespec deadline = {.tv_sec = time(NULL) + RIG_DEADLINE_MS / 1000};
	void *value;

	assert_int_equal(pthread_timedjoin_np(blocked->thread, &value, &deadline), 0);
	return value;
}

int
rig_take_cq_event(struct rig *rig)
{
	struct ibv_cq *cq;
	void *cq_context;

	if (ibv_get_cq_event(rig->channel, &cq, &cq_context) != 0)
		return -1;
	assert_ptr_equal(cq, rig->cq);
	assert_ptr_equal(cq_context, rig);
	ibv_ack_cq_events(cq, 1);
	return 0;
}

int
rig_take_async_event(struct rig *rig)
{
	struct ibv_async_event event;

	if (ibv_get_async_event(rig->context, &event) != 0)
		return -1;
	ibv_ack_async_event(&event);
	return event.event_type;
}

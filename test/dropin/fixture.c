/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <fcntl.h>

#include "fixture.h"

#define UD_OPS (IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define RC_OPS                                                                                     \
	(UD_OPS | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |                 \
	 IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |                            \
	 IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_BIND_MW | \
	 IBV_QP_EX_WITH_SEND_WITH_INV | IBV_QP_EX_WITH_ATOMIC_WRITE)

struct ibv_context *
open_lbv0(void)
{
	struct ibv_context *context = open_context();

	assert_non_null(context);
	assert_string_equal(ibv_get_device_name(context->device), "lbv0");
	return context;
}

struct ibv_qp *
create_extended_qp(struct ibv_pd *pd, struct ibv_cq *cq, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = type,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = {FIXTURE_DEPTH, FIXTURE_DEPTH, 2, 2, FIXTURE_INLINE},
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = pd,
		.send_ops_flags = type == IBV_QPT_UD ? UD_OPS : RC_OPS,
	};
	struct ibv_qp *qp = ibv_create_qp_ex(pd->context, &attr);

	assert_non_null(qp);
	return qp;
}

struct fixture *
fixture_create(struct ibv_pd *pd)
{
	struct fixture *fixture = calloc(1, sizeof(*fixture));

	assert_non_null(fixture);
	assert_non_null(pd);
	fixture->context = pd->context;
	fixture->pd = pd;
	fixture->channel = ibv_create_comp_channel(fixture->context);
	assert_non_null(fixture->channel);
	fixture->cq =
		ibv_create_cq(fixture->context, 4 * FIXTURE_DEPTH, fixture, fixture->channel, 0);
	assert_non_null(fixture->cq);
	fixture->mr =
		ibv_reg_mr(pd, fixture->source, sizeof(fixture->source) + sizeof(fixture->target),
			   FULL_ACCESS | IBV_ACCESS_MW_BIND);
	assert_non_null(fixture->mr);
	fixture->sender = create_extended_qp(pd, fixture->cq, IBV_QPT_RC);
	fixture->receiver = create_extended_qp(pd, fixture->cq, IBV_QPT_RC);
	connect_qp(fixture->sender, fixture->receiver->qp_num, USUAL_TIMEOUT);
	connect_qp(fixture->receiver, fixture->sender->qp_num, USUAL_TIMEOUT);
	return fixture;
}

void
fixture_destroy_qps(struct fixture *fixture)
{
	if (fixture->sender != NULL)
		assert_int_equal(ibv_destroy_qp(fixture->sender), 0);
	if (fixture->receiver != NULL)
		assert_int_equal(ibv_destroy_qp(fixture->receiver), 0);
	fixture->sender = NULL;
	fixture->receiver = NULL;
}

void
fixture_destroy(struct fixture *fixture)
{
	fixture_destroy_qps(fixture);
	if (fixture->cq != NULL)
		assert_int_equal(ibv_destroy_cq(fixture->cq), 0);
	if (fixture->channel != NULL)
		assert_int_equal(ibv_destroy_comp_channel(fixture->channel), 0);
	assert_int_equal(ibv_dereg_mr(fixture->mr), 0);
	free(fixture);
}

int
fixture_setup(void **state)
{
	*state = fixture_create(ibv_alloc_pd(open_lbv0()));
	return 0;
}

int
fixture_teardown(void **state)
{
	struct ibv_pd *pd = ((struct fixture *)*state)->pd;
	struct ibv_context *context = pd->context;

	fixture_destroy(*state);
	assert_int_equal(ibv_dealloc_pd(pd), 0);
	return ibv_close_device(context);
}

int
fixture_post(struct fixture *fixture, enum ibv_wr_opcode opcode, uint64_t wr_id, uint32_t rkey)
{
	struct ibv_sge sge = {(uintptr_t)fixture->source, sizeof(uint64_t), fixture->mr->lkey};
	struct request request;

	return try_post(fixture->sender, request_init(&request, opcode, wr_id, sge,
						      (uintptr_t)fixture->target, rkey));
}

int
fixture_post_recv(struct fixture *fixture, struct ibv_qp *qp, uint64_t wr_id)
{
	return try_post_receive(qp, wr_id, piece_of(fixture->mr, FIXTURE_HALF, FIXTURE_HALF));
}

struct ibv_wc
expect_completion(struct ibv_cq *cq, uint64_t wr_id, enum ibv_wc_status status)
{
	const struct ibv_wc wc = poll_for(cq, status);

	assert_int_equal(wc.wr_id, wr_id);
	return wc;
}

void
fixture_prove(struct fixture *fixture, uint64_t value)
{
	memcpy(fixture->source, &value, sizeof(value));
	assert_int_equal(fixture_post(fixture, IBV_WR_RDMA_WRITE, value, fixture->mr->rkey), 0);
	expect_completion(fixture->cq, value, IBV_WC_SUCCESS);
	assert_memory_equal(fixture->target, &value, sizeof(value));
}

static void *
run_blocked(void *arg)
{
	struct blocked *blocked = arg;

	__atomic_store_n(&blocked->tid, gettid(), __ATOMIC_RELEASE);
	blocked->result = blocked->call(blocked->fixture);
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
blocked_start(struct blocked *blocked, int (*call)(struct fixture *), struct fixture *fixture,
	      long number)
{
	uint64_t since_ns = 0;
	pid_t tid;

	*blocked = (struct blocked){.call = call, .fixture = fixture};
	assert_int_equal(pthread_create(&blocked->thread, NULL, run_blocked, blocked), 0);
	while ((tid = __atomic_load_n(&blocked->tid, __ATOMIC_ACQUIRE)) == 0 ||
	       !sleeps_in(tid, number))
		keep_waiting(&since_ns);
}

void *
blocked_join(struct blocked *blocked)
{
	const struct timespec deadline = {.tv_sec = time(NULL) + DEADLINE_MS / 1000};
	void *value;

	assert_int_equal(pthread_timedjoin_np(blocked->thread, &value, &deadline), 0);
	return value;
}

int
fixture_take_cq_event(struct fixture *fixture)
{
	struct ibv_cq *cq;
	void *cq_context;

	if (ibv_get_cq_event(fixture->channel, &cq, &cq_context) != 0)
		return -1;
	assert_ptr_equal(cq, fixture->cq);
	assert_ptr_equal(cq_context, fixture);
	ibv_ack_cq_events(cq, 1);
	return 0;
}

int
fixture_take_async_event(struct fixture *fixture)
{
	struct ibv_async_event event;

	if (ibv_get_async_event(fixture->context, &event) != 0)
		return -1;
	ibv_ack_async_event(&event);
	return event.event_type;
}

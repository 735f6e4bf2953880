/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * An ordinary verbs program that copies three words by RDMA, between two QPs of its own. It passes,
 * but has two bugs that lbverbs-run finds: see doc/testing.md. -DFIXED=1 mends them.
 *
 *	cc -o copy copy.c -libverbs
 */

#include <stdio.h>
#include <stdlib.h>

#include <infiniband/verbs.h>

#ifndef FIXED
#define FIXED 0
#endif

#define COUNT 3
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)

#define CHECK(condition)                                                                  \
	do {                                                                              \
		if (!(condition)) {                                                       \
			fprintf(stderr, "copy: line %d: not %s\n", __LINE__, #condition); \
			exit(EXIT_FAILURE);                                               \
		}                                                                         \
	} while (0)

static struct {
	char source[16];
	char copies[COUNT][16];
} memory;

static struct ibv_qp *
create_qp(struct ibv_pd *pd, struct ibv_cq *cq)
{
	struct ibv_qp_init_attr attr = {.send_cq = cq,
					.recv_cq = cq,
					.cap = {.max_send_wr = COUNT, .max_send_sge = 1},
					.qp_type = IBV_QPT_RC};
	struct ibv_qp *qp = ibv_create_qp(pd, &attr);

	CHECK(qp != NULL);
	return qp;
}

static void
connect_qp(struct ibv_qp *qp, const struct ibv_qp *peer)
{
	struct ibv_qp_attr attr = {.path_mtu = IBV_MTU_1024,
				   .dest_qp_num = peer->qp_num,
				   .qp_access_flags = ACCESS,
				   .ah_attr = {.grh.hop_limit = 1, .is_global = 1, .port_num = 1},
				   .port_num = 1,
				   .timeout = 14,
				   .retry_cnt = 7};
	const int to_init = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
	const int to_rtr = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			   IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	const int to_rts = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			   IBV_QP_MAX_QP_RD_ATOMIC;

	CHECK(ibv_query_gid(qp->context, 1, 0, &attr.ah_attr.grh.dgid) == 0);
	attr.qp_state = IBV_QPS_INIT;
	CHECK(ibv_modify_qp(qp, &attr, IBV_QP_STATE | to_init) == 0);
	attr.qp_state = IBV_QPS_RTR;
	CHECK(ibv_modify_qp(qp, &attr, IBV_QP_STATE | to_rtr) == 0);
	attr.qp_state = IBV_QPS_RTS;
	CHECK(ibv_modify_qp(qp, &attr, IBV_QP_STATE | to_rts) == 0);
}

static void
await_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int count;

	while ((count = ibv_poll_cq(cq, 1, &wc)) == 0)
		;
	CHECK(count == 1);
	if (wc.status != IBV_WC_SUCCESS) {
		fprintf(stderr, "copy: write %d: %s\n", (int)wc.wr_id,
			ibv_wc_status_str(wc.status));
		exit(EXIT_FAILURE);
	}
}

static void
copy(struct ibv_qp *qp, const struct ibv_mr *mr, int index, const char *word)
{
	struct ibv_sge sge = {(uintptr_t)memory.source, sizeof(memory.source), mr->lkey};
	struct ibv_send_wr *bad, wr = {.wr_id = index + 1,
				       .sg_list = &sge,
				       .num_sge = 1,
				       .opcode = IBV_WR_RDMA_WRITE,
				       .send_flags = IBV_SEND_SIGNALED,
				       .wr.rdma = {(uintptr_t)memory.copies[index], mr->rkey}};

	snprintf(memory.source, sizeof(memory.source), "%s", word);
	CHECK(ibv_post_send(qp, &wr, &bad) == 0);
	/* The second bug: the next word goes into the source while this one may still be read. */
	if (FIXED)
		await_completion(qp->send_cq);
}

int
main(void)
{
	static const char *const words[COUNT] = {"one", "two", "three"};
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_qp *sender, *receiver;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_mr *mr;

	CHECK(devices != NULL && devices[0] != NULL);
	context = ibv_open_device(devices[0]);
	CHECK(context != NULL);
	pd = ibv_alloc_pd(context);
	CHECK(pd != NULL);
	cq = ibv_create_cq(context, COUNT, NULL, NULL, 0);
	CHECK(cq != NULL);
	mr = ibv_reg_mr(pd, &memory, sizeof(memory), ACCESS);
	/* The first bug: this check is missing. */
	if (FIXED)
		CHECK(mr != NULL);
	sender = create_qp(pd, cq);
	receiver = create_qp(pd, cq);
	connect_qp(sender, receiver);
	connect_qp(receiver, sender);

	for (int i = 0; i < COUNT; i++)
		copy(sender, mr, i, words[i]);
	for (int i = 0; i < COUNT && !FIXED; i++)
		await_completion(cq);
	printf("%s %s %s\n", memory.copies[0], memory.copies[1], memory.copies[2]);

	CHECK(ibv_destroy_qp(sender) == 0 && ibv_destroy_qp(receiver) == 0);
	CHECK(ibv_dereg_mr(mr) == 0 && ibv_destroy_cq(cq) == 0 && ibv_dealloc_pd(pd) == 0);
	CHECK(ibv_close_device(context) == 0);
	ibv_free_device_list(devices);
	return EXIT_SUCCESS;
}

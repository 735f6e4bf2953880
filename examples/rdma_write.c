/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * An RDMA write between two QPs of one device, on one lcore. The arguments are the EAL's:
 *
 *     rdma_write --no-pci --no-huge --no-shconf -m 256
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_debug.h>
#include <rte_eal.h>

#include <lbverbs.h>

#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)

static struct {
	char source[32];
	char target[32];
} memory = {.source = "hello, RDMA"};

static void
check(int ret)
{
	if (ret < 0)
		rte_exit(EXIT_FAILURE, "%s\n", lbv_last_error());
}

static void
write_and_wait(struct lbv_device *device, struct lbv_qp *qp, struct lbv_cq *cq,
	       const struct ibv_mr *mr)
{
	struct ibv_sge sge = {(uintptr_t)memory.source, sizeof(memory.source), mr->lkey};
	struct ibv_send_wr wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = {(uintptr_t)memory.target, mr->rkey},
	};
	struct ibv_wc wc;

	check(lbv_post_send(qp, &wr, NULL));
	/* This lcore is the worker too. Another could run lbv_worker_run() instead. */
	while (lbv_cq_poll(cq, 1, &wc) == 0)
		lbv_worker_step(device, 0);
	if (wc.status != IBV_WC_SUCCESS)
		rte_exit(EXIT_FAILURE, "the write failed: %s\n", lbv_wc_status_str(wc.status));
}

int
main(int argc, char **argv)
{
	struct lbv_qp_init_attr qp_attr = {.type = IBV_QPT_RC, .cap.max_send_wr = 1};
	struct lbv_context *context;
	struct lbv_device *device;
	struct lbv_qp *qps[2];
	struct lbv_pd *pd;
	struct lbv_mr *mr;
	struct lbv_cq *cq;

	if (rte_eal_init(argc, argv) < 0)
		rte_exit(EXIT_FAILURE, "the EAL did not start\n");
	check(lbv_device_create(NULL, &device));
	check(lbv_context_open(device, LBV_CONTEXT_SINGLE_THREADED, &context));
	check(lbv_pd_alloc(context, &pd));
	check(lbv_mr_register(pd, &memory, sizeof(memory), ACCESS, &mr));
	check(lbv_cq_create(context, &(struct lbv_cq_init_attr){.entries = 1}, &cq));
	qp_attr.send_cq = cq;
	qp_attr.recv_cq = cq;
	check(lbv_qp_create(pd, &qp_attr, &qps[0]));
	check(lbv_qp_create(pd, &qp_attr, &qps[1]));
	check(lbv_qp_connect(qps[0], qps[1]));

	write_and_wait(device, qps[0], cq, lbv_mr_verbs(mr));
	printf("the target holds \"%s\"\n", memory.target);

	lbv_device_destroy(device);
	rte_eal_cleanup();
	return strcmp(memory.target, memory.source) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

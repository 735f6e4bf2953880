/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * A program on the native API that makes no call for telemetry. It obeys lines on its standard
 * input, and prints "done" after each:
 *
 *   create N   an engine with N devices, each of which writes 8 bytes once
 *   run N      call lbv_worker_run() for the Nth engine created, which is stopped
 *   destroy N  that engine
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_debug.h>
#include <rte_eal.h>

#include <lbverbs.h>

#define MAX_ENGINES 64

static struct lbv_device *engines[MAX_ENGINES];
static unsigned int nb_created;

static void
check(int ret)
{
	if (ret < 0)
		rte_exit(EXIT_FAILURE, "%s\n", lbv_last_error());
}

static void
write_once(struct lbv_device *device)
{
	static uint64_t words[2];
	struct lbv_qp_init_attr attr = {
		.type = IBV_QPT_RC, .cap.max_send_wr = 1, .cap.max_send_sge = 1};
	struct ibv_sge sge = {(uintptr_t)&words[0], sizeof(words[0])};
	struct ibv_send_wr *bad, wr = {.sg_list = &sge,
				       .num_sge = 1,
				       .opcode = IBV_WR_RDMA_WRITE,
				       .send_flags = IBV_SEND_SIGNALED,
				       .wr.rdma.remote_addr = (uintptr_t)&words[1]};
	struct lbv_context *context;
	struct lbv_qp *qps[2];
	struct lbv_pd *pd;
	struct lbv_mr *mr;
	struct ibv_wc wc;

	check(lbv_context_open(device, 0, &context));
	check(lbv_pd_alloc(context, &pd));
	check(lbv_mr_register(pd, words, sizeof(words),
			      IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE, &mr));
	check(lbv_cq_create(context, &(struct lbv_cq_init_attr){.entries = 1}, &attr.send_cq));
	attr.recv_cq = attr.send_cq;
	check(lbv_qp_create(pd, &attr, &qps[0]));
	check(lbv_qp_create(pd, &attr, &qps[1]));
	check(lbv_qp_connect(qps[0], qps[1]));
	sge.lkey = lbv_mr_verbs(mr)->lkey;
	wr.wr.rdma.rkey = lbv_mr_verbs(mr)->rkey;
	check(lbv_post_send(qps[0], &wr, &bad));
	while (lbv_cq_poll(attr.send_cq, 1, &wc) == 0)
		lbv_worker_step(device, 0);
}

static void
obey(const char *line)
{
	const unsigned int number = strtoul(line + strcspn(line, " "), NULL, 10);

	RTE_VERIFY(number < MAX_ENGINES && nb_created < MAX_ENGINES);
	if (line[0] == 'c') {
		check(lbv_device_create(&(struct lbv_device_config){.devices = number},
					&engines[nb_created]));
		for (unsigned int i = 0; i < number; i++)
			write_once(lbv_device_at(engines[nb_created], i));
		nb_created++;
	} else if (line[0] == 'r') {
		lbv_device_stop(engines[number]);
		lbv_worker_run(engines[number], 0);
	} else {
		lbv_device_destroy(engines[number]);
		engines[number] = NULL;
	}
}

int
main(int argc, char **argv)
{
	char line[32];

	if (rte_eal_init(argc, argv) < 0)
		rte_exit(EXIT_FAILURE, "the EAL did not start\n");
	while (fgets(line, sizeof(line), stdin) != NULL) {
		obey(line);
		puts("done");
		fflush(stdout);
	}
	for (unsigned int i = 0; i < nb_created; i++)
		if (engines[i] != NULL)
			lbv_device_destroy(engines[i]);
	return rte_eal_cleanup() == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

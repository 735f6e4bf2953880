/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * A correct verbs program: one RC QP, connected to itself, sends, writes, reads and adds into
 * memory that the program never set, and checks every byte. It picks its GID through sysfs.
 *
 * With LOAD_AT_RUN_TIME it finds the library as NCCL does. With an argument N it ends by
 * storing N bytes beyond its memory: a real mistake, which a memory checker must report.
 */

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../support/verbs.h"

#define SIZE 20000
#define ADDEND 5

#ifdef LOAD_AT_RUN_TIME
#define VERB(name, version) ((__typeof__(&name))load(#name, version))

static void *
load(const char *name, const char *version)
{
	static void *library;
	void *function;

	if (library == NULL && getenv("LOOPBACK_LIBRARY") != NULL)
		REQUIRE((library = dlopen(getenv("LOOPBACK_LIBRARY"), RTLD_NOW)) != NULL);
	if (library == NULL)
		library = dlopen("libibverbs.so", RTLD_NOW);
	if (library == NULL)
		library = dlopen("libibverbs.so.1", RTLD_NOW);
	REQUIRE(library != NULL);
	function = dlvsym(library, name, version);
	REQUIRE(function != NULL);
	return function;
}
#else
#define VERB(name, version) (name)
#endif

#define CALL(name, ...) VERB(name, "IBVERBS_1.1")(__VA_ARGS__)

struct memory {
	uint8_t source[SIZE];
	uint8_t received[SIZE];
	uint8_t written[SIZE];
	uint8_t read[SIZE];
	uint64_t sum;
	uint64_t fetched;
};

static int
find_roce_v2_gid(const char *device)
{
	for (int index = 0;; index++) {
		char path[128];
		char type[16];
		FILE *file;

		snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/1/gid_attrs/types/%d",
			 device, index);
		file = fopen(path, "r");
		REQUIRE(file != NULL && fgets(type, sizeof(type), file) != NULL);
		fclose(file);
		if (strcmp(type, "RoCE v2\n") == 0)
			return index;
	}
}

static void
connect_to_itself(struct ibv_qp *qp, int gid_index)
{
	struct ibv_qp_attr attr = usual_qp_attr((union ibv_gid){0}, qp->qp_num);

	attr.ah_attr.grh.sgid_index = gid_index;
	REQUIRE(CALL(ibv_query_gid, qp->context, 1, gid_index, &attr.ah_attr.grh.dgid) == 0);
	move_to_rts(VERB(ibv_modify_qp, "IBVERBS_1.1"), qp, attr);
}

static __attribute__((noinline)) void
complete(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int count;

	do
		count = ibv_poll_cq(cq, 1, &wc);
	while (count == 0);
	REQUIRE(count == 1 && wc.status == IBV_WC_SUCCESS);
}

/* As in most programs, the fields that the opcode does not use are left unset. */
static void
perform(struct ibv_qp *qp, const struct ibv_mr *mr, enum ibv_wr_opcode opcode, void *local,
	void *remote)
{
	struct ibv_sge sge = {(uintptr_t)local, SIZE, mr->lkey};
	struct ibv_send_wr *bad;
	struct ibv_send_wr wr;

	wr.wr_id = opcode;
	wr.next = NULL;
	wr.sg_list = &sge;
	wr.num_sge = 1;
	wr.opcode = opcode;
	wr.send_flags = IBV_SEND_SIGNALED;
	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		sge.length = sizeof(uint64_t);
		wr.wr.atomic.remote_addr = (uintptr_t)remote;
		wr.wr.atomic.rkey = mr->rkey;
		wr.wr.atomic.compare_add = ADDEND;
	} else if (opcode != IBV_WR_SEND) {
		wr.wr.rdma.remote_addr = (uintptr_t)remote;
		wr.wr.rdma.rkey = mr->rkey;
	}
	REQUIRE(ibv_post_send(qp, &wr, &bad) == 0);
	complete(qp->send_cq);
}

static void
exchange(struct ibv_qp *qp, const struct ibv_mr *mr, struct memory *memory)
{
	struct ibv_sge sge = {(uintptr_t)memory->received, SIZE, mr->lkey};
	struct ibv_recv_wr receive = {.sg_list = &sge, .num_sge = 1};
	struct ibv_recv_wr *bad;

	for (int i = 0; i < SIZE; i++)
		memory->source[i] = i % 251;
	memory->sum = SIZE;
	REQUIRE(ibv_post_recv(qp, &receive, &bad) == 0);
	perform(qp, mr, IBV_WR_SEND, memory->source, NULL);
	complete(qp->recv_cq);
	perform(qp, mr, IBV_WR_RDMA_WRITE, memory->received, memory->written);
	perform(qp, mr, IBV_WR_RDMA_READ, memory->read, memory->written);
	perform(qp, mr, IBV_WR_ATOMIC_FETCH_AND_ADD, &memory->fetched, &memory->sum);
	REQUIRE(memcmp(memory->received, memory->source, SIZE) == 0);
	REQUIRE(memcmp(memory->written, memory->source, SIZE) == 0);
	REQUIRE(memcmp(memory->read, memory->source, SIZE) == 0);
	REQUIRE(memory->fetched == SIZE && memory->sum == SIZE + ADDEND);
}

static void
use_device(struct ibv_device *device, struct memory *memory)
{
	struct ibv_qp_init_attr init = {.qp_type = IBV_QPT_RC, .cap = {1, 1, 1, 1}};
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_qp *qp;

	REQUIRE((context = CALL(ibv_open_device, device)) != NULL);
	REQUIRE((pd = CALL(ibv_alloc_pd, context)) != NULL);
	mr = VERB(ibv_reg_mr_iova2, "IBVERBS_1.8")(pd, memory, sizeof(*memory), (uintptr_t)memory,
						   FULL_ACCESS | IBV_ACCESS_RELAXED_ORDERING);
	REQUIRE(mr != NULL);
	REQUIRE((init.send_cq = CALL(ibv_create_cq, context, 2, NULL, NULL, 0)) != NULL);
	init.recv_cq = init.send_cq;
	REQUIRE((qp = CALL(ibv_create_qp, pd, &init)) != NULL);
	connect_to_itself(qp, find_roce_v2_gid(CALL(ibv_get_device_name, device)));
	exchange(qp, mr, memory);
	REQUIRE(CALL(ibv_destroy_qp, qp) == 0);
	REQUIRE(CALL(ibv_destroy_cq, init.send_cq) == 0);
	REQUIRE(CALL(ibv_dereg_mr, mr) == 0);
	REQUIRE(CALL(ibv_dealloc_pd, pd) == 0);
	REQUIRE(CALL(ibv_close_device, context) == 0);
}

int
main(int argc, char **argv)
{
	struct memory *memory = malloc(sizeof(*memory));
	struct ibv_device **devices = CALL(ibv_get_device_list, NULL);

	REQUIRE(memory != NULL && devices != NULL && devices[0] != NULL);
	use_device(devices[0], memory);
	printf("checked on %s\n", CALL(ibv_get_device_name, devices[0]));
	CALL(ibv_free_device_list, devices);
	if (argc == 2)
		((volatile uint8_t *)memory)[sizeof(*memory) - 1 + atoi(argv[1])] = 0;
	free(memory);
	return EXIT_SUCCESS;
}

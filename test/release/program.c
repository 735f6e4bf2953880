/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * A program of release 0.1, in both C and C++, that makes every call that takes a struct which can
 * grow. It runs once with guard bytes after each struct, and once with a page there that cannot
 * even be read. test/e2e/test_release_library.py builds it; the arguments are the EAL's.
 */

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_eal.h>

#ifdef KEPT_DECLARATIONS
#include "types.h"
#else
#include <lbverbs.h>
#endif

/* After the headers, these compile only if every call has kept its type. */
#ifdef __cplusplus
extern "C" {
#endif
#include "calls.h"
#ifdef __cplusplus
}
#endif

#define GUARD 0xa5
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)
#define GUARDED(tag, name, count) struct tag *name = (struct tag *)guarded((count) * sizeof(*name))

static size_t guard_size;
static unsigned char *guards[32];
static unsigned int nb_guards;

static struct lbv_device *device;
static struct lbv_context *context;
static struct lbv_pd *pd;
static struct lbv_mr *mrs[2];
static struct lbv_cq *cqs[2];
static struct lbv_qp *qps[2];
static char memory[64];

static void *
guarded(size_t size)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	unsigned char *start = (unsigned char *)mmap(NULL, 2 * page, PROT_NONE,
						     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert(mprotect(start, page, PROT_READ | PROT_WRITE) == 0);
	guards[nb_guards] = start + page - guard_size;
	memset(guards[nb_guards], GUARD, guard_size);
	return guards[nb_guards++] - size;
}

static void
create_device(void)
{
	GUARDED(lbv_device_config, config, 1);
	GUARDED(lbv_wire_config, wire, 1);
	GUARDED(lbv_wire_info, info, 1);

	config->workers = 2;
	config->first_ring_index = 7;
	assert(lbv_device_create(config, &device) == 0);
	assert(lbv_device_get_config(device)->first_ring_index == 7);
	wire->faults = "seed=7";
	assert(lbv_wire_attach(device, wire) == 0);
	lbv_wire_get_info(device, info);
	assert(info->external_port == UINT16_MAX && strcmp(info->faults, "seed=7") == 0);
	assert(lbv_context_open(device, 0, &context) == 0 && lbv_pd_alloc(context, &pd) == 0);
}

static void
create_objects(int i)
{
	GUARDED(lbv_mr_attr, mr, 1);
	GUARDED(lbv_cq_init_attr, cq, 1);
	GUARDED(lbv_srq_init_attr, srq, 1);
	GUARDED(lbv_qp_init_attr, qp, 1);

	mr->addr = memory;
	mr->length = sizeof(memory);
	assert(lbv_mr_register_iova(pd, mr, &mrs[i]) == 0);
	mr->access = ACCESS;
	assert(lbv_mr_reregister(mrs[i], IBV_REREG_MR_CHANGE_ACCESS, NULL, mr) == 0);
	cq->entries = 4;
	assert(lbv_cq_create(context, cq, &cqs[i]) == 0);
	srq->attr.max_wr = 3;
	assert(lbv_srq_create(pd, srq, &qp->srq) == 0 && srq->attr.max_wr == 4);
	qp->type = IBV_QPT_UC;
	qp->cap.max_send_wr = 3;
	qp->send_cq = qp->recv_cq = cqs[i];
	qp->signal_all = true;
	qp->cookie = 100 + i;
	assert(lbv_qp_create(pd, qp, &qps[i]) == 0 && qp->cap.max_send_wr >= 4);
}

static void
connect_qp(struct lbv_qp *qp, const struct lbv_qp *peer)
{
	static struct ibv_qp_attr attr;

	attr.path_mtu = IBV_MTU_1024;
	attr.dest_qp_num = lbv_qp_num(peer);
	attr.qp_access_flags = ACCESS;
	attr.port_num = attr.ah_attr.port_num = attr.ah_attr.is_global = 1;
	assert(lbv_query_gid(device, 0, &attr.ah_attr.grh.dgid) == 0);
	attr.qp_state = IBV_QPS_INIT;
	assert(lbv_qp_modify(qp, &attr,
			     IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				     IBV_QP_ACCESS_FLAGS) == 0);
	attr.qp_state = IBV_QPS_RTR;
	assert(lbv_qp_modify(qp, &attr,
			     IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				     IBV_QP_RQ_PSN) == 0);
	attr.qp_state = IBV_QPS_RTS;
	assert(lbv_qp_modify(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN) == 0);
}

static void
write_24_bytes(void)
{
	struct ibv_sge sge = {0, 24, lbv_mr_verbs(mrs[0])->lkey};
	static struct ibv_send_wr wr;
	struct ibv_wc wc;

	wr.sg_list = &sge;
	wr.num_sge = 1;
	wr.opcode = IBV_WR_RDMA_WRITE;
	wr.wr.rdma.remote_addr = 32;
	wr.wr.rdma.rkey = lbv_mr_verbs(mrs[1])->rkey;
	assert(lbv_post_send(qps[0], &wr, NULL) == 0);
	while (lbv_cq_poll(cqs[0], 1, &wc) == 0)
		lbv_worker_step(device, 0);
	assert(wc.status == IBV_WC_SUCCESS);
}

static void
check_counters(void)
{
	void (*volatile stats_get)(struct lbv_device *, struct lbv_stats *) = &lbv_stats_get;
	GUARDED(lbv_stats, stats, 1);
	GUARDED(lbv_worker_stats, worker, 1);
	GUARDED(lbv_resources, resources, 1);

	memset(stats, GUARD, sizeof(*stats));
	stats_get(device, stats);
	assert(stats->messages == 1 && stats->bytes == 24 && stats->rx_overruns == 0);
	memset(worker, GUARD, sizeof(*worker));
	assert(lbv_worker_stats_get(device, 0, worker) == 0);
	assert(worker->counters.bytes == 24 && worker->counters.rx_overruns == 0);
	assert(worker->bursts == 1 && worker->burst_items == 1 && worker->sleeps == 0);
	memset(resources, GUARD, sizeof(*resources));
	lbv_resources_get(device, resources);
	assert(resources->qp == 2 && resources->cm_listener == 0);
#ifdef GROWN
	assert(stats->later == 0 && worker->counters.later == 0 && worker->later == 0);
	assert(resources->later == 0);
#endif
}

/* The second entry of each array shows the stride. */
static void
check_lists(void)
{
	GUARDED(lbv_qp_info, qp, 2);
	GUARDED(lbv_cq_info, cq, 2);
	GUARDED(lbv_mr_info, mr, 2);
	GUARDED(lbv_client_info, client, 2);
	struct lbv_context *second;

	assert(lbv_qp_list(device, 0, qp, 2) == 2 && qp[0].bytes == 24);
	assert(qp[1].qp_num == lbv_qp_num(qps[1]) && qp[1].attr.qp_state == IBV_QPS_RTS);
	assert(lbv_cq_list(device, 0, cq, 2) == 2);
	assert(cq[1].number == qp[1].send_cq && cq[1].capacity == lbv_cq_capacity(cqs[1]));
	assert(lbv_mr_list(device, 0, mr, 2) == 2);
	assert(mr[1].access == ACCESS && mr[1].direct_bytes == sizeof(memory));
	assert(lbv_context_open(device, 0, &second) == 0);
	assert(lbv_client_list(device, 0, client, 2) == 2 && client[0].resources.srq == 2);
	assert(client[1].pid == getpid() && client[1].resources.context == 1);
}

static void
check_errors(void)
{
	GUARDED(lbv_async_event, event, 1);
	GUARDED(lbv_error, errors, 2);

	for (int i = 0; i < 2; i++)
		assert(lbv_qp_force_error(device, lbv_qp_num(qps[i])) == 0);
	assert(lbv_context_get_event(context, event) == 0 && event->cookie == 100);
	assert(lbv_errors_get(device, 0, errors, 2) == 2);
	assert(errors[1].serial == 2 && strstr(errors[1].text, "forced into error") != NULL);
}

#ifdef GROWN
/* Built with headers that are newer than the library. */
static void
check_unknown_field(void)
{
	GUARDED(lbv_device_config, config, 1);
	struct lbv_device *refused;

	config->later = 1;
	assert(lbv_device_create(config, &refused) == -EOPNOTSUPP);
	assert(strstr(lbv_last_error(), "lbv_device_config") != NULL);
}
#endif

int
main(int argc, char **argv)
{
	assert(rte_eal_init(argc, argv) >= 0);
	for (int round = 0; round < 2; round++) {
		guard_size = round == 0 ? 256 : 0;
		create_device();
		create_objects(0);
		create_objects(1);
		connect_qp(qps[0], qps[1]);
		connect_qp(qps[1], qps[0]);
		write_24_bytes();
		check_counters();
		check_lists();
		check_errors();
#ifdef GROWN
		check_unknown_field();
#endif
		lbv_device_destroy(device);
		for (; nb_guards > 0; nb_guards--)
			for (size_t i = 0; i < guard_size; i++)
				assert(guards[nb_guards - 1][i] == GUARD);
	}
	puts("every guard is intact");
	return rte_eal_cleanup();
}

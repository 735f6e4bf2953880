/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* lbverbs-threads: the rate of many threads on one verbs context, for lbverbs-compare. */

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <infiniband/verbs.h>

#include <rte_common.h>

#include <value/value.h>

#define EXIT_USAGE 2
#define MAX_THREADS 256
#define MAX_SECONDS 3600
#define WRITE_BYTES 1024
#define WINDOW 16
#define WARM_UP_SHARE 0.2
/* Processors fetch cache lines in pairs. */
#define APART __rte_aligned(2 * RTE_CACHE_LINE_SIZE)

static const char help[] =
	"Usage: lbverbs-threads own|shared-qp|empty-cq THREADS SECONDS\n"
	"\n"
	"Print as JSON how many operations a second the threads of one verbs context do together.\n"
	"With own, each keeps 16 signalled writes of 1 KiB in flight on a QP and a CQ of its own.\n"
	"With shared-qp, all share those 16 writes, one QP and one CQ. With empty-cq, all poll\n"
	"one CQ that stays empty.\n"
	"\n"
	"Example:\n"
	"  lbverbs-run lbverbs-threads own 16 1\n";

enum mode {
	MODE_OWN,
	MODE_SHARED_QP,
	MODE_EMPTY_CQ,
	MODES
};

static const char *const mode_names[MODES] = {"own", "shared-qp", "empty-cq"};

/* A QP that writes to another, with its CQ and its memory. */
struct connection {
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	/* Writes that may still be posted. Its threads change it, relaxed: the verbs order the
	 * rest. */
	int credits APART;
	struct {
		char source[WRITE_BYTES], target[WRITE_BYTES];
	} memory __rte_aligned(4096);
};

struct thread {
	pthread_t id;
	struct connection *connection;
	uint64_t operations; /* Stored by the thread, relaxed. */
} APART;

static bool stopping APART; /* Set by the main thread, relaxed. */

static void
require(bool done, const char *what)
{
	if (done)
		return;
	fprintf(stderr, "lbverbs-threads: cannot %s: run it under lbverbs-run --explain\n", what);
	exit(EXIT_FAILURE);
}

static void
connect_to(struct ibv_qp *qp, const struct ibv_qp *peer)
{
	static const int masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
	};
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.ah_attr = {.is_global = 1, .port_num = 1, .grh.hop_limit = 1},
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer->qp_num,
		.timeout = 14,
		.retry_cnt = 7,
	};

	require(ibv_query_gid(qp->context, 1, 0, &attr.ah_attr.grh.dgid) == 0, "read a GID");
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		require(ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[attr.qp_state]) == 0,
			"connect a QP");
}

static void
open_connection(struct connection *connection, struct ibv_pd *pd)
{
	struct ibv_cq *cq = ibv_create_cq(pd->context, WINDOW, NULL, NULL, 0);
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = {.max_send_wr = WINDOW, .max_send_sge = 1},
		.sq_sig_all = 1,
	};
	struct ibv_qp *peer;

	require(cq != NULL, "create a CQ");
	connection->qp = ibv_create_qp(pd, &attr);
	peer = ibv_create_qp(pd, &attr);
	require(connection->qp != NULL && peer != NULL, "create a QP");
	connect_to(connection->qp, peer);
	connect_to(peer, connection->qp);

	for (unsigned int i = 0; i < WRITE_BYTES; i++)
		connection->memory.source[i] = (char)(i + peer->qp_num);
	connection->mr = ibv_reg_mr(pd, &connection->memory, sizeof(connection->memory),
				    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	require(connection->mr != NULL, "register memory");
	connection->credits = WINDOW;
}

static void
post_writes(struct connection *connection)
{
	struct ibv_sge sge = {(uintptr_t)connection->memory.source, WRITE_BYTES,
			      connection->mr->lkey};
	struct ibv_send_wr wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_RDMA_WRITE,
		.wr.rdma = {(uintptr_t)connection->memory.target, connection->mr->rkey},
	};
	struct ibv_send_wr *refused;
	int credits;

	while ((credits = __atomic_load_n(&connection->credits, __ATOMIC_RELAXED)) > 0)
		if (__atomic_compare_exchange_n(&connection->credits, &credits, credits - 1, true,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			require(ibv_post_send(connection->qp, &wr, &refused) == 0, "post a write");
}

/* It yields if nothing has completed, so any cost of more threads than CPUs lies in the verbs. */
static int
complete_writes(struct connection *connection)
{
	struct ibv_wc wc[WINDOW];
	int count = ibv_poll_cq(connection->qp->send_cq, WINDOW, wc);

	require(count >= 0, "poll");
	for (int i = 0; i < count; i++)
		require(wc[i].status == IBV_WC_SUCCESS, "complete a write");
	if (count == 0)
		sched_yield();
	else
		__atomic_fetch_add(&connection->credits, count, __ATOMIC_RELAXED);
	return count;
}

static void *
keep_writing(void *argument)
{
	struct thread *thread = argument;

	for (uint64_t writes = 0; !__atomic_load_n(&stopping, __ATOMIC_RELAXED);) {
		post_writes(thread->connection);
		writes += complete_writes(thread->connection);
		__atomic_store_n(&thread->operations, writes, __ATOMIC_RELAXED);
	}
	return NULL;
}

static void *
keep_polling(void *argument)
{
	struct thread *thread = argument;
	struct ibv_cq *cq = thread->connection->qp->send_cq;
	struct ibv_wc wc;

	for (uint64_t polls = 1; !__atomic_load_n(&stopping, __ATOMIC_RELAXED); polls++) {
		require(ibv_poll_cq(cq, 1, &wc) == 0, "poll");
		__atomic_store_n(&thread->operations, polls, __ATOMIC_RELAXED);
	}
	return NULL;
}

struct reading {
	double seconds;
	uint64_t operations;
};

static struct reading
read_after(double seconds, const struct thread *threads, unsigned int count)
{
	const long long ns = (long long)(seconds * 1e9);
	struct timespec time = {ns / 1000000000, ns % 1000000000};
	struct reading reading = {0};

	while (nanosleep(&time, &time) < 0 && errno == EINTR)
		continue;
	clock_gettime(CLOCK_MONOTONIC, &time);
	reading.seconds = (double)time.tv_sec + (double)time.tv_nsec / 1e9;
	for (unsigned int i = 0; i < count; i++)
		reading.operations += __atomic_load_n(&threads[i].operations, __ATOMIC_RELAXED);
	return reading;
}

static struct ibv_pd *
open_device(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context;
	struct ibv_pd *pd;

	require(devices != NULL && devices[0] != NULL, "find a device");
	context = ibv_open_device(devices[0]);
	require(context != NULL, "open the device");
	ibv_free_device_list(devices);
	pd = ibv_alloc_pd(context);
	require(pd != NULL, "allocate a PD");
	return pd;
}

static double
measure(enum mode mode, unsigned int count, double seconds)
{
	static struct connection connections[MAX_THREADS];
	static struct thread threads[MAX_THREADS];
	const unsigned int nb_connections = mode == MODE_OWN ? count : 1;
	struct ibv_pd *pd = open_device();
	struct reading first, last;

	for (unsigned int i = 0; i < nb_connections; i++)
		open_connection(&connections[i], pd);
	for (unsigned int i = 0; i < count; i++) {
		threads[i].connection = &connections[i % nb_connections];
		require(pthread_create(&threads[i].id, NULL,
				       mode == MODE_EMPTY_CQ ? keep_polling : keep_writing,
				       &threads[i]) == 0,
			"start a thread");
	}
	first = read_after(seconds * WARM_UP_SHARE, threads, count);
	last = read_after(seconds, threads, count);
	__atomic_store_n(&stopping, true, __ATOMIC_RELAXED);
	for (unsigned int i = 0; i < count; i++)
		pthread_join(threads[i].id, NULL);

	for (unsigned int i = 0; mode != MODE_EMPTY_CQ && i < nb_connections; i++) {
		struct connection *connection = &connections[i];

		post_writes(connection);
		while (connection->credits < WINDOW)
			complete_writes(connection);
		require(!memcmp(connection->memory.source, connection->memory.target, WRITE_BYTES),
			"find the written bytes");
	}
	return (double)(last.operations - first.operations) / (last.seconds - first.seconds);
}

static bool
read_load(char **args, uint64_t *count, double *seconds)
{
	return lbv_value_number(args[0], count) == 0 && *count >= 1 && *count <= MAX_THREADS &&
	       lbv_value_seconds(args[1], seconds) == 0 && *seconds > 0 && *seconds <= MAX_SECONDS;
}

int
main(int argc, char **argv)
{
	const char *word = argc > 1 ? argv[1] : "";
	enum mode mode = 0;
	uint64_t count;
	double seconds;

	while (mode < MODES && strcmp(word, mode_names[mode]) != 0)
		mode++;
	if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
		fputs(help, stdout);
	} else if (strcmp(word, "--version") == 0) {
		puts("lbverbs-threads " LBV_VERSION);
	} else if (mode < MODES && argc == 4 && read_load(&argv[2], &count, &seconds)) {
		printf("{\"msgs_per_sec\": %.0f}\n", measure(mode, (unsigned int)count, seconds));
	} else {
		fprintf(stderr,
			"lbverbs-threads: give a mode, 1 to %d threads and up to %d seconds: try "
			"--help\n",
			MAX_THREADS, MAX_SECONDS);
		return EXIT_USAGE;
	}
	return EXIT_SUCCESS;
}

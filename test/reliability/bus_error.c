/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* A mapped file loses pages under traffic. Only the side whose file it is may be blamed. */

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

#include "trials.h"

/* Too large to be faulted in by its registration, and whole huge pages. */
#define FILE_SIZE (6 * MIB)
/* Where pages go missing. */
#define HOLE (2 * MIB)
#define LONG_MESSAGE (192 * KIB)

struct scene {
	struct client client;
	int fd;
	struct ibv_mr *file;
	struct ibv_mr *others[2]; /* Private, and shared. */
	bool stop;		  /* The main thread's; relaxed. */
};

static void
set_scene(struct scene *scene, int fd)
{
	*scene = (struct scene){.fd = fd};
	client_open(&scene->client);
	scene->file = client_register(&scene->client, map_file(fd, FILE_SIZE), FILE_SIZE);
	scene->others[0] = client_buffer(&scene->client, LONG_MESSAGE);
	scene->others[1] = client_register(
		&scene->client, map_file(memfd_create("trial", 0), LONG_MESSAGE), LONG_MESSAGE);
}

static enum ibv_qp_state
state_of(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	REQUIRE(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init) == 0);
	return attr.qp_state;
}

/* Returns whether the request succeeded. If not, it must have failed as the file's side does. */
static bool
try_request(struct scene *scene, enum ibv_wr_opcode opcode, struct piece file, struct piece other,
	    bool file_is_local)
{
	struct client *client = &scene->client;
	struct pair pair = client_pair(client, IBV_QPT_RC);
	enum ibv_wc_status remote_fault = IBV_WC_REM_ACCESS_ERR;
	struct ibv_wc wc;

	if (opcode == IBV_WR_SEND) {
		post_receive(pair.responder, file_is_local ? other : file);
		remote_fault = IBV_WC_REM_OP_ERR;
	}
	post(pair.requester, opcode, file_is_local ? file : other, file_is_local ? other : file);
	do
		wc = client_next(client);
	while (wc.qp_num != pair.requester->qp_num);
	if (wc.status != IBV_WC_SUCCESS)
		REQUIRE_STATUS(wc.status, file_is_local ? IBV_WC_LOC_PROT_ERR : remote_fault);
	REQUIRE(!file_is_local || state_of(pair.responder) == IBV_QPS_RTS);
	pair_destroy(pair);
	return wc.status == IBV_WC_SUCCESS;
}

/* Each operation, short and long, both ways, against both kinds of memory. Returns the failures. */
static unsigned int
try_all(struct scene *scene, unsigned int *tries)
{
	static const struct {
		enum ibv_wr_opcode opcode;
		uint32_t length;
	} requests[] = {
		{IBV_WR_RDMA_WRITE, 3},
		{IBV_WR_RDMA_WRITE, LONG_MESSAGE},
		{IBV_WR_RDMA_READ, 64},
		{IBV_WR_RDMA_READ, LONG_MESSAGE},
		{IBV_WR_SEND, 40},
		{IBV_WR_SEND, LONG_MESSAGE},
		{IBV_WR_ATOMIC_FETCH_AND_ADD, 8},
		{IBV_WR_ATOMIC_CMP_AND_SWP, 8},
	};
	unsigned int failures = 0;

	for (*tries = 0; *tries < 4 * RTE_DIM(requests); ++*tries) {
		const uint32_t length = requests[*tries / 4].length;
		/* A long one gets under way before it comes to the hole. */
		const size_t offset = HOLE - (length == LONG_MESSAGE ? length / 2 : 0);

		failures += !try_request(
			scene, requests[*tries / 4].opcode, piece_of(scene->file, offset, length),
			piece_of(scene->others[*tries % 2], 0, length), *tries / 2 % 2 == 0);
	}
	return failures;
}

static void
require_all(struct scene *scene, bool fail)
{
	unsigned int tries, failures = try_all(scene, &tries);

	REQUIRE(failures == (fail ? tries : 0));
}

/* The requests that wait before the one that faults succeed, and those behind it are flushed. */
static void
fail_in_a_burst(struct scene *scene, const struct ibv_mr *other)
{
	struct pair pair = client_pair(&scene->client, IBV_QPT_RC);
	struct request requests[9];

	fill(piece_of(scene->file, 0, 4 * KIB), 1);
	for (size_t i = 0; i < RTE_DIM(requests); i++) {
		const struct ibv_sge sge = {(uintptr_t)scene->file->addr +
						    (i == 4 ? HOLE : i * KIB),
					    KIB, scene->file->lkey};

		request_init(&requests[i], IBV_WR_RDMA_WRITE, 1, sge,
			     (uintptr_t)other->addr + i * KIB, other->rkey);
		if (i != 0)
			requests[i - 1].wr.next = &requests[i].wr;
	}
	REQUIRE(try_post(pair.requester, &requests[0].wr) == 0);
	for (size_t i = 0; i < RTE_DIM(requests); i++)
		REQUIRE_STATUS(client_next(&scene->client).status, i < 4    ? IBV_WC_SUCCESS
								   : i == 4 ? IBV_WC_LOC_PROT_ERR
									    : IBV_WC_WR_FLUSH_ERR);
	REQUIRE(is_filled(piece_of(other, 0, 4 * KIB), 1));
	pair_destroy(pair);
}

static void *
keep_truncating(void *arg)
{
	struct scene *scene = arg;

	for (bool whole = false; !__atomic_load_n(&scene->stop, __ATOMIC_RELAXED); whole = !whole) {
		REQUIRE(ftruncate(scene->fd, whole ? FILE_SIZE : 0) == 0);
		usleep(20);
	}
	return NULL;
}

void
trial_file_truncated(char **args)
{
	unsigned int failures = 0, tries;
	struct scene scene;
	pthread_t thread;

	set_scene(&scene, memfd_create("trial", 0));
	REQUIRE(ftruncate(scene.fd, HOLE) == 0);
	require_all(&scene, true);
	for (size_t i = 0; i < RTE_DIM(scene.others); i++)
		fail_in_a_burst(&scene, scene.others[i]);
	REQUIRE(ftruncate(scene.fd, FILE_SIZE) == 0);
	require_all(&scene, false);

	REQUIRE(pthread_create(&thread, NULL, keep_truncating, &scene) == 0);
	for (unsigned long round = 0; round < number(args[0]); round++)
		failures += try_all(&scene, &tries);
	__atomic_store_n(&scene.stop, true, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
	report("failures_while_truncating", failures);
}

void
trial_file_system_full(char **args)
{
	const int fd = open(args[0], O_RDWR | O_TMPFILE, 0600);
	const int ballast = open(args[0], O_RDWR | O_TMPFILE, 0600);
	struct scene scene;
	struct stat status;

	REQUIRE(fd >= 0 && fstat(fd, &status) == 0);
	set_scene(&scene, fd);
	require_all(&scene, false);
	REQUIRE(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, HOLE, HOLE) == 0);
	/* The bound keeps it from filling a file system that was not made for this. */
	for (off_t size = 0; fallocate(ballast, 0, size, status.st_blksize) == 0;) {
		size += status.st_blksize;
		REQUIRE(size <= (off_t)FILE_SIZE);
	}
	REQUIRE(errno == ENOSPC);
	require_all(&scene, true);
	close(ballast);
	require_all(&scene, false);
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * Memory that is already shared, which the device maps: its kinds, and what a program sees of it.
 */

#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include "trials.h"

#define AREA (512 * KIB)
#define PIECE (64 * KIB)

uint8_t *
map_file(int fd, size_t size)
{
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd, 0);

	REQUIRE(ftruncate(fd, (off_t)size) == 0 && pages != MAP_FAILED);
	return pages;
}

static int
create(const char *name)
{
	int fd = open(name, O_RDWR | O_CREAT | O_EXCL, 0644);

	REQUIRE(fd >= 0);
	return fd;
}

/* It lies at an offset in its file, and its descriptor among many. */
static void
use_memfd(struct client *client)
{
	int fd;

	for (int i = 0; i < 100; i++)
		REQUIRE(dup(STDIN_FILENO) >= 0);
	fd = memfd_create("trial", 0);
	exercise_halves(client, map_file(fd, 2 * AREA) + PIECE + 101, AREA);
}

static void
use_closed_file(struct client *client)
{
	int fd = create("a name\nwith (deleted)");
	uint8_t *area = map_file(fd, AREA);

	close(fd);
	exercise_halves(client, area, AREA);
	REQUIRE(unlink("a name\nwith (deleted)") == 0);
}

/* The name that the kernel gives for the mapping now leads to another file. */
static void
use_lost_file(struct client *client)
{
	int fd = create("lost"), other = create("lost (deleted)");
	uint8_t *area = map_file(fd, AREA), *decoy = map_file(other, AREA);

	REQUIRE(unlink("lost") == 0 && close(fd) == 0);
	exercise_halves(client, area, AREA);
	REQUIRE(is_zero(decoy, AREA) && unlink("lost (deleted)") == 0);
}

/* As DPDK lays its hugepages out. */
static void
use_many_files(struct client *client)
{
	uint8_t *area = map_anonymous(AREA, MAP_PRIVATE);

	for (size_t offset = 0; offset < AREA; offset += PIECE) {
		int fd = memfd_create("trial", 0);

		REQUIRE(ftruncate(fd, (off_t)(offset + PIECE)) == 0);
		REQUIRE(mmap(area + offset, PIECE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
			     fd, (off_t)offset) != MAP_FAILED);
	}
	exercise_halves(client, area + 100, AREA - 200);
}

/* A file that the device cannot map follows one that it can, in each half. */
static void
use_sealed_file(struct client *client)
{
	uint8_t *area = map_file(memfd_create("trial", 0), AREA);

	for (size_t offset = PIECE; offset < AREA; offset += AREA / 2) {
		int fd = memfd_create("trial", MFD_ALLOW_SEALING);

		REQUIRE(ftruncate(fd, PIECE) == 0);
		REQUIRE(mmap(area + offset, PIECE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
			     fd, 0) != MAP_FAILED);
		REQUIRE(fcntl(fd, F_ADD_SEALS, F_SEAL_FUTURE_WRITE) == 0);
	}
	exercise_halves(client, area, AREA);
}

static void
use_anonymous(struct client *client)
{
	exercise_halves(client, map_anonymous(AREA, MAP_SHARED), AREA);
}

static uint8_t *
attach(size_t size, int flags)
{
	int id = shmget(IPC_PRIVATE, size, flags | 0600);
	uint8_t *area = shmat(id, NULL, 0);

	REQUIRE(area != MAP_FAILED && shmctl(id, IPC_RMID, NULL) == 0);
	return area;
}

/* In a new namespace of the device's, both segments have the id 0. */
static void
use_other_namespace(struct client *client)
{
	uint8_t *decoy = attach(AREA, 0);

	REQUIRE(unshare(CLONE_NEWIPC) == 0);
	exercise_halves(client, attach(AREA, 0), AREA);
	REQUIRE(is_zero(decoy, AREA));
}

/* Each region begins and ends inside a huge page. */
static void
use_hugepages(struct client *client)
{
	const size_t size = 4 * MIB;
	uint8_t *area = attach(size, SHM_HUGETLB);

	exercise_halves(client, area + size / 2 - PIECE, AREA);
	REQUIRE(shmdt(area) == 0);
	area = map_file(memfd_create("trial", MFD_HUGETLB), size);
	exercise_halves(client, area + size / 2 - PIECE, AREA);
}

static void
use_read_only(struct client *client)
{
	int fd = create("read-only");
	const struct piece contents = {map_file(fd, AREA), AREA};
	struct ibv_mr *target = client_register(client, attach(AREA, 0), AREA), *source;
	struct pair pair = client_pair(client, IBV_QPT_RC);
	void *area;

	fill(contents, 1);
	REQUIRE(close(fd) == 0 && chmod("read-only", 0444) == 0);
	area = mmap(NULL, AREA, PROT_READ, MAP_SHARED, open("read-only", O_RDONLY), 0);
	REQUIRE(ibv_reg_mr(client->pd, area, AREA, FULL_ACCESS) == NULL && errno == EFAULT);
	source = ibv_reg_mr(client->pd, area, AREA, IBV_ACCESS_REMOTE_READ);
	REQUIRE(source != NULL && unlink("read-only") == 0);
	REQUIRE_STATUS(client_perform(client, pair.requester, IBV_WR_RDMA_READ,
				      piece_of(target, 0, AREA), piece_of(source, 0, AREA)),
		       IBV_WC_SUCCESS);
	REQUIRE(is_filled(piece_of(target, 0, AREA), 1));
}

/* The rights change, and then the place. */
static void
use_again(struct client *client)
{
	uint8_t *area = map_file(memfd_create("trial", 0), 3 * PIECE);
	struct ibv_mr *source = client_register(client, area, PIECE);
	struct ibv_mr *mr = ibv_reg_mr(client->pd, area + PIECE, PIECE, 0);
	struct pair pair = client_pair(client, IBV_QPT_RC);

	REQUIRE(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, FULL_ACCESS) == 0);
	client_transfer(client, pair, IBV_WR_RDMA_WRITE, piece_of(source, 0, PIECE),
			piece_of(mr, 0, PIECE));
	REQUIRE(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, area + 2 * PIECE, PIECE,
			     0) == 0);
	client_transfer(client, pair, IBV_WR_RDMA_WRITE, piece_of(source, 0, PIECE),
			piece_of(mr, 0, PIECE));
}

/* As on a NIC, the pages that were registered are used, whatever becomes of their addresses. */
static void
use_replaced(struct client *client)
{
	const int fd = memfd_create("trial", 0);
	const struct piece view = {map_file(fd, 2 * PIECE) + PIECE, PIECE};
	struct ibv_mr *mr = client_register(client, map_file(fd, 2 * PIECE), 2 * PIECE);
	struct piece from = piece_of(mr, 0, PIECE), to = piece_of(mr, PIECE, PIECE);
	struct pair pair = client_pair(client, IBV_QPT_RC);

	REQUIRE(mprotect(to.addr, PIECE, PROT_READ) == 0);
	client_transfer(client, pair, IBV_WR_RDMA_WRITE, from, to);
	fill(from, 1);
	REQUIRE(munmap(from.addr, PIECE) == 0);
	REQUIRE(mmap(to.addr, PIECE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == to.addr);
	REQUIRE_STATUS(client_perform(client, pair.requester, IBV_WR_RDMA_WRITE, from, to),
		       IBV_WC_SUCCESS);
	REQUIRE(is_filled(view, 1) && is_zero(to.addr, PIECE));
}

/* An fcntl() lock must outlast the registration, and an flock() must not last as long. */
static void
use_locked(struct client *client)
{
	struct flock lock = {.l_type = F_WRLCK};
	const int fd = create("locked"), other = open("locked", O_RDWR), next = dup(fd);
	uint8_t *area = map_file(fd, AREA);

	REQUIRE(close(next) == 0 && unlink("locked") == 0);
	REQUIRE(fcntl(fd, F_SETLK, &lock) == 0 && flock(fd, LOCK_EX) == 0);
	exercise_halves(client, area, AREA);
	client_register(client, area, AREA);
	REQUIRE(fcntl(other, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_WRLCK);
	REQUIRE(dup(fd) == next && close(next) == 0);
	REQUIRE(munmap(area, AREA) == 0 && close(fd) == 0);
	REQUIRE(flock(other, LOCK_EX | LOCK_NB) == 0);
}

/* Standard input is a file that someone else has opened for the program. */
static void
use_input(struct client *client)
{
	exercise_halves(client, map_file(STDIN_FILENO, AREA), AREA);
}

void
trial_shared_kind(char **args)
{
	static const struct memory_use kinds[] = {
		{"memfd", use_memfd},
		{"closed_file", use_closed_file},
		{"lost_file", use_lost_file},
		{"many_files", use_many_files},
		{"sealed_file", use_sealed_file},
		{"anonymous", use_anonymous},
		{"other_namespace", use_other_namespace},
		{"hugepages", use_hugepages},
		{"read_only", use_read_only},
		{"again", use_again},
		{"replaced", use_replaced},
		{"locked", use_locked},
		{"input", use_input},
	};
	struct client client;

	client_open(&client);
	use_memory(&client, args[0], kinds, RTE_DIM(kinds));
}

void
trial_shared_many(char **args)
{
	const size_t size = number(args[1]) * PAGE;
	uint8_t *area = map_file(memfd_create("trial", 0), size);
	struct ibv_mr *mr = NULL;
	struct client client;

	client_open(&client);
	for (unsigned long i = 0; i < number(args[0]); i++)
		mr = client_register(&client, area, size);
	REQUIRE(mr != NULL);
	client_transfer(&client, client_pair(&client, IBV_QPT_RC), IBV_WR_RDMA_WRITE,
			piece_of(mr, 0, PAGE), piece_of(mr, PAGE, PAGE));
	await_test("registered");
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Every kind of memory that a program can register, and memory that changes under traffic. */

#include <fcntl.h>
#include <sys/shm.h>

#include "trials.h"

#define AREA (512 * KIB)
#define LARGEST_PAGE (64 * KIB)

static void
add_atomically(struct client *client, struct pair pair, struct piece result, struct piece counter)
{
	uint64_t before = random_bits();

	result.addr = RTE_PTR_ALIGN_CEIL(result.addr, sizeof(before));
	counter.addr = RTE_PTR_ALIGN_CEIL(counter.addr, sizeof(before));
	result.length = sizeof(before);
	*(uint64_t *)counter.addr = before;
	REQUIRE_STATUS(client_perform(client, pair.requester, IBV_WR_ATOMIC_FETCH_AND_ADD, result,
				      counter),
		       IBV_WC_SUCCESS);
	REQUIRE(*(uint64_t *)result.addr == before && *(uint64_t *)counter.addr == before + 1);
}

/* Move whole regions and random parts of them, by every operation, in both directions. */
static void
exercise(struct client *client, const struct ibv_mr *a, const struct ibv_mr *b)
{
	static const enum ibv_wr_opcode opcodes[] = {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
						     IBV_WR_SEND};
	struct pair pair = client_pair(client, IBV_QPT_RC);
	size_t size = a->length;

	for (size_t round = 0; round < 24; round++) {
		size_t length = round < 6 ? size : 1 + random_below(size);
		size_t offset = random_below(size - length + 1);
		struct piece to = piece_of(b, offset, length);

		memset(b->addr, 0, size);
		client_transfer(client, pair, opcodes[round % RTE_DIM(opcodes)],
				piece_of(a, random_below(size - length + 1), length), to);
		REQUIRE(is_zero(b->addr, offset));
		REQUIRE(is_zero(to.addr + length, size - offset - length));
		RTE_SWAP(a, b);
	}
	add_atomically(client, pair, piece_of(a, 0, size), piece_of(b, 0, size));
	pair_destroy(pair);
}

void
exercise_halves(struct client *client, uint8_t *area, size_t size)
{
	struct piece whole = {area, size};
	struct ibv_mr *low, *high;

	fill(whole, 1);
	low = client_register(client, area, size / 2);
	high = client_register(client, area + size / 2, size / 2);
	REQUIRE(is_filled(whole, 1));
	exercise(client, low, high);
	fill(whole, 2);
	REQUIRE(ibv_dereg_mr(low) == 0 && ibv_dereg_mr(high) == 0);
	REQUIRE(is_filled(whole, 2));
}

static void
use_fields(struct client *client)
{
	struct {
		uint8_t before[13];
		uint8_t messages[2 * 50];
		uint8_t after[13];
	} *record = calloc(1, sizeof(*record));

	REQUIRE(record != NULL);
	exercise_halves(client, record->messages, sizeof(record->messages));
	REQUIRE(is_zero(record->before, sizeof(record->before)));
	REQUIRE(is_zero(record->after, sizeof(record->after)));
	free(record);
}

static void
use_unaligned_heap(struct client *client)
{
	uint8_t *block = aligned_alloc(LARGEST_PAGE, AREA + LARGEST_PAGE);

	REQUIRE(block != NULL);
	exercise_halves(client, block + 101, AREA);
	free(block);
}

static void
use_aligned_heap(struct client *client)
{
	uint8_t *block = aligned_alloc(LARGEST_PAGE, AREA);

	REQUIRE(block != NULL);
	exercise_halves(client, block, AREA);
	free(block);
}

static void
use_static(struct client *client)
{
	static uint8_t area[LARGEST_PAGE + AREA];

	exercise_halves(client, RTE_PTR_ALIGN_CEIL(&area[0], LARGEST_PAGE), AREA);
}

static void
use_stack(struct client *client)
{
	uint8_t area[AREA] __rte_aligned(LARGEST_PAGE);

	exercise_halves(client, area, AREA);
}

static void
use_sysv(struct client *client)
{
	int id = shmget(IPC_PRIVATE, AREA, 0600);
	uint8_t *area = shmat(id, NULL, 0);
	uint8_t *other_view = shmat(id, NULL, 0);

	REQUIRE(shmctl(id, IPC_RMID, NULL) == 0 && area != (void *)-1 && other_view != (void *)-1);
	exercise_halves(client, area, AREA);
	REQUIRE(memcmp(area, other_view, AREA) == 0);
}

static void
use_descriptor(struct client *client, int fd, int sharing)
{
	uint8_t *area = mmap(NULL, AREA, PROT_READ | PROT_WRITE, sharing, fd, 0);
	uint8_t *file = mmap(NULL, AREA, PROT_READ, MAP_SHARED, fd, 0);

	REQUIRE(ftruncate(fd, AREA) == 0 && area != MAP_FAILED && file != MAP_FAILED);
	exercise_halves(client, area, AREA);
	REQUIRE(sharing == MAP_SHARED ? memcmp(area, file, AREA) == 0 : is_zero(file, AREA));
}

static void
use_posix_shm(struct client *client)
{
	char name[64];
	int fd;

	snprintf(name, sizeof(name), "/lbverbs-trial-%llu",
		 (unsigned long long)clock_ns(CLOCK_MONOTONIC));
	fd = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
	REQUIRE(fd >= 0 && shm_unlink(name) == 0);
	use_descriptor(client, fd, MAP_SHARED);
}

static void
use_file(struct client *client, int sharing)
{
	FILE *file = tmpfile();

	REQUIRE(file != NULL);
	use_descriptor(client, fileno(file), sharing);
	fclose(file);
}

static void
use_shared_file(struct client *client)
{
	use_file(client, MAP_SHARED);
}

static void
use_private_file(struct client *client)
{
	use_file(client, MAP_PRIVATE);
}

/* The inner regions must outlive the outer one, and the other way round. */
static void
use_overlapping(struct client *client)
{
	uint8_t *area = map_anonymous(AREA, MAP_PRIVATE);
	struct ibv_mr *outer = client_register(client, area, AREA);
	struct ibv_mr *low = client_register(client, area, AREA / 2);
	struct ibv_mr *high = client_register(client, area + AREA / 2, AREA / 2);

	REQUIRE(ibv_dereg_mr(outer) == 0);
	exercise(client, low, high);
	exercise_halves(client, area + LARGEST_PAGE, AREA - LARGEST_PAGE);
	exercise(client, low, high);
	REQUIRE(ibv_dereg_mr(low) == 0 && ibv_dereg_mr(high) == 0);
}

/* Each region spans private and shared mappings. */
static void
use_patchwork(struct client *client)
{
	uint8_t *area = map_anonymous(AREA, MAP_PRIVATE);

	for (size_t offset = LARGEST_PAGE; offset < AREA; offset += AREA / 2)
		REQUIRE(mmap(area + offset, LARGEST_PAGE, PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
	exercise_halves(client, area, AREA);
}

static void
use_constant(struct client *client)
{
	static const char text[] = "a message that lies in the program's read-only data";
	void *addr = (void *)(uintptr_t)text;
	struct ibv_mr *source = ibv_reg_mr(client->pd, addr, sizeof(text), 0);
	struct ibv_mr *target = client_buffer(client, LARGEST_PAGE);
	struct pair pair = client_pair(client, IBV_QPT_RC);

	REQUIRE(source != NULL);
	REQUIRE(ibv_reg_mr(client->pd, addr, sizeof(text), FULL_ACCESS) == NULL && errno == EFAULT);
	REQUIRE_STATUS(client_perform(client, pair.requester, IBV_WR_RDMA_WRITE,
				      piece_of(source, 0, sizeof(text)), piece_of(target, 0, 0)),
		       IBV_WC_SUCCESS);
	REQUIRE(strcmp(target->addr, text) == 0);
	pair_destroy(pair);
	buffer_free(target);
	REQUIRE(ibv_dereg_mr(source) == 0);
}

void
trial_memory_kind(char **args)
{
	static const struct memory_use kinds[] = {
		{"fields", use_fields},
		{"unaligned_heap", use_unaligned_heap},
		{"aligned_heap", use_aligned_heap},
		{"static", use_static},
		{"stack", use_stack},
		{"sysv", use_sysv},
		{"posix_shm", use_posix_shm},
		{"shared_file", use_shared_file},
		{"private_file", use_private_file},
		{"overlapping", use_overlapping},
		{"patchwork", use_patchwork},
		{"constant", use_constant},
	};
	struct client client;

	client_open(&client);
	use_memory(&client, args[0], kinds, RTE_DIM(kinds));
	client_close(&client);
}

void
trial_memory_fresh(char **args __rte_unused)
{
	uint8_t *block = malloc(AREA);
	struct ibv_mr *mr;
	struct pair pair;
	struct client client;

	client_open(&client);
	mr = client_register(&client, block, AREA);
	pair = client_pair(&client, IBV_QPT_RC);
	client_transfer(&client, pair, IBV_WR_SEND, piece_of(mr, 0, AREA / 2),
			piece_of(mr, AREA / 2, AREA / 2));
	pair_destroy(pair);
	REQUIRE(ibv_dereg_mr(mr) == 0);
	free(block);
	client_close(&client);
}

void
trial_memory_sparse(char **args __rte_unused)
{
	const size_t size = 64 * GIB;
	struct ibv_mr *mr;
	struct pair pair;
	struct client client;

	client_open(&client);
	mr = client_buffer(&client, size);
	pair = client_pair(&client, IBV_QPT_RC);
	client_transfer(&client, pair, IBV_WR_RDMA_WRITE, piece_of(mr, 0, AREA),
			piece_of(mr, size - AREA, AREA));
	client_transfer(&client, pair, IBV_WR_RDMA_READ, piece_of(mr, 4 * GIB - 100, AREA),
			piece_of(mr, 0, AREA));
	pair_destroy(pair);
	buffer_free(mr);
	client_close(&client);
}

/* Prints the first status other than success, or success. */
void
trial_memory_sabotage(char **args)
{
	enum ibv_wc_status first = IBV_WC_SUCCESS;
	struct ibv_mr *source, *target;
	struct pair pair;
	struct client client;
	void *victim;

	client_open(&client);
	source = client_buffer(&client, AREA);
	target = client_buffer(&client, AREA);
	victim = strcmp(args[1], "source") == 0 ? source->addr : target->addr;
	pair = client_pair(&client, IBV_QPT_RC);
	for (int i = 0; i < QUEUE_DEPTH; i++) {
		if (i == QUEUE_DEPTH - 1 && strcmp(args[0], "unmap") == 0)
			REQUIRE(munmap(victim, AREA) == 0);
		else if (i == QUEUE_DEPTH - 1)
			REQUIRE(mprotect(victim, AREA, PROT_READ) == 0);
		post(pair.requester, IBV_WR_RDMA_WRITE, piece_of(source, 0, AREA),
		     piece_of(target, 0, AREA));
	}
	for (int i = 0; i < QUEUE_DEPTH; i++) {
		enum ibv_wc_status status = client_next(&client).status;

		if (first == IBV_WC_SUCCESS)
			first = status;
		else
			REQUIRE_STATUS(status, IBV_WC_WR_FLUSH_ERR);
	}
	puts(ibv_wc_status_str(first));
	pair_destroy(pair);
	REQUIRE(ibv_dereg_mr(source) == 0 && ibv_dereg_mr(target) == 0);
	client_prove(&client);
	client_close(&client);
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * An MPI program that checks every word it gets: point-to-point messages between all ranks,
 * allreduce, and, with the argument "one-sided", put, get and atomics.
 */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <mpi.h>

#define MAX_WORDS (1 << 17)
#define ADDITIONS 10

/* Short, eager and rendezvous messages. */
static const int lengths[] = {1, 100, 3000, MAX_WORDS};

static int rank;
static int ranks;
static uint64_t *outgoing;
static uint64_t *incoming;

static uint64_t
word(int owner, int length, int index)
{
	return (uint64_t)(owner + 1) * (length + 7) * 1000003 + index;
}

static void
expect(const char *what, uint64_t found, uint64_t wanted)
{
	if (found == wanted)
		return;
	fprintf(stderr, "rank %d: %s gave %ju, not %ju\n", rank, what, (uintmax_t)found,
		(uintmax_t)wanted);
	MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void
expect_words(const char *what, const uint64_t *words, int owner, int length)
{
	for (int i = 0; i < length; i++)
		expect(what, words[i], word(owner, length, i));
}

static void
prepare(int length)
{
	for (int i = 0; i < length; i++)
		outgoing[i] = word(rank, length, i);
	memset(incoming, 0, length * sizeof(*incoming));
}

static void
point_to_point(int length)
{
	for (int distance = 1; distance < ranks; distance++) {
		int from = (rank + ranks - distance) % ranks;

		prepare(length);
		MPI_Sendrecv(outgoing, length, MPI_UINT64_T, (rank + distance) % ranks, length,
			     incoming, length, MPI_UINT64_T, from, length, MPI_COMM_WORLD,
			     MPI_STATUS_IGNORE);
		expect_words("sendrecv", incoming, from, length);
	}
}

static void
allreduce(int length)
{
	prepare(length);
	MPI_Allreduce(outgoing, incoming, length, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < length; i++) {
		uint64_t sum = 0;

		for (int owner = 0; owner < ranks; owner++)
			sum += word(owner, length, i);
		expect("allreduce", incoming[i], sum);
	}
}

static void
put_and_get(MPI_Win window, const uint64_t *exposed, int length)
{
	int next = (rank + 1) % ranks;

	prepare(length);
	MPI_Win_fence(0, window);
	MPI_Put(outgoing, length, MPI_UINT64_T, next, 0, length, MPI_UINT64_T, window);
	MPI_Win_fence(0, window);
	expect_words("put", exposed, (rank + ranks - 1) % ranks, length);
	MPI_Get(incoming, length, MPI_UINT64_T, next, 0, length, MPI_UINT64_T, window);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	expect_words("get", incoming, rank, length);
}

/* All ranks draw numbers from rank 0's counter, so between them they must hold each once. */
static void
atomics(MPI_Win window, uint64_t *exposed)
{
	const uint64_t total = (uint64_t)ranks * ADDITIONS;
	const uint64_t one = 1;
	uint64_t drawn = 0;
	uint64_t number;

	exposed[0] = 0;
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Win_lock_all(0, window);
	for (int i = 0; i < ADDITIONS; i++) {
		MPI_Fetch_and_op(&one, &number, MPI_UINT64_T, 0, 0, MPI_SUM, window);
		MPI_Win_flush(0, window);
		drawn += number;
	}
	MPI_Win_unlock_all(window);
	MPI_Allreduce(MPI_IN_PLACE, &drawn, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
	expect("fetch and add", drawn, total * (total - 1) / 2);
	expect("the counter", exposed[0], rank == 0 ? total : 0);
}

static void
one_sided(void)
{
	uint64_t *exposed;
	MPI_Win window;

	MPI_Win_allocate(MAX_WORDS * sizeof(*exposed), sizeof(*exposed), MPI_INFO_NULL,
			 MPI_COMM_WORLD, &exposed, &window);
	for (size_t i = 0; i < sizeof(lengths) / sizeof(lengths[0]); i++)
		put_and_get(window, exposed, lengths[i]);
	atomics(window, exposed);
	MPI_Win_free(&window);
}

int
main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	MPI_Alloc_mem(MAX_WORDS * sizeof(*outgoing), MPI_INFO_NULL, &outgoing);
	MPI_Alloc_mem(MAX_WORDS * sizeof(*incoming), MPI_INFO_NULL, &incoming);
	for (size_t i = 0; i < sizeof(lengths) / sizeof(lengths[0]); i++) {
		point_to_point(lengths[i]);
		allreduce(lengths[i]);
	}
	if (argc == 2 && strcmp(argv[1], "one-sided") == 0)
		one_sided();
	printf("rank %d of %d checked\n", rank, ranks);
	MPI_Free_mem(outgoing);
	MPI_Free_mem(incoming);
	MPI_Finalize();
	return EXIT_SUCCESS;
}

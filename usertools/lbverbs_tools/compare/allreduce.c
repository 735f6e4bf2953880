/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * Times MPI_Allreduce() of one number for about as many seconds as its argument says, and prints
 * JSON. lbverbs-compare builds it with the user's mpicc, so lbverbs itself needs no MPI.
 */

#include <stdio.h>
#include <stdlib.h>

#include <mpi.h>

#define WARM_UP_SHARE 0.2

/* Each rank adds 1, and rank 0 adds another to end the loop on all. Returns the calls. */
static long
reduce_for(double seconds, int rank, int ranks)
{
	const double end = MPI_Wtime() + seconds;
	long calls = 0, sum;

	do {
		long mine = 1 + (rank == 0 && MPI_Wtime() > end);

		MPI_Allreduce(&mine, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
		calls++;
	} while (sum == ranks);
	if (sum != ranks + 1) {
		fprintf(stderr, "allreduce: %d ranks came to a sum of %ld\n", ranks, sum);
		MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
	}
	return calls;
}

int
main(int argc, char **argv)
{
	const double seconds = argc == 2 ? strtod(argv[1], NULL) : 1;
	int rank, ranks;
	double start;
	long calls;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	/* The first call makes the connections. */
	reduce_for(0, rank, ranks);
	reduce_for(seconds * WARM_UP_SHARE, rank, ranks);
	start = MPI_Wtime();
	calls = reduce_for(seconds, rank, ranks);
	if (rank == 0)
		printf("{\"mean_ns\": %.0f, \"least_messages\": %ld}\n",
		       (MPI_Wtime() - start) * 1e9 / (double)calls, calls * ranks);
	MPI_Finalize();
	return EXIT_SUCCESS;
}

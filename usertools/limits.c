/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* lbverbs-limits: time what bounds any transport between two cores, for lbverbs-compare. */

#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <rte_common.h>

#include <roce/icrc.h>

#define EXIT_USAGE 2
#define SAMPLE_NS 20e6
#define SAMPLES 15
#define STEPS_PER_CLOCK_READING 256
#define CRC_BYTES 4096
#define STOP UINT64_MAX

static const char help[] =
	"Usage: lbverbs-limits cache-line|crc\n"
	"\n"
	"Print a limit of this machine as JSON: the time in which a written cache line reaches\n"
	"another core, between the first two CPUs allowed, or the speed of the ICRC over 4 KiB.\n"
	"\n"
	"Example:\n"
	"  taskset -c 0,1 lbverbs-limits cache-line\n";

/*
 * The main thread writes odd values and the echo thread even ones. Nothing else is passed, so
 * the order is relaxed. The adjacent line stays empty, as processors fetch lines in pairs.
 */
static struct {
	uint64_t value;
} __rte_aligned(2 * RTE_CACHE_LINE_SIZE) ball;

static void *
echo(__rte_unused void *unused)
{
	uint64_t value;

	while ((value = __atomic_load_n(&ball.value, __ATOMIC_RELAXED)) != STOP) {
		if (value % 2 == 1)
			__atomic_store_n(&ball.value, value + 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

static void
round_trip(void)
{
	static uint64_t returned;

	__atomic_store_n(&ball.value, returned + 1, __ATOMIC_RELAXED);
	returned += 2;
	while (__atomic_load_n(&ball.value, __ATOMIC_RELAXED) != returned)
		continue;
}

static uint8_t crc_data[CRC_BYTES];

static void
crc_once(void)
{
	static uint32_t crc;

	crc = lbv_roce_crc32(crc, crc_data, sizeof(crc_data));
}

static double
now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int
compare_doubles(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double
median_step_ns(void (*step)(void))
{
	double samples[SAMPLES];

	for (unsigned int i = 0; i < SAMPLES; i++) {
		double start = now_ns();
		double steps = 0;
		double elapsed;

		do {
			for (unsigned int j = 0; j < STEPS_PER_CLOCK_READING; j++)
				step();
			steps += STEPS_PER_CLOCK_READING;
			elapsed = now_ns() - start;
		} while (elapsed < SAMPLE_NS);
		samples[i] = elapsed / steps;
	}
	qsort(samples, SAMPLES, sizeof(samples[0]), compare_doubles);
	return samples[SAMPLES / 2];
}

/* Move the calling thread to the first CPU in the set, and take that out of the set. */
static int
move_to_next_cpu(cpu_set_t *left)
{
	cpu_set_t one;

	for (unsigned int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, left))
			continue;
		CPU_CLR(cpu, left);
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		return sched_setaffinity(0, sizeof(one), &one);
	}
	return -1;
}

static int
time_cache_line(void)
{
	pthread_t thread;
	cpu_set_t cpus;

	/* The new thread stays on the CPU of its creation. */
	if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0 || move_to_next_cpu(&cpus) != 0 ||
	    pthread_create(&thread, NULL, echo, NULL) != 0 || move_to_next_cpu(&cpus) != 0) {
		fputs("lbverbs-limits: cannot run threads on two CPUs: allow two with taskset\n",
		      stderr);
		return EXIT_FAILURE;
	}
	printf("{\"p50_ns\": %.1f}\n", median_step_ns(round_trip) / 2);
	__atomic_store_n(&ball.value, STOP, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
	return EXIT_SUCCESS;
}

int
main(int argc, char **argv)
{
	const char *word = argc == 2 ? argv[1] : "";

	if (strcmp(word, "cache-line") == 0)
		return time_cache_line();
	if (strcmp(word, "crc") == 0) {
		memset(crc_data, 0x5a, sizeof(crc_data));
		printf("{\"bytes_per_sec\": %.0f}\n", CRC_BYTES * 1e9 / median_step_ns(crc_once));
	} else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
		fputs(help, stdout);
	} else if (strcmp(word, "--version") == 0) {
		puts("lbverbs-limits " LBV_VERSION);
	} else {
		fputs("lbverbs-limits: give one of cache-line and crc: try --help\n", stderr);
		return EXIT_USAGE;
	}
	return EXIT_SUCCESS;
}

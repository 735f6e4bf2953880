/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_bitops.h>
#include <rte_string_fns.h>

#include <cpu_list.h>

#include "host.h"
#include "text.h"

/* A step that fails may give back this much of what it took. */
#define SPARE_DESCRIPTORS 8
#define SPARE_BYTES (64 * MIB)

const cpu_set_t *
host_affinity(void)
{
	static cpu_set_t cpus;

	if (CPU_COUNT(&cpus) == 0 && sched_getaffinity(0, sizeof(cpus), &cpus) < 0)
		CPU_SET(0, &cpus);
	return &cpus;
}

unsigned int
host_first_cpu(const cpu_set_t *cpus)
{
	unsigned int cpu = 0;

	while (!CPU_ISSET(cpu, cpus))
		cpu++;
	return cpu;
}

struct cpu_list
host_cpu_list(const cpu_set_t *cpus)
{
	struct cpu_list list;

	lbv_cpu_list(cpus, list.s, sizeof(list.s));
	return list;
}

int
host_read_line(char *line, size_t size, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	FILE *file;
	bool found;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	line[0] = '\0';
	file = fopen(path, "re");
	if (file == NULL)
		return -errno;
	found = fgets(line, (int)size, file) != NULL;
	fclose(file);
	line[strcspn(line, "\n")] = '\0';
	return found ? 0 : -ENODATA;
}

static uint64_t
read_count(const char *directory, const char *name)
{
	struct text line;

	host_read_line(line.s, sizeof(line.s), "%s/%s", directory, name);
	return strtoull(line.s, NULL, 10);
}

/* A container may see the host's free pages and be allowed none of them. */
static bool
can_take_hugepage(uint64_t size)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | MAP_POPULATE |
		    (int)(rte_log2_u64(size) << MAP_HUGE_SHIFT);
	void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
	unsigned char resident = 0;

	if (page == MAP_FAILED)
		return false;
	mincore(page, 1, &resident);
	munmap(page, size);
	return (resident & 1) != 0;
}

uint64_t
host_hugepage_bytes(void)
{
	uint64_t bytes = 0;
	glob_t pools;

	if (glob("/sys/kernel/mm/hugepages/hugepages-*kB", 0, NULL, &pools) != 0)
		return 0;
	for (size_t i = 0; i < pools.gl_pathc; i++) {
		const char *pool = pools.gl_pathv[i];
		uint64_t size = strtoull(strrchr(pool, '-') + 1, NULL, 10) * KIB;
		uint64_t unused = read_count(pool, "free_hugepages");
		uint64_t promised = read_count(pool, "resv_hugepages");

		if (unused > promised && can_take_hugepage(size))
			bytes += (unused - promised) * size;
	}
	globfree(&pools);
	return bytes;
}

static bool
can_open_descriptors(void)
{
	int fds[SPARE_DESCRIPTORS];
	unsigned int count = 0;

	while (count < RTE_DIM(fds) && (fds[count] = eventfd(0, EFD_CLOEXEC)) >= 0)
		count++;
	for (unsigned int i = 0; i < count; i++)
		close(fds[i]);
	return count == RTE_DIM(fds);
}

static bool
can_map(uint64_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return memory != MAP_FAILED && munmap(memory, bytes) == 0;
}

static void *
do_nothing(void *arg)
{
	return arg;
}

/* A size of 0 stands for the usual one, which is that of ulimit -s. */
static bool
can_start_thread(size_t stack_size)
{
	pthread_attr_t attributes;
	pthread_t thread;
	bool started;

	pthread_attr_init(&attributes);
	if (stack_size != 0)
		pthread_attr_setstacksize(&attributes, stack_size);
	started = pthread_create(&thread, &attributes, do_nothing, NULL) == 0;
	if (started)
		pthread_join(thread, NULL);
	pthread_attr_destroy(&attributes);
	return started;
}

struct lbv_advice
host_spent_limit(uint64_t bytes)
{
	if (!can_open_descriptors())
		return lbv_limit_advice(EMFILE);
	/* This comes first, as a thread also fails for want of room for its stack. */
	if (!can_map(SPARE_BYTES))
		return lbv_limit_advice(ENOMEM);
	if (!can_start_thread(MIB))
		return lbv_limit_advice(EAGAIN);
	if (!can_start_thread(0))
		return (struct lbv_advice){
			"; lower ulimit -s, which each thread takes for its stack"};
	return lbv_limit_advice(can_map(SPARE_BYTES + bytes) ? 0 : ENOMEM);
}

void
host_cpu_model(char *model, size_t size)
{
	static const char key[] = "model name";
	FILE *file = fopen("/proc/cpuinfo", "re");
	char line[256];

	strlcpy(model, "unknown", size);
	if (file == NULL)
		return;
	while (fgets(line, sizeof(line), file) != NULL) {
		char *colon = strchr(line, ':');

		if (colon != NULL && strncmp(line, key, strlen(key)) == 0) {
			strlcpy(model, lbv_value_trim(colon + 1), size);
			break;
		}
	}
	fclose(file);
}

unsigned int
host_core_of(unsigned int cpu)
{
	struct text siblings;

	if (host_read_line(siblings.s, sizeof(siblings.s),
			   "/sys/devices/system/cpu/cpu%u/topology/thread_siblings_list", cpu) < 0)
		return cpu;
	return strtoul(siblings.s, NULL, 10);
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * The EAL refuses to start without /sys, for two questions that have an answer anyway: whether a
 * CPU exists, and whether /sys/module does, under which it then finds no VFIO. It has no option for
 * either, so this program stands in for the two functions with which it asks.
 */

#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host.h"

#define CPU_PREFIX "/sys/devices/system/cpu/cpu"
#define CPU_SUFFIX "/topology/core_id"

static bool
names_usable_cpu(const char *path)
{
	unsigned long cpu;
	char *rest;

	if (strncmp(path, CPU_PREFIX, strlen(CPU_PREFIX)) != 0)
		return false;
	cpu = strtoul(path + strlen(CPU_PREFIX), &rest, 10);
	return strcmp(rest, CPU_SUFFIX) == 0 && CPU_ISSET(cpu, host_affinity());
}

int
access(const char *name, int type)
{
	return type == F_OK && names_usable_cpu(name) ? 0 : faccessat(AT_FDCWD, name, type, 0);
}

int
stat(const char *restrict file, struct stat *restrict buf)
{
	int ret = fstatat(AT_FDCWD, file, buf, 0);

	return ret < 0 && strcmp(file, "/sys/module") == 0 ? fstatat(AT_FDCWD, "/", buf, 0) : ret;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <abi/shared.h>

#include "check.h"
#include "check_pvt.h"
#include "host.h"
#include "node.h"
#include "text.h"

#define ENOUGH_DESCRIPTORS 4096
#define ENOUGH_HUGEPAGE_BYTES (256 * MIB)

static void
check_cores(struct finding *finding, const struct check_input *input __rte_unused)
{
	const cpu_set_t *cpus = host_affinity();
	cpu_set_t cores;

	CPU_ZERO(&cores);
	for (unsigned int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, cpus))
			CPU_SET(host_core_of(cpu), &cores);
	STATE(finding, "CPUs %s; physical cores: %d", host_cpu_list(cpus).s, CPU_COUNT(&cores));
	if (CPU_COUNT(&cores) < 2)
		finding->fix = "for full speed, run where two physical cores are free";
}

static void
check_isolation(struct finding *finding, const struct check_input *input __rte_unused)
{
	struct cpu_list cpus;

	host_read_line(cpus.s, sizeof(cpus.s), "/sys/devices/system/cpu/isolated");
	STATE(finding, "isolated CPUs: %s", cpus.s[0] != '\0' ? cpus.s : "none");
	if (cpus.s[0] == '\0')
		finding->fix = "for steady tail latency, boot with isolcpus=LIST nohz_full=LIST";
}

static void
check_governor(struct finding *finding, const struct check_input *input __rte_unused)
{
	struct text governor;

	if (host_read_line(governor.s, sizeof(governor.s),
			   "/sys/devices/system/cpu/cpu%u/cpufreq/scaling_governor",
			   host_first_cpu(host_affinity())) < 0) {
		STATE(finding, "this kernel does not scale it");
		return;
	}
	STATE(finding, "the governor is %s", governor.s);
	if (strcmp(governor.s, "performance") != 0)
		finding->fix = "for steady results, sudo cpupower frequency-set -g performance";
}

static void
check_hugepages(struct finding *finding, const struct check_input *input __rte_unused)
{
	uint64_t bytes = host_hugepage_bytes();

	STATE(finding, "%" PRIu64 " MiB usable", bytes / MIB);
	if (bytes < ENOUGH_HUGEPAGE_BYTES)
		finding->fix = "for benchmarks, " HOST_RESERVE_HUGEPAGES;
}

static void
check_ptrace(struct finding *finding, const struct check_input *input __rte_unused)
{
	char from = 0, to;
	struct iovec local = {&to, 1}, remote = {&from, 1};
	struct text scope;

	if (process_vm_readv(getpid(), &local, 1, &remote, 1, 0) < 0) {
		STATE(finding, "process_vm_readv is refused (%s), so copies take a slower way",
		      strerror(errno));
		finding->fix = "allow it in the seccomp profile, or use lbverbs-run --map-memory";
	} else if (host_read_line(scope.s, sizeof(scope.s), "/proc/sys/kernel/yama/ptrace_scope") <
		   0) {
		STATE(finding, "no policy limits copies between your processes");
	} else if (strtol(scope.s, NULL, 10) <= 1) {
		STATE(finding, "Yama's scope is %s, which lets clients admit the device", scope.s);
	} else {
		STATE(finding, "Yama's scope is %s, so copies take a slower way", scope.s);
		finding->fix =
			"sudo sysctl kernel.yama.ptrace_scope=1, or use lbverbs-run --map-memory";
	}
}

static void
check_descriptors(struct finding *finding, const struct check_input *input __rte_unused)
{
	struct rlimit limit = {0};

	getrlimit(RLIMIT_NOFILE, &limit);
	STATE(finding, "up to %ju open files", (uintmax_t)limit.rlim_cur);
	if (limit.rlim_cur < ENOUGH_DESCRIPTORS)
		finding->fix =
			"for many clients, raise the hard limit (ulimit -Hn) to 4096 or more";
}

static void
check_address_space(struct finding *finding, const struct check_input *input __rte_unused)
{
	struct rlimit limit = {0};

	getrlimit(RLIMIT_AS, &limit);
	if (limit.rlim_cur == RLIM_INFINITY) {
		STATE(finding, "unlimited");
		return;
	}
	STATE(finding, "limited to %ju MiB", (uintmax_t)(limit.rlim_cur / MIB));
	finding->fix = "queues are large and sparse mappings, so run with ulimit -v unlimited";
}

static void
check_file_size(struct finding *finding, const struct check_input *input __rte_unused)
{
	struct rlimit limit = {0};

	getrlimit(RLIMIT_FSIZE, &limit);
	if (limit.rlim_cur == RLIM_INFINITY) {
		STATE(finding, "unlimited");
		return;
	}
	STATE(finding, "limited to %ju KiB", (uintmax_t)(limit.rlim_cur / KIB));
	finding->fix = "for large queues and --map-memory, run with ulimit -f unlimited";
	finding->fatal = limit.rlim_max < sizeof(struct lbv_wake_board);
}

static void
check_socket(struct finding *finding, const struct check_input *input)
{
	char path[PATH_MAX], *directory;
	struct stat status;

	node_socket_path(input->settings, path);
	STATE(finding, "%s", path);
	directory = dirname(path);
	/* The device makes the last directory itself. */
	if (stat(directory, &status) < 0)
		directory = dirname(directory);
	if (access(directory, W_OK | X_OK) < 0) {
		text_append(finding->fact, sizeof(finding->fact), " ", "cannot be made: %s",
			    strerror(errno));
		finding->fix =
			"give --socket, or LBVERBS_SOCKET, a path in a directory of your own";
		finding->fatal = true;
	}
}

int
check_machine(const struct settings *settings, const struct eal_args *eal)
{
	static const struct {
		const char *name;
		void (*check)(struct finding *finding, const struct check_input *input);
	} checks[] = {
		{"cores", check_cores},
		{"isolation", check_isolation},
		{"frequency", check_governor},
		{"hugepages", check_hugepages},
		{"ptrace", check_ptrace},
		{"descriptors", check_descriptors},
		{"address space", check_address_space},
		{"file size", check_file_size},
		{"socket", check_socket},
		{"address", check_address},
		{"socket buffers", check_socket_buffers},
		{"forwarding", check_forwarding},
		{"mlx5", check_mlx5},
	};
	const struct check_input input = {settings, eal};
	bool fatal = false;

	for (unsigned int i = 0; i < RTE_DIM(checks); i++) {
		struct finding finding = {.fix = NULL};
		const char *verdict = "ok";

		checks[i].check(&finding, &input);
		if (finding.fact[0] == '\0')
			continue;
		if (finding.fix != NULL)
			verdict = finding.fatal ? "FAIL" : "note";
		printf("%-5s %-14s %s\n", verdict, checks[i].name, finding.fact);
		if (finding.fix != NULL)
			printf("%-20s fix: %s\n", "", finding.fix);
		fatal |= finding.fatal;
	}
	puts(fatal ? "The device cannot serve clients here." : "The device can run here.");
	return fatal ? -EIO : 0;
}

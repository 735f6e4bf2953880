/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_log.h>
#include <rte_pcapng.h>
#include <rte_pdump.h>
#include <rte_string_fns.h>

#include <compat/dpdk.h>
#include <ipc/socket_path.h>

#include "eal.h"
#include "host.h"
#include "log.h"
#include "text.h"

/* While the EAL starts, both output streams go to a pipe, which no limit on file size can cut. */
static struct {
	int pipe, saved_stdout, saved_stderr;
	char text[1 << 16];
} capture = {.pipe = -1};

static bool owns_runtime_files;
static bool takes_secondaries;
static const char *moved_runtime_base;

static bool
begin_capture(void)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return false;
	capture.saved_stdout = dup(STDOUT_FILENO);
	capture.saved_stderr = dup(STDERR_FILENO);
	if (capture.saved_stdout >= 0 && capture.saved_stderr >= 0) {
		capture.pipe = ends[0];
		dup2(ends[1], STDOUT_FILENO);
		dup2(ends[1], STDERR_FILENO);
	}
	close(ends[1]);
	return capture.pipe >= 0;
}

/* Returns the length of the text. Signal-safe. */
static ssize_t
end_capture(void)
{
	ssize_t length;

	if (capture.pipe < 0)
		return 0;
	length = read(capture.pipe, capture.text, sizeof(capture.text) - 1);
	dup2(capture.saved_stdout, STDOUT_FILENO);
	dup2(capture.saved_stderr, STDERR_FILENO);
	close(capture.saved_stdout);
	close(capture.saved_stderr);
	close(capture.pipe);
	capture.pipe = -1;
	return length;
}

/* For when the EAL ends the process instead of returning. */
static void
replay_capture(void)
{
	ssize_t length = end_capture();

	if (length > 0 && write(STDERR_FILENO, capture.text, length) < 0)
		_exit(EXIT_FAILURE);
}

/* Runs after telemetry's own exit handler, which removes its sockets. */
static void
remove_runtime_directory(void)
{
	char path[PATH_MAX];
	struct dirent *entry;
	DIR *directory;

	replay_capture();
	strlcpy(path, rte_eal_get_runtime_dir(), sizeof(path));
	directory = owns_runtime_files ? opendir(path) : NULL;
	if (directory != NULL) {
		while ((entry = readdir(directory)) != NULL)
			if (strcmp(entry->d_name, "config") == 0 ||
			    strncmp(entry->d_name, "mp_socket", strlen("mp_socket")) == 0 ||
			    strncmp(entry->d_name, "hugepage_", strlen("hugepage_")) == 0 ||
			    strncmp(entry->d_name, "fbarray_", strlen("fbarray_")) == 0)
				unlinkat(dirfd(directory), entry->d_name, 0);
		closedir(directory);
	}
	/* Below /tmp, one user's empty "dpdk" would keep every other user out. */
	if (rmdir(path) == 0)
		rmdir(dirname(path));
}

/* The EAL panics if it cannot have a thread or a pipe. */
static void
on_panic(int signal_number __rte_unused)
{
	struct lbv_advice limit = host_spent_limit(0);

	if (limit.text[0] == '\0') {
		replay_capture();
		return;
	}
	end_capture();
	log_line("the EAL cannot start%s", limit.text);
	exit(EXIT_FAILURE);
}

static bool
holds_runtime_directory(const char *base)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/dpdk", base);
	return lbv_can_write_directory(path, base);
}

/* The EAL tries only the first of these that applies. */
static void
choose_runtime_directory(void)
{
	const char *bases[] = {getuid() == 0 ? "/var/run" : NULL, getenv("XDG_RUNTIME_DIR"), "/tmp",
			       getenv("TMPDIR")};
	bool usual = true;

	if (getenv("RUNTIME_DIRECTORY") != NULL)
		return;
	for (unsigned int i = 0; i < RTE_DIM(bases); i++) {
		if (bases[i] == NULL)
			continue;
		if (bases[i][0] == '/' && holds_runtime_directory(bases[i])) {
			if (!usual && setenv("RUNTIME_DIRECTORY", bases[i], 1) == 0)
				moved_runtime_base = bases[i];
			return;
		}
		usual = false;
	}
}

/* The EAL's first complaint is the cause; the rest follows from it. */
static const char *
first_complaint(void)
{
	static const char *const prefixes[] = {"EAL: ", "ARGPARSE: ", "FATAL: ", APP_NAME ": "};
	char *rest = capture.text, *line;

	while ((line = strsep(&rest, "\n")) != NULL) {
		for (unsigned int i = 0; i < RTE_DIM(prefixes); i++)
			if (strncmp(line, prefixes[i], strlen(prefixes[i])) == 0)
				line += strlen(prefixes[i]);
		/* Routine: a page size that has no pages, and a host that has no /sys. */
		if (line[0] != '\0' && strstr(line, "hugepages reported") == NULL &&
		    strstr(line, "/sys/devices/system/cpu") == NULL)
			return line;
	}
	return rte_strerror(rte_errno);
}

const char *
eal_complaint_about(const char *vdev)
{
	static char line[256];
	const char *found;

	/* A driver that gives its reason starts the line with the device's name. */
	snprintf(line, sizeof(line), "%.*s: ", (int)strcspn(vdev, ","), vdev);
	found = strstr(capture.text, line);
	if (found == NULL)
		return "check its name and parameters; --log-level notice before -- shows more";
	found += strlen(line);
	snprintf(line, sizeof(line), "%.*s", (int)strcspn(found, "\n"), found);
	return line;
}

static int
explain_failure(const struct eal_args *args)
{
	int error = rte_errno == EINVAL ? EINVAL : EIO;
	const char *cause = first_complaint();
	struct lbv_advice limit;
	uint64_t megabytes = 0;

	if (args->said[EAL_MEGABYTES] != NULL)
		lbv_value_number(args->said[EAL_MEGABYTES], &megabytes);
	limit = host_spent_limit(megabytes * MIB);
	if (limit.text[0] != '\0')
		return log_error(EIO, "the EAL cannot start%s", limit.text);
	if (strstr(cause, "Error creating") != NULL)
		return log_error(EIO, "EAL: %s; set %s to a directory that can be written", cause,
				 getenv("RUNTIME_DIRECTORY") != NULL ? "RUNTIME_DIRECTORY"
								     : "TMPDIR");
	if (strcasestr(cause, "core") != NULL || strcasestr(cause, "cpu") != NULL ||
	    strstr(cause, "numerical value out of range") != NULL)
		return log_error(error, "EAL: %s; the CPUs that this process may use are %s", cause,
				 host_cpu_list(host_affinity()).s);
	if (strstr(cause, "primary process") != NULL)
		return log_error(EIO, "EAL: %s; give another --file-prefix", cause);
	if (error != EINVAL && (strcasestr(cause, "huge") != NULL || strstr(cause, "mem") != NULL))
		return log_error(error,
				 "EAL: %s; ask for less, use --no-huge, or reserve hugepages with "
				 "'" HOST_RESERVE_HUGEPAGES "'",
				 cause);
	return log_error(error, "EAL: %s; %s", cause,
			 error == EINVAL ? "see --help, and dpdk-testpmd --help for EAL options"
					 : "put --log-level debug before -- to see more");
}

/* Since DPDK 25.11, the EAL's parser ends the process at a wrong option, with exit(-EINVAL). */
static void
on_wrong_option(int status, void *args)
{
	if (status != -EINVAL)
		return;
	if (end_capture() > 0) {
		rte_errno = EINVAL;
		explain_failure(args);
	}
	_exit(EXIT_USAGE);
}

/* Why no secondary process can attach, or NULL. */
static const char *
obstacle_to_secondaries(const struct eal_args *args)
{
	if (args->chosen[EAL_NO_HUGE] || args->chosen[EAL_IN_MEMORY] ||
	    args->chosen[EAL_NO_SHCONF] || args->chosen[EAL_HUGE_UNLINK])
		return "leave out --no-huge, --in-memory, --no-shconf and --huge-unlink";
	if (!rte_eal_has_hugepages())
		return "they need a hugetlbfs mount that this user can write, and free "
		       "hugepages, as from '" HOST_RESERVE_HUGEPAGES "'";
	return NULL;
}

/* Have rte_pcapng start its clock at a time that is not yet past. The copy itself finds no mbuf. */
static void
prime_capture_clock(void)
{
#if LBV_PCAPNG_NEEDS_PRIMING
	struct rte_mempool *pool = rte_pktmbuf_pool_create("lbv_priming", 1, 0, 0,
							   RTE_PKTMBUF_HEADROOM, SOCKET_ID_ANY);
	struct rte_mbuf *frame = pool != NULL ? rte_pktmbuf_alloc(pool) : NULL;

	if (frame != NULL)
		rte_pcapng_copy(0, 0, frame, pool, 0, rte_get_tsc_cycles() + rte_get_tsc_hz() - 1,
				RTE_PCAPNG_DIRECTION_UNKNOWN);
	rte_mempool_free(pool);
#endif
}

static void
welcome_secondaries(const struct eal_args *args)
{
	const char *obstacle = obstacle_to_secondaries(args);

	if (obstacle != NULL)
		log_line("warning: no secondary process can attach; %s", obstacle);
	else if (rte_pdump_init() < 0)
		log_line("warning: dpdk-dumpcap cannot attach: %s; give a larger -m",
			 rte_strerror(rte_errno));
	else
		takes_secondaries = true;
	if (takes_secondaries)
		prime_capture_clock();
}

static void
log_arguments(const struct eal_args *args)
{
	char line[BUFSIZ] = "";

	for (int i = 0; i < args->count; i++) {
		strlcat(line, " ", sizeof(line));
		strlcat(line, args->arguments[i], sizeof(line));
	}
	log_debug("the EAL has started with%s", line);
	log_debug("its runtime directory is %s", rte_eal_get_runtime_dir());
}

int
eal_start(const struct eal_args *args)
{
	static char name[] = APP_NAME;
	static char *argv[EAL_MAX_ARGS + 2] = {name};
	sighandler_t on_abort;
	int parsed;

	memcpy(&argv[1], args->arguments, args->count * sizeof(argv[0]));
	choose_runtime_directory();
	atexit(remove_runtime_directory);
	on_exit(on_wrong_option, (void *)args);
	rte_openlog_stream(stderr);
	if (!args->chosen[EAL_LOG_LEVEL] && !begin_capture())
		return log_error(EIO, "the EAL cannot start%s", lbv_limit_advice(EMFILE).text);
	on_abort = signal(SIGABRT, on_panic);
	parsed = rte_eal_init(args->count + 1, argv);
	signal(SIGABRT, on_abort);
	fflush(stdout);
	end_capture();
	if (parsed < 0 && args->hugepages_optional && rte_errno != EINVAL)
		return -EAGAIN;
	if (parsed < 0)
		return explain_failure(args);

	owns_runtime_files = args->said[EAL_NO_SHCONF] == NULL &&
			     args->said[EAL_IN_MEMORY] == NULL &&
			     rte_eal_process_type() == RTE_PROC_PRIMARY;
	if (parsed < args->count) {
		log_line("'%s' is not an option; --help lists them", argv[parsed + 1]);
		eal_stop();
		return -EINVAL;
	}
	log_arguments(args);
	if (args->chosen[EAL_PROC_TYPE] ||
	    (args->said[EAL_IN_MEMORY] == NULL && obstacle_to_secondaries(args) == NULL))
		welcome_secondaries(args);
	return 0;
}

bool
eal_takes_secondaries(void)
{
	return takes_secondaries;
}

void
eal_say_runtime_directory(void)
{
	if (moved_runtime_base != NULL)
		log_line("DPDK's own tools need RUNTIME_DIRECTORY=%s", moved_runtime_base);
}

void
eal_restart_without_hugepages(char **argv)
{
	char *program = realpath("/proc/self/exe", NULL);

	remove_runtime_directory();
	if (program != NULL && setenv(EAL_HUGEPAGES_FAILED, "1", 1) == 0)
		execv(program, argv);
	free(program);
}

void
eal_stop(void)
{
	if (takes_secondaries)
		rte_pdump_uninit();
	rte_eal_cleanup();
}

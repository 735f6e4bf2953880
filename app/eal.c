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
#include <sys/mman.h>
#include <unistd.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_log.h>
#include <rte_string_fns.h>

#include "eal.h"
#include "host.h"
#include "log.h"

/* While the EAL starts, both output streams go to a file in memory. */
static struct {
	int file, saved_stdout, saved_stderr;
	char text[4096];
} capture = {.file = -1};

static bool owns_runtime_files;

static void
begin_capture(void)
{
	capture.file = memfd_create("eal-log", MFD_CLOEXEC);
	if (capture.file < 0)
		return;
	capture.saved_stdout = dup(STDOUT_FILENO);
	capture.saved_stderr = dup(STDERR_FILENO);
	dup2(capture.file, STDOUT_FILENO);
	dup2(capture.file, STDERR_FILENO);
}

/* Returns the length of the text. Signal-safe. */
static ssize_t
end_capture(void)
{
	ssize_t length;

	if (capture.file < 0)
		return 0;
	length = pread(capture.file, capture.text, sizeof(capture.text) - 1, 0);
	dup2(capture.saved_stdout, STDOUT_FILENO);
	dup2(capture.saved_stderr, STDERR_FILENO);
	close(capture.saved_stdout);
	close(capture.saved_stderr);
	close(capture.file);
	capture.file = -1;
	return length;
}

/* For when the EAL ends the process instead of returning. */
static void
replay_capture(int signal_number __rte_unused)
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

	replay_capture(0);
	strlcpy(path, rte_eal_get_runtime_dir(), sizeof(path));
	directory = owns_runtime_files ? opendir(path) : NULL;
	if (directory != NULL) {
		while ((entry = readdir(directory)) != NULL)
			if (strcmp(entry->d_name, "config") == 0 ||
			    strcmp(entry->d_name, "mp_socket") == 0 ||
			    strncmp(entry->d_name, "hugepage_", strlen("hugepage_")) == 0 ||
			    strncmp(entry->d_name, "fbarray_", strlen("fbarray_")) == 0)
				unlinkat(dirfd(directory), entry->d_name, 0);
		closedir(directory);
	}
	/* Below /tmp, one user's empty "dpdk" would keep every other user out. */
	if (rmdir(path) == 0)
		rmdir(dirname(path));
}

/* The EAL's first complaint is the cause; the rest follows from it. */
static const char *
first_complaint(void)
{
	static const char *const prefixes[] = {"EAL: ", "FATAL: ", APP_NAME ": "};
	char *rest = capture.text, *line;

	while ((line = strsep(&rest, "\n")) != NULL) {
		for (unsigned int i = 0; i < RTE_DIM(prefixes); i++)
			if (strncmp(line, prefixes[i], strlen(prefixes[i])) == 0)
				line += strlen(prefixes[i]);
		/* A page size that has no pages is routine while another has some. */
		if (line[0] != '\0' && strstr(line, "hugepages reported") == NULL)
			return line;
	}
	return rte_strerror(rte_errno);
}

static int
explain_failure(void)
{
	int error = rte_errno == EINVAL ? EINVAL : EIO;
	const char *cause = first_complaint();

	if (strcasestr(cause, "core") != NULL || strcasestr(cause, "cpu") != NULL)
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

int
eal_start(const struct eal_args *args)
{
	static char name[] = APP_NAME;
	static char *argv[EAL_MAX_ARGS + 2] = {name};
	sighandler_t on_abort;
	int parsed;

	memcpy(&argv[1], args->arguments, args->count * sizeof(argv[0]));
	atexit(remove_runtime_directory);
	rte_openlog_stream(stderr);
	if (!args->chosen[EAL_LOG_LEVEL])
		begin_capture();
	on_abort = signal(SIGABRT, replay_capture);
	parsed = rte_eal_init(args->count + 1, argv);
	signal(SIGABRT, on_abort);
	fflush(stdout);
	end_capture();
	if (parsed < 0)
		return explain_failure();

	owns_runtime_files = args->said[EAL_NO_SHCONF] == NULL &&
			     args->said[EAL_IN_MEMORY] == NULL &&
			     rte_eal_process_type() == RTE_PROC_PRIMARY;
	if (parsed < args->count) {
		log_line("'%s' is not an option; --help lists them", argv[parsed + 1]);
		eal_stop();
		return -EINVAL;
	}
	return 0;
}

void
eal_stop(void)
{
	rte_eal_cleanup();
}

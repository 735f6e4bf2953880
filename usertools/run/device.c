/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <ipc/message.h>
#include <ipc/socket_path.h>

#include "run.h"

#define START_SECONDS 60
#define POLL_MICROSECONDS 5000
#define WARNING ": warning: "

/* A start can lose the socket to a device that is just leaving, or that the user just started. */
#define SHARED_START_ATTEMPTS 3

/* Become a user of the device. Returns false if there is none; any other trouble is fatal. */
static bool
try_hold(struct lbv_run_device *device)
{
	struct lbv_request request = {.head.code = LBV_REQ_HOLD};
	struct lbv_reply reply;
	int ret = lbv_connect(device->socket);

	if (ret == -ENOENT || ret == -ECONNREFUSED || ret == -ECONNRESET)
		return false;
	if (ret == -EACCES)
		lbv_run_fail(EXIT_FAILURE,
			     "%s belongs to another user: set LBVERBS_SOCKET to a path of your own",
			     device->socket);
	if (ret == -EMFILE)
		lbv_run_fail_to("reach the device", EMFILE);
	if (ret < 0)
		lbv_run_fail(EXIT_FAILURE, "cannot use the socket %s (%s): choose another path",
			     device->socket, strerror(-ret));
	device->hold = ret;

	ret = lbv_call(device->hold, &request, NULL, &reply, NULL);
	if (ret == -EPIPE)
		close(device->hold);
	else if (ret < 0)
		lbv_run_fail(EXIT_FAILURE, "cannot join %s: %s", device->socket, reply.reason);
	else
		device->facts = reply.hold;
	return ret == 0;
}

void
lbv_run_device_join(struct lbv_run_device *device)
{
	if (!try_hold(device))
		lbv_run_fail(EXIT_FAILURE,
			     "no device is running at %s: start dpdk-lbverbs, or let "
			     "lbverbs-run start one by dropping --socket and --env",
			     device->socket);
}

static void
close_between(unsigned int first, unsigned int last)
{
	unsigned int limit = (unsigned int)sysconf(_SC_OPEN_MAX);

	if (first > last || close_range(first, last, 0) == 0)
		return;
	for (unsigned int descriptor = first; descriptor <= last && descriptor < limit;
	     descriptor++)
		close((int)descriptor);
}

void
lbv_run_close_others(int first, const int *kept, unsigned int count)
{
	for (;;) {
		int next = INT_MAX;

		for (unsigned int i = 0; i < count; i++)
			if (kept[i] >= first && kept[i] < next)
				next = kept[i];
		close_between(first, next - 1);
		if (next == INT_MAX)
			return;
		first = next + 1;
	}
}

/* Leave the caller's session, signal mask and descriptors. */
static void
detach(int log)
{
	sigset_t none;

	setsid();
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	dup2(log, STDERR_FILENO);
	close(log);
	dup2(open("/dev/null", O_RDWR), STDIN_FILENO);
	dup2(STDIN_FILENO, STDOUT_FILENO);
	lbv_run_close_others(STDERR_FILENO + 1, NULL, 0);
}

static __attribute__((noreturn)) void
become_device(const struct lbv_run_device *device, const struct lbv_run_layout *layout,
	      char *const *options, int log)
{
	const char *const fixed[] = {
		layout->device, "--", "--socket", device->socket, "--stop-when-unused",
	};
	const char **arguments;
	size_t size = 0;

	detach(log);
	for (char *const *option = options; *option != NULL; option++)
		size += sizeof(*option);
	arguments = calloc(1, sizeof(fixed) + size + sizeof(*arguments));
	if (arguments == NULL)
		lbv_run_fail(EXIT_FAILURE, "out of memory");
	memcpy(mempcpy(arguments, fixed, sizeof(fixed)), options, size);
	lbv_run_environment_clear(layout);
	/* A shared device outlives the command, and must not keep its file system busy. */
	if (device->is_shared && chdir("/") != 0)
		lbv_run_fail(EXIT_FAILURE, "cannot change to /: %s", strerror(errno));
	execv(layout->device, (char *const *)arguments);
	lbv_run_fail(EXIT_FAILURE, "cannot run %s: %s", layout->device, strerror(errno));
}

static double
seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* The device warns of its options before it listens. The rest is shown only if it fails. */
static void
show_warnings(struct lbv_run_device *device)
{
	char text[sizeof(device->said)] = "";
	char *kept = device->said;

	if (read(device->log, text, sizeof(text) - 1) < 0)
		return;
	for (char *line = text, *next; *line != '\0'; line = next) {
		next = strchrnul(line, '\n');
		next += *next != '\0';
		if (memmem(line, next - line, WARNING, strlen(WARNING)) != NULL)
			fwrite(line, 1, next - line, stderr);
		else
			kept = mempcpy(kept, line, next - line);
	}
}

/* Start a device and hold it. If it ends first, return false and its wait status. */
static bool
start(struct lbv_run_device *device, const struct lbv_run_layout *layout, char *const *options,
      int *status)
{
	double deadline = seconds_now() + START_SECONDS;
	int log[2];

	/* No limit on file size cuts a pipe. What does not fit is dropped. */
	device->pid = pipe2(log, O_CLOEXEC | O_NONBLOCK) < 0 ? -1 : fork();
	if (device->pid < 0)
		lbv_run_fail_to("start the device", errno);
	if (device->pid == 0)
		become_device(device, layout, options, log[1]);
	device->log = log[0];
	close(log[1]);

	while (!try_hold(device)) {
		if (waitpid(device->pid, status, WNOHANG) == device->pid)
			return false;
		if (seconds_now() > deadline) {
			kill(device->pid, SIGKILL);
			lbv_run_fail(EXIT_FAILURE,
				     "the device was not ready after %d s: run %s to see why",
				     START_SECONDS, layout->device);
		}
		usleep(POLL_MICROSECONDS);
	}
	return true;
}

/* The device's own words say it best. Returns the exit status that fits. */
static int
report_failure(const struct lbv_run_device *device, int status)
{
	char text[BUFSIZ];
	bool silent = device->said[0] == '\0';
	ssize_t length;

	signal(SIGXFSZ, SIG_IGN);
	fputs(device->said, stderr);
	while ((length = read(device->log, text, sizeof(text))) > 0) {
		fwrite(text, 1, length, stderr);
		silent = false;
	}
	if (WIFSIGNALED(status))
		fprintf(stderr, "lbverbs-run: the device was ended by a signal: %s\n",
			strsignal(WTERMSIG(status)));
	else if (silent)
		fprintf(stderr, "lbverbs-run: the device ended with status %d\n",
			WEXITSTATUS(status));
	return WIFEXITED(status) && WEXITSTATUS(status) == LBV_RUN_EXIT_USAGE ? LBV_RUN_EXIT_USAGE
									      : EXIT_FAILURE;
}

static char *
directory_of(const char *socket)
{
	return lbv_run_format("%.*s", (int)(strrchr(socket, '/') + 1 - socket), socket);
}

/*
 * Starters take turns by a lock on the socket's directory, so that a crowd of them starts one
 * device. That only saves work: devices settle among themselves which gets the socket.
 * Returns true if another starter's device came up meanwhile.
 */
static bool
wait_for_turn(struct lbv_run_device *device, int directory)
{
	double deadline = seconds_now() + START_SECONDS;

	while (flock(directory, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
	       seconds_now() < deadline) {
		usleep(POLL_MICROSECONDS);
		if (try_hold(device))
			return true;
	}
	return try_hold(device);
}

void
lbv_run_device_share(struct lbv_run_device *device, const struct lbv_run_layout *layout,
		     char *const *options)
{
	unsigned int attempts = 0;
	int directory;
	char *path;
	int status;

	device->is_shared = true;
	if (try_hold(device))
		return;

	/* If the directory is unusable, the device says why. */
	path = directory_of(device->socket);
	mkdir(path, S_IRWXU);
	directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	free(path);

	while (!wait_for_turn(device, directory) && !start(device, layout, options, &status)) {
		if (++attempts == SHARED_START_ATTEMPTS)
			exit(report_failure(device, status));
		close(device->log);
	}
	if (directory >= 0)
		close(directory);
}

/* The directory of @p socket, unless this process is kept from writing there. */
static char *
private_directory(const char *socket)
{
	char *directory = directory_of(socket);
	char other[PATH_MAX];

	if (access(directory, W_OK | X_OK) == 0 || errno == ENOENT ||
	    lbv_new_socket_path(other, sizeof(other)) != 0)
		return directory;
	free(directory);
	return directory_of(other);
}

void
lbv_run_device_start_private(struct lbv_run_device *device, const struct lbv_run_layout *layout,
			     char *const *options)
{
	char *directory = private_directory(device->socket);
	uint64_t name;
	int status;

	/* A process id would not do: containers may share the directory. */
	if (getrandom(&name, sizeof(name), 0) != sizeof(name))
		lbv_run_fail(EXIT_FAILURE, "cannot get a random number: %s", strerror(errno));
	free(device->socket);
	device->socket = lbv_run_format("%s%012" PRIx64 ".sock", directory, name >> 16);
	free(directory);
	if (!start(device, layout, options, &status))
		exit(report_failure(device, status));
	show_warnings(device);
}

bool
lbv_run_device_stop(struct lbv_run_device *device)
{
	int status = 0;

	kill(device->pid, SIGTERM);
	waitpid(device->pid, &status, 0);
	if (status != 0)
		report_failure(device, status);
	return status == 0;
}

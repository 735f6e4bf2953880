/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* lbverbs-ctl: one command for the prompt of a running dpdk-lbverbs, which knows the commands. */

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <ipc/message.h>
#include <ipc/socket_path.h>

#define NAME "lbverbs-ctl"
#define EXIT_USAGE 2
/* Longer than the 30 s for which "stop" waits on a load that has stalled. */
#define PATIENCE_SECONDS 60
#define LIST_SIZE 2048

static const char help[] =
	"Usage: " NAME " [--socket PATH] COMMAND...\n"
	"\n"
	"Run one command of the lbverbs> prompt on a running engine, and print its answer.\n"
	"The command help lists them all.\n"
	"\n"
	"Options:\n"
	"  --socket PATH  the engine's socket (default: $LBVERBS_SOCKET, else your usual one)\n"
	"  -h, --help     print this text\n"
	"  --version      print the version\n"
	"\n"
	"Examples:\n"
	"  " NAME " help\n"
	"  " NAME " show devices\n"
	"  " NAME " show port stats all\n"
	"  " NAME " port down lbv1\n"
	"  " NAME " fail verb=ibv_reg_mr,nth=1\n"
	"  " NAME " --socket /tmp/ci/lbv0.sock show stats lbv1\n";

static __rte_noreturn __rte_format_printf(2, 3) void fail(int status, const char *format, ...)
{
	char text[PATH_MAX];
	va_list values;

	va_start(values, format);
	vsnprintf(text, sizeof(text), format, values);
	va_end(values);
	for (char *c = text; *c != '\0'; c++)
		if (iscntrl((unsigned char)*c))
			*c = '?';
	fprintf(stderr, NAME ": %s\n", text);
	exit(status);
}

/* Returns the socket that was named, or NULL. */
static const char *
parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{"socket", required_argument, NULL, 's'},
		{"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, 'v'},
		{NULL},
	};
	const char *path = NULL, *word = argv[optind];
	int id;

	while ((id = getopt_long(argc, argv, "+:h", options, NULL)) != -1) {
		if (id == '?')
			fail(EXIT_USAGE, "unknown option %s: try --help", word);
		if (id == ':' || (id == 's' && optarg[0] == '\0'))
			fail(EXIT_USAGE, "%s needs a value: try --help", word);
		if (id != 's') {
			fputs(id == 'v' ? NAME " " LBV_VERSION "\n" : help, stdout);
			exit(EXIT_SUCCESS);
		}
		path = optarg;
		word = argv[optind];
	}
	return path;
}

static void
join_words(char *const *words, char *line, size_t size)
{
	size_t length = 0;

	for (; *words != NULL; words++) {
		if (strncmp(*words, "--", 2) == 0)
			fail(EXIT_USAGE, "%s follows the command: put options first", *words);
		length += snprintf(&line[length], size - length, "%s%s", length != 0 ? " " : "",
				   *words);
		if (length >= size)
			fail(EXIT_USAGE, "the command is too long: the most is %zu bytes",
			     size - 1);
	}
	if (line[strspn(line, " \t\r\n")] == '\0')
		fail(EXIT_USAGE, "no command given: try " NAME " help");
}

static void
add_socket(const char *path, void *list)
{
	const size_t length = strlen(list);

	snprintf((char *)list + length, LIST_SIZE - length, "%s%s", length != 0 ? " or " : "",
		 path);
}

/* Even the only other engine is just named, since it may be a test's private one. */
static __rte_noreturn void
fail_without_engine(const char *path)
{
	char list[LIST_SIZE] = "";

	lbv_visit_sockets(add_socket, list);
	fail(EXIT_FAILURE, "no engine listens at %s: start dpdk-lbverbs, or give --socket%s%s",
	     path, list[0] != '\0' ? " " : "", list);
}

static int
connect_engine(const char *path)
{
	const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
	int fd = lbv_connect(path);

	if (fd == -ENOENT || fd == -ECONNREFUSED)
		fail_without_engine(path);
	if (fd == -EACCES)
		fail(EXIT_FAILURE, "the engine at %s is another user's: run this as that user",
		     path);
	if (fd < 0)
		fail(EXIT_FAILURE, "cannot reach an engine at %s: %s", path, strerror(-fd));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	return fd;
}

static void
print_file(int fd, FILE *stream, const char *prefix)
{
	FILE *file = fdopen(fd, "r");
	char *line = NULL;
	size_t size = 0;

	if (file == NULL)
		fail(EXIT_FAILURE, "cannot read the answer: %s", strerror(errno));
	rewind(file);
	while (getline(&line, &size, file) > 0)
		fprintf(stream, "%s%s", prefix, line);
	free(line);
	fclose(file);
	if (fflush(stream) != 0 || ferror(stream))
		fail(EXIT_FAILURE, "cannot print the answer: %s", strerror(errno));
}

int
main(int argc, char **argv)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_COMMAND, LBV_NO_HANDLE);
	const char *path = parse_options(argc, argv);
	struct lbv_message_fds answer;
	struct lbv_reply reply;
	char usual[PATH_MAX];
	int fd, ret;

	join_words(&argv[optind], request.command, sizeof(request.command));
	if (path == NULL && lbv_socket_path(usual, sizeof(usual)) < 0)
		fail(EXIT_FAILURE, "LBVERBS_SOCKET is too long: shorten it");
	fd = connect_engine(path ?: usual);
	ret = lbv_call(fd, &request, NULL, &reply, &answer);
	close(fd);
	if (ret == -EAGAIN)
		fail(EXIT_FAILURE, "the engine has not answered in %d s: is it stopped?",
		     PATIENCE_SECONDS);
	if (ret < 0)
		fail(EXIT_FAILURE, "%s", reply.reason);
	if (answer.count != LBV_COMMAND_FD_COUNT)
		fail(EXIT_FAILURE, "cannot take the answer: raise ulimit -n");
	print_file(answer.fd[LBV_COMMAND_FD_OUTPUT], stdout, "");
	print_file(answer.fd[LBV_COMMAND_FD_ERRORS], stderr, NAME ": ");
	poll(NULL, 0, (int)reply.command.pause_ms);
	if (reply.command.status == 0)
		return EXIT_SUCCESS;
	return reply.command.status == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
}

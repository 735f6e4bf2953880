/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* dpdk-lbverbs: the device as a program. */

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rte_version.h>

#include "args.h"
#include "bench/bench.h"
#include "bench/peer.h"
#include "check.h"
#include "eal.h"
#include "eal_ports.h"
#include "log.h"
#include "loop.h"
#include "prompt/prompt.h"
#include "prompt/remote.h"
#include "stats.h"
#include "telemetry.h"

/* Each client costs a few descriptors, and the usual soft limit is 1,024. */
static void
raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

/* Otherwise one of the program's own descriptors would be taken for a standard stream. */
static void
fill_closed_streams(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

/* With a benchmark to follow, a file's commands only prepare it. */
static int
run_console(struct console *console, struct node *node, bool bench)
{
	const struct settings *settings = console->settings;
	int ret = prompt_run(console);

	while (ret == 0 && !bench && settings->respond == NULL && !console->done &&
	       !loop_is_quitting())
		console_turn(console, LOOP_FOREVER);
	console_stop_load(console);
	if (ret < 0 || console->done)
		return ret;
	console->benchmarks = true;
	if (bench)
		return bench_run(node, settings);
	return settings->respond != NULL ? peer_respond(node, settings->respond) : 0;
}

static int
do_job(struct node *node, struct settings *settings)
{
	/* A command may name a load, which does not make a benchmark. */
	const bool bench = settings_want_bench(settings);
	struct console console;
	int ret;

	console_init(&console, node, settings);
	ret = remote_start(&console);
	if (ret < 0)
		return ret;
	if (node->socket[0] != '\0')
		fputs(LBV_DEVICE_NAME " ready\n", bench ? stderr : stdout);
	ret = run_console(&console, node, bench);
	remote_stop();
	return ret;
}

static int
run_node(struct node *node, struct settings *settings)
{
	int ret = node_start(node, settings);

	if (ret == 0)
		ret = stats_start(node, settings);
	if (ret == 0) {
		telemetry_say_where(node);
		eal_say_runtime_directory();
		eal_ports_report_unused(node, settings);
		ret = do_job(node, settings) < 0 ? -EIO : 0;
		node_report_idle_rules(node);
		ret = stats_finish(node, settings) ?: ret;
	}
	eal_ports_prepare_exit(node);
	return node_stop(node) ?: ret;
}

static uint64_t
buffer_bytes(const struct settings *settings, const struct eal_args *eal)
{
	return bench_buffer_bytes(settings) * (settings->colocate ? eal_args_count_lcores(eal) : 1);
}

/* A profile that came through a pipe cannot be read again. */
static int
restart(const struct settings *settings, char **argv)
{
	struct stat profile;

	if (settings->config == NULL ||
	    (stat(settings->config, &profile) == 0 && S_ISREG(profile.st_mode)))
		eal_restart_without_hugepages(argv);
	return log_error(EIO, "the EAL cannot have the hugepages that were free; give --no-huge");
}

/* Returns -EINVAL for wrong usage alone. */
static int
run(struct settings *settings, struct eal_args *eal, char **argv)
{
	struct node node;
	int ret;

	if (settings->help) {
		args_print_help();
		return 0;
	}
	if (settings->version) {
		printf(APP_NAME " %s\n\nBuilt with %s.\n", lbv_version(), rte_version());
		return 0;
	}
	raise_descriptor_limit();
	if (settings->check)
		return check_machine(settings, eal);

	ret = loop_init();
	if (ret == 0)
		ret = node_prepare(&node, settings, eal);
	if (ret == 0)
		ret = eal_args_complete(eal, buffer_bytes(settings, eal), node.file_prefix);
	if (ret == 0)
		ret = eal_start(eal);
	if (ret == -EAGAIN)
		ret = restart(settings, argv);
	if (ret < 0)
		return ret;
	ret = run_node(&node, settings);
	eal_stop();
	return ret;
}

int
main(int argc, char **argv)
{
	static struct settings settings;
	static struct eal_args eal;
	int ret;

	fill_closed_streams();
	setvbuf(stdout, NULL, _IOLBF, 0);
	ret = args_parse(argc, argv, &settings, &eal);
	if (ret == 0)
		ret = run(&settings, &eal, argv);
	args_free(&settings, &eal);
	if (ret == 0)
		return EXIT_SUCCESS;
	return ret == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
}

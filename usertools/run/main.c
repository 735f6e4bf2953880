/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ipc/socket_path.h>
#include <value/value.h>

#include "run.h"

static const char help[] =
	"Usage: lbverbs-run [OPTION...] [--] COMMAND [ARG...]\n"
	"\n"
	"Run COMMAND, and all that it starts, with the RDMA device lbv0. Join your running\n"
	"device, or start one that ends when its last user does.\n"
	"\n"
	"  --private      start a device for this command alone\n"
	"  --socket PATH  join the device that is running there\n"
	"  --env          print the exports that join a running device, and run nothing\n"
	"  --port udp     reach other lbverbs hosts through the kernel's UDP port 4791\n"
	"  --ip ADDR/LEN  this host's address for that: ADDR, or its one in that subnet\n"
	"  --map-memory   share registered pages with the device, for one copy a message\n"
	"  --no-staging   read a send's buffer when it is sent, as a NIC does, not when posted\n"
	"  --explain      say on standard error why a verb or a work request failed\n"
	"  --strict       report what hardware punishes only at times; a status of 0 becomes 1\n"
	"  -h, --help     print this text\n"
	"  --version      print the version\n"
	"\n"
	"Each of these implies --private:\n"
	"  --devices N    give it lbv0 to lbv(N-1), at 127.0.0.1, 127.0.0.2 and so on\n"
	"  --like mlx5    look like a ConnectX-5: mlx5_0, IPv4 at GID 3; there is no mlx5dv\n"
	"  --stats FILE   at exit, write the device's counters as JSON\n"
	"  --path PATH    direct, or wire to send all traffic as RoCEv2 frames\n"
	"  --mtu N        the RoCE MTU, 256 to 4096\n"
	"  --pcap FILE    capture the frames\n"
	"  --faults SPEC  damage frames, for example drop=0.01,seed=7\n"
	"  --recovery HOW adaptive, or timeout to resend a lost tail only after the ACK timeout\n"
	"  --link SPEC    each device's link to the switch, for example "
	"rate=1g,queue=256k,ecn=32k\n"
	"  --cc NAME      congestion control: dcqcn or none\n"
	"  --dcqcn SPEC   its parameters, for example g=1/16,timer_us=300\n"
	"  --config FILE  load an INI profile\n"
	"  --fail RULE    make a call or a request fail; may be repeated. For example\n"
	"                 verb=ibv_reg_mr,nth=3,errno=ENOMEM or "
	"wr=write,nth=9,status=RETRY_EXC_ERR\n"
	"  --fail-each    run COMMAND once for each of its set-up calls, failing that one, and\n"
	"                 list the runs that crash or hang\n"
	"  --hang-after S the seconds after which such a run has hung\n"
	"\n"
	"Examples:\n"
	"  lbverbs-run ibv_devinfo\n"
	"  lbverbs-run ib_write_bw -F # in one terminal\n"
	"  lbverbs-run ib_write_bw -F 127.0.0.1 # in another\n"
	"  lbverbs-run --port udp --ip 192.168.7.0/24 ib_write_bw -F # on each of two hosts\n"
	"  lbverbs-run --strict make check\n"
	"  lbverbs-run --like mlx5 rdma link\n"
	"  lbverbs-run --explain --stats counters.json make check\n";

enum option_id {
	/* Those that are passed to the device. */
	OPTION_PORT,
	OPTION_IP,
	/* From here to OPTION_PRIVATE, they ask for a private one. */
	OPTION_DEVICES,
	OPTION_LIKE,
	OPTION_STATS,
	OPTION_PATH,
	OPTION_MTU,
	OPTION_PCAP,
	OPTION_FAULTS,
	OPTION_RECOVERY,
	OPTION_LINK,
	OPTION_CC,
	OPTION_DCQCN,
	OPTION_FAIL,
	OPTION_CONFIG,
	DEVICE_OPTION_COUNT,

	OPTION_FAIL_EACH = DEVICE_OPTION_COUNT,
	OPTION_HANG_AFTER,
	OPTION_PRIVATE,
	OPTION_SOCKET,
	OPTION_ENV,
	OPTION_MAP_MEMORY,
	OPTION_NO_STAGING,
	OPTION_EXPLAIN,
	OPTION_STRICT,
	OPTION_HELP,
	OPTION_VERSION,
	OPTION_COUNT,
};

static const struct option options[OPTION_COUNT + 1] = {
	[OPTION_PORT] = {"port", required_argument, NULL, OPTION_PORT},
	[OPTION_IP] = {"ip", required_argument, NULL, OPTION_IP},
	[OPTION_DEVICES] = {"devices", required_argument, NULL, OPTION_DEVICES},
	[OPTION_LIKE] = {"like", required_argument, NULL, OPTION_LIKE},
	[OPTION_STATS] = {"stats", required_argument, NULL, OPTION_STATS},
	[OPTION_PATH] = {"path", required_argument, NULL, OPTION_PATH},
	[OPTION_MTU] = {"mtu", required_argument, NULL, OPTION_MTU},
	[OPTION_PCAP] = {"pcap", required_argument, NULL, OPTION_PCAP},
	[OPTION_FAULTS] = {"faults", required_argument, NULL, OPTION_FAULTS},
	[OPTION_RECOVERY] = {"recovery", required_argument, NULL, OPTION_RECOVERY},
	[OPTION_LINK] = {"link", required_argument, NULL, OPTION_LINK},
	[OPTION_CC] = {"cc", required_argument, NULL, OPTION_CC},
	[OPTION_DCQCN] = {"dcqcn", required_argument, NULL, OPTION_DCQCN},
	[OPTION_CONFIG] = {"config", required_argument, NULL, OPTION_CONFIG},
	[OPTION_FAIL] = {"fail", required_argument, NULL, OPTION_FAIL},
	[OPTION_FAIL_EACH] = {"fail-each", no_argument, NULL, OPTION_FAIL_EACH},
	[OPTION_HANG_AFTER] = {"hang-after", required_argument, NULL, OPTION_HANG_AFTER},
	[OPTION_PRIVATE] = {"private", no_argument, NULL, OPTION_PRIVATE},
	[OPTION_SOCKET] = {"socket", required_argument, NULL, OPTION_SOCKET},
	[OPTION_ENV] = {"env", no_argument, NULL, OPTION_ENV},
	[OPTION_MAP_MEMORY] = {"map-memory", no_argument, NULL, OPTION_MAP_MEMORY},
	[OPTION_NO_STAGING] = {"no-staging", no_argument, NULL, OPTION_NO_STAGING},
	[OPTION_EXPLAIN] = {"explain", no_argument, NULL, OPTION_EXPLAIN},
	[OPTION_STRICT] = {"strict", no_argument, NULL, OPTION_STRICT},
	[OPTION_HELP] = {"help", no_argument, NULL, OPTION_HELP},
	[OPTION_VERSION] = {"version", no_argument, NULL, OPTION_VERSION},
};

struct arguments {
	const char *given[OPTION_COUNT]; /**< NULL if absent; a flag has an empty string. */
	const char *private_option;	 /**< One that asks for a private device, if any. */
	char **command;
	char **passed; /**< The device's arguments, and a NULL. */
	unsigned int nb_passed;
	double hang_seconds;
};

static double
read_seconds(const char *text)
{
	double seconds;

	if (lbv_value_seconds(text, &seconds) < 0 || seconds < 0.001 || seconds > 1e6)
		lbv_run_fail(LBV_RUN_EXIT_USAGE,
			     "--hang-after takes seconds, such as 2.5 or 500ms");
	return seconds;
}

static void
pass_on(struct arguments *arguments, int id, const char *value)
{
	arguments->passed[arguments->nb_passed++] = lbv_run_format(
		"--%s=%s", id == OPTION_STATS ? "stats-file" : options[id].name, value);
}

/* The device knows what it means to repeat one of its options. */
static void
take_option(struct arguments *arguments, int id, char *value)
{
	const char *earlier = arguments->given[id];

	if (id <= OPTION_IP)
		value = lbv_value_trim(value);
	if (id > OPTION_IP && id < DEVICE_OPTION_COUNT)
		pass_on(arguments, id, value);
	else if (value != NULL && earlier != NULL && strcmp(earlier, value) != 0)
		fprintf(stderr,
			"lbverbs-run: warning: --%s is given more than once; the last value "
			"counts\n",
			options[id].name);
	arguments->given[id] = value != NULL ? value : "";
	if (id == OPTION_HANG_AFTER)
		arguments->hang_seconds = read_seconds(value);
	if (id > OPTION_IP && id <= OPTION_PRIVATE)
		arguments->private_option = options[id].name;
}

static void
parse_options(struct arguments *arguments, int argc, char **argv)
{
	const char *word = argv[optind];
	int id;

	arguments->passed = calloc(argc + 1, sizeof(*arguments->passed));
	if (arguments->passed == NULL)
		lbv_run_fail(EXIT_FAILURE, "out of memory");
	while ((id = getopt_long(argc, argv, "+:h", options, NULL)) != -1) {
		if (id == '?')
			lbv_run_fail(LBV_RUN_EXIT_USAGE, "unknown option %s: try --help", word);
		if (id == ':' || (optarg != NULL && optarg[0] == '\0'))
			lbv_run_fail(LBV_RUN_EXIT_USAGE, "%s needs a value: try --help", word);
		if (id == 'h' || id == OPTION_HELP || id == OPTION_VERSION) {
			fputs(id == OPTION_VERSION ? "lbverbs-run " LBV_VERSION "\n" : help,
			      stdout);
			exit(EXIT_SUCCESS);
		}
		take_option(arguments, id, optarg);
		word = argv[optind];
	}
	for (id = OPTION_PORT; id <= OPTION_IP; id++)
		if (arguments->given[id] != NULL)
			pass_on(arguments, id, arguments->given[id]);
	arguments->command = &argv[optind];
}

static void
check_arguments(const struct arguments *arguments)
{
	bool env = arguments->given[OPTION_ENV] != NULL;

	if (arguments->private_option != NULL && (env || arguments->given[OPTION_SOCKET] != NULL))
		lbv_run_fail(LBV_RUN_EXIT_USAGE,
			     "--%s needs a new device, but --%s joins a running one: drop either",
			     arguments->private_option, env ? "env" : "socket");
	if (arguments->given[OPTION_HANG_AFTER] != NULL &&
	    arguments->given[OPTION_FAIL_EACH] == NULL)
		lbv_run_fail(LBV_RUN_EXIT_USAGE, "--hang-after is for --fail-each: add that");
	if (env && arguments->command[0] != NULL)
		lbv_run_fail(LBV_RUN_EXIT_USAGE, "--env runs no command: drop either");
	if (!env && arguments->command[0] == NULL)
		lbv_run_fail(LBV_RUN_EXIT_USAGE, "no command given: try lbverbs-run ibv_devinfo");
}

/* The path is absolute, because the command may change its directory. */
static char *
chosen_socket(const char *path, const char *name)
{
	char usual[PATH_MAX];
	char directory[PATH_MAX];

	if (path == NULL) {
		if (lbv_named_socket_path(name, usual, sizeof(usual)) != 0)
			lbv_run_fail(EXIT_FAILURE, "LBVERBS_SOCKET is too long: shorten it");
		path = usual;
	}
	if (path[0] == '/')
		return lbv_run_format("%s", path);
	if (getcwd(directory, sizeof(directory)) == NULL)
		lbv_run_fail(EXIT_FAILURE, "the working directory is gone: give %s in full", path);
	return lbv_run_format("%s/%s", directory, path);
}

static void
get_shared_device(struct lbv_run_device *device, const struct arguments *arguments,
		  const struct lbv_run_layout *layout)
{
	struct lbv_run_port port = {arguments->given[OPTION_PORT], arguments->given[OPTION_IP]};
	const char *name = lbv_run_port_resolve(&port);

	device->socket = chosen_socket(arguments->given[OPTION_SOCKET], name);
	if (arguments->given[OPTION_SOCKET] != NULL || arguments->given[OPTION_ENV] != NULL)
		lbv_run_device_join(device);
	else
		lbv_run_device_share(device, layout, arguments->passed);
	lbv_run_port_compare(&port, device);
}

static void
get_device(struct lbv_run_device *device, const struct arguments *arguments,
	   const struct lbv_run_layout *layout)
{
	if (arguments->private_option == NULL) {
		get_shared_device(device, arguments, layout);
	} else {
		device->socket = chosen_socket(NULL, NULL);
		lbv_run_device_start_private(device, layout, arguments->passed);
	}
}

/* Keep our descriptors off 0 to 2 if the caller has closed those; the command finds them closed. */
static void
reserve_standard_descriptors(void)
{
	int descriptor;

	do
		descriptor = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (descriptor >= 0 && descriptor <= STDERR_FILENO);
	if (descriptor >= 0)
		close(descriptor);
}

/* A private device stays for what the command left running, unless its files are due. */
static bool
must_stop_device(const struct arguments *arguments, const struct lbv_run_outcome *outcome)
{
	const char *const *given = arguments->given;

	return arguments->private_option != NULL &&
	       (!outcome->outlived || given[OPTION_STATS] != NULL || given[OPTION_PCAP] != NULL ||
		given[OPTION_CONFIG] != NULL);
}

/* A process id would not do: containers may share the device. */
static uint64_t
name_run(void)
{
	uint64_t name;

	if (getrandom(&name, sizeof(name), 0) != sizeof(name))
		lbv_run_fail_to("get a random number", errno);
	return name | 1;
}

static struct lbv_run_outcome
run(const struct arguments *arguments, struct lbv_run_device *device, uint64_t strict_run)
{
	const int failure = W_EXITCODE(EXIT_FAILURE, 0);
	struct lbv_run_outcome outcome = {0};

	if (arguments->given[OPTION_FAIL_EACH] == NULL) {
		outcome = lbv_run_command(arguments->command, device);
		if (arguments->private_option != NULL)
			lbv_run_report_idle_rules(device);
	} else if (!lbv_run_fail_each(arguments->command, device, arguments->hang_seconds)) {
		outcome.status = failure;
	}
	if (strict_run != 0 && lbv_run_collect_findings(device, strict_run) && outcome.status == 0)
		outcome.status = failure;
	return outcome;
}

int
main(int argc, char **argv)
{
	static struct arguments arguments;
	static struct lbv_run_layout layout;
	static struct lbv_run_device device;
	struct lbv_run_settings settings;
	struct lbv_run_outcome outcome;

	parse_options(&arguments, argc, argv);
	check_arguments(&arguments);
	reserve_standard_descriptors();
	/* If the caller ignores it, there are no exit statuses to wait for. */
	signal(SIGCHLD, SIG_DFL);

	lbv_run_layout_find(&layout);
	get_device(&device, &arguments, &layout);
	settings = (struct lbv_run_settings){
		.socket = device.socket,
		.explain = arguments.given[OPTION_EXPLAIN] != NULL,
		.no_staging = arguments.given[OPTION_NO_STAGING] != NULL,
		.map_memory = arguments.given[OPTION_MAP_MEMORY] != NULL,
		.wants_crashes = arguments.given[OPTION_FAIL_EACH] != NULL,
		.strict_run = arguments.given[OPTION_STRICT] != NULL ? name_run() : 0,
	};
	lbv_run_environment_set(&layout, &settings, arguments.given[OPTION_ENV] != NULL);
	if (arguments.given[OPTION_ENV] != NULL)
		return EXIT_SUCCESS;

	outcome = run(&arguments, &device, settings.strict_run);
	if (must_stop_device(&arguments, &outcome) && !lbv_run_device_stop(&device) &&
	    outcome.status == 0)
		return EXIT_FAILURE;
	lbv_run_exit_like(outcome.status);
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <netif/address.h>

#include <lbv_wire.h>

#include "args.h"
#include "bench/load.h"
#include "bench/unused.h"
#include "log.h"
#include "profile.h"
#include "sweep.h"
#include "text.h"

static const struct settings defaults = {
	.sizes = {3, {64, 4 * KIB, 64 * KIB}},
	.ack_timeout = SETTING_AUTO,
	.duration = 1,
	.warmup = -1,
};

/* The option that an argument such as -i, --qps or --qps=4 names. */
static const struct app_option *
option_named_by(const char *argument)
{
	if (strncmp(argument, "--", 2) == 0)
		return option_find(argument + 2, strcspn(argument + 2, "="));
	if (argument[0] != '-' || strlen(argument) != 2)
		return NULL;
	for (const struct app_option *option = app_options; option->name != NULL; option++)
		if (option->letter == argument[1])
			return option;
	return NULL;
}

static int
refuse_option(const char *argument)
{
	if (eal_option_named_by(argument) != NULL)
		return log_error(EINVAL, "%s is an EAL option; put it first, before --", argument);
	for (const char *c = argument; argument[0] == '-' && *c != '\0' && *c != '='; c++)
		if (lbv_value_spaces(c) != 0)
			return log_error(EINVAL,
					 "'%s' came as one word; type a plain space in it, and no "
					 "quotes around it",
					 argument);
	return log_error(EINVAL, "unknown option '%s'; --help lists the options", argument);
}

/* Set the options of GROUP_PROGRAM, or all others. */
static int
parse_options(int count, char **arguments, bool program, struct settings *settings)
{
	settings->reading = ORIGIN_COMMAND_LINE;
	for (int i = 0; i < count; i++) {
		const struct app_option *option = option_named_by(arguments[i]);
		const char *value = strchr(arguments[i], '=');

		if (option == NULL)
			return refuse_option(arguments[i]);
		if (value != NULL)
			value++;
		else if (option->type == OPTION_SWITCH)
			value = "on";
		else if (i + 1 < count && option_named_by(arguments[i + 1]) == NULL)
			value = arguments[++i];
		else
			return log_error(EINVAL, "--%s needs a value: --%s %s", option->name,
					 option->name, option->argument);
		if ((option->group == GROUP_PROGRAM) == program &&
		    option_set(option, value, settings) < 0)
			return -EINVAL;
	}
	return 0;
}

/* How many arguments are the EAL's. Without "--" they are all its, or all ours. */
static int
count_eal_arguments(int count, char **arguments)
{
	for (int i = 0; i < count; i++)
		if (strcmp(arguments[i], "--") == 0)
			return i;
	return count > 0 && option_named_by(arguments[0]) != NULL ? 0 : count;
}

static int
parse_eal(int count, char **arguments, struct settings *settings, struct eal_args *eal)
{
	for (int i = 0; i < count; i++) {
		const struct app_option *option = option_named_by(arguments[i]);

		if (option == NULL)
			continue;
		if (option->offset == offsetof(struct settings, help) ||
		    option->offset == offsetof(struct settings, version))
			return option_set(option, "on", settings);
		return log_error(EINVAL, "%s is not an EAL option; put -- before it", arguments[i]);
	}
	return eal_args_parse(eal, count, arguments);
}

static int
check_combination(const struct settings *s)
{
	const bool bench = settings_want_bench(s);
	const struct {
		bool broken;
		const char *rule;
	} rules[] = {
		{s->json && s->csv, "--json and --csv both take standard output; choose one"},
		{s->colocate && !bench, "--colocate needs --bench, and no -i"},
		{(s->json || s->csv) && (!bench || s->cmdline_file != NULL),
		 "--json and --csv need --bench, and neither -i nor --cmdline-file"},
		{!settings_name_load(s) && !settings_want_prompt(s) &&
			 (s->latency || s->verify || s->rate > 0),
		 "--latency, --rate and --verify describe a load; add --bench OPS or -i"},
		{s->pattern != PATTERN_AUTO && !settings_name_load(s) && !settings_want_prompt(s),
		 "--pattern describes a load; add --bench OPS or -i"},
		{s->peer != NULL && (!bench || s->colocate || s->cmdline_file != NULL),
		 "--peer needs --bench, and neither --colocate nor the prompt"},
		{s->respond != NULL && (settings_name_load(s) || settings_want_prompt(s)),
		 "--respond takes its load from the peer; leave out --bench and the prompt"},
		{(s->peer != NULL || s->respond != NULL || s->gateway != NULL) && s->port == NULL,
		 "--peer, --respond and --gateway reach other hosts; add --port NAME --ip "
		 "ADDR/LEN"},
		{s->port != NULL && s->ip == NULL, "--port needs an address; add --ip ADDR/LEN"},
		{s->ip != NULL && strchr(s->ip, '/') == NULL && !settings_want_udp(s),
		 "--ip needs a prefix length, but for --port udp; " LBV_IP_ADVICE},
		{s->vlan != 0 && s->port == NULL,
		 "--vlan tags a port's frames; add --port NAME --ip ADDR/LEN"},
		{settings_want_udp(s) && (s->gateway != NULL || s->vlan != 0),
		 "the kernel routes and tags for --port udp; leave out --gateway and --vlan"},
		{s->path == PATH_DIRECT && settings_want_wire(s),
		 "--pcap, --faults, --link and --cc work on frames; leave out --path direct"},
		{s->stop_when_unused && !settings_want_clients(s),
		 "--stop-when-unused waits for clients; add --socket PATH"},
	};

	for (unsigned int i = 0; i < RTE_DIM(rules); i++)
		if (rules[i].broken)
			return log_error(EINVAL, "%s", rules[i].rule);
	if (s->faults != NULL && lbv_wire_check_faults(s->faults) < 0)
		return log_error(EINVAL, "faults cannot be '%.200s'; %s", s->faults,
				 lbv_last_error());
	if (s->link != NULL && lbv_wire_check_congestion(s->link, NULL) < 0)
		return log_error(EINVAL, "link cannot be '%.200s'; %s", s->link, lbv_last_error());
	if (s->dcqcn != NULL && lbv_wire_check_congestion(s->link, s->dcqcn) < 0)
		return log_error(EINVAL, "--dcqcn does not suit --link: %s", lbv_last_error());
	return load_check(s);
}

int
args_parse(int argc, char **argv, struct settings *settings, struct eal_args *eal)
{
	int nb_eal = count_eal_arguments(argc - 1, argv + 1);
	int first = 1 + nb_eal + (1 + nb_eal < argc && strcmp(argv[1 + nb_eal], "--") == 0);

	*settings = defaults;
	if (parse_eal(nb_eal, argv + 1, settings, eal) < 0 ||
	    parse_options(argc - first, argv + first, true, settings) < 0)
		return -EINVAL;
	if (settings->help || settings->version)
		return 0;
	if ((settings->config != NULL && profile_load(settings->config, settings, eal) < 0) ||
	    parse_options(argc - first, argv + first, false, settings) < 0 ||
	    sweep_settle(settings) < 0 || sweep_check(settings, check_combination) < 0)
		return -EINVAL;
	/* A benchmark keeps its warnings in its results. */
	if (!settings_want_bench(settings) || settings->check)
		unused_by_program(settings, unused_log, NULL);
	settings->reading = ORIGIN_PROMPT;
	return 0;
}

void
args_free(struct settings *settings, struct eal_args *eal)
{
	for (const struct app_option *option = app_options; option->name != NULL; option++)
		option_release(option, settings);
	eal_args_free(eal);
}

static void
print_option(const struct app_option *option)
{
	int column = printf("  ");

	if (option->letter != '\0')
		column += printf("-%c, ", option->letter);
	column += printf("--%s %s", option->name, option->argument ?: "");
	text_print_entry(stdout, column, option->help);
}

void
args_print_help(void)
{
	static const char *const titles[GROUP_COUNT] = {
		[GROUP_PROGRAM] = "Options",	 [GROUP_DEVICE] = "The device",
		[GROUP_WIRE] = "The wire",	 [GROUP_LOAD] = "The load",
		[GROUP_BENCH] = "The benchmark",
	};

	puts("Usage: " APP_NAME " [EAL options] -- [options]\n\n"
	     "An RDMA (RoCEv2) device made of software. It serves verbs programs until SIGINT or\n"
	     "SIGTERM, unless --bench or -i is given.\n\n"
	     "EAL options are those of dpdk-testpmd, and all are optional. The main lcore is the\n"
	     "control lcore and runs the generator; the others are workers.");
	for (const struct app_option *option = app_options; option->name != NULL; option++) {
		if (option == app_options || option->group != option[-1].group)
			printf("\n%s:\n", titles[option->group]);
		print_option(option);
	}
	puts("\nExamples:\n"
	     "  " APP_NAME "\n"
	     "  " APP_NAME " -l 0-1 -- -i\n"
	     "  " APP_NAME " -l 0-1 -- --bench all --size 8,64,4k,64k,1M --verify\n"
	     "  " APP_NAME " -l 0-1 -- --bench write --size 8 --latency --repeat 5 --json\n"
	     "  " APP_NAME " -l 0-1 -- --bench write --size 64 --sweep qps=1..64 --csv\n\n"
	     "Exit status: 0 done, 1 failed, 2 wrong usage.");
}

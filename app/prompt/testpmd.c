/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <string.h>

#include "log.h"
#include "option.h"
#include "ports.h"
#include "show.h"
#include "testpmd.h"

static const struct port_command {
	const char *words;
	void (*act)(FILE *out, const struct node *node, struct lbv_device *only);
	bool clears;
	const char *help;
} port_commands[] = {
	{"show port stats", ports_show_stats, false,
	 "A port's packets, bytes, messages and errors, and their rates. Port N is device N."},
	{"show port xstats", ports_show_xstats, false,
	 "All of its counters; for port 0, also those of the ethdev ports."},
	{"show port info", ports_show_info, false, "Its state, address, MTU and path."},
	{"clear port stats", ports_clear_stats, true, "Start a port's counters again from zero."},
	{"clear port xstats", ports_clear_xstats, true,
	 "Likewise; for port 0, also those of the ethdev ports."},
};

/* A port's number or a device's name; or NULL. */
static struct lbv_device *
find_port(const struct node *node, const char *text)
{
	struct lbv_question question;

	if (lbv_question_parse(node->device, text, &question) < 0)
		return NULL;
	if (!question.has_number)
		return question.device;
	return question.device == NULL && question.number < LBV_MAX_DEVICES
		       ? lbv_device_at(node->device, question.number)
		       : NULL;
}

COMMAND(do_ports)
{
	const struct port_command *port_command = command->subject;
	const struct node *node = console->node;
	struct lbv_device *only = find_port(node, argument);

	if (only == NULL && strcasecmp(argument, "all") != 0)
		return log_error(EINVAL,
				 "there is no port '%s'; give all, a number below %u, or a name "
				 "from show devices",
				 argument, node_count_devices(node));
	port_command->act(console->out, node, only);
	return 0;
}

/* The engine knows what it chose for an option that was left to it, and the present faults. */
static void
show_device_options(const struct console *console)
{
	struct lbv_device *first = console->node->device;
	json_t *info = lbv_topic_at("info")->describe(first, first, 0), *values = json_object();

	for (const struct app_option *option = app_options; option->name != NULL; option++) {
		json_t *value;

		if (option->group != GROUP_DEVICE && option->group != GROUP_WIRE)
			continue;
		value = json_incref(json_object_get(info, option->name))
				?: option_get(option, console->settings);
		if (option->type == OPTION_STRING && json_string_length(value) == 0) {
			json_decref(value);
			value = json_string("none");
		}
		json_object_set_new(values, option->name, value);
	}
	show_object(console->out, values);
	json_decref(values);
	json_decref(info);
}

static void
show_workers(const struct console *console)
{
	show_topic(console->out, console->node, lbv_topic_at("workers"), (struct lbv_question){0});
}

static const struct {
	const char *word;
	void (*show)(const struct console *console);
	const char *title;
} config_parts[] = {
	{"rxtx", show_device_options, "The device and its port"},
	{"cores", show_workers, "The workers"},
	{"fwd", console_show_load, "The load"},
};

COMMAND(do_show_config)
{
	bool found = false;

	for (unsigned int i = 0; i < RTE_DIM(config_parts); i++) {
		if (argument[0] != '\0' && strcasecmp(argument, config_parts[i].word) != 0)
			continue;
		fprintf(console->out, "---- %s ----\n", config_parts[i].title);
		config_parts[i].show(console);
		found = true;
	}
	return found ? 0 : console_refuse_usage(command, argument);
}

static void
add_variant(struct console *console, const char *words, const char *word, const char *help)
{
	struct command variant = {.help = help, .is_variant = true};

	snprintf(variant.words, sizeof(variant.words), "%s %s", words, word);
	console_add(console, variant);
}

void
testpmd_add_commands(struct console *console)
{
	static const struct command show_config = {
		"show config", "[rxtx|cores|fwd]",
		"The settings in force: the device's, the workers' and the load's.",
		do_show_config};

	for (unsigned int i = 0; i < RTE_DIM(port_commands); i++) {
		const struct port_command *entry = &port_commands[i];
		struct command command = {"",	    "all|N|DEVICE", entry->help,
					  do_ports, entry->clears,  entry};

		snprintf(command.words, sizeof(command.words), "%s", entry->words);
		console_add(console, command);
		add_variant(console, entry->words, "all", "For every port.");
	}
	console_add(console, show_config);
	for (unsigned int i = 0; i < RTE_DIM(config_parts); i++)
		add_variant(console, show_config.words, config_parts[i].word,
			    config_parts[i].title);
}

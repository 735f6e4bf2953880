/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include <rte_cycles.h>
#include <rte_string_fns.h>

#include <abi/testing.h>
#include <lbv_inject.h>
#include <lbv_inspect.h>
#include <lbv_wire.h>
#include <value/value.h>

#include "bench/unused.h"
#include "console.h"
#include "log.h"
#include "loop.h"
#include "option.h"
#include "ports.h"
#include "show.h"
#include "stats.h"
#include "testpmd.h"
#include "text.h"

#define LONGEST_WAIT_MS 1000

/* The strings stay the console's. */
static struct settings
settings_in_force(const struct console *console)
{
	struct settings settings = *console->settings;

	if (settings.ops.count == 0)
		settings.ops =
			(struct list){1, {settings.qp_type == LOAD_UD ? LOAD_SEND : LOAD_WRITE}};
	return settings;
}

/* The prompt runs the first operation at the first size. */
static struct settings
settings_of_load(const struct console *console, struct load *load)
{
	struct settings settings = settings_in_force(console);

	settings.sizes.count = 1;
	load_at(&settings, 0, load);
	if (!settings_want_mix(&settings))
		settings.ops = (struct list){1, {load->op}};
	else
		settings.ops = console->settings->ops;
	return settings;
}

static int
current_load(const struct console *console, struct load *load)
{
	const struct settings settings = settings_of_load(console, load);

	return load_check(&settings);
}

static void
warn_of_load(const struct console *console)
{
	const struct settings *asked = console->settings;
	struct load load;
	const struct settings settings = settings_of_load(console, &load);

	if (!settings_want_mix(asked) &&
	    (asked->ops.count > 1 || (asked->sizes.count > 1 && load_has_given_sizes(asked))))
		unused_log(NULL, "start runs only the first operation, at the first size");
	unused_by_loads(&settings, unused_log, NULL);
}

static void
print_load(const struct console *console, const struct load *load)
{
	fprintf(console->out, "%s of %.0f bytes, qps %u, depth %u, batch %u, signal-every %u\n",
		load_name(load), mix_mean_size(&load->mix), load->qps, load->depth, load->batch,
		load->signal_every);
}

static void
print_latency(const struct console *console, const struct histogram *latency)
{
	double ns_per_cycle = NS_PER_S / (double)rte_get_tsc_hz();

	fprintf(console->out, "latency: p50 %.0f ns, p99 %.0f ns, p99.9 %.0f ns, max %.0f ns\n",
		(double)histogram_quantile(latency, 0.5) * ns_per_cycle,
		(double)histogram_quantile(latency, 0.99) * ns_per_cycle,
		(double)histogram_quantile(latency, 0.999) * ns_per_cycle,
		(double)latency->max * ns_per_cycle);
}

void
console_stop_load(struct console *console)
{
	struct traffic *traffic = console->traffic;
	struct histogram latency = {0};
	struct sample sample;
	double rate;

	if (traffic == NULL)
		return;
	console->traffic = NULL;
	sample = traffic_end(traffic, &latency);
	rate = (double)sample.messages / sample.seconds;
	fprintf(console->out,
		"stopped: %" PRIu64 " messages in %.3f s, %.0f messages/s, %.3f GB/s, %" PRIu64
		" errors\n",
		sample.messages, sample.seconds, rate, sample.bytes / sample.seconds / 1e9,
		sample.errors);
	if (traffic->load.qp_type != LOAD_RC || (sample.unfinished != 0 && sample.errors == 0))
		fprintf(console->out, "not counted: %" PRIu64 " lost, %" PRIu64 " unfinished\n",
			sample.lost, sample.unfinished);
	if (traffic->load.damage != 0 && sample.errors == 0)
		log_line("warning: --damage had no effect: %s", traffic_explain_damage(traffic));
	if (traffic->load.timed)
		print_latency(console, &latency);
	ports_show_summary(console->out, console->node);
	traffic_close(traffic);
}

/* A load that has failed keeps its QPs until it is stopped, so that they can be looked at. */
void
console_turn(struct console *console, int timeout_ms)
{
	bool working = console->traffic != NULL && !console->load_failed;

	if (working && !traffic_work(console->traffic))
		console->load_failed = true;
	loop_turn(working ? 0 : timeout_ms);
}

COMMAND(do_start)
{
	struct load load;

	if (console->traffic != NULL)
		return log_error(EBUSY, "the load is already started; stop it first");
	if (current_load(console, &load) < 0)
		return -EINVAL;
	console->traffic = traffic_open(console->node, &load, NULL);
	if (console->traffic == NULL)
		return -EIO;
	warn_of_load(console);
	fprintf(console->out, "started: ");
	print_load(console, &load);
	console->load_failed = false;
	ports_mark_start(console->node);
	traffic_begin(console->traffic);
	return 0;
}

COMMAND(do_stop)
{
	if (console->traffic == NULL)
		fputs("the load is not running\n", console->out);
	/* Errors are a result here: a script may well have caused them on purpose. */
	console_stop_load(console);
	return 0;
}

COMMAND(do_wait)
{
	uint64_t start = rte_rdtsc();
	double seconds, left;

	if (lbv_value_seconds(argument, &seconds) < 0)
		return log_error(EINVAL, "cannot wait '%s'; give seconds, such as 0.5, or 10ms",
				 argument);
	if (console->pause_ms != NULL) {
		if (seconds > INT32_MAX / MS_PER_S)
			return log_error(EINVAL, "cannot wait '%s'; the most is %d seconds",
					 argument, INT32_MAX / MS_PER_S);
		*console->pause_ms = (uint32_t)ceil(seconds * MS_PER_S);
		return 0;
	}
	while (!console->done && !loop_is_quitting() &&
	       (left = seconds - (double)(rte_rdtsc() - start) / (double)rte_get_tsc_hz()) > 0)
		console_turn(console, (int)fmin(ceil(left * MS_PER_S), LONGEST_WAIT_MS));
	return 0;
}

COMMAND(do_set)
{
	if (option_set(command->subject, argument, console->settings) < 0)
		return -EINVAL;
	if (console->traffic != NULL)
		fputs("this takes effect at the next start\n", console->out);
	return 0;
}

void
console_show_load(const struct console *console)
{
	const struct settings settings = settings_in_force(console);
	json_t *values = json_object();
	struct load load;

	for (const struct app_option *option = app_options; option->name != NULL; option++)
		if (option->group == GROUP_LOAD)
			json_object_set_new(values, option->name, option_get(option, &settings));
	show_object(console->out, values);
	json_decref(values);
	if (console->traffic != NULL) {
		fprintf(console->out, "%s: ", console->load_failed ? "failed" : "running");
		print_load(console, &console->traffic->load);
	} else if (current_load(console, &load) == 0) {
		fprintf(console->out, "start would run: ");
		print_load(console, &load);
	}
}

COMMAND(do_show_load)
{
	console_show_load(console);
	return 0;
}

int
console_refuse_usage(const struct command *command, const char *argument)
{
	return log_error(EINVAL, "cannot run '%s%s%s'; the command is: %s %s", command->words,
			 argument[0] != '\0' ? " " : "", argument, command->words,
			 command->argument);
}

/* Read a device's name, a number, or both, for a command that takes a number or takes none. */
static int
read_question(const struct console *console, const struct command *command, const char *argument,
	      bool takes_number, struct lbv_question *question)
{
	int ret = lbv_question_parse(console->node->device, argument, question);

	if (ret == -ENODEV)
		return log_error(EINVAL, "there is no device '%s'; show devices lists them",
				 argument);
	return ret < 0 || question->has_number != takes_number
		       ? console_refuse_usage(command, argument)
		       : 0;
}

COMMAND(do_show)
{
	const struct lbv_topic *topic = command->subject;
	struct lbv_question question;

	if (read_question(console, command, argument, topic->argument != NULL && !topic->paged,
			  &question) < 0)
		return -EINVAL;
	return show_topic(console->out, console->node, topic, question);
}

COMMAND(do_show_rates)
{
	stats_print_rates(console->node, console->out);
	return 0;
}

COMMAND(do_clear_stats)
{
	ports_clear_all(console->node);
	return 0;
}

static int
set_port(struct console *console, const struct command *command, const char *argument, bool up)
{
	struct lbv_question question;

	if (read_question(console, command, argument, false, &question) < 0)
		return -EINVAL;
	lbv_port_set_up(question.device ?: console->node->device, up);
	return 0;
}

COMMAND(do_port_up)
{
	return set_port(console, command, argument, true);
}

COMMAND(do_port_down)
{
	return set_port(console, command, argument, false);
}

COMMAND(do_set_faults)
{
	if (lbv_wire_set_faults(console->node->device,
				strcasecmp(argument, "none") == 0 ? "" : argument) < 0)
		return log_error(EINVAL, "%s", lbv_last_error());
	return 0;
}

static void
list_rules(const struct console *console)
{
	char rule[LBV_RULE_TEXT_SIZE];
	unsigned int count = 0;
	uint64_t fired;

	while (lbv_inject_get(console->node->device, count++, rule, sizeof(rule), &fired) == 0)
		fprintf(console->out, "%s: fired %" PRIu64 "\n", rule, fired);
	if (count == 1)
		fputs("no rules\n", console->out);
}

COMMAND(do_fail)
{
	if (argument[0] == '\0') {
		list_rules(console);
	} else if (strcasecmp(argument, "none") == 0) {
		node_report_idle_rules(console->node);
		lbv_inject_clear(console->node->device);
	} else if (lbv_inject_add(console->node->device, argument) < 0) {
		return log_error(EINVAL, "%s", lbv_last_error());
	}
	return 0;
}

COMMAND(do_qp_error)
{
	struct lbv_question question;

	if (read_question(console, command, argument, true, &question) < 0)
		return -EINVAL;
	if (question.number > UINT32_MAX)
		return log_error(EINVAL, "'%s' is not a QP number; show qps lists them", argument);
	if (lbv_qp_force_error(question.device ?: console->node->device, question.number) < 0)
		return log_error(EINVAL, "%s", lbv_last_error());
	return 0;
}

COMMAND(do_help)
{
	for (unsigned int i = 0; i < console->nb_commands; i++) {
		const struct command *entry = &console->commands[i];

		if (entry->is_variant)
			continue;
		text_print_entry(console->out,
				 fprintf(console->out, "  %s %s", entry->words, entry->argument),
				 entry->help);
	}
	return 0;
}

COMMAND(do_quit)
{
	console->done = true;
	return 0;
}

static const struct command own_commands[] = {
	{"start", "", "Start the load.", do_start, true},
	{"stop", "", "Stop the load, and print what it did.", do_stop, true},
	{"wait", "SECONDS", "Let this long pass, with the load and the clients running.", do_wait},
	{"clear stats", "", "Start the counters again from zero.", do_clear_stats, true},
	{"port down", "[DEVICE]",
	 "Take a port down, by default lbv0's: nothing leaves or reaches its QPs.", do_port_down},
	{"port up", "[DEVICE]", "Bring it up again.", do_port_up},
	{"qp error", "[DEVICE/]QPN", "Force a QP into error, which flushes its work.", do_qp_error},
	{"set faults", "SPEC", "Change the faults at once, as with --faults; none ends them.",
	 do_set_faults},
	{"fail", "[RULE|none]", "Add a rule as with --fail, remove all with none, or list them.",
	 do_fail},
	{"help", "", "List the commands. Tab completes one, and ? lists what may follow.", do_help},
	{"quit", "", "End the program.", do_quit},
	{"show load", "", "The load's settings.", do_show_load},
	{"show rates", "", "Messages and bytes a second, since rates were last shown.",
	 do_show_rates},
};

void
console_add(struct console *console, struct command command)
{
	RTE_VERIFY(console->nb_commands < MAX_COMMANDS);
	console->commands[console->nb_commands++] = command;
}

/* A list is shown in full, so it takes no number. */
static void
add_show(struct console *console, const struct lbv_topic *topic)
{
	struct command command = {.help = topic->help, .run = do_show, .subject = topic};

	snprintf(command.words, sizeof(command.words), "show %s", topic->noun);
	if (topic->scope != LBV_TOPIC_ENGINE)
		strlcpy(command.argument,
			lbv_question_usage(topic, topic->paged ? NULL : topic->argument).text,
			sizeof(command.argument));
	console_add(console, command);
}

static void
add_set(struct console *console, const struct app_option *option)
{
	struct command command = {.help = option->help, do_set, true, option};

	snprintf(command.words, sizeof(command.words), "set %s", option->name);
	strlcpy(command.argument, option->argument ?: "on|off", sizeof(command.argument));
	console_add(console, command);
}

void
console_init(struct console *console, const struct node *node, struct settings *settings)
{
	*console = (struct console){.node = node, .settings = settings, .out = stdout};
	for (unsigned int i = 0; i < RTE_DIM(own_commands); i++)
		console_add(console, own_commands[i]);
	for (const struct lbv_topic *topic = lbv_topics; topic->path != NULL; topic++)
		if (topic->noun != NULL)
			add_show(console, topic);
	testpmd_add_commands(console);
	for (const struct app_option *option = app_options; option->name != NULL; option++)
		if (option->group == GROUP_LOAD)
			add_set(console, option);
}

/* Store what may follow the first @p length characters of the line. */
static void
list_rests(const struct console *console, const char *line, size_t length, char *rests, size_t size)
{
	rests[0] = '\0';
	for (unsigned int i = 0; i < console->nb_commands; i++) {
		const char *words = console->commands[i].words;

		if (!console->commands[i].is_variant && strncasecmp(words, line, length) == 0 &&
		    words[length] == ' ')
			text_append(rests, size, ", ", "%s", &words[length + 1]);
	}
}

/* Name what could have followed the most words of the line that begin a command. */
static int
refuse(const struct console *console, const char *line)
{
	char rests[768];

	for (size_t length = strlen(line); length != 0; length--) {
		if (line[length] != ' ' && line[length] != '\0')
			continue;
		list_rests(console, line, length, rests, sizeof(rests));
		if (rests[0] != '\0')
			return log_error(EINVAL, "unknown command '%s'; %.*s takes %s", line,
					 (int)length, line, rests);
	}
	return log_error(EINVAL, "unknown command '%s'; help lists the commands", line);
}

static int
run(struct console *console, const struct command *command, const char *argument)
{
	const size_t length = strlen(command->argument);

	if (argument[0] != '\0' ? length == 0 : length != 0 && command->argument[length - 1] != ']')
		return console_refuse_usage(command, argument);
	if (command->needs_load && console->benchmarks)
		return log_error(EBUSY, "'%s' would disturb the benchmark; wait for its end",
				 command->words);
	return command->run(console, command, argument);
}

int
console_execute(struct console *console, char *line)
{
	line = lbv_value_trim(text_squeeze(line));
	if (line[0] == '\0' || line[0] == '#')
		return 0;
	for (unsigned int i = 0; i < console->nb_commands; i++) {
		const struct command *command = &console->commands[i];
		size_t length = strlen(command->words);

		if (command->is_variant || strncasecmp(line, command->words, length) != 0 ||
		    (line[length] != ' ' && line[length] != '\0'))
			continue;
		return run(console, command, text_unquote(&line[length]));
	}
	return refuse(console, line);
}

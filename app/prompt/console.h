/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_PROMPT_CONSOLE_H
#define APP_PROMPT_CONSOLE_H

/**
 * @file
 * What the prompt's commands act on, and the commands. For the main lcore.
 */

#include <stdio.h>

#include "bench/traffic.h"
#include "node.h"

#define MAX_COMMANDS 96

struct console;

struct command {
	char words[32];	   /**< As in "show stats". */
	char argument[32]; /**< Its name, in brackets if it is optional; empty if it takes none. */
	const char *help;
	/** Says why if it fails. */
	int (*run)(struct console *console, const struct command *command, const char *argument);
	bool needs_load;     /**< It would disturb a benchmark. */
	const void *subject; /**< What run() acts on, such as an option or a topic. */
	bool is_variant;     /**< Only for completion: another command, with its argument. */
};

struct console {
	const struct node *node;
	struct settings *settings;
	struct traffic *traffic; /**< NULL unless the load is running. */
	FILE *out;
	/** While a command of lbverbs-ctl runs: where "wait" leaves its time, for the client. */
	uint32_t *pause_ms;
	bool benchmarks; /**< The load is a benchmark's, and not the console's. */
	bool load_failed;
	bool done;
	unsigned int nb_commands;
	struct command commands[MAX_COMMANDS];
};

/** Define a command's run(). */
#define COMMAND(name)                                               \
	static int name(struct console *console __rte_unused,       \
			const struct command *command __rte_unused, \
			const char *argument __rte_unused)

void console_init(struct console *console, const struct node *node, struct settings *settings);

void console_add(struct console *console, struct command command);

/** Say how the command is used, and return -EINVAL. */
int console_refuse_usage(const struct command *command, const char *argument);

/** Print the load's settings, and the load that runs or would. */
void console_show_load(const struct console *console);

/** Run one line, which is changed. Says why if it fails. */
int console_execute(struct console *console, char *line);

/** Work on the load if it runs, and take a turn of the event loop, which otherwise may wait. */
void console_turn(struct console *console, int timeout_ms);

/** Stop the load if it runs, and print what it did. */
void console_stop_load(struct console *console);

#endif /* APP_PROMPT_CONSOLE_H */

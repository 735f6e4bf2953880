/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Line editing, history and completion, on rte_cmdline's rdline. */

#include <errno.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include <cmdline_parse.h>
#include <cmdline_rdline.h>
#include <rte_string_fns.h>

#include <value/value.h>

#include "console.h"
#include "log.h"
#include "loop.h"
#include "prompt.h"
#include "text.h"
#include "textfile.h"

#define PROMPT "lbverbs> "
#define LINE_SIZE 1024

struct editor {
	struct console *console;
	struct rdline *rdline;
	char line[LINE_SIZE]; /* The latest that was entered. */
	bool has_input;
};

static int
write_char(struct rdline *rdline __rte_unused, char c)
{
	return putchar(c);
}

static void
accept_line(struct rdline *rdline, const char *line, unsigned int size __rte_unused)
{
	struct editor *editor = rdline_get_opaque(rdline);

	strlcpy(editor->line, line, sizeof(editor->line));
}

/* The first command from number @p from on that begins with what is typed, or NULL. */
static const struct command *
next_match(const struct console *console, const char *typed, unsigned int from)
{
	for (unsigned int i = from; i < console->nb_commands; i++) {
		char words[sizeof(console->commands[i].words) + 1];

		snprintf(words, sizeof(words), "%s ", console->commands[i].words);
		if (strncmp(words, typed, strlen(typed)) == 0)
			return &console->commands[i];
	}
	return NULL;
}

static const struct command *
match_after(const struct console *console, const char *typed, const struct command *command)
{
	return next_match(console, typed, command - console->commands + 1);
}

/* Store what all the commands that begin with what is typed have next in common. */
static void
common_rest(const struct console *console, const char *typed, char *rest, size_t size)
{
	const struct command *command = next_match(console, typed, 0);
	char common[sizeof(command->words) + 1];

	snprintf(common, sizeof(common), "%s ", command->words);
	while ((command = match_after(console, typed, command)) != NULL) {
		size_t same = 0;

		while (common[same] != '\0' && common[same] == command->words[same])
			same++;
		same += common[same] == ' ' && command->words[same] == '\0';
		common[same] = '\0';
	}
	strlcpy(rest, common + RTE_MIN(strlen(common), strlen(typed)), size);
}

/* rdline passes a state of 0 for Tab and -1 for '?', and then asks for one choice after another. */
static int
complete(struct rdline *rdline, const char *line, char *text, unsigned int size, int *state)
{
	const struct console *console = ((struct editor *)rdline_get_opaque(rdline))->console;
	const struct command *command;
	char typed[LINE_SIZE];

	strlcpy(typed, line + strspn(line, " "), sizeof(typed));
	command = next_match(console, text_squeeze(typed), RTE_MAX(*state, 0));
	if (command == NULL)
		return CMDLINE_PARSE_COMPLETE_FINISHED;
	if (*state == 0) {
		common_rest(console, typed, text, size);
		if (text[0] != '\0')
			return CMDLINE_PARSE_COMPLETED_BUFFER;
	}
	*state = (int)(command - console->commands) + 1;
	strlcpy(text, command->words, size);
	if (command->argument[0] != '\0')
		text_append(text, size, " ", "%s", command->argument);
	text_append(text, size, ": ", "%s", command->help);
	return CMDLINE_PARSE_COMPLETE_AGAIN;
}

/* While a line is edited Ctrl-C discards it, as in testpmd. While it runs, Ctrl-C is a signal. */
static void
set_terminal(const struct termios *original, bool editing)
{
	struct termios mode = *original;

	mode.c_lflag &= ~(ICANON | ECHO | (editing ? ISIG : 0));
	mode.c_cc[VMIN] = 1;
	mode.c_cc[VTIME] = 0;
	tcsetattr(STDIN_FILENO, TCSANOW, &mode);
}

static void
run_line(struct editor *editor)
{
	const char *latest = rdline_get_history_item(editor->rdline, 0);
	char *line = lbv_value_trim(editor->line);

	if (line[0] != '\0' && (latest == NULL || strcmp(latest, line) != 0))
		rdline_add_history(editor->rdline, line);
	console_execute(editor->console, line);
	editor->line[0] = '\0';
}

static void
note_input(void *editor)
{
	((struct editor *)editor)->has_input = true;
}

/* Serve and work until a key comes. Returns it, or EOF. */
static int
next_key(struct editor *editor)
{
	char key;

	fflush(stdout);
	editor->has_input = false;
	loop_watch(STDIN_FILENO, note_input, editor);
	for (loop_turn(0); !editor->has_input && !loop_is_quitting();)
		console_turn(editor->console, LOOP_FOREVER);
	loop_unwatch(STDIN_FILENO);
	return !loop_is_quitting() && read(STDIN_FILENO, &key, 1) == 1 ? (unsigned char)key : EOF;
}

/*
 * rdline drops all but ASCII, and would make a second of a microsecond. So a character of UTF-8
 * comes as the one that means the same in a value, or as '?'.
 */
static int
next_ascii_key(struct editor *editor)
{
	const int first = next_key(editor);
	char wide[5] = {(char)first};

	if (first == EOF || first < 0x80)
		return first;
	for (int i = 1; i < 4 && first >= 0xc0 && (first & (0x80 >> i)) != 0; i++) {
		const int key = next_key(editor);

		if (key == EOF || key < 0x80) {
			rdline_char_in(editor->rdline, '?');
			return key;
		}
		wide[i] = (char)key;
	}
	if (lbv_value_spaces(wide) != 0)
		return ' ';
	return strcmp(wide, "\u00b5") == 0 || strcmp(wide, "\u03bc") == 0 ? 'u' : '?';
}

/* Returns false when no line will follow. Input that ends within a line enters that line. */
static bool
edit_line(struct editor *editor)
{
	int key, event;

	rdline_newline(editor->rdline, PROMPT);
	do {
		key = next_ascii_key(editor);
		if (key == EOF && (loop_is_quitting() || isatty(STDIN_FILENO)))
			event = RDLINE_RES_EOF;
		else
			event = rdline_char_in(editor->rdline, (char)(key == EOF ? '\n' : key));
	} while (key != EOF && event != RDLINE_RES_VALIDATED && event != RDLINE_RES_EOF);
	if (event == RDLINE_RES_EOF)
		putchar('\n');
	return key != EOF && event != RDLINE_RES_EOF;
}

static int
interact(struct console *console)
{
	struct editor editor = {.console = console};
	struct termios original = {0};
	bool more = true;

	editor.rdline = rdline_new(write_char, accept_line, complete, &editor);
	if (editor.rdline == NULL)
		return log_error(ENOMEM, "out of memory");
	/* These fail, and need not work, if the input is not a terminal. */
	tcgetattr(STDIN_FILENO, &original);
	while (more && !console->done) {
		set_terminal(&original, true);
		more = edit_line(&editor);
		set_terminal(&original, false);
		run_line(&editor);
	}
	tcsetattr(STDIN_FILENO, TCSANOW, &original);
	rdline_free(editor.rdline);
	console->done = true;
	return 0;
}

static int
run_file_line(char *line, void *arg)
{
	struct console *console = arg;
	char shown[LINE_SIZE];

	if (console->done || loop_is_quitting())
		return 0;
	strlcpy(shown, line, sizeof(shown));
	printf(PROMPT "%s\n", log_make_printable(text_squeeze(shown)));
	return console_execute(console, line);
}

int
prompt_run(struct console *console)
{
	const struct settings *settings = console->settings;
	int ret = 0;

	if (settings->cmdline_file != NULL)
		ret = textfile_for_each_line(settings->cmdline_file, run_file_line, console);
	return ret == 0 && settings->interactive && !console->done ? interact(console) : ret;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "log.h"
#include "option.h"
#include "profile.h"
#include "text.h"
#include "textfile.h"

#define MAX_KEYS 128

enum section {
	SECTION_NONE,
	SECTION_EAL,
	SECTION_DEVICE,
	SECTION_BENCH,
	SECTION_COUNT
};

static const char *const section_names[SECTION_COUNT] = {"", "eal", "device", "bench"};
#define SECTIONS "[eal], [device] or [bench]"

static const enum section section_of_group[GROUP_COUNT] = {
	[GROUP_DEVICE] = SECTION_DEVICE,
	[GROUP_WIRE] = SECTION_DEVICE,
	[GROUP_LOAD] = SECTION_BENCH,
	[GROUP_BENCH] = SECTION_BENCH,
};

struct reader {
	struct settings *settings;
	struct eal_args *eal;
	bool overridden[EAL_TOPICS]; /* By the command line. */
	enum section section;
	const char *seen[MAX_KEYS];
	unsigned int nb_seen;
};

/* "Signal_Every" and "--signal-every" are both signal-every. */
static char *
normalise(char *name)
{
	name = text_unquote(name);
	for (char *c = name; *c != '\0'; c++)
		*c = (char)(*c == '_' ? '-' : tolower((unsigned char)*c));
	return name + strspn(name, "-");
}

static int
enter_section(struct reader *reader, char *line)
{
	size_t last = strlen(line) - 1;

	if (line[last] != ']')
		return log_error(EINVAL, "'%s' lacks its ']'; write " SECTIONS, line);
	line[last] = '\0';
	line = normalise(line + 1);
	for (reader->section = SECTION_EAL; reader->section < SECTION_COUNT; reader->section++)
		if (strcmp(line, section_names[reader->section]) == 0)
			return 0;
	return log_error(EINVAL, "unknown section [%s]; write " SECTIONS, line);
}

static const struct eal_option *
find_eal_option(const char *key)
{
	for (const struct eal_option *option = eal_options; option->name != NULL; option++)
		if (strcmp(key, option->name) == 0 || strcmp(key, option->flag + 1) == 0)
			return option;
	return NULL;
}

static int
refuse_key(enum section section, const char *key)
{
	char keys[512] = "";

	if (section == SECTION_NONE)
		return log_error(EINVAL, "unknown key '%s' outside any section; begin " SECTIONS,
				 key);
	for (const struct app_option *option = app_options; option->name != NULL; option++)
		if (section_of_group[option->group] == section)
			text_append(keys, sizeof(keys), ", ", "%s", option->name);
	if (section == SECTION_EAL)
		for (const struct eal_option *eal = eal_options; eal->name != NULL; eal++)
			if (eal == find_eal_option(eal->name))
				text_append(keys, sizeof(keys), ", ", "%s", eal->name);
	return log_error(EINVAL, "unknown key '%s'; [%s] takes %s", key, section_names[section],
			 keys);
}

static int
admit_key(struct reader *reader, const char *name, enum section home, bool repeats)
{
	if (reader->section != home)
		return log_error(EINVAL, "%s belongs in the section [%s]", name,
				 section_names[home]);
	for (unsigned int i = 0; i < reader->nb_seen; i++)
		if (strcmp(reader->seen[i], name) == 0)
			return repeats ? 0
				       : log_error(EINVAL,
						   "%s is repeated; a key may stand only once",
						   name);
	reader->seen[reader->nb_seen++] = name;
	return 0;
}

static int
set_eal_option(struct reader *reader, const struct eal_option *option, char *value)
{
	bool wanted = true;
	struct text digits;
	uint64_t number;
	char *rest;

	if (option->takes == EAL_SWITCH && lbv_value_switch(value, &wanted) < 0)
		return log_error(EINVAL, "%s cannot be '%s'; give on or off", option->name, value);
	if (value[0] == '\0')
		return log_error(EINVAL, "%s is empty; give what the EAL's %s takes", option->name,
				 option->flag);
	if (option->topic == EAL_MEGABYTES || option->topic == EAL_CHANNELS ||
	    option->topic == EAL_MAIN_LCORE) {
		if (lbv_value_number(value, &number) < 0)
			return log_error(EINVAL, "%s cannot be '%s'; give a whole number%s",
					 option->name, value,
					 option->topic == EAL_MEGABYTES ? " of megabytes" : "");
		/* The EAL reads only plain digits. */
		snprintf(digits.s, sizeof(digits.s), "%" PRIu64, number);
		value = digits.s;
	}
	if (option->topic == EAL_LCORES || option->takes == EAL_VALUES)
		text_squeeze(value);
	if (option->topic == EAL_LCORES && option->flag[1] != 'c' &&
	    value[strspn(value, "0123456789,-@() ")] != '\0')
		return log_error(EINVAL, "%s cannot be '%s'; give CPU numbers, such as 0-3,8",
				 option->name, value);
	if (!wanted || reader->overridden[option->topic])
		return 0;
	if (option->takes != EAL_VALUES)
		return eal_args_add(reader->eal, option, option->takes == EAL_VALUE ? value : NULL);
	for (value = strtok_r(value, " ", &rest); value != NULL; value = strtok_r(NULL, " ", &rest))
		if (eal_args_add(reader->eal, option, value) < 0)
			return -EINVAL;
	return 0;
}

static int
read_line(char *line, void *arg)
{
	struct reader *reader = arg;
	const struct eal_option *eal_option;
	const struct app_option *option;
	char *value = line, *key;

	if (line[0] == '[')
		return enter_section(reader, line);
	key = strsep(&value, "=");
	if (value == NULL)
		return log_error(EINVAL, "'%s' has no value; write KEY = VALUE", key);
	key = normalise(key);
	value = text_unquote(value);

	option = option_find(key, strlen(key));
	if (option != NULL && option->group != GROUP_PROGRAM)
		return admit_key(reader, option->name, section_of_group[option->group],
				 option->join == JOIN_RULES || option->type == OPTION_SWEEP)
			       ?: option_set(option, value, reader->settings);
	eal_option = find_eal_option(key);
	if (eal_option != NULL)
		return admit_key(reader, eal_option->name, SECTION_EAL, false)
			       ?: set_eal_option(reader, eal_option, value);
	return refuse_key(reader->section, key);
}

int
profile_load(const char *path, struct settings *settings, struct eal_args *eal)
{
	struct reader reader = {.settings = settings, .eal = eal};
	bool *overridden = reader.overridden;

	settings->reading = ORIGIN_PROFILE;
	memcpy(overridden, eal->chosen, sizeof(reader.overridden));
	/* The EAL refuses these pairs, so the command line's half wins. */
	overridden[EAL_MAIN_LCORE] |= eal->chosen[EAL_LCORES];
	overridden[EAL_MEGABYTES] |= eal->chosen[EAL_SOCKET_MEM];
	overridden[EAL_SOCKET_MEM] |= eal->chosen[EAL_MEGABYTES] || eal->chosen[EAL_NO_HUGE];
	overridden[EAL_NO_HUGE] |= eal->chosen[EAL_SOCKET_MEM];
	overridden[EAL_NO_PCI] |= eal->chosen[EAL_ALLOW];
	return textfile_for_each_line(path, read_line, &reader);
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "log.h"
#include "text.h"
#include "textfile.h"

#define MAX_FILE_SIZE MIB
#define UTF8_MARK "\xef\xbb\xbf"

/* The file as it was read, and as a string of UTF-8, which is at most half as long again. */
struct contents {
	char raw[MAX_FILE_SIZE + 1];
	char text[2 * MAX_FILE_SIZE];
};

/* Returns the length of the text, or -1. */
static ssize_t
decode(struct contents *contents, size_t size)
{
	char *in = contents->raw, *out = contents->text;
	size_t room = sizeof(contents->text) - 1;
	iconv_t converter;

	if (memcmp(in, "\xff\xfe", 2) != 0 && memcmp(in, "\xfe\xff", 2) != 0) {
		size_t mark = memcmp(in, UTF8_MARK, strlen(UTF8_MARK)) == 0 ? strlen(UTF8_MARK) : 0;

		memcpy(out, in + mark, size - mark);
		return (ssize_t)(size - mark);
	}
	converter = iconv_open("UTF-8", "UTF-16");
	if (converter == (iconv_t)-1)
		return -1;
	iconv(converter, &in, &size, &out, &room);
	iconv_close(converter);
	return size == 0 ? out - contents->text : -1;
}

static int
read_contents(const char *path, struct contents *contents)
{
	FILE *file = fopen(path, "re");
	size_t size = 0;
	int error = errno;

	if (file != NULL) {
		size = fread(contents->raw, 1, sizeof(contents->raw), file);
		error = ferror(file) ? errno : 0;
		fclose(file);
	}
	if (error != 0)
		return log_error(EIO, "cannot read %s: %s", path, strerror(error));
	if (size > MAX_FILE_SIZE)
		return log_error(EIO, "%s is longer than %s; is it the right file?", path,
				 text_from_size(MAX_FILE_SIZE).s);
	size = decode(contents, size);
	if (size != strlen(contents->text))
		return log_error(EIO, "%s is not text; save it as UTF-8", path);
	return 0;
}

static char *
cut_comment(char *line)
{
	const char *word = line; /* Where the latest word starts. */
	char quote = '\0';

	for (char *c = line; *c != '\0'; c++) {
		const bool starts_word = c == word;

		if (c >= word && lbv_value_spaces(c) != 0) {
			word = c + lbv_value_spaces(c);
		} else if (quote != '\0') {
			if (*c == quote)
				quote = '\0';
		} else if ((*c == '"' || *c == '\'') && (starts_word || c[-1] == '=')) {
			quote = *c;
		} else if ((*c == '#' || *c == ';') && (starts_word || strchr("\"']", c[-1]))) {
			*c = '\0';
			break;
		}
	}
	return lbv_value_trim(line);
}

int
textfile_for_each_line(const char *path, int (*handler)(char *line, void *arg), void *arg)
{
	struct contents *contents = calloc(1, sizeof(*contents));
	unsigned int number = 0;
	int ret;

	if (contents == NULL)
		return log_error(ENOMEM, "out of memory");
	ret = read_contents(path, contents);
	for (char *next = contents->text; ret == 0 && *next != '\0';) {
		char *line = next, *end = line + strcspn(line, "\r\n");

		next = end + (*end != '\0') + (strncmp(end, "\r\n", 2) == 0);
		*end = '\0';
		line = cut_comment(line);
		log_set_place(path, ++number);
		if (*line != '\0')
			ret = handler(line, arg);
	}
	log_set_place(NULL, 0);
	free(contents);
	return ret;
}

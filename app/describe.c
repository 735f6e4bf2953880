/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdlib.h>
#include <string.h>

#include "describe.h"

#define LONGEST_CHARACTER 4

/* The bytes of the UTF-8 character at @p text, or 0. Unlike mbrlen(), Jansson needs no locale. */
static size_t
character_length(const char *text)
{
	if ((text[0] & 0x80) == 0)
		return 1;
	for (size_t length = 2; length <= strnlen(text, LONGEST_CHARACTER); length++) {
		json_t *character = json_stringn(text, length);

		if (character != NULL) {
			json_decref(character);
			return length;
		}
	}
	return 0;
}

/* U+0000 to U+001F, and U+007F to U+009F. */
static bool
is_control(const unsigned char *c)
{
	return c[0] < ' ' || c[0] == 0x7f || (c[0] == 0xc2 && c[1] < 0xa0);
}

static char *
replace_bytes(char *text, bool controls_too)
{
	for (char *c = text; *c != '\0';) {
		const size_t length = character_length(c);

		if (length == 0 || (controls_too && is_control((unsigned char *)c)))
			*c++ = '?';
		else
			c += length;
	}
	return text;
}

json_t *
describe_string(const char *text)
{
	char *copy = text != NULL ? strdup(text) : NULL;
	json_t *string = copy != NULL ? json_string(replace_bytes(copy, false)) : json_null();

	free(copy);
	return string;
}

void
describe_put_string(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, describe_string(text));
}

char *
describe_make_printable(char *text)
{
	return replace_bytes(text, true);
}

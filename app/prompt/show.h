/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_PROMPT_SHOW_H
#define APP_PROMPT_SHOW_H

/**
 * @file
 * The topics of describe.h as text.
 */

#include <stdio.h>

#include <telemetry/question.h>

#include "node.h"

/** One line for each key. */
void show_object(FILE *out, json_t *object);

/** One line, as in "MTU: 4096"; none for a value that is NULL or empty. */
void show_labelled(FILE *out, const char *label, json_t *value);

/** A list is printed in full, as a table. Says why if it fails. */
int show_topic(FILE *out, const struct node *node, const struct lbv_topic *topic,
	       struct lbv_question question);

#endif /* APP_PROMPT_SHOW_H */

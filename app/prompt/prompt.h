/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_PROMPT_PROMPT_H
#define APP_PROMPT_PROMPT_H

#include "node.h"

/**
 * Run the commands of --cmdline-file, and then those typed at the prompt if there is one.
 * Otherwise, unless the file quits or a benchmark is to follow, go on until a signal.
 * Returns 1 if the benchmark is to follow, 0 if all is done, or a negative errno.
 */
int prompt_run(const struct node *node, struct settings *settings);

#endif /* APP_PROMPT_PROMPT_H */

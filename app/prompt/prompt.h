/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_PROMPT_PROMPT_H
#define APP_PROMPT_PROMPT_H

#include "console.h"

/** Run the commands of --cmdline-file, and then those typed at the prompt, if it is asked for. */
int prompt_run(struct console *console);

#endif /* APP_PROMPT_PROMPT_H */

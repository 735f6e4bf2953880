/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_PROMPT_TESTPMD_H
#define APP_PROMPT_TESTPMD_H

#include "console.h"

/** Add the commands that testpmd's users type. */
void testpmd_add_commands(struct console *console);

#endif /* APP_PROMPT_TESTPMD_H */

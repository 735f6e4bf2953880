/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_PROMPT_REMOTE_H
#define APP_PROMPT_REMOTE_H

/**
 * @file
 * The commands that lbverbs-ctl sends. They run in the event loop, one at a time, and nothing waits
 * for their senders. For the main lcore.
 */

#include "console.h"

/** Take commands for @p console, if its node has a socket. Says why if it fails. */
int remote_start(struct console *console);
void remote_stop(void);

#endif /* APP_PROMPT_REMOTE_H */

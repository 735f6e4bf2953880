/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_LOOP_H
#define APP_LOOP_H

/**
 * @file
 * The main lcore's event loop: control, signals, the prompt and timers. The generator runs
 * between its turns. Only the main lcore may call these, but for loop_quit().
 */

#include <stdbool.h>

#define LOOP_FOREVER (-1)
#define LOOP_NO_FD (-1) /**< Never readable. */

/** Take over the signals that end the program. Call it before any thread starts. */
int loop_init(void);

/** Call @p handler in each turn in which @p fd is readable or has ended. */
void loop_watch(int fd, void (*handler)(void *arg), void *arg);
void loop_unwatch(int fd);

/** Wait up to @p timeout_ms for events, and handle them. A handler may take turns itself. */
void loop_turn(int timeout_ms);

/** Take turns until @p fd is readable, or give -ETIMEDOUT, or -EINTR when it is time to end. */
int loop_wait_for(int fd, int timeout_ms);

/** Ask the program to end. Safe from any thread. */
void loop_quit(void);

/** Whether a signal or loop_quit() has come. */
bool loop_is_quitting(void);

#endif /* APP_LOOP_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_TEXTFILE_H
#define APP_TEXTFILE_H

/**
 * @file
 * Text files that people write: UTF-8 or, with a byte order mark, UTF-16; with any line ending.
 */

/**
 * Call @p handler for each line that is not blank, trimmed and without its comment, until one
 * fails. A comment runs from a '#' or ';' that starts a word outside quotes. What the handler
 * logs names the file and the line. Returns 0 or a negative errno.
 */
int textfile_for_each_line(const char *path, int (*handler)(char *line, void *arg), void *arg);

#endif /* APP_TEXTFILE_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_EAL_H
#define APP_EAL_H

/**
 * @file
 * Starting the EAL without its page of log, and ending it without leaving files.
 */

#include "eal_args.h"

/** Start the EAL, or say in one line why not. -EINVAL means that the arguments were wrong. */
int eal_start(const struct eal_args *args);

/** The runtime directory goes when the process exits. */
void eal_stop(void);

#endif /* APP_EAL_H */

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

/**
 * Start the EAL, or say in one line why not. -EINVAL means that the arguments were wrong.
 * -EAGAIN comes without a line: it failed with hugepages that nobody had asked for.
 */
int eal_start(const struct eal_args *args);

/** Whether --proc-type primary was given, and secondary processes can attach. */
bool eal_takes_secondaries(void);

/**
 * What the EAL, as it started, said against a --vdev; else where to look. Valid to the next call.
 */
const char *eal_complaint_about(const char *vdev);

/** Run the program anew without them, as the EAL starts only once. Returns only to fail. */
void eal_restart_without_hugepages(char **argv);

/** Say where the runtime directory is, if the EAL's usual one cannot be written. */
void eal_say_runtime_directory(void);

/** The runtime directory goes when the process exits. */
void eal_stop(void);

#endif /* APP_EAL_H */

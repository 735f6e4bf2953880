/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_CHECK_H
#define APP_CHECK_H

#include "eal_args.h"
#include "settings.h"

/**
 * Print what this machine offers or lacks, with the fix for each lack. Needs no EAL.
 * Fails only for a lack that keeps the device from serving clients.
 */
int check_machine(const struct settings *settings, const struct eal_args *eal);

#endif /* APP_CHECK_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_PROFILE_H
#define APP_PROFILE_H

/**
 * @file
 * INI profiles. rte_cfgfile is not used, because it knows no line numbers and passes over
 * mistakes in silence.
 */

#include "eal_args.h"
#include "settings.h"

/**
 * Apply a profile, but for EAL options on topics that @p eal already speaks of.
 * If it fails, it names the file, the line and what is allowed.
 */
int profile_load(const char *path, struct settings *settings, struct eal_args *eal);

#endif /* APP_PROFILE_H */

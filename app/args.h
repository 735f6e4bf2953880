/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_ARGS_H
#define APP_ARGS_H

/**
 * @file
 * The command line: [EAL options] -- [options].
 */

#include "eal_args.h"
#include "settings.h"

/**
 * Fill in @p settings and the zeroed @p eal from the command line and the profile that it names.
 * Says what is wrong if it fails. Call args_free() in either case.
 */
int args_parse(int argc, char **argv, struct settings *settings, struct eal_args *eal);
void args_free(struct settings *settings, struct eal_args *eal);

void args_print_help(void);

#endif /* APP_ARGS_H */

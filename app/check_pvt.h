/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_CHECK_PVT_H
#define APP_CHECK_PVT_H

#include <limits.h>
#include <stdio.h>

#include "eal_args.h"
#include "settings.h"

struct check_input {
	const struct settings *settings;
	const struct eal_args *eal;
};

struct finding {
	char fact[PATH_MAX]; /**< Empty if the check does not apply. */
	const char *fix;     /**< NULL if nothing lacks. */
	char advice[512];    /**< Holds a fix that names something. */
	bool fatal;
};

#define STATE(finding, ...) snprintf((finding)->fact, sizeof((finding)->fact), __VA_ARGS__)
#define ADVISE(finding, ...)                                                  \
	(snprintf((finding)->advice, sizeof((finding)->advice), __VA_ARGS__), \
	 (finding)->fix = (finding)->advice)

/* check_port.c */
void check_address(struct finding *finding, const struct check_input *input);
void check_socket_buffers(struct finding *finding, const struct check_input *input);
void check_forwarding(struct finding *finding, const struct check_input *input);
void check_mlx5(struct finding *finding, const struct check_input *input);

#endif /* APP_CHECK_PVT_H */

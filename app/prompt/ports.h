/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_PROMPT_PORTS_H
#define APP_PROMPT_PORTS_H

/**
 * @file
 * The devices as testpmd's users know ports: port N is device N. For the main lcore.
 * @p only is one device, or NULL for all.
 */

#include <stdio.h>

#include "node.h"

/** The rates are those since the port was last shown or cleared, or the load started. */
void ports_show_stats(FILE *out, const struct node *node, struct lbv_device *only);

/** The engine's ethdev ports are shown with the first device. */
void ports_show_xstats(FILE *out, const struct node *node, struct lbv_device *only);
void ports_show_info(FILE *out, const struct node *node, struct lbv_device *only);

void ports_clear_stats(FILE *out, const struct node *node, struct lbv_device *only);

/** The first device's also clears the ethdev ports' counters. */
void ports_clear_xstats(FILE *out, const struct node *node, struct lbv_device *only);

/** As ports_clear_stats() for all, in silence. */
void ports_clear_all(const struct node *node);

/** Note the counters as the load starts. */
void ports_mark_start(const struct node *node);

/** What each port that was not idle did since then, or since it was cleared. */
void ports_show_summary(FILE *out, const struct node *node);

#endif /* APP_PROMPT_PORTS_H */

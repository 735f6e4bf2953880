/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_RULE_H
#define LBV_RULE_H

/**
 * @file
 * The one reader of the rules of --fail. Thread-safe.
 */

#include <abi/testing.h>

/**
 * Read rules that are separated by ';'. A device's name is not checked.
 * Returns how many there are, which is 1 or more, or a negative errno with lbv_last_error().
 */
int lbv_rules_parse(const char *text, struct lbv_rule rules[LBV_MAX_RULES]);

#endif /* LBV_RULE_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_INJECT_H
#define LBV_INJECT_H

/**
 * @file
 * Making chosen calls and work requests fail, by the rules of `--fail`, such as
 * "verb=ibv_reg_mr,nth=3,errno=ENOMEM" or "wr=write,nth=100,status=RETRY_EXC_ERR".
 * lbverbs.h states the common contract.
 *
 * The rules are the engine's, so any of its devices will do. Each counts from when it is added.
 */

#include <lbv_device.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Check rules, separated by ';', without a device. -EINVAL says what is allowed. */
int lbv_inject_check(const char *rules);

/**
 * Add all of the rules or none. They hold for every call and request that begins afterwards.
 * -EINVAL as lbv_inject_check(), or for an unknown device; -ENOSPC beyond 32 rules.
 */
int lbv_inject_add(struct lbv_device *device, const char *rules);

/** Remove every rule. */
void lbv_inject_clear(struct lbv_device *device);

/**
 * Copy the text of rule number @p index, from 0, and how often it has fired.
 * -ENOENT if there are not so many.
 */
int lbv_inject_get(struct lbv_device *device, unsigned int index, char *text, size_t size,
		   uint64_t *fired);

#ifdef __cplusplus
}
#endif

#endif /* LBV_INJECT_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_LOG_TYPES_H
#define LBV_LOG_TYPES_H

/**
 * @file
 * The library's lines in the EAL's log. doc/dpdk-tools.md says what each type and level has.
 * Thread-safe.
 */

#include <rte_log.h>

extern int lbv_logtype_core; /**< lib.lbverbs */
extern int lbv_logtype_cm;   /**< lib.lbverbs.cm */
extern int lbv_logtype_wire; /**< lib.lbverbs.wire */

/** Log one line, as in LBV_LOG(DEBUG, wire, "..."). Below the level, no argument is evaluated. */
#define LBV_LOG(level, type, ...)                                                  \
	do {                                                                       \
		if (rte_log_can_log(lbv_logtype_##type, RTE_LOG_##level))          \
			lbv_log(RTE_LOG_##level, lbv_logtype_##type, __VA_ARGS__); \
	} while (0)

/** For LBV_LOG(). Control characters become '?'. */
void lbv_log(uint32_t level, int type, const char *format, ...) __rte_format_printf(3, 4)
	__rte_cold;

#endif /* LBV_LOG_TYPES_H */

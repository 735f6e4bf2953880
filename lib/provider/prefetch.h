/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PROVIDER_PREFETCH_H
#define LBV_PROVIDER_PREFETCH_H

/**
 * @file
 * ibv_advise_mr(). The device only checks each range. The caller's thread faults the pages in, so
 * that control never waits for a disk. Thread-safe.
 */

#include "provider.h"

/** Check an SGE, and give its address in this process. Else a negative errno, explained. */
typedef int(lbv_prefetch_locator)(void *pd, uint32_t advice, const struct ibv_sge *sge,
				  uint64_t *addr);

/** As lbv_mr_advise(). Its own refusals go to the provider's explain hook. */
int lbv_provider_prefetch(struct lbv_provider *provider, lbv_prefetch_locator *locate, void *pd,
			  uint32_t advice, uint32_t flags, const struct ibv_sge *sges,
			  uint32_t count);

#endif /* LBV_PROVIDER_PREFETCH_H */

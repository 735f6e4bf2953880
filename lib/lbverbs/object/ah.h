/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_OBJECT_AH_H
#define LBV_OBJECT_AH_H

/**
 * @file
 * Address handles. A request copies the address, so workers never see one.
 */

#include "context.h"

struct lbv_ah {
	struct lbv_object object;
	struct lbv_pd *pd;
	struct lbv_provider_ah provider; /**< A client needs its address. */
};

#endif /* LBV_OBJECT_AH_H */

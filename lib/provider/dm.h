/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PROVIDER_DM_H
#define LBV_PROVIDER_DM_H

/**
 * @file
 * Copies to and from device memory, which lies in the context's arena. Thread-safe. They fail as
 * lbv_dm_copy_to() says, and give the reason to the provider's explain hook.
 */

#include "provider.h"

/** Fixed. */
struct lbv_provider_dm {
	struct lbv_provider *provider;
	char *bytes;
	uint64_t length;
};

int lbv_provider_copy_to_dm(const struct lbv_provider_dm *dm, uint64_t offset, const void *from,
			    size_t length);
int lbv_provider_copy_from_dm(const struct lbv_provider_dm *dm, uint64_t offset, void *to,
			      size_t length);

#endif /* LBV_PROVIDER_DM_H */

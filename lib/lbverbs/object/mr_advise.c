/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Prefetching for on-demand regions. */

#include <inttypes.h>

#include <provider/prefetch.h>

#include "mr.h"

#define REFUSE(device, error, format, ...) \
	lbv_refuse(device, error, "advise MR: lkey %#x " format, __VA_ARGS__)

int
lbv_mr_locate_advised(void *owner, uint32_t advice, const struct ibv_sge *sge, uint64_t *addr)
{
	const struct lbv_pd *pd = owner;
	struct lbv_device *device = pd->object.device;
	LBV_AS_CONTROL(device);
	const uint32_t key = sge->lkey;
	const struct lbv_mkey *mkey = lbv_mkey_find(device, key);

	if (mkey == NULL || lbv_table_entry_key(&mkey->entry) != key)
		return REFUSE(device, ENOENT, "names no region", key);
	if (mkey->is_window)
		return REFUSE(device, EINVAL, "names a window", key);
	if (mkey->pd != pd)
		return REFUSE(device, EPERM, "belongs to another PD", key);
	if ((mkey->access & IBV_ACCESS_ON_DEMAND) == 0)
		return REFUSE(device, EINVAL, "has access %#x, without IBV_ACCESS_ON_DEMAND", key,
			      mkey->access);
	if (advice == IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE &&
	    (mkey->access & IBV_ACCESS_LOCAL_WRITE) == 0)
		return REFUSE(device, EPERM, "has access %#x, without IBV_ACCESS_LOCAL_WRITE", key,
			      mkey->access);
	if (!lbv_range_covers(mkey->iova, mkey->length, sge->addr, sge->length))
		return REFUSE(device, EFAULT,
			      "covers %#" PRIx64 "..%#" PRIx64 ", not %u bytes at %#" PRIx64, key,
			      mkey->iova, mkey->iova + mkey->length, sge->length, sge->addr);
	*addr = mkey->addr + (sge->addr - mkey->iova);
	return 0;
}

int
lbv_mr_advise(struct lbv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
	      const struct ibv_sge *sges, uint32_t count)
{
	return lbv_provider_prefetch(&pd->object.context->provider, lbv_mr_locate_advised, pd,
				     advice, flags, sges, count);
}

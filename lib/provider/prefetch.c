/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "prefetch.h"
#include "provider_pvt.h"

#define REFUSE(provider, error, format, ...) \
	(lbv_provider_explain(provider, 0, "advise MR: " format, ##__VA_ARGS__), -(error))

static bool
fault_in(uint64_t addr, uint32_t length, bool write)
{
	const size_t head = addr % getpagesize();
	void *start = (void *)(uintptr_t)(addr - head);
	int advice = write ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;

	/* Before Linux 5.14, all that can be done is to start reading, and to notice a hole. */
	if (madvise(NULL, 0, advice) < 0)
		advice = MADV_WILLNEED;
	return madvise(start, head + length, advice) == 0;
}

int
lbv_provider_prefetch(struct lbv_provider *provider, lbv_prefetch_locator *locate, void *pd,
		      uint32_t advice, uint32_t flags, const struct ibv_sge *sges, uint32_t count)
{
	const bool write = advice == IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE;

	if (advice > IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
		return REFUSE(provider, EOPNOTSUPP, "advice %u is unknown", advice);
	if ((flags & ~IBV_ADVISE_MR_FLAG_FLUSH) != 0)
		return REFUSE(provider, EINVAL, "flags %#x are unknown", flags);
	if (count == 0)
		return REFUSE(provider, EINVAL, "the list of SGEs is empty");
	for (const struct ibv_sge *sge = sges; sge != &sges[count]; sge++) {
		uint64_t addr;
		int ret = locate(pd, advice, sge, &addr);

		if (ret < 0)
			return ret;
		/* The device uses the program's page tables, so it has each page that is present.
		 */
		if (advice == IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT || sge->length == 0)
			continue;
		if (!fault_in(addr, sge->length, write) && (flags & IBV_ADVISE_MR_FLAG_FLUSH) != 0)
			return REFUSE(provider, EFAULT,
				      "not all of the %u bytes at %#" PRIx64 " are mapped and %s",
				      sge->length, addr, write ? "writable" : "readable");
	}
	return 0;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include <abi/range.h>

#include "dm.h"
#include "provider_pvt.h"

/* ConnectX moves only whole words, and rdma-core's tests ask the same of every device. */
#define WORD 4

static int
check_copy(const struct lbv_provider_dm *dm, uint64_t offset, size_t length)
{
	if (!lbv_range_covers(0, dm->length, offset, length)) {
		lbv_provider_explain(dm->provider, 0,
				     "copy device memory: %zu bytes at offset %" PRIu64
				     " end past its %" PRIu64,
				     length, offset, dm->length);
		return -EFAULT;
	}
	if ((offset | length) % WORD != 0) {
		lbv_provider_explain(dm->provider, 0,
				     "copy device memory: the length %zu and the offset %" PRIu64
				     " must be multiples of %d",
				     length, offset, WORD);
		return -EINVAL;
	}
	return 0;
}

int
lbv_provider_copy_to_dm(const struct lbv_provider_dm *dm, uint64_t offset, const void *from,
			size_t length)
{
	int ret = check_copy(dm, offset, length);

	if (ret == 0 && length != 0)
		memcpy(&dm->bytes[offset], from, length);
	return ret;
}

int
lbv_provider_copy_from_dm(const struct lbv_provider_dm *dm, uint64_t offset, void *to,
			  size_t length)
{
	int ret = check_copy(dm, offset, length);

	if (ret == 0 && length != 0)
		memcpy(to, &dm->bytes[offset], length);
	return ret;
}

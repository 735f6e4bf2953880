/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <string.h>

#include <seccomp.h>

#include "kernel.h"

static void
refuse_advice(scmp_filter_ctx filter, int advice)
{
	assert_int_equal(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(madvise), 1,
					  SCMP_A2_32(SCMP_CMP_EQ, advice)),
			 0);
}

void
imitate_kernel(int argc, char **argv)
{
	scmp_filter_ctx filter;

	if (argc < 2 || strcmp(argv[1], "this") == 0)
		return;
	filter = seccomp_init(SCMP_ACT_ALLOW);
	assert_int_equal(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOTTY), SCMP_SYS(ioctl), 0), 0);
	if (strcmp(argv[1], "5.4") == 0) {
		refuse_advice(filter, MADV_POPULATE_READ);
		refuse_advice(filter, MADV_POPULATE_WRITE);
	}
	assert_int_equal(seccomp_load(filter), 0);
	seccomp_release(filter);
}

bool
kernel_can_fault_in(void)
{
	return madvise(NULL, 0, MADV_POPULATE_READ) == 0;
}

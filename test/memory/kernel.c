/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <seccomp.h>

#include "kernel.h"

static void
refuse_advice(scmp_filter_ctx filter, int advice)
{
	assert_int_equal(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(madvise), 1,
					  SCMP_A2_32(SCMP_CMP_EQ, advice)),
			 0);
}

static void
refuse_requests(scmp_filter_ctx filter, unsigned int type)
{
	assert_int_equal(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOTTY), SCMP_SYS(ioctl), 1,
					  SCMP_A1_32(SCMP_CMP_MASKED_EQ, _IO(_IOC_TYPEMASK, 0),
						     _IO(type, 0))),
			 0);
}

void
imitate_kernel(int argc, char **argv)
{
	scmp_filter_ctx filter;

	if (argc < 2 || strcmp(argv[1], "this") == 0)
		return;
	filter = seccomp_init(SCMP_ACT_ALLOW);
	assert_int_equal(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(userfaultfd), 1,
					  SCMP_A0_32(SCMP_CMP_MASKED_EQ, UFFD_USER_MODE_ONLY, 0)),
			 0);
	refuse_requests(filter, 'f');
	if (strcmp(argv[1], "5.4") == 0) {
		refuse_requests(filter, UFFDIO);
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

bool
kernel_can_freeze(int flags)
{
	/* UFFD_FEATURE_WP_HUGETLBFS_SHMEM of Linux 5.19, which older headers lack. */
	const uint64_t protects_shared = 1 << 12;
	struct uffdio_api api = {.api = UFFD_API};
	int fd = (int)syscall(SYS_userfaultfd, flags);
	bool can = ioctl(fd, UFFDIO_API, &api) == 0 && (api.features & protects_shared) != 0;

	close(fd);
	return can;
}

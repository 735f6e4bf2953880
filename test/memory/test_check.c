/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The range check, without --map-memory. */

#include <stdlib.h>

#include <rte_common.h>

#include <ibverbs/memory/guard.h>

#include "kernel.h"

/* Small and large ranges are checked in different ways. */
static const size_t page_counts[] = {3, 4096};

static int
try_range(const void *addr, size_t length, unsigned int access)
{
	struct lbv_registration reg;
	int ret = lbv_registration_begin(&reg, (void *)(uintptr_t)addr, length, access);

	if (ret == 0) {
		assert_int_equal(reg.mapped_length, 0);
		lbv_registration_end(&reg);
	}
	return ret;
}

static void
test_ordinary_memory_is_accepted(void **state __rte_unused)
{
	static char in_bss[16];
	char *on_heap = malloc(100);
	char on_stack[100] = "";

	assert_int_equal(try_range(in_bss, sizeof(in_bss), IBV_ACCESS_LOCAL_WRITE), 0);
	assert_int_equal(try_range(on_heap, 100, IBV_ACCESS_LOCAL_WRITE), 0);
	assert_int_equal(try_range(on_stack, sizeof(on_stack), IBV_ACCESS_LOCAL_WRITE), 0);
	assert_int_equal(try_range("constant", 8, IBV_ACCESS_REMOTE_READ), 0);
	assert_int_equal(try_range(NULL, 0, IBV_ACCESS_LOCAL_WRITE), 0);
	assert_int_equal(lbv_registration_file(), -ENOENT);
	free(on_heap);
}

static void
test_impossible_ranges_are_refused(void **state __rte_unused)
{
	assert_int_equal(try_range(NULL, 1, 0), -EFAULT);
	assert_int_equal(try_range(NULL, (size_t)1 << 62, 0), -EFAULT);
	assert_int_equal(try_range((void *)((uintptr_t)1 << 63), 8, 0), -EFAULT);
	assert_int_equal(try_range(page_counts, SIZE_MAX, 0), -EINVAL);
	assert_int_equal(try_range((void *)(UINTPTR_MAX - 8), 4, 0), -EINVAL);
}

static void
check_around_bad_page(size_t count, size_t bad)
{
	static const unsigned int writes[] = {IBV_ACCESS_LOCAL_WRITE, IBV_ACCESS_REMOTE_WRITE,
					      IBV_ACCESS_REMOTE_ATOMIC, IBV_ACCESS_MW_BIND};
	uint8_t *pages = map_pages(count);
	uint8_t *page = pages + bad * PAGE;

	assert_int_equal(mprotect(page, PAGE, PROT_READ), 0);
	assert_int_equal(try_range(pages, count * PAGE, IBV_ACCESS_REMOTE_READ), 0);
	for (size_t i = 0; i < RTE_DIM(writes); i++)
		assert_int_equal(try_range(pages, count * PAGE, writes[i]), -EFAULT);

	assert_int_equal(mprotect(page, PAGE, PROT_NONE), 0);
	assert_int_equal(try_range(pages, count * PAGE, 0), -EFAULT);

	assert_int_equal(munmap(page, PAGE), 0);
	assert_int_equal(try_range(pages, count * PAGE, 0), -EFAULT);
	assert_int_equal(try_range(pages, bad * PAGE, IBV_ACCESS_LOCAL_WRITE), 0);
	assert_int_equal(try_range(pages, bad * PAGE + 1, 0), -EFAULT);
	assert_int_equal(try_range(page + PAGE, (count - bad - 1) * PAGE, 0), 0);
	assert_int_equal(try_range(page + PAGE - 1, (count - bad - 1) * PAGE + 1, 0), -EFAULT);
	unmap_pages(pages, count);
}

static void
test_one_bad_page_is_found_anywhere(void **state __rte_unused)
{
	for (size_t i = 0; i < RTE_DIM(page_counts); i++) {
		check_around_bad_page(page_counts[i], 0);
		check_around_bad_page(page_counts[i], page_counts[i] / 2);
		check_around_bad_page(page_counts[i], page_counts[i] - 1);
	}
}

static void
test_pages_past_the_end_of_a_file(void **state __rte_unused)
{
	for (size_t i = 0; i < RTE_DIM(page_counts); i++) {
		size_t size = page_counts[i] * PAGE;
		int fd = memfd_create("short", 0);
		void *pages = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);

		assert_int_equal(ftruncate(fd, (off_t)(size - PAGE)), 0);
		assert_int_equal(try_range(pages, size - PAGE, 0), 0);
		assert_int_equal(try_range(pages, size, 0), kernel_can_fault_in() ? -EFAULT : 0);
		munmap(pages, size);
		close(fd);
	}
}

static void
test_a_large_range_stays_sparse(void **state __rte_unused)
{
	size_t count = ((size_t)1 << 30) / PAGE;
	uint8_t *pages = map_pages(count);
	unsigned char resident = 1;

	assert_int_equal(try_range(pages, count * PAGE, IBV_ACCESS_LOCAL_WRITE), 0);
	assert_int_equal(mincore(pages + count / 2 * PAGE, PAGE, &resident), 0);
	assert_int_equal(resident, 0);
	unmap_pages(pages, count);
}

static void
test_guard_pages_fit_any_address_space(void **state __rte_unused)
{
	static const unsigned int widths[] = {39, 42, 47, 48};
	static const uintptr_t page_sizes[] = {4 << 10, 16 << 10, 64 << 10};

	for (size_t i = 0; i < RTE_DIM(widths) * RTE_DIM(page_sizes); i++) {
		uintptr_t end = RTE_BIT64(widths[i / RTE_DIM(page_sizes)]);
		uintptr_t page = page_sizes[i % RTE_DIM(page_sizes)];
		uintptr_t stack = end - 123456789;

		assert_int_equal(lbv_guard_address(stack, page, 0), end / 4);
		assert_int_equal(lbv_guard_address(stack, page, UINT64_MAX), end / 2 - page);
	}
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_ordinary_memory_is_accepted),
		cmocka_unit_test(test_impossible_ranges_are_refused),
		cmocka_unit_test(test_one_bad_page_is_found_anywhere),
		cmocka_unit_test(test_pages_past_the_end_of_a_file),
		cmocka_unit_test(test_a_large_range_stays_sparse),
		cmocka_unit_test(test_guard_pages_fit_any_address_space),
	};

	unsetenv("LBVERBS_MAP_MEMORY");
	imitate_kernel(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL);
}

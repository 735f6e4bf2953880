/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* --map-memory. The tests play the device by reading and writing the file. */

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <ibverbs/memory/move.h>

#include "kernel.h"

#define THREADS 3

static struct lbv_registration
begin(void *addr, size_t length)
{
	struct lbv_registration reg;

	assert_int_equal(lbv_registration_begin(&reg, addr, length, IBV_ACCESS_LOCAL_WRITE), 0);
	return reg;
}

static void
assert_run(const struct lbv_registration *reg, const uint8_t *start, size_t pages)
{
	assert_int_equal(reg->mapped_length, pages * PAGE);
	assert_int_equal(reg->mapped_addr, (uintptr_t)start);
}

static size_t
pages_on_file(void)
{
	struct stat status;

	assert_int_equal(fstat(lbv_registration_file(), &status), 0);
	return status.st_blocks * 512 / PAGE;
}

static void
device_writes(const uint8_t *addr, uint8_t value)
{
	assert_int_equal(pwrite(lbv_registration_file(), &value, 1, (off_t)addr), 1);
}

static uint8_t
device_reads(const uint8_t *addr)
{
	uint8_t value = 0;

	assert_int_equal(pread(lbv_registration_file(), &value, 1, (off_t)addr), 1);
	return value;
}

static uint8_t *
map_filled(size_t count, uint8_t value)
{
	return memset(map_pages(count), value, count * PAGE);
}

static bool
is_filled(const uint8_t *pages, size_t count, uint8_t value)
{
	return pages[0] == value && memcmp(pages, pages + 1, count * PAGE - 1) == 0;
}

static void
replace(uint8_t *pages, size_t count, int sharing)
{
	assert_ptr_equal(mmap(pages, count * PAGE, PROT_READ | PROT_WRITE,
			      sharing | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
			 pages);
}

static int
expect_empty_file(void **state __rte_unused)
{
	return pages_on_file() == 0 ? 0 : -1;
}

static void
test_the_file_cannot_shrink(void **state __rte_unused)
{
	assert_int_equal(ftruncate(lbv_registration_file(), 0), -1);
	assert_int_equal(errno, EPERM);
}

static void
test_whole_pages_move_and_come_back(void **state __rte_unused)
{
	uint8_t *pages = map_filled(6, 1);
	struct lbv_registration reg = begin(pages + 1, 6 * PAGE - 2);

	assert_run(&reg, pages + PAGE, 4);
	assert_int_equal(pages_on_file(), 4);
	assert_true(is_filled(pages, 6, 1));
	memset(pages, 2, 6 * PAGE);
	assert_int_equal(device_reads(pages + PAGE), 2);
	device_writes(pages + 5 * PAGE - 1, 3);
	lbv_registration_end(&reg);
	assert_true(is_filled(pages, 4, 2));
	assert_int_equal(pages[5 * PAGE - 1], 3);

	/* Only private pages read as zeros after this. */
	assert_int_equal(madvise(pages, 6 * PAGE, MADV_DONTNEED), 0);
	assert_true(is_filled(pages, 6, 0));
	unmap_pages(pages, 6);
}

static void
test_shared_pages_stay_and_the_longest_run_is_told(void **state __rte_unused)
{
	uint8_t *pages = map_filled(9, 1);
	struct lbv_registration reg;

	replace(pages + 2 * PAGE, 1, MAP_SHARED);
	replace(pages + 7 * PAGE, 1, MAP_SHARED);
	reg = begin(pages, 9 * PAGE);
	assert_run(&reg, pages + 3 * PAGE, 4);
	assert_int_equal(pages_on_file(), 7);
	lbv_registration_end(&reg);
	unmap_pages(pages, 9);
}

static void
test_pages_stay_until_the_last_registration_ends(void **state __rte_unused)
{
	uint8_t *pages = map_filled(6, 1);
	struct lbv_registration low = begin(pages, 4 * PAGE);
	struct lbv_registration high = begin(pages + 2 * PAGE, 4 * PAGE);
	struct lbv_registration field = begin(pages + 5 * PAGE + 8, 8);

	assert_run(&high, pages + 2 * PAGE, 4);
	lbv_registration_end(&low);
	assert_int_equal(pages_on_file(), 4);
	device_writes(pages + 2 * PAGE, 2);
	assert_int_equal(pages[2 * PAGE], 2);
	lbv_registration_end(&high);
	assert_int_equal(pages_on_file(), 1);
	lbv_registration_end(&field);
	assert_true(is_filled(pages + 3 * PAGE, 3, 1));
	unmap_pages(pages, 6);
}

static void
test_a_page_that_the_device_may_be_writing_stays(void **state __rte_unused)
{
	uint8_t *pages = map_filled(5, 1);
	struct lbv_registration field = begin(pages + PAGE + 8, 8);
	struct lbv_registration all = begin(pages, 5 * PAGE);

	assert_run(&all, pages + 2 * PAGE, 3);
	assert_int_equal(pages_on_file(), 4);
	lbv_registration_end(&field);
	lbv_registration_end(&all);
	unmap_pages(pages, 5);
}

static void
test_replaced_and_unmapped_pages_are_left_alone(void **state __rte_unused)
{
	uint8_t *pages = map_filled(4, 1);
	struct lbv_registration stale = begin(pages, 4 * PAGE);
	struct lbv_registration fresh;
	unsigned char resident;

	replace(pages, 2, MAP_PRIVATE);
	memset(pages, 2, 2 * PAGE);
	fresh = begin(pages, 3 * PAGE);
	assert_run(&fresh, pages + 2 * PAGE, 1);
	assert_int_equal(munmap(pages + 3 * PAGE, PAGE), 0);
	lbv_registration_end(&stale);
	assert_int_equal(mincore(pages + 3 * PAGE, PAGE, &resident), -1);
	lbv_registration_end(&fresh);
	assert_true(is_filled(pages, 2, 2));
	assert_true(is_filled(pages + 2 * PAGE, 1, 1));
	unmap_pages(pages, 4);
}

static void
test_remapped_pages_keep_their_contents(void **state __rte_unused)
{
	uint8_t *pages = map_filled(3, 1);
	uint8_t *elsewhere = map_pages(3);
	struct lbv_registration reg = begin(pages, 3 * PAGE);

	assert_ptr_equal(
		mremap(pages, 3 * PAGE, 3 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere),
		elsewhere);
	lbv_registration_end(&reg);
	assert_true(is_filled(elsewhere, 3, 1));
	unmap_pages(elsewhere, 3);
	unmap_pages(pages, 3);
}

static void
test_protection_comes_back_with_the_pages(void **state __rte_unused)
{
	uint8_t *pages = map_filled(2, 1);
	struct lbv_registration reg = begin(pages, 2 * PAGE);

	assert_int_equal(mprotect(pages, PAGE, PROT_READ), 0);
	lbv_registration_end(&reg);
	assert_true(is_filled(pages, 2, 1));
	assert_int_equal(lbv_registration_begin(&reg, pages, 1, IBV_ACCESS_LOCAL_WRITE), -EFAULT);
	unmap_pages(pages, 2);
}

static size_t
resident_pages(uint8_t *pages, size_t count)
{
	unsigned char *resident = malloc(count);
	size_t sum = 0;

	assert_int_equal(mincore(pages, count * PAGE, resident), 0);
	for (size_t i = 0; i < count; i++)
		sum += resident[i] & 1;
	free(resident);
	return sum;
}

static void
test_untouched_pages_stay_untouched(void **state __rte_unused)
{
	const size_t count = 256 * MIB / PAGE, touched[] = {0, 1, 255, 256, 700, count - 1};
	/* Transparent huge pages may make each touch count for many. */
	const size_t most = count / 16;
	uint8_t *pages = map_pages(count), *middle = pages + count / 2 * PAGE;
	struct lbv_registration reg;

	for (size_t i = 0; i < RTE_DIM(touched); i++)
		memset(pages + touched[i] * PAGE, (int)i + 1, PAGE);
	device_writes(middle + PAGE, 9); /* As a move back that failed would leave it. */
	reg = begin(pages, count * PAGE);
	assert_run(&reg, pages, count);
	assert_in_range(pages_on_file(), RTE_DIM(touched), most);
	device_writes(middle, 7);
	lbv_registration_end(&reg);
	assert_in_range(resident_pages(pages, count), RTE_DIM(touched), most);
	for (size_t i = 0; i < RTE_DIM(touched); i++)
		assert_true(is_filled(pages + touched[i] * PAGE, 1, i + 1));
	assert_true(middle[0] == 7 && middle[PAGE] == 0 && pages[2 * PAGE] == 0);
	unmap_pages(pages, count);
}

/* Its id stands where a file's inode does, and may equal that of the file of pages. */
static void
test_a_system_v_segment_is_not_taken_for_the_file(void **state __rte_unused)
{
	const int id = shmget(IPC_PRIVATE, PAGE, 0600);
	uint8_t *segment = shmat(id, NULL, 0);
	const struct lbv_page_file file = {.inode = id};
	const struct lbv_mapping mapping = {{(uintptr_t)segment, (uintptr_t)segment + PAGE},
					    .inode = id};

	assert_int_equal(shmctl(id, IPC_RMID, NULL), 0);
	assert_false(lbv_page_file_backs(&file, &mapping));
	assert_int_equal(shmdt(segment), 0);
	assert_true(lbv_page_file_backs(&file, &mapping));
}

/* cmocka's assertions do not work in a child, which tells its verdict by its status. */
static bool
child_is_on_its_own(uint8_t *pages, const struct lbv_registration *inherited)
{
	struct lbv_registration own;
	bool good = is_filled(pages, 64, 1);

	memset(pages, 3, 64 * PAGE);
	good = good && lbv_registration_begin(&own, pages, 64 * PAGE, 0) == 0;
	lbv_registration_end(inherited);
	return good && own.mapped_length == 64 * PAGE && pages_on_file() == 64 &&
	       is_filled(pages, 64, 3);
}

static void
test_a_forked_child_has_its_own_copy(void **state __rte_unused)
{
	uint8_t *pages = map_filled(64, 1);
	struct lbv_registration reg = begin(pages, 64 * PAGE);
	pid_t child = fork();
	int status = -1;

	if (child == 0)
		_exit(child_is_on_its_own(pages, &reg) ? 0 : 1);
	memset(pages, 2, 64 * PAGE);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	assert_true(is_filled(pages, 64, 2));
	assert_int_equal(device_reads(pages), 2);
	lbv_registration_end(&reg);
	unmap_pages(pages, 64);
}

static void
test_a_limit_on_file_size_turns_moving_off(void **state __rte_unused)
{
	const struct rlimit limit = {1 << 30, 1 << 30};
	uint8_t *pages = map_pages(1);
	pid_t child = fork();
	struct lbv_registration reg;
	int status = -1;

	if (child == 0)
		_exit(setrlimit(RLIMIT_FSIZE, &limit) != 0 || lbv_registration_file() != -EFBIG ||
		      lbv_registration_begin(&reg, pages, PAGE, 0) != 0 || reg.mapped_length != 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	unmap_pages(pages, 1);
}

static void
test_moves_stop_at_the_budget_and_start_again(void **state __rte_unused)
{

	uint8_t *pages = map_pages(3 + LBV_MAPPING_BUDGET);
	uint8_t *ballast = pages + 3 * PAGE;
	struct lbv_registration first = begin(pages, PAGE);
	struct lbv_registration reg;
	size_t moves = 0;

	/* The mappings are counted when the moves that the last count allowed are used up. */
	for (size_t i = 0; i < LBV_MAPPING_BUDGET; i += 2)
		assert_int_equal(mprotect(ballast + i * PAGE, PAGE, PROT_READ), 0);
	do {
		reg = begin(pages + 2 * PAGE, PAGE);
		lbv_registration_end(&reg);
		assert_in_range(++moves, 1, LBV_MAPPING_BUDGET / 2);
	} while (reg.mapped_length != 0);

	replace(ballast, LBV_MAPPING_BUDGET, MAP_PRIVATE);
	lbv_registration_end(&first);
	reg = begin(pages, PAGE);
	assert_run(&reg, pages, 1);
	lbv_registration_end(&reg);
	unmap_pages(pages, 3 + LBV_MAPPING_BUDGET);
}

static void *
mapped_length_of(void *buffer)
{
	struct lbv_registration reg = begin(buffer, 4 * PAGE);

	lbv_registration_end(&reg);
	return (void *)reg.mapped_length;
}

/* Register four pages of this thread's stack, here and from another thread. */
static void *
register_own_stack(void *arg __rte_unused)
{
	void *buffer = alloca(4 * PAGE);
	pthread_t thread;
	void *length;

	pthread_create(&thread, NULL, mapped_length_of, buffer);
	pthread_join(thread, &length);
	return length != NULL ? length : mapped_length_of(buffer);
}

static void
test_stacks_stay(void **state __rte_unused)
{
	pthread_t thread;
	void *length;

	assert_null(register_own_stack(NULL));
	pthread_create(&thread, NULL, register_own_stack, NULL);
	pthread_join(thread, &length);
	assert_null(length);
}

/* Gives the pages if they always read as they should. */
static void *
register_at_random(void *pages)
{
	static unsigned int seeds;
	unsigned int seed = __atomic_add_fetch(&seeds, 1, __ATOMIC_RELAXED);

	for (int round = 0; round < 300; round++) {
		size_t offset = rand_r(&seed) % (8 * PAGE);
		struct lbv_registration reg =
			begin((uint8_t *)pages + offset, 1 + rand_r(&seed) % (8 * PAGE));
		bool good = reg.mapped_length == 0 || device_reads((uint8_t *)reg.mapped_addr) == 1;

		lbv_registration_end(&reg);
		if (!good || !is_filled(pages, 16, 1))
			return NULL;
	}
	return pages;
}

static void
test_threads_read_the_same_while_pages_move(void **state __rte_unused)
{
	uint8_t *pages = map_filled(16, 1);
	pthread_t threads[THREADS];
	void *results[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, register_at_random, pages);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], &results[i]);
	for (int i = 0; i < THREADS; i++)
		assert_non_null(results[i]);
	unmap_pages(pages, 16);
}

/* A thread that counts up in each page in turn, by a store or through a system call. */
struct writer {
	uint8_t *pages;
	size_t count;
	bool in_kernel;
	bool stop;	 /* The test's; relaxed. */
	uint64_t stores; /* The thread's; relaxed. */
};

/* The first pass comes to untouched pages, and is slow so that it meets many moves. */
static void *
keep_counting(void *arg)
{
	struct writer *writer = arg;
	int ends[2];

	REQUIRE(pipe(ends) == 0);
	for (uint64_t n = 0; !__atomic_load_n(&writer->stop, __ATOMIC_RELAXED); n++) {
		volatile uint64_t *word = (void *)(writer->pages + n % writer->count * PAGE);
		uint64_t next = (n < writer->count ? 0 : *word) + 1;

		if (writer->in_kernel) {
			REQUIRE(write(ends[1], &next, sizeof(next)) == sizeof(next));
			REQUIRE(read(ends[0], (void *)word, sizeof(next)) == sizeof(next));
		} else {
			*word = next;
		}
		if (n < writer->count)
			usleep(10);
		__atomic_store_n(&writer->stores, n + 1, __ATOMIC_RELAXED);
	}
	close(ends[0]);
	close(ends[1]);
	return NULL;
}

static void
move_under_a_writer(bool in_kernel)
{
	const size_t count = 8 * MIB / PAGE;
	struct writer writer = {map_pages(count), count, in_kernel};
	uint64_t sum = 0, since_ns = 0;
	pthread_t thread;

	madvise(writer.pages, count * PAGE, MADV_NOHUGEPAGE);
	pthread_create(&thread, NULL, keep_counting, &writer);
	for (int moves = 0; moves < 10;) {
		struct lbv_registration reg = begin(writer.pages, count * PAGE);

		assert_run(&reg, writer.pages, count);
		keep_waiting(&since_ns);
		lbv_registration_end(&reg);
		keep_waiting(&since_ns);
		moves += __atomic_load_n(&writer.stores, __ATOMIC_RELAXED) > count;
	}
	__atomic_store_n(&writer.stop, true, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
	for (size_t i = 0; i < count; i++)
		sum += *(uint64_t *)(writer.pages + i * PAGE);
	assert_int_equal(sum, writer.stores);
	unmap_pages(writer.pages, count);
}

static void
test_another_threads_stores_are_kept(void **state __rte_unused)
{
	move_under_a_writer(false);
}

static void
test_another_threads_system_calls_wait(void **state __rte_unused)
{
	move_under_a_writer(true);
}

TEST(test_no_page_moves_while_a_region_is_paged_on_demand)
{
	uint8_t *pages = map_filled(2, 1);
	struct lbv_registration earlier = begin(pages, PAGE), later, paged[2];

	assert_int_equal(lbv_registration_begin(&paged[0], NULL, SIZE_MAX, IBV_ACCESS_ON_DEMAND),
			 0);
	assert_int_equal(lbv_registration_begin(&paged[1], pages, 2 * PAGE, IBV_ACCESS_ON_DEMAND),
			 0);
	later = begin(pages + PAGE, PAGE);
	assert_int_equal(paged[1].mapped_length + later.mapped_length, 0);
	lbv_registration_end(&later);
	lbv_registration_end(&earlier);
	lbv_registration_end(&paged[1]);
	assert_int_equal(pages_on_file(), 1);
	lbv_registration_end(&paged[0]);
	assert_int_equal(pages_on_file(), 0);
	assert_true(is_filled(pages, 2, 1));

	later = begin(pages, 2 * PAGE);
	assert_run(&later, pages, 2);
	lbv_registration_end(&later);
	unmap_pages(pages, 2);
}

#define MOVE_TEST(name) cmocka_unit_test_teardown(name, expect_empty_file)

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		MOVE_TEST(test_the_file_cannot_shrink),
		MOVE_TEST(test_whole_pages_move_and_come_back),
		MOVE_TEST(test_shared_pages_stay_and_the_longest_run_is_told),
		MOVE_TEST(test_pages_stay_until_the_last_registration_ends),
		MOVE_TEST(test_a_page_that_the_device_may_be_writing_stays),
		MOVE_TEST(test_no_page_moves_while_a_region_is_paged_on_demand),
		MOVE_TEST(test_replaced_and_unmapped_pages_are_left_alone),
		MOVE_TEST(test_remapped_pages_keep_their_contents),
		MOVE_TEST(test_protection_comes_back_with_the_pages),
		MOVE_TEST(test_untouched_pages_stay_untouched),
		MOVE_TEST(test_a_system_v_segment_is_not_taken_for_the_file),
		MOVE_TEST(test_a_forked_child_has_its_own_copy),
		MOVE_TEST(test_a_limit_on_file_size_turns_moving_off),
	};
	/* Pages move back in another way once the process has had a second thread. */
	const struct CMUnitTest threaded_tests[] = {
		MOVE_TEST(test_stacks_stay),
		MOVE_TEST(test_threads_read_the_same_while_pages_move),
		MOVE_TEST(test_moves_stop_at_the_budget_and_start_again),
	};
	/* These promises are made only where the kernel gives a userfaultfd of that kind. */
	const struct CMUnitTest stores[] = {MOVE_TEST(test_another_threads_stores_are_kept)};
	const struct CMUnitTest calls[] = {MOVE_TEST(test_another_threads_system_calls_wait)};
	int failed;

	setenv("LBVERBS_MAP_MEMORY", "1", 1);
	imitate_kernel(argc, argv);
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	failed += cmocka_run_group_tests(threaded_tests, NULL, NULL);
	if (kernel_can_freeze(UFFD_USER_MODE_ONLY))
		failed += cmocka_run_group_tests(stores, NULL, NULL);
	if (kernel_can_freeze(0))
		failed += cmocka_run_group_tests(calls, NULL, NULL);
	return failed + cmocka_run_group_tests(tests, NULL, NULL);
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "common.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>

/* Knuth's 64-bit linear congruential generator; only its high half is any good. */
uint32_t
rig_random(uint64_t *seed, uint32_t bound)
{
	*seed = *seed * 6364136223846793005 + 1442695040888963407;
	return (*seed >> 32) * bound >> 32;
}

/* No two words of a message are alike, so a misplaced packet shows. */
static uint64_t
pattern_word(uint64_t seed, size_t offset)
{
	const uint64_t word = (seed * 0xd1342543de82ef95 + offset + 1) * 0x9e3779b97f4a7c15;

	return word ^ word >> 32;
}

void
rig_fill(void *memory, size_t length, uint64_t seed)
{
	size_t whole = RTE_ALIGN_FLOOR(length, sizeof(uint64_t));
	uint64_t word;

	for (size_t offset = 0; offset < whole; offset += sizeof(word)) {
		word = pattern_word(seed, offset);
		memcpy(RTE_PTR_ADD(memory, offset), &word, sizeof(word));
	}
	word = pattern_word(seed, whole);
	memcpy(RTE_PTR_ADD(memory, whole), &word, length - whole);
}

bool
rig_is_filled(const void *memory, size_t length, uint64_t seed)
{
	size_t whole = RTE_ALIGN_FLOOR(length, sizeof(uint64_t));
	uint64_t word;

	for (size_t offset = 0; offset < whole; offset += sizeof(word)) {
		memcpy(&word, RTE_PTR_ADD(memory, offset), sizeof(word));
		if (word != pattern_word(seed, offset))
			return false;
	}
	word = pattern_word(seed, whole);
	return memcmp(RTE_PTR_ADD(memory, whole), &word, length - whole) == 0;
}

bool
is_readable(int fd, int timeout_ms)
{
	struct pollfd wanted = {.fd = fd, .events = POLLIN};

	return poll(&wanted, 1, timeout_ms) == 1;
}

void
set_nonblocking(int fd)
{
	REQUIRE(fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK) == 0);
}

uint64_t
clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

bool
may_keep_waiting(uint64_t *since_ns)
{
	const uint64_t now = clock_ns(CLOCK_MONOTONIC);

	if (*since_ns == 0)
		*since_ns = now;
	usleep(1);
	return (now - *since_ns) / 1000000 <= DEADLINE_MS;
}

/* A read-only page lies on each side. An inaccessible one would look like a stack's guard. */
uint8_t *
map_pages(size_t count)
{
	uint8_t *fence = mmap(NULL, (count + 2) * PAGE, PROT_READ,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	REQUIRE(fence != MAP_FAILED);
	REQUIRE(mprotect(fence + PAGE, count * PAGE, PROT_READ | PROT_WRITE) == 0);
	return fence + PAGE;
}

void
unmap_pages(uint8_t *pages, size_t count)
{
	REQUIRE(munmap(pages - PAGE, (count + 2) * PAGE) == 0);
}

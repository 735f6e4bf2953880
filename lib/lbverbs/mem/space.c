/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <rte_common.h>

#include "counters.h"
#include "space.h"

/* No region has a byte here. An implicit one has a byte at 0. */
#define NO_ADDRESS UINT64_MAX

static struct iovec
remote_vector(uint64_t addr, size_t length)
{
	return (struct iovec){(void *)(uintptr_t)addr, length};
}

/* The bytes of a piece that go before its tail. One no longer than a tail is not split. */
static size_t
body_length(const struct lbv_piece *piece)
{
	return piece->tail_last && piece->length > LBV_TAIL_SIZE ? piece->length - LBV_TAIL_SIZE
								 : piece->length;
}

int
lbv_space_probe(const struct lbv_space *space, uint64_t token)
{
	uint64_t seen = ~token;
	const struct iovec local = {&seen, sizeof(seen)};
	const struct iovec remote =
		remote_vector(space->guard + LBV_GUARD_TOKEN_OFFSET, sizeof(seen));

	if (space->pid <= 0 || process_vm_readv(space->pid, &local, 1, &remote, 1, 0) < 0)
		return -EPERM;
	return seen == token ? 0 : -EPERM;
}

int
lbv_space_open_own(struct lbv_space *space)
{
	/* Only the kernel touches it. */
	static uint64_t guard[2];

	if (space->guard != 0)
		return 0;
	space->pid = getpid();
	space->guard = (uintptr_t)guard;
	space->mem_fd = open("/proc/thread-self/mem", O_RDWR | O_CLOEXEC);
	space->use_mem_fd = lbv_space_probe(space, 0) < 0;
	if (!space->use_mem_fd || space->mem_fd >= 0)
		return 0;
	space->guard = 0;
	return -EPERM;
}

void
lbv_space_close(struct lbv_space *space)
{
	if (space->mem_fd >= 0)
		close(space->mem_fd);
	if (space->moved_fd >= 0)
		close(space->moved_fd);
}

void
lbv_space_cut_off(struct lbv_space *space)
{
	if (space->is_client && !__atomic_exchange_n(&space->lost, true, __ATOMIC_RELAXED))
		shutdown(space->socket_fd, SHUT_RDWR);
}

/* The descriptor is bound to the address space, and transfers nothing once that is gone. */
static bool
copy_through_file(struct lbv_space *space, void *bytes, uint64_t addr, size_t length, bool writes)
{
	ssize_t copied;

	if (length == 0)
		return true;
	copied = writes ? pwrite(space->mem_fd, bytes, length, (off_t)addr)
			: pread(space->mem_fd, bytes, length, (off_t)addr);
	if (copied == 0 || (copied < 0 && errno == EBADF))
		lbv_space_cut_off(space);
	return copied == (ssize_t)length;
}

/* Returns the pieces that arrived whole, or -EPERM if the descriptor must be used instead. */
static int
copy_by_vector(struct lbv_space *space, const struct lbv_piece *pieces, unsigned int count,
	       bool writes)
{
	struct iovec local[1 + LBV_SPACE_MAX_PIECES], remote[1 + 2 * LBV_SPACE_MAX_PIECES];
	unsigned int nb_remote = 0, whole;
	/* The kernel pins each vector's pages anew, so pieces that need no order are joined. */
	uint64_t joinable = NO_ADDRESS;
	char guard = 0;
	ssize_t copied;

	local[0] = (struct iovec){&guard, 1};
	remote[nb_remote++] = remote_vector(space->guard, 1);
	for (unsigned int i = 0; i < count; i++) {
		const struct lbv_piece *piece = &pieces[i];
		size_t body = body_length(piece);

		local[1 + i] = (struct iovec){piece->bytes, piece->length};
		if (piece->addr == joinable && (!piece->tail_last || body < piece->length))
			remote[nb_remote - 1].iov_len += body;
		else
			remote[nb_remote++] = remote_vector(piece->addr, body);
		if (body < piece->length)
			remote[nb_remote++] = remote_vector(piece->addr + body, LBV_TAIL_SIZE);
		joinable = piece->tail_last ? NO_ADDRESS : piece->addr + body;
	}
	copied = (writes ? process_vm_writev : process_vm_readv)(space->pid, local, 1 + count,
								 remote, nb_remote, 0);
	/* ESRCH also means that only the main thread has ended; the descriptor can tell. */
	if (copied < 0 && (errno == EPERM || errno == ESRCH))
		return -EPERM;
	if (copied <= 0 && errno != ENOMEM)
		lbv_space_cut_off(space);
	copied -= sizeof(guard);
	for (whole = 0; whole < count && copied >= (ssize_t)pieces[whole].length; whole++)
		copied -= pieces[whole].length;
	return (int)whole;
}

unsigned int
lbv_space_copy(struct lbv_space *space, const struct lbv_piece *pieces, unsigned int count,
	       bool writes, uint64_t *system_calls)
{
	if (count == 0 || lbv_space_is_lost(space))
		return 0;
	if (!__atomic_load_n(&space->use_mem_fd, __ATOMIC_RELAXED)) {
		int whole = copy_by_vector(space, pieces, count, writes);

		if (whole >= 0) {
			lbv_counter_add(system_calls, 1);
			return whole;
		}
		__atomic_store_n(&space->use_mem_fd, true, __ATOMIC_RELAXED);
	}
	for (unsigned int i = 0; i < count; i++) {
		const struct lbv_piece *piece = &pieces[i];
		size_t body = body_length(piece);

		lbv_counter_add(system_calls, 1);
		if (!copy_through_file(space, piece->bytes, piece->addr, body, writes) ||
		    !copy_through_file(space, RTE_PTR_ADD(piece->bytes, body), piece->addr + body,
				       piece->length - body, writes))
			return i;
	}
	return count;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <rte_common.h>

#include "space.h"

static struct iovec
remote_vector(uint64_t addr, size_t length)
{
	return (struct iovec){(void *)(uintptr_t)addr, length};
}

/* The bytes of a write that go before its tail. One no longer than a tail goes in one piece. */
static size_t
body_length(size_t length, size_t tail)
{
	return tail < length ? length - tail : length;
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

void
lbv_space_close(struct lbv_space *space)
{
	if (!space->is_client)
		return;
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
static int
judge_file_copy(struct lbv_space *space, ssize_t copied, size_t length)
{
	if (copied == (ssize_t)length)
		return 0;
	if (copied == 0 || (copied < 0 && errno == EBADF))
		lbv_space_cut_off(space);
	return -EFAULT;
}

/* Returns -EPERM if the copy should be made through the descriptor instead. */
static int
judge_process_copy(struct lbv_space *space, ssize_t copied, size_t length)
{
	if (copied == (ssize_t)length + 1)
		return 0;
	if (copied > 0 || errno == ENOMEM)
		return -EFAULT;
	/* ESRCH also means that only the main thread has ended; the descriptor can tell. */
	if (errno == EPERM || errno == ESRCH) {
		__atomic_store_n(&space->use_mem_fd, true, __ATOMIC_RELAXED);
		return -EPERM;
	}
	lbv_space_cut_off(space);
	return -EFAULT;
}

int
lbv_space_read(struct lbv_space *space, void *to, uint64_t addr, size_t length)
{
	if (lbv_space_is_lost(space))
		return -EFAULT;
	if (!__atomic_load_n(&space->use_mem_fd, __ATOMIC_RELAXED)) {
		char guard;
		const struct iovec local[] = {{&guard, 1}, {to, length}};
		const struct iovec remote[] = {remote_vector(space->guard, 1),
					       remote_vector(addr, length)};
		int ret = judge_process_copy(
			space, process_vm_readv(space->pid, local, 2, remote, 2, 0), length);

		if (ret != -EPERM)
			return ret;
	}
	return judge_file_copy(space, pread(space->mem_fd, to, length, (off_t)addr), length);
}

static int
write_file(struct lbv_space *space, uint64_t addr, const void *from, size_t length)
{
	if (length == 0)
		return 0;
	return judge_file_copy(space, pwrite(space->mem_fd, from, length, (off_t)addr), length);
}

int
lbv_space_write(struct lbv_space *space, uint64_t addr, const void *from, size_t length,
		size_t tail)
{
	size_t body = body_length(length, tail);
	int ret;

	if (lbv_space_is_lost(space))
		return -EFAULT;
	if (!__atomic_load_n(&space->use_mem_fd, __ATOMIC_RELAXED)) {
		char guard = 0;
		const struct iovec local[] = {{&guard, 1}, {(void *)(uintptr_t)from, length}};
		const struct iovec remote[] = {remote_vector(space->guard, 1),
					       remote_vector(addr, body),
					       remote_vector(addr + body, length - body)};

		ret = judge_process_copy(
			space,
			process_vm_writev(space->pid, local, 2, remote, body < length ? 3 : 2, 0),
			length);
		if (ret != -EPERM)
			return ret;
	}
	ret = write_file(space, addr, from, body);
	return ret < 0 ? ret
		       : write_file(space, addr + body, RTE_PTR_ADD(from, body), length - body);
}

static unsigned int
copy_parcels(struct lbv_space *space, const struct lbv_parcel *parcels, unsigned int count,
	     size_t tail, typeof(process_vm_readv) *call)
{
	struct iovec local[1 + LBV_MAX_PARCELS], remote[1 + 2 * LBV_MAX_PARCELS];
	unsigned int nb_remote = 0, whole;
	char guard = 0;
	ssize_t copied;

	if (!lbv_space_takes_parcels(space))
		return 0;
	local[0] = (struct iovec){&guard, 1};
	remote[nb_remote++] = remote_vector(space->guard, 1);
	for (unsigned int i = 0; i < count; i++) {
		const struct lbv_parcel *parcel = &parcels[i];
		size_t body = body_length(parcel->length, tail);

		local[1 + i] = (struct iovec){parcel->bytes, parcel->length};
		remote[nb_remote++] = remote_vector(parcel->addr, body);
		if (body < parcel->length)
			remote[nb_remote++] = remote_vector(parcel->addr + body, tail);
	}
	copied = call(space->pid, local, 1 + count, remote, nb_remote, 0) - 1;
	for (whole = 0; whole < count && copied >= (ssize_t)parcels[whole].length; whole++)
		copied -= parcels[whole].length;
	return whole;
}

unsigned int
lbv_space_read_parcels(struct lbv_space *space, const struct lbv_parcel *parcels,
		       unsigned int count)
{
	return copy_parcels(space, parcels, count, 0, process_vm_readv);
}

unsigned int
lbv_space_write_parcels(struct lbv_space *space, const struct lbv_parcel *parcels,
			unsigned int count, size_t tail)
{
	return copy_parcels(space, parcels, count, tail, process_vm_writev);
}

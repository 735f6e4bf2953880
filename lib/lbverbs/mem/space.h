/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_MEM_SPACE_H
#define LBV_MEM_SPACE_H

/**
 * @file
 * An address space that the device reaches: its own, or a client's.
 */

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/** Control sets it up; then workers use it, each field fixed unless noted. */
struct lbv_space {
	bool is_client;
	pid_t pid; /**< As the device sees it; 0 from another pid namespace. */
	/**
	 * A writable page that only this address space has. Every copy touches its first byte
	 * before anything else, so a pid that now names another program gets nothing.
	 */
	uint64_t guard;
	int mem_fd;	 /**< The client's /proc/self/mem, or -1. Owned. */
	int moved_fd;	 /**< The memfd that holds moved pages at offset = address, or -1. Owned. */
	int socket_fd;	 /**< Shut down to make control end the client. Not owned. */
	bool use_mem_fd; /**< process_vm_readv(2) is refused. Any worker; relaxed. */
	bool lost;	 /**< The client is gone or cut off. Any thread; relaxed. */
};

/** The guard page holds the client's random token here. */
#define LBV_GUARD_TOKEN_OFFSET 8

/**
 * Check that process_vm_readv(2) reaches the address space whose guard page holds @p token.
 * Returns 0, or -EPERM: the client may then name the device its ptracer and try again, or the
 * caller may set use_mem_fd.
 */
int lbv_space_probe(const struct lbv_space *space, uint64_t token);

/** Close the owned descriptors. */
void lbv_space_close(struct lbv_space *space);

/** Stop all copies, and have control end the client. Does nothing to the device's own space. */
void lbv_space_cut_off(struct lbv_space *space);

static inline bool
lbv_space_is_lost(const struct lbv_space *space)
{
	return __atomic_load_n(&space->lost, __ATOMIC_RELAXED);
}

/**
 * Copy from or to a client. A write stores its final @p tail bytes separately, after the rest.
 * Returns 0 or -EFAULT, with the space lost if that was the cause. Thread-safe.
 */
int lbv_space_read(struct lbv_space *space, void *to, uint64_t addr, size_t length);
int lbv_space_write(struct lbv_space *space, uint64_t addr, const void *from, size_t length,
		    size_t tail);

#define LBV_MAX_PARCELS 32

static inline bool
lbv_space_takes_parcels(const struct lbv_space *space)
{
	return !lbv_space_is_lost(space) && !__atomic_load_n(&space->use_mem_fd, __ATOMIC_RELAXED);
}

/** One of several copies between the device's bytes and a client's address. */
struct lbv_parcel {
	void *bytes;
	uint64_t addr;
	uint32_t length;
};

/**
 * Copy up to LBV_MAX_PARCELS parcels in order, in one system call; each write has its tail last.
 * Returns how many arrived whole. The calls above can retry the next, and judge its fault.
 */
unsigned int lbv_space_read_parcels(struct lbv_space *space, const struct lbv_parcel *parcels,
				    unsigned int count);
unsigned int lbv_space_write_parcels(struct lbv_space *space, const struct lbv_parcel *parcels,
				     unsigned int count, size_t tail);

#endif /* LBV_MEM_SPACE_H */

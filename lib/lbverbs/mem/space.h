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

/** The device's own, which it reaches by pointer until lbv_space_open_own(). */
#define LBV_OWN_SPACE ((struct lbv_space){.mem_fd = -1, .moved_fd = -1, .socket_fd = -1})

/** The guard page holds the client's random token here. */
#define LBV_GUARD_TOKEN_OFFSET 8

/**
 * Check that process_vm_readv(2) reaches the address space whose guard page holds @p token.
 * Returns 0, or -EPERM: the client may then name the device its ptracer and try again, or the
 * caller may set use_mem_fd.
 */
int lbv_space_probe(const struct lbv_space *space, uint64_t token);

/** Let lbv_space_copy() reach a space that it cannot yet, which is the device's. 0 or -EPERM. */
int lbv_space_open_own(struct lbv_space *space);

/** Close the owned descriptors. */
void lbv_space_close(struct lbv_space *space);

/** Stop all copies, and have control end the client. Does nothing to the device's own space. */
void lbv_space_cut_off(struct lbv_space *space);

static inline bool
lbv_space_is_lost(const struct lbv_space *space)
{
	return __atomic_load_n(&space->lost, __ATOMIC_RELAXED);
}

#define LBV_SPACE_MAX_PIECES 64
/** Programs spin on the last bytes of a write, so those are stored once, and last. */
#define LBV_TAIL_SIZE 8

/** One of several copies between the device's bytes and a client's address. */
struct lbv_piece {
	void *bytes;
	uint64_t addr;
	uint32_t length; /**< Never 0. */
	bool tail_last;	 /**< Only for a write. */
};

/**
 * Copy up to LBV_SPACE_MAX_PIECES pieces from or to a client, in order, in one system call if
 * process_vm_readv(2) is allowed. Thread-safe.
 *
 * @param system_calls Their counter, which is the calling thread's.
 * @return How many arrived whole. The next faulted; the space is lost if that was the cause.
 */
unsigned int lbv_space_copy(struct lbv_space *space, const struct lbv_piece *pieces,
			    unsigned int count, bool writes, uint64_t *system_calls);

#endif /* LBV_MEM_SPACE_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_MEMORY_H
#define LBV_MEMORY_H

/**
 * @file
 * Protection domains, memory regions, windows and device memory. lbverbs.h states the common
 * contract.
 *
 * Each call that frees an object gives -EBUSY while another object uses it, and otherwise returns
 * when no worker can touch the object, or its memory, any more.
 */

#include <lbv_device.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lbv_pd;
struct lbv_mr;
struct lbv_mw;
struct lbv_dm;
struct lbv_buffers;
struct rte_mempool;

/** Allocate a protection domain. -ENOMEM at the limit. */
int lbv_pd_alloc(struct lbv_context *context, struct lbv_pd **pd);

/** Free a protection domain. */
int lbv_pd_dealloc(struct lbv_pd *pd);

/** What to register. */
struct lbv_mr_attr {
	void *addr;	 /**< The first byte. */
	uint64_t length; /**< In bytes. */
	/** The address of the first byte in work requests. IBV_ACCESS_ZERO_BASED makes it 0. */
	uint64_t iova;
	unsigned int access; /**< enum ibv_access_flags */
	uint64_t : 0;	     /* Later fields stay out of the padding of release 0.1. */
};

/**
 * Register memory, which must stay mapped until it is deregistered. With IBV_ACCESS_ON_DEMAND it
 * need not be mapped: workers reach it by system calls, and a request fails if a page is missing.
 * NULL and SIZE_MAX then stand for the whole address space.
 */
int lbv_mr_register(struct lbv_pd *pd, void *addr, size_t length, unsigned int access,
		    struct lbv_mr **mr);

int lbv_mr_register_iova_sized(struct lbv_pd *pd, const struct lbv_mr_attr *attr,
			       struct lbv_mr **mr, size_t size);
/** As lbv_mr_register(), at an address of the caller's choice. */
static inline int
lbv_mr_register_iova(struct lbv_pd *pd, const struct lbv_mr_attr *attr, struct lbv_mr **mr)
{
	return lbv_mr_register_iova_sized(pd, attr, mr, sizeof(*attr));
}

int lbv_mr_reregister_sized(struct lbv_mr *mr, unsigned int flags, struct lbv_pd *pd,
			    const struct lbv_mr_attr *attr, size_t size);
/**
 * Change what @p flags (enum ibv_rereg_mr_flags) names; the keys stay. On failure nothing has
 * changed. On success no worker uses the old values any more.
 */
static inline int
lbv_mr_reregister(struct lbv_mr *mr, unsigned int flags, struct lbv_pd *pd,
		  const struct lbv_mr_attr *attr)
{
	return lbv_mr_reregister_sized(mr, flags, pd, attr, sizeof(*attr));
}

/** Deregister a region. Its memory may then be unmapped. */
int lbv_mr_deregister(struct lbv_mr *mr);

/** The region's keys, address and length, and what a bind request points to. */
struct ibv_mr *lbv_mr_verbs(struct lbv_mr *mr);

/**
 * Fault in ranges of on-demand regions before returning, with the arguments and errors of
 * ibv_advise_mr(3). Pages that are not there give -EFAULT only with IBV_ADVISE_MR_FLAG_FLUSH.
 */
int lbv_mr_advise(struct lbv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
		  const struct ibv_sge *sges, uint32_t count);

/**
 * Allocate zeroed device memory, aligned to 2 to the power of @p log_align, which is 12 at most.
 * -EINVAL beyond max_dm_size, and -ENOMEM beyond what the device has left of that.
 */
int lbv_dm_alloc(struct lbv_context *context, size_t length, unsigned int log_align,
		 struct lbv_dm **dm);

/** Free device memory. */
int lbv_dm_free(struct lbv_dm *dm);

/**
 * Copy to device memory. -EFAULT past its end, and -EINVAL unless @p offset and @p length are
 * multiples of 4. It takes no lock.
 */
int lbv_dm_copy_to(struct lbv_dm *dm, uint64_t offset, const void *from, size_t length);

/** As lbv_dm_copy_to(), in the other direction. */
int lbv_dm_copy_from(struct lbv_dm *dm, uint64_t offset, void *to, size_t length);

/**
 * Register a part of device memory of the PD's context. @p access must have IBV_ACCESS_ZERO_BASED.
 * The region cannot be registered again.
 */
int lbv_mr_register_dm(struct lbv_pd *pd, struct lbv_dm *dm, uint64_t offset, size_t length,
		       unsigned int access, struct lbv_mr **mr);

/** Allocate a window of type 1 or 2. It gives no access until it is bound. */
int lbv_mw_alloc(struct lbv_pd *pd, enum ibv_mw_type type, struct lbv_mw **mw);

/** Free a window, bound or not. */
int lbv_mw_dealloc(struct lbv_mw *mw);

/** The window's key and type, and what a bind request points to. */
struct ibv_mw *lbv_mw_verbs(struct lbv_mw *mw);

/**
 * Create a mempool of @p count cache-aligned buffers in the EAL's memory (hugepages, if it has
 * them), all inside one registered region. @p socket_id is a NUMA node or SOCKET_ID_ANY.
 * Free it before its context is closed.
 */
int lbv_buffers_create(struct lbv_pd *pd, unsigned int count, size_t size, unsigned int access,
		       int socket_id, struct lbv_buffers **buffers);

/**
 * Register a mempool that exists, such as an mbuf pool, with a region for each contiguous piece of
 * it. The pool stays the caller's, and must outlive the registration. Remote rights reach its
 * headers too. -EINVAL if it is not populated. Free the registration before its context is closed.
 */
int lbv_buffers_register(struct lbv_pd *pd, struct rte_mempool *mempool, unsigned int access,
			 struct lbv_buffers **buffers);

/**
 * Deregister the regions, and free a mempool of lbv_buffers_create() with all its buffers.
 * After -EBUSY, some regions may be gone; call it again.
 */
int lbv_buffers_free(struct lbv_buffers *buffers);

/** The mempool, valid until lbv_buffers_free(). */
struct rte_mempool *lbv_buffers_mempool(const struct lbv_buffers *buffers);

/**
 * The region that holds every buffer, or NULL if a registered mempool needed several.
 * Only lbv_buffers_free() may deregister it.
 */
struct lbv_mr *lbv_buffers_mr(const struct lbv_buffers *buffers);

/**
 * The region that holds @p address, as from rte_pktmbuf_mtod(). NULL if that is outside the
 * mempool, as an mbuf's external buffer is. It takes no lock.
 */
struct lbv_mr *lbv_buffers_mr_at(const struct lbv_buffers *buffers, const void *address);

#ifdef __cplusplus
}
#endif

#endif /* LBV_MEMORY_H */

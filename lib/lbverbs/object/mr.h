/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_OBJECT_MR_H
#define LBV_OBJECT_MR_H

/**
 * @file
 * Memory regions and windows, which share the device's key table, and device memory.
 */

#include <provider/dm.h>

#include "context.h"
#include "mem/memory.h"

#define LBV_REMOTE_ACCESS \
	(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
/** The rights that change memory, and so need local write access beneath them. */
#define LBV_REMOTE_CHANGE (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)

/** A memory key and what it allows. Fixed for a region; for a window, guarded by its lock. */
struct lbv_mkey {
	struct lbv_table_entry entry;
	uint16_t access; /**< enum ibv_access_flags */
	bool is_window;	 /**< Always fixed. */
	const struct lbv_pd *pd;
	uint64_t iova;
	uint64_t length;
	/* Where the first byte is, as in a struct lbv_span. */
	uint64_t addr;
	const struct lbv_memory *memory;
};

/** One registration of an MR. Registering again replaces it whole. */
struct lbv_region {
	struct lbv_mkey mkey;
	uint64_t addr; /**< The owner's address of the first byte; 0 in device memory. */
	struct lbv_memory memory;
	struct lbv_mr *mr;
	struct lbv_pd *pd;
	/** Under --strict, else NULL. Control, once; release store, acquire load. */
	struct lbv_region_watch *watch;
	struct lbv_retirement retirement;
};

/** Each of its MRs holds a reference. */
struct lbv_dm {
	struct lbv_object object;
	struct lbv_block *block;
	struct lbv_provider_dm provider; /**< Only a native context copies through it. */
};

/** Each bound window holds a reference. */
struct lbv_mr {
	struct lbv_object object;
	struct lbv_region *region; /**< Control, while the MR is closed to references. */
	struct lbv_dm *dm;	   /**< What it lies in, or NULL. Fixed. */
	struct ibv_mr verbs;
};

struct lbv_mw {
	struct lbv_object object;
	struct ibv_mw verbs;
	enum ibv_mw_type type;
	/** Held across each run of copies through the window, so an invalidation waits for them. */
	struct lbv_lock lock;
	struct lbv_mkey mkey;
	struct lbv_mr *mr; /**< NULL while unbound. Under the lock. */
	uint32_t qp_num;   /**< The QP that bound a type 2 window. Under the lock. */
};

/** The region or window at a key's id, whatever its tag and validity, or NULL. */
static inline struct lbv_mkey *
lbv_mkey_find(const struct lbv_device *device, uint32_t key)
{
	return (struct lbv_mkey *)lbv_table_lookup_id(&device->key_table, key);
}

/** lbv_mr_register_iova(), with the pages that a client moved, or NULL. */
int lbv_mr_register_moved(struct lbv_pd *pd, const struct lbv_mr_attr *attr,
			  const struct lbv_range *moved, struct lbv_mr **mr);

/** lbv_mr_reregister() likewise, but it only retires the old values. Control only. */
int lbv_mr_reregister_begin(struct lbv_mr *mr, unsigned int flags, struct lbv_pd *pd,
			    const struct lbv_mr_attr *attr, const struct lbv_range *moved);

/** lbv_memory_map_shared() for a client's region, with the rights that it needs. Control only. */
int lbv_mr_map_shared(struct lbv_mr *mr, const struct lbv_shared_part *part, int fd);

/** The lbv_prefetch_locator for a struct lbv_pd. It takes the control lock. */
int lbv_mr_locate_advised(void *pd, uint32_t advice, const struct ibv_sge *sge, uint64_t *addr);

#endif /* LBV_OBJECT_MR_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_OBJECT_STRICT_H
#define LBV_OBJECT_STRICT_H

/**
 * @file
 * The engine's part of --strict: which pages of a region its program has unmapped, and the findings
 * of each run. Control only, unless noted.
 */

#include <abi/testing.h>

#include "mr.h"

/** After a failure it can still be undone. */
int lbv_strict_create(struct lbv_engine *engine);
void lbv_strict_destroy(struct lbv_engine *engine);

/** Serve a struct lbv_watch_request. @p fd, a new userfaultfd or -1, stays the caller's. */
int lbv_mr_watch(struct lbv_mr *mr, const struct lbv_watch_request *request, int fd);

/** Stop watching a region that no worker can reach, if it is watched. */
void lbv_region_unwatch(struct lbv_region *region);

/**
 * Whether a page of this range, in the owner's addresses, was unmapped or discarded after it was
 * registered. If so, @p run is the owner's. Safe from workers.
 */
bool lbv_region_is_stale(const struct lbv_region *region, struct lbv_range range, uint64_t *run);

/**
 * Keep a finding until its run ends. Safe from workers.
 * @param text NULL if the program has printed it.
 * @param failed_qp The engine_num of the QP whose program can print it with a wr_id.
 */
void lbv_finding_add(struct lbv_engine *engine, uint64_t run, uint32_t failed_qp, const char *text);

/** Serve LBV_TESTING_TAKE and LBV_TESTING_COLLECT. */
void lbv_finding_take(struct lbv_engine *engine, uint64_t run, uint32_t failed_qp,
		      struct lbv_testing_reply *reply);
void lbv_finding_collect(struct lbv_engine *engine, uint64_t run, struct lbv_testing_reply *reply);

#endif /* LBV_OBJECT_STRICT_H */

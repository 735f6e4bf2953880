/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PROVIDER_STAGING_H
#define LBV_PROVIDER_STAGING_H

/**
 * @file
 * Staging: a provider copies a payload into shared memory as it posts, which spares the worker the
 * system call that would fetch it. The device still checks the request's own key and range.
 *
 * It is only ever a shortcut. Whatever cannot be staged, for any reason, is fetched as usual.
 * All calls are thread-safe.
 */

#include "provider.h"

/** Turn staging on, right after lbv_provider_attach(). Without memory for it, it stays off. */
void lbv_staging_start(struct lbv_provider *provider, const struct lbv_context_layout *layout);
void lbv_staging_stop(struct lbv_provider *provider);

/** Allow staging from a region whose iova is its address. Does nothing while staging is off. */
void lbv_staging_add_region(struct lbv_provider *provider, uint32_t key, const void *addr,
			    size_t length);
/** Call before a region goes or changes, whether or not it was added. */
void lbv_staging_remove_region(struct lbv_provider *provider, uint32_t key);

/** Stage what can be of the QP's unpublished sends, up to @p end. The send queue is locked. */
void lbv_staging_stage(struct lbv_provider_qp *qp, uint32_t end);

/** Take back the room of a QP that the device has reset or destroyed. */
void lbv_staging_forget_qp(struct lbv_provider_qp *qp);

#endif /* LBV_PROVIDER_STAGING_H */

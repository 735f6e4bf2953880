/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TELEMETRY_DESCRIBE_OBJECTS_H
#define LBV_TELEMETRY_DESCRIBE_OBJECTS_H

/**
 * @file
 * The topics that are lists, or one entry of a list. Each is a topic's describe().
 */

#include "describe.h"

/** The most entries of a page, other than of QPs, CQs or MRs. */
#define LBV_LONG_ENTRIES 24U

/** An empty last page. */
json_t *lbv_page_new(void);

/** Add an entry that is keyed by its number, and begins with it under @p name. */
json_t *lbv_page_add(json_t *page, const char *name, uint64_t number);

json_t *lbv_describe_devices(struct lbv_device *first, struct lbv_device *device, uint64_t from);
json_t *lbv_describe_workers(struct lbv_device *first, struct lbv_device *only, uint64_t from);
json_t *lbv_describe_clients(struct lbv_device *first, struct lbv_device *device, uint64_t from);
json_t *lbv_describe_errors(struct lbv_device *first, struct lbv_device *device, uint64_t from);
json_t *lbv_describe_qps(struct lbv_device *first, struct lbv_device *device, uint64_t from);
json_t *lbv_describe_cqs(struct lbv_device *first, struct lbv_device *device, uint64_t from);
json_t *lbv_describe_mrs(struct lbv_device *first, struct lbv_device *device, uint64_t from);
json_t *lbv_describe_qp(struct lbv_device *first, struct lbv_device *device, uint64_t qp_num);
json_t *lbv_describe_cq(struct lbv_device *first, struct lbv_device *device, uint64_t number);
json_t *lbv_describe_mr(struct lbv_device *first, struct lbv_device *device, uint64_t key);

#endif /* LBV_TELEMETRY_DESCRIBE_OBJECTS_H */

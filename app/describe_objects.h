/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_DESCRIBE_OBJECTS_H
#define APP_DESCRIBE_OBJECTS_H

/**
 * @file
 * The topics that are lists, or one entry of a list. Each is a topic's describe().
 */

#include "describe.h"

json_t *describe_devices(const struct node *node, struct lbv_device *first, uint64_t from);
json_t *describe_workers(const struct node *node, struct lbv_device *only, uint64_t from);
json_t *describe_clients(const struct node *node, struct lbv_device *device, uint64_t from);
json_t *describe_errors(const struct node *node, struct lbv_device *device, uint64_t from);
json_t *describe_qps(const struct node *node, struct lbv_device *device, uint64_t from);
json_t *describe_cqs(const struct node *node, struct lbv_device *device, uint64_t from);
json_t *describe_mrs(const struct node *node, struct lbv_device *device, uint64_t from);
json_t *describe_qp(const struct node *node, struct lbv_device *device, uint64_t qp_num);
json_t *describe_cq(const struct node *node, struct lbv_device *device, uint64_t number);
json_t *describe_mr(const struct node *node, struct lbv_device *device, uint64_t key);

#endif /* APP_DESCRIBE_OBJECTS_H */

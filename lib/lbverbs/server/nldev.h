/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SERVER_NLDEV_H
#define LBV_SERVER_NLDEV_H

/**
 * @file
 * Linux's netlink interface to RDMA devices, as rdma(8) uses it, for reading only: datagrams in,
 * datagrams out. Any bytes are safe. Control only.
 *
 * A long list is made a message at a time, so it holds control up no longer than a short one.
 */

#include <rdma/rdma_netlink.h>

#include "netlink_message.h"
#include "object/device.h"

/** One socket's conversation. The owner sets the first two fields and zeroes the rest. */
struct lbv_nldev {
	struct lbv_engine *engine;
	uint32_t port_id;

	uint8_t input[LBV_NETLINK_SIZE];
	size_t size;
	size_t offset;	  /**< Of the request that is being answered. */
	uint32_t place;	  /**< From which its list goes on. */
	bool is_answered; /**< All but the acknowledgement, or the end of the list, is made. */
};

/** Take a datagram of requests, in place of any that are left. A longer one is cut. */
void lbv_nldev_take(struct lbv_nldev *nldev, const void *datagram, size_t size);

/** Make the next datagram of the answers. Returns false if there is none. */
bool lbv_nldev_next(struct lbv_nldev *nldev, struct lbv_nl_message *out);

/** A kind of object that `rdma resource` shows. */
struct lbv_nldev_resource {
	const char *name;
	enum rdma_nldev_command command;
	enum rdma_nldev_attr table, entry;
	enum rdma_nldev_attr number; /**< What a request for one object names it by. */
	/** The object with the lowest number that is at least *number, which is set; or NULL. */
	void *(*find)(struct lbv_device *device, uint32_t *number);
	/** Write its attributes, but for the number. */
	void (*describe)(struct lbv_nl_message *out, void *object);
	enum lbv_object_type type; /**< LBV_OBJECT_TYPES for the connection manager's ids. */
};

/** The most that one object's attributes take. */
#define LBV_NLDEV_ENTRY_SIZE 1024

/** Ends with a NULL name. */
extern const struct lbv_nldev_resource lbv_nldev_resources[];

/** How many of a kind a device has. */
uint32_t lbv_nldev_count(const struct lbv_device *device, const struct lbv_nldev_resource *kind);

#endif /* LBV_SERVER_NLDEV_H */

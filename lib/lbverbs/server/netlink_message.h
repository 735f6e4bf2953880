/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SERVER_NETLINK_MESSAGE_H
#define LBV_SERVER_NETLINK_MESSAGE_H

/**
 * @file
 * Reading and writing netlink messages and their attributes. No state; any bytes are safe.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <linux/netlink.h>

/** The most in one datagram. libmnl reads with a buffer of one page. */
#define LBV_NETLINK_SIZE 4096

/** A message that was read. As in Linux, what follows its last whole attribute is ignored. */
struct lbv_nl_request {
	struct nlmsghdr head;
	const uint8_t *attributes;
	size_t length;
};

/** A message that is being written. What does not fit is left out. */
struct lbv_nl_message {
	size_t length;
	bool overflowed;
	uint8_t bytes[LBV_NETLINK_SIZE];
};

/**
 * Read the message at the start of @p bytes.
 * @return How many bytes it takes with its padding, or 0 if there is no whole message.
 */
size_t lbv_nl_read(const uint8_t *bytes, size_t size, struct lbv_nl_request *request);

/** Returns 0, -ENOENT if the request lacks the attribute, or -EINVAL if it has another size. */
int lbv_nl_get_u32(const struct lbv_nl_request *request, uint16_t type, uint32_t *value);

/** Start a message afresh. Its length is kept true as it grows. */
void lbv_nl_start(struct lbv_nl_message *message, const struct nlmsghdr *head);

/** Add bytes that are no attribute, and pad them. */
void lbv_nl_append(struct lbv_nl_message *message, const void *data, size_t size);

void lbv_nl_put(struct lbv_nl_message *message, uint16_t type, const void *data, size_t size);
void lbv_nl_put_u8(struct lbv_nl_message *message, uint16_t type, uint8_t value);
void lbv_nl_put_u32(struct lbv_nl_message *message, uint16_t type, uint32_t value);
void lbv_nl_put_u64(struct lbv_nl_message *message, uint16_t type, uint64_t value);
void lbv_nl_put_string(struct lbv_nl_message *message, uint16_t type, const char *text);

/** Start an attribute that holds those that follow. Returns what lbv_nl_close() takes. */
size_t lbv_nl_open(struct lbv_nl_message *message, uint16_t type);
void lbv_nl_close(struct lbv_nl_message *message, size_t nest);

#endif /* LBV_SERVER_NETLINK_MESSAGE_H */

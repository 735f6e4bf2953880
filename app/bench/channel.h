/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_CHANNEL_H
#define APP_BENCH_CHANNEL_H

/**
 * @file
 * JSON messages, each after its 32-bit length, over a TCP connection. While a call waits, the
 * event loop takes turns. Calls that fail say why.
 */

#include <stdbool.h>

#include <jansson.h>

struct channel {
	int fd;
	const char *address; /**< HOST:PORT, or [HOST]:PORT for IPv6. */
	bool is_lost;	     /**< And that has been said. */
};

/** NULL for an address that the calls below may be given, and otherwise what would be one. */
const char *channel_object_to_address(const char *address);

/** Connect, allowing the other host some seconds to start. */
int channel_connect(struct channel *channel, const char *address);

/** Wait for one connection. -EINTR, in silence, if the program is to end first. */
int channel_accept(struct channel *channel, const char *address);

void channel_close(struct channel *channel);

/** Takes over the reference to @p message. */
int channel_send(struct channel *channel, json_t *message);

/** Whether channel_receive() has something to start on. */
bool channel_is_readable(const struct channel *channel);

/** Returns NULL if it fails. */
json_t *channel_receive(struct channel *channel);

#endif /* APP_BENCH_CHANNEL_H */

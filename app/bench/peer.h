/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_PEER_H
#define APP_BENCH_PEER_H

/**
 * @file
 * A benchmark between two hosts. As with perftest, a TCP connection over the hosts' own network
 * arranges each load; the load itself goes through the ports. For the main lcore.
 * Calls that fail say why.
 */

#include "channel.h"
#include "node.h"
#include "requester.h"

/** Reach the peer, and wait for the port's link. If this succeeds, call peer_end(). */
int peer_begin(struct channel *peer, const struct node *node, const char *address);

/** Have the peer open a responder for the requester's load, and connect the two. */
int peer_open_load(struct channel *peer, struct requester *requester);

/** Ask whether the responder has found fault with any message so far. */
int peer_check_load(struct channel *peer);

/** Tell the peer that no more loads will come, and close the channel. */
void peer_end(struct channel *peer);

/** Be the peer of the first host that connects to @p address, until it is done. */
int peer_respond(const struct node *node, const char *address);

#endif /* APP_BENCH_PEER_H */

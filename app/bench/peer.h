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
#include "generator.h"

/** The near host, which has --peer, and the far one. */
enum {
	PEER_NEAR,
	PEER_FAR,
	PEER_HOSTS
};

/** Reach the peer, and wait for the port's link. If this succeeds, call peer_end(). */
int peer_begin(struct channel *peer, const struct node *node, const char *address);

/** Have the peer open its ends of the generator's load, and connect them. */
int peer_open_load(struct channel *peer, struct generator *generator);

/** If the load is bidirectional, have the peer start posting. A failure is the generator's. */
void peer_begin_run(struct channel *peer, struct generator *generator);

/**
 * Drain both hosts, and tell what became of each one's requests. Gives -EIO if the peer is lost or
 * has found fault; this host's own failure is the generator's.
 */
int peer_end_run(struct channel *peer, struct generator *generator,
		 struct run_counts of_hosts[PEER_HOSTS]);

/** Tell the peer that no more loads will come, and close the channel. */
void peer_end(struct channel *peer);

/** Be the peer of the first host that connects to @p address, until it is done. */
int peer_respond(const struct node *node, const char *address);

#endif /* APP_BENCH_PEER_H */

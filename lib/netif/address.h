/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_NETIF_ADDRESS_H
#define LBV_NETIF_ADDRESS_H

/**
 * @file
 * IPv4 and IPv6 addresses as GIDs, and which of them this host has. Thread-safe; needs no EAL.
 */

#include <arpa/inet.h>
#include <stdbool.h>

#include <infiniband/verbs.h>

/** The prefix length of an address that was written without one. */
#define LBV_NO_PREFIX (-1)

#define LBV_NETIF_REASON_SIZE 256

/** The fix for text that lbv_ip_parse_subnet() refuses. */
#define LBV_IP_ADVICE \
	"give a host's address and prefix length, such as 192.168.7.1/24 or fd00::1/64"

union lbv_sockaddr {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

struct lbv_ip_text {
	char text[INET6_ADDRSTRLEN];
};

/** Read ADDR, which must be that of one host. Returns 0 or -EINVAL. */
int lbv_ip_parse(const char *text, union ibv_gid *gid);

/** Read ADDR or ADDR/LEN. Returns 0 or -EINVAL. */
int lbv_ip_parse_subnet(const char *text, union ibv_gid *gid, int *prefix_length);

/** As people write it: an IPv4 address has no ::ffff: before it. */
struct lbv_ip_text lbv_ip_text(const union ibv_gid *gid);

/**
 * Whether two addresses share a prefix, whose bits are counted in the IPv4 address if it is one.
 */
bool lbv_ip_same_subnet(const union ibv_gid *a, const union ibv_gid *b, unsigned int prefix_length);

/** Returns the length. @p interface is the scope of a link-local address. */
socklen_t lbv_ip_to_sockaddr(const union ibv_gid *gid, uint16_t port, unsigned int interface,
			     union lbv_sockaddr *address);

/** Returns false if @p address is NULL or of another family. */
bool lbv_ip_from_sockaddr(const struct sockaddr *address, union ibv_gid *gid);

/** Takes an address of this host, and the name of its interface. Returns false to get no more. */
typedef bool lbv_ip_visit_fn(const union ibv_gid *gid, const char *interface, void *arg);

/** Give @p visit each address of the interfaces that are up; none if they cannot be listed. */
void lbv_ip_visit_own(lbv_ip_visit_fn *visit, void *arg);

/**
 * Find the address at which other hosts reach this one: @p wanted, or else the only one in its
 * subnet if @p prefix_length is not LBV_NO_PREFIX.
 *
 * @return
 *   The index of its interface; or a negative errno, with the cause and the fix in @p reason.
 */
int lbv_ip_find_own(const union ibv_gid *wanted, int prefix_length, union ibv_gid *own,
		    char reason[LBV_NETIF_REASON_SIZE]);

#endif /* LBV_NETIF_ADDRESS_H */

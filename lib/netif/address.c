/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <ctype.h>
#include <errno.h>
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>

#include <abi/gid.h>

#include "address.h"

#define GID_BITS 128
#define IPV4_BITS 32
#define IPV4_OFFSET 12
#define MOST_NAMED 3

#define FAIL(error, reason, ...) (snprintf(reason, LBV_NETIF_REASON_SIZE, __VA_ARGS__), -(error))

/* The host's addresses in one subnet. */
struct matches {
	unsigned int count;
	union ibv_gid last;
	unsigned int interface; /* Of the last. */
	char names[MOST_NAMED * (INET6_ADDRSTRLEN + 2) + sizeof(", ...")];
};

static int
bits_of(const union ibv_gid *gid)
{
	return lbv_gid_is_ipv4(gid) ? IPV4_BITS : GID_BITS;
}

int
lbv_ip_parse(const char *text, union ibv_gid *gid)
{
	struct in6_addr ipv6;
	struct in_addr ipv4;

	if (inet_pton(AF_INET, text, &ipv4) == 1) {
		if (ipv4.s_addr == INADDR_ANY || ntohl(ipv4.s_addr) >= INADDR_UNSPEC_GROUP)
			return -EINVAL;
		*gid = lbv_gid_from_ipv4(&ipv4);
		return 0;
	}
	if (inet_pton(AF_INET6, text, &ipv6) != 1 || IN6_IS_ADDR_UNSPECIFIED(&ipv6) ||
	    IN6_IS_ADDR_MULTICAST(&ipv6) || IN6_IS_ADDR_V4MAPPED(&ipv6))
		return -EINVAL;
	memcpy(gid->raw, &ipv6, sizeof(gid->raw));
	return 0;
}

int
lbv_ip_parse_subnet(const char *text, union ibv_gid *gid, int *prefix_length)
{
	const char *slash = strchrnul(text, '/');
	char address[INET6_ADDRSTRLEN] = "", *end;
	unsigned long length;

	if ((size_t)(slash - text) >= sizeof(address))
		return -EINVAL;
	memcpy(address, text, slash - text);
	*prefix_length = LBV_NO_PREFIX;
	if (lbv_ip_parse(address, gid) < 0)
		return -EINVAL;
	if (*slash == '\0')
		return 0;
	length = strtoul(slash + 1, &end, strncasecmp(slash + 1, "0x", 2) == 0 ? 16 : 10);
	if (!isdigit((unsigned char)slash[1]) || *end != '\0' ||
	    length > (unsigned int)bits_of(gid))
		return -EINVAL;
	*prefix_length = (int)length;
	return 0;
}

struct lbv_ip_text
lbv_ip_text(const union ibv_gid *gid)
{
	struct lbv_ip_text result;

	if (lbv_gid_is_ipv4(gid))
		inet_ntop(AF_INET, &gid->raw[IPV4_OFFSET], result.text, sizeof(result.text));
	else
		inet_ntop(AF_INET6, gid->raw, result.text, sizeof(result.text));
	return result;
}

bool
lbv_ip_same_subnet(const union ibv_gid *a, const union ibv_gid *b, unsigned int prefix_length)
{
	const unsigned int length = GID_BITS - bits_of(a) + prefix_length;
	const unsigned int bytes = length / CHAR_BIT, bits = length % CHAR_BIT;

	return bits_of(a) == bits_of(b) && memcmp(a->raw, b->raw, bytes) == 0 &&
	       (bits == 0 || (a->raw[bytes] ^ b->raw[bytes]) >> (CHAR_BIT - bits) == 0);
}

socklen_t
lbv_ip_to_sockaddr(const union ibv_gid *gid, uint16_t port, unsigned int interface,
		   union lbv_sockaddr *address)
{
	if (lbv_gid_is_ipv4(gid)) {
		address->ipv4 = (struct sockaddr_in){AF_INET, htons(port)};
		memcpy(&address->ipv4.sin_addr, &gid->raw[IPV4_OFFSET], sizeof(struct in_addr));
		return sizeof(address->ipv4);
	}
	address->ipv6 = (struct sockaddr_in6){AF_INET6, htons(port), .sin6_scope_id = interface};
	memcpy(&address->ipv6.sin6_addr, gid->raw, sizeof(gid->raw));
	return sizeof(address->ipv6);
}

bool
lbv_ip_from_sockaddr(const struct sockaddr *address, union ibv_gid *gid)
{
	if (address != NULL && address->sa_family == AF_INET)
		*gid = lbv_gid_from_ipv4(&((const struct sockaddr_in *)address)->sin_addr);
	else if (address != NULL && address->sa_family == AF_INET6)
		memcpy(gid->raw, &((const struct sockaddr_in6 *)address)->sin6_addr, sizeof(*gid));
	else
		return false;
	return true;
}

void
lbv_ip_visit_own(lbv_ip_visit_fn *visit, void *arg)
{
	struct ifaddrs *list;
	bool goes_on = true;

	if (getifaddrs(&list) < 0)
		return;
	for (const struct ifaddrs *entry = list; goes_on && entry != NULL;
	     entry = entry->ifa_next) {
		char name[IF_NAMESIZE];
		union ibv_gid gid;

		/* An IPv4 address may have a label, such as eth0:1. */
		snprintf(name, sizeof(name), "%.*s", (int)strcspn(entry->ifa_name, ":"),
			 entry->ifa_name);
		if ((entry->ifa_flags & IFF_UP) != 0 && lbv_ip_from_sockaddr(entry->ifa_addr, &gid))
			goes_on = visit(&gid, name, arg);
	}
	freeifaddrs(list);
}

static struct matches
search(const struct ifaddrs *list, const union ibv_gid *subnet, unsigned int prefix_length)
{
	struct matches matches = {0};
	union ibv_gid gid;

	for (const struct ifaddrs *entry = list; entry != NULL; entry = entry->ifa_next) {
		const size_t used = strlen(matches.names);

		if (!lbv_ip_from_sockaddr(entry->ifa_addr, &gid) || lbv_gid_is_loopback(&gid) ||
		    !lbv_ip_same_subnet(subnet, &gid, prefix_length) ||
		    lbv_gid_equal(&gid, &matches.last))
			continue;
		matches.last = gid;
		matches.interface = if_nametoindex(entry->ifa_name);
		if (matches.count <= MOST_NAMED)
			snprintf(matches.names + used, sizeof(matches.names) - used, "%s%s",
				 used != 0 ? ", " : "",
				 matches.count < MOST_NAMED ? lbv_ip_text(&gid).text : "...");
		matches.count++;
	}
	return matches;
}

static int
explain_absence(const struct ifaddrs *list, const union ibv_gid *wanted, int prefix_length,
		char *reason)
{
	const struct matches all = search(list, wanted, 0);
	char subnet[sizeof("/-2147483648")] = "";

	if (prefix_length != LBV_NO_PREFIX)
		snprintf(subnet, sizeof(subnet), "/%d", prefix_length);
	return FAIL(EADDRNOTAVAIL, reason, "this host has no address %s%s%s; %s%s",
		    prefix_length != LBV_NO_PREFIX ? "in " : "", lbv_ip_text(wanted).text, subnet,
		    all.count != 0 ? "give --ip one that it has: "
				   : "give --ip one that 'ip address' shows",
		    all.names);
}

int
lbv_ip_find_own(const union ibv_gid *wanted, int prefix_length, union ibv_gid *own,
		char reason[LBV_NETIF_REASON_SIZE])
{
	struct matches matches;
	struct ifaddrs *list;
	int ret;

	if (lbv_gid_is_loopback(wanted))
		return FAIL(EINVAL, reason,
			    "other hosts cannot reach %s; give --ip the address of a network",
			    lbv_ip_text(wanted).text);
	if (getifaddrs(&list) < 0) {
		ret = errno;
		return FAIL(ret, reason, "cannot list this host's addresses: %s", strerror(ret));
	}
	matches = search(list, wanted, bits_of(wanted));
	if (matches.count == 0 && prefix_length != LBV_NO_PREFIX)
		matches = search(list, wanted, prefix_length);
	ret = (int)matches.interface;
	if (matches.count == 0)
		ret = explain_absence(list, wanted, prefix_length, reason);
	else if (matches.count > 1)
		ret = FAIL(ENOTUNIQ, reason,
			   "this host has %u addresses in that subnet; give --ip one: %s",
			   matches.count, matches.names);
	else
		*own = matches.last;
	freeifaddrs(list);
	return ret;
}

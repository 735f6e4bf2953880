/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>

#include <rte_string_fns.h>

#include "address.h"
#include "text.h"

int
address_parse(const char *text, union ibv_gid *gid)
{
	struct in6_addr address = {.s6_addr = {[10] = 0xff, 0xff}};
	struct in_addr ipv4;

	if (inet_pton(AF_INET, text, &ipv4) == 1) {
		if (ipv4.s_addr == INADDR_ANY || ntohl(ipv4.s_addr) >= INADDR_UNSPEC_GROUP)
			return -EINVAL;
		address.s6_addr32[3] = ipv4.s_addr;
	} else if (inet_pton(AF_INET6, text, &address) != 1 || IN6_IS_ADDR_UNSPECIFIED(&address) ||
		   IN6_IS_ADDR_MULTICAST(&address) || IN6_IS_ADDR_V4MAPPED(&address)) {
		return -EINVAL;
	}
	memcpy(gid->raw, &address, sizeof(gid->raw));
	return 0;
}

int
address_parse_subnet(const char *text, union ibv_gid *gid, uint8_t *prefix_length)
{
	const char *slash = strchr(text, '/');
	char address[INET6_ADDRSTRLEN];
	uint64_t length;

	if (slash == NULL || (size_t)(slash - text) >= sizeof(address))
		return -EINVAL;
	strlcpy(address, text, slash - text + 1);
	if (text_to_number(slash + 1, &length) < 0 || length > (strchr(address, ':') ? 128 : 32))
		return -EINVAL;
	*prefix_length = length;
	return address_parse(address, gid);
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <abi/gid.h>

#include "context.h"
#include "inject.h"

const struct lbv_object_class lbv_ah_class = {
	.name = "address handle",
	.size = sizeof(struct lbv_ah),
	.limit = LBV_MAX_AH,
};

int
lbv_address_resolve(struct lbv_device *device, const char *verb, const struct lbv_address *address,
		    bool asks_again)
{
	const union ibv_gid *peer = &address->gid;
	int ret;

	if (lbv_gid_is_multicast(peer) || lbv_device_of(device->engine, peer) != NULL)
		return 0;
	ret = device->wire != NULL ? device->wire_ops->find_peer(device, address) : -ENETUNREACH;
	if (ret == -ENETUNREACH)
		return lbv_refuse(device, ENETUNREACH,
				  "%s: there is no route to %s from GID %u; other hosts are "
				  "reached through --port, from the --ip address",
				  verb, lbv_gid_text(peer).text, address->source_gid_index);
	if (ret == -EINPROGRESS && asks_again)
		return lbv_fail(EINPROGRESS,
				"%s: no neighbour answers for %s; check the dgid, and --gateway",
				verb, lbv_gid_text(peer).text);
	return 0;
}

int
lbv_ah_create(struct lbv_pd *pd, const struct ibv_ah_attr *attr, struct lbv_ah **result)
{
	LBV_AS_CONTROL(pd->object.device);
	const char *const verb = "create address handle";
	struct lbv_address address;
	int ret = lbv_address_from_attr(pd->object.device, verb, attr, &address);
	struct lbv_ah *ah;

	if (ret == 0)
		ret = lbv_address_resolve(pd->object.device, verb, &address,
					  !lbv_context_is_native(pd->object.context));
	if (ret == 0)
		ret = lbv_inject_into_call(pd->object.context, LBV_CALL_ibv_create_ah, 0);
	if (ret < 0)
		return ret;
	ah = lbv_object_new_in(pd->object.context, LBV_OBJECT_AH);
	if (ah == NULL)
		return -ENOMEM;
	ah->provider.address = address;
	ah->provider.verbs.handle = lbv_object_handle(&ah->object);
	lbv_object_hold(&ah->object, pd);
	return lbv_object_finish(&ah->object, 0, result);
}

int
lbv_ah_destroy(struct lbv_ah *ah)
{
	return lbv_object_destroy(&ah->object);
}

struct ibv_ah *
lbv_ah_verbs(struct lbv_ah *ah)
{
	return &ah->provider.verbs;
}

int
lbv_ah_attr_from_wc(struct lbv_device *device, const struct ibv_wc *wc, const struct ibv_grh *grh,
		    struct ibv_ah_attr *attr)
{
	union ibv_gid local;
	int index;

	if (!lbv_reply_address(wc, grh, attr, &local))
		return lbv_refuse(device, EINVAL,
				  "address from a completion: the 40 bytes given hold no IPv4 or "
				  "IPv6 header");
	index = lbv_port_find_gid(&device->port, &local);
	/* A multicast group, or a loopback address that is not in the table, has no index. */
	for (uint32_t i = 0; index < 0 && i < lbv_port_gid_count(&device->port); i++)
		if (!lbv_port_says_v1(&device->port, i) &&
		    lbv_gid_is_ipv4(&device->port.gids[i]) == lbv_gid_is_ipv4(&attr->grh.dgid))
			index = (int)i;
	attr->grh.sgid_index = RTE_MAX(index, 0);
	return 0;
}

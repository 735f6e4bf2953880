/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Multicast groups. On RoCEv2 a group's GID is its IP address. */

#include <stdlib.h>

#include <abi/gid.h>

#include "id.h"

#define MULTICAST_QPN 0xffffff

static struct lbv_cma_membership *
find_membership(const struct lbv_cma_id *id, const union ibv_gid *gid)
{
	struct lbv_cma_membership *membership;

	LIST_FOREACH(membership, &id->memberships, link)
		if (lbv_gid_equal(&membership->gid, gid))
			break;
	return membership;
}

static int
check_join(const struct lbv_cma_id *id, const union ibv_gid *gid)
{
	if (!lbv_gid_is_multicast(gid))
		return lbv_cma_refuse(EINVAL, "join: the address is in neither 224.0.0.0/4 nor "
					      "ff00::/8");
	if (!lbv_cma_is_datagram(id))
		return lbv_cma_refuse(EINVAL, "join: it needs an id of RDMA_PS_UDP");
	if (id->base.verbs == NULL)
		return lbv_cma_refuse(EINVAL, "join: bind the id to an address first, or resolve "
					      "the group's");
	return 0;
}

static int
join(struct lbv_cma_id *id, const struct sockaddr *address, bool send_only, void *context)
{
	LBV_CMA_LOCKED;
	struct lbv_cm_request request = {.head.code = LBV_CM_JOIN, .group = ++id->last_membership};
	struct lbv_cma_membership *membership;
	struct lbv_cm_endpoint group;
	int ret = lbv_cma_endpoint_from(address, &group);

	if (ret == 0)
		ret = check_join(id, &group.ip);
	if (ret != 0)
		return ret;
	membership = malloc(sizeof(*membership));
	ret = membership != NULL ? lbv_cma_id_call(id, &request, NULL) : -ENOMEM;
	if (ret != 0) {
		free(membership);
		return ret;
	}
	*membership =
		(struct lbv_cma_membership){.number = request.group, group.ip, context, send_only};
	LIST_INSERT_HEAD(&id->memberships, membership, link);
	return 0;
}

int
rdma_join_multicast(struct rdma_cm_id *id, struct sockaddr *addr, void *context)
{
	return lbv_cma_complete(id, join(lbv_cma_id(id), addr, false, context));
}

int
rdma_join_multicast_ex(struct rdma_cm_id *id, struct rdma_cm_join_mc_attr_ex *mc_join_attr,
		       void *context)
{
	const struct rdma_cm_join_mc_attr_ex *attr = mc_join_attr;
	bool send_only;

	if (attr->comp_mask >= RDMA_CM_JOIN_MC_ATTR_RESERVED)
		return lbv_cma_fail(EOPNOTSUPP, "join: unknown bits in comp_mask %#x",
				    attr->comp_mask);
	if (attr->comp_mask != (RDMA_CM_JOIN_MC_ATTR_ADDRESS | RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS) ||
	    attr->join_flags >= RDMA_MC_JOIN_FLAG_RESERVED)
		return lbv_cma_fail(EINVAL,
				    "join: it needs an address, and join_flags that are known");
	send_only = attr->join_flags == RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER;
	return lbv_cma_complete(id, join(lbv_cma_id(id), attr->addr, send_only, context));
}

bool
lbv_cma_finish_join(struct lbv_cma_id *id, uint32_t number, struct rdma_cm_event *event)
{
	struct lbv_cma_membership *membership;

	LIST_FOREACH(membership, &id->memberships, link)
		if (membership->number == number)
			break;
	if (membership == NULL)
		return false;
	event->param.ud = (struct rdma_ud_param){
		.private_data = membership->context,
		.ah_attr = lbv_cma_peer_address(id),
		.qp_num = MULTICAST_QPN,
		.qkey = RDMA_UDP_QKEY,
	};
	event->param.ud.ah_attr.grh.dgid = membership->gid;
	if (id->base.qp != NULL && !membership->send_only) {
		event->status = -ibv_attach_mcast(id->base.qp, &membership->gid, 0);
		membership->attached = event->status == 0;
	}
	if (event->status != 0)
		event->event = RDMA_CM_EVENT_MULTICAST_ERROR;
	return true;
}

static void
detach(struct lbv_cma_id *id, struct lbv_cma_membership *membership)
{
	if (membership->attached && id->base.qp != NULL)
		ibv_detach_mcast(id->base.qp, &membership->gid, 0);
	membership->attached = false;
}

void
lbv_cma_detach_all(struct lbv_cma_id *id)
{
	struct lbv_cma_membership *membership;

	LIST_FOREACH(membership, &id->memberships, link)
		detach(id, membership);
}

int
rdma_leave_multicast(struct rdma_cm_id *id, struct sockaddr *addr)
{
	LBV_CMA_LOCKED;
	struct lbv_cma_membership *membership;
	struct lbv_cm_endpoint group;
	int ret = lbv_cma_endpoint_from(addr, &group);

	if (ret != 0)
		return lbv_as_minus_one(ret);
	membership = find_membership(lbv_cma_id(id), &group.ip);
	if (membership == NULL)
		return lbv_cma_fail(EADDRNOTAVAIL, "leave: the id is not in that group");
	detach(lbv_cma_id(id), membership);
	LIST_REMOVE(membership, link);
	free(membership);
	return 0;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <abi/gid.h>

#include "qp.h"

static struct lbv_group *
find_group(struct lbv_multicast *multicast, const union ibv_gid *gid)
{
	for (uint32_t i = 0; i < multicast->nb_groups; i++)
		if (lbv_gid_equal(&multicast->groups[i].gid, gid))
			return &multicast->groups[i];
	return NULL;
}

static uint32_t *
find_member(struct lbv_group *group, const struct lbv_qp *qp)
{
	for (uint32_t i = 0; group != NULL && i < group->nb_members; i++)
		if (group->members[i] == qp->num)
			return &group->members[i];
	return NULL;
}

uint32_t
lbv_multicast_members(struct lbv_multicast *multicast, const union ibv_gid *gid,
		      uint32_t members[LBV_MAX_GROUP_MEMBERS])
{
	const struct lbv_group *group;
	uint32_t count = 0;

	lbv_lock(&multicast->lock);
	group = find_group(multicast, gid);
	if (group != NULL) {
		count = group->nb_members;
		memcpy(members, group->members, count * sizeof(*members));
	}
	lbv_unlock(&multicast->lock);
	return count;
}

int
lbv_qp_attach_mcast(struct lbv_qp *qp, const union ibv_gid *gid)
{
	struct lbv_device *device = qp->object.device;
	LBV_AS_CONTROL(device);
	struct lbv_multicast *multicast = &device->multicast;
	struct lbv_group *group = find_group(multicast, gid);

	if (qp->type != IBV_QPT_UD)
		return lbv_refuse(device, EINVAL,
				  "attach QP %u to a group: only a UD QP can join one", qp->num);
	if (!lbv_gid_is_multicast(gid))
		return lbv_refuse(device, EINVAL,
				  "attach QP %u to a group: %s is not a multicast address", qp->num,
				  lbv_gid_text(gid).text);
	if (find_member(group, qp) != NULL)
		return 0;
	if (group != NULL ? group->nb_members == LBV_MAX_GROUP_MEMBERS
			  : multicast->nb_groups == LBV_MAX_GROUPS)
		return lbv_refuse(device, ENOMEM,
				  "attach QP %u to %s: the limit is %d groups of %d QPs", qp->num,
				  lbv_gid_text(gid).text, LBV_MAX_GROUPS, LBV_MAX_GROUP_MEMBERS);
	lbv_lock(&multicast->lock);
	if (group == NULL) {
		group = &multicast->groups[multicast->nb_groups++];
		*group = (struct lbv_group){.gid = *gid};
	}
	group->members[group->nb_members++] = qp->num;
	lbv_unlock(&multicast->lock);
	lbv_object_use(qp);
	return 0;
}

static bool
leave(struct lbv_qp *qp, struct lbv_group *group)
{
	struct lbv_multicast *multicast = &qp->object.device->multicast;
	uint32_t *member = find_member(group, qp);

	if (member == NULL)
		return false;
	lbv_lock(&multicast->lock);
	*member = group->members[--group->nb_members];
	if (group->nb_members == 0 && group != &multicast->groups[--multicast->nb_groups])
		*group = multicast->groups[multicast->nb_groups];
	lbv_unlock(&multicast->lock);
	lbv_object_unuse(qp);
	return true;
}

int
lbv_qp_detach_mcast(struct lbv_qp *qp, const union ibv_gid *gid)
{
	struct lbv_device *device = qp->object.device;
	LBV_AS_CONTROL(device);

	if (!leave(qp, find_group(&device->multicast, gid)))
		return lbv_refuse(device, EINVAL, "detach QP %u: it is not in the group %s",
				  qp->num, lbv_gid_text(gid).text);
	return 0;
}

void
lbv_multicast_leave_all(struct lbv_qp *qp)
{
	struct lbv_multicast *multicast = &qp->object.device->multicast;

	for (uint32_t i = multicast->nb_groups; i-- > 0;)
		leave(qp, &multicast->groups[i]);
}

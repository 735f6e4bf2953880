/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Address handles. */

#include <stdlib.h>

#include <ipc/attr.h>

#include "user.h"

struct lbv_user_ah {
	struct lbv_provider_ah posted;
	struct lbv_object object;
};

struct ibv_ah *
ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_CREATE_AH, LBV_NO_HANDLE);
	struct lbv_user_ah *ah = lbv_object_alloc(sizeof(*ah));
	struct lbv_reply reply;
	struct lbv_link *link;
	int ret = ah == NULL ? -ENOMEM : lbv_pd_link(pd, &link, &request.handle);

	if (ret == 0) {
		lbv_copy_ah_attr(&request.ah, attr);
		ah->object.parents[0] = &LBV_USER(pd, pd)->object;
		ret = lbv_object_create(&ah->object, link, LBV_OBJECT_AH, &request, &reply);
	}
	if (ret < 0) {
		free(ah);
		return lbv_as_null(ret);
	}
	ah->posted = (struct lbv_provider_ah){
		.verbs = {.context = pd->context, .pd = pd, .handle = ah->object.handle},
		.address = reply.created.address,
	};
	return &ah->posted.verbs;
}

int
ibv_destroy_ah(struct ibv_ah *verbs)
{
	struct lbv_user_ah *ah = container_of(verbs, struct lbv_user_ah, posted.verbs);
	int ret = lbv_object_destroy(&ah->object);

	if (ret == 0)
		free(ah);
	return lbv_as_errno(ret);
}

int
ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port, struct ibv_wc *wc,
		    struct ibv_grh *grh, struct ibv_ah_attr *attr)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_AH_FROM_WC, LBV_NO_HANDLE);
	struct lbv_reply reply;
	struct lbv_link *link;
	int ret = lbv_context_link(context, &link);

	if (ret < 0)
		return lbv_as_minus_one(ret);
	if (port != LBV_USER_PORT || grh == NULL)
		return lbv_as_minus_one(lbv_refuse(
			link, EINVAL,
			"address from a completion on port %u: it needs port %u and the GRH", port,
			LBV_USER_PORT));
	request.datagram.wc.wc_flags = wc->wc_flags;
	request.datagram.wc.sl = wc->sl;
	request.datagram.grh = *grh;
	ret = lbv_link_call(link, &request, &reply);
	if (ret == 0)
		*attr = reply.ah_attr;
	return lbv_as_minus_one(ret);
}

struct ibv_ah *
ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh, uint8_t port)
{
	struct ibv_ah_attr attr;

	if (ibv_init_ah_from_wc(pd->context, port, wc, grh, &attr) != 0)
		return NULL;
	return ibv_create_ah(pd, &attr);
}

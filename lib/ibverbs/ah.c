/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Address handles. */

#include <abi/gid.h>
#include <ipc/attr.h>

#include "user.h"

struct lbv_user_ah {
	struct lbv_provider_ah posted;
	struct lbv_user_object object;
};

struct ibv_ah *
ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct lbv_user_creation creation = {LBV_USER_AH,
					     {LBV_USER_OBJECT(pd, pd)},
					     LBV_REQUEST(LBV_REQ_CREATE_AH, LBV_NO_HANDLE)};
	struct lbv_user_ah *ah;

	lbv_copy_ah_attr(&creation.request.ah, attr);
	ah = LBV_USER_CREATE(ah, pd->context, &creation);
	if (ah == NULL)
		return NULL;
	ah->posted = (struct lbv_provider_ah){
		.verbs = {.context = pd->context, .pd = pd, .handle = ah->object.handle},
		.address = creation.reply.created.address,
	};
	return &ah->posted.verbs;
}

int
ibv_destroy_ah(struct ibv_ah *verbs)
{
	return lbv_user_destroy(&container_of(verbs, struct lbv_user_ah, posted.verbs)->object);
}

/* libibverbs answers only from a GID of the port's, which no group is. */
static int
check_header(struct lbv_client *client, const struct ibv_wc *wc, const struct ibv_grh *grh)
{
	struct ibv_ah_attr back;
	union ibv_gid local;

	if (!lbv_reply_address(wc, grh, &back, &local))
		return lbv_client_refuse(client, EPROTONOSUPPORT,
					 "address from a completion: the 40 bytes given hold no "
					 "IPv4 or IPv6 header");
	if (lbv_gid_is_multicast(&local))
		return lbv_client_refuse(client, EINVAL,
					 "address from a completion: the datagram was sent to a "
					 "group; use ibv_create_ah");
	return 0;
}

int
ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port, struct ibv_wc *wc,
		    struct ibv_grh *grh, struct ibv_ah_attr *attr)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_AH_FROM_WC, LBV_NO_HANDLE);
	struct lbv_reply reply;
	struct lbv_client *client;
	int ret = lbv_context_client(context, &client);

	if (ret < 0)
		return lbv_as_minus_one(ret);
	if (port != LBV_PORT || grh == NULL)
		return lbv_as_minus_one(lbv_client_refuse(
			client, EINVAL,
			"address from a completion on port %u: it needs port %u and the GRH", port,
			LBV_PORT));
	/* That is an address for InfiniBand, which ibv_create_ah() then refuses. */
	if ((wc->wc_flags & IBV_WC_GRH) == 0) {
		*attr = (struct ibv_ah_attr){.dlid = wc->slid, .sl = wc->sl, .port_num = port};
		return 0;
	}
	request.datagram.wc.wc_flags = wc->wc_flags;
	request.datagram.wc.sl = wc->sl;
	request.datagram.grh = *grh;
	ret = check_header(client, wc, grh) ?: lbv_client_call(client, &request, &reply);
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

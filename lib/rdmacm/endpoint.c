/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* rdma_getaddrinfo(), and the synchronous ids that are made from its results. */

#include <netdb.h>
#include <stdlib.h>

#include <rdma/rdma_verbs.h>

#include "id.h"

#define RESOLVE_TIMEOUT_MS 2000

/* Returns 0 or EAI_MEMORY. */
static int
keep_address(const struct sockaddr *address, socklen_t length, struct sockaddr **copy,
	     socklen_t *copy_length)
{
	if (*copy != NULL || address == NULL || length == 0)
		return 0;
	*copy = malloc(length);
	if (*copy == NULL)
		return EAI_MEMORY;
	memcpy(*copy, address, length);
	*copy_length = length;
	return 0;
}

static int
look_up(const char *node, const char *service, struct rdma_addrinfo *info)
{
	bool is_passive = (info->ai_flags & RAI_PASSIVE) != 0;
	const struct addrinfo hints = {
		.ai_flags = (is_passive ? AI_PASSIVE : 0) |
			    ((info->ai_flags & RAI_NUMERICHOST) != 0 ? AI_NUMERICHOST : 0),
		.ai_family = info->ai_family,
		.ai_socktype = info->ai_qp_type == IBV_QPT_UD ? SOCK_DGRAM : SOCK_STREAM,
	};
	struct addrinfo *found;
	int ret = getaddrinfo(node, service, &hints, &found);

	if (ret != 0)
		return ret;
	ret = keep_address(found->ai_addr, found->ai_addrlen,
			   is_passive ? &info->ai_src_addr : &info->ai_dst_addr,
			   is_passive ? &info->ai_src_len : &info->ai_dst_len);
	info->ai_family = found->ai_family;
	freeaddrinfo(found);
	return ret;
}

/* The QP type and the port space each follow from the other. */
static void
take_hints(const struct rdma_addrinfo *hints, struct rdma_addrinfo *info)
{
	bool is_datagram = hints->ai_qp_type == IBV_QPT_UD || hints->ai_port_space == RDMA_PS_UDP ||
			   hints->ai_port_space == RDMA_PS_IPOIB;

	info->ai_flags = hints->ai_flags;
	info->ai_family = hints->ai_family;
	info->ai_qp_type = hints->ai_qp_type;
	info->ai_port_space = hints->ai_port_space;
	if (info->ai_qp_type == 0)
		info->ai_qp_type = is_datagram ? IBV_QPT_UD : IBV_QPT_RC;
	if (info->ai_port_space == 0)
		info->ai_port_space = is_datagram ? RDMA_PS_UDP : RDMA_PS_TCP;
}

int
rdma_getaddrinfo(const char *node, const char *service, const struct rdma_addrinfo *hints,
		 struct rdma_addrinfo **res)
{
	static const struct rdma_addrinfo no_hints;
	struct rdma_addrinfo *info;
	int ret = 0;

	if (node == NULL && service == NULL && hints == NULL)
		return lbv_as_minus_one(-EINVAL);
	if (hints == NULL)
		hints = &no_hints;
	info = calloc(1, sizeof(*info));
	if (info == NULL)
		return EAI_MEMORY;
	take_hints(hints, info);
	if (node != NULL || service != NULL)
		ret = look_up(node, service, info);
	if (ret == 0)
		ret = keep_address(hints->ai_src_addr, hints->ai_src_len, &info->ai_src_addr,
				   &info->ai_src_len);
	if (ret == 0)
		ret = keep_address(hints->ai_dst_addr, hints->ai_dst_len, &info->ai_dst_addr,
				   &info->ai_dst_len);
	if (ret != 0) {
		rdma_freeaddrinfo(info);
		return ret;
	}
	*res = info;
	return 0;
}

/* The id takes @p found, which is NULL if the look-up failed with @p status. */
static int
announce_addrinfo(struct lbv_cma_id *id, struct rdma_addrinfo *found, int status)
{
	LBV_CMA_LOCKED;
	uint32_t type =
		found != NULL ? LBV_CM_EVENT_ADDRINFO_RESOLVED : LBV_CM_EVENT_ADDRINFO_ERROR;
	int ret = id->resolved == NULL
			  ? lbv_cma_write_event(id, type, status, 0)
			  : lbv_cma_refuse(EBUSY, "resolve address information: take the last "
						  "result with rdma_query_addrinfo first");

	if (ret == 0)
		id->resolved = found;
	else
		rdma_freeaddrinfo(found);
	return ret;
}

/* As in rdma-core, the look-up is over when the call returns. */
int
lbv_resolve_addrinfo(struct rdma_cm_id *id, const char *node, const char *service,
		     const struct rdma_addrinfo *hints)
{
	LBV_CHECK_CALL(rdma_resolve_addrinfo, LBV_OF(id, verbs), 0, lbv_as_minus_one);
	struct rdma_addrinfo *found = NULL;
	int status;

	if (id == NULL || (node == NULL && service == NULL && hints == NULL))
		return lbv_as_minus_one(-EINVAL);
	if (hints != NULL && (hints->ai_flags & LBV_RAI_SA) != 0)
		return lbv_cma_fail(EOPNOTSUPP, "resolve address information: RoCE has no "
						"subnet administrator; leave out RAI_SA");
	status = rdma_getaddrinfo(node, service, hints, &found) == 0 ? 0 : -ENODATA;
	return lbv_cma_complete(id, announce_addrinfo(lbv_cma_id(id), found, status));
}

int
lbv_query_addrinfo(struct rdma_cm_id *base, struct rdma_addrinfo **info)
{
	LBV_CHECK_CALL(rdma_query_addrinfo, LBV_OF(base, verbs), 0, lbv_as_minus_one);
	LBV_CMA_LOCKED;
	struct lbv_cma_id *id;

	if (base == NULL || info == NULL)
		return lbv_as_minus_one(-EINVAL);
	id = lbv_cma_id(base);
	if (id->resolved == NULL)
		return lbv_cma_fail(
			ENOENT,
			"query address information: there is none; call rdma_resolve_addrinfo");
	*info = id->resolved;
	id->resolved = NULL;
	return 0;
}

/* libfabric passes records of its own, in which only the lengths tell what is set. */
void
rdma_freeaddrinfo(struct rdma_addrinfo *res)
{
	while (res != NULL) {
		struct rdma_addrinfo *next = res->ai_next;

		if (res->ai_src_len != 0)
			free(res->ai_src_addr);
		if (res->ai_dst_len != 0)
			free(res->ai_dst_addr);
		if (res->ai_route_len != 0)
			free(res->ai_route);
		if (res->ai_connect_len != 0)
			free(res->ai_connect);
		free(res->ai_src_canonname);
		free(res->ai_dst_canonname);
		free(res);
		res = next;
	}
}

static int
make_passive(struct lbv_cma_id *id, const struct rdma_addrinfo *info, struct ibv_pd *pd,
	     const struct ibv_qp_init_attr *attr)
{
	if (rdma_bind_addr(&id->base, info->ai_src_addr) != 0)
		return -1;
	if (pd != NULL)
		id->base.pd = pd;
	if (attr == NULL)
		return 0;
	id->request_qp = malloc(sizeof(*attr));
	if (id->request_qp == NULL)
		return -1;
	*id->request_qp = *attr;
	id->request_qp->qp_type = id->base.qp_type;
	return 0;
}

static int
make_active(struct rdma_cm_id *id, const struct rdma_addrinfo *info, struct ibv_pd *pd,
	    struct ibv_qp_init_attr *attr)
{
	struct sockaddr *source = info->ai_src_len != 0 ? info->ai_src_addr : NULL;

	if (rdma_resolve_addr(id, source, info->ai_dst_addr, RESOLVE_TIMEOUT_MS) != 0 ||
	    rdma_resolve_route(id, RESOLVE_TIMEOUT_MS) != 0)
		return -1;
	if (attr == NULL)
		return 0;
	attr->qp_type = id->qp_type;
	return rdma_create_qp(id, pd, attr);
}

int
rdma_create_ep(struct rdma_cm_id **id, struct rdma_addrinfo *res, struct ibv_pd *pd,
	       struct ibv_qp_init_attr *qp_init_attr)
{
	struct rdma_cm_id *endpoint;
	int ret;

	if (rdma_create_id(NULL, &endpoint, NULL, res->ai_port_space) != 0)
		return -1;
	if (res->ai_qp_type != 0)
		endpoint->qp_type = res->ai_qp_type;
	if ((res->ai_flags & RAI_PASSIVE) != 0)
		ret = make_passive(lbv_cma_id(endpoint), res, pd, qp_init_attr);
	else
		ret = make_active(endpoint, res, pd, qp_init_attr);
	if (ret != 0) {
		ret = -errno;
		rdma_destroy_ep(endpoint);
		return lbv_as_minus_one(ret);
	}
	*id = endpoint;
	return 0;
}

void
rdma_destroy_ep(struct rdma_cm_id *id)
{
	rdma_destroy_qp(id);
	rdma_destroy_srq(id);
	rdma_destroy_id(id);
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The QP state table, and the values that each attribute may take. */

#include <stdio.h>

#include <rte_bitops.h>

#include <abi/gid.h>
#include <abi/names.h>
#include <ipc/attr.h>

#include "qp.h"

#define STATES (IBV_QPS_ERR + 1)
#define KNOWN_BITS ((RTE_BIT32(LBV_QP_ATTRIBUTES) - 1) | IBV_QP_RATE_LIMIT)

#define PLACE (IBV_QP_PKEY_INDEX | IBV_QP_PORT)
#define PEER (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)
#define RESPONDING (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define REQUESTING (IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)
#define RIGHTS (IBV_QP_ACCESS_FLAGS | IBV_QP_QKEY)
#define RUNNING (IBV_QP_CUR_STATE | RIGHTS | IBV_QP_MIN_RNR_TIMER | IBV_QP_PATH_MIG_STATE)
#define RELIABLE_ONLY (RESPONDING | REQUESTING | IBV_QP_TIMEOUT)

/* For all types together: a type has only the attributes that attributes_of() gives it. */
static const struct transition {
	bool legal;
	unsigned int required;
	unsigned int optional;
} transitions[STATES][STATES] = {
	[IBV_QPS_RESET][IBV_QPS_INIT] = {true, PLACE | RIGHTS, 0},
	[IBV_QPS_INIT][IBV_QPS_INIT] = {true, 0, PLACE | RIGHTS},
	[IBV_QPS_INIT][IBV_QPS_RTR] = {true, PEER | RESPONDING, IBV_QP_PKEY_INDEX | RIGHTS},
	[IBV_QPS_RTR][IBV_QPS_RTS] = {true, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | REQUESTING, RUNNING},
	[IBV_QPS_RTS][IBV_QPS_RTS] = {true, 0, RUNNING},
	[IBV_QPS_RTS][IBV_QPS_SQD] = {true, 0, IBV_QP_EN_SQD_ASYNC_NOTIFY},
	[IBV_QPS_SQD][IBV_QPS_RTS] = {true, 0, RUNNING},
	[IBV_QPS_SQD][IBV_QPS_SQD] = {true, 0,
				      PLACE | RIGHTS | IBV_QP_AV | IBV_QP_PATH_MIG_STATE |
					      RELIABLE_ONLY},
	[IBV_QPS_SQE][IBV_QPS_RTS] = {true, 0, IBV_QP_CUR_STATE | RIGHTS},
};

/* Programs pass RC's masks to both halves of XRC, and the other half's bits are ignored. */
static unsigned int
ignored_by(enum ibv_qp_type type)
{
	if (type == IBV_QPT_XRC_SEND)
		return RESPONDING;
	return type == IBV_QPT_XRC_RECV ? REQUESTING : 0;
}

static unsigned int
attributes_of(enum ibv_qp_type type)
{
	if (type == IBV_QPT_UD)
		return ~(PEER | RELIABLE_ONLY | IBV_QP_PATH_MIG_STATE | IBV_QP_ACCESS_FLAGS);
	if (type == IBV_QPT_UC)
		return ~(RELIABLE_ONLY | IBV_QP_QKEY);
	return ~(ignored_by(type) | IBV_QP_QKEY);
}

unsigned int
lbv_qp_required_mask(enum ibv_qp_type type, enum ibv_qp_state to)
{
	return IBV_QP_STATE | (transitions[to - 1][to].required & attributes_of(type));
}

struct mask_text {
	char text[160];
};

static struct mask_text
name_bits(unsigned int mask)
{
	struct mask_text names = {""};
	size_t used = 0;

	for (; mask != 0 && used < sizeof(names.text); mask &= mask - 1) {
		unsigned int bit = rte_bsf32(mask);
		const char *comma = used == 0 ? "" : ", ";

		if (bit < LBV_QP_ATTRIBUTES)
			used += snprintf(&names.text[used], sizeof(names.text) - used, "%s%s",
					 comma, lbv_qp_attributes[bit].name);
		else
			used += snprintf(&names.text[used], sizeof(names.text) - used, "%sbit %u",
					 comma, bit);
	}
	return names;
}

static int
check_mask(const struct lbv_qp *qp, const char *verb, unsigned int from, unsigned int to,
	   unsigned int mask)
{
	struct lbv_device *device = qp->object.device;
	struct transition rule = {to == IBV_QPS_RESET ||
				  (to == IBV_QPS_ERR && from != IBV_QPS_RESET)};
	unsigned int missing, surplus;

	if ((mask & ~KNOWN_BITS) != 0)
		return lbv_refuse(device, EOPNOTSUPP, "%s: the mask has the unknown %s", verb,
				  name_bits(mask & ~KNOWN_BITS).text);
	if (!rule.legal && to < STATES)
		rule = transitions[from][to];
	if (!rule.legal)
		return lbv_refuse(
			device, EINVAL,
			"%s: there is no such transition; the way is RESET, INIT, RTR, RTS", verb);
	if ((mask & IBV_QP_ALT_PATH) != 0)
		return lbv_refuse(device, EINVAL,
				  "%s: RoCE has no alternate paths; leave out IBV_QP_ALT_PATH",
				  verb);
	if (from == IBV_QPS_SQD && !lbv_service_is_reliable(qp->service))
		rule.optional &= ~IBV_QP_PORT;
	missing = rule.required & attributes_of(qp->type) & ~mask;
	surplus = mask &
		  ~(((rule.required | rule.optional) & attributes_of(qp->type)) | IBV_QP_STATE);
	if (missing != 0)
		return lbv_refuse(device, EINVAL, "%s: the mask lacks %s", verb,
				  name_bits(missing).text);
	if (surplus != 0)
		return lbv_refuse(device, EINVAL, "%s: a %s QP does not take %s here", verb,
				  lbv_qp_type_name(qp->type), name_bits(surplus).text);
	return 0;
}

static uint32_t
number_at(const void *field, size_t size)
{
	if (size == sizeof(uint8_t))
		return *(const uint8_t *)field;
	return size == sizeof(uint16_t) ? *(const uint16_t *)field : *(const uint32_t *)field;
}

static int
check_values(struct lbv_device *device, const char *verb, const struct ibv_qp_attr *attr,
	     unsigned int mask)
{
	for (unsigned int bit = 0; bit < LBV_QP_ATTRIBUTES; bit++) {
		const struct lbv_qp_attribute *rule = &lbv_qp_attributes[bit];
		uint32_t most = RTE_BIT32(bit) == IBV_QP_PATH_MTU ? device->config.mtu : rule->most;
		uint32_t value;

		if ((mask >> bit & 1) == 0 || most == UINT32_MAX)
			continue;
		value = number_at(RTE_PTR_ADD(attr, rule->offset), rule->size);
		if (value < rule->least || value > most)
			return lbv_refuse(device, EINVAL, "%s: %s %u is not within %u to %u", verb,
					  rule->field, value, rule->least, most);
	}
	if ((mask & IBV_QP_PATH_MIG_STATE) != 0 && attr->path_mig_state != IBV_MIG_MIGRATED)
		return lbv_refuse(device, EOPNOTSUPP,
				  "%s: there is no alternate path to arm; use IBV_MIG_MIGRATED",
				  verb);
	return 0;
}

static bool
serves_only_clients(const struct lbv_qp *qp)
{
	const struct lbv_xrc_target *target;

	if (qp->type != IBV_QPT_XRC_RECV)
		return !lbv_context_is_native(qp->object.context);
	LIST_FOREACH(target, &qp->handles, qp_link)
		if (lbv_context_is_native(target->object.context))
			return false;
	return true;
}

int
lbv_qp_check_modify(const struct lbv_qp *qp, enum ibv_qp_state from, const struct ibv_qp_attr *attr,
		    unsigned int *mask, struct lbv_address *address)
{
	struct lbv_device *device = qp->object.device;
	unsigned int to = (*mask & IBV_QP_STATE) != 0 ? attr->qp_state : from;
	char verb[64];
	int ret;

	snprintf(verb, sizeof(verb), "modify QP %u %s to %s", qp->num, lbv_qp_state_name(from),
		 lbv_qp_state_name(to));
	*mask &= ~ignored_by(qp->type);
	ret = check_mask(qp, verb, from, to, *mask);
	if (ret == 0)
		ret = check_values(device, verb, attr, *mask);
	if (ret < 0)
		return ret;
	if ((*mask & IBV_QP_CUR_STATE) != 0 && attr->cur_qp_state != from)
		return lbv_refuse(device, EINVAL, "%s: cur_qp_state says %s", verb,
				  lbv_qp_state_name(attr->cur_qp_state));
	if (from == IBV_QPS_SQD && to == IBV_QPS_SQD &&
	    qp->requester.started != qp->requester.fifo.head)
		return lbv_refuse(
			device, EBUSY,
			"%s: the send queue is still draining; wait for IBV_EVENT_SQ_DRAINED",
			verb);
	if ((*mask & IBV_QP_AV) == 0)
		return 0;
	ret = lbv_address_from_attr(device, verb, &attr->ah_attr, address);
	if (ret == 0 && lbv_gid_is_multicast(&address->gid))
		return lbv_refuse(device, EINVAL, "%s: the dgid %s is a multicast address", verb,
				  lbv_gid_text(&address->gid).text);
	return ret ?: lbv_address_resolve(device, verb, address, serves_only_clients(qp));
}

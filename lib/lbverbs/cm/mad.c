/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>

#include <rte_common.h>

#include <abi/gid.h>

#include "mad.h"

#define HEADER_SIZE 24
#define IP_HEADER_SIZE 36
#define IP_HEADER_SOURCE 4
#define IP_HEADER_DESTINATION 20
#define REQ_TRANSPORT_BYTE 43
#define REQ_EXTENDED_TRANSPORT_BYTE 51
#define REQ_LOCAL_GID 56
#define REQ_REMOTE_GID 72
#define REJ_INFO_LENGTH_BYTE 9
#define ANY 0xffff

/* Base version 1, class CM, class version 2, method Send. */
static const uint8_t signature[] = {1, 7, 2, 3};

/* Bits on the wire, and the member that holds them; or, if its size is 0, what is always sent. */
struct field {
	uint16_t first_bit;
	uint8_t width;
	uint8_t member_size;
	uint16_t member_offset;
	uint8_t member_shift;
	uint16_t constant;
};

/* Bytes count from the end of the common header, and bits from the highest. */
#define POSITION(byte, bit) ((HEADER_SIZE + (byte)) * 8 + (bit))
#define PART(byte, bit, width, member, shift)                                                \
	{                                                                                    \
		POSITION(byte, bit), width, RTE_SIZEOF_FIELD(struct lbv_cm_message, member), \
			offsetof(struct lbv_cm_message, member), shift                       \
	}
#define FIELD(byte, bit, width, member) PART(byte, bit, width, member, 0)
#define CONSTANT(byte, bit, width, value)                       \
	{                                                       \
		POSITION(byte, bit), width, .constant = (value) \
	}

static const struct field header_fields[] = {
	FIELD(-16, 0, 64, transaction),
	FIELD(-8, 0, 16, kind),
	FIELD(-4, 0, 32, terms.ece_options),
	{0},
};

static const struct field req_fields[] = {
	FIELD(0, 0, 32, sender_id),
	FIELD(5, 0, 24, terms.ece_vendor),
	FIELD(8, 0, 64, service),
	FIELD(16, 0, 64, guid),
	FIELD(32, 0, 24, terms.qp_num),
	FIELD(35, 0, 8, terms.responder_resources),
	FIELD(39, 0, 8, terms.initiator_depth),
	CONSTANT(43, 0, 5, LBV_CM_RESPONSE_TIMEOUT),
	FIELD(43, 7, 1, terms.flow_control),
	FIELD(44, 0, 24, terms.psn),
	FIELD(47, 0, 5, timeout),
	FIELD(47, 5, 3, terms.retry_count),
	CONSTANT(48, 0, 16, ANY), /* P_Key */
	FIELD(50, 0, 4, route.path.mtu),
	FIELD(50, 5, 3, terms.rnr_retry_count),
	FIELD(51, 0, 4, max_retries),
	FIELD(51, 4, 1, terms.srq),
	CONSTANT(52, 0, 16, ANY), /* The two LIDs. */
	CONSTANT(54, 0, 16, ANY),
	FIELD(88, 0, 20, route.path.flow_label),
	FIELD(92, 0, 8, route.path.traffic_class),
	FIELD(93, 0, 8, route.path.hop_limit),
	FIELD(95, 0, 5, route.path.ack_timeout),
	{0},
};

static const struct field mra_fields[] = {
	FIELD(0, 0, 32, sender_id),
	FIELD(4, 0, 32, receiver_id),
	FIELD(8, 0, 2, subject),
	FIELD(9, 0, 5, timeout),
	{0},
};

static const struct field rej_fields[] = {
	FIELD(0, 0, 32, sender_id),
	FIELD(4, 0, 32, receiver_id),
	FIELD(8, 0, 2, subject),
	FIELD(10, 0, 16, status),
	FIELD(12, 0, 64, guid), /* The additional information of a timeout. */
	{0},
};

static const struct field rep_fields[] = {
	FIELD(0, 0, 32, sender_id),
	FIELD(4, 0, 32, receiver_id),
	FIELD(12, 0, 24, terms.qp_num),
	PART(15, 0, 8, terms.ece_vendor, 16),
	FIELD(16, 0, 24, xrc_qp_num),
	PART(19, 0, 8, terms.ece_vendor, 8),
	FIELD(20, 0, 24, terms.psn),
	PART(23, 0, 8, terms.ece_vendor, 0),
	FIELD(24, 0, 8, terms.responder_resources),
	FIELD(25, 0, 8, terms.initiator_depth),
	CONSTANT(26, 0, 5, 15), /* Target ACK delay. */
	FIELD(26, 7, 1, terms.flow_control),
	FIELD(27, 0, 3, terms.rnr_retry_count),
	FIELD(27, 3, 1, terms.srq),
	FIELD(28, 0, 64, guid),
	{0},
};

static const struct field id_fields[] = {
	FIELD(0, 0, 32, sender_id),
	FIELD(4, 0, 32, receiver_id),
	{0},
};

static const struct field dreq_fields[] = {
	FIELD(0, 0, 32, sender_id),
	FIELD(4, 0, 32, receiver_id),
	FIELD(8, 0, 24, receiver_qp_num),
	{0},
};

static const struct field sidr_req_fields[] = {
	FIELD(0, 0, 32, sender_id),
	CONSTANT(4, 0, 16, ANY), /* P_Key */
	FIELD(8, 0, 64, service),
	{0},
};

static const struct field sidr_rep_fields[] = {
	FIELD(0, 0, 32, receiver_id), FIELD(4, 0, 8, status),	    FIELD(8, 0, 24, terms.qp_num),
	FIELD(12, 0, 64, service),    FIELD(20, 0, 32, terms.qkey), {0},
};

/* Private data ends the datagram, and a request's IP header lies just before it. */
static const struct layout {
	const struct field *fields;
	uint32_t private_room;
} layouts[] = {
	[LBV_CM_REQ] = {req_fields, 56},
	[LBV_CM_MRA] = {mra_fields},
	[LBV_CM_REJ] = {rej_fields, 148},
	[LBV_CM_REP] = {rep_fields, LBV_CM_MAX_PRIVATE_DATA},
	[LBV_CM_RTU] = {id_fields},
	[LBV_CM_DREQ] = {dreq_fields},
	[LBV_CM_DREP] = {id_fields},
	[LBV_CM_SIDR_REQ] = {sidr_req_fields, 180},
	[LBV_CM_SIDR_REP] = {sidr_rep_fields, 136},
};

uint32_t
lbv_cm_private_room(enum lbv_cm_kind kind)
{
	return layouts[kind].private_room;
}

static void
read_fields(const struct field *field, const uint8_t *mad, struct lbv_cm_message *message)
{
	for (; field->width != 0; field++) {
		void *member = RTE_PTR_ADD(message, field->member_offset);
		unsigned int end = field->first_bit + field->width;
		uint64_t value = 0;

		for (unsigned int bit = field->first_bit; bit < end; bit++)
			value = value << 1 | (mad[bit / 8] >> (7 - bit % 8) & 1);
		if (field->member_size == sizeof(uint64_t))
			*(uint64_t *)member = value;
		else if (field->member_size == sizeof(uint32_t))
			*(uint32_t *)member |= value << field->member_shift;
	}
}

static void
write_fields(const struct field *field, const struct lbv_cm_message *message, uint8_t *mad)
{
	for (; field->width != 0; field++) {
		const void *member = RTE_PTR_ADD(message, field->member_offset);
		unsigned int bit = field->first_bit + field->width;
		uint64_t value = field->constant;

		if (field->member_size == sizeof(uint64_t))
			value = *(const uint64_t *)member;
		else if (field->member_size == sizeof(uint32_t))
			value = *(const uint32_t *)member >> field->member_shift;
		for (; bit-- > field->first_bit; value >>= 1)
			mad[bit / 8] |= (value & 1) << (7 - bit % 8);
	}
}

static union ibv_gid
read_ip(const uint8_t *address, bool is_ipv4)
{
	union ibv_gid ip;

	memcpy(ip.raw, address, sizeof(ip.raw));
	return is_ipv4 ? lbv_gid_from_ipv4(&ip.raw[12]) : ip;
}

static void
write_ip(const union ibv_gid *ip, uint8_t *address)
{
	size_t skipped = lbv_gid_is_ipv4(ip) ? 12 : 0;

	memcpy(&address[skipped], &ip->raw[skipped], sizeof(ip->raw) - skipped);
}

static void
read_ip_header(const uint8_t *header, struct lbv_cm_message *message)
{
	struct lbv_cm_route *route = &message->route;
	unsigned int ip_version = header[1] >> 4;

	if (header[0] >> 4 != 0 || (ip_version != 4 && ip_version != 6))
		return;
	message->has_ip_header = true;
	route->source.ip = read_ip(&header[IP_HEADER_SOURCE], ip_version == 4);
	route->source.port = header[2] << 8 | header[3];
	route->destination.ip = read_ip(&header[IP_HEADER_DESTINATION], ip_version == 4);
	route->destination.port = message->service & UINT16_MAX;
}

static void
write_ip_header(const struct lbv_cm_route *route, uint8_t *header)
{
	header[1] = (lbv_gid_is_ipv4(&route->destination.ip) ? 4 : 6) << 4;
	header[2] = route->source.port >> 8;
	header[3] = route->source.port;
	write_ip(&route->source.ip, &header[IP_HEADER_SOURCE]);
	write_ip(&route->destination.ip, &header[IP_HEADER_DESTINATION]);
}

/* The service type is 0 for RC and 1 for UC; XRC is RC with the extended type 1. */
static void
read_req(const uint8_t *body, struct lbv_cm_message *message)
{
	unsigned int service_type = body[REQ_TRANSPORT_BYTE] >> 1 & 3;
	unsigned int extended_type = body[REQ_EXTENDED_TRANSPORT_BYTE] & 7;

	if (service_type == 1)
		message->terms.qp_type = IBV_QPT_UC;
	else if (service_type == 0 && extended_type == 0)
		message->terms.qp_type = IBV_QPT_RC;
	else if (extended_type == 1 && service_type != 2)
		message->terms.qp_type = IBV_QPT_XRC_SEND;
	message->route.path.local_gid = read_ip(&body[REQ_LOCAL_GID], false);
	message->route.path.remote_gid = read_ip(&body[REQ_REMOTE_GID], false);
}

static void
write_req(const struct lbv_cm_message *message, uint8_t *body)
{
	if (message->terms.qp_type == IBV_QPT_UC)
		body[REQ_TRANSPORT_BYTE] |= 1 << 1;
	if (message->terms.qp_type == IBV_QPT_XRC_SEND) {
		body[REQ_TRANSPORT_BYTE] |= 3 << 1;
		body[REQ_EXTENDED_TRANSPORT_BYTE] |= 1;
	}
	memcpy(&body[REQ_LOCAL_GID], &message->route.path.local_gid, sizeof(union ibv_gid));
	memcpy(&body[REQ_REMOTE_GID], &message->route.path.remote_gid, sizeof(union ibv_gid));
}

int
lbv_cm_parse(const void *bytes, size_t size, struct lbv_cm_message *message)
{
	const uint8_t *mad = bytes;
	const struct layout *layout;
	const uint8_t *private_data;

	memset(message, 0, sizeof(*message));
	if (size != LBV_MAD_SIZE || memcmp(mad, signature, sizeof(signature)) != 0)
		return -EBADMSG;
	read_fields(header_fields, mad, message);
	if (message->kind < LBV_CM_REQ || message->kind > LBV_CM_SIDR_REP)
		return -EBADMSG;
	layout = &layouts[message->kind];
	read_fields(layout->fields, mad, message);
	private_data = &mad[LBV_MAD_SIZE - layout->private_room];
	message->terms.private_length = layout->private_room;
	memcpy(message->terms.private_data, private_data, layout->private_room);
	if (message->kind == LBV_CM_REQ)
		read_req(&mad[HEADER_SIZE], message);
	if (message->kind == LBV_CM_SIDR_REQ)
		message->terms.qp_type = IBV_QPT_UD;
	if (message->kind == LBV_CM_REQ || message->kind == LBV_CM_SIDR_REQ)
		read_ip_header(private_data - IP_HEADER_SIZE, message);
	return 0;
}

void
lbv_cm_build(const struct lbv_cm_message *message, uint8_t mad[LBV_MAD_SIZE])
{
	const struct layout *layout = &layouts[message->kind];
	uint8_t *private_data = &mad[LBV_MAD_SIZE - layout->private_room];

	memset(mad, 0, LBV_MAD_SIZE);
	memcpy(mad, signature, sizeof(signature));
	write_fields(header_fields, message, mad);
	write_fields(layout->fields, message, mad);
	memcpy(private_data, message->terms.private_data,
	       RTE_MIN(message->terms.private_length, layout->private_room));
	if (message->kind == LBV_CM_REQ)
		write_req(message, &mad[HEADER_SIZE]);
	if (message->kind == LBV_CM_REJ && message->status == LBV_CM_REJECT_TIMEOUT)
		mad[HEADER_SIZE + REJ_INFO_LENGTH_BYTE] = sizeof(message->guid) << 1;
	if (message->kind == LBV_CM_REQ || message->kind == LBV_CM_SIDR_REQ)
		write_ip_header(&message->route, private_data - IP_HEADER_SIZE);
}

const char *
lbv_cm_kind_name(enum lbv_cm_kind kind)
{
	static const char *const names[] = {"REQ",  "MRA",  "REJ",	"REP",	   "RTU",
					    "DREQ", "DREP", "SIDR_REQ", "SIDR_REP"};

	return names[kind - LBV_CM_REQ];
}

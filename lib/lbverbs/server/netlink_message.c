/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <string.h>

#include <rte_common.h>

#include "netlink_message.h"

static size_t
padded(size_t size)
{
	return RTE_ALIGN_CEIL(size, (size_t)NLMSG_ALIGNTO);
}

/* Returns false if no whole attribute is at @p offset. */
static bool
read_attribute(const uint8_t *bytes, size_t size, size_t offset, struct nlattr *attribute)
{
	if (offset + sizeof(*attribute) > size)
		return false;
	memcpy(attribute, &bytes[offset], sizeof(*attribute));
	return attribute->nla_len >= sizeof(*attribute) && offset + attribute->nla_len <= size;
}

size_t
lbv_nl_read(const uint8_t *bytes, size_t size, struct lbv_nl_request *request)
{
	if (size < sizeof(request->head))
		return 0;
	memcpy(&request->head, bytes, sizeof(request->head));
	if (request->head.nlmsg_len < sizeof(request->head) || request->head.nlmsg_len > size)
		return 0;
	request->attributes = &bytes[sizeof(request->head)];
	request->length = request->head.nlmsg_len - sizeof(request->head);
	return RTE_MIN(padded(request->head.nlmsg_len), size);
}

int
lbv_nl_get_u32(const struct lbv_nl_request *request, uint16_t type, uint32_t *value)
{
	struct nlattr attribute;

	for (size_t at = 0; read_attribute(request->attributes, request->length, at, &attribute);
	     at += padded(attribute.nla_len)) {
		if ((attribute.nla_type & NLA_TYPE_MASK) != type)
			continue;
		if (attribute.nla_len != sizeof(attribute) + sizeof(*value))
			return -EINVAL;
		memcpy(value, &request->attributes[at + sizeof(attribute)], sizeof(*value));
		return 0;
	}
	return -ENOENT;
}

void
lbv_nl_append(struct lbv_nl_message *message, const void *data, size_t size)
{
	const uint32_t length = message->length + padded(size);

	message->overflowed |= length > sizeof(message->bytes);
	if (message->overflowed)
		return;
	memset(&message->bytes[message->length], 0, padded(size));
	memcpy(&message->bytes[message->length], data, size);
	memcpy(&message->bytes[offsetof(struct nlmsghdr, nlmsg_len)], &length, sizeof(length));
	message->length = length;
}

void
lbv_nl_start(struct lbv_nl_message *message, const struct nlmsghdr *head)
{
	message->length = 0;
	message->overflowed = false;
	lbv_nl_append(message, head, sizeof(*head));
}

void
lbv_nl_put(struct lbv_nl_message *message, uint16_t type, const void *data, size_t size)
{
	const struct nlattr attribute = {sizeof(attribute) + size, type};

	lbv_nl_append(message, &attribute, sizeof(attribute));
	lbv_nl_append(message, data, size);
}

void
lbv_nl_put_u8(struct lbv_nl_message *message, uint16_t type, uint8_t value)
{
	lbv_nl_put(message, type, &value, sizeof(value));
}

void
lbv_nl_put_u32(struct lbv_nl_message *message, uint16_t type, uint32_t value)
{
	lbv_nl_put(message, type, &value, sizeof(value));
}

void
lbv_nl_put_u64(struct lbv_nl_message *message, uint16_t type, uint64_t value)
{
	lbv_nl_put(message, type, &value, sizeof(value));
}

void
lbv_nl_put_string(struct lbv_nl_message *message, uint16_t type, const char *text)
{
	lbv_nl_put(message, type, text, strlen(text) + 1);
}

size_t
lbv_nl_open(struct lbv_nl_message *message, uint16_t type)
{
	const size_t nest = message->length;

	lbv_nl_put(message, type, "", 0);
	return nest;
}

void
lbv_nl_close(struct lbv_nl_message *message, size_t nest)
{
	const uint16_t length = message->length - nest;

	if (!message->overflowed)
		memcpy(&message->bytes[nest + offsetof(struct nlattr, nla_len)], &length,
		       sizeof(length));
}

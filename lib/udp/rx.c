/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* From the kernel's messages to frames. Their lengths and contents are untrusted. */

#include "udp_pvt.h"

static void
offer_slot(struct lbv_udp_rx *rx, unsigned int i)
{
	rx->slots[i].vector = (struct iovec){rx->slots[i].data, sizeof(rx->slots[i].data)};
	rx->messages[i].msg_hdr = (struct msghdr){
		.msg_name = &rx->slots[i].source,
		.msg_namelen = sizeof(rx->slots[i].source),
		.msg_iov = &rx->slots[i].vector,
		.msg_iovlen = 1,
		.msg_control = &rx->slots[i].control,
		.msg_controllen = sizeof(rx->slots[i].control),
	};
}

void
lbv_udp_rx_init(struct lbv_udp_rx *rx, struct rte_mempool *pool)
{
	rx->pool = pool;
	for (unsigned int i = 0; i < LBV_UDP_RX_MESSAGES; i++)
		offer_slot(rx, i);
}

/* IPv4's traffic class comes as one byte, and all else as an int. */
static int
value_of(const struct cmsghdr *control)
{
	int value = *CMSG_DATA(control);

	if (control->cmsg_len == CMSG_LEN(sizeof(value)))
		memcpy(&value, CMSG_DATA(control), sizeof(value));
	return value;
}

/* Returns the size of the message's segments, or 0 if it is one datagram. */
static uint32_t
read_controls(struct msghdr *message, struct lbv_roce_route *route)
{
	uint32_t segment_size = 0;

	for (struct cmsghdr *control = CMSG_FIRSTHDR(message); control != NULL;
	     control = CMSG_NXTHDR(message, control)) {
		const int level = control->cmsg_level, type = control->cmsg_type;

		if (level == SOL_UDP && type == UDP_GRO)
			segment_size = value_of(control);
		else if (type == (level == SOL_IP ? IP_TOS : IPV6_TCLASS))
			route->traffic_class = value_of(control);
		else if (type == (level == SOL_IP ? IP_TTL : IPV6_HOPLIMIT))
			route->hop_limit = value_of(control);
	}
	return segment_size;
}

static void
begin_message(struct lbv_udp_port *port)
{
	struct lbv_udp_rx *rx = &port->rx;
	const unsigned int i = rx->next++;
	struct lbv_roce_route route = {
		.source_mac = port->mac,
		.dest_mac = port->mac,
		/* Both families keep the port in the same place. */
		.udp_source_port = ntohs(rx->slots[i].source.ipv4.sin_port),
	};
	union ibv_gid source;

	rx->data = rx->slots[i].data;
	rx->bytes = rx->messages[i].msg_len;
	rx->segment_size = read_controls(&rx->messages[i].msg_hdr, &route) ?: rx->bytes;
	rx->segments = rx->bytes == 0 ? 1 : (rx->bytes - 1) / rx->segment_size + 1;
	lbv_ip_from_sockaddr(&rx->slots[i].source.any, &source);
	memcpy(route.source_gid, source.raw, sizeof(route.source_gid));
	memcpy(route.dest_gid, port->address.raw, sizeof(route.dest_gid));
	/* An IPv6 packet can claim a source that is a mapped IPv4 address. */
	if (lbv_roce_template_init(&rx->headers, &route) < 0)
		rx->segments = 0;
	offer_slot(rx, i);
}

static void
fill_frame(struct lbv_udp_rx *rx, struct rte_mbuf *frame)
{
	const uint32_t length = RTE_MIN(rx->bytes, rx->segment_size);
	const uint32_t offset = rx->headers.bth_offset;
	const uint32_t kept = RTE_MIN(length, rte_pktmbuf_tailroom(frame) - offset);
	uint8_t *data = rte_pktmbuf_mtod(frame, uint8_t *);

	lbv_roce_build_network_headers(&rx->headers, length, data);
	memcpy(data + offset, rx->data, kept);
	frame->pkt_len = offset + kept;
	frame->data_len = offset + kept;
	rx->data += length;
	rx->bytes -= length;
	rx->segments--;
}

static bool
receive_messages(struct lbv_udp_port *port)
{
	struct lbv_udp_rx *rx = &port->rx;
	const int count = recvmmsg(port->fd, rx->messages, LBV_UDP_RX_MESSAGES, 0, NULL);

	rx->count = RTE_MAX(count, 0);
	rx->next = 0;
	return count > 0;
}

bool
lbv_udp_port_holds_frames(const struct lbv_udp_port *port)
{
	return port->rx.segments != 0 || port->rx.next != port->rx.count;
}

uint16_t
lbv_udp_rx_burst(struct lbv_udp_port *port, struct rte_mbuf **frames, uint16_t room)
{
	struct lbv_udp_rx *rx = &port->rx;
	uint16_t count = 0;

	for (unsigned int calls = 0; count < room;) {
		const uint32_t more = RTE_MIN(rx->segments, (uint32_t)(room - count));

		if (more != 0) {
			if (rte_pktmbuf_alloc_bulk(rx->pool, &frames[count], more) < 0)
				break;
			for (uint32_t i = 0; i < more; i++)
				fill_frame(rx, frames[count++]);
		} else if (rx->next != rx->count) {
			begin_message(port);
		} else if ((count != 0 && rx->count < LBV_UDP_RX_MESSAGES) || calls++ == room ||
			   !receive_messages(port)) {
			/* A call that did not fill the slots has emptied the socket. */
			break;
		}
	}
	return count;
}

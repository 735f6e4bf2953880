/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* From frames to the kernel's messages. With GSO, one message holds a run of datagrams. */

#include <errno.h>

#include <abi/gid.h>
#include <roce/parse.h>

#include "udp_pvt.h"

#define MESSAGES 32
/* What every kernel with GSO takes in one message. */
#define MAX_SEGMENTS 64
#define MAX_BYTES (UINT16_MAX - sizeof(struct rte_ipv6_hdr) - sizeof(struct rte_udp_hdr))

/* The arguments of one sendmmsg(2). There is a vector for each frame. */
struct batch {
	unsigned int count;
	struct mmsghdr messages[MESSAGES];
	union lbv_sockaddr destinations[MESSAGES];
	union lbv_udp_control controls[MESSAGES];
	struct iovec vectors[LBV_UDP_BURST];
};

/* What the kernel needs to know of a frame. */
struct datagram {
	struct iovec payload;
	union ibv_gid destination;
	uint8_t traffic_class;
};

/* Returns false for a frame that the socket cannot carry. */
static bool
describe(const struct lbv_udp_port *port, struct rte_mbuf *frame, struct datagram *datagram)
{
	uint8_t *data = rte_pktmbuf_mtod(frame, uint8_t *);
	struct lbv_roce_frame parsed;
	const uint8_t *ip;

	if (lbv_roce_locate(data, frame->data_len, &parsed.layout) != LBV_ROCE_GOOD ||
	    parsed.layout.ipv6 == lbv_gid_is_ipv4(&port->address))
		return false;
	parsed.data = data;
	lbv_roce_dest_gid(&parsed, datagram->destination.raw);
	ip = data + parsed.layout.ip_offset;
	datagram->traffic_class = parsed.layout.ipv6 ? ip[0] << 4 | ip[1] >> 4 : ip[1];
	datagram->payload = (struct iovec){data + parsed.layout.bth_offset,
					   parsed.layout.icrc_offset + LBV_ROCE_ICRC_LENGTH -
						   parsed.layout.bth_offset};
	return true;
}

static void
add_control(struct msghdr *message, int level, int type, const void *value, size_t size)
{
	struct cmsghdr *control = RTE_PTR_ADD(message->msg_control, message->msg_controllen);

	memset(control, 0, CMSG_SPACE(size));
	*control = (struct cmsghdr){CMSG_LEN(size), level, type};
	memcpy(CMSG_DATA(control), value, size);
	message->msg_controllen += CMSG_SPACE(size);
}

static struct msghdr *
begin_message(const struct lbv_udp_port *port, struct batch *batch, const struct datagram *first,
	      struct iovec *vectors)
{
	const unsigned int i = batch->count++;
	struct msghdr *message = &batch->messages[i].msg_hdr;
	const bool ipv4 = lbv_gid_is_ipv4(&port->address);
	const int traffic_class = first->traffic_class;

	vectors[0] = first->payload;
	*message = (struct msghdr){
		.msg_name = &batch->destinations[i],
		.msg_namelen = lbv_ip_to_sockaddr(&first->destination, LBV_ROCE_UDP_PORT,
						  port->interface, &batch->destinations[i]),
		.msg_iov = vectors,
		.msg_iovlen = 1,
		.msg_control = &batch->controls[i],
	};
	if (traffic_class != 0)
		add_control(message, ipv4 ? SOL_IP : SOL_IPV6, ipv4 ? IP_TOS : IPV6_TCLASS,
			    &traffic_class, sizeof(traffic_class));
	return message;
}

/* The segments of a message have one size, but the last may be shorter. */
static bool
join(struct msghdr *message, const struct datagram *first, const struct datagram *next)
{
	const uint16_t size = first->payload.iov_len;
	const size_t count = message->msg_iovlen;

	if (count == MAX_SEGMENTS || message->msg_iov[count - 1].iov_len != size ||
	    next->payload.iov_len > size || count * size + next->payload.iov_len > MAX_BYTES ||
	    next->traffic_class != first->traffic_class ||
	    !lbv_gid_equal(&next->destination, &first->destination))
		return false;
	if (count == 1)
		add_control(message, SOL_UDP, UDP_SEGMENT, &size, sizeof(size));
	message->msg_iov[message->msg_iovlen++] = next->payload;
	return true;
}

/* Make messages of the leading frames. There is none if the first cannot be carried. */
static void
fill_batch(const struct lbv_udp_port *port, struct batch *batch, struct rte_mbuf **frames,
	   unsigned int count, bool segments)
{
	struct msghdr *message = NULL;
	struct datagram first, next;

	batch->count = 0;
	for (unsigned int i = 0; i < count && describe(port, frames[i], &next); i++) {
		if (message != NULL && segments && join(message, &first, &next))
			continue;
		if (batch->count == MESSAGES)
			break;
		first = next;
		message = begin_message(port, batch, &first, &batch->vectors[i]);
	}
}

static void
refuse(struct lbv_udp_port *port, uint32_t frames, int error)
{
	__atomic_store_n(&port->refusal_error, error, __ATOMIC_RELAXED);
	__atomic_fetch_add(&port->refusals, frames, __ATOMIC_RELAXED);
}

uint32_t
lbv_udp_port_take_refusals(struct lbv_udp_port *port, int *error)
{
	if (likely(__atomic_load_n(&port->refusals, __ATOMIC_RELAXED) == 0))
		return 0;
	*error = __atomic_load_n(&port->refusal_error, __ATOMIC_RELAXED);
	return __atomic_exchange_n(&port->refusals, 0, __ATOMIC_RELAXED);
}

/* Returns how many frames went, or the negated errno of the first message. */
static int
send_batch(const struct lbv_udp_port *port, struct batch *batch)
{
	int sent = sendmmsg(port->fd, batch->messages, batch->count, 0), frames = 0;

	for (int i = 0; i < sent; i++)
		frames += (int)batch->messages[i].msg_hdr.msg_iovlen;
	return sent < 0 ? -errno : frames;
}

uint16_t
lbv_udp_tx_burst(struct lbv_udp_port *port, struct rte_mbuf **frames, uint16_t count)
{
	bool segments = port->segments;
	struct batch batch;
	uint16_t done = 0;

	while (done < count) {
		uint32_t in_first;
		int ret;

		fill_batch(port, &batch, &frames[done], count - done, segments);
		in_first = batch.count != 0 ? batch.messages[0].msg_hdr.msg_iovlen : 1;
		ret = batch.count != 0 ? send_batch(port, &batch) : -EPROTONOSUPPORT;
		if (ret >= 0) {
			done += ret;
		} else if (ret == -EAGAIN || ret == -EINTR) {
			break;
		} else if (in_first > 1 && (ret == -EIO || ret == -EINVAL || ret == -EMSGSIZE)) {
			/* The route has no GSO, or needs fragments. Single datagrams pass. */
			segments = false;
			port->segments = ret != -EIO;
		} else {
			refuse(port, in_first, -ret);
			done += in_first;
		}
	}
	rte_pktmbuf_free_bulk(frames, done);
	return done;
}

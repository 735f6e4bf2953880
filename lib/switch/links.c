/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * A frame waits in its sender's uplink, crosses it, waits in the queue toward its receiver, and
 * crosses that downlink. Each crossing is an event with its own time, and a receive burst plays all
 * that are due, in order. So the outcome does not depend on how often the port is polled.
 */

#include <stdio.h>

#include <rte_bitops.h>
#include <rte_cycles.h>

#include <ipc/random.h>
#include <roce/ecn.h>

#include "buffer.h"
#include "links.h"
#include "switch_pvt.h"

#define NEVER UINT64_MAX
/* An uplink holds about this much time, so that it stays busy while its sender is away. */
#define UPLINK_US 1000
#define MIN_UPLINK (2 * LBV_ROCE_MAX_FRAME)
#define MAX_UPLINK (256 * 1024)
/* What an uplink takes beyond that. */
#define UPLINK_SPARE (64 * 1024)
/* What may have arrived for one receive queue and not be freed yet. */
#define ARRIVED_FRAMES 255

/* One direction of a link, and the frames that wait for it. */
struct line {
	struct buffer buffer;
	uint64_t busy_until_ns;
	uint64_t carry; /* What rounding left of that, in units of 1 / rate nanoseconds. */
	uint64_t random_state;
};

struct link {
	struct line up;
	struct line down;
	uint64_t paused; /* A bit for each link that waits for this one's queue to drain. */
	/* The uplink's bytes by transmit queue, and how many have some. Relaxed, for any reader. */
	uint32_t sent_by[LBV_SWITCH_MAX_QUEUES];
	uint32_t senders;
};

struct links {
	struct lbv_switch *sw;
	struct lbv_switch_link config;
	struct lbv_switch_hooks hooks;
	unsigned int count;
	uint32_t uplink_bytes;
	/*
	 * By receive queue. In a shared pool's ring, threads that free would wait for one that was
	 * preempted there, and on a shared CPU each would then spin away its whole time slice.
	 */
	struct rte_mempool *pools[LBV_SWITCH_MAX_QUEUES];

	/* It guards all that follows. None waits for it: a burst that finds it taken does less. */
	rte_spinlock_t lock;
	uint32_t nb_frames; /* Released after a frame has entered its lane. */
	uint64_t next_ns;   /* No event is earlier. Relaxed, for any reader. */
	/* Each downlink's next event, and then each uplink's. */
	uint64_t due_ns[2 * LBV_SWITCH_MAX_LINKS];
	struct link links[];
};

static uint64_t
now_ns(const struct links *links)
{
	return links->hooks.now_ns(links->hooks.arg);
}

static void
count_frames(struct links *links, int change)
{
	__atomic_store_n(&links->nb_frames, links->nb_frames + change, __ATOMIC_RELEASE);
}

static void
count_sent(struct link *link, uint16_t queue, int bytes)
{
	const uint32_t before = link->sent_by[queue], after = before + bytes;

	__atomic_store_n(&link->sent_by[queue], after, __ATOMIC_RELAXED);
	__atomic_store_n(&link->senders, link->senders + (before == 0) - (after == 0),
			 __ATOMIC_RELAXED);
}

/* Put a line's first frame on the wire as soon as it is free. Returns how long that takes. */
static uint64_t
occupy(struct line *line, uint64_t rate)
{
	const struct stored_frame *frame = buffer_first(&line->buffer);
	const uint64_t scaled =
		(uint64_t)lbv_wire_bytes(frame->length) * 8 * NS_PER_S + line->carry;

	line->busy_until_ns = RTE_MAX(line->busy_until_ns, frame->since_ns) + scaled / rate;
	line->carry = scaled % rate;
	return scaled / rate;
}

/*
 * A frame joins its queue at a random moment of its crossing. Senders at exactly one rate would
 * keep their phases, and the same one would get every place that a full queue frees.
 */
static void
start_uplink(struct links *links, unsigned int index)
{
	struct line *line = &links->links[index].up;
	uint64_t *due_ns = &links->due_ns[links->count + index];
	uint64_t duration;

	*due_ns = NEVER;
	if (line->buffer.held == 0)
		return;
	duration = occupy(line, links->config.rate);
	*due_ns = line->busy_until_ns -
		  next_random(&line->random_state) % RTE_MAX(duration, UINT64_C(1));
}

static void
start_downlink(struct links *links, unsigned int index)
{
	struct line *line = &links->links[index].down;

	links->due_ns[index] = NEVER;
	if (line->buffer.held == 0)
		return;
	occupy(line, links->config.rate);
	links->due_ns[index] = line->busy_until_ns;
}

static unsigned int
link_at(const struct links *links, const uint8_t *frame, size_t offset)
{
	struct rte_ether_addr mac;

	memcpy(&mac, frame + offset, sizeof(mac));
	return lbv_switch_link_of(&mac, links->count);
}

/* Returns false if the frame's uplink is full. */
static bool
enter_uplink(struct links *links, struct tx_queue *queue, const struct rte_mbuf *frame,
	     uint64_t now)
{
	uint8_t copy[RTE_ETHER_HDR_LEN];
	const unsigned int index = link_at(links, rte_pktmbuf_read(frame, 0, sizeof(copy), copy),
					   offsetof(struct rte_ether_hdr, src_addr));
	struct link *link = &links->links[index];
	const bool was_idle = link->up.buffer.held == 0;
	struct stored_frame *stored;
	const void *data;

	if (!buffer_has_room(&link->up.buffer, frame->pkt_len))
		return false;
	stored = buffer_push(&link->up.buffer, frame->pkt_len);
	stored->since_ns = now;
	stored->tx_queue = queue->index;
	stored->rx_queue = lane_of(queue, frame);
	data = rte_pktmbuf_read(frame, 0, frame->pkt_len, stored->data);
	if (data != stored->data)
		memcpy(stored->data, data, frame->pkt_len);
	count_sent(link, queue->index, (int)lbv_wire_bytes(frame->pkt_len));
	count_frames(links, 1);
	if (was_idle) {
		start_uplink(links, index);
		__atomic_store_n(&links->next_ns,
				 RTE_MIN(links->next_ns, links->due_ns[links->count + index]),
				 __ATOMIC_RELAXED);
	}
	return true;
}

uint16_t
lbv_links_send(struct tx_queue *queue, struct rte_mbuf **frames, uint16_t count, uint32_t max_frame)
{
	struct links *links = queue->sw->links;
	uint16_t taken;
	uint64_t now;

	if (!rte_spinlock_trylock(&links->lock))
		return 0;
	now = now_ns(links);
	for (taken = 0; taken < count; taken++) {
		const uint32_t length = frames[taken]->pkt_len;

		if (length > max_frame || length < RTE_ETHER_HDR_LEN) {
			counter_add(&queue->counters, LBV_SWITCH_TX_OVERSIZE_DROPS, 1);
		} else if (enter_uplink(links, queue, frames[taken], now)) {
			counter_add(&queue->counters, LBV_SWITCH_TX_PACKETS, 1);
			counter_add(&queue->counters, LBV_SWITCH_TX_BYTES, length);
		} else {
			counter_add(&queue->counters, LBV_SWITCH_TX_RING_FULL, 1);
			break;
		}
	}
	rte_spinlock_unlock(&links->lock);
	rte_pktmbuf_free_bulk(frames, taken);
	return taken;
}

static void
report(struct rx_queue *poller, unsigned int link, enum lbv_switch_counter event)
{
	const struct lbv_switch_hooks *hooks = &poller->sw->links->hooks;

	counter_add(&poller->counters, event, 1);
	hooks->report(hooks->arg, poller->index, link, event);
}

static void
enter_queue(struct links *links, unsigned int index, const struct stored_frame *frame,
	    uint64_t time_ns)
{
	struct buffer *queue = &links->links[index].down.buffer;
	const bool was_idle = queue->held == 0;
	struct stored_frame *queued = buffer_push(queue, frame->length);

	memcpy(queued, frame, sizeof(*frame) + frame->length);
	queued->since_ns = time_ns;
	if (was_idle)
		start_downlink(links, index);
}

/* A pause stops the whole uplink, and so the frames for other devices behind this one too. */
static void
reach_switch(struct rx_queue *poller, unsigned int from, uint64_t time_ns)
{
	struct links *links = poller->sw->links;
	struct link *sender = &links->links[from];
	const struct stored_frame *frame = buffer_first(&sender->up.buffer);
	const unsigned int to =
		link_at(links, frame->data, offsetof(struct rte_ether_hdr, dst_addr));
	struct link *receiver = &links->links[to];

	if (receiver->paused == 0 && buffer_has_room(&receiver->down.buffer, frame->length)) {
		enter_queue(links, to, frame, time_ns);
	} else if (links->config.pfc) {
		receiver->paused |= RTE_BIT64(from);
		links->due_ns[links->count + from] = NEVER;
		report(poller, from, LBV_SWITCH_LINK_PAUSES);
		return;
	} else {
		count_frames(links, -1);
		report(poller, to, LBV_SWITCH_LINK_DROPS);
	}
	count_sent(sender, frame->tx_queue, -(int)lbv_wire_bytes(frame->length));
	buffer_pop(&sender->up.buffer);
	start_uplink(links, from);
}

static void
resume_senders(struct links *links, struct link *receiver, uint64_t time_ns)
{
	for (; receiver->paused != 0; receiver->paused &= receiver->paused - 1) {
		const unsigned int index = rte_bsf64(receiver->paused);

		links->links[index].up.busy_until_ns = time_ns;
		start_uplink(links, index);
	}
}

/* Random early detection, by what waits behind a frame that has left. */
static bool
must_mark(const struct lbv_switch_link *config, struct line *line)
{
	const uint64_t held = line->buffer.held;

	if (config->ecn == 0 || held <= config->ecn)
		return false;
	return held > config->ecn_max ||
	       happens(&line->random_state, config->ecn_pmax * (double)(held - config->ecn) /
						    (double)(config->ecn_max - config->ecn));
}

static void
mark(struct rx_queue *poller, struct rte_mbuf *frame)
{
	uint8_t *data = rte_pktmbuf_mtod(frame, uint8_t *);
	struct lbv_roce_layout layout;

	if (lbv_roce_locate(data, frame->data_len, &layout) == LBV_ROCE_GOOD &&
	    lbv_roce_mark(data, &layout))
		counter_add(&poller->counters, LBV_SWITCH_LINK_MARKS, 1);
}

/* Returns false if the receive queue is behind. All later events then wait too, but keep time. */
static bool
reach_device(struct rx_queue *poller, unsigned int index, uint64_t time_ns)
{
	struct links *links = poller->sw->links;
	struct link *link = &links->links[index];
	const struct stored_frame *stored = buffer_first(&link->down.buffer);
	struct rte_ring *lane = links->sw->rx_queues[stored->rx_queue]->lanes[0];
	struct rte_mbuf *frame =
		rte_ring_full(lane) ? NULL : rte_pktmbuf_alloc(links->pools[stored->rx_queue]);

	if (frame == NULL)
		return false;
	/* As with a NIC, a frame that is longer than the receiver's buffers is cut short. */
	frame->data_len = RTE_MIN(stored->length, rte_pktmbuf_tailroom(frame));
	frame->pkt_len = frame->data_len;
	memcpy(rte_pktmbuf_mtod(frame, void *), stored->data, frame->data_len);
	buffer_pop(&link->down.buffer);
	if (must_mark(&links->config, &link->down))
		mark(poller, frame);
	rte_ring_sp_enqueue(lane, frame);
	count_frames(links, -1);
	start_downlink(links, index);
	if (link->down.buffer.held <= link->down.buffer.limit / 2)
		resume_senders(links, link, time_ns);
	return true;
}

static unsigned int
first_event(const struct links *links)
{
	unsigned int first = 0;

	for (unsigned int i = 1; i < 2 * links->count; i++)
		if (links->due_ns[i] < links->due_ns[first])
			first = i;
	return first;
}

void
lbv_links_advance(struct rx_queue *poller)
{
	struct links *links = poller->sw->links;
	uint64_t time_ns = __atomic_load_n(&links->next_ns, __ATOMIC_RELAXED), now;

	if (time_ns == NEVER)
		return;
	now = now_ns(links);
	if (time_ns > now || !rte_spinlock_trylock(&links->lock))
		return;
	for (;;) {
		const unsigned int event = first_event(links);

		time_ns = links->due_ns[event];
		if (time_ns > now)
			break;
		if (event >= links->count)
			reach_switch(poller, event - links->count, time_ns);
		else if (!reach_device(poller, event, time_ns))
			break;
	}
	__atomic_store_n(&links->next_ns, time_ns, __ATOMIC_RELAXED);
	rte_spinlock_unlock(&links->lock);
}

uint32_t
lbv_links_count(const struct links *links)
{
	return __atomic_load_n(&links->nb_frames, __ATOMIC_ACQUIRE);
}

/* The transmit queues that use an uplink have equal shares of it. */
uint32_t
lbv_switch_link_room(const struct lbv_switch *sw, unsigned int index, uint16_t queue)
{
	const struct link *link = &sw->links->links[index];
	const uint32_t own = __atomic_load_n(&link->sent_by[queue], __ATOMIC_RELAXED);
	const uint32_t senders = __atomic_load_n(&link->senders, __ATOMIC_RELAXED) + (own == 0);
	const uint32_t share = sw->links->uplink_bytes / RTE_MAX(senders, 1U);

	return share > own ? share - own : 0;
}

static uint32_t
uplink_bytes_for(const struct lbv_switch_link *config)
{
	const uint64_t bytes =
		RTE_MAX(config->rate / 8 * UPLINK_US / US_PER_S, (uint64_t)MIN_UPLINK);

	return RTE_MIN(bytes, (uint64_t)MAX_UPLINK);
}

static int
create_pools(struct links *links)
{
	for (uint16_t i = 0; i < links->sw->tx_queues[0]->lane_count; i++) {
		char name[RTE_MEMPOOL_NAMESIZE];

		snprintf(name, sizeof(name), "lbv_links%u_%u", links->sw->port_id, i);
		links->pools[i] = rte_pktmbuf_pool_create(name, ARRIVED_FRAMES, 0, 0,
							  RTE_PKTMBUF_HEADROOM + LBV_ROCE_MAX_FRAME,
							  links->sw->rx_queues[i]->socket);
		if (links->pools[i] == NULL)
			return -ENOMEM;
	}
	return 0;
}

int
lbv_switch_add_links(struct lbv_switch *sw, unsigned int count,
		     const struct lbv_switch_link *config, const struct lbv_switch_hooks *hooks)
{
	struct links *links = rte_zmalloc("lbv_switch_links",
					  sizeof(*links) + count * sizeof(links->links[0]), 0);
	uint64_t seed = 0;
	int ret;

	if (links == NULL)
		return -ENOMEM;
	*links = (struct links){
		sw, *config, *hooks, count, uplink_bytes_for(config), .next_ns = NEVER};
	rte_spinlock_init(&links->lock);
	ret = create_pools(links);
	for (unsigned int i = 0; ret == 0 && i < count; i++) {
		struct link *link = &links->links[i];

		links->due_ns[i] = links->due_ns[count + i] = NEVER;
		link->up.random_state = next_random(&seed);
		link->down.random_state = next_random(&seed);
		if (buffer_init(&link->up.buffer, 2 * links->uplink_bytes + UPLINK_SPARE) < 0 ||
		    buffer_init(&link->down.buffer, config->queue) < 0)
			ret = -ENOMEM;
	}
	if (ret == 0)
		sw->links = links;
	else
		lbv_links_free(links);
	return ret;
}

bool
lbv_switch_has_links(const struct lbv_switch *sw)
{
	return sw->links != NULL;
}

void
lbv_links_free(struct links *links)
{
	if (links == NULL)
		return;
	for (unsigned int i = 0; i < RTE_DIM(links->pools); i++)
		rte_mempool_free(links->pools[i]);
	for (unsigned int i = 0; i < links->count; i++) {
		free(links->links[i].up.buffer.memory);
		free(links->links[i].down.buffer.memory);
	}
	rte_free(links);
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <rte_string_fns.h>

#include <roce/ecn.h>
#include <switch/frame.h>

#include "connection.h"

_Static_assert(LBV_MAX_DEVICES <= LBV_SWITCH_MAX_LINKS, "each device has a link");

static int
parse_link(struct lbv_congestion *congestion, const char *spec)
{
	char error[LBV_SWITCH_ERROR_SIZE];

	if (rte_strscpy(congestion->link_spec, spec, sizeof(congestion->link_spec)) < 0)
		return lbv_fail(EINVAL, "the link's list is longer than %zu characters",
				sizeof(congestion->link_spec) - 1);
	if (lbv_switch_parse_link(spec, &congestion->link, error, sizeof(error)) < 0)
		return lbv_fail(EINVAL, "%s", error);
	return 0;
}

static int
parse_dcqcn(struct lbv_congestion *congestion, const char *spec)
{
	char error[LBV_SWITCH_ERROR_SIZE];

	if (lbv_dcqcn_parse(spec, congestion->link.rate, &congestion->dcqcn,
			    (struct lbv_list_error){error, sizeof(error)}) < 0)
		return lbv_fail(EINVAL, "%s", error);
	return 0;
}

int
lbv_congestion_configure(struct lbv_congestion *congestion, const struct lbv_wire_config *config)
{
	const char *dcqcn = config->dcqcn != NULL ? config->dcqcn : "";

	*congestion = (struct lbv_congestion){.control = config->cc};
	if (config->cc != LBV_CC_NONE && config->cc != LBV_CC_DCQCN)
		return lbv_fail(EINVAL,
				"congestion control %d is neither LBV_CC_NONE nor LBV_CC_DCQCN",
				config->cc);
	if (config->cc == LBV_CC_NONE && dcqcn[0] != '\0')
		return lbv_fail(EINVAL, "DCQCN has parameters but is off; add --cc dcqcn");
	if (config->link != NULL && config->link[0] != '\0' &&
	    parse_link(congestion, config->link) < 0)
		return -EINVAL;
	return parse_dcqcn(congestion, dcqcn);
}

int
lbv_wire_check_congestion(const char *link, const char *dcqcn)
{
	const struct lbv_wire_config config = {.link = link, .cc = LBV_CC_DCQCN, .dcqcn = dcqcn};
	struct lbv_congestion congestion;

	return lbv_congestion_configure(&congestion, &config);
}

static uint64_t
read_clock(void *engine)
{
	return lbv_clock_now(&((struct lbv_engine *)engine)->clock);
}

/* A receive queue has the number of the worker that polls it. */
static void
count_event(void *engine, uint16_t queue, unsigned int link, enum lbv_switch_counter event)
{
	struct lbv_stats *counters =
		&((struct lbv_engine *)engine)->devices[link]->workers[queue].counters;

	lbv_counter_add(event == LBV_SWITCH_LINK_DROPS ? &counters->switch_drops
						       : &counters->switch_pauses,
			1);
}

int
lbv_congestion_add_links(struct lbv_device *device)
{
	const struct lbv_switch_hooks hooks = {read_clock, count_event, device->engine};
	const struct lbv_wire *wire = device->wire;
	struct lbv_switch *sw = wire->links[LBV_LINK_LOOPBACK].sw;

	if (wire->congestion.link.rate == 0)
		return 0;
	if (sw == NULL || lbv_link_exists(&wire->links[LBV_LINK_EXTERNAL]))
		return lbv_fail(EOPNOTSUPP,
				"--link shapes the links between this engine's devices, "
				"and no other port; leave out --port");
	if (lbv_switch_add_links(sw, device->engine->nb_devices, &wire->congestion.link, &hooks) <
	    0)
		return lbv_fail(ENOMEM, "out of memory for the switch; give a smaller queue, more "
					"hugepages, or a larger -m");
	return 0;
}

static const struct lbv_congestion *
settings_of(const struct lbv_wire_worker *worker)
{
	return &worker->device->wire->congestion;
}

static struct lbv_dcqcn *
flow_of(const struct lbv_wire_worker *worker, const struct lbv_qp *qp)
{
	return qp->wire != NULL && settings_of(worker)->control == LBV_CC_DCQCN ? &qp->wire->flow
										: NULL;
}

struct lbv_dcqcn *
lbv_congestion_join(const struct lbv_wire_worker *worker, const struct lbv_qp *qp,
		    struct lbv_roce_route *route)
{
	struct lbv_dcqcn *flow = flow_of(worker, qp);

	if (flow != NULL || (qp->wire != NULL && settings_of(worker)->link.ecn != 0))
		route->traffic_class = (route->traffic_class & ~LBV_ECN_MASK) | LBV_ECN_CAPABLE;
	return flow;
}

/* Frames are not built yet when room is asked for, so each counts as a full one. */
static uint32_t
longest_frame(unsigned int mtu_shift)
{
	return lbv_wire_bytes((1U << mtu_shift) + LBV_ROCE_MAX_OVERHEAD);
}

uint32_t
lbv_congestion_link_room(const struct lbv_wire_worker *worker)
{
	const struct lbv_link_end *end = &worker->ends[LBV_LINK_LOOPBACK];
	const struct lbv_device *device = worker->device;
	const uint32_t frame = longest_frame(lbv_mtu_shift(device->config.mtu));
	uint32_t room;

	if (settings_of(worker)->link.rate == 0)
		return UINT32_MAX;
	room = (lbv_switch_link_room(end->link->sw, device->index, end->queue) + frame - 1) / frame;
	return room > end->nb_outgoing ? room - end->nb_outgoing : 0;
}

static uint32_t
rate_room(const struct lbv_wire_worker *worker, const struct lbv_qp *qp)
{
	struct lbv_dcqcn *flow = flow_of(worker, qp);

	if (flow == NULL)
		return UINT32_MAX;
	return lbv_dcqcn_room(flow, &settings_of(worker)->dcqcn,
			      lbv_transport_now(worker->transport), longest_frame(qp->mtu_shift));
}

uint32_t
lbv_congestion_room(const struct lbv_wire_worker *worker, const struct lbv_qp *qp, uint32_t most)
{
	const uint32_t by_link = lbv_congestion_link_room(worker), by_rate = rate_room(worker, qp);

	most = RTE_MIN(most, by_link);
	return RTE_MIN(most, by_rate);
}

bool
lbv_congestion_hold(struct lbv_wire_worker *worker, const struct lbv_qp *qp)
{
	if (rate_room(worker, qp) != 0)
		return false;
	worker->transport->held_until_ns = qp->wire->flow.next_ns;
	return true;
}

void
lbv_congestion_sent(const struct lbv_wire_worker *worker, struct lbv_dcqcn *flow,
		    struct rte_mbuf *const *frames, uint32_t count)
{
	uint64_t bytes = 0;

	for (uint32_t i = 0; i < count; i++)
		bytes += lbv_wire_bytes(frames[i]->pkt_len);
	lbv_dcqcn_sent(flow, &settings_of(worker)->dcqcn, bytes);
}

/* A CNP that finds no descriptor is lost, like one that the network drops. */
static void
send_cnp(struct lbv_wire_worker *worker, const struct lbv_qp *qp)
{
	const struct lbv_path *path = &qp->wire->path;
	const struct lbv_roce_packet packet = {
		.opcode = lbv_roce_opcode(LBV_SERVICE_CNP, LBV_OP_CONGESTION, LBV_ROCE_ONLY),
		.dest_qpn = qp->attr.dest_qp_num,
	};
	struct rte_mbuf *frame;

	if (!lbv_connection_has_path(worker, qp) ||
	    !lbv_descriptors_take(&worker->signals, &frame, 1))
		return;
	lbv_tx_set_length(frame,
			  lbv_roce_build(&path->headers, &packet, rte_pktmbuf_mtod(frame, void *)));
	lbv_tx_send(worker, path, &frame, 1);
	LBV_COUNT(worker, np_cnp_sent, 1);
}

/* No rate limits acknowledgements and CNPs, so a CNP for one would only slow other frames. */
void
lbv_congestion_take_mark(struct lbv_wire_worker *worker, const struct lbv_qp *qp,
			 enum lbv_operation operation)
{
	struct lbv_dcqcn *flow = flow_of(worker, qp);

	LBV_COUNT(worker, np_ecn_marked_roce_packets, 1);
	if (flow != NULL && operation != LBV_OP_ACK && operation != LBV_OP_ATOMIC_ACK &&
	    operation != LBV_OP_CONGESTION &&
	    lbv_dcqcn_take_mark(flow, &settings_of(worker)->dcqcn,
				lbv_transport_now(worker->transport)))
		send_cnp(worker, qp);
}

void
lbv_congestion_take_cnp(struct lbv_wire_worker *worker, const struct lbv_qp *qp)
{
	LBV_COUNT(worker, rp_cnp_handled, 1);
	lbv_dcqcn_take_cnp(&qp->wire->flow, &settings_of(worker)->dcqcn,
			   lbv_transport_now(worker->transport));
}

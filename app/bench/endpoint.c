/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <rte_eal.h>
#include <rte_mempool.h>

#include <lbv_inspect.h>

#include "endpoint.h"
#include "log.h"
#include "text.h"

#define ACCESS                                                                       \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)

#define TO_INIT (IBV_QP_PKEY_INDEX | IBV_QP_PORT)
#define TO_PARTNER (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)

/* In the encodings of ibv_modify_qp(3). */
#define RNR_WAIT_10_US 1
#define MOST_RETRIES 7
#define HOP_LIMIT 64

static int
refused(const char *what)
{
	return log_error(EIO, "cannot %s for the load: %s", what, lbv_last_error());
}

static int
create_buffers(struct endpoint *endpoint, int numa_node, enum load_end end)
{
	const struct load *load = endpoint->load;
	uint64_t bytes = load_memory_bytes(load, end);
	uint32_t alignment = load_alignment(load);
	const struct ibv_mr *mr;

	if (lbv_buffers_create(endpoint->pd, load->qps, bytes + alignment - RTE_CACHE_LINE_SIZE,
			       ACCESS, numa_node, &endpoint->buffers) < 0)
		return log_error(ENOMEM, "no room for %" PRIu64 " MiB of buffers (%s); %s",
				 bytes * load->qps / MIB, lbv_last_error(),
				 rte_eal_has_hugepages()
					 ? "reserve more hugepages, or use --no-huge"
					 : "give the EAL more with -m MEGABYTES");
	mr = lbv_mr_verbs(lbv_buffers_mr(endpoint->buffers));
	endpoint->lkey = mr->lkey;
	endpoint->rkey = mr->rkey;
	for (unsigned int i = 0; i < load->qps; i++) {
		void *buffer = NULL;

		RTE_VERIFY(rte_mempool_get(lbv_buffers_mempool(endpoint->buffers), &buffer) == 0);
		endpoint->links[i].area = RTE_PTR_ALIGN_CEIL(buffer, alignment);
		/* No page fault is left for the measurement. */
		memset(endpoint->links[i].area, 0, bytes);
	}
	return 0;
}

static int
create_qp(struct endpoint *endpoint, struct lbv_qp_init_attr *attr, struct lbv_qp **qp)
{
	static const enum ibv_qp_type types[LOAD_QP_TYPES] = {
		[LOAD_RC] = IBV_QPT_RC,
		[LOAD_UC] = IBV_QPT_UC,
		[LOAD_UD] = IBV_QPT_UD,
	};

	attr->type = types[endpoint->load->qp_type];
	return lbv_qp_create(endpoint->pd, attr, qp) < 0 ? refused("create a QP") : 0;
}

static uint32_t
queue_length(const struct load *load, enum load_end end)
{
	return end == LOAD_REQUESTER ? load->depth : load->receives ?: 1;
}

static int
create_cq(struct endpoint *endpoint, enum load_end end, struct lbv_cq **cq)
{
	const struct load *load = endpoint->load;
	const struct lbv_cq_init_attr attr = {.entries = load->qps * queue_length(load, end)};

	return lbv_cq_create(endpoint->context, &attr, cq) < 0 ? refused("create a CQ") : 0;
}

static int
create_srq(struct endpoint *endpoint)
{
	const struct load *load = endpoint->load;
	struct lbv_srq_init_attr init = {
		.attr = {.max_wr = load->qps * queue_length(load, LOAD_RESPONDER),
			 .max_sge = load->sge},
	};

	return lbv_srq_create(endpoint->pd, &init, &endpoint->srq) < 0 ? refused("create an SRQ")
								       : 0;
}

static int
create_qps(struct endpoint *endpoint, const struct placement *placement, enum load_end end)
{
	const struct load *load = endpoint->load;
	const bool sends = end == LOAD_REQUESTER || load->bidirectional;
	const bool receives = end == LOAD_RESPONDER || load->bidirectional;
	struct lbv_cq *other_cq = endpoint->guest_cq ?: endpoint->cq;

	if (load->srq && receives && create_srq(endpoint) < 0)
		return -EIO;
	for (unsigned int i = 0; i < load->qps; i++) {
		struct lbv_qp_init_attr attr = {
			.cap = {.max_send_wr = sends ? queue_length(load, LOAD_REQUESTER) : 1,
				.max_recv_wr = receives ? queue_length(load, LOAD_RESPONDER) : 1,
				.max_send_sge = load->sge,
				.max_recv_sge = load->sge,
				.max_inline_data = load->max_inline},
			.send_cq = end == LOAD_REQUESTER ? endpoint->cq : other_cq,
			.recv_cq = end == LOAD_RESPONDER ? endpoint->cq : other_cq,
			.srq = endpoint->srq,
			.flags = LBV_QP_ON_WORKER,
			.worker = placement->first_worker +
				  (placement->first_turn + i) % placement->nb_workers,
		};

		if (create_qp(endpoint, &attr, &endpoint->links[i].qp) < 0)
			return -EIO;
	}
	return 0;
}

static int
create_queues(struct endpoint *endpoint, const struct placement *placement, enum load_end end)
{
	const enum load_end other = end == LOAD_REQUESTER ? LOAD_RESPONDER : LOAD_REQUESTER;

	if (lbv_context_open(endpoint->device, LBV_CONTEXT_SINGLE_THREADED, &endpoint->context) < 0)
		return refused("open a context");
	if (lbv_pd_alloc(endpoint->context, &endpoint->pd) < 0)
		return refused("create a PD");
	if (create_cq(endpoint, end, &endpoint->cq) < 0 ||
	    (endpoint->load->bidirectional && create_cq(endpoint, other, &endpoint->guest_cq) < 0))
		return -EIO;
	return create_qps(endpoint, placement, end);
}

static void
borrow_queues(struct endpoint *endpoint, const struct endpoint *host)
{
	endpoint->is_guest = true;
	endpoint->pd = host->pd;
	endpoint->cq = host->guest_cq;
	endpoint->srq = host->srq;
	for (unsigned int i = 0; i < endpoint->load->qps; i++)
		endpoint->links[i].qp = host->links[i].qp;
}

static enum ibv_mtu
active_mtu(struct lbv_device *device)
{
	struct ibv_port_attr port;

	lbv_query_port(device, LBV_PORT, &port);
	return port.active_mtu;
}

int
endpoint_open(struct endpoint *endpoint, const struct placement *placement, const struct load *load,
	      enum load_end end, const struct endpoint *host)
{
	*endpoint = (struct endpoint){
		.device = placement->device,
		.load = load,
		.path_mtu = active_mtu(placement->device),
		.links = calloc(load->qps, sizeof(*endpoint->links)),
	};
	if (endpoint->links == NULL)
		return log_error(ENOMEM, "out of memory");
	if (host != NULL)
		borrow_queues(endpoint, host);
	else if (create_queues(endpoint, placement, end) < 0)
		return -EIO;
	return create_buffers(endpoint, placement->numa_node, end);
}

void
endpoint_close(struct endpoint *endpoint)
{
	if (endpoint->buffers != NULL)
		lbv_buffers_free(endpoint->buffers);
	if (endpoint->context != NULL)
		lbv_context_close(endpoint->context);
	free(endpoint->links);
	*endpoint = (struct endpoint){0};
}

json_t *
endpoint_card(const struct endpoint *endpoint)
{
	json_t *links = json_array();
	char address[INET6_ADDRSTRLEN];

	for (unsigned int i = 0; i < endpoint->load->qps; i++)
		json_array_append_new(links,
				      json_pack("[iI]", lbv_qp_num(endpoint->links[i].qp),
						(json_int_t)(uintptr_t)endpoint->links[i].area));
	inet_ntop(AF_INET6, lbv_device_get_config(endpoint->device)->gid.raw, address,
		  sizeof(address));
	return json_pack("{ss si sI so}", "gid", address, "mtu", endpoint->path_mtu, "rkey",
			 (json_int_t)endpoint->rkey, "links", links);
}

static uint8_t
own_gid_index(struct lbv_device *device)
{
	const union ibv_gid *own = &lbv_device_get_config(device)->gid;
	union ibv_gid gid;
	uint8_t index = 0;

	while (lbv_query_gid(device, index, &gid) == 0 && memcmp(&gid, own, sizeof(gid)) != 0)
		index++;
	return index;
}

/* One set of attributes serves all three steps to RTS, of all QPs. */
static struct ibv_qp_attr
connection_attr(const struct endpoint *endpoint)
{
	struct lbv_device *device = endpoint->device;
	struct ibv_device_attr_ex limits;

	lbv_query_device(device, &limits);
	return (struct ibv_qp_attr){
		.port_num = LBV_PORT,
		.qp_access_flags = ACCESS,
		.qkey = ENDPOINT_QKEY,
		.path_mtu = endpoint->path_mtu,
		.ah_attr = {.is_global = 1,
			    .port_num = LBV_PORT,
			    .grh.sgid_index = own_gid_index(device),
			    .grh.hop_limit = HOP_LIMIT},
		.max_dest_rd_atomic = limits.orig_attr.max_qp_rd_atom,
		.max_rd_atomic = limits.orig_attr.max_qp_init_rd_atom,
		.min_rnr_timer = RNR_WAIT_10_US,
		.timeout = endpoint->load->ack_timeout,
		.retry_cnt = MOST_RETRIES,
		.rnr_retry = MOST_RETRIES,
	};
}

static int
connect_qp(const struct load *load, struct lbv_qp *qp, struct ibv_qp_attr *attr, uint32_t partner)
{
	static const unsigned int masks[LOAD_QP_TYPES][IBV_QPS_RTS + 1] = {
		[LOAD_RC][IBV_QPS_INIT] = TO_INIT | IBV_QP_ACCESS_FLAGS,
		[LOAD_RC][IBV_QPS_RTR] =
			TO_PARTNER | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[LOAD_RC][IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
					 IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
		[LOAD_UC][IBV_QPS_INIT] = TO_INIT | IBV_QP_ACCESS_FLAGS,
		[LOAD_UC][IBV_QPS_RTR] = TO_PARTNER,
		[LOAD_UC][IBV_QPS_RTS] = IBV_QP_SQ_PSN,
		[LOAD_UD][IBV_QPS_INIT] = TO_INIT | IBV_QP_QKEY,
		[LOAD_UD][IBV_QPS_RTS] = IBV_QP_SQ_PSN,
	};

	attr->dest_qp_num = partner;
	for (attr->qp_state = IBV_QPS_INIT; attr->qp_state <= IBV_QPS_RTS; attr->qp_state++)
		if (lbv_qp_modify(qp, attr, IBV_QP_STATE | masks[load->qp_type][attr->qp_state]) <
		    0)
			return refused("connect a QP");
	return 0;
}

static int
create_ah(struct endpoint *endpoint, const struct ibv_ah_attr *attr)
{
	struct lbv_ah *ah;

	if (lbv_ah_create(endpoint->pd, attr, &ah) < 0)
		return refused("create an address handle");
	endpoint->ah = lbv_ah_verbs(ah);
	return 0;
}

static int
refuse_card(void)
{
	return log_error(EPROTO,
			 "the peer's addresses make no sense; run one version at both ends");
}

int
endpoint_connect(struct endpoint *endpoint, json_t *card)
{
	struct ibv_qp_attr attr = connection_attr(endpoint);
	const struct load *load = endpoint->load;
	json_int_t rkey, area;
	const char *address;
	int mtu, partner;
	json_t *links;

	if (json_unpack(card, "{ss si sI so}", "gid", &address, "mtu", &mtu, "rkey", &rkey, "links",
			&links) < 0 ||
	    inet_pton(AF_INET6, address, attr.ah_attr.grh.dgid.raw) != 1 || mtu < IBV_MTU_256)
		return refuse_card();
	attr.path_mtu = RTE_MIN((int)attr.path_mtu, mtu);
	endpoint->path_mtu = attr.path_mtu;
	endpoint->remote_key = rkey;
	for (unsigned int i = 0; i < load->qps; i++) {
		struct link *link = &endpoint->links[i];

		if (json_unpack(json_array_get(links, i), "[iI]", &partner, &area) < 0)
			return refuse_card();
		link->remote_area = area;
		link->remote_qp = partner;
		if (!endpoint->is_guest && connect_qp(load, link->qp, &attr, partner) < 0)
			return -EIO;
	}
	return load->qp_type == LOAD_UD ? create_ah(endpoint, &attr.ah_attr) : 0;
}

int
endpoint_add_idle_qps(struct endpoint *endpoint, unsigned int count)
{
	struct ibv_qp_attr attr = connection_attr(endpoint);

	attr.ah_attr.grh.dgid = lbv_device_get_config(endpoint->device)->gid;
	for (unsigned int i = 0; i < count; i++) {
		struct lbv_qp_init_attr init = {
			.cap = {.max_send_wr = 1,
				.max_recv_wr = 1,
				.max_send_sge = 1,
				.max_recv_sge = 1},
			.send_cq = endpoint->cq,
			.recv_cq = endpoint->cq,
		};
		struct lbv_qp *qp;

		if (create_qp(endpoint, &init, &qp) < 0 ||
		    connect_qp(endpoint->load, qp, &attr, lbv_qp_num(qp)) < 0)
			return -EIO;
	}
	return 0;
}

uint64_t
endpoint_halt(struct endpoint *endpoint, unsigned int qp)
{
	const struct ibv_qp_attr attr = {.qp_state = IBV_QPS_ERR};
	struct lbv_qp *halted = endpoint->links[qp].qp;
	struct lbv_qp_info info = {0};

	lbv_qp_modify(halted, &attr, IBV_QP_STATE);
	lbv_qp_list(endpoint->device, lbv_qp_num(halted), &info, 1);
	return info.messages;
}

void
endpoint_log_failure(const struct endpoint *endpoint, const struct ibv_wc *wc)
{
	struct lbv_error error = {.text = "the device has logged no cause"};

	while (lbv_errors_get(endpoint->device, error.serial, &error, 1) == 1)
		;
	log_line("a %s on QP %u failed with status %u (%s): %s", load_name(endpoint->load),
		 wc->qp_num, wc->status, lbv_wc_status_str(wc->status), error.text);
}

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

#include "endpoint.h"
#include "log.h"
#include "text.h"

#define ACCESS                                                                       \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)

/* In the encodings of ibv_modify_qp(3). */
#define ACK_TIMEOUT_67_MS 14
#define ACK_TIMEOUT_268_MS 16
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
	uint64_t bytes = load_area_bytes(load, end);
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
	attr->type = IBV_QPT_RC;
	attr->send_cq = endpoint->cq;
	attr->recv_cq = endpoint->cq;
	attr->cap.max_send_sge = 1;
	attr->cap.max_recv_sge = 1;
	return lbv_qp_create(endpoint->pd, attr, qp) < 0 ? refused("create a QP") : 0;
}

int
endpoint_open(struct endpoint *endpoint, const struct placement *placement, const struct load *load,
	      enum load_end end)
{
	uint32_t sends = end == LOAD_REQUESTER ? load->depth : 1;
	uint32_t receives = end == LOAD_RESPONDER ? load->receives ?: 1 : 1;
	const struct lbv_cq_init_attr cq_attr = {.entries = load->qps * RTE_MAX(sends, receives)};

	*endpoint = (struct endpoint){
		.device = placement->device,
		.load = load,
		.links = calloc(load->qps, sizeof(*endpoint->links)),
	};
	if (endpoint->links == NULL)
		return log_error(ENOMEM, "out of memory");
	if (lbv_context_open(endpoint->device, LBV_CONTEXT_SINGLE_THREADED, &endpoint->context) < 0)
		return refused("open a context");
	if (lbv_pd_alloc(endpoint->context, &endpoint->pd) < 0 ||
	    lbv_cq_create(endpoint->context, &cq_attr, &endpoint->cq) < 0)
		return refused("create a PD and a CQ");
	for (unsigned int i = 0; i < load->qps; i++) {
		struct lbv_qp_init_attr attr = {
			.cap = {.max_send_wr = sends, .max_recv_wr = receives},
			.flags = LBV_QP_ON_WORKER,
			.worker = placement->first_worker +
				  (placement->first_turn + i) % placement->nb_workers,
		};

		if (create_qp(endpoint, &attr, &endpoint->links[i].qp) < 0)
			return -EIO;
	}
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

static enum ibv_mtu
active_mtu(struct lbv_device *device)
{
	struct ibv_port_attr port;

	lbv_query_port(device, LBV_PORT, &port);
	return port.active_mtu;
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
	return json_pack("{ss si sI so}", "gid", address, "mtu", active_mtu(endpoint->device),
			 "rkey", (json_int_t)endpoint->rkey, "links", links);
}

/* One set of attributes serves all three steps to RTS, of all QPs. */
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

static struct ibv_qp_attr
connection_attr(struct lbv_device *device)
{
	struct ibv_device_attr_ex limits;

	lbv_query_device(device, &limits);
	return (struct ibv_qp_attr){
		.port_num = LBV_PORT,
		.qp_access_flags = ACCESS,
		.path_mtu = active_mtu(device),
		.ah_attr = {.is_global = 1,
			    .port_num = LBV_PORT,
			    .grh.sgid_index = own_gid_index(device),
			    .grh.hop_limit = HOP_LIMIT},
		.max_dest_rd_atomic = limits.orig_attr.max_qp_rd_atom,
		.max_rd_atomic = limits.orig_attr.max_qp_init_rd_atom,
		.min_rnr_timer = RNR_WAIT_10_US,
		.timeout = ACK_TIMEOUT_67_MS,
		.retry_cnt = MOST_RETRIES,
		.rnr_retry = MOST_RETRIES,
	};
}

static int
connect_qp(struct lbv_qp *qp, struct ibv_qp_attr *attr, uint32_t partner)
{
	static const unsigned int masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
	};

	attr->dest_qp_num = partner;
	for (attr->qp_state = IBV_QPS_INIT; attr->qp_state <= IBV_QPS_RTS; attr->qp_state++)
		if (lbv_qp_modify(qp, attr, IBV_QP_STATE | masks[attr->qp_state]) < 0)
			return refused("connect a QP");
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
	struct ibv_qp_attr attr = connection_attr(endpoint->device);
	json_int_t rkey, area;
	const char *address;
	int mtu, partner;
	json_t *links;

	if (json_unpack(card, "{ss si sI so}", "gid", &address, "mtu", &mtu, "rkey", &rkey, "links",
			&links) < 0 ||
	    inet_pton(AF_INET6, address, attr.ah_attr.grh.dgid.raw) != 1)
		return refuse_card();
	attr.path_mtu = RTE_MIN((int)attr.path_mtu, mtu);
	/* Another host may be held up while this one runs on. */
	if (endpoint->load->remote)
		attr.timeout = ACK_TIMEOUT_268_MS;
	endpoint->remote_key = rkey;
	for (unsigned int i = 0; i < endpoint->load->qps; i++) {
		if (json_unpack(json_array_get(links, i), "[iI]", &partner, &area) < 0)
			return refuse_card();
		endpoint->links[i].remote_area = area;
		if (connect_qp(endpoint->links[i].qp, &attr, partner) < 0)
			return -EIO;
	}
	return 0;
}

int
endpoint_add_idle_qps(struct endpoint *endpoint, unsigned int count)
{
	struct ibv_qp_attr attr = connection_attr(endpoint->device);

	attr.ah_attr.grh.dgid = lbv_device_get_config(endpoint->device)->gid;
	for (unsigned int i = 0; i < count; i++) {
		struct lbv_qp_init_attr init = {.cap = {.max_send_wr = 1, .max_recv_wr = 1}};
		struct lbv_qp *qp;

		if (create_qp(endpoint, &init, &qp) < 0 ||
		    connect_qp(qp, &attr, lbv_qp_num(qp)) < 0)
			return -EIO;
	}
	return 0;
}

void
endpoint_log_failure(const struct endpoint *endpoint, const struct ibv_wc *wc)
{
	struct lbv_error error = {.text = "the device has logged no cause"};

	while (lbv_errors_get(endpoint->device, error.serial, &error, 1) == 1)
		;
	log_line("a %s on QP %u failed with status %u: %s", load_name(endpoint->load), wc->qp_num,
		 wc->status, error.text);
}

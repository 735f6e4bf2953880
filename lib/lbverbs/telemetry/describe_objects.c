/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <inttypes.h>
#include <stdio.h>

#include "cpu_list.h"
#include "describe_objects.h"
#include "sched/worker.h"

/*
 * DPDK cuts a reply at 16 KiB in silence, so a page must fit with every value at its longest:
 * 250 bytes for an entry of a QP, CQ or MR, and 650 for any other.
 */
#define SHORT_ENTRIES 64U

json_t *
lbv_page_new(void)
{
	return json_pack("{s{} si}", "items", "next", 0);
}

json_t *
lbv_page_add(json_t *page, const char *name, uint64_t number)
{
	json_t *entry = json_object();
	char key[sizeof("18446744073709551615")];

	snprintf(key, sizeof(key), "%" PRIu64, number);
	json_object_set_new(json_object_get(page, "items"), key, entry);
	describe_put(entry, name, number);
	return entry;
}

static void
put_if_any(json_t *object, const char *key, uint32_t number)
{
	if (number != LBV_NO_NUMBER)
		describe_put(object, key, number);
}

static void
put_address(json_t *object, const char *key, uint64_t address)
{
	json_object_set_new(object, key, json_sprintf("0x%" PRIx64, address));
}

static void
put_device(json_t *entry, struct lbv_device *first, struct lbv_device *device)
{
	const struct lbv_stats stats = lbv_stats_of(first, device);
	struct lbv_resources resources;
	struct ibv_port_attr port;

	lbv_query_port(device, LBV_PORT, &port);
	lbv_resources_get(device, &resources);
	describe_put_bytes(entry, "device", lbv_device_name(device));
	lbv_describe_put_gid(entry, "gid", &lbv_device_get_config(device)->gid);
	describe_put_bytes(entry, "port_state", port.state == IBV_PORT_ACTIVE ? "up" : "down");
	describe_put(entry, "context", resources.context);
	describe_put(entry, "qp", resources.qp);
	describe_put(entry, "messages", stats.messages);
	describe_put(entry, "bytes", stats.bytes);
	describe_put(entry, "receives", stats.receives);
	describe_put(entry, "errors", stats.errors);
}

json_t *
lbv_describe_devices(struct lbv_device *first, struct lbv_device *device __rte_unused,
		     uint64_t from)
{
	json_t *page = lbv_page_new();

	for (uint64_t index = from; index < first->engine->nb_devices; index++) {
		if (index - from == LBV_LONG_ENTRIES) {
			describe_put(page, "next", index);
			break;
		}
		put_device(lbv_page_add(page, "index", index), first, lbv_device_at(first, index));
	}
	return page;
}

/* Its load is the same whichever device is asked. */
static struct lbv_worker_stats
worker_stats(struct lbv_device *first, struct lbv_device *only, unsigned int worker)
{
	struct lbv_worker_stats stats = {0};

	LBV_FOREACH_DEVICE(device, first, only) {
		const struct lbv_stats sums = stats.counters;

		lbv_worker_stats_get(device, worker, &stats);
		lbv_stats_add(&stats.counters, &sums);
	}
	return stats;
}

static void
put_lcore(json_t *entry, const struct lbv_worker *worker)
{
	const unsigned int lcore = __atomic_load_n(&worker->lcore, __ATOMIC_ACQUIRE);
	rte_cpuset_t cpus;
	char list[120];

	if (lcore == LCORE_ID_ANY)
		return;
	cpus = rte_lcore_cpuset(lcore);
	lbv_cpu_list(&cpus, list, sizeof(list));
	describe_put(entry, "lcore", lcore);
	describe_put_bytes(entry, "cpus", list);
}

json_t *
lbv_describe_workers(struct lbv_device *first, struct lbv_device *only, uint64_t from)
{
	json_t *page = lbv_page_new();

	for (uint64_t worker = from; worker < first->engine->nb_workers; worker++) {
		struct lbv_worker_stats stats;
		json_t *entry;

		if (worker - from == LBV_LONG_ENTRIES) {
			describe_put(page, "next", worker);
			break;
		}
		stats = worker_stats(first, only, worker);
		entry = lbv_page_add(page, "worker", worker);
		put_lcore(entry, &first->engine->workers[worker]);
		describe_put(entry, "messages", stats.counters.messages);
		describe_put(entry, "bytes", stats.counters.bytes);
		describe_put(entry, "errors", stats.counters.errors);
		describe_put(entry, "busy_cycles", stats.busy_cycles);
		describe_put(entry, "idle_cycles", stats.idle_cycles);
		describe_put(entry, "bursts", stats.bursts);
		describe_put(entry, "burst_items", stats.burst_items);
		describe_put(entry, "sleeps", stats.sleeps);
	}
	return page;
}

/* Each listing below asks for one entry more than a page, to learn where the next page starts. */

json_t *
lbv_describe_clients(struct lbv_device *first __rte_unused, struct lbv_device *device,
		     uint64_t from)
{
	struct lbv_client_info clients[LBV_LONG_ENTRIES + 1];
	unsigned int count =
		from > UINT32_MAX ? 0 : lbv_client_list(device, from, clients, RTE_DIM(clients));
	json_t *page = lbv_page_new();

	for (unsigned int i = 0; i < RTE_MIN(count, LBV_LONG_ENTRIES); i++) {
		const struct lbv_client_info *client = &clients[i];
		json_t *entry = lbv_page_add(page, "client", client->number);

		describe_put(entry, "pid", client->pid);
		describe_put_bytes(entry, "memory", client->memory);
		describe_put(entry, "map_memory", client->moves_pages);
		json_object_update_new(entry, lbv_describe_resource_counts(&client->resources));
		json_object_del(entry, "context");
		describe_put_bytes(entry, "name", client->name);
	}
	if (count > LBV_LONG_ENTRIES)
		describe_put(page, "next", clients[LBV_LONG_ENTRIES].number);
	return page;
}

json_t *
lbv_describe_errors(struct lbv_device *first, struct lbv_device *device, uint64_t from)
{
	struct lbv_error errors[LBV_LONG_ENTRIES + 1];
	unsigned int count =
		lbv_errors_get(device, from == 0 ? 0 : from - 1, errors, RTE_DIM(errors));
	json_t *page = lbv_page_new();

	for (unsigned int i = 0; i < RTE_MIN(count, LBV_LONG_ENTRIES); i++) {
		json_t *entry = lbv_page_add(page, "serial", errors[i].serial);

		describe_put(entry, "uptime_ms", lbv_uptime_ms(first, errors[i].time_ns));
		describe_put_bytes(entry, "text", errors[i].text);
	}
	if (count > LBV_LONG_ENTRIES)
		describe_put(page, "next", errors[LBV_LONG_ENTRIES].serial);
	return page;
}

static json_t *
put_qp(json_t *entry, const struct lbv_qp_info *qp)
{
	describe_put_bytes(entry, "type", lbv_qp_type_str(qp->type));
	describe_put_bytes(entry, "state", lbv_qp_state_str(qp->attr.qp_state));
	put_if_any(entry, "client", qp->client);
	describe_put(entry, "worker", qp->worker);
	describe_put(entry, "dest_qpn", qp->attr.dest_qp_num);
	describe_put(entry, "messages", qp->messages);
	describe_put(entry, "bytes", qp->bytes);
	describe_put(entry, "errors", qp->errors);
	return entry;
}

json_t *
lbv_describe_qps(struct lbv_device *first __rte_unused, struct lbv_device *device, uint64_t from)
{
	struct lbv_qp_info qps[SHORT_ENTRIES + 1];
	unsigned int count = from > UINT32_MAX ? 0 : lbv_qp_list(device, from, qps, RTE_DIM(qps));
	json_t *page = lbv_page_new();

	for (unsigned int i = 0; i < RTE_MIN(count, SHORT_ENTRIES); i++)
		put_qp(lbv_page_add(page, "qpn", qps[i].qp_num), &qps[i]);
	if (count > SHORT_ENTRIES)
		describe_put(page, "next", qps[SHORT_ENTRIES].qp_num);
	return page;
}

json_t *
lbv_describe_qp(struct lbv_device *first __rte_unused, struct lbv_device *device, uint64_t qp_num)
{
	struct lbv_qp_info qp;
	json_t *info;

	if (lbv_qp_list(device, qp_num, &qp, 1) == 0 || qp.qp_num != qp_num)
		return NULL;
	info = put_qp(json_pack("{sI}", "qpn", (json_int_t)qp_num), &qp);
	lbv_describe_put_gid(info, "dest_gid", &qp.attr.ah_attr.grh.dgid);
	describe_put_bytes(info, "path", qp.on_wire ? "wire" : "direct");
	describe_put(info, "mtu",
		     qp.attr.path_mtu == 0 ? 0 : 1U << lbv_mtu_shift(qp.attr.path_mtu));
	put_if_any(info, "send_cq", qp.send_cq);
	put_if_any(info, "recv_cq", qp.recv_cq);
	put_if_any(info, "srq", qp.srq_num ?: LBV_NO_NUMBER);
	describe_put(info, "max_send_wr", qp.attr.cap.max_send_wr);
	describe_put(info, "max_recv_wr", qp.attr.cap.max_recv_wr);
	describe_put(info, "sends_pending", qp.sends_pending);
	describe_put(info, "receives_pending", qp.receives_pending);
	describe_put(info, "sq_psn", qp.attr.sq_psn);
	describe_put(info, "rq_psn", qp.attr.rq_psn);
	describe_put(info, "access", qp.attr.qp_access_flags);
	describe_put(info, "timeout", qp.attr.timeout);
	describe_put(info, "retry_cnt", qp.attr.retry_cnt);
	describe_put(info, "rnr_retry", qp.attr.rnr_retry);
	return info;
}

static json_t *
put_cq(json_t *entry, const struct lbv_cq_info *cq)
{
	describe_put(entry, "client", cq->client);
	describe_put(entry, "capacity", cq->capacity);
	describe_put(entry, "used", cq->used);
	describe_put(entry, "has_channel", cq->has_channel);
	describe_put(entry, "overrun", cq->overrun);
	return entry;
}

json_t *
lbv_describe_cqs(struct lbv_device *first __rte_unused, struct lbv_device *device, uint64_t from)
{
	struct lbv_cq_info cqs[SHORT_ENTRIES + 1];
	unsigned int count = from > UINT32_MAX ? 0 : lbv_cq_list(device, from, cqs, RTE_DIM(cqs));
	json_t *page = lbv_page_new();

	for (unsigned int i = 0; i < RTE_MIN(count, SHORT_ENTRIES); i++)
		put_cq(lbv_page_add(page, "cq", cqs[i].number), &cqs[i]);
	if (count > SHORT_ENTRIES)
		describe_put(page, "next", cqs[SHORT_ENTRIES].number);
	return page;
}

json_t *
lbv_describe_cq(struct lbv_device *first __rte_unused, struct lbv_device *device, uint64_t number)
{
	struct lbv_cq_info cq;

	if (lbv_cq_list(device, number, &cq, 1) == 0 || cq.number != number)
		return NULL;
	return put_cq(json_pack("{sI}", "cq", (json_int_t)number), &cq);
}

static json_t *
put_mr(json_t *entry, const struct lbv_mr_info *mr)
{
	describe_put(entry, "client", mr->client);
	describe_put(entry, "pd", mr->pd);
	describe_put(entry, "access", mr->access);
	put_address(entry, "addr", mr->addr);
	put_address(entry, "iova", mr->iova);
	describe_put(entry, "length", mr->length);
	describe_put(entry, "direct_bytes", mr->direct_bytes);
	return entry;
}

json_t *
lbv_describe_mrs(struct lbv_device *first __rte_unused, struct lbv_device *device, uint64_t from)
{
	struct lbv_mr_info mrs[SHORT_ENTRIES + 1];
	unsigned int count = from > UINT32_MAX ? 0 : lbv_mr_list(device, from, mrs, RTE_DIM(mrs));
	json_t *page = lbv_page_new();

	for (unsigned int i = 0; i < RTE_MIN(count, SHORT_ENTRIES); i++)
		put_mr(lbv_page_add(page, "key", mrs[i].key), &mrs[i]);
	if (count > SHORT_ENTRIES)
		describe_put(page, "next", mrs[SHORT_ENTRIES].key);
	return page;
}

json_t *
lbv_describe_mr(struct lbv_device *first __rte_unused, struct lbv_device *device, uint64_t key)
{
	struct lbv_mr_info mr;

	if (lbv_mr_list(device, key, &mr, 1) == 0 || mr.key != key)
		return NULL;
	return put_mr(json_pack("{sI}", "key", (json_int_t)key), &mr);
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The types of release 0.1. Never change them. */

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include <infiniband/verbs.h>

struct lbv_device;
struct lbv_context;
enum lbv_idle_policy {
	LBV_IDLE_SLEEP,
	LBV_IDLE_POLL,
};
struct lbv_device_config {
	unsigned int workers;
	enum lbv_idle_policy idle;
	enum ibv_mtu mtu;
	union ibv_gid gid;
	uint64_t (*clock)(void *arg);
	void *clock_arg;
	uint32_t first_ring_index;
};
struct lbv_async_event {
	enum ibv_event_type type;
	uint64_t cookie;
};
struct lbv_pd;
struct lbv_mr;
struct lbv_mw;
struct lbv_buffers;
struct rte_mempool;
struct lbv_mr_attr {
	void *addr;
	uint64_t length;
	uint64_t iova;
	unsigned int access;
};
struct lbv_channel;
struct lbv_cq;
struct lbv_srq;
struct lbv_qp;
struct lbv_ah;
struct lbv_xrcd;
struct lbv_xrc_target;
struct lbv_cq_init_attr {
	uint32_t entries;
	unsigned int flags;
	struct lbv_channel *channel;
	uint64_t cookie;
};
struct lbv_srq_init_attr {
	struct ibv_srq_attr attr;
	struct lbv_xrcd *xrcd;
	struct lbv_cq *cq;
	uint64_t cookie;
};
struct lbv_qp_init_attr {
	enum ibv_qp_type type;
	struct ibv_qp_cap cap;
	struct lbv_cq *send_cq;
	struct lbv_cq *recv_cq;
	struct lbv_srq *srq;
	bool signal_all;
	unsigned int flags;
	unsigned int worker;
	uint64_t cookie;
};
struct lbv_stats {
	uint64_t messages, bytes, errors, flushes, receives, dropped_requests, retransmits,
		rnr_naks, cq_overruns, tx_packets, rx_packets, icrc_errors, tx_waits, rx_short,
		rx_malformed, rx_misaddressed, process_copies, cm_messages, tx_drops, rx_overruns;
};
struct lbv_worker_stats {
	struct lbv_stats counters;
	uint64_t busy_cycles;
	uint64_t idle_cycles;
	uint64_t bursts;
	uint64_t burst_items;
	uint64_t sleeps;
};
struct lbv_resources {
	uint32_t context, pd, ah, srq, qp, cq, mr, mw, channel, xrcd, cm_id, cm_listener;
};
struct lbv_error {
	uint64_t serial;
	uint64_t time_ns;
	char text[240];
};
struct lbv_qp_info {
	uint32_t qp_num;
	uint32_t client;
	uint32_t worker;
	enum ibv_qp_type type;
	struct ibv_qp_attr attr;
	bool on_wire;
	uint32_t send_cq;
	uint32_t recv_cq;
	uint32_t srq_num;
	uint32_t sends_pending;
	uint32_t receives_pending;
	uint64_t messages;
	uint64_t bytes;
	uint64_t errors;
};
struct lbv_cq_info {
	uint32_t number;
	uint32_t client;
	uint32_t capacity;
	uint32_t used;
	bool has_channel;
	bool overrun;
};
struct lbv_mr_info {
	uint32_t key;
	uint32_t client;
	uint32_t pd;
	unsigned int access;
	uint64_t addr;
	uint64_t iova;
	uint64_t length;
	uint64_t direct_bytes;
};
struct lbv_client_info {
	uint32_t number;
	pid_t pid;
	char name[16];
	const char *memory;
	bool moves_pages;
	struct lbv_resources resources;
};
struct lbv_wire_config {
	const char *port;
	bool wire_only;
	uint8_t prefix_length;
	union ibv_gid gateway;
	enum ibv_mtu mtu;
	const char *faults;
	const char *pcap;
	uint32_t tx_descriptors;
};
struct lbv_wire_info {
	uint16_t external_port;
	uint16_t loopback_port;
	char faults[192];
};

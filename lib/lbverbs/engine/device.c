/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <linux/membarrier.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>

#include <rte_cycles.h>

#include <abi/gid.h>
#include <ipc/doorbell.h>

#include "cm/cm.h"
#include "object/context.h"
#include "path/wire/wire.h"
#include "sched/worker.h"

/* QP numbers below this are special on any device. */
#define FIRST_QPN 16
/* A locally administered OUI, which can be no maker's. */
#define VENDOR_ID 0x6e6276
#define PART_ID 1
#define ACK_DELAY_CODE 12

const char *
lbv_version(void)
{
	return LBV_VERSION;
}

static uint64_t
monotonic_ns(void *arg __rte_unused)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static int
complete_config(struct lbv_device_config *config)
{
	const uint8_t loopback[] = {127, 0, 0, 1};

	if (config->workers == 0)
		config->workers = 1;
	if (config->mtu == 0)
		config->mtu = IBV_MTU_4096;
	if (lbv_gid_is_zero(&config->gid))
		config->gid = lbv_gid_from_ipv4(loopback);
	if (config->clock == NULL)
		config->clock = monotonic_ns;
	if (config->workers > LBV_MAX_WORKERS)
		return lbv_fail(EINVAL, "%u workers are too many; the most is %d", config->workers,
				LBV_MAX_WORKERS);
	if (config->mtu > IBV_MTU_4096)
		return lbv_fail(EINVAL, "MTU code %d is not one of IBV_MTU_256 to IBV_MTU_4096",
				config->mtu);
	if (config->idle != LBV_IDLE_SLEEP && config->idle != LBV_IDLE_POLL)
		return lbv_fail(EINVAL,
				"idle policy %d is neither LBV_IDLE_SLEEP nor LBV_IDLE_POLL",
				config->idle);
	if (lbv_gid_is_multicast(&config->gid))
		return lbv_fail(EINVAL, "%s is a multicast address, so it cannot be the device's",
				lbv_gid_text(&config->gid).text);
	return 0;
}

static int
create_tables(struct lbv_device *device)
{
	struct lbv_table_params qps = {.min_id = FIRST_QPN,
				       .max_id = LBV_MULTICAST_QPN - 1,
				       .id_mask = LBV_QPN_MASK,
				       .capacity = LBV_QP_SLOTS};
	struct lbv_table_params keys = {.min_id = 1,
					.max_id = (UINT32_MAX >> 8) - 1,
					.id_mask = ~LBV_KEY_TAG_MASK,
					.id_shift = 8,
					.capacity = LBV_MAX_MR + LBV_MAX_MW + 2 * LBV_OWN_SLOTS};

	device->qsbr = aligned_alloc(RTE_CACHE_LINE_SIZE,
				     rte_rcu_qsbr_get_memsize(device->config.workers));
	if (device->qsbr == NULL)
		return lbv_fail(ENOMEM, "out of memory");
	rte_rcu_qsbr_init(device->qsbr, device->config.workers);
	qps.qsbr = device->qsbr;
	keys.qsbr = device->qsbr;
	if (lbv_table_init(&device->qp_table, &qps) < 0 ||
	    lbv_table_init(&device->key_table, &keys) < 0)
		return lbv_fail(ENOMEM, "the device's tables need 32 MiB of EAL memory; give more "
					"hugepages, or a larger -m");
	return lbv_object_pools_init(device);
}

static int
create_wake_board(struct lbv_device *device)
{
	long commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);

	device->can_fence_clients =
		commands > 0 && (commands & MEMBARRIER_CMD_GLOBAL_EXPEDITED) != 0;
	device->board_fd = lbv_sealed_memfd("lbverbs-wake", sizeof(*device->board));
	/* Without the file the device can do all but listen. */
	if (device->board_fd >= 0 || device->board_fd == -EFBIG)
		device->board = lbv_map_shared(device->board_fd, 0, sizeof(*device->board));
	return device->board != NULL ? 0 : lbv_fail(ENOMEM, "cannot create shared memory");
}

static int
build_device(struct lbv_device *device)
{
	int ret = lbv_control_init(device);

	if (ret == 0)
		ret = create_tables(device);
	if (ret == 0)
		ret = create_wake_board(device);
	if (ret == 0)
		ret = lbv_workers_create(device);
	if (ret < 0)
		return ret;
	lbv_port_init(device);
	return lbv_context_open_own(device);
}

int
lbv_device_create(const struct lbv_device_config *wanted, struct lbv_device **result)
{
	struct lbv_device_config config = wanted != NULL ? *wanted : (struct lbv_device_config){0};
	int ret = complete_config(&config);
	struct lbv_device *device;

	if (ret < 0)
		return ret;
	device = aligned_alloc(RTE_CACHE_LINE_SIZE, sizeof(*device));
	if (device == NULL)
		return lbv_fail(ENOMEM, "out of memory");
	memset(device, 0, sizeof(*device));
	device->config = config;
	device->board_fd = -1;
	device->control_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	ret = build_device(device);
	if (ret < 0) {
		lbv_device_destroy(device);
		return ret;
	}
	*result = device;
	return 0;
}

/* The device's own context goes last: it holds the QPs behind other contexts' XRC handles. */
static void
close_contexts(struct lbv_device *device)
{
	LBV_AS_CONTROL(device);

	lbv_server_destroy(device);
	lbv_cm_destroy(device);
	for (uint32_t i = 0; i < device->pools[LBV_OBJECT_CONTEXT].nb_slots; i++) {
		struct lbv_context *context = lbv_context_at(device, i);

		if (context != NULL && context != device->own_context)
			lbv_context_close_begin(context);
	}
	lbv_context_close(device->own_context);
}

void
lbv_device_destroy(struct lbv_device *device)
{
	if (device->own_context != NULL)
		close_contexts(device);
	lbv_wire_destroy(device);
	lbv_workers_destroy(device);
	if (device->board != NULL)
		lbv_wake_board_unmap(device->board);
	if (device->board_fd >= 0)
		close(device->board_fd);
	lbv_object_pools_fini(device);
	lbv_table_fini(&device->key_table);
	lbv_table_fini(&device->qp_table);
	free(device->qsbr);
	lbv_control_fini(device);
	free(device);
}

void
lbv_device_stop(struct lbv_device *device)
{
	int saved_errno = errno;

	__atomic_store_n(&device->stopping, true, __ATOMIC_SEQ_CST);
	eventfd_write(device->control.stop.fd, 1);
	for (unsigned int worker = 0; worker < device->config.workers; worker++)
		lbv_wake_worker(device->board, worker);
	errno = saved_errno;
}

const struct lbv_device_config *
lbv_device_get_config(const struct lbv_device *device)
{
	return &device->config;
}

uint64_t
lbv_device_time_ns(const struct lbv_device *device)
{
	return device->config.clock(device->config.clock_arg);
}

/* Devices at different addresses get different GUIDs. */
static __be64
guid_of(const struct lbv_device *device)
{
	return htobe64((uint64_t)VENDOR_ID << 40 |
		       (be64toh(device->config.gid.global.interface_id) & UINT32_MAX));
}

void
lbv_query_device(const struct lbv_device *device, struct ibv_device_attr_ex *attr)
{
	const unsigned int flags = IBV_DEVICE_BAD_QKEY_CNTR | IBV_DEVICE_CURR_QP_STATE_MOD |
				   IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID |
				   IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_SRQ_RESIZE |
				   IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B |
				   IBV_DEVICE_XRC;

	*attr = (struct ibv_device_attr_ex){
		.completion_timestamp_mask = UINT64_MAX,
		.hca_core_clock = NS_PER_S / 1000,
		.device_cap_flags_ex = flags,
		.phys_port_cnt_ex = 1,
	};
	attr->orig_attr = (struct ibv_device_attr){
		.fw_ver = LBV_VERSION,
		.node_guid = guid_of(device),
		.sys_image_guid = guid_of(device),
		.max_mr_size = UINT64_MAX,
		.page_size_cap = ~((uint64_t)getpagesize() - 1),
		.vendor_id = VENDOR_ID,
		.vendor_part_id = PART_ID,
		.max_qp = LBV_MAX_QP,
		.max_qp_wr = LBV_MAX_WR,
		.device_cap_flags = flags,
		.max_sge = LBV_MAX_SGE,
		.max_sge_rd = LBV_MAX_SGE,
		.max_cq = LBV_MAX_CQ,
		.max_cqe = LBV_MAX_CQE,
		.max_mr = LBV_MAX_MR,
		.max_pd = LBV_MAX_PD,
		.max_qp_rd_atom = LBV_MAX_RD_ATOMIC,
		.max_res_rd_atom = LBV_MAX_RD_ATOMIC * LBV_MAX_QP,
		.max_qp_init_rd_atom = LBV_MAX_RD_ATOMIC,
		.atomic_cap = IBV_ATOMIC_HCA,
		.max_mw = LBV_MAX_MW,
		.max_mcast_grp = LBV_MAX_GROUPS,
		.max_mcast_qp_attach = LBV_MAX_GROUP_MEMBERS,
		.max_total_mcast_qp_attach = LBV_MAX_GROUPS * LBV_MAX_GROUP_MEMBERS,
		.max_ah = LBV_MAX_AH,
		.max_srq = LBV_MAX_SRQ,
		.max_srq_wr = LBV_MAX_WR,
		.max_srq_sge = LBV_MAX_SGE,
		.max_pkeys = 1,
		.local_ca_ack_delay = ACK_DELAY_CODE,
		.phys_port_cnt = 1,
	};
}

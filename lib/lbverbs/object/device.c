/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdio.h>
#include <unistd.h>

#include <rte_cycles.h>

#include <abi/newer_verbs.h>

#include "context.h"

/* QP numbers below this are special on any device. */
#define FIRST_QPN 16
/* A locally administered OUI, which can be no maker's. */
#define VENDOR_ID 0x6e6276
#define ACK_DELAY_CODE 12

static int
create_tables(struct lbv_device *device)
{
	struct lbv_table_params qps = {.min_id = FIRST_QPN,
				       .max_id = LBV_MULTICAST_QPN - 1,
				       .id_mask = LBV_QPN_MASK,
				       .capacity = lbv_device_share(device, LBV_MAX_QP) +
						   LBV_OWN_SLOTS};
	struct lbv_table_params keys = {
		.min_id = 1,
		.max_id = (UINT32_MAX >> 8) - 1,
		.id_mask = ~LBV_KEY_TAG_MASK,
		.id_shift = 8,
		.capacity = lbv_device_share(device, LBV_MAX_MR + LBV_MAX_MW) + LBV_OWN_SLOTS};

	qps.qsbr = lbv_control_of(device)->qsbr;
	keys.qsbr = qps.qsbr;
	if (lbv_table_init(&device->qp_table, &qps) < 0 ||
	    lbv_table_init(&device->key_table, &keys) < 0)
		return lbv_fail(ENOMEM, "the device's tables need 32 MiB of EAL memory; give more "
					"hugepages, or a larger -m");
	return 0;
}

int
lbv_device_init(struct lbv_device *device, struct lbv_engine *engine,
		const struct lbv_device_config *config)
{
	int ret;

	device->engine = engine;
	device->config = *config;
	device->index = engine->nb_devices;
	device->model = lbv_model_like(config->like);
	snprintf(device->name, sizeof(device->name), "%s%u", device->model->name_prefix,
		 device->index);
	device->error_log.clock = &engine->clock;
	ret = create_tables(device);
	if (ret < 0)
		return ret;
	lbv_port_init(device);
	return lbv_context_open_own(device, &device->own_context);
}

/* The device's own context goes last: it holds the QPs behind other contexts' XRC handles. */
void
lbv_device_close_contexts(struct lbv_device *device)
{
	struct lbv_context *context;
	uint32_t from = 0;

	while ((context = lbv_object_next(device, LBV_OBJECT_CONTEXT, &from)) != NULL)
		lbv_context_close_begin(context);
	if (device->own_context != NULL)
		lbv_context_close(device->own_context);
}

void
lbv_device_fini(struct lbv_device *device)
{
	lbv_table_fini(&device->key_table);
	lbv_table_fini(&device->qp_table);
}

int
lbv_device_open_event_pipe(struct lbv_device *device, struct lbv_event_pipe *pipe)
{
	int ret = lbv_event_pipe_open(pipe, lbv_control_of(device));

	return ret < 0 ? lbv_refuse(device, -ret, "%s", lbv_last_error()) : 0;
}

unsigned int
lbv_errors_get_sized(struct lbv_device *device, uint64_t after, struct lbv_error *errors,
		     unsigned int max, size_t size)
{
	return lbv_error_log_read(&device->error_log, after, errors, max, size);
}

void
lbv_resources_from_counts(struct lbv_resources *resources, const uint32_t counts[LBV_OBJECT_TYPES])
{
	*resources = (struct lbv_resources){
		.context = counts[LBV_OBJECT_CONTEXT],
		.pd = counts[LBV_OBJECT_PD],
		.ah = counts[LBV_OBJECT_AH],
		.srq = counts[LBV_OBJECT_SRQ],
		.qp = counts[LBV_OBJECT_QP],
		.cq = counts[LBV_OBJECT_CQ],
		.mr = counts[LBV_OBJECT_MR],
		.mw = counts[LBV_OBJECT_MW],
		.channel = counts[LBV_OBJECT_CHANNEL],
		.xrcd = counts[LBV_OBJECT_XRCD],
		.dm = counts[LBV_OBJECT_DM],
	};
}

const struct lbv_device_config *
lbv_device_get_config(const struct lbv_device *device)
{
	return &device->config;
}

struct lbv_device *
lbv_device_at(const struct lbv_device *device, unsigned int index)
{
	return index < device->engine->nb_devices ? device->engine->devices[index] : NULL;
}

const char *
lbv_device_name(const struct lbv_device *device)
{
	return device->name;
}

uint64_t
lbv_device_time_ns(const struct lbv_device *device)
{
	return lbv_clock_now(&device->engine->clock);
}

/* Engines at different addresses get different GUIDs, and so do an engine's devices. */
__be64
lbv_device_guid(const struct lbv_device *device)
{
	const union ibv_gid *address = &device->engine->devices[0]->config.gid;

	return htobe64((uint64_t)VENDOR_ID << 40 | (uint64_t)device->index << 32 |
		       (be64toh(address->global.interface_id) & UINT32_MAX));
}

/* Each operation that a transport has works on an on-demand region. XRC receives only by SRQ. */
static void
describe_paging(struct ibv_device_attr_ex *attr)
{
	const uint32_t all = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_SRQ_RECV;
	const uint32_t reliable = all | IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ |
				  IBV_ODP_SUPPORT_ATOMIC | LBV_ODP_SUPPORT_ATOMIC_WRITE;

	attr->odp_caps = (struct ibv_odp_caps){
		.general_caps = IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT,
		.per_transport_caps.rc_odp_caps = reliable | IBV_ODP_SUPPORT_RECV,
		.per_transport_caps.uc_odp_caps =
			all | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_WRITE,
		.per_transport_caps.ud_odp_caps = all | IBV_ODP_SUPPORT_RECV,
	};
	attr->xrc_odp_caps = reliable;
}

void
lbv_query_device(const struct lbv_device *device, struct ibv_device_attr_ex *attr)
{
	const unsigned int flags = IBV_DEVICE_BAD_QKEY_CNTR | IBV_DEVICE_CURR_QP_STATE_MOD |
				   IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID |
				   IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_SRQ_RESIZE |
				   IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B |
				   IBV_DEVICE_XRC | IBV_DEVICE_MEM_MGT_EXTENSIONS;

	*attr = (struct ibv_device_attr_ex){
		.completion_timestamp_mask = UINT64_MAX,
		.hca_core_clock = NS_PER_S / 1000,
		.device_cap_flags_ex = flags,
		.cq_mod_caps = {.max_cq_count = UINT16_MAX,
				.max_cq_period = device->model->max_cq_period},
		.max_dm_size = device->model->max_dm_size,
		.phys_port_cnt_ex = 1,
	};
	describe_paging(attr);
	attr->orig_attr = (struct ibv_device_attr){
		.fw_ver = LBV_VERSION,
		.node_guid = lbv_device_guid(device),
		.sys_image_guid = lbv_device_guid(device),
		.max_mr_size = UINT64_MAX,
		.page_size_cap = ~((uint64_t)getpagesize() - 1),
		.vendor_id = VENDOR_ID,
		.vendor_part_id = device->model->part_id,
		.max_qp = lbv_device_share(device, LBV_MAX_QP),
		.max_qp_wr = LBV_MAX_WR,
		.device_cap_flags = flags,
		.max_sge = device->model->max_sge,
		.max_sge_rd = device->model->max_sge,
		.max_cq = lbv_device_share(device, LBV_MAX_CQ),
		.max_cqe = LBV_MAX_CQE,
		.max_mr = lbv_device_share(device, LBV_MAX_MR),
		.max_pd = lbv_device_share(device, LBV_MAX_PD),
		.max_qp_rd_atom = LBV_MAX_RD_ATOMIC,
		.max_res_rd_atom = LBV_MAX_RD_ATOMIC * lbv_device_share(device, LBV_MAX_QP),
		.max_qp_init_rd_atom = LBV_MAX_RD_ATOMIC,
		.atomic_cap = IBV_ATOMIC_HCA,
		.max_mw = lbv_device_share(device, LBV_MAX_MW),
		.max_mcast_grp = LBV_MAX_GROUPS,
		.max_mcast_qp_attach = LBV_MAX_GROUP_MEMBERS,
		.max_total_mcast_qp_attach = LBV_MAX_GROUPS * LBV_MAX_GROUP_MEMBERS,
		.max_ah = lbv_device_share(device, LBV_MAX_AH),
		.max_srq = lbv_device_share(device, LBV_MAX_SRQ),
		.max_srq_wr = device->model->max_srq_wr,
		.max_srq_sge = device->model->max_srq_sge,
		.max_pkeys = 1,
		.local_ca_ack_delay = ACK_DELAY_CODE,
		.phys_port_cnt = 1,
	};
}

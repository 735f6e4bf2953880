/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * Programs built with release 0.1 pass no sizes. Its symbols for the calls that are now inline are
 * kept here, with the sizes that its structs had. Nothing in this file changes when one grows.
 */

#include <rte_common.h>

#include "lbverbs.h"

#define UP_TO(tag, last) (offsetof(struct tag, last) + RTE_SIZEOF_FIELD(struct tag, last))
#define STATS UP_TO(lbv_stats, rx_overruns)
#define RESOURCES UP_TO(lbv_resources, cm_listener)
/* The entries of an array include their padding. */
#define CQ_INFO RTE_ALIGN_CEIL(UP_TO(lbv_cq_info, overrun), sizeof(uint32_t))
#define CLIENT_INFO RTE_ALIGN_CEIL(UP_TO(lbv_client_info, resources.cm_listener), sizeof(void *))

/* The inline call has the name in C, so the symbol gets it from a label. */
#define KEEP(type, name, parameters, ...)          \
	type name##_0_1 parameters __asm__(#name); \
	type name##_0_1 parameters                 \
	{                                          \
		return name##_sized(__VA_ARGS__);  \
	}

/* clang-format off */
KEEP(int, lbv_device_create, (const void *config, void *device),
     config, device, UP_TO(lbv_device_config, first_ring_index))
KEEP(int, lbv_context_get_event, (void *context, void *event),
     context, event, UP_TO(lbv_async_event, cookie))
KEEP(int, lbv_mr_register_iova, (void *pd, const void *attr, void *mr),
     pd, attr, mr, UP_TO(lbv_mr_attr, access))
KEEP(int, lbv_mr_reregister, (void *mr, unsigned int flags, void *pd, const void *attr),
     mr, flags, pd, attr, UP_TO(lbv_mr_attr, access))
KEEP(int, lbv_cq_create, (void *context, const void *attr, void *cq),
     context, attr, cq, UP_TO(lbv_cq_init_attr, cookie))
KEEP(int, lbv_srq_create, (void *pd, void *attr, void *srq),
     pd, attr, srq, UP_TO(lbv_srq_init_attr, cookie))
KEEP(int, lbv_qp_create, (void *pd, void *attr, void *qp),
     pd, attr, qp, UP_TO(lbv_qp_init_attr, cookie))
KEEP(int, lbv_wire_attach, (void *device, const void *config),
     device, config, UP_TO(lbv_wire_config, tx_descriptors))
KEEP(void, lbv_wire_get_info, (void *device, void *info),
     device, info, UP_TO(lbv_wire_info, faults))
KEEP(void, lbv_stats_get, (void *device, void *stats), device, stats, STATS)
KEEP(int, lbv_worker_stats_get, (void *device, unsigned int worker, void *stats),
     device, worker, stats, STATS + 5 * sizeof(uint64_t), STATS)
KEEP(void, lbv_resources_get, (void *device, void *resources), device, resources, RESOURCES)
KEEP(unsigned int, lbv_errors_get, (void *device, uint64_t after, void *errors, unsigned int max),
     device, after, errors, max, UP_TO(lbv_error, text))
KEEP(unsigned int, lbv_qp_list, (void *device, uint32_t from, void *qps, unsigned int max),
     device, from, qps, max, UP_TO(lbv_qp_info, errors))
KEEP(unsigned int, lbv_cq_list, (void *device, uint32_t from, void *cqs, unsigned int max),
     device, from, cqs, max, CQ_INFO)
KEEP(unsigned int, lbv_mr_list, (void *device, uint32_t from, void *mrs, unsigned int max),
     device, from, mrs, max, UP_TO(lbv_mr_info, direct_bytes))
KEEP(unsigned int, lbv_client_list, (void *device, uint32_t from, void *clients, unsigned int max),
     device, from, clients, max, CLIENT_INFO, RESOURCES)
/* clang-format on */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* A device has no port until one is attached, and then nothing takes the wire. */

#include "wire.h"

void
lbv_wire_destroy(struct lbv_device *device __rte_unused)
{
}

int
lbv_wire_connect(struct lbv_qp *qp __rte_unused)
{
	return -ENETUNREACH;
}

void
lbv_wire_disconnect(struct lbv_qp *qp __rte_unused)
{
}

unsigned int
lbv_wire_receive(struct lbv_worker *worker __rte_unused)
{
	return 0;
}

unsigned int
lbv_wire_serve(struct lbv_worker *worker __rte_unused, struct lbv_qp *qp __rte_unused)
{
	return 0;
}

int
lbv_wire_send_datagram(struct lbv_worker *worker __rte_unused, struct lbv_qp *qp __rte_unused,
		       const struct lbv_segment *segment __rte_unused)
{
	return 0;
}

unsigned int
lbv_wire_transmit(struct lbv_worker *worker __rte_unused)
{
	return 0;
}

uint64_t
lbv_wire_longest_sleep_ns(struct lbv_worker *worker __rte_unused)
{
	return UINT64_MAX;
}

int
lbv_wire_attach(struct lbv_device *device __rte_unused,
		const struct lbv_wire_config *config __rte_unused)
{
	return lbv_fail(EOPNOTSUPP, "this build has no wire path");
}

int
lbv_wire_check_faults(const char *spec __rte_unused)
{
	return lbv_fail(EOPNOTSUPP, "this build has no wire path");
}

int
lbv_wire_set_faults(struct lbv_device *device __rte_unused, const char *spec)
{
	return lbv_wire_check_faults(spec);
}

void
lbv_wire_get_info(struct lbv_device *device __rte_unused, struct lbv_wire_info *info)
{
	*info = (struct lbv_wire_info){LBV_WIRE_NO_PORT, LBV_WIRE_NO_PORT, ""};
}

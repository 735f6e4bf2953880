/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The exported calls. Their types are the driver's own, so that the switch's are free to change. */

#include <assert.h>
#include <errno.h>

#include "faults.h"
#include "port.h"

static_assert(LBV_LOOPBACK_MAX_DELAY_US == LBV_SWITCH_MAX_DELAY_US, "faults.h states the limit");
static_assert(LBV_LOOPBACK_ERROR_SIZE >= LBV_SWITCH_ERROR_SIZE, "every message must fit");

#define FIELDS(f) (f).drop, (f).duplicate, (f).reorder, (f).corrupt, (f).delay_us, (f).seed

int
lbv_loopback_parse_faults(const char *spec, struct lbv_loopback_faults *faults, char *error,
			  size_t error_size)
{
	struct lbv_switch_faults parsed;
	int ret = lbv_switch_parse_faults(spec, &parsed, error, error_size);

	if (ret == 0)
		*faults = (struct lbv_loopback_faults){FIELDS(parsed)};
	return ret;
}

int
lbv_loopback_set_faults(uint16_t port_id, const struct lbv_loopback_faults *faults)
{
	const struct lbv_switch_faults wanted = {FIELDS(*faults)};
	struct lbv_switch *sw = lbv_loopback_switch(port_id);

	if (sw == NULL)
		return -ENODEV;
	if (!lbv_switch_faults_are_valid(&wanted))
		return -EINVAL;
	lbv_switch_set_faults(sw, &wanted);
	return 0;
}

int
lbv_loopback_get_faults(uint16_t port_id, struct lbv_loopback_faults *faults)
{
	struct lbv_switch *sw = lbv_loopback_switch(port_id);
	struct lbv_switch_faults current;

	if (sw == NULL)
		return -ENODEV;
	current = lbv_switch_get_faults(sw);
	*faults = (struct lbv_loopback_faults){FIELDS(current)};
	return 0;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Passing faults on to net_loopback_roce, if the build has it. */

#include <rte_string_fns.h>

#include "state.h"

#ifdef LBV_HAVE_LOOPBACK_ROCE

#include <loopback_roce/faults.h>

static int
parse(const char *spec, struct lbv_loopback_faults *faults)
{
	const size_t most = RTE_SIZEOF_FIELD(struct lbv_wire, faults) - 1;
	char error[LBV_LOOPBACK_ERROR_SIZE];

	if (strlen(spec) > most)
		return lbv_fail(EINVAL, "the list of faults is longer than %zu characters", most);
	if (lbv_loopback_parse_faults(spec, faults, error, sizeof(error)) < 0)
		return lbv_fail(EINVAL, "%s", error);
	return 0;
}

int
lbv_wire_check_faults(const char *spec)
{
	struct lbv_loopback_faults faults;

	return parse(spec, &faults);
}

int
lbv_wire_set_faults(struct lbv_device *device, const char *spec)
{
	LBV_AS_CONTROL(device);
	struct lbv_wire *wire = device->wire;
	struct lbv_loopback_faults faults;
	int ret = parse(spec, &faults);

	if (ret < 0)
		return ret;
	if (wire != NULL && lbv_link_exists(&wire->links[LBV_LINK_EXTERNAL]))
		return lbv_fail(
			EOPNOTSUPP,
			"faults need the loopback port, and cannot reach other hosts' traffic; "
			"leave out --port, or damage the link itself, as with tc netem");
	if (wire == NULL ||
	    lbv_loopback_set_faults(wire->links[LBV_LINK_LOOPBACK].port, &faults) < 0)
		return lbv_fail(EOPNOTSUPP,
				"faults need the loopback port; start with --path wire");
	rte_strlcpy(wire->faults, spec, sizeof(wire->faults));
	return 0;
}

#else

int
lbv_wire_check_faults(const char *spec __rte_unused)
{
	return lbv_fail(EOPNOTSUPP, "faults need net_loopback_roce, which this build left out; run "
				    "usertools/fetch-dpdk-sdk and build again");
}

int
lbv_wire_set_faults(struct lbv_device *device __rte_unused, const char *spec)
{
	return lbv_wire_check_faults(spec);
}

#endif

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Giving faults to the loopback port's switch, and reading its counters. */

#include <rte_string_fns.h>

#include "state.h"

static int
parse(const char *spec, struct lbv_switch_faults *faults)
{
	const size_t most = RTE_SIZEOF_FIELD(struct lbv_wire, faults) - 1;
	char error[LBV_SWITCH_ERROR_SIZE];

	if (strlen(spec) > most)
		return lbv_fail(EINVAL, "the list of faults is longer than %zu characters", most);
	if (lbv_switch_parse_faults(spec, faults, error, sizeof(error)) < 0)
		return lbv_fail(EINVAL, "%s", error);
	return 0;
}

int
lbv_wire_check_faults(const char *spec)
{
	struct lbv_switch_faults faults;

	return parse(spec, &faults);
}

static struct lbv_switch *
switch_of(const struct lbv_device *device)
{
	return device->wire != NULL ? device->wire->links[LBV_LINK_LOOPBACK].sw : NULL;
}

int
lbv_wire_set_faults(struct lbv_device *device, const char *spec)
{
	LBV_AS_CONTROL(device);
	struct lbv_wire *wire = device->wire;
	struct lbv_switch_faults faults;
	int ret = parse(spec, &faults);

	if (ret < 0)
		return ret;
	if (wire != NULL && lbv_link_exists(&wire->links[LBV_LINK_EXTERNAL]))
		return lbv_fail(
			EOPNOTSUPP,
			"faults need the loopback port, and cannot reach other hosts' traffic; "
			"leave out --port, or damage the link itself, as with tc netem");
	if (switch_of(device) == NULL)
		return lbv_fail(EOPNOTSUPP,
				"faults need the loopback port; start with --path wire");
	lbv_switch_set_faults(switch_of(device), &faults);
	rte_strlcpy(wire->faults, spec, sizeof(wire->faults));
	__atomic_store_n(&wire->has_faults, spec[0] != '\0', __ATOMIC_RELAXED);
	return 0;
}

void
lbv_wire_visit_switch_counters(struct lbv_device *device, lbv_wire_counter_fn *visit, void *arg)
{
	LBV_AS_CONTROL(device);
	const struct lbv_switch *sw = switch_of(device);

	for (unsigned int counter = 0; counter < LBV_SWITCH_COUNTERS; counter++) {
		char name[RTE_ETH_XSTATS_NAME_SIZE];

		if (!lbv_switch_counter_exists(counter))
			continue;
		lbv_switch_counter_name(counter, name, sizeof(name));
		visit(name, sw != NULL ? lbv_switch_counter(sw, counter) : 0, arg);
	}
}

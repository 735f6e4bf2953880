/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Prints the manual's three incasts as CSV, for test/wire/draw-incast. */

#include <inttypes.h>
#include <stdio.h>

#include "flows.h"

#define ROW_MS 50
#define TOTAL_MS 3000

static void
trace(const char *name, struct lbv_wire_config wire)
{
	struct flows *flows = flows_incast(INCAST_SENDERS, wire);

	for (unsigned int ms = ROW_MS; ms <= TOTAL_MS; ms += ROW_MS) {
		flows_run(flows, ROW_MS * MS);
		printf("%s,%u,%" PRIu64 ",%" PRIu64 ",%" PRIu64, name, ms,
		       flows_total(flows, switch_drops), flows_total(flows, switch_pauses),
		       flows_total(flows, np_cnp_sent));
		for (unsigned int i = 0; i < flows->count; i++)
			printf(",%.0f", flows_rate(flows, &flows->flows[i]));
		putchar('\n');
	}
	flows_destroy(flows);
}

int
main(void)
{
	test_eal_start();
	printf("network,ms,drops,pauses,cnps");
	for (unsigned int i = 1; i <= INCAST_SENDERS; i++)
		printf(",lbv%u", i);
	putchar('\n');
	trace("plain", INCAST_PLAIN);
	trace("pfc", INCAST_PFC);
	trace("dcqcn", INCAST_DCQCN);
	test_eal_stop();
	return 0;
}

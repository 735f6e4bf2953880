/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * rte_pdump's callback copies frames into a pool and a ring that belong to the capturing tool.
 * That tool can leave, stop or be killed at any moment, and none of these may hurt the worker.
 */

#include <rte_eal_memconfig.h>
#include <rte_lcore.h>

#include "error_log.h"
#include "mirror.h"

/*
 * The tool's pool has a cache for each lcore id, and the tool's own id may be a worker's too.
 * So frames are shown under one that neither has.
 */
#define SPARE_LCORE (RTE_MAX_LCORE - 1)

/*
 * What finds the tool's ring full goes back to that cache. So few never overflow it into the pool's
 * ring, where the worker would wait for a tool that has died in the middle of its own turn.
 */
#define MIRROR_BURST 8U

int
lbv_mirror_open(const char *name, struct lbv_ring_port **result)
{
	struct lbv_ring_port *mirror = lbv_ring_port_open(name, 1);

	if (mirror != NULL &&
	    rte_eth_dev_configure(mirror->id, 1, 1, &(struct rte_eth_conf){0}) == 0 &&
	    rte_eth_dev_start(mirror->id) == 0) {
		*result = mirror;
		return 0;
	}
	lbv_ring_port_destroy(mirror);
	return lbv_fail(
		ENODEV,
		"cannot create the mirror port net_ring_%.64s; it needs a short name of its "
		"own, a free port id and some EAL memory",
		name);
}

void
lbv_mirror_close(struct lbv_ring_port *mirror)
{
	if (mirror != NULL)
		rte_eth_dev_stop(mirror->id);
	lbv_ring_port_destroy(mirror);
}

void
lbv_mirror_show(struct lbv_ring_port *mirror, struct rte_mbuf **frames, uint32_t count)
{
	const unsigned int own_lcore = rte_lcore_id();

	/*
	 * Before DPDK 25.11, a tool that leaves frees its ring and its pool without waiting for a
	 * callback to return. It needs this lock to free either.
	 */
	rte_mcfg_tailq_read_lock();
	RTE_PER_LCORE(_lcore_id) = SPARE_LCORE;
	for (uint32_t done = 0; done < count; done += MIRROR_BURST) {
		rte_ring_reset(mirror->tx[0].ring);
		rte_eth_tx_burst(mirror->id, 0, frames + done, RTE_MIN(count - done, MIRROR_BURST));
	}
	RTE_PER_LCORE(_lcore_id) = own_lcore;
	rte_mcfg_tailq_read_unlock();
}

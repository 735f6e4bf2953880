/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SWITCH_LINKS_H
#define LBV_SWITCH_LINKS_H

/**
 * @file
 * Links with a rate between a switch and the devices that share its port. doc/network.md describes
 * how they behave.
 */

#include "switch.h"

#define LBV_SWITCH_MAX_LINKS 64

/** What the links ask of their user, on the thread of a burst. */
struct lbv_switch_hooks {
	uint64_t (*now_ns)(void *arg); /**< A clock that never goes back. */
	/**
	 * Tells of LBV_SWITCH_LINK_DROPS for a frame toward @p link, or of LBV_SWITCH_LINK_PAUSES
	 * for its sender, in a burst of the receive queue @p queue.
	 */
	void (*report)(void *arg, uint16_t queue, unsigned int link, enum lbv_switch_counter event);
	void *arg;
};

/**
 * Give a started switch its links, before the first burst. Received frames then come from
 * the links' own pools, and must not be used once the switch is stopped. Returns 0 or -ENOMEM.
 */
int lbv_switch_add_links(struct lbv_switch *sw, unsigned int count,
			 const struct lbv_switch_link *config,
			 const struct lbv_switch_hooks *hooks);

/** If so, only the process that added them may do bursts: their buffers and hooks are its own. */
bool lbv_switch_has_links(const struct lbv_switch *sw);

/**
 * The bytes that a transmit queue should still give to a link, to keep it busy. A burst takes some
 * more, so that acknowledgements find room. Any thread may call it.
 */
uint32_t lbv_switch_link_room(const struct lbv_switch *sw, unsigned int link, uint16_t queue);

#endif /* LBV_SWITCH_LINKS_H */

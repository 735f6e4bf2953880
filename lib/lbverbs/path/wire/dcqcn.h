/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PATH_WIRE_DCQCN_H
#define LBV_PATH_WIRE_DCQCN_H

/**
 * @file
 * DCQCN (Zhu et al., SIGCOMM 2015): one flow's rate, and the limiter that keeps to it. It knows no
 * QP or frame. Its timers are caught up with at each call, so nothing runs for a quiet flow.
 * One thread at a time may use a flow.
 */

#include <switch/list.h>

/** Rates are in bits a second. */
struct lbv_dcqcn_config {
	uint64_t line_rate;
	double g;	   /**< The weight of the news in alpha. */
	uint64_t cnp_us;   /**< The least time between two CNPs for a flow. */
	uint64_t alpha_us; /**< Alpha decays after each such time without a CNP. */
	/* The rate rises after each such time, and each so many bytes, without a CNP. */
	uint64_t timer_us;
	uint64_t bytes;
	uint64_t fast_recovery; /**< How many of those rises leave the target as it is. */
	uint64_t ai;		/**< The target's step after those of either kind, */
	uint64_t hai;		/**< and after those of both. */
	uint64_t min_rate;
};

/** Zeros are a flow that has met no congestion. Rates are in bits a second. */
struct lbv_dcqcn {
	/* The reaction point, which sends. */
	double rate; /**< 0 at the line's rate, where nothing limits it. */
	double target;
	double alpha; /**< As the last CNP left it; 0 before the first. */
	uint64_t last_cnp_ns;
	uint64_t timer_rises;
	uint64_t byte_rises;
	uint64_t bytes;	  /**< Sent since the last of those. */
	uint64_t next_ns; /**< When the next frame may go. */

	/* The notification point, which receives. */
	uint64_t quiet_until_ns;
};

/**
 * Read a list such as "g=1/16,timer_us=300". What it leaves out is scaled to the line's rate.
 *
 * @param line_rate
 *   That of the link, or 0 if the list may say.
 * @return
 *   0, or -EINVAL with one line in @p error.
 */
int lbv_dcqcn_parse(const char *spec, uint64_t line_rate, struct lbv_dcqcn_config *config,
		    struct lbv_list_error error);

/** A marked packet has come. Returns whether a CNP must answer it. */
bool lbv_dcqcn_take_mark(struct lbv_dcqcn *flow, const struct lbv_dcqcn_config *config,
			 uint64_t now_ns);

/** A CNP has come: cut the rate. */
void lbv_dcqcn_take_cnp(struct lbv_dcqcn *flow, const struct lbv_dcqcn_config *config,
			uint64_t now_ns);

/** How many frames of @p frame_bytes may go now. With 0, the next may go at flow->next_ns. */
uint32_t lbv_dcqcn_room(struct lbv_dcqcn *flow, const struct lbv_dcqcn_config *config,
			uint64_t now_ns, uint32_t frame_bytes);

/** So many bytes have gone. */
void lbv_dcqcn_sent(struct lbv_dcqcn *flow, const struct lbv_dcqcn_config *config, uint64_t bytes);

#endif /* LBV_PATH_WIRE_DCQCN_H */

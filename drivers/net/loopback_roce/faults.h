/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_LOOPBACK_ROCE_FAULTS_H
#define LBV_LOOPBACK_ROCE_FAULTS_H

/**
 * @file
 * The public interface of net_loopback_roce: the damage that it does on request.
 * All else is plain ethdev. See doc/driver.md.
 */

#include <stddef.h>
#include <stdint.h>

/** The driver's name. A device's name starts with it: net_loopback_roce0. */
#define LBV_LOOPBACK_DRIVER "net_loopback_roce"

#define LBV_LOOPBACK_MAX_DELAY_US 10000000

/** Room for any message from lbv_loopback_parse_faults(). */
#define LBV_LOOPBACK_ERROR_SIZE 192

/** All zeros is a perfect cable. Probabilities are for each frame, from 0 to 1. */
struct lbv_loopback_faults {
	double drop;
	double duplicate;
	double reorder;	   /**< The frame arrives after the next one. */
	double corrupt;	   /**< One bit flips; in a RoCEv2 frame, one that the ICRC covers. */
	uint64_t delay_us; /**< Added to every frame. */
	uint64_t seed;	   /**< With a frame's place in its receive queue, decides its fate. */
};

/**
 * Read a list such as "drop=0.01,reorder=0.01,dup=0.01,corrupt=0.001,delay_us=50,seed=7".
 * What it leaves out is 0. A good list is also good as devargs. Needs no EAL; thread-safe.
 *
 * @param error
 *   On failure, gets one line that says what is wrong and what is expected.
 * @return
 *   0, or -EINVAL with @p faults unchanged.
 */
int lbv_loopback_parse_faults(const char *spec, struct lbv_loopback_faults *faults, char *error,
			      size_t error_size);

/**
 * Replace a port's faults and start their sequence again from the seed. Any thread may call it,
 * while frames flow too: each queue changes over at its next receive burst. Frames that are
 * being delayed keep their time.
 *
 * @return
 *   0, -ENODEV if the port is not one of this driver's, or -EINVAL for a value out of range.
 */
int lbv_loopback_set_faults(uint16_t port_id, const struct lbv_loopback_faults *faults);

/**
 * Read a port's faults. Any thread may call it.
 *
 * @return
 *   0, or -ENODEV if the port is not one of this driver's.
 */
int lbv_loopback_get_faults(uint16_t port_id, struct lbv_loopback_faults *faults);

#endif /* LBV_LOOPBACK_ROCE_FAULTS_H */

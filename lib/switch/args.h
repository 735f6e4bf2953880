/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SWITCH_ARGS_H
#define LBV_SWITCH_ARGS_H

/**
 * @file
 * A switch's parameters, and their text form. The functions need no EAL and are thread-safe.
 */

#include "list.h"

#define LBV_SWITCH_MAX_DELAY_US 10000000

/** All zeros is no fault. Probabilities are for each frame, from 0 to 1. */
struct lbv_switch_faults {
	double drop;
	double duplicate;
	double reorder;
	double corrupt;
	uint64_t delay_us;
	uint64_t seed;
};

/** Each device's link to the switch. Sizes count frames as lbv_wire_bytes() does. */
struct lbv_switch_link {
	uint64_t rate;	  /**< Bits a second, each way. */
	uint64_t queue;	  /**< The bytes that may wait toward a device. */
	uint64_t ecn;	  /**< Marking starts above this many; 0 for no marking. */
	uint64_t ecn_max; /**< Its probability rises to ecn_pmax here, and is 1 above. */
	double ecn_pmax;
	bool pfc; /**< Pause the sender of a frame that finds no room, instead of dropping it. */
};

/** The type, description and range of a link's rate, for a struct lbv_list_key. */
#define LBV_LIST_LINK_RATE \
	LBV_LIST_RATE, "bits a second from 1m to 1000g, such as 25g", 1000000, 1000000000000

struct lbv_switch_args {
	struct lbv_switch_faults faults;
	bool check_icrc; /**< Count frames with a wrong ICRC. */
};

/** The keys of the two lists, with offsets into struct lbv_switch_args and lbv_switch_link. */
extern const struct lbv_list_keys lbv_switch_fault_keys, lbv_switch_link_keys;

/**
 * Read a list such as "drop=0.01,seed=7". What it leaves out is 0.
 *
 * @return
 *   0, or -EINVAL with @p faults unchanged and one line in @p error.
 */
int lbv_switch_parse_faults(const char *spec, struct lbv_switch_faults *faults, char *error,
			    size_t error_size);

/** The same, with the parameters that are not faults too. @p devargs may be NULL. */
int lbv_switch_parse_devargs(const char *devargs, struct lbv_switch_args *args, char *error,
			     size_t error_size);

/** The same for a list such as "rate=1g,queue=256k". What it leaves out has its default. */
int lbv_switch_parse_link(const char *spec, struct lbv_switch_link *link, char *error,
			  size_t error_size);

/** Write the list that gives these faults, without those that are 0. 192 bytes hold any. */
void lbv_switch_format_faults(const struct lbv_switch_faults *faults, char *text, size_t size);

bool lbv_switch_faults_are_valid(const struct lbv_switch_faults *faults);

#endif /* LBV_SWITCH_ARGS_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ABI_TESTING_H
#define LBV_ABI_TESTING_H

/**
 * @file
 * What the engine, its clients and lbverbs-run share for --fail, --fail-each and --strict.
 */

#include <stdint.h>

#include "calls.h"
#include "caps.h"

#define LBV_MAX_RULES 32
#define LBV_RULE_TEXT_SIZE 160
#define LBV_RULE_NAME_SIZE 48

/** Turns --strict on. Its value, a number other than 0, names the run that gets the findings. */
#define LBV_STRICT_VARIABLE "LBVERBS_STRICT"

/** What a rule counts, besides the values of enum lbv_call. */
enum lbv_rule_target {
	LBV_TARGET_WRITE = LBV_NB_CALLS,
	LBV_TARGET_READ,
	LBV_TARGET_SEND,
	LBV_TARGET_ATOMIC,
	LBV_TARGET_RECV,
	LBV_TARGET_ANY,
};

/** Of nth, every and probability, one is not 0, unless the probability was given as 0. */
struct lbv_rule {
	uint32_t target;  /**< enum lbv_call or enum lbv_rule_target */
	uint32_t outcome; /**< An errno, or an enum ibv_wc_status. */
	uint64_t nth;
	uint64_t every;
	double probability;
	uint64_t seed;
	uint64_t qp_num;		 /**< 0 for any. */
	char device[LBV_RULE_NAME_SIZE]; /**< Empty for any. */
	char text[LBV_RULE_TEXT_SIZE];	 /**< As it was given. */
};

/** The engine writes it, and never reads it. All others map it read-only. */
struct lbv_rule_board {
	/** Whether a rule names a call. Release store, after the rules. */
	uint32_t armed;
	/** Whether clients are to report their set-up calls. Relaxed. */
	uint32_t traces;
	struct {
		/** Unique; 0 while the slot is free or changing. Stored around the rule. */
		uint64_t serial;
		uint64_t fired; /**< Relaxed. */
		struct lbv_rule rule;
	} slots[LBV_MAX_RULES];
	/** The most times that one process has made each call, while traced. Relaxed. */
	uint64_t traced[LBV_NB_SET_UP_CALLS];
};

/** After each: the fields of the request that it takes; those of the reply. */
enum lbv_testing_action {
	LBV_TESTING_BOARD,   /**< -; the board's file. */
	LBV_TESTING_FIRED,   /**< number, a rule's serial, and device; - */
	LBV_TESTING_TRACE,   /**< -; -. Start tracing. */
	LBV_TESTING_TRACED,  /**< call, number; - */
	LBV_TESTING_AIM,     /**< call, number; -. End tracing, and make this the only rule. */
	LBV_TESTING_FOUND,   /**< run; -. Its program has printed a finding. */
	LBV_TESTING_TAKE,    /**< run, device, qp_num; text, of a finding that failed that QP. */
	LBV_TESTING_COLLECT, /**< run; found, and text unless it was printed. Repeat until none. */
	LBV_TESTING_DEPTHS,  /**< device, qp_num; found unless it is too soon, and the rest. */
};

struct lbv_testing_request {
	uint32_t action; /**< enum lbv_testing_action */
	uint32_t call;	 /**< enum lbv_call */
	uint64_t number;
	uint64_t run;
	uint32_t qp_num;
	char device[LBV_RULE_NAME_SIZE];
};

struct lbv_testing_reply {
	uint32_t found;
	uint32_t max_rd_atomic;
	uint32_t peer_max_dest_rd_atomic;
	uint32_t peer_qp_num; /**< 0 if the peer is not in this engine. */
	char text[LBV_REASON_SIZE];
};

/**
 * Asks the engine to notice when a region's memory is unmapped. It fails with -ENODATA if the
 * process's userfaultfd has to come with it, and with -EAGAIN while an unmapping is under way.
 */
struct lbv_watch_request {
	uint64_t run;
	uint64_t process; /**< A random number that all contexts of a process give. */
};

#endif /* LBV_ABI_TESTING_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_LOAD_H
#define APP_BENCH_LOAD_H

/**
 * @file
 * A load: one operation at one size, or a mix of them, with every choice made.
 */

#include <stdbool.h>
#include <stdint.h>

#include "mix.h"
#include "pattern.h"
#include "settings.h"

/** A responder keeps up to three times as many receives posted, and those must fit a queue. */
#define LOAD_MAX_DEPTH 8192
#define LOAD_MAX_REPEAT 1000
#define LOAD_MAX_ACK_TIMEOUT 31

enum load_qp_type {
	LOAD_RC,
	LOAD_UC,
	LOAD_UD,
	LOAD_QP_TYPES
};

/** Ends with NULL. */
extern const char *const load_qp_type_names[LOAD_QP_TYPES + 1];

enum load_end {
	LOAD_REQUESTER,
	LOAD_RESPONDER,
	LOAD_ENDS
};

struct load {
	enum load_op op; /**< Of a mix, the first. */
	uint32_t size;	 /**< Of a mix, the largest. */
	struct traffic_pattern pattern;
	bool bidirectional;
	enum load_qp_type qp_type;
	bool srq;	     /**< Its receives come from an SRQ; false if it needs none. */
	uint32_t max_inline; /**< Writes and sends up to this size are inline; 0 if none is. */
	uint32_t sge;	     /**< The pieces of a message that has as many bytes. */
	uint8_t ack_timeout; /**< As ibv_modify_qp(3) encodes it. Only RC has one. */
	uint32_t qps;	     /**< On each of its routes. */
	uint32_t depth;
	uint32_t batch;
	uint32_t signal_every;
	uint32_t idle_qps;
	bool timed;  /**< Each request's latency is recorded. */
	double rate; /**< Requests a second on each generator's route; 0 for as many as complete. */
	bool verify;
	uint64_t damage; /**< Which message to damage, counting from 1; 0 for none. */
	bool remote;	 /**< The responder is on another host. */

	/** Receives that each responder QP keeps posted; 0 if the messages need none. */
	uint32_t receives;
	uint32_t receive_batch; /**< Those in one post call. */
	/** Message n of a QP uses slot n % slots of that QP's memory, at each end. */
	uint32_t slots[LOAD_ENDS];
	uint32_t stride;

	/** Under verification the slots are whole cycles, so each sees one kind of request. */
	struct mix mix;
};

static inline bool
load_is_mixed(const struct load *load)
{
	return load->mix.nb_kinds > 1;
}

/** The name of its operation, or "mix". */
static inline const char *
load_name(const struct load *load)
{
	return load_is_mixed(load) ? "mix" : load_op_names[load->op];
}

/** The memory of one QP. */
static inline uint64_t
load_area_bytes(const struct load *load, enum load_end end)
{
	return (uint64_t)load->slots[end] * load->stride;
}

/** Each area starts at a multiple of this. */
uint32_t load_alignment(const struct load *load);

/** The settings' load number @p index, in the order of the result's rows; false past the last. */
bool load_at(const struct settings *settings, unsigned int index, struct load *load);

/** Say why, and give -EINVAL, if the settings contradict each other or exceed the device. */
int load_check(const struct settings *settings);

/** Whether a responder can safely be opened for a load that another host described. */
bool load_suits_responder(const struct load *load);

/** The most memory that one generator needs for any of the settings' loads. */
uint64_t load_buffer_bytes(const struct settings *settings);

#endif /* APP_BENCH_LOAD_H */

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
	bool srq;
	uint32_t max_inline; /**< Writes and sends up to this size are inline; 0 if none is. */
	uint32_t sge;	     /**< The pieces of a message that has as many bytes. */
	uint8_t ack_timeout; /**< As ibv_modify_qp(3) encodes it. Only RC has one. */
	uint32_t qps;	     /**< On each of its routes. */
	uint32_t depth;
	uint32_t batch;
	uint32_t signal_every;
	uint32_t idle_qps;
	bool timed;  /**< Each request's latency is recorded. */
	double rate; /**< Requests a second on each generator's stream; 0 for as many as complete.
		      */
	bool verify;
	uint64_t damage;       /**< Which message to damage, counting from 1; 0 for none. */
	bool remote;	       /**< The other end is on another host. */
	bool is_far;	       /**< That host described the load. */
	uint32_t run_datagram; /**< The longest UD message of this load and of those beside it. */

	/** Messages may be lost or doubled, so each has its number as immediate data. */
	bool numbered;
	/** The operations whose messages take a receive, a bit for each. */
	unsigned int announced;
	/** Receives that each responder QP keeps posted; 0 if the messages need none. */
	uint32_t receives;
	uint32_t receive_batch; /**< Those in one post call. */
	/** Sends are verified, but which receive will take which is unknown. */
	bool pools_receives;
	/** Message n of a QP uses slot n % slots of that QP's memory, at each end. */
	uint32_t slots[LOAD_ENDS];
	uint32_t stride;

	/** Under verification the slots are whole cycles, so each sees one kind of request. */
	struct mix mix;
};

static inline bool
load_qp_type_has(enum load_qp_type type, enum load_op op)
{
	return type == LOAD_RC || op == LOAD_SEND || (type == LOAD_UC && op == LOAD_WRITE);
}

static inline bool
load_announces(const struct load *load, enum load_op op)
{
	return (load->announced >> op & 1) != 0;
}

static inline bool
load_inlines(const struct load *load, const struct mix_kind *kind)
{
	return (kind->op == LOAD_WRITE || kind->op == LOAD_SEND) && load->max_inline != 0 &&
	       kind->size <= load->max_inline;
}

/** The SGEs of a request. None is empty, and an atomic has one. */
static inline uint32_t
load_pieces(const struct load *load, const struct mix_kind *kind)
{
	if (load_op_is_atomic(kind->op) || kind->size == 0)
		return 1;
	return kind->size < load->sge ? kind->size : load->sge;
}

/** What a receive holds before the payload. */
static inline uint32_t
load_header_bytes(const struct load *load)
{
	return load->qp_type == LOAD_UD ? sizeof(struct ibv_grh) : 0;
}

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

/** Pooled receives use the slots, but in a mix as many buffers again behind them. */
static inline uint64_t
load_pool_offset(const struct load *load)
{
	return load->pools_receives && load_is_mixed(load) ? load_area_bytes(load, LOAD_RESPONDER)
							   : 0;
}

/** All that is allocated for one QP. */
static inline uint64_t
load_memory_bytes(const struct load *load, enum load_end end)
{
	return load_area_bytes(load, end) + (end == LOAD_RESPONDER ? load_pool_offset(load) : 0);
}

/** Each area starts at a multiple of this. */
uint32_t load_alignment(const struct load *load);

/** A stream is one direction of a route. */
unsigned int load_count_streams(const struct load *load);

/** The devices that send. A peer that does is the second. */
unsigned int load_count_senders(const struct load *load);

/** The index of a local sender's device. */
unsigned int load_sender_device(const struct load *load, unsigned int sender);

/** Whether the sizes are the user's, and not the default. */
bool load_has_given_sizes(const struct settings *settings);

/** The settings' load number @p index, in the order of the result's rows; false past the last. */
bool load_at(const struct settings *settings, unsigned int index, struct load *load);

/** The most memory that one generator needs for any of the settings' loads. */
uint64_t load_buffer_bytes(const struct settings *settings);

/** Say why, and give -EINVAL, if the settings contradict each other or exceed the device. */
int load_check(const struct settings *settings);

/** The part of that which concerns a single load on a single route. */
int load_check_one(const struct load *load);

/** The part that depends on the path MTU, for when that is known. */
int load_check_mtu(const struct load *load, unsigned int mtu_bytes);

#endif /* APP_BENCH_LOAD_H */

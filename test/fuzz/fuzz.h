/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_FUZZ_FUZZ_H
#define TEST_FUZZ_FUZZ_H

/**
 * @file
 * Fuzz targets. libFuzzer drives them in libfuzzer.c, and replay.c runs them on the corpus.
 *
 * Most read their input as a script: each step makes a sound message and then damages it. So a
 * short input gets past the first checks, and none depends on the keys and addresses of a run.
 * A target fails by a cmocka assertion or a sanitizer's report.
 */

#include <support/end.h>

/** What is left of an input. Past its end it reads as zeros. */
struct input {
	const uint8_t *data;
	size_t size;
};

struct target {
	const char *name;
	void (*start)(void);
	void (*run)(struct input *input);
	void (*finish)(void);
};

extern const struct target bench_peer_target, command_target, control_target, frame_target,
	list_target, mad_target, netlink_target, profile_target, program_target, rule_target,
	sweep_target, value_target, wqe_target;

/** Ends with NULL. */
extern const struct target *const targets[];

void take_bytes(struct input *input, void *to, size_t size);

/** A number below @p bound, from one byte or, above 256, from two. */
uint32_t take(struct input *input, uint32_t bound);

/** Flip bits in up to seven places of the memory, or about half the time in none. */
void damage(struct input *input, void *memory, size_t size);

/** Where the part of an end's buffer starts that confine() leaves registered, and its length. */
#define OPEN_START 4096
#define OPEN_LENGTH 16384
#define CONFINED_SIZE (OPEN_START + OPEN_LENGTH + OPEN_START)

/** Give the end a key for only that part. The rest stays in a region of another PD. */
void confine(struct end *end);

/** Post a request of any shape in that part, unless the QP refuses it. Returns whether it did. */
bool post_any_send(struct input *input, struct end *end);
bool post_any_receive(struct input *input, struct end *end);

/** Take an end through RESET to RTS. */
void restart(struct end *end);

/** Poll both of an end's CQs. */
void poll_some(struct end *end);

/** Assert that the device has no object left. */
void expect_no_objects(struct lbv_device *device);

#endif /* TEST_FUZZ_FUZZ_H */

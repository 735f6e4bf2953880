/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TEST_TRIALS_H
#define LBV_TEST_TRIALS_H

/**
 * @file
 * The trials. Each returns if all was as it should be.
 */

#include <support/client.h>

/** X(function, number of arguments, usage) */
/* clang-format off */
#define TRIALS(X) \
	X(memory_kind, 1, "KIND: move verified data through one kind of memory") \
	X(memory_fresh, 0, "branch on bytes that only the device wrote") \
	X(memory_sparse, 0, "use both ends of an untouched region of 64 GiB") \
	X(memory_sabotage, 2, "unmap|protect source|target: change memory under traffic") \
	X(shared_kind, 1, "KIND: move verified data through one kind of shared memory") \
	X(shared_many, 2, "COUNT PAGES: register that many regions of shared memory") \
	X(file_truncated, 1, "ROUNDS: every operation on a file that is truncated") \
	X(file_system_full, 1, "DIRECTORY: the same on a hole, in a file system of 6 MiB") \
	X(staging_wrap, 0, "long writes that go round the staging area") \
	X(staging_fence, 0, "write what a read has yet to bring in") \
	X(staging_fault, 1, "none|early|late: fault, with a handler set before or after a post") \
	X(scatter_unpolled, 0, "small receives that meet a resize and a deregistration") \
	X(scatter_fault, 1, "rq|srq: a small receive whose buffer has gone") \
	X(stream, 1, "PAUSE_US: verified RC traffic until standard input ends") \
	X(mixed_stream, 1, "PAUSE_US: the same on RC, UC and UD, with new QPs and regions") \
	X(prove, 0, "one verified message") \
	X(kill_clients, 2, "COUNT PAUSE_US: be the peer of clients that are killed at random") \
	X(ignore_events, 0, "cause many events and read none") \
	X(ignore_replies, 0, "send many requests and read no reply") \
	X(scribble, 1, "COUNT: clients that damage their queues and doorbells") \
	X(babble, 1, "COUNT: clients that send damaged control messages") \
	X(foreign_handles, 0, "use another context's handles and keys") \
	X(fork_and_go_on, 0, "fork under traffic") \
	X(exec_and_stay, 0, "exec with a region open, and keep the socket") \
	X(end_main_thread, 0, "go on after the main thread has ended") \
	X(reuse_pid, 0, "give a dead client's process id to another process") \
	X(daemon, 1, "UID|same: detach, close all descriptors, then send a message") \
	X(change_user, 1, "UID: become that user, then send a message") \
	X(limit_files, 0, "limit the size of files with the device open") \
	X(check_handlers, 0, "check, as a JVM does, that fault handlers stay in place") \
	X(report_crashes, 1, "SA_FLAGS: send a message, with a handler that reports a crash") \
	X(outlive_device, 0, "block in every way, then see the device die") \
	X(grow, 3, "qp|mr STEP STEPS: create objects in steps, and use each") \
	X(exhaust, 1, "pd|cq|qp|srq|ah|mr: create objects until one is refused") \
	X(crowd, 1, "COUNT: that many clients at once") \
	X(long_message, 1, "MIB: write, read and send that much, with pings beside it")
/* clang-format on */

#define TRIAL_DECLARATION(name, arguments, usage) void trial_##name(char **args);
TRIALS(TRIAL_DECLARATION)
#undef TRIAL_DECLARATION

static inline unsigned long
number(const char *text)
{
	return strtoul(text, NULL, 0);
}

struct memory_use {
	const char *kind;
	void (*use)(struct client *client);
};

/** Call the use of that @p kind, which must be among them. */
void use_memory(struct client *client, const char *kind, const struct memory_use *uses,
		size_t count);

bool is_zero(const uint8_t *bytes, size_t length);

/** Register an area's halves, move data between them and deregister. No other byte may change. */
void exercise_halves(struct client *client, uint8_t *area, size_t size);
/** Give a file this size, and map it shared. */
uint8_t *map_file(int fd, size_t size);

/** Print a figure as "name=value", for the test to read. */
void report(const char *name, uint64_t value);
/** Print @p word, then wait for a line on standard input or for its end. */
void await_test(const char *word);
/** Wait for a child, which must exit with status 0. */
void reap(pid_t child);
/** The library's socket to the device, in a program that has opened one context. */
int device_socket(void);

#endif /* LBV_TEST_TRIALS_H */

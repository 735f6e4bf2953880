/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_SUPPORT_RIG_H
#define TEST_SUPPORT_RIG_H

/**
 * @file
 * A device for cmocka tests. Its workers are stepped by hand, its clock moves only when a test
 * moves it, and its rings start just below 2^32. Every call asserts that it succeeded, so only
 * the test's own thread may make them.
 */

#include <lbverbs.h>

#include "common.h"
#include "eal.h"

#define RIG_WORKERS 2
#define RIG_FIRST_RING_INDEX (UINT32_MAX - 2)

/** How the device reaches an end's buffer. All but the first two are a client's. */
enum memory_kind {
	MEMORY_NATIVE,
	MEMORY_ON_DEMAND,    /**< Registered with IBV_ACCESS_ON_DEMAND. */
	MEMORY_STAGED,	     /**< The default: process_vm_readv(2), and staged payloads. */
	MEMORY_UNSTAGED,     /**< The same where staging is off. */
	MEMORY_PROC_MEM,     /**< Through /proc/self/mem. */
	MEMORY_MOVED,	     /**< Mapped, as with --map-memory. */
	MEMORY_PARTLY_MOVED, /**< Mapped but for its first and last page. */
	MEMORY_KINDS
};

extern const char *const memory_names[MEMORY_KINDS];

struct end;

struct rig {
	struct lbv_device *device;
	struct rig *others[LBV_MAX_DEVICES]; /**< Those that rig_at() has made. */
	uint64_t now_ns;		     /**< The device's clock. */
	struct end *ends;		     /**< Those that are open, newest first. */
	unsigned int ends_opened;
	enum memory_kind memory; /**< Of the ends that are opened from now on. */
	uint64_t log_start; /**< The last entry of the error log that assert_logged() ignores. */
};

/** Assert that a native call returns 0, and show its explanation if it does not. */
#define assert_ok(call) rig_check_ok(call, #call, __FILE__, __LINE__)

/** Assert that a native call fails with @p error, and that its explanation contains @p words. */
#define assert_refused(call, error, words) \
	rig_check_refused(call, error, words, #call, __FILE__, __LINE__)

/** Assert that an entry of the device's error log contains the formatted text. */
#define assert_logged(rig, ...) rig_check_logged(rig, __FILE__, __LINE__, __VA_ARGS__)

/** Create a rig. @p config may be NULL; its workers default to RIG_WORKERS. */
struct rig *rig_create(const struct lbv_device_config *config);

/** A rig for another device of the engine. It has no clock to move; rig_destroy() frees it. */
struct rig *rig_at(struct rig *rig, unsigned int index);

/** Close the ends that are still open, and forget the counters and errors so far. */
void rig_clear(struct rig *rig);

/** Clear the rig and destroy its device. */
void rig_destroy(struct rig *rig);

/** Step every worker and control once. Returns the work done. */
unsigned int rig_step(struct rig *rig);

/** Step until there is no work. The clock stands still. */
void rig_settle(struct rig *rig);

/** Settle, then move the clock on by @p ns, settling at every worker's deadline on the way. */
void rig_advance(struct rig *rig, uint64_t ns);

struct lbv_stats rig_stats(struct rig *rig);

void rig_check_ok(int ret, const char *call, const char *file, int line);
void rig_check_refused(int ret, int error, const char *words, const char *call, const char *file,
		       int line);
void rig_check_logged(struct rig *rig, const char *file, int line, const char *format, ...)
	__rte_format_printf(4, 5);

#endif /* TEST_SUPPORT_RIG_H */

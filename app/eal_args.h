/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_EAL_ARGS_H
#define APP_EAL_ARGS_H

/**
 * @file
 * The EAL's arguments: the user's, then a profile's, then defaults for what both leave unsaid.
 * Calls that fail say why.
 */

#include <stdbool.h>
#include <stdint.h>

#define EAL_MAX_ARGS 256

/** With this variable in the environment, free hugepages are used only if options need them. */
#define EAL_HUGEPAGES_FAILED "LBVERBS_HUGEPAGES_FAILED"

/** What an option speaks of. A profile or a default yields to an earlier word on a topic. */
enum eal_topic {
	EAL_LCORES,
	EAL_MAIN_LCORE,
	EAL_MEGABYTES,
	EAL_SOCKET_MEM,
	EAL_SOCKET_LIMIT,
	EAL_CHANNELS,
	EAL_NO_HUGE,
	EAL_HUGE_DIR,
	EAL_HUGE_UNLINK,
	EAL_LEGACY_MEM,
	EAL_IN_MEMORY,
	EAL_NO_SHCONF,
	EAL_PROC_TYPE,
	EAL_IOVA_MODE,
	EAL_FILE_PREFIX,
	EAL_NO_PCI,
	EAL_ALLOW,
	EAL_VDEV,
	EAL_DRIVER,
	EAL_LOG_LEVEL,
	EAL_NO_TELEMETRY,
	EAL_TOPICS,
};

/** One of the EAL options that this program looks at. It passes the others on unread. */
struct eal_option {
	const char *name; /**< Its key in a profile. */
	const char *flag;
	enum eal_topic topic;
	enum {
		EAL_SWITCH,
		EAL_VALUE,
		EAL_VALUES
	} takes;
	const char *alias; /**< Its name since DPDK 25.11, if another. The EAL gets the flag. */
};

struct eal_args {
	int count;
	char *arguments[EAL_MAX_ARGS]; /**< Allocated. */
	const char *said[EAL_TOPICS];  /**< The value, "" for a switch, or NULL. */
	bool chosen[EAL_TOPICS];       /**< Said by the user or a profile, not by default. */
	bool hugepages_optional;       /**< They are used only because some were free. */
};

/** Ends with a NULL name. */
extern const struct eal_option eal_options[];

/** The option that an argument such as -l, -l0-3 or --vdev=net_null0 names, or NULL. */
const struct eal_option *eal_option_named_by(const char *argument);

int eal_args_parse(struct eal_args *args, int count, char **arguments);

/** Add a profile's option. @p value is NULL for a switch. */
int eal_args_add(struct eal_args *args, const struct eal_option *option, const char *value);

/** How many lcores the EAL will start, if it accepts the arguments. */
unsigned int eal_args_count_lcores(const struct eal_args *args);

/** Add what works for any user, with room for @p buffer_bytes beside the device. */
int eal_args_complete(struct eal_args *args, uint64_t buffer_bytes, const char *file_prefix);

void eal_args_free(struct eal_args *args);

#endif /* APP_EAL_ARGS_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_USERTOOLS_RUN_RUN_H
#define LBV_USERTOOLS_RUN_RUN_H

/**
 * @file
 * The parts of lbverbs-run. It has one thread, and an error ends it with one line of text.
 */

#include <stdbool.h>
#include <sys/types.h>

#define LBV_RUN_EXIT_USAGE 2
#define LBV_RUN_MAX_DEVICE_OPTIONS 8

/** Print "lbverbs-run: MESSAGE" and exit with @p status. */
__attribute__((noreturn, format(printf, 2, 3))) void lbv_run_fail(int status, const char *format,
								  ...);

/** Return a newly allocated string. */
__attribute__((format(printf, 1, 2))) char *lbv_run_format(const char *format, ...);

/** Where the other programs and the libraries are. */
struct lbv_run_layout {
	char *device;	 /**< dpdk-lbverbs. */
	char *libraries; /**< Holds one directory for each library that a command gets. */
};

/** Find the build tree or installation that this program is part of. */
void lbv_run_layout_find(struct lbv_run_layout *layout);

/** What the environment tells the drop-in libraries. */
struct lbv_run_settings {
	const char *socket;
	bool explain;
	bool map_memory;
	bool no_staging;
};

/** Set the variables with which a program uses the device; @p print also shows them. */
void lbv_run_environment_set(const struct lbv_run_layout *layout,
			     const struct lbv_run_settings *settings, bool print);

/** Take back what an enclosing lbverbs-run has added: the device must not load the drop-ins. */
void lbv_run_environment_clear(const struct lbv_run_layout *layout);

/** A device that counts this process among its users. */
struct lbv_run_device {
	char *socket; /**< An absolute path, allocated. */
	int hold;     /**< The connection that keeps the device running. */
	pid_t pid;    /**< If this process started it. */
	int log;      /**< Then also a file with all that it has printed. */
};

/** Join the device at device->socket, which must be running. */
void lbv_run_device_join(struct lbv_run_device *device);

/** Join the device at device->socket; start one there if there is none. */
void lbv_run_device_share(struct lbv_run_device *device, const struct lbv_run_layout *layout);

/**
 * Start a device on a new socket, which lies beside device->socket and replaces it.
 * @p options, for dpdk-lbverbs, ends with NULL.
 */
void lbv_run_device_start_private(struct lbv_run_device *device,
				  const struct lbv_run_layout *layout, char *const *options);

/** End a private device and wait for its files. If it failed, say why and return false. */
bool lbv_run_device_stop(struct lbv_run_device *device);

/** Run a command, which inherits @p hold. Pass signals on to it, and return its wait status. */
int lbv_run_command(char *const *command, int hold);

/** End in the way that the wait status describes. */
__attribute__((noreturn)) void lbv_run_exit_like(int status);

#endif /* LBV_USERTOOLS_RUN_RUN_H */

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
#include <stdio.h>
#include <sys/types.h>

#include <abi/protocol.h>
#include <netif/address.h>

#define LBV_RUN_EXIT_USAGE 2

/** Print "lbverbs-run: MESSAGE" and exit with @p status. */
__attribute__((noreturn, format(printf, 2, 3))) void lbv_run_fail(int status, const char *format,
								  ...);

/** Fail to do @p action for the errno @p error, and name the resource limit behind it. */
__attribute__((noreturn)) void lbv_run_fail_to(const char *action, int error);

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
	bool wants_crashes;  /**< A sanitizer is to end the program with a signal. */
	uint64_t strict_run; /**< As in LBV_STRICT_VARIABLE, or 0. */
};

/** Set the variables with which a program uses the device; @p print also shows them. */
void lbv_run_environment_set(const struct lbv_run_layout *layout,
			     const struct lbv_run_settings *settings, bool print);

/** Take back what an enclosing lbverbs-run has added: the device must not load the drop-ins. */
void lbv_run_environment_clear(const struct lbv_run_layout *layout);

/** A device that counts this process among its users. */
struct lbv_run_device {
	char *socket;	   /**< An absolute path, allocated. */
	int hold;	   /**< The connection that keeps the device running. */
	pid_t pid;	   /**< If this process started it. */
	int log;	   /**< Then also a pipe with its standard error. */
	char said[BUFSIZ]; /**< What was read from that, and is not yet shown. */
	bool is_shared;
	struct lbv_hold_reply facts;
};

/** What --port and --ip ask for. Each is NULL if it was not given. */
struct lbv_run_port {
	const char *name;
	const char *ip;
	union ibv_gid gid;
	struct lbv_ip_text address;
};

/** Check the two, and fill in the address. Returns the name for the default socket, or NULL. */
const char *lbv_run_port_resolve(struct lbv_run_port *port);

/** Fail unless the device has what was asked for. */
void lbv_run_port_compare(const struct lbv_run_port *port, const struct lbv_run_device *device);

/** Join the device at device->socket, which must be running. */
void lbv_run_device_join(struct lbv_run_device *device);

/** Join the device at device->socket; start one there, with @p options, if there is none. */
void lbv_run_device_share(struct lbv_run_device *device, const struct lbv_run_layout *layout,
			  char *const *options);

/**
 * Start a device on a new socket, which lies beside device->socket and replaces it.
 * @p options, for dpdk-lbverbs, ends with NULL.
 */
void lbv_run_device_start_private(struct lbv_run_device *device,
				  const struct lbv_run_layout *layout, char *const *options);

/** End a private device and wait for its files. If it failed, say why and return false. */
bool lbv_run_device_stop(struct lbv_run_device *device);

/** Close the descriptors from @p first on, but for the @p count in @p kept. */
void lbv_run_close_others(int first, const int *kept, unsigned int count);

/** How a command has ended. The keeper writes it, in memory that it shares with its parent. */
struct lbv_run_outcome {
	int status; /**< The wait status; read it once the keeper has ended, or after outlived. */
	bool outlived; /**< The keeper stays for what the command left running. Release. */
};

/** Say in one line if the files that a command names show that it cannot get the device. */
void lbv_run_warn_if_unserved(char *const *command);

/** Run a command on the device. Pass signals on to it, and wait for its end. */
struct lbv_run_outcome lbv_run_command(char *const *command, const struct lbv_run_device *device);

/**
 * Make this child of @p parent the keeper, which ends with its last descendant or with the device.
 * Returns only in a child of the keeper, with the keeper's id and all signals blocked.
 */
pid_t lbv_run_keep(const struct lbv_run_device *device, pid_t parent,
		   struct lbv_run_outcome *outcome);

/** Listen for descendants that cannot open @p socket_path, and tell them where. -1 on failure. */
int lbv_run_relay_open(const char *socket_path);

/** Take one connection from @p relay, and refuse it or hand it to the device through @p hold. */
void lbv_run_relay_serve(int relay, int hold);

/**
 * Do --fail-each on a private device, and return whether there was nothing to list.
 * @p hang_seconds is 0 if it is to follow from the first run.
 */
bool lbv_run_fail_each(char *const *command, struct lbv_run_device *device, double hang_seconds);

/** Name each rule of --fail that has not fired. */
void lbv_run_report_idle_rules(const struct lbv_run_device *device);

/** Print the findings of a run of --strict that no program has. Returns whether it had any. */
bool lbv_run_collect_findings(const struct lbv_run_device *device, uint64_t run);

/** End in the way that the wait status describes. */
__attribute__((noreturn)) void lbv_run_exit_like(int status);

#endif /* LBV_USERTOOLS_RUN_RUN_H */

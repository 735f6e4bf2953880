/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_SETTINGS_H
#define APP_SETTINGS_H

/**
 * @file
 * What the user asked for. The table in option_table.c describes each field. A number is 0, and a
 * string NULL, where the choice is left to the program. Only the main lcore reads or writes them.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <lbv_wire.h>
#include <strings.h>
#include <value/value.h>

#define LIST_MAX 64
#define SETTINGS_MAX 96
/** Stands for 0's "left to the program" in a number of which 0 is a value. */
#define SETTING_AUTO UINT64_MAX

struct list {
	unsigned int count;
	uint64_t values[LIST_MAX];
	bool is_all; /**< It was given as "all". */
};

enum idle_choice {
	IDLE_AUTO,
	IDLE_POLL,
	IDLE_SLEEP
};
enum path_choice {
	PATH_AUTO,
	PATH_DIRECT,
	PATH_WIRE
};
enum recovery_choice {
	RECOVERY_AUTO,
	RECOVERY_ADAPTIVE,
	RECOVERY_TIMEOUT
};

/** Where a value came from. A later one overrides an earlier. */
enum origin {
	ORIGIN_DEFAULT,
	ORIGIN_PROFILE,
	ORIGIN_COMMAND_LINE,
	ORIGIN_PROMPT
};

/** sweep.h has the calls. */
struct sweep {
	struct sweep_axis *axes;
	unsigned int count;
	unsigned int point; /**< The one whose values the settings hold. */
};

struct settings {
	bool help;
	bool version;
	bool check;
	bool interactive;
	char *cmdline_file;
	char *config;

	char *socket;
	uint64_t devices;
	uint64_t like; /**< enum lbv_like */
	uint64_t idle; /**< enum idle_choice */
	bool stop_when_unused;
	char *stats_file;
	double stats_period;
	char *fail; /**< Rules, separated by ';'. */

	uint64_t path; /**< enum path_choice */
	char *port;
	char *ip;
	char *gateway;
	uint64_t vlan;
	uint64_t mtu; /**< enum ibv_mtu */
	char *pcap;
	char *faults;
	uint64_t recovery; /**< enum recovery_choice */
	char *link;
	uint64_t cc; /**< enum lbv_congestion_control */
	char *dcqcn;

	struct list ops; /**< enum load_op */
	struct list sizes;
	char *mix;
	uint64_t pattern; /**< enum pattern_kind */
	bool bidirectional;
	uint64_t qp_type; /**< enum load_qp_type */
	bool srq;
	uint64_t max_inline;
	uint64_t sge;
	uint64_t ack_timeout; /**< Or SETTING_AUTO. */
	uint64_t qps;
	uint64_t depth;
	uint64_t batch;
	uint64_t signal_every;
	uint64_t idle_qps;
	uint64_t working_set;
	bool latency;
	double rate;
	bool verify;
	uint64_t damage;

	double duration;
	double warmup; /**< Negative where left to the program. */
	uint64_t repeat;
	bool colocate;
	bool json;
	bool csv;
	char *peer;
	char *respond;
	struct sweep sweep;

	enum origin reading; /**< Of the values that are set now. */
	struct {
		enum origin origin;
		bool replaced; /**< The command line gave another value before this one. */
	} given[SETTINGS_MAX]; /**< By the option's place in the table. */
};

static inline bool
settings_want_prompt(const struct settings *settings)
{
	return settings->interactive || settings->cmdline_file != NULL;
}

/** A mix takes the place of the operations and sizes. */
static inline bool
settings_want_mix(const struct settings *settings)
{
	return settings->mix != NULL && !lbv_value_is(settings->mix, "none");
}

static inline bool
settings_name_load(const struct settings *settings)
{
	return settings->ops.count != 0 || settings_want_mix(settings);
}

/** With -i, the operations only preset its load. */
static inline bool
settings_want_bench(const struct settings *settings)
{
	return settings_name_load(settings) && !settings->interactive;
}

/** By default a tenth of the duration, and at most a second. */
static inline double
settings_warmup(const struct settings *settings)
{
	if (settings->warmup >= 0)
		return settings->warmup;
	return settings->duration < 10 ? settings->duration / 10 : 1;
}

static inline bool
settings_want_clients(const struct settings *settings)
{
	return settings->socket != NULL ||
	       (!settings_want_bench(settings) && settings->respond == NULL);
}

static inline bool
settings_want_udp(const struct settings *settings)
{
	return settings->port != NULL && strcasecmp(settings->port, LBV_WIRE_UDP) == 0;
}

static inline bool
settings_want_wire(const struct settings *settings)
{
	return settings->path == PATH_WIRE || settings->pcap != NULL || settings->faults != NULL ||
	       settings->link != NULL || (settings->cc != 0 && settings->port == NULL);
}

#endif /* APP_SETTINGS_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <rte_string_fns.h>
#include <rte_telemetry.h>

#include <compat/dpdk.h>

#include "describe_objects.h"
#include "question.h"
#include "sched/worker.h"
#include "telemetry.h"

#define ROOT "/lbverbs/"

/*
 * Commands run on DPDK's threads and cannot be unregistered. Each holds this lock while it touches
 * an engine, and takes that engine's control lock inside it.
 */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, lbv_engine) engines = TAILQ_HEAD_INITIALIZER(engines); /* Oldest first. */
static uint64_t nb_created;

static void fill_dict(struct rte_tel_data *dict, json_t *object);

static void
add_container(struct rte_tel_data *dict, const char *key, json_t *value)
{
	struct rte_tel_data *container = rte_tel_data_alloc();

	if (container == NULL)
		return;
	fill_dict(container, value);
	if (rte_tel_data_add_dict_container(dict, key, container, 0) < 0)
		rte_tel_data_free(container);
}

/* DPDK cuts a long string. Here its rest goes on under KEY_more. */
static void
add_ascii(struct rte_tel_data *dict, const char *key, const char *value)
{
	char text[RTE_TEL_MAX_STRING_LEN];
	const bool is_cut = strlcpy(text, value, sizeof(text)) >= sizeof(text);

	rte_tel_data_add_dict_string(dict, key, text);
	if (is_cut) {
		snprintf(text, sizeof(text), "%s_more", key);
		add_ascii(dict, text, &value[sizeof(text) - 1]);
	}
}

static bool
is_printable_ascii(unsigned char c)
{
	return c >= ' ' && c <= '~';
}

/*
 * DPDK drops control characters, and where char is signed it takes a byte beyond ASCII for a
 * negative index into its table of them. Nor does it let an escape of JSON's through. So such bytes
 * become '?', and KEY_escaped then has the exact text, percent-encoded.
 */
static void
add_string(struct rte_tel_data *dict, const char *key, const char *value)
{
	char *plain = strdup(value), *escaped = calloc(strlen(value) + 1, strlen("%FF"));
	char escaped_key[RTE_TEL_MAX_STRING_LEN];
	size_t length = 0;

	if (plain != NULL && escaped != NULL) {
		for (char *c = plain; *c != '\0'; c++) {
			if (is_printable_ascii(*c) && *c != '%')
				escaped[length++] = *c;
			else
				length += sprintf(&escaped[length], "%%%02X", (unsigned char)*c);
			if (!is_printable_ascii(*c))
				*c = '?';
		}
		add_ascii(dict, key, plain);
		snprintf(escaped_key, sizeof(escaped_key), "%s_escaped", key);
		if (strcmp(plain, value) != 0)
			add_ascii(dict, escaped_key, escaped);
	}
	free(escaped);
	free(plain);
}

static void
fill_dict(struct rte_tel_data *dict, json_t *object)
{
	const char *key;
	json_t *value;

	rte_tel_data_start_dict(dict);
	json_object_foreach(object, key, value) {
		if (json_is_integer(value))
			rte_tel_data_add_dict_uint(dict, key, json_integer_value(value));
		else if (json_is_string(value))
			add_string(dict, key, json_string_value(value));
		else
			add_container(dict, key, value);
	}
}

/* With the lock held. */
static json_t *
describe_engines(struct lbv_device *first __rte_unused, struct lbv_device *device __rte_unused,
		 uint64_t from)
{
	json_t *page = lbv_page_new();
	const struct lbv_engine *engine;
	unsigned int count = 0;

	TAILQ_FOREACH(engine, &engines, link) {
		json_t *entry;

		if (engine->number < from)
			continue;
		if (count++ == LBV_LONG_ENTRIES) {
			describe_put(page, "next", engine->number);
			break;
		}
		entry = lbv_page_add(page, "engine", engine->number);
		describe_put(entry, "devices", engine->nb_devices);
		describe_put(entry, "workers", engine->nb_workers);
	}
	return page;
}

static const struct lbv_topic engines_topic = {
	.path = "engines",
	.argument = "FROM",
	.paged = true,
	.scope = LBV_TOPIC_ENGINE,
	.describe = describe_engines,
	.help = "The engines. Start a parameter with engineN/ to ask another than the oldest.",
};

/* Step over an engine's name. Another text names no engine, and so means the oldest. */
static struct lbv_engine *
find_engine(const char **parameter)
{
	const size_t length = strcspn(*parameter, LBV_QUESTION_SEPARATORS);
	struct lbv_engine *engine;

	TAILQ_FOREACH(engine, &engines, link) {
		char name[32];

		snprintf(name, sizeof(name), "engine%" PRIu64, engine->number);
		if (strlen(name) == length && strncasecmp(name, *parameter, length) == 0) {
			*parameter += length + strspn(*parameter + length, LBV_QUESTION_SEPARATORS);
			return engine;
		}
	}
	return TAILQ_FIRST(&engines);
}

json_t *
lbv_telemetry_ask(const struct lbv_topic *topic, const char *parameter)
{
	struct lbv_question question;
	struct lbv_engine *engine;
	json_t *object = NULL;

	pthread_mutex_lock(&lock);
	engine = find_engine(&parameter);
	if (engine != NULL && lbv_question_parse(engine->devices[0], parameter, &question) == 0 &&
	    lbv_question_suits(&question, topic))
		object = lbv_question_answer(engine->devices[0], topic, &question);
	pthread_mutex_unlock(&lock);
	return object;
}

static int
answer(const char *command, const char *parameter, struct rte_tel_data *reply)
{
	const struct lbv_topic *topic = lbv_topic_at(command + strlen(ROOT)) ?: &engines_topic;
	json_t *object = lbv_telemetry_ask(topic, parameter ?: "");

	if (object == NULL)
		return -ENOENT;
	fill_dict(reply, object);
	json_decref(object);
	return 0;
}

static void
register_command(const struct lbv_topic *topic)
{
	char command[RTE_TEL_MAX_STRING_LEN], help[RTE_TEL_MAX_STRING_LEN];

	snprintf(command, sizeof(command), ROOT "%s", topic->path);
	snprintf(help, sizeof(help), "%s Parameters: %s", topic->help,
		 lbv_question_usage(topic, topic->argument).text);
	rte_telemetry_register_cmd(command, answer, help);
}

void
lbv_telemetry_add(struct lbv_engine *engine)
{
	pthread_mutex_lock(&lock);
	if (nb_created == 0) {
		for (const struct lbv_topic *topic = lbv_topics; topic->path != NULL; topic++)
			register_command(topic);
		register_command(&engines_topic);
	}
	engine->number = nb_created++;
	TAILQ_INSERT_TAIL(&engines, engine, link);
	pthread_mutex_unlock(&lock);
}

void
lbv_telemetry_remove(struct lbv_engine *engine)
{
	pthread_mutex_lock(&lock);
	TAILQ_REMOVE(&engines, engine, link);
	pthread_mutex_unlock(&lock);
}

void
lbv_telemetry_set_lcore(struct lbv_device *first, unsigned int worker, unsigned int lcore)
{
	__atomic_store_n(&first->engine->workers[worker].lcore, lcore, __ATOMIC_RELEASE);
}

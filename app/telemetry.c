/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <rte_eal.h>
#include <rte_string_fns.h>
#include <rte_telemetry.h>

#include <compat/dpdk.h>

#include "log.h"
#include "question.h"
#include "telemetry.h"

#define ROOT "/lbverbs/"

/* Commands run on DPDK's threads and cannot be unregistered, so the lock guards the node. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct node *served;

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

/* DPDK cuts a long string, even within a character. Here its rest goes on under KEY_more. */
static void
add_string(struct rte_tel_data *dict, const char *key, const char *value)
{
	char text[RTE_TEL_MAX_STRING_LEN];
	size_t length = strlcpy(text, value, sizeof(text));

	if (length >= sizeof(text)) {
		for (length = sizeof(text) - 1; (value[length] & 0xc0) == 0x80;)
			length--;
		text[length] = '\0';
	}
	rte_tel_data_add_dict_string(dict, key, log_make_printable(text));
	if (value[length] != '\0') {
		snprintf(text, sizeof(text), "%s_more", key);
		add_string(dict, text, &value[length]);
	}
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

static int
answer(const char *command, const char *parameter, struct rte_tel_data *reply)
{
	const struct topic *topic = topics;
	json_t *object = NULL;
	struct question question;

	while (strcmp(topic->path, command + strlen(ROOT)) != 0)
		topic++;
	pthread_mutex_lock(&lock);
	if (served != NULL && question_parse(served, parameter ?: "", &question) == 0 &&
	    question_suits(&question, topic))
		object = question_answer(served, topic, &question);
	pthread_mutex_unlock(&lock);
	if (object == NULL)
		return -ENOENT;
	fill_dict(reply, object);
	json_decref(object);
	return 0;
}

static void
serve(const struct node *node)
{
	pthread_mutex_lock(&lock);
	served = node;
	pthread_mutex_unlock(&lock);
}

static void
say_where(const struct node *node)
{
	const char *prefix = node->eal->said[EAL_FILE_PREFIX];

	if (node->eal->said[EAL_NO_TELEMETRY] != NULL)
		return;
	if (access(rte_eal_get_runtime_dir(), W_OK) != 0)
		log_line("telemetry is out of reach, since DPDK could not make its runtime "
			 "directory; set XDG_RUNTIME_DIR to a directory of your own");
	else if (strcmp(prefix, "lbverbs") != 0)
		log_line("telemetry: dpdk-telemetry.py -f %s", prefix);
}

void
telemetry_start(const struct node *node)
{
	static bool registered;

	serve(node);
	if (registered)
		return;
	registered = true;
	for (const struct topic *topic = topics; topic->path != NULL; topic++) {
		char command[RTE_TEL_MAX_STRING_LEN], help[RTE_TEL_MAX_STRING_LEN];

		snprintf(command, sizeof(command), ROOT "%s", topic->path);
		snprintf(help, sizeof(help), "%s Parameters: %s", topic->help,
			 question_usage(topic, topic->argument).s);
		rte_telemetry_register_cmd(command, answer, help);
	}
	say_where(node);
}

void
telemetry_stop(void)
{
	serve(NULL);
}

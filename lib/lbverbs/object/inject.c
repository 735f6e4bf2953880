/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_string_fns.h>

#include <ipc/rule.h>

#include "counters.h"
#include "inject.h"
#include "rule.h"
#include "trace.h"

int
lbv_injector_create(struct lbv_engine *engine)
{
	struct lbv_injector *injector = engine->injector = calloc(1, sizeof(*injector));

	if (injector == NULL)
		return lbv_fail(ENOMEM, "out of memory");
	injector->board_fd = lbv_sealed_memfd("lbverbs-rules", sizeof(*injector->board));
	/* Without the file the device can do all but listen. */
	if (injector->board_fd >= 0 || injector->board_fd == -EFBIG)
		injector->board = lbv_map_shared(injector->board_fd, 0, sizeof(*injector->board));
	return injector->board != NULL ? 0 : lbv_fail(ENOMEM, "cannot create shared memory");
}

void
lbv_injector_destroy(struct lbv_engine *engine)
{
	struct lbv_injector *injector = engine->injector;

	if (injector == NULL)
		return;
	if (injector->board != NULL)
		munmap(injector->board, sizeof(*injector->board));
	if (injector->board_fd >= 0)
		close(injector->board_fd);
	free(injector);
}

struct lbv_device *
lbv_device_named(const struct lbv_engine *engine, const char *name)
{
	for (unsigned int i = 0; i < engine->nb_devices; i++)
		if (strncasecmp(name, lbv_device_name(engine->devices[i]), LBV_RULE_NAME_SIZE) == 0)
			return engine->devices[i];
	return NULL;
}

static bool
has_request_rules(const struct lbv_injector *injector)
{
	for (unsigned int i = 0; i < injector->count; i++)
		if (injector->rules[i].rule.target >= LBV_NB_CALLS)
			return true;
	return false;
}

void
lbv_qp_choose_route(struct lbv_qp *qp)
{
	const struct lbv_engine *engine = qp->object.device->engine;
	/* An XRC receive QP reaches the memory of any context. */
	const bool is_strict = qp->xrc_domain != NULL ? engine->nb_strict_processes != 0
						      : qp->object.context->is_strict;
	const bool is_failing = qp->requester.injected != IBV_WC_SUCCESS ||
				__atomic_load_n(&qp->responder.injected, __ATOMIC_RELAXED) != 0;

	qp->is_tested = qp->num != LBV_GSI_QPN &&
			(has_request_rules(engine->injector) || is_strict || is_failing);
	qp->sends_singly = qp->is_tested || qp->service == LBV_SERVICE_UD;
	qp->is_traced = lbv_trace_wants_requests();
	qp->takes_singly = qp->is_tested || qp->service == LBV_SERVICE_XRC;
}

void
lbv_qps_choose_routes(struct lbv_engine *engine)
{
	const struct lbv_id_set *indices = &engine->pools[LBV_OBJECT_QP].indices;

	for (uint32_t index = 0; lbv_id_set_next_taken(indices, index, &index); index++) {
		struct lbv_qp *qp = lbv_qp_at(engine, index);

		if (qp == NULL)
			continue;
		lbv_qp_lock(qp);
		lbv_qp_choose_route(qp);
		lbv_qp_unlock(qp);
	}
}

static int
name_device(const struct lbv_engine *engine, struct lbv_rule *rule)
{
	struct lbv_device *device = lbv_device_named(engine, rule->device);

	if (device == NULL)
		return lbv_fail(EINVAL, "%s: there is no such device; the last is %s", rule->text,
				lbv_device_name(engine->devices[engine->nb_devices - 1]));
	rte_strlcpy(rule->device, lbv_device_name(device), sizeof(rule->device));
	return 0;
}

static void
arm(struct lbv_injector *injector, const struct lbv_rule *rule)
{
	const unsigned int index = injector->count++;
	struct lbv_rule_board *board = injector->board;

	injector->rules[index] = (struct lbv_armed_rule){*rule, ++injector->last_serial};
	board->slots[index].rule = *rule;
	__atomic_store_n(&board->slots[index].fired, 0, __ATOMIC_RELAXED);
	__atomic_store_n(&board->slots[index].serial, injector->last_serial, __ATOMIC_RELEASE);
	if (rule->target < LBV_NB_CALLS)
		__atomic_store_n(&board->armed, 1, __ATOMIC_RELEASE);
}

int
lbv_inject_add(struct lbv_device *device, const char *text)
{
	LBV_AS_CONTROL(device);
	struct lbv_injector *injector = device->engine->injector;
	struct lbv_rule rules[LBV_MAX_RULES];
	const int count = lbv_rules_parse(text, rules);

	if (count < 0)
		return count;
	if (injector->count + count > LBV_MAX_RULES)
		return lbv_fail(ENOSPC, "there can be only %d rules; remove them with fail none",
				LBV_MAX_RULES);
	for (int i = 0; i < count; i++)
		if (rules[i].device[0] != '\0' && name_device(device->engine, &rules[i]) < 0)
			return -EINVAL;
	lbv_lock(&injector->lock);
	for (int i = 0; i < count; i++)
		arm(injector, &rules[i]);
	lbv_unlock(&injector->lock);
	lbv_qps_choose_routes(device->engine);
	return 0;
}

void
lbv_inject_clear(struct lbv_device *device)
{
	LBV_AS_CONTROL(device);
	struct lbv_injector *injector = device->engine->injector;

	lbv_lock(&injector->lock);
	__atomic_store_n(&injector->board->armed, 0, __ATOMIC_RELAXED);
	while (injector->count != 0)
		__atomic_store_n(&injector->board->slots[--injector->count].serial, 0,
				 __ATOMIC_RELAXED);
	/*
	 * Whoever reads a later rule in one of these slots also sees that its serial has changed.
	 */
	rte_atomic_thread_fence(__ATOMIC_RELEASE);
	lbv_unlock(&injector->lock);
	lbv_qps_choose_routes(device->engine);
}

int
lbv_inject_get(struct lbv_device *device, unsigned int index, char *text, size_t size,
	       uint64_t *fired)
{
	LBV_AS_CONTROL(device);
	struct lbv_injector *injector = device->engine->injector;

	if (index >= injector->count)
		return lbv_fail(ENOENT, "there is no rule %u", index);
	rte_strlcpy(text, injector->rules[index].rule.text, size);
	lbv_lock(&injector->lock);
	*fired = injector->rules[index].fired;
	lbv_unlock(&injector->lock);
	return 0;
}

/* The lock makes any thread the counter's one writer. */
static void
count_failure(struct lbv_device *device, unsigned int index)
{
	struct lbv_injector *injector = device->engine->injector;

	__atomic_store_n(&injector->board->slots[index].fired, ++injector->rules[index].fired,
			 __ATOMIC_RELAXED);
	lbv_counter_add(&device->workers[0].counters.injected_failures, 1);
}

static bool
can_befall_receive(enum ibv_wc_status status)
{
	return status == IBV_WC_LOC_LEN_ERR || status == IBV_WC_LOC_QP_OP_ERR ||
	       status == IBV_WC_LOC_PROT_ERR || status == IBV_WC_LOC_ACCESS_ERR ||
	       status == IBV_WC_WR_FLUSH_ERR || status == IBV_WC_FATAL_ERR ||
	       status == IBV_WC_GENERAL_ERR;
}

static bool
applies_to(const struct lbv_rule *rule, uint32_t target)
{
	if (rule->target != LBV_TARGET_ANY || target < LBV_NB_CALLS)
		return rule->target == target;
	return target != LBV_TARGET_RECV || can_befall_receive(rule->outcome);
}

/* Every rule that applies counts. Returns the outcome of the first that fires, or 0. */
static uint32_t
consult(struct lbv_device *device, uint32_t target, uint32_t qp_num, char text[LBV_RULE_TEXT_SIZE])
{
	struct lbv_injector *injector = device->engine->injector;
	uint32_t outcome = 0;

	lbv_lock(&injector->lock);
	for (unsigned int i = 0; i < injector->count; i++) {
		struct lbv_armed_rule *armed = &injector->rules[i];

		if (!applies_to(&armed->rule, target) ||
		    !lbv_rule_count(&armed->rule, lbv_device_name(device), qp_num, &armed->seen) ||
		    outcome != 0)
			continue;
		outcome = armed->rule.outcome;
		memcpy(text, armed->rule.text, LBV_RULE_TEXT_SIZE);
		count_failure(device, i);
	}
	lbv_unlock(&injector->lock);
	return outcome;
}

enum ibv_wc_status
lbv_inject_into_request(const struct lbv_qp *qp, enum lbv_rule_target target,
			char text[LBV_RULE_TEXT_SIZE])
{
	return consult(qp->object.device, target, qp->num, text);
}

int
lbv_inject_into_call(const struct lbv_context *context, enum lbv_call call, uint32_t qp_num)
{
	struct lbv_device *device = context->object.device;
	char text[LBV_RULE_TEXT_SIZE];
	int error;

	if (!lbv_context_is_native(context) || context->object.entry.is_own)
		return 0;
	error = (int)consult(device, call, qp_num, text);
	return error == 0 ? 0 : lbv_refuse(device, error, "injected by %s", text);
}

void
lbv_inject_note_fired(struct lbv_device *device, uint64_t serial)
{
	struct lbv_injector *injector = device->engine->injector;

	for (unsigned int i = 0; i < injector->count; i++) {
		if (injector->rules[i].serial != serial)
			continue;
		lbv_lock(&injector->lock);
		count_failure(device, i);
		lbv_unlock(&injector->lock);
		lbv_error_log_count(&device->error_log, injector, serial, "injected by %s",
				    injector->rules[i].rule.text);
	}
}

void
lbv_inject_trace(struct lbv_engine *engine, bool on)
{
	__atomic_store_n(&engine->injector->board->traces, on, __ATOMIC_RELAXED);
}

void
lbv_inject_note_traced(struct lbv_engine *engine, enum lbv_call call, uint64_t nth)
{
	struct lbv_injector *injector = engine->injector;

	injector->traced[call] = RTE_MAX(injector->traced[call], nth);
	__atomic_store_n(&injector->board->traced[call], injector->traced[call], __ATOMIC_RELAXED);
}

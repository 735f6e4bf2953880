/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <rte_common.h>

#include "load.h"
#include "log.h"
#include "sweep.h"
#include "unused.h"

#define LONGEST_TEXT 512

/* How many kinds of request, in all loads, have each property. */
struct census {
	unsigned int kinds, sends, atomics, inlined, split, split_in_full;
	bool outgrows_working_set;
};

static struct census
take_census(const struct settings *settings)
{
	struct census census = {0};
	struct load load;

	for (unsigned int i = 0; load_at(settings, i, &load); i++) {
		for (unsigned int j = 0; j < load.mix.nb_kinds; j++) {
			const struct mix_kind *kind = &load.mix.kinds[j];

			census.kinds++;
			census.sends += kind->op == LOAD_SEND;
			census.atomics += load_op_is_atomic(kind->op);
			census.inlined += load_inlines(&load, kind);
			census.split += load_pieces(&load, kind) > 1;
			census.split_in_full += load_pieces(&load, kind) == load.sge;
		}
		/* Rounding up to whole cycles of a mix is not worth a word. */
		census.outgrows_working_set |= settings->working_set != 0 &&
					       (uint64_t)(load.slots[LOAD_RESPONDER] -
							  (load.verify ? load.mix.period - 1 : 0)) *
							       load.stride * load.qps >
						       settings->working_set;
	}
	return census;
}

static const char *
object_to_shape(const struct settings *settings, const struct census *census)
{
	if (census->kinds == 0)
		return NULL;
	if (settings->srq && census->sends == 0)
		return "--srq shares the receives of sends, and the load has none; add send, or "
		       "leave out --srq";
	if (settings->max_inline != 0 && census->inlined == 0)
		return "only writes and sends up to the size of --inline are inline, and the load "
		       "has none; change the operation, --size or --inline";
	if (settings->sge > 1 && census->split == 0)
		return "--sge cannot split an atomic or a single byte; choose a longer write, read "
		       "or send";
	if (settings->ack_timeout != SETTING_AUTO && settings->qp_type != LOAD_RC)
		return "UC and UD have no ACKs; leave out --ack-timeout, or give --qp-type rc";
	return NULL;
}

const char *
unused_shape(const struct settings *settings)
{
	const struct census census = take_census(settings);

	return object_to_shape(settings, &census);
}

static bool
names_other_sizes(const struct settings *settings, uint64_t size)
{
	for (unsigned int i = 0; i < settings->sizes.count; i++)
		if (settings->sizes.values[i] != size)
			return load_has_given_sizes(settings) && !settings_want_mix(settings);
	return false;
}

void
unused_by_loads(const struct settings *s, unused_fn *warn, void *arg)
{
	const struct census n = take_census(s);
	const char *shape = object_to_shape(s, &n);
	const bool timed = s->latency || s->rate > 0;
	const bool frames = settings_want_wire(s) || s->peer != NULL;
	const struct {
		bool applies;
		const char *text;
	} rules[] = {
		{shape != NULL, shape},
		{s->latency && s->rate == 0 && s->depth > 1,
		 "--latency keeps one request in flight, so --depth has no effect; --rate times "
		 "several"},
		{s->latency && s->rate > 0 && s->depth != 1,
		 "--rate keeps up to --depth requests in flight, so --latency has no effect; leave "
		 "out one"},
		{timed && s->batch > 1,
		 "--latency and --rate post each request alone, so --batch has no effect"},
		{timed && s->signal_every > 1,
		 "--latency and --rate signal each request, so --signal-every has no effect"},
		{timed && s->qp_type != LOAD_RC && frames,
		 "UC and UD complete a request when it leaves, so its latency leaves out the wire; "
		 "--qp-type rc includes it"},
		{n.atomics == n.kinds && names_other_sizes(s, sizeof(uint64_t)),
		 "an atomic has 8 bytes, so --size has no effect"},
		{n.outgrows_working_set,
		 s->verify
			 ? "--verify needs more buffers than --working-set holds, and takes them; "
			   "lower --depth"
			 : "one buffer for each QP is more than --working-set, and is used; lower "
			   "--qps or --size"},
		{settings_want_mix(s) && (s->ops.count != 0 || load_has_given_sizes(s)),
		 "--mix takes the place of what --bench and --size name"},
		{s->srq && n.sends != 0 && n.sends != n.kinds && !settings_want_mix(s),
		 "--srq makes a difference only to the rows that send"},
		{n.inlined != 0 && n.inlined != n.kinds,
		 "reads, atomics and messages longer than --inline are not inline"},
		{n.split != 0 && n.split_in_full != n.kinds,
		 "an atomic has one piece, and a message shorter than --sge one for each byte"},
		{s->ack_timeout != SETTING_AUTO && s->qp_type == LOAD_RC && !frames &&
			 !settings_want_clients(s),
		 "the direct path loses nothing, so --ack-timeout has no effect; add --faults"},
		{s->recovery != RECOVERY_AUTO && s->qp_type != LOAD_RC,
		 "UC and UD never send again, so --recovery has no effect on the load"},
		{s->cc != LBV_CC_NONE && s->qp_type == LOAD_UD,
		 "only connected QPs answer congestion, so --cc has no effect on a UD load"},
		{s->peer != NULL && s->devices > 1,
		 "only the first device reaches --peer, so the other --devices rest"},
	};

	for (unsigned int i = 0; i < RTE_DIM(rules) && n.kinds != 0; i++)
		if (rules[i].applies)
			warn(arg, rules[i].text);
}

static void
warn_of_path(const struct settings *s, unused_fn *warn, void *arg)
{
	const bool direct =
		!settings_want_wire(s) && s->port == NULL && sweep_find(s, "path") == NULL;

	if (direct && (s->recovery != RECOVERY_AUTO || sweep_find(s, "recovery") != NULL))
		warn(arg, "--recovery has no effect on the direct path; add --path wire");
	if (direct && sweep_find(s, "mtu") != NULL)
		warn(arg, "the direct path cuts no message at the MTU; add --path wire");
	if (s->dcqcn != NULL && s->cc != LBV_CC_DCQCN && sweep_find(s, "cc") == NULL)
		warn(arg, "--dcqcn has no effect; add --cc dcqcn");
}

/* Name the options of a group that were given, as one warning. */
static void
warn_of_group(const struct settings *s, enum option_group group, const char *why, unused_fn *warn,
	      void *arg)
{
	char text[LONGEST_TEXT] = "";

	for (const struct app_option *option = app_options; option->name != NULL; option++)
		if (option->group == group && option_origin(option, s) != ORIGIN_DEFAULT &&
		    option->type != OPTION_SWEEP &&
		    (group == GROUP_LOAD ||
		     (option->type != OPTION_STRING && option->type != OPTION_SWITCH)))
			text_append(text, sizeof(text), ", ", "--%s", option->name);
	if (text[0] == '\0')
		return;
	text_append(text, sizeof(text), ": ", "%s", why);
	warn(arg, text);
}

void
unused_by_program(const struct settings *s, unused_fn *warn, void *arg)
{
	char text[LONGEST_TEXT];

	warn_of_path(s, warn, arg);
	if (s->respond != NULL)
		warn_of_group(s, GROUP_LOAD, "no effect, since --respond takes the peer's load",
			      warn, arg);
	else if (!settings_name_load(s) && !settings_want_prompt(s))
		warn_of_group(s, GROUP_LOAD, "no effect until a load starts; add --bench OPS or -i",
			      warn, arg);
	if (!settings_want_bench(s))
		warn_of_group(s, GROUP_BENCH,
			      "no effect without a benchmark, which needs --bench and no -i", warn,
			      arg);
	for (const struct app_option *option = app_options; option->name != NULL; option++) {
		if (!s->given[option - app_options].replaced)
			continue;
		snprintf(text, sizeof(text),
			 "%s--%s is given more than once; the last value counts",
			 option->join == JOIN_PAIRS ? "a name in " : "", option->name);
		warn(arg, text);
	}
}

void
unused_log(void *arg __rte_unused, const char *text)
{
	log_line("warning: %s", text);
}

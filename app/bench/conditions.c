/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <string.h>

#include <switch/args.h>

#include "conditions.h"
#include "describe.h"
#include "sweep.h"

static void
put(json_t *row, const char *name, json_t *value)
{
	json_object_set_new(row, name, value);
}

static void
put_if(json_t *row, const char *name, bool applies, json_t *value)
{
	json_object_set(row, name, applies ? value : json_null());
	json_decref(value);
}

static void
describe_load(json_t *row, const struct settings *point, const struct load *load)
{
	describe_put(row, "qps", load->qps);
	describe_put(row, "depth", load->depth);
	describe_put(row, "batch", load->batch);
	describe_put(row, "signal_every", load->signal_every);
	describe_put(row, "working_set", load->qps * load_area_bytes(load, LOAD_RESPONDER));
	describe_put_string(row, "qp_type", load_qp_type_names[load->qp_type]);
	put(row, "srq", json_boolean(load->srq));
	describe_put(row, "inline", load->max_inline);
	describe_put(row, "sge", load->sge);
	put(row, "bidirectional", json_boolean(load->bidirectional));
	put_if(row, "ack_timeout", load->qp_type == LOAD_RC, describe_number(load->ack_timeout));
	describe_put_string(row, "mix", load_is_mixed(load) ? point->mix : NULL);
	describe_put_string(row, "pattern", pattern_names[load->pattern.kind]);
	describe_put(row, "idle_qps", load->idle_qps);
	put(row, "verify", json_boolean(load->verify));
	put_if(row, "damage", load->damage != 0, describe_number(load->damage));
	put(row, "latency", json_boolean(point->latency));
	put_if(row, "rate", load->rate > 0, json_real(load->rate));
	put(row, "duration", json_real(point->duration));
	put(row, "warmup", json_real(settings_warmup(point)));
	describe_put(row, "repeat", point->repeat ?: 1);
}

static void
describe_engine(json_t *row, const struct settings *point, const struct traffic *traffic)
{
	const struct node *node = traffic->node;

	describe_put_string(row, "path", traffic->peer != NULL ? "wire" : node_path_name(node));
	describe_put(row, "mtu", traffic->mtu);
	describe_put(row, "devices", node_count_devices(node));
	describe_put(row, "workers", node->nb_workers);
	describe_put_string(row, "idle", node_idle_name(node));
	put(row, "colocate", json_boolean(node->colocated));
	put(row, "pinned", json_boolean(node->pinned));
	describe_put_string(row, "like", point->like == LBV_LIKE_MLX5 ? "mlx5" : NULL);
	describe_put_string(row, "fail", point->fail);
	describe_put_string(row, "pcap", point->pcap);
	describe_put_string(row, "peer", point->peer);
	describe_put_string(row, "port", point->port);
	put_if(row, "vlan", point->vlan != 0, describe_number(point->vlan));
}

static void
describe_pairs(json_t *row, const char *name, const void *values, bool applies)
{
	const struct app_option *option = option_find(name, strlen(name));

	for (size_t i = 0; i < option->keys->count; i++) {
		const struct lbv_list_key *key = &option->keys->keys[i];

		put_if(row, option_field(option, key).s, applies,
		       pairs_describe(key, RTE_PTR_ADD(values, key->offset)));
	}
}

/* The faults are the engine's, since a command may have changed them. */
static void
describe_wire(json_t *row, const struct settings *point, const struct traffic *traffic)
{
	const bool wire = traffic->node->wire || traffic->peer != NULL;
	struct lbv_switch_args args = {0};
	struct lbv_switch_link link = {0};
	struct lbv_wire_info info;

	lbv_wire_get_info(traffic->node->device, &info);
	lbv_switch_parse_faults(info.faults, &args.faults, NULL, 0);
	if (info.link[0] != '\0')
		lbv_switch_parse_link(info.link, &link, NULL, 0);
	put_if(row, "recovery", wire,
	       json_string(point->recovery == RECOVERY_TIMEOUT ? "timeout" : "adaptive"));
	put_if(row, "cc", wire, json_string(info.cc == LBV_CC_DCQCN ? "dcqcn" : "none"));
	describe_put_string(row, "dcqcn", info.cc == LBV_CC_DCQCN ? point->dcqcn : NULL);
	describe_pairs(row, "faults", &args, wire);
	describe_pairs(row, "link", &link, link.rate != 0);
	if (link.ecn == 0)
		json_object_update_new(row, json_pack("{sn sn sn}", "ecn", "ecn_max", "ecn_pmax"));
}

/* A swept value stands even where it does not apply, so that the row keeps its place. */
static void
describe_sweep(json_t *row, const struct settings *point)
{
	SWEEP_FOREACH_AXIS(axis, point) {
		const json_t *in_force = json_object_get(row, axis->name.s);
		json_t *swept = sweep_describe(point, axis);

		if (in_force == NULL || json_is_null(in_force))
			json_object_set(row, axis->name.s, swept);
		if (strcmp(axis->typed.s, axis->name.s) != 0)
			json_object_set(row, axis->typed.s, swept);
		json_decref(swept);
	}
}

void
conditions_describe(json_t *row, const struct settings *point, const struct traffic *traffic)
{
	describe_load(row, point, &traffic->load);
	describe_engine(row, point, traffic);
	describe_wire(row, point, traffic);
	describe_sweep(row, point);
}

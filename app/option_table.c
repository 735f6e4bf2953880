/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <abi/caps.h>
#include <lbv_inject.h>
#include <lbv_wire.h>
#include <netif/address.h>
#include <switch/args.h>

#include "bench/channel.h"
#include "bench/load.h"
#include "option.h"
#include "text.h"

#define DAY 86400
#define AT(field) offsetof(struct settings, field)

static const char *const idle_words[] = {"auto", "poll", "sleep", NULL};
static const char *const path_words[] = {"auto", "direct", "wire", NULL};
static const char *const recovery_words[] = {"auto", "adaptive", "timeout", NULL};
static const char *const cc_words[] = {[LBV_CC_NONE] = "none", [LBV_CC_DCQCN] = "dcqcn", NULL};
static const char *const like_words[] = {[LBV_LIKE_NONE] = "none", [LBV_LIKE_MLX5] = "mlx5", NULL};
static const char *const mtu_words[] = {"auto", "256", "512", "1024", "2048", "4096", NULL};

static const char *
object_to_ip(const char *text)
{
	union ibv_gid gid;
	int length;

	return lbv_ip_parse_subnet(text, &gid, &length) == 0 ? NULL : LBV_IP_ADVICE;
}

static const char *
object_to_gateway(const char *text)
{
	union ibv_gid gid;

	return lbv_ip_parse(text, &gid) == 0 ? NULL : "give an address, such as 192.168.7.254";
}

static const char *
object_to_faults(const char *text)
{
	return lbv_wire_check_faults(text) == 0 ? NULL : lbv_last_error();
}

static const char *
object_to_rule(const char *text)
{
	return lbv_inject_check(text) == 0 ? NULL : lbv_last_error();
}

/* How the keys suit each other shows only when all --link and --sweep options are read. */
static const char *
object_to_link(const char *text)
{
	static char error[LBV_SWITCH_ERROR_SIZE];
	struct lbv_switch_link link;

	if (lbv_list_parse(text, lbv_switch_link_keys.keys, lbv_switch_link_keys.count, &link,
			   (struct lbv_list_error){error, sizeof(error)}) < 0)
		return error;
	return NULL;
}

static const char *
object_to_dcqcn(const char *text)
{
	return lbv_wire_check_congestion(NULL, text) == 0 ? NULL : lbv_last_error();
}

static const char *
object_to_mix(const char *text)
{
	struct mix mix;

	return lbv_value_is(text, "none") ? NULL : mix_parse(text, &mix);
}

/* clang-format off */
const struct app_option app_options[] = {
	{GROUP_PROGRAM, "interactive", NULL, OPTION_SWITCH, AT(interactive),
		"Show the lbverbs> prompt.", .letter = 'i'},
	{GROUP_PROGRAM, "cmdline-file", "FILE", OPTION_STRING, AT(cmdline_file),
		"Run the prompt's commands from a file."},
	{GROUP_PROGRAM, "config", "FILE", OPTION_STRING, AT(config),
		"Load an INI profile. Options override it."},
	{GROUP_PROGRAM, "check", NULL, OPTION_SWITCH, AT(check),
		"Say what this machine offers or lacks, and exit."},
	{GROUP_PROGRAM, "help", NULL, OPTION_SWITCH, AT(help),
		"Print this help.", .letter = 'h'},
	{GROUP_PROGRAM, "version", NULL, OPTION_SWITCH, AT(version),
		"Print the version."},

	{GROUP_DEVICE, "socket", "PATH", OPTION_STRING, AT(socket),
		"Where clients connect. Default: $LBVERBS_SOCKET, else a path for each user."},
	{GROUP_DEVICE, "idle", "poll|sleep", OPTION_WORD, AT(idle),
		"What an idle worker does. Default: poll if each given lcore has its own CPU.",
		.words = idle_words, .sweeps = true},
	{GROUP_DEVICE, "devices", "N", OPTION_NUMBER, AT(devices),
		"Play lbv0 to lbv(N-1), at 127.0.0.1, 127.0.0.2 and so on. Default: 1.",
		1, LBV_MAX_DEVICES, .sweeps = true},
	{GROUP_DEVICE, "like", "mlx5|none", OPTION_WORD, AT(like),
		"Look like a ConnectX-5: mlx5_0, with the IPv4 address at GID 3. There is no mlx5dv.",
		.words = like_words},
	{GROUP_DEVICE, "stop-when-unused", NULL, OPTION_SWITCH, AT(stop_when_unused),
		"Exit when the last client has left."},
	{GROUP_DEVICE, "stats-period", "SECONDS", OPTION_SECONDS, AT(stats_period),
		"Print rates this often; 0 for never.", 0, DAY},
	{GROUP_DEVICE, "stats-file", "FILE", OPTION_STRING, AT(stats_file),
		"At exit, write the counters as one JSON object."},
	{GROUP_DEVICE, "fail", "RULE", OPTION_STRING, AT(fail),
		"Make a call or a request fail, as in verb=ibv_reg_mr,nth=3,errno=ENOMEM or "
		"wr=write,nth=100,status=RETRY_EXC_ERR. It may be repeated.",
		.objection = object_to_rule, .join = JOIN_RULES},

	{GROUP_WIRE, "path", "direct|wire", OPTION_WORD, AT(path),
		"With wire, even local traffic travels as RoCEv2 frames.",
		.words = path_words, .sweeps = true},
	{GROUP_WIRE, "port", "NAME", OPTION_STRING, AT(port),
		"The ethdev port that reaches other hosts; or udp, which reaches other lbverbs "
		"hosts through the kernel, without privileges."},
	{GROUP_WIRE, "ip", "ADDR/LEN", OPTION_STRING, AT(ip),
		"The device's IPv4 or IPv6 address on that port. With udp it is this host's own: "
		"ADDR, or the one in that subnet.", .objection = object_to_ip},
	{GROUP_WIRE, "gateway", "ADDR", OPTION_STRING, AT(gateway),
		"The router for other subnets.", .objection = object_to_gateway},
	{GROUP_WIRE, "vlan", "ID", OPTION_NUMBER, AT(vlan),
		"Tag the port's frames, with the service level as their priority.",
		1, LBV_WIRE_MAX_VLAN},
	{GROUP_WIRE, "mtu", "BYTES", OPTION_WORD, AT(mtu),
		"The RoCE MTU, 256 to 4096. Default: what the port carries.",
		.words = mtu_words, .sweeps = true},
	{GROUP_WIRE, "pcap", "FILE", OPTION_STRING, AT(pcap),
		"Capture frames. Implies --path wire."},
	{GROUP_WIRE, "faults", "SPEC", OPTION_STRING, AT(faults),
		"Damage frames, as in drop=0.01,reorder=0.01,dup=0.01,corrupt=0.001,delay_us=50,"
		"seed=7. Implies --path wire.", .objection = object_to_faults,
		.join = JOIN_PAIRS, .keys = &lbv_switch_fault_keys},
	{GROUP_WIRE, "recovery", "adaptive|timeout", OPTION_WORD, AT(recovery),
		"Resend a lost tail after a few round trips (the default), or after the ACK timeout.",
		.words = recovery_words, .sweeps = true},
	{GROUP_WIRE, "link", "SPEC", OPTION_STRING, AT(link),
		"Each device's link to the switch, as in rate=1g,queue=256k,ecn=32k,ecn_max=200k,"
		"ecn_pmax=0.01,pfc=on. Implies --path wire.", .objection = object_to_link,
		.join = JOIN_PAIRS, .keys = &lbv_switch_link_keys},
	{GROUP_WIRE, "cc", "dcqcn|none", OPTION_WORD, AT(cc),
		"Congestion control. Default: none. Without --port, dcqcn implies --path wire.",
		.words = cc_words, .sweeps = true},
	{GROUP_WIRE, "dcqcn", "SPEC", OPTION_STRING, AT(dcqcn),
		"Its parameters, as in g=1/256,cnp_us=50,timer_us=55,ai=40m. Default: the paper's, "
		"scaled to the link's rate.", .objection = object_to_dcqcn, .join = JOIN_PAIRS},

	{GROUP_LOAD, "bench", "OPS", OPTION_WORDS, AT(ops),
		"The operations: a list of write, read, send, fetch-add and cmp-swap, or all.",
		.words = load_op_names},
	{GROUP_LOAD, "size", "LIST", OPTION_SIZES, AT(sizes),
		"Message sizes, as in 64,4k,1M; 64..1M doubles. Atomics are always 8. Default: "
		"64,4k,64k.",
		0, LBV_MAX_MESSAGE},
	{GROUP_LOAD, "mix", "LIST", OPTION_STRING, AT(mix),
		"Run one row of operations and sizes by weight, as in write:64:7,read:4k:3, in "
		"place of those of --bench and --size.", .objection = object_to_mix,
		.join = JOIN_ITEMS},
	{GROUP_LOAD, "pattern", "pair|incast|all-to-all", OPTION_WORD, AT(pattern),
		"With --devices: lbv0 sends to lbv1, lbv2 to lbv3 and so on (the default); all others "
		"send to lbv0; or each sends to every other.", .words = pattern_names},
	{GROUP_LOAD, "bidirectional", NULL, OPTION_SWITCH, AT(bidirectional),
		"Both ends of each connection send. The figures are the sum of both directions."},
	{GROUP_LOAD, "qp-type", "rc|uc|ud", OPTION_WORD, AT(qp_type),
		"UC has writes and sends; UD has sends up to the MTU. Default: rc.",
		.words = load_qp_type_names},
	{GROUP_LOAD, "srq", NULL, OPTION_SWITCH, AT(srq),
		"The QPs at each end take their receives from one shared queue."},
	{GROUP_LOAD, "inline", "BYTES", OPTION_SIZE, AT(max_inline),
		"Post writes and sends of up to this size inline. Default: 0, for none.",
		0, LBV_MAX_INLINE},
	{GROUP_LOAD, "sge", "N", OPTION_NUMBER, AT(sge),
		"Gather or scatter each message in N pieces. Default: 1.", 1, LBV_MAX_SGE},
	{GROUP_LOAD, "ack-timeout", "N", OPTION_NUMBER, AT(ack_timeout),
		"RC waits 4.096 us times 2^N for an ACK; 0 is for ever. Default: 14, or 16 with "
		"--peer.", 0, LOAD_MAX_ACK_TIMEOUT, SETTING_AUTO},
	{GROUP_LOAD, "qps", "N", OPTION_NUMBER, AT(qps),
		"Busy connections of each generator. Default: 1.", 1, LBV_MAX_QP / 2.0},
	{GROUP_LOAD, "depth", "N", OPTION_NUMBER, AT(depth),
		"Requests in flight on each. Default: 256, or fewer if they are large or many.",
		1, LOAD_MAX_DEPTH},
	{GROUP_LOAD, "batch", "N", OPTION_NUMBER, AT(batch),
		"Requests in one post call. Default: 32, or half the depth.", 1, LOAD_MAX_DEPTH},
	{GROUP_LOAD, "signal-every", "N", OPTION_NUMBER, AT(signal_every),
		"Ask for a completion of every Nth request. Default: the batch.",
		1, LOAD_MAX_DEPTH},
	{GROUP_LOAD, "idle-qps", "N", OPTION_NUMBER, AT(idle_qps),
		"Connected QPs that stay silent.", 0, LBV_MAX_QP},
	{GROUP_LOAD, "working-set", "SIZE", OPTION_SIZE, AT(working_set),
		"Walk over this much memory at each end. Default: one buffer a QP.", 0, 256 * GIB},
	{GROUP_LOAD, "latency", NULL, OPTION_SWITCH, AT(latency),
		"Keep one request in flight, and time each from post to completion."},
	{GROUP_LOAD, "rate", "N", OPTION_RATE, AT(rate),
		"Offer N requests a second, as in 250k, and time each from when it was due.",
		0, 1e9},
	{GROUP_LOAD, "verify", NULL, OPTION_SWITCH, AT(verify),
		"Vary the payload and check every byte."},
	{GROUP_LOAD, "damage", "N", OPTION_NUMBER, AT(damage),
		"Damage one byte of the Nth message, to see --verify catch it.", 0, UINT32_MAX},

	{GROUP_BENCH, "sweep", "NAME=LIST", OPTION_SWEEP, AT(sweep),
		"Run a row for each value of a setting of the load, the wire, the faults or the "
		"link, as in qps=1..64 or drop=0,0.1%,1%. A..B doubles. Repeated, it runs all "
		"combinations."},
	{GROUP_BENCH, "duration", "SECONDS", OPTION_SECONDS, AT(duration),
		"How long to measure each row. Default: 1.", 0.001, 365 * DAY, .sweeps = true},
	{GROUP_BENCH, "warmup", "SECONDS", OPTION_SECONDS, AT(warmup),
		"How long to run before that. Default: a tenth as long, at most 1.", 0, DAY,
		.sweeps = true},
	{GROUP_BENCH, "repeat", "N", OPTION_NUMBER, AT(repeat),
		"Measure each row N times, and give the median and the spread.", 1, LOAD_MAX_REPEAT,
		.sweeps = true},
	{GROUP_BENCH, "colocate", NULL, OPTION_SWITCH, AT(colocate),
		"Run a generator and a worker on every lcore."},
	{GROUP_BENCH, "json", NULL, OPTION_SWITCH, AT(json),
		"Print the results as one JSON document."},
	{GROUP_BENCH, "csv", NULL, OPTION_SWITCH, AT(csv),
		"Print the results as CSV."},
	{GROUP_BENCH, "peer", "HOST:PORT", OPTION_STRING, AT(peer),
		"Send the load to the host that runs --respond at this TCP address.",
		.objection = channel_object_to_address},
	{GROUP_BENCH, "respond", "HOST:PORT", OPTION_STRING, AT(respond),
		"Be the far end of one benchmark, which is arranged at this TCP address.",
		.objection = channel_object_to_address},
	{.name = NULL},
};
/* clang-format on */

_Static_assert(RTE_DIM(app_options) <= SETTINGS_MAX, "the settings must have room for each");

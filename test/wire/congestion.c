/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The lists of --link and --dcqcn, DCQCN's rules on one flow, and CNPs with another host. */

#include <path/wire/connection.h>
#include <roce/ecn.h>

#include "groups.h"
#include "peer.h"

#define US UINT64_C(1000)
#define START_NS (1000 * US)
#define CNP 0x81
#define FRAME 1250 /* 10,000 bits */

#define assert_rate(flow, gigabits) assert_float_equal((flow).rate / 1e9, gigabits, 1e-5)

static struct lbv_congestion
settings_from(const char *link, const char *dcqcn)
{
	const struct lbv_wire_config config = {.link = link, .dcqcn = dcqcn, .cc = LBV_CC_DCQCN};
	struct lbv_congestion settings;

	assert_ok(lbv_congestion_configure(&settings, &config));
	return settings;
}

static void
a_link_is_read_as_people_type_it(void **state __rte_unused)
{
	static const char *const specs[] = {
		"rate=2500m,queue=256k,ecn=32k,ecn_max=128k,ecn_pmax=0.25,pfc=on",
		"Rate = 2.5G, Queue = 256KiB, ECN=32 KB, ecn_max=131072, ecn_pmax=25%, PFC=Yes,",
		"pfc=1,ecn_pmax=1/4,ecn_max=.125M,ecn=32K,\xc2\xa0queue=256kB,rate=2.5 Gb/s\r\n",
		"rate=2.5e9,queue=256k,ecn=32k,ecn_max=128k,ecn_pmax=.25,pfc=true",
		"rate=2500Mbit,queue=256k,ecn=32k,ecn_max=128k,ecn_pmax=.25,pfc=ON",
	};

	for (size_t i = 0; i < RTE_DIM(specs); i++) {
		const struct lbv_switch_link link = settings_from(specs[i], NULL).link;

		assert_int_equal(link.rate, 2500000000);
		assert_int_equal(link.queue, 256 * KIB);
		assert_int_equal(link.ecn, 32 * KIB);
		assert_int_equal(link.ecn_max, 128 * KIB);
		assert_true(link.ecn_pmax == 0.25 && link.pfc);
	}
	assert_int_equal(settings_from("queue=256k,ecn=32k", NULL).link.ecn_max, 200 * KIB);
	assert_int_equal(settings_from("pfc=off", NULL).link.rate, 100000000000);
	assert_int_equal(settings_from("", NULL).link.rate, 0);
}

static void
a_bad_list_is_explained(void **state __rte_unused)
{
	static const char *const cases[][3] = {
		{"rate=100", NULL,
		 "rate takes bits a second from 1m to 1000g, such as 25g, not '100'"},
		{"rate=1GB/s", NULL, "rate takes bits a second"},
		{"rate=1001g", NULL, "not '1001g'"},
		{"rate=1e999", NULL, "not '1e999'"},
		{"rate=-1g", NULL, "not '-1g'"},
		{"rate=1,5g", NULL, "not '1'"},
		{"rate", NULL, "rate takes"},
		{"queue=256", NULL, "queue takes a size from 16k to 256m"},
		{"queue=1g", NULL, "not '1g'"},
		{"pfc=maybe", NULL, "pfc takes on or off"},
		{"speed=1g", NULL, "use rate, queue, ecn, ecn_max, ecn_pmax or pfc"},
		{"queue=64k,ecn=64k", NULL, "lower ecn, or raise queue"},
		{"ecn=64k,ecn_max=32k", NULL, "keep it from ecn, 65536, to queue"},
		{"ecn=64k,ecn_max=2m", NULL, "to queue, 1048576"},
		{"ecn_pmax=0.1", NULL, "add ecn"},
		{"ecn=1k,ecn_pmax=1/0", NULL, "ecn_pmax takes a probability"},
		{NULL, "g=2", "g takes a weight from 0 to 1"},
		{NULL, "timer_us=0", "timer_us takes whole microseconds from 1"},
		{NULL, "alpha=1", "min_rate or line_rate"},
		{"rate=1g", "line_rate=2g", "leave it out"},
		{"rate=1g", "min_rate=2g", "min_rate is above"},
	};
	struct rig *rig = rig_create(&(struct lbv_device_config){.devices = 2});
	char endless[300] = "";

	for (size_t i = 0; i < RTE_DIM(cases); i++)
		assert_refused(lbv_wire_check_congestion(cases[i][0], cases[i][1]), EINVAL,
			       cases[i][2]);
	memset(endless, ',', sizeof(endless) - 1);
	assert_refused(lbv_wire_check_congestion(endless, NULL), EINVAL, "longer than 191");
	assert_refused(lbv_wire_attach(rig->device, &(struct lbv_wire_config){.dcqcn = "g=1"}),
		       EINVAL, "add --cc dcqcn");
	assert_refused(lbv_wire_attach(rig->device, &(struct lbv_wire_config){.cc = 2}), EINVAL,
		       "neither LBV_CC_NONE");
	assert_refused(lbv_wire_attach(lbv_device_at(rig->device, 1), NULL), EINVAL, "the first");
	rig_destroy(rig);
}

static void
timers_and_steps_scale_with_the_link_unless_given(void **state __rte_unused)
{
	struct lbv_dcqcn_config config = settings_from(NULL, NULL).dcqcn;

	assert_true(config.cnp_us == 50 && config.timer_us == 55 && config.ai == 40000000);
	config = settings_from("rate=1g", "alpha_us=7,hai=9m").dcqcn;
	assert_true(config.cnp_us == 2000 && config.timer_us == 2200 && config.ai == 1000000);
	assert_true(config.alpha_us == 7 && config.hai == 9000000 && config.bytes == 10000000);
	assert_int_equal(settings_from(NULL, "line_rate=10g").dcqcn.alpha_us, 220);
}

static void
a_flow_gets_one_cnp_an_interval(void **state __rte_unused)
{
	const struct lbv_dcqcn_config config = settings_from(NULL, NULL).dcqcn;
	struct lbv_dcqcn flow = {0};

	assert_true(lbv_dcqcn_take_mark(&flow, &config, START_NS));
	assert_false(lbv_dcqcn_take_mark(&flow, &config, START_NS + 50 * US - 1));
	assert_true(lbv_dcqcn_take_mark(&flow, &config, START_NS + 50 * US));
}

static void
a_rate_falls_by_alpha_and_rises_in_three_phases(void **state __rte_unused)
{
	const struct lbv_dcqcn_config config =
		settings_from(NULL, "g=1/2,fast_recovery=2,ai=1g,hai=4g,bytes=1k").dcqcn;
	struct lbv_dcqcn flow = {0};

	assert_int_equal(lbv_dcqcn_room(&flow, &config, START_NS, FRAME), UINT32_MAX);
	lbv_dcqcn_take_cnp(&flow, &config, START_NS);
	lbv_dcqcn_take_cnp(&flow, &config, START_NS);
	assert_rate(flow, 10);
	/* Toward the 20 before the last cut, and then toward 21. */
	lbv_dcqcn_room(&flow, &config, START_NS + 2 * 55 * US, FRAME);
	assert_rate(flow, 17.5);
	lbv_dcqcn_room(&flow, &config, START_NS + 3 * 55 * US, FRAME);
	assert_rate(flow, 19.25);
	/* Toward 22, 23 and 27. */
	lbv_dcqcn_sent(&flow, &config, 3 * KIB);
	assert_rate(flow, 24.40625);
	/* Alpha has halved three times. */
	lbv_dcqcn_take_cnp(&flow, &config, START_NS + 3 * 55 * US);
	assert_rate(flow, 24.40625 * (1 - 0.125 / 2));
	assert_float_equal(flow.alpha, 0.5625, 1e-6);
	for (int i = 0; i < 20; i++)
		lbv_dcqcn_take_cnp(&flow, &config, START_NS + 3 * 55 * US);
	assert_rate(flow, 0.1);
	assert_int_equal(lbv_dcqcn_room(&flow, &config, START_NS + 10000 * US, FRAME), UINT32_MAX);
}

static void
the_limiter_spaces_frames_and_saves_up_little(void **state __rte_unused)
{
	const struct lbv_dcqcn_config config = settings_from("rate=20m", NULL).dcqcn;
	struct lbv_dcqcn flow = {0};

	lbv_dcqcn_take_cnp(&flow, &config, START_NS);
	assert_int_equal(lbv_dcqcn_room(&flow, &config, START_NS, FRAME), 1);
	lbv_dcqcn_sent(&flow, &config, FRAME);
	assert_int_equal(lbv_dcqcn_room(&flow, &config, START_NS + 999 * US, FRAME), 0);
	assert_int_equal(lbv_dcqcn_room(&flow, &config, START_NS + 1001 * US, FRAME), 1);
	assert_int_equal(lbv_dcqcn_room(&flow, &config, START_NS + 100000 * US, FRAME), 1);
}

/* As if the fixture had been attached with LBV_CC_DCQCN. */
static struct end *
connect_with_dcqcn(struct peer *peer)
{
	struct lbv_device *device = peer->rig->device;

	device->wire->congestion = settings_from(NULL, NULL);
	for (unsigned int id = 0; id < RIG_WORKERS; id++)
		device->workers[id].wire->paced = true;
	return peer_connect(peer);
}

static void
another_hosts_marked_request_gets_a_cnp(void **state)
{
	struct peer *peer = *state;

	connect_with_dcqcn(peer);
	peer->route.traffic_class = LBV_ECN_MARKED;
	peer_acknowledge(peer, PSN(0), SYNDROME_ACK);
	expect_silence(peer);
	peer_send(peer, RC_WRITE_ONLY, PSN(0), 0, 8);
	peer_send(peer, RC_WRITE_ONLY, PSN(1), 8, 8);
	assert_int_equal(expect_frame(peer, CNP, 0)->dest_qpn, PEER_QPN);
	assert_int_equal(peer->bytes[RTE_ETHER_HDR_LEN + 1], LBV_ECN_CAPABLE);
	assert_int_equal(peer_drain(peer), 1);
	assert_int_equal(rig_stats(peer->rig).np_ecn_marked_roce_packets, 3);
	assert_int_equal(rig_stats(peer->rig).np_cnp_sent, 1);
}

static void
only_the_peers_cnp_slows_a_qp(void **state)
{
	struct peer *peer = *state;
	struct end *end = connect_with_dcqcn(peer);
	const struct lbv_roce_route route = peer->route;

	memcpy(peer->route.source_gid, host_gid(OTHER_HOST).raw, sizeof(route.source_gid));
	peer_send(peer, CNP, 0, 0, 0);
	end_post(end, IBV_WR_RDMA_WRITE, 1, 0, 4 * PEER_MTU);
	assert_int_equal(peer_drain(peer), 4);
	assert_int_equal(rig_stats(peer->rig).rx_misaddressed, 1);

	peer->route = route;
	peer_send(peer, CNP, 0, 0, 0);
	rig_settle(peer->rig);
	end_post(end, IBV_WR_RDMA_WRITE, 2, 0, 4 * PEER_MTU);
	assert_int_equal(peer_drain(peer), 1);
	assert_int_equal(rig_stats(peer->rig).rp_cnp_handled, 1);
	rig_advance(peer->rig, US);
	assert_int_equal(peer_drain(peer), 3);
}

int
run_congestion_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_link_is_read_as_people_type_it),
		cmocka_unit_test(a_bad_list_is_explained),
		cmocka_unit_test(timers_and_steps_scale_with_the_link_unless_given),
		cmocka_unit_test(a_flow_gets_one_cnp_an_interval),
		cmocka_unit_test(a_rate_falls_by_alpha_and_rises_in_three_phases),
		cmocka_unit_test(the_limiter_spaces_frames_and_saves_up_little),
		PEER_TEST(another_hosts_marked_request_gets_a_cnp),
		PEER_TEST(only_the_peers_cnp_slows_a_qp),
	};

	return cmocka_run_group_tests_name("congestion", tests, NULL, NULL);
}

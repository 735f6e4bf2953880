/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The switch's faults, behind either port. */

#include <errno.h>
#include <string.h>

#include <rte_cycles.h>
#include <rte_hash_crc.h>

#include "port.h"

#define MIXED_FAULTS "drop=0.05,dup=0.02,reorder=0.03,corrupt=0.04"
#define MIXED_FRAMES 20000

static void
set_faults(const char *spec)
{
	char error[LBV_SWITCH_ERROR_SIZE];
	struct lbv_switch_faults faults;

	assert_int_equal(lbv_switch_parse_faults(spec, &faults, error, sizeof(error)), 0);
	lbv_switch_set_faults(port_switch, &faults);
}

static void
a_spec_sets_what_it_names(void **state __rte_unused)
{
	struct lbv_switch_faults faults;

	assert_int_equal(lbv_switch_parse_faults("drop=0.5,reorder=1,dup=.25,corrupt=125e-3,"
						 "delay_us=050,seed=0xffffffffffffffff",
						 &faults, NULL, 0),
			 0);
	assert_true(faults.drop == 0.5 && faults.reorder == 1);
	assert_true(faults.duplicate == 0.25 && faults.corrupt == 0.125);
	assert_int_equal(faults.delay_us, 50);
	assert_int_equal(faults.seed, UINT64_MAX);

	assert_int_equal(lbv_switch_parse_faults("", &faults, NULL, 0), 0);
	assert_memory_equal(&faults, &(struct lbv_switch_faults){0}, sizeof(faults));
}

static void
a_bad_spec_is_explained(void **state __rte_unused)
{
	static const char *const cases[][2] = {
		{"drop=5", "drop takes a probability from 0 to 1, such as 0.01, not '5'"},
		{"dup=1.5", "not '1.5'"},
		{"dup=-0.1", "not '-0.1'"},
		{"corrupt=nan", "not 'nan'"},
		{"drop=0.1=2", "not '0.1=2'"},
		{"reorder", "reorder takes a probability"},
		{"reorder=", "reorder takes a probability"},
		{"delay_us=10000001", "delay_us takes whole microseconds from 0 to 10000000"},
		{"delay_us=1.5", "not '1.5'"},
		{"seed=-1", "seed takes a whole number"},
		{"seed=18446744073709551616", "seed takes a whole number"},
		{"drop=0.1,drop=0.2", "drop is given twice"},
		{"drop=0.1,loss=1",
		 "unknown name 'loss': use drop, dup, reorder, corrupt, delay_us or seed"},
		{"check_icrc=0", "unknown name 'check_icrc'"},
		{"a\nb\033=1", "unknown name 'a?b?'"},
		{"=1", "unknown name ''"},
	};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		struct lbv_switch_faults faults = {.drop = 1};
		char error[LBV_SWITCH_ERROR_SIZE] = "";
		int ret = lbv_switch_parse_faults(cases[i][0], &faults, error, sizeof(error));

		if (ret != -EINVAL || strstr(error, cases[i][1]) == NULL)
			fail_msg("%s gave %d: %s", cases[i][0], ret, error);
		assert_true(faults.drop == 1);
	}
}

static void
an_endless_spec_is_refused(void **state __rte_unused)
{
	char spec[4096] = "", error[LBV_SWITCH_ERROR_SIZE];
	struct lbv_switch_faults faults;

	memset(spec, ',', sizeof(spec) - 1);
	assert_int_equal(lbv_switch_parse_faults(spec, &faults, error, sizeof(error)), -EINVAL);
	assert_non_null(strstr(error, "too long"));
}

static void
faults_change_while_running(void **state __rte_unused)
{
	struct lbv_switch_faults faults;

	port_open("drop=1,seed=9", 1);
	faults = lbv_switch_get_faults(port_switch);
	assert_true(faults.drop == 1 && faults.seed == 9);
	port_send(0, port_frame(0, 1, 8));
	assert_null(port_poll(0));
	assert_int_equal(port_xstat("fault_drops"), 1);

	set_faults("dup=1");
	port_send(0, port_frame(0, 2, 8));
	assert_int_equal(port_receive(0), 2);
	set_faults("");
	port_send(0, port_frame(0, 3, 8));
	assert_int_equal(port_receive(0), 2);
	assert_int_equal(port_receive(0), 3);
	assert_null(port_poll(0));
	assert_int_equal(port_xstat("fault_duplicates"), 1);
}

static void
a_reordered_frame_is_overtaken_but_never_stranded(void **state __rte_unused)
{
	port_open("reorder=1", 1);
	for (uint32_t psn = 1; psn <= 3; psn++)
		port_send(0, port_frame(0, psn, 8));
	assert_int_equal(port_receive(0), 2);
	assert_int_equal(port_receive(0), 1);
	assert_int_equal(port_count(0), 1);
	assert_int_equal(port_receive(0), 3);
	assert_int_equal(port_xstat("fault_reorders"), 1);
}

static void
corruption_always_breaks_the_icrc(void **state __rte_unused)
{
	const uint32_t frames = 2000;

	port_open("corrupt=1", 1);
	for (uint32_t i = 0; i < frames; i++) {
		struct rte_mbuf *frame = port_frame(0, i, i % 7);
		uint32_t psn;

		port_send(0, i % 3 == 0 ? port_split(frame, 1 + i % 57) : frame);
		assert_int_equal(port_consume(port_poll(0), &psn), LBV_ROCE_BAD_ICRC);
	}
	assert_int_equal(port_xstat("fault_corruptions"), frames);
	assert_int_equal(port_xstat("rx_icrc_errors"), frames);
}

static void
corruption_spares_a_frame_that_the_sender_keeps(void **state __rte_unused)
{
	struct lbv_roce_frame parsed;
	struct rte_mbuf *kept;
	uint32_t psn;

	port_open("corrupt=1", 1);
	kept = port_frame(0, 0, 64);
	port_send(0, rte_pktmbuf_clone(kept, port_pool));
	assert_int_equal(port_consume(port_poll(0), &psn), LBV_ROCE_BAD_ICRC);
	rte_mbuf_refcnt_update(kept, 1);
	port_send(0, kept);
	assert_int_equal(port_consume(port_poll(0), &psn), LBV_ROCE_BAD_ICRC);
	assert_int_equal(lbv_roce_parse(rte_pktmbuf_mtod(kept, void *), kept->pkt_len, &parsed),
			 LBV_ROCE_GOOD);
	rte_pktmbuf_free(kept);
}

static void
a_duplicate_without_an_mbuf_is_counted(void **state __rte_unused)
{
	struct rte_mbuf *hoard[1024];
	unsigned int count;

	port_open("dup=1", 1);
	port_send(0, port_frame(0, 5, 8));
	count = rte_mempool_avail_count(port_pool);
	assert_int_equal(rte_pktmbuf_alloc_bulk(port_pool, hoard, count), 0);
	assert_int_equal(port_receive(0), 5);
	rte_pktmbuf_free_bulk(hoard, count);
	assert_null(port_poll(0));
	assert_int_equal(port_xstat("rx_mbuf_allocation_errors"), 1);
}

static void
delayed_frames_come_late_and_in_order(void **state __rte_unused)
{
	uint64_t start;

	port_open("delay_us=20000", 1);
	start = rte_get_timer_cycles();
	for (uint32_t psn = 0; psn < 8; psn++)
		port_send(0, port_frame(0, psn, 8));
	assert_int_equal(port_receive(0), 0);
	assert_true(rte_get_timer_cycles() - start >= rte_get_timer_hz() / 50);
	for (uint32_t psn = 1; psn < 8; psn++)
		assert_int_equal(port_receive(0), psn);
}

/* The teardown checks that closing frees what is held back. */
static void
a_full_delay_line_pushes_back(void **state __rte_unused)
{
	struct rte_mbuf *frame;
	uint32_t sent = 0;

	port_open("delay_us=10000000,dup=0.5,reorder=0.5", 1);
	for (;;) {
		frame = port_frame(0, sent, 8);
		if (rte_eth_tx_burst(port_id, 0, &frame, 1) == 0)
			break;
		sent++;
		assert_null(port_poll(0));
	}
	rte_pktmbuf_free(frame);
	assert_in_range(sent, PORT_RING + 1, 2 * PORT_RING);
	assert_int_equal(port_count(0), sent + port_xstat("fault_duplicates"));
}

/* Receive one burst, and fold its bytes into the digest. */
static uint16_t
digest_burst(uint32_t *digest, uint16_t burst)
{
	struct rte_mbuf *frames[PORT_RING];
	uint16_t count = rte_eth_rx_burst(port_id, 0, frames, burst);

	for (uint16_t i = 0; i < count; i++)
		*digest = rte_hash_crc(rte_pktmbuf_mtod(frames[i], void *), frames[i]->data_len,
				       *digest);
	rte_pktmbuf_free_bulk(frames, count);
	return count;
}

/* Send the same frames as ever, and return a digest of all that arrives, in its order. */
static uint32_t
run_traffic(uint16_t burst)
{
	uint32_t digest = 0;

	for (uint32_t psn = 0; psn < MIXED_FRAMES; psn++) {
		port_send(0, port_frame(0, psn, psn % 32));
		if (psn % burst == 0)
			while (digest_burst(&digest, burst) > 0)
				continue;
	}
	while (port_count(0) > 0)
		digest_burst(&digest, burst);
	return digest;
}

static void
a_seed_gives_the_same_faults_at_any_burst_size(void **state __rte_unused)
{
	uint32_t digest;

	port_open(MIXED_FAULTS ",seed=7", 1);
	digest = run_traffic(32);
	set_faults(MIXED_FAULTS ",seed=7");
	assert_int_equal(run_traffic(1), digest);
	set_faults(MIXED_FAULTS ",seed=7");
	assert_int_equal(run_traffic(7), digest);
	set_faults(MIXED_FAULTS ",seed=8");
	assert_int_not_equal(run_traffic(32), digest);
}

static void
assert_rate(const char *xstat, double probability)
{
	assert_in_range(port_xstat(xstat), 0.8 * probability * MIXED_FRAMES,
			1.2 * probability * MIXED_FRAMES);
}

static void
faults_come_at_their_rates_and_add_up(void **state __rte_unused)
{
	port_open(MIXED_FAULTS, 1);
	run_traffic(32);
	assert_rate("fault_drops", 0.05);
	assert_rate("fault_duplicates", 0.02);
	assert_rate("fault_reorders", 0.03);
	assert_rate("fault_corruptions", 0.04);
	assert_int_equal(port_xstat("rx_icrc_errors"), port_xstat("fault_corruptions"));
	assert_int_equal(port_xstat("rx_good_packets"),
			 MIXED_FRAMES - port_xstat("fault_drops") + port_xstat("fault_duplicates"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_spec_sets_what_it_names),
		cmocka_unit_test(a_bad_spec_is_explained),
		cmocka_unit_test(an_endless_spec_is_refused),
		port_test(faults_change_while_running),
		port_test(a_reordered_frame_is_overtaken_but_never_stranded),
		port_test(corruption_always_breaks_the_icrc),
		port_test(corruption_spares_a_frame_that_the_sender_keeps),
		port_test(a_duplicate_without_an_mbuf_is_counted),
		port_test(delayed_frames_come_late_and_in_order),
		port_test(a_full_delay_line_pushes_back),
		port_test(a_seed_gives_the_same_faults_at_any_burst_size),
		port_test(faults_come_at_their_rates_and_add_up),
	};

	return cmocka_run_group_tests_name("faults", tests, port_start_eal, port_stop_eal);
}

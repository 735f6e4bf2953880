/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "unit.h"

#include <value/value.h>

#define REFUSED (-1)

struct reading {
	const char *text;
	double value;
};

static void
expect(const struct reading *reading, int ret, double value)
{
	if ((ret == 0 ? value : REFUSED) != reading->value)
		fail_msg("'%s' gave %d and %.17g", reading->text, ret, value);
}

#define EXPECT(reader, type, ...)                                         \
	do {                                                              \
		static const struct reading readings[] = {__VA_ARGS__};   \
		for (size_t i = 0; i < RTE_DIM(readings); i++) {          \
			type value = 0;                                   \
			const int ret = reader(readings[i].text, &value); \
			expect(&readings[i], ret, (double)value);         \
		}                                                         \
	} while (0)

/* clang-format off */
static void
numbers_are_whole(void **state __rte_unused)
{
	EXPECT(lbv_value_number, uint64_t, {"010", 10}, {"0X1f", 31}, {"\u00a0+7 ", 7}, {"1e3", 1000},
	       {"4.0", 4}, {"1.000e3", 1000}, {"1.000", REFUSED}, {"1,000", REFUSED},
	       {"1 000", REFUSED}, {"1.5", REFUSED}, {"1k", REFUSED}, {"-0", REFUSED}, {"", REFUSED},
	       {"+", REFUSED}, {"18446744073709551616", REFUSED});
}

static void
sizes_are_binary(void **state __rte_unused)
{
	EXPECT(lbv_value_size, uint64_t, {"0", 0}, {"0x1B", 27}, {"4\u202fKiB", 4096}, {"4kb", 4096},
	       {"1.5M", 1572864}, {"64 bytes", 64}, {"2g", 2147483648}, {"1.024", REFUSED},
	       {"64.000", REFUSED}, {"4kk", REFUSED}, {"k", REFUSED}, {"1e30G", REFUSED});
}

static void
rates_are_decimal(void **state __rte_unused)
{
	EXPECT(lbv_value_frequency, double, {"1m", 1e6}, {"250 K", 25e4}, {"1.5M/s", 15e5},
	       {".5", 0.5}, {"1ms", REFUSED}, {"inf", REFUSED}, {"1e308g", REFUSED});
	EXPECT(lbv_value_bit_rate, uint64_t, {"2.5 Gb/s", 25e8}, {"100mbit", 1e8}, {"1GB/s", REFUSED},
	       {"1G B", REFUSED});
}

static void
times_take_units(void **state __rte_unused)
{
	EXPECT(lbv_value_seconds, double, {"2", 2}, {"10ms", 0.01}, {"1 MS", 0.001}, {"2min", 120},
	       {"500\u00b5s", 0.0005}, {"1h", 3600}, {"1k", 1000}, {"2m", REFUSED},
	       {"nan", REFUSED}, {"0,5", REFUSED});
	EXPECT(lbv_value_microseconds, uint64_t, {"50", 50}, {"50us", 50}, {"1.1ms", 1100},
	       {"1s", 1e6}, {"1.5", REFUSED}, {"1500ns", REFUSED});
}

static void
probabilities_and_switches(void **state __rte_unused)
{
	EXPECT(lbv_value_probability, double, {"1e-2", 0.01}, {"1\u00a0%", 0.01}, {"1 / 4", 0.25},
	       {"100%", 1}, {"2", REFUSED}, {"0/0", REFUSED}, {"1%%", REFUSED}, {"1/", REFUSED});
	EXPECT(lbv_value_switch, bool, {" Yes\u00a0", 1}, {"FALSE", 0}, {"2", REFUSED});
}
/* clang-format on */

static void
trimming_spares_other_characters(void **state __rte_unused)
{
	/* The second byte of the last letter is that of a no-break space. */
	char text[] = "\ufeff a\u00a0voil\u00e0\u00a0\t";

	assert_string_equal(lbv_value_trim(text), "a\u00a0voil\u00e0");
}

int
test_values(void)
{
	const struct CMUnitTest values[] = {
		cmocka_unit_test(numbers_are_whole),
		cmocka_unit_test(sizes_are_binary),
		cmocka_unit_test(rates_are_decimal),
		cmocka_unit_test(times_take_units),
		cmocka_unit_test(probabilities_and_switches),
		cmocka_unit_test(trimming_spares_other_characters),
	};

	return cmocka_run_group_tests(values, NULL, NULL);
}

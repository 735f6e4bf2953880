/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "unit.h"

#include <poll.h>
#include <unistd.h>

#include <object/device.h>

/* More than a pipe holds. */
#define MANY 12000

static struct lbv_event_pipe events;

static void
open_with_events(uint64_t count)
{
	assert_ok(lbv_device_open_event_pipe(rig->device, &events));
	for (uint64_t cookie = 0; cookie < count; cookie++)
		assert_true(lbv_event_pipe_post(&events,
						&(struct lbv_event){cookie, .source = cookie % 3}));
}

TEST(a_reader_that_fell_behind_gets_every_event_in_order)
{
	struct pollfd reader = {.events = POLLIN};
	struct lbv_event event;

	open_with_events(MANY);
	assert_true(events.backlog_count != 0);
	reader.fd = lbv_event_pipe_open_reader(&events);
	for (uint64_t cookie = 0; cookie < MANY; cookie++) {
		if (poll(&reader, 1, 0) == 0)
			assert_true(lbv_control_step(rig->device) != 0);
		assert_int_equal(read(reader.fd, &event, sizeof(event)), sizeof(event));
		assert_int_equal(event.cookie, cookie);
	}
	assert_int_equal(poll(&reader, 1, 0), 0);
	assert_int_equal(lbv_control_step(rig->device), 0);
	lbv_event_pipe_close(&events);
	assert_int_equal(read(reader.fd, &event, sizeof(event)), 0);
	close(reader.fd);
}

TEST(a_purge_removes_one_source_from_the_pipe_and_the_backlog)
{
	struct lbv_event event;

	open_with_events(MANY);
	assert_int_equal(lbv_event_pipe_purge(&events, 1), MANY / 3);
	assert_int_equal(lbv_event_pipe_purge(&events, 1), 0);
	for (uint64_t cookie = 0; cookie < MANY; cookie += cookie % 3 == 0 ? 2 : 1) {
		assert_ok(lbv_event_pipe_take(&events, &event));
		assert_int_equal(event.cookie, cookie);
	}
	assert_int_equal(lbv_event_pipe_take(&events, &event), -EAGAIN);
	lbv_event_pipe_close(&events);
}

TEST(a_reader_that_left_costs_bounded_memory_and_no_signal)
{
	const struct lbv_event event = {0};
	uint32_t kept = 0;

	open_with_events(0);
	close(lbv_event_pipe_open_reader(&events));
	while (lbv_event_pipe_post(&events, &event))
		assert_true(++kept < 1000000);
	assert_int_equal(lbv_event_pipe_purge(&events, 0), kept);
	assert_true(lbv_event_pipe_post(&events, &event));
	lbv_event_pipe_close(&events);
}

int
test_event_pipe(void)
{
	const struct CMUnitTest event_pipe[] = {
		cmocka_unit_test(a_reader_that_fell_behind_gets_every_event_in_order),
		cmocka_unit_test(a_purge_removes_one_source_from_the_pipe_and_the_backlog),
		cmocka_unit_test(a_reader_that_left_costs_bounded_memory_and_no_signal),
	};

	return cmocka_run_group_tests(event_pipe, NULL, NULL);
}

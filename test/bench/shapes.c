/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* What the benchmark's generator puts into the device's queues, which no counter shows. */

#include <object/qp.h>
#include <object/srq.h>
#include <support/rig.h>
#include <transport/requester.h>

/* The application has its own. */
#undef KIB
#undef MIB
#undef GIB

#include <bench/traffic.h>
#include <loop.h>

static struct node node;

/* The first requests are posted, and no worker has run. */
static struct traffic *
begin(struct settings settings, const char *mix)
{
	struct traffic *traffic;
	struct load load;

	settings.mix = (char *)(uintptr_t)mix;
	settings.ack_timeout = SETTING_AUTO;
	settings.depth = 8;
	assert_int_equal(load_check(&settings), 0);
	assert_true(load_at(&settings, 0, &load));
	traffic = traffic_open(&node, &load, NULL);
	assert_non_null(traffic);
	traffic_begin(traffic);
	return traffic;
}

static void
end(struct traffic *traffic)
{
	const struct sample sample = traffic_end(traffic, NULL);

	assert_int_equal(sample.errors, 0);
	assert_true(sample.messages >= traffic->load.depth);
	traffic_close(traffic);
}

static const struct lbv_wqe *
request_at(const struct traffic *traffic, unsigned int pair, uint32_t index)
{
	const struct lbv_qp *qp = traffic->generators->pairs[pair].requester.endpoint.links->qp;

	return lbv_requester_slot(qp, qp->requester.fifo.head + index);
}

TEST(only_short_writes_and_sends_are_inline)
{
	struct traffic *traffic = begin((struct settings){.max_inline = 64, .signal_every = 3},
					"write:64:1,send:1:1,write:65:1,read:8:1");

	for (uint32_t i = 0; i < traffic->load.depth; i++)
		assert_int_equal((request_at(traffic, 0, i)->flags & IBV_SEND_INLINE) != 0,
				 i % 4 < 2);
	end(traffic);
}

TEST(a_signalled_request_stays_inline_in_the_next_batch)
{
	for (uint64_t type = LOAD_RC; type < LOAD_QP_TYPES; type++) {
		struct traffic *traffic =
			begin((struct settings){.max_inline = 100, .qp_type = type}, "send:100:1");

		for (uint32_t i = 0; i < traffic->load.depth; i++)
			assert_int_equal(request_at(traffic, 0, i)->flags,
					 IBV_SEND_INLINE | (i % 4 == 3 ? IBV_SEND_SIGNALED : 0));
		end(traffic);
	}
}

TEST(requests_come_in_pieces_in_both_directions)
{
	static const uint32_t pieces[] = {5, 5, 3, 1}, lengths[] = {1001, 64, 3, 8};
	struct traffic *traffic = begin((struct settings){.sge = 5, .bidirectional = true},
					"write:1001:1,read:64:1,send:3:1,fetch-add:8:1");

	for (unsigned int pair = 0; pair < 2; pair++) {
		for (uint32_t i = 0; i < traffic->load.depth; i++) {
			assert_int_equal(request_at(traffic, pair, i)->num_sge, pieces[i % 4]);
			assert_int_equal(request_at(traffic, pair, i)->length, lengths[i % 4]);
		}
	}
	end(traffic);
}

TEST(receives_come_in_pieces)
{
	for (unsigned int variant = 0; variant < 4; variant++) {
		const struct settings settings = {
			.sge = 7, .srq = variant & 1, .verify = variant & 2};
		struct traffic *traffic = begin(settings, "send:100:1");
		const struct lbv_qp *qp = traffic->generators->pairs->responder.endpoint.links->qp;
		const struct lbv_fifo *fifo = settings.srq ? &qp->srq->fifo : &qp->responder.fifo;

		for (uint32_t i = 0; i < traffic->load.receives; i++) {
			const struct lbv_recv_wqe *wqe = lbv_fifo_entry(fifo, fifo->head + i);

			assert_int_equal(wqe->num_sge, 7);
			assert_int_equal(wqe->sge[6].length, 16);
		}
		end(traffic);
	}
}

int
main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_short_writes_and_sends_are_inline),
		cmocka_unit_test(a_signalled_request_stays_inline_in_the_next_batch),
		cmocka_unit_test(requests_come_in_pieces_in_both_directions),
		cmocka_unit_test(receives_come_in_pieces),
	};
	struct rig *rig;
	int failed;

	test_eal_start();
	if (loop_init() < 0)
		return EXIT_FAILURE;
	rig = rig_create(&(struct lbv_device_config){.workers = 1});
	node = (struct node){.device = rig->device, .nb_workers = 1, .colocated = true};
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	rig_destroy(rig);
	test_eal_stop();
	return failed;
}

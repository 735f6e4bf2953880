/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * Random requests, posted together, must leave the bytes and completions that they leave when each
 * is posted and finished alone on native memory. LBVERBS_MODEL_SEEDS sets how many are tried.
 */

#include "suite.h"

#include <support/bursts.h>

/* Payloads come from a requester's first half and reads land in its second, so none races. */
#define HALF (size / 2)
#define MOST_REQUESTS 60
#define MOST_SGES 3
#define MOST_INLINE 200
#define ROUNDS 6

/* Each good key covers the whole buffer. */
enum key {
	FIRST_KEY,
	SECOND_KEY,
	WINDOW_KEY,
	BAD_KEY,
	KEYS
};

/* An SGE or a remote range, in terms that hold for any pair of ends. */
struct place {
	size_t offset;
	uint32_t length;
	enum key key;
};

struct list {
	int count;
	struct place places[MOST_SGES];
};

struct step {
	enum ibv_wr_opcode opcode;
	unsigned int flags;
	struct list local;
	struct place remote;
	struct list receive;
};

struct side {
	struct end *end;
	uint32_t keys[KEYS];
};

struct pair {
	struct side requester, responder;
};

static uint64_t seed;
static size_t size; /* Of each buffer. */

static uint32_t
below(uint32_t bound)
{
	return rig_random(&seed, bound);
}

static bool
one_in(uint32_t count)
{
	return below(count) == 0;
}

static bool
is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static bool
is_answered(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_READ || is_atomic(opcode);
}

static bool
takes_receive(enum ibv_wr_opcode opcode)
{
	return opcode != IBV_WR_RDMA_WRITE && !is_answered(opcode);
}

/* What requests in a row have in common. Each part changes now and then. */
struct habit {
	enum ibv_wr_opcode opcode;
	uint32_t length;
	bool is_inline;
	int sges, receive_sges;
	enum key local_key, remote_key;
};

static void
vary(struct habit *habit, uint32_t steadiness)
{
	static const enum ibv_wr_opcode opcodes[] = {IBV_WR_SEND,
						     IBV_WR_SEND_WITH_IMM,
						     IBV_WR_RDMA_WRITE,
						     IBV_WR_RDMA_WRITE_WITH_IMM,
						     IBV_WR_RDMA_READ,
						     IBV_WR_RDMA_WRITE,
						     IBV_WR_ATOMIC_FETCH_AND_ADD};
	static const uint32_t lengths[] = {0, 1, 7, 8, 9, 32, 64, 65, MTU, MTU + 1, 3 * MTU};

	if (one_in(steadiness))
		habit->opcode = opcodes[below(transport == UD	? 2
					      : transport == UC ? 4
								: RTE_DIM(opcodes))];
	if (one_in(steadiness / 4 + 1))
		habit->length = one_in(2) ? lengths[below(RTE_DIM(lengths))] : below(MOST_INLINE);
	if (transport != UD && one_in(16))
		habit->length = below(HALF);
	else if (habit->length > 3 * MTU && one_in(2))
		habit->length = 64;
	if (one_in(steadiness))
		habit->is_inline = one_in(3);
	if (one_in(steadiness))
		habit->sges = one_in(4) ? 1 + (int)below(MOST_SGES) : 1;
	if (one_in(steadiness))
		habit->receive_sges = one_in(4) ? 1 + (int)below(MOST_SGES) : 1;
	if (one_in(steadiness))
		habit->local_key = below(WINDOW_KEY);
	if (one_in(steadiness))
		habit->remote_key =
			below(transport == RC || transport == UC ? BAD_KEY : WINDOW_KEY);
}

/* Many lie across the edge of a page, where the device's way to reach them may change. */
static size_t
any_offset(size_t room, uint32_t length)
{
	const size_t edge = one_in(2) ? PAGE : room - PAGE, before = below(length + 1);

	return one_in(2) && before <= edge && edge - before + length <= room
		       ? edge - before
		       : below(room - length + 1);
}

static struct list
scatter(int count, uint32_t length, enum key key, size_t start, size_t room)
{
	struct list list = {count};

	for (int i = 0; i < count; i++) {
		const uint32_t piece = i + 1 == count ? length : below(length + 1);

		list.places[i] =
			(struct place){start + any_offset(room, piece), piece, key ^ (i & 1)};
		length -= piece;
	}
	return list;
}

static struct step
plan_step(const struct habit *habit)
{
	const uint32_t length = is_atomic(habit->opcode) ? sizeof(uint64_t) : habit->length;
	const uint32_t room = length + (transport == UD ? GRH_SIZE : 0) + below(2) * below(64);
	struct step step = {
		.opcode = habit->opcode,
		.flags = one_in(3) ? IBV_SEND_SIGNALED : 0,
		.local = scatter(habit->sges, length, habit->local_key,
				 is_answered(habit->opcode) ? HALF : 0, HALF),
		.remote = {any_offset(size, length), length, habit->remote_key},
		.receive = scatter(habit->receive_sges, room, habit->remote_key & 1, 0, size),
	};

	if (is_atomic(step.opcode))
		step.remote.offset &= ~(sizeof(uint64_t) - 1);
	if (habit->is_inline && length <= MOST_INLINE && !is_answered(step.opcode))
		step.flags |= IBV_SEND_INLINE;
	return step;
}

/* Each flaw shows before the request has moved a byte. */
static void
spoil(struct step *step)
{
	const bool is_local = one_in(2) && (step->flags & IBV_SEND_INLINE) == 0;
	const bool is_send = step->opcode == IBV_WR_SEND || step->opcode == IBV_WR_SEND_WITH_IMM;
	struct place *place = is_local	? step->local.places
			      : is_send ? step->receive.places
					: &step->remote;

	if (one_in(2))
		place->key = BAD_KEY;
	else
		place->offset = place == step->receive.places ? size : size - place->length + 1;
}

static unsigned int
plan(struct step *steps, bool with_flaw)
{
	const unsigned int count = 1 + below(MOST_REQUESTS);
	const uint32_t steadiness = 4 << below(4);
	struct habit habit = {0};

	vary(&habit, 1);
	for (unsigned int i = 0; i < count; i++) {
		vary(&habit, steadiness);
		steps[i] = plan_step(&habit);
		/*
		 * Only a fence keeps a request from changing what an earlier read has yet to take.
		 */
		if (i != 0 && steps[i - 1].opcode == IBV_WR_RDMA_READ &&
		    steps[i].opcode != IBV_WR_RDMA_READ)
			steps[i].flags |= IBV_SEND_FENCE;
	}
	steps[count - 1].flags |= IBV_SEND_SIGNALED;
	if (with_flaw)
		spoil(&steps[below(count)]);
	return count;
}

static struct side
equip(struct end *end, uint64_t contents)
{
	struct lbv_mr *second = end_register(end, end->pd, 0, size, END_ACCESS);
	struct side side = {end, {end->key, lbv_mr_verbs(second)->lkey, 0, end->key ^ 1}};
	const struct ibv_mw_bind bind = {
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = {lbv_mr_verbs(second), address_in(end, 0), size,
			      END_ACCESS & ~(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)}};
	struct lbv_mw *mw;

	rig_fill(end->buffer, size, contents);
	if (transport == RC || transport == UC) {
		assert_ok(lbv_mw_alloc(end->pd, IBV_MW_TYPE_1, &mw));
		assert_ok(lbv_post_bind(end->qp, mw, &bind));
		expect_send(end, 0, IBV_WC_SUCCESS);
		side.keys[WINDOW_KEY] = lbv_mw_verbs(mw)->rkey;
	}
	return side;
}

static struct pair
open_model_pair(enum memory_kind from, enum memory_kind to, bool srq)
{
	/* Its receives overlap, so each must land as it arrives. */
	struct end_options options = {
		.type = transport, .size = size, .srq = srq, .no_scatter = true};
	const enum memory_kind usual = rig->memory;

	rig->memory = from;
	requester = end_open(rig, &options);
	rig->memory = to;
	options.type = transport == XRC ? IBV_QPT_XRC_RECV : transport;
	responder = end_open(rig, &options);
	rig->memory = usual;
	end_connect(requester, responder);
	return (struct pair){equip(requester, 1), equip(responder, 2)};
}

static int
write_sges(const struct side *side, const struct list *list, struct ibv_sge *sges)
{
	for (int i = 0; i < list->count; i++) {
		const struct place *place = &list->places[i];

		sges[i] = (struct ibv_sge){address_in(side->end, place->offset), place->length,
					   side->keys[place->key]};
	}
	return list->count;
}

static void
post_receive(const struct side *side, const struct step *step, uint64_t id)
{
	struct ibv_sge sges[MOST_SGES];
	struct ibv_recv_wr wr = {
		.wr_id = id, .sg_list = sges, .num_sge = write_sges(side, &step->receive, sges)};

	assert_ok(end_post_receives(side->end, &wr, NULL));
}

static void
post_step(const struct pair *pair, const struct step *step, uint64_t id)
{
	struct ibv_sge sges[MOST_SGES];
	struct request request;
	struct ibv_send_wr *wr = end_request(pair->requester.end, &request, step->opcode, id,
					     step->remote.offset, 0);

	wr->send_flags = step->flags;
	wr->sg_list = sges;
	wr->num_sge = write_sges(&pair->requester, &step->local, sges);
	if (transport != UD)
		*(is_atomic(step->opcode) ? &wr->wr.atomic.rkey : &wr->wr.rdma.rkey) =
			pair->responder.keys[step->remote.key];
	assert_ok(lbv_post_send(pair->requester.end->qp, wr, NULL));
}

static void
perform(const struct pair *pair, const struct step *steps, unsigned int count, bool one_by_one)
{
	for (unsigned int i = 0; i < count; i++)
		if (takes_receive(steps[i].opcode))
			post_receive(&pair->responder, &steps[i], i);
	for (unsigned int i = 0; i < count; i++) {
		post_step(pair, &steps[i], i);
		if (one_by_one)
			rig_settle(rig);
	}
	rig_settle(rig);
}

/* Returns the number of completions. */
static int
compare_completions(struct lbv_cq *cq, struct lbv_cq *model)
{
	struct ibv_wc got[MOST_REQUESTS], wanted[MOST_REQUESTS];
	const int count = lbv_cq_poll(model, MOST_REQUESTS, wanted);

	assert_int_equal(lbv_cq_poll(cq, MOST_REQUESTS, got), count);
	for (int i = 0; i < count; i++) {
		assert_int_equal(got[i].wr_id, wanted[i].wr_id);
		assert_int_equal(got[i].status, wanted[i].status);
		if (got[i].status != IBV_WC_SUCCESS)
			continue;
		assert_int_equal(got[i].opcode, wanted[i].opcode);
		assert_int_equal(got[i].byte_len, wanted[i].byte_len);
		assert_int_equal(got[i].wc_flags, wanted[i].wc_flags);
		assert_int_equal(got[i].imm_data, wanted[i].imm_data);
	}
	return count;
}

static int
compare(const struct end *end, const struct end *model)
{
	if (memcmp(end->buffer, model->buffer, size) != 0)
		assert_memory_equal(end->buffer, model->buffer, size);
	return compare_completions(end->send_cq, model->send_cq) +
	       compare_completions(end->recv_cq, model->recv_cq);
}

/* One time in four, an end has any other kind of memory. */
static enum memory_kind
any_memory(void)
{
	return one_in(4) ? below(MEMORY_KINDS) : rig->memory;
}

/* A lost NAK would change the status of a faulty request, so these must be sound. */
static void
perform_with_losses(const struct pair *pair, const struct step *steps, unsigned int count)
{
	assert_ok(lbv_wire_set_faults(rig->device, "drop=0.03,dup=0.03,seed=1"));
	perform(pair, steps, count, false);
	rig_advance(rig, 100 * ALL_RETRIES_NS);
	assert_ok(lbv_wire_set_faults(rig->device, ""));
}

static void
try_seed(void)
{
	const bool srq = one_in(3);
	const enum memory_kind from = any_memory(), to = any_memory();
	const struct pair pair = open_model_pair(from, to, srq);
	const struct pair model = open_model_pair(MEMORY_NATIVE, MEMORY_NATIVE, srq);
	struct step steps[MOST_REQUESTS];

	for (int round = 1; round <= ROUNDS; round++) {
		const unsigned int count = plan(steps, round == ROUNDS);

		perform(&model, steps, count, true);
		if (on_wire && is_reliable() && round == ROUNDS - 1)
			perform_with_losses(&pair, steps, count);
		else
			perform(&pair, steps, count, false);
		assert_int_not_equal(compare(pair.requester.end, model.requester.end), 0);
		compare(pair.responder.end, model.responder.end);
	}
	rig_clear(rig);
}

static unsigned long seed_under_test;

static int
name_failed_seed(void **state)
{
	if (rig->ends != NULL)
		print_error("with seed %lu\n", seed_under_test);
	return suite_teardown(state);
}

TEST(a_burst_does_what_its_requests_do_one_by_one)
{
	const char *wanted = getenv("LBVERBS_MODEL_SEEDS");
	const unsigned long seeds = wanted != NULL ? strtoul(wanted, NULL, 10) : 8;

	longest_bursts = (struct longest_bursts){0};
	for (seed_under_test = 0; seed_under_test < seeds; seed_under_test++) {
		seed = (seed_under_test * MEMORY_KINDS + rig->memory) << 8 | transport;
		/* Some hold messages that are longer than the direct path copies at a time. */
		size = seed_under_test % 8 == 7 ? 4 * (size_t)SEGMENT : 8 * PAGE;
		try_seed();
	}
	assert_true(transport == UD || longest_bursts.fetched > 1);
}

int
test_model(void)
{
	struct CMUnitTest model[] = {ON_ALL(a_burst_does_what_its_requests_do_one_by_one)};

	for (size_t i = 0; i < RTE_DIM(model); i++)
		model[i].teardown_func = name_failed_seed;
	return cmocka_run_group_tests(model, NULL, NULL);
}

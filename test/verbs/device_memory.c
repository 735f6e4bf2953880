/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Device memory and its regions. */

#include "suite.h"

#define SIZE 256
#define OFFSET 64
#define DM_ACCESS (FULL_ACCESS | IBV_ACCESS_ZERO_BASED)

static struct lbv_dm *
allocate(struct end *end, size_t length)
{
	struct lbv_dm *dm;

	assert_ok(lbv_dm_alloc(end->context, length, 3, &dm));
	return dm;
}

static uint32_t
register_upper_part(struct end *end, struct lbv_dm *dm)
{
	struct lbv_mr *mr;

	assert_ok(lbv_mr_register_dm(end->pd, dm, OFFSET, SIZE - OFFSET, DM_ACCESS, &mr));
	assert_null(lbv_mr_verbs(mr)->addr);
	return lbv_mr_verbs(mr)->lkey;
}

static uint64_t
word_of(struct lbv_dm *dm, uint64_t offset)
{
	uint64_t word;

	assert_ok(lbv_dm_copy_from(dm, offset, &word, sizeof(word)));
	return word;
}

TEST(a_peer_reaches_it_by_offset)
{
	const uint64_t forty = 40;
	struct request request;
	struct lbv_dm *dm;
	uint32_t key;

	connect_pair(NULL);
	dm = allocate(responder, SIZE);
	key = register_upper_part(responder, dm);
	assert_writable(8, key);
	assert_int_equal(word_of(dm, OFFSET + 8), *word_in(requester, 0));
	assert_writable(SIZE - OFFSET - 8, key);
	assert_not_writable(SIZE - OFFSET - 7, key);

	assert_ok(lbv_dm_copy_to(dm, OFFSET, &forty, sizeof(forty)));
	end_request(requester, &request, IBV_WR_ATOMIC_FETCH_AND_ADD, 2, 0, 8);
	request.wr.wr.atomic.remote_addr = 0;
	request.wr.wr.atomic.rkey = key;
	assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
	expect_send(requester, 2, IBV_WC_SUCCESS);
	assert_int_equal(reach(IBV_WR_RDMA_READ, 0, key), IBV_WC_SUCCESS);
	assert_int_equal(*word_in(requester, 0), 42);
}

TEST(a_send_goes_from_device_memory_to_device_memory)
{
	const uint64_t word = 0x0123456789abcdef;
	struct ibv_sge sge = {0, SIZE - OFFSET};
	struct lbv_dm *from, *to;
	struct request request;

	connect_pair(NULL);
	from = allocate(requester, SIZE);
	to = allocate(responder, SIZE);
	assert_ok(lbv_dm_copy_to(from, OFFSET + 16, &word, sizeof(word)));
	sge.lkey = register_upper_part(responder, to);
	assert_ok(end_post_receives(responder, &(struct ibv_recv_wr){1, NULL, &sge, 1}, NULL));
	end_request(requester, &request, IBV_WR_SEND, 1, 0, 8);
	request.sge = (struct ibv_sge){16, 8, register_upper_part(requester, from)};
	assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
	expect_recv(responder, 1, IBV_WC_SUCCESS);
	assert_int_equal(word_of(to, OFFSET + (transport == UD ? GRH_SIZE : 0)), word);
}

TEST(contexts_share_the_devices_total_and_get_zeros)
{
	struct end *one = end_open(rig, NULL), *other = end_open(rig, NULL);
	struct ibv_device_attr_ex device;
	struct lbv_resources resources;
	struct lbv_dm *dm, *last;

	lbv_query_device(rig->device, &device);
	assert_refused(lbv_dm_alloc(one->context, device.max_dm_size + 1, 0, &dm), EINVAL,
		       "max_dm_size");
	allocate(one, device.max_dm_size - 64);
	last = allocate(other, 8);
	lbv_resources_get(rig->device, &resources);
	assert_int_equal(resources.dm, 2);
	assert_refused(lbv_dm_alloc(other->context, 1, 0, &dm), ENOMEM, "the 0 that are left");
	assert_ok(lbv_dm_copy_to(last, 0, "12345678", 8));
	assert_ok(lbv_dm_free(last));
	last = allocate(other, 64);
	assert_int_equal(word_of(last, 0), 0);
	assert_ok(lbv_dm_free(last));
	end_close(one);
	allocate(other, device.max_dm_size);
}

TEST(wrong_uses_are_refused)
{
	struct end *end = end_open(rig, NULL), *other = end_open(rig, NULL);
	struct lbv_dm *dm = allocate(end, SIZE), *none;
	struct lbv_mr *mr;

	assert_refused(lbv_dm_alloc(end->context, 0, 0, &none), EINVAL, "0 bytes");
	assert_refused(lbv_dm_alloc(end->context, 8, 13, &none), EINVAL, "log_align_req 13");
	assert_refused(lbv_dm_copy_to(dm, SIZE - 4, end->buffer, 8), EFAULT, "end past");
	assert_refused(lbv_dm_copy_from(dm, UINT64_MAX - 3, end->buffer, 8), EFAULT, "end past");
	assert_refused(lbv_dm_copy_to(dm, 2, end->buffer, 4), EINVAL, "multiples of 4");
	assert_refused(lbv_dm_copy_from(dm, 4, end->buffer, 2), EINVAL, "multiples of 4");
	assert_refused(lbv_mr_register_dm(end->pd, dm, 1, SIZE, DM_ACCESS, &mr), EINVAL, "past");
	assert_refused(lbv_mr_register_dm(end->pd, dm, 0, 8, 0, &mr), EINVAL, "ZERO_BASED");
	assert_refused(lbv_mr_register_dm(end->pd, dm, 0, 8, DM_ACCESS | IBV_ACCESS_ON_DEMAND, &mr),
		       EINVAL, "ON_DEMAND");
	assert_refused(
		lbv_mr_register_dm(end->pd, dm, 0, 8, DM_ACCESS & ~IBV_ACCESS_LOCAL_WRITE, &mr),
		EINVAL, "LOCAL_WRITE");
	assert_refused(lbv_mr_register_dm(other->pd, dm, 0, 8, DM_ACCESS, &mr), EINVAL, "context");
	assert_ok(lbv_mr_register_dm(end->pd, dm, 0, 0, DM_ACCESS, &mr));
	assert_refused(lbv_mr_reregister(mr, IBV_REREG_MR_CHANGE_PD, end->pd, NULL), EINVAL,
		       "device memory");
	assert_refused(lbv_dm_free(dm), EBUSY, "an MR");
	assert_ok(lbv_mr_deregister(mr));
	assert_ok(lbv_dm_free(dm));
}

int
test_device_memory(void)
{
	const struct CMUnitTest device_memory[] = {
		ON_RELIABLE(a_peer_reaches_it_by_offset),
		ON_ALL(a_send_goes_from_device_memory_to_device_memory),
		ONCE(contexts_share_the_devices_total_and_get_zeros),
		ONCE(wrong_uses_are_refused),
	};

	return cmocka_run_group_tests(device_memory, NULL, NULL);
}

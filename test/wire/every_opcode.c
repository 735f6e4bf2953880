/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Write captures, over IPv4 and IPv6, that hold every opcode that the device sends. */

#include <stdio.h>

#include <support/end.h>

/* Three packets at the ends' MTU, and one; both need padding. */
static const uint32_t lengths[] = {2501, 13};
static const char *path;

static void
transfer(struct end *from, enum ibv_wr_opcode opcode, uint32_t length)
{
	bool receives = opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM ||
			opcode == IBV_WR_RDMA_WRITE_WITH_IMM;

	if (receives)
		end_receive(from->peer, 1, 64, length);
	end_post(from, opcode, 2, 64, length);
	expect_send(from, 2, IBV_WC_SUCCESS);
	if (receives)
		expect_recv(from->peer, 1, IBV_WC_SUCCESS);
}

/* The key is no window's, so the request ends the connection with a NAK. */
static void
invalidate(struct end *from, uint32_t length)
{
	end_receive(from->peer, 1, 64, length);
	end_post(from, IBV_WR_SEND_WITH_INV, 2, 64, length);
	expect_send(from, 2, IBV_WC_REM_ACCESS_ERR);
}

static void
converse(struct rig *rig, enum ibv_qp_type type, uint8_t gid_index, uint32_t length)
{
	struct end *from = end_open(rig, &(struct end_options){.type = type});
	struct end *to = end_open(
		rig,
		&(struct end_options){.type = type == IBV_QPT_XRC_SEND ? IBV_QPT_XRC_RECV : type});

	from->attr.ah_attr.grh.sgid_index = gid_index;
	to->attr.ah_attr.grh.sgid_index = gid_index;
	end_connect(from, to);
	transfer(from, IBV_WR_SEND, length);
	transfer(from, IBV_WR_SEND_WITH_IMM, length);
	if (type == IBV_QPT_UD)
		return;
	transfer(from, IBV_WR_RDMA_WRITE, length);
	transfer(from, IBV_WR_RDMA_WRITE_WITH_IMM, length);
	if (type == IBV_QPT_UC)
		return;
	transfer(from, IBV_WR_RDMA_READ, length);
	transfer(from, IBV_WR_ATOMIC_CMP_AND_SWP, sizeof(uint64_t));
	transfer(from, IBV_WR_ATOMIC_FETCH_AND_ADD, sizeof(uint64_t));
	transfer(from, IBV_WR_ATOMIC_WRITE, sizeof(uint64_t));
	invalidate(from, length);
}

static void
capture(void **state __rte_unused)
{
	static const enum ibv_qp_type connected[] = {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_XRC_SEND};
	struct rig *rig = rig_create(NULL);

	assert_ok(lbv_wire_attach(rig->device, &(struct lbv_wire_config){.pcap = path}));
	for (uint8_t gid_index = 0; gid_index < 2; gid_index++) {
		for (size_t i = 0; i < RTE_DIM(connected); i++)
			for (size_t j = 0; j < RTE_DIM(lengths); j++)
				converse(rig, connected[i], gid_index, lengths[j]);
		converse(rig, IBV_QPT_UD, gid_index, lengths[1]);
	}
	rig_destroy(rig);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest steps[] = {cmocka_unit_test(capture)};
	int failed;

	if (argc != 2) {
		fprintf(stderr, "Usage: %s FILE.pcap\n", argv[0]);
		return 2;
	}
	path = argv[1];
	test_eal_start();
	failed = cmocka_run_group_tests(steps, NULL, NULL);
	test_eal_stop();
	return failed;
}

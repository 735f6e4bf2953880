/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_WIRE_PEER_H
#define TEST_WIRE_PEER_H

/**
 * @file
 * Another host, which a test plays frame by frame. The device's external port is a pair of rings
 * with one queue for two workers, and the QP under test is on the second worker.
 */

#include <rte_mbuf.h>

#include <roce/build.h>
#include <roce/parse.h>
#include <roce/psn.h>
#include <support/end.h>

#define PEER_QPN 0x4242
#define PEER_MTU 256
#define PEER_RING_FRAMES 1023

/** Hosts in 192.0.2.0/24. */
enum {
	DEVICE_HOST = 1,
	PEER_HOST,
	OTHER_HOST,
	GATEWAY_HOST = 254
};

enum {
	RC_SEND_FIRST = 0x00,
	RC_SEND_ONLY = 0x04,
	RC_WRITE_FIRST = 0x06,
	RC_WRITE_MIDDLE = 0x07,
	RC_WRITE_LAST = 0x08,
	RC_WRITE_ONLY = 0x0a,
	RC_READ = 0x0c,
	RC_DATA_FIRST = 0x0d,
	RC_DATA_MIDDLE = 0x0e,
	RC_DATA_LAST = 0x0f,
	RC_DATA_ONLY = 0x10,
	RC_ACK = 0x11,
	RC_ATOMIC_ACK = 0x12,
	RC_FETCH_ADD = 0x14,
	RC_FLUSH = 0x1c,
	UD_SEND_ONLY = 0x64,
};

#define SYNDROME_ACK (LBV_ROCE_SYNDROME_ACK | LBV_ROCE_CREDITS_UNLIMITED)
#define SYNDROME_NAK(code) (LBV_ROCE_SYNDROME_NAK | LBV_ROCE_NAK_##code)

struct peer {
	struct rig *rig;
	struct end
		*end; /**< RC, aimed at PEER_QPN on PEER_HOST. Its peer is itself, for addresses. */
	struct rte_ring *to_device;
	struct rte_ring *from_device;
	struct rte_mempool *pool;
	struct lbv_roce_route route; /**< Of the frames that the peer builds. */
	uint8_t payload[LBV_ROCE_MAX_PAYLOAD];
	uint8_t bytes[LBV_ROCE_MAX_FRAME]; /**< The frame that was built or taken last. */
	struct lbv_roce_frame frame;	   /**< The one that was expected last. */
};

/** What peer_set_up() makes, with a device on that VLAN, or on none for 0. */
struct peer *peer_create(uint16_t vlan);

/** cmocka fixtures. The end is in RESET, and the device knows the peer's MAC address. */
int peer_set_up(void **state);
int peer_tear_down(void **state);
#define PEER_TEST(test) cmocka_unit_test_setup_teardown(test, peer_set_up, peer_tear_down)

union ibv_gid host_gid(uint8_t host);
struct rte_ether_addr host_mac(uint8_t host);

/** The PSN that lies @p count after an end's first. */
#define PSN(count) lbv_psn_add(END_PSN, count)

/** Move the end to RTS, and return it. */
struct end *peer_connect(struct peer *peer);

/** A packet for the end's QP that names @p length bytes at @p offset of its buffer. */
struct lbv_roce_packet peer_packet(const struct peer *peer, uint8_t opcode, uint32_t psn,
				   size_t offset, uint32_t length);

/** Build a frame in peer->bytes, and return its length. */
uint32_t peer_build(struct peer *peer, struct lbv_roce_packet packet);

/** These put a frame on the cable. The device sees it when it is next stepped. */
void peer_inject(struct peer *peer, const void *bytes, uint32_t length);
void peer_send(struct peer *peer, uint8_t opcode, uint32_t psn, size_t offset, uint32_t length);
void peer_acknowledge(struct peer *peer, uint32_t psn, uint8_t syndrome);
void peer_send_arp(struct peer *peer, uint16_t opcode, uint8_t host, struct rte_ether_addr mac);

/** Settle, and copy the device's next frame to peer->bytes. Returns its length, or 0. */
uint32_t peer_take(struct peer *peer);

/** Take all the device's frames, and return how many there were. */
unsigned int peer_drain(struct peer *peer);

/** Assert on the device's next frame, and return its packet. */
#define expect_frame(peer, opcode, psn) peer_check_frame(peer, opcode, psn, __FILE__, __LINE__)
#define expect_answer(peer, psn, wanted) \
	assert_int_equal(expect_frame(peer, RC_ACK, psn)->syndrome, wanted)
#define expect_silence(peer) assert_int_equal(peer_take(peer), 0)

const struct lbv_roce_packet *peer_check_frame(struct peer *peer, uint8_t opcode, uint32_t psn,
					       const char *file, int line);

#endif /* TEST_WIRE_PEER_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ABI_NETLINK_H
#define LBV_ABI_NETLINK_H

/**
 * @file
 * The socket that stands in for one of NETLINK_RDMA.
 *
 * The reply to LBV_REQ_OPEN_NETLINK carries one end of a SOCK_SEQPACKET pair, on whose other end
 * the engine takes and answers netlink's own messages. Both ends have an abstract address, by
 * which lib/preload knows them in any process that has come by the descriptor. The port id is the
 * low 32 bits of the inode number of the program's end.
 */

/** How both addresses start, after their NUL. With that it fits where a sockaddr_nl does. */
#define LBV_NETLINK_NAME "lbv-nldev"

#endif /* LBV_ABI_NETLINK_H */

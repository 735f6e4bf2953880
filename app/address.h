/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_ADDRESS_H
#define APP_ADDRESS_H

/**
 * @file
 * IPv4 and IPv6 addresses as GIDs. Each call returns 0 or -EINVAL.
 */

#include <stdint.h>

#include <infiniband/verbs.h>

/** ADDR, which must be that of one host. */
int address_parse(const char *text, union ibv_gid *gid);

/** ADDR/LEN. */
int address_parse_subnet(const char *text, union ibv_gid *gid, uint8_t *prefix_length);

#endif /* APP_ADDRESS_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_LOOPBACK_ROCE_PORT_H
#define LBV_LOOPBACK_ROCE_PORT_H

/* What the driver tells code of this tree that links it. Not installed. */

#include <switch/switch.h>

/* The switch behind a port, until the port is closed; NULL if it is not one of this driver's. */
struct lbv_switch *lbv_loopback_switch(uint16_t port_id);

#endif /* LBV_LOOPBACK_ROCE_PORT_H */

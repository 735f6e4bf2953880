/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IPC_LIMIT_H
#define LBV_IPC_LIMIT_H

/**
 * @file
 * Naming the resource limit that a failure comes from. Thread-safe, and errno is kept.
 */

/** Every advice has this word in it. */
#define LBV_LIMIT_COMMAND "ulimit"

struct lbv_advice {
	char text[96];
};

/**
 * What to raise after a call failed with the errno @p error, as in "; raise ulimit -n from 64".
 * The text is empty if no limit of this process can be the cause. EAGAIN stands for a process or a
 * thread that could not start.
 */
struct lbv_advice lbv_limit_advice(int error);

#endif /* LBV_IPC_LIMIT_H */

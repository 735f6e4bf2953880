/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IPC_RANDOM_H
#define LBV_IPC_RANDOM_H

/* Draws that repeat from a seed. rte_rand() will not do: it shares its state with the program. */

#include <stdbool.h>
#include <stdint.h>

/* SplitMix64. */
static inline uint64_t
next_random(uint64_t *state)
{
	uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return bits ^ bits >> 31;
}

static inline bool
happens(uint64_t *state, double probability)
{
	return (double)(next_random(state) >> 11) * 0x1p-53 < probability;
}

#endif /* LBV_IPC_RANDOM_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_DRAIN_H
#define APP_BENCH_DRAIN_H

/**
 * @file
 * The end of a generator's run. Each wait is bounded: when it runs out of time it sets is_cut, and
 * drain_abandon() must follow. On the main lcore, the event loop takes turns meanwhile.
 * A failure is said, and is left in the generator's error.
 *
 * @p hurry shortens a wait. The main lcore sets it when the program is to end, and all lcores that
 * drain read it; relaxed.
 */

#include "generator.h"

/** Stop posting, and work until every request has completed. */
void drain_requests(struct generator *generator, bool *hurry);

/**
 * Work until each pair's due messages have arrived, or UC or UD must have lost the rest.
 * @p far_delay_ms is what drain_delay_ms() says on a host that sends them.
 */
void drain_arrivals(struct generator *generator, unsigned int far_delay_ms, bool *hurry);

/** Both of these for a local load, and the last checks of verification. */
void drain_locally(struct generator *generator, bool *hurry);

/** If the generator is cut, give up what is in flight. For the main lcore. */
void drain_abandon(struct generator *generator);

/** On the main lcore, take a turn of the event loop, and see whether it is time to hurry. */
void drain_serve_events(bool *hurry);

/** How long this engine's faults hold each frame back. */
unsigned int drain_delay_ms(const struct node *node);

#endif /* APP_BENCH_DRAIN_H */

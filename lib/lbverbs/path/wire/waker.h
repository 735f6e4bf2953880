/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PATH_WIRE_WAKER_H
#define LBV_PATH_WIRE_WAKER_H

/**
 * @file
 * A receive interrupt for a port that has a descriptor. A worker sleeps on a futex, which clients
 * can ring but a socket cannot, so a thread waits for the descriptor and rings in its place.
 */

#include <pthread.h>
#include <stdbool.h>

#include <abi/shared.h>

/** All zeros until it is first armed. The worker writes it, unless noted. */
struct lbv_waker {
	enum {
		LBV_WAKER_UNUSED,
		LBV_WAKER_RUNNING,
		LBV_WAKER_FAILED,
	} state;
	bool armed; /**< The worker sets it and the thread clears it; sequentially consistent. */
	int epoll_fd;
	int stop_fd;
	struct lbv_wake_board *board;
	unsigned int worker;
	pthread_t thread;
};

/**
 * Have the calling worker woken once @p fd is readable, as it may be already. The arguments are
 * the same in each call. Returns false if no thread can be had, and then the worker must poll.
 */
bool lbv_waker_arm(struct lbv_waker *waker, int fd, struct lbv_wake_board *board,
		   unsigned int worker);

/** End the thread, if there is one. The worker has stopped. */
void lbv_waker_stop(struct lbv_waker *waker);

#endif /* LBV_PATH_WIRE_WAKER_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <ipc/doorbell.h>

#include "waker.h"

static void *
relay(void *arg)
{
	struct lbv_waker *waker = arg;
	struct epoll_event event;

	for (;;) {
		if (epoll_wait(waker->epoll_fd, &event, 1, -1) != 1)
			continue;
		if (event.data.fd == waker->stop_fd)
			return NULL;
		/* A worker that still finds it armed has read its futex before this changes it. */
		__atomic_store_n(&waker->armed, false, __ATOMIC_SEQ_CST);
		lbv_wake_worker(waker->board, waker->worker);
	}
}

static bool
watch(const struct lbv_waker *waker, int operation, int fd)
{
	struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT, .data.fd = fd};

	return epoll_ctl(waker->epoll_fd, operation, fd, &event) == 0;
}

static void
close_descriptors(const struct lbv_waker *waker)
{
	if (waker->epoll_fd >= 0)
		close(waker->epoll_fd);
	if (waker->stop_fd >= 0)
		close(waker->stop_fd);
}

/* The worker starts the thread, so that it inherits the worker's CPUs and short time slice. */
static bool
start(struct lbv_waker *waker, int fd)
{
	sigset_t all, before;
	bool started;

	waker->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	waker->stop_fd = eventfd(0, EFD_CLOEXEC);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	started = watch(waker, EPOLL_CTL_ADD, waker->stop_fd) && watch(waker, EPOLL_CTL_ADD, fd) &&
		  pthread_create(&waker->thread, NULL, relay, waker) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (started)
		pthread_setname_np(waker->thread, "lbv-waker");
	else
		close_descriptors(waker);
	return started;
}

bool
lbv_waker_arm(struct lbv_waker *waker, int fd, struct lbv_wake_board *board, unsigned int worker)
{
	if (waker->state == LBV_WAKER_UNUSED) {
		*waker = (struct lbv_waker){.armed = true, .board = board, .worker = worker};
		waker->state = start(waker, fd) ? LBV_WAKER_RUNNING : LBV_WAKER_FAILED;
	}
	if (waker->state != LBV_WAKER_RUNNING)
		return false;
	if (__atomic_exchange_n(&waker->armed, true, __ATOMIC_SEQ_CST) ||
	    watch(waker, EPOLL_CTL_MOD, fd))
		return true;
	__atomic_store_n(&waker->armed, false, __ATOMIC_SEQ_CST);
	return false;
}

void
lbv_waker_stop(struct lbv_waker *waker)
{
	if (waker->state == LBV_WAKER_RUNNING) {
		eventfd_write(waker->stop_fd, 1);
		pthread_join(waker->thread, NULL);
		close_descriptors(waker);
	}
	waker->state = LBV_WAKER_UNUSED;
}

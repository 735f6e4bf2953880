/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <rte_cycles.h>

#include "control.h"
#include "error_log.h"

#define EVENTS_PER_TURN 64
/* A worker on a core of its own passes a quiescent point this soon. */
#define GRACE_SPIN_US 2
#define GRACE_NAP_US 20

int
lbv_control_init(struct lbv_control *control, unsigned int nb_workers)
{
	control->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	STAILQ_INIT(&control->retiring);
	control->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	control->stop.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	/* These two only cause a turn, which reaps. */
	if (lbv_control_watch_timer(control, &control->grace_timer, NULL) < 0 ||
	    lbv_control_watch(control, &control->stop, EPOLLIN) < 0)
		return lbv_fail(EMFILE,
				"cannot open the control lcore's descriptors; raise ulimit -n");
	control->qsbr = aligned_alloc(RTE_CACHE_LINE_SIZE, rte_rcu_qsbr_get_memsize(nb_workers));
	if (control->qsbr == NULL)
		return lbv_fail(ENOMEM, "out of memory");
	rte_rcu_qsbr_init(control->qsbr, nb_workers);
	return 0;
}

void
lbv_control_fini(struct lbv_control *control)
{
	free(control->qsbr);
	close(control->grace_timer.fd);
	close(control->stop.fd);
	close(control->epoll_fd);
}

int
lbv_control_watch(struct lbv_control *control, struct lbv_watch *watch, uint32_t events)
{
	struct epoll_event event = {.events = events, .data.ptr = watch};
	int fd = control->epoll_fd;

	if (epoll_ctl(fd, EPOLL_CTL_ADD, watch->fd, &event) == 0 ||
	    (errno == EEXIST && epoll_ctl(fd, EPOLL_CTL_MOD, watch->fd, &event) == 0))
		return 0;
	return -errno;
}

void
lbv_control_unwatch(struct lbv_control *control, struct lbv_watch *watch)
{
	epoll_ctl(control->epoll_fd, EPOLL_CTL_DEL, watch->fd, NULL);
}

void
lbv_control_close(struct lbv_control *control, struct lbv_watch *watch)
{
	if (watch->fd < 0)
		return;
	lbv_control_unwatch(control, watch);
	close(watch->fd);
}

int
lbv_control_watch_timer(struct lbv_control *control, struct lbv_watch *watch,
			void (*ready)(struct lbv_watch *watch))
{
	*watch = (struct lbv_watch){timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
				    ready, true};
	return lbv_control_watch(control, watch, EPOLLIN);
}

/* A delay of 0 would stop the timer. */
void
lbv_watch_ring_in(const struct lbv_watch *watch, uint64_t delay_ns)
{
	const struct itimerspec once = {
		.it_value = {delay_ns / NS_PER_S, delay_ns % NS_PER_S + (delay_ns == 0)}};

	timerfd_settime(watch->fd, 0, &once, NULL);
}

void
lbv_retire(struct lbv_control *control, struct lbv_retirement *retirement,
	   void (*finish)(struct lbv_retirement *retirement))
{
	retirement->finish = finish;
	__atomic_store_n(&control->retirements, control->retirements + 1, __ATOMIC_RELEASE);
	retirement->token = rte_rcu_qsbr_start(control->qsbr);
	/* Against a worker going online: it sees the change, or the check sees it online. */
	rte_atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (STAILQ_EMPTY(&control->retiring) && !control->in_turn)
		lbv_watch_ring_in(&control->grace_timer, GRACE_NAP_US * 1000L);
	STAILQ_INSERT_TAIL(&control->retiring, retirement, link);
}

static bool
grace_has_passed(struct lbv_control *control, uint64_t token)
{
	uint64_t end = rte_rdtsc() + rte_get_tsc_hz() / US_PER_S * GRACE_SPIN_US;

	while (rte_rcu_qsbr_check(control->qsbr, token, false) != 1) {
		if (rte_rdtsc() > end)
			return false;
		rte_pause();
	}
	return true;
}

static unsigned int
reap(struct lbv_control *control)
{
	struct lbv_retirement *oldest;
	unsigned int count = 0;

	while ((oldest = STAILQ_FIRST(&control->retiring)) != NULL &&
	       grace_has_passed(control, oldest->token)) {
		STAILQ_REMOVE_HEAD(&control->retiring, link);
		oldest->finish(oldest);
		count++;
	}
	return count;
}

void
lbv_retire_wait(struct lbv_control *control)
{
	for (reap(control); !STAILQ_EMPTY(&control->retiring); reap(control))
		usleep(GRACE_NAP_US);
}

/* Events are taken one at a time, since a handler may free another's watch. */
unsigned int
lbv_control_turn(struct lbv_control *control)
{
	LBV_HOLD_CONTROL(control);
	struct epoll_event event;
	unsigned int work = 0;

	control->in_turn = true;
	for (int i = 0; i < EVENTS_PER_TURN && epoll_wait(control->epoll_fd, &event, 1, 0) == 1;
	     i++) {
		struct lbv_watch *watch = event.data.ptr;
		eventfd_t expiries;

		if (watch->is_timer)
			eventfd_read(watch->fd, &expiries);
		work += watch->ready != NULL;
		if (watch->ready != NULL)
			watch->ready(watch);
	}
	work += reap(control);
	control->in_turn = false;
	if (!STAILQ_EMPTY(&control->retiring))
		lbv_watch_ring_in(&control->grace_timer, GRACE_NAP_US * 1000L);
	return work;
}

void
lbv_control_loop(struct lbv_control *control)
{
	struct epoll_event event;

	while (!lbv_control_is_stopping(control)) {
		epoll_wait(control->epoll_fd, &event, 1, -1);
		lbv_control_turn(control);
	}
}

void
lbv_control_stop(struct lbv_control *control)
{
	__atomic_store_n(&control->stopping, true, __ATOMIC_SEQ_CST);
	eventfd_write(control->stop.fd, 1);
}

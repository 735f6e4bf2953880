/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_LINK_H
#define LBV_IBVERBS_LINK_H

/**
 * @file
 * A link is one connection to the device, with the context that the device keeps for it.
 * Thread-safe, and no call is a cancellation point. Errors are negative errno.
 */

#include <pthread.h>
#include <time.h>

#include <ipc/message.h>
#include <provider/provider.h>

#define LBV_NS_PER_S UINT64_C(1000000000)

/** How long polling may take to notice that the device has died. */
#define LBV_LIVENESS_PERIOD_NS (LBV_NS_PER_S / 10)

struct lbv_guard {
	uint64_t touched; /**< The device, at the start of each copy. */
	uint64_t token;
};

struct lbv_link {
	struct lbv_provider provider;
	/** The link is the parent process's, and its shared memory is absent. The fork handler. */
	bool inherited;
	/** When an empty poll next looks at the socket. Any poller; relaxed. */
	uint64_t next_check_ns;
	/** Until when a full queue goes unreported. Any thread; relaxed. */
	uint64_t quiet_until_ns;
	bool explain;

	pthread_mutex_t call_lock; /**< Held from a request to its reply. */
	int socket;
	int events_fd;
	struct lbv_arena arena;
	struct lbv_wake_board *board;
	struct lbv_guard *guard;
	LIST_ENTRY(lbv_link) in_process;

	/* Under lbv_objects_lock. */
	LIST_HEAD(, lbv_object) objects;
	unsigned int references; /**< The context, each object and each reader of events. */
	bool down;		 /**< The device died, or the context was closed. */
	bool closed;
	bool fatal_delivered;
};

/** Guards what objects know of each other and of their events. Never held across a wait. */
extern pthread_mutex_t lbv_objects_lock;
/** Signalled when events are acknowledged or a link goes down. */
extern pthread_cond_t lbv_objects_changed;

/** Keep out fork, cancellation and others who open links. Give the result to the unlock. */
int lbv_links_lock(void);
void lbv_links_unlock(int cancel_state);

/** Ask the device who it is. A failure is reported on standard error. Under lbv_links_lock(). */
int lbv_link_probe(struct lbv_hold_reply *device);

/** Open a link with one reference. Likewise reported, and under the same lock. */
int lbv_link_open(struct lbv_link **link);

/** Return once the device has freed the context. Under lbv_links_lock(). Leaves events_fd. */
void lbv_link_close(struct lbv_link *link);

void lbv_link_get(struct lbv_link *link);
void lbv_link_put(struct lbv_link *link);

/** As lbv_call(), and explains a failure. -EIO if the link is down, -EINVAL if inherited. */
int lbv_link_call_fds(struct lbv_link *link, struct lbv_request *request,
		      const struct lbv_message_fds *sent, struct lbv_reply *reply,
		      struct lbv_message_fds *received);

static inline int
lbv_link_call(struct lbv_link *link, struct lbv_request *request, struct lbv_reply *reply)
{
	return lbv_link_call_fds(link, request, NULL, reply, NULL);
}

/** Likewise for a request that may move a ring, which only goes to memory that is mapped. */
int lbv_link_resize(struct lbv_link *link, struct lbv_request *request, struct lbv_reply *reply);

/** Take the link down, as the device is known to be gone. */
void lbv_link_lose_device(struct lbv_link *link);

/** Take the link down if the device has hung up. */
void lbv_link_check(struct lbv_link *link);

static inline uint64_t
lbv_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * LBV_NS_PER_S + now.tv_nsec;
}

/** True at most about once in @p period_ns. The coarse clock needs no system call. */
static inline bool
lbv_is_due(uint64_t *next_ns, uint64_t period_ns)
{
	uint64_t now = lbv_clock_ns(CLOCK_MONOTONIC_COARSE);

	if (likely(now < __atomic_load_n(next_ns, __ATOMIC_RELAXED)))
		return false;
	__atomic_store_n(next_ns, now + period_ns, __ATOMIC_RELAXED);
	return true;
}

#endif /* LBV_IBVERBS_LINK_H */

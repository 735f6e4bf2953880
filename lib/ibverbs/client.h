/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_CLIENT_H
#define LBV_IBVERBS_CLIENT_H

/**
 * @file
 * A client is one connection to the device, with the context that the device keeps for it.
 * Thread-safe, and no call is a cancellation point. Errors are negative errno.
 */

#include <time.h>

#include <ipc/clock.h>
#include <ipc/message.h>
#include <provider/dropin.h>
#include <provider/provider.h>

/** How long polling may take to notice that the device has died. */
#define LBV_LIVENESS_PERIOD_NS (LBV_NS_PER_S / 10)

struct lbv_guard {
	uint64_t touched; /**< The device, at the start of each copy. */
	uint64_t token;
};

struct lbv_client {
	struct lbv_provider provider;
	/** It is the parent process's, and its shared memory is absent. The fork handler. */
	bool inherited;
	/** When an empty poll next looks at the socket. Any poller; relaxed. */
	uint64_t next_check_ns;
	/** Until when a full queue goes unreported. Any thread; relaxed. */
	uint64_t quiet_until_ns;
	bool explain;

	pthread_mutex_t call_lock; /**< Held from a request to its reply. */
	uint32_t device;	   /**< Its index. */
	int socket;
	int events_fd;
	struct lbv_arena arena;
	struct lbv_wake_board *board;
	struct lbv_guard *guard;
	LIST_ENTRY(lbv_client) in_process;

	/* Under lbv_objects_lock. */
	LIST_HEAD(, lbv_user_object) objects;
	unsigned int references; /**< The context, each object and each reader of events. */
	bool down;		 /**< The device died, or the context was closed. */
	bool closed;
	bool fatal_delivered;
};

/** Keeps out fork and others who open clients. Comes before lbv_objects_lock. */
extern pthread_mutex_t lbv_clients_lock;
/** Guards what objects know of each other and of their events. Never held across a wait. */
extern pthread_mutex_t lbv_objects_lock;
/** Signalled when events are acknowledged or a client goes down. */
extern pthread_cond_t lbv_objects_changed;

/** What a list of devices says of each. */
struct lbv_listing {
	char name[LBV_NAME_SIZE];
	__be64 guid;
};

/** List the devices, and return how many. A failure is reported on stderr. Call it first. */
int lbv_client_probe(struct lbv_listing listings[LBV_MAX_DEVICES]);

/** Open a client of a device, with one reference. Likewise reported. Under lbv_clients_lock. */
int lbv_client_open(uint32_t device, struct lbv_client **client);

/** Return once the device has freed the context. Under lbv_clients_lock. Leaves events_fd. */
void lbv_client_close(struct lbv_client *client);

void lbv_client_get(struct lbv_client *client);
void lbv_client_put(struct lbv_client *client);

/**
 * As lbv_call(), and explains a failure. @p reply may be NULL.
 * -EIO if the client is down, -EINVAL if inherited, -ETIMEDOUT if a neighbour stays silent.
 */
int lbv_client_call_fds(struct lbv_client *client, struct lbv_request *request,
			const struct lbv_message_fds *sent, struct lbv_reply *reply,
			struct lbv_message_fds *received);
int lbv_client_call(struct lbv_client *client, struct lbv_request *request,
		    struct lbv_reply *reply);

/** Likewise for a request that may move a ring, which only goes to memory that is mapped. */
int lbv_client_resize(struct lbv_client *client, struct lbv_request *request,
		      struct lbv_reply *reply);

/** Take the client down, as the device is known to be gone. */
void lbv_client_lose_device(struct lbv_client *client);

/** Take the client down if the device has hung up. */
void lbv_client_check(struct lbv_client *client);

/** Explain a refusal, to the user if wanted and to the device's error log. Returns -error. */
int lbv_client_refuse(struct lbv_client *client, int error, const char *format, ...)
	__rte_format_printf(3, 4) __rte_cold;

/** Refuse the use of an object of the parent process. Returns -EINVAL. */
int lbv_refuse_inherited(struct lbv_client *client) __rte_cold;

/** The provider's hook. It keeps the line of a refused post for lbv_post_refused(). */
lbv_explain_fn lbv_explain_queue;

/** Explain why the provider gave this thread @p ret, and return the positive errno. */
int lbv_post_refused(struct lbv_client *client, int ret) __rte_cold;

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

#endif /* LBV_IBVERBS_CLIENT_H */

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_DEVICE_H
#define LBV_DEVICE_H

/**
 * @file
 * Devices, their lcores and their contexts. lbverbs.h states the common contract.
 *
 * The devices that one lbv_device_create() makes are an engine. They share the workers, control,
 * the clock and the socket, and any of them stands for all in the calls on those.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <infiniband/verbs.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LBV_DEVICE_NAME "lbv0" /**< The first device, as verbs programs see it. */
#define LBV_PORT 1	       /**< A device's only port. */
#define LBV_MAX_DEVICES 64     /**< The most that one engine plays. */

struct lbv_device;
struct lbv_context;

/** What lbv_worker_run() does when there is no work. */
enum lbv_idle_policy {
	LBV_IDLE_SLEEP, /**< Spin for a few microseconds, then sleep until a provider wakes it. */
	LBV_IDLE_POLL,	/**< Never sleep. For a core of its own. */
};

/** Which NIC the devices look like to programs. */
enum lbv_like {
	LBV_LIKE_NONE, /**< They are lbv0, lbv1 and so on. */
	/**
	 * A ConnectX-5, but for the vendor id and mlx5dv: they are mlx5_0, mlx5_1 and so on, and
	 * have its part id, counter names and errnos, and its limits where those are lower. GIDs 0
	 * and 1 are link-local. Each of the usual GIDs follows twice, as RoCE v1 and as v2.
	 */
	LBV_LIKE_MLX5,
};

/** Zero selects the default of each field, present and future. */
struct lbv_device_config {
	unsigned int workers;	   /**< 1 to 32. Default 1. */
	enum lbv_idle_policy idle; /**< Default LBV_IDLE_SLEEP. */
	enum ibv_mtu mtu;	   /**< The port's active MTU. Default 4096. */
	union ibv_gid gid; /**< The first device's address. Default 127.0.0.1, IPv4-mapped. */
	/** A clock in nanoseconds that never goes back. Default CLOCK_MONOTONIC. */
	uint64_t (*clock)(void *arg);
	void *clock_arg; /**< What the clock is called with, on any thread. */
	/** The index at which every ring starts. Tests set it just below 2^32. */
	uint32_t first_ring_index;
	uint64_t : 0; /* Later fields stay out of the padding of release 0.1. */
	/**
	 * 1 to LBV_MAX_DEVICES. Default 1. Device K, other than the first, has the GIDs
	 * 127.0.0.(K+1) and fd6c:6276::(K+1); all other local addresses are the first's. Each has
	 * an equal share of the limits that lbv_query_device() gives for a single one.
	 */
	unsigned int devices;
	enum lbv_like like; /**< Default LBV_LIKE_NONE. */
};

/** Why this thread's last failing call failed. Valid until its next call. */
const char *lbv_last_error(void);

/** The library's version, as "major.minor.patch". */
const char *lbv_version(void);

int lbv_device_create_sized(const struct lbv_device_config *config, struct lbv_device **device,
			    size_t size);
/**
 * Create an engine, and give its first device. @p config may be NULL. Nothing runs until workers
 * are stepped or run. DPDK's telemetry answers for it under /lbverbs, on threads of its own, so
 * destroy it before rte_eal_cleanup().
 */
static inline int
lbv_device_create(const struct lbv_device_config *config, struct lbv_device **device)
{
	return lbv_device_create_sized(config, device, sizeof(*config));
}

/**
 * Destroy an engine's devices with all their contexts. No worker or control turn may be running.
 */
void lbv_device_destroy(struct lbv_device *device);

/** The device at @p index of the engine that has @p device, or NULL beyond its last. */
struct lbv_device *lbv_device_at(const struct lbv_device *device, unsigned int index);

/** Such as "lbv0" or "mlx5_1", as verbs programs see it. It lasts as long as the device. */
const char *lbv_device_name(const struct lbv_device *device);

/** The configuration in force, with the defaults filled in, and the device's own address. */
const struct lbv_device_config *lbv_device_get_config(const struct lbv_device *device);

/** The device's clock, on which timers run and completions are stamped. */
uint64_t lbv_device_time_ns(const struct lbv_device *device);

/** The limits and capabilities, as from ibv_query_device_ex(3). */
void lbv_query_device(const struct lbv_device *device, struct ibv_device_attr_ex *attr);

/** As ibv_query_port(3). -EINVAL unless @p port is LBV_PORT. */
int lbv_query_port(struct lbv_device *device, uint8_t port, struct ibv_port_attr *attr);

/**
 * Read a GID. -EINVAL beyond the table; -ENODATA for an empty slot. The device's address comes
 * first, then its IPv6 loopback address. If the first is a loopback address too, the first device
 * goes on with those that the host had when it was created.
 */
int lbv_query_gid(struct lbv_device *device, uint32_t index, union ibv_gid *gid);

/** Likewise, with its type and net device, as ibv_query_gid_ex(3). Every type acts as RoCE v2. */
int lbv_query_gid_entry(struct lbv_device *device, uint32_t index, struct ibv_gid_entry *entry);

/**
 * Take the port down or up, and raise IBV_EVENT_PORT_ERR or IBV_EVENT_PORT_ACTIVE.
 * While it is down no request reaches any QP, on either path.
 */
void lbv_port_set_up(struct lbv_device *device, bool up);

/**
 * One turn of a worker: it never blocks, and does a bounded amount of work. Only one thread at a
 * time may step or run a given worker. Returns the amount of work done, 0 if there was none.
 */
unsigned int lbv_worker_step(struct lbv_device *device, unsigned int worker);

/** Run a worker under the idle policy until lbv_device_stop(). */
void lbv_worker_run(struct lbv_device *device, unsigned int worker);

/** One turn of control: serve clients, timers and retired objects. Returns the work done. */
unsigned int lbv_control_step(struct lbv_device *device);

/** Run control until lbv_device_stop(), sleeping when there is nothing to do. */
void lbv_control_run(struct lbv_device *device);

/** A descriptor that is readable while lbv_control_step() has work, for the caller's own loop. */
int lbv_control_fd(const struct lbv_device *device);

/** Make every lbv_worker_run() and lbv_control_run(), now or later, return. Signal-safe. */
void lbv_device_stop(struct lbv_device *device);

/**
 * Accept verbs programs on a Unix socket, in control's turns, until the device is destroyed.
 * A missing last directory is created with mode 0700, and a stale socket is replaced.
 * -EADDRINUSE if a live device has the socket.
 */
int lbv_device_listen(struct lbv_device *device, const char *socket_path);

/**
 * Make a listening device give up its socket and call lbv_device_stop() when its last connection
 * closes, or if none has come after @p patience_ms.
 */
void lbv_device_stop_when_unused(struct lbv_device *device, unsigned int patience_ms);

/**
 * Takes a line that lbverbs-ctl has sent, in a control turn, so it must neither block nor step
 * control. @p line is valid during the call. @p socket is the callee's to answer on, then or later,
 * and to close. The answer's format is private to the commands of one release.
 */
typedef void lbv_command_fn(const char *line, int socket, void *arg);

/** Have a listening device give commands to @p take. With NULL, as at first, it refuses them. */
void lbv_device_take_commands(struct lbv_device *device, lbv_command_fn *take, void *arg);

/** The program serialises all posting and polling on the context, which then takes no lock. */
#define LBV_CONTEXT_SINGLE_THREADED (1U << 0)

/** Open a context, which owns objects, for this process's memory. */
int lbv_context_open(struct lbv_device *device, unsigned int flags, struct lbv_context **context);

/** Destroy a context and all that it owns. */
void lbv_context_close(struct lbv_context *context);

/** An asynchronous event. */
struct lbv_async_event {
	enum ibv_event_type type; /**< As in ibv_get_async_event(3). */
	uint64_t cookie;	  /**< That of the QP, CQ or SRQ; 0 for a port event. */
};

/** A descriptor that is readable while the context has an asynchronous event. */
int lbv_context_event_fd(const struct lbv_context *context);

int lbv_context_get_event_sized(struct lbv_context *context, struct lbv_async_event *event,
				size_t size);
/**
 * Take the next asynchronous event; -EAGAIN if there is none. Events need no acknowledgement:
 * destroying an object drops those of its events that were not taken.
 */
static inline int
lbv_context_get_event(struct lbv_context *context, struct lbv_async_event *event)
{
	return lbv_context_get_event_sized(context, event, sizeof(*event));
}

#ifdef __cplusplus
}
#endif

#endif /* LBV_DEVICE_H */

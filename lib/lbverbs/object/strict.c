/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * A process gives the engine a userfaultfd and closes its own copy. The engine registers each
 * region's pages for write protection, but protects none, so no fault ever waits. What it gets are
 * the events: munmap(), brk(), mremap(), mmap() and madvise() return only once control has read
 * theirs. If the engine dies, the kernel lets them go.
 */

#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <linux/userfaultfd.h>

#include <rte_bitops.h>
#include <rte_string_fns.h>

#include "inject.h"
#include "strict.h"

#ifndef UFFD_FEATURE_WP_ASYNC
#define UFFD_FEATURE_WP_ASYNC (1 << 15) /* Linux 6.7. It admits mappings of any file. */
#endif

#define MAX_FINDINGS 256
#define NO_QP UINT32_MAX

struct process {
	struct lbv_watch events;
	struct lbv_engine *engine;
	uint64_t token;
	/* Held from the reading of an event, which lets its thread go on, until it is recorded. */
	struct lbv_lock lock;
	LIST_HEAD(, lbv_region_watch) regions;
	LIST_ENTRY(process) link;
};

struct lbv_region_watch {
	struct process *process;
	const struct lbv_region *region;
	uint64_t run;
	struct lbv_range pages; /* In units of pages. */
	LIST_ENTRY(lbv_region_watch) link;
	uint64_t lost[]; /* A bit for each page. Under the process's lock. */
};

struct finding {
	uint64_t run; /* 0 if the entry is free. */
	uint32_t failed_qp;
	char text[LBV_REASON_SIZE]; /* Empty once the run has printed it. */
};

struct lbv_strict {
	LIST_HEAD(, process) processes;
	struct lbv_lock lock; /* Guards the rest. Comes after a QP's locks. */
	unsigned int next;
	struct finding findings[MAX_FINDINGS];
};

int
lbv_strict_create(struct lbv_engine *engine)
{
	engine->strict = calloc(1, sizeof(*engine->strict));
	return engine->strict != NULL ? 0 : lbv_fail(ENOMEM, "out of memory");
}

void
lbv_strict_destroy(struct lbv_engine *engine)
{
	free(engine->strict);
}

static struct lbv_range
pages_of(struct lbv_range bytes)
{
	const uint64_t size = getpagesize(), first = bytes.addr / size;

	return (struct lbv_range){
		first, bytes.length == 0 ? 0 : (bytes.addr + bytes.length - 1) / size + 1 - first};
}

/* The bits of a watch that stand for some bytes. */
static struct lbv_range
bits_of(const struct lbv_region_watch *watch, struct lbv_range bytes)
{
	const struct lbv_range pages = pages_of(bytes);
	const uint64_t first = RTE_MAX(pages.addr, watch->pages.addr);
	const uint64_t end =
		RTE_MIN(pages.addr + pages.length, watch->pages.addr + watch->pages.length);

	return (struct lbv_range){first - watch->pages.addr, end > first ? end - first : 0};
}

static void
record(struct process *process, const struct uffd_msg *event)
{
	const struct lbv_range bytes = {event->arg.remove.start,
					event->arg.remove.end - event->arg.remove.start};
	struct lbv_region_watch *watch;

	LIST_FOREACH(watch, &process->regions, link) {
		const struct lbv_range bits = bits_of(watch, bytes);

		/* Shared memory keeps the pages that one mapping discards. */
		if (event->event == UFFD_EVENT_REMOVE && watch->region->memory.may_fault)
			continue;
		for (uint64_t bit = bits.addr; bit < bits.addr + bits.length; bit++)
			watch->lost[bit / 64] |= RTE_BIT64(bit % 64);
	}
}

/* One at a time, so that a busy process does not keep control. */
static void
read_event(struct lbv_watch *events)
{
	struct process *process = container_of(events, struct process, events);
	struct uffd_msg event;

	lbv_lock(&process->lock);
	if (read(events->fd, &event, sizeof(event)) == sizeof(event) &&
	    (event.event == UFFD_EVENT_UNMAP || event.event == UFFD_EVENT_REMOVE))
		record(process, &event);
	lbv_unlock(&process->lock);
}

static bool
ask_for_events(int fd, uint64_t more)
{
	struct uffdio_api api = {UFFD_API,
				 UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | more};

	return ioctl(fd, UFFDIO_API, &api) == 0;
}

/* Closing the descriptor unregisters all of the process's pages. */
static void
release_if_unused(struct process *process)
{
	if (!LIST_EMPTY(&process->regions))
		return;
	lbv_control_close(&process->engine->control, &process->events);
	LIST_REMOVE(process, link);
	process->engine->nb_strict_processes--;
	free(process);
}

static int
find_process(struct lbv_engine *engine, uint64_t token, int fd, struct process **result)
{
	struct process *process;

	LIST_FOREACH(*result, &engine->strict->processes, link)
		if ((*result)->token == token)
			return 0;
	if (fd < 0)
		return lbv_fail(ENODATA, "the process has given no userfaultfd");
	if ((!ask_for_events(fd, UFFD_FEATURE_WP_ASYNC) && !ask_for_events(fd, 0)) ||
	    fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
		return lbv_fail(EOPNOTSUPP, "userfaultfd reports no events: %s", strerror(errno));
	process = calloc(1, sizeof(*process));
	if (process == NULL)
		return lbv_fail(ENOMEM, "the device is out of memory");
	*process = (struct process){{fcntl(fd, F_DUPFD_CLOEXEC, 0), read_event}, engine, token};
	LIST_INSERT_HEAD(&engine->strict->processes, process, link);
	engine->nb_strict_processes++;
	if (process->events.fd < 0 ||
	    lbv_control_watch(&engine->control, &process->events, EPOLLIN) < 0) {
		release_if_unused(process);
		return lbv_fail(EMFILE, "the device is out of descriptors");
	}
	*result = process;
	return 0;
}

static int
register_pages(const struct process *process, struct lbv_range pages)
{
	const uint64_t size = getpagesize();
	struct uffdio_register area = {{pages.addr * size, pages.length * size},
				       UFFDIO_REGISTER_MODE_WP};
	struct uffdio_writeprotect probe = {{area.range.start, size},
					    UFFDIO_WRITEPROTECT_MODE_DONTWAKE};

	if (ioctl(process->events.fd, UFFDIO_REGISTER, &area) < 0)
		return lbv_fail(EOPNOTSUPP, "userfaultfd does not take its pages: %s",
				strerror(errno));
	/* An event that is still to come may be about an earlier mapping at these addresses. */
	if (ioctl(process->events.fd, UFFDIO_WRITEPROTECT, &probe) < 0 && errno == EAGAIN)
		return lbv_fail(EAGAIN, "the process is unmapping memory");
	return 0;
}

static int
add_watch(struct process *process, struct lbv_region *region, uint64_t run)
{
	const struct lbv_range pages =
		pages_of((struct lbv_range){region->addr, region->mkey.length});
	struct lbv_region_watch *watch;
	int ret = register_pages(process, pages);

	if (ret < 0)
		return ret;
	watch = calloc(1, sizeof(*watch) + (pages.length / 64 + 1) * sizeof(uint64_t));
	if (watch == NULL)
		return lbv_fail(ENOMEM, "the device is out of memory");
	*watch = (struct lbv_region_watch){process, region, run, pages};
	LIST_INSERT_HEAD(&process->regions, watch, link);
	__atomic_store_n(&region->watch, watch, __ATOMIC_RELEASE);
	return 0;
}

int
lbv_mr_watch(struct lbv_mr *mr, const struct lbv_watch_request *request, int fd)
{
	struct lbv_region *region = mr->region;
	struct lbv_context *context = mr->object.context;
	struct lbv_engine *engine = context->object.device->engine;
	const bool was_watching = context->is_strict && engine->nb_strict_processes != 0;
	struct process *process;
	int ret;

	if (region->watch != NULL || request->run == 0)
		return lbv_fail(EINVAL, "the region is watched already, or no run is named");
	ret = find_process(engine, request->process, fd, &process);
	if (ret < 0)
		return ret;
	ret = add_watch(process, region, request->run);
	release_if_unused(process);
	if (ret == 0 && !was_watching) {
		context->is_strict = true;
		lbv_qps_choose_routes(engine);
	}
	return ret;
}

void
lbv_region_unwatch(struct lbv_region *region)
{
	struct lbv_region_watch *watch = region->watch;

	if (watch == NULL)
		return;
	LIST_REMOVE(watch, link);
	release_if_unused(watch->process);
	free(watch);
}

bool
lbv_region_is_stale(const struct lbv_region *region, struct lbv_range range, uint64_t *run)
{
	const struct lbv_region_watch *watch = __atomic_load_n(&region->watch, __ATOMIC_ACQUIRE);
	struct lbv_range bits;
	bool is_stale = false;

	if (watch == NULL)
		return false;
	bits = bits_of(watch, range);
	lbv_lock(&watch->process->lock);
	for (uint64_t bit = bits.addr; bit < bits.addr + bits.length && !is_stale; bit++)
		is_stale = (watch->lost[bit / 64] & RTE_BIT64(bit % 64)) != 0;
	lbv_unlock(&watch->process->lock);
	*run = watch->run;
	return is_stale;
}

void
lbv_finding_add(struct lbv_engine *engine, uint64_t run, uint32_t failed_qp, const char *text)
{
	struct lbv_strict *strict = engine->strict;
	bool is_news = true;

	/* A run needs one entry for its status, and a QP one until its program has taken it. */
	lbv_lock(&strict->lock);
	for (unsigned int i = 0; i < MAX_FINDINGS && is_news; i++) {
		const struct finding *finding = &strict->findings[i];

		is_news = finding->run != run ||
			  (text != NULL &&
			   (finding->failed_qp != failed_qp || finding->text[0] == '\0'));
	}
	if (is_news) {
		struct finding *finding = &strict->findings[strict->next++ % MAX_FINDINGS];

		*finding = (struct finding){run, text != NULL ? failed_qp : NO_QP};
		rte_strlcpy(finding->text, text ?: "", sizeof(finding->text));
	}
	lbv_unlock(&strict->lock);
}

void
lbv_finding_take(struct lbv_engine *engine, uint64_t run, uint32_t failed_qp,
		 struct lbv_testing_reply *reply)
{
	struct lbv_strict *strict = engine->strict;

	lbv_lock(&strict->lock);
	for (unsigned int i = 0; i < MAX_FINDINGS && !reply->found; i++) {
		struct finding *finding = &strict->findings[i];

		if (finding->run == 0 || finding->failed_qp != failed_qp || failed_qp == NO_QP)
			continue;
		reply->found = true;
		memcpy(reply->text, finding->text, sizeof(reply->text));
		finding->failed_qp = NO_QP;
		if (finding->run == run)
			finding->text[0] = '\0';
	}
	lbv_unlock(&strict->lock);
}

void
lbv_finding_collect(struct lbv_engine *engine, uint64_t run, struct lbv_testing_reply *reply)
{
	struct lbv_strict *strict = engine->strict;

	lbv_lock(&strict->lock);
	for (unsigned int i = 0; i < MAX_FINDINGS && !reply->found; i++) {
		struct finding *finding = &strict->findings[i];

		if (finding->run != run || run == 0)
			continue;
		reply->found = true;
		memcpy(reply->text, finding->text, sizeof(reply->text));
		finding->run = 0;
	}
	lbv_unlock(&strict->lock);
}

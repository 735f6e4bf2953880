/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The checks of --strict on regions and CQs. */

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>

#include <abi/range.h>
#include <ibverbs/memory/freeze.h>

#include "strict.h"

#define KIB 1024

struct region {
	struct lbv_strict_key key;
	struct lbv_extent bytes;
	uint64_t iova;
	size_t pinned;
};

pthread_mutex_t lbv_strict_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

/* Under the lock. */
static struct {
	void *regions;
	uint64_t token; /* 0 until it is needed. */
	size_t pinned;
	bool warned_of_limit;
} process;

/* What the parent has registered counts against the parent's limit. */
static void
after_fork_in_child(void)
{
	lbv_strict_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	memset(&process, 0, sizeof(process));
}

RTE_INIT(watch_fork)
{
	pthread_atfork(NULL, NULL, after_fork_in_child);
}

int
lbv_strict_compare(const void *one, const void *other)
{
	const struct lbv_strict_key *a = one, *b = other;

	if (a->client != b->client)
		return (uintptr_t)a->client < (uintptr_t)b->client ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

void *
lbv_strict_find(void *const *tree, const struct lbv_client *client, uint32_t number)
{
	void **node = tfind(&(struct lbv_strict_key){client, number}, tree, lbv_strict_compare);

	return node != NULL ? *node : NULL;
}

void
lbv_strict_report(uint32_t qp_num, uint64_t wr_id, const char *format, ...)
{
	const int saved_errno = errno;
	char text[LBV_REASON_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	lbv_say("strict: QP %u wr_id %" PRIu64 ": %s", qp_num, wr_id, text);
	lbv_ask_engine((struct lbv_testing_request){LBV_TESTING_FOUND}, NULL, NULL);
	errno = saved_errno;
}

/* Linux charges each region for all of its pages, even those that another has too. */
static void
check_limit(const struct ibv_mr *mr)
{
	struct rlimit limit;

	if (process.warned_of_limit || getrlimit(RLIMIT_MEMLOCK, &limit) < 0 ||
	    process.pinned <= limit.rlim_cur)
		return;
	process.warned_of_limit = true;
	lbv_say("strict: warning: with the %zu bytes at %p, %zu KiB are registered, but ulimit -l "
		"is %" PRIu64 "; on hardware that needs a higher limit, or CAP_IPC_LOCK",
		mr->length, mr->addr, process.pinned / KIB, (uint64_t)limit.rlim_cur / KIB);
}

/* Returns NULL, or why the engine cannot watch the region. */
static const char *
have_watched(struct lbv_client *client, const struct ibv_mr *mr, uint64_t token,
	     struct lbv_reply *reply)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_WATCH_MR, mr->handle);
	struct lbv_message_fds sent = {0};
	LBV_UNCANCELLABLE;
	int ret;

	request.watch = (struct lbv_watch_request){lbv_strict_run, token};
	snprintf(reply->reason, sizeof(reply->reason), "the device is gone");
	while ((ret = lbv_client_call_fds(client, &request, &sent, reply, NULL)) == -EAGAIN ||
	       (ret == -ENODATA && sent.count == 0)) {
		lbv_message_fds_close(&sent);
		if (ret == -EAGAIN) {
			sched_yield();
			continue;
		}
		sent = (struct lbv_message_fds){1, {lbv_userfaultfd_open()}};
		if (sent.fd[0] < 0)
			return "userfaultfd(2) is refused; allow it in the seccomp profile";
	}
	lbv_message_fds_close(&sent);
	return ret < 0 ? reply->reason : NULL;
}

/* Returns the process's token. */
static uint64_t
remember(struct lbv_client *client, const struct ibv_mr *mr, uint64_t iova, bool pins)
{
	const struct lbv_extent bytes = {(uintptr_t)mr->addr, (uintptr_t)mr->addr + mr->length};
	struct region *region = malloc(sizeof(*region));
	LBV_LOCKED(&lbv_strict_lock);

	if (process.token == 0 && getrandom(&process.token, sizeof(process.token), 0) < 0)
		process.token = getpid();
	if (region == NULL)
		return process.token;
	*region = (struct region){{client, mr->lkey},
				  bytes,
				  iova,
				  pins ? lbv_extent_size(lbv_extent_touched_pages(bytes)) : 0};
	if (tsearch(region, &process.regions, lbv_strict_compare) == NULL) {
		free(region);
		return process.token;
	}
	process.pinned += region->pinned;
	check_limit(mr);
	return process.token;
}

void
lbv_strict_add_region(struct lbv_client *client, const struct ibv_mr *mr, uint64_t iova,
		      unsigned int access)
{
	static bool has_warned; /* Any thread; relaxed. */
	const bool pins = (access & IBV_ACCESS_ON_DEMAND) == 0 && mr->length != 0;
	const int saved_errno = errno;
	struct lbv_reply reply;
	const char *obstacle;
	uint64_t token;

	if (lbv_strict_run == 0)
		return;
	lbv_strict_remove_region(client, mr->lkey);
	token = remember(client, mr, (access & IBV_ACCESS_ZERO_BASED) != 0 ? 0 : iova, pins);
	obstacle = pins ? have_watched(client, mr, token, &reply) : NULL;
	if (obstacle != NULL && !__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED))
		lbv_say("--strict will not notice if the region of %zu bytes at %p is unmapped: %s",
			mr->length, mr->addr, obstacle);
	errno = saved_errno;
}

void
lbv_strict_remove_region(struct lbv_client *client, uint32_t lkey)
{
	struct region *region;

	if (lbv_strict_run == 0)
		return;
	LBV_LOCKED(&lbv_strict_lock);
	region = lbv_strict_find(&process.regions, client, lkey);
	if (region == NULL)
		return;
	process.pinned -= region->pinned;
	tdelete(region, &process.regions, lbv_strict_compare);
	free(region);
}

struct lbv_extent
lbv_strict_locate(const struct lbv_client *client, const struct ibv_sge *sge)
{
	const struct region *region = lbv_strict_find(&process.regions, client, sge->lkey);
	uintptr_t start;

	if (region == NULL ||
	    !lbv_range_covers(region->iova, lbv_extent_size(region->bytes), sge->addr, sge->length))
		return (struct lbv_extent){0};
	start = region->bytes.start + (sge->addr - region->iova);
	return (struct lbv_extent){start, start + sge->length};
}

void
lbv_strict_size_cq(struct lbv_user_cq *cq, int entries)
{
	if (lbv_strict_run == 0 || __atomic_load_n(&cq->may_overrun, __ATOMIC_RELAXED))
		return;
	if (cq->verbs.cqe == entries && entries < LBV_MAX_CQE)
		ibv_resize_cq(&cq->verbs, entries + 1);
	cq->verbs.cqe = entries;
}

void
lbv_strict_check_cq(struct ibv_cq *verbs)
{
	struct lbv_user_cq *cq = verbs != NULL ? LBV_USER(cq, verbs) : NULL;
	struct ibv_wc excess;
	uint32_t unpolled;

	if (lbv_strict_run == 0 || cq == NULL || cq->object.client->inherited ||
	    __atomic_load_n(&cq->may_overrun, __ATOMIC_RELAXED) ||
	    lbv_provider_cq_is_empty(&cq->queue))
		return;
	unpolled = lbv_provider_peek(&cq->queue, verbs->cqe, &excess);
	if (unpolled > (uint32_t)verbs->cqe &&
	    !__atomic_exchange_n(&cq->may_overrun, true, __ATOMIC_RELAXED))
		lbv_strict_report(
			excess.qp_num, excess.wr_id,
			"CQ overrun: %u completions are unpolled, but the CQ was asked to "
			"hold %d; poll it sooner or make it larger",
			unpolled, verbs->cqe);
}

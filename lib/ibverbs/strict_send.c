/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * The checks of --strict on a send queue. A request is unfinished until the program can know
 * better, however soon the device has carried it out, so that no finding depends on timing.
 */

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

#include <ipc/random.h>

#include "strict.h"

#define WORDS_PER_READ 2048

enum finding {
	SOURCE_CHANGED = 1 << 0,
	FENCE_MISSING = 1 << 1,
	TOO_MANY_READS = 1 << 2,
};

struct request {
	TAILQ_ENTRY(request) link;
	uint32_t position;
	uint64_t wr_id;
	enum ibv_wr_opcode opcode;
	bool is_fenced;
	bool has_checksum;
	uint64_t checksum;
	int nb_pieces;
	struct piece {
		struct ibv_sge sge;
		struct lbv_extent bytes;
	} pieces[];
};

struct sender {
	struct lbv_strict_key key;
	struct lbv_user_qp *qp;
	TAILQ_HEAD(requests, request) unfinished; /* Oldest first. */
	uint32_t nb_reads;			  /* Among them; atomics too. */
	uint32_t nb_checksums;
	unsigned int reported; /* Each enum finding comes once. */
	bool knows_depths;
	uint32_t own_depth, peer_depth, peer_qp_num;
};

/* Under lbv_strict_lock. */
static void *senders;

static bool
is_read(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_READ || opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
	       opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static bool
is_new(struct sender *sender, enum finding finding)
{
	const bool was_reported = (sender->reported & finding) != 0;

	sender->reported |= finding;
	return !was_reported;
}

/* By system call, as the memory may be gone. */
static bool
add_to_checksum(struct lbv_extent bytes, uint64_t *checksum)
{
	uint64_t words[WORDS_PER_READ];

	for (size_t size; (size = RTE_MIN(lbv_extent_size(bytes), sizeof(words))) != 0;
	     bytes.start += size) {
		const size_t count = RTE_ALIGN_CEIL(size, sizeof(*words)) / sizeof(*words);

		words[count - 1] = 0;
		if (process_vm_readv(gettid(), &(struct iovec){words, size}, 1,
				     &(struct iovec){(void *)bytes.start, size}, 1,
				     0) != (ssize_t)size)
			return false;
		for (size_t i = 0; i < count; i++) {
			uint64_t state = *checksum ^ words[i];

			*checksum = next_random(&state);
		}
	}
	return true;
}

/* Returns false unless all of the source is still registered and mapped. */
static bool
take_checksum(const struct sender *sender, const struct request *request, uint64_t *checksum)
{
	const int saved_errno = errno;
	bool is_whole = true;

	*checksum = 0;
	for (int i = 0; i < request->nb_pieces && is_whole; i++) {
		const struct ibv_sge *sge = &request->pieces[i].sge;
		const struct lbv_extent bytes = lbv_strict_locate(sender->key.client, sge);

		is_whole =
			lbv_extent_size(bytes) == sge->length && add_to_checksum(bytes, checksum);
	}
	errno = saved_errno;
	return is_whole;
}

/* From now on the source may change. */
static void
release_source(struct sender *sender, struct request *request, bool checks)
{
	uint64_t checksum, length = 0;

	if (!request->has_checksum)
		return;
	request->has_checksum = false;
	sender->nb_checksums--;
	if (!checks || !take_checksum(sender, request, &checksum) ||
	    checksum == request->checksum || !is_new(sender, SOURCE_CHANGED))
		return;
	for (int i = 0; i < request->nb_pieces; i++)
		length += request->pieces[i].sge.length;
	lbv_strict_report(sender->key.number, request->wr_id,
			  "source changed: the %" PRIu64 " bytes at %#" PRIx64
			  " of this %s changed between its post and its completion; wait for that, "
			  "or post it inline",
			  length, request->pieces[0].sge.addr, lbv_opcode_name(request->opcode));
}

/* Finish the requests among the @p count positions before @p end. */
static void
finish(struct sender *sender, uint32_t end, uint32_t count, bool checks)
{
	struct request *request = TAILQ_FIRST(&sender->unfinished), *next;

	for (; request != NULL && (int32_t)(end - request->position) > 0; request = next) {
		next = TAILQ_NEXT(request, link);
		if (end - request->position > count)
			continue;
		release_source(sender, request, checks);
		sender->nb_reads -= is_read(request->opcode);
		TAILQ_REMOVE(&sender->unfinished, request, link);
		free(request);
	}
}

/* The first bytes that two requests have in common. */
static struct lbv_extent
overlap_of(const struct request *a, const struct request *b)
{
	struct lbv_extent common = {0};

	for (int i = 0; i < a->nb_pieces; i++)
		for (int j = 0; j < b->nb_pieces && lbv_extent_size(common) == 0; j++)
			common = lbv_extent_overlap(a->pieces[i].bytes, b->pieces[j].bytes);
	return common;
}

/* Returns whether an unfinished read fills some of the source. A fence waits for all before it. */
static bool
check_fence(struct sender *sender, const struct request *request)
{
	bool is_fenced = request->is_fenced;

	for (const struct request *earlier = TAILQ_LAST(&sender->unfinished, requests);
	     earlier != NULL && sender->nb_reads != 0;
	     earlier = TAILQ_PREV(earlier, requests, link)) {
		const struct lbv_extent common = overlap_of(request, earlier);

		if (!is_read(earlier->opcode) || lbv_extent_size(common) == 0) {
			is_fenced |= earlier->is_fenced;
			continue;
		}
		if (!is_fenced && is_new(sender, FENCE_MISSING))
			lbv_strict_report(sender->key.number, request->wr_id,
					  "missing fence: this %s takes %zu bytes at %#" PRIxPTR
					  " that the unfinished %s with wr_id %" PRIu64
					  " fills; set IBV_SEND_FENCE, or wait for its completion",
					  lbv_opcode_name(request->opcode), lbv_extent_size(common),
					  common.start, lbv_opcode_name(earlier->opcode),
					  earlier->wr_id);
		return true;
	}
	return false;
}

/* A peer on another host keeps its depth to itself. One that is not ready yet is asked again. */
static void
learn_depths(struct sender *sender)
{
	struct lbv_testing_reply reply;

	lbv_ask_engine(
		(struct lbv_testing_request){LBV_TESTING_DEPTHS, .qp_num = sender->key.number},
		sender->qp->verbs.context, &reply);
	sender->knows_depths = reply.found;
	sender->own_depth = reply.max_rd_atomic;
	sender->peer_depth = reply.peer_max_dest_rd_atomic;
	sender->peer_qp_num = reply.peer_qp_num;
}

/* The read is the last of the unfinished. */
static void
check_depth(struct sender *sender, const struct request *read)
{
	uint32_t in_flight = 0;

	if (!sender->knows_depths)
		learn_depths(sender);
	if (sender->peer_qp_num == 0 || RTE_MAX(sender->own_depth, 1U) <= sender->peer_depth)
		return;
	for (const struct request *request = read;
	     request != NULL && in_flight <= sender->peer_depth;
	     request = request->is_fenced ? NULL : TAILQ_PREV(request, requests, link))
		in_flight += is_read(request->opcode);
	if (in_flight > sender->peer_depth && is_new(sender, TOO_MANY_READS))
		lbv_strict_report(
			sender->key.number, read->wr_id,
			"too many reads: %u reads and atomics are in flight, but QP %u has "
			"max_dest_rd_atomic %u; lower max_rd_atomic from %u to that",
			in_flight, sender->peer_qp_num, sender->peer_depth, sender->own_depth);
}

/* A read comes after the requests before it, so it may fill their sources. */
static void
admit_read(struct sender *sender, const struct request *read)
{
	for (struct request *earlier = TAILQ_FIRST(&sender->unfinished);
	     earlier != read && sender->nb_checksums != 0; earlier = TAILQ_NEXT(earlier, link))
		if (lbv_extent_size(overlap_of(read, earlier)) != 0)
			release_source(sender, earlier, true);
	sender->nb_reads++;
	check_depth(sender, read);
}

static struct sender *
sender_of(struct lbv_user_qp *qp)
{
	struct sender *sender = lbv_strict_find(&senders, qp->object.client, qp->verbs.qp_num);

	if (sender != NULL || (sender = malloc(sizeof(*sender))) == NULL)
		return sender;
	*sender = (struct sender){{qp->object.client, qp->verbs.qp_num}, qp};
	TAILQ_INIT(&sender->unfinished);
	if (tsearch(sender, &senders, lbv_strict_compare) != NULL)
		return sender;
	free(sender);
	return NULL;
}

static struct request *
describe(const struct lbv_user_qp *qp, const struct ibv_send_wr *wr)
{
	const int count = lbv_opcode_is_local(wr->opcode) ? 0 : wr->num_sge;
	struct request *request = malloc(sizeof(*request) + count * sizeof(struct piece));

	if (request == NULL)
		return NULL;
	*request = (struct request){.position = lbv_work_ring_next(&qp->queues.send.work) - 1,
				    .wr_id = wr->wr_id,
				    .opcode = wr->opcode,
				    .is_fenced = (wr->send_flags & IBV_SEND_FENCE) != 0,
				    .nb_pieces = count};
	for (int i = 0; i < count; i++) {
		const struct ibv_sge *sge = &wr->sg_list[i];

		request->pieces[i] = (struct piece){*sge, {sge->addr, sge->addr + sge->length}};
		if ((wr->send_flags & IBV_SEND_INLINE) == 0)
			request->pieces[i].bytes = lbv_strict_locate(qp->object.client, sge);
	}
	return request;
}

void
lbv_strict_posted(struct lbv_user_qp *qp, const struct ibv_send_wr *wr)
{
	struct request *request;
	struct sender *sender;

	if (lbv_strict_run == 0)
		return;
	LBV_LOCKED(&lbv_strict_lock);
	sender = sender_of(qp);
	request = sender != NULL ? describe(qp, wr) : NULL;
	if (request == NULL)
		return;
	if (!is_read(wr->opcode) && !check_fence(sender, request) &&
	    (wr->send_flags & IBV_SEND_INLINE) == 0 && (sender->reported & SOURCE_CHANGED) == 0)
		request->has_checksum = take_checksum(sender, request, &request->checksum);
	sender->nb_checksums += request->has_checksum;
	TAILQ_INSERT_TAIL(&sender->unfinished, request, link);
	if (is_read(wr->opcode))
		admit_read(sender, request);
}

void
lbv_strict_aborted(struct lbv_user_qp *qp)
{
	const uint32_t end = lbv_work_ring_next(&qp->queues.send.work);
	struct sender *sender;

	if (lbv_strict_run == 0)
		return;
	LBV_LOCKED(&lbv_strict_lock);
	sender = lbv_strict_find(&senders, qp->object.client, qp->verbs.qp_num);
	if (sender != NULL)
		finish(sender, end, end - qp->queues.send.published, false);
}

/* The engine finds a stale region, and fails the request for it. */
static void
report_engines_finding(const struct lbv_user_cq *cq, const struct ibv_wc *wc)
{
	struct lbv_testing_reply reply;

	lbv_ask_engine((struct lbv_testing_request){LBV_TESTING_TAKE, .qp_num = wc->qp_num},
		       cq->verbs.context, &reply);
	if (reply.found)
		lbv_strict_report(wc->qp_num, wc->wr_id, "%.*s", (int)sizeof(reply.text),
				  reply.text);
}

void
lbv_strict_completed(struct lbv_user_cq *cq, const struct ibv_wc *wc)
{
	const struct lbv_work_queue *queue;
	struct sender *sender;
	uint32_t end;

	if (lbv_strict_run == 0)
		return;
	if (wc->status != IBV_WC_SUCCESS && wc->status != IBV_WC_WR_FLUSH_ERR)
		report_engines_finding(cq, wc);
	LBV_LOCKED(&lbv_strict_lock);
	sender = lbv_strict_find(&senders, cq->object.client, wc->qp_num);
	if (sender == NULL)
		return;
	queue = &sender->qp->queues.send;
	/* A message from the peer may be its answer to all that the device has sent. */
	end = (wc->opcode & IBV_WC_RECV) != 0 ? lbv_ring_released(&queue->ring)
					      : lbv_work_ring_oldest(&queue->work);
	finish(sender, end, UINT32_MAX, true);
}

void
lbv_strict_forget_qp(struct lbv_user_qp *qp)
{
	struct sender *sender;

	if (lbv_strict_run == 0 || qp->object.client->inherited)
		return;
	lbv_strict_check_cq(qp->verbs.send_cq);
	lbv_strict_check_cq(qp->verbs.recv_cq);
	LBV_LOCKED(&lbv_strict_lock);
	sender = lbv_strict_find(&senders, qp->object.client, qp->verbs.qp_num);
	if (sender == NULL)
		return;
	finish(sender, lbv_work_ring_next(&qp->queues.send.work), UINT32_MAX, false);
	tdelete(sender, &senders, lbv_strict_compare);
	free(sender);
}

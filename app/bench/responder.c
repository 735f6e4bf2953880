/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <endian.h>
#include <errno.h>
#include <stdlib.h>

#include <rte_branch_prediction.h>
#include <rte_common.h>
#include <rte_debug.h>

#include "log.h"
#include "responder.h"
#include "verify.h"

#define POLL_BURST 64
/* A message that this many have overtaken is taken for a duplicate. */
#define WINDOW 64
/* A number that seems further back than this is ahead, after a long loss. */
#define FURTHEST_BACK (1U << 20)

/* A receive's wr_id has the QP whose memory it is, and above that its buffer, if it is pooled. */
#define WR_ID(owner, buffer) ((uint64_t)(buffer) << 32 | (owner))
#define OWNER(wr_id) ((uint32_t)(wr_id))
#define BUFFER(wr_id) ((uint32_t)((wr_id) >> 32))

struct inflow {
	uint32_t owed; /* Receives that were used and are not yet replaced. */
	uint32_t slot; /* Of the next receive to be posted. */
	uint32_t send; /* Which of a mix's sends that is. */
	uint64_t next; /* The number after that of the latest message. */
	uint64_t seen; /* Bit n says that message next - 1 - n has come. */
};

struct receive {
	struct ibv_recv_wr wr;
	struct ibv_sge sge;
};

struct qp_index {
	uint32_t qp_num;
	uint32_t index;
};

static int
compare_qps(const void *a, const void *b)
{
	return (int)((const struct qp_index *)a)->qp_num -
	       (int)((const struct qp_index *)b)->qp_num;
}

static void
build_chain(struct responder *responder)
{
	const struct load *load = responder->endpoint.load;
	const struct mix_kind longest = {LOAD_SEND, load->size + load_header_bytes(load)};

	for (unsigned int i = 0; i < load->receive_batch; i++) {
		struct receive *receive = &responder->chain[i];

		receive->sge.length = longest.size;
		receive->sge.lkey = responder->endpoint.lkey;
		receive->wr.num_sge = (int)load_pieces(load, &longest);
		receive->wr.sg_list = receive->wr.num_sge == 1
					      ? &receive->sge
					      : &responder->pieces[(size_t)i * load->sge];
		receive->wr.next = i + 1 < load->receive_batch ? &receive[1].wr : NULL;
	}
}

int
responder_open(struct responder *responder, const struct placement *placement,
	       const struct load *load, const struct endpoint *host)
{
	*responder = (struct responder){
		.inflows = calloc(load->qps, sizeof(*responder->inflows)),
		.chain = calloc(load->receive_batch, sizeof(*responder->chain)),
		.pieces = calloc(load->receive_batch, load->sge * sizeof(*responder->pieces)),
		.by_number = calloc(load->qps, sizeof(*responder->by_number)),
		.inspects = load->verify || load->numbered,
	};
	if (responder->inflows == NULL || responder->chain == NULL || responder->pieces == NULL ||
	    responder->by_number == NULL)
		return log_error(ENOMEM, "out of memory");
	if (endpoint_open(&responder->endpoint, placement, load, LOAD_RESPONDER, host) < 0)
		return -EIO;
	build_chain(responder);
	for (unsigned int qp = 0; qp < load->qps; qp++) {
		responder->inflows[qp].slot = load->mix.sends[0] % load->slots[LOAD_RESPONDER];
		responder->by_number[qp] =
			(struct qp_index){lbv_qp_num(responder->endpoint.links[qp].qp), qp};
	}
	qsort(responder->by_number, load->qps, sizeof(*responder->by_number), compare_qps);
	if (load->verify)
		verify_prime(&responder->endpoint);
	return 0;
}

void
responder_close(struct responder *responder)
{
	endpoint_close(&responder->endpoint);
	free(responder->inflows);
	free(responder->chain);
	free(responder->pieces);
	free(responder->by_number);
}

/* Each receive takes the slot of its message, so it passes over those of a mix's other requests. */
static uint32_t
take_slot(const struct load *load, struct inflow *inflow)
{
	const uint32_t slots = load->slots[LOAD_RESPONDER], slot = inflow->slot;
	const struct mix *mix = &load->mix;
	uint32_t step = 1;

	if (load_is_mixed(load) && !load_announces(load, LOAD_WRITE)) {
		step = mix_message_of_send(mix, inflow->send + 1) - mix->sends[inflow->send];
		inflow->send = (inflow->send + 1) % mix->nb_sends;
	}
	inflow->slot = slot + step < slots ? slot + step : (slot + step) % slots;
	return slot;
}

static void
split(struct receive *chain, uint32_t count)
{
	for (uint32_t i = 0; i < count && chain->wr.num_sge > 1; i++)
		endpoint_split(chain[i].sge, chain[i].wr.num_sge, chain[i].wr.sg_list);
}

static inline int
post(struct responder *responder, unsigned int qp, struct receive *chain)
{
	const struct endpoint *endpoint = &responder->endpoint;
	int ret = endpoint->srq == NULL ? lbv_post_recv(endpoint->links[qp].qp, &chain->wr, NULL)
					: lbv_post_srq_recv(endpoint->srq, &chain->wr, NULL);

	return likely(ret == 0) ? 0 : log_error(EIO, "cannot post a receive: %s", lbv_last_error());
}

static int
post_receives(struct responder *responder, unsigned int qp, uint32_t count)
{
	const struct load *load = responder->endpoint.load;
	struct receive *chain = &responder->chain[load->receive_batch - count];
	struct inflow *inflow = &responder->inflows[qp];

	if (responder->aimed != inflow) {
		const uintptr_t area = (uintptr_t)responder->endpoint.links[qp].area;

		for (uint32_t i = 0; i < count; i++) {
			chain[i].wr.wr_id = WR_ID(qp, 0);
			chain[i].sge.addr = area + (uint64_t)take_slot(load, inflow) * load->stride;
		}
		split(chain, count);
		responder->aimed = load->slots[LOAD_RESPONDER] == 1 && count == load->receive_batch
					   ? inflow
					   : NULL;
	}
	return post(responder, qp, chain);
}

static char *
pooled_buffer(const struct responder *responder, uint64_t wr_id)
{
	const struct load *load = responder->endpoint.load;

	return responder->endpoint.links[OWNER(wr_id)].area + load_pool_offset(load) +
	       (uint64_t)BUFFER(wr_id) * load->stride;
}

static int
post_pooled(struct responder *responder, unsigned int owner, uint32_t buffer)
{
	struct receive *receive = &responder->chain[responder->endpoint.load->receive_batch - 1];

	receive->wr.wr_id = WR_ID(owner, buffer);
	receive->sge.addr = (uintptr_t)pooled_buffer(responder, receive->wr.wr_id);
	split(receive, 1);
	return post(responder, owner, receive);
}

/* An SRQ's receives complete in any order. So each walks over buffers that no other has. */
static int
replace_pooled(struct responder *responder, uint64_t wr_id)
{
	const struct load *load = responder->endpoint.load;
	const uint32_t next = BUFFER(wr_id) + load->receives;

	return post_pooled(responder, OWNER(wr_id),
			   next < load->slots[LOAD_RESPONDER] ? next : next % load->receives);
}

int
responder_connect(struct responder *responder, json_t *card)
{
	const struct load *load = responder->endpoint.load;
	const uint32_t step = load->pools_receives ? 1 : load->receive_batch;
	int ret = endpoint_connect(&responder->endpoint, card);

	for (unsigned int qp = 0; qp < load->qps; qp++)
		for (uint32_t done = 0; ret == 0 && done < load->receives; done += step)
			ret = load->pools_receives
				      ? post_pooled(responder, qp, done)
				      : post_receives(responder, qp,
						      RTE_MIN(step, load->receives - done));
	return ret;
}

static unsigned int
qp_of(const struct responder *responder, const struct ibv_wc *wc)
{
	const struct qp_index key = {wc->qp_num}, *found;

	if (responder->endpoint.srq == NULL)
		return OWNER(wc->wr_id);
	found = bsearch(&key, responder->by_number, responder->endpoint.load->qps, sizeof(key),
			compare_qps);
	RTE_VERIFY(found != NULL);
	return found->index;
}

/* Find a message's whole number from its low bits. Returns false if it has come before. */
static bool
take_number(struct responder *responder, struct inflow *inflow, uint32_t low, uint64_t *number)
{
	const uint32_t back = (uint32_t)inflow->next - 1 - low;
	const uint64_t advance = (uint64_t)(low - (uint32_t)inflow->next) + 1;

	if (back < FURTHEST_BACK && back < inflow->next) {
		if (back >= WINDOW || (inflow->seen >> back & 1) != 0)
			return false;
		inflow->seen |= UINT64_C(1) << back;
		*number = inflow->next - 1 - back;
		return true;
	}
	inflow->seen = (advance < WINDOW ? inflow->seen << advance : 0) | 1;
	inflow->next += advance;
	responder->passed += advance;
	*number = inflow->next - 1;
	return true;
}

/* On RC each message comes once, and in order. */
static uint64_t
take_next_number(const struct load *load, struct inflow *inflow)
{
	while (!load_announces(load, mix_kind_of(&load->mix, inflow->next)->op))
		inflow->next++;
	return inflow->next++;
}

static __rte_noinline int
inspect(struct responder *responder, const struct ibv_wc *wc)
{
	const struct load *load = responder->endpoint.load;
	const uint32_t header = load_header_bytes(load);
	const unsigned int qp = qp_of(responder, wc);
	struct inflow *inflow = &responder->inflows[qp];
	uint64_t number;

	if (!load->numbered) {
		number = take_next_number(load, inflow);
	} else if (take_number(responder, inflow, be32toh(wc->imm_data), &number)) {
		responder->bytes += wc->byte_len - header;
	} else {
		responder->uncounted++;
		return 0;
	}
	if (!load->verify)
		return 0;
	return verify_received(&responder->endpoint, qp, number,
			       load->pools_receives && wc->opcode == IBV_WC_RECV
				       ? pooled_buffer(responder, wc->wr_id) + header
				       : NULL,
			       wc->byte_len - header);
}

static __rte_cold int
take_failure(struct responder *responder, const struct ibv_wc *wc)
{
	responder->uncounted++;
	if (responder->expects_flushes && wc->status == IBV_WC_WR_FLUSH_ERR)
		return 0;
	endpoint_log_failure(&responder->endpoint, wc);
	return -EIO;
}

static inline int
take_message(struct responder *responder, const struct load *load, const struct ibv_wc *wc)
{
	struct inflow *inflow = &responder->inflows[OWNER(wc->wr_id)];

	if (unlikely(wc->status != IBV_WC_SUCCESS))
		return take_failure(responder, wc);
	if (responder->inspects) {
		if (inspect(responder, wc) < 0)
			return -EBADMSG;
		if (load->pools_receives)
			return replace_pooled(responder, wc->wr_id);
	}
	if (++inflow->owed < load->receive_batch)
		return 0;
	inflow->owed = 0;
	return post_receives(responder, OWNER(wc->wr_id), load->receive_batch);
}

int
responder_step(struct responder *responder)
{
	const struct load *load = responder->endpoint.load;
	/* Enough to empty the CQ of what it held at the start, yet a bound under a fast peer. */
	const int most = (int)(load->qps * load->receives);
	struct ibv_wc wc[POLL_BURST];
	int count, total = 0;

	do {
		count = lbv_cq_poll(responder->endpoint.cq, POLL_BURST, wc);
		for (int i = 0; i < count; i++) {
			int ret = take_message(responder, load, &wc[i]);

			if (unlikely(ret < 0))
				return ret;
		}
		total += count;
	} while (count == POLL_BURST && total < most);
	responder->taken += total;
	return total;
}

void
responder_correct(struct responder *responder, struct run_counts *counts, bool was_cut)
{
	const uint64_t settled = responder_settled(responder);
	uint64_t missing, behind = 0;

	if (responder->endpoint.load->qp_type == LOAD_RC)
		return;
	missing = RTE_MIN(counts->due > settled ? counts->due - settled : 0, counts->messages);
	if (was_cut && counts->due > responder->passed)
		behind = RTE_MIN(missing, counts->due - responder->passed);
	responder->written_off += missing;
	counts->messages -= missing;
	counts->unfinished += behind;
	counts->lost = missing - behind;
	counts->bytes = responder->bytes;
	responder->bytes = 0;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <stdlib.h>

#include <rte_branch_prediction.h>
#include <rte_common.h>

#include "log.h"
#include "responder.h"
#include "verify.h"

#define POLL_BURST 64

struct inflow {
	uint64_t received;
	uint32_t owed; /* Receives that were used and are not yet replaced. */
	uint32_t slot; /* Of the next receive to be posted. */
	uint32_t send; /* Which of a mix's sends that is. */
};

struct receive {
	struct ibv_recv_wr wr;
	struct ibv_sge sge;
};

int
responder_open(struct responder *responder, const struct placement *placement,
	       const struct load *load)
{
	struct receive *chain = calloc(load->receive_batch, sizeof(*chain));

	*responder = (struct responder){
		.inflows = calloc(load->qps, sizeof(*responder->inflows)),
		.chain = chain,
	};
	if (responder->inflows == NULL || chain == NULL)
		return log_error(ENOMEM, "out of memory");
	if (endpoint_open(&responder->endpoint, placement, load, LOAD_RESPONDER) < 0)
		return -EIO;
	for (unsigned int i = 0; i < load->receive_batch; i++) {
		chain[i].sge.length = load->size;
		chain[i].sge.lkey = responder->endpoint.lkey;
		chain[i].wr.sg_list = &chain[i].sge;
		chain[i].wr.num_sge = 1;
		chain[i].wr.next = i + 1 < load->receive_batch ? &chain[i + 1].wr : NULL;
	}
	for (unsigned int qp = 0; qp < load->qps; qp++)
		responder->inflows[qp].slot = load->mix.sends[0] % load->slots[LOAD_RESPONDER];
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
}

/* Each receive takes the slot of its message, so it passes over those of a mix's other requests. */
static uint32_t
take_slot(const struct load *load, struct inflow *inflow)
{
	const uint32_t slots = load->slots[LOAD_RESPONDER], slot = inflow->slot;
	const struct mix *mix = &load->mix;
	uint32_t step = 1;

	if (load_is_mixed(load)) {
		step = mix_message_of_send(mix, inflow->send + 1) - mix->sends[inflow->send];
		inflow->send = (inflow->send + 1) % mix->nb_sends;
	}
	inflow->slot = slot + step < slots ? slot + step : (slot + step) % slots;
	return slot;
}

static int
post_receives(struct responder *responder, unsigned int qp, uint32_t count)
{
	const struct load *load = responder->endpoint.load;
	const struct link *link = &responder->endpoint.links[qp];
	struct receive *chain = &responder->chain[load->receive_batch - count];
	struct inflow *inflow = &responder->inflows[qp];
	uint32_t slots = load->slots[LOAD_RESPONDER];

	if (responder->aimed != inflow) {
		for (uint32_t i = 0; i < count; i++) {
			chain[i].wr.wr_id = qp;
			chain[i].sge.addr = (uintptr_t)link->area +
					    (uint64_t)take_slot(load, inflow) * load->stride;
		}
		responder->aimed = slots == 1 && count == load->receive_batch ? inflow : NULL;
	}
	if (unlikely(lbv_post_recv(link->qp, &chain->wr, NULL) < 0))
		return log_error(EIO, "cannot post a receive: %s", lbv_last_error());
	return 0;
}

int
responder_connect(struct responder *responder, json_t *card)
{
	const struct load *load = responder->endpoint.load;

	if (endpoint_connect(&responder->endpoint, card) < 0)
		return -EIO;
	for (unsigned int qp = 0; qp < load->qps; qp++)
		for (uint32_t done = 0; done < load->receives; done += load->receive_batch)
			if (post_receives(responder, qp,
					  RTE_MIN(load->receive_batch, load->receives - done)) < 0)
				return -EIO;
	return 0;
}

static inline int
take_message(struct responder *responder, const struct load *load, const struct ibv_wc *wc)
{
	struct inflow *inflow = &responder->inflows[wc->wr_id];

	if (unlikely(wc->status != IBV_WC_SUCCESS)) {
		endpoint_log_failure(&responder->endpoint, wc);
		return -EIO;
	}
	if (load->verify &&
	    verify_received(&responder->endpoint, wc->wr_id, inflow->received, wc->byte_len) < 0)
		return -EBADMSG;
	inflow->received++;
	if (++inflow->owed < load->receive_batch)
		return 0;
	inflow->owed = 0;
	return post_receives(responder, wc->wr_id, load->receive_batch);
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
	return total;
}

uint64_t
responder_received(const struct responder *responder, unsigned int qp)
{
	return responder->inflows[qp].received;
}

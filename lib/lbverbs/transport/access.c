/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "access.h"

const struct lbv_grant lbv_no_grant;

void
lbv_because(struct lbv_worker *worker, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(worker->reason, sizeof(worker->reason), format, args);
	va_end(args);
}

const char *
lbv_access_name(unsigned int access)
{
	switch (access) {
	case IBV_ACCESS_LOCAL_WRITE:
		return "IBV_ACCESS_LOCAL_WRITE";
	case IBV_ACCESS_REMOTE_WRITE:
		return "IBV_ACCESS_REMOTE_WRITE";
	case IBV_ACCESS_REMOTE_READ:
		return "IBV_ACCESS_REMOTE_READ";
	default:
		return "IBV_ACCESS_REMOTE_ATOMIC";
	}
}

static __rte_cold void
explain_denial(struct lbv_worker *worker, const char *kind, const struct lbv_grant *grant,
	       const struct lbv_claim *claim)
{
	uint32_t key = claim->key;

	if (grant == NULL || (!grant->is_window && !lbv_table_entry_matches(&grant->entry, key)))
		lbv_because(worker,
			    "%s %#x names no region or window; it was never registered, or is gone",
			    kind, key);
	else if (!lbv_table_entry_is_valid(&grant->entry))
		lbv_because(worker, "%s %#x names a window that is not bound", kind, key);
	else if (lbv_table_entry_key(&grant->entry) != key)
		lbv_because(worker, "%s %#x is not the window's present key", kind, key);
	else if (grant->pd != claim->pd)
		lbv_because(worker, "%s %#x belongs to PD %u, the queue to PD %u", kind, key,
			    lbv_object_handle(&grant->pd->object),
			    lbv_object_handle(&claim->pd->object));
	else if ((grant->access & claim->access) != claim->access)
		lbv_because(worker, "%s %#x has access %#x, without %s", kind, key, grant->access,
			    lbv_access_name(claim->access));
	else
		lbv_because(worker,
			    "%s %#x covers %#" PRIx64 "..%#" PRIx64 ", the request %s at %#" PRIx64,
			    kind, key, grant->iova, grant->iova + grant->length,
			    claim->iova < grant->iova ? "starts" : "ends",
			    claim->iova < grant->iova ? claim->iova : claim->iova + claim->length);
}

/* On success the window stays locked. */
static const struct lbv_grant *
enter_window(struct lbv_worker *worker, const struct lbv_qp *qp, struct lbv_mw *mw,
	     const struct lbv_claim *claim)
{
	if (qp == NULL) {
		lbv_because(worker, "lkey %#x names a window, which only a peer can use",
			    claim->key);
		return NULL;
	}
	lbv_lock(&mw->lock);
	if (!lbv_grant_allows(&mw->grant, claim)) {
		explain_denial(worker, "rkey", &mw->grant, claim);
	} else if (mw->type == IBV_MW_TYPE_2 && mw->qp_num != qp->num) {
		lbv_because(worker, "rkey %#x names a window that is bound to QP %u", claim->key,
			    mw->qp_num);
	} else {
		worker->locked_window = mw;
		return &mw->grant;
	}
	lbv_unlock(&mw->lock);
	return NULL;
}

const struct lbv_grant *
lbv_access_look_up(struct lbv_worker *worker, const struct lbv_grant **last,
		   const struct lbv_qp *remote_qp, const struct lbv_claim *claim)
{
	struct lbv_grant *grant = lbv_grant_find(worker->device, claim->key);

	if (grant != NULL && grant->is_window)
		return enter_window(worker, remote_qp, container_of(grant, struct lbv_mw, grant),
				    claim);
	if (grant == NULL || !lbv_grant_allows(grant, claim)) {
		explain_denial(worker, remote_qp != NULL ? "rkey" : "lkey", grant, claim);
		return NULL;
	}
	*last = grant;
	return grant;
}

bool
lbv_access_scattered(struct lbv_worker *worker, const struct lbv_grant **last,
		     const struct lbv_pd *pd, const struct ibv_sge *sge, uint32_t offset,
		     uint32_t length, unsigned int access, struct lbv_spans *spans)
{
	for (spans->count = 0; length != 0; sge++) {
		struct lbv_claim claim = {pd, sge->addr + offset, 0, sge->lkey, access};

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		claim.length = RTE_MIN(length, sge->length - offset);
		if (!lbv_access_span(worker, last, NULL, claim, &spans->span[spans->count++]))
			return false;
		length -= claim.length;
		offset = 0;
	}
	return true;
}

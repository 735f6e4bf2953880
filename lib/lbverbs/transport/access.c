/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <inttypes.h>

#include "access.h"

const char *
lbv_access_name(unsigned int rights)
{
	switch (rights) {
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
explain_denial(struct lbv_transport *transport, const char *kind, const struct lbv_mkey *mkey,
	       uint32_t key, const struct lbv_pd *pd, unsigned int rights)
{
	if (mkey == NULL || (!mkey->is_window && !lbv_table_entry_matches(&mkey->entry, key)))
		lbv_because(transport,
			    "%s %#x names no region or window; it was never registered, or is gone",
			    kind, key);
	else if (!lbv_table_entry_is_valid(&mkey->entry))
		lbv_because(transport, "%s %#x names a window that is not bound", kind, key);
	else if (lbv_table_entry_key(&mkey->entry) != key)
		lbv_because(transport, "%s %#x is not the window's present key", kind, key);
	else if (mkey->pd != pd)
		lbv_because(transport, "%s %#x belongs to PD %u, the queue to PD %u", kind, key,
			    lbv_object_handle(&mkey->pd->object), lbv_object_handle(&pd->object));
	else
		lbv_because(transport, "%s %#x has access %#x, without %s", kind, key, mkey->access,
			    lbv_access_name(rights));
}

void
lbv_access_explain_range(struct lbv_transport *transport, struct lbv_access access, uint64_t iova,
			 uint32_t length)
{
	lbv_because(transport,
		    "%s %#" PRIx64 " covers %#" PRIx64 "..%#" PRIx64
		    ", the request %s at %#" PRIx64,
		    access.remote_qp != NULL ? "rkey" : "lkey", access.key, access.iova,
		    access.iova + access.length, iova < access.iova ? "starts" : "ends",
		    iova < access.iova ? iova : iova + length);
}

const struct lbv_mkey *
lbv_access_admit_window(struct lbv_transport *transport, struct lbv_mkey *mkey, uint32_t key,
			const struct lbv_pd *pd, unsigned int rights,
			const struct lbv_qp *remote_qp)
{
	struct lbv_mw *mw;

	if (mkey == NULL || !mkey->is_window) {
		explain_denial(transport, remote_qp != NULL ? "rkey" : "lkey", mkey, key, pd,
			       rights);
		return NULL;
	}
	if (remote_qp == NULL) {
		lbv_because(transport, "lkey %#x names a window, which only a peer can use", key);
		return NULL;
	}
	mw = container_of(mkey, struct lbv_mw, mkey);
	lbv_lock(&mw->lock);
	if (!lbv_mkey_allows(mkey, key, pd, rights)) {
		explain_denial(transport, "rkey", mkey, key, pd, rights);
	} else if (mw->type == IBV_MW_TYPE_2 && mw->qp_num != remote_qp->num) {
		lbv_because(transport, "rkey %#x names a window that is bound to QP %u", key,
			    mw->qp_num);
	} else {
		transport->locked_window = mw;
		return mkey;
	}
	lbv_unlock(&mw->lock);
	return NULL;
}

uint32_t
lbv_access_resolve_scattered(struct lbv_transport *transport, struct lbv_access access,
			     const struct ibv_sge *sge, uint32_t length, struct lbv_span *spans)
{
	uint32_t count = 0;

	for (; length != 0; sge++) {
		uint32_t piece = RTE_MIN(length, sge->length);

		if (piece != 0 &&
		    !lbv_access_resolve_sge(transport, &access, sge, piece, &spans[count++]))
			return 0;
		length -= piece;
	}
	return count;
}

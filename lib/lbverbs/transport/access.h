/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_ACCESS_H
#define LBV_TRANSPORT_ACCESS_H

/**
 * @file
 * From keys to spans of memory, in two steps. A key is admitted once for a run of requests: it
 * must be valid, and of the right PD and rights. Each request's range is then resolved under it.
 *
 * A check that fails leaves its reason in transport->reason. The spans last until the turn ends.
 * What every request passes through is inline: calls here would double a small write's cost.
 */

#include "transport.h"

#define LBV_NO_KEY UINT64_MAX

/**
 * What a run of requests needs of its keys, and the key that it has been using.
 * It goes out of line only by value, so that a loop can keep it in registers.
 */
struct lbv_access {
	const struct lbv_pd *pd;
	unsigned int rights;		/**< enum ibv_access_flags; one at most. */
	const struct lbv_qp *remote_qp; /**< The responder, for rkeys; NULL for lkeys. */
	const struct lbv_mkey **last;	/**< Where the transport remembers this role's region. */
	/**
	 * Set after the run's first request. A later one with another key or a bad range is not
	 * judged, but starts the next run. So the loop over them calls nothing.
	 */
	bool keeps_key;

	/* The admitted key, as in its struct lbv_mkey. */
	uint64_t key; /**< LBV_NO_KEY at first. */
	uint64_t iova;
	uint64_t length;
	uint64_t addr;
	const struct lbv_memory *memory;
};

/** The name of one access flag that a request can need. */
const char *lbv_access_name(unsigned int rights);

/** lbv_access_admit() of all but a fitting region. @p mkey is what has the key's id, or NULL. */
const struct lbv_mkey *lbv_access_admit_window(struct lbv_transport *transport,
					       struct lbv_mkey *mkey, uint32_t key,
					       const struct lbv_pd *pd, unsigned int rights,
					       const struct lbv_qp *remote_qp);

void lbv_access_explain_range(struct lbv_transport *transport, struct lbv_access access,
			      uint64_t iova, uint32_t length) __rte_cold;

static __rte_always_inline void
lbv_access_init(struct lbv_access *access, const struct lbv_mkey **last, const struct lbv_pd *pd,
		unsigned int rights, const struct lbv_qp *remote_qp)
{
	access->pd = pd;
	access->rights = rights;
	access->remote_qp = remote_qp;
	access->last = last;
	access->keeps_key = false;
	access->key = LBV_NO_KEY;
	access->iova = 0;
	access->length = 0;
	access->addr = 0;
	access->memory = NULL;
}

static __rte_always_inline bool
lbv_mkey_allows(const struct lbv_mkey *mkey, uint32_t key, const struct lbv_pd *pd,
		unsigned int rights)
{
	return lbv_table_entry_matches(&mkey->entry, key) && mkey->pd == pd &&
	       (mkey->access & rights) == rights;
}

/** Use @p key from now on. An rkey's window stays locked until lbv_access_end(). */
static __rte_always_inline bool
lbv_access_admit(struct lbv_transport *transport, struct lbv_access *access, uint32_t key)
{
	const struct lbv_mkey *mkey = *access->last;

	if (!lbv_mkey_allows(mkey, key, access->pd, access->rights)) {
		struct lbv_mkey *found = lbv_mkey_find(transport->device, key);

		if (likely(found != NULL && !found->is_window &&
			   lbv_mkey_allows(found, key, access->pd, access->rights)))
			mkey = *access->last = found;
		else
			mkey = lbv_access_admit_window(transport, found, key, access->pd,
						       access->rights, access->remote_qp);
		if (mkey == NULL)
			return false;
	}
	access->key = key;
	access->iova = mkey->iova;
	access->length = mkey->length;
	access->addr = mkey->addr;
	access->memory = mkey->memory;
	return true;
}

/** Resolve a range under the admitted key. */
static __rte_always_inline bool
lbv_access_resolve(struct lbv_transport *transport, const struct lbv_access *access, uint64_t iova,
		   uint32_t length, struct lbv_span *span)
{
	if (unlikely(!lbv_range_covers(access->iova, access->length, iova, length))) {
		if (!access->keeps_key)
			lbv_access_explain_range(transport, *access, iova, length);
		return false;
	}
	*span = (struct lbv_span){access->addr + (iova - access->iova), access->memory, length};
	return true;
}

/** Resolve the first @p length bytes of one SGE, admitting its key if that is new. */
static __rte_always_inline bool
lbv_access_resolve_sge(struct lbv_transport *transport, struct lbv_access *access,
		       const struct ibv_sge *sge, uint32_t length, struct lbv_span *span)
{
	return (likely(sge->lkey == access->key) ||
		(!access->keeps_key && lbv_access_admit(transport, access, sge->lkey))) &&
	       lbv_access_resolve(transport, access, sge->addr, length, span);
}

/** lbv_access_resolve_sges() of more than the first SGE. */
uint32_t lbv_access_resolve_scattered(struct lbv_transport *transport, struct lbv_access access,
				      const struct ibv_sge *sge, uint32_t length,
				      struct lbv_span *spans);

/**
 * Resolve the first @p length bytes of a list of SGEs, which must be that long. No bytes need no
 * key. Returns the number of spans, or 0 if a check fails.
 */
static __rte_always_inline uint32_t
lbv_access_resolve_sges(struct lbv_transport *transport, struct lbv_access *access,
			const struct ibv_sge *sge, uint32_t length, struct lbv_span *spans)
{
	if (unlikely(length == 0) && !access->keeps_key) {
		*spans = lbv_span_at(NULL, 0);
		return 1;
	}
	if (likely(length <= sge->length))
		return lbv_access_resolve_sge(transport, access, sge, length, spans);
	return access->keeps_key
		       ? 0
		       : lbv_access_resolve_scattered(transport, *access, sge, length, spans);
}

/** Call as soon as the copies through an rkey are flushed. */
static inline void
lbv_access_end(struct lbv_transport *transport)
{
	if (likely(transport->locked_window == NULL))
		return;
	lbv_unlock(&transport->locked_window->lock);
	transport->locked_window = NULL;
}

#endif /* LBV_TRANSPORT_ACCESS_H */

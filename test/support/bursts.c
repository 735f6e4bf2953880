/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "bursts.h"

#include <transport/requester.h>
#include <transport/responder.h>

__thread struct longest_bursts longest_bursts;

typeof(lbv_requester_fetch) real_fetch __asm__("__real_lbv_requester_fetch");
typeof(lbv_requester_fetch) watch_fetch __asm__("__wrap_lbv_requester_fetch");
typeof(lbv_responder_take) real_take __asm__("__real_lbv_responder_take");
typeof(lbv_responder_take) watch_take __asm__("__wrap_lbv_responder_take");

enum lbv_fetch
watch_fetch(struct lbv_transport *transport, struct lbv_qp *qp, struct lbv_fetch_limits limits,
	    struct lbv_burst *burst)
{
	const enum lbv_fetch fetched = real_fetch(transport, qp, limits, burst);

	if (fetched == LBV_FETCH_BURST)
		longest_bursts.fetched = RTE_MAX(longest_bursts.fetched, burst->count);
	return fetched;
}

enum lbv_syndrome
watch_take(struct lbv_transport *transport, struct lbv_qp *qp, struct lbv_burst *burst,
	   struct lbv_response *response)
{
	const uint32_t before = burst->done;
	const enum lbv_syndrome syndrome = real_take(transport, qp, burst, response);

	longest_bursts.taken = RTE_MAX(longest_bursts.taken, burst->done - before);
	return syndrome;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <stdlib.h>

#include "wait_list.h"

_Static_assert(LBV_WAIT_LIST_SLOTS >= LBV_QP_SLOTS, "every QP can wait");

int
lbv_wait_list_init(struct lbv_wait_list *list)
{
	*list = (struct lbv_wait_list){.queue = calloc(LBV_WAIT_LIST_SLOTS, sizeof(*list->queue)),
				       .member = calloc(LBV_QP_SLOTS, sizeof(*list->member))};
	return list->queue != NULL && list->member != NULL ? 0 : -ENOMEM;
}

void
lbv_wait_list_fini(struct lbv_wait_list *list)
{
	free(list->queue);
	free(list->member);
}

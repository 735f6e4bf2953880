/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "timers.h"

static void
attach(struct lbv_timer **link, struct lbv_timer *timer)
{
	*link = timer;
	if (timer != NULL)
		timer->link = link;
}

/* Join two heaps, either of which may be empty. The caller attaches the result. */
static struct lbv_timer *
meld(struct lbv_timer *a, struct lbv_timer *b)
{
	struct lbv_timer *root = a == NULL || (b != NULL && b->deadline < a->deadline) ? b : a;
	struct lbv_timer *later = root == a ? b : a;

	if (later != NULL) {
		attach(&later->sibling, root->child);
		attach(&root->child, later);
	}
	if (root != NULL)
		root->sibling = NULL;
	return root;
}

/* Siblings are joined in pairs, and then the pairs from the last to the first. */
static struct lbv_timer *
meld_siblings(struct lbv_timer *next)
{
	struct lbv_timer *pairs = NULL, *pair, *root = NULL;

	while ((pair = next) != NULL) {
		next = pair->sibling != NULL ? pair->sibling->sibling : NULL;
		pair = meld(pair, pair->sibling);
		pair->sibling = pairs;
		pairs = pair;
	}
	while ((pair = pairs) != NULL) {
		pairs = pair->sibling;
		root = meld(pair, root);
	}
	return root;
}

void
lbv_timers_cancel(struct lbv_timers *timers, struct lbv_timer *timer)
{
	if (timer->link == NULL)
		return;
	attach(timer->link, timer->sibling);
	attach(&timers->first, meld(timers->first, meld_siblings(timer->child)));
	timer->link = NULL;
}

void
lbv_timers_set(struct lbv_timers *timers, struct lbv_timer *timer, uint64_t deadline)
{
	lbv_timers_cancel(timers, timer);
	*timer = (struct lbv_timer){deadline};
	attach(&timers->first, meld(timers->first, timer));
}

struct lbv_timer *
lbv_timers_take_due(struct lbv_timers *timers, uint64_t now)
{
	struct lbv_timer *first = timers->first;

	if (first == NULL || first->deadline > now)
		return NULL;
	lbv_timers_cancel(timers, first);
	return first;
}

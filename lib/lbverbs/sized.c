/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <string.h>

#include "error_log.h"
#include "sized.h"

void *
lbv_copy_in(void *whole, size_t whole_size, const void *given, size_t size, const char *tag)
{
	if (given == NULL)
		return whole;
	for (size_t i = whole_size; i < size; i++) {
		if (((const char *)given)[i] != 0) {
			lbv_set_last_error("struct %s sets a field that liblbverbs %s lacks, at "
					   "byte %zu; upgrade the library",
					   tag, LBV_VERSION, i);
			return NULL;
		}
	}
	return memcpy(whole, given, RTE_MIN(size, whole_size));
}

void
lbv_copy_out(void *to, size_t size, const void *whole, size_t whole_size)
{
	memset(to, 0, size);
	memcpy(to, whole, RTE_MIN(size, whole_size));
}

void
lbv_copy_out_nested(void *to, size_t size, size_t head, const void *whole, size_t whole_size,
		    size_t whole_head)
{
	size_t tail = RTE_ALIGN_CEIL(head, _Alignof(uint64_t));
	size_t whole_tail = RTE_ALIGN_CEIL(whole_head, _Alignof(uint64_t));

	lbv_copy_out(to, head, whole, whole_head);
	lbv_copy_out(RTE_PTR_ADD(to, tail), size - tail, RTE_PTR_ADD(whole, whole_tail),
		     whole_size - whole_tail);
}

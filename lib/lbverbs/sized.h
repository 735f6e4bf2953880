/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SIZED_H
#define LBV_SIZED_H

/**
 * @file
 * Copying a public struct from and to a caller that was built with another size of it, by the
 * rules in lbverbs.h. Thread-safe.
 */

#include <stddef.h>

/**
 * A whole `struct tag`, alive to the end of the block, from the caller's, which may be NULL.
 * It is NULL, with lbv_last_error() set, if the caller has set a field that the library lacks.
 */
#define LBV_COPY_IN(tag, given, size) \
	((const struct tag *)lbv_copy_in(&(struct tag){0}, sizeof(struct tag), given, size, #tag))

/** Store @p whole as entry @p index of the caller's array, whose entries have @p size bytes. */
#define LBV_COPY_OUT(array, index, size, whole) \
	lbv_copy_out((char *)(array) + (index) * (size), size, &(whole), sizeof(whole))

/** Likewise, if its @p member is a struct that grows too. The fields after that start a word. */
#define LBV_COPY_OUT_NESTED(array, index, size, whole, member, member_size)            \
	lbv_copy_out_nested((char *)(array) + (index) * (size), size,                  \
			    offsetof(typeof(whole), member) + (member_size), &(whole), \
			    sizeof(whole),                                             \
			    offsetof(typeof(whole), member) + sizeof((whole).member))

void *lbv_copy_in(void *whole, size_t whole_size, const void *given, size_t size, const char *tag);
void lbv_copy_out(void *to, size_t size, const void *whole, size_t whole_size);
void lbv_copy_out_nested(void *to, size_t size, size_t head, const void *whole, size_t whole_size,
			 size_t whole_head);

#endif /* LBV_SIZED_H */

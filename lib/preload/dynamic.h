/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PRELOAD_DYNAMIC_H
#define LBV_PRELOAD_DYNAMIC_H

/**
 * @file
 * Reading the dynamic sections of loaded objects.
 *
 * Everything here is thread-safe, and calls nothing that a sanitizer intercepts: sanitizers call
 * dlsym() while they start.
 */

#include <link.h>

/** The loaded object that holds an address, or NULL. */
struct link_map *lbv_dso_at(const void *address);

/** The preloaded library itself. */
struct link_map *lbv_own_dso(void);

/** The value of the object's first dynamic entry with the tag, or 0. */
size_t lbv_dynamic_value(const struct link_map *object, ElfW(Sxword) tag);

/** Likewise, for a tag whose value is an address. NULL if there is none. */
const void *lbv_dynamic_table(const struct link_map *object, ElfW(Sxword) tag);

/** The string at an offset in the object's string table. */
const char *lbv_dynamic_string(const struct link_map *object, size_t offset);

/** The object's own definition of a symbol, in any version, or NULL. */
void *lbv_dynamic_symbol(const struct link_map *object, const char *name);

#endif /* LBV_PRELOAD_DYNAMIC_H */

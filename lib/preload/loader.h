/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PRELOAD_LOADER_H
#define LBV_PRELOAD_LOADER_H

/**
 * @file
 * Leading to this library the look-ups that pass over the global scope, where it comes first.
 * Thread-safe. Any call may change what dlerror() gives.
 */

#include <stdbool.h>

/** The dlopen() and the dlsym() that this library stands in front of. */
void *lbv_next_dlopen(const char *file, int flags);
void *lbv_next_dlsym(void *handle, const char *name);

/** Whether this library defines @p name, and the handle would lead to rdma-core for it. */
bool lbv_stands_in_for(void *handle, const char *name);

/**
 * Bind to this library what an object that was opened with RTLD_DEEPBIND, and the objects that it
 * needs, take from rdma-core or the C library, if this library defines it.
 */
void lbv_rebind(void *handle);

#endif /* LBV_PRELOAD_LOADER_H */

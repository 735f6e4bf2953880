/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PRELOAD_REPLACE_H
#define LBV_PRELOAD_REPLACE_H

/**
 * @file
 * Defining a function in front of the C library's.
 */

#include <dlfcn.h>
#include <stddef.h>

/* Define the symbol @p name. Its C name differs, as libc's headers rename and annotate theirs. */
#define EXPORT(type, name, parameters)                                                    \
	__attribute__((visibility("default"))) type lbv_##name parameters __asm__(#name); \
	type lbv_##name parameters

/*
 * Likewise, for a function that calls NEXT(name). dlsym() is not for signal handlers and resets
 * dlerror(), so it runs at load time, unless another library's constructor calls first.
 */
#define REPLACE(type, name, parameters)                            \
	static void *next_##name; /* Any thread; relaxed. */       \
	static __attribute__((constructor)) void find_##name(void) \
	{                                                          \
		find_next(&next_##name, #name);                    \
	}                                                          \
	EXPORT(type, name, parameters)

#define NEXT(name) ((__typeof__(&lbv_##name))find_next(&next_##name, #name))

static inline void *
find_next(void **known, const char *name)
{
	void *function = __atomic_load_n(known, __ATOMIC_RELAXED);

	if (function == NULL) {
		function = dlsym(RTLD_NEXT, name);
		__atomic_store_n(known, function, __ATOMIC_RELAXED);
	}
	return function;
}

#endif /* LBV_PRELOAD_REPLACE_H */

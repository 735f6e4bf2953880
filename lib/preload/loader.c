/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * dlopen(), dlsym() and dlvsym().
 *
 * The loader takes the caller from the return address, for RTLD_NEXT, RTLD_DEFAULT, RUNPATH and
 * $ORIGIN. So each of the three ends in a tail call. For that this file is always optimised, and
 * what has a local variable in memory is kept out of line.
 */

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_common.h>

#include "dynamic.h"
#include "loader.h"
#include "replace.h"

#define PRIVATE_NODE "IBVERBS_PRIVATE_"

/* The functions that come after this library's. Any thread; relaxed. */
static void *next_dlopen, *next_dlsym, *next_dlvsym;

/* This thread has opened an object with RTLD_DEEPBIND, and has yet to look a symbol up. */
static __thread bool rebind_is_due;

/* What dlsym(RTLD_NEXT) does, which is not to be had before it is found. */
static __rte_noinline void *
find_by_hand(void **known, const char *name)
{
	void *function = __atomic_load_n(known, __ATOMIC_RELAXED);

	if (function != NULL)
		return function;
	for (struct link_map *object = lbv_own_dso()->l_next; function == NULL;
	     object = object->l_next)
		function = lbv_dynamic_symbol(object, name);
	__atomic_store_n(known, function, __ATOMIC_RELAXED);
	return function;
}

#define LOADER(name) ((__typeof__(&name))find_by_hand(&next_##name, #name))

void *
lbv_next_dlopen(const char *file, int flags)
{
	return LOADER(dlopen)(file, flags);
}

void *
lbv_next_dlsym(void *handle, const char *name)
{
	return LOADER(dlsym)(handle, name);
}

/* What follows the name of one of rdma-core's two libraries in @p name, or NULL. */
static const char *
after_library(const char *name)
{
	static const char *const libraries[] = {"libibverbs", "librdmacm"};

	for (size_t i = 0; i < RTE_DIM(libraries); i++)
		if (strncmp(name, libraries[i], strlen(libraries[i])) == 0)
			return name + strlen(libraries[i]);
	return NULL;
}

/* A copy in a Python wheel has a name like libibverbs-0123abcd.so.1. */
static bool
lies_in_rdma_core(const void *address)
{
	const struct link_map *object = lbv_dso_at(address);
	const char *rest;
	size_t soname;

	if (object == NULL)
		return false;
	soname = lbv_dynamic_value(object, DT_SONAME);
	rest = after_library(soname != 0 ? lbv_dynamic_string(object, soname)
					 : basename(object->l_name));
	return rest != NULL && (*rest == '.' || *rest == '-');
}

bool
lbv_stands_in_for(void *handle, const char *name)
{
	void *theirs;

	if (lbv_dynamic_symbol(lbv_own_dso(), name) == NULL)
		return false;
	theirs = lbv_next_dlsym(handle, name);
	/* The library may be older than the function. */
	if (theirs == NULL)
		theirs = lbv_next_dlsym(handle, strstr(name, "ibv_") != NULL ? "ibv_open_device"
									     : "rdma_create_id");
	return lies_in_rdma_core(theirs);
}

/* This library's handle if it is to answer the look-up, or NULL. */
static __rte_noinline void *
divert(void *handle, const char *name)
{
	if (handle == RTLD_DEFAULT || handle == RTLD_NEXT)
		return NULL;
	if (rebind_is_due) {
		rebind_is_due = false;
		lbv_rebind(handle);
	}
	if (!lbv_stands_in_for(handle, name))
		return NULL;
	return lbv_next_dlopen(lbv_own_dso()->l_name, RTLD_LAZY | RTLD_NOLOAD);
}

EXPORT(void *, dlsym, (void *handle, const char *name))
{
	void *own = divert(handle, name);

	return LOADER(dlsym)(own != NULL ? own : handle, name);
}

EXPORT(void *, dlvsym, (void *handle, const char *name, const char *version))
{
	void *own = divert(handle, name);

	if (own != NULL && strncmp(version, PRIVATE_NODE, strlen(PRIVATE_NODE)) == 0)
		return LOADER(dlsym)(own, name);
	if (own != NULL && LOADER(dlvsym)(own, name, version) != NULL)
		handle = own;
	return LOADER(dlvsym)(handle, name, version);
}

/* The directories in which an object's dlopen() looks, for free(). NULL if they are not known. */
static Dl_serinfo *
search_path_of(struct link_map *object)
{
	Dl_serinfo size, *path;

	if (object == NULL || dlinfo(object, RTLD_DI_SERINFOSIZE, &size) != 0)
		return NULL;
	path = malloc(RTE_MAX(size.dls_size, sizeof(size)));
	if (path != NULL) {
		*path = size;
		dlinfo(object, RTLD_DI_SERINFO, path);
	}
	return path;
}

/*
 * Whether @p file is a usual name of one of rdma-core's libraries, but the caller will find none.
 */
static __rte_noinline bool
is_missing_rdma_core(const char *file, const void *caller)
{
	const char *rest = after_library(file);
	bool found = false;
	Dl_serinfo *path;
	void *handle;

	if (rest == NULL || (strcmp(rest, ".so") != 0 && strcmp(rest, ".so.1") != 0))
		return false;
	path = search_path_of(lbv_dso_at(caller));
	for (unsigned int i = 0; path != NULL && i < path->dls_cnt && !found; i++) {
		char name[PATH_MAX];

		snprintf(name, sizeof(name), "%s/%s", path->dls_serpath[i].dls_name, file);
		found = access(name, R_OK) == 0;
	}
	free(path);
	if (found)
		return false;
	/* That leaves the loader's cache, and what is loaded already. */
	handle = lbv_next_dlopen(file, RTLD_LAZY);
	if (handle != NULL)
		dlclose(handle);
	return handle == NULL;
}

/* Whether this library's dlopen() of @p file loads what the caller's would. */
static __rte_noinline bool
searches_like(const void *caller, const char *file)
{
	Dl_serinfo *theirs = search_path_of(lbv_dso_at(caller));
	Dl_serinfo *ours = search_path_of(lbv_own_dso());
	bool same = strchr(file, '$') == NULL && theirs != NULL && ours != NULL &&
		    theirs->dls_cnt == ours->dls_cnt;

	for (unsigned int i = 0; same && i < ours->dls_cnt; i++)
		same = strcmp(theirs->dls_serpath[i].dls_name, ours->dls_serpath[i].dls_name) == 0;
	free(theirs);
	free(ours);
	return same;
}

static void *
open_and_rebind(const char *file, int flags)
{
	void *handle = lbv_next_dlopen(file, flags);

	if (handle != NULL) {
		lbv_rebind(handle);
		dlerror();
	}
	return handle;
}

EXPORT(void *, dlopen, (const char *file, int flags))
{
	const void *caller = __builtin_return_address(0);

	if (file != NULL && is_missing_rdma_core(file, caller)) {
		file = lbv_own_dso()->l_name;
	} else if (file != NULL && (flags & RTLD_DEEPBIND) != 0) {
		if (searches_like(caller, file))
			return open_and_rebind(file, flags);
		rebind_is_due = true;
	}
	return LOADER(dlopen)(file, flags);
}

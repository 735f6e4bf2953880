/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * The answers of the loader that depend on who asks. It is built as a library with a RUNPATH, and
 * needs a libneeded.so there that also defines twice(). libopened.so lies beside that.
 */

#include <assert.h>
#include <dlfcn.h>
#include <stddef.h>

int twice(void);
int ask_the_loader(void);

int
twice(void)
{
	return 1;
}

int
ask_the_loader(void)
{
	void *needed = dlopen("libneeded.so", RTLD_NOW);
	void *theirs = dlsym(needed, "twice");

	assert(theirs != NULL && theirs != twice);
	assert(dlsym(RTLD_NEXT, "twice") == theirs);
	assert(dlvsym(RTLD_NEXT, "twice", "NEEDED") == theirs);
	assert(dlsym(RTLD_DEFAULT, "twice") == twice);
	assert(dlopen("libopened.so", RTLD_NOW | RTLD_DEEPBIND) != NULL);
	assert(dlopen("$ORIGIN/libopened.so", RTLD_NOW) != NULL);

	/* A library that is not rdma-core keeps its verbs, and gets no others. */
	assert(((int (*)(void))dlsym(needed, "ibv_fork_init"))() == 7 && dlerror() == NULL);
	assert(dlsym(needed, "ibv_alloc_pd") == NULL && dlerror() != NULL);
	return 0;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* RTLD_DEEPBIND puts an object's own rdma-core and C library before the preloaded library. */

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_common.h>

#include <abi/range.h>

#include "dynamic.h"
#include "loader.h"

/* The segment of a type that holds an address, or NULL. */
static const ElfW(Phdr) * segment_at(const struct link_map *object, const ElfW(Ehdr) * header,
				     ElfW(Word) type, const void *address)
{
	const ElfW(Phdr) *segments = RTE_PTR_ADD(header, header->e_phoff);
	uintptr_t offset = (uintptr_t)address - object->l_addr;

	for (unsigned int i = 0; i < header->e_phnum; i++)
		if (segments[i].p_type == type &&
		    lbv_range_covers(segments[i].p_vaddr, segments[i].p_memsz, offset, 1))
			return &segments[i];
	return NULL;
}

static void
store(const struct link_map *object, const ElfW(Ehdr) * header, void **slot, void *value)
{
	static pthread_mutex_t protection = PTHREAD_MUTEX_INITIALIZER;
	size_t page_size = sysconf(_SC_PAGESIZE);
	char *page = RTE_PTR_ALIGN_FLOOR((char *)slot, page_size);
	const ElfW(Phdr) *loaded = segment_at(object, header, PT_LOAD, slot);
	/* The loader protects only the pages that end within this segment. */
	bool is_protected = segment_at(object, header, PT_GNU_RELRO, page + page_size - 1) != NULL;

	if (loaded == NULL || (loaded->p_flags & PF_W) == 0 || *slot == value)
		return;
	pthread_mutex_lock(&protection);
	if (!is_protected || mprotect(page, page_size, PROT_READ | PROT_WRITE) == 0)
		__atomic_store_n(slot, value, __ATOMIC_RELAXED);
	if (is_protected)
		mprotect(page, page_size, PROT_READ);
	pthread_mutex_unlock(&protection);
}

/* The object may want the older glob(): see version.map. */
static bool
comes_from_libc(void *handle, const char *name)
{
	return strncmp(name, "glob", strlen("glob")) != 0 &&
	       lbv_dso_at(lbv_next_dlsym(handle, name)) == lbv_dso_at(gnu_get_libc_version());
}

/* Each kind of relocation that names a function stores its address. */
static void
rebind_table(void *handle, const struct link_map *object, const ElfW(Ehdr) * header, int table_tag,
	     int size_tag)
{
	const ElfW(Rela) *relocations = lbv_dynamic_table(object, table_tag);
	const ElfW(Sym) *symbols = lbv_dynamic_table(object, DT_SYMTAB);
	size_t count = lbv_dynamic_value(object, size_tag) / sizeof(*relocations);

	for (size_t i = 0; i < count; i++) {
		const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
		const char *name;
		void *ours;

		if (symbol == symbols || symbol->st_shndx != SHN_UNDEF)
			continue;
		name = lbv_dynamic_string(object, symbol->st_name);
		ours = lbv_dynamic_symbol(lbv_own_dso(), name);
		if (ours != NULL &&
		    (comes_from_libc(handle, name) || lbv_stands_in_for(handle, name)))
			store(object, header, (void **)(object->l_addr + relocations[i].r_offset),
			      ours);
	}
}

static int
compare_addresses(const void *one, const void *other)
{
	return (one > other) - (one < other);
}

/* @p done is a tree of the objects that have been seen. */
static void
rebind_with_needed(void *handle, void *member, void **done)
{
	struct link_map *object;
	Dl_info info;

	if (dlinfo(member, RTLD_DI_LINKMAP, &object) != 0 ||
	    tfind(object, done, compare_addresses) != NULL ||
	    tsearch(object, done, compare_addresses) == NULL || dladdr(object->l_ld, &info) == 0)
		return;
	rebind_table(handle, object, info.dli_fbase, DT_RELA, DT_RELASZ);
	rebind_table(handle, object, info.dli_fbase, DT_JMPREL, DT_PLTRELSZ);
	for (const ElfW(Dyn) *entry = object->l_ld; entry->d_tag != DT_NULL; entry++) {
		void *needed;

		if (entry->d_tag != DT_NEEDED)
			continue;
		needed = lbv_next_dlopen(lbv_dynamic_string(object, entry->d_un.d_val),
					 RTLD_LAZY | RTLD_NOLOAD);
		if (needed != NULL) {
			rebind_with_needed(handle, needed, done);
			dlclose(needed);
		}
	}
}

static void
keep_object(void *object __rte_unused)
{
}

void
lbv_rebind(void *handle)
{
	void *done = NULL;

	rebind_with_needed(handle, handle, &done);
	tdestroy(done, keep_object);
}

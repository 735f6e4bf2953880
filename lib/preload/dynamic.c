/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>

#include "dynamic.h"

/* The head of DT_GNU_HASH. The buckets follow the filter, and the symbols' hashes follow those. */
struct gnu_hash {
	uint32_t nb_buckets;
	uint32_t first_symbol;
	uint32_t filter_size;
	uint32_t filter_shift;
	ElfW(Addr) filter[];
};

struct link_map *
lbv_dso_at(const void *address)
{
	void *object;
	Dl_info info;

	return dladdr1(address, &info, &object, RTLD_DL_LINKMAP) != 0 ? object : NULL;
}

/* Not with dladdr1(): a sanitizer replaces that, and calls our dlsym() before it is ready. */
struct link_map *
lbv_own_dso(void)
{
	static struct link_map *own; /* Any thread; relaxed. */
	struct link_map *object = __atomic_load_n(&own, __ATOMIC_RELAXED);

	if (object != NULL)
		return object;
	object = _r_debug.r_map;
	while (object->l_ld != _DYNAMIC)
		object = object->l_next;
	__atomic_store_n(&own, object, __ATOMIC_RELAXED);
	return object;
}

size_t
lbv_dynamic_value(const struct link_map *object, ElfW(Sxword) tag)
{
	for (const ElfW(Dyn) *entry = object->l_ld; entry != NULL && entry->d_tag != DT_NULL;
	     entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/* The loader relocates the entries, unless the section is read-only. */
const void *
lbv_dynamic_table(const struct link_map *object, ElfW(Sxword) tag)
{
	uintptr_t address = lbv_dynamic_value(object, tag);

	if (address != 0 && address < object->l_addr)
		address += object->l_addr;
	return (const void *)address;
}

const char *
lbv_dynamic_string(const struct link_map *object, size_t offset)
{
	return (const char *)lbv_dynamic_table(object, DT_STRTAB) + offset;
}

static bool
are_equal(const char *one, const char *other)
{
	for (; *one == *other; one++, other++)
		if (*one == '\0')
			return true;
	return false;
}

static uint32_t
hash_of(const char *name)
{
	uint32_t hash = 5381;

	for (; *name != '\0'; name++)
		hash = hash * 33 + (unsigned char)*name;
	return hash;
}

void *
lbv_dynamic_symbol(const struct link_map *object, const char *name)
{
	const struct gnu_hash *table = lbv_dynamic_table(object, DT_GNU_HASH);
	const ElfW(Sym) *symbols = lbv_dynamic_table(object, DT_SYMTAB);
	const uint32_t *buckets;
	uint32_t index;

	if (table == NULL || table->nb_buckets == 0)
		return NULL;
	buckets = (const uint32_t *)&table->filter[table->filter_size];
	for (index = buckets[hash_of(name) % table->nb_buckets]; index != 0; index++) {
		const ElfW(Sym) *symbol = &symbols[index];

		if (symbol->st_shndx != SHN_UNDEF &&
		    are_equal(name, lbv_dynamic_string(object, symbol->st_name)))
			return (void *)(object->l_addr + symbol->st_value);
		/* The lowest bit of its hash marks a bucket's last symbol. */
		if ((buckets[table->nb_buckets + index - table->first_symbol] & 1) != 0)
			break;
	}
	return NULL;
}

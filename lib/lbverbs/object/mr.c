/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include <abi/newer_verbs.h>

#include "inject.h"
#include "mr.h"
#include "sized.h"
#include "strict.h"

#define SUPPORTED_ACCESS                                                                           \
	(IBV_ACCESS_LOCAL_WRITE | LBV_REMOTE_ACCESS | IBV_ACCESS_MW_BIND | IBV_ACCESS_ZERO_BASED | \
	 IBV_ACCESS_ON_DEMAND)

static void
free_region(struct lbv_region *region)
{
	lbv_region_unwatch(region);
	lbv_memory_fini(&region->memory, &region->pd->object.device->engine->nb_mappings);
	lbv_object_unuse(region->pd);
	free(region);
}

static void
unlink_mr(struct lbv_object *object)
{
	lbv_table_detach(&object->device->key_table,
			 &((struct lbv_mr *)object)->region->mkey.entry);
}

static void
cleanup_mr(struct lbv_object *object)
{
	struct lbv_mr *mr = (struct lbv_mr *)object;

	if (mr->region == NULL)
		return;
	if (mr->verbs.lkey != 0)
		lbv_table_release(&object->device->key_table, &mr->region->mkey.entry);
	free_region(mr->region);
}

const struct lbv_object_class lbv_mr_class = {
	.name = "MR",
	.users = "a bound window",
	.size = sizeof(struct lbv_mr),
	.limit = LBV_MAX_MR,
	.unlink = unlink_mr,
	.cleanup = cleanup_mr,
};

static int
check_access(struct lbv_device *device, unsigned int given)
{
	unsigned int access = given & ~(IBV_ACCESS_OPTIONAL_RANGE | IBV_ACCESS_HUGETLB);

	if ((access & LBV_ACCESS_FLUSH) != 0)
		return lbv_refuse(
			device, EOPNOTSUPP,
			"register MR: FLUSH is not supported; leave out IBV_ACCESS_FLUSH_*");
	if ((access & ~SUPPORTED_ACCESS) != 0)
		return lbv_refuse(device, EINVAL, "register MR: unknown access flags %#x",
				  access & ~SUPPORTED_ACCESS);
	if ((access & LBV_REMOTE_CHANGE) != 0 && (access & IBV_ACCESS_LOCAL_WRITE) == 0)
		return lbv_refuse(device, EINVAL,
				  "register MR: access %#x lets peers change the memory, so it "
				  "needs IBV_ACCESS_LOCAL_WRITE too",
				  access);
	return 0;
}

/* Any range will do, since none has to be mapped. */
static int
prepare_on_demand(struct lbv_context *context, const struct lbv_mr_attr *attr)
{
	struct lbv_device *device = context->object.device;

	if (attr->length == UINT64_MAX && (attr->access & IBV_ACCESS_HUGETLB) != 0)
		return lbv_refuse(device, EINVAL,
				  "register MR: the whole address space is not of huge pages; "
				  "leave out IBV_ACCESS_HUGETLB");
	if (lbv_space_open_own(&context->space) < 0)
		return lbv_refuse(device, EOPNOTSUPP,
				  "register MR: on-demand paging needs process_vm_readv() or "
				  "/proc; check the seccomp profile");
	return 0;
}

/* Check what is to be registered, and see to it that the device can reach it. */
static int
prepare(struct lbv_context *context, const struct lbv_mr_attr *attr)
{
	struct lbv_device *device = context->object.device;
	uint64_t addr = (uintptr_t)attr->addr;
	int ret = check_access(device, attr->access);

	if (ret < 0)
		return ret;
	/* Linux counts the pages that a region touches, and refuses only none. */
	if (attr->length == 0 && addr % getpagesize() == 0)
		return lbv_refuse(device, EINVAL,
				  "register MR: the length is 0, at the start of a page");
	if (addr + attr->length < addr || attr->iova + attr->length < attr->iova)
		return lbv_refuse(device, EINVAL,
				  "register MR: %" PRIu64 " bytes at %#" PRIx64 " (iova %#" PRIx64
				  ") wrap the address space",
				  attr->length, addr, attr->iova);
	if ((attr->access & IBV_ACCESS_ON_DEMAND) != 0)
		return prepare_on_demand(context, attr);
	if (addr == 0)
		return lbv_refuse(device, EFAULT, "register MR: the address is NULL");
	return 0;
}

static struct lbv_region *
new_region(struct lbv_mr *mr, struct lbv_pd *pd, const struct lbv_mr_attr *attr,
	   const struct lbv_range *moved)
{
	const struct lbv_range range = {(uintptr_t)attr->addr, attr->length};
	struct lbv_device *device = pd->object.device;
	struct lbv_context *owner = mr->dm == NULL ? pd->object.context : device->own_context;
	struct lbv_region *region = calloc(1, sizeof(*region));

	if (region == NULL)
		return NULL;
	region->mkey = (struct lbv_mkey){
		.access = attr->access & SUPPORTED_ACCESS,
		.pd = pd,
		.iova = (attr->access & IBV_ACCESS_ZERO_BASED) != 0 ? 0 : attr->iova,
		.length = range.length,
		.addr = range.addr,
		.memory = &region->memory,
	};
	region->addr = mr->dm == NULL ? range.addr : 0;
	region->mr = mr;
	region->pd = pd;
	lbv_object_use(pd);
	if ((attr->access & IBV_ACCESS_ON_DEMAND) != 0)
		region->memory = (struct lbv_memory){.space = &owner->space, .on_demand = true};
	else
		lbv_memory_init(&region->memory, &device->engine->nb_mappings, &owner->space, range,
				moved);
	if (region->memory.mapped.length == range.length) {
		region->mkey.addr = (uintptr_t)region->memory.mapped_base;
		region->mkey.memory = NULL;
	}
	return region;
}

static void
describe(struct lbv_mr *mr)
{
	const struct lbv_mkey *mkey = &mr->region->mkey;

	mr->verbs = (struct ibv_mr){
		.addr = (void *)(uintptr_t)mr->region->addr,
		.length = mkey->length,
		.handle = lbv_object_handle(&mr->object),
		.lkey = mkey->entry.key,
		.rkey = mkey->entry.key,
	};
}

/* With a @p dm, the address is the device's own. */
static int
create_mr(struct lbv_pd *pd, const struct lbv_mr_attr *attr, const struct lbv_range *moved,
	  struct lbv_dm *dm, struct lbv_mr **result)
{
	struct lbv_device *device = pd->object.device;
	LBV_AS_CONTROL(device);
	int ret =
		dm == NULL ? prepare(pd->object.context, attr) : check_access(device, attr->access);
	struct lbv_mr *mr;

	if (ret == 0)
		ret = lbv_inject_into_call(pd->object.context, LBV_CALL_ibv_reg_mr, 0);
	if (ret < 0)
		return ret;
	mr = lbv_object_new_in(pd->object.context, LBV_OBJECT_MR);
	if (mr == NULL)
		return -ENOMEM;
	mr->dm = lbv_object_hold(&mr->object, dm);
	mr->region = new_region(mr, pd, attr, moved);
	if (mr->region == NULL || lbv_table_attach(&device->key_table, &mr->region->mkey.entry,
						   device->next_tag++, true) < 0)
		ret = lbv_refuse(device, ENOMEM, "register MR: the device is out of memory");
	else
		describe(mr);
	return lbv_object_finish(&mr->object, ret, result);
}

int
lbv_mr_register_moved(struct lbv_pd *pd, const struct lbv_mr_attr *attr,
		      const struct lbv_range *moved, struct lbv_mr **mr)
{
	return create_mr(pd, attr, moved, NULL, mr);
}

int
lbv_mr_register_dm(struct lbv_pd *pd, struct lbv_dm *dm, uint64_t offset, size_t length,
		   unsigned int access, struct lbv_mr **mr)
{
	struct lbv_device *device = pd->object.device;

	if (dm->object.context != pd->object.context)
		return lbv_refuse(device, EINVAL,
				  "register MR: the device memory belongs to another context");
	if ((access & (IBV_ACCESS_ZERO_BASED | IBV_ACCESS_ON_DEMAND)) != IBV_ACCESS_ZERO_BASED)
		return lbv_refuse(device, EINVAL,
				  "register MR: device memory needs IBV_ACCESS_ZERO_BASED, and no "
				  "IBV_ACCESS_ON_DEMAND; the access is %#x",
				  access);
	if (!lbv_range_covers(0, dm->provider.length, offset, length))
		return lbv_refuse(device, EINVAL,
				  "register MR: %zu bytes at offset %" PRIu64
				  " end past the device memory's %" PRIu64,
				  length, offset, dm->provider.length);
	return create_mr(pd, &(struct lbv_mr_attr){&dm->provider.bytes[offset], length, 0, access},
			 NULL, dm, mr);
}

int
lbv_mr_register_iova_sized(struct lbv_pd *pd, const struct lbv_mr_attr *given, struct lbv_mr **mr,
			   size_t size)
{
	const struct lbv_mr_attr *attr = LBV_COPY_IN(lbv_mr_attr, given, size);

	return attr != NULL ? lbv_mr_register_moved(pd, attr, NULL, mr) : -EOPNOTSUPP;
}

int
lbv_mr_register(struct lbv_pd *pd, void *addr, size_t length, unsigned int access,
		struct lbv_mr **mr)
{
	const struct lbv_mr_attr attr = {
		.addr = addr, .length = length, .iova = (uintptr_t)addr, .access = access};

	return lbv_mr_register_iova(pd, &attr, mr);
}

static void
finish_old_region(struct lbv_retirement *retirement)
{
	free_region(container_of(retirement, struct lbv_region, retirement));
}

static int
replace_region(struct lbv_mr *mr, struct lbv_pd *pd, const struct lbv_mr_attr *attr,
	       const struct lbv_range *moved)
{
	struct lbv_device *device = mr->object.device;
	struct lbv_region *old = mr->region;
	struct lbv_region *fresh;

	if (lbv_pool_entry_close(&mr->object.entry) < 0)
		return lbv_refuse(device, EBUSY, "re-register MR %#x: a window is bound to it",
				  mr->verbs.lkey);
	fresh = new_region(mr, pd, attr, moved);
	if (fresh != NULL) {
		mr->region = fresh;
		lbv_table_replace(&device->key_table, &old->mkey.entry, &fresh->mkey.entry);
		lbv_retire(lbv_control_of(device), &old->retirement, finish_old_region);
		describe(mr);
	}
	lbv_pool_entry_reopen(&mr->object.entry);
	return fresh != NULL
		       ? 0
		       : lbv_refuse(device, ENOMEM, "re-register MR: the device is out of memory");
}

int
lbv_mr_reregister_begin(struct lbv_mr *mr, unsigned int flags, struct lbv_pd *pd,
			const struct lbv_mr_attr *attr, const struct lbv_range *moved)
{
	struct lbv_device *device = mr->object.device;
	const struct lbv_region *old = mr->region;
	struct lbv_mr_attr merged = {mr->verbs.addr, old->mkey.length, old->mkey.iova,
				     old->mkey.access};
	int ret;

	if (mr->dm != NULL)
		return lbv_refuse(device, EINVAL, "re-register MR %#x: it is of device memory",
				  mr->verbs.lkey);
	if (flags == 0 || (flags & ~IBV_REREG_MR_FLAGS_SUPPORTED) != 0)
		return lbv_refuse(
			device, EINVAL,
			"re-register MR %#x: the flags %#x name no change, or an unknown one",
			mr->verbs.lkey, flags);
	if ((flags & IBV_REREG_MR_CHANGE_PD) == 0)
		pd = old->pd;
	if (pd == NULL || pd->object.context != mr->object.context)
		return lbv_refuse(device, EINVAL,
				  "re-register MR %#x: the PD is not of the MR's context",
				  mr->verbs.lkey);
	if ((flags & IBV_REREG_MR_CHANGE_TRANSLATION) != 0)
		merged = (struct lbv_mr_attr){attr->addr, attr->length, attr->iova, merged.access};
	else
		moved = old->memory.may_fault ? NULL : &old->memory.mapped;
	if ((flags & IBV_REREG_MR_CHANGE_ACCESS) != 0)
		merged.access = attr->access;
	ret = prepare(mr->object.context, &merged);
	return ret < 0 ? ret : replace_region(mr, pd, &merged, moved);
}

int
lbv_mr_reregister_sized(struct lbv_mr *mr, unsigned int flags, struct lbv_pd *pd,
			const struct lbv_mr_attr *given, size_t size)
{
	LBV_AS_CONTROL(mr->object.device);
	const struct lbv_mr_attr *attr = LBV_COPY_IN(lbv_mr_attr, given, size);
	int ret = attr != NULL ? lbv_mr_reregister_begin(mr, flags, pd, attr, NULL) : -EOPNOTSUPP;

	if (ret == 0)
		lbv_retire_wait(lbv_control_of(mr->object.device));
	return ret;
}

int
lbv_mr_map_shared(struct lbv_mr *mr, const struct lbv_shared_part *part, int fd)
{
	struct lbv_region *region = mr->region;

	return lbv_memory_map_shared(&region->memory, &mr->object.device->engine->nb_mappings,
				     (struct lbv_range){region->addr, region->mkey.length},
				     (region->mkey.access & IBV_ACCESS_LOCAL_WRITE) != 0, part, fd);
}

int
lbv_mr_deregister(struct lbv_mr *mr)
{
	return lbv_object_destroy(&mr->object);
}

struct ibv_mr *
lbv_mr_verbs(struct lbv_mr *mr)
{
	return &mr->verbs;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Device memory: blocks of a context's arena, which the device and the program both have mapped. */

#include "mr.h"

/* An allocation takes a multiple of this from the device's total. */
#define GRANULE 64U
/* A block starts on a page, and no host's is smaller. */
#define MAX_LOG_ALIGN 12

static uint32_t
charge_for(uint64_t length)
{
	return RTE_ALIGN_CEIL(length, GRANULE);
}

static void
cleanup_dm(struct lbv_object *object)
{
	struct lbv_dm *dm = (struct lbv_dm *)object;

	object->device->dm_taken -= charge_for(dm->provider.length);
	lbv_block_free(&object->context->queue_memory, dm->block);
}

const struct lbv_object_class lbv_dm_class = {
	.name = "device memory",
	.users = "an MR",
	.size = sizeof(struct lbv_dm),
	.limit = LBV_MAX_DM,
	.cleanup = cleanup_dm,
};

static int
check_request(struct lbv_device *device, size_t length, unsigned int log_align)
{
	const uint32_t most = device->model->max_dm_size;

	if (length < 1 || length > most)
		return lbv_refuse(
			device, EINVAL,
			"create device memory: %zu bytes are not within 1 to max_dm_size, %u",
			length, most);
	if (log_align > MAX_LOG_ALIGN)
		return lbv_refuse(device, EINVAL,
				  "create device memory: log_align_req %u is more than %d",
				  log_align, MAX_LOG_ALIGN);
	if (charge_for(length) > most - device->dm_taken)
		return lbv_refuse(device, ENOMEM,
				  "create device memory: %zu bytes are more than the %u that are "
				  "left; free some first",
				  length, most - device->dm_taken);
	return 0;
}

int
lbv_dm_alloc(struct lbv_context *context, size_t length, unsigned int log_align,
	     struct lbv_dm **result)
{
	struct lbv_device *device = context->object.device;
	LBV_AS_CONTROL(device);
	int ret = check_request(device, length, log_align);
	struct lbv_dm *dm;

	if (ret < 0)
		return ret;
	dm = lbv_object_new_in(context, LBV_OBJECT_DM);
	if (dm == NULL)
		return -ENOMEM;
	dm->block = lbv_block_alloc(&context->queue_memory, length);
	if (dm->block == NULL) {
		ret = lbv_refuse(device, ENOMEM,
				 "create device memory: no queue memory is left for %zu bytes",
				 length);
	} else {
		dm->provider =
			(struct lbv_provider_dm){&context->provider, dm->block->memory, length};
		device->dm_taken += charge_for(length);
	}
	return lbv_object_finish(&dm->object, ret, result);
}

int
lbv_dm_free(struct lbv_dm *dm)
{
	return lbv_object_destroy(&dm->object);
}

int
lbv_dm_copy_to(struct lbv_dm *dm, uint64_t offset, const void *from, size_t length)
{
	return lbv_provider_copy_to_dm(&dm->provider, offset, from, length);
}

int
lbv_dm_copy_from(struct lbv_dm *dm, uint64_t offset, void *to, size_t length)
{
	return lbv_provider_copy_from_dm(&dm->provider, offset, to, length);
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The buffers of ibv_alloc_buf(). They are ordinary memory, in pages of their own. */

#include <stdlib.h>
#include <sys/mman.h>

#include <abi/range.h>

#include "user.h"

struct lbv_buf {
	struct ibv_pd *pd;
	void *addr;
	size_t size;
};

void *
lbv_alloc_buf(struct ibv_pd *pd, size_t size, struct lbv_buf **result)
{
	LBV_CHECK_CALL(ibv_alloc_buf, LBV_OF(pd, context), 0, lbv_as_null);
	struct lbv_buf *buf;
	void *addr;

	if (size == 0)
		return lbv_as_null(
			lbv_user_refuse(pd->context, EINVAL, "allocate buffer: the size is 0"));
	addr = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (addr == MAP_FAILED)
		return NULL;
	buf = malloc(sizeof(*buf));
	if (buf == NULL) {
		munmap(addr, size);
		return lbv_as_null(-ENOMEM);
	}
	*buf = (struct lbv_buf){pd, addr, size};
	*result = buf;
	return addr;
}

void
lbv_free_buf(struct lbv_buf *buf)
{
	munmap(buf->addr, buf->size);
	free(buf);
}

int
lbv_user_check_buffer(struct ibv_pd *pd, const struct lbv_mr_init_attr *attr)
{
	const struct lbv_buf *buf = attr->buf;

	if (buf == NULL || buf->pd != pd)
		return lbv_user_refuse(pd->context, EINVAL,
				       "register MR: the buffer is NULL or belongs to another PD");
	if (!lbv_range_covers((uintptr_t)buf->addr, buf->size, (uintptr_t)attr->addr, attr->length))
		return lbv_user_refuse(
			pd->context, EINVAL,
			"register MR: %zu bytes at %p are not within the buffer of %zu at %p",
			attr->length, attr->addr, buf->size, buf->addr);
	return 0;
}

struct ibv_mr *
lbv_reg_buf_mr(struct ibv_pd *pd, struct lbv_buf *buf, void *addr, size_t length, int access)
{
	struct lbv_mr_init_attr attr = {
		.comp_mask = LBV_REG_MR_MASK_ADDR | LBV_REG_MR_MASK_BUF,
		.buf = buf,
		.addr = addr,
		.length = length,
		.access = access,
	};

	return lbv_reg_mr_ex(pd, &attr);
}

int
lbv_export_buf_dmabuf_fd(struct lbv_buf *buf)
{
	return lbv_as_minus_one(
		lbv_user_refuse(buf->pd->context, ENODATA, "export buffer: it is not a dma-buf"));
}

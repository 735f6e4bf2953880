/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "qp.h"
#include "xrc.h"

static void
cleanup_xrcd(struct lbv_object *object)
{
	struct lbv_xrc_domain *domain = ((struct lbv_xrcd *)object)->domain;

	if (domain == NULL || --domain->openers != 0)
		return;
	LIST_REMOVE(domain, link);
	if (domain->fd >= 0)
		close(domain->fd);
	free(domain);
}

const struct lbv_object_class lbv_xrcd_class = {
	.name = "XRC domain",
	.users = "an SRQ or a receive QP",
	.size = sizeof(struct lbv_xrcd),
	.limit = LBV_MAX_XRCD,
	.in_common = true,
	.cleanup = cleanup_xrcd,
};

static struct lbv_xrc_domain *
find_domain(const struct lbv_device *device, const struct stat *file)
{
	struct lbv_xrc_domain *domain;

	LIST_FOREACH(domain, &device->xrc_domains, link)
		if (domain->fd >= 0 && domain->file_system == file->st_dev &&
		    domain->inode == file->st_ino)
			break;
	return domain;
}

static int
open_domain(struct lbv_device *device, int fd, int oflags, struct lbv_xrc_domain **result)
{
	struct lbv_xrc_domain *domain;
	struct stat file = {0};

	if (fd != -1 && fstat(fd, &file) < 0)
		return lbv_refuse(device, EBADF, "open XRC domain: the descriptor is not open");
	domain = fd != -1 ? find_domain(device, &file) : NULL;
	if (domain != NULL && (oflags & O_EXCL) != 0)
		return lbv_refuse(device, EEXIST,
				  "open XRC domain: the file has one already; leave out O_EXCL");
	if (domain == NULL && (oflags & O_CREAT) == 0)
		return lbv_refuse(device, fd == -1 ? EINVAL : ENOENT,
				  "open XRC domain: there is none to open; add O_CREAT");
	if (domain == NULL) {
		domain = malloc(sizeof(*domain));
		if (domain == NULL)
			return lbv_refuse(device, ENOMEM,
					  "open XRC domain: the device is out of memory");
		*domain =
			(struct lbv_xrc_domain){.fd = fd == -1 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0),
						.file_system = file.st_dev,
						.inode = file.st_ino};
		if (fd != -1 && domain->fd < 0) {
			free(domain);
			return lbv_refuse(device, EMFILE,
					  "open XRC domain: the device is out of descriptors; "
					  "raise its ulimit -n");
		}
		LIST_INSERT_HEAD(&device->xrc_domains, domain, link);
	}
	domain->openers++;
	*result = domain;
	return 0;
}

int
lbv_xrcd_open(struct lbv_context *context, int fd, int oflags, struct lbv_xrcd **result)
{
	LBV_AS_CONTROL(context->object.device);
	struct lbv_xrcd *xrcd = lbv_object_new_in(context, LBV_OBJECT_XRCD);
	int ret;

	if (xrcd == NULL)
		return -ENOMEM;
	ret = open_domain(context->object.device, fd, oflags, &xrcd->domain);
	return lbv_object_finish(&xrcd->object, ret, result);
}

int
lbv_xrcd_close(struct lbv_xrcd *xrcd)
{
	return lbv_object_destroy(&xrcd->object);
}

static void
unlink_target(struct lbv_object *object)
{
	struct lbv_xrc_target *target = (struct lbv_xrc_target *)object;
	struct lbv_qp *qp = target->qp;

	lbv_lock(&qp->handles_lock);
	LIST_REMOVE(target, qp_link);
	lbv_unlock(&qp->handles_lock);
	if (LIST_EMPTY(&qp->handles))
		lbv_object_retire(&qp->object);
}

const struct lbv_object_class lbv_xrc_target_class = {
	.name = "XRC receive QP",
	.size = sizeof(struct lbv_xrc_target),
	.limit = LBV_MAX_XRC_TARGET,
	.in_common = true,
	.unlink = unlink_target,
};

/* A handle on the QP, or with none on a new one. */
static int
new_target(struct lbv_xrcd *xrcd, struct lbv_qp *qp, uint64_t cookie,
	   struct lbv_xrc_target **result)
{
	struct lbv_xrc_target *target =
		lbv_object_new_in(xrcd->object.context, LBV_OBJECT_XRC_TARGET);
	int ret;

	if (target == NULL)
		return -ENOMEM;
	ret = qp != NULL ? 0 : lbv_qp_create_xrc_receiver(xrcd->object.device, xrcd->domain, &qp);
	if (ret < 0)
		return lbv_object_finish(&target->object, ret, result);
	target->object.cookie = cookie;
	target->qp = qp;
	lbv_object_hold(&target->object, xrcd);
	lbv_lock(&qp->handles_lock);
	LIST_INSERT_HEAD(&qp->handles, target, qp_link);
	lbv_unlock(&qp->handles_lock);
	return lbv_object_finish(&target->object, 0, result);
}

int
lbv_xrc_target_create(struct lbv_xrcd *xrcd, uint64_t cookie, struct lbv_xrc_target **target)
{
	LBV_AS_CONTROL(xrcd->object.device);

	return new_target(xrcd, NULL, cookie, target);
}

int
lbv_xrc_target_open(struct lbv_xrcd *xrcd, uint32_t qp_num, uint64_t cookie,
		    struct lbv_xrc_target **target)
{
	LBV_AS_CONTROL(xrcd->object.device);
	struct lbv_qp *qp = lbv_qp_find(xrcd->object.device, qp_num);

	if (qp == NULL || qp->xrc_domain != xrcd->domain)
		return lbv_refuse(xrcd->object.device, EINVAL,
				  "open QP %u: the domain has no XRC receive QP with that number",
				  qp_num);
	return new_target(xrcd, qp, cookie, target);
}

int
lbv_xrc_target_close(struct lbv_xrc_target *target)
{
	return lbv_object_destroy(&target->object);
}

struct lbv_qp *
lbv_xrc_target_qp(const struct lbv_xrc_target *target)
{
	return target->qp;
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Helpers for the kernel's interfaces. rdma-core exports them, though no header declares them. */

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <infiniband/sa.h>
#include <rdma/ib_user_sa.h>
#include <rdma/ib_user_verbs.h>

#include <provider/dropin.h>

const char *ibv_get_sysfs_path(void);
int ibv_read_sysfs_file(const char *directory, const char *name, char *text, size_t size);
int ibv_dontfork_range(void *addr, size_t length);
int ibv_dofork_range(void *addr, size_t length);
void ibv_copy_ah_attr_from_kern(struct ibv_ah_attr *to, const struct ib_uverbs_ah_attr *from);
void ibv_copy_qp_attr_from_kern(struct ibv_qp_attr *to, const struct ib_uverbs_qp_attr *from);
void ibv_copy_path_rec_from_kern(struct ibv_sa_path_rec *to, const struct ib_user_path_rec *from);
void ibv_copy_path_rec_to_kern(struct ib_user_path_rec *to, const struct ibv_sa_path_rec *from);

const char *
ibv_get_sysfs_path(void)
{
	const char *path = secure_getenv("SYSFS_PATH");

	return path != NULL ? path : "/sys";
}

/* Returns the length without the last newline, or -1. */
int
ibv_read_sysfs_file(const char *directory, const char *name, char *text, size_t size)
{
	char path[PATH_MAX];
	ssize_t length;
	int fd;

	if ((size_t)snprintf(path, sizeof(path), "%s/%s", directory, name) >= sizeof(path))
		return lbv_as_minus_one(-ENAMETOOLONG);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -1;
	length = read(fd, text, size);
	close(fd);
	if (length < 0)
		return -1;
	if (length > 0 && text[length - 1] == '\n')
		length--;
	if ((size_t)length == size)
		return lbv_as_minus_one(-EOVERFLOW);
	text[length] = '\0';
	return (int)length;
}

/* Fork needs no preparation: see ibv_is_fork_initialized(). */
int
ibv_dontfork_range(void *addr __rte_unused, size_t length __rte_unused)
{
	return 0;
}

int
ibv_dofork_range(void *addr __rte_unused, size_t length __rte_unused)
{
	return 0;
}

#define COPY(field) (to->field = from->field)
#define COPY_GID(field) memcpy(&to->field, &from->field, sizeof(union ibv_gid))

void
ibv_copy_ah_attr_from_kern(struct ibv_ah_attr *to, const struct ib_uverbs_ah_attr *from)
{
	COPY_GID(grh.dgid);
	COPY(grh.flow_label), COPY(grh.sgid_index), COPY(grh.hop_limit), COPY(grh.traffic_class);
	COPY(is_global), COPY(port_num), COPY(sl), COPY(static_rate);
	COPY(dlid), COPY(src_path_bits);
}

void
ibv_copy_qp_attr_from_kern(struct ibv_qp_attr *to, const struct ib_uverbs_qp_attr *from)
{
	COPY(cur_qp_state), COPY(en_sqd_async_notify), COPY(sq_draining), COPY(path_mig_state);
	COPY(qkey), COPY(qp_access_flags), COPY(max_rd_atomic), COPY(max_dest_rd_atomic);
	COPY(dest_qp_num), COPY(rq_psn), COPY(sq_psn), COPY(path_mtu);
	COPY(min_rnr_timer), COPY(retry_cnt), COPY(rnr_retry);
	COPY(port_num), COPY(pkey_index), COPY(timeout);
	COPY(alt_port_num), COPY(alt_pkey_index), COPY(alt_timeout);
	ibv_copy_ah_attr_from_kern(&to->ah_attr, &from->ah_attr);
	ibv_copy_ah_attr_from_kern(&to->alt_ah_attr, &from->alt_ah_attr);
	to->cap = (struct ibv_qp_cap){from->max_send_wr, from->max_recv_wr, from->max_send_sge,
				      from->max_recv_sge, from->max_inline_data};
}

#define COPY_PATH()                                                                          \
	(COPY_GID(dgid), COPY_GID(sgid), COPY(dlid), COPY(slid), COPY(pkey), COPY(sl),       \
	 COPY(raw_traffic), COPY(flow_label), COPY(hop_limit), COPY(traffic_class),          \
	 COPY(reversible), COPY(numb_path), COPY(preference), COPY(mtu), COPY(mtu_selector), \
	 COPY(rate), COPY(rate_selector), COPY(packet_life_time), COPY(packet_life_time_selector))

void
ibv_copy_path_rec_from_kern(struct ibv_sa_path_rec *to, const struct ib_user_path_rec *from)
{
	COPY_PATH();
}

void
ibv_copy_path_rec_to_kern(struct ib_user_path_rec *to, const struct ibv_sa_path_rec *from)
{
	COPY_PATH();
}

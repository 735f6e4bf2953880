/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Writing the tree that abi/sysfs.h describes. */

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <abi/sysfs.h>

#include "counter_names.h"
#include "server.h"

#define PORT "ports/" RTE_STR(LBV_PORT) "/"
/* A device's entry for verbs, which also holds what stands for its PCI device. */
#define VERBS_ENTRY "/" LBV_SYSFS_VERBS_ENTRY "%u"

#define PATH_SIZE 128
#define TEXT_SIZE 48
#define MAX_FILES (32 + 3 * LBV_MAX_GIDS + 2 * LBV_MAX_NAMED_COUNTERS)

struct lbv_sysfs {
	int root;
	int error;			      /* The first errno of this update. */
	const struct lbv_device *device;      /* The one being updated. */
	unsigned int next;		      /* Every update visits its files in the same order. */
	char written[][MAX_FILES][TEXT_SIZE]; /* By device. */
};

struct text {
	char text[PATH_SIZE];
};

static __rte_format_printf(1, 2) struct text format(const char *pattern, ...)
{
	struct text result;
	va_list values;

	va_start(values, pattern);
	vsnprintf(result.text, sizeof(result.text), pattern, values);
	va_end(values);
	return result;
}

/* Groups of four hexadecimal digits, as GUIDs and GIDs are shown. */
static struct text
format_groups(const void *data, size_t size)
{
	const uint8_t *bytes = data;
	struct text result = {""};

	for (size_t i = 0; i < size; i += 2)
		result = format("%s%s%02x%02x", result.text, i > 0 ? ":" : "", bytes[i],
				bytes[i + 1]);
	return result;
}

/* Make the directories above a path. Returns the path from the root. */
static const char *
prepare(const struct lbv_sysfs *tree, const char *path)
{
	const char *relative = path + 1;

	for (const char *end = strchr(relative, '/'); end != NULL; end = strchr(end + 1, '/')) {
		struct text directory = format("%.*s", (int)(end - relative), relative);

		/* The root decides who may read, and the umask does not. */
		if (mkdirat(tree->root, directory.text, 0755) == 0)
			fchmodat(tree->root, directory.text, 0755, 0);
	}
	return relative;
}

/* In place, for programs that keep a counter open. Returns 0 or an errno. */
static int
write_file(int root, const char *path, const char *line)
{
	ssize_t length = (ssize_t)strlen(line);
	int error = 0;
	int fd;

	fchmodat(root, path, 0644, 0);
	fd = openat(root, path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
	if (fd < 0)
		return errno;
	errno = ENOSPC;
	if (write(fd, line, length) != length || ftruncate(fd, length) < 0 || fchmod(fd, 0444) < 0)
		error = errno;
	close(fd);
	return error;
}

/* A path that is not absolute starts at the device's directory. */
static struct text
whole_path(const struct lbv_device *device, const char *path)
{
	return path[0] == '/' ? format("%s", path)
			      : format(LBV_SYSFS_CLASS "/%s/%s", device->name, path);
}

/* A file whose text is NULL does not exist yet. */
static void
put(struct lbv_sysfs *tree, const char *path, const char *text)
{
	char *written;

	RTE_VERIFY(tree->next < MAX_FILES);
	written = tree->written[tree->device->index][tree->next++];
	if (tree->error != 0 || text == NULL || strcmp(text, written) == 0)
		return;
	tree->error = write_file(tree->root, prepare(tree, whole_path(tree->device, path).text),
				 format("%s\n", text).text);
	if (tree->error == 0)
		snprintf(written, TEXT_SIZE, "%s", text);
}

static void
put_number(struct lbv_sysfs *tree, const char *path, uint64_t number)
{
	put(tree, path, format("%" PRIu64, number).text);
}

static void
put_link(struct lbv_sysfs *tree, const char *path, const char *target)
{
	if (tree->error == 0 &&
	    symlinkat(target, tree->root, prepare(tree, whole_path(tree->device, path).text)) < 0)
		tree->error = errno;
}

static void
put_device(struct lbv_sysfs *tree, const struct lbv_device *device)
{
	struct ibv_device_attr_ex extended;
	const struct ibv_device_attr *attr = &extended.orig_attr;

	lbv_query_device(device, &extended);
	put(tree, "node_type", "1: CA");
	put(tree, "node_desc", "lbverbs");
	put(tree, "node_guid", format_groups(&attr->node_guid, sizeof(__be64)).text);
	put(tree, "sys_image_guid", format_groups(&attr->sys_image_guid, sizeof(__be64)).text);
	put(tree, "fw_ver", attr->fw_ver);
	put(tree, "hca_type", device->model->hca_type);
	put(tree, "hw_rev", format("0x%x", attr->hw_ver).text);
	put(tree, "board_id", "lbverbs");
	put(tree, "device/numa_node", "-1");
	put(tree, format(LBV_SYSFS_VERBS VERBS_ENTRY "/ibdev", device->index).text, device->name);
}

static void
put_port(struct lbv_sysfs *tree, struct lbv_device *device)
{
	struct ibv_port_attr attr;
	bool up;

	lbv_query_port(device, LBV_PORT, &attr);
	up = attr.state == IBV_PORT_ACTIVE;
	put(tree, PORT "state", format("%d: %s", attr.state, up ? "ACTIVE" : "DOWN").text);
	put(tree, PORT "phys_state",
	    format("%u: %s", attr.phys_state, up ? "LinkUp" : "Disabled").text);
	put(tree, PORT "link_layer", "Ethernet");
	put(tree, PORT "rate", "100 Gb/sec (4X EDR)");
	put(tree, PORT "cap_mask", format("0x%08x", attr.port_cap_flags).text);
	put(tree, PORT "lid", format("0x%x", attr.lid).text);
	put_number(tree, PORT "lid_mask_count", attr.lmc);
	put(tree, PORT "sm_lid", format("0x%x", attr.sm_lid).text);
	put_number(tree, PORT "sm_sl", attr.sm_sl);
	put(tree, PORT "pkeys/0", format("0x%04x", LBV_DEFAULT_PKEY).text);
}

static void
put_gids(struct lbv_sysfs *tree, const struct lbv_port *port)
{
	for (uint32_t i = 0; i < port->table_length; i++) {
		const char *type = lbv_port_says_v1(port, i) ? "IB/RoCE v1" : "RoCE v2";
		const bool used = i < port->nb_gids;

		put(tree, format(PORT "gids/%u", i).text,
		    format_groups(&port->gids[i], sizeof(port->gids[i])).text);
		put(tree, format(PORT "gid_attrs/types/%u", i).text, used ? type : NULL);
		put(tree, format(PORT "gid_attrs/ndevs/%u", i).text,
		    used ? port->netdevs[i] : NULL);
	}
}

static void
put_named(struct lbv_sysfs *tree, const char *directory, const struct lbv_named_counters *counters)
{
	for (unsigned int i = 0; i < counters->count; i++)
		put_number(tree, format(PORT "%s/%s", directory, counters->items[i].name).text,
			   counters->items[i].value);
}

static void
put_counters(struct lbv_sysfs *tree, struct lbv_device *device)
{
	struct lbv_named_counters counters;

	lbv_standard_counters(device, &counters);
	put_named(tree, "counters", &counters);
	lbv_hardware_counters(device, &counters);
	put_named(tree, "hw_counters", &counters);
}

/* hwloc shows a device only if "device" is a link, and Open MPI tells a NIC by its driver's. */
static void
put_links(struct lbv_sysfs *tree, const struct lbv_device *device)
{
	const struct text parent = format(LBV_SYSFS_VERBS VERBS_ENTRY "/device", device->index);
	const char *netdev = lbv_port_netdev(device), *driver = device->model->driver;

	tree->device = device;
	put_link(tree, format("%s/net/%s", parent.text, netdev).text,
		 format("/sys/class/net/%s", netdev).text);
	if (driver != NULL)
		put_link(tree, format("%s/driver", parent.text).text,
			 format("/sys/bus/pci/drivers/%s", driver).text);
	put_link(tree, "device", format("../..%s", parent.text + strlen("/sys/class")).text);
	put_link(tree, format(LBV_SYSFS_NODES VERBS_ENTRY, device->index).text,
		 LBV_SYSFS_NODE_TARGET);
}

static int
open_directory(int parent, const char *name)
{
	return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Remove a directory of this user's with all that is in it. No link is followed. */
static void
remove_directory(int parent, const char *name)
{
	int fd = open_directory(parent, name);
	const struct dirent *entry;
	struct stat status;
	DIR *directory;

	if (fd < 0)
		return;
	directory = fstat(fd, &status) == 0 && status.st_uid == geteuid() ? fdopendir(fd) : NULL;
	if (directory == NULL) {
		close(fd);
		return;
	}
	while ((entry = readdir(directory)) != NULL)
		if (entry->d_name[0] != '.' && unlinkat(fd, entry->d_name, 0) < 0)
			remove_directory(fd, entry->d_name);
	closedir(directory);
	unlinkat(parent, name, AT_REMOVEDIR);
}

static struct text
root_name(const struct lbv_server *server)
{
	return format("%s" LBV_SYSFS_SUFFIX, server->endpoint.name);
}

void
lbv_sysfs_remove(struct lbv_server *server)
{
	if (server->sysfs != NULL && server->sysfs->root >= 0)
		close(server->sysfs->root);
	free(server->sysfs);
	server->sysfs = NULL;
	/* Without the socket, the name may be another device's. */
	if (server->endpoint.socket >= 0)
		remove_directory(server->endpoint.directory, root_name(server).text);
}

/* Returns 0 or an errno. */
static int
create_tree(struct lbv_server *server)
{
	const struct lbv_engine *engine = server->device->engine;
	int parent = server->endpoint.directory;
	struct lbv_sysfs *tree;

	lbv_sysfs_remove(server);
	tree = calloc(1, sizeof(*tree) + engine->nb_devices * sizeof(tree->written[0]));
	if (tree == NULL)
		return ENOMEM;
	server->sysfs = tree;
	tree->root = mkdirat(parent, root_name(server).text, 0700) < 0
			     ? -1
			     : open_directory(parent, root_name(server).text);
	if (tree->root < 0)
		return errno;
	for (unsigned int i = 0; i < engine->nb_devices; i++)
		put_links(tree, engine->devices[i]);
	return tree->error;
}

/* Returns 0 or an errno. */
static int
fill_tree(struct lbv_sysfs *tree, struct lbv_device *device)
{
	tree->device = device;
	tree->next = 0;
	put_device(tree, device);
	put_port(tree, device);
	put_gids(tree, &device->port);
	put_counters(tree, device);
	return tree->error;
}

/* Cleaners of /tmp remove old files, and this one is as old as any. */
static bool
is_intact(const struct lbv_sysfs *tree, const struct lbv_device *first)
{
	return tree != NULL &&
	       faccessat(tree->root, &whole_path(first, "node_type").text[1], F_OK, 0) == 0;
}

int
lbv_sysfs_update(struct lbv_server *server, uint32_t index)
{
	const struct lbv_engine *engine = server->device->engine;
	struct rlimit limit = lbv_file_limit_lift();
	const bool is_new = !is_intact(server->sysfs, engine->devices[0]);
	int error = is_new ? create_tree(server) : 0;

	for (unsigned int i = 0; error == 0 && i < engine->nb_devices; i++)
		if (is_new || index == i || index == LBV_SYSFS_ALL_DEVICES)
			error = fill_tree(server->sysfs, engine->devices[i]);
	lbv_file_limit_restore(&limit);
	if (error == 0)
		return 0;
	lbv_sysfs_remove(server);
	return lbv_refuse(server->device, error,
			  "cannot write %s beside the socket: %s; choose another socket path",
			  root_name(server).text, strerror(error));
}

int
lbv_sysfs_open_for_guest(const struct lbv_server *server)
{
	int root = server->sysfs->root;

	return fchmod(root, 0755) == 0 ? fcntl(root, F_DUPFD_CLOEXEC, 0) : -1;
}

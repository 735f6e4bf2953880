/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "eal_args.h"
#include "host.h"
#include "log.h"
#include "text.h"

#define DEFAULT_LCORES 2
/* Hugepages are used if they hold the device and the buffers. */
#define DEVICE_HUGE_BYTES (128 * MIB)
/* Ordinary memory cannot grow later, and costs little until it is touched. */
#define DEVICE_PLAIN_BYTES (512 * MIB)

const struct eal_option eal_options[] = {
	{"corelist", "-l", EAL_LCORES, EAL_VALUE},
	{"coremask", "-c", EAL_LCORES, EAL_VALUE, "--coremask"},
	{"lcores", "--lcores", EAL_LCORES, EAL_VALUE},
	{"main-lcore", "--main-lcore", EAL_MAIN_LCORE, EAL_VALUE},
	{"memory", "-m", EAL_MEGABYTES, EAL_VALUE, "--memory-size"},
	{"channels", "-n", EAL_CHANNELS, EAL_VALUE, "--memory-channels"},
	{"socket-mem", "--socket-mem", EAL_SOCKET_MEM, EAL_VALUE, "--numa-mem"},
	{"socket-limit", "--socket-limit", EAL_SOCKET_LIMIT, EAL_VALUE, "--numa-limit"},
	{"no-huge", "--no-huge", EAL_NO_HUGE, EAL_SWITCH},
	{"huge-dir", "--huge-dir", EAL_HUGE_DIR, EAL_VALUE},
	{"huge-unlink", "--huge-unlink", EAL_HUGE_UNLINK, EAL_SWITCH},
	{"legacy-mem", "--legacy-mem", EAL_LEGACY_MEM, EAL_SWITCH},
	{"in-memory", "--in-memory", EAL_IN_MEMORY, EAL_SWITCH},
	{"no-shconf", "--no-shconf", EAL_NO_SHCONF, EAL_SWITCH},
	{"proc-type", "--proc-type", EAL_PROC_TYPE, EAL_VALUE},
	{"iova-mode", "--iova-mode", EAL_IOVA_MODE, EAL_VALUE},
	{"file-prefix", "--file-prefix", EAL_FILE_PREFIX, EAL_VALUE},
	{"no-pci", "--no-pci", EAL_NO_PCI, EAL_SWITCH},
	{"allow", "--allow", EAL_ALLOW, EAL_VALUES},
	{"allow", "-a", EAL_ALLOW, EAL_VALUES},
	{"vdev", "--vdev", EAL_VDEV, EAL_VALUES},
	{"driver", "-d", EAL_DRIVER, EAL_VALUES, "--driver-path"},
	{"log-level", "--log-level", EAL_LOG_LEVEL, EAL_VALUES},
	{"no-telemetry", "--no-telemetry", EAL_NO_TELEMETRY, EAL_SWITCH},
	{.name = NULL},
};

static bool
is_flag(const char *argument, const char *flag)
{
	size_t length = strlen(flag);

	return strncmp(argument, flag, length) == 0 &&
	       (length == 2 || argument[length] == '\0' || argument[length] == '=');
}

/* The value in an argument such as -l0-3 or --vdev=net_null0, or NULL. */
static const char *
attached_value(const char *argument)
{
	const char *equals = strchr(argument, '=');

	if (argument[1] == '-')
		return equals != NULL ? equals + 1 : NULL;
	return argument[2] != '\0' ? argument + 2 : NULL;
}

const struct eal_option *
eal_option_named_by(const char *argument)
{
	for (const struct eal_option *option = eal_options; option->name != NULL; option++)
		if (is_flag(argument, option->flag) ||
		    (option->alias != NULL && is_flag(argument, option->alias)))
			return option;
	return NULL;
}

static int
append(struct eal_args *args, const char *argument)
{
	if (args->count == EAL_MAX_ARGS)
		return log_error(EINVAL, "there are more than %d EAL arguments", EAL_MAX_ARGS);
	args->arguments[args->count] = strdup(argument);
	if (args->arguments[args->count] == NULL)
		return log_error(ENOMEM, "out of memory");
	args->count++;
	return 0;
}

static int
append_option(struct eal_args *args, const struct eal_option *option, const char *value)
{
	if (append(args, option->flag) < 0 || (value != NULL && append(args, value) < 0))
		return -EINVAL;
	args->said[option->topic] = value != NULL ? args->arguments[args->count - 1] : "";
	return 0;
}

int
eal_args_add(struct eal_args *args, const struct eal_option *option, const char *value)
{
	args->chosen[option->topic] = true;
	return append_option(args, option, value);
}

int
eal_args_parse(struct eal_args *args, int count, char **arguments)
{
	for (int i = 0; i < count; i++) {
		const struct eal_option *option = eal_option_named_by(arguments[i]);
		const char *value = option != NULL ? attached_value(arguments[i]) : NULL;
		int ret;

		if (option == NULL) {
			ret = append(args, arguments[i]);
		} else if (option->takes == EAL_SWITCH) {
			args->chosen[option->topic] = true;
			args->said[option->topic] = "";
			ret = append(args, arguments[i]);
		} else if (value != NULL) {
			ret = eal_args_add(args, option, value);
		} else if (i + 1 < count) {
			ret = eal_args_add(args, option, arguments[++i]);
		} else {
			ret = log_error(EINVAL, "the EAL option %s needs a value", option->flag);
		}
		if (ret < 0)
			return ret;
	}
	return 0;
}

static unsigned int
count_mask(const char *mask)
{
	unsigned int count = 0;

	for (; *mask != '\0'; mask++)
		count += __builtin_popcountl(strtoul((char[]){*mask, '\0'}, NULL, 16));
	return count;
}

/* Numbers and ranges, but for the CPUs after each '@'. */
static unsigned int
count_list(const char *list)
{
	unsigned int count = 0;

	while (*list != '\0') {
		char *end;
		unsigned long first = strtoul(list, &end, 10), last = first;

		if (end == list) {
			list += *list != '@' ? 1 : strcspn(list, list[1] == '(' ? ")" : ",");
			continue;
		}
		if (*end == '-')
			last = strtoul(end + 1, &end, 10);
		count += RTE_MAX(first, last) - RTE_MIN(first, last) + 1;
		list = end;
	}
	return count;
}

unsigned int
eal_args_count_lcores(const struct eal_args *args)
{
	for (int i = 0; i + 1 < args->count; i++) {
		const struct eal_option *option = eal_option_named_by(args->arguments[i]);
		const char *value = args->arguments[i + 1];

		if (option != NULL && option->topic == EAL_LCORES)
			return option->flag[1] == 'c' ? count_mask(value) : count_list(value);
	}
	return DEFAULT_LCORES;
}

static int
add_default(struct eal_args *args, const char *flag, const char *value)
{
	const struct eal_option *option = eal_option_named_by(flag);

	return args->said[option->topic] != NULL ? 0 : append_option(args, option, value);
}

static void
drop_switch(struct eal_args *args, const char *flag)
{
	int kept = 0;

	for (int i = 0; i < args->count; i++) {
		if (strcmp(args->arguments[i], flag) == 0)
			free(args->arguments[i]);
		else
			args->arguments[kept++] = args->arguments[i];
	}
	args->count = kept;
	args->said[eal_option_named_by(flag)->topic] = NULL;
}

/* Unpinned, so that the kernel can wake the worker on whichever CPU a client is not using. */
static int
add_floating_lcores(struct eal_args *args)
{
	struct cpu_list cpus = host_cpu_list(host_affinity());
	char lcores[sizeof(cpus.s) + 16];

	snprintf(lcores, sizeof(lcores), "(0-%d)@(%s)", DEFAULT_LCORES - 1, cpus.s);
	return add_default(args, "--lcores", lcores);
}

static int
add_megabytes(struct eal_args *args, uint64_t bytes)
{
	struct text megabytes;

	snprintf(megabytes.s, sizeof(megabytes.s), "%" PRIu64, bytes / MIB);
	return add_default(args, "-m", megabytes.s);
}

static int
add_plain_memory(struct eal_args *args, uint64_t buffer_bytes)
{
	/* The EAL refuses the pair. These switches leave no file behind either. */
	drop_switch(args, "--in-memory");
	if (add_default(args, "--no-huge", NULL) < 0 || add_default(args, "--no-shconf", NULL) < 0)
		return -EINVAL;
	return add_megabytes(args, DEVICE_PLAIN_BYTES + buffer_bytes);
}

static int
add_memory(struct eal_args *args, uint64_t buffer_bytes)
{
	const char *const *said = args->said;
	bool wants_files = said[EAL_HUGE_DIR] != NULL || said[EAL_HUGE_UNLINK] != NULL ||
			   said[EAL_LEGACY_MEM] != NULL || said[EAL_PROC_TYPE] != NULL;
	bool needs_huge = said[EAL_HUGE_DIR] != NULL || said[EAL_HUGE_UNLINK] != NULL ||
			  said[EAL_SOCKET_MEM] != NULL || said[EAL_SOCKET_LIMIT] != NULL ||
			  said[EAL_ALLOW] != NULL;
	uint64_t needed = DEVICE_HUGE_BYTES + buffer_bytes;
	uint64_t usable, megabytes;

	if (said[EAL_NO_HUGE] != NULL)
		return add_plain_memory(args, buffer_bytes);
	if (said[EAL_MEGABYTES] != NULL && lbv_value_number(said[EAL_MEGABYTES], &megabytes) == 0)
		needed = megabytes * MIB;
	usable = host_hugepage_bytes();
	if (usable == 0 && needs_huge)
		return log_error(ENOMEM,
				 "the EAL options ask for hugepages, and none are free; reserve "
				 "some with '" HOST_RESERVE_HUGEPAGES "'");
	if ((usable < needed || getenv(EAL_HUGEPAGES_FAILED) != NULL) && !needs_huge)
		return add_plain_memory(args, buffer_bytes);
	args->hugepages_optional = !needs_huge;
	/* With either option the EAL takes the pages as it starts, so none can vanish later. */
	if (!needs_huge && said[EAL_LEGACY_MEM] == NULL && add_megabytes(args, needed) < 0)
		return -EINVAL;
	return wants_files ? 0 : add_default(args, "--in-memory", NULL);
}

int
eal_args_complete(struct eal_args *args, uint64_t buffer_bytes, const char *file_prefix)
{
	const char *type = args->said[EAL_PROC_TYPE];
	int ret;

	if (type != NULL && strcasecmp(type, "primary") != 0)
		return log_error(EINVAL,
				 "the device is a primary process; leave out --proc-type %s", type);
	ret = add_floating_lcores(args);
	if (ret == 0)
		ret = add_memory(args, buffer_bytes);
	if (ret == 0 && args->said[EAL_ALLOW] == NULL)
		ret = add_default(args, "--no-pci", NULL);
	if (ret == 0)
		ret = add_default(args, "--file-prefix", file_prefix);
	if (ret == 0)
		ret = add_default(args, "--log-level", "warning");
	return ret;
}

void
eal_args_free(struct eal_args *args)
{
	while (args->count > 0)
		free(args->arguments[--args->count]);
}

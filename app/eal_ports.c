/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <semaphore.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_devargs.h>
#include <rte_interrupts.h>

#include <lbv_wire.h>
#include <switch/args.h>

#include "eal.h"
#include "eal_ports.h"
#include "log.h"

#define LOOPBACK_DRIVER "net_loopback_roce"
#define MEMIF_DRIVER "net_memif"

static bool
has_driver(uint16_t port, const char *driver)
{
	struct rte_eth_dev_info info;

	return rte_eth_dev_info_get(port, &info) == 0 && strcmp(info.driver_name, driver) == 0;
}

static bool
is_loopback(uint16_t port)
{
	return has_driver(port, LOOPBACK_DRIVER);
}

const char *
eal_ports_find_loopback(char name[RTE_ETH_NAME_MAX_LEN])
{
	uint16_t port;

	RTE_ETH_FOREACH_DEV(port)
		if (is_loopback(port) && rte_eth_dev_get_name_by_port(port, name) == 0)
			return name;
	return NULL;
}

static bool
gave_a_port(const char *vdev)
{
	const size_t length = strcspn(vdev, ",");
	struct rte_eth_dev_info info;

	/* Also those that another port owns, as a bond does. */
	for (uint16_t port = 0; port < RTE_MAX_ETHPORTS; port++)
		if (rte_eth_dev_is_valid_port(port) && rte_eth_dev_info_get(port, &info) == 0 &&
		    strlen(rte_dev_name(info.device)) == length &&
		    strncmp(rte_dev_name(info.device), vdev, length) == 0)
			return true;
	return false;
}

/* The EAL starts although a driver refuses a device. */
static void
report_failed_vdevs(const struct eal_args *args)
{
	for (int i = 0; i + 1 < args->count; i++) {
		const char *vdev = args->arguments[i + 1];

		if (strcmp(args->arguments[i], "--vdev") == 0 && !gave_a_port(vdev))
			log_line("warning: --vdev %s gave no port: %s", vdev,
				 eal_complaint_about(vdev));
	}
}

static void
report_unused(const struct node *node, uint16_t port)
{
	char name[RTE_ETH_NAME_MAX_LEN];

	if (rte_eth_dev_get_name_by_port(port, name) < 0 ||
	    strcmp(name, "net_ring_" EAL_PORTS_MIRROR) == 0)
		return;
	if (!is_loopback(port))
		log_line("warning: the port %s is not used; name it with --port, or leave it out",
			 name);
	else if (node->wire)
		log_line("warning: the port %s is not used; an engine takes one loopback port",
			 name);
	else
		log_line("warning: the port %s is not used on the direct path; add --path wire",
			 name);
}

static bool
has_faults_of_its_own(uint16_t port)
{
	struct lbv_switch_args args;
	struct rte_eth_dev_info info;
	char faults[RTE_SIZEOF_FIELD(struct lbv_wire_info, faults)];

	if (port == LBV_WIRE_NO_PORT || !is_loopback(port) ||
	    rte_eth_dev_info_get(port, &info) < 0 ||
	    lbv_switch_parse_devargs(rte_dev_devargs(info.device)->args, &args, NULL, 0) < 0)
		return false;
	lbv_switch_format_faults(&args.faults, faults, sizeof(faults));
	return faults[0] != '\0';
}

void
eal_ports_report_unused(const struct node *node, const struct settings *settings)
{
	struct lbv_wire_info wire;
	uint16_t port;

	report_failed_vdevs(node->eal);
	lbv_wire_get_info(node->device, &wire);
	RTE_ETH_FOREACH_DEV(port)
		if (port != wire.external_port && port != wire.loopback_port)
			report_unused(node, port);
	if (settings->faults != NULL && has_faults_of_its_own(wire.loopback_port))
		log_line("warning: --faults takes the place of those of --vdev; give all in one "
			 "list");
}

static void
block_for_ever(void *blocked)
{
	sem_post(blocked);
	for (;;)
		pause();
}

/* Not with an alarm: rte_eal_cleanup() waits for a running one to return. */
static void
block_interrupt_thread(void)
{
	struct rte_intr_handle *handle = rte_intr_instance_alloc(RTE_INTR_INSTANCE_F_PRIVATE);
	static sem_t blocked;

	sem_init(&blocked, 0, 0);
	if (handle != NULL && rte_intr_type_set(handle, RTE_INTR_HANDLE_EXT) == 0 &&
	    rte_intr_fd_set(handle, eventfd(1, EFD_CLOEXEC)) == 0 &&
	    rte_intr_callback_register(handle, block_for_ever, &blocked) == 0)
		TEMP_FAILURE_RETRY(sem_wait(&blocked));
	rte_intr_instance_free(handle);
}

/*
 * When its peer leaves, memif frees the connection on the EAL's interrupt thread. No lock keeps
 * rte_eth_dev_stop() from freeing it too, or rte_eal_cleanup() from unmapping it meanwhile. Other
 * drivers may need that thread in order to stop.
 */
void
eal_ports_prepare_exit(const struct node *node)
{
	struct lbv_wire_info wire;

	if (node->device == NULL)
		return;
	lbv_wire_get_info(node->device, &wire);
	if (wire.external_port != LBV_WIRE_NO_PORT && has_driver(wire.external_port, MEMIF_DRIVER))
		block_interrupt_thread();
}

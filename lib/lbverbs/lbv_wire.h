/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_WIRE_H
#define LBV_WIRE_H

/**
 * @file
 * The wire path: RoCEv2 frames through an ethdev port. lbverbs.h states the common contract.
 */

#include <lbv_device.h>

#ifdef __cplusplus
extern "C" {
#endif

/** How a reliable QP finds a loss that no NAK reports. */
enum lbv_recovery_policy {
	/** It sends again after a few measured round trips of silence, and spends no retry. */
	LBV_RECOVERY_ADAPTIVE,
	/** It waits for its whole ACK timeout. */
	LBV_RECOVERY_TIMEOUT,
};

/** How a connected QP answers congestion. */
enum lbv_congestion_control {
	LBV_CC_NONE,  /**< Only loss slows it. Marked frames are counted, and CNPs dropped. */
	LBV_CC_DCQCN, /**< A marked frame brings a CNP, which cuts the sender's rate. */
};

/**
 * As a port's name: the kernel's UDP port 4791 at the device's GID 0, which must be an address of
 * this host. It needs no privilege, and reaches only other lbverbs devices.
 */
#define LBV_WIRE_UDP "udp"

/** The highest id of a VLAN. */
#define LBV_WIRE_MAX_VLAN 4094

/** Zero selects the default of each field, present and future. Strings need not outlive a call. */
struct lbv_wire_config {
	/**
	 * The name of an ethdev port that is probed and not in use, such as "net_af_packet0";
	 * or LBV_WIRE_UDP. Default: a loopback port of the device's own, and then all traffic
	 * takes the wire.
	 */
	const char *port;
	/** Traffic between this device's own QPs goes as frames too. */
	bool wire_only;
	/**
	 * The bits of the device's GID 0 that name its subnet, counted in the IPv4 address if it is
	 * one. Peers outside the subnet are reached through the gateway, if there is one.
	 */
	uint8_t prefix_length;
	union ibv_gid gateway; /**< The router to other subnets. Default none. */
	/**
	 * The active MTU. Default: the device's, or less if the link carries less. For more than
	 * they advertise, af_packet and memif ports are probed anew with larger buffers. More than
	 * the kernel's interface has is refused for af_packet and udp; any other port's MTU is
	 * raised, and if it refuses, the default holds and the error log says so.
	 */
	enum ibv_mtu mtu;
	/** As for lbv_wire_set_faults(). */
	const char *faults;
	/** A file to write every frame to, in pcap format. */
	const char *pcap;
	/** The frames that each worker may have built and not yet sent. Default 256. */
	uint32_t tx_descriptors;
	uint64_t : 0; /* Later fields stay out of the padding of release 0.1. */
	enum lbv_recovery_policy recovery; /**< Default LBV_RECOVERY_ADAPTIVE. */
	/**
	 * Each device's link to the switch behind the loopback port, such as
	 * "rate=1g,queue=256k,ecn=32k,pfc=on", on the device's clock. Default: no limit and no
	 * queue. Refused together with an external port.
	 */
	const char *link;
	/**
	 * DCQCN's parameters, such as "g=1/16,timer_us=300". Default: scaled to the link's rate.
	 */
	const char *dcqcn;
	enum lbv_congestion_control cc; /**< Default LBV_CC_NONE. */
	/**
	 * The external port's 802.1Q VLAN. Frames get the service level as their priority. Default:
	 * none; any tag is accepted, and a neighbour is sent the one that its ARP frames had.
	 */
	uint16_t vlan;
	/**
	 * The name of a net_loopback_roce port that is probed and not in use, to take the place of
	 * the device's own. Its faults hold until others are set, and again when the device is
	 * gone.
	 */
	const char *loopback;
	/**
	 * Make a port, named "net_ring_" and this, that shows its transmit callbacks the frames of
	 * @p pcap. dpdk-dumpcap captures there, once the program has called rte_pdump_init().
	 */
	const char *mirror;
};

/**
 * Find the address for a device with LBV_WIRE_UDP. Needs no EAL.
 *
 * @param text
 *   "ADDR", which this host must have; or "ADDR/LEN", for that or its only one in the subnet.
 * @param gid
 *   Receives it, for struct lbv_device_config.
 * @return
 *   0, -EINVAL, -EADDRNOTAVAIL if it has none, or -ENOTUNIQ if it has several.
 */
int lbv_wire_find_address(const char *text, union ibv_gid *gid);

int lbv_wire_attach_sized(struct lbv_device *device, const struct lbv_wire_config *config,
			  size_t size);
/**
 * Give the device a port. Call it once, before any worker runs and before any QP is connected.
 * The port is configured and started here, and stopped when the device is destroyed.
 * In an engine with several devices, call it for the first. All then share the loopback port,
 * each on a link of its own to the switch. Only the first has the external port.
 * @p config may be NULL. After a failure the device has no port.
 */
static inline int
lbv_wire_attach(struct lbv_device *device, const struct lbv_wire_config *config)
{
	return lbv_wire_attach_sized(device, config, sizeof(*config));
}

/**
 * Replace the faults of the engine's ports, while frames flow too. On the external port they hit
 * the RoCEv2 frames of both directions.
 *
 * @param device
 *   One that lbv_wire_attach() has given a port.
 * @param spec
 *   Such as "drop=0.01,reorder=0.01,dup=0.01,corrupt=0.001,delay_us=50,seed=7"; "" for none.
 * @return
 *   0, -EINVAL for a bad list, -ENOMEM, or -EOPNOTSUPP without a port.
 */
int lbv_wire_set_faults(struct lbv_device *device, const char *spec);

/** Check a list of faults as lbv_wire_set_faults() would. Needs no EAL. */
int lbv_wire_check_faults(const char *spec);

/** Check the two lists of struct lbv_wire_config. Either may be NULL. Needs no EAL. */
int lbv_wire_check_congestion(const char *link, const char *dcqcn);

/** Takes one counter. @p name is valid during the call. */
typedef void lbv_wire_counter_fn(const char *name, uint64_t value, void *arg);

/**
 * Call @p visit with each counter of the engine's switch, which sees the loopback port's frames,
 * and the external port's once that has had faults. They have the names of net_loopback_roce's
 * xstats, whichever driver the port has. @p visit must not call the device.
 */
void lbv_wire_visit_switch_counters(struct lbv_device *device, lbv_wire_counter_fn *visit,
				    void *arg);

/** Stands for a port that the device does not have. */
#define LBV_WIRE_NO_PORT UINT16_MAX

/** The wire path. Each port is an ethdev port id, or LBV_WIRE_NO_PORT. */
struct lbv_wire_info {
	uint16_t external_port; /**< The ethdev port to other hosts. */
	uint16_t loopback_port; /**< The one that carries frames between the device's own QPs. */
	char faults[192];	/**< The list in force. */
	char link[192];		/**< As in struct lbv_wire_config, or empty. */
	enum lbv_congestion_control cc; /**< Likewise. */
	char port[64];			/**< The external port's name, or empty. */
	int pcap_error; /**< The errno with which the pcap file was cut short, or 0. */
};

void lbv_wire_get_info_sized(struct lbv_device *device, struct lbv_wire_info *info, size_t size);
/** Describe the wire path; a device without one has neither port. */
static inline void
lbv_wire_get_info(struct lbv_device *device, struct lbv_wire_info *info)
{
	lbv_wire_get_info_sized(device, info, sizeof(*info));
}

#ifdef __cplusplus
}
#endif

#endif /* LBV_WIRE_H */

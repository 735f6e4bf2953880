/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <pcap/pcap.h>

#include "log_types.h"
#include "mirror.h"
#include "state.h"

#define SNAP_LENGTH 65535

struct lbv_capture {
	struct lbv_device *device;
	char *path;
	pcap_t *format;
	struct lbv_lock lock;	      /* Guards the rest. */
	pcap_dumper_t *file;	      /* NULL if there is none, or after a failure. */
	int error;		      /* The errno of that failure. Relaxed, for any reader. */
	struct lbv_ring_port *mirror; /* Or NULL. */
};

static int
open_file(struct lbv_capture *capture, const char *path)
{
	FILE *file = NULL;
	int error;

	capture->path = strdup(path);
	capture->format = pcap_open_dead_with_tstamp_precision(DLT_EN10MB, SNAP_LENGTH,
							       PCAP_TSTAMP_PRECISION_NANO);
	if (capture->path != NULL && capture->format != NULL)
		file = fopen(path, "we");
	if (file != NULL)
		capture->file = pcap_dump_fopen(capture->format, file);
	if (capture->file != NULL && pcap_dump_flush(capture->file) == 0)
		return 0;
	error = errno;
	return lbv_fail(error, "cannot write the capture to %s: %s", path, strerror(error));
}

int
lbv_capture_open(struct lbv_device *device, const struct lbv_wire_config *config,
		 struct lbv_capture **result)
{
	struct lbv_capture *capture = calloc(1, sizeof(*capture));
	int ret = 0;

	if (capture == NULL)
		return lbv_fail(ENOMEM, "out of memory");
	capture->device = device;
	if (config->mirror != NULL)
		ret = lbv_mirror_open(config->mirror, &capture->mirror);
	if (ret == 0 && config->pcap != NULL)
		ret = open_file(capture, config->pcap);
	if (ret < 0)
		lbv_capture_close(capture);
	else
		*result = capture;
	return ret;
}

void
lbv_capture_close(struct lbv_capture *capture)
{
	if (capture == NULL)
		return;
	lbv_mirror_close(capture->mirror);
	if (capture->file != NULL)
		pcap_dump_close(capture->file);
	if (capture->format != NULL)
		pcap_close(capture->format);
	free(capture->path);
	free(capture);
}

int
lbv_capture_error(const struct lbv_capture *capture)
{
	return capture != NULL ? __atomic_load_n(&capture->error, __ATOMIC_RELAXED) : 0;
}

static __rte_cold void
give_up_file(struct lbv_capture *capture, int error)
{
	LBV_LOG(ERR, wire,
		"the capture ends here: cannot write %.256s: %s; give it a place with more room",
		capture->path, strerror(error));
	lbv_device_log(capture->device, "the capture ends here: its file cannot be written");
	__atomic_store_n(&capture->error, error, __ATOMIC_RELAXED);
	pcap_dump_close(capture->file);
	capture->file = NULL;
}

static void
append(struct lbv_capture *capture, struct rte_mbuf *const *frames, uint32_t count)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	for (uint32_t i = 0; i < count; i++) {
		const struct pcap_pkthdr header = {.ts = {now.tv_sec, now.tv_nsec},
						   .caplen = frames[i]->data_len,
						   .len = frames[i]->pkt_len};

		pcap_dump((u_char *)capture->file, &header, rte_pktmbuf_mtod(frames[i], u_char *));
	}
	if (pcap_dump_flush(capture->file) != 0 || ferror(pcap_dump_file(capture->file)))
		give_up_file(capture, errno != 0 ? errno : EIO);
}

void
lbv_capture_write(struct lbv_capture *capture, struct rte_mbuf **frames, uint32_t count)
{
	lbv_lock(&capture->lock);
	if (capture->file != NULL)
		append(capture, frames, count);
	if (capture->mirror != NULL)
		lbv_mirror_show(capture->mirror, frames, count);
	lbv_unlock(&capture->lock);
}

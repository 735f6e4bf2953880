/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <pcap/pcap.h>
#include <rte_log.h>

#include "state.h"

#define SNAP_LENGTH 65535

struct lbv_capture {
	struct lbv_device *device;
	pcap_t *format;
	struct lbv_lock lock;
	pcap_dumper_t *file; /* Under the lock. NULL after a failure. */
};

int
lbv_capture_open(struct lbv_device *device, const char *path, struct lbv_capture **result)
{
	struct lbv_capture *capture = calloc(1, sizeof(*capture));
	FILE *file = NULL;
	int error;

	if (capture == NULL)
		return lbv_fail(ENOMEM, "out of memory");
	capture->device = device;
	capture->format = pcap_open_dead_with_tstamp_precision(DLT_EN10MB, SNAP_LENGTH,
							       PCAP_TSTAMP_PRECISION_NANO);
	if (capture->format != NULL)
		file = fopen(path, "we");
	if (file != NULL)
		capture->file = pcap_dump_fopen(capture->format, file);
	if (capture->file != NULL && pcap_dump_flush(capture->file) == 0) {
		*result = capture;
		return 0;
	}
	error = errno;
	lbv_capture_close(capture);
	return lbv_fail(error, "cannot write the capture to %s: %s", path, strerror(error));
}

void
lbv_capture_close(struct lbv_capture *capture)
{
	if (capture == NULL)
		return;
	if (capture->file != NULL)
		pcap_dump_close(capture->file);
	if (capture->format != NULL)
		pcap_close(capture->format);
	free(capture);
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
	if (pcap_dump_flush(capture->file) == 0 && !ferror(pcap_dump_file(capture->file)))
		return;
	RTE_LOG(ERR, USER1, "lbverbs: the capture ends here: %s\n", strerror(errno));
	lbv_device_log(capture->device, "the capture ends here: its file cannot be written");
	pcap_dump_close(capture->file);
	capture->file = NULL;
}

void
lbv_capture_write(struct lbv_capture *capture, struct rte_mbuf *const *frames, uint32_t count)
{
	lbv_lock(&capture->lock);
	if (capture->file != NULL)
		append(capture, frames, count);
	lbv_unlock(&capture->lock);
}

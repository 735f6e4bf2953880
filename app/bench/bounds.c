/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <string.h>

#include <isa-l/crc.h>

#include <rte_atomic.h>
#include <rte_cycles.h>

#include "bounds.h"
#include "text.h"

#define MAX_MTU 4096
#define BYTES_PER_CLOCK_READ (256 * KIB)

static inline void
copy_directly(char *to, const char *from, size_t size, size_t mtu __rte_unused)
{
	memcpy(to, from, size);
	rte_compiler_barrier();
}

static inline void
copy_in_packets(char *to, const char *from, size_t size, size_t mtu)
{
	unsigned char frame[MAX_MTU] __rte_cache_aligned;

	for (size_t offset = 0; offset < size; offset += mtu) {
		size_t length = RTE_MIN(mtu, size - offset);

		copy_directly((char *)frame, from + offset, length, mtu);
		crc32_gzip_refl(0, frame, length);
		crc32_gzip_refl(0, frame, length);
		copy_directly(to + offset, (char *)frame, length, mtu);
	}
}

/* Walks the slots as the load does: a batch on each QP in turn. */
static __rte_always_inline double
time_copies(const struct generator *generator, double seconds, size_t mtu,
	    void (*copy)(char *to, const char *from, size_t size, size_t mtu))
{
	const struct load *load = generator->requester.endpoint.load;
	const struct link *near = generator->requester.endpoint.links;
	const struct link *far = generator->responder.endpoint.links;
	const struct link *from = load->op == LOAD_READ ? far : near;
	const struct link *to = load->op == LOAD_READ ? near : far;
	const size_t size = load->size, stride = load->stride, batch = load->batch;
	const size_t area = load_area_bytes(load, LOAD_RESPONDER);
	const uint64_t start = rte_rdtsc(), hz = rte_get_tsc_hz();
	uint64_t copies = 0, cycles;
	unsigned int qp = 0;
	size_t first = 0;

	do {
		for (size_t walked = 0; walked < BYTES_PER_CLOCK_READ; walked += batch * stride) {
			char *target = to[qp].area, *source = from[qp].area;
			size_t offset = first;

			for (size_t i = 0; i < batch; i++) {
				copy(target + offset, source + offset, size, mtu);
				offset = offset + stride == area ? 0 : offset + stride;
			}
			copies += batch;
			if (++qp == load->qps) {
				qp = 0;
				first = offset;
			}
		}
		cycles = rte_rdtsc() - start;
	} while ((double)cycles < seconds * (double)hz);
	return (double)copies * (double)size * (double)hz / (double)cycles;
}

double
bound_of_memcpy(const struct generator *generator, double seconds)
{
	return time_copies(generator, seconds, 0, copy_directly);
}

double
bound_of_wire(const struct generator *generator, double seconds)
{
	return time_copies(generator, seconds, node_mtu_bytes(generator->node), copy_in_packets);
}

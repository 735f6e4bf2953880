/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <math.h>
#include <string.h>

#include <isa-l/crc.h>

#include <rte_atomic.h>
#include <rte_cycles.h>
#include <rte_launch.h>

#include <abi/caps.h>
#include <roce/icrc.h>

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

static __rte_always_inline void
copy_in_packets(char *to, const char *from, size_t size, size_t mtu, bool isal)
{
	unsigned char frame[MAX_MTU] __rte_cache_aligned;

	for (size_t offset = 0; offset < size; offset += mtu) {
		size_t length = RTE_MIN(mtu, size - offset);

		copy_directly((char *)frame, from + offset, length, mtu);
		for (int end = 0; end < LOAD_ENDS; end++) {
			if (isal)
				crc32_gzip_refl(0, frame, length);
			else
				lbv_roce_crc32(0, frame, length);
		}
		copy_directly(to + offset, (char *)frame, length, mtu);
	}
}

static inline void
copy_with_isal(char *to, const char *from, size_t size, size_t mtu)
{
	copy_in_packets(to, from, size, mtu, true);
}

static inline void
copy_with_own_crc(char *to, const char *from, size_t size, size_t mtu)
{
	copy_in_packets(to, from, size, mtu, false);
}

/* Walks the slots as the load does: a batch on each QP in turn. Returns the seconds a copy. */
static __rte_always_inline double
time_copies(const struct generator *generator, const struct mix_kind *kind, double seconds,
	    size_t mtu, void (*copy)(char *to, const char *from, size_t size, size_t mtu))
{
	const struct load *load = generator->load;
	const struct link *near = generator->pairs->requester.endpoint.links;
	const struct link *far = generator->pairs->responder.endpoint.links;
	const struct link *from = kind->op == LOAD_READ ? far : near;
	const struct link *to = kind->op == LOAD_READ ? near : far;
	const size_t size = kind->size, stride = load->stride, batch = load->batch;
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
	return (double)cycles / (double)hz / (double)copies;
}

/* In bytes a second. Each kind of request of a mix is timed on its own. */
static __rte_always_inline double
bound_of(const struct generator *generator, double seconds, size_t mtu,
	 void (*copy)(char *to, const char *from, size_t size, size_t mtu))
{
	const struct mix *mix = &generator->load->mix;
	double cycle_seconds = 0;

	for (const struct mix_kind *kind = mix->kinds; kind < &mix->kinds[mix->nb_kinds]; kind++)
		cycle_seconds += kind->weight *
				 time_copies(generator, kind, seconds / mix->nb_kinds, mtu, copy);
	return mix_mean_size(mix) * mix->period / cycle_seconds;
}

enum copier {
	COPY_DIRECTLY,
	COPY_WITH_ISAL,
	COPY_WITH_OWN_CRC
};

struct trial {
	const struct traffic *traffic;
	enum copier copier;
	double seconds;
	double bounds[LBV_MAX_WORKERS]; /* Each by its generator's lcore; read after those end. */
};

static int
run_trial(void *arg)
{
	struct trial *trial = arg;
	const struct traffic *traffic = trial->traffic;
	const unsigned int index =
		traffic->nb_generators > 1 ? node_worker_of_lcore(traffic->node) : 0;
	const struct generator *generator = &traffic->generators[index];
	double *bound = &trial->bounds[index];

	if (trial->copier == COPY_DIRECTLY)
		*bound = bound_of(generator, trial->seconds, 0, copy_directly);
	else if (trial->copier == COPY_WITH_ISAL)
		*bound = bound_of(generator, trial->seconds, traffic->mtu, copy_with_isal);
	else
		*bound = bound_of(generator, trial->seconds, traffic->mtu, copy_with_own_crc);
	return 0;
}

static double
sum_of_lcores(const struct traffic *traffic, enum copier copier, double seconds)
{
	struct trial trial = {traffic, copier, seconds};
	double sum = 0;

	if (traffic->nb_generators > 1) {
		rte_eal_mp_remote_launch(run_trial, &trial, CALL_MAIN);
		rte_eal_mp_wait_lcore();
	} else {
		run_trial(&trial);
	}
	for (unsigned int i = 0; i < traffic->nb_generators; i++)
		sum += trial.bounds[i];
	return sum;
}

double
bound_of_memcpy(const struct traffic *traffic, double seconds)
{
	return sum_of_lcores(traffic, COPY_DIRECTLY, seconds);
}

double
bound_of_wire(const struct traffic *traffic, double seconds)
{
	return fmax(sum_of_lcores(traffic, COPY_WITH_ISAL, seconds / 2),
		    sum_of_lcores(traffic, COPY_WITH_OWN_CRC, seconds / 2));
}

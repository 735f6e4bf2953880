/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * CRC-32 by ISA-L, or by 256-bit carry-less multiplication where that is faster: ISA-L uses it
 * only along with AVX-512, and its way of finishing takes as long as a small frame does.
 * On aarch64, ISA-L chooses between the CRC32 and PMULL instructions at run time.
 *
 * A CRC is a remainder, so a piece of the message may be replaced by its product with the
 * remainder of the power of x at which it stands. Polynomials here are reflected: bit 0 is the
 * highest term.
 */

#include <string.h>

#include <isa-l/crc.h>
#include <rte_common.h>

#include "icrc.h"

#ifdef RTE_ARCH_X86_64

#include <immintrin.h>
#include <limits.h>

/* DPDK tunes for processors on which wide loads had to be split. */
#define WIDE __attribute__((target("avx2,pclmul,vpclmulqdq,tune=haswell")))
#define WIDEST __attribute__((target("avx2,pclmul,vpclmulqdq,avx512f,tune=haswell")))

#define DIVISOR UINT64_C(0x1db710641)
#define RECIPROCAL UINT64_C(0xb4e5b025f7011641) /* x^95 / DIVISOR */

#define CHUNK ((size_t)sizeof(__m256i))
#define LANES 4
#define STRIDE (LANES * CHUNK)
#define MOST_SHORT 256

/* All are written at load alone. */
static size_t wide_below; /* The lengths from CHUNK up to this take the wide code. */
static uint64_t to_end[MOST_SHORT - CHUNK + 1][4]; /* For a chunk, by the bytes that follow it. */
static uint64_t to_next_stride[4];
static bool copies_as_it_goes;
static uint64_t to_next_block[2]; /* MOST_SHORT bytes on. */
static uint8_t leading_ones[2 * CHUNK];

RTE_INIT(choose_crc32)
{
	uint64_t power[MOST_SHORT + 5]; /* Of x^8, shifted to suit the multiplication. */
	uint32_t remainder = UINT32_C(1) << 31;

	__builtin_cpu_init();
	if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("vpclmulqdq"))
		return;
	copies_as_it_goes = __builtin_cpu_supports("avx512f");
	wide_below = copies_as_it_goes ? MOST_SHORT + 1 : SIZE_MAX;
	for (size_t bytes = 0; bytes < RTE_DIM(power); bytes++) {
		power[bytes] = (uint64_t)remainder << 1;
		for (int bit = 0; bit < CHAR_BIT; bit++)
			remainder = remainder >> 1 ^ (remainder & 1 ? DIVISOR >> 1 : 0);
	}
	for (size_t word = 0; word < 4; word++) {
		for (size_t after = 0; after < RTE_DIM(to_end); after++)
			to_end[after][word] = power[after + (3 - word) * 8 + 4];
		to_next_stride[word] = power[word % 2 == 0 ? STRIDE + 4 : STRIDE - 4];
	}
	to_next_block[0] = power[MOST_SHORT + 4];
	to_next_block[1] = power[MOST_SHORT - 4];
	for (size_t i = 0; i < CHUNK; i++)
		leading_ones[i] = UINT8_MAX;
}

static WIDE __rte_always_inline __m256i
load(const void *chunk)
{
	return _mm256_loadu_si256(chunk);
}

static WIDE __rte_always_inline __m256i
widen(uint32_t remainder)
{
	return _mm256_zextsi128_si256(_mm_cvtsi32_si128((int)remainder));
}

static WIDE __rte_always_inline __m256i
multiply(__m256i chunk, const uint64_t *factors)
{
	return _mm256_clmulepi64_epi128(chunk, load(factors), 0x00) ^
	       _mm256_clmulepi64_epi128(chunk, load(factors), 0x11);
}

/* Barrett's reduction of the sum of two products of 96 bits. */
static WIDE __rte_always_inline uint32_t
reduce(__m256i products)
{
	const __m128i constants = _mm_set_epi64x(DIVISOR, (int64_t)RECIPROCAL);
	__m128i sum = _mm256_castsi256_si128(products) ^ _mm256_extracti128_si256(products, 1);
	__m128i quotient = _mm_clmulepi64_si128(sum, constants, 0x00);

	return _mm_extract_epi32(sum ^ _mm_clmulepi64_si128(quotient, constants, 0x10), 2);
}

/* From CHUNK to MOST_SHORT bytes. The first chunk leaves out what the second covers. */
static WIDE __rte_always_inline uint32_t
divide_short(uint32_t remainder, const uint8_t *data, size_t length)
{
	size_t at = (length - 1) % CHUNK + 1;
	__m256i sum = multiply((load(data) & load(&leading_ones[CHUNK - at])) ^ widen(remainder),
			       to_end[length - CHUNK]);

	for (; at < length; at += CHUNK)
		sum ^= multiply(load(&data[at]), to_end[length - CHUNK - at]);
	return reduce(sum);
}

/* Whole strides. Four sums are under way at once, to hide the multiplier's latency. */
static WIDE __rte_always_inline uint32_t
divide_long(uint32_t remainder, const uint8_t *data, size_t length)
{
	__m256i sums[LANES], sum = _mm256_setzero_si256();

	for (size_t lane = 0; lane < LANES; lane++)
		sums[lane] = load(&data[lane * CHUNK]);
	sums[0] ^= widen(remainder);
	for (size_t at = STRIDE; at < length; at += STRIDE)
		for (size_t lane = 0; lane < LANES; lane++)
			sums[lane] = multiply(sums[lane], to_next_stride) ^
				     load(&data[at + lane * CHUNK]);
	for (size_t lane = 0; lane < LANES; lane++)
		sum ^= multiply(sums[lane], to_end[(LANES - 1 - lane) * CHUNK]);
	return reduce(sum);
}

static WIDE uint32_t
crc32_wide(uint32_t crc, const uint8_t *data, size_t length)
{
	size_t head = CHUNK + (length - CHUNK) % STRIDE;

	if (length <= MOST_SHORT)
		return ~divide_short(~crc, data, length);
	return ~divide_long(divide_short(~crc, data, head), data + head, length - head);
}

/* Whole blocks of MOST_SHORT bytes. The multiplier sets the pace, so the stores come free. */
static WIDEST uint32_t
copy_blocks(uint32_t crc, uint8_t *to, const uint8_t *from, size_t length)
{
	const __m512i factors =
		_mm512_broadcast_i32x4(_mm_loadu_si128((const void *)to_next_block));
	__m512i sums[LANES];

	RTE_BUILD_BUG_ON(sizeof(sums) != MOST_SHORT);
	for (size_t lane = 0; lane < LANES; lane++) {
		sums[lane] = _mm512_loadu_si512(&from[lane * sizeof(*sums)]);
		_mm512_storeu_si512(&to[lane * sizeof(*sums)], sums[lane]);
	}
	sums[0] ^= _mm512_zextsi256_si512(widen(~crc));
	for (size_t at = MOST_SHORT; at < length; at += MOST_SHORT) {
#pragma GCC unroll 4
		for (size_t lane = 0; lane < LANES; lane++) {
			const __m512i bytes = _mm512_loadu_si512(&from[at + lane * sizeof(*sums)]);

			_mm512_storeu_si512(&to[at + lane * sizeof(*sums)], bytes);
			sums[lane] = _mm512_clmulepi64_epi128(sums[lane], factors, 0x00) ^
				     _mm512_clmulepi64_epi128(sums[lane], factors, 0x11) ^ bytes;
		}
	}
	return ~divide_short(0, (const uint8_t *)sums, MOST_SHORT);
}

#endif /* RTE_ARCH_X86_64 */

uint32_t
lbv_roce_crc32(uint32_t crc, const void *data, size_t length)
{
#ifdef RTE_ARCH_X86_64
	if (length >= CHUNK && length < wide_below)
		return crc32_wide(crc, data, length);
#endif
	return crc32_gzip_refl(crc, data, length);
}

uint32_t
lbv_roce_crc32_copy(uint32_t crc, void *to, const void *from, size_t length)
{
#ifdef RTE_ARCH_X86_64
	if (copies_as_it_goes && length >= MOST_SHORT) {
		const size_t blocks = RTE_ALIGN_FLOOR(length, MOST_SHORT);

		crc = copy_blocks(crc, to, from, blocks);
		if (blocks == length)
			return crc;
		to = RTE_PTR_ADD(to, blocks);
		from = RTE_PTR_ADD(from, blocks);
		length -= blocks;
	}
#endif
	return lbv_roce_crc32(crc, memcpy(to, from, length), length);
}

/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ROCE_REPEAT_H
#define LBV_ROCE_REPEAT_H

/**
 * @file
 * Frames that repeat a model: their bytes are the same up to the PSN, lengths included. All that
 * follows from those bytes for the model holds for a repeat too. Any thread may call these.
 */

#include "build.h"
#include "parse.h"

/** Whether frames with this opcode can be built and parsed as repeats: at most a RETH follows. */
static inline bool
lbv_roce_can_repeat(uint8_t opcode)
{
	return (lbv_roce_opcodes[opcode].flags & LBV_ROCE_RARE_HEADERS) == 0;
}

/** Whether @p length contiguous bytes hold a repeat of @p model, which has this layout. */
static __rte_always_inline bool
lbv_roce_repeats(const uint8_t *data, size_t length, const uint8_t *model,
		 const struct lbv_roce_layout *layout)
{
	typedef uint64_t piece __attribute__((vector_size(16), aligned(1), may_alias));
	const size_t end = layout->bth_offset + offsetof(struct lbv_roce_bth, psn);
	/* They overlap, and so cover any length from 48 to 80. */
	const size_t starts[] = {0, 16, 32, end - 32, end - 16};
	piece difference = {0};

	if (length < layout->icrc_offset + LBV_ROCE_ICRC_LENGTH)
		return false;
	for (size_t i = 0; i < RTE_DIM(starts); i++)
		difference |= *(const piece *)&data[starts[i]] ^ *(const piece *)&model[starts[i]];
	return (difference[0] | difference[1]) == 0;
}

/**
 * As lbv_roce_parse(), given the good frame before it in @p frame, whose bytes are still there.
 * Returns false, with nothing changed, unless the frame is a good repeat of that one.
 */
static __rte_always_inline bool
lbv_roce_parse_repeat(const uint8_t *data, size_t length, struct lbv_roce_frame *frame)
{
	const struct lbv_roce_bth *bth = (const void *)(data + frame->layout.bth_offset);
	const unsigned int flags = frame->info->flags;
	struct lbv_roce_packet *packet = &frame->packet;

	if ((flags & LBV_ROCE_RARE_HEADERS) != 0 ||
	    !lbv_roce_repeats(data, length, frame->data, &frame->layout) ||
	    !lbv_roce_icrc_is_good(data, &frame->layout))
		return false;
	frame->payload = data + (frame->payload - frame->data);
	frame->data = data;
	lbv_roce_read_psn_word(bth, packet);
	lbv_roce_read_extensions((const uint8_t *)&bth[1], flags & LBV_ROCE_HAS_RETH, packet);
	return true;
}

/**
 * As lbv_roce_build(), but before the payload is put in, which this would overwrite.
 *
 * @param model
 *   A frame built from @p tmpl for a packet that differs only in its PSN, address and rkey, and
 *   whose opcode can repeat.
 * @param length
 *   The model's length. Both frames must lie in buffers of LBV_ROCE_MAX_OVERHEAD bytes or more.
 */
static __rte_always_inline void
lbv_roce_build_repeat(const struct lbv_roce_template *tmpl, const struct lbv_roce_packet *packet,
		      const uint8_t *model, uint32_t length, uint8_t *frame)
{
	struct lbv_roce_bth *bth = (struct lbv_roce_bth *)(frame + tmpl->bth_offset);

	/* Any network headers, a BTH and a RETH, in whole vectors. */
	memcpy(frame, model, 96);
	/* Without a RETH, this lands on the payload and its padding. */
	lbv_roce_write_extensions((uint8_t *)&bth[1], LBV_ROCE_HAS_RETH, packet);
	bth->psn = lbv_roce_psn_word(packet);
	memset(frame + length - LBV_ROCE_ICRC_LENGTH - lbv_roce_padding(packet->payload_length), 0,
	       LBV_ROCE_ICRC_LENGTH);
}

#endif /* LBV_ROCE_REPEAT_H */

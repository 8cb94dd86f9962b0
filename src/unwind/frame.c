#include "unwind/frame.h"

static const struct value lost = {.origin = ORIGIN_LOST};

static struct value offset_from(struct frame *frame, struct value base, int64_t offset)
{
	if (!frame_settle(frame, &base, ORIGIN_STACK))
		return lost;
	return (struct value){frame_wrap(frame, base.number + (uint64_t)offset), ORIGIN_STACK};
}

static struct value find_cfa(struct frame *frame, const struct cfi_rule *rule)
{
	if (rule->place == CFI_IS_EXPRESSION)
		return offset_from(frame, frame_evaluate(frame, rule, NULL), 0);
	if (rule->place == CFI_IS_REGISTER && rule->source < REG_COUNT)
		return offset_from(frame, frame->registers[rule->source], rule->offset);
	return lost;
}

static struct value saved_at(const struct frame *frame, unsigned target, struct value address)
{
	if (address.origin != ORIGIN_STACK)
		return lost;
	return target == REG_IP ? (struct value){address.number, ORIGIN_SLOT}
	                        : frame_saved(frame, target, address.number);
}

static struct value find_register(struct frame *frame, unsigned target, const struct cfi_rule *rule, struct value cfa)
{
	switch (rule->place) {
	case CFI_UNCHANGED:
		return target == REG_SP ? cfa : target == REG_IP ? lost : frame->registers[target];
	case CFI_AT_OFFSET:
		return saved_at(frame, target, offset_from(frame, cfa, rule->offset));
	case CFI_IS_OFFSET:
		return offset_from(frame, cfa, rule->offset);
	case CFI_IS_REGISTER:
		return rule->source < REG_COUNT ? frame->registers[rule->source] : lost;
	case CFI_AT_EXPRESSION:
		return saved_at(frame, target, offset_from(frame, frame_evaluate(frame, rule, &cfa), 0));
	case CFI_IS_EXPRESSION:
		return frame_evaluate(frame, rule, &cfa);
	default:
		return lost;
	}
}

static void mark_skipped(struct frame *frame)
{
	for (unsigned i = 0; i < REG_IP; i++)
		if (i != REG_SP && i != REG_BP)
			frame->registers[i].origin = ORIGIN_SKIPPED;
	frame->skipped_others = false;
}

bool frame_step_by_row(struct frame *frame, const struct cfi_row *row, bool is_signal_frame)
{
	if (frame->skipped_others)
		mark_skipped(frame);
	struct value cfa = find_cfa(frame, &row->cfa);
	if (cfa.origin != ORIGIN_STACK)
		return false;
	struct value caller[REG_COUNT];
	for (unsigned i = 0; i < REG_COUNT; i++)
		caller[i] = find_register(frame, i, &row->registers[i], cfa);
	if (!frame_settle(frame, &caller[REG_SP], ORIGIN_STACK))
		return false;
	// A caller lies higher up, but a signal may come from any stack, and vfork holds its return address in a
	// register. Distances are compared, not addresses, which could wrap around when the stack moves.
	uint64_t base = frame->input->registers[REG_SP], distance = caller[REG_SP].number - base;
	bool is_outside = distance > frame->input->stack_bytes;
	if (!is_signal_frame && (is_outside || distance < frame->registers[REG_SP].number - base + !frame->interrupted))
		return false;
	for (unsigned i = 0; i < REG_COUNT; i++)
		frame->registers[i] = is_outside && i != REG_SP && i != REG_IP ? lost : caller[i];
	frame->interrupted = is_signal_frame;
	return true;
}

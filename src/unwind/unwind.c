// The walk from frame to frame.
//
// An attempt runs on cached rules, which follow three registers. Two rare things start it over. A frame that needs
// another register has the frames below it stepped by whole rows. And where interrupted code has no table, the return
// address is guessed, and a guess that does not lead to the thread's entry makes way for the next.
#include "unwind/unwind.h"

#include "base/scope.h"
#include "unwind/frame.h"
#include "unwind/go.h"
#include "unwind/go_stacks.h"
#include "unwind/rule.h"

enum {
	KNOWN_CODE_COUNT = 4,
	// Hand-written functions push at most the six registers that they must keep, and a word or two.
	GUESS_MOST_WORDS = 9,
	NO_GUESS = -1,
	// In bytes of table gone through. It bounds the time that hostile tables can take.
	MOST_EFFORT = 4 << 20,
	ROW_EFFORT = 256,
};

struct walk {
	struct frame frame;
	const struct unwind_input *input;
	struct unwind_input *goroutine_input;
	struct unwind_cache *cache;
	struct unwind_result *result;
	struct unwind_code known[KNOWN_CODE_COUNT];
	unsigned known_count;
	size_t effort;
	uint32_t thorough_frames; // how many frames are stepped by whole rows
	int first_guess;          // the first stack word that may be taken for a return address
	int guess;                // the word that this attempt took
};

// Valid until the next call.
static const struct unwind_code *find_code(struct walk *walk, uint64_t address)
{
	for (unsigned i = 0; i < MIN(walk->known_count, KNOWN_CODE_COUNT); i++)
		if (address >= walk->known[i].start && address < walk->known[i].end)
			return &walk->known[i];
	const struct unwind_input *input = walk->frame.input;
	struct unwind_code code;
	if (!input->find_code(input->context, address, &code))
		return NULL;
	struct unwind_code *known = &walk->known[walk->known_count++ % KNOWN_CODE_COUNT];
	*known = code;
	return known;
}

static inline bool step_by_rule(struct frame *frame, struct rule rule)
{
	struct value *sp = &frame->registers[REG_SP], *bp = &frame->registers[REG_BP];
	uint64_t cfa = sp->number;
	if (rule.kind == RULE_FROM_BP) {
		if (!frame_settle(frame, bp, ORIGIN_STACK))
			return false;
		cfa = bp->number;
	}
	cfa += rule.cfa_offset;
	if (cfa <= sp->number)
		return false;
	if (rule.bp_offset < 0)
		*bp = frame_saved(frame, REG_BP, cfa + rule.bp_offset);
	else if (rule.bp_offset == RULE_BP_LOST)
		bp->origin = ORIGIN_LOST;
	sp->number = cfa;
	frame->registers[REG_IP] = (struct value){cfa - frame->word_bytes, ORIGIN_SLOT};
	frame->interrupted = rule.interrupts;
	frame->skipped_others = true;
	return true;
}

static bool step_by_row(struct walk *walk, const struct cfi_function *function, uint64_t address)
{
	walk->effort += ROW_EFFORT + function->common_program.left + function->program.left;
	// A handler returns to the first instruction of its trampoline, which called nothing.
	if (function->is_signal_frame)
		walk->result->frames[walk->result->frame_count - 1] = walk->frame.registers[REG_IP].number;
	struct cfi_row row;
	return cfi_row_at(function, address, &row) && frame_step_by_row(&walk->frame, &row, function->is_signal_frame);
}

static bool has_frame_pointer(struct frame *frame)
{
	struct value *bp = &frame->registers[REG_BP];
	return frame_settle(frame, bp, ORIGIN_STACK) && bp->number >= frame->registers[REG_SP].number &&
	       !(bp->number & (frame->word_bytes - 1));
}

// Go's own linker drops the tables of the C that it links in, and there the register holds any address on the stack.
static bool step_by_frame_pointer(struct frame *frame, const struct unwind_tables *tables)
{
	int16_t pair_bytes = (int16_t)(2 * frame->word_bytes);
	return !(tables && tables->go.function_count) && has_frame_pointer(frame) &&
	       step_by_rule(frame, (struct rule){pair_bytes, (int16_t)-pair_bytes, RULE_FROM_BP});
}

enum target {
	TARGET_OTHER,
	TARGET_DESCRIBED, // inside a function that a table describes; a pointer to a function's start is not
	TARGET_UNDESCRIBED,
};

// What a stack word points to.
static enum target target_of(struct walk *walk, uint64_t slot)
{
	uint64_t word, start;
	const char *name;
	const struct unwind_code *code = frame_read(&walk->frame, slot, false, &word) ? find_code(walk, word) : NULL;
	if (!code)
		return TARGET_OTHER;
	if (!code->tables || !unwind_function(code->tables, word - code->bias, &start, &name))
		return TARGET_UNDESCRIBED;
	return start < word - code->bias ? TARGET_DESCRIBED : TARGET_OTHER;
}

// How many words from the stack pointer up may hold the return address, if the first does not.
static int words_to_search(struct walk *walk)
{
	struct frame *frame = &walk->frame;
	if (!has_frame_pointer(frame))
		return GUESS_MOST_WORDS;
	uint64_t bp = frame->registers[REG_BP].number;
	// Code that generated code calls keeps frame pointers too, and its frames hold stale return addresses.
	if (target_of(walk, bp + frame->word_bytes) == TARGET_UNDESCRIBED)
		return 0;
	return (int)MIN((bp - frame->registers[REG_SP].number) / frame->word_bytes, GUESS_MOST_WORDS);
}

// Where, among the words pushed below a return address, the caller's frame pointer seems to be.
static int16_t guess_bp_offset(struct walk *walk, uint64_t cfa)
{
	struct frame *frame = &walk->frame;
	for (uint64_t slot = cfa - 2 * frame->word_bytes, word; slot >= frame->registers[REG_SP].number && slot < cfa;
	     slot -= frame->word_bytes)
		if (frame_read(frame, slot, true, &word) && word >= cfa &&
		    target_of(walk, word + frame->word_bytes) == TARGET_DESCRIBED)
			return (int16_t)(slot - cfa);
	return RULE_BP_UNCHANGED;
}

static bool try_guess(struct walk *walk, int word)
{
	struct frame *frame = &walk->frame;
	int32_t offset = word * (int32_t)frame->word_bytes;
	if (target_of(walk, frame->registers[REG_SP].number + offset) != TARGET_DESCRIBED)
		return false;
	walk->guess = MAX(walk->guess, word);
	struct rule rule = {.kind = RULE_FROM_SP, .cfa_offset = offset + (int32_t)frame->word_bytes};
	rule.bp_offset = guess_bp_offset(walk, frame->registers[REG_SP].number + rule.cfa_offset);
	return step_by_rule(frame, rule);
}

// For interrupted code in a file that does not describe it: stubs, start-up code and hand-written functions.
static bool step_by_guess(struct walk *walk, const struct unwind_tables *tables, enum rule_kind kind)
{
	struct frame *frame = &walk->frame;
	if (walk->first_guess == 0 && try_guess(walk, 0))
		return true;
	if (kind == RULE_AFTER_CLONE && walk->result->frame_count == 1) {
		frame->dependencies->exact = false;
		walk->result->complete = frame->input->registers[REG_AX] == 0;
		return false;
	}
	int word_count = words_to_search(walk);
	for (int word = MAX(walk->first_guess, 1); word < word_count; word++)
		if (try_guess(walk, word))
			return true;
	return step_by_frame_pointer(frame, tables);
}

// A goroutine that asks for more stack may be preempted instead. The thread then starts afresh, as it does in mcall.
static bool has_left_goroutine(struct walk *walk)
{
	enum {
		MOST_DEPTH = 5
	};
	const struct unwind_result *result = walk->result;
	for (uint32_t depth = 1; depth <= MIN(result->frame_count, MOST_DEPTH); depth++) {
		uint64_t address = result->frames[result->frame_count - depth];
		const struct unwind_code *code = find_code(walk, address);
		struct go_function function;
		if (code && code->tables && go_find(&code->tables->go, address - code->bias, &function) &&
		    go_role(&function) == GO_SCHEDULER)
			return true;
	}
	return false;
}

static __attribute__((noinline)) bool step_slowly(struct walk *walk, const struct unwind_tables *tables,
                                                  uint64_t address, struct rule rule)
{
	struct cfi_function function;
	switch (rule.kind) {
	case RULE_FIRST:
		walk->result->complete = true;
		return false;
	case RULE_DEAD_END:
		return false;
	case RULE_GO_SWITCH:
	case RULE_GO_BORROWS:
	case RULE_GO_SIGNAL:
		walk->result->complete = rule.kind == RULE_GO_SWITCH && has_left_goroutine(walk);
		return !walk->result->complete && go_stacks_step(&walk->frame, rule, walk->goroutine_input);
	case RULE_NO_TABLE:
	case RULE_AFTER_CLONE:
		return tables && walk->frame.interrupted ? step_by_guess(walk, tables, rule.kind)
		                                         : step_by_frame_pointer(&walk->frame, tables);
	default:
		if (cfi_find(tables, address, &function))
			return step_by_row(walk, &function, address);
		return rule.kind != RULE_GENERAL && step_by_rule(&walk->frame, rule);
	}
}

static void start_attempt(struct walk *walk)
{
	struct frame *frame = &walk->frame;
	frame->input = walk->input;
	for (unsigned i = 0; i < REG_COUNT; i++)
		frame->registers[i] = (struct value){i, ORIGIN_REGISTER};
	frame->registers[REG_SP] = (struct value){frame->input->registers[REG_SP], ORIGIN_STACK};
	frame->registers[REG_IP] = (struct value){frame->input->registers[REG_IP], ORIGIN_CONSTANT};
	frame->interrupted = true;
	frame->skipped_others = frame->needed_skipped = false;
	walk->guess = NO_GUESS;
	walk->result->frames[0] = frame->input->registers[REG_IP];
	walk->result->frame_count = 1;
	walk->result->complete = false;
}

static void attempt(struct walk *walk)
{
	start_attempt(walk);
	struct frame *frame = &walk->frame;
	struct unwind_result *result = walk->result;
	uint64_t address = result->frames[0];
	const struct unwind_code *found = find_code(walk, address);
	if (!found)
		return;
	struct unwind_code code = *found;
	for (uint32_t count = 1; walk->effort < MOST_EFFORT; result->frame_count = ++count) {
		uint64_t linked = address - code.bias;
		struct rule rule = rule_get(walk->cache, code.tables, linked, frame->interrupted, &walk->effort);
		bool is_plain = rule.kind <= RULE_FROM_BP && count > walk->thorough_frames;
		if (!(is_plain ? step_by_rule(frame, rule) : step_slowly(walk, code.tables, linked, rule)) ||
		    count == UNWIND_MOST_FRAMES || !frame_settle(frame, &frame->registers[REG_IP], ORIGIN_CONSTANT))
			return;
		address = frame->registers[REG_IP].number - !frame->interrupted;
		if (address < code.start || address >= code.end) {
			found = frame->registers[REG_IP].number ? find_code(walk, address) : NULL;
			if (!found)
				return;
			code = *found;
		}
		result->frames[count] = address;
	}
	frame->dependencies->exact = false;
}

static void attempt_with_registers(struct walk *walk)
{
	struct unwind_dependencies *dependencies = walk->frame.dependencies;
	uint32_t earlier_slots = dependencies->slot_count;
	for (attempt(walk); walk->frame.needed_skipped && walk->thorough_frames < walk->result->frame_count;) {
		// The repeat reads the same words again.
		dependencies->slot_count = earlier_slots;
		walk->thorough_frames = MAX(walk->result->frame_count, 2 * walk->thorough_frames);
		attempt(walk);
	}
}

void unwind(const struct unwind_input *input, struct unwind_cache *cache, struct unwind_result *result,
            struct unwind_dependencies *dependencies)
{
	struct unwind_dependencies unwanted;
	if (!dependencies)
		dependencies = &unwanted;
	dependencies->slot_count = 0;
	dependencies->uses_bp = false;
	dependencies->exact = true;
	struct unwind_input goroutine_input;
	struct walk walk = {
	        .input = input,
	        .goroutine_input = &goroutine_input,
	        .frame = {.word_bytes = input->is_32_bit ? 4 : 8, .dependencies = dependencies},
	        .cache = cache,
	        .result = result,
	};
	attempt_with_registers(&walk);
	bool guessed_top = walk.guess == 0;
	while (!result->complete && walk.guess != NO_GUESS) {
		walk.first_guess = walk.guess + 1;
		attempt_with_registers(&walk);
	}
	// The top word is good evidence even where the walk ends early, as it does in a short copy.
	if (!result->complete && guessed_top) {
		walk.first_guess = 0;
		attempt_with_registers(&walk);
	}
}

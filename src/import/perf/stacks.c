// A sample's stack. The kernel's part is always a call chain; the user's is one too, or a copy of the stack's memory,
// or the CPU's record of the last calls.
#include <asm/perf_regs.h>

#include "import/perf/code.h"
#include "symbols/kallsyms.h"

enum {
	REMEMBERED_FRAMES = 1 << 15,
	USUAL_DEPTH_LIMIT = 127
};

// Innermost first. A caller is its return address minus one.
struct addresses {
	uint64_t items[UINT16_MAX / sizeof(uint64_t)];
	size_t count;
};

struct walker {
	struct code *code;
	const struct process_code *process;
	struct addresses kernel, user;
	struct remembered {
		uint64_t address, generation;
		uint32_t frame;
	} frames[REMEMBERED_FRAMES];
	struct unwind_result result;
	uint64_t cache[]; // the unwinder's
};

static void add_address(struct addresses *addresses, uint64_t address)
{
	if (addresses->count < COUNT_OF(addresses->items)) {
		addresses->items[addresses->count] = address - (addresses->count > 0);
		addresses->count++;
	}
}

static void split_chain(struct walker *walker, struct cursor chain, struct addresses *part)
{
	while (chain.left) {
		uint64_t address = cursor_u64(&chain);
		if (address >= (uint64_t)PERF_CONTEXT_MAX)
			part = address == (uint64_t)PERF_CONTEXT_KERNEL ? &walker->kernel
			       : address == (uint64_t)PERF_CONTEXT_USER ? &walker->user
			                                                : NULL;
		else if (part && address)
			add_address(part, address);
	}
}

static void add_last_calls(struct addresses *user, struct cursor branches)
{
	user->count = MIN(user->count, 1);
	while (branches.left) {
		struct perf_branch_entry call;
		cursor_read(&branches, &call, sizeof(call));
		if (!user->count)
			add_address(user, call.to);
		add_address(user, call.from + 1);
	}
}

static bool find_code(void *context, uint64_t address, struct unwind_code *code_out)
{
	struct walker *walker = context;
	const struct mapping *mapping = space_find(&walker->process->space, address);
	if (!mapping)
		return false;
	*code_out = (struct unwind_code){mapping->start, mapping->end, code_bias(walker->code, mapping)};
	struct image *image = mapping->binary->image;
	if (image) {
		image_load_tables(image);
		code_out->tables = image_tables(image);
	}
	// A file that cannot be found is no reason to think that its code keeps frame pointers.
	return image || mapping->binary->frames.kind == CODE_JIT;
}

// False if the instruction pointer is not among them.
static bool read_registers(const struct perf_sample *sample, uint64_t *registers_out)
{
	static const uint8_t numbers[] = {REG_AX, REG_BX, REG_CX, REG_DX, REG_SI, REG_DI, REG_BP, REG_SP, REG_IP};
	struct cursor values = sample->registers;
	uint64_t mask = sample->stamp.event->attr.sample_regs_user;
	for (uint64_t rest = mask; rest; rest &= rest - 1) {
		unsigned number = __builtin_ctzll(rest);
		uint64_t value = cursor_u64(&values);
		if (number < COUNT_OF(numbers))
			registers_out[numbers[number]] = value;
		else if (number >= PERF_REG_X86_R8 && number <= PERF_REG_X86_R15)
			registers_out[REG_8 + number - PERF_REG_X86_R8] = value;
	}
	return mask >> PERF_REG_X86_IP & 1;
}

// Whether the stack is whole.
static bool unwind_copy(struct walker *walker, const struct perf_sample *sample)
{
	struct code *code = walker->code;
	struct unwind_input input = {.is_32_bit = sample->abi == PERF_SAMPLE_REGS_ABI_32,
	                             .stack = sample->stack.at,
	                             .stack_bytes = sample->stack.left,
	                             .find_code = find_code,
	                             .context = walker};
	if (!code->is_x86)
		import_warn(code->file->import, "copies of stacks from %s cannot be unwound: only x86 is supported",
		            code->file->architecture);
	if (!code->is_x86 || !read_registers(sample, input.registers))
		return false;
	unwind(&input, (struct unwind_cache *)walker->cache, &walker->result, NULL);
	walker->user.count = walker->result.frame_count;
	memcpy(walker->user.items, walker->result.frames, walker->user.count * sizeof(uint64_t));
	return walker->result.complete;
}

// Where the kernel lies stays out of the trace, even if the address is in no known code.
static uint32_t define_frame(struct code *code, const struct space *space, uint64_t address)
{
	struct stack_tree *tree = &code->file->import->tree;
	const struct mapping *mapping = space_find(space, address);
	if (mapping)
		return stack_tree_frame(tree, &mapping->binary->frames, address - code_bias(code, mapping));
	return space == &code->kernel_space
	               ? stack_tree_frame(tree, &code->unknown_kernel, 0)
	               : stack_tree_frame(tree, &code->unknown, (int64_t)address < 0 ? 0 : address);
}

static uint32_t push_all(struct walker *walker, uint32_t stack, const struct addresses *addresses, size_t innermost,
                         const struct space *space, uint64_t generation)
{
	for (size_t i = addresses->count; i-- > innermost;) {
		uint64_t address = addresses->items[i];
		struct remembered *known =
		        &walker->frames[idmap_hash(address + (generation << 48)) % REMEMBERED_FRAMES];
		if (known->address != address || known->generation != generation || !known->frame)
			*known = (struct remembered){address, generation, define_frame(walker->code, space, address)};
		stack = stack_tree_push(&walker->code->file->import->tree, stack, known->frame);
	}
	return stack;
}

// A tracepoint's chain begins in the function that records it.
static size_t count_tracer_frames(struct walker *walker)
{
	struct code *code = walker->code;
	const struct mapping *mapping =
	        walker->kernel.count > 1 ? space_find(&code->kernel_space, *walker->kernel.items) : NULL;
	const char *function =
	        mapping ? code_kernel_function(code, mapping->binary, *walker->kernel.items - mapping->bias) : NULL;
	return function && kernel_function_is_tracer(function);
}

uint32_t code_stack(struct code *code, const struct perf_sample *sample, uint16_t misc, uint32_t process)
{
	if (!code->walker)
		code->walker = mem_zalloc(sizeof(struct walker) + unwind_cache_size());
	struct walker *walker = code->walker;
	const struct perf_event_attr *attr = &sample->stamp.event->attr;
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct addresses *innermost = mode == PERF_RECORD_MISC_KERNEL ? &walker->kernel
	                              : mode <= PERF_RECORD_MISC_USER ? &walker->user
	                                                              : NULL;
	walker->code = code;
	walker->process = code_of_process(code, process);
	walker->kernel.count = walker->user.count = 0;
	split_chain(walker, sample->chain, innermost);

	// A chain does not say why it ends, except by being as long as the kernel allows.
	size_t depth = walker->kernel.count + walker->user.count;
	bool is_whole = depth && depth != (attr->sample_max_stack ? attr->sample_max_stack : USUAL_DEPTH_LIMIT);
	if (sample->abi && attr->sample_type & PERF_SAMPLE_STACK_USER)
		is_whole = unwind_copy(walker, sample);
	else if (sample->branches.left && attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
		add_last_calls(&walker->user, sample->branches);
	bool is_tracepoint = attr->type == PERF_TYPE_TRACEPOINT;
	if (innermost && !innermost->count && sample->ip && !is_tracepoint)
		add_address(innermost, sample->ip);
	if (!walker->kernel.count && !walker->user.count)
		return 0;
	uint32_t stack = push_all(walker, is_whole ? 0 : STACK_INCOMPLETE, &walker->user, 0, &walker->process->space,
	                          walker->process->generation);
	return push_all(walker, stack, &walker->kernel, is_tracepoint ? count_tracer_frames(walker) : 0,
	                &code->kernel_space, code->kernel_generation);
}

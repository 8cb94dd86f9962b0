#include "record/stacks/kernel_stacks.h"

#include "base/parse.h"
#include "record/stacks/coin.h"

enum {
	COPY_WORDS = MOST_KERNEL_COPY_BYTES / sizeof(uint64_t),
	JOINS = 1 << 14,
	MOST_HALVES = 1 << 14, // before a new pool is begun
	POOL_BIT = 1 << 30     // in the id of a half
};

enum role {
	ROLE_PLAIN,
	ROLE_PROBE,           // on the way from a tracepoint to our probe, or not in any known code
	ROLE_TRAP,            // its caller did not call: it was interrupted
	ROLE_INTERRUPT_ENTRY, // its callers belong to whatever was interrupted
};

struct kernel_module {
	struct frame_set frames;
	uint64_t start, size;
};

struct kernel_frame {
	struct kernel_module *module;
	uint64_t offset;
	uint32_t id; // in the trace; 0 until a stack there has it
	enum role role;
};

// Which words held one of a stack's return addresses in every copy so far.
struct observation {
	uint64_t words[COPY_WORDS / 64];
	uint64_t key;
	uint32_t half;
};

struct kernel_stacks {
	struct stack_tree *tree;
	struct kallsyms *kallsyms;
	struct strings module_names;
	VEC(struct kernel_module *) modules; // by the id of the name; 0 is unknown code
	struct idmap frame_numbers;          // by address; each is an index in `frames` plus 1
	VEC(struct kernel_frame) frames;
	// A half is its frames' numbers, outermost first, as bytes. Number 0 comes first in one that was cut short. The
	// older of the two pools serves the records that were on their way when the other was begun.
	struct strings halves[2];
	bool pool;
	struct join {
		uint32_t user_stack, half, stack;
	} joins[JOINS];

	struct learned_kernel *taught;
	uint8_t next_way[KERNEL_SETS];
	uint64_t coin;
	struct observation observations[KERNEL_SETS * KERNEL_WAYS];
};

bool kernel_stacks_create(struct stack_tree *tree, struct learned_kernel *taught, struct kernel_stacks **stacks_out,
                          struct error *err)
{
	struct kallsyms *kallsyms;
	if (!kallsyms_load_running(&kallsyms, err))
		return false;
	struct kernel_stacks *stacks = *stacks_out = mem_zalloc(sizeof(*stacks));
	stacks->tree = tree;
	stacks->taught = taught;
	stacks->kallsyms = kallsyms;
	vec_push(&stacks->modules, mem_zalloc(sizeof(struct kernel_module)));
	return true;
}

void kernel_stacks_free(struct kernel_stacks *stacks)
{
	kallsyms_free(stacks->kallsyms);
	VEC_FOR(module, &stacks->modules) {
		frame_set_cleanup(&(*module)->frames);
		free(*module);
	}
	vec_free(&stacks->modules);
	vec_free(&stacks->frames);
	strings_cleanup(&stacks->module_names);
	strings_cleanup(&stacks->halves[0]);
	strings_cleanup(&stacks->halves[1]);
	idmap_cleanup(&stacks->frame_numbers);
	free(stacks);
}

static enum role role_of(const char *function)
{
	static const struct {
		const char *prefix;
		enum role role;
	} roles[] = {
	        {"handle_softirqs", ROLE_INTERRUPT_ENTRY},
	        {"__do_softirq", ROLE_INTERRUPT_ENTRY},
	        {"__softirqentry_text_start", ROLE_INTERRUPT_ENTRY},
	        {"__sysvec_", ROLE_INTERRUPT_ENTRY},
	        {"sysvec_", ROLE_INTERRUPT_ENTRY},
	        {"__common_interrupt", ROLE_INTERRUPT_ENTRY},
	        {"common_interrupt", ROLE_INTERRUPT_ENTRY},
	        {"asm_sysvec_", ROLE_TRAP},
	        {"asm_exc_", ROLE_TRAP},
	        {"asm_common_interrupt", ROLE_TRAP},
	};
	for (size_t i = 0; i < COUNT_OF(roles); i++)
		if (starts_with(function, roles[i].prefix))
			return roles[i].role;
	return kernel_function_is_tracer(function) ? ROLE_PROBE : ROLE_PLAIN;
}

static struct kernel_module *module_of(struct kernel_stacks *stacks, const struct kernel_symbol *symbol)
{
	uint32_t index = strings_intern(&stacks->module_names, symbol->module, strlen(symbol->module));
	if (index == stacks->modules.count)
		vec_push(&stacks->modules, mem_zalloc(sizeof(struct kernel_module)));
	struct kernel_module *module = stacks->modules.items[index];
	module->frames.kind = CODE_KERNEL;
	module->frames.name = strings_get(&stacks->module_names, index).text;
	module->start = symbol->module_start;
	module->size = symbol->module_end - symbol->module_start;
	return module;
}

bool kernel_stacks_symbol(struct kernel_stacks *stacks, uint64_t address, struct kernel_symbol *symbol_out)
{
	if (kallsyms_refresh(&stacks->kallsyms, address))
		idmap_cleanup(&stacks->frame_numbers);
	return kallsyms_find(stacks->kallsyms, address, symbol_out);
}

static struct kernel_frame describe_frame(struct kernel_stacks *stacks, uint64_t address)
{
	struct kernel_symbol symbol;
	if (!kernel_stacks_symbol(stacks, address, &symbol))
		return (struct kernel_frame){stacks->modules.items[0], .role = ROLE_PROBE};
	return (struct kernel_frame){module_of(stacks, &symbol), address - symbol.module_start, 0,
	                             role_of(symbol.name)};
}

static uint32_t frame_number(struct kernel_stacks *stacks, uint64_t address)
{
	uint32_t number = idmap_get(&stacks->frame_numbers, address);
	if (!number) {
		struct kernel_frame frame = describe_frame(stacks, address);
		vec_push(&stacks->frames, frame);
		number = *idmap_slot(&stacks->frame_numbers, address) = stacks->frames.count;
	}
	return number;
}

static enum role role_at(struct kernel_stacks *stacks, uint64_t address)
{
	uint32_t number = frame_number(stacks, address);
	return stacks->frames.items[number - 1].role;
}

static void name_new_frames(struct kernel_stacks *stacks, struct kernel_module *module)
{
	struct trace_writer *writer = stacks->tree->writer;
	struct frame_set *frames = &module->frames;
	if (frames->binary && !frames->named_count) {
		// Without its address: a trace gets shared, and where the kernel lies is meant to be a secret.
		TRACE_ADD(writer, mapping, .binary = frames->binary, .size = module->size);
		TRACE_ADD(writer, naming, .binary = frames->binary, .detail = DETAIL_SYMBOLS);
	}
	while (frames->binary && frames->named_count < frames->addresses.count) {
		uint64_t offset = frames->addresses.items[frames->named_count++];
		struct kernel_symbol symbol;
		if (kallsyms_find(stacks->kallsyms, module->start + offset, &symbol) &&
		    !strcmp(symbol.module, frames->name))
			TRACE_ADD(writer, symbol, .frame = idmap_get(&frames->ids, offset),
			          .function = trace_writer_string(writer, symbol.name));
	}
}

static inline uint32_t frame_id(struct kernel_stacks *stacks, uint32_t number)
{
	struct kernel_frame *frame = &stacks->frames.items[number - 1];
	if (!frame->id) {
		frame->id = stack_tree_frame(stacks->tree, &frame->module->frames, frame->offset);
		name_new_frames(stacks, frame->module);
	}
	return frame->id;
}

void kernel_stacks_name_new(struct kernel_stacks *stacks)
{
	VEC_FOR(module, &stacks->modules)
		name_new_frames(stacks, *module);
}

void kernel_stacks_reset(struct kernel_stacks *stacks)
{
	VEC_FOR(module, &stacks->modules)
		frame_set_reset(&(*module)->frames);
	VEC_FOR(frame, &stacks->frames)
		frame->id = 0;
}

void kernel_stacks_forget(struct kernel_stacks *stacks)
{
	memset(stacks->joins, 0, sizeof(stacks->joins));
	if (stacks->halves[stacks->pool].all.count < MOST_HALVES)
		return;
	stacks->pool = !stacks->pool;
	strings_cleanup(&stacks->halves[stacks->pool]);
	memset(stacks->observations, 0, sizeof(stacks->observations));
	for (size_t i = 0; i < COUNT_OF(stacks->observations); i++)
		stacks->taught[i].key = 0;
}

uint32_t kernel_stacks_add(struct kernel_stacks *stacks, const __u64 *addresses, size_t count, bool first_is_exact)
{
	uint32_t numbers[MOST_KERNEL_FRAMES + 1];
	count = MIN(count, MOST_KERNEL_FRAMES);
	size_t used = count + (!count || count == MOST_KERNEL_FRAMES);
	numbers[0] = 0;
	bool is_exact = first_is_exact;
	for (size_t i = 0; i < count; i++) {
		uint32_t number = numbers[used - 1 - i] = frame_number(stacks, addresses[i] - !is_exact);
		is_exact = stacks->frames.items[number - 1].role == ROLE_TRAP;
	}
	return (stacks->pool ? POOL_BIT : 0) + HALF_FIRST_ID +
	       strings_intern(&stacks->halves[stacks->pool], (const char *)numbers, used * sizeof(*numbers));
}

uint32_t kernel_stacks_join(struct kernel_stacks *stacks, uint32_t user_stack, uint32_t half)
{
	struct join *join = &stacks->joins[(check_add(0, idmap_pair(half, user_stack)) >> 40) % JOINS];
	if (join->half == half && join->user_stack == user_stack)
		return join->stack;
	struct string bytes = strings_get(&stacks->halves[half >= POOL_BIT], half % POOL_BIT - HALF_FIRST_ID);
	const uint32_t *numbers = (const void *)bytes.text;
	uint32_t stack = user_stack;
	for (size_t i = 0; i < bytes.length / sizeof(*numbers); i++)
		stack = numbers[i] ? stack_tree_push(stacks->tree, stack, frame_id(stacks, numbers[i]))
		                   : STACK_INCOMPLETE;
	*join = (struct join){user_stack, half, stack};
	return stack;
}

static bool holds_word(const uint64_t *words, size_t at)
{
	return words[at / 64] >> at % 64 & 1;
}

static struct observation observe(const struct kernel_walk *walk, size_t frame_count, uint32_t half)
{
	struct observation seen = {.key = walk->key, .half = half};
	for (size_t at = 0; at < walk->copy_bytes / sizeof(uint64_t); at++)
		for (size_t i = 0; is_kernel_address(walk->copy[at]) && i < frame_count; i++)
			if (walk->copy[at] == walk->frames[i])
				seen.words[at / 64] |= 1ULL << at % 64;
	return seen;
}

// The frames from `first` to `end` must all be among the words, in order.
static bool plan_lesson(const struct kernel_walk *walk, size_t first, size_t end, const struct observation *seen,
                        struct learned_kernel *entry)
{
	*entry = (struct learned_kernel){
	        .key = seen->key, .id = seen->half, .check = check_start(seen->key, seen->half)};
	for (size_t at = walk->copy_bytes / sizeof(uint64_t); at--;) {
		if (!holds_word(seen->words, at))
			continue;
		if (entry->slot_count == KERNEL_SLOTS)
			return false;
		if (entry->slot_count)
			entry->check = check_add(entry->check, walk->copy[at]);
		else
			entry->outermost = walk->copy[at];
		entry->slots[entry->slot_count++] = at * sizeof(uint64_t);
		if (end > first && walk->copy[at] == walk->frames[end - 1])
			end--;
	}
	return end == first && entry->slot_count;
}

static void teach(struct kernel_stacks *stacks, const struct kernel_walk *walk, size_t first, size_t end, uint32_t half)
{
	struct observation seen = observe(walk, end, half), common = seen;
	size_t place = (check_add(walk->key, half) >> 40) % COUNT_OF(stacks->observations);
	struct observation before = stacks->observations[place];
	bool is_repeat = before.key == walk->key && before.half == half;
	if (is_repeat || !before.key || coin_toss(&stacks->coin))
		stacks->observations[place] = seen;
	if (!is_repeat)
		return;
	for (size_t i = 0; i < COUNT_OF(common.words); i++)
		common.words[i] &= before.words[i];
	struct learned_kernel entry;
	if (!plan_lesson(walk, first, end, &common, &entry))
		return;
	stacks->observations[place] = common;

	struct learned_kernel *set = stacks->taught + learned_set(walk->key, KERNEL_SETS, KERNEL_WAYS);
	size_t way = 0;
	while (way < KERNEL_WAYS && (set[way].key != walk->key || set[way].id != half))
		way++;
	if (way == KERNEL_WAYS)
		way = stacks->next_way[(set - stacks->taught) / KERNEL_WAYS]++ % KERNEL_WAYS;
	if (memcmp(&set[way], &entry, sizeof(entry)) != 0)
		set[way] = entry;
}

uint32_t kernel_stacks_add_walk(struct kernel_stacks *stacks, const struct kernel_walk *walk, bool is_sample)
{
	size_t first = 0, end = MIN(walk->frame_count, MOST_KERNEL_FRAMES);
	if (is_sample || end == MOST_KERNEL_FRAMES)
		return kernel_stacks_add(stacks, walk->frames, end, is_sample);
	while (first < end && role_at(stacks, walk->frames[first] - 1) == ROLE_PROBE)
		first++;
	for (size_t i = first; walk->in_interrupt && i < end; i++)
		if (role_at(stacks, walk->frames[i] - 1) == ROLE_INTERRUPT_ENTRY)
			end = i + 1;
	uint32_t half = kernel_stacks_add(stacks, walk->frames + first, end - first, false);
	// A system call's entry code lies beyond a gap of random size, and follows from the frame inside it.
	if (walk->copy_bytes && end - first > 1)
		teach(stacks, walk, first, end - walk->in_system_call, half);
	return half;
}

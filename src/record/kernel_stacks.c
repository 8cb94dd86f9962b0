#include "record/kernel_stacks.h"

#include "record/coin.h"

enum {
	COPY_WORDS = MOST_KERNEL_COPY_BYTES / sizeof(uint64_t),
	JOINS = 1 << 14
};

enum role {
	ROLE_PLAIN,
	ROLE_PROBE,           // on the way from a tracepoint to our probe, or not in any known code
	ROLE_TRAP,            // its caller did not call: it was interrupted
	ROLE_INTERRUPT_ENTRY, // its callers belong to whatever was interrupted
};

struct kernel_frame {
	uint32_t id;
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
	VEC(struct frame_set) modules; // by the id of the name; 0 is unknown code
	struct idmap frame_indexes;    // by address
	VEC(struct kernel_frame) frames;
	// A half is its frame ids, outermost first, as bytes. Frame 0 comes first in one that was cut short.
	struct strings halves;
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
	vec_extend_to(&stacks->modules, 1);
	return true;
}

void kernel_stacks_free(struct kernel_stacks *stacks)
{
	kallsyms_free(stacks->kallsyms);
	VEC_FOR(module, &stacks->modules)
		frame_set_cleanup(module);
	vec_free(&stacks->modules);
	vec_free(&stacks->frames);
	strings_cleanup(&stacks->module_names);
	strings_cleanup(&stacks->halves);
	idmap_cleanup(&stacks->frame_indexes);
	free(stacks);
}

static enum role role_of(const char *function)
{
	static const struct {
		const char *prefix;
		enum role role;
	} roles[] = {
	        {"bpf_prog_", ROLE_PROBE},
	        {"bpf_get_stack", ROLE_PROBE},
	        {"bpf_trace_run", ROLE_PROBE},
	        {"__bpf_trace_", ROLE_PROBE},
	        {"__traceiter_", ROLE_PROBE},
	        {"perf_trace_", ROLE_PROBE},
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
		if (!strncmp(function, roles[i].prefix, strlen(roles[i].prefix)))
			return roles[i].role;
	return ROLE_PLAIN;
}

static struct frame_set *module_of(struct kernel_stacks *stacks, const struct kernel_symbol *symbol)
{
	uint32_t index = strings_intern(&stacks->module_names, symbol->module, strlen(symbol->module));
	vec_extend_to(&stacks->modules, index + 1);
	struct frame_set *module = &stacks->modules.items[index];
	if (!module->binary) {
		stack_tree_add_binary(stacks->tree, module, CODE_KERNEL, symbol->module, NULL, NULL);
		// Without its address: a trace gets shared, and where the kernel lies is meant to be a secret.
		TRACE_ADD(stacks->tree->writer, mapping, .binary = module->binary,
		          .size = symbol->module_end - symbol->module_start);
		TRACE_ADD(stacks->tree->writer, naming, .binary = module->binary, .detail = DETAIL_SYMBOLS);
	}
	return module;
}

bool kernel_stacks_symbol(struct kernel_stacks *stacks, uint64_t address, struct kernel_symbol *symbol_out)
{
	if (kallsyms_refresh(&stacks->kallsyms, address)) {
		idmap_cleanup(&stacks->frame_indexes);
		stacks->frames.count = 0;
	}
	return kallsyms_find(stacks->kallsyms, address, symbol_out);
}

static struct kernel_frame define_frame(struct kernel_stacks *stacks, uint64_t address)
{
	struct kernel_symbol symbol;
	if (!kernel_stacks_symbol(stacks, address, &symbol))
		return (struct kernel_frame){stack_tree_frame(stacks->tree, stacks->modules.items, 0), ROLE_PROBE};
	uint32_t id = stack_tree_frame(stacks->tree, module_of(stacks, &symbol), address - symbol.module_start);
	struct trace_writer *writer = stacks->tree->writer;
	TRACE_ADD(writer, symbol, .frame = id, .function = trace_writer_string(writer, symbol.name));
	return (struct kernel_frame){id, role_of(symbol.name)};
}

static struct kernel_frame frame_at(struct kernel_stacks *stacks, uint64_t address)
{
	uint32_t index = idmap_get(&stacks->frame_indexes, address);
	if (!index) {
		vec_push(&stacks->frames, define_frame(stacks, address));
		index = *idmap_slot(&stacks->frame_indexes, address) = stacks->frames.count;
	}
	return stacks->frames.items[index - 1];
}

uint32_t kernel_stacks_add(struct kernel_stacks *stacks, const __u64 *addresses, size_t count, bool first_is_exact)
{
	uint32_t ids[MOST_KERNEL_FRAMES + 1];
	count = MIN(count, MOST_KERNEL_FRAMES);
	size_t used = count + (!count || count == MOST_KERNEL_FRAMES);
	ids[0] = 0;
	bool is_exact = first_is_exact;
	for (size_t i = 0; i < count; i++) {
		struct kernel_frame frame = frame_at(stacks, addresses[i] - !is_exact);
		ids[used - 1 - i] = frame.id;
		is_exact = frame.role == ROLE_TRAP;
	}
	return HALF_FIRST_ID + strings_intern(&stacks->halves, (const char *)ids, used * sizeof(*ids));
}

uint32_t kernel_stacks_join(struct kernel_stacks *stacks, uint32_t user_stack, uint32_t half)
{
	struct join *join = &stacks->joins[(check_add(0, idmap_pair(half, user_stack)) >> 40) % JOINS];
	if (join->half == half && join->user_stack == user_stack)
		return join->stack;
	struct string bytes = strings_get(&stacks->halves, half - HALF_FIRST_ID);
	const uint32_t *ids = (const void *)bytes.text;
	uint32_t stack = user_stack;
	for (size_t i = 0; i < bytes.length / sizeof(*ids); i++)
		stack = ids[i] ? stack_tree_push(stacks->tree, stack, ids[i]) : STACK_INCOMPLETE;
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
	while (first < end && frame_at(stacks, walk->frames[first] - 1).role == ROLE_PROBE)
		first++;
	for (size_t i = first; walk->in_interrupt && i < end; i++)
		if (frame_at(stacks, walk->frames[i] - 1).role == ROLE_INTERRUPT_ENTRY)
			end = i + 1;
	uint32_t half = kernel_stacks_add(stacks, walk->frames + first, end - first, false);
	// A system call's entry code lies beyond a gap of random size, and follows from the frame inside it.
	if (walk->copy_bytes && end - first > 1)
		teach(stacks, walk, first, end - walk->in_system_call, half);
	return half;
}

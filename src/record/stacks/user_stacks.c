#include "record/stacks/user_stacks.h"

#include "record/stacks/coin.h"
#include "unwind/tables.h"

enum {
	LESSONS = 1 << 16,
	SIGHTINGS = 1 << 14,
	PREFETCHED_BYTES = 4096
};

_Static_assert((int)USER_REGISTERS == (int)REG_COUNT && (int)USER_SP == (int)REG_SP, "one numbering of registers");
_Static_assert((int)USER_SLOTS >= (int)UNWIND_MOST_DEPENDENCIES, "an entry has room for every dependency");

// A stack that the probes were taught. It keeps run-time addresses, which can come to mean other code.
struct lesson {
	uint32_t id, entry;
	uint32_t stack;      // 0 if it has been forgotten
	uint32_t callers;    // the same without its innermost frame
	uint64_t generation; // of the address space that `stack` was resolved in
	uint64_t *frames;
	uint32_t frame_count;
	bool complete;
	uint8_t idle_rounds; // of user_stacks_age
};

// The last stack that was resolved for a CPU, outermost first. The next one mostly starts the same way.
struct recent_stack {
	uint64_t generation;
	bool complete;
	VEC(struct recent_frame {
		uint64_t address;
		uint32_t stack;
	}) frames;
};

struct user_stacks {
	struct binaries *binaries;
	struct stack_tree *tree;
	struct frame_set unknown_code;
	struct unwind_cache *cache;
	struct unwind_result result;
	struct unwind_dependencies dependencies;
	const struct process *process; // whose stack is being unwound
	bool tables_pending;
	uint32_t last_callers;
	struct recent_stack *recent;
	unsigned cpu_count;

	struct learned_user *taught;
	uint32_t next_id;
	uint8_t next_way[USER_SETS];
	uint64_t sightings[SIGHTINGS], coin;
	struct lesson lessons[LESSONS]; // by id, round and round
};

struct user_stacks *user_stacks_create(struct binaries *binaries, struct learned_user *taught, unsigned cpu_count)
{
	struct user_stacks *stacks = mem_zalloc(sizeof(*stacks));
	stacks->binaries = binaries;
	stacks->tree = binaries->tree;
	stacks->taught = taught;
	stacks->cache = mem_zalloc(unwind_cache_size());
	stacks->recent = mem_zarray(cpu_count, sizeof(*stacks->recent));
	stacks->cpu_count = cpu_count;
	stacks->next_id = HALF_FIRST_ID;
	return stacks;
}

void user_stacks_free(struct user_stacks *stacks)
{
	for (size_t i = 0; i < MIN(stacks->next_id, LESSONS); i++)
		free(stacks->lessons[i].frames);
	for (unsigned cpu = 0; cpu < stacks->cpu_count; cpu++)
		vec_free(&stacks->recent[cpu].frames);
	frame_set_cleanup(&stacks->unknown_code);
	free(stacks->recent);
	free(stacks->cache);
	free(stacks);
}

void user_stacks_forget(struct user_stacks *stacks)
{
	for (size_t i = 0; i < MIN(stacks->next_id, LESSONS); i++)
		stacks->lessons[i].stack = 0;
	for (unsigned cpu = 0; cpu < stacks->cpu_count; cpu++)
		stacks->recent[cpu].generation = 0;
	frame_set_reset(&stacks->unknown_code);
}

void user_stacks_forget_tables(struct user_stacks *stacks)
{
	memset(stacks->cache, 0, unwind_cache_size());
}

static bool find_code(void *context, uint64_t address, struct unwind_code *code_out)
{
	struct user_stacks *stacks = context;
	const struct mapping *mapping = space_find(&stacks->process->space, address);
	if (!mapping)
		return false;
	*code_out = (struct unwind_code){mapping->start, mapping->end, mapping->bias,
	                                 binaries_tables(stacks->binaries, mapping->binary)};
	// A file that cannot be read is no reason to think that its code keeps frame pointers.
	if (mapping->binary->kind == CODE_ELF && !code_out->tables) {
		stacks->tables_pending |= mapping->binary->loading || mapping->binary->is_late;
		return false;
	}
	return true;
}

static uint32_t push_address(struct user_stacks *stacks, const struct mapping *mapping, uint32_t parent,
                             uint64_t address)
{
	uint32_t frame = mapping ? stack_tree_frame(stacks->tree, &mapping->binary->frames, address - mapping->bias)
	                         : stack_tree_frame(stacks->tree, &stacks->unknown_code, address);
	return stack_tree_push(stacks->tree, parent, frame);
}

uint32_t user_stacks_leaf(struct user_stacks *stacks, const struct process *process, uint64_t address)
{
	return push_address(stacks, process ? space_find(&process->space, address) : NULL, STACK_INCOMPLETE, address);
}

uint32_t user_stacks_push(struct user_stacks *stacks, const struct process *process, uint32_t callers, uint64_t address)
{
	const struct mapping *mapping = space_find(&process->space, address);
	if (!mapping)
		return STACK_INCOMPLETE;
	bool hides_callers = mapping->binary->kind == CODE_JIT && process->jit_omits_frame_pointers;
	return push_address(stacks, mapping, hides_callers ? STACK_INCOMPLETE : callers, address);
}

static uint32_t resolve(struct user_stacks *stacks, const struct process *process, struct recent_stack *recent,
                        const uint64_t *frames, size_t count, bool complete)
{
	size_t shared = 0;
	if (recent->generation == process->generation && recent->complete == complete)
		while (shared < MIN(count, recent->frames.count) &&
		       recent->frames.items[shared].address == frames[count - 1 - shared])
			shared++;
	recent->generation = process->generation;
	recent->complete = complete;
	recent->frames.count = shared;

	uint32_t stack = shared ? recent->frames.items[shared - 1].stack : complete ? 0 : STACK_INCOMPLETE;
	const struct mapping *mapping = NULL;
	for (size_t i = count - shared; i--;) {
		if (!mapping || frames[i] < mapping->start || frames[i] >= mapping->end)
			mapping = space_find(&process->space, frames[i]);
		stack = push_address(stacks, mapping, stack, frames[i]);
		if (!mapping)
			recent->generation = 0; // code may yet be mapped there
		vec_push(&recent->frames, (struct recent_frame){frames[i], stack});
	}
	stacks->last_callers = count > 1 ? recent->frames.items[count - 2].stack : 0;
	return stack;
}

static void unteach(struct user_stacks *stacks, const struct lesson *lesson)
{
	if (lesson->id && stacks->taught[lesson->entry].id == lesson->id)
		stacks->taught[lesson->entry].key = 0;
}

void user_stacks_age(struct user_stacks *stacks)
{
	enum {
		ROUNDS_TO_WITHDRAW = 30,
		ROUNDS_TO_FREE = 40 // when no record on its way can name it any more
	};
	for (struct lesson *lesson = stacks->lessons; lesson < stacks->lessons + MIN(stacks->next_id, LESSONS);
	     lesson++) {
		if (!lesson->id || ++lesson->idle_rounds < ROUNDS_TO_WITHDRAW)
			continue;
		unteach(stacks, lesson);
		if (lesson->idle_rounds == ROUNDS_TO_FREE) {
			free(lesson->frames);
			*lesson = (struct lesson){0};
		}
	}
}

uint32_t user_stacks_recall(struct user_stacks *stacks, const struct process *process, uint32_t learned_id)
{
	struct lesson *lesson = &stacks->lessons[learned_id % LESSONS];
	if (lesson->id != learned_id || !process)
		return 0;
	lesson->idle_rounds = 0;
	if (lesson->generation != process->generation || !lesson->stack) {
		uint32_t stack =
		        resolve(stacks, process, stacks->recent, lesson->frames, lesson->frame_count, lesson->complete);
		// Other code now lies at one of its addresses, and may unwind in another way.
		if (stack != lesson->stack && lesson->generation != process->generation)
			unteach(stacks, lesson);
		lesson->stack = stack;
		lesson->callers = stacks->last_callers;
		lesson->generation = process->generation;
	}
	stacks->last_callers = lesson->callers;
	return lesson->stack;
}

uint32_t user_stacks_take_callers(struct user_stacks *stacks)
{
	return EXCHANGE(stacks->last_callers, 0);
}

static int compare_slots(const void *left, const void *right)
{
	return COMPARE(((const struct unwind_slot *)left)->offset, ((const struct unwind_slot *)right)->offset);
}

// One read costs as much as copying some hundreds of bytes more, so slots up to `gap_bytes` apart share a segment.
static bool lay_out(const struct unwind_slot *slots, size_t count, uint32_t word_bytes, uint32_t gap_bytes,
                    struct learned_user *entry)
{
	struct learned_segment *segment = NULL;
	entry->segment_count = 0;
	for (size_t i = 0; i < count; i++) {
		if (!segment || slots[i].offset > segment->from + segment->bytes + gap_bytes) {
			if (entry->segment_count == USER_SEGMENTS)
				return false;
			uint16_t to = segment ? segment->to + segment->bytes : 0;
			segment = &entry->segments[entry->segment_count++];
			*segment = (struct learned_segment){.from = slots[i].offset, .to = to};
		}
		uint32_t inside = slots[i].offset - segment->from;
		if (segment->to + inside + word_bytes >= SCRATCH_BYTES)
			return false;
		segment->bytes = inside + word_bytes;
		entry->slots[i] = (segment->to + inside) | (slots[i].relative ? SLOT_RELATIVE : 0);
	}
	return true;
}

bool user_lesson_plan(const struct unwind_dependencies *dependencies, const struct user_state *state,
                      const uint8_t *bytes, uint64_t key, uint32_t id, struct learned_user *entry_out)
{
	struct unwind_slot slots[UNWIND_MOST_DEPENDENCIES];
	size_t count = dependencies->slot_count;
	qsort(memcpy(slots, dependencies->slots, count * sizeof(*slots)), count, sizeof(*slots), compare_slots);
	uint32_t word_bytes = state->is_32_bit ? 4 : 8;
	*entry_out = (struct learned_user){.key = key, .id = id, .slot_count = count, .uses_bp = dependencies->uses_bp};
	if (!dependencies->exact || (count && slots[count - 1].offset + word_bytes > state->stack_bytes) ||
	    (!lay_out(slots, count, word_bytes, 1024, entry_out) && !lay_out(slots, count, word_bytes, 256, entry_out)))
		return false;

	uint64_t sp = state->registers[USER_SP], mask = state->is_32_bit ? UINT32_MAX : UINT64_MAX;
	uint64_t check =
	        check_add(check_start(key, id), dependencies->uses_bp ? (state->registers[USER_BP] - sp) & mask : 0);
	for (size_t i = 0; i < count; i++) {
		uint64_t word = 0;
		memcpy(&word, bytes + slots[i].offset, word_bytes);
		check = check_add(check, (slots[i].relative ? word - sp : word) & mask);
	}
	entry_out->check = check;
	return true;
}

// Copies that were on their way before a stack was taught must not teach it again.
static bool is_taught(const struct user_stacks *stacks, uint32_t first, uint64_t key, const struct user_state *state,
                      const uint8_t *bytes, uint32_t stack)
{
	for (const struct learned_user *entry = stacks->taught + first; entry < stacks->taught + first + USER_WAYS;
	     entry++) {
		struct learned_user same;
		if (entry->key == key && stacks->lessons[entry->id % LESSONS].stack == stack &&
		    user_lesson_plan(&stacks->dependencies, state, bytes, key, entry->id, &same) &&
		    same.check == entry->check)
			return true;
	}
	return false;
}

static void teach(struct user_stacks *stacks, uint64_t key, const struct user_state *state, const uint8_t *bytes,
                  uint32_t stack)
{
	// Only a stack that is seen twice may push another out.
	uint64_t sighting = check_add(key, stack);
	uint64_t *seen = &stacks->sightings[(sighting >> 40) % SIGHTINGS];
	if (*seen != sighting) {
		if (!*seen || coin_toss(&stacks->coin))
			*seen = sighting;
		return;
	}
	uint32_t first = learned_set(key, USER_SETS, USER_WAYS), id = stacks->next_id;
	struct learned_user entry;
	if (is_taught(stacks, first, key, state, bytes, stack) ||
	    !user_lesson_plan(&stacks->dependencies, state, bytes, key, id, &entry))
		return;
	stacks->next_id = id == INT32_MAX ? LESSONS : id + 1;
	// A lesson is withdrawn long before its place is reused, so that no record on its way can name it then.
	unteach(stacks, &stacks->lessons[(id + LESSONS / 2) % LESSONS]);

	const struct unwind_result *result = &stacks->result;
	struct lesson *lesson = &stacks->lessons[id % LESSONS];
	free(lesson->frames);
	*lesson = (struct lesson){
	        .id = id,
	        .entry = first + stacks->next_way[first / USER_WAYS]++ % USER_WAYS,
	        .stack = stack,
	        .callers = stacks->last_callers,
	        .generation = stacks->process->generation,
	        .frames = mem_copy(result->frames, result->frame_count * sizeof(*result->frames)),
	        .frame_count = result->frame_count,
	        .complete = result->complete,
	};
	stacks->taught[lesson->entry] = entry;
}

static void cut_at_generated_code(const struct process *process, struct unwind_result *result)
{
	for (uint32_t i = 0; i < result->frame_count; i++) {
		const struct mapping *mapping = space_find(&process->space, result->frames[i]);
		if (mapping && mapping->binary->kind == CODE_JIT) {
			result->frame_count = i + 1;
			result->complete = false;
		}
	}
}

static bool is_in_function(struct user_stacks *stacks, uint64_t address)
{
	struct unwind_code code;
	return find_code(stacks, address, &code) &&
	       (!code.tables || unwind_function(code.tables, address - code.bias, &(uint64_t){0}, &(const char *){0}));
}

uint32_t user_stacks_unwind(struct user_stacks *stacks, const struct process *process, unsigned cpu, uint64_t key,
                            const struct user_state *state, const void *bytes)
{
	if (!process)
		return user_stacks_leaf(stacks, NULL, state->registers[USER_IP]);
	// The copy has left the cache by now, and each step of the walk would wait for the one before.
	for (size_t at = 0; at < MIN(state->stack_bytes, PREFETCHED_BYTES); at += 64)
		__builtin_prefetch((const char *)bytes + at);
	struct unwind_input input = {
	        .is_32_bit = state->is_32_bit,
	        .stack = bytes,
	        .stack_bytes = state->stack_bytes,
	        .find_code = find_code,
	        .context = stacks,
	        .red_zone_bytes = RED_ZONE_BYTES,
	        .goroutine = {(const uint8_t *)bytes + state->stack_bytes, state->goroutine.stack_bytes,
	                      state->goroutine.address, state->goroutine.ip, state->goroutine.system_sp},
	};
	memcpy(input.registers, state->registers, sizeof(input.registers));
	stacks->process = process;
	stacks->tables_pending = false;
	struct unwind_result *result = &stacks->result;
	unwind(&input, stacks->cache, result, key ? &stacks->dependencies : NULL);
	if (state->may_be_past_breakpoint && (!result->complete || !is_in_function(stacks, input.registers[REG_IP]))) {
		input.registers[REG_IP]--;
		unwind(&input, stacks->cache, result, key ? &stacks->dependencies : NULL);
	}
	if (process->jit_omits_frame_pointers)
		cut_at_generated_code(process, result);
	struct recent_stack *recent = &stacks->recent[cpu % stacks->cpu_count];
	uint32_t stack = resolve(stacks, process, recent, result->frames, result->frame_count, result->complete);
	if (key && !stacks->tables_pending && recent->generation)
		teach(stacks, key, state, bytes, stack);
	return stack;
}

#include "model/frames.h"

#include <inttypes.h>

#include "base/parallel.h"
#include "base/search.h"
#include "symbols/pdb/pdb.h"
#include "symbols/rename.h"

enum {
	MOST_CALLS = 128, // in one frame; a file could otherwise multiply its stacks without bound
	MOST_JIT_NAMINGS = 1 << 25
};

static void add_escaped(struct buffer *label, const char *text)
{
	for (const char *semicolon; (semicolon = strchr(text, ';')); text = semicolon + 1) {
		buffer_add(label, text, semicolon - text);
		buffer_add_text(label, "\\x3b");
	}
	buffer_add_text(label, text);
}

void function_add_label(struct buffer *label, const char *module, const char *name)
{
	if (module) {
		add_escaped(label, module);
		buffer_add_char(label, '!');
	}
	add_escaped(label, name);
}

// Equal labels are one function, so that equal text always means an equal path.
static uint32_t add_function(struct model *model, struct function function)
{
	struct stacks *stacks = model->stacks;
	uint32_t *id = idmap_slot(&stacks->function_by_label, function.label);
	if (!*id) {
		*id = stacks->functions.count;
		vec_push(&stacks->functions, function);
	}
	return *id;
}

static void add_pseudo_function(struct model *model, const char *label)
{
	uint32_t text = model_intern(model, label);
	add_function(model, (struct function){0, text, text});
}

static uint32_t find_function(struct model *model, uint32_t module, uint32_t name)
{
	uint32_t *id = idmap_slot(&model->stacks->function_by_name, idmap_pair(module, name));
	if (!*id) {
		SCOPED(buffer) struct buffer label = {0};
		function_add_label(&label, model_text(model, module).text, model_known_text(model, name).text);
		*id = add_function(model, (struct function){module, name, model_intern(model, buffer_text(&label))});
	}
	return *id;
}

static void add_call(struct stacks *stacks, struct frame *frame, struct frame_call call)
{
	if (frame->calls + frame->call_count != stacks->calls.count) {
		uint32_t old = EXCHANGE(frame->calls, stacks->calls.count);
		for (uint32_t i = 0; i < frame->call_count; i++)
			vec_push(&stacks->calls, stacks->calls.items[old + i]);
	}
	vec_push(&stacks->calls, call);
	frame->call_count++;
	frame->function = call.function;
	frame->file = call.file;
	frame->line = call.line;
}

// Depth 0 starts the frame's names afresh. A deeper one counts only if it follows the one before.
static void name_frame(struct model *model, struct frame *frame, uint32_t depth, uint32_t name, uint32_t file,
                       uint32_t line)
{
	if (!name || depth >= MOST_CALLS || (depth && depth != frame->call_count))
		return;
	frame->call_count = depth;
	uint32_t function = find_function(model, model_binary(model, frame->binary)->name, name);
	add_call(model->stacks, frame, (struct frame_call){function, file, line});
}

uint32_t frames_add_named(struct model *model, uint32_t module, uint32_t name)
{
	struct frame frame = {0};
	add_call(model->stacks, &frame,
	         (struct frame_call){name ? find_function(model, module, name) : FUNCTION_UNKNOWN});
	vec_push(&model->stacks->frames, frame);
	return model->stacks->frames.count - 1;
}

static void name_by_address(struct model *model, struct frame *frame)
{
	struct string module = model_text(model, model_binary(model, frame->binary)->name);
	if (!module.text) {
		add_call(model->stacks, frame, (struct frame_call){FUNCTION_UNKNOWN});
		return;
	}
	SCOPED(mem) char *name = mem_printf("%s+0x%" PRIx64, module.text, frame->address);
	name_frame(model, frame, 0, model_intern(model, name), 0, 0);
}

// A defined frame, filed by where it is.
struct place {
	uint32_t binary, frame;
	uint64_t address;
};

struct naming {
	uint32_t frame, name;
	int64_t time_ns;
	size_t order;
};

struct namer {
	struct model *model;
	size_t id_limit;
	VEC(struct place) places; // of the frames that may get names from elsewhere
	VEC(struct naming) namings;
	size_t measured_count; // of functions
	uint64_t label_bytes;
};

// A label repeats its module and its name, so a few long texts could make very many.
static bool labels_fit(struct namer *namer)
{
	const struct model *model = namer->model;
	for (; namer->measured_count < model->stacks->functions.count; namer->measured_count++)
		namer->label_bytes +=
		        model_text(model, model->stacks->functions.items[namer->measured_count].label).length;
	return namer->label_bytes <= trace_most_text_bytes(model->trace);
}

static void add_frame(void *context, const void *row)
{
	const struct namer *namer = context;
	const struct frame_event *event = row;
	struct model *model = namer->model;
	if (!event->id || event->id >= namer->id_limit)
		return;
	vec_extend_to(&model->stacks->frames, event->id + 1);
	model->stacks->frames.items[event->id] = (struct frame){
	        event->address, model_binary(model, event->binary) - model->binaries.items, FUNCTION_UNKNOWN};
}

static void add_symbol(void *context, const void *row)
{
	struct namer *namer = context;
	struct model *model = namer->model;
	const struct symbol_event *event = row;
	if (stacks_frame(model, event->frame)->function && labels_fit(namer))
		name_frame(model, &model->stacks->frames.items[event->frame], event->depth,
		           model_string(model, event->function), model_string(model, event->file), event->line);
}

static struct rename_subject describe_binary(const struct model *model, uint32_t id)
{
	const struct binary *binary = model_binary(model, id);
	return (struct rename_subject){model_text(model, binary->name).text, model_text(model, binary->path).text,
	                               model_text(model, binary->build_id).text, binary->named, binary->detail};
}

// Linux's kernel is named by the recorder alone.
static bool can_be_renamed(const struct model *model, uint32_t id)
{
	const struct binary *binary = model_binary(model, id);
	return binary->kind == CODE_ELF ||
	       (binary->kind == CODE_KERNEL && build_id_is_pdb(model_text(model, binary->build_id).text));
}

static bool may_be_improved(const struct model *model, uint32_t id)
{
	struct rename_subject subject = describe_binary(model, id);
	return can_be_renamed(model, id) && renamer_may_improve(model->renamer, &subject);
}

bool frames_may_raise_detail(const struct model *model)
{
	for (uint32_t id = 1; id < model->binaries.count; id++)
		if (model->binaries.items[id].named && may_be_improved(model, id))
			return true;
	return false;
}

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;
	return a->binary != b->binary ? COMPARE(a->binary, b->binary) : COMPARE(a->address, b->address);
}

static void list_places(struct namer *namer)
{
	const struct model *model = namer->model;
	SCOPED(mem) bool *wanted = mem_zarray(model->binaries.count, sizeof(*wanted));
	for (uint32_t id = 1; id < model->binaries.count; id++)
		wanted[id] = model->binaries.items[id].kind == CODE_JIT || may_be_improved(model, id);
	for (uint32_t id = 1; id < model->stacks->frames.count; id++) {
		const struct frame *frame = &model->stacks->frames.items[id];
		if (wanted[frame->binary])
			vec_push(&namer->places, (struct place){frame->binary, id, frame->address});
	}
	vec_sort(&namer->places, compare_places);
}

// The search for better names for one binary.
struct renaming {
	const struct model *model;
	const struct place *places;
	size_t count;
	struct rename_subject subject;
	struct arena arena;
	struct frame_name *names; // NULL if there are none
};

static void search_names(void *context, size_t job, unsigned worker)
{
	(void)worker;
	struct renaming *renaming = (struct renaming *)context + job;
	SCOPED(mem) uint64_t *addresses = mem_zarray(renaming->count, sizeof(*addresses));
	for (size_t i = 0; i < renaming->count; i++)
		addresses[i] = renaming->places[i].address;
	struct frame_name *names = arena_alloc(&renaming->arena, renaming->count * sizeof(*names));
	if (renamer_improve(renaming->model->renamer, &renaming->subject, addresses, renaming->count, &renaming->arena,
	                    names))
		renaming->names = names;
}

static void apply_names(struct model *model, const struct renaming *renaming)
{
	model->binaries.items[renaming->places->binary].detail = renaming->subject.detail;
	for (size_t i = 0; i < renaming->count; i++) {
		struct frame *frame = &model->stacks->frames.items[renaming->places[i].frame];
		for (uint32_t depth = 0; depth < renaming->names[i].count; depth++) {
			const struct location *location = &renaming->names[i].locations[depth];
			name_frame(model, frame, depth, model_intern(model, location->function),
			           model_intern(model, location->file), location->line);
		}
	}
}

static void rename_binaries(const struct namer *namer)
{
	struct model *model = namer->model;
	SCOPED(vec) VEC(struct renaming) jobs = {0};
	VEC_FOR(place, &namer->places) {
		if (!can_be_renamed(model, place->binary))
			continue;
		if (!jobs.count || jobs.items[jobs.count - 1].places->binary != place->binary)
			vec_push(&jobs, (struct renaming){model, place, 0, describe_binary(model, place->binary)});
		jobs.items[jobs.count - 1].count++;
	}
	parallel_for(jobs.count, search_names, jobs.items);
	VEC_FOR(job, &jobs) {
		if (job->names)
			apply_names(model, job);
		arena_cleanup(&job->arena);
	}
}

static void add_jit_code(void *context, const void *row)
{
	struct namer *namer = context;
	const struct jit_code_event *event = row;
	uint32_t name = model_string(namer->model, event->function);
	if (!name || model_binary(namer->model, event->binary)->kind != CODE_JIT)
		return;
	struct place start = {event->binary, 0, event->address};
	size_t at = COUNT_BEFORE(namer->places.count, i, compare_places(&namer->places.items[i], &start) < 0);
	for (; at < namer->places.count && namer->namings.count < MOST_JIT_NAMINGS; at++) {
		const struct place *place = &namer->places.items[at];
		if (place->binary != event->binary || place->address - event->address >= event->size)
			break;
		vec_push(&namer->namings, (struct naming){place->frame, name, event->time_ns, namer->namings.count});
	}
}

static int compare_namings(const void *left, const void *right)
{
	const struct naming *a = left, *b = right;
	if (a->frame != b->frame)
		return COMPARE(a->frame, b->frame);
	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->order, b->order);
}

// Drops the namings that a later one at the same time overrides, and those that change nothing.
static void prune_namings(struct namer *namer)
{
	struct naming *all = namer->namings.items;
	size_t kept = 0;
	for (size_t i = 0; i < namer->namings.count; i++) {
		bool overridden = i + 1 < namer->namings.count && all[i + 1].frame == all[i].frame &&
		                  all[i + 1].time_ns == all[i].time_ns;
		bool repeated = kept && all[kept - 1].frame == all[i].frame && all[kept - 1].name == all[i].name;
		if (!overridden && !repeated)
			all[kept++] = all[i];
	}
	namer->namings.count = kept;
}

// The frame itself takes its last name. If it has several, a copy of it is made for each.
static void name_jit_frame(struct model *model, const struct naming *namings, size_t count)
{
	struct stacks *stacks = model->stacks;
	struct frame frame = stacks->frames.items[namings->frame];
	uint32_t first = stacks->jit_names.count;
	for (size_t i = 0; i < count; i++) {
		name_frame(model, &frame, 0, namings[i].name, 0, 0);
		if (count > 1) {
			vec_push(&stacks->jit_names, (struct jit_name){namings[i].time_ns, stacks->frames.count});
			vec_push(&stacks->frames, frame);
		}
	}
	frame.jit_names = first;
	frame.jit_name_count = stacks->jit_names.count - first;
	stacks->frames.items[namings->frame] = frame;
}

static bool name_jit_frames(struct namer *namer, struct error *err)
{
	if (!model_each(namer->model, EVENT_jit_code, add_jit_code, namer, err))
		return false;
	if (namer->namings.count == MOST_JIT_NAMINGS)
		return fail(err, "generated code is named more than %d times", MOST_JIT_NAMINGS);
	vec_sort(&namer->namings, compare_namings);
	prune_namings(namer);
	const struct naming *all = namer->namings.items;
	for (size_t first = 0, end = 0; first < namer->namings.count && labels_fit(namer); first = end) {
		while (end < namer->namings.count && all[end].frame == all[first].frame)
			end++;
		name_jit_frame(namer->model, &all[first], end - first);
	}
	return true;
}

static void namer_cleanup(struct namer *namer)
{
	vec_free(&namer->places);
	vec_free(&namer->namings);
}

bool frames_load(struct model *model, struct error *err)
{
	struct stacks *stacks = model->stacks;
	vec_extend_to(&stacks->functions, 1);
	add_pseudo_function(model, "[incomplete]");
	add_pseudo_function(model, "[unknown]");
	vec_extend_to(&stacks->frames, 1);
	add_call(stacks, stacks->frames.items, (struct frame_call){FUNCTION_UNKNOWN});
	stacks->frames.items[0].function = 0;

	SCOPED(namer) struct namer namer = {model, trace_id_limit(model->trace, EVENT_frame)};
	if (!model_each(model, EVENT_frame, add_frame, &namer, err) ||
	    !model_each(model, EVENT_symbol, add_symbol, &namer, err))
		return false;
	stacks->file_frame_count = stacks->frames.count;
	list_places(&namer);
	rename_binaries(&namer);
	if (!name_jit_frames(&namer, err))
		return false;
	VEC_FOR(frame, &stacks->frames)
		if (frame->function && !frame->call_count && labels_fit(&namer))
			name_by_address(model, frame);
	return labels_fit(&namer) ||
	       fail(err, "the names of functions take more room than the limit for a file of this size");
}

uint32_t frames_resolve(const struct stacks *stacks, uint32_t frame, int64_t time_ns)
{
	uint32_t low = stacks->frames.items[frame].jit_names, high = low + stacks->frames.items[frame].jit_name_count;
	if (low == high)
		return frame;
	// Code can run just before its name is written, so the first name also covers the time before it.
	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;
		if (stacks->jit_names.items[middle].from_ns <= time_ns)
			low = middle;
		else
			high = middle;
	}
	return stacks->jit_names.items[low].frame;
}

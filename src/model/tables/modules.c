#include <search.h>

#include "model/frames.h"
#include "model/lookups.h"

enum {
	PROCESS,
	BINARY,
	START,
	END,
	ADDRESS,
	SIZE,
	OFFSET
};

static int64_t symbols(struct model *model, uint32_t cell)
{
	const struct binary *binary = model_binary(model, cell);
	return binary->named ? model_intern(model, field_label(KIND_DETAIL, binary->detail)) : MISSING;
}

static int64_t kind(struct model *model, uint32_t cell)
{
	enum code_kind code = model_binary(model, cell)->kind;
	return known_id(
	        model_intern(model, model->is_windows && code == CODE_ELF ? "pe" : field_label(KIND_CODE, code)));
}

static DEFINE_LOOKUP(module, known_id(model_binary(model, cell)->name));
static DEFINE_LOOKUP(path, known_id(model_binary(model, cell)->path));
static DEFINE_LOOKUP(build_id, known_id(model_binary(model, cell)->build_id));

static const struct column_decl columns[] = {
        PROCESS_COLUMNS(PROCESS),
        {"module", TYPE_TEXT, BINARY, module, "Name in stacks"},
        {"kind", TYPE_TEXT, BINARY, kind, "elf, pe, kernel or jit"},
        {"start_ns", TYPE_TIME, START, NULL, "When it was mapped; NULL if that was before the trace"},
        {"end_ns", TYPE_TIME, END, NULL, "When other code replaced it or the program ended"},
        {"address", TYPE_ADDRESS, ADDRESS, NULL, "Start of the mapping"},
        {"size", TYPE_BYTES, SIZE, NULL, "Its length"},
        {"offset", TYPE_NUMBER, OFFSET, NULL, "Where it starts in the file, in bytes"},
        {"symbols", TYPE_TEXT, BINARY, symbols, "Best names that were found: none, exports, symbols or lines"},
        {"build_id", TYPE_TEXT, BINARY, build_id, "Build id in hex; on Windows, the PDB with its GUID and age"},
        {"path", TYPE_TEXT, BINARY, path, "Path as the process saw it"},
};

static const struct preset_decl presets[] = {
        {"By module", "module", "count, process, pid, symbols, path"},
        {"By process", "process, pid", "count, module, address, size, symbols, path"},
};

static const struct graph_decl graphs[] = {
        {"lifetimes", "Lifetimes", GRAPH_SPANS, "module", .states = {{"mapped"}}, .label = "process",
         .order = LANES_BY_START},
};

struct mapping {
	struct mapping_event event;
	size_t row;
};

struct mapper {
	struct model *model;
	struct table_build *build;
	void *live; // a search tree of the mappings that nothing has replaced; none overlaps another
};

// Mappings that overlap are equal.
static int compare_mappings(const void *left, const void *right)
{
	const struct mapping_event *a = left, *b = right;
	if (a->process != b->process)
		return COMPARE(a->process, b->process);
	return (a->address >= b->address + b->size) - (b->address >= a->address + a->size);
}

// Ends what the mapping overlaps. False if it only repeats one, as after the recorder reads a process's maps again.
static bool make_room(struct mapper *mapper, const struct mapping_event *event)
{
	for (struct mapping **found; (found = tfind(event, &mapper->live, compare_mappings));) {
		struct mapping *old = *found;
		if (old->event.binary == event->binary && old->event.address == event->address &&
		    old->event.size == event->size && old->event.offset == event->offset)
			return false;
		store_set(&mapper->build->stores[END], old->row, MAX(event->time_ns, old->event.time_ns));
		tdelete(old, &mapper->live, compare_mappings);
		free(old);
	}
	return true;
}

static void add_mapping(void *context, const void *row)
{
	struct mapper *mapper = context;
	const struct model *model = mapper->model;
	struct mapping mapping = {*(const struct mapping_event *)row, mapper->build->row_count};
	struct mapping_event *event = &mapping.event;
	event->time_ns = model_time(model, event->time_ns);
	event->size = MIN(MIN(event->size, UINT64_MAX - event->address), INT64_MAX);
	if (event->size) {
		if (!make_room(mapper, event))
			return;
		// Windows says when a library is unloaded.
		if (!event->binary && model->is_windows)
			return;
		mem_checked(tsearch(mem_copy(&mapping, sizeof(mapping)), &mapper->live, compare_mappings));
	}

	struct store *stores = mapper->build->stores;
	store_set(&stores[PROCESS], mapping.row, model_process_id(model, event->process));
	store_set(&stores[BINARY], mapping.row, model_binary(model, event->binary) - model->binaries.items);
	store_set(&stores[START], mapping.row, event->time_ns ? event->time_ns : MISSING);
	store_set(&stores[END], mapping.row, model_process(model, event->process)->end_ns);
	store_set(&stores[ADDRESS], mapping.row, (int64_t)event->address);
	store_set(&stores[SIZE], mapping.row, event->size ? (int64_t)event->size : MISSING);
	store_set(&stores[OFFSET], mapping.row, event->offset <= INT64_MAX ? (int64_t)event->offset : MISSING);
	mapper->build->row_count++;
}

static bool build_modules(struct model *model, struct table_build *build, struct error *err)
{
	if (frames_may_raise_detail(model) && !stacks_load(model, err))
		return false;
	size_t most_rows = model->trace->row_counts[EVENT_mapping];
	build_codes(build, PROCESS, model->processes.count, most_rows);
	build_codes(build, BINARY, model->binaries.count, most_rows);
	for (unsigned store = START; store <= OFFSET; store++)
		build_values(build, store, STORE_WIDE, most_rows);
	struct mapper mapper = {model, build};
	bool read = model_each(model, EVENT_mapping, add_mapping, &mapper, err);
	tdestroy(mapper.live, free);
	return read;
}

const struct table_decl modules_table = {
        .name = "modules",
        .title = "Modules",
        .about = "a mapped program or library",
        .notes = "The kernel and its modules have no process. The kernel does not report unmapping, so a library "
                 "that was closed ends only when other code takes its place.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"start_ns", "end_ns", .lifetime = true},
        .view = {.listed = "process, pid, module, address, size, symbols, path",
                 .group = "module",
                 .measures = "count"},
        TABLE_VIEWS(presets, graphs),
        .build = build_modules,
};

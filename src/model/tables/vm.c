#include "model/allocations.h"
#include "model/stacks.h"
#include "trace/vm_history.h"

enum {
	TIME,
	FREED,
	LIFETIME,
	DURATION,
	THREAD,
	OP,
	KIND,
	PROTECTION,
	ADDRESS,
	SIZE,
	UNFREED,
	PATH,
	OFFSET,
	FREED_BY,
	ALLOCATION,
	STACK,
	FREED_STACK
};

static const struct column_decl columns[] = {
        {"time_ns", TYPE_TIME, TIME, NULL,
         "When the call that allocated it returned; NULL if that was before the trace"},
        {"freed_ns", TYPE_TIME, FREED, NULL, "When it was freed; NULL if it outlived the trace"},
        {"lifetime_ns", TYPE_DURATION, LIFETIME, NULL, "From the one to the other"},
        {"duration_ns", TYPE_DURATION, DURATION, NULL, "How long the call took; 0 in all but its first row",
         .leads_up = true},
        THREAD_COLUMNS(THREAD),
        {"op", TYPE_TEXT, OP, lookup_id, "mmap, mremap or brk"},
        {"kind", TYPE_TEXT, KIND, lookup_id,
         "anonymous, reserved (mapped without access), shared (anonymous too), stack, heap or file"},
        {"protection", TYPE_TEXT, PROTECTION, lookup_id, "When it was mapped, such as rw-p"},
        {"address", TYPE_ADDRESS, ADDRESS, NULL, "Start"},
        {"size", TYPE_BYTES, SIZE, NULL, "Length: whole pages, except for brk"},
        {"unfreed", TYPE_BYTES, UNFREED, NULL, "The size if no call freed it, and otherwise 0"},
        {"path", TYPE_TEXT, PATH, lookup_id, "The mapped file"},
        {"offset", TYPE_NUMBER, OFFSET, NULL, "Offset in it"},
        {"freed_by", TYPE_TEXT, FREED_BY, lookup_id, "munmap, mremap, brk, mmap (over it), exec or exit"},
        {"allocation", TYPE_NUMBER, ALLOCATION, NULL, "A number that the parts of one call's range share"},
        STACK_COLUMNS("stack", STACK, "Where it was allocated"),
        STACK_COLUMNS("freed_stack", FREED_STACK, "Where it was freed"),
        ALLOCATION_COLUMNS(SIZE, STACK, "freed_ns"),
};

#define SIZES "sum(size), sum(unfreed), distinct(allocation), max(size)"

enum {
	BY_KIND = ALLOCATION_PRESET_COUNT,
	BY_FILE,
	LIST
};

static const struct preset_decl presets[] = {
        ALLOCATION_PRESETS("distinct(allocation)"),
        [BY_KIND] = {"By process and kind", "process, pid, kind", SIZES, "sum(size)"},
        [BY_FILE] = {"Mapped files", "path, process", SIZES, "sum(size)", "path IS NOT NULL"},
        [LIST] = {"Allocations", NULL, "time_ns, freed_ns, process, op, kind, address, size, freed_by, path"},
};

static const struct graph_decl graphs[] = {
        ALLOCATION_GRAPHS,
        {"kinds", "Outstanding bytes by kind", GRAPH_AREAS, "kind", "level(size)", .preset = BY_KIND},
        {"sizes", "Sizes", GRAPH_SCATTER, "process", "size", .preset = LIST},
};

struct replay {
	struct model *model;
	struct vm_history history;
};

static void replay_cleanup(struct replay *replay)
{
	vm_history_cleanup(&replay->history);
}

static void add_change(void *context, const void *event)
{
	struct replay *replay = context;
	struct vm_change_event change = *(const struct vm_change_event *)event;
	change.time_ns = model_time(replay->model, change.time_ns);
	change.duration_ns = change.duration_ns < 0 ? MISSING : MIN(change.duration_ns, change.time_ns);
	change.thread = change.thread < replay->model->threads.count ? change.thread : 0;
	change.size = MIN(change.size, INT64_MAX);
	uint32_t process = model_thread(replay->model, change.thread)->process;
	vm_history_add(&replay->history, &change, process ? process : ~change.thread);
}

static void set_word(struct table_build *build, unsigned store, uint32_t word)
{
	store_set(&build->stores[store], build->row_count, word);
}

static void set_stack(struct model *model, struct table_build *build, unsigned store,
                      const struct vm_change_event *change)
{
	if (build_wants(build, store))
		set_word(build, store, stacks_resolve(model, change->stack, change->time_ns));
}

static int64_t set_ending(const struct replay *replay, const struct piece *piece, struct table_build *build)
{
	struct model *model = replay->model;
	if (piece->freed_by) {
		const struct vm_change_event *freer = vm_history_change(&replay->history, piece->freed_by);
		set_word(build, FREED_BY, model_string(model, freer->op));
		set_stack(model, build, FREED_STACK, freer);
		bool at_start = piece->extent.address - freer->old_address < freer->old_size;
		return at_start ? vm_change_start_ns(freer) : freer->time_ns;
	}
	uint32_t thread = vm_history_change(&replay->history, piece->made_by)->thread;
	const struct process *process = model_process(model, model_thread(model, thread)->process);
	if (!process->defined || process->end_ns == MISSING)
		return MISSING;
	set_word(build, FREED_BY, model_intern(model, process->exit_code < 0 && process->signal < 0 ? "exec" : "exit"));
	return process->end_ns;
}

static void add_row(const struct replay *replay, const struct piece *piece, bool is_first, struct table_build *build)
{
	struct model *model = replay->model;
	const struct vm_change_event *change = vm_history_change(&replay->history, piece->made_by);
	struct store *stores = build->stores;
	size_t row = build->row_count;
	int64_t freed_ns = set_ending(replay, piece, build);
	freed_ns = freed_ns == MISSING ? MISSING : MAX(freed_ns, change->time_ns);
	store_set(&stores[TIME], row, change->time_ns ? change->time_ns : MISSING);
	store_set(&stores[FREED], row, freed_ns);
	store_set(&stores[LIFETIME], row,
	          freed_ns == MISSING || !change->time_ns ? MISSING : freed_ns - change->time_ns);
	store_set(&stores[DURATION], row, is_first ? change->duration_ns : 0);
	store_set(&stores[ALLOCATION], row, piece->made_by);
	store_set(&stores[THREAD], row, change->thread);
	store_set(&stores[ADDRESS], row, (int64_t)piece->extent.address);
	store_set(&stores[SIZE], row, (int64_t)piece->extent.size);
	store_set(&stores[UNFREED], row, piece->freed_by ? 0 : (int64_t)piece->extent.size);
	store_set(&stores[OFFSET], row, vm_change_offset_at(change, piece->extent.address));
	set_word(build, OP, model_string(model, change->op));
	set_word(build, KIND, model_string(model, change->kind));
	set_word(build, PROTECTION, model_string(model, change->protection));
	set_word(build, PATH, model_string(model, change->path));
	set_stack(model, build, STACK, change);
	build->row_count++;
}

static bool make_room(struct model *model, struct table_build *build, size_t rows, struct error *err)
{
	static const unsigned wide[] = {TIME, FREED, LIFETIME, ADDRESS, OFFSET},
	                      small[] = {DURATION, SIZE, UNFREED, ALLOCATION},
	                      words[] = {OP, KIND, PROTECTION, PATH, FREED_BY};
	for (size_t i = 0; i < COUNT_OF(wide); i++)
		build_values(build, wide[i], STORE_WIDE, rows);
	for (size_t i = 0; i < COUNT_OF(small); i++)
		build_values(build, small[i], STORE_SMALL, rows);
	uint32_t word_codes = count_word_codes(model, (const char *[]){"exec", "exit", NULL});
	for (size_t i = 0; i < COUNT_OF(words); i++)
		build_codes(build, words[i], word_codes, rows);
	build_codes(build, THREAD, model->threads.count, rows);
	return build_stacks(model, build, STACK, rows, err) && build_stacks(model, build, FREED_STACK, rows, err);
}

static bool build_vm(struct model *model, struct table_build *build, struct error *err)
{
	SCOPED(replay) struct replay replay = {model};
	if (!model_each(model, EVENT_vm_change, add_change, &replay, err))
		return false;
	vm_history_replay(&replay.history);

	if (!make_room(model, build, replay.history.lifetimes.pieces.count, err))
		return false;
	uint32_t last = 0;
	VEC_FOR(piece, &replay.history.lifetimes.pieces)
		add_row(&replay, *piece, EXCHANGE(last, (*piece)->made_by) != (*piece)->made_by, build);
	build_stacks_finish(model, build, STACK);
	build_stacks_finish(model, build, FREED_STACK);
	return true;
}

const struct table_decl vm_table = {
        .name = "vm",
        .title = "Virtual memory",
        .about = "a range of addresses that a process allocated during the trace",
        .notes = "A range that is freed in parts has a row for each part. mremap frees the old range and allocates the "
                 "new one, also where it does not move. What a child inherits at fork stays its parent's row.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns", "freed_ns", .lifetime = true},
        .view = {.listed = "time_ns, freed_ns, process, tid, op, kind, address, size, freed_by, path",
                 .sort = "time_ns",
                 .group = "process, pid, kind",
                 .measures = "sum(size), sum(unfreed), distinct(allocation)",
                 .weight = "size"},
        TABLE_VIEWS(presets, graphs),
        .build = build_vm,
};

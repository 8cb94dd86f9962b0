#include "model/lookups.h"
#include "model/path/path.h"
#include "model/stacks.h"

enum {
	TIME,
	DURATION,
	KIND,
	THREAD,
	STACK,
	OP,
	OBJECT,
	BEHIND,
	OUTSIDE,
	DEPTH,
	WAITER,
	WAITER_STACK,
	SUBJECT,
	SUBJECT_STACK
};

static DEFINE_LOOKUP(kind, model_intern(model, cause_kind_name(cell)));
static DEFINE_LOOKUP(behind, cell == THREAD_IDLE ? model_intern(model, "idle") : lookup_thread_process(model, cell));

static const struct column_decl columns[] = {
        {"time_ns", TYPE_TIME, TIME, NULL, "Start"},
        {"duration_ns", TYPE_DURATION, DURATION, NULL, "Length", .starts_at = "time_ns"},
        {"kind", TYPE_TEXT, KIND, kind,
         "running, ready, throttled, disk, fault, network, timer, interrupt, outside, unfinished or unknown"},
        THREAD_COLUMNS(THREAD),
        STACK_COLUMNS("stack", STACK, "Where that thread waited, or the sample that stands for its running"),
        {"op", TYPE_TEXT, OP, lookup_id, "What the disk request or the call on a socket was"},
        {"object", TYPE_TEXT, OBJECT, lookup_id, "The file, disk, peer or control group"},
        {"behind_process", TYPE_TEXT, BEHIND, behind, "For ready, the program that had the CPU, or `idle`"},
        {"behind_tid", TYPE_NUMBER, BEHIND, lookup_thread_tid, "Its thread id"},
        {"outside", TYPE_FLAG, OUTSIDE, NULL, "Whether what lies behind it is outside the recording"},
        {"depth", TYPE_NUMBER, DEPTH, NULL, "How many threads wait for this one, each for the next"},
        {"waiter_process", TYPE_TEXT, WAITER, lookup_thread_process, "The program that waits for it directly"},
        {"waiter_tid", TYPE_NUMBER, WAITER, lookup_thread_tid, "Its thread id"},
        STACK_COLUMNS("waiter_stack", WAITER_STACK, "Where"),
        {"subject_tid", TYPE_NUMBER, SUBJECT, lookup_thread_tid, "The thread whose time is explained"},
        STACK_COLUMNS("subject_stack", SUBJECT_STACK, "Where that waits; at depth 0, the same as `stack`"),
};

#define TERMS "sum(duration_ns), count, max(duration_ns)", "sum(duration_ns)"

static const struct preset_decl presets[] = {
        {"By kind and stack", "kind, process, stack", TERMS},
        {"By process and thread", "process, thread, tid, kind", TERMS},
        {"By the command's own stack", "subject_stack, kind, process, object", TERMS},
};

static const struct graph_decl graphs[] = {
        {"kind", "By kind", GRAPH_AREAS, "kind", "sum(duration_ns)", .preset = 0},
        {"process", "By process", GRAPH_AREAS, "process", "sum(duration_ns)", .preset = 1},
};

// The walk goes backwards, so the rows are counted first and then filled from the last.
struct filler {
	struct store *stores;
	size_t row;
};

static void count_stretch(void *count, const struct stretch *stretch)
{
	(void)stretch;
	++*(size_t *)count;
}

static void store_stretch(void *context, const struct stretch *stretch)
{
	struct filler *filler = context;
	const struct blame *blame = &stretch->blame;
	uint32_t depth = stretch->waiter_count;
	struct hop waiter = depth ? stretch->waiters[depth - 1] : (struct hop){0};
	struct hop subject = depth ? stretch->waiters[0] : (struct hop){blame->thread, blame->stack};
	struct store *stores = filler->stores;
	size_t row = --filler->row;
	store_set(&stores[TIME], row, stretch->from_ns);
	store_set(&stores[DURATION], row, stretch->to_ns - stretch->from_ns);
	store_set(&stores[KIND], row, blame->kind);
	store_set(&stores[THREAD], row, blame->thread);
	store_set(&stores[STACK], row, blame->stack);
	store_set(&stores[OP], row, blame->op);
	store_set(&stores[OBJECT], row, blame->object);
	store_set(&stores[BEHIND], row, blame->kind == CAUSE_READY ? blame->other : 0);
	store_set(&stores[OUTSIDE], row, blame->outside);
	store_set(&stores[DEPTH], row, depth);
	store_set(&stores[WAITER], row, waiter.thread);
	store_set(&stores[WAITER_STACK], row, waiter.stack);
	store_set(&stores[SUBJECT], row, subject.thread);
	store_set(&stores[SUBJECT_STACK], row, subject.stack);
}

static void make_stores(const struct model *model, struct table_build *build)
{
	size_t rows = build->row_count, threads = model->threads.count, stacks = model->stacks->all.count;
	const size_t code_counts[] = {[KIND] = CAUSE_KIND_COUNT,
	                              [THREAD] = threads,
	                              [STACK] = stacks,
	                              [OP] = model->strings.all.count + 1,
	                              [OBJECT] = model->strings.all.count + 1,
	                              [BEHIND] = threads,
	                              [WAITER] = threads,
	                              [WAITER_STACK] = stacks,
	                              [SUBJECT] = threads,
	                              [SUBJECT_STACK] = stacks};
	for (unsigned store = 0; store < COUNT_OF(code_counts); store++) {
		if (code_counts[store])
			build_codes(build, store, code_counts[store], rows);
		else
			build_values(build, store, store == TIME ? STORE_WIDE : STORE_SMALL, rows);
	}
}

static bool build_rows(struct model *model, struct table_build *build, struct error *err)
{
	SCOPED(vec) struct question recorded = {0};
	if (!model->question && model->trace->row_counts[EVENT_switch])
		question_add_recorded(&recorded, model, (struct range){0});
	const struct question *question = model->question ? model->question : &recorded;
	SCOPED(evidence) struct evidence *evidence = NULL;
	if (!stacks_load(model, err) || (question->count && !evidence_gather(model, &evidence, err)))
		return false;
	if (evidence)
		path_walk(evidence, question, count_stretch, &build->row_count);
	if (build->row_count > INT32_MAX)
		return true; // which the caller refuses
	make_stores(model, build);
	if (evidence && build->wanted)
		path_walk(evidence, question, store_stretch, &(struct filler){build->stores, build->row_count});
	return true;
}

const struct table_decl critical_path_table = {
        .name = "critical_path",
        .title = "Critical path",
        .about = "a stretch of the recorded command's critical path",
        .notes = "The rows cover the command's elapsed time exactly, and the thread is the one that held it up. With "
                 "`why --sql` they are about whatever was asked: see [why.md](why.md).",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns", .length = "duration_ns"},
        .view = {.listed = "time_ns, duration_ns, kind, process, tid, depth, behind_process, op, object",
                 .sort = "time_ns",
                 .group = "kind, process",
                 .measures = "sum(duration_ns), count",
                 .weight = "duration_ns"},
        TABLE_VIEWS(presets, graphs),
        .build = build_rows,
};

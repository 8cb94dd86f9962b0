// The pivot table, a page of one row's children at a time.
#include "query/pivot.h"
#include "model/plain_weights.h"
#include "query/find.h"
#include "report/glance.h"
#include "report/report.h"
#include "server/calls.h"
#include "server/choice.h"
#include "server/json.h"

enum {
	MOST_PAGE_ROWS = 1000,
	MOST_FOUND = 100,
	DEEPEST_TRAIL = 1024
};

struct level call_level(struct call *call, const struct table_decl *decl, yajl_val group)
{
	static const char *const shapes[] = {[TREE_TOP_DOWN] = "down",
	                                     [TREE_INVERTED] = "inverted",
	                                     [TREE_CALLEES] = "callees",
	                                     [TREE_CALLERS] = "callers"};
	struct level level = {call_column(call, decl, group, "column")};
	const char *shape = call_optional_text(call, group, "shape");
	if (!call_ok(call) || !shape || decl->columns[level.column].type != TYPE_STACK)
		return level;
	call->failed = !parse_choice("shape", shape, shapes, COUNT_OF(shapes), &level.shape, call->err);
	if (level.shape == TREE_CALLEES || level.shape == TREE_CALLERS)
		level.function = function_by_label(call->model, call_text(call, group, "function"));
	return level;
}

// A pivot, and the branch of it that the call has reached.
struct walker {
	struct call *call;
	yajl_val pivot;
	struct choice choice;
	struct layout layout;
	struct rows table; // for naming steps
	struct glance glance;
	VEC(struct step) path;
	struct cache_entry *held;
	const struct branch *branch;
};

static void walker_cleanup(struct walker *walker)
{
	layout_cleanup(&walker->layout);
	rows_cleanup(&walker->table);
	glance_cleanup(&walker->glance);
	vec_free(&walker->path);
	cache_entry_cleanup(&walker->held);
}

static bool walker_init(struct walker *walker, struct call *call)
{
	yajl_val pivot = call_object(call, call->request, "pivot");
	*walker = (struct walker){call, pivot, call_selection(call, pivot, "from"), .glance = glance_over(call->model)};
	const struct table_decl *decl = walker->layout.decl = walker->choice.decl;
	vec_reserve(&walker->path, 1); // so that even the root's path points somewhere
	struct items groups = call_array(call, pivot, "group");
	for (size_t i = 0; i < groups.count; i++) {
		struct level level = call_level(call, decl, groups.items[i]);
		if (!call_ok(call) || !layout_add_level(&walker->layout, level, call->err))
			return false;
	}
	const char *show = call_list(call, pivot, "show"), *sort = call_optional_text(call, pivot, "sort");
	return call_ok(call) && layout_set_terms(&walker->layout, show, sort, call->err) &&
	       rows_open(call->model, decl, (struct range){0}, 0, &walker->table, call->err);
}

static struct steps walker_path(const struct walker *walker)
{
	return (struct steps){walker->path.items, walker->path.count};
}

static void release_branch(void *branch)
{
	branch_free(branch);
}

static bool make_branch(void *context, struct cached *made_out, struct error *err)
{
	const struct walker *walker = context;
	struct steps path = walker_path(walker);
	SCOPED(cache_entry) struct cache_entry *rows = NULL;
	struct branch *branch;
	if (!choice_hold(&walker->choice, choice_steps_above(path), &rows) ||
	    !branch_open(&walker->layout, cache_value(rows), path, &branch, err))
		return false;
	*made_out = (struct cached){branch, branch_size_bytes(&walker->layout, branch), release_branch};
	return true;
}

// Opens the children of the row at the walker's path.
static bool walker_open(struct walker *walker)
{
	SCOPED(buffer) struct buffer key = {0};
	choice_add_key(&walker->choice, "branch", &key);
	static const char *const members[] = {"group", "show", "sort"};
	for (size_t i = 0; i < COUNT_OF(members); i++)
		key_add(&key, call_member(walker->pivot, members[i]));
	buffer_add(&key, walker->path.items, walker->path.count * sizeof(struct step));
	SCOPED(cache_entry) struct cache_entry *previous = MOVE(walker->held);
	struct call *call = walker->call;
	if (!call_ok(call) || !cache_hold(call->viewer->tables, &key, make_branch, walker, &walker->held, call->err))
		return false;
	walker->branch = cache_value(walker->held);
	return true;
}

static void add_label(struct buffer *out, struct walker *walker, struct step step)
{
	const struct model *model = walker->call->model;
	if (step.kind == STEP_VALUE) {
		json_add_text(out, "kind", "group");
		json_add_value(out, "label", model,
		               value_of(model, rows_type(&walker->table, step.column), step.value));
	} else if (step.kind == STEP_EVENT) {
		json_add_text(out, "kind", "event");
		json_add_text(out, "label", NULL);
		json_add_integer(out, "event", step.value);
	} else if (step.kind == STEP_END) {
		struct steps path = walker_path(walker);
		bool in_stack =
		        steps_before_frames(path) < path.count && path.items[path.count - 1].column == step.column;
		json_add_text(out, "kind", "self");
		json_add_text(out, "label", in_stack ? "[self]" : "[no stack]");
	} else {
		json_add_text(out, "kind", "frame");
		json_add_text(out, "label", model_text(model, model->stacks->functions.items[step.value].label).text);
		if (glance_owner(&walker->glance, step.value) == OWNER_KERNEL)
			json_add_flag(out, "kernel", true);
	}
}

static void add_row(struct buffer *out, struct walker *walker, uint32_t index)
{
	const struct layout *layout = &walker->layout;
	struct child child = branch_child(walker->branch, index);
	JSON_OBJECT(out, NULL) {
		json_add_step(out, "step", &walker->table, child.step);
		add_label(out, walker, child.step);
		json_add_integer(out, "level", walker->branch->level);
		json_add_integer(out, "count", child.event_count);
		JSON_ARRAY(out, "values")
			for (size_t term = 0; term < layout->shown.count; term++)
				json_add_value(out, NULL, walker->call->model,
				               branch_value(layout, walker->branch, index, term));
	}
}

static void add_page(struct walker *walker, const char *name, uint32_t offset, uint32_t limit)
{
	const struct layout *layout = &walker->layout;
	const struct branch *branch = walker->branch;
	struct buffer *out = walker->call->out;
	JSON_OBJECT(out, name) {
		JSON_ARRAY(out, "columns")
			VEC_FOR(term, &layout->shown)
				json_add_heading(out, term->name,
				                 shown_type(walker->call->model,
				                            aggregate_type(layout->decl, &term->aggregate)));
		JSON_ARRAY(out, "total")
			for (size_t term = 0; branch->totals && term < layout->shown.count; term++)
				json_add_value(out, NULL, walker->call->model, branch->totals[term]);
		json_add_integer(out, "child_count", branch->count);
		json_add_integer(out, "offset", offset);
		JSON_ARRAY(out, "rows")
			for (uint32_t index = offset; index < branch->count && index - offset < limit; index++)
				add_row(out, walker, index);
	}
}

static uint32_t read_limit(struct call *call)
{
	return call_integer(call, call->request, "limit", REQUIRED, 1, MOST_PAGE_ROWS);
}

bool answer_children(struct call *call)
{
	SCOPED(walker) struct walker walker;
	if (!walker_init(&walker, call))
		return false;
	struct steps path = call_path(call, walker.layout.decl, call->request, "path");
	for (size_t i = 0; i < path.count; i++)
		vec_push(&walker.path, path.items[i]);
	uint32_t offset = call_integer(call, call->request, "offset", 0, 0, INT32_MAX), limit = read_limit(call);
	if (!walker_open(&walker))
		return false;
	add_page(&walker, NULL, offset, limit);
	return true;
}

// Writes the level of a trail that holds this child, and steps down to it.
static void take_child(struct walker *walker, uint32_t index, uint32_t limit)
{
	struct buffer *out = walker->call->out;
	JSON_OBJECT(out, NULL) {
		json_add_integer(out, "index", index);
		add_page(walker, "page", index - index % limit, limit);
	}
	vec_push(&walker->path, branch_child(walker->branch, index).step);
}

// Whether a frame has a row for its own events depends on the range, so that step may be missing or one too many.
static bool follow_path(struct walker *walker, struct steps path, uint32_t limit, bool *whole_out)
{
	size_t at = 0;
	for (; at < path.count && walker->path.count < DEEPEST_TRAIL; at++) {
		if (!walker_open(walker))
			return false;
		const struct branch *branch = walker->branch;
		struct step step = path.items[at], last = at ? path.items[at - 1] : (struct step){STEP_VALUE};
		uint32_t index = branch_find(branch, step);
		if (index == branch->count && step_is_frame(last) &&
		    (step.kind == STEP_EVENT || step.column != last.column)) {
			index = branch_find(branch, (struct step){STEP_END, last.column});
			at -= index < branch->count;
		}
		if (index < branch->count)
			take_child(walker, index, limit);
		else if (step.kind != STEP_END)
			break;
	}
	*whole_out = at == path.count;
	return true;
}

static bool follow_heaviest(struct walker *walker, uint32_t limit)
{
	for (const struct step *frame = NULL; walker->path.count < DEEPEST_TRAIL;) {
		if (!walker_open(walker))
			return false;
		const struct branch *branch = walker->branch;
		if (!branch->count || !branch->children)
			break;
		struct step step = branch->children[branch->heaviest].step;
		if (frame && (step.kind == STEP_END || step.column != frame->column))
			break;
		take_child(walker, branch->heaviest, limit);
		frame = step_is_frame(step) ? &walker->path.items[walker->path.count - 1] : NULL;
	}
	return true;
}

static bool answer_trail(struct call *call, bool to_heaviest)
{
	SCOPED(walker) struct walker walker;
	if (!walker_init(&walker, call))
		return false;
	struct steps path = call_path(call, walker.layout.decl, call->request, "path");
	uint32_t limit = read_limit(call);
	bool done = false, whole;
	JSON_OBJECT(call->out, NULL) {
		JSON_ARRAY(call->out, "levels")
			done = follow_path(&walker, path, limit, &whole) &&
			       (!to_heaviest || !whole || follow_heaviest(&walker, limit));
		json_add_path(call->out, "path", &walker.table, walker_path(&walker));
	}
	return done && call_ok(call);
}

bool answer_reveal(struct call *call)
{
	return answer_trail(call, false);
}

bool answer_hottest(struct call *call)
{
	return answer_trail(call, true);
}

bool answer_find(struct call *call)
{
	SCOPED(walker) struct walker walker;
	if (!walker_init(&walker, call))
		return false;
	const char *text = call_text(call, call->request, "text");
	SCOPED(cache_entry) struct cache_entry *rows = NULL;
	SCOPED(found) struct found found = {0};
	if (!choice_hold(&walker.choice, (struct steps){0}, &rows) ||
	    !find_rows(&walker.layout, cache_value(rows), text, MOST_FOUND, &found, call->err))
		return false;
	JSON_OBJECT(call->out, NULL) {
		JSON_ARRAY(call->out, "paths")
			VEC_FOR(row, &found.rows)
				json_add_path(call->out, NULL, &walker.table, *row);
		json_add_flag(call->out, "more", found.more);
	}
	return true;
}

// A list of events has the columns themselves, where groups have their aggregates.
static void list_columns(const struct layout *layout, const struct terms *terms, bool directed, struct buffer *out)
{
	VEC_FOR(term, terms)
		if (term->aggregate.kind != AGGREGATE_ROWS)
			buffer_printf(out, "%s%s%s", out->count ? "," : "",
			              !directed          ? ""
			              : term->descending ? "-"
			                                 : "+",
			              layout->decl->columns[term->aggregate.column].name);
}

bool answer_csv(struct call *call)
{
	SCOPED(walker) struct walker walker;
	SCOPED(cache_entry) struct cache_entry *rows = NULL;
	if (!walker_init(&walker, call) || !choice_hold(&walker.choice, (struct steps){0}, &rows))
		return false;
	const struct layout *layout = &walker.layout;
	SCOPED(buffer) struct buffer group = {0}, show = {0}, sort = {0};
	VEC_FOR(level, &layout->levels)
		buffer_printf(&group, "%s%s", group.count ? "," : "", layout->decl->columns[level->column].name);
	list_columns(layout, &layout->shown, false, &show);
	list_columns(layout, &layout->sorted, true, &sort);
	struct pivot pivot = {choice_selection(&walker.choice, rows), buffer_text(&group),
	                      group.count ? call_list(call, walker.pivot, "show") : buffer_text(&show),
	                      group.count ? call_optional_text(call, walker.pivot, "sort") : buffer_text(&sort),
	                      MOST_CSV_ROWS};
	SCOPED(result) struct result *result = NULL;
	return pivot_run(call->model, &pivot, &result, call->err) && reply_with_csv(call, result);
}

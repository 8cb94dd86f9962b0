#include "server/choice.h"

#include "base/cancel.h"
#include "model/regions.h"
#include "query/narrow.h"

enum {
	FEWEST_FRAMES = 2
};

struct choice call_source(struct call *call, yajl_val object, const char *name)
{
	yajl_val source = call_object(call, object, name);
	return (struct choice){call, call_table(call, source), source};
}

struct choice call_selection(struct call *call, yajl_val object, const char *name)
{
	struct choice choice = call_source(call, object, name);
	choice.range = call_range(call, choice.source);
	return choice;
}

void choice_add_key(const struct choice *choice, const char *kind, struct buffer *key)
{
	buffer_printf(key, "%s %s ", kind, choice->decl->name);
	if (choice->decl->name == regions_table.name)
		buffer_printf(key, "%u ", choice->call->viewer->region_edition);
	struct range range = model_range(choice->call->model, choice->range);
	buffer_add(key, &range, sizeof(range));
	key_add(key, call_member(choice->source, "where"));
	key_add(key, call_member(choice->source, "filters"));
}

static bool filter_by_text(const struct choice *choice, yajl_val filter, struct rows *rows)
{
	struct call *call = choice->call;
	struct items names = call_array(call, filter, "columns");
	uint64_t columns = names.count ? 0 : all_columns(choice->decl);
	for (size_t i = 0; i < names.count; i++)
		columns |= column_bit(call_column(call, choice->decl, names.items[i], NULL));
	SCOPED(search) struct search search;
	search_init(&search, call->model, call_text(call, filter, "contains"));
	narrow_to_matches(rows, &search, columns);
	return call_ok(call);
}

static bool filter_by_rows(const struct choice *choice, yajl_val filter, struct rows *rows)
{
	struct call *call = choice->call;
	bool keep = call_member(filter, "keep");
	if (!keep && !call_member(filter, "drop"))
		return fail_usage(call->err, "a filter needs 'keep', 'drop' or 'contains'");
	struct items items = call_array(call, filter, keep ? "keep" : "drop");
	SCOPED(mem) struct steps *paths = mem_zarray(items.count, sizeof(*paths));
	for (size_t i = 0; i < items.count; i++)
		paths[i] = call_path(call, choice->decl, items.items[i], NULL);
	return call_ok(call) && narrow_to_any(rows, paths, items.count, keep, call->err);
}

static void release_rows(void *rows)
{
	rows_cleanup(rows);
	free(rows);
}

static bool keep_rows(struct rows *rows, struct cached *made_out)
{
	// There was room for all the rows that were looked at.
	if (rows->ids)
		rows->ids = mem_resize(rows->ids, rows->count, sizeof(*rows->ids));
	*made_out = (struct cached){mem_copy(rows, sizeof(*rows)), rows->ids ? rows->count * sizeof(*rows->ids) : 0,
	                            release_rows};
	*rows = (struct rows){0};
	return true;
}

struct wanted {
	const struct choice *choice;
	struct steps under;
};

static bool choose_all(void *context, struct cached *made_out, struct error *err)
{
	const struct choice *choice = ((const struct wanted *)context)->choice;
	struct call *call = choice->call;
	struct selection selection = {choice->decl->name, choice->range,
	                              call_optional_text(call, choice->source, "where")};
	struct items filters = call_array(call, choice->source, "filters");
	SCOPED(rows) struct rows rows = {0};
	if (!call_ok(call) ||
	    !select_rows(call->model, choice->decl, &selection, all_columns(choice->decl), &rows, err))
		return false;
	for (size_t i = 0; i < filters.count; i++) {
		yajl_val filter = filters.items[i];
		if (!cancel_check(err) ||
		    !(call_member(filter, "contains") ? filter_by_text : filter_by_rows)(choice, filter, &rows))
			return false;
	}
	return keep_rows(&rows, made_out);
}

struct steps choice_steps_above(struct steps row)
{
	size_t before = steps_before_frames(row), frames = row.count - before;
	return (struct steps){row.items,
	                      before + (frames < FEWEST_FRAMES ? 0 : 1ULL << (63 - __builtin_clzll(frames)))};
}

// Starts from an ancestor's events, which the page has had to ask for on its way here.
static bool choose_under(void *context, struct cached *made_out, struct error *err)
{
	(void)err;
	const struct wanted *wanted = context;
	struct steps parent = {wanted->under.items, wanted->under.count - 1};
	parent.count = steps_before_frames(parent) > TABLE_MOST_COLUMNS ? 0 : parent.count;
	SCOPED(cache_entry) struct cache_entry *held = NULL;
	if (!choice_hold(wanted->choice, choice_steps_above(parent), &held))
		return false;
	SCOPED(rows) struct rows rows = rows_copy(cache_value(held));
	size_t taken = steps_before_frames(parent);
	narrow_to(&rows, (struct steps){parent.items + taken, wanted->under.count - taken});
	return keep_rows(&rows, made_out);
}

bool choice_hold(const struct choice *choice, struct steps under, struct cache_entry **entry_out)
{
	struct call *call = choice->call;
	SCOPED(buffer) struct buffer key = {0};
	choice_add_key(choice, "rows", &key);
	buffer_add(&key, under.items, under.count * sizeof(*under.items));
	return call_ok(call) && cache_hold(call->viewer->tables, &key, under.count ? choose_under : choose_all,
	                                   &(struct wanted){choice, under}, entry_out, call->err);
}

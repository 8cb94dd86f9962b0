#include "query/regions.h"

#include <math.h>
#include <stdarg.h>
#include <strings.h>

#include "base/parse.h"
#include "model/regions.h"
#include "query/database.h"
#include "query/select.h"
#include "trace/provider_names.h"

void regions_cleanup(struct regions *regions)
{
	vec_free(&regions->all);
	vec_free(&regions->notes);
	arena_cleanup(&regions->arena);
}

const char *regions_printf(struct regions *regions, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text = mem_checked(sqlite3_vmprintf(format, arguments));
	va_end(arguments);
	const char *kept = arena_text(&regions->arena, text, strlen(text));
	sqlite3_free(text);
	return kept;
}

bool regions_add(struct regions *regions, const struct region *region, struct error *err)
{
	if (regions->all.count == MOST_REGIONS)
		return fail_usage(err, "there can be at most %d regions", MOST_REGIONS);
	vec_push(&regions->all, *region);
	return true;
}

// An event that starts or stops a region.
struct boundary {
	int64_t time_ns, length_ns; // the second only if the other end lies that far away
	uint32_t row, key, thread, label, fields;
	uint32_t below; // for an open start: the one before it with its key, plus 1
	bool starts;
};

struct pairing {
	struct regions *regions;
	struct model *model;
	struct strings keys;
	VEC(struct boundary) boundaries;
	VEC(struct region_row) rows;
};

static void pairing_cleanup(struct pairing *pairing)
{
	strings_cleanup(&pairing->keys);
	vec_free(&pairing->boundaries);
	vec_free(&pairing->rows);
}

enum {
	AT_POSITION,
	AT_TIME,
	AT_DURATION,
	AT_THREAD,
	AT_FIELDS,
	AT_LABEL,
	AT_LENGTH,
	AT_KEYS
};

static char *make_query(const struct region_end *end, const struct region_end *other)
{
	struct buffer query = {0};
	buffer_printf(&query, "SELECT rowid, time_ns, duration_ns, thread_key, fields, %s, %s",
	              end->label ? end->label : "NULL", other->length_ns ? other->length_ns : "NULL");
	for (size_t i = 0; i < MOST_REGION_KEYS && end->keys[i] && !other->length_ns; i++)
		buffer_printf(&query, ", %s", end->keys[i]);
	buffer_printf(&query, " FROM subject AS events WHERE (%s\n)", end->where ? end->where : "1");
	return buffer_text(&query);
}

static uint32_t text_at(struct model *model, sqlite3_stmt *statement, int column)
{
	return model_intern(model, (const char *)sqlite3_column_text(statement, column));
}

// An event that lacks a key belongs to no region.
static void add_boundary(struct pairing *pairing, const struct rows *rows, sqlite3_stmt *statement, bool starts,
                         struct buffer *key)
{
	key->count = 0;
	for (int column = AT_KEYS; column < sqlite3_column_count(statement); column++) {
		const char *text = (const char *)sqlite3_column_text(statement, column);
		if (!text)
			return;
		buffer_add(key, text, strlen(text) + 1);
	}
	uint64_t position = sqlite3_column_int64(statement, AT_POSITION);
	double length_ns = sqlite3_column_type(statement, AT_LENGTH) == SQLITE_NULL
	                           ? -1
	                           : sqlite3_column_double(statement, AT_LENGTH);
	int64_t time_ns =
	        sqlite3_column_int64(statement, AT_TIME) + (starts ? 0 : sqlite3_column_int64(statement, AT_DURATION));
	vec_push(&pairing->boundaries,
	         (struct boundary){model_time(pairing->model, time_ns),
	                           length_ns >= 0 ? llround(fmin(length_ns, 0x1p61)) : MISSING,
	                           position < rows->count ? rows_id(rows, position) : 0,
	                           strings_intern(&pairing->keys, buffer_text(key), key->count),
	                           model_thread(pairing->model, sqlite3_column_int(statement, AT_THREAD)) -
	                                   pairing->model->threads.items,
	                           text_at(pairing->model, statement, AT_LABEL),
	                           text_at(pairing->model, statement, AT_FIELDS), .starts = starts});
}

struct alias {
	const struct model *model;
	const char *guid, *name;
};

static void find_alias(void *context, const void *row)
{
	struct alias *alias = context;
	const struct fact_event *fact = row;
	const char *name = model_text(alias->model, model_string(alias->model, fact->name)).text;
	if (name && starts_with(name, FACT_PROVIDER) && !strcasecmp(name + strlen(FACT_PROVIDER), alias->guid))
		alias->name = model_text(alias->model, model_string(alias->model, fact->value)).text;
}

// The names are tested apart from the rest, since that is done once for all events that share them.
static bool find_boundaries(struct pairing *pairing, const struct region *region, bool starts, struct error *err)
{
	const struct region_end *end = starts ? &region->start : &region->stop;
	struct model *model = pairing->model;
	struct alias alias = {model, end->provider ? end->provider : "*"};
	if (!model_each(model, EVENT_fact, find_alias, &alias, err))
		return false;
	struct selection named = {
	        "events", .where = regions_printf(pairing->regions,
	                                          "(lower(ifnull(provider, '')) GLOB lower(%Q) OR provider = %Q) AND "
	                                          "lower(name) GLOB lower(%Q)",
	                                          alias.guid, alias.name, end->name ? end->name : "*")};
	const struct table_decl *decl;
	SCOPED(rows) struct rows rows = {0};
	if (!table_find(model, "events", &decl, err) || !select_rows(model, decl, &named, 0, &rows, err))
		return false;
	if (!rows.count)
		return true;

	SCOPED(mem) char *query = make_query(end, starts ? &region->stop : &region->start);
	SCOPED(database) struct database *database = NULL;
	SCOPED(statement) sqlite3_stmt *statement = NULL;
	if (!database_open_for(model, (struct range){0}, decl, query, &database, &statement, err) ||
	    !table_load(model, decl, database_subject(database)->used, &rows.table, err))
		return false;
	const struct rows *subject = &database_subject(database)->rows;
	database_subject(database)->rows = EXCHANGE(rows, (struct rows){0});
	SCOPED(buffer) struct buffer key = {0};
	for (bool more; database_step(database, statement, &more, err);
	     add_boundary(pairing, subject, statement, starts, &key))
		if (!more)
			return true;
	return false;
}

// An event that does both stops one instance before it starts the next.
static int compare_boundaries(const void *left, const void *right)
{
	const struct boundary *a = left, *b = right;
	if (a->time_ns != b->time_ns)
		return COMPARE(a->time_ns, b->time_ns);
	return a->row != b->row ? COMPARE(a->row, b->row) : COMPARE(a->starts, b->starts);
}

static void add_row(struct pairing *pairing, uint32_t name, const struct boundary *start, const struct boundary *stop)
{
	vec_push(&pairing->rows, (struct region_row){start->time_ns, stop ? stop->time_ns - start->time_ns : MISSING,
	                                             name, start->label || !stop ? start->label : stop->label,
	                                             start->fields, start->thread, stop ? stop->thread : 0});
}

static void pair_boundaries(struct pairing *pairing, uint32_t name)
{
	vec_sort(&pairing->boundaries, compare_boundaries);
	struct boundary *all = pairing->boundaries.items;
	SCOPED(mem) uint32_t *open = mem_zarray(pairing->keys.all.count + 1, sizeof(*open));
	VEC_FOR(boundary, &pairing->boundaries) {
		uint32_t *top = &open[boundary->key];
		if (boundary->starts) {
			boundary->below = EXCHANGE(*top, boundary - all + 1);
		} else if (*top) {
			add_row(pairing, name, &all[*top - 1], boundary);
			*top = all[*top - 1].below;
		}
	}
	for (size_t key = 1; key <= pairing->keys.all.count; key++)
		for (uint32_t link = open[key]; link; link = all[link - 1].below)
			add_row(pairing, name, &all[link - 1], NULL);
}

static void extend_boundaries(struct pairing *pairing, uint32_t name)
{
	VEC_FOR(known, &pairing->boundaries) {
		if (known->length_ns == MISSING)
			continue;
		struct boundary other = *known;
		other.time_ns =
		        model_time(pairing->model, known->time_ns + (known->starts ? 1 : -1) * known->length_ns);
		add_row(pairing, name, known->starts ? known : &other, known->starts ? &other : known);
	}
}

static bool find_rows(struct pairing *pairing, const struct region *region, struct error *err)
{
	pairing->boundaries.count = 0;
	strings_cleanup(&pairing->keys);
	pairing->keys = (struct strings){0};
	if (!region->start.length_ns && !find_boundaries(pairing, region, true, err))
		return false;
	size_t start_count = pairing->boundaries.count;
	if (!region->stop.length_ns && !find_boundaries(pairing, region, false, err))
		return false;
	if (!region->may_be_absent && (!start_count || start_count == pairing->boundaries.count))
		vec_push(&pairing->regions->notes, regions_printf(pairing->regions, "no event %s the region %s",
		                                                  start_count ? "stops" : "starts", region->name));
	bool has_length = region->start.length_ns || region->stop.length_ns;
	(has_length ? extend_boundaries : pair_boundaries)(pairing, model_intern(pairing->model, region->name));
	return true;
}

bool regions_apply(struct regions *regions, struct model *model, struct error *err)
{
	SCOPED(pairing) struct pairing pairing = {regions, model};
	VEC_FOR(region, &regions->all)
		if (!find_rows(&pairing, region, err))
			return fail_while(err, "in the region %.200s", region->name);
	if (pairing.rows.count > INT32_MAX)
		return fail(err, "the regions have over %d instances", INT32_MAX);
	regions_set_rows(model, pairing.rows.items, pairing.rows.count);
	return true;
}

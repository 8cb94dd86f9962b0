#include "report/findings/finder.h"

#include "query/terms.h"
#include "report/glance.h"

bool finder_bursts(const struct finder *finder, const char *table, const char *where, const struct burst_query *query,
                   struct bursts *bursts)
{
	const struct table_decl *decl;
	SCOPED(vec) struct terms terms = {0};
	SCOPED(rows) struct rows rows = {0};
	if (!table_decl_find(table, &decl, finder->err) || !terms_parse(decl, query->measure, &terms, finder->err))
		return false;
	const struct column_decl *measure = &decl->columns[terms.items->aggregate.column];
	const char *also[] = {query->group,       decl->span.start, decl->span.end,
	                      measure->starts_at, measure->ends_at, measure->part_of};
	for (size_t i = 0; i < COUNT_OF(also); i++)
		if (!terms_parse(decl, also[i], &terms, finder->err))
			return false;
	struct selection from = {table, finder->range, where};
	return select_rows(finder->model, decl, &from, terms_columns(&terms), &rows, finder->err) &&
	       bursts_find(&rows, query, bursts, finder->err);
}

bool finder_first(const struct finder *finder, struct selection from, const char *group, const char *show,
                  struct result **result_out)
{
	struct pivot pivot = {from, group, show, .limit = 1};
	if (!pivot_run(finder->model, &pivot, result_out, finder->err))
		return false;
	// Callers read the first row without asking whether there is one.
	for (size_t i = 0; !(*result_out)->row_count && i < (*result_out)->columns.count; i++)
		result_add(*result_out, (struct value){0});
	return true;
}

struct finding *finder_add(const struct finder *finder, struct finding finding)
{
	if (finding.process)
		buffer_printf(&finding.where, "process_key = %u", finding.process);
	vec_push(finder->findings, finding);
	return &finder->findings->items[finder->findings->count - 1];
}

bool finder_has_room(const struct finder *finder, const char *kind)
{
	size_t count = 0;
	VEC_FOR(finding, finder->findings)
		count += !strcmp(finding->kind, kind);
	return count < MOST_OF_A_KIND;
}

static const char *known(struct string text)
{
	return text.text ? text.text : "[unknown]";
}

const char *first_text(const struct result *result, const char *column)
{
	return known(sheet_text(result, 0, column));
}

const char *process_name(const struct model *model, int64_t key)
{
	return known(model_text(model, model_process(model, MAX(key, 0))->name));
}

void add_place(struct buffer *out, const struct model *model, const char *before, int64_t path)
{
	if (path <= 0)
		return;
	SCOPED(glance) struct glance glance = glance_over(model);
	SCOPED(buffer) struct buffer place = {0};
	glance_add_place(&glance, path, &place);
	if (place.count)
		buffer_printf(out, "%s%.200s", before, buffer_text(&place));
}

struct range finder_span(const struct finder *finder, const struct result *result, size_t row)
{
	struct range bounds = model_range(finder->model, finder->range);
	int64_t from_ns = MAX(sheet_integer(result, row, "from_ns"), bounds.from_ns);
	int64_t to_ns = sheet_integer(result, row, "last_ns") + MAX(sheet_integer(result, row, "longest_ns"), 1);
	return (struct range){from_ns, MAX(MIN(to_ns, MIN(bounds.to_ns, finder->model->end_ns)), from_ns + 1)};
}

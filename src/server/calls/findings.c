// What to look at first: what is wrong in the trace, and where the time of a range went.
#include "report/findings.h"
#include "model/plain_weights.h"
#include "query/narrow.h"
#include "report/sheet.h"
#include "report/subject.h"
#include "server/calls.h"
#include "server/json.h"

enum {
	BUSY_PROCESSES = 5,
	NOTABLE_WAITS = 5
};

struct writer {
	struct call *call;
	bool (*write)(struct model *model, struct range range, struct buffer *out, struct error *err);
	struct range range;
};

static bool make_reply(void *context, struct cached *made_out, struct error *err)
{
	const struct writer *writer = context;
	SCOPED(buffer) struct buffer reply = {0};
	if (!writer->write(writer->call->model, writer->range, &reply, err))
		return false;
	*made_out = (struct cached){mem_strdup(buffer_text(&reply)), reply.count, free};
	return true;
}

// These replies are small, and read every row in their range.
static bool answer_from_cache(const char *name, struct writer writer)
{
	struct call *call = writer.call;
	SCOPED(buffer) struct buffer key = {0};
	SCOPED(cache_entry) struct cache_entry *held = NULL;
	buffer_add_text(&key, name);
	buffer_add(&key, &writer.range, sizeof(writer.range));
	if (!call_ok(call) || !cache_hold(call->viewer->graphs, &key, make_reply, &writer, &held, call->err))
		return false;
	buffer_add_text(call->out, cache_value(held));
	return true;
}

static void add_finding(struct buffer *out, struct finding *finding)
{
	JSON_OBJECT(out, NULL) {
		json_add_text(out, "kind", finding->kind);
		json_add_text(out, "title", buffer_text(&finding->title));
		json_add_text(out, "evidence", buffer_text(&finding->evidence));
		json_add_integer(out, "from_ns", finding->range.from_ns);
		json_add_integer(out, "to_ns", finding->range.to_ns);
		json_add_text(out, "table", finding->table);
		json_add_text(out, "graph", finding->graph);
		json_add_text(out, "where", buffer_text(&finding->where));
	}
}

static bool write_findings(struct model *model, struct range range, struct buffer *out, struct error *err)
{
	SCOPED(findings) struct findings findings = {0};
	if (!findings_find(model, range, &findings, err))
		return false;
	JSON_OBJECT(out, NULL)
		JSON_ARRAY(out, "findings")
			VEC_FOR(finding, &findings)
				add_finding(out, finding);
	return true;
}

// They are of all that is loaded, so that going to one does not change the list.
bool answer_findings(struct call *call)
{
	return answer_from_cache("findings", (struct writer){call, write_findings, call->model->options.range});
}

// The step to a row's value in a text column, which the table has too.
static struct step text_step(const struct result *result, size_t row, const struct rows *table, const char *name)
{
	struct string text = sheet_text(result, row, name);
	return (struct step){STEP_VALUE, column_decl_index(table->table->decl, name),
	                     text.text ? (int64_t)strings_find(&table->model->strings, text.text, text.length)
	                               : MISSING};
}

static bool add_busy(struct buffer *out, const struct result *processes, size_t row, const struct rows *samples,
                     struct error *err)
{
	struct step process = text_step(processes, row, samples, "process");
	SCOPED(rows) struct rows own = rows_copy(samples);
	narrow_to(&own, (struct steps){&process, 1});
	struct pivot hottest = {{"samples", .chosen = &own}, "function", "weight_ns", .limit = 1};
	SCOPED(result) struct result *functions = NULL;
	if (!pivot_run(samples->model, &hottest, &functions, err))
		return false;
	JSON_OBJECT(out, NULL) {
		json_add_members(out, processes, row);
		json_add_value(out, "function", NULL, sheet_value(functions, 0, "function"));
		json_add_path(out, "path", samples, (struct steps){&process, 1});
	}
	return true;
}

static void add_wait_path(struct buffer *out, const struct result *waits, size_t row, const struct rows *switches)
{
	struct step steps[] = {text_step(waits, row, switches, "process"), text_step(waits, row, switches, "thread")};
	json_add_path(out, NULL, switches, (struct steps){steps, 1 + (steps[1].value != MISSING)});
}

static bool open_rows(struct model *model, const char *table, struct range range, struct rows *rows_out,
                      struct error *err)
{
	const struct table_decl *decl;
	return table_find(model, table, &decl, err) && rows_open(model, decl, range, all_columns(decl), rows_out, err);
}

static bool write_overview(struct model *model, struct range range, struct buffer *out, struct error *err)
{
	SCOPED(rows) struct rows samples = {0}, switches = {0};
	struct pivot busiest = {
	        {"samples", .chosen = &samples}, "process", "sum(weight_ns) as cpu_ns", .limit = BUSY_PROCESSES};
	SCOPED(facts) struct facts facts = {0};
	SCOPED(result) struct result *processes = NULL, *waits = NULL;
	int64_t ready_ns;
	if (!open_rows(model, "samples", range, &samples, err) ||
	    !open_rows(model, "switches", (struct range){0}, &switches, err) || !facts_load(model, &facts, err) ||
	    !pivot_run(model, &busiest, &processes, err) ||
	    !subject_waits(&facts, range, NULL, NOTABLE_WAITS, &waits, &ready_ns, err))
		return false;
	size_t busy_count = has_plain_weights(model) ? 0 : processes->row_count;
	bool done = true;
	JSON_OBJECT(out, NULL) {
		JSON_ARRAY(out, "busy")
			for (size_t row = 0; done && row < busy_count; row++)
				done = add_busy(out, processes, row, &samples, err);
		json_add_sheet(out, "waits", waits);
		JSON_ARRAY(out, "wait_paths")
			for (size_t row = 0; row < waits->row_count; row++)
				add_wait_path(out, waits, row, &switches);
	}
	return done;
}

bool answer_overview(struct call *call)
{
	return answer_from_cache("overview", (struct writer){call, write_overview, call_range(call, call->request)});
}

#include "report/facts.h"

#include "base/parse.h"
#include "base/units.h"
#include "query/pivot.h"
#include "report/sheet.h"
#include "trace/merge.h"
#include "trace/transitions.h"

bool facts_load(struct model *model, struct facts *facts, struct error *err)
{
	return pivot_run(model, &(struct pivot){.from.table = "stats"}, &facts->rows, err);
}

void facts_cleanup(struct facts *facts)
{
	result_cleanup(&facts->rows);
}

static struct value find(const struct facts *facts, const char *name)
{
	for (size_t row = 0; row < facts->rows->row_count; row++) {
		struct string candidate = sheet_text(facts->rows, row, "name");
		if (candidate.text && !strcmp(candidate.text, name))
			return sheet_value(facts->rows, row, "value");
	}
	return (struct value){0};
}

const char *facts_text(const struct facts *facts, const char *name)
{
	struct value value = find(facts, name);
	return value.kind == VALUE_TEXT ? value.text : NULL;
}

int64_t facts_integer(const struct facts *facts, const char *name)
{
	struct value value = find(facts, name);
	return value.kind == VALUE_INTEGER ? value.integer : 0;
}

struct drops {
	const struct model *model;
	uint64_t count;
};

// Merged recordings that began or ended at different times have dropped nothing by that.
static bool count_drop(void *context, const void *event, struct error *err)
{
	(void)err;
	struct drops *drops = context;
	uint32_t reason = model_string(drops->model, ((const struct lost_event *)event)->reason);
	drops->count += !reason || strcmp(model_text(drops->model, reason).text, GAP_REASON) != 0;
	return true;
}

static bool has_drops(const struct model *model)
{
	struct drops drops = {model};
	trace_each(model->trace, EVENT_lost, count_drop, &drops, &(struct error){0});
	return drops.count;
}

int64_t facts_lost_events(const struct model *model, const struct facts *facts)
{
	int64_t counted = facts_integer(facts, "lost_events");
	return counted > 0 ? counted : has_drops(model);
}

bool facts_has_gaps(const struct model *model, const struct facts *facts)
{
	return model->trace->row_counts[EVENT_lost] > (facts_integer(facts, FACT_RECORDING_FROM) > 0);
}

static void warn_of_damage(const struct trace *trace, void (*warn)(void *context, const char *sentence), void *context)
{
	int64_t from_ns = INT64_MAX, to_ns = 0, size_bytes = 0;
	VEC_FOR(damage, &trace->damage) {
		if (!trace->finished && damage->offset + damage->size_bytes >= trace->size_bytes)
			continue; // the cut itself
		from_ns = MIN(from_ns, damage->from_ns);
		to_ns = MAX(to_ns, MIN(damage->to_ns, trace->duration_ns));
		size_bytes += (int64_t)damage->size_bytes;
	}
	SCOPED(buffer) struct buffer text = {0};
	if (!trace->finished)
		buffer_printf(
		        &text,
		        "the trace is unfinished (the file was cut short or the recorder was killed) and ends at %s",
		        format_duration(trace->duration_ns).text);
	if (size_bytes)
		buffer_printf(&text, "%s damaged: %s could not be read", text.count ? "; it is also" : "the trace is",
		              format_size(size_bytes).text);
	if (from_ns < to_ns)
		buffer_printf(&text, ", so events from %s to %s may be missing", format_duration(from_ns).text,
		              format_duration(to_ns).text);
	if (text.count)
		warn(context, buffer_text(&text));
}

bool facts_warn(struct model *model, void (*warn)(void *context, const char *sentence), void *context,
                struct error *err)
{
	warn_of_damage(model->trace, warn, context);
	SCOPED(facts) struct facts facts = {0};
	if (!facts_load(model, &facts, err))
		return false;
	for (size_t row = 0; row < facts.rows->row_count; row++) {
		const char *name = sheet_text(facts.rows, row, "name").text,
		           *text = sheet_text(facts.rows, row, "value").text;
		if (name && text && starts_with(name, FACT_IMPORT_WARNING))
			warn(context, text);
	}
	int64_t events = facts_integer(&facts, "lost_events"), stacks = facts_integer(&facts, "lost_stacks");
	// Without a `lost` event the count is of damaged chunks, which had their line.
	if (has_drops(model)) {
		SCOPED(mem)
		char *text = mem_printf("%s event%s lost: the table 'lost' says when and why",
		                        events ? format_count(events).text : "some", events == 1 ? " was" : "s were");
		warn(context, text);
	} else if (facts_has_gaps(model, &facts)) {
		warn(context, "the merged recordings did not all run the whole time: the table 'lost' says when");
	}
	if (stacks) {
		SCOPED(mem)
		char *text = mem_printf("%s stack%s lost while recording: those events are shown without one",
		                        format_count(stacks).text, stacks == 1 ? " was" : "s were");
		warn(context, text);
	}
	return facts_warn_of_waits(model, warn, context, err);
}

bool facts_warn_of_waits(struct model *model, void (*warn)(void *context, const char *sentence), void *context,
                         struct error *err)
{
	bool were_read = false;
	VEC_FOR(table, &model->tables)
		were_read |= *table && !strcmp((*table)->decl->name, "switches");
	SCOPED(facts) struct facts facts = {0};
	if (were_read && !facts_load(model, &facts, err))
		return false;
	int64_t switches = were_read ? facts_integer(&facts, "unreported_switches") : 0;
	if (switches > 0) {
		SCOPED(mem)
		char *text = mem_printf(
		        "the kernel did not report %s context switch%s, so a wait may lack its length or waker",
		        format_count(switches).text, switches == 1 ? "" : "es");
		warn(context, text);
	}
	return true;
}

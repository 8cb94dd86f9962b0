#include "report/findings.h"

#include <inttypes.h>

#include "base/cancel.h"
#include "report/findings/finder.h"

#define LIST_DETECTOR(name, event) {find_##name, EVENT_##event},
static const struct detector {
	bool (*find)(struct finder *finder);
	enum event_id needs;
} detectors[] = {DETECTORS(LIST_DETECTOR)};

bool findings_find(struct model *model, struct range range, struct findings *findings, struct error *err)
{
	struct finder finder = {model, range, findings, err};
	for (const struct detector *detector = detectors; detector < detectors + COUNT_OF(detectors); detector++)
		if (model->trace->row_counts[detector->needs] && !(cancel_check(err) && detector->find(&finder)))
			return false;
	return true;
}

void findings_cleanup(struct findings *findings)
{
	VEC_FOR(finding, findings) {
		buffer_cleanup(&finding->title);
		buffer_cleanup(&finding->evidence);
		buffer_cleanup(&finding->arguments);
		buffer_cleanup(&finding->where);
	}
	vec_free(findings);
}

// Whole milliseconds around it, with an end of the trace left open.
static void add_range(struct buffer *line, const struct model *model, struct range range)
{
	int64_t from_ms = range.from_ns / NS_PER_MS, to_ms = (range.to_ns + NS_PER_MS - 1) / NS_PER_MS;
	bool is_open = to_ms * NS_PER_MS >= model->end_ns;
	if (from_ms || !is_open)
		buffer_printf(line, " --range %" PRId64 ".%03" PRId64 "s..", from_ms / 1000, from_ms % 1000);
	if (!is_open)
		buffer_printf(line, "%" PRId64 ".%03" PRId64 "s", to_ms / 1000, to_ms % 1000);
}

static void add_command(struct buffer *line, const struct model *model, const struct finding *finding, const char *path)
{
	buffer_printf(line, "wholetrace %s", finding->command);
	shell_add_word(line, string_of(path));
	buffer_add_char(line, ' ');
	buffer_add(line, finding->arguments.items, finding->arguments.count);
	add_range(line, model, finding->range);
}

struct result *findings_list(struct model *model, const struct findings *findings, const char *path)
{
	static const struct result_column columns[] = {
	        {"kind", TYPE_TEXT},  {"start_ns", TYPE_TIME}, {"end_ns", TYPE_TIME},   {"process", TYPE_TEXT},
	        {"pid", TYPE_NUMBER}, {"title", TYPE_TEXT},    {"evidence", TYPE_TEXT}, {"command", TYPE_TEXT}};
	struct result *result = result_create(model);
	for (size_t i = 0; i < COUNT_OF(columns); i++)
		result_add_column(result, columns[i].name, columns[i].type);
	VEC_FOR(finding, findings) {
		const struct process *process = model_process(model, finding->process);
		SCOPED(buffer) struct buffer line = {0};
		add_command(&line, model, finding, path);
		result_add(result, value_text(string_of(finding->kind)));
		result_add(result, value_integer(finding->range.from_ns));
		result_add(result, value_integer(finding->range.to_ns));
		result_add(result, value_text(model_text(model, process->name)));
		result_add(result, value_integer(process->defined && process->pid >= 0 ? process->pid : MISSING));
		result_add(result, result_keep(result, finding->title.items, finding->title.count));
		result_add(result, result_keep(result, finding->evidence.items, finding->evidence.count));
		result_add(result, result_keep(result, line.items, line.count));
	}
	return result;
}

static void write_finding(struct finding *finding, const struct request *request, struct output *out)
{
	output_printf(out, INK_HOT, "  %s", buffer_text(&finding->title));
	output_printf(out, INK_FAINT, "  %.3f to %.3f s", (double)finding->range.from_ns / NS_PER_S,
	              (double)finding->range.to_ns / NS_PER_S);
	output_end_line(out);
	output_spaces(out, out->margin = 4);
	output_paragraph(out, INK_PLAIN, "%s", buffer_text(&finding->evidence));
	SCOPED(buffer) struct buffer line = {0};
	add_command(&line, request->model, finding, request->path);
	output_spaces(out, EXCHANGE(out->margin, 0));
	output_command(out, string_in(&line));
}

void findings_write(const struct findings *findings, const struct request *request, size_t limit, struct output *out)
{
	output_printf(out, INK_STRONG, "Findings");
	if (!findings->count)
		output_printf(out, INK_PLAIN, ": none");
	output_end_line(out);
	for (size_t i = 0; i < MIN(limit, findings->count); i++)
		write_finding(&findings->items[i], request, out);
	if (findings->count > limit)
		output_paragraph(out, INK_FAINT, "  %zu more: the report 'findings' has them all.",
		                 findings->count - limit);
}

#include "model/stacks.h"
#include "report/event_lines.h"
#include "report/report.h"

static size_t add_lines(const void *lines, const struct ordered_event *events, size_t count, struct event_page *page,
                        size_t full_bytes)
{
	return event_lines_add(lines, events, count, page, full_bytes);
}

static bool run(const struct request *request, struct output *out, struct error *err)
{
	bool stacks = !request->options[OPTION_NO_STACKS];
	if (stacks && !stacks_load(request->model, err))
		return false;
	SCOPED(event_lines) struct event_lines *lines = event_lines_create(request->model, out->format, stacks);
	size_t source_count;
	const struct event_source *sources = event_lines_sources(lines, &source_count);
	SCOPED(event_order)
	struct event_order *order = event_order_create(request->model, sources, source_count, request->range,
	                                               stacks ? STACKS_AS_PATHS : STACKS_AS_STORED);
	bool is_json = out->format == FORMAT_JSON, is_xml = out->format == FORMAT_XML;
	if (out->format == FORMAT_CSV)
		event_lines_add_header(lines, &out->pending);
	buffer_add_text(&out->pending, is_json ? "[" : is_xml ? XML_ROWS_START : "");
	bool done = event_pages_write(order, &(struct event_layout){lines, add_lines, .skips_first_byte = is_json}, out,
	                              err);
	buffer_add_text(&out->pending, is_json ? "\n]\n" : is_xml ? XML_ROWS_END : "");
	return done;
}

const struct report dump_report = {
        .help = "every event in time order: --no-stacks", .options = TAKES(NO_STACKS), .run = run};

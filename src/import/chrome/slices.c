// Instants and slices: each end is matched with the latest open beginning of its thread, or of its asynchronous id.
#include <inttypes.h>

#include "base/parse.h"
#include "import/chrome/chrome.h"

static uint32_t async_track(struct chrome *chrome, const struct chrome_record *record)
{
	bool is_local = record->id2 && strstr(record->id2, "\"local\"");
	// The end of a nestable slice may go without its name.
	bool is_nestable = strchr("be", *record->ph);
	return CHROME_KEY(chrome, &chrome->tracks, record->cat, record->id2 ? record->id2 : record->id, record->scope,
	                  is_local ? record->pid : NULL, is_nestable ? NULL : record->name);
}

// clang adds a slice for the sum of each name's others. As spans, they would count all time twice or more.
static bool is_clang_total(const struct chrome_record *record)
{
	return record->name && record->args && starts_with(record->name, "Total ") &&
	       strstr(record->args, "\"avg ms\":");
}

static const char *kind_of(const struct chrome_record *record)
{
	if (!record->kind)
		return strchr("BX", *record->ph) && !is_clang_total(record) ? "span" : NULL;
	return !strcmp(record->kind, "call") || !strcmp(record->kind, "frame") ? record->kind : NULL;
}

static struct string keep_fields(struct chrome *chrome, const char *args)
{
	size_t length = args ? strlen(args) : 0;
	if (length <= 2 || length > TRACE_LONGEST_STRING || args[0] != '{' || args[length - 1] != '}')
		return (struct string){0};
	return (struct string){arena_text(&chrome->fields, args, length), length};
}

void chrome_add_edge(struct chrome *chrome, const struct chrome_record *record, int64_t time_ns)
{
	struct trace_writer *writer = chrome->import->writer;
	char phase = *record->ph;
	struct chrome_edge edge = {
	        {.time_ns = time_ns,
	         .duration_ns = UNKNOWN_I64,
	         .unfinished = record->unfinished && !strcmp(record->unfinished, "true"),
	         .cpu = -1,
	         .thread = chrome_thread(chrome, record),
	         .provider = trace_writer_string(writer, record->cat && *record->cat ? record->cat : NULL),
	         .name = trace_writer_string(writer, record->name),
	         .subject = trace_writer_string(writer, record->subject),
	         .kind = trace_writer_string(writer, kind_of(record)),
	         .stack = chrome_node_of(chrome, record),
	         .fields = keep_fields(chrome, record->args)},
	        chrome->edges.count,
	        .role = strchr("BbS", phase)   ? EDGE_BEGIN
	                : strchr("EeF", phase) ? EDGE_END
	                                       : EDGE_WHOLE};
	if (edge.role != EDGE_WHOLE)
		edge.track = strchr("BE", phase) ? 2 * edge.event.thread : 2 * async_track(chrome, record) + 1;
	int64_t duration_ns = 0;
	if (phase == 'X') {
		bool is_timed = chrome_parse_time(record->dur ? record->dur : record->tdur, &duration_ns);
		edge.event.duration_ns = duration_ns;
		// One with no length is a beginning on a track that has no ends.
		edge.role = is_timed && duration_ns >= 0 ? EDGE_WHOLE : EDGE_BEGIN;
	}
	backlog_reach(&chrome->backlog, time_ns);
	backlog_reach(&chrome->backlog, time_ns + MAX(duration_ns, 0));
	vec_push(&chrome->edges, edge);
}

static int compare_by_track(const void *left, const void *right)
{
	const struct chrome_edge *a = left, *b = right;
	if (a->track != b->track)
		return COMPARE(a->track, b->track);
	return a->event.time_ns != b->event.time_ns ? COMPARE(a->event.time_ns, b->event.time_ns)
	                                            : COMPARE(a->order, b->order);
}

// The end's fields come first, since they win and readers take the first of a name.
static struct string join_fields(struct chrome *chrome, struct string begin, struct string end)
{
	if (!begin.length || !end.length || !strcmp(begin.text, end.text))
		return end.length ? end : begin;
	struct buffer *both = &chrome->key;
	both->count = 0;
	buffer_printf(both, "%.*s,%s", (int)end.length - 1, end.text, begin.text + 1);
	return (struct string){arena_text(&chrome->fields, both->items, both->count), both->count};
}

enum {
	FARTHEST_SIBLING = 64
};

// Asynchronous slices of one id need not nest, so there the name decides.
static size_t choose_open(struct chrome_edge *const *open, size_t count, const struct chrome_edge *end)
{
	for (size_t i = count; end->track % 2 && i > 0 && count - i < FARTHEST_SIBLING; i--)
		if (open[i - 1]->event.name == end->event.name)
			return i - 1;
	return count - 1;
}

// Returns the number of ends that have no beginning.
static uint64_t match_ends(struct chrome *chrome)
{
	SCOPED(vec) VEC(struct chrome_edge *) open = {0};
	uint64_t stray_count = 0;
	VEC_FOR(edge, &chrome->edges) {
		if (open.count && open.items[0]->track != edge->track)
			open.count = 0;
		if (edge->role == EDGE_BEGIN)
			vec_push(&open, edge);
		stray_count += edge->role == EDGE_END && !open.count;
		if (edge->role != EDGE_END || !open.count)
			continue;
		size_t at = choose_open(open.items, open.count, edge);
		struct chrome_edge *begin = open.items[at];
		memmove(&open.items[at], &open.items[at + 1], (--open.count - at) * sizeof(begin));
		begin->role = EDGE_WHOLE;
		begin->event.duration_ns = edge->event.time_ns - begin->event.time_ns;
		begin->event.fields = join_fields(chrome, begin->event.fields, edge->event.fields);
	}
	return stray_count;
}

void chrome_finish_slices(struct chrome *chrome)
{
	vec_sort(&chrome->edges, compare_by_track);
	uint64_t stray_count = match_ends(chrome);
	if (stray_count)
		import_warn(chrome->import, "ends of slices that were skipped for want of a beginning: %" PRIu64,
		            stray_count);
	// Backwards, since of two spans with the same times the later row is the outer one.
	for (size_t i = chrome->edges.count; i--;) {
		const struct chrome_edge *edge = &chrome->edges.items[i];
		struct event_event event = edge->event;
		if (edge->role == EDGE_END)
			continue;
		if (edge->role == EDGE_BEGIN) {
			event.duration_ns = chrome->backlog.last_ns - event.time_ns;
			event.unfinished = true;
		}
		event.time_ns += MAX(event.duration_ns, 0);
		event.stack = chrome_stack(chrome, event.stack);
		backlog_add(&chrome->backlog, EVENT_event, &event);
	}
}

// The Trace Event Format, as Perfetto and Chrome read it. `kind`, `subject`, `unfinished` and `weights` are additions
// that they ignore, and that let src/import/chrome give back what was written.
#include <math.h>

#include "base/real.h"

#include "model/plain_weights.h"
#include "model/stacks.h"
#include "report/export/fields.h"
#include "report/export/formats.h"
#include "report/export/listing.h"
#include "report/export/tasks.h"

enum {
	// The slices of a track must nest, so the states of a thread that has events go to a second track.
	SECOND_TRACK = 1 << 30,
	CHUNK_SAMPLES = 1000
};

struct chrome {
	struct model *model;
	struct range range, bounds; // the second has its ends spelled out, and within the trace
	const struct chosen_tasks *tasks;
	struct sink *sink;
	bool has_begun;
	struct shown_thread {
		bool is_shown, has_events, has_states;
	} * threads;
	bool *shown_processes;
};

static void add(struct chrome *chrome, const char *json)
{
	buffer_add_text(&chrome->sink->pending, json);
}

static void add_time(struct chrome *chrome, const char *before, int64_t ns)
{
	sink_add_integer(chrome->sink, before, ns / 1000);
	int rest = (int)(ns % 1000);
	char fraction[] = {'.', (char)('0' + rest / 100), (char)('0' + rest / 10 % 10), (char)('0' + rest % 10)};
	buffer_add(&chrome->sink->pending, fraction, rest > 0 ? sizeof(fraction) : 0);
}

static void add_known(struct chrome *chrome, const char *before, struct string text)
{
	if (text.text)
		sink_add_text(chrome->sink, before, text);
}

// The caller adds the closing brace.
static void begin_record(struct chrome *chrome, const char *phase, int64_t time_ns, uint32_t process, int64_t tid)
{
	sink_drain(chrome->sink);
	add(chrome, EXCHANGE(chrome->has_begun, true) ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
	add(chrome, phase);
	add_time(chrome, "\",\"ts\":", MAX(time_ns, chrome->bounds.from_ns));
	sink_add_integer(chrome->sink, ",\"pid\":", MAX(model_process(chrome->model, process)->pid, 0));
	sink_add_integer(chrome->sink, ",\"tid\":", tid);
	chrome->shown_processes[process] = true;
}

static void begin_on_thread(struct chrome *chrome, const char *phase, int64_t time_ns, uint32_t id, bool is_state)
{
	const struct thread *thread = model_thread(chrome->model, id);
	bool is_second = is_state && chrome->threads[id].has_events;
	begin_record(chrome, phase, time_ns, thread->process,
	             (int64_t)MAX(thread->tid, 0) + (is_second ? SECOND_TRACK : 0));
	chrome->threads[id].is_shown = true;
}

// The table, in the export's range.
static bool list(struct chrome *chrome, const char *table, const char *const *columns, size_t count,
                 struct listing *listing, struct error *err)
{
	return listing_open(chrome->model, &(struct selection){table, chrome->range}, columns, count, listing, err);
}

// clang-format off
enum { E_TIME, E_DURATION, E_THREAD, E_PROVIDER, E_NAME, E_SUBJECT, E_KIND, E_UNFINISHED, E_FIELDS };
// clang-format on

// A viewer takes the first of two slices that start together for the outer one.
static int compare_events(const void *left, const void *right, void *events)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int64_t first_ns = listing_get(events, E_TIME, a), second_ns = listing_get(events, E_TIME, b);
	return first_ns != second_ns ? COMPARE(first_ns, second_ns) : COMPARE(b, a);
}

static void add_event_name(struct chrome *chrome, const struct listing *events, uint32_t row)
{
	sink_add_text(chrome->sink, ",\"cat\":", listing_text(events, E_PROVIDER, row));
	sink_add_text(chrome->sink, ",\"name\":", listing_text(events, E_NAME, row));
}

static void add_event(struct chrome *chrome, const struct listing *events, uint32_t row, uint32_t thread)
{
	int64_t time_ns = MAX(listing_get(events, E_TIME, row), chrome->bounds.from_ns);
	int64_t duration_ns = listing_get(events, E_DURATION, row);
	struct string kind = listing_text(events, E_KIND, row), fields = listing_text(events, E_FIELDS, row);
	bool is_span = kind.text && !strcmp(kind.text, "span");
	bool nests = is_span || (kind.text && !strcmp(kind.text, "call"));
	begin_on_thread(chrome, duration_ns == MISSING ? "i" : nests ? "X" : "b", time_ns, thread, false);
	add_event_name(chrome, events, row);
	if (duration_ns == MISSING)
		add(chrome, ",\"s\":\"t\"");
	else if (nests)
		add_time(chrome, ",\"dur\":", duration_ns);
	else
		sink_add_integer(chrome->sink, ",\"id\":", row + 1);
	add_known(chrome, ",\"kind\":", is_span ? (struct string){0} : kind);
	add_known(chrome, ",\"subject\":", listing_text(events, E_SUBJECT, row));
	add(chrome, listing_known(events, E_UNFINISHED, row) ? ",\"unfinished\":true" : "");
	add(chrome, ",\"args\":");
	fields_add_object(&chrome->sink->pending, fields, listing_text(events, E_SUBJECT, row));
	add(chrome, "}");
	chrome->threads[thread].has_events = true;
	if (duration_ns == MISSING || nests)
		return;
	begin_on_thread(chrome, "e", time_ns + duration_ns, thread, false);
	add_event_name(chrome, events, row);
	sink_add_integer(chrome->sink, ",\"id\":", row + 1);
	add(chrome, "}");
}

static bool add_events(struct chrome *chrome, struct error *err)
{
	static const char *const columns[] = {"time_ns", "duration_ns", "thread_key", "provider", "name",
	                                      "subject", "kind",        "unfinished", "fields"};
	SCOPED(listing) struct listing events = {0};
	if (!list(chrome, "events", columns, COUNT_OF(columns), &events, err))
		return false;
	SCOPED(vec) VEC(uint32_t) rows = {0};
	for (uint32_t row = 0; row < events.rows.count; row++)
		if (has_thread(chrome->tasks, listing_known(&events, E_THREAD, row)))
			vec_push(&rows, row);
	if (rows.count)
		qsort_r(rows.items, rows.count, sizeof(*rows.items), compare_events, &events);
	for (size_t i = 0; i < rows.count && !sink_has_failed(chrome->sink); i++)
		add_event(chrome, &events, rows.items[i], listing_known(&events, E_THREAD, rows.items[i]));
	return true;
}

// clang-format off
enum { S_TIME, S_OUT, S_THREAD, S_STATE, S_WAIT, S_READY, S_RUN, S_CPU, S_WAKER_KIND, S_WAKER, S_WAKER_TID };
// clang-format on

static bool begin_state(struct chrome *chrome, uint32_t thread, struct string state, int64_t time_ns,
                        int64_t duration_ns)
{
	if (duration_ns <= 0)
		return false;
	begin_on_thread(chrome, "X", time_ns, thread, true);
	add_time(chrome, ",\"dur\":", duration_ns);
	sink_add_text(chrome->sink, ",\"cat\":\"thread_state\",\"kind\":\"state\",\"name\":", state);
	return chrome->threads[thread].has_states = true;
}

static void add_states(struct chrome *chrome, const struct listing *switches, uint32_t row, uint32_t thread)
{
	int64_t in_ns = listing_known(switches, S_TIME, row), ready_ns = listing_known(switches, S_READY, row);
	if (begin_state(chrome, thread, listing_text(switches, S_STATE, row), listing_known(switches, S_OUT, row),
	                listing_known(switches, S_WAIT, row))) {
		struct string waker = listing_text(switches, S_WAKER, row);
		waker = waker.text ? waker : listing_text(switches, S_WAKER_KIND, row);
		add_known(chrome, ",\"args\":{\"woken_by\":", waker);
		if (waker.text && listing_get(switches, S_WAKER_TID, row) != MISSING)
			sink_add_integer(chrome->sink, ",\"waker_tid\":", listing_get(switches, S_WAKER_TID, row));
		add(chrome, waker.text ? "}}" : "}");
	}
	if (begin_state(chrome, thread, string_of("ready"), MIN(in_ns, chrome->bounds.to_ns) - ready_ns, ready_ns))
		add(chrome, "}");
	if (begin_state(chrome, thread, string_of("running"), in_ns, listing_known(switches, S_RUN, row))) {
		sink_add_integer(chrome->sink, ",\"args\":{\"cpu\":", listing_known(switches, S_CPU, row));
		add(chrome, "}}");
	}
}

static bool add_switches(struct chrome *chrome, struct error *err)
{
	static const char *const columns[] = {"time_ns",    "switch_out_ns", "thread_key", "state",
	                                      "wait_ns",    "ready_ns",      "on_cpu_ns",  "cpu",
	                                      "waker_kind", "waker_thread",  "waker_tid"};
	SCOPED(listing) struct listing switches = {0};
	if (!list(chrome, "switches", columns, COUNT_OF(columns), &switches, err))
		return false;
	for (uint32_t row = 0; row < switches.rows.count && !sink_has_failed(chrome->sink); row++) {
		uint32_t thread = listing_known(&switches, S_THREAD, row);
		if (has_thread(chrome->tasks, thread))
			add_states(chrome, &switches, row, thread);
	}
	return true;
}

static bool add_counters(struct chrome *chrome, struct error *err)
{
	// clang-format off
	enum { TIME, PROCESS, NAME, CPU, UNIT, VALUE };
	// clang-format on
	static const char *const columns[] = {"time_ns", "process_key", "name", "cpu", "unit", "value"};
	SCOPED(listing) struct listing counters = {0};
	if (!list(chrome, "counters", columns, COUNT_OF(columns), &counters, err))
		return false;
	for (uint32_t row = 0; row < counters.rows.count && !sink_has_failed(chrome->sink); row++) {
		uint32_t process = listing_known(&counters, PROCESS, row);
		int64_t raw = listing_get(&counters, VALUE, row), time_ns = listing_known(&counters, TIME, row);
		if (!has_process(chrome->tasks, process) || raw == MISSING || !isfinite(real_from_raw(raw)) ||
		    time_ns > chrome->bounds.to_ns)
			continue;
		begin_record(chrome, "C", time_ns, process, MAX(model_process(chrome->model, process)->pid, 0));
		sink_add_text(chrome->sink, ",\"kind\":\"counter\",\"cat\":\"counter\",\"name\":",
		              listing_text(&counters, NAME, row));
		if (listing_get(&counters, CPU, row) != MISSING) {
			sink_add_integer(chrome->sink, ",\"id\":\"cpu", listing_get(&counters, CPU, row));
			add(chrome, "\"");
		}
		struct string unit = listing_text(&counters, UNIT, row);
		sink_add_text(chrome->sink, ",\"args\":{", unit.text ? unit : string_of("value"));
		add(chrome, ":");
		real_add_text(&chrome->sink->pending, real_from_raw(raw), false);
		add(chrome, "}}");
	}
	return true;
}

static bool add_marks(struct chrome *chrome, struct error *err)
{
	static const char *const columns[] = {"time_ns", "text"};
	SCOPED(listing) struct listing marks = {0};
	if (!list(chrome, "marks", columns, COUNT_OF(columns), &marks, err))
		return false;
	for (uint32_t row = 0; row < marks.rows.count; row++) {
		begin_record(chrome, "i", listing_known(&marks, 0, row), 0, 0);
		sink_add_text(chrome->sink, ",\"s\":\"g\",\"cat\":\"mark\",\"name\":", listing_text(&marks, 1, row));
		add(chrome, "}");
	}
	return true;
}

// Each thread's samples are a profile in V8's form, which is the one that Perfetto reads. A node is a path plus 1.
struct profile {
	VEC(struct profile_sample {
		int64_t time_us, weight_ns;
		uint32_t path;
	}) pending;
	struct idmap has_path;
	int64_t last_us;
};

static void begin_profile_event(struct chrome *chrome, const char *name, int64_t time_us, uint32_t thread)
{
	begin_on_thread(chrome, "P", time_us * 1000, thread, false);
	buffer_printf(
	        &chrome->sink->pending,
	        ",\"cat\":\"disabled-by-default-v8.cpu_profiler\",\"name\":\"%s\",\"id\":\"0x%x\",\"args\":{\"data\":{",
	        name, thread);
}

static void add_nodes(struct chrome *chrome, struct profile *profile, uint32_t path, const char **before)
{
	const struct path *paths = chrome->model->stacks->paths.items;
	SCOPED(vec) VEC(uint32_t) missing = {0};
	for (; !EXCHANGE(*idmap_slot(&profile->has_path, path), true); path = paths[path].parent)
		vec_push(&missing, path);
	while (missing.count) {
		path = missing.items[--missing.count];
		add(chrome, EXCHANGE(*before, ","));
		sink_add_integer(chrome->sink, "{\"id\":", path + 1);
		if (path)
			sink_add_integer(chrome->sink, ",\"parent\":", paths[path].parent + 1);
		sink_add_text(chrome->sink, ",\"callFrame\":{\"scriptId\":0,\"functionName\":",
		              path ? path_label(chrome->model, path) : string_of("(root)"));
		add(chrome, "}}");
		sink_drain(chrome->sink);
	}
}

static void add_chunk(struct chrome *chrome, struct profile *profile, uint32_t thread)
{
	const struct profile_sample *first = profile->pending.items;
	if (!profile->has_path.count) {
		profile->last_us = first->time_us;
		begin_profile_event(chrome, "Profile", first->time_us, thread);
		sink_add_integer(chrome->sink, "\"startTime\":", first->time_us);
		add(chrome, "}}}");
	}
	begin_profile_event(chrome, "ProfileChunk", first[profile->pending.count - 1].time_us, thread);
	add(chrome, "\"cpuProfile\":{\"nodes\":[");
	const char *before = "";
	VEC_FOR(sample, &profile->pending)
		add_nodes(chrome, profile, sample->path, &before);
	VEC_FOR(sample, &profile->pending)
		sink_add_integer(chrome->sink, sample == first ? "],\"samples\":[" : ",", sample->path + 1);
	VEC_FOR(sample, &profile->pending)
		sink_add_integer(chrome->sink, sample == first ? "]},\"timeDeltas\":[" : ",",
		                 sample->time_us - EXCHANGE(profile->last_us, sample->time_us));
	VEC_FOR(sample, &profile->pending)
		add_time(chrome, sample == first ? "],\"weights\":[" : ",", sample->weight_ns);
	add(chrome, "]}}}");
	profile->pending.count = 0;
}

static bool add_samples(struct chrome *chrome, struct error *err)
{
	// clang-format off
	enum { TIME, THREAD, WEIGHT, STACK };
	// clang-format on
	static const char *const columns[] = {"time_ns", "thread_key", "weight_ns", "stack"};
	SCOPED(listing) struct listing samples = {0};
	if (!list(chrome, "samples", columns, COUNT_OF(columns), &samples, err))
		return false;
	SCOPED(mem) struct profile *profiles = mem_zarray(chrome->model->threads.count, sizeof(*profiles));
	for (uint32_t row = 0; row < samples.rows.count && !sink_has_failed(chrome->sink); row++) {
		uint32_t thread = listing_known(&samples, THREAD, row);
		if (!has_thread(chrome->tasks, thread))
			continue;
		vec_push(&profiles[thread].pending,
		         (struct profile_sample){model_time(chrome->model, listing_known(&samples, TIME, row)) / 1000,
		                                 listing_known(&samples, WEIGHT, row),
		                                 listing_known(&samples, STACK, row)});
		if (profiles[thread].pending.count == CHUNK_SAMPLES)
			add_chunk(chrome, &profiles[thread], thread);
	}
	for (uint32_t thread = 0; thread < chrome->model->threads.count; thread++) {
		if (profiles[thread].pending.count)
			add_chunk(chrome, &profiles[thread], thread);
		vec_free(&profiles[thread].pending);
		idmap_cleanup(&profiles[thread].has_path);
	}
	return true;
}

static void end_name(struct chrome *chrome, const char *what, const char *name, const char *suffix)
{
	SCOPED(mem) char *whole = mem_printf("%s%s", name, suffix);
	buffer_printf(&chrome->sink->pending, ",\"cat\":\"__metadata\",\"name\":\"%s_name\"", what);
	sink_add_text(chrome->sink, ",\"args\":{\"name\":", string_of(whole));
	add(chrome, "}}");
}

// Of several runs with one pid, the last gives the name.
static void add_names(struct chrome *chrome)
{
	const struct model *model = chrome->model;
	for (uint32_t id = 0; id < model->threads.count; id++) {
		const char *name = model_text(model, model->threads.items[id].name).text;
		struct shown_thread shown = chrome->threads[id];
		if (shown.is_shown && name) {
			begin_on_thread(chrome, "M", 0, id, false);
			end_name(chrome, "thread", name, "");
		}
		if (shown.has_events && shown.has_states) {
			begin_on_thread(chrome, "M", 0, id, true);
			end_name(chrome, "thread", name ? name : "thread", " (state)");
		}
	}
	for (uint32_t id = 0; id < model->processes.count; id++) {
		const char *name = id ? model_text(model, model->processes.items[id].name).text : "machine";
		if (chrome->shown_processes[id] && name) {
			begin_record(chrome, "M", 0, id, MAX(model->processes.items[id].pid, 0));
			end_name(chrome, "process", name, "");
		}
	}
}

static void chrome_cleanup(struct chrome *chrome)
{
	free(chrome->threads);
	free(chrome->shown_processes);
}

bool export_chrome(const struct request *request, const struct chosen_tasks *tasks, struct sink *sink,
                   struct error *err)
{
	struct model *model = request->model;
	if (has_plain_weights(model))
		return fail(err, "folded stacks have no times to put on a timeline: export to pprof or speedscope");
	int64_t from_ns = request->range.from_ns;
	SCOPED(chrome)
	struct chrome chrome = {model,
	                        request->range,
	                        {from_ns, from_ns + request_duration_ns(request)},
	                        tasks,
	                        sink,
	                        .threads = mem_zarray(model->threads.count, sizeof(*chrome.threads)),
	                        .shown_processes = mem_zarray(model->processes.count, sizeof(bool))};
	add(&chrome, "{\"traceEvents\":[");
	if (!add_events(&chrome, err) || !add_switches(&chrome, err) || !add_counters(&chrome, err) ||
	    !add_marks(&chrome, err) || !add_samples(&chrome, err))
		return false;
	if (!chrome.has_begun)
		return fail(err,
		            "there is nothing to export: no switches, events, counters, marks or samples were found");
	add_names(&chrome);
	add_time(&chrome, "\n],\"otherData\":{\"wholetrace_from\":", chrome.bounds.from_ns);
	add_time(&chrome, ",\"wholetrace_to\":", chrome.bounds.to_ns);
	add(&chrome, "}}\n");
	return true;
}

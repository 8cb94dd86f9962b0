// Tells the kinds of event apart, and reads the simple ones.
#include "import/chrome/chrome.h"

#include <inttypes.h>
#include <math.h>

#include "import/text_file.h"
#include "trace/reader.h"

#define WHITE " \t\r\n"

enum {
	FIRST_WORD_ID = 2000000000
};

enum form {
	FORM_NONE,
	FORM_TRACE,
	FORM_PROFILE // a .cpuprofile
};

static enum form form_of(struct cursor bytes)
{
	SCOPED(buffer) struct buffer text = {0};
	text_file_head(cursor_over(bytes.at, MIN(bytes.left, FOREIGN_TEST_BYTES)), &text);
	const char *at = buffer_text(&text);
	at += strspn(at, WHITE);
	if (*at == '[')
		return at[1 + strspn(at + 1, WHITE)] == '{' && strstr(at, "\"ph\"") ? FORM_TRACE : FORM_NONE;
	if (*at != '{')
		return FORM_NONE;
	if (strstr(at, "\"traceEvents\"") || strstr(at, "\"stackFrames\""))
		return FORM_TRACE;
	// V8's heap profiles have call frames too, but no list of nodes.
	return strstr(at, "\"nodes\"") && strstr(at, "\"callFrame\"") ? FORM_PROFILE : FORM_NONE;
}

static bool recognises(struct cursor head)
{
	return form_of(head) != FORM_NONE;
}

uint32_t chrome_key(struct chrome *chrome, struct strings *pool, size_t count, const char *const *texts)
{
	chrome->key.count = 0;
	for (size_t i = 0; i < count; i++) {
		buffer_add_text(&chrome->key, texts[i] ? texts[i] : "");
		buffer_add_char(&chrome->key, 0);
	}
	return strings_intern(pool, chrome->key.items, chrome->key.count);
}

yajl_val chrome_args(const struct chrome_record *record)
{
	return record->args && *record->args == '{' ? yajl_tree_parse(record->args, NULL, 0) : NULL;
}

yajl_val json_member(yajl_val object, const char *name)
{
	return yajl_tree_get(object, (const char *[]){name, NULL}, yajl_t_any);
}

const char *json_text(yajl_val value)
{
	return YAJL_IS_NUMBER(value) ? value->u.number.r : YAJL_GET_STRING(value);
}

// Some programs have a name for a pid or tid, or a number that does not fit. It gets an id that no system uses.
static int32_t parse_id(struct chrome *chrome, const char *text)
{
	if (!text)
		return 0;
	char *end;
	long id = strtol(text, &end, 10);
	if (end != text && *end == '.') // as tools that keep all numbers as reals write it
		end += 1 + strspn(end + 1, "0");
	if (end != text && !*end && id >= 0 && id < FIRST_WORD_ID)
		return (int32_t)id;
	return FIRST_WORD_ID +
	       (int32_t)(strings_intern(&chrome->words, text, strlen(text)) % (INT32_MAX - FIRST_WORD_ID));
}

static uint32_t process_of(struct chrome *chrome, const struct chrome_record *record)
{
	int32_t pid = parse_id(chrome, record->pid);
	uint32_t process = cast_process(&chrome->cast, pid);
	if (pid >= FIRST_WORD_ID && !chrome->cast.processes.items[process].name)
		cast_name_process(&chrome->cast, BACKLOG_ALREADY, process, record->pid);
	return process;
}

// A tid is unique only within its process.
uint32_t chrome_thread(struct chrome *chrome, const struct chrome_record *record)
{
	int32_t pid = parse_id(chrome, record->pid), tid = parse_id(chrome, record->tid);
	uint32_t *thread = idmap_slot(&chrome->threads, idmap_pair(pid, tid));
	if (!*thread) {
		process_of(chrome, record);
		*thread = cast_begin_thread(&chrome->cast, BACKLOG_ALREADY, ORIGIN_EXISTING, pid, tid);
		if (tid >= FIRST_WORD_ID)
			cast_name_thread(&chrome->cast, BACKLOG_ALREADY, *thread, record->tid);
	}
	return *thread;
}

static bool is(const char *text, const char *word)
{
	return text && !strcmp(text, word);
}

static void add_metadata(struct chrome *chrome, const struct chrome_record *record)
{
	SCOPED(json) yajl_val args = chrome_args(record);
	const char *name = json_text(json_member(args, "name"));
	if (is(record->name, "process_name"))
		cast_name_process(&chrome->cast, BACKLOG_ALREADY, process_of(chrome, record), name);
	else if (is(record->name, "thread_name"))
		cast_name_thread(&chrome->cast, BACKLOG_ALREADY, chrome_thread(chrome, record), name);
}

static bool parse_reading(const char *text, struct counter_event *counter)
{
	if (!text)
		return false;
	char *end;
	long double exact = strtold(text, &end);
	double real = (double)exact;
	if (!isfinite(real) || end == text || *end)
		return false;
	counter->value = fabsl(exact) < INT64_MAX ? llroundl(exact) : exact < 0 ? -INT64_MAX : INT64_MAX;
	counter->real = 0;
	if (counter->value != exact)
		memcpy(&counter->real, &real, sizeof(real));
	return true;
}

// Each argument is a series. Our own counters have one, which is named after their unit.
static void add_counters(struct chrome *chrome, const struct chrome_record *record, int64_t time_ns)
{
	SCOPED(json) yajl_val args = chrome_args(record);
	struct trace_writer *writer = chrome->import->writer;
	struct counter_event counter = {time_ns, .cpu = -1, .process = process_of(chrome, record)};
	for (size_t i = 0; args && i < args->u.object.len; i++) {
		const char *series = args->u.object.keys[i];
		if (!parse_reading(json_text(args->u.object.values[i]), &counter))
			continue;
		bool is_plain = args->u.object.len == 1 && is(series, "value"), is_unit = is(record->kind, "counter");
		struct buffer *name = &chrome->key;
		name->count = 0;
		buffer_add_text(name, record->name ? record->name : "counter");
		if (record->id)
			buffer_printf(name, "[%s]", record->id);
		if (!is_plain && !is_unit)
			buffer_printf(name, ".%s", series);
		counter.name = trace_writer_string(writer, buffer_text(name));
		counter.unit = trace_writer_string(writer, is_unit && !is_plain ? series : NULL);
		backlog_add(&chrome->backlog, EVENT_counter, &counter);
	}
}

static void add_event(struct chrome *chrome, const struct chrome_record *record)
{
	char phase = (char)(record->section == SECTION_SAMPLES ? 'P' : record->ph ? *record->ph : 0);
	bool has_args = record->args && strcmp(record->args, "{}") != 0;
	int64_t time_ns = 0;
	// Lists often end with an empty object, for the last comma's sake.
	if (!phase && !record->ts && !record->name)
		return;
	if (!phase || (phase != 'M' && !chrome_parse_time(record->ts, &time_ns))) {
		chrome->invalid_count++;
		return;
	}
	chrome->event_count++;
	if (phase == 'M')
		add_metadata(chrome, record);
	else if (phase == 'C')
		add_counters(chrome, record, time_ns);
	else if (phase == 'P' && (record->sf || record->stack || !has_args))
		chrome_add_sample(chrome, record, time_ns);
	else if (phase == 'P' || (phase == 'I' && is(record->name, "CpuProfile")))
		chrome_add_profile(chrome, record, time_ns);
	else if (strchr("iI", phase) && is(record->s, "g") && !has_args)
		BACKLOG_ADD(&chrome->backlog, mark, time_ns, trace_writer_string(chrome->import->writer, record->name));
	else if (strchr("BEXiIRbenSTpF", phase))
		chrome_add_edge(chrome, record, time_ns);
	else
		chrome->ignored_count++;
}

static void add_record(void *context, const struct chrome_record *record)
{
	struct chrome *chrome = context;
	int64_t from_ns, to_ns;
	if (record->section == SECTION_FRAMES) {
		chrome_add_frame(chrome, record);
	} else if (record->section != SECTION_DATA) {
		add_event(chrome, record);
	} else if (chrome_parse_time(record->wholetrace_from, &from_ns) &&
	           chrome_parse_time(record->wholetrace_to, &to_ns)) {
		backlog_reach(&chrome->backlog, from_ns);
		backlog_reach(&chrome->backlog, to_ns);
	}
}

static void chrome_cleanup(struct chrome *chrome)
{
	backlog_cleanup(&chrome->backlog);
	cast_cleanup(&chrome->cast);
	idmap_cleanup(&chrome->threads);
	strings_cleanup(&chrome->words);
	buffer_cleanup(&chrome->key);
	vec_free(&chrome->edges);
	strings_cleanup(&chrome->tracks);
	arena_cleanup(&chrome->fields);
	named_frames_cleanup(&chrome->frames);
	strings_cleanup(&chrome->node_keys);
	strings_cleanup(&chrome->profile_keys);
	vec_free(&chrome->nodes);
	vec_free(&chrome->profiles);
	vec_free(&chrome->samples);
}

static bool read_chrome(struct import *import, struct error *err)
{
	SCOPED(chrome)
	struct chrome chrome = {import, .cast = {import->writer, &chrome.backlog}, .frames.tree = &import->tree};
	chrome_each_record(import, form_of(import->bytes) == FORM_PROFILE, add_record, &chrome);
	if (!chrome.event_count)
		return fail(err, "it looks like a Chrome trace, but %s",
		            import->warnings.all.count ? "is cut or damaged before its first event" : "has no events");
	chrome_finish_samples(&chrome);
	chrome_finish_slices(&chrome);
	if (chrome.invalid_count)
		import_warn(import, "events that were skipped for want of a phase or a time: %" PRIu64,
		            chrome.invalid_count);
	if (chrome.ignored_count)
		import_warn(import, "events of kinds that are not read, such as flows and memory dumps: %" PRIu64,
		            chrome.ignored_count);
	backlog_write(&chrome.backlog, import->writer);
	return true;
}

const struct importer chrome_importer = {"Chrome trace JSON", recognises, read_chrome};

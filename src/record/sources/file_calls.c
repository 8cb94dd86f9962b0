// Pairs the beginnings and ends of file operations, for the sources `files` and `config`. Without the first, only
// operations on configuration are kept, and no other path enters the trace.
#include <fcntl.h>

#include "base/units.h"
#include "record/io/asked_paths.h"
#include "record/io/call_spans.h"
#include "record/io/open_flags.h"
#include "record/probe/records/files.h"
#include "record/sources/file_names.h"

struct file_calls {
	bool keeps_all;
	const volatile __u64 *losses;
	__u64 *ignored;
	struct buffer paths[2], flags;
	int64_t swept_ns;
	uint64_t lost_events; // at that time
};

struct open_operation {
	struct file_operation_event event;
	uint32_t losses, tid;
	enum file_op op;
	bool is_unnamed;
};

#define SPELL_OP(name, changes) [FILE_OP_##name] = {#name, changes},
static const struct {
	const char *name;
	bool changes;
} ops[FILE_OP_COUNT] = {FILE_OPS(SPELL_OP)};

#define SPELL_CALL(name, group) [CALL_##name] = #name,
static const char *const call_words[CALL_COUNT] = {[CALL_OTHER] = "io_uring", CALLS(SPELL_CALL)};

static int64_t known(int64_t value)
{
	return value < 0 ? UNKNOWN_I64 : value;
}

// NULL if it is unknown. The text lasts until the handler returns.
static const char *place_text(struct session *session, const struct file_begin_record *record, int index)
{
	struct file_calls *calls = session->states[SOURCE_file_calls];
	const struct file_place *places = record->operation.places, *place = &places[index];
	const char *asked = record->asked + (index ? places[0].asked_bytes : 0);
	if (index && record->operation.op == FILE_OP_symlink)
		return place->asked_bytes ? asked : NULL;
	const char *name = place->name ? file_names_text(session, place->name) : NULL;
	if (!name || place->asked_bytes <= 1)
		return name;
	path_join(&calls->paths[index], name, asked);
	return buffer_text(&calls->paths[index]);
}

static uint32_t place_string(struct session *session, const struct file_place *place, const char *text)
{
	if (!text)
		return 0;
	return place->asked_bytes ? trace_writer_string(session->writer, text)
	                          : file_names_string(session, place->name);
}

static bool is_kept(const struct file_calls *calls, const struct file_operation_event *event)
{
	return calls->keeps_all || event->is_config;
}

static void set_paths(struct session *session, const struct file_begin_record *record,
                      struct file_operation_event *event)
{
	struct file_calls *calls = session->states[SOURCE_file_calls];
	const struct file_place *places = record->operation.places;
	const char *path = place_text(session, record, 0), *target = place_text(session, record, 1);
	event->is_config = (path && path_is_config(path)) ||
	                   (target && record->operation.op == FILE_OP_rename && path_is_config(target));
	if (is_kept(calls, event)) {
		event->path = place_string(session, &places[0], path);
		event->target = place_string(session, &places[1], target);
	} else if (path && !places[0].asked_bytes) {
		calls->ignored[learned_set(places[0].name, IGNORED_FILES, 1)] = places[0].name;
	}
}

static void set_flags(struct session *session, uint32_t flags, struct file_operation_event *event)
{
	struct file_calls *calls = session->states[SOURCE_file_calls];
	calls->flags.count = 0;
	open_flags_spell(&calls->flags, flags);
	event->flags = trace_writer_string(session->writer, buffer_text(&calls->flags));
	event->changes = flags & O_TRUNC || (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
}

static uint32_t stack_of(struct session *session, const struct ring_entry *entry, bool may_be_config)
{
	const struct file_begin_record *record = (const void *)entry->record;
	const struct file_place *places = record->operation.places;
	if (!may_be_config && !(session->probes->config.stacks & SOURCE_BIT(files)))
		return 0;
	return session_stack(session, entry,
	                     sizeof(*record) + ((places[0].asked_bytes + places[1].asked_bytes + 7) & ~7));
}

static void on_begin(struct session *session, const struct ring_entry *entry)
{
	const struct file_calls *calls = session->states[SOURCE_file_calls];
	const struct file_begin_record *record = (const void *)entry->record;
	const struct file_operation *begun = &record->operation;
	struct open_operation *open;
	if (begun->mode == BEGIN_AGAIN) {
		open = span_find(&session->spans, EVENT_file_operation, begun->key);
		if (open && open->losses == record->head.detail)
			set_paths(session, record, &open->event);
		return;
	}
	open = span_begin(&session->spans, EVENT_file_operation, begun->key, sizeof(*open), session->now_ns);
	struct file_operation_event *event = &open->event;
	set_paths(session, record, event);
	open->is_unnamed = begun->mode == BEGIN_UNNAMED;
	// An open may follow a link into configuration.
	bool may_be_config = event->is_config || open->is_unnamed || begun->is_unread || begun->op == FILE_OP_open;
	if (calls->keeps_all || may_be_config) {
		open->losses = record->head.detail;
		open->tid = record->head.tid;
		open->op = begun->op;
		event->thread = session_thread(session, record->head.tid);
		event->op = session_word(session, ops[begun->op].name);
		event->call = session_word(session, call_words[begun->call]);
		event->changes = ops[begun->op].changes;
		event->offset = known(begun->offset);
		event->asked_size = known(begun->asked_size);
		event->stack = stack_of(session, entry, may_be_config);
		if (begun->open_flags >= 0)
			set_flags(session, begun->open_flags, event);
		if (begun->mode != BEGIN_WITHOUT_END)
			return;
	}
	if (is_kept(calls, event))
		trace_writer_add(session->writer, EVENT_file_operation, event);
	span_drop(&session->spans, EVENT_file_operation, begun->key);
}

// The file that an operation turned out to be on.
static void set_final_path(struct session *session, uint64_t name, struct file_operation_event *event)
{
	const char *text = file_names_text(session, name);
	event->is_config |= text && path_is_config(text);
	if (!text || !is_kept(session->states[SOURCE_file_calls], event))
		return;
	uint32_t asked = EXCHANGE(event->path, file_names_string(session, name));
	event->asked_path = asked == event->path ? 0 : asked;
}

static void on_end(struct session *session, const struct ring_entry *entry)
{
	const struct file_end_record *record = (const void *)entry->record;
	struct open_operation *open = span_find(&session->spans, EVENT_file_operation, record->key);
	if (!open)
		return;
	struct file_operation_event *event = &open->event;
	bool is_its_end = open->losses == record->head.detail && open->op == record->op;
	if (is_its_end && record->name)
		set_final_path(session, record->name, event);
	if (!is_its_end || (open->is_unnamed && !record->name) || !is_kept(session->states[SOURCE_file_calls], event)) {
		span_drop(&session->spans, EVENT_file_operation, record->key);
		return;
	}
	SET_OUTCOME(session, event, record->result);
	event->changes &= record->result >= 0;
	if (open->op == FILE_OP_read || open->op == FILE_OP_write)
		event->size = known(record->result);
	if (record->offset >= 0)
		event->offset = record->offset;
	span_end(&session->spans, EVENT_file_operation, record->key, session->now_ns, session->writer);
}

// Its end was lost, or it is a request whose completion the kernel did not report.
static bool is_stale(struct session *session, uint64_t key, const void *span)
{
	const struct file_calls *calls = session->states[SOURCE_file_calls];
	const struct open_operation *open = span;
	const struct thread *thread = &session->tasks.by_tid[open->tid];
	return open->losses != (uint32_t)calls->losses[loss_counter_of(key)] || thread->id != open->event.thread ||
	       (thread->process ? thread->process->ended : thread->start_ns != 0);
}

static void sweep(struct session *session)
{
	struct file_calls *calls = session->states[SOURCE_file_calls];
	if (calls->lost_events == session->lost_events && session->now_ns - calls->swept_ns < NS_PER_S)
		return;
	calls->lost_events = session->lost_events;
	calls->swept_ns = session->now_ns;
	call_spans_drop_if(session, EVENT_file_operation, is_stale);
}

// Only its end can tell that such an operation is on a file, or on configuration.
static void withhold_if_doubtful(void *context, uint64_t key, void *span)
{
	struct session *session = context;
	const struct open_operation *open = span;
	span_withhold(span, is_stale(session, key, span) || open->is_unnamed ||
	                            !is_kept(session->states[SOURCE_file_calls], &open->event));
}

static void review_spans(struct session *session)
{
	call_spans_drop_if(session, EVENT_file_operation, is_stale);
	spans_each(&session->spans, EVENT_file_operation, withhold_if_doubtful, session);
}

static bool prepare(struct session *session, struct error *err)
{
	struct file_calls *calls = session->states[SOURCE_file_calls] = mem_zalloc(sizeof(*calls));
	calls->keeps_all = session->probes->config.sources & SOURCE_BIT(files);
	calls->losses = probes_map_array(session->probes, "file_calls_losses");
	calls->ignored = probes_map_array(session->probes, "file_calls_ignored");
	return (calls->losses && calls->ignored) || fail_os(err, "mapping the tables of file operations");
}

static void free_calls(void *state)
{
	struct file_calls *calls = state;
	buffer_cleanup(&calls->paths[0]);
	buffer_cleanup(&calls->paths[1]);
	buffer_cleanup(&calls->flags);
	free(calls);
}

const struct source file_calls_source = {
        .name = "file-calls",
        .needs = SOURCE_BIT(calls) | SOURCE_BIT(file_names),
        .lost_bit = LOST_FILES,
        .handlers = {[RECORD_FILE_BEGIN] = on_begin, [RECORD_FILE_END] = on_end},
        .prepare = prepare,
        .poll = sweep,
        .review_spans = review_spans,
        .free = free_calls,
};

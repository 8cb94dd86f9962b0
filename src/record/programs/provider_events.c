#include "record/programs/provider_events.h"

#include "base/real.h"
#include "base/stack_records.h"
#include "record/programs/program_stacks.h"
#include "record/programs/provider_sites.h"
#include "record/session.h"
#include "trace/counter.h"

// Other sources keep spans of the same type, and none has such keys.
#define FIRST_KEY (0x5dULL << 56)
// The library's tokens are below this, and a frame's is this plus its label.
#define FRAME_TOKENS (1ULL << 63)

enum {
	MOST_OPEN_BYTES = 32 << 20 // for the spans of one program, which is some 200,000
};

struct open_span {
	uint64_t token;
	uint64_t key; // among the session's spans
	char *fields;
	uint32_t size_bytes;
	uint32_t tid;
	int64_t start_ns;
};

struct level {
	const char *unit; // NULL if the label is not a counter's
	struct counter_event event;
};

struct provider_program {
	struct sites sites;
	struct program_stacks stacks;
	VEC(struct open_span) open;
	struct idmap open_by_token; // an index plus 1
	size_t open_bytes;
	VEC(struct level) levels;         // by label
	int64_t lost_from_ns, lost_to_ns; // the latest loss, if `has_lost`
	bool has_lost, has_doubtful_spans;
	struct buffer fields;
};

static uint64_t last_key = FIRST_KEY;

static struct event_event *event_of(const struct session *session, const struct open_span *open)
{
	return span_find(&session->spans, EVENT_event, open->key);
}

// Its end may have been lost, so it must not seem to go on for ever.
static bool is_doubtful(const struct provider_program *own, const struct open_span *open)
{
	return own->has_lost && open->start_ns <= own->lost_to_ns;
}

static void drop_span(struct session *session, struct provider_program *own, size_t index)
{
	struct open_span *open = &own->open.items[index];
	span_drop(&session->spans, EVENT_event, open->key);
	idmap_remove(&own->open_by_token, open->token);
	own->open_bytes -= open->size_bytes;
	free(open->fields);
	*open = own->open.items[--own->open.count];
	if (index < own->open.count)
		*idmap_slot(&own->open_by_token, open->token) = index + 1;
}

static void end_span(struct session *session, struct provider_program *own, size_t index, bool is_unfinished)
{
	struct event_event event = *event_of(session, &own->open.items[index]);
	event.duration_ns = session->now_ns - event.time_ns;
	event.time_ns = session->now_ns;
	event.unfinished = is_unfinished;
	if (!is_unfinished || !is_doubtful(own, &own->open.items[index]))
		trace_writer_add(session->writer, EVENT_event, &event);
	drop_span(session, own, index);
}

static void drop_doubtful_spans(struct session *session, struct provider_program *own)
{
	own->has_doubtful_spans = false;
	for (size_t index = own->open.count; index--;)
		if (is_doubtful(own, &own->open.items[index]))
			drop_span(session, own, index);
}

static bool begin_span(struct session *session, struct provider_program *own, uint64_t token, uint32_t tid,
                       const struct event_event *event)
{
	size_t size_bytes = sizeof(struct open_span) + sizeof(*event) + event->fields.length;
	if (own->open_bytes + size_bytes > MOST_OPEN_BYTES && own->has_doubtful_spans)
		drop_doubtful_spans(session, own);
	if (own->open_bytes + size_bytes > MOST_OPEN_BYTES || idmap_get(&own->open_by_token, token))
		return false;
	struct open_span open = {token,      ++last_key, mem_copy(event->fields.text, event->fields.length),
	                         size_bytes, tid,        session->now_ns};
	struct event_event *span = span_begin(&session->spans, EVENT_event, open.key, sizeof(*span), session->now_ns);
	*span = *event;
	span->fields.text = open.fields;
	span_withhold(span, is_doubtful(own, &open));
	own->has_doubtful_spans |= is_doubtful(own, &open);
	own->open_bytes += size_bytes;
	vec_push(&own->open, open);
	*idmap_slot(&own->open_by_token, token) = own->open.count;
	return true;
}

static void note_loss(struct provider_program *own, int64_t from_ns, int64_t to_ns)
{
	own->lost_from_ns = own->has_lost && own->lost_to_ns >= from_ns ? MIN(own->lost_from_ns, from_ns) : from_ns;
	own->lost_to_ns = MAX(own->lost_to_ns, to_ns);
	own->has_lost = own->has_doubtful_spans = true;
}

// A frame in which marks may have been lost would seem slow.
static void end_frame(struct session *session, struct provider_program *own, uint64_t token)
{
	uint32_t number = idmap_get(&own->open_by_token, token);
	if (!number)
		return;
	const struct open_span *open = &own->open.items[number - 1];
	if (!is_doubtful(own, open) || session->now_ns < own->lost_from_ns) {
		end_span(session, own, number - 1, false);
		return;
	}
	session_add_loss(session, session->origin_ns + open->start_ns, session->origin_ns + session->now_ns, -1, 1,
	                 LOST_EVENTS, "a frame may have lost its end");
	drop_span(session, own, number - 1);
}

static void write_level(struct session *session, const struct transport_program *program, uint32_t label)
{
	const struct provider_program *own = program->state;
	struct level *level = &own->levels.items[label];
	if (!level->event.name) {
		level->event.name = trace_writer_string(session->writer, strings_get(&own->sites.labels, label).text);
		level->event.unit = trace_writer_string(session->writer, level->unit);
	}
	level->event.time_ns = session->now_ns;
	level->event.process = program->process->id;
	trace_writer_add(session->writer, EVENT_counter, &level->event);
}

static bool on_counter(struct session *session, const struct transport_program *program, const struct site *site,
                       struct cursor values)
{
	struct provider_program *own = program->state;
	enum provider_field type = site->shape.field_types[0];
	uint64_t word = cursor_u64(&values);
	if (site->shape.field_count != 1 || type == PROVIDER_TEXT || values.failed || values.left)
		return false;
	vec_extend_to(&own->levels, site->label + 1);
	struct level *level = &own->levels.items[site->label];
	if (level->unit != site->unit)
		*level = (struct level){site->unit, {.cpu = -1}};
	level->event.value = (int64_t)word;
	level->event.real = 0;
	double real;
	memcpy(&real, &word, sizeof(real));
	if (type == PROVIDER_FLOAT || type == PROVIDER_DOUBLE)
		counter_set_real(&level->event, type == PROVIDER_FLOAT ? real_of_float((float)real) : real);
	else if (type != PROVIDER_SIGNED && word > INT64_MAX)
		counter_set_real(&level->event, (double)word);
	write_level(session, program, site->label);
	return true;
}

static bool on_end(struct session *session, struct provider_program *own, struct cursor values)
{
	uint64_t token = cursor_u64(&values);
	// A span can have begun before the recording, or in the parent of a fork.
	uint32_t number = token < FRAME_TOKENS ? idmap_get(&own->open_by_token, token) : 0;
	if (number)
		end_span(session, own, number - 1, false);
	return !values.failed;
}

static struct site *find_site(struct session *session, const struct transport_record *record)
{
	struct provider_program *own = record->program->state;
	struct site *site = sites_find(&own->sites, record->id);
	struct cursor definition;
	if (!site && transport_definition(session, record->program, record->id, &definition))
		site = sites_add(&own->sites, record->id, definition);
	if (site && !site->name_id) {
		site->provider_id = trace_writer_string(session->writer, site->provider);
		site->name_id = trace_writer_string(session->writer, site->name);
	}
	return site;
}

static bool on_event(struct session *session, const struct transport_record *record, const struct site *site)
{
	struct provider_program *own = record->program->state;
	struct cursor values = record->payload;
	unsigned type = record->type & ~PROVIDER_HAS_STACK;
	bool has_stack = record->type & PROVIDER_HAS_STACK;
	uint32_t stack = has_stack ? cursor_u64(&values) : 0;
	uint64_t token = type == PROVIDER_BEGIN ? cursor_u64(&values) % FRAME_TOKENS : FRAME_TOKENS | site->label;
	if (type > PROVIDER_FRAME || !site_read_fields(site, &values, &own->fields))
		return false;
	struct event_event event = {.time_ns = session->now_ns,
	                            .duration_ns = UNKNOWN_I64,
	                            .cpu = -1,
	                            .thread = record->thread,
	                            .provider = site->provider_id,
	                            .name = site->name_id,
	                            .stack = has_stack ? program_stacks_get(&own->stacks, session, record, stack) : 0,
	                            .fields = {own->fields.items, own->fields.count}};
	if (type == PROVIDER_EVENT) {
		// A program can write tens of millions a second of those that have only numbers.
		if (has_stack || site->has_text)
			trace_writer_add(session->writer, EVENT_event, &event);
		else
			*record->model = trace_writer_add_model(session->writer, EVENT_event, &event);
		return true;
	}
	event.kind = session_word(session, type == PROVIDER_FRAME ? "frame" : "span");
	if (type == PROVIDER_FRAME)
		end_frame(session, own, token);
	return begin_span(session, own, token, record->tid, &event);
}

static struct provider_program *state_of(struct transport_program *program)
{
	return program->state ? program->state : (program->state = mem_zalloc(sizeof(struct provider_program)));
}

static bool on_record(struct session *session, const struct transport_record *record)
{
	struct provider_program *own = state_of(record->program);
	if (record->follows_loss)
		note_loss(own, session->now_ns, session->now_ns - 1);
	if (record->type == STACK_RECORD)
		return program_stacks_define(&own->stacks, record);
	if (record->type == PROVIDER_END)
		return on_end(session, own, record->payload);
	const struct site *site = find_site(session, record);
	return site && (record->type == PROVIDER_COUNTER ? on_counter(session, record->program, site, record->payload)
	                                                 : on_event(session, record, site));
}

static void on_loss(struct session *session, struct transport_program *program, int64_t from_ns, int64_t to_ns)
{
	struct provider_program *own = state_of(program);
	note_loss(own, from_ns, to_ns);
	VEC_FOR(open, &own->open)
		span_withhold(event_of(session, open), is_doubtful(own, open));
}

static void on_thread_end(struct session *session, struct transport_program *program, uint32_t tid)
{
	struct provider_program *own = program->state;
	if (!own)
		return;
	for (size_t index = own->open.count; index--;)
		if (own->open.items[index].tid == tid)
			end_span(session, own, index, true);
	program_stacks_end_thread(&own->stacks, tid);
}

static void on_program_end(struct session *session, struct transport_program *program)
{
	for (struct provider_program *own = program->state; own && own->open.count;)
		end_span(session, own, own->open.count - 1, true);
}

void provider_forget(struct session *session, struct transport_program *program)
{
	struct provider_program *own = program->state;
	program_stacks_forget(&own->stacks);
	VEC_FOR(site, &own->sites.all)
		site->name_id = 0;
	for (uint32_t label = 0; label < own->levels.count; label++) {
		own->levels.items[label].event.name = 0;
		if (own->levels.items[label].unit)
			write_level(session, program, label);
	}
}

static size_t held_bytes(const void *state)
{
	const struct provider_program *own = state;
	return own->sites.size_bytes + own->stacks.held_bytes + own->open_bytes;
}

static void free_state(void *state)
{
	struct provider_program *own = state;
	sites_cleanup(&own->sites);
	program_stacks_cleanup(&own->stacks);
	VEC_FOR(open, &own->open)
		free(open->fields);
	vec_free(&own->open);
	idmap_cleanup(&own->open_by_token);
	vec_free(&own->levels);
	buffer_cleanup(&own->fields);
	free(own);
}

const struct transport_client provider_client = {
        .kind = CHANNEL_PROVIDERS,
        .lost_bit = LOST_EVENTS | LOST_COUNTERS,
        .on_record = on_record,
        .on_loss = on_loss,
        .on_thread_end = on_thread_end,
        .on_end = on_program_end,
        .held_bytes = held_bytes,
        .free = free_state,
};

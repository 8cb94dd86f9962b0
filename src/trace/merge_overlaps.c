// Where inputs overlap, one of them speaks for each kind of event; where none reaches, there is a gap.
//
// Two recorders time the same event a little differently, so equal events cannot be found by comparing them. An event
// is left out when an input of higher standing must have seen it too.
#include <xxhash.h>

#include "trace/merger.h"
#include "trace/span.h"

static bool covers(const struct merge_input *input, uint32_t affects, int64_t time_ns)
{
	if (time_ns < input->start_ns || time_ns > input->end_ns)
		return false;
	VEC_FOR(hole, &input->holes)
		if (hole->affects & affects && hole->from_ns < time_ns && time_ns < hole->to_ns)
			return false;
	return true;
}

// The wider scope wins, and then the recording that holds more of the kind, such as the one with stacks.
static bool outranks(const struct merge_input *input, const struct merge_input *other, uint32_t affects)
{
	const struct merge_input *a = input->recording, *b = other->recording;
	if (a == b)
		return input < other;
	if (a->is_whole_machine != b->is_whole_machine)
		return a->is_whole_machine;
	int bit = __builtin_ctz(affects);
	double lead = a->bytes[bit] / a->seconds - b->bytes[bit] / b->seconds;
	return lead != 0 ? lead > 0 : a < b;
}

// Several sources can share a type. These fields tell their events apart.
static bool is_label(const struct event_field *field)
{
	return field->kind == KIND_STRING &&
	       (!strcmp(field->name, "name") || !strcmp(field->name, "provider") || !strcmp(field->name, "text"));
}

static uint64_t label_key(const struct merge_input *input, enum event_id id, uint32_t string)
{
	const char *text = catalog_text(&input->catalog, string);
	return XXH3_64bits_withSeed(text, text ? strlen(text) : 0, id);
}

struct label_reading {
	struct merge_input *input;
	enum event_id id;
	size_t offset;
	uint32_t last;
};

static bool note_label(void *context, const void *row, struct error *err)
{
	(void)err;
	struct label_reading *reading = context;
	uint32_t string = *(const uint32_t *)((const char *)row + reading->offset);
	if (EXCHANGE(reading->last, string) != string)
		*idmap_slot(&reading->input->has_label, label_key(reading->input, reading->id, string)) = true;
	return true;
}

static bool has_label(struct merge_input *input, enum event_id id, uint64_t key)
{
	if (!EXCHANGE(input->labels_read[id], true)) {
		const struct event_type *type = &event_types[id];
		// A corrupt chunk fails the merge when its time comes.
		for (const struct event_field *field = type->fields; field < type->fields + type->field_count; field++)
			if (is_label(field))
				trace_each(input->trace, id, note_label,
				           &(struct label_reading){input, id, field->offset}, &(struct error){0});
	}
	return idmap_get(&input->has_label, key);
}

// Whether `other` records such events, about those threads and processes.
static bool follows(struct merger *merger, struct merge_input *other, struct merge_input *input, enum event_id id,
                    const void *event)
{
	if (other->recording == input->recording)
		return true;
	if (!other->trace->row_counts[id])
		return false;
	const struct event_type *type = &event_types[id];
	for (const struct event_field *field = type->fields; field < type->fields + type->field_count; field++) {
		uint32_t value =
		        is_reference(field->kind) ? *(const uint32_t *)((const char *)event + field->offset) : 0;
		if (!value || (field->kind == KIND_THREAD && value == THREAD_IDLE))
			continue;
		if (field->kind == KIND_THREAD || field->kind == KIND_PROCESS) {
			const struct idmap *known =
			        field->kind == KIND_THREAD ? &other->has_thread : &other->has_process;
			if (!idmap_get(known, merge_id(merger, input, field->kind, value)))
				return false;
		} else if (is_label(field) && !has_label(other, id, label_key(input, id, value))) {
			return false;
		}
	}
	return true;
}

static bool speaks_instead(const struct merge_input *other, const struct merge_input *input, enum event_id id,
                           const void *event, int64_t time_ns)
{
	const struct event_type *type = &event_types[id];
	uint32_t affects = type->affects ? type->affects : LOST_PROCESSES;
	if (!covers(other, affects, time_ns) || (!type->affects && other->recording != input->recording))
		return false;
	// What an input says of the state that it began in is no news after another.
	if ((id == EVENT_mapping || id == EVENT_thread_state) && time_ns == input->start_ns && other < input)
		return true;
	if (event_is_span(type)) {
		const struct span *span = event;
		if (other->recording != input->recording && span->duration_ns > time_ns - other->start_ns)
			return false;
		if (span->unfinished && covers(other, affects, time_ns + 1))
			return true;
	}
	bool only_touch = other->end_ns == input->start_ns || input->end_ns == other->start_ns;
	return !only_touch && outranks(other, input, affects);
}

bool merge_is_duplicate(struct merger *merger, struct merge_input *input, enum event_id id, const void *event,
                        int64_t time_ns)
{
	VEC_FOR(other, &merger->active)
		if (*other != input && speaks_instead(*other, input, id, event, time_ns) &&
		    follows(merger, *other, input, id, event))
			return true;
	return false;
}

void merge_write_loss(struct merger *merger, struct lost_event loss)
{
	int64_t from_ns = MAX(loss.time_ns, merger->from_ns);
	int64_t to_ns = loss.time_ns + (int64_t)MIN(loss.duration_ns, (uint64_t)(merger->to_ns - loss.time_ns));
	if (loss.time_ns > merger->to_ns || to_ns < from_ns)
		return;
	loss.time_ns = from_ns;
	loss.duration_ns = to_ns - from_ns;
	merger->result.lost_events += loss.count;
	merger->result.gaps += !loss.count;
	trace_writer_add(merger->writer, EVENT_lost, &loss);
}

// What is being recorded from `time_ns` until the next boundary.
static uint32_t recorded_after(const struct merger *merger, int64_t time_ns)
{
	uint32_t recorded = 0;
	VEC_FOR(input, &merger->inputs) {
		if (time_ns < input->start_ns || time_ns >= input->end_ns)
			continue;
		uint32_t bits = input->recorded;
		VEC_FOR(hole, &input->holes)
			bits &= hole->from_ns <= time_ns && time_ns < hole->to_ns ? ~hole->affects : UINT32_MAX;
		recorded |= bits;
	}
	return recorded;
}

static int compare_times(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

void merge_write_gaps(struct merger *merger)
{
	SCOPED(vec) VEC(int64_t) boundaries = {0};
	uint32_t ever = 0;
	VEC_FOR(input, &merger->inputs) {
		ever |= input->recorded;
		vec_push(&boundaries, input->start_ns);
		vec_push(&boundaries, input->end_ns);
		VEC_FOR(hole, &input->holes) {
			vec_push(&boundaries, hole->from_ns);
			vec_push(&boundaries, hole->to_ns);
		}
	}
	vec_sort(&boundaries, compare_times);
	struct lost_event gap = {.cpu = -1};
	VEC_FOR(time_ns, &boundaries) {
		uint32_t missing = *time_ns < merger->to_ns ? ever & ~recorded_after(merger, *time_ns) : 0;
		if (missing == gap.affects)
			continue;
		if (gap.affects && *time_ns > merger->from_ns) {
			gap.duration_ns = *time_ns - gap.time_ns;
			gap.reason = trace_writer_string(merger->writer, GAP_REASON);
			merge_write_loss(merger, gap);
		}
		gap.time_ns = *time_ns;
		gap.affects = missing;
	}
}

// Places each input in time, checks that they belong together, and joins their facts.
#include "base/buffer.h"
#include "base/units.h"
#include "trace/merger.h"
#include "trace/start_time.h"

enum {
	MOST_FACTS = 1024,
	MOST_HOLES = 1024
};

static const char *merge_fact(const struct merge_input *input, const char *name)
{
	for (size_t i = input->facts.count; i--;)
		if (!strcmp(input->facts.items[i].name, name))
			return input->facts.items[i].value;
	return NULL;
}

static bool share_fact(const struct merge_input *a, const struct merge_input *b, const char *name)
{
	const char *first = merge_fact(a, name), *second = merge_fact(b, name);
	return first && second && !strcmp(first, second);
}

static bool differ_in_fact(const struct merge_input *a, const struct merge_input *b, const char *name)
{
	return merge_fact(a, name) && merge_fact(b, name) && !share_fact(a, b, name);
}

static bool keep_fact(void *context, const void *row, struct error *err)
{
	struct merge_input *input = context;
	const struct fact_event *event = row;
	const char *name = catalog_text(&input->catalog, event->name),
	           *value = catalog_text(&input->catalog, event->value);
	if (name && value)
		vec_push(&input->facts, (struct merge_fact){arena_text(&input->arena, name, strlen(name)),
		                                            arena_text(&input->arena, value, strlen(value))});
	return input->facts.count <= MOST_FACTS || fail(err, "it has over %d facts", MOST_FACTS);
}

static bool keep_hole(void *context, const void *row, struct error *err)
{
	struct merge_input *input = context;
	const struct lost_event *event = row;
	const char *reason = catalog_text(&input->catalog, event->reason);
	if (!reason || strcmp(reason, GAP_REASON) != 0 ||
	    (uint64_t)event->time_ns > (uint64_t)input->trace->duration_ns)
		return true;
	int64_t from_ns = input->start_ns + event->time_ns;
	int64_t length_ns = (int64_t)MIN(event->duration_ns, (uint64_t)(input->end_ns - from_ns));
	vec_push(&input->holes, (struct merge_hole){from_ns, from_ns + length_ns, event->affects});
	return input->holes.count <= MOST_HOLES || fail(err, "it has over %d gaps from earlier merges", MOST_HOLES);
}

static bool check_types(const struct trace *trace, struct error *err)
{
	VEC_FOR(chunk, &trace->chunks)
		if (trace_chunk_id(chunk) < 0)
			return fail(err, "it has %.64s events, which this release does not know: upgrade wholetrace",
			            chunk->type->name);
	return true;
}

static bool describe(struct merge_input *input, bool is_alone, struct error *err)
{
	const struct trace *trace = input->trace;
	if (!check_types(trace, err) || !catalog_load_strings(&input->catalog, trace, err) ||
	    !trace_each(trace, EVENT_fact, keep_fact, input, err))
		return false;
	input->start_ns = start_time_parse_since_boot(merge_fact(input, FACT_START_SINCE_BOOT));
	if (input->start_ns < 0 && !is_alone)
		return fail(err, "it does not say when it began, so it cannot be placed among the others");
	input->start_ns = MAX(input->start_ns, 0);
	input->end_ns = input->start_ns + MIN(trace->duration_ns, INT64_C(1) << 58);
	if (!trace_each(trace, EVENT_lost, keep_hole, input, err))
		return false;
	catalog_cleanup(&input->catalog);
	input->recorded = LOST_PROCESSES | LOST_MAPPINGS | LOST_MARKS;
	for (int id = 0; id < EVENT_COUNT; id++)
		input->recorded |= trace->row_counts[id] ? event_types[id].affects : 0;
	return true;
}

// By the wall clock; INT64_MIN if the trace does not say.
static int64_t boot_time_ns(const struct merge_input *input)
{
	int64_t wall_ns = start_time_parse_wall(merge_fact(input, FACT_START_TIME));
	return wall_ns < 0 ? INT64_MIN : wall_ns - input->start_ns;
}

static bool check_same_boot(const struct merge_input *a, const struct merge_input *b, struct error *err)
{
	if (share_fact(a, b, "boot_id"))
		return true;
	if (differ_in_fact(a, b, "host"))
		return fail(err,
		            "%s is from the machine %.64s and %s from %.64s: only traces of one machine can be merged",
		            a->name, merge_fact(a, "host"), b->name, merge_fact(b, "host"));
	// Without ids, the time of the boot has to do, although the wall clock may have been set since.
	int64_t first_ns = boot_time_ns(a), second_ns = boot_time_ns(b);
	if (differ_in_fact(a, b, "boot_id") ||
	    (first_ns != INT64_MIN && second_ns != INT64_MIN && llabs(first_ns - second_ns) > 5 * NS_PER_S))
		return fail(err,
		            "%s and %s are from different boots, and so share no clock or processes: open them apart",
		            a->name, b->name);
	return true;
}

static void join_recording(struct merger *merger, struct merge_input *input)
{
	struct merge_input *first = merger->inputs.items;
	while (first < input && !share_fact(first, input, "recording"))
		first++;
	input->recording = first;
	const char *scope = merge_fact(input, "scope");
	first->is_whole_machine = scope && (!strcmp(scope, "machine") || !strcmp(scope, "PID namespace"));
	first->seconds += (double)(input->end_ns - input->start_ns + 1) / NS_PER_S;
	VEC_FOR(chunk, &input->trace->chunks)
		if (chunk->type->affects)
			first->bytes[__builtin_ctz(chunk->type->affects)] += chunk->payload_bytes;
}

// A source may have had nothing to say during one of the inputs.
static void share_recorded(struct merger *merger, struct merge_input *input)
{
	VEC_FOR(other, &merger->inputs)
		if (other->recording == input->recording || share_fact(other, input, "sources"))
			input->recorded |= other->recorded;
}

static int compare_inputs(const void *left, const void *right)
{
	const struct merge_input *a = left, *b = right;
	return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns) : COMPARE(b->end_ns, a->end_ns);
}

bool merge_add_inputs(struct merger *merger, const struct merge_source *sources, size_t count, struct error *err)
{
	for (const struct merge_source *source = sources; source < sources + count; source++) {
		// Its recorder was killed as it began the file.
		if (!source->trace->chunks.count)
			continue;
		vec_push(&merger->inputs, (struct merge_input){source->trace, source->name});
		struct merge_input *input = &merger->inputs.items[merger->inputs.count - 1];
		if (!describe(input, count == 1, err))
			return fail_while(err, "reading %s", source->name);
		if (!check_same_boot(merger->inputs.items, input, err))
			return false;
	}
	if (!merger->inputs.count)
		return fail(err, "there is nothing to merge: no input holds any event");
	vec_sort(&merger->inputs, compare_inputs);
	VEC_FOR(input, &merger->inputs) {
		join_recording(merger, input);
		merger->to_ns = MAX(merger->to_ns, input->end_ns);
	}
	const struct merge_options *options = merger->options;
	merger->from_ns = MIN(MAX(options->from_ns, merger->inputs.items->start_ns), merger->to_ns);
	if (options->to_ns)
		merger->to_ns = MAX(MIN(merger->to_ns, options->to_ns), merger->from_ns);
	VEC_FOR(input, &merger->inputs) {
		share_recorded(merger, input);
		input->end_ns = MIN(input->end_ns, merger->to_ns);
	}
	return true;
}

static void write_union(struct merger *merger, const char *name)
{
	SCOPED(strings) struct strings seen = {0};
	SCOPED(buffer) struct buffer list = {0};
	bool is_stated = false;
	VEC_FOR(input, &merger->inputs) {
		const char *item = merge_fact(input, name);
		is_stated |= item != NULL;
		for (size_t length; item && *item && strcmp(item, "none") != 0;
		     item += length + (item[length] == ',')) {
			length = strcspn(item, ",");
			if (strings_find(&seen, item, length))
				continue;
			strings_intern(&seen, item, length);
			buffer_printf(&list, "%s%.*s", list.count ? "," : "", (int)length, item);
		}
	}
	if (is_stated)
		trace_writer_fact(merger->writer, name, list.count ? buffer_text(&list) : "none");
}

static const char *joint_scope(const struct merger *merger)
{
	const char *scope = merge_fact(merger->inputs.items, "scope");
	VEC_FOR(input, &merger->inputs) {
		if (input->recording->is_whole_machine)
			return merge_fact(input, "scope");
		if (differ_in_fact(merger->inputs.items, input, "scope") ||
		    differ_in_fact(merger->inputs.items, input, "command_pid"))
			scope = "chosen processes";
	}
	return scope;
}

// Those that are joined, and tallies that do not hold for a part of a recording.
static bool is_passed_on(const char *name)
{
	static const char *const names[] = {
	        FACT_START_TIME,
	        FACT_START_SINCE_BOOT,
	        "recording",
	        "sources",
	        "stacks",
	        "scope",
	        "unreported_switches",
	        "binaries_parsed",
	        "stacks_verified",
	        "stacks_copied",
	        "kernel_stacks_walked",
	        "recorder_total_cpu_ns",
	};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (!strcmp(name, names[i]))
			return false;
	return true;
}

void merge_write_facts(struct merger *merger)
{
	SCOPED(strings) struct strings written = {0};
	const struct merge_input *first = merger->inputs.items, *clock = first;
	bool is_one_recording = true;
	VEC_FOR(input, &merger->inputs) {
		is_one_recording &= input->recording == first;
		clock = input->start_ns <= merger->from_ns ? input : clock;
		VEC_FOR(fact, &input->facts) {
			size_t known = written.all.count;
			if (is_passed_on(fact->name) &&
			    strings_intern(&written, fact->name, strlen(fact->name)) > known)
				trace_writer_fact(merger->writer, fact->name, merge_fact(input, fact->name));
		}
	}
	if (joint_scope(merger))
		trace_writer_fact(merger->writer, "scope", joint_scope(merger));
	if (is_one_recording && merge_fact(first, "recording"))
		trace_writer_fact(merger->writer, "recording", merge_fact(first, "recording"));
	write_union(merger, "sources");
	write_union(merger, "stacks");
	int64_t boot_ns = boot_time_ns(clock);
	if (merge_fact(first, FACT_START_SINCE_BOOT))
		start_time_write(merger->writer, merger->from_ns,
		                 boot_ns == INT64_MIN ? -1 : boot_ns + merger->from_ns);
}

void merge_input_cleanup(struct merge_input *input)
{
	vec_free(&input->facts);
	vec_free(&input->holes);
	arena_cleanup(&input->arena);
}

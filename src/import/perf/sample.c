#include "import/perf/sample.h"

// Newer than some systems' headers.
#define FORMAT_LOST (1U << 4)
#define BRANCH_COUNTERS (1U << 19)

static struct cursor take_words(struct cursor *in, uint64_t count, unsigned words_each)
{
	return cursor_split(in, MIN(count, UINT32_MAX) * words_each * sizeof(uint64_t));
}

static uint64_t word_if(struct cursor *in, uint64_t is_present, uint64_t otherwise)
{
	return is_present ? cursor_u64(in) : otherwise;
}

static int32_t plausible_cpu(uint64_t word)
{
	return (uint32_t)word < MOST_CPUS ? (int32_t)word : -1;
}

// All events have their id in the same place, counting from a sample's start or from another record's end.
static struct perf_event *event_of(const struct perf_file *file, struct cursor body, bool is_sample)
{
	struct perf_event *first = file->events.items;
	if (file->events.count < 2)
		return first;
	uint64_t type = first->attr.sample_type;
	if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return first;
	uint64_t between = type & PERF_SAMPLE_IDENTIFIER ? 0
	                   : is_sample ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR
	                               : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	size_t skipped = sizeof(uint64_t) * __builtin_popcountll(type & between);
	cursor_take(&body, is_sample ? skipped : body.left - skipped - sizeof(uint64_t));
	uint64_t id = cursor_u64(&body);
	struct perf_event *event = perf_event_by_id(file, id);
	return event || (id && is_sample) ? event : first;
}

static void skip_counts(struct cursor *in, uint64_t format)
{
	uint64_t count = word_if(in, format & PERF_FORMAT_GROUP, 1);
	take_words(in, __builtin_popcountll(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)),
	           1);
	take_words(in, count, 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | FORMAT_LOST)));
}

static struct cursor take_branches(struct cursor *in, uint64_t type)
{
	uint64_t count = cursor_u64(in);
	word_if(in, type & PERF_SAMPLE_BRANCH_HW_INDEX, 0);
	struct cursor branches = take_words(in, count, sizeof(struct perf_branch_entry) / sizeof(uint64_t));
	take_words(in, type & BRANCH_COUNTERS ? count : 0, 1);
	return branches;
}

// The fields that come after the user's stack have no place in a trace.
bool perf_read_sample(const struct perf_file *file, struct cursor in, struct perf_sample *sample)
{
	struct perf_event *event = event_of(file, in, true);
	if (!event)
		return false;
	const struct perf_event_attr *attr = &event->attr;
	uint64_t type = attr->sample_type;
	word_if(&in, type & PERF_SAMPLE_IDENTIFIER, 0);
	sample->ip = word_if(&in, type & PERF_SAMPLE_IP, 0);
	uint64_t ids = word_if(&in, type & PERF_SAMPLE_TID, UINT64_MAX),
	         time_ns = word_if(&in, type & PERF_SAMPLE_TIME, 0);
	sample->address = word_if(&in, type & PERF_SAMPLE_ADDR, 0);
	word_if(&in, type & PERF_SAMPLE_ID, 0);
	word_if(&in, type & PERF_SAMPLE_STREAM_ID, 0);
	int32_t cpu = plausible_cpu(word_if(&in, type & PERF_SAMPLE_CPU, UINT64_MAX));
	sample->stamp = (struct perf_stamp){event, (int32_t)ids, (int32_t)(ids >> 32), cpu, time_ns};
	sample->period = word_if(&in, type & PERF_SAMPLE_PERIOD, attr->freq ? 1 : attr->sample_period);
	if (type & PERF_SAMPLE_READ)
		skip_counts(&in, attr->read_format);
	sample->chain = take_words(&in, word_if(&in, type & PERF_SAMPLE_CALLCHAIN, 0), 1);
	sample->raw = cursor_split(&in, type & PERF_SAMPLE_RAW ? cursor_u32(&in) : 0);
	sample->branches =
	        type & PERF_SAMPLE_BRANCH_STACK ? take_branches(&in, attr->branch_sample_type) : (struct cursor){0};
	sample->abi = word_if(&in, type & PERF_SAMPLE_REGS_USER, 0);
	sample->registers = take_words(&in, sample->abi ? __builtin_popcountll(attr->sample_regs_user) : 0, 1);
	sample->stack = cursor_split(&in, word_if(&in, type & PERF_SAMPLE_STACK_USER, 0));
	uint64_t filled_bytes = word_if(&in, sample->stack.left, 0);
	sample->stack.left = MIN(sample->stack.left, filled_bytes);
	return !in.failed;
}

struct perf_stamp perf_read_stamp(const struct perf_file *file, struct cursor body)
{
	struct perf_event *event = event_of(file, body, false);
	uint64_t type = event && event->attr.sample_id_all ? event->attr.sample_type : 0;
	type &= PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
	        PERF_SAMPLE_IDENTIFIER;
	cursor_take(&body, body.left - sizeof(uint64_t) * __builtin_popcountll(type));
	type = body.failed ? 0 : type;
	uint64_t ids = word_if(&body, type & PERF_SAMPLE_TID, UINT64_MAX);
	uint64_t time_ns = word_if(&body, type & PERF_SAMPLE_TIME, 0);
	word_if(&body, type & PERF_SAMPLE_ID, 0);
	word_if(&body, type & PERF_SAMPLE_STREAM_ID, 0);
	return (struct perf_stamp){event, (int32_t)ids, (int32_t)(ids >> 32),
	                           plausible_cpu(word_if(&body, type & PERF_SAMPLE_CPU, UINT64_MAX)), time_ns};
}

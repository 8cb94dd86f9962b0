// pprof's profile.proto. A repeated field may be spread through a message, so each string, function, mapping and
// location is written when it is first needed.
#include "model/frames.h"
#include "report/export/formats.h"
#include "report/export/profile.h"
#include "report/facts.h"
#include "trace/start_time.h"

// clang-format off
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION, PROFILE_STRING,
       PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_PERIOD, PROFILE_COMMENT, PROFILE_DEFAULT_TYPE };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES,
       MAPPING_HAS_LINES, MAPPING_HAS_INLINES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };
enum { WIRE_NUMBER = 0, WIRE_BYTES = 2 };
// clang-format on

struct pprof {
	struct model *model;
	struct buffer *out;
	struct strings strings;
	struct idmap functions, mappings, locations;
	// By thread: where its labels lie in `labels`, once they have been made.
	VEC(struct made_labels {
		size_t start, end;
		bool is_made;
	}) threads;
	struct buffer labels;
	struct buffer sample, list; // scratch
};

static void add_number(struct buffer *out, unsigned field, uint64_t value)
{
	if (!value)
		return;
	buffer_add_uleb(out, field << 3 | WIRE_NUMBER);
	buffer_add_uleb(out, value);
}

// Leaves `part` empty.
static void add_part(struct buffer *out, unsigned field, struct buffer *part)
{
	buffer_add_uleb(out, field << 3 | WIRE_BYTES);
	buffer_add_uleb(out, part->count);
	buffer_add(out, part->items, EXCHANGE(part->count, 0));
}

// A value type (name, unit), a label (key, text) and a line (function, number) are each fields 1 and 2.
static void add_pair(struct buffer *out, unsigned field, uint64_t first, uint64_t second)
{
	SCOPED(buffer) struct buffer pair = {0};
	add_number(&pair, 1, first);
	add_number(&pair, 2, second);
	add_part(out, field, &pair);
}

static uint32_t string_id(struct pprof *pprof, const char *text)
{
	size_t known = pprof->strings.all.count;
	uint32_t id = text && *text ? strings_intern(&pprof->strings, text, strlen(text)) : 0;
	if (id > known) {
		SCOPED(buffer) struct buffer escaped = {0};
		text_escape(&escaped, string_of(text), SYNTAX_TERMINAL);
		add_part(pprof->out, PROFILE_STRING, &escaped);
	}
	return id;
}

static uint32_t text_id(struct pprof *pprof, uint32_t model_id)
{
	return string_id(pprof, model_text(pprof->model, model_id).text);
}

// Gives the next id to a key that has none, and says so.
static bool is_new(struct idmap *ids, uint64_t key, uint32_t *id_out)
{
	uint32_t *id = idmap_slot(ids, key);
	bool was_absent = !*id;
	*id_out = *id = was_absent ? ids->count : *id;
	return was_absent;
}

static uint32_t function_id(struct pprof *pprof, struct frame_call call)
{
	uint32_t id, name = pprof->model->stacks->functions.items[call.function].name;
	if (is_new(&pprof->functions, idmap_pair(call.function, call.file), &id)) {
		SCOPED(buffer) struct buffer function = {0};
		add_number(&function, FUNCTION_ID, id);
		add_number(&function, FUNCTION_NAME, name ? text_id(pprof, name) : string_id(pprof, "[no stack]"));
		add_number(&function, FUNCTION_FILE, text_id(pprof, call.file));
		add_part(pprof->out, PROFILE_FUNCTION, &function);
	}
	return id;
}

// Addresses are as linked, which pprof understands of a mapping that covers all memory.
static uint32_t mapping_id(struct pprof *pprof, uint32_t binary_id)
{
	const struct binary *binary = model_binary(pprof->model, binary_id);
	uint32_t id;
	if (!is_new(&pprof->mappings, binary_id, &id))
		return id;
	const char *file = model_text(pprof->model, binary->path ? binary->path : binary->name).text;
	SCOPED(mem)
	char *bracketed = binary->kind == CODE_KERNEL && file && !binary->path ? mem_printf("[%s]", file) : NULL;
	SCOPED(buffer) struct buffer mapping = {0};
	add_number(&mapping, MAPPING_ID, id);
	add_number(&mapping, MAPPING_LIMIT, UINT64_MAX);
	add_number(&mapping, MAPPING_FILE, string_id(pprof, bracketed ? bracketed : file));
	add_number(&mapping, MAPPING_BUILD_ID, text_id(pprof, binary->build_id));
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
		add_number(&mapping, field, true);
	add_part(pprof->out, PROFILE_MAPPING, &mapping);
	return id;
}

// That of the innermost frame of a stack. No stack and a stack's missing part have one too.
static uint32_t location_id(struct pprof *pprof, uint32_t stack)
{
	const struct stacks *stacks = pprof->model->stacks;
	uint32_t id, frame_id = stacks->all.items[stack].frame;
	bool is_real = stack > STACK_INCOMPLETE;
	if (!is_new(&pprof->locations, idmap_pair(is_real, is_real ? frame_id : stack), &id))
		return id;
	const struct frame *frame = &stacks->frames.items[frame_id];
	SCOPED(buffer) struct buffer location = {0};
	add_number(&location, LOCATION_ID, id);
	add_number(&location, LOCATION_MAPPING, mapping_id(pprof, frame->binary));
	add_number(&location, LOCATION_ADDRESS, frame->address);
	for (uint32_t i = frame->call_count; i--;) {
		struct frame_call call = is_real ? stacks->calls.items[frame->calls + i]
		                                 : (struct frame_call){stack ? FUNCTION_INCOMPLETE : 0};
		add_pair(&location, LOCATION_LINE, function_id(pprof, call), call.line);
	}
	add_part(pprof->out, PROFILE_LOCATION, &location);
	return id;
}

static void add_label(struct pprof *pprof, const char *key, uint32_t text)
{
	if (text)
		add_pair(&pprof->labels, SAMPLE_LABEL, string_id(pprof, key), text);
}

// As text, since pprof would take a number for a quantity.
static uint32_t number_id(struct pprof *pprof, int32_t number)
{
	SCOPED(mem) char *text = number >= 0 ? mem_printf("%d", number) : NULL;
	return string_id(pprof, text);
}

static void add_labels(struct pprof *pprof, uint32_t thread_id)
{
	vec_extend_to(&pprof->threads, thread_id + 1);
	struct made_labels *made = &pprof->threads.items[thread_id];
	if (!EXCHANGE(made->is_made, true)) {
		const struct thread *thread = model_thread(pprof->model, thread_id);
		const struct process *process = model_process(pprof->model, thread->process);
		made->start = pprof->labels.count;
		add_label(pprof, "process", text_id(pprof, process->name));
		add_label(pprof, "pid", number_id(pprof, process->pid));
		add_label(pprof, "thread", text_id(pprof, thread->name));
		add_label(pprof, "tid", number_id(pprof, thread->tid));
		made->end = pprof->labels.count;
	}
	if (made->end > made->start)
		buffer_add(&pprof->sample, pprof->labels.items + made->start, made->end - made->start);
}

struct value_types {
	size_t count;
	struct {
		const char *name, *unit;
		size_t offset; // in a weighed_stack
	} items[4];
	const char *shown;
};

#define AT(member) offsetof(struct weighed_stack, member)

// Memory has the four values of Go's own heap profiles.
static struct value_types choose_types(const struct request *request, const struct stack_measure *measure)
{
	static const char *const names[][2] = {{"samples", "cpu"}, {"waits", "delay"}, {"spans", "self"}, {"events"}};
	if (measure->subject >= OF_HEAP && !request->by)
		return (struct value_types){4,
		                            {{"alloc_objects", "count", AT(count)},
		                             {"alloc_space", "bytes", AT(weight)},
		                             {"inuse_objects", "count", AT(live_count)},
		                             {"inuse_space", "bytes", AT(live_bytes)}},
		                            "alloc_space"};
	const char *counted = measure->subject < OF_HEAP ? names[measure->subject][0] : "objects";
	const char *weighed = measure->subject < OF_HEAP ? names[measure->subject][1] : "space";
	if (!strcmp(measure->unit, "count"))
		return (struct value_types){1, {{counted, "count", AT(weight)}}, counted};
	return (struct value_types){2, {{counted, "count", AT(count)}, {weighed, measure->unit, AT(weight)}}, weighed};
}

static void add_sample(struct pprof *pprof, const struct weighed_stack *weighed, const struct value_types *types)
{
	const struct model *model = pprof->model;
	uint32_t stack = model->stacks->all.items[weighed->stack].path ? weighed->stack : 0;
	do
		buffer_add_uleb(&pprof->list, location_id(pprof, stack));
	while ((stack = model->stacks->all.items[stack].parent));
	add_part(&pprof->sample, SAMPLE_LOCATIONS, &pprof->list);
	for (size_t i = 0; i < types->count; i++)
		buffer_add_uleb(&pprof->list, *(const int64_t *)((const char *)weighed + types->items[i].offset));
	add_part(&pprof->sample, SAMPLE_VALUES, &pprof->list);
	add_labels(pprof, weighed->thread);
	add_part(pprof->out, PROFILE_SAMPLE, &pprof->sample);
}

static void add_header(struct pprof *pprof, const struct request *request, const struct facts *facts,
                       const struct value_types *types)
{
	add_part(pprof->out, PROFILE_STRING, &(struct buffer){0});
	uint32_t name = 0, unit = 0;
	for (size_t i = 0; i < types->count; i++) {
		name = string_id(pprof, types->items[i].name);
		unit = string_id(pprof, types->items[i].unit);
		add_pair(pprof->out, PROFILE_SAMPLE_TYPE, name, unit);
	}
	// Profiles without this cannot be compared or added up.
	add_pair(pprof->out, PROFILE_PERIOD_TYPE, name, unit);
	int64_t hz = strcmp(types->shown, "cpu") != 0 ? 0 : facts_integer(facts, "sample_hz");
	add_number(pprof->out, PROFILE_PERIOD, hz > 0 ? NS_PER_S / hz : 1);
	add_number(pprof->out, PROFILE_DEFAULT_TYPE, string_id(pprof, types->shown));
	int64_t start_ns = start_time_parse_wall(facts_text(facts, FACT_START_TIME));
	add_number(pprof->out, PROFILE_TIME, start_ns < 0 ? 0 : (uint64_t)start_ns + request->range.from_ns);
	add_number(pprof->out, PROFILE_DURATION, request_duration_ns(request));
	add_number(pprof->out, PROFILE_COMMENT, string_id(pprof, facts_text(facts, "command")));
}

// pprof takes the first mapping for the program. That is the outermost binary of the heaviest stack, libraries aside.
static void add_program_mapping(struct pprof *pprof, const struct stack_profile *profile)
{
	const struct stacks *stacks = pprof->model->stacks;
	const struct weighed_stack *heaviest = profile->stacks.items;
	VEC_FOR(stack, &profile->stacks)
		heaviest = stack->weight > heaviest->weight ? stack : heaviest;
	uint32_t program = 0;
	for (uint32_t at = heaviest->stack; at > STACK_INCOMPLETE; at = stacks->all.items[at].parent) {
		uint32_t id = stacks->frames.items[stacks->all.items[at].frame].binary;
		const struct binary *binary = model_binary(pprof->model, id);
		const char *name = model_text(pprof->model, binary->name).text;
		if (name && binary->kind != CODE_KERNEL && !strstr(name, ".so") && !strcasestr(name, ".dll"))
			program = id;
	}
	mapping_id(pprof, program);
}

static void pprof_cleanup(struct pprof *pprof)
{
	strings_cleanup(&pprof->strings);
	idmap_cleanup(&pprof->functions);
	idmap_cleanup(&pprof->mappings);
	idmap_cleanup(&pprof->locations);
	vec_free(&pprof->threads);
	buffer_cleanup(&pprof->labels);
	buffer_cleanup(&pprof->sample);
	buffer_cleanup(&pprof->list);
}

bool export_pprof(const struct request *request, struct sink *sink, struct error *err)
{
	SCOPED(stack_profile) struct stack_profile profile = {0};
	SCOPED(facts) struct facts facts = {0};
	if (!stack_profile_gather(request, 0, &profile, err) || !facts_load(request->model, &facts, err))
		return false;
	SCOPED(pprof) struct pprof pprof = {request->model, &sink->pending};
	struct value_types types = choose_types(request, &profile.measure);
	add_header(&pprof, request, &facts, &types);
	add_program_mapping(&pprof, &profile);
	VEC_FOR(stack, &profile.stacks) {
		add_sample(&pprof, stack, &types);
		sink_drain(sink);
	}
	return true;
}

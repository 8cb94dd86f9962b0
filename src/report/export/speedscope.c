// speedscope's own format: a sampled profile for each thread, the heaviest first, and the frames that they share.
#include "report/export/formats.h"
#include "report/export/profile.h"
#include "report/facts.h"

enum {
	MOST_IN_ORDER = 200000 // rows; the page takes seconds to load this many
};

struct speedscope {
	const struct model *model;
	struct sink *sink;
	struct idmap numbers;          // by function, plus 1
	VEC(struct frame_call) frames; // each with the first place that was seen of it
	VEC(uint32_t) chain;           // scratch
	int64_t *totals;               // by thread
};

static void chain_call(struct speedscope *speedscope, struct frame_call call)
{
	uint32_t *number = idmap_slot(&speedscope->numbers, call.function);
	if (!*number) {
		vec_push(&speedscope->frames, call);
		*number = speedscope->frames.count;
	}
	vec_push(&speedscope->chain, *number - 1);
}

static void add_stack(struct speedscope *speedscope, uint32_t stack)
{
	const struct stacks *stacks = speedscope->model->stacks;
	for (; stack > STACK_INCOMPLETE && stacks->all.items[stack].path; stack = stacks->all.items[stack].parent) {
		const struct frame *frame = &stacks->frames.items[stacks->all.items[stack].frame];
		for (uint32_t i = frame->call_count; i--;)
			chain_call(speedscope, stacks->calls.items[frame->calls + i]);
	}
	if (stack == STACK_INCOMPLETE || !speedscope->chain.count)
		chain_call(speedscope,
		           (struct frame_call){stacks->paths.items[stacks->all.items[stack].path].function});
	for (const char *before = "["; speedscope->chain.count; before = ",")
		sink_add_integer(speedscope->sink, before, speedscope->chain.items[--speedscope->chain.count]);
	buffer_add_char(&speedscope->sink->pending, ']');
}

static void name_thread(const struct model *model, uint32_t id, const char *otherwise, struct buffer *out)
{
	const struct thread *thread = model_thread(model, id);
	const struct process *process = model_process(model, thread->process);
	if (thread->tid < 0) {
		buffer_add_text(out, otherwise);
		return;
	}
	buffer_printf(out, "%s (%d)", process->name ? model_text(model, process->name).text : "process", process->pid);
	if (thread->tid != process->pid)
		buffer_printf(out, ", %s (%d)", thread->name ? model_text(model, thread->name).text : "thread",
		              thread->tid);
}

static void add_profile(struct speedscope *speedscope, const struct stack_profile *profile, const uint32_t *first,
                        const uint32_t *end)
{
	struct sink *sink = speedscope->sink;
	const struct weighed_stack *all = profile->stacks.items;
	const char *unit = profile->measure.unit;
	SCOPED(buffer) struct buffer name = {0};
	name_thread(speedscope->model, all[*first].thread, profile->measure.title, &name);
	sink_add_text(sink, "\n{\"type\":\"sampled\",\"name\":", string_in(&name));
	sink_add_text(sink, ",\"unit\":", string_of(strcmp(unit, "count") != 0 ? unit : "none"));
	sink_add_integer(sink, ",\"startValue\":0,\"endValue\":", speedscope->totals[all[*first].thread]);
	for (const uint32_t *at = first; at < end; at++) {
		buffer_add_text(&sink->pending, at == first ? ",\"samples\":[" : ",");
		add_stack(speedscope, all[*at].stack);
		sink_drain(sink);
	}
	for (const uint32_t *at = first; at < end; at++) {
		sink_add_integer(sink, at == first ? "],\"weights\":[" : ",", all[*at].weight);
		sink_drain(sink);
	}
	buffer_add_text(&sink->pending, "]}");
}

// The page colours by file, so a function without one has its module there.
static void add_frames(const struct speedscope *speedscope)
{
	const struct model *model = speedscope->model;
	struct sink *sink = speedscope->sink;
	VEC_FOR(call, &speedscope->frames) {
		const struct function *function = &model->stacks->functions.items[call->function];
		sink_add_text(sink, call == speedscope->frames.items ? "\n{\"name\":" : ",\n{\"name\":",
		              function->name ? model_text(model, function->name) : string_of("[no stack]"));
		if (call->file || function->module)
			sink_add_text(sink,
			              ",\"file\":", model_text(model, call->file ? call->file : function->module));
		buffer_add_char(&sink->pending, '}');
		sink_drain(sink);
	}
}

struct ordering {
	const struct weighed_stack *stacks;
	const int64_t *totals;
};

static int compare_places(const void *left, const void *right, void *context)
{
	const struct ordering *ordering = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	uint32_t first = ordering->stacks[a].thread, second = ordering->stacks[b].thread;
	if (ordering->totals[first] != ordering->totals[second])
		return COMPARE(ordering->totals[second], ordering->totals[first]);
	return first != second ? COMPARE(first, second) : COMPARE(a, b);
}

static void add_profiles(struct speedscope *speedscope, const struct stack_profile *profile)
{
	const struct weighed_stack *all = profile->stacks.items;
	size_t count = profile->stacks.count;
	SCOPED(mem) uint32_t *places = mem_zarray(count, sizeof(*places));
	for (uint32_t i = 0; i < count; i++) {
		int64_t *total = &speedscope->totals[all[i].thread];
		*total += MIN(all[i].weight, INT64_MAX - *total);
		places[i] = i;
	}
	qsort_r(places, count, sizeof(*places), compare_places, &(struct ordering){all, speedscope->totals});
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && all[places[end]].thread == all[places[first]].thread)
			end++;
		buffer_add(&speedscope->sink->pending, ",", first > 0);
		add_profile(speedscope, profile, places + first, places + end);
	}
}

static void speedscope_cleanup(struct speedscope *speedscope)
{
	idmap_cleanup(&speedscope->numbers);
	vec_free(&speedscope->frames);
	vec_free(&speedscope->chain);
	free(speedscope->totals);
}

bool export_speedscope(const struct request *request, struct sink *sink, struct error *err)
{
	SCOPED(stack_profile) struct stack_profile profile = {0};
	SCOPED(facts) struct facts facts = {0};
	if (!stack_profile_gather(request, MOST_IN_ORDER, &profile, err) || !facts_load(request->model, &facts, err))
		return false;
	SCOPED(speedscope)
	struct speedscope speedscope = {request->model, sink,
	                                .totals = mem_zarray(request->model->threads.count, sizeof(int64_t))};
	const char *command = facts_text(&facts, "command");
	sink_add_text(sink,
	              "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
	              "\"exporter\":\"wholetrace@" WHOLETRACE_VERSION "\",\"activeProfileIndex\":0,\"name\":",
	              string_of(command ? command : profile.measure.title));
	buffer_add_text(&sink->pending, ",\"profiles\":[");
	add_profiles(&speedscope, &profile);
	buffer_add_text(&sink->pending, "],\"shared\":{\"frames\":[");
	add_frames(&speedscope);
	buffer_add_text(&sink->pending, "]}}\n");
	return true;
}

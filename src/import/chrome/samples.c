// Sampled profiles: V8's `Profile` and `ProfileChunk` events, and samples that refer to the file's `stackFrames`.
#include <stdio.h>

#include "base/text.h"
#include "import/chrome/chrome.h"
#include "trace/unknown_cpu.h"

#define FARTHEST_NS (1LL << 60)

// Profile 0 is `stackFrames`.
static uint32_t node_of(struct chrome *chrome, uint32_t profile, const char *id)
{
	if (!id)
		return 0;
	char scope[16];
	snprintf(scope, sizeof(scope), "%u", profile);
	uint32_t node = CHROME_KEY(chrome, &chrome->node_keys, scope, id);
	vec_extend_to(&chrome->nodes, node + 1);
	return node;
}

static void name_node(struct chrome *chrome, uint32_t node, const char *name, const char *file, uint32_t line)
{
	name = name && *name ? name : "(anonymous)";
	chrome->nodes.items[node].is_idle = !strcmp(name, "(idle)");
	if (strcmp(name, "(root)") != 0 && strcmp(name, "[root]") != 0)
		chrome->nodes.items[node].frame =
		        named_frame(&chrome->frames, string_of(name), file && *file ? file : NULL, line);
}

void chrome_add_frame(struct chrome *chrome, const struct chrome_record *record)
{
	uint32_t node = node_of(chrome, 0, record->id), parent = node_of(chrome, 0, record->parent);
	chrome->nodes.items[node].parent = parent;
	name_node(chrome, node, record->name, NULL, 0);
}

static size_t length_of(yajl_val array)
{
	return YAJL_IS_ARRAY(array) ? array->u.array.len : 0;
}

static const char *element(yajl_val array, size_t index)
{
	return index < length_of(array) ? json_text(array->u.array.values[index]) : NULL;
}

uint32_t chrome_node_of(struct chrome *chrome, const struct chrome_record *record)
{
	if (!record->stack || *record->stack != '[')
		return node_of(chrome, 0, record->sf);
	SCOPED(json) yajl_val names = yajl_tree_parse(record->stack, NULL, 0);
	uint32_t node = 0;
	for (size_t i = 0; i < length_of(names); i++) {
		// The keys of these have a third part, so that they are like no other.
		char scope[16];
		snprintf(scope, sizeof(scope), "%u", node);
		uint32_t parent =
		        EXCHANGE(node, CHROME_KEY(chrome, &chrome->node_keys, scope, element(names, i), NULL));
		vec_extend_to(&chrome->nodes, node + 1);
		chrome->nodes.items[node].parent = parent;
		name_node(chrome, node, element(names, i), NULL, 0);
	}
	return node;
}

// A node is marked on the way up, so a cycle ends as a root.
uint32_t chrome_stack(struct chrome *chrome, uint32_t node)
{
	SCOPED(vec) VEC(struct chrome_node *) path = {0};
	for (; node && !EXCHANGE(chrome->nodes.items[node].is_resolved, true); node = chrome->nodes.items[node].parent)
		vec_push(&path, &chrome->nodes.items[node]);
	uint32_t stack = node ? chrome->nodes.items[node].stack : 0;
	while (path.count) {
		struct chrome_node *inner = path.items[--path.count];
		stack = inner->stack =
		        inner->frame ? stack_tree_push(&chrome->import->tree, stack, inner->frame) : stack;
	}
	return stack;
}

void chrome_add_sample(struct chrome *chrome, const struct chrome_record *record, int64_t time_ns)
{
	vec_push(&chrome->samples,
	         (struct chrome_sample){time_ns, 0, chrome_thread(chrome, record), chrome_node_of(chrome, record)});
}

static void add_node(struct chrome *chrome, uint32_t profile, yajl_val json)
{
	uint32_t node = node_of(chrome, profile, json_text(json_member(json, "id")));
	uint32_t parent = node_of(chrome, profile, json_text(json_member(json, "parent")));
	if (!node)
		return;
	if (parent)
		chrome->nodes.items[node].parent = parent;
	yajl_val children = json_member(json, "children"), frame = json_member(json, "callFrame");
	for (size_t i = 0; i < length_of(children); i++) {
		uint32_t child = node_of(chrome, profile, element(children, i));
		chrome->nodes.items[child].parent = node;
	}
	const char *line = json_text(json_member(frame, "lineNumber")); // from 0
	name_node(chrome, node, json_text(json_member(frame, "functionName")), json_text(json_member(frame, "url")),
	          line ? (uint32_t)strtol(line, NULL, 10) + 1 : 0);
}

// A chunk comes from the profiler's thread. The sampled one is that of the event that has the start.
void chrome_add_profile(struct chrome *chrome, const struct chrome_record *record, int64_t time_ns)
{
	SCOPED(json) yajl_val args = chrome_args(record);
	yajl_val data = json_member(args, "data"), body = json_member(data, "cpuProfile");
	yajl_val head = json_member(body, "startTime") ? body : data;
	uint32_t id = CHROME_KEY(chrome, &chrome->profile_keys, record->pid, record->id, record->id2,
	                         head == body ? record->ts : NULL);
	vec_extend_to(&chrome->profiles, id + 1);
	struct chrome_profile *profile = &chrome->profiles.items[id];
	bool has_start = chrome_parse_time(json_text(json_member(head, "startTime")), &time_ns);
	if (has_start || !profile->thread) {
		profile->thread = chrome_thread(chrome, record);
		profile->start_ns = time_ns;
	}
	yajl_val nodes = json_member(body, "nodes"), samples = json_member(body, "samples");
	yajl_val deltas = json_member(head, "timeDeltas"), weights = json_member(data, "weights");
	for (size_t i = 0; i < length_of(nodes); i++)
		add_node(chrome, id, nodes->u.array.values[i]);
	for (size_t i = 0; i < length_of(samples); i++) {
		int64_t delta_ns = 0, weight_ns = 0;
		chrome_parse_time(element(deltas, i), &delta_ns);
		chrome_parse_time(element(weights, i), &weight_ns);
		profile->elapsed_ns = MAX(MIN(profile->elapsed_ns + delta_ns, FARTHEST_NS), -FARTHEST_NS);
		vec_push(&chrome->samples, (struct chrome_sample){profile->elapsed_ns, MAX(weight_ns, 0), 0,
		                                                  node_of(chrome, id, element(samples, i)), id});
	}
}

static int compare_samples(const void *left, const void *right)
{
	const struct chrome_sample *a = left, *b = right;
	if (a->profile != b->profile)
		return COMPARE(a->profile, b->profile);
	return a->thread != b->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->time_ns, b->time_ns);
}

// The time from a sample to the next of its profile and thread; -1 if there is none.
static int64_t gap_after(const struct chrome *chrome, size_t index)
{
	if (index >= chrome->samples.count - 1)
		return -1;
	const struct chrome_sample *sample = &chrome->samples.items[index], *next = sample + 1;
	return sample->profile == next->profile && sample->thread == next->thread ? next->time_ns - sample->time_ns
	                                                                          : -1;
}

void chrome_finish_samples(struct chrome *chrome)
{
	vec_sort(&chrome->samples, compare_samples);
	for (size_t i = 0; i < chrome->samples.count; i++) {
		struct chrome_sample sample = chrome->samples.items[i];
		if (sample.node && chrome->nodes.items[sample.node].is_idle)
			continue;
		if (!sample.weight_ns)
			sample.weight_ns =
			        gap_after(chrome, i) >= 0 || !i ? gap_after(chrome, i) : gap_after(chrome, i - 1);
		if (sample.profile) {
			sample.time_ns += chrome->profiles.items[sample.profile].start_ns;
			sample.thread = chrome->profiles.items[sample.profile].thread;
		}
		BACKLOG_ADD(&chrome->backlog, sample, .time_ns = sample.time_ns, .cpu = UNKNOWN_CPU,
		            .thread = sample.thread, .weight_ns = MIN(MAX(sample.weight_ns, 0), UINT32_MAX),
		            .stack = chrome_stack(chrome, sample.node));
	}
}

#include "cli/compat/exporter_config.h"

#include <strings.h>
#include <yajl/yajl_tree.h>

#include "base/encoding.h"
#include "base/file.h"

enum {
	LARGEST_CONFIG_BYTES = 1 << 20,
	MOST_BRACKETS = 10000 // which bounds the depth that yajl recurses to
};

static void json_cleanup(yajl_val *value)
{
	yajl_tree_free(*value);
}

static yajl_val member(yajl_val object, const char *name)
{
	for (size_t i = 0; YAJL_IS_OBJECT(object) && i < object->u.object.len; i++)
		if (!strcasecmp(object->u.object.keys[i], name))
			return object->u.object.values[i];
	return NULL;
}

// NULL after the last.
static yajl_val item(yajl_val array, size_t index)
{
	return YAJL_IS_ARRAY(array) && index < array->u.array.len ? array->u.array.values[index] : NULL;
}

static const char *text_of(yajl_val object, const char *name, struct arena *arena)
{
	yajl_val value = member(object, name);
	const char *text = YAJL_IS_NUMBER(value) ? value->u.number.r : YAJL_GET_STRING(value);
	return text ? arena_text(arena, text, strlen(text)) : NULL;
}

static const char *find_trace(yajl_val root, const char *key, struct arena *arena)
{
	yajl_val pair;
	for (size_t i = 0; (pair = item(member(root, "TraceNames"), i)); i++) {
		const char *candidate = YAJL_GET_STRING(member(pair, "Key"));
		if (candidate && !strcasecmp(candidate, key))
			return text_of(pair, "Value", arena);
	}
	return NULL;
}

static bool add_jobs(yajl_val root, yajl_val profile, struct arena *arena, struct export_jobs *jobs, struct error *err)
{
	yajl_val trace;
	for (size_t i = 0; (trace = item(member(profile, "Traces"), i)); i++) {
		yajl_val range = member(trace, "TimeRange");
		struct export_job job = {NULL,
		                         text_of(profile, "Name", arena),
		                         {text_of(range, "Start", arena), text_of(range, "End", arena)},
		                         text_of(trace, "Name", arena)};
		if (!job.profile || !job.key || !job.range[0] != !job.range[1])
			return fail_usage(err,
			                  "each profile and trace needs a Name, and each TimeRange a Start and an End");
		if (!(job.trace = find_trace(root, job.key, arena)))
			return fail_usage(err, "TraceNames has no Key '%.100s' with a Value", job.key);
		vec_push(jobs, job);
	}
	return true;
}

bool exporter_config_parse(const void *bytes, size_t size, struct arena *arena, struct export_jobs *jobs,
                           struct error *err)
{
	SCOPED(buffer) struct buffer text = {0};
	if (!encoding_to_utf8(bytes, size, &text, err))
		return false;
	size_t bracket_count = 0;
	for (const char *at = buffer_text(&text); (at = strpbrk(at, "[{")); at++)
		if (++bracket_count > MOST_BRACKETS)
			return fail_usage(err, "it has over %d objects and lists", MOST_BRACKETS);
	char cause[200] = "";
	SCOPED(json) yajl_val root = yajl_tree_parse(buffer_text(&text), cause, sizeof(cause));
	if (!root)
		return fail_usage(err, "it is not JSON: %.*s", (int)strcspn(cause, "\n"), cause);
	yajl_val profile;
	for (size_t i = 0; (profile = item(member(root, "Profiles"), i)); i++)
		if (!add_jobs(root, profile, arena, jobs, err))
			return false;
	return jobs->count || fail_usage(err, "it has no Profiles with Traces");
}

bool exporter_config_read(const char *path, struct arena *arena, struct export_jobs *jobs, struct error *err)
{
	SCOPED(buffer) struct buffer bytes = {0};
	if (!file_read_path(path, &bytes, LARGEST_CONFIG_BYTES))
		return errno == EFBIG ? fail_usage(err, "%s is larger than %dM, too much for a configuration", path,
		                                   LARGEST_CONFIG_BYTES >> 20)
		                      : fail_os(err, "reading %s", path);
	return exporter_config_parse(bytes.items, bytes.count, arena, jobs, err) || fail_while(err, "reading %s", path);
}

#include "record/source.h"

#define DECLARE(name) extern const struct source name##_source;
SOURCES(DECLARE, LEAVE_OUT)

#define LIST(name) &name##_source,
const struct source *const sources[] = {SOURCES(LIST, LEAVE_OUT)};

#define SPELL(name) #name,
const char *const source_prefixes[] = {SOURCES(SPELL, LEAVE_OUT)};

bool source_check(const struct source *source, const struct kernel_features *kernel, struct error *err)
{
	for (int id = 0; id < SOURCE_COUNT; id++)
		if (source->needs >> id & 1 && !source_check(sources[id], kernel, err))
			return false;
	SCOPED(mem) char *names = mem_strdup(source->tracepoints ? source->tracepoints : "");
	char *rest;
	for (char *name = strtok_r(names, " ", &rest); name; name = strtok_r(NULL, " ", &rest))
		if (!kernel_has_tracepoint(kernel, name))
			return fail(err, "this kernel was built without the tracepoint %s", name);
	return !source->check || source->check(kernel, err);
}

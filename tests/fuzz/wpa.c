// The same bytes as a query in WPA's language, as a .wpaProfile and as stack tags, each then applied to a trace; and
// as wpaexporter's configuration.
#include <fcntl.h>

#include "cli/compat/exporter_config.h"
#include "report/wpa/export.h"
#include "report/wpa/query.h"
#include "support/trace_text.h"
#include "support/unit.h"

static const char events[] = "process pid=10 name=app origin=existing\n"
                             "thread process=1 tid=10 name=app\n"
                             "sample 1ms cpu=0 thread=2 weight_ns=1ms stack=app!main;libc.so.6!malloc\n"
                             "checkpoint 2ms\n";

static void export(struct model *model, const struct wpa_graph *graph)
{
	SCOPED(fd) int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	SCOPED(output) struct output out = {fd};
	SCOPED(result) struct result *result = NULL;
	struct error err;
	if (wpa_export_run(model, graph, (struct range){0}, &result, &err))
		wpa_export_write(graph, result, (struct range){0}, ',', &out, &err);
}

static void read_as_xml(const char *text, size_t size)
{
	SCOPED(xml) struct xml xml = {0};
	SCOPED(stack_tags) struct stack_tags tags = {0};
	SCOPED(wpa_profile) struct wpa_profile profile = {0};
	struct error err;
	if (!xml_parse("fuzz", text, size, &xml, &err) ||
	    !(stack_tags_add(&tags, &xml, &err) || wpa_profile_read(&profile, &xml, &err)))
		return;
	SCOPED(model) struct model *model = model_from_text(events);
	if (!stack_tags_apply(&tags, model, "samples", &err))
		abort();
	VEC_FOR(graph, &profile.graphs)
		export(model, graph);
}

static void read_as_config(const char *text, size_t size)
{
	SCOPED(arena) struct arena arena = {0};
	SCOPED(vec) struct export_jobs jobs = {0};
	exporter_config_parse(text, size, &arena, &jobs, &(struct error){0});
	VEC_FOR(job, &jobs)
		if (!job->trace || !job->profile || !job->key || !job->range[0] != !job->range[1])
			abort();
}

// Bytes alone would seldom get past the first element.
static const char *const settings[][2] = {
        {"", ""},
        {"{\"TraceNames\":[{\"Key\":\"a\",\"Value\":\"t\"}],\"Profiles\":[{\"Name\":\"p\",\"Traces\":[{\"Name\":\"a\",\"TimeRange\":",
         "}]}]}"},
        {"<Tag><HintTag HintOperator='Callee'><Entrypoint Module='*' Method='", "'/></HintTag></Tag>"},
        {"<WpaProfile><Graph Guid='b855361e-7be0-4bc8-a754-3e8507715ca5'><Preset KeyColumnCount='1' "
         "InitialFilterQuery='[CPU]:",
         "'><Columns><Column Name='Process' IsVisible='1'/><Column Name='Weight' IsVisible='1'/></Columns></Preset>"
         "</Graph></WpaProfile>"},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buffer) struct buffer text = {0};
	SCOPED(buffer) struct buffer sql = {0};
	const char *const *setting = settings[size % COUNT_OF(settings)];
	buffer_add_text(&text, setting[0]);
	buffer_add(&text, data, size);
	wpa_query_to_sql(wpa_tables, buffer_text(&text) + strlen(setting[0]), &sql, &(struct error){0});
	buffer_add_text(&text, setting[1]);
	read_as_xml(buffer_text(&text), text.count);
	read_as_config(buffer_text(&text), text.count);
	return 0;
}

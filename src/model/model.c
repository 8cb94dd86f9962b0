#include "model/model.h"

#include "import/import.h"
#include "model/stacks.h"
#include "model/table.h"
#include "symbols/rename.h"
#include "trace/system.h"

#define LATEST_NS (1LL << 60)

static const struct process blank_process = {.start_ns = MISSING,
                                             .end_ns = MISSING,
                                             .pid = -1,
                                             .parent_pid = -1,
                                             .session_id = -1,
                                             .exit_code = -1,
                                             .signal = -1};
static const struct thread blank_thread = {.start_ns = MISSING, .end_ns = MISSING, .tid = -1};

struct range model_range(const struct model *model, struct range range)
{
	bool open = !range.to_ns || range.to_ns >= model->end_ns;
	return (struct range){MAX(range.from_ns, 0), open ? INT64_MAX : range.to_ns};
}

uint32_t model_intern(struct model *model, const char *text)
{
	return text ? strings_intern(&model->strings, text, strlen(text)) : 0;
}

struct visitor {
	void (*visit)(void *context, const void *event);
	void *context;
};

static bool call_visitor(void *context, const void *event, struct error *err)
{
	(void)err;
	const struct visitor *visitor = context;
	visitor->visit(visitor->context, event);
	return true;
}

bool model_each(const struct model *model, enum event_id id, void (*visit)(void *context, const void *event),
                void *context, struct error *err)
{
	return trace_each(model->trace, id, call_visitor, &(struct visitor){visit, context}, err);
}

// What the visitors below share while one type of event is read.
struct loader {
	struct model *model;
	size_t id_limit;
};

static void extend_processes(struct model *model, size_t count)
{
	while (model->processes.count < count)
		vec_push(&model->processes, blank_process);
}

static void extend_threads(struct model *model, size_t count)
{
	while (model->threads.count < count)
		vec_push(&model->threads, blank_thread);
}

static int64_t start_time(const struct model *model, enum origin origin, int64_t time_ns)
{
	return origin == ORIGIN_EXISTING || (!time_ns && !origin) ? MISSING : model_time(model, time_ns);
}

static enum origin checked_origin(uint8_t origin)
{
	return field_label(KIND_ORIGIN, origin) ? origin : ORIGIN_UNKNOWN;
}

static void add_string(void *context, const void *row)
{
	const struct loader *loader = context;
	const struct string_event *event = row;
	struct model *model = loader->model;
	if (!event->id || event->id >= loader->id_limit)
		return;
	const char *text = event->text.text ? event->text.text : "";
	vec_extend_to(&model->string_ids, event->id + 1);
	model->string_ids.items[event->id] = strings_intern(&model->strings, text, strnlen(text, event->text.length));
}

static void add_binary(void *context, const void *row)
{
	const struct loader *loader = context;
	const struct binary_event *event = row;
	struct model *model = loader->model;
	if (!event->id || event->id >= loader->id_limit)
		return;
	vec_extend_to(&model->binaries, event->id + 1);
	model->binaries.items[event->id] = (struct binary){
	        .name = model_string(model, event->name),
	        .path = model_string(model, event->path),
	        .build_id = model_string(model, event->build_id),
	        .kind = field_label(KIND_CODE, event->kind) ? event->kind : CODE_UNKNOWN,
	};
}

static void add_naming(void *context, const void *row)
{
	const struct loader *loader = context;
	const struct naming_event *event = row;
	if (!event->binary || event->binary >= loader->model->binaries.count)
		return;
	struct binary *binary = &loader->model->binaries.items[event->binary];
	binary->named = true;
	binary->detail = field_label(KIND_DETAIL, event->detail) ? event->detail : DETAIL_NONE;
}

static void add_process(void *context, const void *row)
{
	const struct loader *loader = context;
	const struct process_event *event = row;
	struct model *model = loader->model;
	if (!event->id || event->id >= loader->id_limit)
		return;
	extend_processes(model, event->id + 1);
	struct process *process = &model->processes.items[event->id];
	process->defined = true;
	process->origin = checked_origin(event->origin);
	process->start_ns = start_time(model, process->origin, event->time_ns);
	process->pid = MAX(event->pid, -1);
	process->parent_pid = MAX(event->parent_pid, -1);
	process->session_id = MAX(event->session_id, -1);
	process->creator = event->creator < event->id ? event->creator : 0;
	process->name = model_string(model, event->name);
	process->command_line = model_string(model, event->command_line);
	process->cgroup = model_string(model, event->cgroup);
}

static void rename_process(void *context, const void *row)
{
	const struct loader *loader = context;
	const struct process_name_event *event = row;
	struct model *model = loader->model;
	if (model_process_id(model, event->process) && model_string(model, event->name))
		model->processes.items[event->process].name = model_string(model, event->name);
}

static void end_process(void *context, const void *row)
{
	const struct loader *loader = context;
	const struct process_end_event *event = row;
	struct model *model = loader->model;
	if (!model_process_id(model, event->process))
		return;
	struct process *process = &model->processes.items[event->process];
	process->end_ns = MAX(model_time(model, event->time_ns), process->start_ns);
	process->exit_code = model->is_windows ? (int64_t)(uint32_t)event->exit_code : MAX(event->exit_code, -1);
	process->signal = event->signal > 0 ? event->signal : -1;
}

static void add_thread(void *context, const void *row)
{
	const struct loader *loader = context;
	const struct thread_event *event = row;
	struct model *model = loader->model;
	if (event->id <= THREAD_IDLE || event->id >= loader->id_limit)
		return;
	extend_threads(model, event->id + 1);
	struct thread *thread = &model->threads.items[event->id];
	thread->defined = true;
	thread->origin = checked_origin(event->origin);
	thread->start_ns = start_time(model, thread->origin, event->time_ns);
	thread->tid = MAX(event->tid, -1);
	thread->process = model_process_id(model, event->process);
	thread->name = model_string(model, event->name);
	if (thread->process && thread->tid >= 0 && !model_process(model, thread->process)->first_thread)
		model->processes.items[thread->process].first_thread = event->id;
}

static struct thread *find_thread(struct model *model, uint32_t id)
{
	return id > THREAD_IDLE && id < model->threads.count ? &model->threads.items[id] : NULL;
}

static void rename_thread(void *context, const void *row)
{
	const struct loader *loader = context;
	const struct thread_name_event *event = row;
	struct thread *thread = find_thread(loader->model, event->thread);
	if (thread && model_string(loader->model, event->name))
		thread->name = model_string(loader->model, event->name);
}

static void end_thread(void *context, const void *row)
{
	const struct loader *loader = context;
	const struct thread_end_event *event = row;
	struct thread *thread = find_thread(loader->model, event->thread);
	if (thread)
		thread->end_ns = MAX(model_time(loader->model, event->time_ns), thread->start_ns);
}

static void note_system(void *context, const void *row)
{
	struct model *model = ((const struct loader *)context)->model;
	const struct fact_event *event = row;
	if (!strcmp(model_text(model, model_string(model, event->name)).text ?: "", FACT_SYSTEM))
		model->is_windows =
		        !strcmp(model_text(model, model_string(model, event->value)).text ?: "", SYSTEM_WINDOWS);
}

// In the order in which they depend on each other.
static const struct step {
	enum event_id id;
	void (*apply)(void *context, const void *row);
} steps[] = {
        {EVENT_string, add_string},       {EVENT_fact, note_system},    {EVENT_binary, add_binary},
        {EVENT_naming, add_naming},       {EVENT_process, add_process}, {EVENT_process_name, rename_process},
        {EVENT_process_end, end_process}, {EVENT_thread, add_thread},   {EVENT_thread_name, rename_thread},
        {EVENT_thread_end, end_thread},
};

static bool load_definitions(struct model *model, struct error *err)
{
	// Threads and processes whose definitions were damaged keep their own keys.
	extend_processes(model, MIN(trace_id_limit(model->trace, EVENT_process), CHUNK_MOST_ROWS));
	extend_threads(model, MIN(trace_id_limit(model->trace, EVENT_thread), CHUNK_MOST_ROWS));
	vec_extend_to(&model->binaries, 1);
	for (const struct step *step = steps; step < steps + COUNT_OF(steps); step++) {
		struct loader loader = {model, trace_id_limit(model->trace, step->id)};
		if (!model_each(model, step->id, step->apply, &loader, err))
			return false;
	}
	return true;
}

struct names_search model_names_search(const struct model_options *options)
{
	return (struct names_search){
	        options->symbol_paths, options->symbol_path_count,      true,
	        options->on_download,  .on_notice = options->on_notice, .offline = options->offline};
}

bool model_adopt(struct trace *trace, const struct model_options *options, struct model **model_out, struct error *err)
{
	SCOPED(model) struct model *model = mem_zalloc(sizeof(*model));
	model->trace = trace;
	model->options = *options;
	model->end_ns = MAX(0, MIN(trace->duration_ns, LATEST_NS));
	vec_extend_to(&model->tables, table_decl_count);
	struct names_search search = model_names_search(options);
	if (!renamer_open(&search, &model->renamer, err) || !load_definitions(model, err))
		return false;
	*model_out = MOVE(model);
	return true;
}

bool model_open(const char *path, const struct model_options *options, struct model **model_out, struct error *err)
{
	struct trace *trace;
	struct names_search search = model_names_search(options);
	if (!import_open(path, &search, &trace, err))
		return false;
	if (model_adopt(trace, options, model_out, err))
		return true;
	return !err->usage && fail_while(err, "reading %s", path);
}

void model_close(struct model *model)
{
	VEC_FOR(table, &model->tables)
		if (*table)
			table_free(*table);
	if (model->stacks)
		stacks_free(model->stacks);
	renamer_cleanup(&model->renamer);
	vec_free(&model->tables);
	vec_free(&model->binaries);
	vec_free(&model->threads);
	vec_free(&model->processes);
	vec_free(&model->string_ids);
	strings_cleanup(&model->strings);
	trace_close(model->trace);
	free(model);
}

// A trace opened for analysis: its strings, processes, threads and binaries at once; stacks (model/stacks.h) and
// tables (model/table.h) on first use, after which they stay until the model closes.
//
// Everything here has been checked. An id from the file that nothing defines leads to entry 0 of its list, or to
// another blank entry, in which all is unknown. One thread at a time calls; the work spreads over the cores inside.
#pragma once

#include "import/import.h"

// From `from_ns` up to, but without, `to_ns`. A zeroed range is the whole trace.
struct range {
	int64_t from_ns, to_ns;
};

static inline bool range_is_whole(struct range range)
{
	return !range.from_ns && !range.to_ns;
}

static inline bool range_has(struct range range, int64_t time_ns)
{
	return time_ns >= range.from_ns && time_ns < range.to_ns;
}

// NULL, among the 64-bit values that fill columns.
#define MISSING INT64_MIN

// Names below are ids in the model's pool of strings, for model_text; 0 is unknown.
struct process {
	int64_t start_ns, end_ns;            // MISSING if outside the trace
	int64_t exit_code;                   // -1 if unknown
	int32_t pid, parent_pid, signal;     // likewise
	int32_t session_id;                  // likewise
	uint32_t first_thread;               // in the file
	uint32_t creator;                    // a process with a lower id, or 0
	uint32_t name, command_line, cgroup; // the name is its last
	enum origin origin;
	bool defined;
};

struct thread {
	int64_t start_ns, end_ns;
	int32_t tid;
	uint32_t process, name;
	enum origin origin;
	bool defined;
};

struct binary {
	uint32_t name, path, build_id;
	enum code_kind kind;
	enum name_detail detail;
	bool named; // by the recorder, which had the time to finish
};

struct model_options {
	// A promise that no query looks outside this range, which lets tables leave rows out. Queries still name it.
	struct range range;
	const char *const *symbol_paths; // from --symbols; they outlive the model
	size_t symbol_path_count;
	void (*on_download)(const char *module); // before asking a debuginfod server; may be NULL
	bool keeps_all_events; // in the table `events`, whatever the range: a region may start long before it
	void (*on_notice)(const char *sentence); // these two are as in struct names_search
	bool offline;
};

struct model {
	struct trace *trace;
	struct model_options options;
	int64_t end_ns; // of the trace; small enough that times can be added
	bool is_windows;
	struct strings strings;
	VEC(uint32_t) string_ids;      // the pool's id for each of the file's
	VEC(struct process) processes; // these three are indexed by the file's ids, which tables show as keys
	VEC(struct thread) threads;
	VEC(struct binary) binaries;
	struct renamer *renamer;
	struct stacks *stacks;
	VEC(struct table *) tables;
	const struct question *question; // what the table critical_path is built for; NULL for the recorded command
	bool frozen; // all that can be loaded has been, so nothing changes any more and any number of threads may query
};

bool model_open(const char *path, const struct model_options *options, struct model **model_out, struct error *err);

// For import_open.
struct names_search model_names_search(const struct model_options *options);

// As model_open, for a trace that is open already. The model takes it over, also on failure.
bool model_adopt(struct trace *trace, const struct model_options *options, struct model **model_out, struct error *err);

void model_close(struct model *model);
DEFINE_CLEANUP(model, model_close)

// Calls `visit` with each event of a type, in order. The events are as the file has them: unchecked.
bool model_each(const struct model *model, enum event_id id, void (*visit)(void *context, const void *event),
                void *context, struct error *err);

// The range with its ends spelled out. One that reaches the end of the trace includes that instant.
struct range model_range(const struct model *model, struct range range);

// All the time that the model can show: the trace with its last instant, or the range of its options.
static inline struct range model_bounds(const struct model *model)
{
	struct range range = model_range(model, model->options.range);
	return (struct range){MIN(range.from_ns, model->end_ns), MIN(range.to_ns, model->end_ns + 1)};
}

// A time from the file, brought within the trace.
static inline int64_t model_time(const struct model *model, int64_t time_ns)
{
	return time_ns < 0 ? 0 : MIN(time_ns, model->end_ns);
}

// The text is NULL for id 0, and lives as long as the model.
static inline struct string model_text(const struct model *model, uint32_t id)
{
	return strings_get(&model->strings, id);
}

// The same for an id that is not 0.
static inline struct string model_known_text(const struct model *model, uint32_t id)
{
	return strings_known(&model->strings, id);
}

// The pool's id for a text; 0 for NULL.
uint32_t model_intern(struct model *model, const char *text);

// Each takes any id that an event of the file holds.
static inline uint32_t model_string(const struct model *model, uint32_t file_id)
{
	return file_id < model->string_ids.count ? model->string_ids.items[file_id] : 0;
}

static inline uint32_t model_process_id(const struct model *model, uint32_t id)
{
	return id < model->processes.count ? id : 0;
}

static inline const struct process *model_process(const struct model *model, uint32_t id)
{
	return &model->processes.items[model_process_id(model, id)];
}

static inline const struct thread *model_thread(const struct model *model, uint32_t id)
{
	return &model->threads.items[id < model->threads.count ? id : 0];
}

static inline const struct binary *model_binary(const struct model *model, uint32_t id)
{
	return &model->binaries.items[id < model->binaries.count ? id : 0];
}

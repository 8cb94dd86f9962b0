#include <bpf/libbpf.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/file.h"
#include "base/search.h"
#include "base/units.h"
#include "record/probe/records/uprobes.h"
#include "record/uprobes/sampler.h"
#include "record/uprobes/targets.h"
#include "symbols/variable_search.h"
#include "trace/counter.h"

enum {
	MOST_WATCHES = 4096
};

struct variable_plan {
	struct plan plan;
	struct variables variables;
	VEC(int64_t) rates_hz; // of each
	uint64_t landmark_address;
	uint8_t landmark[LANDMARK_BYTES];
};

// A variable in a process. Its id is never used again, since records that name it may outlast it.
struct watch {
	uint64_t id;
	const char *name;
	uint32_t pid;
	const struct sampled_file *file;
	struct variable_value value;
	bool is_set;
};

struct watcher {
	struct targets targets;
	struct sampler *sampler;
	VEC(struct watch) watches; // in order of id
	uint64_t last_id;
};

static void list(struct study *study, const struct wish *wish, struct offers *offers)
{
	SCOPED(variables) struct variables found = {0};
	struct error err;
	if (strpbrk(wish->name, "*?"))
		variables_list(study->names, wish->name, &found);
	else if (!variables_find(study->names, wish->name, &found, &err))
		study_note_problem(study, wish, "%s", err.text);
	VEC_FOR(variable, &found.all)
		offers_add(offers, study, variable->name, variable->type_name);
}

static void free_plan(struct plan *head)
{
	struct variable_plan *plan = (struct variable_plan *)head;
	variables_cleanup(&plan->variables);
	vec_free(&plan->rates_hz);
	free(plan);
}

// One that is named twice is read at the higher rate.
static void add_variables(struct variable_plan *plan, int64_t hz)
{
	struct variable *all = plan->variables.all.items;
	for (size_t i = plan->rates_hz.count; i < plan->variables.all.count; i++) {
		size_t same = 0;
		while (same < plan->rates_hz.count && strcmp(all[same].name, all[i].name) != 0)
			same++;
		vec_extend_to(&plan->rates_hz, same + 1);
		all[same] = all[i];
		plan->rates_hz.items[same] = MAX(plan->rates_hz.items[same], hz);
	}
	plan->variables.all.count = plan->rates_hz.count;
}

static struct plan *make_plan(struct study *study)
{
	struct variable_plan *plan = mem_zalloc(sizeof(*plan));
	for (const struct wish *wish = NULL; (wish = study_next(study, wish));) {
		struct error err;
		if (!variables_find(study->names, wish->name, &plan->variables, &err))
			study_note_problem(study, wish, "%s", err.text);
		else if (plan->variables.all.count > plan->rates_hz.count)
			study_note_met(study, wish);
		add_variables(plan, wish->hz);
	}
	// That is the headers of the segments, which differ between any two builds that differ in layout.
	if (plan->rates_hz.count && image_bias(study->image, 0, 1, 0, &plan->landmark_address) &&
	    file_read_at(study->file.fd, plan->landmark, sizeof(plan->landmark), 0)) {
		plan->landmark_address = -plan->landmark_address;
		return &plan->plan;
	}
	free_plan(&plan->plan);
	return NULL;
}

static void *bind_plan(struct session *session, const struct plan *head, const struct process *process, uint64_t bias)
{
	struct watcher *watcher = session->states[SOURCE_variable];
	const struct variable_plan *plan = (const struct variable_plan *)head;
	if (watcher->watches.count + plan->rates_hz.count > MOST_WATCHES) {
		session_remark(session, "some processes' variables were left out: %d can be read at once",
		               MOST_WATCHES);
		return NULL;
	}
	SCOPED(mem) char *path = mem_printf("/proc/%u/mem", process->mapper.pid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 && errno != ENOENT && errno != ESRCH)
		session_remark(session, "a process's variables could not be read: %s", strerror(errno));
	if (fd < 0)
		return NULL;
	struct sampled_file *file = mem_zalloc(sizeof(*file));
	file->memory_fd = fd;
	file->landmark_address = plan->landmark_address + bias;
	memcpy(file->landmark, plan->landmark, sizeof(file->landmark));
	for (size_t i = 0; i < plan->rates_hz.count; i++) {
		struct variable variable = plan->variables.all.items[i];
		variable.offsets[0] += bias;
		vec_push(&watcher->watches,
		         (struct watch){++watcher->last_id, variable.name, process->mapper.pid, file});
		vec_push(&file->variables,
		         (struct sampled_variable){variable, watcher->last_id, NS_PER_S / plan->rates_hz.items[i]});
	}
	sampler_add(watcher->sampler, file);
	return file;
}

static void unbind(struct session *session, void *binding)
{
	struct watcher *watcher = session->states[SOURCE_variable];
	size_t kept = 0;
	VEC_FOR(watch, &watcher->watches)
		if (watch->file != binding)
			watcher->watches.items[kept++] = *watch;
	watcher->watches.count = kept;
	((struct sampled_file *)binding)->is_dropped = true;
}

const struct target_kind variable_kind = {SOURCE_variable,   "variable",      list, make_plan, free_plan,
                                          .bind = bind_plan, .unbind = unbind};

static void write_reading(struct session *session, const struct watch *watch)
{
	const struct process *process = session->tasks.by_pid[watch->pid];
	if (!process || process->ended || process->in_exec)
		return;
	struct counter_event event = {.time_ns = session->now_ns,
	                              .name = trace_writer_string(session->writer, watch->name),
	                              .value = watch->value.kind == NUMBER_INTEGER ? watch->value.integer : UNKNOWN_I64,
	                              .cpu = -1,
	                              .process = process->id};
	if (watch->value.kind == NUMBER_REAL)
		counter_set_real(&event, watch->value.real);
	trace_writer_add(session->writer, EVENT_counter, &event);
}

static void on_reading(struct session *session, const struct ring_entry *entry)
{
	struct watcher *watcher = session->states[SOURCE_variable];
	const struct variable_record *record = (const void *)entry->record;
	int64_t time_ns = (int64_t)record->head.time_ns;
	if (record->head.detail == READING_MISSED) {
		session_add_loss(session, time_ns - (int64_t)record->value, time_ns, -1, 0, LOST_COUNTERS,
		                 "variables could not be read in time");
		return;
	}
	size_t index = COUNT_BEFORE(watcher->watches.count, i, watcher->watches.items[i].id < record->watch);
	if (index == watcher->watches.count || watcher->watches.items[index].id != record->watch)
		return;
	struct watch *watch = &watcher->watches.items[index];
	watch->value = (struct variable_value){record->head.detail, .integer = (int64_t)record->value};
	watch->is_set = true;
	write_reading(session, watch);
}

static bool configure(struct session *session, struct probe_config *config, struct error *err)
{
	(void)config;
	struct watcher *watcher = session->states[SOURCE_variable] = mem_zalloc(sizeof(*watcher));
	return targets_configure(&watcher->targets, &variable_kind, session, err);
}

static bool prepare(struct session *session, struct error *err)
{
	struct watcher *watcher = session->states[SOURCE_variable];
	return targets_prepare(&watcher->targets, session, err) &&
	       sampler_start(bpf_program__fd(probes_program(session->probes, "variable_note")), &watcher->sampler, err);
}

static bool start(struct session *session, struct error *err)
{
	(void)err;
	targets_start(session->states[SOURCE_variable], session);
	return true;
}

static void follow(struct session *session)
{
	targets_poll(session->states[SOURCE_variable], session);
}

static void forget(struct session *session)
{
	struct watcher *watcher = session->states[SOURCE_variable];
	VEC_FOR(watch, &watcher->watches)
		if (watch->is_set)
			write_reading(session, watch);
}

static void stop(struct session *session)
{
	struct watcher *watcher = session->states[SOURCE_variable];
	targets_stop(&watcher->targets, session);
	session_add_fact(session, "variable_readings", "%" PRIu64, sampler_reading_count(watcher->sampler));
}

static void free_state(void *state)
{
	struct watcher *watcher = state;
	if (watcher->sampler)
		sampler_free(watcher->sampler);
	targets_cleanup(&watcher->targets);
	vec_free(&watcher->watches);
	free(watcher);
}

const struct source variable_source = {
        .name = "variable",
        .argument = "[FILE:]NAME[@RATE]",
        .about = "A program's global variable, or a field of one, up to 10,000 times a second",
        .lost_bit = LOST_COUNTERS,
        .handlers = {[RECORD_VARIABLE] = on_reading},
        .check_word = wish_check,
        .configure = configure,
        .prepare = prepare,
        .start = start,
        .poll = follow,
        .forget = forget,
        .stop = stop,
        .free = free_state,
};

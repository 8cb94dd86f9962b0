#include "model/path/question.h"

#include "base/parse.h"
#include "model/table.h"

void question_add(struct question *question, const struct model *model, struct episode episode, struct range range)
{
	range = model_range(model, range);
	struct range bounds = model_bounds(model);
	episode.from_ns = MAX(episode.from_ns, MAX(range.from_ns, bounds.from_ns));
	episode.to_ns = MIN(MIN(episode.to_ns, model->end_ns), MIN(range.to_ns, bounds.to_ns));
	if (episode.thread > THREAD_IDLE && episode.thread < model->threads.count && episode.from_ns < episode.to_ns)
		vec_push(question, episode);
}

// Ids rise with time, and an exec leaves one thread.
static uint32_t after_execs(const struct model *model, uint32_t id)
{
	for (uint32_t later = id + 1; later < model->threads.count; later++) {
		const struct thread *thread = &model->threads.items[later], *before = &model->threads.items[id];
		if (thread->origin == ORIGIN_EXEC && thread->tid == before->tid && before->process &&
		    model_process(model, thread->process)->creator == before->process)
			id = later;
	}
	return id;
}

static int64_t start_before_execs(const struct model *model, const struct thread *thread)
{
	if (thread->origin != ORIGIN_EXEC)
		return thread->start_ns;
	const struct process *process = model_process(model, thread->process);
	while (process->origin == ORIGIN_EXEC && process->creator)
		process = model_process(model, process->creator);
	return process->defined ? process->start_ns : thread->start_ns;
}

static void add_until_end(struct question *question, const struct model *model, uint32_t id, int64_t from_ns,
                          struct range range)
{
	int64_t end_ns = model_thread(model, id)->end_ns;
	question_add(question, model, (struct episode){id, from_ns, end_ns == MISSING ? INT64_MAX : end_ns}, range);
}

void question_add_thread(struct question *question, const struct model *model, uint32_t thread, bool through_execs,
                         struct range range)
{
	const struct thread *asked = model_thread(model, thread);
	if (through_execs)
		add_until_end(question, model, after_execs(model, thread), start_before_execs(model, asked), range);
	else
		add_until_end(question, model, thread, asked->start_ns, range);
}

// NULL if the trace lacks it.
static const char *find_fact(struct model *model, const char *name)
{
	const struct table_decl *decl;
	struct table *stats;
	struct error err;
	if (!table_decl_find("stats", &decl, &err) || !table_load(model, decl, 3, &stats, &err))
		return NULL;
	uint32_t id = strings_find(&model->strings, name, strlen(name));
	for (uint32_t row = 0; row < stats->row_count; row++)
		if (column_get(&stats->columns[0], row) == id)
			return model_text(model, MAX(column_get(&stats->columns[1], row), 0)).text;
	return NULL;
}

static long recorded_pid(struct model *model)
{
	const char *command = find_fact(model, "command_pid"), *scope = find_fact(model, "scope");
	if (command)
		return strtol(command, NULL, 10);
	return scope && starts_with(scope, "pid ") && !strchr(scope, ',') ? strtol(scope + 4, NULL, 10) : 0;
}

bool question_add_recorded(struct question *question, struct model *model, struct range range)
{
	long pid = recorded_pid(model);
	uint32_t first = 0, first_exec = 0;
	for (uint32_t id = model->threads.count - 1; pid && id > THREAD_IDLE; id--) {
		const struct thread *thread = &model->threads.items[id];
		if (thread->tid == pid && thread_is_main(model, thread)) {
			first = id;
			first_exec = thread->origin == ORIGIN_EXEC ? id : first_exec;
		}
	}
	// Until its exec, the command's process is a copy of the recorder.
	if (first_exec && find_fact(model, "command_pid"))
		first = first_exec;
	if (first)
		add_until_end(question, model, after_execs(model, first), model_thread(model, first)->start_ns, range);
	return first;
}

int64_t question_elapsed_ns(const struct question *question)
{
	int64_t sum_ns = 0;
	VEC_FOR(episode, question)
		sum_ns += MIN(episode->to_ns - episode->from_ns, INT64_MAX - sum_ns);
	return sum_ns;
}

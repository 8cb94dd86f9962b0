#include "record/uprobes/targets.h"

#include <bpf/libbpf.h>

#include "base/units.h"
#include "record/clock.h"

#define FIRST_PATIENCE_NS (60 * NS_PER_S)
#define STARTING_PATIENCE_NS NS_PER_S
#define FREE_LOOK_NS (30 * NS_PER_US)
#define LONGEST_PAUSE_NS (200 * NS_PER_MS) // well within the time for which an ended process is kept

enum {
	MOST_FILES_AHEAD = 8,
	PAUSE_PER_COST = 20
};

// A file in a process.
struct use {
	struct target_file *file;
	struct placement *placement;
	void *binding;
	uint64_t bias;
	int64_t mapped_ns; // by the probes' clock; 0 while it is not mapped
	bool is_settled;   // it is being recorded, or the trace says why not
	bool is_bound;
};

struct target {
	uint32_t pid, tgid;
	int64_t start_ns; // 0 until the process has been seen
	uint64_t generation;
	int64_t newest_mapping_ns;
	size_t mapping_count;
	bool has_ended;
	VEC(struct use) uses;
};

bool targets_configure(struct targets *targets, const struct target_kind *kind, struct session *session,
                       struct error *err)
{
	targets->files.kind = kind;
	session->wakes_for_mappings = true;
	if (kind->program)
		uprobes_configure(session->probes, kind->program);
	return target_files_configure(&targets->files, session, err);
}

static struct target *add_target(struct targets *targets, uint32_t pid, uint32_t tgid)
{
	vec_push(&targets->all, mem_copy(&(struct target){pid, tgid}, sizeof(struct target)));
	*idmap_slot(&targets->by_pid, pid) = targets->all.count;
	return targets->all.items[targets->all.count - 1];
}

static struct use *use_of(struct target *target, struct target_file *file)
{
	VEC_FOR(use, &target->uses)
		if (use->file == file)
			return use;
	file->user_count++;
	vec_push(&target->uses, (struct use){file});
	return &target->uses.items[target->uses.count - 1];
}

static bool is_wanted(const struct targets *targets, struct session *session, const struct target_file *file,
                      const struct process *process)
{
	const struct target_kind *kind = targets->files.kind;
	return file->plan && (!kind->wants || kind->wants(session, file->plan, process));
}

static void place(struct targets *targets, const struct target *target, struct use *use)
{
	const struct target_file *file = use->file;
	if (!use->placement && !file->everywhere && !target->has_ended)
		use->placement = placement_start(&targets->files.placements, file->plan, file->study.file.fd,
		                                 (pid_t)target->pid, target->tgid);
}

static void place_ahead(struct targets *targets, struct session *session, struct target *target)
{
	if (!targets->files.kind->program || targets->files.is_machine_wide)
		return;
	VEC_FOR(each, &targets->files.all) {
		struct target_file *file = *each;
		if (file->is_ready && is_wanted(targets, session, file, NULL) &&
		    (file->is_from_start || target->uses.count < MOST_FILES_AHEAD))
			place(targets, target, use_of(target, file));
	}
}

static bool await_placement(struct placement *placement, struct error *err)
{
	const struct placement_outcome *outcome = placement ? placement_wait(placement, FIRST_PATIENCE_NS) : NULL;
	return !outcome || !outcome->problem || fail(err, "%s", outcome->problem);
}

bool targets_prepare(struct targets *targets, struct session *session, struct error *err)
{
	const char *program = targets->files.kind->program;
	targets->files.placements.program_fd = program ? bpf_program__fd(probes_program(session->probes, program)) : -1;
	if (!target_files_prepare(&targets->files, session, err))
		return false;
	SCOPED(vec) VEC(pid_t) pids = {0};
	VEC_FOR(pid, &session->options->pids)
		vec_push(&pids, *pid);
	if (!pids.count && session->command_pid)
		vec_push(&pids, session->command_pid);
	VEC_FOR(pid, &pids)
		if (!idmap_get(&targets->by_pid, *pid))
			place_ahead(targets, session, add_target(targets, *pid, session->in_pid_namespace ? 0 : *pid));
	VEC_FOR(target, &targets->all)
		VEC_FOR(use, &(*target)->uses)
			if (!await_placement(use->placement, err))
				return fail_while(err, "%s", use->file->study.file.path);
	VEC_FOR(file, &targets->files.all)
		if (!await_placement((*file)->everywhere, err))
			return fail_while(err, "%s", (*file)->study.file.path);
	return true;
}

static void note_gap(const struct targets *targets, struct session *session, int64_t from_ns, int64_t to_ns,
                     const char *reason)
{
	const struct target_kind *kind = targets->files.kind;
	if (to_ns > from_ns)
		session_add_loss(session, from_ns, to_ns, -1, 0,
		                 kind->gap_bit ? kind->gap_bit : sources[kind->id]->lost_bit, reason);
}

// `end_ns` is 0 unless the process or the recording has ended.
static void settle_probes(struct targets *targets, struct session *session, struct use *use, int64_t end_ns)
{
	struct placement *placement = use->placement ? use->placement : use->file->everywhere;
	const struct placement_outcome *outcome = placement ? placement_wait(placement, 0) : NULL;
	if (!end_ns && (!outcome || outcome->problem))
		return;
	use->is_settled = true;
	if (outcome && outcome->problem)
		note_gap(targets, session, use->mapped_ns, end_ns, "probes could not be attached to a process");
	else if (!targets->is_starting)
		note_gap(targets, session, use->mapped_ns,
		         !outcome ? end_ns
		         : end_ns ? MIN(outcome->done_ns, end_ns)
		                  : outcome->done_ns,
		         "probes were not yet in a new process or library");
}

static void unmap(struct targets *targets, struct session *session, struct use *use)
{
	if (use->binding)
		targets->files.kind->unbind(session, MOVE(use->binding));
	if (use->mapped_ns && !use->is_settled && use->file->is_ready && use->file->plan &&
	    targets->files.kind->program)
		settle_probes(targets, session, use, session->origin_ns + session->now_ns);
	use->mapped_ns = 0;
	use->is_settled = use->is_bound = false;
}

static bool is_still_mapped(const struct use *use, const struct process *process, const struct session *session)
{
	VEC_FOR(mapping, &process->space.mappings)
		if (mapping->bias == use->bias && session->origin_ns + mapping->since_ns <= use->mapped_ns)
			return true;
	return false;
}

static void read_mappings(struct targets *targets, struct session *session, struct target *target,
                          const struct process *process)
{
	bool is_replaced = EXCHANGE(target->generation, process->generation) != process->generation;
	if (!is_replaced && target->mapping_count == process->space.mappings.count)
		return;
	target->mapping_count = process->space.mappings.count;
	VEC_FOR(use, &target->uses)
		if (is_replaced && use->mapped_ns && !is_still_mapped(use, process, session))
			unmap(targets, session, use);
	int64_t seen_ns = target->newest_mapping_ns;
	VEC_FOR(mapping, &process->space.mappings) {
		target->newest_mapping_ns = MAX(target->newest_mapping_ns, mapping->since_ns);
		struct target_file *file = mapping->since_ns >= seen_ns
		                                   ? target_files_find(&targets->files, session, process, mapping)
		                                   : NULL;
		struct use *use = file && (!file->is_ready || file->plan) ? use_of(target, file) : NULL;
		if (!use || (use->mapped_ns && use->bias == mapping->bias))
			continue;
		unmap(targets, session, use);
		use->bias = mapping->bias;
		use->mapped_ns = MAX(session->origin_ns + mapping->since_ns, process->start_ns);
	}
}

// True if anything that began a moment ago is still under way.
static bool settle(struct targets *targets, struct session *session, struct target *target,
                   const struct process *process)
{
	const struct target_kind *kind = targets->files.kind;
	bool is_waiting = false;
	VEC_FOR(use, &target->uses) {
		if (!use->mapped_ns)
			continue;
		if (use->file->is_ready && !use->is_settled &&
		    (!kind->program || !is_wanted(targets, session, use->file, process))) {
			use->is_settled = true;
			if (use->placement)
				placement_end(&targets->files.placements, MOVE(use->placement));
		}
		if (use->file->is_ready && !use->is_settled) {
			place(targets, target, use);
			settle_probes(targets, session, use, 0);
		}
		if (kind->bind && use->file->is_ready && use->file->plan && process->id && !process->in_exec &&
		    !process->ended && !EXCHANGE(use->is_bound, true))
			use->binding = kind->bind(session, use->file->plan, process, use->bias);
		is_waiting |= !use->is_settled &&
		              session->origin_ns + session->now_ns - MAX(use->mapped_ns, session->origin_ns) <
		                      STARTING_PATIENCE_NS;
	}
	return is_waiting;
}

static void release(struct targets *targets, struct session *session, struct target *target)
{
	VEC_FOR(use, &target->uses) {
		if (session)
			unmap(targets, session, use);
		if (use->placement)
			placement_end(&targets->files.placements, use->placement);
		use->file->user_count--;
	}
	vec_free(&target->uses);
}

static bool is_target(const struct session *session, const struct process *process)
{
	return session->tasks.by_pid[process->mapper.pid] == process &&
	       (process->is_launched || !session->command_pid || session->options->pids.count);
}

static bool is_same(const struct target *target, const struct process *process)
{
	return process && (!target->start_ns || target->start_ns == process->start_ns);
}

// One that has ended stays for as long as the session has it, so that it is not taken for a new one.
static void drop_the_gone(struct targets *targets, struct session *session)
{
	for (size_t i = targets->all.count; i--;) {
		struct target *target = targets->all.items[i];
		if (is_same(target, session->tasks.by_pid[target->pid]))
			continue;
		release(targets, session, target);
		struct target *last = targets->all.items[i] = targets->all.items[--targets->all.count];
		*idmap_slot(&targets->by_pid, last->pid) = i + 1;
		idmap_remove(&targets->by_pid, target->pid);
		free(target);
	}
}

static bool follow(struct targets *targets, struct session *session, const struct process *process)
{
	uint32_t id = idmap_get(&targets->by_pid, process->mapper.pid);
	struct target *target =
	        id ? targets->all.items[id - 1] : add_target(targets, process->mapper.pid, process->tgid);
	target->start_ns = process->start_ns;
	target->has_ended = process->ended;
	if (!id && !process->ended)
		place_ahead(targets, session, target);
	read_mappings(targets, session, target, process);
	bool is_waiting = settle(targets, session, target, process), has_all_files = true;
	VEC_FOR(use, &target->uses)
		has_all_files &= use->file->is_ready;
	if (process->ended && has_all_files)
		release(targets, session, target);
	return is_waiting;
}

static bool follow_all(struct targets *targets, struct session *session)
{
	bool is_waiting = false;
	target_files_tend(&targets->files, session);
	drop_the_gone(targets, session);
	uint32_t own_pid = getpid();
	VEC_FOR(process, &session->tasks.processes)
		if ((*process)->mapper.pid != own_pid && is_target(session, *process))
			is_waiting |= follow(targets, session, *process);
	return is_waiting;
}

void targets_start(struct targets *targets, struct session *session)
{
	struct process *command = session->command_pid ? session->tasks.by_pid[session->command_pid] : NULL;
	if (command)
		command->is_launched = true;
	targets->is_starting = true;
	for (int64_t until_ns = probe_clock_ns() + STARTING_PATIENCE_NS;
	     follow_all(targets, session) && !command && probe_clock_ns() < until_ns;)
		usleep(1000);
	targets->is_starting = false;
}

// A look takes time for each process and mapping, and each new one wakes the recorder. So long looks are spaced out.
bool targets_poll(struct targets *targets, struct session *session)
{
	int64_t now_ns = probe_clock_ns();
	if (now_ns < targets->next_poll_ns) {
		session->is_in_a_hurry = true;
		return false;
	}
	int64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	session->is_in_a_hurry |= follow_all(targets, session);
	int64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
	targets->next_poll_ns = now_ns + MIN((cost_ns - FREE_LOOK_NS) * PAUSE_PER_COST, LONGEST_PAUSE_NS);
	return true;
}

void targets_stop(struct targets *targets, struct session *session)
{
	VEC_FOR(file, &targets->files.all)
		job_wait(&(*file)->job, STARTING_PATIENCE_NS / 10);
	follow_all(targets, session);
	VEC_FOR(target, &targets->all)
		release(targets, session, *target);
	target_files_stop(&targets->files, session);
	placements_tend(&targets->files.placements);
}

void targets_cleanup(struct targets *targets)
{
	VEC_FOR(target, &targets->all) {
		release(targets, NULL, *target);
		free(*target);
	}
	vec_free(&targets->all);
	idmap_cleanup(&targets->by_pid);
	target_files_cleanup(&targets->files);
}

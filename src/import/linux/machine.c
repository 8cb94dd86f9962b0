#include "import/linux/machine.h"

#include <inttypes.h>

#include "import/wakeups.h"

void machine_init(struct machine *machine, struct import *import)
{
	*machine = (struct machine){import, .cast = {import->writer, &machine->backlog}, .now_ns = BACKLOG_ALREADY};
}

void machine_cleanup(struct machine *machine)
{
	VEC_FOR(cpu, &machine->cpus)
		vec_free(&cpu->handlers);
	vec_free(&machine->cpus);
	vec_free(&machine->threads);
	vec_free(&machine->processes);
	idmap_cleanup(&machine->pids);
	cast_cleanup(&machine->cast);
	backlog_cleanup(&machine->backlog);
}

void machine_learn_pid(struct machine *machine, int32_t tid, int32_t pid)
{
	if (tid > 0 && pid > 0 && !idmap_get(&machine->pids, tid))
		*idmap_slot(&machine->pids, tid) = pid + 1U;
}

struct machine_cpu *machine_cpu(struct machine *machine, unsigned cpu)
{
	vec_extend_to(&machine->cpus, cpu + 1);
	return &machine->cpus.items[cpu];
}

struct machine_thread *machine_state(struct machine *machine, uint32_t thread)
{
	vec_extend_to(&machine->threads, thread + 1);
	return &machine->threads.items[thread];
}

static struct machine_process *process_state(struct machine *machine, uint32_t process)
{
	vec_extend_to(&machine->processes, process + 1);
	return &machine->processes.items[process];
}

static uint32_t count_thread(struct machine *machine, uint32_t thread)
{
	process_state(machine, machine_process_of(machine, thread))->live_threads++;
	return thread;
}

uint32_t machine_thread(struct machine *machine, int32_t pid, int32_t tid)
{
	if (tid <= 0)
		return tid ? 0 : THREAD_IDLE;
	if (pid <= 0) {
		uint32_t known = idmap_get(&machine->cast.thread_by_tid, tid), learned = idmap_get(&machine->pids, tid);
		if (known)
			return known;
		pid = learned ? (int32_t)(learned - 1) : tid;
	}
	size_t count = machine->cast.threads.count;
	uint32_t thread = cast_thread(&machine->cast, pid, tid);
	return thread < count ? thread : count_thread(machine, thread);
}

uint32_t machine_other_thread(struct machine *machine, int32_t tid)
{
	return machine->is_scoped && !idmap_get(&machine->pids, tid) ? 0 : machine_thread(machine, -1, tid);
}

void machine_name(struct machine *machine, uint32_t thread, const char *name)
{
	if (thread <= THREAD_IDLE || !*name)
		return;
	struct cast *cast = &machine->cast;
	const struct cast_thread *named = &cast->threads.items[thread];
	const struct cast_process *process = &cast->processes.items[named->process];
	cast_name_thread(cast, machine->now_ns, thread, name);
	if (process->name != named->name && (process->pid == named->tid || !process->name))
		cast_name_process(cast, machine->now_ns, named->process, name);
}

void machine_suggest_name(struct machine *machine, uint32_t thread, const char *name)
{
	if (thread > THREAD_IDLE && name && !machine->cast.threads.items[thread].name)
		machine_name(machine, thread, name);
}

uint32_t machine_fork(struct machine *machine, uint32_t parent, int32_t pid, int32_t tid)
{
	struct cast *cast = &machine->cast;
	if (pid <= 0 || tid <= 0)
		return 0;
	uint32_t creator = machine_process_of(machine, parent);
	uint32_t name = creator ? cast->threads.items[parent].name : 0;
	if (pid == tid)
		cast_begin_process(
		        cast, (struct process_event){machine->now_ns, .origin = ORIGIN_FORK, .pid = pid, .name = name,
		                                     .parent_pid = creator ? cast->processes.items[creator].pid : -1});
	uint32_t thread = count_thread(machine, cast_begin_thread(cast, machine->now_ns, ORIGIN_FORK, pid, tid));
	if (name)
		BACKLOG_ADD(&machine->backlog, thread_name, machine->now_ns, thread,
		            cast->threads.items[thread].name = name);
	if (machine->has_switches)
		BACKLOG_ADD(&machine->backlog, thread_state, machine->now_ns, .thread = thread, .state = STATE_NEW);
	return thread;
}

static void end_thread(struct machine *machine, uint32_t thread)
{
	if (EXCHANGE(machine_state(machine, thread)->has_ended, true))
		return;
	BACKLOG_ADD(&machine->backlog, thread_end, machine->now_ns, thread);
	process_state(machine, machine_process_of(machine, thread))->live_threads--;
}

static void end_process(struct machine *machine, uint32_t process)
{
	if (!EXCHANGE(process_state(machine, process)->has_ended, true))
		BACKLOG_ADD(&machine->backlog, process_end, machine->now_ns, process, .exit_code = -1, .signal = -1);
}

uint32_t machine_exec(struct machine *machine, uint32_t thread, const char *name)
{
	struct cast *cast = &machine->cast;
	uint32_t process = machine_process_of(machine, thread);
	if (!process)
		return 0;
	struct machine_thread old = *machine_state(machine, thread);
	struct cast_process run = cast->processes.items[process];
	end_thread(machine, thread);
	end_process(machine, process);
	cast_begin_process(cast, (struct process_event){machine->now_ns, .origin = ORIGIN_EXEC, .pid = run.pid,
	                                                .parent_pid = run.parent_pid,
	                                                .name = trace_writer_string(cast->writer, name)});
	uint32_t heir = count_thread(machine, cast_begin_thread(cast, machine->now_ns, ORIGIN_EXEC, run.pid, run.pid));
	machine_name(machine, heir, name);
	if (old.is_running) {
		*machine_state(machine, heir) = (struct machine_thread){old.cpu, .is_running = true};
		machine_cpu(machine, old.cpu)->thread = heir;
		BACKLOG_ADD(&machine->backlog, thread_state, machine->now_ns, old.cpu, heir, STATE_RUNNING);
	}
	return heir;
}

void machine_exit(struct machine *machine, uint32_t thread)
{
	uint32_t process = machine_process_of(machine, thread);
	if (!process)
		return;
	end_thread(machine, thread);
	struct machine_process *state = process_state(machine, process);
	state->has_lost_leader |= machine->cast.threads.items[thread].tid == machine->cast.processes.items[process].pid;
	if (state->has_lost_leader && !state->live_threads)
		end_process(machine, process);
}

void machine_switch(struct machine *machine, struct switch_event event)
{
	struct machine_cpu *cpu = machine_cpu(machine, event.cpu);
	cpu->thread = event.next;
	cpu->handlers.count = 0;
	machine_state(machine, event.prev)->is_running = false;
	struct machine_thread *next = machine_state(machine, event.next);
	next->is_running = true;
	next->cpu = event.cpu;
	event.time_ns = machine->now_ns;
	backlog_add(&machine->backlog, EVENT_switch, &event);
}

void machine_lose(struct machine *machine, int cpu, uint64_t count, uint32_t affects, const char *reason)
{
	int64_t since_ns = machine->now_ns;
	if (since_ns != BACKLOG_ALREADY)
		backlog_reach(&machine->backlog, since_ns);
	if (cpu >= 0 && since_ns != BACKLOG_ALREADY) {
		struct machine_cpu *state = machine_cpu(machine, cpu);
		since_ns = state->last_ns > 0 ? state->last_ns : machine->backlog.first_ns;
		state->handlers.count = 0;
		state->is_idle = false;
	}
	BACKLOG_ADD(&machine->backlog, lost, since_ns, machine->now_ns - since_ns, cpu, count, affects,
	            trace_writer_string(machine->import->writer, reason));
}

void machine_count_fact(struct machine *machine, const char *prefix, const char *name, uint64_t count)
{
	SCOPED(mem) char *fact = mem_printf("%s%s", prefix, name);
	SCOPED(mem) char *value = mem_printf("%" PRIu64, count);
	trace_writer_fact(machine->import->writer, fact, value);
}

// In the recorder's words, which reports go by.
static void write_sources(struct machine *machine)
{
	static const struct {
		enum event_id event;
		const char *source;
	} sources[] = {{EVENT_sample, "samples"}, {EVENT_switch, "switches"}, {EVENT_interrupt, "interrupts"},
	               {EVENT_disk_io, "disk"},   {EVENT_idle, "power"},      {EVENT_event, "tracepoint"}};
	SCOPED(buffer) struct buffer list = {0};
	for (size_t i = 0; i < COUNT_OF(sources); i++)
		if (machine->backlog.rows[sources[i].event].count)
			buffer_printf(&list, "%s%s", list.count ? "," : "", sources[i].source);
	trace_writer_fact(machine->import->writer, "sources", buffer_text(&list));
}

void machine_finish(struct machine *machine)
{
	if (!machine->has_wakeups)
		wakeups_supply(machine->import, &machine->backlog);
	write_sources(machine);
	backlog_write(&machine->backlog, machine->import->writer);
}

void machine_cpus_fact(struct machine *machine, uint64_t count)
{
	if (count && count <= MOST_CPUS)
		machine_count_fact(machine, "", "cpus", count);
}

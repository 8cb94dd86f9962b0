// The scheduler's tracepoints, and those of tasks.
#include <sched.h>
#include <stdio.h>

#include "import/linux/translations.h"

// `comm` is the field that has its name.
static uint32_t named_thread(struct tracepoints *tracepoints, const struct hit *hit, int64_t tid, const char *comm)
{
	uint32_t thread = machine_other_thread(tracepoints->machine, (int32_t)tid);
	machine_name(tracepoints->machine, thread, hit_text(tracepoints, hit, comm));
	return thread;
}

static void note_priority(struct machine *machine, const struct hit *hit, uint32_t thread, const char *field)
{
	int64_t priority;
	struct machine_thread *state = machine_state(machine, thread);
	if (thread <= THREAD_IDLE || !hit_number(hit, field, &priority) ||
	    (state->has_priority && state->priority == priority))
		return;
	state->has_priority = true;
	state->priority = (int16_t)priority;
	BACKLOG_ADD(&machine->backlog, priority, machine->now_ns, thread, priority, UNKNOWN_I64, UNKNOWN_I64);
}

// Since Linux 4.14 one bit is set at most. Before, a waiting thread had others besides.
static enum thread_state state_of_bits(int64_t bits, bool parks_at_64)
{
	enum {
		SLEEPING = 1,
		BLOCKED = 2,
		STOPPED = 4 | 8,
		DEAD = 16 | 32,
		PARKED_OR_DEAD = 64,
		IDLE = 128,
		OLD_NO_LOAD = 1024
	};
	if (bits & BLOCKED)
		return bits & OLD_NO_LOAD ? STATE_IDLE : STATE_BLOCKED;
	if (bits & SLEEPING)
		return STATE_SLEEPING;
	if (bits & STOPPED)
		return STATE_STOPPED;
	if (bits & DEAD || (bits & PARKED_OR_DEAD && !parks_at_64))
		return STATE_DEAD;
	return bits & (PARKED_OR_DEAD | IDLE) ? STATE_IDLE : STATE_READY;
}

static enum thread_state state_of_letters(const char *letters)
{
	static const uint8_t states[UINT8_MAX + 1] = {
	        ['R'] = STATE_READY, ['S'] = STATE_SLEEPING, ['D'] = STATE_BLOCKED, ['I'] = STATE_IDLE,
	        ['P'] = STATE_IDLE,  ['T'] = STATE_STOPPED,  ['t'] = STATE_STOPPED, ['X'] = STATE_DEAD,
	        ['Z'] = STATE_DEAD,  ['x'] = STATE_DEAD,
	        ['W'] = STATE_IDLE, // trace-cmd's name for the bit that has come to mean I
	};
	return *letters == 'D' && strchr(letters, 'N') ? STATE_IDLE : states[(uint8_t)*letters];
}

bool translate_switch(struct tracepoints *tracepoints, const struct hit *hit)
{
	struct machine *machine = tracepoints->machine;
	int64_t prev_tid, next_tid, bits;
	if (!hit_number(hit, "prev_pid", &prev_tid))
		return false;
	struct switch_event event = {.cpu = hit->cpu, .stack = hit->stack};
	event.prev = named_thread(tracepoints, hit, prev_tid, "prev_comm");
	if (hit_number(hit, "next_pid", &next_tid))
		event.next = named_thread(tracepoints, hit, next_tid, "next_comm");
	event.state = hit_number(hit, "prev_state", &bits) ? state_of_bits(bits, hit->kind->parks_at_64)
	                                                   : state_of_letters(hit_text(tracepoints, hit, "prev_state"));
	note_priority(machine, hit, event.prev, "prev_prio");
	note_priority(machine, hit, event.next, "next_prio");
	machine_switch(machine, event);
	return true;
}

bool translate_waking(struct tracepoints *tracepoints, const struct hit *hit)
{
	struct machine *machine = tracepoints->machine;
	int64_t tid;
	if (!hit_number(hit, "pid", &tid))
		return false;
	// Text without flags leaves the context open, but an idle CPU wakes nobody except in an interrupt.
	enum waker_context context = hit->context                 ? hit->context
	                             : hit->thread == THREAD_IDLE ? CONTEXT_IRQ
	                                                          : CONTEXT_THREAD;
	uint32_t wakee = named_thread(tracepoints, hit, tid, "comm");
	BACKLOG_ADD(&machine->backlog, wakeup, machine->now_ns, hit->cpu, wakee, hit->thread, context, hit->stack);
	return true;
}

// It may fire on the wakee's CPU, so sched_waking knows the waker better.
bool translate_wakeup(struct tracepoints *tracepoints, const struct hit *hit)
{
	return tracepoints->has_waking || translate_waking(tracepoints, hit);
}

bool translate_migration(struct tracepoints *tracepoints, const struct hit *hit)
{
	int64_t tid, from, to;
	if (!hit_number(hit, "pid", &tid) || !hit_number(hit, "orig_cpu", &from) || !hit_number(hit, "dest_cpu", &to) ||
	    (uint64_t)from >= MOST_CPUS || (uint64_t)to >= MOST_CPUS)
		return false;
	uint32_t thread = named_thread(tracepoints, hit, tid, "comm");
	BACKLOG_ADD(&tracepoints->machine->backlog, migration, tracepoints->machine->now_ns, thread, (int32_t)from, to);
	return true;
}

static int32_t pid_of(const struct machine *machine, uint32_t thread)
{
	uint32_t process = machine_process_of(machine, thread);
	return process ? machine->cast.processes.items[process].pid : -1;
}

// This and those below stay generic events too, since they have fields that tasks have no place for.
bool translate_new_task(struct tracepoints *tracepoints, const struct hit *hit)
{
	struct machine *machine = tracepoints->machine;
	int64_t tid, flags = 0;
	if (tracepoints->tasks_are_known || !hit_number(hit, "pid", &tid))
		return false;
	if (hit->fields)
		flags = (int64_t)strtoull(hit_text(tracepoints, hit, "clone_flags"), NULL, 16);
	else
		hit_number(hit, "clone_flags", &flags);
	machine_fork(machine, hit->thread, flags & CLONE_THREAD ? pid_of(machine, hit->thread) : (int32_t)tid,
	             (int32_t)tid);
	return false;
}

bool translate_fork(struct tracepoints *tracepoints, const struct hit *hit)
{
	struct machine *machine = tracepoints->machine;
	int64_t tid;
	if (tracepoints->tasks_are_known || tracepoints_include(tracepoints, "task_newtask") ||
	    !hit_number(hit, "child_pid", &tid))
		return false;
	int32_t pid = pid_of(machine, hit->thread);
	bool is_thread = pid > 0 && idmap_get(&machine->pids, (uint32_t)tid) == pid + 1U;
	uint32_t child = machine_fork(machine, hit->thread, is_thread ? pid : (int32_t)tid, (int32_t)tid);
	machine_name(machine, child, hit_text(tracepoints, hit, "child_comm"));
	return false;
}

bool translate_exec(struct tracepoints *tracepoints, const struct hit *hit)
{
	enum {
		COMM_BYTES = 16
	};
	char name[COMM_BYTES];
	snprintf(name, sizeof(name), "%s", basename(hit_text(tracepoints, hit, "filename")));
	if (!tracepoints->tasks_are_known)
		machine_exec(tracepoints->machine, hit->thread, name);
	return false;
}

bool translate_exit(struct tracepoints *tracepoints, const struct hit *hit)
{
	int64_t tid;
	if (!tracepoints->tasks_are_known && hit_number(hit, "pid", &tid))
		machine_exit(tracepoints->machine, named_thread(tracepoints, hit, tid, "comm"));
	return false;
}

// An exec renames its thread first, and the old program must keep its name.
bool translate_rename(struct tracepoints *tracepoints, const struct hit *hit)
{
	int64_t tid;
	if (!tracepoints->tasks_are_known && !tracepoints_include(tracepoints, "sched_process_exec") &&
	    hit_number(hit, "pid", &tid))
		named_thread(tracepoints, hit, tid, "newcomm");
	return false;
}

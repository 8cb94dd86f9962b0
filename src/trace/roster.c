#include "trace/roster.h"

static void on_process(struct roster *roster, const void *row)
{
	const struct process_event *event = row;
	vec_extend_to(&roster->processes, (size_t)event->id + 1);
	roster->processes.items[event->id].event = *event;
}

static void on_process_name(struct roster *roster, const void *row)
{
	const struct process_name_event *event = row;
	struct roster_process *process = roster_process(roster, event->process);
	if (process)
		process->event.name = event->name;
}

static void on_process_end(struct roster *roster, const void *row)
{
	const struct process_end_event *event = row;
	struct roster_process *process = roster_process(roster, event->process);
	if (process)
		process->end = *event;
}

static void on_thread(struct roster *roster, const void *row)
{
	const struct thread_event *event = row;
	if (event->id <= THREAD_IDLE)
		return;
	vec_extend_to(&roster->threads, (size_t)event->id + 1);
	roster->threads.items[event->id].event = *event;
}

static void on_thread_name(struct roster *roster, const void *row)
{
	const struct thread_name_event *event = row;
	struct roster_thread *thread = roster_thread(roster, event->thread);
	if (thread)
		thread->event.name = event->name;
}

static void on_thread_end(struct roster *roster, const void *row)
{
	struct roster_thread *thread = roster_thread(roster, ((const struct thread_end_event *)row)->thread);
	if (thread)
		thread->ended = true;
}

static inline void occupy(struct roster *roster, uint16_t cpu, uint32_t thread, int64_t time_ns)
{
	vec_extend_to(&roster->cpus, (size_t)cpu + 1);
	if (time_ns >= roster->cpus.items[cpu].since_ns)
		roster->cpus.items[cpu] = (struct roster_cpu){time_ns, thread};
}

static inline void set_state(struct roster *roster, const struct thread_state_event *event, bool is_switch)
{
	struct roster_thread *thread = roster_thread(roster, event->thread);
	if (!thread || (thread->has_switched && (!is_switch || event->time_ns < thread->state_ns)))
		return;
	thread->has_switched = is_switch;
	thread->state = event->state;
	thread->cpu = event->cpu;
	thread->stack = event->stack;
	thread->state_ns = event->time_ns;
	if (event->state == STATE_RUNNING)
		occupy(roster, event->cpu, event->thread, event->time_ns);
}

static void on_thread_state(struct roster *roster, const void *row)
{
	const struct thread_state_event *event = row;
	set_state(roster, event, event->ran_ns);
}

static void on_switch(struct roster *roster, const void *row)
{
	const struct switch_event *event = row;
	uint8_t state = event->state == STATE_RUNNING ? STATE_READY : event->state;
	set_state(roster, &(struct thread_state_event){event->time_ns, event->cpu, event->prev, state, event->stack},
	          true);
	set_state(roster, &(struct thread_state_event){event->time_ns, event->cpu, event->next, STATE_RUNNING}, true);
	occupy(roster, event->cpu, event->next, event->time_ns);
}

static void on_wakeup(struct roster *roster, const void *row)
{
	const struct wakeup_event *event = row;
	struct roster_thread *thread = roster_thread(roster, event->wakee);
	if (thread)
		thread->woken_ns = event->time_ns;
}

static void (*const handlers[EVENT_COUNT])(struct roster *roster, const void *row) = {
        [EVENT_process] = on_process,
        [EVENT_process_name] = on_process_name,
        [EVENT_process_end] = on_process_end,
        [EVENT_thread] = on_thread,
        [EVENT_thread_name] = on_thread_name,
        [EVENT_thread_end] = on_thread_end,
        [EVENT_thread_state] = on_thread_state,
        [EVENT_switch] = on_switch,
        [EVENT_wakeup] = on_wakeup,
};

bool roster_wants(enum event_id id)
{
	return handlers[id];
}

void roster_note(struct roster *roster, enum event_id id, const void *event)
{
	if (handlers[id])
		handlers[id](roster, event);
}

struct thread_state_event roster_state(const struct roster *roster, const struct roster_thread *thread)
{
	struct thread_state_event event = {
	        .cpu = thread->cpu, .thread = thread->event.id, .state = thread->state, .stack = thread->stack};
	if (event.state == STATE_RUNNING) {
		// If another has its CPU, its switch-out went unrecorded.
		if (roster->cpus.items[thread->cpu].thread != event.thread)
			event.state = STATE_UNKNOWN;
	} else if (event.state != STATE_DEAD && thread->woken_ns && thread->woken_ns >= thread->state_ns) {
		event.state = STATE_READY;
	}
	return event;
}

void roster_cleanup(struct roster *roster)
{
	vec_free(&roster->processes);
	vec_free(&roster->threads);
	vec_free(&roster->cpus);
}

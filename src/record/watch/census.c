#include "record/watch/census.h"

#include <stdio.h>

void census_choose_events(bool types[EVENT_COUNT], bool states)
{
	types[EVENT_process] = types[EVENT_process_name] = types[EVENT_process_end] = types[EVENT_thread] = true;
	if (states)
		types[EVENT_switch] = types[EVENT_wakeup] = types[EVENT_thread_state] = types[EVENT_sample] =
		        types[EVENT_thread_end] = types[EVENT_lost] = true;
}

struct census_process *census_process(struct census *census, uint32_t id)
{
	vec_extend_to(&census->processes, (size_t)id + 1);
	return &census->processes.items[id];
}

struct census_thread *census_thread(struct census *census, uint32_t id)
{
	vec_extend_to(&census->threads, (size_t)id + 1);
	return &census->threads.items[id];
}

static void set_name(struct census_process *process, const struct trace_writer *writer, uint32_t name)
{
	const char *text = trace_writer_text(writer, name);
	snprintf(process->name, sizeof(process->name), "%s", text ? text : "");
}

static void set_state(struct census *census, uint32_t id, enum thread_state state, int64_t time_ns)
{
	struct census_thread *thread = census_thread(census, id);
	if (id <= THREAD_IDLE || thread->state == state)
		return;
	thread->state = state;
	thread->since_ns = time_ns;
}

static void add_thread(struct census *census, const struct thread_event *event)
{
	struct census_thread *thread = census_thread(census, event->id);
	uint32_t earlier = event->origin == ORIGIN_FORK ? 0 : idmap_get(&census->earlier_by_tid, (uint32_t)event->tid);
	*thread = earlier ? census->earlier.items[earlier - 1] : (struct census_thread){.tid = event->tid};
	thread->process = event->process;
	idmap_remove(&census->earlier_by_tid, (uint32_t)event->tid);
}

void census_on_event(struct census *census, const struct trace_writer *writer, enum event_id id, const void *event)
{
	const union {
		struct process_event process;
		struct process_name_event name;
		struct process_end_event end;
		struct thread_event thread;
		struct thread_end_event thread_end;
		struct thread_state_event state;
		struct switch_event change;
		struct wakeup_event wakeup;
		struct sample_event sample;
		struct lost_event lost;
	} *as = event;
	int64_t time_ns = *(const int64_t *)event;
	switch (id) {
	case EVENT_process:
		*census_process(census, as->process.id) = (struct census_process){as->process.pid, .alive = true};
		set_name(census_process(census, as->process.id), writer, as->process.name);
		break;
	case EVENT_process_name:
		set_name(census_process(census, as->name.process), writer, as->name.name);
		break;
	case EVENT_process_end:
		census_process(census, as->end.process)->alive = false;
		break;
	case EVENT_thread:
		add_thread(census, &as->thread);
		break;
	case EVENT_thread_end:
		set_state(census, as->thread_end.thread, STATE_UNKNOWN, time_ns);
		break;
	case EVENT_thread_state:
		set_state(census, as->state.thread, as->state.state, time_ns);
		break;
	case EVENT_switch:
		// Its switch-in may not have been reported.
		set_state(census, as->change.prev, STATE_RUNNING, time_ns);
		set_state(census, as->change.prev, as->change.state, time_ns);
		set_state(census, as->change.next, STATE_RUNNING, time_ns);
		break;
	case EVENT_wakeup:
		if (census_thread(census, as->wakeup.wakee)->state != STATE_RUNNING)
			set_state(census, as->wakeup.wakee, STATE_READY, time_ns);
		break;
	case EVENT_sample:
		set_state(census, as->sample.thread, STATE_RUNNING, time_ns);
		break;
	case EVENT_lost:
		for (size_t i = 0; as->lost.affects & LOST_SWITCHES && i < census->threads.count; i++)
			census->threads.items[i].state = STATE_UNKNOWN;
		break;
	default:
		break;
	}
}

void census_forget(struct census *census)
{
	census->earlier.count = 0;
	idmap_cleanup(&census->earlier_by_tid);
	VEC_FOR(thread, &census->threads) {
		if (thread->state != STATE_READY && thread->state != STATE_BLOCKED)
			continue;
		vec_push(&census->earlier, *thread);
		*idmap_slot(&census->earlier_by_tid, (uint32_t)thread->tid) = census->earlier.count;
	}
	census->threads.count = census->processes.count = 0;
}

void census_cleanup(struct census *census)
{
	vec_free(&census->processes);
	vec_free(&census->threads);
	vec_free(&census->earlier);
	idmap_cleanup(&census->earlier_by_tid);
}

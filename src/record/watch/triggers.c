#include "record/watch/triggers.h"

#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>

#include "record/meters/meminfo.h"
#include "record/meters/thermal.h"
#include "record/watch/census.h"

// A level is judged over windows of a quarter of its hold, within these bounds, so that a brief dip does not end it.
#define LEAST_WINDOW_NS (200 * NS_PER_MS)
#define MOST_WINDOW_NS (2 * NS_PER_S)

struct trigger {
	const struct watch_rule *rule;
	int64_t window_start_ns;
	int64_t amount;    // in this window: the CPU time used, or the longest request, wait or span
	char culprit[128]; // whose that was
	char span[160];    // and which, if it was a span or a frame
	int64_t over_since_ns;
	bool is_over, has_fired; // in this stretch over the threshold
	VEC(int64_t) fired_ns;   // those firings that count towards the limit, and always the last
};

struct triggers {
	VEC(struct trigger) all;
	uint32_t conditions; // a bit for each that some rule has
	unsigned cpu_count;
	struct census census;
	struct sensors thermometers;
	VEC(struct cause) firings;
};

#define FOR_TRIGGERS(trigger, triggers, wanted) \
	VEC_FOR(trigger, &(triggers)->all) \
		if ((trigger)->rule->condition == (wanted))

static bool watches(const struct triggers *triggers, enum condition condition)
{
	return triggers->conditions >> condition & 1;
}

struct triggers *triggers_create(const struct watch_rules *rules, unsigned cpu_count)
{
	struct triggers *triggers = mem_zalloc(sizeof(*triggers));
	triggers->cpu_count = cpu_count;
	VEC_FOR(rule, &rules->all) {
		vec_push(&triggers->all, (struct trigger){rule});
		triggers->conditions |= 1U << rule->condition;
	}
	if (watches(triggers, WHEN_TEMPERATURE))
		thermal_find(&triggers->thermometers);
	return triggers;
}

void triggers_free(struct triggers *triggers)
{
	VEC_FOR(trigger, &triggers->all)
		vec_free(&trigger->fired_ns);
	vec_free(&triggers->all);
	vec_free(&triggers->firings);
	census_cleanup(&triggers->census);
	sensors_cleanup(&triggers->thermometers);
	free(triggers);
}

void triggers_choose_events(const struct triggers *triggers, bool types[EVENT_COUNT])
{
	census_choose_events(types, watches(triggers, WHEN_READY) || watches(triggers, WHEN_BLOCKED));
	types[EVENT_sample] |= watches(triggers, WHEN_CPU);
	types[EVENT_counter] = watches(triggers, WHEN_MEMORY);
	types[EVENT_disk_io] = watches(triggers, WHEN_DISK);
	types[EVENT_event] =
	        watches(triggers, WHEN_OOM) || watches(triggers, WHEN_SPAN) || watches(triggers, WHEN_FRAME);
	types[EVENT_mark] = watches(triggers, WHEN_MARK);
}

static bool may_fire(struct trigger *trigger, int64_t now_ns)
{
	const struct rule_timing *timing = &trigger->rule->timing;
	size_t count = trigger->fired_ns.count;
	if (count && now_ns - trigger->fired_ns.items[count - 1] < timing->cool_down_ns)
		return false;
	if (timing->limit && (int64_t)count == timing->limit &&
	    (!timing->limit_per_ns || now_ns - trigger->fired_ns.items[0] < timing->limit_per_ns))
		return false;
	if ((int64_t)count == MAX(timing->limit, 1))
		memmove(trigger->fired_ns.items, trigger->fired_ns.items + 1,
		        --trigger->fired_ns.count * sizeof(int64_t));
	vec_push(&trigger->fired_ns, now_ns);
	return true;
}

static bool fire(struct triggers *triggers, struct trigger *trigger, int64_t now_ns, const char *reason)
{
	if (triggers->firings.count == MOST_RULES || !may_fire(trigger, now_ns))
		return false;
	struct cause firing = {trigger->rule, now_ns};
	snprintf(firing.reason, sizeof(firing.reason), "%s", reason);
	vec_push(&triggers->firings, firing);
	return true;
}

bool triggers_take(struct triggers *triggers, struct cause *firing_out)
{
	if (!triggers->firings.count)
		return false;
	*firing_out = triggers->firings.items[0];
	memmove(triggers->firings.items, triggers->firings.items + 1, --triggers->firings.count * sizeof(*firing_out));
	return true;
}

static bool is_about(const struct trigger *trigger, const struct census_process *process)
{
	return !trigger->rule->process || !fnmatch(trigger->rule->process, process->name, FNM_CASEFOLD);
}

static const struct census_process *process_of(struct triggers *triggers, uint32_t thread)
{
	return census_process(&triggers->census, census_thread(&triggers->census, thread)->process);
}

// The caller frees it.
static char *describe(const struct census_process *process)
{
	return process->pid > 0 ? mem_printf("%s (pid %d)", process->name, process->pid) : mem_strdup("a process");
}

static bool note_most(struct trigger *trigger, int64_t amount, const struct census_process *process)
{
	if (amount <= MAX(trigger->amount, trigger->rule->threshold) || !is_about(trigger, process))
		return false;
	trigger->amount = amount;
	SCOPED(mem) char *who = describe(process);
	snprintf(trigger->culprit, sizeof(trigger->culprit), "%s", who);
	return true;
}

// `state` is the one in which the thread is known to have been until now.
static void note_wait(struct triggers *triggers, uint32_t id, enum thread_state state, int64_t now_ns)
{
	const struct census_thread *thread = census_thread(&triggers->census, id);
	if (thread->state != state)
		return;
	FOR_TRIGGERS(trigger, triggers, state == STATE_READY ? WHEN_READY : WHEN_BLOCKED)
	note_most(trigger, now_ns - thread->since_ns, census_process(&triggers->census, thread->process));
}

static void note_request(struct triggers *triggers, const struct disk_io_event *request, int64_t duration_ns)
{
	if (!request->is_request || request->end_unseen)
		return;
	FOR_TRIGGERS(trigger, triggers, WHEN_DISK)
	note_most(trigger, duration_ns, process_of(triggers, request->thread));
}

static void on_sample(struct triggers *triggers, const struct sample_event *sample)
{
	FOR_TRIGGERS(trigger, triggers, WHEN_CPU)
	if (!trigger->rule->process || is_about(trigger, process_of(triggers, sample->thread)))
		trigger->amount += sample->weight_ns;
}

static void fire_about(struct triggers *triggers, enum condition condition, int64_t now_ns,
                       const struct census_process *process, const char *what)
{
	SCOPED(mem) char *who = describe(process);
	SCOPED(mem) char *reason = mem_printf("%s %s", who, what);
	FOR_TRIGGERS(trigger, triggers, condition)
	if (is_about(trigger, process))
		fire(triggers, trigger, now_ns, reason);
}

static void on_process_end(struct triggers *triggers, const struct process_end_event *end)
{
	const uint32_t crashes = 1U << SIGSEGV | 1U << SIGBUS | 1U << SIGILL | 1U << SIGFPE | 1U << SIGABRT |
	                         1U << SIGTRAP | 1U << SIGSYS;
	if (end->signal < 0 || end->signal > SIGSYS || !(crashes >> end->signal & 1))
		return;
	SCOPED(mem) char *what = mem_printf("crashed with SIG%s", sigabbrev_np(end->signal));
	fire_about(triggers, WHEN_CRASH, end->time_ns, census_process(&triggers->census, end->process), what);
}

static bool is_text(const struct trace_writer *writer, uint32_t id, const char *text)
{
	const char *found = trace_writer_text(writer, id);
	return found && !strcmp(found, text);
}

static void on_victim(struct triggers *triggers, const struct event_event *event)
{
	static const char start[] = "{\"pid\":";
	if (event->fields.length < sizeof(start) || memcmp(event->fields.text, start, strlen(start)) != 0)
		return;
	long tid = strtol(event->fields.text + strlen(start), NULL, 10);
	uint32_t process = 0;
	VEC_FOR(thread, &triggers->census.threads)
		process = thread->tid == tid ? thread->process : process;
	fire_about(triggers, WHEN_OOM, event->time_ns, census_process(&triggers->census, process),
	           "was killed for lack of memory");
}

static void note_span(struct triggers *triggers, const struct trace_writer *writer, const struct event_event *span,
                      int64_t duration_ns)
{
	enum condition condition = is_text(writer, span->kind, "frame") ? WHEN_FRAME : WHEN_SPAN;
	const char *provider = trace_writer_text(writer, span->provider), *name = trace_writer_text(writer, span->name);
	FOR_TRIGGERS(trigger, triggers, condition)
	if (duration_ns > trigger->rule->threshold && provider && name &&
	    !fnmatch(trigger->rule->provider, provider, FNM_CASEFOLD) &&
	    !fnmatch(trigger->rule->span, name, FNM_CASEFOLD) &&
	    note_most(trigger, duration_ns, process_of(triggers, span->thread)))
		snprintf(trigger->span, sizeof(trigger->span), " %.50s:%.100s", provider, name);
}

static void on_generic(struct triggers *triggers, const struct trace_writer *writer, const struct event_event *event)
{
	// Any program can write an event of that name, but only the kernel's have a CPU.
	if (event->kind)
		note_span(triggers, writer, event, event->duration_ns);
	else if (event->cpu >= 0 && is_text(writer, event->name, "mark_victim"))
		on_victim(triggers, event);
}

static void on_mark(struct triggers *triggers, int64_t time_ns, const char *text)
{
	SCOPED(mem) char *reason = mem_printf("the mark '%.300s' was made", text);
	FOR_TRIGGERS(trigger, triggers, WHEN_MARK)
	if (!fnmatch(trigger->rule->mark, text, FNM_CASEFOLD))
		fire(triggers, trigger, time_ns, reason);
}

void triggers_on_event(struct triggers *triggers, const struct trace_writer *writer, enum event_id id,
                       const void *event)
{
	int64_t time_ns = *(const int64_t *)event;
	const struct counter_event *counter = event;
	const struct disk_io_event *request = event;
	const struct mark_event *mark = event;
	if (id == EVENT_switch)
		note_wait(triggers, ((const struct switch_event *)event)->next, STATE_READY, time_ns);
	else if (id == EVENT_wakeup)
		note_wait(triggers, ((const struct wakeup_event *)event)->wakee, STATE_BLOCKED, time_ns);
	else if (id == EVENT_sample)
		on_sample(triggers, event);
	else if (id == EVENT_disk_io && !request->unfinished)
		note_request(triggers, request, request->duration_ns);
	else if (id == EVENT_counter && counter->process && is_text(writer, counter->name, "process.resident"))
		census_process(&triggers->census, counter->process)->resident_bytes = counter->value;
	else if (id == EVENT_process_end)
		on_process_end(triggers, event);
	else if (id == EVENT_event)
		on_generic(triggers, writer, event);
	else if (id == EVENT_mark && trace_writer_text(writer, mark->text))
		on_mark(triggers, time_ns, trace_writer_text(writer, mark->text));
	census_on_event(&triggers->census, writer, id, event);
}

void triggers_forget(struct triggers *triggers)
{
	census_forget(&triggers->census);
}

// Each of these says what the level is, in a text that the caller frees, if it is over the threshold; or gives NULL.

static char *judge_cpu(const struct triggers *triggers, const struct trigger *trigger, int64_t window_ns)
{
	const struct watch_rule *rule = trigger->rule;
	double cpus = MIN((double)trigger->amount / (double)window_ns, triggers->cpu_count);
	if ((rule->is_share ? cpus / triggers->cpu_count : cpus) * 1000 <= (double)rule->threshold)
		return NULL;
	return mem_printf("%s used %.0f%% of %u CPUs", rule->process ? rule->process : "programs",
	                  100 * cpus / triggers->cpu_count, triggers->cpu_count);
}

static char *judge_memory(const struct triggers *triggers, const struct trigger *trigger)
{
	const struct watch_rule *rule = trigger->rule;
	struct meminfo memory;
	if (!meminfo_read(&memory))
		return NULL;
	int64_t used_bytes = rule->process ? 0 : memory.total - memory.available;
	if (rule->process)
		VEC_FOR(process, &triggers->census.processes)
			used_bytes +=
			        process->alive && is_about(trigger, process) ? MAX(process->resident_bytes, 0) : 0;
	if (used_bytes <= (rule->is_share ? memory.total / 1000 * rule->threshold : rule->threshold))
		return NULL;
	return mem_printf("%s used %s of %s of memory", rule->process ? rule->process : "the machine",
	                  format_size(used_bytes).text, format_size(memory.total).text);
}

static char *judge_temperature(const struct triggers *triggers, const struct trigger *trigger)
{
	int64_t millicelsius;
	const struct sensor *hottest = thermal_hottest(&triggers->thermometers, &millicelsius);
	if (!hottest || millicelsius <= trigger->rule->threshold)
		return NULL;
	return mem_printf("%s was at %.0f C", hottest->name, (double)millicelsius / 1000);
}

static char *judge(const struct triggers *triggers, const struct trigger *trigger, int64_t window_ns)
{
	static const char *const waits[CONDITION_COUNT] = {[WHEN_DISK] = "had a disk request under way",
	                                                   [WHEN_READY] = "waited for a CPU",
	                                                   [WHEN_BLOCKED] = "was blocked",
	                                                   [WHEN_SPAN] = "was in the span",
	                                                   [WHEN_FRAME] = "was in the frame"};
	enum condition condition = trigger->rule->condition;
	if (condition == WHEN_CPU)
		return judge_cpu(triggers, trigger, window_ns);
	if (condition == WHEN_MEMORY)
		return judge_memory(triggers, trigger);
	if (condition == WHEN_TEMPERATURE)
		return judge_temperature(triggers, trigger);
	if (!trigger->amount)
		return NULL;
	return mem_printf("%s %s%s for %s", trigger->culprit, waits[condition], trigger->span,
	                  format_duration(trigger->amount).text);
}

static void check_level(struct triggers *triggers, struct trigger *trigger, int64_t now_ns)
{
	int64_t hold_ns = trigger->rule->hold_ns, window_ns = now_ns - trigger->window_start_ns;
	if (window_ns < MIN(MAX(hold_ns / 4, LEAST_WINDOW_NS), MOST_WINDOW_NS))
		return;
	SCOPED(mem) char *level = judge(triggers, trigger, window_ns);
	if (level && !trigger->is_over) {
		trigger->over_since_ns = trigger->window_start_ns;
		trigger->has_fired = false;
	}
	trigger->is_over = level != NULL;
	trigger->window_start_ns = now_ns;
	trigger->amount = 0;
	if (level && !trigger->has_fired && now_ns - trigger->over_since_ns >= hold_ns)
		trigger->has_fired = fire(triggers, trigger, now_ns, level);
}

struct moment {
	struct triggers *triggers;
	const struct trace_writer *writer;
	int64_t now_ns;
};

static void note_open_request(void *context, uint64_t key, void *span)
{
	(void)key;
	const struct moment *moment = context;
	const struct disk_io_event *request = span;
	note_request(moment->triggers, request, moment->now_ns - request->time_ns);
}

static void note_open_span(void *context, uint64_t key, void *span)
{
	(void)key;
	const struct moment *moment = context;
	const struct event_event *event = span;
	if (event->kind && !span_is_withheld(span))
		note_span(moment->triggers, moment->writer, event, moment->now_ns - event->time_ns);
}

void triggers_check(struct triggers *triggers, const struct trace_writer *writer, const struct spans *spans,
                    int64_t now_ns)
{
	struct moment moment = {triggers, writer, now_ns};
	spans_each(spans, EVENT_disk_io, note_open_request, &moment);
	spans_each(spans, EVENT_event, note_open_span, &moment);
	for (uint32_t id = 0; id < triggers->census.threads.count; id++) {
		note_wait(triggers, id, STATE_READY, now_ns);
		note_wait(triggers, id, STATE_BLOCKED, now_ns);
	}
	VEC_FOR(trigger, &triggers->all)
		if (trigger->rule->condition < WHEN_CRASH)
			check_level(triggers, trigger, now_ns);
}

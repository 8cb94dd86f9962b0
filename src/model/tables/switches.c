#include "model/lookups.h"
#include "model/schedule.h"

static DEFINE_LOOKUP(state, known_id(model_intern(model, field_label(KIND_STATE, cell))));
static DEFINE_LOOKUP(waker_kind, known_id(model_intern(model, field_label(KIND_CONTEXT, cell))));
static DEFINE_LOOKUP(waker_key, cell < model->threads.count ? known_id(cell) : MISSING);
static DEFINE_LOOKUP(sender_tid, lookup_thread_tid(model, waker_code_sender(model, cell)));
static DEFINE_LOOKUP(priority, cell ? (int64_t)cell - PRIORITY_CODE_OF_0 : MISSING);

static const struct column_decl columns[] = {
        {"time_ns", TYPE_TIME, SWITCH_TIME, NULL, "Switch-in: the wait is over and the run begins"},
        {"switch_out_ns", TYPE_TIME, SWITCH_OUT, NULL, "The switch-out before it"},
        {"cpu", TYPE_NUMBER, SWITCH_CPU, lookup_cpu, "CPU that it then ran on"},
        THREAD_COLUMNS(SWITCH_THREAD),
        {"state", TYPE_TEXT, SWITCH_STATE, state,
         "Why it was off the CPU: ready (preempted), sleeping, blocked, idle, stopped or new; running if it was not"},
        {"wait_ns", TYPE_DURATION, SWITCH_WAIT, NULL, "From switch-out to wake-up; 0 after preemption",
         .starts_at = "switch_out_ns"},
        {"ready_ns", TYPE_DURATION, SWITCH_READY, NULL, "From there to switch-in", .ends_at = "time_ns"},
        {"run_ns", TYPE_DURATION, SWITCH_RUN, NULL, "CPU time from there to the next switch-out, less interrupts",
         .starts_at = "time_ns", .part_of = "on_cpu_ns"},
        {"interrupt_ns", TYPE_DURATION, SWITCH_INTERRUPT, NULL, "Time that interrupts took from that run",
         .starts_at = "time_ns", .part_of = "on_cpu_ns"},
        {"on_cpu_ns", TYPE_DURATION, SWITCH_ON_CPU, NULL, "The two together: from switch-in to the next switch-out",
         .starts_at = "time_ns"},
        {"priority", TYPE_NUMBER, SWITCH_PRIORITY, priority, "At switch-in, as in `priorities`: lower runs first"},
        STACK_COLUMNS("stack", SWITCH_STACK, "Where the thread stopped"),
        {"waker_kind", TYPE_TEXT, SWITCH_WAKER_KIND, waker_kind, "What woke it: thread, irq, softirq or timer"},
        {"waker_process", TYPE_TEXT, SWITCH_WAKER, lookup_thread_process, "The waker's program, if it is a thread"},
        {"waker_pid", TYPE_NUMBER, SWITCH_WAKER, lookup_thread_pid, "Its process id"},
        {"waker_thread", TYPE_TEXT, SWITCH_WAKER, lookup_thread_name, "Its thread name"},
        {"waker_tid", TYPE_NUMBER, SWITCH_WAKER, lookup_thread_tid, "Its thread id"},
        {"waker_process_key", TYPE_NUMBER, SWITCH_WAKER, lookup_thread_process_key, "Its process_key"},
        {"waker_thread_key", TYPE_NUMBER, SWITCH_WAKER, waker_key, "Its thread_key"},
        STACK_COLUMNS("waker_stack", SWITCH_WAKER_STACK, "The waker's stack, or the interrupt's"),
        {"sender_tid", TYPE_NUMBER, SWITCH_WAKER, sender_tid,
         "If a packet from this machine woke it, the thread that sent it"},
        {"woke_another", TYPE_FLAG, SWITCH_WOKE, NULL, "Whether it woke another recorded thread during the run"},
        {"previous_thread_key", TYPE_NUMBER, SWITCH_PREVIOUS, lookup_id,
         "The thread that left the CPU to it; 1 if the CPU was idle"},
};

#define RUN_TERMS "sum(run_ns), sum(ready_ns), sum(wait_ns), count", "sum(run_ns)"

enum {
	BY_THREAD,
	BY_CPU,
	WAITS,
	DELAYS,
	BY_PRIORITY
};

static const struct preset_decl presets[] = {
        [BY_THREAD] = {"By process and thread", "process, thread, tid", RUN_TERMS},
        [BY_CPU] = {"By CPU", "cpu, process", "sum(run_ns), sum(interrupt_ns), sum(ready_ns), sum(wait_ns), count",
                    "sum(run_ns)"},
        [WAITS] = {"Waits and their wakers", "process, thread, stack, waker_thread, waker_stack",
                   "sum(wait_ns), max(wait_ns), sum(ready_ns), count", "sum(wait_ns)"},
        [DELAYS] = {"Waiting for a CPU", "process, thread",
                    "sum(ready_ns), avg(ready_ns), p99(ready_ns), max(ready_ns), count", "sum(ready_ns)"},
        [BY_PRIORITY] = {"By priority", "priority, process, thread", RUN_TERMS},
};

static const struct graph_decl graphs[] = {
        {"process", "By process", GRAPH_AREAS, "process", "sum(run_ns)", .preset = BY_THREAD},
        {"thread", "By thread", GRAPH_AREAS, "thread, tid", "sum(run_ns)", .preset = BY_THREAD},
        {"cpu", "By CPU", GRAPH_AREAS, "cpu", "sum(run_ns)", .preset = BY_CPU},
        {"cpu_lanes", "CPU lanes", GRAPH_SPANS, "cpu", .preset = BY_CPU, .states = {{"running", "on_cpu_ns"}},
         .label = "process"},
        {"thread_lanes", "Thread lanes", GRAPH_SPANS, "process, thread, tid, thread_key", .preset = WAITS,
         .states = {{"waiting", "wait_ns"}, {"ready", "ready_ns"}, {"running", "on_cpu_ns"}}, .order = LANES_BY_WORK,
         .link = {"waker_thread_key", "thread_key"}},
        {"ready", "Threads waiting for a CPU", GRAPH_LINES, "process", "sum(ready_ns)", .preset = DELAYS},
        {"priority", "By priority", GRAPH_AREAS, "priority", "sum(run_ns)", .preset = BY_PRIORITY},
        {"count", "Context switches", GRAPH_BARS, "process", "count", .preset = BY_THREAD},
        {"latency", "Delays for a CPU", GRAPH_SCATTER, "process", "ready_ns", .preset = DELAYS},
};

static unsigned store_for(const struct model *model, unsigned store)
{
	return store == SWITCH_RUN && !model->trace->row_counts[EVENT_interrupt] ? SWITCH_ON_CPU : store;
}

const struct table_decl switches_table = {
        .name = "switches",
        .title = "CPU usage (precise)",
        .about = "a thread's wait and the run that follows",
        .notes =
                "A thread's rows cover its life within the trace, so the sum of `run_ns` is its CPU time. Rows are "
                "cut to the trace: one that was under way at the start has a `switch_out_ns` of 0, and a wait that "
                "is not over at the end has that end as its `time_ns`, no `cpu`, and a `run_ns` of 0. At exec, the "
                "run is split between the old program and the new one. A duration is NULL where events were lost "
                "during it (for a run, on its own CPU), or where the events contradict each other. Without the source `interrupts`, their time stays in `run_ns` and `interrupt_ns` is NULL. A range that cuts a run takes the same share of both.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"switch_out_ns", "time_ns", "on_cpu_ns"},
        .view = {.listed = "time_ns, cpu, process, tid, state, wait_ns, ready_ns, run_ns, waker_kind, waker_process, "
                           "waker_tid",
                 .sort = "time_ns",
                 .group = "process, pid, thread, tid",
                 .measures = "sum(run_ns), sum(ready_ns), sum(wait_ns), count",
                 .weight = "wait_ns"},
        TABLE_VIEWS(presets, graphs),
        .build = schedule_build,
        .store_for = store_for,
};

// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What each thread uses. A sweep over the tasks, an exec and an exit each report what has come since the last report.
// The kernel's totals for a process would not do: they take in the I/O of each child that it has waited for.
//
// Perf events count on each CPU. At every switch and timer, what they have gained goes to the thread that was running.
#include "record/probe/records/counters.h"
#include "record/probe/kernel_usage.h"
#include "record/probe/sample.h"

struct counters_thread {
	__u64 reported[USAGE_COUNT];
	__u64 counts[MOST_PERF_EVENTS];
	__u32 threads, descriptors; // as last reported
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct counters_thread);
} counters_threads SEC(".maps");

// By CPU and event. The recorder sets the number of entries of both.
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
	__uint(max_entries, 1);
} counters_events SEC(".maps");
MAPPED_ARRAY(counters_cpus, sizeof(struct cpu_counts), 1);

PROBE_INLINE void counters_read(const struct task_struct *task, const struct counters_thread *thread, __u64 *totals)
{
	const struct task_struct___usage *more = (const void *)task;
	totals[USAGE_CPU] = task->se.sum_exec_runtime;
	if (bpf_core_field_exists(more->ioac.rchar)) {
		totals[USAGE_READ] = more->ioac.rchar;
		totals[USAGE_WRITTEN] = more->ioac.wchar;
		totals[USAGE_READS] = more->ioac.syscr;
		totals[USAGE_WRITES] = more->ioac.syscw;
	}
	if (bpf_core_field_exists(more->ioac.read_bytes)) {
		totals[USAGE_DISK_READ] = more->ioac.read_bytes;
		totals[USAGE_DISK_WRITTEN] = more->ioac.write_bytes;
	}
	totals[USAGE_FAULTS] = task->min_flt + task->maj_flt;
	totals[USAGE_HARD_FAULTS] = task->maj_flt;
	totals[USAGE_SWITCHES] = task->nvcsw + task->nivcsw;
	for (int i = 0; i < MOST_PERF_EVENTS; i++)
		totals[USAGE_FIRST_EVENT + i] = thread->counts[i];
}

// Counting starts from what a thread has when it is first met.
PROBE_INLINE struct counters_thread *counters_meet(struct task_struct *task)
{
	struct counters_thread *thread = bpf_task_storage_get(&counters_threads, task, NULL, 0);
	if (!thread && (thread = bpf_task_storage_get(&counters_threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE)))
		counters_read(task, thread, thread->reported);
	return thread;
}

PROBE_INLINE int counters_report(struct task_struct *task, enum occasion occasion, __u32 threads, __u32 descriptors)
{
	struct counters_thread *thread = counters_meet(task);
	struct ring *ring = hold_ring();
	if (ring && !thread && occasion != AT_SWEEP)
		count_loss(ring, RECORD_USAGE);
	if (!ring || !thread)
		return 0;
	__u64 totals[USAGE_COUNT] = {0};
	__u64 differences = occasion | (threads ^ thread->threads) | (descriptors ^ thread->descriptors);
	counters_read(task, thread, totals);
	for (int i = 0; i < USAGE_COUNT; i++)
		differences |= totals[i] ^ thread->reported[i];
	struct reservation reserved;
	struct usage_record *record = differences ? record_begin(ring, RECORD_USAGE, sizeof(*record), &reserved) : NULL;
	if (!record)
		return 0;
	record->head.tid = task->pid;
	record->head.detail = occasion;
	record->threads = thread->threads = threads;
	record->descriptors = thread->descriptors = descriptors;
	// A sweep can meet a thread that is reporting its own exit.
	for (int i = 0; i < USAGE_COUNT; i++)
		record->changes[i] = totals[i] - __sync_lock_test_and_set(&thread->reported[i], totals[i]);
	record_end(&record->head, &reserved);
	return 0;
}

struct counters_bitmap {
	const unsigned long *words;
	__u64 set_bits;
};

static long counters_add_word(__u32 index, struct counters_bitmap *bitmap)
{
	__u64 word;
	bpf_probe_read_kernel(&word, sizeof(word), bitmap->words + index);
	bitmap->set_bits += __builtin_popcountll(word);
	return 0;
}

SEC("iter/task")
int counters_sweep(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	if (!task || !in_scope(task) || is_leaving(task))
		return 0;
	struct counters_bitmap open = {0};
	__u32 threads = 0;
	if (speaks_for_process(task)) {
		const struct fdtable *table = BPF_CORE_READ(task, files, fdt);
		open.words = BPF_CORE_READ(table, open_fds);
		bpf_loop(BPF_CORE_READ(table, max_fds) / 64, counters_add_word, &open, 0);
		threads = task->signal->live.counter;
	}
	return counters_report(task, AT_SWEEP, threads, open.set_bits);
}

// Gives the current thread what the CPU's events have gained.
__noinline int counters_charge(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 cpu = bpf_get_smp_processor_id();
	struct cpu_counts *counts = bpf_map_lookup_elem(&counters_cpus, &cpu);
	if (!config.counted_events || !counts)
		return 0;
	struct counters_thread *thread = in_scope(task) ? bpf_task_storage_get(&counters_threads, task, NULL, 0) : NULL;
	// After a switch that the kernel kept from the probes, the gain is partly another thread's.
	if (counts->tid != (__u32)task->pid) {
		counts->uncharged += thread && counts->values[0];
		counts->tid = task->pid;
		thread = NULL;
	}
	for (__u32 i = 0; i < MOST_PERF_EVENTS && i < config.counted_events; i++) {
		struct bpf_perf_event_value now;
		OPAQUE(thread);
		__u64 before = *(volatile __u64 *)&counts->values[i];
		// A timer may interrupt this, and then takes the gain. An event that was opened again starts from 0.
		if (!bpf_perf_event_read_value(&counters_events, cpu * MOST_PERF_EVENTS + i, &now, sizeof(now)) &&
		    __sync_val_compare_and_swap(&counts->values[i], before, now.counter) == before && thread &&
		    now.counter > before)
			__sync_fetch_and_add(&thread->counts[i], now.counter - before);
	}
	return 0;
}

SEC("tp_btf/sched_switch")
int counters_switch(__u64 *context)
{
	counters_charge();
	__u32 cpu = bpf_get_smp_processor_id();
	struct cpu_counts *counts = bpf_map_lookup_elem(&counters_cpus, &cpu);
	if (counts)
		counts->tid = ((const struct task_struct *)context[2])->pid;
	return 0;
}

// For a thread that keeps its CPU.
SEC("tp_btf/hrtimer_expire_entry")
int counters_timer(__u64 *context)
{
	(void)context;
	return counters_charge();
}

SEC("tp_btf/task_newtask")
int counters_fork(__u64 *context)
{
	struct task_struct *child = (void *)context[0];
	if (in_scope(child))
		counters_meet(child);
	return 0;
}

// The renaming is the last that is heard of a program which exec replaces.
SEC("tp_btf/task_rename")
int counters_replaced(__u64 *context)
{
	struct task_struct *task = (void *)context[0];
	if (!task->mm || task->mm->start_code || !in_scope(task) || !hold_ring())
		return 0;
	counters_charge();
	return counters_report(task, AT_EXEC, 0, 0);
}

// The launched command joins the scope here.
SEC("tp_btf/sched_process_exec")
int counters_exec(__u64 *context)
{
	struct task_struct *task = (void *)context[0];
	if (!in_scope(task) || !hold_ring())
		return 0;
	counters_charge();
	struct counters_thread *thread = counters_meet(task);
	if (thread)
		thread->threads = 0;
	return 0;
}

SEC("tp_btf/sched_process_exit")
int counters_exit(__u64 *context)
{
	struct task_struct *task = (void *)context[0];
	if (!in_scope(task) || !hold_ring())
		return 0;
	counters_charge();
	return counters_report(task, AT_EXIT, 0, 0);
}

SEC("perf_event")
int counters_overflow(struct sample_context *context)
{
	return take_sample(context, RECORD_OVERFLOW, bpf_get_attach_cookie(context), WANTS_STACKS(counters));
}

// The time in which a thread on the path could run: in which code it did, and what kept it from a CPU.
#include "model/path/walker.h"

enum {
	// Runs shorter than the sampling period get their samples at random, so a sample has to reach beyond its
	// weight.
	SAMPLE_REACH = 4
};

// A sample stands for the thread's running on the path since the one before, and a run's last for the rest of that run.
void explain_run(struct walker *walker, int64_t from_ns)
{
	const __auto_type samples = &walker->evidence->samples;
	const struct strands *strands = &samples->by_thread;
	uint32_t id = walker->top->thread, first = strands->starts[id];
	struct walked_thread *thread = &walker->threads[id];
	if (first == strands->starts[id + 1]) {
		walker_blame(walker, from_ns, (struct blame){.kind = CAUSE_RUNNING});
		return;
	}
	from_ns = MAX(from_ns, walker->top->floor_ns);
	uint32_t at = thread->sample_hint = strands_find_near(strands, id, walker->now_ns + 1, thread->sample_hint);
	for (bool is_last = true; walker->now_ns > from_ns; is_last = false, at--) {
		int64_t sample_ns = at > first ? strands_time(strands, at - 1) : MISSING;
		bool is_sampled = sample_ns > from_ns;
		uint32_t stack = is_sampled ? store_get(samples->stack, strands->rows[at - 1]) : 0;
		int64_t weight_ns = is_sampled ? store_get(samples->weight, strands->rows[at - 1]) : 0;
		int64_t reach_ns = SAMPLE_REACH * MAX(weight_ns, 0), until_ns = MAX(sample_ns, from_ns);
		if (is_last && is_sampled) {
			walker_blame(walker, sample_ns + reach_ns, (struct blame){.kind = CAUSE_RUNNING});
			walker_blame(walker, sample_ns, (struct blame){.kind = CAUSE_RUNNING, .stack = stack});
		} else if (thread->sample_left_ns > 0) {
			int64_t reached_ns = MAX(until_ns, walker->now_ns - thread->sample_left_ns);
			thread->sample_left_ns -= walker->now_ns - reached_ns;
			walker_blame(walker, reached_ns,
			             (struct blame){.kind = CAUSE_RUNNING, .stack = thread->sample_stack});
		}
		walker_blame(walker, until_ns, (struct blame){.kind = CAUSE_RUNNING});
		if (is_sampled) {
			thread->sample_stack = stack;
			thread->sample_left_ns = reach_ns;
		}
	}
}

static inline void blame_rival(struct walker *walker, int64_t from_ns, uint32_t rival)
{
	walker_blame(walker, from_ns, (struct blame){.kind = CAUSE_READY, .other = rival, .outside = !rival});
}

// Between the recorded runs of a CPU, it belonged to whoever then gave it up: the idle task, or a thread from outside.
static inline void explain_queue(struct walker *walker, uint32_t cpu_code, int64_t from_ns)
{
	const struct strands *runs = &walker->evidence->switches.by_cpu;
	if (!cpu_code)
		walker_blame(walker, from_ns, (struct blame){.kind = CAUSE_READY});
	if (walker->now_ns <= from_ns)
		return;
	uint32_t at = strands_find_near(runs, cpu_code, walker->now_ns, walker->cpu_hints[cpu_code]);
	for (walker->cpu_hints[cpu_code] = at; walker->now_ns > from_ns; at--) {
		bool has_run = at > runs->starts[cpu_code];
		uint32_t run = has_run ? runs->rows[at - 1] : 0;
		int64_t in_ns = has_run ? runs->times[run] : from_ns;
		int64_t length_ns = has_run ? switch_cell(walker, SWITCH_ON_CPU, run) : 0;
		int64_t out_ns = in_ns + MAX(length_ns, 0);
		if (out_ns < walker->now_ns)
			blame_rival(walker, MAX(out_ns, from_ns),
			            at < runs->starts[cpu_code + 1]
			                    ? switch_cell(walker, SWITCH_PREVIOUS, runs->rows[at])
			                    : 0);
		if (has_run)
			blame_rival(walker, MAX(in_ns, from_ns), switch_cell(walker, SWITCH_THREAD, run));
	}
}

// A quota stops the thread that it was reported for, and those of its process that are queued on the same CPU. It
// lasts until the next period, and for longer if the group is in debt, which shows when the CPU was left idle.
static void explain_throttles(struct walker *walker, uint32_t row, uint32_t process, int64_t from_ns)
{
	const __auto_type throttles = &walker->evidence->throttles;
	const struct strands *strands = &throttles->by_process;
	uint32_t cpu_code = switch_cell(walker, SWITCH_CPU, row);
	bool was_left_idle = switch_cell(walker, SWITCH_PREVIOUS, row) == THREAD_IDLE;
	for (uint32_t at = strands_find(strands, process, walker->evidence->switches.in_ns[row]);
	     at > strands->starts[process] && strands_time(strands, at - 1) >= from_ns; at--) {
		uint32_t throttle = strands->rows[at - 1];
		bool is_own = store_get(throttles->thread, throttle) == walker->top->thread;
		if (!is_own && store_get(throttles->cpu, throttle) != cpu_code)
			continue;
		int64_t time_ns = strands->times[throttle], refill_ns = store_get(throttles->refill, throttle);
		if (!was_left_idle && refill_ns >= 0 && refill_ns < walker->now_ns - time_ns)
			explain_queue(walker, cpu_code, MAX(time_ns + refill_ns, walker->top->floor_ns));
		walker_blame(walker, is_own ? from_ns : time_ns,
		             (struct blame){.kind = CAUSE_THROTTLED, .object = store_get(throttles->cgroup, throttle)});
	}
}

void explain_ready(struct walker *walker, uint32_t row, int64_t from_ns)
{
	const struct evidence *evidence = walker->evidence;
	uint32_t process = evidence->model->threads.items[walker->top->thread].process;
	if (evidence->throttles.by_process.starts[process] < evidence->throttles.by_process.starts[process + 1])
		explain_throttles(walker, row, process, from_ns);
	uint32_t cpu_code = switch_cell(walker, SWITCH_CPU, row);
	from_ns = MAX(from_ns, walker->top->floor_ns);
	// Where threads take turns quickly, the row before is the one run that it was behind.
	const int64_t *in_ns = evidence->switches.in_ns;
	if (row && cpu_code && switch_cell(walker, SWITCH_CPU, row - 1) == cpu_code &&
	    (uint64_t)in_ns[row - 1] <= (uint64_t)from_ns &&
	    switch_cell(walker, SWITCH_ON_CPU, row - 1) >= walker->now_ns - in_ns[row - 1])
		blame_rival(walker, from_ns, switch_cell(walker, SWITCH_THREAD, row - 1));
	else
		explain_queue(walker, cpu_code, from_ns);
}

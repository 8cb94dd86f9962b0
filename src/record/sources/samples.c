#include <inttypes.h>
#include <sys/ioctl.h>

#include "base/units.h"
#include "record/meters/sensors.h"
#include "record/session.h"

static bool configure(struct session *session, struct probe_config *config, struct error *err)
{
	(void)config;
	int64_t asked_hz = session->options->sample_hz, most_hz = MOST_SAMPLE_HZ, limit_hz;
	if (sensor_number("/proc/sys/kernel/perf_event_max_sample_rate", "", &limit_hz))
		most_hz = MAX(limit_hz, 1);
	if (asked_hz > most_hz)
		return fail(err,
		            "the kernel allows %" PRId64 " samples a second: lower -F, or raise the setting "
		            "kernel.perf_event_max_sample_rate",
		            most_hz);
	int64_t hz = asked_hz ? asked_hz : MIN(DEFAULT_SAMPLE_HZ, most_hz);
	// A round period would keep step with a program's own timers, and see all of their work or none of it.
	session->sample_period_ns = NS_PER_S / hz + (asked_hz ? 0 : NS_PER_S / hz / 331);
	session_add_fact(session, "sample_hz", "%" PRId64, hz);
	return true;
}

// A timer, since virtual machines often have no counters. The event's notices of throttling join the mapping records.
static bool open_cpu(struct session *session, unsigned cpu, int *fd_out, struct error *err)
{
	struct perf_event_attr attr = {
	        .config = PERF_COUNT_SW_CPU_CLOCK,
	        .sample_period = session->sample_period_ns,
	        .exclude_idle = 1,
	        .disabled = 1,
	};
	SCOPED(fd) int fd = perf_open(attr, cpu);
	if (fd < 0)
		return fail_os(err, "opening the sampling timer on CPU %u", cpu);
	if (!probes_attach_event(session->probes, "samples_take", fd, err))
		return false;
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, session->cpus[cpu].mappings.fd) || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		return fail_os(err, "starting the sampling timer on CPU %u", cpu);
	*fd_out = MOVE_FD(fd);
	return true;
}

// A sample without a stack still knows the function that it landed in.
static uint32_t leaf_stack(struct session *session, const struct sample_record *record)
{
	if (is_kernel_address(record->ip))
		return kernel_stacks_join(session->kernel_stacks, STACK_INCOMPLETE,
		                          kernel_stacks_add(session->kernel_stacks, &record->ip, 1, true));
	return user_stacks_leaf(session->user_stacks, session->tasks.by_tid[record->head.tid].process, record->ip);
}

static void on_sample(struct session *session, const struct ring_entry *entry)
{
	const struct sample_record *record = (const void *)entry->record;
	uint32_t thread = session_thread(session, record->head.tid);
	uint32_t stack = session_stack(session, entry, sizeof(*record));
	TRACE_ADD(session->writer, sample, .time_ns = session->now_ns, .cpu = entry->cpu, .thread = thread,
	          .weight_ns = session->sample_period_ns, .stack = stack ? stack : leaf_stack(session, record),
	          .in_interrupt = record->head.detail);
}

const struct source samples_source = {
        .name = "samples",
        .about = "What each CPU is running, a thousand times a second",
        .stacks_by_default = true,
        .lost_bit = LOST_SAMPLES,
        .handlers = {[RECORD_SAMPLE] = on_sample},
        .configure = configure,
        .open_cpu = open_cpu,
};

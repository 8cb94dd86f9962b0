// Samples of the profile timer.
#include "base/units.h"
#include "import/etl/kernel/stacks.h"
#include "import/etl/kernel/tasks.h"

enum {
	IN_DPC_OR_ISR = 3,
	SOURCE_TIMER = 0,
	INTERVAL_UNIT_NS = 100,
	USUAL_INTERVAL_NS = 1000000,
};

enum {
	STARTS,
	STOPS
};

// Until the interval is known, weights count intervals.
struct samples {
	uint32_t interval_ns;
};

static uint32_t weight_of(uint32_t count, uint32_t interval_ns)
{
	return (uint32_t)MIN((uint64_t)count * interval_ns, UINT32_MAX);
}

static bool read_sample(struct reading *reading)
{
	struct etl *etl = reading->etl;
	const struct samples *samples = reading->state;
	const struct etl_record *record = reading->record;
	uint64_t address = take_pointer(reading);
	int32_t tid = take_id(reading);
	uint16_t count = cursor_u16(&reading->in);
	bool in_interrupt = cursor_u8(&reading->in) & IN_DPC_OR_ISR;
	if (reading->in.failed || tid < 0)
		return false;
	if (!tid && !in_interrupt)
		return true;
	uint32_t thread = etl_find_thread(etl, -1, tid);
	BACKLOG_ADD(&etl->backlog, sample, .time_ns = record->time_ns, .cpu = record->cpu,
	            .thread = tid ? thread : etl_idle_thread(etl),
	            .weight_ns = weight_of(MAX(count, 1), MAX(samples->interval_ns, 1)), .in_interrupt = in_interrupt,
	            .stack = etl_stack_of(etl, record->time_ns, record->cpu, thread, address));
	return true;
}

static void set_interval(struct etl *etl, struct samples *samples, uint32_t interval_ns)
{
	if (!EXCHANGE(samples->interval_ns, interval_ns))
		BACKLOG_FOR(row, &etl->backlog, sample)
			row->weight_ns = weight_of(row->weight_ns, interval_ns);
}

static bool read_interval(struct reading *reading)
{
	uint32_t source = cursor_u32(&reading->in), interval = cursor_u32(&reading->in), old = cursor_u32(&reading->in);
	if (reading->in.failed)
		return false;
	interval = reading->variant == STOPS && old ? old : interval;
	if (source == SOURCE_TIMER && interval && interval <= UINT32_MAX / INTERVAL_UNIT_NS)
		set_interval(reading->etl, reading->state, interval * INTERVAL_UNIT_NS);
	return true;
}

static void finish(struct etl *etl, void *state)
{
	struct samples *samples = state;
	if (!etl->backlog.rows[EVENT_sample].count)
		return;
	if (!samples->interval_ns) {
		import_warn(etl->import,
		            "the trace does not say how often it sampled: weights are for Windows' usual 1 ms");
		set_interval(etl, samples, USUAL_INTERVAL_NS);
	}
	SCOPED(mem) char *hz = mem_printf("%.0f", (double)NS_PER_S / samples->interval_ns);
	trace_writer_fact(etl->import->writer, "sample_hz", hz);
}

static const struct etl_handler handlers[] = {
        {GROUP_PERFINFO, 46, 2, "PerfInfo/Sample", read_sample},
        {GROUP_PERFINFO, 72, 0, "PerfInfo/SetInterval", read_interval, STARTS},
        {GROUP_PERFINFO, 73, 0, "PerfInfo/CollectionStart", read_interval, STARTS},
        {GROUP_PERFINFO, 74, 0, "PerfInfo/CollectionEnd", read_interval, STOPS},
};

const struct etl_subject etl_samples_subject = {handlers, COUNT_OF(handlers), sizeof(struct samples), finish};

#include "record/sources/hard_faults.h"

#include <sys/ioctl.h>

#include "record/probe/records/faults.h"
#include "record/sources/file_names.h"

static bool configure(struct session *session, struct probe_config *config, struct error *err)
{
	(void)err;
	if (config->sources & SOURCE_BIT(faults))
		probes_leave_out(session->probes, "hard_faults_read");
	if (config->sources & (SOURCE_BIT(faults) | SOURCE_BIT(switches)))
		probes_leave_out(session->probes, "hard_faults_sleep");
	return true;
}

bool hard_faults_open_event(struct session *session, uint64_t event, const char *program, unsigned cpu, int *fd_out,
                            struct error *err)
{
	SCOPED(fd)
	int fd = perf_open((struct perf_event_attr){.config = event, .sample_period = 1, .disabled = 1}, cpu);
	if (fd < 0)
		return fail_os(err, "opening the count of page faults on CPU %u", cpu);
	if (!probes_attach_event(session->probes, program, fd, err))
		return false;
	if (ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		return fail_os(err, "starting the count of page faults on CPU %u", cpu);
	*fd_out = MOVE_FD(fd);
	return true;
}

static bool open_cpu(struct session *session, unsigned cpu, int *fd_out, struct error *err)
{
	return hard_faults_open_event(session, PERF_COUNT_SW_PAGE_FAULTS_MAJ, "hard_faults_finish", cpu, fd_out, err);
}

static uint32_t op_of(struct session *session, uint32_t bits)
{
	if (!(bits & FAULT_WAS_ENTERED))
		return 0;
	return session_word(session, bits & FAULT_ON_EXECUTE ? "execute" : bits & FAULT_ON_WRITE ? "write" : "read");
}

static uint32_t kind_of(struct session *session, uint32_t bits)
{
	if (bits & FAULT_ON_PRESENT_PAGE)
		return session_word(session, "protection");
	if (bits & FAULT_IN_FILE)
		return session_word(session, "file");
	return bits & FAULT_IN_ANONYMOUS ? session_word(session, "anonymous") : 0;
}

static void on_fault(struct session *session, const struct ring_entry *entry)
{
	const struct fault_record *record = (const void *)entry->record;
	uint32_t bits = record->head.detail;
	TRACE_ADD(session->writer, fault, .time_ns = session->now_ns,
	          .duration_ns = record->start_ns ? (int64_t)(record->head.time_ns - record->start_ns) : UNKNOWN_I64,
	          .hard = bits & FAULT_IS_HARD, .in_kernel = (bits & FAULT_IN_KERNEL) != 0, .cpu = entry->cpu,
	          .thread = session_thread(session, record->head.tid), .address = record->address,
	          .op = op_of(session, bits), .kind = kind_of(session, bits),
	          .path = file_names_string(session, record->file),
	          .offset = bits & FAULT_IN_FILE ? (int64_t)record->offset : UNKNOWN_I64,
	          .stack = session_stack(session, entry, sizeof(*record)));
}

const struct source hard_faults_source = {
        .name = "hard-faults",
        .about = "Page faults that had to wait for a file or for swap: the address, the file and how long",
        .needs = SOURCE_BIT(file_names),
        .tracepoints = "page_fault_kernel",
        .lost_bit = LOST_FAULTS,
        .handlers = {[RECORD_FAULT] = on_fault},
        .configure = configure,
        .open_cpu = open_cpu,
};

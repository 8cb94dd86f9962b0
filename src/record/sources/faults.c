#include "record/sources/hard_faults.h"

static bool open_cpu(struct session *session, unsigned cpu, int *fd_out, struct error *err)
{
	return hard_faults_open_event(session, PERF_COUNT_SW_PAGE_FAULTS_MIN, "faults_finish", cpu, fd_out, err);
}

const struct source faults_source = {
        .name = "faults",
        .about = "Every page fault, minor ones too: the address, the file and how long",
        .needs = SOURCE_BIT(hard_faults),
        .tracepoints = "page_fault_user",
        .lost_bit = LOST_FAULTS,
        .open_cpu = open_cpu,
};

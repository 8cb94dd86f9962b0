#include "record/boot/load.h"

#include "base/file.h"
#include "base/units.h"
#include "record/clock.h"

struct load load_read(pid_t recorder)
{
	enum {
		IDLE = 3,
		STOLEN = 7 // by a hypervisor; what follows it is counted twice
	};
	struct load load = {probe_clock_ns()};
	SCOPED(buffer) struct buffer text = {0};
	if (!file_read_path("/proc/stat", &text, 16 << 20))
		return load;
	char *at = strchrnul(buffer_text(&text), ' ');
	for (int field = 0; field < STOLEN; field++) {
		int64_t time_ns = strtoll(at, &at, 10) * (NS_PER_S / sysconf(_SC_CLK_TCK));
		load.total_ns += time_ns;
		load.busy_ns += field == IDLE ? 0 : time_ns;
	}
	clockid_t clock;
	if (recorder && !clock_getcpuclockid(recorder, &clock))
		load.busy_ns -= clock_ns(clock);
	return load;
}

// A fifth of the machine is what the Windows tools allow. Among many CPUs, one that is always busy still counts.
bool load_is_idle(struct load before, struct load after)
{
	return after.busy_ns - before.busy_ns <=
	       MIN((after.total_ns - before.total_ns) / 5, (after.time_ns - before.time_ns) * 3 / 4);
}

#include "record/meters/perf_names.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/parse.h"
#include "base/scope.h"
#include "base/suggest.h"
#include "record/meters/sensors.h"

enum {
	// Below these, the kernel would soon throttle the event or lengthen the period without a word.
	SHORTEST_HARDWARE_PERIOD = 1000,
	SHORTEST_CLOCK_PERIOD_NS = 10000
};
#define LONGEST_PERIOD 1000000000000ULL

#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event
#define CACHE(cache, op, result) \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##op << 8 | \
	                            PERF_COUNT_HW_CACHE_RESULT_##result << 16
// clang-format off
#define CACHE_EVENTS(name, cache) \
	{name "-loads", CACHE(cache, READ, ACCESS)}, {name "-load-misses", CACHE(cache, READ, MISS)}, \
	{name "-stores", CACHE(cache, WRITE, ACCESS)}, {name "-store-misses", CACHE(cache, WRITE, MISS)}
// clang-format on

static const struct known {
	const char *name;
	uint32_t type;
	uint64_t config;
	const char *alias;
} known[] = {
        {"cycles", HARDWARE(CPU_CYCLES), "cpu-cycles"},
        {"instructions", HARDWARE(INSTRUCTIONS)},
        {"cache-references", HARDWARE(CACHE_REFERENCES)},
        {"cache-misses", HARDWARE(CACHE_MISSES)},
        {"branches", HARDWARE(BRANCH_INSTRUCTIONS), "branch-instructions"},
        {"branch-misses", HARDWARE(BRANCH_MISSES)},
        {"bus-cycles", HARDWARE(BUS_CYCLES)},
        {"ref-cycles", HARDWARE(REF_CPU_CYCLES)},
        {"stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), "idle-cycles-frontend"},
        {"stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), "idle-cycles-backend"},
        {"cpu-clock", SOFTWARE(CPU_CLOCK), "task-clock"},
        {"page-faults", SOFTWARE(PAGE_FAULTS), "faults"},
        {"minor-faults", SOFTWARE(PAGE_FAULTS_MIN)},
        {"major-faults", SOFTWARE(PAGE_FAULTS_MAJ)},
        {"context-switches", SOFTWARE(CONTEXT_SWITCHES), "cs"},
        {"cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "migrations"},
        CACHE_EVENTS("l1-dcache", L1D),
        CACHE_EVENTS("l1-icache", L1I),
        CACHE_EVENTS("llc", LL),
        CACHE_EVENTS("dtlb", DTLB),
        CACHE_EVENTS("itlb", ITLB),
        CACHE_EVENTS("node", NODE),
};

static bool find_event(const char *name, struct perf_choice *choice, struct error *err)
{
	size_t digits = name[0] == 'r' ? strspn(name + 1, "0123456789abcdef") : 0;
	if (digits && digits <= 16 && !name[1 + digits]) {
		*choice = (struct perf_choice){.type = PERF_TYPE_RAW, .config = strtoull(name + 1, NULL, 16)};
		snprintf(choice->name, sizeof(choice->name), "%s", name);
		return true;
	}
	const char *names[COUNT_OF(known)];
	for (size_t i = 0; i < COUNT_OF(known); i++) {
		names[i] = known[i].name;
		if (!strcmp(name, known[i].name) || (known[i].alias && !strcmp(name, known[i].alias))) {
			*choice = (struct perf_choice){.type = known[i].type, .config = known[i].config};
			snprintf(choice->name, sizeof(choice->name), "%s", known[i].name);
			return true;
		}
	}
	return fail_unknown(err, "counter", name, names, COUNT_OF(names));
}

bool perf_choice_parse(const char *text, struct perf_choice *choice_out, struct error *err)
{
	SCOPED(mem) char *name = mem_strdup(text);
	char *period = name;
	strsep(&period, "/");
	if (!find_event(name, choice_out, err))
		return false;
	bool is_software = choice_out->type == PERF_TYPE_SOFTWARE;
	bool is_clock = is_software && choice_out->config == PERF_COUNT_SW_CPU_CLOCK;
	choice_out->unit = is_clock ? "ns" : "count";
	if (!period)
		return true;
	uint64_t shortest = is_clock ? SHORTEST_CLOCK_PERIOD_NS : is_software ? 1 : SHORTEST_HARDWARE_PERIOD;
	return (parse_unsigned(period, &choice_out->period) && choice_out->period >= shortest &&
	        choice_out->period <= LONGEST_PERIOD) ||
	       fail_usage(err,
	                  "in '%.100s', the events between samples must be a whole number from %" PRIu64 " to %llu",
	                  text, shortest, LONGEST_PERIOD);
}

static bool explain_refusal(const struct perf_choice *choice, unsigned cpu, struct error *err)
{
	int code = errno;
	SCOPED(paths) glob_t processors = sensor_paths("/sys/bus/event_source/devices/cpu*");
	errno = code;
	if (choice->type == PERF_TYPE_SOFTWARE || (code != ENOENT && code != EINVAL && code != EOPNOTSUPP))
		return fail_os(err, "opening the counter %s on CPU %u", choice->name, cpu);
	if (!processors.gl_pathc)
		return fail(err,
		            "%s needs hardware counters, and the kernel has found none, as in most virtual machines: "
		            "the software events, such as page-faults and cpu-clock, work everywhere",
		            choice->name);
	return fail(err, "CPU %u cannot %s %s: 'perf list' shows the events that it has", cpu,
	            choice->period ? "sample on" : "count", choice->name);
}

bool perf_choice_open(const struct perf_choice *choice, unsigned cpu, int *fd_out, struct error *err)
{
	struct perf_event_attr attr = {
	        .size = sizeof(attr),
	        .type = choice->type,
	        .config = choice->config,
	        .sample_period = choice->period,
	        .pinned = 1,
	        .disabled = choice->period != 0,
	};
	*fd_out = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return *fd_out >= 0 || explain_refusal(choice, cpu, err);
}

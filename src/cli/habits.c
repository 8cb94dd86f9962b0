#include "cli/habits.h"

#include <getopt.h>
#include <string.h>

#include "base/mem.h"
#include "base/scope.h"

static const struct habit {
	enum habit_place place;
	const char *word, *advice;
} habits[] = {
        {HABIT_COMMAND, "top", "use 'record -d 5s', and then 'report trace.wtr cpu'"},
        {HABIT_COMMAND, "stat", "use 'record -e counters', and then 'report trace.wtr counters'"},
        {HABIT_COMMAND, "trace", "use 'record -e syscalls', and then 'report trace.wtr syscalls'"},
        {HABIT_COMMAND, "script", "use 'report FILE dump'"},
        {HABIT_COMMAND, "annotate", "use 'report FILE cpu --by line'"},
        {HABIT_COMMAND, "sched", "use 'report FILE waits' or 'why FILE'"},
        {HABIT_COMMAND, "list", "use 'sources'"},
        {HABIT_COMMAND, "probe", "use 'record -e function:NAME'"},

        {HABIT_REPORT, "top", "use 'cpu'"},
        {HABIT_REPORT, "sched", "use 'waits'"},
        {HABIT_REPORT, "offcpu", "use 'waits', or 'flame --waits'"},
        {HABIT_REPORT, "off-cpu", "use 'waits', or 'flame --waits'"},
        {HABIT_REPORT, "flamegraph", "use 'flame'"},

        {HABIT_RECORDING_OPTION, "-g", "stacks are recorded by default"},
        {HABIT_RECORDING_OPTION, "--call-graph", "stacks are recorded by default, and need no frame pointers"},
        {HABIT_RECORDING_OPTION, "-a", "the whole machine is recorded by default"},
        {HABIT_RECORDING_OPTION, "-t", "record the process with --pid, and give --tid to the report"},
        {HABIT_RECORDING_OPTION, "-C", "every CPU is recorded; give --where 'cpu = N' to the report"},
        {HABIT_RECORDING_OPTION, "-m", "use --buffer SIZE"},

        {HABIT_ANALYSIS_OPTION, "-i", "give the file without it"},
        {HABIT_ANALYSIS_OPTION, "--stdio", "text is the default"},
        {HABIT_ANALYSIS_OPTION, "--time", "use --range FROM..TO"},
        {HABIT_ANALYSIS_OPTION, "--comm", "use --process NAME"},
        {HABIT_ANALYSIS_OPTION, "--comms", "use --process NAME"},
};

void habit_explain(enum habit_place place, const char *word, struct error *err)
{
	const char *kind = place == HABIT_COMMAND ? "command" : place == HABIT_REPORT ? "report" : "option";
	for (const struct habit *habit = habits; habit < habits + COUNT_OF(habits); habit++)
		if (habit->place == place && !strcmp(word, habit->word))
			fail_usage(err, "there is no %s '%s': %s", kind, word, habit->advice);
}

void habit_explain_option(enum habit_place place, char **argv, struct error *err)
{
	const char *typed = argv[optind - 1];
	SCOPED(mem)
	char *word = optopt ? mem_printf("-%c", optopt) : mem_printf("%.*s", (int)strcspn(typed, "="), typed);
	habit_explain(place, word, err);
}

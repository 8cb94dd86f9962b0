#include "report/grouped.h"

#define MEASURES "sum(duration_ns) as duration_ns, count, sum(hard) as hard_count, max(duration_ns) as longest_ns"
#define SHOWN "duration_ns count hard_count longest_ns "

static const char *const names[] = {"file", "process", "thread", "kind", "stack", NULL};
static const struct grouping groupings[] = {
        {"process,kind,path", MEASURES, SHOWN "process kind path"},
        {"process,pid,process_key", MEASURES, SHOWN "pid process"},
        {"process,pid,thread,tid,thread_key", MEASURES, SHOWN "tid thread pid process"},
        {"hard,kind,op", MEASURES, "duration_ns count longest_ns hard kind op"},
        {"process,stack", MEASURES, SHOWN "process"},
};

static bool run(const struct request *request, struct output *out, struct error *err)
{
	return grouped_run(request, "faults", "hard-faults,faults", &groupings[request->by], out, err);
}

const struct report faults_report = {.help = "page faults", .options = TAKES_GROUPED, .groupings = names, .run = run};

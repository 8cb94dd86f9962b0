#include "report/facts.h"
#include "report/transition.h"
#include "report/transition_xml.h"
#include "trace/transitions.h"

// The end of systemd's start-up stands for the desktop's appearing. As on Windows, "post boot" includes the idle time.
static void add_timing(const struct result *phases, struct buffer *out)
{
	int64_t idle_from_ns = transition_time_until(phases, IDLE_PHASE),
	        idle_ns = transition_time_in(phases, IDLE_PHASE);
	int64_t started_ns = transition_time_until(phases, SETTLING_PHASE);
	bool settled = idle_from_ns != MISSING;
	started_ns = started_ns == MISSING ? idle_from_ns : started_ns;
	SCOPED(facts) struct facts facts = {0};
	int64_t loader_ns =
	        facts_load(phases->model, &facts, &(struct error){0}) ? facts_integer(&facts, FACT_LOADER) : 0;
	transition_add_time(out, "bootDoneViaExplorer", started_ns);
	transition_add_time(out, "bootDoneViaPostBoot", settled ? idle_from_ns + idle_ns : MISSING);
	transition_add_time(out, "osLoaderDuration", loader_ns ? loader_ns : MISSING);
	transition_add_time(out, "postBootRequiredIdleTime", idle_ns);
	transition_add_time(out, "postBootDisturbance", settled ? idle_from_ns - started_ns : MISSING);
}

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	return transition_act(request, &(struct transition_layout){"boot", add_timing}, out, err);
}

static const struct action_option options[] = {
        TRANSITION_OPTIONS,
        INTERVAL_OPTIONS,
        {"minIntervalToShow", "T", "leave out services and drivers that took less (10 us)"},
        {"expectedProcessesFile", "FILE"},
        {"userShellExecutable", "NAME"},
        {0},
};

const struct action boot_action = {"boot", "a boot's phases, services and drivers", options, .run = run};

#include "report/transition.h"
#include "report/transition_xml.h"
#include "trace/transitions.h"

static void add_timing(const struct result *phases, struct buffer *out)
{
	transition_add_time(out, "suspend", transition_time_in(phases, "suspend"));
	transition_add_time(out, "asleep", transition_time_in(phases, ASLEEP_PHASE));
	transition_add_time(out, "resume", transition_time_in(phases, "resume"));
}

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	return transition_act(request, &(struct transition_layout){"suspend", add_timing}, out, err);
}

static const struct action_option options[] = {
        TRANSITION_OPTIONS,
        {"summary", NULL, "only the phases"},
        {"min", "T", "leave out services and devices that took less (10 us)"},
        {"timeunit", "UNIT [PRECISION]"},
        {0},
};

// The sleep itself is a gap.
const struct action suspend_action = {"suspend", "a sleep's phases, services and devices", options,
                                      .ignores_losses = true, .run = run};

#include "report/sheet.h"
#include "report/transition.h"
#include "report/transition_xml.h"

static void add_timing(const struct result *phases, struct buffer *out)
{
	transition_add_time(out, "shutdownTime",
	                    phases->row_count ? phases->model->end_ns - sheet_integer(phases, 0, "time_ns") : MISSING);
	transition_add_time(out, "servicesShutdownDuration", transition_time_in(phases, "services"));
}

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	return transition_act(request, &(struct transition_layout){"shutdown", add_timing}, out, err);
}

static const struct action_option options[] = {TRANSITION_OPTIONS, INTERVAL_OPTIONS, {0}};

const struct action shutdown_action = {"shutdown", "a shutdown's phases and services", options, .run = run};

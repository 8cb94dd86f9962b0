#include "report/action.h"
#include "report/fields.h"

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	static const struct field fields[] = {
	        {"Mark Type", 23, "Mark", FIELD_FIXED}, {"TimeStamp", 10, "time_ns"}, {"Label", 0, "text"}, {0}};
	return action_write_pivot(request, (struct pivot){{"marks"}, .sort = "time_ns"}, fields, out, err);
}

static const struct action_option options[] = {ACTION_RANGE, {"summary", NULL, "the marks (the default)"}, {0}};

const struct action marks_action = {"marks", "the notes that -m put in the trace", options, .run = run};

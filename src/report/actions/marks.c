#include "report/action.h"
#include "report/fields.h"

static const struct field fields[] = {
        {"Mark Type", 23, "Mark", FIELD_FIXED}, {"TimeStamp", 10, "time_ns"}, {"Label", 0, "text"}, {0}};

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	SCOPED(result) struct result *marks = NULL;
	if (!action_pivot(request, (struct pivot){{"marks"}, .sort = "time_ns"}, &marks, err))
		return false;
	fields_write(&(struct field_table){fields, marks}, out);
	return true;
}

static const struct action_option options[] = {ACTION_RANGE, {"summary", NULL, "the marks (the default)"}, {0}};

const struct action marks_action = {"marks", "the notes that -m put in the trace", options, .run = run};

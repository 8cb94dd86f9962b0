#include "report/action.h"
#include "report/fields.h"

#define USES(table) \
	"SELECT path, min(time_ns) AS first_ns, max(time_ns) AS last_ns, count(*) AS uses FROM " table " GROUP BY 1"

static const char query[] =
        "SELECT min(first_ns) / 1000 AS first, max(last_ns) / 1000 AS last, sum(uses) AS uses, path FROM (" USES("file_io") " UNION ALL " USES(
                "disk_io") " UNION ALL " USES("faults") " UNION ALL " USES("vm") " UNION ALL "
                                                                                 "SELECT path, min(coalesce(start_ns, 0)), max(coalesce(start_ns, 0)), count(*) FROM modules GROUP BY 1"
                                                                                 ") WHERE path IS NOT NULL GROUP BY path ORDER BY path";

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	static const struct field fields[] = {{"Start Time", 10, "first"},
	                                      {"End Time", 10, "last"},
	                                      {"Count", 10, "uses"},
	                                      {"FileName", 0, "path"},
	                                      {0}};
	return action_write_sql(request, query, fields, out, err);
}

static const struct action_option options[] = {ACTION_RANGE, {0}};

const struct action filename_action = {"filename", "every file that the trace names, with its first and last use",
                                       options, .run = run};

#include "cli/compat/analysis_words.h"

#include <math.h>
#include <strings.h>
#include <time.h>

#include "base/units.h"
#include "report/action.h"
#include "report/facts.h"
#include "report/filter.h"
#include "trace/start_time.h"

void take_symbols(struct words *words, struct analysis *analysis)
{
	analysis->offline = false;
	for (bool taken = true; taken;) {
		taken = words_take_keyword(words, "cacheonly");
		analysis->offline |= taken;
		taken = taken || words_take_keyword(words, "verbose") || words_take_keyword(words, "dbghelplog");
	}
	const char *variable = getenv("_NT_SYMBOL_PATH");
	char *rest = variable ? arena_text(&words->arena, variable, strlen(variable)) : NULL;
	for (const char *folder; rest && (folder = strtok_r(rest, ";", &rest));)
		if (!access(folder, R_OK))
			vec_push(&analysis->symbol_paths, folder);
}

static bool parse_date(struct model *model, const char *text, int64_t *ns_out, struct error *err)
{
	struct tm parts = {.tm_isdst = -1};
	char *rest = strptime(text, "%Y/%m/%d:%H:%M:%S", &parts);
	double fraction = rest && *rest == '.' ? strtod(rest, &rest) : 0;
	if (!rest || fraction >= 1 || parts.tm_year < 70 || parts.tm_year > 300 ||
	    (*rest && strcasecmp(rest, "+UTC") != 0))
		return fail_usage(err, "'%.100s' is not a date: write 2024/05/31:13:45:00.25, and +UTC if it is", text);
	SCOPED(facts) struct facts facts = {0};
	if (!facts_load(model, &facts, err))
		return false;
	int64_t start_ns = start_time_parse_wall(facts_text(&facts, FACT_START_TIME));
	if (start_ns < 0)
		return fail_usage(err, "the trace does not say on which date it began: give times from its start");
	*ns_out = MAX((*rest ? timegm : mktime)(&parts) * NS_PER_S + llround(fraction * NS_PER_S) - start_ns, 0);
	return true;
}

bool range_between(struct model *model, const char *const times[2], int64_t unit_ns, struct range *range_out,
                   struct error *err)
{
	int64_t ends_ns[2];
	for (int i = 0; i < 2; i++)
		if (!(strchr(times[i], '/') ? parse_date(model, times[i], &ends_ns[i], err)
		                            : parse_xperf_time(times[i], unit_ns, &ends_ns[i], err)))
			return fail_while(err, "-range");
	if (ends_ns[0] >= ends_ns[1])
		return fail_usage(err, "the range from %.100s to %.100s is empty or reversed", times[0], times[1]);
	*range_out = (struct range){ends_ns[0], ends_ns[1]};
	return range_fit(range_out, model->trace->duration_ns, err);
}

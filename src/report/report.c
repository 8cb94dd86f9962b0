#include "report/report.h"

#include "base/parse.h"
#include "base/suggest.h"
#include "report/filter.h"

#define DECLARE_REPORT(name) extern const struct report name##_report;
REPORTS(DECLARE_REPORT)

#define LIST_REPORT(name) &name##_report,
static const struct report *const reports[] = {REPORTS(LIST_REPORT)};

#define NAME_REPORT(name) #name,
static const char *const report_names[] = {REPORTS(NAME_REPORT)};

#define SPELL_OPTION(id, spelling, has_value) spelling,
static const char *const spellings[] = {REPORT_OPTIONS(SPELL_OPTION)};

void report_describe_all(struct buffer *out)
{
	for (size_t i = 0; i < COUNT_OF(reports); i++) {
		const char *const *groupings = reports[i]->groupings;
		buffer_printf(out, "  %-11s %s", report_names[i], reports[i]->help);
		for (const char *const *by = groupings; by && *by; by++)
			buffer_printf(out, "%s%s", by == groupings ? "\n                --by " : "|", *by);
		buffer_add_char(out, '\n');
	}
}

static char *trimmed(const char *text)
{
	struct string part = trimmed_part(text, strlen(text));
	return mem_printf("%.*s", (int)part.length, part.text);
}

bool parse_choice(const char *kind, const char *typed, const char *const *names, size_t count, unsigned *index_out,
                  struct error *err)
{
	SCOPED(mem) char *name = trimmed(typed);
	for (*index_out = 0; *index_out < count; ++*index_out)
		if (!strcasecmp(name, names[*index_out]))
			return true;
	return fail_unknown(err, kind, name, names, count);
}

bool parse_limit(const char *text, size_t *limit_out, struct error *err)
{
	SCOPED(mem) char *word = trimmed(text);
	bool is_number = *word && !word[strspn(word, "0123456789")];
	if (!is_number && strcasecmp(word, "all") != 0)
		return fail_usage(err, "--limit takes a number of rows or 'all', not '%.100s'", text);
	size_t limit = strtoull(word, NULL, 10);
	*limit_out = limit ? limit : SIZE_MAX;
	return true;
}

static bool fail_not_taken(const char *name, enum report_option option, struct error *err)
{
	SCOPED(buffer) struct buffer takers = {0};
	for (size_t i = 0; i < COUNT_OF(reports); i++)
		if (reports[i]->options & 1U << option)
			buffer_printf(&takers, "%s%s", takers.count ? ", " : "", report_names[i]);
	return fail_usage(err, "--%s means nothing for the %s report: it is for %s", spellings[option], name,
	                  buffer_text(&takers));
}

static bool parse_grouping(const struct report *report, struct request *request, struct error *err)
{
	size_t count = 0;
	while (report->groupings[count])
		count++;
	return parse_choice("grouping", request->options[OPTION_BY], report->groupings, count, &request->by, err);
}

bool report_prepare(const char *name, struct request *request, enum format format, const struct report **report_out,
                    struct error *err)
{
	unsigned index = 0;
	if (name && !parse_choice("report", name, report_names, COUNT_OF(report_names), &index, err))
		return false;
	const struct report *report = *report_out = reports[index];
	for (enum report_option option = 0; option < OPTION_COUNT; option++)
		if (request->options[option] && !(report->options & 1U << option))
			return fail_not_taken(report_names[index], option, err);
	if (request->options[OPTION_BY] && !parse_grouping(report, request, err))
		return false;
	if (request->options[OPTION_LIMIT] && !parse_limit(request->options[OPTION_LIMIT], &request->limit, err))
		return false;
	return !report->check || report->check(request, format, err);
}

bool report_run(const struct report *report, const struct request *request, struct output *out, struct error *err)
{
	SCOPED(buffer) struct buffer where = {0};
	if (!filter_build(request, &where, err))
		return false;
	struct request filtered = *request;
	filtered.where = where.count ? buffer_text(&where) : NULL;
	return report->run(&filtered, out, err);
}

bool request_excludes(const struct request *request, enum report_option a, enum report_option b, struct error *err)
{
	return !request->options[a] || !request->options[b] ||
	       fail_usage(err, "--%s and --%s do not go together", spellings[a], spellings[b]);
}

int64_t request_duration_ns(const struct request *request)
{
	int64_t end_ns = request->model->trace->duration_ns;
	return range_is_whole(request->range) ? end_ns : MIN(end_ns, request->range.to_ns) - request->range.from_ns;
}

char *request_condition(const struct request *request, const char *condition)
{
	return request->where ? mem_printf("(%s) AND (%s)", condition, request->where) : mem_strdup(condition);
}

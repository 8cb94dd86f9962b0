#include "cli/analysis.h"
#include "report/filter.h"
#include "report/sheet.h"

enum {
	GROUP,
	SHOW,
	WHERE,
	SORT,
	LIMIT,
	PROCESS,
	PID,
	TID
};

static const struct option options[] = {
        [GROUP] = {"group", required_argument},
        [SHOW] = {"show", required_argument},
        [WHERE] = {"where", required_argument},
        [SORT] = {"sort", required_argument},
        [LIMIT] = {"limit", required_argument},
        [PROCESS] = {"process", required_argument},
        [PID] = {"pid", required_argument},
        [TID] = {"tid", required_argument},
        {0},
};

static bool write_table(struct analysis *analysis, struct error *err)
{
	const char *const *typed = analysis->options;
	const struct table_decl *decl;
	size_t limit = 0;
	if (!table_decl_find(analysis->argument, &decl, err) ||
	    (typed[LIMIT] && !parse_limit(typed[LIMIT], &limit, err)) || !analysis_open(analysis, err))
		return false;
	struct request filters = {analysis->model, .options = {[OPTION_WHERE] = typed[WHERE],
	                                                       [OPTION_PROCESS] = typed[PROCESS],
	                                                       [OPTION_PID] = typed[PID],
	                                                       [OPTION_TID] = typed[TID]}};
	SCOPED(buffer) struct buffer where = {0};
	if (!filter_build(&filters, &where, err))
		return false;
	struct pivot pivot = {{decl->name, analysis->range, where.count ? buffer_text(&where) : NULL},
	                      typed[GROUP],
	                      typed[SHOW],
	                      typed[SORT],
	                      limit_rows(limit, &analysis->out, DEFAULT_TEXT_ROWS)};
	if (!pivot.group && !pivot.show && analysis->out.format == FORMAT_TEXT)
		pivot.show = decl->view.listed;
	SCOPED(result) struct result *result = NULL;
	if (!pivot_run(analysis->model, &pivot, &result, err))
		return false;
	sheet_write(&(struct sheet){result, .advice = "choose columns with --show"}, &analysis->out);
	return true;
}

static int run(const struct command *command, int argc, char **argv)
{
	return analysis_main(command, &(struct analysis_command){options, "a table", write_table}, argc, argv);
}

const struct command table_command = {
        .name = "table",
        .summary = "List, group and add up the rows of a table",
        .help = "Usage: wholetrace table FILE TABLE [OPTIONS]\n\n"
                "'wholetrace tables FILE' lists the tables, and 'tables FILE TABLE' the columns.\n\n"
                "  --group COLUMNS    one row for each combination of these\n"
                "  --show COLUMNS     columns and aggregates: count, distinct(c), sum(c), avg(c),\n"
                "                     min(c), max(c), median(c), p99(c), peak(c); each may end in 'as NAME'\n"
                "  --where EXPR       only rows for which this SQL expression holds\n"
                "  --process NAME     only programs of this name\n"
                "  --pid PID,...      only these processes\n"
                "  --tid TID,...      only these threads\n"
                "  --sort COLUMNS     amounts go largest first; add 'asc' or 'desc' to choose\n"
                "  --limit N          this many rows, or all\n" ANALYSIS_HELP "\n"
                "Examples:\n"
                "  wholetrace table trace.wtr samples --group process,module\n"
                "  wholetrace table trace.wtr switches --group thread --show 'count,p99(ready_ns)'\n"
                "  wholetrace table trace.wtr switches --where \"state = 'blocked'\" --sort wait_ns\n",
        .run = run,
};

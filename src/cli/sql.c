#include "query/sql.h"
#include "cli/analysis.h"
#include "report/sheet.h"

static bool write_answer(struct analysis *analysis, struct error *err)
{
	SCOPED(result) struct result *result = NULL;
	if (!analysis_open(analysis, err) ||
	    !sql_run(analysis->model, analysis->argument, analysis->range, &result, err))
		return false;
	sheet_write(&(struct sheet){result}, &analysis->out);
	return true;
}

static int run(const struct command *command, int argc, char **argv)
{
	return analysis_main(command, &(struct analysis_command){NULL, "a query", write_answer}, argc, argv);
}

const struct command sql_command = {
        .name = "sql",
        .summary = "Run an SQLite query over a trace's tables",
        .help = "Usage: wholetrace sql FILE QUERY [OPTIONS]\n\n"
                "'wholetrace tables FILE' lists the tables. Times are integer nanoseconds.\n\n" ANALYSIS_HELP "\n"
                "Example:\n"
                "  wholetrace sql trace.wtr \"SELECT process, sum(wait_ns) FROM switches\n"
                "                            WHERE stack LIKE '%!fsync%' GROUP BY 1\"\n",
        .run = run,
};

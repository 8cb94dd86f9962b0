#include "report/diff/diff.h"
#include "cli/analysis.h"
#include "report/filter.h"

enum {
	RANGE_BEFORE = BEFORE,
	RANGE_AFTER = AFTER,
	GROUP,
	SHOW,
	WHERE,
	SORT,
	LIMIT,
	PER_SECOND,
	THRESHOLD,
	TREE,
	FLAME,
	FOLDED
};

static const struct option options[] = {
        [RANGE_BEFORE] = {"before", required_argument},
        [RANGE_AFTER] = {"after", required_argument},
        [GROUP] = {"group", required_argument},
        [SHOW] = {"show", required_argument},
        [WHERE] = {"where", required_argument},
        [SORT] = {"sort", required_argument},
        [LIMIT] = {"limit", required_argument},
        [PER_SECOND] = {"per-second", no_argument},
        [THRESHOLD] = {"threshold", required_argument},
        [TREE] = {"tree", no_argument},
        [FLAME] = {"flame", no_argument},
        [FOLDED] = {"folded", no_argument},
        {0},
};

// It is said once the output is whole, and then sets the exit status.
static struct buffer regression;

static bool choose_form(const struct analysis *analysis, struct diff *diff, struct error *err)
{
	for (unsigned option = TREE; option <= FOLDED; option++)
		if (analysis->options[option] && EXCHANGE(diff->form, DIFF_TREE + option - TREE))
			return fail_usage(err, "choose one of --tree, --flame and --folded");
	return diff->form != DIFF_FLAME || !analysis->to_terminal || analysis->out.format != FORMAT_TEXT ||
	       fail_usage(err, "a flame graph is a picture: add -o diff.svg and open that in a browser, or use --tree");
}

// Sets the second trace, which is NULL for two ranges of one, and the table.
static bool sort_arguments(const struct analysis *analysis, const char **after_out, const char **table_out,
                           struct error *err)
{
	const struct table_decl *decl = NULL;
	bool has_ranges = analysis->options[RANGE_BEFORE] && analysis->options[RANGE_AFTER];
	bool is_table = analysis->argument && !analysis->last_argument && access(analysis->argument, F_OK) &&
	                table_decl_find(analysis->argument, &decl, &(struct error){0});
	*after_out = is_table ? NULL : analysis->argument;
	if (analysis->last_argument && !table_decl_find(analysis->last_argument, &decl, err))
		return false;
	*table_out = decl ? decl->name : NULL;
	if (analysis->range_text && (analysis->options[RANGE_BEFORE] || analysis->options[RANGE_AFTER]))
		return fail_usage(err, "--range is for both sides, so it does not go with --before or --after");
	return *after_out || has_ranges ||
	       fail_usage(err, "diff needs two traces, or one with --before and --after: see 'wholetrace diff --help'");
}

static bool open_second(const struct analysis *first, const char *path, struct analysis *second, struct error *err)
{
	*second = (struct analysis){path, .output_path = first->output_path, .range = first->range,
	                            .out.fd = STDOUT_FILENO};
	VEC_FOR(folder, &first->symbol_paths)
		vec_push(&second->symbol_paths, *folder);
	// Opening the output for this one too makes sure that it is not this trace.
	bool opened = analysis_open(second, err);
	analysis_close_output(second, false, &(struct error){0});
	return opened;
}

static bool choose_side(const struct analysis *typed, const struct analysis *opened, enum side side, struct diff *diff,
                        char **label_out, struct error *err)
{
	const char *range = typed->options[side] ? typed->options[side] : typed->range_text;
	struct selection *from = &diff->query.from[side];
	diff->query.models[side] = opened->model;
	diff->labels[side] = *label_out = mem_printf("%s%s%s", opened->path, range ? " " : "", range ? range : "");
	from->range = opened->range;
	from->where = typed->options[WHERE];
	return !typed->options[side] ||
	       (range_parse(range, &from->range, err) &&
	        range_fit(&from->range, opened->model->trace->duration_ns, err)) ||
	       fail_while(err, "--%s", options[side].name);
}

static bool write_diff(struct analysis *analysis, struct error *err)
{
	const char *const *typed = analysis->options;
	struct diff diff = {{.group = typed[GROUP], .show = typed[SHOW], .per_second = typed[PER_SECOND]},
	                    .sort = typed[SORT],
	                    .threshold = typed[THRESHOLD]};
	const char *after_path, *table;
	SCOPED(analysis) struct analysis second = {0};
	SCOPED(mem) char *before = NULL, *after = NULL;
	if (!choose_form(analysis, &diff, err) || !sort_arguments(analysis, &after_path, &table, err) ||
	    (typed[LIMIT] && !parse_limit(typed[LIMIT], &diff.limit, err)) ||
	    (after_path && !open_second(analysis, after_path, &second, err)) || !analysis_open(analysis, err) ||
	    !choose_side(analysis, analysis, BEFORE, &diff, &before, err) ||
	    !choose_side(analysis, after_path ? &second : analysis, AFTER, &diff, &after, err))
		return false;
	diff.query.from[BEFORE].table = diff.query.from[AFTER].table = table;
	bool written = diff_write(&diff, &analysis->out, err);
	regression = diff.regression;
	return written;
}

static int run(const struct command *command, int argc, char **argv)
{
	int status = analysis_main(command, &(struct analysis_command){options, NULL, write_diff, .takes_three = true},
	                           argc, argv);
	SCOPED(buffer) struct buffer said = EXCHANGE(regression, (struct buffer){0});
	if (status != EXIT_DONE || !said.count)
		return status;
	say("regression: %s", buffer_text(&said));
	return EXIT_FAILED;
}

const struct command diff_command = {
        .name = "diff",
        .summary = "Show what changed between two traces, or two stretches of one",
        .help = "Usage: wholetrace diff BEFORE AFTER [TABLE] [OPTIONS]\n"
                "       wholetrace diff FILE [TABLE] --before FROM..TO --after FROM..TO [OPTIONS]\n\n"
                "Without a table it gives the totals, and the functions and waits that changed most.\n"
                "Rows are matched by names, never by process ids or addresses.\n\n"
                "  --group COLUMNS    one row for each combination of these\n"
                "  --show COLUMNS     the aggregates to compare, as for 'wholetrace table'\n"
                "  --where EXPR       only rows for which this SQL expression holds\n"
                "  --limit N          this many rows, or all\n"
                "  --sort COLUMN      before, after, change or change_percent\n"
                "  --before FROM..TO  the stretch of the first side\n"
                "  --after FROM..TO   and that of the second\n"
                "  --per-second       compare rates, for sides of different lengths\n"
                "  --tree             the call tree, down to what changed\n"
                "  --flame            a differential flame graph, as SVG\n"
                "  --folded           the lines of that graph\n"
                "  --threshold LIMIT  exit with 1 if something grew by more, as in 10%, 50ms or 10%,50ms\n" ANALYSIS_HELP
                "\nExamples:\n"
                "  wholetrace diff old.wtr new.wtr --threshold 10%\n"
                "  wholetrace diff old.wtr new.wtr --flame -o diff.svg\n"
                "  wholetrace diff old.wtr new.wtr disk_io --group path --show 'sum(size),count'\n"
                "  wholetrace diff trace.wtr --before 0s..5s --after 20s..22s --per-second\n",
        .run = run,
};

#include "base/units.h"
#include "cli/analysis.h"
#include "query/sql.h"
#include "report/asking.h"
#include "report/causes_search.h"
#include "report/causes_text.h"
#include "report/path_flame.h"
#include "report/report.h"
#include "report/sheet.h"

enum {
	TID,
	PID,
	PROCESS,
	SPAN,
	WHERE,
	ALL,
	LIMIT,
	STACKS,
	SQL,
	FLAME
};

static const struct option options[] = {
        [TID] = {"tid", required_argument},
        [PID] = {"pid", required_argument},
        [PROCESS] = {"process", required_argument},
        [SPAN] = {"span", required_argument},
        [WHERE] = {"where", required_argument},
        [ALL] = {"all", no_argument},
        [LIMIT] = {"limit", required_argument},
        [STACKS] = {"stacks", no_argument},
        [SQL] = {"sql", required_argument},
        [FLAME] = {"flame", no_argument},
        {0},
};

static bool check(const struct analysis *analysis, struct error *err)
{
	const char *const *typed = analysis->options;
	if (analysis->argument)
		return fail_usage(err, "'%.100s' needs an option before it: --tid, --pid, --process or --span",
		                  analysis->argument);
	if (!!typed[SQL] + !!typed[FLAME] + (typed[LIMIT] || typed[STACKS]) > 1)
		return fail_usage(err, "--sql, --flame and the options of the list of causes do not go together");
	if (typed[FLAME] && (analysis->to_terminal || analysis->out.format != FORMAT_TEXT))
		return fail_usage(err, "a flame graph is a picture: write it with -o why.svg, and without --format");
	return true;
}

static bool write_query(struct analysis *analysis, const struct question *question, struct error *err)
{
	SCOPED(result) struct result *result = NULL;
	analysis->model->question = question;
	bool ran = sql_run(analysis->model, analysis->options[SQL], analysis->range, &result, err);
	analysis->model->question = NULL;
	if (ran)
		sheet_write(&(struct sheet){result}, &analysis->out);
	return ran;
}

static void note_in_flame(void *flame, const struct stretch *stretch)
{
	path_flame_note(flame, stretch);
}

static void write_flame(const struct evidence *evidence, struct asked *asked, struct output *out)
{
	SCOPED(path_flame) struct path_flame flame;
	path_flame_init(&flame, evidence->model);
	path_walk(evidence, &asked->question, note_in_flame, &flame);
	path_flame_finish(&flame, FLAME_FINEST_SHARE);
	SCOPED(mem)
	char *subtitle = mem_printf("%s of %s", format_duration(question_elapsed_ns(&asked->question)).text,
	                            buffer_text(&asked->title));
	flame_draw(
	        &(struct flame){"Elapsed time", subtitle, false, flame.boxes.items, flame.boxes.count, format_duration},
	        out);
}

static void write_heading(const struct model *model, struct asked *asked, struct output *out)
{
	const struct episode *episode = asked->question.items;
	SCOPED(buffer) struct buffer rest = {0}, title = {0};
	if (asked->question.count == 1)
		buffer_printf(&rest, " (tid %d, %.6fs..%.6fs)", model_thread(model, episode->thread)->tid,
		              (double)episode->from_ns / NS_PER_S, (double)episode->to_ns / NS_PER_S);
	output_printf(out, INK_STRONG, "%s", format_duration(question_elapsed_ns(&asked->question)).text);
	output_printf(out, INK_PLAIN, " of ");
	text_escape(&title, string_in(&asked->title), SYNTAX_TERMINAL);
	size_t room = MIN(out->width, 160) - out->column;
	output_fitted(out, INK_STRONG, string_in(&title), room > 2 * rest.count ? room - rest.count : room / 2,
	              CUT_END);
	output_text(out, INK_FAINT, string_in(&rest));
	output_end_line(out);
}

// A server's main thread often sleeps through a trace while its others work, and a supervisor polls other processes.
static bool write_leads(struct analysis *analysis, const struct asked *asked, const struct causes *causes,
                        struct error *err)
{
	struct output *out = &analysis->out;
	uint32_t thread = asked->question.items->thread;
	SCOPED(buffer) struct buffer others = {0};
	bool sleeps = causes->by_kind_ns[CAUSE_UNFINISHED] > causes->elapsed_ns / 2;
	uint32_t process = sleeps ? model_thread(analysis->model, thread)->process : 0;
	// The thread of the first cause is on the screen already.
	uint32_t shown[] = {thread, causes->all.count ? causes->all.items->longest.blame.thread : 0};
	if ((sleeps || causes_polled_ns(causes) > causes->elapsed_ns / 2) &&
	    !asking_suggest(analysis->model, analysis->range, process, shown, &others, err))
		return false;
	if (others.count)
		output_paragraph(out, INK_FAINT, "Try %s threads: %s.", sleeps ? "its busiest" : "the busiest other",
		                 buffer_text(&others));
	if (asked->match_count > asked->question.count && !analysis->options[ALL])
		output_paragraph(out, INK_FAINT, "This is the longest of %s; --all adds them up.",
		                 format_count((int64_t)asked->match_count).text);
	return true;
}

static bool write_causes(struct analysis *analysis, const struct evidence *evidence, struct asked *asked, size_t limit,
                         struct error *err)
{
	SCOPED(causes) struct causes causes = {analysis->model};
	causes_search(evidence, &asked->question, causes_part_count(evidence), &causes);
	if (analysis->out.format != FORMAT_TEXT) {
		SCOPED(result) struct result *result = causes_list(&causes, limit ? limit : SIZE_MAX);
		sheet_write(&(struct sheet){result}, &analysis->out);
		return true;
	}
	write_heading(analysis->model, asked, &analysis->out);
	causes_write(&causes, (struct causes_style){asked->question.items->thread, limit, analysis->options[STACKS]},
	             &analysis->out);
	return write_leads(analysis, asked, &causes, err);
}

static bool answer(struct analysis *analysis, struct error *err)
{
	const char *const *typed = analysis->options;
	size_t limit = 0;
	if (!check(analysis, err) || (typed[LIMIT] && !parse_limit(typed[LIMIT], &limit, err)) ||
	    !analysis_open(analysis, err))
		return false;
	struct asking asking = {typed[TID],   typed[PID], typed[PROCESS], typed[SPAN],
	                        typed[WHERE], typed[ALL], analysis->range};
	SCOPED(asked) struct asked asked = {0};
	if (!asking_resolve(analysis->model, &asking, &asked, err))
		return false;
	if (typed[SQL])
		return write_query(analysis, &asked.question, err);
	SCOPED(evidence) struct evidence *evidence = NULL;
	if (!evidence_gather(analysis->model, &evidence, err))
		return false;
	if (!typed[FLAME])
		return write_causes(analysis, evidence, &asked, limit, err);
	write_flame(evidence, &asked, &analysis->out);
	return true;
}

static int run(const struct command *command, int argc, char **argv)
{
	return analysis_main(command, &(struct analysis_command){options, NULL, answer}, argc, argv);
}

const struct command why_command = {
        .name = "why",
        .summary = "Say why it took so long: the critical path, by cause",
        .help = "Usage: wholetrace why FILE [OPTIONS]\n\n"
                "Divides elapsed time among its causes. Each wait is followed through the threads\n"
                "that ended it, to code that ran, a disk, a page fault, a network peer or a timer.\n\n"
                "Whose time; without these, the recorded command's:\n"
                "  --tid TID          a thread's\n"
                "  --pid PID          a process's, as its main thread spent it\n"
                "  --process NAME     the same, by the program's name\n"
                "  --span NAME        a span's, call's or frame's\n"
                "  --where EXPR       that of the spans in the table events for which this holds\n"
                "  --all              add up all that match, instead of taking the longest\n\n"
                "What to write:\n"
                "  --limit N          this many causes, or all\n"
                "  --stacks           the stacks of each cause and of those that it holds up\n"
                "  --sql QUERY        a query, in which the table critical_path holds this path\n"
                "  --flame            a flame graph of elapsed time, as SVG\n" ANALYSIS_HELP "\n"
                "Examples:\n"
                "  wholetrace why trace.wtr\n"
                "  wholetrace why trace.wtr --tid 4312 --range 1.5s..2s\n"
                "  wholetrace why trace.wtr --span request --where 'duration_ns > 5e7' --all\n",
        .run = run,
};

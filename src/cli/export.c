// wholetrace export: writes a trace in another tool's format, or as a new trace.
#include "report/export/export.h"

#include <signal.h>
#include <stdio.h>

#include "base/units.h"
#include "cli/analysis.h"
#include "control/outfile.h"
#include "report/stack_measure.h"

enum {
	OWN_TO,
	OWN_REDACT,
	OWN_QUIET,
	OWN_COUNT
};

static const struct option options[] = {
        {"to", required_argument},
        {"redact", no_argument},
        {"quiet", no_argument},
        {"of", required_argument},
        {"waits", no_argument},
        {"by", required_argument},
        {"where", required_argument},
        {"pid", required_argument},
        {"tid", required_argument},
        {"process", required_argument},
        {0},
};

// Those that follow the command's own.
static const enum report_option shared[] = {OPTION_OF,  OPTION_WAITS, OPTION_BY,     OPTION_WHERE,
                                            OPTION_PID, OPTION_TID,   OPTION_PROCESS};

static bool write_file(const struct export_job *job, const char *path, bool quiet, struct error *err)
{
	SCOPED(outfile) struct outfile output = {.fd = -1};
	struct invoker invoker;
	if (!invoker_find(&invoker, err) || !outfile_open_unnamed(path, &invoker, &output, err))
		return false;
	if (!export_run(job, output.fd, err)) {
		outfile_discard(&output);
		return false;
	}
	off_t size = lseek(output.fd, 0, SEEK_CUR);
	if (!outfile_commit(&output, err))
		return false;
	if (!quiet && size >= 0)
		fprintf(stderr, "Saved %s: %s%s.\n", path, format_size(size).text, job->redacts ? ", redacted" : "");
	return true;
}

static bool run_export(struct analysis *analysis, struct error *err)
{
	if (analysis->argument)
		return fail_usage(err, "'%.100s' is one argument too many: name the output with -o",
		                  analysis->argument);
	if (analysis->out.format != FORMAT_TEXT)
		return fail_usage(err, "export takes its format from --to, not from --format");
	if (!analysis_check_output(analysis, err))
		return false;
	const char *path = MOVE(analysis->output_path);
	struct export_job job = {{.path = analysis->path, .range_text = analysis->range_text},
	                         .redacts = analysis->options[OWN_REDACT]};
	for (size_t i = 0; i < COUNT_OF(shared); i++)
		job.request.options[shared[i]] = analysis->options[OWN_COUNT + i];
	if (!export_prepare(&job, analysis->options[OWN_TO], path, err))
		return false;
	if (analysis->to_terminal && job.format != EXPORT_FOLDED)
		return fail_usage(err, "name a file for the export with -o");
	if (!analysis_open(analysis, err))
		return false;
	job.request.model = analysis->model;
	job.request.range = analysis->range;
	signal(SIGXFSZ, SIG_IGN);
	return path ? write_file(&job, path, analysis->options[OWN_QUIET], err) : export_run(&job, STDOUT_FILENO, err);
}

static int run(const struct command *command, int argc, char **argv)
{
	return analysis_main(command, &(struct analysis_command){options, NULL, run_export, .has_own_formats = true},
	                     argc, argv);
}

// clang-format off
const struct command export_command = {
        .name = "export",
        .summary = "Write a trace for pprof, Perfetto or speedscope, or a part of it as a trace",
        .help = "Usage: wholetrace export FILE [--to FORMAT] -o OUT [OPTIONS]\n\n"
                "Without --to, the format follows from the end of OUT. A further .gz compresses.\n"
                "  pprof       .pb.gz            a profile, for go tool pprof\n"
                "  speedscope  .speedscope.json  a profile for each thread\n"
                "  folded      .folded           a line for each stack, for flame graph tools\n"
                "  chrome      .json             a timeline, for Perfetto\n"
                "  wtr         .wtr              a trace of ours, with all names that are found\n\n"
                "  --to FORMAT        pprof, speedscope, folded, chrome or wtr\n"
                "  -o, --output OUT   the file to write\n"
                "  --of SUBJECT       what a profile is of: " MEASURE_SUBJECTS "\n"
                "  --waits            the same as --of waits\n"
                "  --by MEASURE       for memory: bytes, count, leaks, peak, outstanding or churn\n"
                "  --redact           leave out command lines, host and user names, and paths\n"
                "  --range FROM..TO   only this stretch, such as 1.5s..2s, ..2s or 1.5s..\n"
                "  --process NAME     only programs of this name\n"
                "  --pid PID,...      only these processes\n"
                "  --tid TID,...      only these threads\n"
                "  --where EXPR       only a profile's rows, or a timeline's threads, that fit\n"
                "  --symbols PATH     a folder or file with more symbols; may be repeated\n" REGIONS_HELP STACK_TAGS_HELP
                "  --quiet            say nothing unless something is wrong\n\n"
                "  wholetrace export trace.wtr -o cpu.pb.gz\n"
                "  wholetrace export trace.wtr --of waits --process server -o w.speedscope.json\n"
                "  wholetrace export trace.wtr --range 2s..3s --redact -o share.wtr\n",
        .run = run,
};
// clang-format on

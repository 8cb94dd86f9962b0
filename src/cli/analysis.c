#include "cli/analysis.h"

#include <glob.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/bulk.h"
#include "base/exhaustion.h"
#include "base/suggest.h"
#include "base/units.h"
#include "cli/habits.h"
#include "control/outfile.h"
#include "report/facts.h"
#include "report/filter.h"
#include "symbols/pdb/symbol_path.h"

enum {
	FLAG_RANGE = 256,
	FLAG_FORMAT,
	FLAG_SYMBOLS,
	FLAG_REGION,
	FLAG_REGIONS,
	FLAG_STACK_TAGS,
	FLAG_FIRST_OWN
};

enum {
	NARROWEST_TERMINAL = 40
};

void analysis_cleanup(struct analysis *analysis)
{
	model_cleanup(&analysis->model);
	output_cleanup(&analysis->out);
	vec_free(&analysis->symbol_paths);
	regions_cleanup(&analysis->regions);
	vec_free(&analysis->stack_tag_paths);
	stack_tags_cleanup(&analysis->stack_tags);
}

static const char *const formats[] = {
        [FORMAT_TEXT] = "text", [FORMAT_CSV] = "csv", [FORMAT_JSON] = "json", [FORMAT_XML] = "xml"};

bool parse_format(const char *typed, enum format *format_out, struct error *err)
{
	return parse_choice("format", typed, formats, COUNT_OF(formats), format_out, err);
}

static enum format format_of_file(const char *path)
{
	const char *dot = strrchr(path, '.');
	for (enum format format = 0; dot && format < COUNT_OF(formats); format++)
		if (!strcasecmp(dot + 1, formats[format]))
			return format;
	return FORMAT_TEXT;
}

static bool take_option(struct analysis *analysis, int flag, const struct option *own, struct error *err)
{
	switch (flag) {
	case 'o':
		analysis->output_path = strcmp(optarg, "-") != 0 ? optarg : NULL;
		return true;
	case FLAG_RANGE:
		analysis->range_text = optarg;
		return range_parse(optarg, &analysis->range, err);
	case FLAG_FORMAT:
		analysis->has_format = true;
		return parse_format(optarg, &analysis->out.format, err);
	case FLAG_SYMBOLS:
		vec_push(&analysis->symbol_paths, optarg);
		return is_symbol_path(optarg) || !access(optarg, R_OK) || fail_os(err, "--symbols %s", optarg);
	case FLAG_STACK_TAGS:
		vec_push(&analysis->stack_tag_paths, optarg);
		return true;
	case FLAG_REGION:
	case FLAG_REGIONS:
		analysis->has_regions = true;
		return flag == FLAG_REGION ? regions_parse(&analysis->regions, NULL, optarg, err)
		                           : regions_read_file(&analysis->regions, optarg, err);
	default:
		// Taking the last of two filters would silently drop the first.
		if (EXCHANGE(analysis->options[flag - FLAG_FIRST_OWN], optarg ? optarg : "") && optarg)
			return fail_usage(err, "--%s was given twice", own[flag - FLAG_FIRST_OWN].name);
		return true;
	}
}

static bool parse_options(struct analysis *analysis, const struct option *own, int argc, char **argv, bool *help_out,
                          struct error *err)
{
	enum {
		COMMON_COUNT = 8
	};
	struct option options[COMMON_COUNT + ANALYSIS_MOST_OPTIONS + 1] = {
	        {"help", no_argument, NULL, 'h'},
	        {"output", required_argument, NULL, 'o'},
	        {"range", required_argument, NULL, FLAG_RANGE},
	        {"format", required_argument, NULL, FLAG_FORMAT},
	        {"symbols", required_argument, NULL, FLAG_SYMBOLS},
	        {"region", required_argument, NULL, FLAG_REGION},
	        {"regions", required_argument, NULL, FLAG_REGIONS},
	        {"stacktags", required_argument, NULL, FLAG_STACK_TAGS},
	};
	for (int i = 0; own && own[i].name; i++)
		options[COMMON_COUNT + i] = (struct option){own[i].name, own[i].has_arg, NULL, FLAG_FIRST_OWN + i};
	for (int flag; !*help_out && (flag = next_option(argc, argv, ":ho:", options, err)) != -1;) {
		if (flag == '?') {
			habit_explain_option(HABIT_ANALYSIS_OPTION, argv, err);
			return false;
		}
		*help_out = flag == 'h';
		if (!*help_out && !take_option(analysis, flag, options + COMMON_COUNT, err))
			return false;
	}
	return true;
}

static bool take_arguments(struct analysis *analysis, const char *name, const struct analysis_command *details,
                           int count, char **arguments, struct error *err)
{
	const char *needed = details->argument;
	if (count < 1 || (count < 2 && needed))
		return fail_usage(err, "%s needs a trace file%s%s: see 'wholetrace %s --help'", name,
		                  needed ? " and " : "", needed ? needed : "", name);
	if (count > 2 + details->takes_three)
		return fail_usage(err, "'%.100s' is one argument too many: put quotes around text that has spaces",
		                  arguments[2 + details->takes_three]);
	if (count == 2 && !details->takes_three && access(arguments[0], F_OK) && errno == ENOENT &&
	    !access(arguments[1], F_OK) && strstr(arguments[1], ".wtr"))
		return fail_usage(err, "the trace file comes first: wholetrace %s %.200s ...", name, arguments[1]);
	analysis->path = arguments[0];
	analysis->argument = count > 1 ? arguments[1] : NULL;
	analysis->last_argument = count > 2 ? arguments[2] : NULL;
	return true;
}

// Text that goes to a pipe or a file is not cut, so that grep finds whole names, unless COLUMNS asks for it.
void measure_terminal(struct output *out, bool to_terminal)
{
	const char *columns = getenv("COLUMNS"), *no_colour = getenv("NO_COLOR"), *term = getenv("TERM");
	struct winsize size = {0};
	size_t width = columns ? strtoul(columns, NULL, 10) : 0;
	if (to_terminal && !width)
		width = !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_col ? size.ws_col : 80;
	out->width = width ? MAX(width, NARROWEST_TERMINAL) : WIDTH_UNLIMITED;
	out->colour = to_terminal && !(no_colour && *no_colour) && !(term && !strcmp(term, "dumb"));
}

bool analysis_check_output(const struct analysis *analysis, struct error *err)
{
	struct stat input, output;
	if (analysis->output_path && !stat(analysis->path, &input) && !stat(analysis->output_path, &output) &&
	    input.st_dev == output.st_dev && input.st_ino == output.st_ino)
		return fail_usage(err, "writing %s would overwrite the trace", analysis->output_path);
	return true;
}

bool analysis_open_output(struct analysis *analysis, struct error *err)
{
	if (!analysis->output_path)
		return true;
	if (!analysis_check_output(analysis, err) || !outfile_open_report(analysis->output_path, &analysis->file, err))
		return false;
	signal(SIGXFSZ, SIG_IGN);
	analysis->out.fd = analysis->file.fd;
	return true;
}

static void say_sentence(void *context, const char *sentence)
{
	(void)context;
	say("%s", sentence);
}

bool analysis_close_output(struct analysis *analysis, bool done, struct error *err)
{
	done = done && output_finish(&analysis->out, err) &&
	       (!analysis->model || facts_warn_of_waits(analysis->model, say_sentence, NULL, err));
	analysis->out.fd = STDOUT_FILENO;
	return analysis->file.path ? outfile_close_report(&analysis->file, done, err) : done;
}

static void say_download(const char *module)
{
	say("asking debuginfod for the symbols of %s", module);
}

static void say_notice(const char *sentence)
{
	say("%s", sentence);
}

// Adds the name of a trace in the same folder, if one is near. Returns false.
static bool fail_with_nearest_trace(const char *path, struct error *err)
{
	const char *name = basename(path);
	SCOPED(mem) char *pattern = mem_printf("%.*s*.wtr", (int)(name - path), path);
	glob_t traces;
	if (err->os_code != ENOENT || glob(pattern, GLOB_NOESCAPE, NULL, &traces))
		return false;
	SCOPED(mem) const char **names = mem_zarray(traces.gl_pathc, sizeof(*names));
	for (size_t i = 0; i < traces.gl_pathc; i++)
		names[i] = basename(traces.gl_pathv[i]);
	const char *nearest = suggest_nearest(name, names, traces.gl_pathc);
	if (nearest && strcmp(nearest, name) != 0)
		fail(err, "opening %s: %s: did you mean '%s'?", path, strerror(ENOENT), nearest);
	globfree(&traces);
	return false;
}

bool analysis_read_stack_tags(struct analysis *analysis, struct error *err)
{
	VEC_FOR(path, &analysis->stack_tag_paths)
		if (!stack_tags_read_file(&analysis->stack_tags, *path, err))
			return false;
	VEC_FOR(note, &analysis->stack_tags.notes)
		say("%s", *note);
	analysis->stack_tag_paths.count = analysis->stack_tags.notes.count = 0;
	return true;
}

bool analysis_open(struct analysis *analysis, struct error *err)
{
	SCOPED(trace) struct trace *trace = NULL;
	int64_t typed_end_ns = analysis->range.to_ns;
	exhaustion_prepare(EXIT_FAILED, "a part of the trace takes less, as with --range 0s..10s");
	bulk_prepare_heap();
	if (!analysis_read_stack_tags(analysis, err))
		return false;
	struct model_options options = {analysis->range,  analysis->symbol_paths.items, analysis->symbol_paths.count,
	                                say_download,     analysis->has_regions,        say_notice,
	                                analysis->offline};
	struct names_search search = model_names_search(&options);
	if (analysis->bytes.at && !import_open_memory(analysis->bytes, &search, &trace, err))
		return fail_while(err, "reading %s", analysis->path);
	if (!trace && !import_open(analysis->path, &search, &trace, err))
		return fail_with_nearest_trace(analysis->path, err);
	if (!range_fit(&analysis->range, trace->duration_ns, err))
		return false;
	if (typed_end_ns > trace->duration_ns && typed_end_ns != INT64_MAX)
		say("the range ends beyond the trace, so it is cut at %s", format_duration(trace->duration_ns).text);
	options.range = analysis->range;
	if (!model_adopt(MOVE(trace), &options, &analysis->model, err) ||
	    !facts_warn(analysis->model, say_sentence, NULL, err))
		return fail_while(err, "reading %s", analysis->path);
	if (analysis->has_regions && !regions_apply(&analysis->regions, analysis->model, err))
		return false;
	VEC_FOR(note, &analysis->regions.notes)
		say("%s", *note);
	return (!analysis->wants_stack_tags ||
	        stack_tags_apply(&analysis->stack_tags, analysis->model, analysis->tagged_tables, err)) &&
	       analysis_open_output(analysis, err);
}

// Tagging a table reads all its stacks, so it is done only for a command that mentions tags.
static void choose_tagged_tables(struct analysis *analysis, const struct analysis_command *details, int argc,
                                 char **argv)
{
	analysis->wants_stack_tags = analysis->stack_tag_paths.count;
	for (int i = 1; i < argc; i++)
		analysis->wants_stack_tags |= strcasestr(argv[i], "stack" STACK_TAG_SUFFIX) != NULL;
	analysis->tagged_tables = details->argument && !details->takes_three ? analysis->argument : NULL;
}

int analysis_main(const struct command *command, const struct analysis_command *details, int argc, char **argv)
{
	SCOPED(analysis) struct analysis analysis = {.out.fd = STDOUT_FILENO};
	struct error err;
	bool help = false;
	if (!parse_options(&analysis, details->options, argc, argv, &help, &err))
		return say_error(&err);
	if (help)
		return show_help(command);
	analysis.path = details->default_path;
	if ((optind < argc || !analysis.path) &&
	    !take_arguments(&analysis, command->name, details, argc - optind, argv + optind, &err))
		return say_error(&err);
	if (analysis.output_path && !analysis.has_format && !details->has_own_formats)
		analysis.out.format = format_of_file(analysis.output_path);
	choose_tagged_tables(&analysis, details, argc, argv);
	analysis.to_terminal = !analysis.output_path && isatty(STDOUT_FILENO);
	measure_terminal(&analysis.out, analysis.to_terminal);
	signal(SIGPIPE, SIG_IGN);

	return analysis_close_output(&analysis, details->run(&analysis, &err), &err) ? EXIT_DONE : say_error(&err);
}

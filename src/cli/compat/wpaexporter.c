#include <strings.h>
#include <sys/stat.h>

#include "cli/compat/analysis_words.h"
#include "cli/compat/exporter_config.h"
#include "cli/wpa_files.h"
#include "control/outfile.h"
#include "report/filter.h"
#include "report/sheet.h"
#include "report/wpa/export.h"

enum {
	INPUT,
	PROFILE,
	CONFIG,
	FOLDER,
	PREFIX,
	DELIMITER,
	RANGE,
	MARKS,
	REGION,
	REGIONS,
	STACK_TAGS,
	SYMBOLS,
	ALWAYS_SO
};

static const struct tool_option options[] = {
        {"i", INPUT, "FILE", "the trace"},
        {"profile", PROFILE, "FILE", "a .wpaProfile, each of whose tables becomes a CSV file"},
        {"exporterconfig", CONFIG, "FILE", "instead of those two: JSON that lists profiles and traces"},
        {"outputfolder", FOLDER, "FOLDER", "where the files go; the working folder unless told"},
        {"prefix", PREFIX, "TEXT", "starts their names"},
        {"delimiter", DELIMITER, "CHARACTER", "between cells, instead of a comma"},
        {"range", RANGE, "T1 T2", "only this stretch, in nanoseconds or with s, ms or us"},
        {"marks", MARKS, "MARK1 MARK2", "only the stretch between these marks"},
        {"region", REGION, "NAME", "only the first stretch of this region"},
        {"regionsxml", REGIONS, "FILE...", "definitions of regions"},
        {"stacktags", STACK_TAGS, "FILE...", "stack tags, besides those that the profile names"},
        {"symbols", SYMBOLS, NULL, "more names from _NT_SYMBOL_PATH"},
        {"tti", ALWAYS_SO},
        {"tle", ALWAYS_SO},
        {0},
};

struct line {
	struct words words;
	struct export_job job;
	const char *config, *folder, *prefix, *delimiter, *marks[2], *region;
	VEC(const char *) region_paths, tag_paths;
	struct analysis symbols; // holds only where they come from
	struct strings written;
};

static void line_cleanup(struct line *line)
{
	vec_free(&line->region_paths);
	vec_free(&line->tag_paths);
	analysis_cleanup(&line->symbols);
	strings_cleanup(&line->written);
	words_cleanup(&line->words);
}

static bool take_files(struct line *line, int key, struct error *err)
{
	do {
		const char *path;
		if (!words_take_path(&line->words, &path, err))
			return false;
		vec_push(key == REGIONS ? &line->region_paths : &line->tag_paths, path);
	} while (words_at_value(&line->words));
	return true;
}

static bool take_option(struct line *line, int key, struct error *err)
{
	struct words *words = &line->words;
	const char **paths[] = {[INPUT] = &line->job.trace,
	                        [PROFILE] = &line->job.profile,
	                        [CONFIG] = &line->config,
	                        [FOLDER] = &line->folder};
	const char **values[] = {[PREFIX] = &line->prefix,
	                         [DELIMITER] = &line->delimiter,
	                         [RANGE] = line->job.range,
	                         [MARKS] = line->marks,
	                         [REGION] = &line->region};
	if (key <= FOLDER && *paths[key])
		return fail_usage(err, "-%s was given twice: -exporterconfig takes several", options[key].name);
	if (key <= FOLDER)
		return words_take_path(words, paths[key], err);
	if (key <= REGION)
		return words_take_value(words, values[key], err) &&
		       ((key != RANGE && key != MARKS) || words_take_value(words, values[key] + 1, err));
	if (key == SYMBOLS)
		take_symbols(words, &line->symbols);
	return (key != REGIONS && key != STACK_TAGS) || take_files(line, key, err);
}

static bool read_line(struct line *line, struct error *err)
{
	for (struct words *words = &line->words; words_left(words);) {
		bool is_trace = words_at_value(words) && !line->job.trace;
		const struct tool_option *option = is_trace ? &options[INPUT] : words_take_option(words, options);
		if (!option)
			return words_fail_unknown(words, options, NULL, err);
		if (!take_option(line, option->key, err))
			return false;
	}
	if (!strcmp(line->delimiter, "\\t") || !strcasecmp(line->delimiter, "tab"))
		line->delimiter = "\t";
	if (strlen(line->delimiter) != 1 || !strchr(",;\t| :^~#", *line->delimiter))
		return fail_usage(err, "-delimiter takes a tab, a space or one of , ; | : ^ ~ #");
	if ((line->job.range[0] != NULL) + (line->marks[0] != NULL) + (line->region != NULL) > 1)
		return fail_usage(err, "give only one of -range, -marks and -region");
	return (line->config ? !line->job.trace && !line->job.profile : line->job.trace && line->job.profile) ||
	       fail_usage(err,
	                  "wpaexporter needs a trace and -profile, or else -exporterconfig: see 'wpaexporter -help'");
}

// The first row of marks or regions with that name, from `*range`'s start on.
static bool find_named(struct model *model, bool is_region, const char *name, struct range *range, struct error *err)
{
	SCOPED(buffer) struct buffer where = {0};
	buffer_printf(&where, "time_ns >= %lld%s", (long long)range->from_ns, is_region ? " AND duration_ns > 0" : "");
	filter_add_text(&where, is_region ? "region" : "text", name);
	SCOPED(result) struct result *rows = NULL;
	struct pivot pivot = {
	        {is_region ? "regions" : "marks", .where = buffer_text(&where)}, .sort = "time_ns", .limit = 1};
	if (!pivot_run(model, &pivot, &rows, err))
		return false;
	if (!rows->row_count)
		return fail_usage(err, "the trace has no %s '%.100s'%s", is_region ? "region" : "mark", name,
		                  range->from_ns ? " after the first" : "");
	range->from_ns = sheet_integer(rows, 0, "time_ns");
	range->to_ns = range->from_ns + sheet_integer(rows, 0, "duration_ns");
	return true;
}

static bool choose_range(const struct line *line, const struct export_job *job, struct model *model,
                         struct range *range, struct error *err)
{
	if (job->range[0])
		return range_between(model, job->range, 1, range, err);
	if (line->region)
		return find_named(model, true, line->region, range, err);
	if (!line->marks[0])
		return true;
	if (!find_named(model, false, line->marks[0], range, err))
		return false;
	struct range second = {range->from_ns + 1};
	if (!find_named(model, false, line->marks[1], &second, err))
		return false;
	range->to_ns = second.from_ns;
	return true;
}

// Only the command line chooses the folder. Two tables of one name get numbers.
static const char *choose_path(struct line *line, const struct export_job *job, const struct wpa_graph *graph)
{
	SCOPED(buffer) struct buffer path = {0};
	buffer_printf(&path, "%s%s%s", line->folder ? line->folder : "", line->folder ? "/" : "", line->prefix);
	if (job->key) {
		wpa_export_add_name(&path, job->key);
		buffer_add_char(&path, '_');
	}
	wpa_export_add_name(&path, graph->table->name);
	buffer_add_char(&path, '_');
	wpa_export_add_name(&path, graph->preset);
	size_t length = path.count;
	for (unsigned number = 1;; number++) {
		path.count = length;
		buffer_printf(&path, number > 1 ? "_%u.csv" : ".csv", number);
		if (!strings_find(&line->written, path.items, path.count))
			return strings_get(&line->written, strings_intern(&line->written, path.items, path.count)).text;
	}
}

static bool export_graph(struct line *line, const struct export_job *job, const struct wpa_graph *graph,
                         struct analysis *analysis, struct error *err)
{
	SCOPED(result) struct result *result = NULL;
	bool tagged = graph->where && strstr(graph->where, STACK_TAG_SUFFIX);
	for (size_t i = 0; i < graph->shown_count; i++)
		tagged |= strstr(graph->shown[i].term, STACK_TAG_SUFFIX) != NULL;
	if ((tagged && !stack_tags_apply(&analysis->stack_tags, analysis->model, graph->table->ours, err)) ||
	    !wpa_export_run(analysis->model, graph, analysis->range, &result, err))
		return fail_while(err, "%s, '%.100s'", graph->table->name, graph->preset);
	const char *path = analysis->output_path = choose_path(line, job, graph);
	struct stat status;
	if (!lstat(path, &status) && !S_ISREG(status.st_mode))
		return fail(err, "%s is in the way, and is not a plain file", path);
	if (!analysis_open_output(analysis, err) ||
	    !analysis_close_output(
	            analysis, wpa_export_write(graph, result, analysis->range, *line->delimiter, &analysis->out, err),
	            err))
		return false;
	say("wrote %s: %zu row%s", path, result->row_count, result->row_count == 1 ? "" : "s");
	return true;
}

static bool read_files(const struct line *line, const struct export_job *job, struct wpa_profile *profile,
                       struct analysis *analysis, struct error *err)
{
	analysis->offline = line->symbols.offline;
	VEC_FOR(path, &line->symbols.symbol_paths)
		vec_push(&analysis->symbol_paths, *path);
	VEC_FOR(path, &line->tag_paths)
		if (!stack_tags_read_file(&analysis->stack_tags, *path, err))
			return false;
	analysis->has_regions = line->region_paths.count;
	VEC_FOR(path, &line->region_paths)
		if (!regions_read_file(&analysis->regions, *path, err))
			return false;
	if (!wpa_files_read(job->profile, profile, analysis, err))
		return false;
	VEC_FOR(note, &profile->notes)
		say("%s", *note);
	return profile->graphs.count || fail(err, "%s shows no table that we have", job->profile);
}

static bool run_job(struct line *line, const struct export_job *job, struct error *err)
{
	SCOPED(analysis) struct analysis analysis = {job->trace, .out = {STDOUT_FILENO, .width = WIDTH_UNLIMITED}};
	SCOPED(wpa_profile) struct wpa_profile profile = {0};
	if (!read_files(line, job, &profile, &analysis, err) || !analysis_open(&analysis, err) ||
	    !choose_range(line, job, analysis.model, &analysis.range, err))
		return false;
	if (line->folder && !outfile_make_folder(line->folder, 0777, err))
		return false;
	VEC_FOR(graph, &profile.graphs)
		if (!export_graph(line, job, graph, &analysis, err))
			return false;
	return true;
}

static bool run_line(struct line *line, struct error *err)
{
	if (!line->config)
		return run_job(line, &line->job, err);
	SCOPED(vec) struct export_jobs jobs = {0};
	if (!exporter_config_read(line->config, &line->words.arena, &jobs, err))
		return false;
	VEC_FOR(job, &jobs) {
		job->trace = words_path(&line->words, job->trace);
		job->profile = words_path(&line->words, job->profile);
		if (!job->range[0])
			memcpy(job->range, line->job.range, sizeof(job->range));
		if (!run_job(line, job, err))
			return false;
	}
	return true;
}

static int run(const struct command *command, int argc, char **argv)
{
	SCOPED(line) struct line line = {.prefix = "", .delimiter = ",", .symbols.offline = true};
	words_init(&line.words, argc, argv);
	if (words_ask_help(&line.words))
		return show_help(command);
	struct error err;
	return read_line(&line, &err) && run_line(&line, &err) ? EXIT_DONE : say_error(&err);
}

static void add_help(struct buffer *out)
{
	tool_options_help(options, out);
}

const struct command wpaexporter_command = {
        .name = "wpaexporter",
        .summary = "Write the tables of a .wpaProfile as CSV, as the Windows tool does",
        .help = "Usage: wpaexporter [-i] FILE -profile FILE.wpaProfile [OPTIONS]\n\n",
        .add_help = add_help,
        .run = run,
};

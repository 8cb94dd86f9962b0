// wholetrace status: the recordings that are running, or wait to be collected.
#include <getopt.h>

#include "base/units.h"
#include "cli/analysis.h"
#include "cli/progress.h"
#include "cli/remote.h"
#include "report/sheet.h"

static void add_cell(struct result *result, bool is_first_row, const char *name, enum column_type type,
                     struct value value)
{
	if (is_first_row)
		result_add_column(result, name, type);
	result_add(result, value);
}

static void add_row(struct result *result, const struct recording_status *status)
{
	const struct {
		const char *name, *text;
	} texts[] = {
	        {"name", status->name},
	        {"state", recording_state_names[status->state]},
	        {"mode", status->version ? recording_mode_names[status->mode] : ""},
	        {"scope", status->scope},
	        {"sources", status->sources},
	        {"stacks", status->stacks},
	        {"left_out", status->left_out},
	        {"file", *status->file ? status->file : status->output},
	        {"shortcut", status->shortcut},
	        {"shortcut_folder", status->shortcut_folder},
	        {"remark", status->remark},
	};
	const struct {
		const char *name;
		int64_t value;
	} figures[] = {
	        {"age_ns", status->age_ns},
	        {"held_ns", status->held_ns},
	        {"size", status->size_bytes},
	        {"size_limit", status->limit_bytes},
	        {"events", status->events},
	        {"lost_events", status->lost_events},
	        {"lost_stacks", status->lost_stacks},
	        {"gaps", status->gaps},
	        {"recorder_cpu_ns", status->cpu_ns},
	        {"setup_cpu_ns", status->setup_cpu_ns},
	        {"recorder_memory", status->memory_bytes},
	};
	bool first = !result->columns.count;
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		add_cell(result, first, texts[i].name, TYPE_TEXT,
		         value_text(string_of(*texts[i].text ? texts[i].text : NULL)));
	add_cell(result, first, "pid", TYPE_NUMBER, value_integer(status->pid ? status->pid : MISSING));
	add_cell(result, first, "foreground", TYPE_FLAG, value_integer(status->foreground));
	for (size_t i = 0; i < COUNT_OF(figures); i++)
		add_cell(result, first, figures[i].name, TYPE_COUNT,
		         value_integer(status_has_figures(status) ? figures[i].value : MISSING));
}

static void write_rows(const struct status_list *list, struct output *out)
{
	SCOPED(result) struct result *result = result_create(NULL);
	VEC_FOR(status, list)
		add_row(result, status);
	if (!list->count) { // for the columns
		add_row(result, &(struct recording_status){0});
		result->row_count = result->full_row_count = 0;
	}
	sheet_write(&(struct sheet){result}, out);
}

#define WRITE_LINE(out, label, ...) \
	(output_printf(out, INK_PLAIN, "  %-9s ", label), output_printf(out, INK_PLAIN, __VA_ARGS__), \
	 output_end_line(out))

static void write_figures(const struct recording_status *status, struct output *out)
{
	SCOPED(buffer) struct buffer losses = {0};
	describe_losses(status, &losses);
	WRITE_LINE(out, "age", "%s", format_duration(status->age_ns).text);
	WRITE_LINE(out, "holds", "the last %s", format_duration(status->held_ns).text);
	WRITE_LINE(out, "size", "%s of %s", format_size(status->size_bytes).text,
	           format_size(status->limit_bytes).text);
	WRITE_LINE(out, "events", "%s, %s", format_count(status->events).text, buffer_text(&losses));
	if (status->state != RECORDING_ENDED)
		WRITE_LINE(out, "cost", "%s of CPU time (%.2f%% of one CPU), %s of memory",
		           format_duration(status->cpu_ns).text,
		           100.0 * (double)status->cpu_ns / (double)MAX(status->age_ns, status->cpu_ns + 1),
		           format_size(status->memory_bytes).text);
}

static void write_text(const struct recording_status *status, struct output *out)
{
	static const char *const places[] = {[MODE_RING] = "a ring in memory",
	                                     [MODE_FILE] = "a file",
	                                     [MODE_CIRCULAR] = "a circular file",
	                                     [MODE_ROTATE] = "files that rotate"};
	output_printf(out, INK_PLAIN, "%s: %s", status->name, recording_state_names[status->state]);
	if (status->state == RECORDING_ENDED)
		output_printf(out, INK_PLAIN, "; 'wholetrace stop %s' collects it", status->name);
	else if (status->version)
		output_printf(out, INK_PLAIN, ", to %s%s (process %d)", places[status->mode],
		              status->foreground ? ", in the foreground" : "", status->pid);
	output_end_line(out);
	if (status->version) {
		WRITE_LINE(out, "scope", "%s", status->scope);
		WRITE_LINE(out, "sources", "%s", status->sources);
		WRITE_LINE(out, "stacks", "%s", status->stacks);
	}
	SCOPED(mem) char *left_out = describe_left_out(status);
	if (*left_out)
		WRITE_LINE(out, "left out", "%s", left_out);
	if (*status->file || *status->output)
		WRITE_LINE(out, "file", "%s", *status->file ? status->file : status->output);
	if (status_has_figures(status))
		write_figures(status, out);
	if (*status->shortcut)
		WRITE_LINE(out, "shortcut", "%s saves in %s", status->shortcut, status->shortcut_folder);
	if (*status->remark)
		WRITE_LINE(out, "note", "%s", status->remark);
}

static bool show(const char *name, struct output *out, struct error *err)
{
	SCOPED(client) struct client client;
	SCOPED(vec) struct status_list list = {0};
	if (!remote_open(&client, err))
		return false;
	client_list(&client, name, &list);
	if (name && !list.count)
		return fail(err, "there is no recording named '%.100s'", name);
	if (out->format != FORMAT_TEXT) {
		write_rows(&list, out);
		return output_finish(out, err);
	}
	if (!list.count)
		fputs("No recording is running.\n", stderr);
	VEC_FOR(status, &list) {
		if (status > list.items)
			output_end_line(out);
		write_text(status, out);
	}
	return output_finish(out, err);
}

static int run(const struct command *command, int argc, char **argv)
{
	static const struct option options[] = {
	        {"format", required_argument, NULL, 'f'}, {"help", no_argument, NULL, 'h'}, {0}};
	SCOPED(output) struct output out = {.fd = STDOUT_FILENO, .width = WIDTH_UNLIMITED};
	struct error err;
	for (int key; (key = next_option(argc, argv, ":h", options, &err)) != -1;) {
		if (key == 'h')
			return show_help(command);
		if (key == '?' || !parse_format(optarg, &out.format, &err))
			return say_error(&err);
	}
	const char *name;
	return parse_lone_argument(argc, argv, &name, &err) && show(name, &out, &err) ? EXIT_DONE : say_error(&err);
}

const struct command status_command = {
        .name = "status",
        .summary = "Show the recordings that are running",
        .help = "Usage: sudo wholetrace status [NAME] [OPTIONS]\n\n"
                "Shows each recording's sources, age, the time and size that it holds, its losses, and the\n"
                "recorder's own CPU time and memory. With a NAME, it fails if there is no such recording.\n\n"
                "  --format FORMAT   text, csv, json or xml\n",
        .run = run,
};

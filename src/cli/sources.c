// wholetrace sources: what can be recorded here.
#include <signal.h>

#include "cli/analysis.h"
#include "record/choice.h"
#include "record/recorder.h"
#include "record/tracefs.h"
#include "record/tracepoint_format.h"
#include "report/sheet.h"

static void add_text(struct result *result, const char *text)
{
	result_add(result, text ? result_keep(result, text, strlen(text)) : value_text(string_of(NULL)));
}

static struct result *create_result(const char *const *names)
{
	struct result *result = result_create(NULL);
	for (; *names; names++)
		result_add_column(result, *names, TYPE_TEXT);
	return result;
}

static void write_below(struct output *out, enum ink ink, const char *lead, struct string text)
{
	out->margin = 4;
	if (text.length)
		output_paragraph(out, ink, "%s%s", lead, text.text);
	out->margin = 0;
}

static void write_lack(const struct sheet *sheet, size_t row, struct output *out)
{
	write_below(out, INK_WARM, "Not on this machine: ", sheet_text(sheet->result, row, "why_not"));
}

static void write_fields(const struct sheet *sheet, size_t row, struct output *out)
{
	write_below(out, INK_FAINT, "", sheet_text(sheet->result, row, "fields"));
}

// `only` is a source, or SOURCE_COUNT for all.
static void list_sources(enum source_id only, struct output *out)
{
	struct error err, why;
	SCOPED(kernel_features) struct kernel_features kernel = {0};
	bool knows_kernel = kernel_features_read(&kernel, &err);
	uint32_t defaults = choice_wanted(&(struct record_options){0}).sources;
	SCOPED(result)
	struct result *result =
	        create_result((const char *[]){"source", "default", "available", "records", "why_not", NULL});
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		const struct source *source = sources[id];
		if (!source->about || (only != SOURCE_COUNT && id != only))
			continue;
		bool is_lacking = knows_kernel && !source_check(source, &kernel, &why);
		SCOPED(mem)
		char *about = source->argument
		                      ? mem_printf("%s. Written %s:%s", source->about, source->name, source->argument)
		                      : NULL;
		add_text(result, source->name);
		add_text(result, defaults >> id & 1 ? "yes" : "no");
		add_text(result, !knows_kernel ? NULL : is_lacking ? "no" : "yes");
		add_text(result, about ? about : source->about);
		add_text(result, is_lacking ? why.text : NULL);
	}
	sheet_write(&(struct sheet){result, .columns = "source default records", .wrap = true, .details = write_lack},
	            out);
	if (output_finish(out, &why) && (!knows_kernel || !recorder_check(&(struct record_options){0}, &err)))
		say("%s", err.text);
}

static void add_field_names(const struct tracefs *tracefs, const char *name, struct result *result)
{
	SCOPED(buffer) struct buffer text = {0};
	SCOPED(tracepoint_format) struct tracepoint_format format = {0};
	struct error err;
	if (!tracefs_read_format(tracefs, name, &text, &err) ||
	    !tracepoint_format_parse(text.items, text.count, &format, &err)) {
		add_text(result, NULL);
		return;
	}
	text.count = 0;
	VEC_FOR(field, &format.fields)
		buffer_printf(&text, "%s%s", text.count ? " " : "", field->name);
	add_text(result, buffer_text(&text));
}

static bool list_tracepoints(const char *pattern, struct output *out, struct error *err)
{
	SCOPED(tracefs) struct tracefs tracefs = {0};
	if (!tracefs_open(&tracefs, err) || !tracefs_check(&tracefs, pattern, err))
		return false;
	SCOPED(result) struct result *result = create_result((const char *[]){"source", "fields", NULL});
	VEC_FOR(name, &tracefs.names) {
		if (!tracepoint_matches(pattern, *name))
			continue;
		SCOPED(mem) char *source = mem_printf(TRACEPOINT_PREFIX "%s", *name);
		add_text(result, source);
		add_field_names(&tracefs, *name, result);
	}
	// A name that was cut to make room would be of no use.
	bool is_narrow = out->width != WIDTH_UNLIMITED;
	sheet_write(&(struct sheet){result, .columns = is_narrow ? "source" : NULL,
	                            .details = is_narrow ? write_fields : NULL},
	            out);
	return true;
}

static bool list(const char *typed, struct output *out, struct error *err)
{
	SCOPED(record_options) struct record_options options = {0};
	if (typed && !strcasecmp(typed, "tracepoint"))
		typed = TRACEPOINT_PREFIX "*";
	if (typed && (!record_options_set(&options, "sources", typed, err) || !choice_check(&options, err)))
		return false;
	if (options.sources.count > 1)
		return fail_usage(err, "sources takes one name or pattern");
	enum source_id id = options.sources.count ? choice_source(options.sources.items[0]) : SOURCE_COUNT;
	if (id == SOURCE_tracepoint)
		return list_tracepoints(options.sources.items[0], out, err);
	list_sources(id, out);
	return true;
}

static int run(const struct command *command, int argc, char **argv)
{
	static const struct option options[] = {
	        {"help", no_argument, NULL, 'h'}, {"format", required_argument, NULL, 'f'}, {0}};
	SCOPED(output) struct output out = {.fd = STDOUT_FILENO};
	struct error err;
	for (int flag; (flag = next_option(argc, argv, ":h", options, &err)) != -1;) {
		if (flag == 'h')
			return show_help(command);
		if (flag == '?' || !parse_format(optarg, &out.format, &err))
			return say_error(&err);
	}
	if (argc - optind > 1) {
		say("sources takes one name or pattern");
		return EXIT_USAGE;
	}
	measure_terminal(&out, isatty(STDOUT_FILENO));
	signal(SIGPIPE, SIG_IGN);
	return list(argv[optind], &out, &err) && output_finish(&out, &err) ? EXIT_DONE : say_error(&err);
}

const struct command sources_command = {
        .name = "sources",
        .summary = "List what can be recorded",
        .help = "Usage: wholetrace sources [SOURCE] [--format text|csv|json]\n\n"
                "Lists the sources that 'record -e' takes, and says why if this machine lacks one.\n"
                "Processes, threads and modules are always recorded. Root can list tracepoints, with their fields:\n\n"
                "  sudo wholetrace sources tracepoint\n"
                "  sudo wholetrace sources 'tracepoint:sched:*'\n",
        .run = run,
};

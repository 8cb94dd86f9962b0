// wholetrace sources: what can be recorded here.
#include <signal.h>

#include "cli/analysis.h"
#include "record/choice.h"
#include "record/recorder.h"
#include "record/tracefs.h"
#include "record/uprobes/study.h"
#include "report/sheet.h"
#include "symbols/tracepoint_format.h"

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
	source_bits defaults = choice_wanted(&(struct record_options){0}).sources;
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

static bool list_offers(const char *word, const char *program, const struct record_options *options, struct output *out,
                        struct error *err)
{
	SCOPED(program_files) struct program_files files = {0};
	SCOPED(offers) struct offers offers = {0};
	if (program && !program_files_add_command(&files, program, err))
		return false;
	VEC_FOR(pid, &options->pids)
		if (!program_files_add_process(&files, *pid, err))
			return false;
	if (!offers_list(word, &files, &offers, err))
		return false;
	enum source_id id = choice_source(word);
	const char *detail = id == SOURCE_usdt ? "arguments" : id == SOURCE_variable ? "type" : "size";
	SCOPED(result) struct result *result = create_result((const char *[]){"source", "module", detail, NULL});
	VEC_FOR(offer, &offers.all) {
		SCOPED(mem) char *source = mem_printf("%s:%s", sources[id]->name, offer->name);
		add_text(result, source);
		add_text(result, offer->module);
		add_text(result, offer->detail);
	}
	sheet_write(&(struct sheet){result}, out);
	return true;
}

static bool list(const char *typed, const char *program, struct record_options *options, struct output *out,
                 struct error *err)
{
	if (typed && !record_options_set(options, "sources", typed, err))
		return false;
	if (options->sources.count > 1)
		return fail_usage(err, "sources takes one name or pattern");
	char **word = typed ? options->sources.items : NULL;
	enum source_id id = word ? choice_source(*word) : SOURCE_COUNT;
	bool is_in_programs = id == SOURCE_function || id == SOURCE_usdt || id == SOURCE_variable;
	bool has_subject = program || options->pids.count, is_bare = word && !strchr(*word, ':');
	if (is_bare && (id == SOURCE_tracepoint || (is_in_programs && has_subject)))
		free(EXCHANGE(*word, mem_printf("%s:*", *word)));
	if (word && (!is_bare || id == SOURCE_COUNT) && !choice_check(options, err))
		return false;
	if (is_in_programs && (has_subject || !is_bare))
		return list_offers(*word, program, options, out, err);
	if (has_subject)
		return fail_usage(
		        err, "sources takes one name or pattern, and a program only after function, usdt or variable");
	if (id == SOURCE_tracepoint)
		return list_tracepoints(*word, out, err);
	list_sources(id, out);
	return true;
}

static int run(const struct command *command, int argc, char **argv)
{
	static const struct option options[] = {{"help", no_argument, NULL, 'h'},
	                                        {"format", required_argument, NULL, 'f'},
	                                        {"pid", required_argument, NULL, 'P'},
	                                        {0}};
	SCOPED(record_options) struct record_options chosen = {0};
	SCOPED(output) struct output out = {.fd = STDOUT_FILENO};
	struct error err;
	for (int flag; (flag = next_option(argc, argv, ":h", options, &err)) != -1;) {
		if (flag == 'h')
			return show_help(command);
		if (flag == '?' || !(flag == 'P' ? record_options_set(&chosen, "pid", optarg, &err)
		                                 : parse_format(optarg, &out.format, &err)))
			return say_error(&err);
	}
	if (argc - optind > 2) {
		say("sources takes one name or pattern, and one program");
		return EXIT_USAGE;
	}
	measure_terminal(&out, isatty(STDOUT_FILENO));
	signal(SIGPIPE, SIG_IGN);
	return list(argv[optind], optind < argc ? argv[optind + 1] : NULL, &chosen, &out, &err) &&
	                       output_finish(&out, &err)
	               ? EXIT_DONE
	               : say_error(&err);
}

const struct command sources_command = {
        .name = "sources",
        .summary = "List what can be recorded",
        .help = "Usage: wholetrace sources [SOURCE [PROGRAM | --pid PID]] [OPTIONS]\n\n"
                "Lists the sources that 'record -e' takes, and says why if this machine lacks one.\n"
                "Processes, threads and modules are always recorded. Root can list tracepoints, with their fields:\n\n"
                "  sudo wholetrace sources tracepoint\n"
                "  sudo wholetrace sources 'tracepoint:sched:*'\n\n"
                "Given a program, a library or a process, it lists the functions, USDT probes or variables there:\n\n"
                "  wholetrace sources usdt python3\n"
                "  wholetrace sources 'function:sqlite3_bind*' sqlite3\n"
                "  wholetrace sources variable:stats --pid 1234\n\n"
                "  --pid PID,...      look in these processes, and in their libraries\n"
                "  --format FORMAT    text, csv, json or xml\n",
        .run = run,
};

// wholetrace profiles: the built-in profiles, or what one records.

#include "base/units.h"
#include "cli/arguments.h"
#include "control/windows/wprp.h"
#include "record/choice.h"
#include "report/output.h"

static bool list_profiles(struct output *out, struct error *err)
{
	for (const char *const *name = profile_names; *name; name++) {
		SCOPED(profile) struct profile profile = {0};
		if (!profile_load(*name, &profile, err))
			return false;
		output_printf(out, INK_PLAIN, "%-8s %s%s", *name, profile.about,
		              strcmp(*name, DEFAULT_PROFILE) != 0 ? "" : " (the default)");
		output_end_line(out);
	}
	output_end_line(out);
	output_printf(out, INK_PLAIN,
	              "NAME.light records no stacks. 'wholetrace profiles NAME' shows what one records.");
	output_end_line(out);
	return true;
}

static void write_setting(struct output *out, const char *name, const char *value, const char *comment)
{
	enum {
		COMMENT_COLUMN = 24
	};
	output_printf(out, INK_PLAIN, "%s = %s", name, value);
	if (comment) {
		output_spaces(out, out->column < COMMENT_COLUMN ? COMMENT_COLUMN - out->column : 1);
		output_printf(out, INK_PLAIN, "# %s", comment);
	}
	output_end_line(out);
}

// Only root can list tracepoints.
static void write_source(const char *word, const struct kernel_features *kernel, struct output *out)
{
	const struct source *source = sources[choice_source(word)];
	bool is_pattern = source == sources[SOURCE_tracepoint];
	struct error why;
	bool lacking = kernel && (!is_pattern || !geteuid()) && !choice_check_here(word, kernel, &why);
	if (lacking && is_pattern && why.usage)
		fail(&why, "no tracepoint matches, or its driver is not loaded");
	if (lacking)
		fail_while(&why, "left out here");
	write_setting(out, "sources", word, lacking ? why.text : is_pattern ? NULL : source->about);
}

static void write_unsupported(const struct profile *profile, struct output *out)
{
	VEC_FOR(word, &profile->unsupported) {
		output_printf(out, INK_PLAIN, "# unsupported: %s", word->text);
		output_end_line(out);
	}
}

// Nothing, unless it is a .wprp file.
static void write_siblings(const char *path, struct output *out)
{
	SCOPED(wprp_file) struct wprp_file file = {0};
	if (!wprp_is_plain_name(basename(path)) || !wprp_read(path, &file, &(struct error){0}))
		return;
	output_printf(out, INK_PLAIN, "# The file's profiles, for FILE!NAME:");
	for (size_t i = 0; i < file.profiles.count; i++)
		if (wprp_profile_is_listed(&file, i))
			output_printf(out, INK_PLAIN, " %s", wprp_profile_name(file.profiles.items[i]));
	output_end_line(out);
}

// As a profile's file, so that it can be the start of one's own.
static bool show_profile(const char *typed, struct output *out, struct error *err)
{
	SCOPED(record_options) struct record_options options = {0};
	if (!record_options_set(&options, "profile", typed, err) || !choice_check(&options, err))
		return false;
	SCOPED(kernel_features) struct kernel_features kernel = {0};
	bool knows_kernel = kernel_features_read(&kernel, &(struct error){0});
	const struct profile *profile = options.profiles.items;
	if (profile->about)
		write_setting(out, "about", profile->about, NULL);
	VEC_FOR(word, &profile->sources)
		write_source(word->text, knows_kernel ? &kernel : NULL, out);

	struct source_choice choice = choice_wanted(&options);
	SCOPED(buffer) struct buffer stacks = {0};
	choice_list(choice.stacks, &stacks);
	write_setting(out, "stacks", buffer_text(&stacks), NULL);
	SCOPED(mem) char *hz = mem_printf("%d", options.sample_hz ? (int)options.sample_hz : DEFAULT_SAMPLE_HZ);
	if (choice.sources & SOURCE_BIT(samples))
		write_setting(out, options.sample_hz ? "frequency" : "# frequency", hz,
		              options.sample_hz ? NULL : "the default");
	if (options.buffer_bytes)
		write_setting(out, "buffer", format_size(options.buffer_bytes).text, NULL);
	output_printf(out, INK_PLAIN, "# Processes, threads and modules are always recorded.");
	output_end_line(out);
	write_unsupported(profile, out);
	write_siblings(profile->name, out);
	return true;
}

static int run(const struct command *command, int argc, char **argv)
{
	int status;
	if (!parse_no_options(command, argc, argv, &status))
		return status;
	SCOPED(output) struct output out = {.fd = STDOUT_FILENO, .width = WIDTH_UNLIMITED};
	const char *name;
	struct error err;
	bool done = parse_lone_argument(argc, argv, &name, &err) &&
	            (name ? show_profile(name, &out, &err) : list_profiles(&out, &err));
	return done && output_finish(&out, &err) ? EXIT_DONE : say_error(&err);
}

const struct command profiles_command = {
        .name = "profiles",
        .summary = "List the profiles, or show what one records",
        .help = "Usage: wholetrace profiles [NAME | FILE | FILE.wprp[!NAME]]\n\n"
                "Lists the built-in profiles that -p takes, or shows exactly what one records, and what\n"
                "this machine lacks for it. It also checks a file of your own. To begin one:\n\n"
                "  wholetrace profiles cpu > mine.ini\n"
                "  sudo wholetrace record -p mine.ini -d 10s\n",
        .run = run,
};

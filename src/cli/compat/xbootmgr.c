// xbootmgr's command line, as a plan for `wholetrace boot`.
#include "base/units.h"
#include "cli/boot.h"
#include "cli/command.h"
#include "cli/compat/words.h"
#include "control/windows/flags.h"

#define DEFAULT_FLAGS "BASE+CSWITCH"

enum {
	KEY_TRACE,
	KEY_REMOVE,
	KEY_RUNS,
	KEY_FOLDER,
	KEY_FLAGS,
	KEY_STACKS,
	KEY_TAG,
	KEY_PLAIN_NAME,
	KEY_POST_BOOT,
	KEY_WAKEUP,
	KEY_YES,
	KEY_STATUS,
};

static const struct tool_option options[] = {
        {"trace", KEY_TRACE, "KIND", "boot, shutdown, rebootCycle, standby or hibernate"},
        {"remove", KEY_REMOVE, NULL, "Disarm"},
        {"numRuns", KEY_RUNS, "COUNT", "How many times (1)"},
        {"resultPath", KEY_FOLDER, "FOLDER", "Where the traces and Xbootmgr.log go (here)"},
        {"traceFlags", KEY_FLAGS, "FLAGS", "xperf's kernel flags (" DEFAULT_FLAGS "); DRIVERS is always on"},
        {"stackWalk", KEY_STACKS, "FLAGS", "xperf's stack flags"},
        {"runTag", KEY_TAG, "TEXT", "Goes into the files' names"},
        {"noTraceFlagsInFileName", KEY_PLAIN_NAME, NULL, "Leave the flags out of those"},
        {"postBootDelay", KEY_POST_BOOT, "SECONDS", "Record at least this long after start-up, and until idle"},
        {"wakeupDelay", KEY_WAKEUP, "SECONDS", "How long to stay in standby (60)"},
        {"yes", KEY_YES, NULL, "Reboot or suspend without asking; not on Windows"},
        {"status", KEY_STATUS, NULL, "What is armed, and what came of it; not on Windows"},
        {"noPopups", KEY_NO_MEANING, NULL, "there are none; only -yes does without the question"},
        {"prepSystem", KEY_NO_MEANING, NULL, "there is no prefetcher to train"},
        {"noPrepReboot", KEY_NO_MEANING},
        {"verboseReadyBoot", KEY_NO_MEANING},
        {"leavePremerged", KEY_NO_MEANING, NULL, "a trace is whole without merging"},
        {"preTraceCmd", KEY_NO_MEANING, "COMMAND", "a systemd unit can run it"},
        {"callBack", KEY_NO_MEANING, "COMMAND", "a systemd path unit can watch the folder"},
        {"issueFlush", KEY_NO_MEANING},
        {"sleeperCmd", KEY_NO_MEANING, "COMMAND"},
        {0},
};

struct boot_line {
	struct boot_plan plan;
	struct record_options options; // with one profile
	const char *flags, *tag;
	bool given[KEY_STATUS + 1];
};

static void boot_line_cleanup(struct boot_line *line)
{
	record_options_cleanup(&line->options);
}

static bool take_seconds(struct words *words, int64_t *ns_out, struct error *err)
{
	int64_t seconds;
	if (!words_take_number(words, 0, 24 * 3600, &seconds, err))
		return false;
	*ns_out = seconds * NS_PER_S;
	return true;
}

static bool take_option(struct boot_line *line, struct words *words, int key, struct error *err)
{
	static const char *const kinds[] = {[BOOT_SCENARIO_BOOT] = "boot",
	                                    [BOOT_SCENARIO_SHUTDOWN] = "shutdown",
	                                    [BOOT_SCENARIO_SUSPEND] = "standby",
	                                    [BOOT_SCENARIO_HIBERNATE] = "hibernate",
	                                    [BOOT_SCENARIO_CYCLE] = "rebootCycle"};
	struct boot_plan *plan = &line->plan;
	const char *value;
	size_t kind;
	line->given[key] = true;
	switch (key) {
	case KEY_TRACE:
		if (!words_take_choice(words, kinds, COUNT_OF(kinds), &kind, err))
			return false;
		plan->scenario = kind;
		return true;
	case KEY_FOLDER:
		if (!words_take_path(words, &value, err))
			return false;
		SET_TEXT(plan->folder, value);
		return true;
	case KEY_RUNS:
		return words_take_number(words, 1, BOOT_MOST_RUNS, &plan->runs, err);
	case KEY_FLAGS:
		return words_take_value(words, &line->flags, err);
	case KEY_STACKS:
		return words_take_value(words, &value, err) &&
		       flags_add_stacks(line->options.profiles.items, value, err);
	case KEY_TAG:
		return words_take_value(words, &line->tag, err);
	case KEY_POST_BOOT:
		return take_seconds(words, &plan->after_ns, err);
	case KEY_WAKEUP:
		return take_seconds(words, &plan->wake_ns, err);
	default:
		return true;
	}
}

static bool parse(struct boot_line *line, struct words *words, struct error *err)
{
	while (words_left(words)) {
		const struct tool_option *option = words_take_option(words, options);
		if (!option)
			return words_fail_unknown(words, options, NULL, err);
		if (option->key != KEY_NO_MEANING && !take_option(line, words, option->key, err))
			return false;
	}
	return line->given[KEY_TRACE] + line->given[KEY_REMOVE] + line->given[KEY_STATUS] == 1 ||
	       fail_usage(err, "give one of -trace, -remove and -status: 'xbootmgr -help' explains them");
}

static int trace(struct boot_line *line)
{
	struct boot_plan *plan = &line->plan;
	struct profile *profile = line->options.profiles.items;
	struct error err;
	if (!flags_add_kernel(profile, line->flags, &err))
		return say_error(&err);
	flags_finish(profile);
	say_unsupported(profile);
	bool names_flags = !line->given[KEY_PLAIN_NAME];
	SCOPED(mem)
	char *tag = mem_printf("%s%s%s%s", line->tag ? "_" : "", line->tag ? line->tag : "", names_flags ? "_" : "",
	                       names_flags ? line->flags : "");
	SET_TEXT(plan->tag, tag);
	SET_TEXT(plan->extension, "etl");
	SET_TEXT(plan->log_name, "Xbootmgr.log");
	plan->limit_ns += plan->after_ns;
	return boot_begin(plan, &line->options, line->given[KEY_YES] ? BOOT_AGREED : BOOT_ASK);
}

static int run(const struct command *command, int argc, char **argv)
{
	SCOPED(words) struct words words;
	words_init(&words, argc, argv);
	if (!words_left(&words) || words_ask_help(&words))
		return show_help(command);
	SCOPED(boot_line) struct boot_line line = {boot_plan_default(), .flags = DEFAULT_FLAGS};
	line.plan.wake_ns = 60 * NS_PER_S;
	vec_push(&line.options.profiles, (struct profile){0});
	struct error err;
	if (!parse(&line, &words, &err))
		return say_error(&err);
	return line.given[KEY_REMOVE] ? boot_cancel() : line.given[KEY_STATUS] ? boot_show_status() : trace(&line);
}

static void add_help(struct buffer *out)
{
	tool_options_help(options, out);
}

const struct command xbootmgr_command = {
        .name = "xbootmgr",
        .summary = "'boot', with the command line of Windows' xbootmgr",
        .help = "Usage: sudo xbootmgr -trace KIND [OPTIONS]\n"
                "       sudo xbootmgr -remove\n\n"
                "Traces a boot, a shutdown or a sleep, as 'wholetrace boot arm' does. It asks before it\n"
                "reboots or suspends. Traces are named like boot_" DEFAULT_FLAGS "_1.etl, and are in our format.\n\n",
        .add_help = add_help,
        .run = run,
};

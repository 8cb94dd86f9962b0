#include "cli/compat/wpr_line.h"

enum {
	MOST_PROFILES = 64
};

enum key {
	KEY_QUIET = WPR_CANCEL_BOOT + 1, // those before are the verbs
	KEY_FILE_MODE,
	KEY_TEMP_FOLDER,
	KEY_INSTANCE,
	KEY_SCENARIO,
	KEY_RESULTS,
	KEY_DESCRIPTION,
	KEY_ITERATIONS,
	KEY_TARGETS,
	KEY_DETAILS,
};

const struct tool_option wpr_options[] = {
        {"start", WPR_START, "[FILE!]NAME[.light]", "Begin to record this profile; may be repeated"},
        {"filemode", KEY_FILE_MODE, NULL, "Record to a file, rather than to a ring in memory"},
        {"recordtempto", KEY_TEMP_FOLDER, "FOLDER", "Where that file is until -stop: $TMPDIR, or /var/tmp"},
        {"stop", WPR_STOP, "FILE [DESCRIPTION]", "End, and save; the description becomes a mark"},
        {"cancel", WPR_CANCEL, NULL, "End without saving"},
        {"status", WPR_STATUS, "[profiles] [collectors]", "Show whether it is recording, and what"},
        {"details", KEY_DETAILS},
        {"marker", WPR_MARK, "TEXT", "Put a mark in every recording"},
        {"markerflush", WPR_MARK},
        {"flush", WPR_FLUSH, NULL, "Nothing more than a check: files are written twice a second"},
        {"instancename", KEY_INSTANCE, "NAME", "Tells recordings that run at once apart"},
        {"profiles", WPR_PROFILES, "[FILE]", "List the built-in profiles, or those of a .wprp file"},
        {"profiledetails", WPR_DETAILS, "PROFILE+...", "Show what they record, and what has no meaning on Linux"},
        {"providers", WPR_PROVIDERS, NULL, "List the providers, and the kernel flags"},
        {"pmcsources", WPR_COUNTERS, NULL, "List the counters"},
        {"merge", WPR_MERGE, "IN... OUT", "Join traces of one boot"},
        {"compress", KEY_QUIET, NULL, "Traces are always compressed"},
        {"setprofint", WPR_SET_INTERVAL, "[COUNTER] N", "The sampling interval of later recordings, in 100 ns"},
        {"resetprofint", WPR_RESET_INTERVAL, NULL, "Go back to 10000"},
        {"profint", WPR_INTERVAL, NULL, "Show it"},
        {"heaptracingconfig", WPR_HEAP_CONFIG, "PROGRAM [enable|disable]", "Choose the programs of the profile Heap"},
        {"snapshotconfig", WPR_SNAPSHOT_CONFIG, "heap -name|-pid X [enable|disable]", "The same, also by process id"},
        {"name", KEY_TARGETS, "PROGRAM"},
        {"pid", KEY_TARGETS, "PID"},
        {"singlesnapshot", WPR_SNAPSHOT, "heap PID...", "Mark this moment, and follow their heaps if it does not yet"},
        {"enableperiodicsnapshot", WPR_PERIODIC_SNAPSHOT, "heap SECONDS PID...", "Follow their heaps at every moment"},
        {"boottrace", KEY_QUIET, NULL, "Goes before the next three"},
        {"addboot", WPR_ADD_BOOT, "PROFILE", "Record the next boot, until -stopboot; may be repeated"},
        {"stopboot", WPR_STOP_BOOT, "FILE [DESCRIPTION]", "Save the boot's trace"},
        {"cancelboot", WPR_CANCEL_BOOT, NULL, "Disarm it"},
        {"onoffscenario", KEY_SCENARIO, "SCENARIO", "With -start: Boot, Shutdown, RebootCycle, Standby or Hibernate"},
        {"onoffresultspath", KEY_RESULTS, "FOLDER", "Where its traces go"},
        {"onoffproblemdescription", KEY_DESCRIPTION, "TEXT", "A mark for them"},
        {"numiterations", KEY_ITERATIONS, "N", "How often it is repeated"},
        {"disableperiodicsnapshot", KEY_NO_MEANING, "heap", "a heap is followed until -stop"},
        {"capturestateondemand", KEY_NO_MEANING, NULL, "providers keep no state"},
        {"disablepagingexecutive", KEY_NO_MEANING, "[on|off]", "the kernel is never paged out"},
        {"log", KEY_NO_MEANING, "[enabled|disabled|remove]", "there is no event log"},
        {"purgecache", KEY_NO_MEANING, NULL, "no symbols are generated"},
        {"skipPdbGen", KEY_NO_MEANING, NULL, "no symbols are generated"},
        {"force", KEY_NO_MEANING, NULL, "a file may have any name"},
        {"shutdown", KEY_NO_MEANING, NULL, "-onoffscenario Shutdown records one"},
        {0},
};

static const char *const scenarios[] = {"Boot", "FastStartup", "Shutdown", "RebootCycle", "Standby", "Hibernate"};

// Text need not be in quotes.
static const char *take_text(struct words *words)
{
	SCOPED(buffer) struct buffer text = {0};
	while (words_at_value(words))
		buffer_printf(&text, "%s%s", text.count ? " " : "", words_take_optional(words));
	return text.count ? arena_text(&words->arena, text.items, text.count) : NULL;
}

static void take_targets(struct words *words, struct wpr_line *line)
{
	while (words_at_value(words)) {
		if (words_take_keyword(words, "enable"))
			line->enables = true;
		else if (words_take_keyword(words, "disable"))
			line->disables = true;
		else
			vec_push(&line->values, words_take_optional(words));
	}
}

static void take_status_parts(struct words *words, struct wpr_line *line)
{
	for (size_t before = 0; EXCHANGE(before, words->next) != words->next;) {
		line->shows_profiles |= words_take_keyword(words, "profiles");
		line->shows_collectors |=
		        words_take_keyword(words, "collectors") || words_take_keyword(words, "details");
	}
}

static bool take_snapshot(struct words *words, struct wpr_line *line, struct error *err)
{
	if (!words_take_choice(words, (const char *[]){"heap"}, 1, &(size_t){0}, err) ||
	    (line->verb == WPR_PERIODIC_SNAPSHOT && !words_take_number(words, 1, INT32_MAX, &(int64_t){0}, err)))
		return false;
	take_targets(words, line);
	return true;
}

static bool take_profile(struct words *words, struct wpr_line *line, struct error *err)
{
	const char *name;
	if (!words_take_path(words, &name, err))
		return false;
	vec_push(&line->values, name);
	return line->values.count <= MOST_PROFILES ||
	       fail_usage(err, "at most %d profiles can be given", MOST_PROFILES);
}

static bool take_verb(struct words *words, struct wpr_line *line, struct error *err)
{
	switch (line->verb) {
	case WPR_START:
	case WPR_ADD_BOOT:
	case WPR_DETAILS:
		return take_profile(words, line, err);
	case WPR_STOP:
	case WPR_STOP_BOOT:
		if (!words_take_path(words, &line->path, err))
			return false;
		line->description = take_text(words);
		return true;
	case WPR_MARK:
		line->description = take_text(words);
		if (!line->description && words_left(words))
			line->description = words->items[words->next++];
		return line->description || fail_usage(err, "-marker needs the text of the mark");
	case WPR_STATUS:
		take_status_parts(words, line);
		return true;
	case WPR_SET_INTERVAL:
		return take_interval(words, &line->interval, err);
	case WPR_HEAP_CONFIG:
		take_targets(words, line);
		return true;
	case WPR_SNAPSHOT_CONFIG:
	case WPR_SNAPSHOT:
	case WPR_PERIODIC_SNAPSHOT:
		return take_snapshot(words, line, err);
	case WPR_PROFILES:
		return !words_at_value(words) || words_take_path(words, &line->path, err);
	case WPR_MERGE:
		while (words_at_value(words))
			vec_push(&line->values, words_path(words, words_take_optional(words)));
		return line->values.count >= 2 ||
		       fail_usage(err, "-merge needs the traces, and then the name of the result");
	default:
		return true;
	}
}

static bool take_setting(struct words *words, enum key key, struct wpr_line *line, struct error *err)
{
	size_t index;
	switch (key) {
	case KEY_TEMP_FOLDER:
		return words_take_path(words, &line->temp_folder, err);
	case KEY_INSTANCE:
		return words_take_value(words, &line->instance, err);
	case KEY_SCENARIO:
		if (!words_take_choice(words, scenarios, COUNT_OF(scenarios), &index, err))
			return false;
		line->scenario = index;
		return true;
	case KEY_RESULTS:
		return words_take_path(words, &line->results_folder, err);
	case KEY_DESCRIPTION:
		line->description = take_text(words);
		return true;
	case KEY_ITERATIONS:
		return words_take_number(words, 1, 1000, &line->iterations, err);
	case KEY_TARGETS:
		take_targets(words, line);
		return line->verb == WPR_SNAPSHOT_CONFIG ||
		       fail_usage(err, "-%s belongs after -snapshotconfig heap", words->option->name);
	default:
		line->to_file |= key == KEY_FILE_MODE;
		line->shows_collectors |= key == KEY_DETAILS;
		return true;
	}
}

static bool check_whole(const struct wpr_line *line, const struct tool_option *verb, struct error *err)
{
	if (line->scenario != ONOFF_NONE && line->verb != WPR_START)
		return fail_usage(err, "-onoffscenario needs a profile: add '-start GeneralProfile'");
	if (line->scenario == ONOFF_NONE && (line->results_folder || line->iterations))
		return fail_usage(err, "-onoffresultspath and -numiterations belong to -onoffscenario");
	bool needs_targets = verb && line->verb >= WPR_HEAP_CONFIG && line->verb <= WPR_PERIODIC_SNAPSHOT;
	return !needs_targets || line->values.count || fail_usage(err, "-%s needs %s", verb->name, verb->values);
}

bool wpr_line_parse(struct words *words, struct wpr_line *line, struct error *err)
{
	const struct tool_option *verb = NULL;
	bool has_warned = false;
	line->scenario = ONOFF_NONE;
	while (words_left(words)) {
		const struct tool_option *option = words_take_option(words, wpr_options);
		if (!option)
			return words_fail_unknown(words, wpr_options, NULL, err);
		has_warned |= option->key == KEY_NO_MEANING;
		if (option->key == KEY_NO_MEANING)
			continue;
		if (option->key < KEY_QUIET) {
			if (verb && (verb != option || (verb->key != WPR_START && verb->key != WPR_ADD_BOOT)))
				return fail_usage(err, "-%s and -%s each need a command of their own", verb->name,
				                  option->name);
			verb = option;
			line->verb = option->key;
		}
		if (!(option == verb ? take_verb(words, line, err) : take_setting(words, option->key, line, err)))
			return false;
	}
	return check_whole(line, verb, err) &&
	       (verb || has_warned || fail_usage(err, "say what to do, such as -start or -stop: 'wpr -help' lists it"));
}

void wpr_line_cleanup(struct wpr_line *line)
{
	vec_free(&line->values);
}

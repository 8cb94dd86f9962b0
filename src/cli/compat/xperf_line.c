#include "cli/compat/xperf_line.h"

enum {
	MOST_STEPS = 256
};

enum key {
	KEY_SAVE = STEP_COUNTERS + 1, // those before are the steps' own
	KEY_QUIET,
	KEY_ON,
	KEY_FILE,
	KEY_STACKWALK,
	KEY_BUFFER_SIZE,
	KEY_MIN_BUFFERS,
	KEY_MAX_BUFFERS,
	KEY_MAX_FILE,
	KEY_FILE_MODE,
	KEY_BUFFERING,
	KEY_HEAP,
	KEY_PIDS,
	KEY_LAUNCH,
	KEY_WAIT,
	KEY_COUNTERS,
	KEY_SAMPLED_COUNTERS,
};

const struct tool_option xperf_options[] = {
        {"start", STEP_START, "[NAME|FILE!PROFILE]", "Begin a session; the options that follow are its own"},
        {"on", KEY_ON, "FLAGS|PROVIDERS", "What it records, joined by +; alone, it begins the kernel session"},
        {"stackwalk", KEY_STACKWALK, "FLAGS|@FILE", "Which events get stacks"},
        {"f", KEY_FILE, "FILE", "Where it records: kernel.etl or user.etl, here"},
        {"FileMode", KEY_FILE_MODE, "MODE", "Sequential, Circular, Append or NewFile"},
        {"MaxFile", KEY_MAX_FILE, "MB", "The file's size limit"},
        {"Buffering", KEY_BUFFERING, NULL, "Record to a ring in memory, for -flush or -d"},
        {"BufferSize", KEY_BUFFER_SIZE, "KB", "Times the number of buffers: the ring, or the CPUs' buffers"},
        {"MinBuffers", KEY_MIN_BUFFERS, "N", "The number of buffers is the larger of these two"},
        {"MaxBuffers", KEY_MAX_BUFFERS, "N", "The number of buffers is the larger of these two"},
        {"heap", KEY_HEAP, NULL, "Record the heap allocations of chosen processes"},
        {"Pids", KEY_PIDS, "PID...", "Record only these; 0 is those of wpr -heaptracingconfig"},
        {"Pid", KEY_PIDS},
        {"PidNewProcess", KEY_LAUNCH, "COMMAND", "Run this once the sessions have begun"},
        {"WaitForNewProcess", KEY_WAIT, NULL, "Wait until it ends"},
        {"Pmc", KEY_COUNTERS, "COUNTERS [EVENT] [strict]", "Count these for each process"},
        {"PmcProfile", KEY_SAMPLED_COUNTERS, "COUNTERS", "Take samples by these"},
        {"SetProfInt", STEP_SET_INTERVAL, "[COUNTER] [N] [cached]", "The next session's sampling interval, in 100 ns"},
        {"update", STEP_UPDATE, "[NAME]", "Change a session, by stopping it and going on in a new one"},
        {"BootTrace", STEP_BOOT, "FLAGS|off", "Record the next boot, until wpr -boottrace -stopboot"},
        {"m", STEP_MARK, "TEXT", "Put a mark in every recording"},
        {"mf", STEP_MARK},
        {"flush", STEP_FLUSH, "[NAME]", "Save what a session holds in the file of -f; it goes on"},
        {"save", KEY_SAVE, "FILE!PROFILE FILE", "The same, for a profile"},
        {"stop", STEP_STOP, "[NAME...]", "End these sessions, or the kernel's"},
        {"stopall", STEP_STOP_ALL, NULL, "End all of xperf's sessions"},
        {"cancel", STEP_CANCEL, "[NAME...]", "End sessions, and drop what they recorded"},
        {"d", STEP_COLLECT, "FILE", "Merge the stopped sessions; alone, it also stops the kernel's"},
        {"merge", STEP_MERGE, "IN... OUT", "Join traces of one boot"},
        {"compress", KEY_QUIET, NULL, "Traces are always compressed"},
        {"SystemLogger", KEY_QUIET, NULL, "Any session can take kernel flags"},
        {"loggers", STEP_LOGGERS, "[NAME...]", "List the running sessions"},
        {"providers", STEP_PROVIDERS, "[K|KF|KG|I|R]", "List the kernel flags and groups, or the providers"},
        {"profiles", STEP_PROFILES, "[FILE]", "List the profiles"},
        {"ProfInt", STEP_INTERVAL, NULL, "Show the sampling interval"},
        {"PmcSources", STEP_COUNTERS, NULL, "List the counters"},
        {"FlushTimer", KEY_NO_MEANING, "SECONDS", "files are written twice a second"},
        {"ClockType", KEY_NO_MEANING, "TYPE", "one clock times everything"},
        {"RealTime", KEY_NO_MEANING, NULL, "a file can be read while it is recorded"},
        {"critsec", KEY_NO_MEANING, NULL, "waits for locks show in CSWITCH"},
        {"capturestate", KEY_NO_MEANING, "NAME PROVIDERS", "providers keep no state"},
        {"PoolTag", KEY_NO_MEANING, "TAGS", "the kernel's allocations have no tags"},
        {"SetSpinLockSample", KEY_NO_MEANING, "A B C", "every wait is recorded"},
        {"SetEResourceSample", KEY_NO_MEANING, "A B C", "every wait is recorded"},
        {"LastBranch", KEY_NO_MEANING, "EVENTS [FILTERS]", "branch records are not taken"},
        {"StackCaching", KEY_NO_MEANING, "[BUCKETS] [KB]", "stacks are always cached"},
        {"NoPerProcessorBuffering", KEY_NO_MEANING, NULL, "each CPU has a buffer"},
        {"injectonly", KEY_NO_MEANING, NULL, "a trace holds its own names"},
        {"mergeonly", KEY_NO_MEANING, NULL, "a trace holds its own names"},
        {0},
};

struct parser {
	struct words *words;
	struct xperf_line *line;
	size_t session; // the number of the step that takes a session's options, or 0
	struct error *err;
};

#define ADD_TEXT(parser, array, text) add_text(parser, array, sizeof(array), text)

static bool add_text(const struct parser *parser, char *room, size_t size, const char *text)
{
	size_t length = strlen(room);
	return (size_t)snprintf(room + length, size - length, "%s%s", length ? "\n" : "", text) < size - length ||
	       fail_usage(parser->err, "what follows -%s is longer than %zu bytes", parser->words->option->name,
	                  size - 1);
}

// `title` is NULL for the kernel's session. Returns NULL after a failure.
static struct step *add_step(struct parser *parser, enum step_kind kind, const char *title)
{
	struct xperf_line *line = parser->line;
	if (line->count == MOST_STEPS) {
		fail_usage(parser->err, "a line can have at most %d steps", MOST_STEPS);
		return NULL;
	}
	vec_extend_to(line, line->count + 1);
	struct step *step = &line->items[line->count - 1];
	step->kind = kind;
	if (kind != STEP_SET_INTERVAL)
		parser->session = kind <= STEP_BOOT ? line->count : 0;
	title = title && *title && strcasecmp(title, KERNEL_LOGGER) != 0 ? title : KERNEL_LOGGER;
	if (title_is_profile(title))
		title = words_path(parser->words, title);
	return ADD_TEXT(parser, step->settings.title, title) ? step : NULL;
}

static bool take_file(struct parser *parser, struct logger_settings *settings)
{
	const char *path;
	*settings->file = '\0';
	return words_take_path(parser->words, &path, parser->err) && ADD_TEXT(parser, settings->file, path);
}

static bool take_pids(struct parser *parser, struct logger_settings *settings)
{
	const char *pid;
	if (!words_take_value(parser->words, &pid, parser->err))
		return false;
	for (; pid; pid = words_take_optional(parser->words))
		if (!ADD_TEXT(parser, settings->pids, pid))
			return false;
	return true;
}

static bool take_mode(struct parser *parser, struct logger_settings *settings)
{
	size_t index;
	if (!words_take_choice(parser->words, logger_mode_names + LOGGER_SEQUENTIAL, LOGGER_BUFFERING, &index,
	                       parser->err))
		return false;
	settings->mode = settings->mode == LOGGER_BUFFERING ? LOGGER_BUFFERING : LOGGER_SEQUENTIAL + index;
	return true;
}

#define TAKE_LIST(array) (words_take_value(words, &value, err) && ADD_TEXT(parser, array, value))

static bool take_session_option(struct parser *parser, struct step *step, enum key key)
{
	struct words *words = parser->words;
	struct logger_settings *settings = &step->settings;
	struct error *err = parser->err;
	const char *value;
	switch (key) {
	case KEY_ON:
		return TAKE_LIST(settings->on);
	case KEY_STACKWALK:
		return TAKE_LIST(settings->stackwalk);
	case KEY_SAMPLED_COUNTERS:
		return TAKE_LIST(settings->sampled_counters);
	case KEY_COUNTERS:
		if (!TAKE_LIST(settings->counters))
			return false;
		words_take_optional(words);
		words_take_keyword(words, "strict");
		return true;
	case KEY_FILE:
		return take_file(parser, settings);
	case KEY_BUFFER_SIZE:
		return words_take_number(words, 1, 1 << 20, &settings->buffer_kb, err);
	case KEY_MIN_BUFFERS:
		return words_take_number(words, 0, 1 << 24, &settings->min_buffers, err);
	case KEY_MAX_BUFFERS:
		return words_take_number(words, 0, 1 << 24, &settings->max_buffers, err);
	case KEY_MAX_FILE:
		return words_take_number(words, 0, LOGGER_UNLIMITED_BYTES >> 20, &settings->max_file_mb, err);
	case KEY_FILE_MODE:
		return take_mode(parser, settings);
	case KEY_PIDS:
		return take_pids(parser, settings);
	case KEY_LAUNCH:
		return words_take_value(words, &step->command, err);
	default:
		settings->mode = key == KEY_BUFFERING ? LOGGER_BUFFERING : settings->mode;
		settings->heap |= key == KEY_HEAP;
		step->waits |= key == KEY_WAIT;
		return true;
	}
}

// One step for each name. A profile is followed by the file to save it in.
static bool take_endings(struct parser *parser, enum step_kind kind)
{
	struct words *words = parser->words;
	do {
		struct step *step = add_step(parser, kind, words_take_optional(words));
		if (!step)
			return false;
		if (kind == STEP_STOP && title_is_profile(step->settings.title) && words_at_value(words)) {
			if (!(step = add_step(parser, STEP_COLLECT, NULL)))
				return false;
			vec_push(&step->values, words_path(words, words_take_optional(words)));
		}
	} while (words_at_value(words));
	return true;
}

// Text may start with a dash, and need not be in quotes.
static bool take_text(struct words *words, struct step *step, struct error *err)
{
	if (!words_left(words) || !*words->items[words->next])
		return fail_usage(err, "-%s needs the text of the mark", words->option->name);
	vec_push(&step->values, words->items[words->next++]);
	while (words_at_value(words))
		vec_push(&step->values, words_take_optional(words));
	return true;
}

static bool take_values(struct parser *parser, struct step *step)
{
	struct words *words = parser->words;
	const char *value;
	switch (step->kind) {
	case STEP_BOOT:
		return words_take_value(words, &value, parser->err) && ADD_TEXT(parser, step->settings.on, value);
	case STEP_MARK:
		return take_text(words, step, parser->err);
	case STEP_SET_INTERVAL:
		return take_interval(words, &step->interval, parser->err);
	case STEP_COLLECT:
		if (!words_take_path(words, &value, parser->err))
			return false;
		vec_push(&step->values, value);
		return true;
	case STEP_STOP_ALL:
		return true;
	default:
		while ((value = words_take_optional(words)))
			vec_push(&step->values, step->kind == STEP_MERGE ? words_path(words, value) : value);
		return step->kind != STEP_MERGE || step->values.count >= 2 ||
		       fail_usage(parser->err, "-merge needs the traces, and then the name of the result");
	}
}

static bool take_option(struct parser *parser, int key)
{
	struct words *words = parser->words;
	struct step *step;
	if (key == KEY_NO_MEANING || key == KEY_QUIET)
		return true;
	if (key == STEP_STOP || key == STEP_CANCEL)
		return take_endings(parser, key);
	if (key == KEY_SAVE)
		return (step = add_step(parser, STEP_FLUSH, words_take_optional(words))) &&
		       take_file(parser, &step->settings);
	if (key < STEP_BOOT)
		return add_step(parser, key, words_take_optional(words));
	if (key < KEY_SAVE)
		return (step = add_step(parser, key, NULL)) && take_values(parser, step);
	if (!parser->session && !add_step(parser, STEP_START, NULL))
		return false;
	step = &parser->line->items[parser->session - 1];
	if (step->kind == STEP_FLUSH && key != KEY_FILE)
		return fail_usage(parser->err, "-flush takes only -f: put -start before -%s", words->option->name);
	return take_session_option(parser, step, key);
}

bool xperf_line_parse(struct words *words, struct xperf_line *line, struct error *err)
{
	struct parser parser = {words, line, .err = err};
	while (words_left(words)) {
		const struct tool_option *option = words_take_option(words, xperf_options);
		if (!option)
			return words_fail_unknown(words, xperf_options, NULL, err);
		if (!take_option(&parser, option->key))
			return false;
	}
	return true;
}

void xperf_line_cleanup(struct xperf_line *line)
{
	VEC_FOR(step, line)
		vec_free(&step->values);
	vec_free(line);
}

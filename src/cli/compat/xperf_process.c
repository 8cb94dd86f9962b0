#include "cli/compat/xperf_process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <strings.h>

#include "base/units.h"
#include "cli/compat/analysis_words.h"
#include "report/action.h"
#include "report/facts.h"
#include "report/report.h"

enum {
	INPUT,
	OUTPUT,
	ACTION,
	ACTION_OUTPUT,
	ACTION_ERRORS,
	RANGE,
	SYMBOLS,
	TARGET,
	TOLERATE_LOSSES,
	ALWAYS_SO
};

static const struct tool_option options[] = {
        {"i", INPUT, "FILE", "the trace"},
        {"o", OUTPUT, "FILE", "write there, not to standard output"},
        {"a", ACTION, "ACTION ...", "an action and its options; may be repeated"},
        {"ao", ACTION_OUTPUT, "FILE", "write this action's report there"},
        {"ae", ACTION_ERRORS, "FILE", "and its messages there"},
        {"range", RANGE, "T1 T2", "in microseconds, or with s, ms or ns; before the first -a, for all"},
        {"symbols", SYMBOLS, "[cacheonly]", "profile -detail by function; more names from _NT_SYMBOL_PATH"},
        {"target", TARGET, "human|machine", "for machine, the dumper writes a stack on one row"},
        {"tle", TOLERATE_LOSSES, NULL, "go on although events were lost"},
        {"tti", ALWAYS_SO},
        {"quiet", ALWAYS_SO},
        {0},
};

struct step {
	struct action_request request;
	const char *output_path, *errors_path;
	const char *range[2];
};

struct line {
	struct words words;
	struct analysis analysis;
	struct step all; // what comes before the first action
	VEC(struct step) steps;
	VEC(struct tool_option) own_options; // the last action's
	bool tolerates_losses;
};

static void line_cleanup(struct line *line)
{
	VEC_FOR(step, &line->steps)
		vec_free(&step->request.values);
	vec_free(&line->steps);
	vec_free(&line->own_options);
	analysis_cleanup(&line->analysis);
	words_cleanup(&line->words);
}

static bool find_action(const char *name, const struct action **action_out, struct error *err)
{
	SCOPED(vec) VEC(const char *) names = {0};
	while (actions[names.count])
		vec_push(&names, actions[names.count]->name);
	unsigned index;
	if (!parse_choice("action", name, names.items, names.count, &index, err))
		return false;
	*action_out = actions[index];
	return true;
}

// An option's key is its index.
static void list_own_options(const struct action *action, struct line *line)
{
	line->own_options.count = 0;
	for (const struct action_option *option = action->options; option && option->name; option++)
		vec_push(&line->own_options,
		         (struct tool_option){option->name,
		                              option->about ? (int)(option - action->options) : KEY_NO_MEANING,
		                              option->values, option->about});
	vec_push(&line->own_options, (struct tool_option){0});
}

// xperf's other actions, each with the report that has its figures, unless it is about Windows alone.
static const struct {
	const char *name, *instead;
} foreign_actions[] = {
        {"symcache"},
        {"focuschange"},
        {"winlogon"},
        {"pnp"},
        {"prefetch"},
        {"bootprefetch"},
        {"cpudisk", "-a cswitch -process, and -a diskio -summary"},
        {"activityintervals", "-a cswitch -thread"},
        {"diskidlehistogram", "-a diskio"},
        {"services", "'wholetrace report FILE boot --by unit'"},
        {"drvdelay", "'wholetrace report FILE boot --by device'"},
        {"perfctrs", "'wholetrace table FILE counters'"},
        {"pmc", "'wholetrace table FILE counters'"},
        {"spinlock", "'wholetrace table FILE events'"},
};

// Passes over such an action, up to the next one.
static bool skip_foreign_action(struct words *words, const char *name)
{
	size_t index = 0;
	while (index < COUNT_OF(foreign_actions) && strcasecmp(name, foreign_actions[index].name) != 0)
		index++;
	if (index == COUNT_OF(foreign_actions))
		return false;
	if (foreign_actions[index].instead)
		say("-a %s is not supported, and is ignored: use %s", name, foreign_actions[index].instead);
	else
		say_no_meaning(foreign_actions[index].name, NULL);
	while (words_left(words) && !words_have_option(&(struct words){words->items + words->next, 1}, "a"))
		words->next++;
	return true;
}

static bool add_step(struct line *line, const char *name, struct error *err)
{
	const struct action *action;
	if (skip_foreign_action(&line->words, name)) {
		vec_push(&line->steps, (struct step){0});
		return true;
	}
	if (!find_action(name, &action, err))
		return false;
	vec_push(&line->steps, (struct step){{action}});
	list_own_options(action, line);
	return true;
}

static bool take_input(struct line *line, struct error *err)
{
	if (!line->analysis.path && !words_take_path(&line->words, &line->analysis.path, err))
		return false;
	return !words_at_value(&line->words) ||
	       fail_usage(err, "-i takes one trace: join several with 'xperf -merge A B OUT' first");
}

static bool take_common(struct line *line, int key, struct error *err)
{
	static const char *const targets[] = {"human", "machine"};
	struct words *words = &line->words;
	struct step *step = line->steps.count ? &line->steps.items[line->steps.count - 1] : &line->all;
	const char *name;
	size_t target = 0;
	switch (key) {
	case INPUT:
		return take_input(line, err);
	case OUTPUT:
		return words_take_path(words, &line->all.output_path, err);
	case ACTION:
		return words_take_value(words, &name, err) && add_step(line, name, err);
	case ACTION_OUTPUT:
		return words_take_path(words, &step->output_path, err);
	case ACTION_ERRORS:
		return words_take_path(words, &step->errors_path, err);
	case RANGE:
		return words_take_value(words, &step->range[0], err) && words_take_value(words, &step->range[1], err);
	case SYMBOLS:
		take_symbols(words, &line->analysis);
		line->all.request.symbols = true;
		return true;
	case TARGET:
		if (!words_take_choice(words, targets, COUNT_OF(targets), &target, err))
			return false;
		line->all.request.for_machine = target;
		return true;
	default:
		line->tolerates_losses |= key == TOLERATE_LOSSES;
		return true;
	}
}

static bool take_own(struct line *line, int key, struct error *err)
{
	struct action_request *request = &line->steps.items[line->steps.count - 1].request;
	const struct action_option *option = &request->action->options[key];
	size_t least, most;
	action_option_arity(option, &least, &most);
	vec_push(&request->values, (struct action_value){option});
	for (size_t count = 0; count < least || (count < most && words_at_value(&line->words)); count++) {
		const char *text;
		if (!words_take_value(&line->words, &text, err))
			return false;
		vec_push(&request->values, (struct action_value){option, text});
	}
	return true;
}

static bool read_line(struct line *line, struct error *err)
{
	for (struct words *words = &line->words; words_left(words);) {
		const struct tool_option *option = words_take_option(words, options);
		if (option && !take_common(line, option->key, err))
			return false;
		if (option)
			continue;
		if (!line->own_options.count || !(option = words_take_option(words, line->own_options.items)))
			return words_fail_unknown(words, options, line->own_options.items, err);
		if (option->key != KEY_NO_MEANING && !take_own(line, option->key, err))
			return false;
	}
	if (!line->analysis.path)
		return fail_usage(err, "-i needs a trace file");
	return line->steps.count || add_step(line, "dumper", err);
}

static bool takes_range(const struct action *action)
{
	for (const struct action_option *option = action->options; option && option->name; option++)
		if (!strcmp(option->name, "range"))
			return true;
	return false;
}

static void say_warning(const char *sentence)
{
	say("%s", sentence);
}

static bool prepare_step(struct line *line, struct step *step, int64_t lost_count, struct error *err)
{
	struct action_request *request = &step->request;
	if (lost_count && !line->tolerates_losses && !request->action->ignores_losses)
		return fail(err, "events were lost in this trace, so its figures may be wrong: add -tle to go on");
	request->model = line->analysis.model;
	request->path = line->analysis.path;
	request->symbols = line->all.request.symbols;
	request->for_machine = line->all.request.for_machine;
	request->warn = say_warning;
	step->output_path = step->output_path ? step->output_path : line->all.output_path;
	step->errors_path = step->errors_path ? step->errors_path : line->all.errors_path;
	const char *const *range = step->range[0] ? step->range : line->all.range;
	if (step->range[0] && !takes_range(request->action))
		say("-a %s is about the whole trace, so its -range is ignored", request->action->name);
	return !range[0] || !takes_range(request->action) ||
	       range_between(request->model, range, NS_PER_US, &request->range, err);
}

// The action's messages go to standard error, which is that file for the while.
static bool run_step(struct line *line, const struct step *step, struct error *err)
{
	struct output *out = &line->analysis.out;
	if (!step->errors_path)
		return step->request.action->run(&step->request, out, err);
	SCOPED(analysis) struct analysis messages = {line->analysis.path, .output_path = step->errors_path};
	SCOPED(fd) int usual = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	if (!analysis_open_output(&messages, err))
		return false;
	dup2(messages.out.fd, STDERR_FILENO);
	bool done = step->request.action->run(&step->request, out, err);
	if (!done)
		say_error(err);
	dup2(usual, STDERR_FILENO);
	// The messages of a failure are kept, and so is its cause.
	return analysis_close_output(&messages, true, done ? err : &(struct error){0}) && done;
}

static bool is_same_path(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

// Runs this step, and the later ones that write to the same place.
static bool run_steps_like(struct line *line, struct step *first, struct error *err)
{
	struct analysis *analysis = &line->analysis;
	analysis->output_path = first->output_path;
	analysis->out.line_count = 0;
	if (!analysis_open_output(analysis, err))
		return false;
	bool done = true;
	for (struct step *step = first; done && step < line->steps.items + line->steps.count; step++) {
		if (!step->request.action || !is_same_path(step->output_path, analysis->output_path))
			continue;
		action_start_part(&analysis->out);
		analysis->out.line_count = 0;
		done = run_step(line, step, err);
		step->request.action = NULL;
	}
	return analysis_close_output(analysis, done, err);
}

static bool run_line(struct line *line, struct error *err)
{
	SCOPED(facts) struct facts facts = {0};
	if (!analysis_open(&line->analysis, err) || !facts_load(line->analysis.model, &facts, err))
		return false;
	VEC_FOR(step, &line->steps)
		if (step->request.action &&
		    !prepare_step(line, step, facts_lost_events(line->analysis.model, &facts), err))
			return false;
	VEC_FOR(step, &line->steps)
		if (step->request.action && !run_steps_like(line, step, err))
			return false;
	return true;
}

int xperf_process(int argc, char **argv)
{
	SCOPED(line)
	struct line line = {.analysis.out = {STDOUT_FILENO, .width = WIDTH_UNLIMITED}, .analysis.offline = true};
	words_init(&line.words, argc, argv);
	signal(SIGPIPE, SIG_IGN);
	struct error err;
	return read_line(&line, &err) && run_line(&line, &err) ? EXIT_DONE : say_error(&err);
}

void xperf_process_help(const char *topic, struct buffer *out)
{
	SCOPED(line) struct line line = {0};
	const struct action *action;
	if (!strcasecmp(topic, "processing")) {
		buffer_add_text(out, "Usage: xperf -i FILE [OPTIONS] [-a ACTION [ITS OPTIONS]]...\n\n");
		tool_options_help(options, out);
		buffer_add_text(out, "\nActions ('xperf -help ACTION' has their options):\n");
		for (const struct action *const *each = actions; *each; each++)
			buffer_printf(out, "  %-13s  %s\n", (*each)->name, (*each)->help);
	} else if (find_action(topic, &action, &(struct error){0})) {
		buffer_printf(out, "xperf -i FILE -a %s: %s\n\n", action->name, action->help);
		list_own_options(action, &line);
		tool_options_help(line.own_options.items, out);
	}
}

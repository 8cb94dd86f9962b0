#include "control/rules.h"

#include "base/buffer.h"
#include "base/embed.h"
#include "base/parse.h"
#include "base/suggest.h"
#include "base/units.h"
#include "control/condition.h"
#include "control/provider_filter.h"
#include "control/settings_file.h"

EMBED(default_rules, DEFAULT_RULES_PATH);

enum {
	MOST_NAME_BYTES = 64,
	MOST_LIMIT = 1000000
};

#define LONGEST_TIMING_NS (366 * 24 * 3600 * NS_PER_S)

struct reading {
	struct watch_rules *rules;
	struct record_options *options;
	options_check *check;
	int stacks_line;
	struct watch_rule common; // what the lines before the first rule say
};

// Quotes keep spaces in a word, and nothing else has a meaning.
static bool split_words(const char *text, struct name_list *words, struct error *err)
{
	name_list_cleanup(words);
	while (*(text += strspn(text, " \t"))) {
		SCOPED(buffer) struct buffer word = {0};
		char quote = 0;
		for (; *text && (quote || !strchr(" \t", *text)); text++) {
			if (quote ? *text == quote : *text == '"' || *text == '\'')
				quote = quote ? 0 : *text;
			else
				buffer_add_char(&word, *text);
		}
		if (quote)
			return fail(err, "the quote %c is not closed", quote);
		vec_push(words, mem_strdup(buffer_text(&word)));
	}
	return !words->count || !strchr(words->items[0], '{') ||
	       fail(err, "the program's name cannot be a placeholder");
}

static bool parse_timing(const char *text, int64_t *ns_out, struct error *err)
{
	return parse_duration(text, ns_out, err) && (*ns_out <= LONGEST_TIMING_NS || fail(err, "it is over a year"));
}

static bool parse_run_limit(const char *text, struct rule_timing *timing, struct error *err)
{
	timing->limit = timing->limit_per_ns = 0;
	if (!strcasecmp(text, "none"))
		return true;
	char *rest;
	timing->limit = strtoll(text, &rest, 10);
	rest += strspn(rest, " \t");
	if (timing->limit < 1 || timing->limit > MOST_LIMIT || (*rest && !starts_with_any_case(rest, "per")))
		return fail(err, "write a number up to a million, '5 per 24h', or 'none'");
	return !*rest || parse_timing(rest + 3, &timing->limit_per_ns, err);
}

static bool replace_text(char **text, const char *value, struct error *err)
{
	free(EXCHANGE(*text, mem_strdup(value)));
	return *value || fail(err, "it is empty");
}

enum setting_id {
	FOLDER,
	FOLDER_SIZE,
	PROFILE,
	SOURCES,
	STACKS,
	FREQUENCY,
	RING,
	BUFFER,
	BEFORE,
	AFTER,
	COOL_DOWN,
	LIMIT,
	RUN,
	WHEN,
	PROCESS,
	SETTING_COUNT
};

static const char *const setting_names[SETTING_COUNT] = {"folder",    "folder-size", "profile", "sources", "stacks",
                                                         "frequency", "ring",        "buffer",  "before",  "after",
                                                         "cool-down", "limit",       "run",     "when",    "process"};

static bool set_value(struct reading *reading, struct watch_rule *rule, enum setting_id id, const char *value,
                      struct error *err)
{
	switch (id) {
	case FOLDER:
		return replace_text(&reading->rules->folder, value, err);
	case FOLDER_SIZE:
		return parse_size(value, &reading->rules->folder_bytes, err) &&
		       (reading->rules->folder_bytes || fail(err, "it must be more than zero"));
	case BEFORE:
		return parse_timing(value, &rule->timing.before_ns, err);
	case AFTER:
		return parse_timing(value, &rule->timing.after_ns, err);
	case COOL_DOWN:
		return parse_timing(value, &rule->timing.cool_down_ns, err);
	case LIMIT:
		return parse_run_limit(value, &rule->timing, err);
	case RUN:
		return split_words(value, &rule->command, err);
	case WHEN:
		if (rule->when)
			return fail(err, "this rule has one already: give each condition a rule of its own");
		return condition_parse(value, rule, err) && (rule->when = condition_describe(rule));
	default:
		return replace_text(&rule->process, value, err);
	}
}

static bool begin_rule(struct reading *reading, const struct setting *heading, struct error *err)
{
	struct watch_rules *rules = reading->rules;
	size_t length = strlen(heading->section);
	if (!length || length > MOST_NAME_BYTES ||
	    heading->section[strspn(heading->section, "abcdefghijklmnopqrstuvwxyz0123456789-_ ")])
		return fail(err, "a rule's name has 1 to %d letters, digits, spaces, - and _", MOST_NAME_BYTES);
	if (rules->all.count == MOST_RULES)
		return fail(err, "there can be at most %d rules", MOST_RULES);
	struct watch_rule rule = {mem_strdup(heading->section), heading->line, .timing = reading->common.timing};
	for (char *space; (space = strchr(rule.name, ' '));)
		*space = '-';
	VEC_FOR(word, &reading->common.command)
		vec_push(&rule.command, mem_strdup(*word));
	vec_push(&rules->all, rule);
	for (size_t i = 0; i + 1 < rules->all.count; i++)
		if (!strcmp(rules->all.items[i].name, rule.name))
			return fail(err, "line %d has a rule named %s already", rules->all.items[i].line, rule.name);
	return true;
}

// Stacks may be for sources that a later line names, so they are checked at the end.
static bool set_recording(struct reading *reading, enum setting_id id, const struct setting *setting, struct error *err)
{
	reading->stacks_line = id == STACKS ? setting->line : reading->stacks_line;
	if (!record_options_set(reading->options, setting->name, setting->value, err))
		return false;
	struct record_options so_far = *reading->options;
	so_far.stacks.count = 0;
	return reading->check(&so_far, err);
}

static bool take_setting(void *context, const struct setting *setting, struct error *err)
{
	struct reading *reading = context;
	if (!setting->name)
		return begin_rule(reading, setting, err);
	enum setting_id id = 0;
	while (strcmp(setting_names[id], setting->name) != 0)
		if (++id == SETTING_COUNT)
			return fail_unknown(err, "setting", setting->name, setting_names, SETTING_COUNT);
	size_t count = reading->rules->all.count;
	if (count && id < BEFORE)
		return fail(err, "%s is for all rules: put it before the first [rule]", setting->name);
	if (!count && id >= WHEN)
		return fail(err, "%s belongs to a rule: put a [name] above it", setting->name);
	if (id >= PROFILE && id < BEFORE)
		return set_recording(reading, id, setting, err);
	struct watch_rule *rule = count ? &reading->rules->all.items[count - 1] : &reading->common;
	return set_value(reading, rule, id, setting->value, err) || fail_while(err, "%s", setting->name);
}

static bool check_rule(const struct watch_rule *rule, struct error *err)
{
	if (!rule->when)
		return fail(err, "the rule %s has no 'when'", rule->name);
	bool is_about_machine = rule->condition == WHEN_TEMPERATURE || rule->condition == WHEN_MARK;
	return !rule->process || !is_about_machine || fail(err, "'%.100s' cannot be narrowed to a process", rule->when);
}

static void watch_rule_cleanup(struct watch_rule *rule)
{
	free(rule->name);
	free(rule->when);
	free(rule->mark);
	free(rule->process);
	free(rule->provider);
	free(rule->span);
	name_list_cleanup(&rule->command);
}

// If so, the keywords and level that are given there hold.
static bool names_provider(const struct record_options *options, const char *provider)
{
	SCOPED(mem) char *start = mem_printf(PROVIDER_PREFIX "%s:", provider);
	VEC_FOR(word, &options->sources)
		if (starts_with_any_case(*word, start))
			return true;
	return false;
}

// They come as a profile, so that one which the machine lacks silences only its own rules.
static bool add_needed_sources(const struct watch_rules *rules, struct record_options *options, struct error *err)
{
	static const char *const needed[CONDITION_COUNT] = {
	        [WHEN_CPU] = "samples",    [WHEN_MEMORY] = "memory",    [WHEN_DISK] = "disk",
	        [WHEN_READY] = "switches", [WHEN_BLOCKED] = "switches", [WHEN_OOM] = "tracepoint:oom:mark_victim"};
	if (!options->profiles.count && !options->sources.count &&
	    !record_options_set(options, "profile", DEFAULT_PROFILE, err))
		return false;
	SCOPED(buffer) struct buffer text = {0};
	VEC_FOR(rule, &rules->all)
		if (needed[rule->condition])
			buffer_printf(&text, "sources = %s\n", needed[rule->condition]);
		else if (rule->provider && !names_provider(options, rule->provider))
			buffer_printf(&text, "sources = " PROVIDER_PREFIX "%s\n", rule->provider);
	if (!text.count)
		return true;
	vec_push(&options->profiles, (struct profile){0});
	struct profile *profile = &options->profiles.items[options->profiles.count - 1];
	return profile_parse("rules", text.items, text.count, profile, err) && (profile->light = true);
}

bool rules_parse(const char *origin, const char *text, size_t size, options_check *check, struct watch_rules *rules,
                 struct record_options *options, struct error *err)
{
	rules->folder_bytes = INT64_C(1) << 30;
	options->ring_bytes = DEFAULT_RING_BYTES;
	struct reading reading = {rules, options, check,
	                          .common.timing = {.before_ns = 30 * NS_PER_S,
	                                            .after_ns = 5 * NS_PER_S,
	                                            .cool_down_ns = 600 * NS_PER_S,
	                                            .limit = 10,
	                                            .limit_per_ns = NS_PER_S * 24 * 3600}};
	bool parsed = settings_parse(origin, text, size, take_setting, &reading, err);
	watch_rule_cleanup(&reading.common);
	if (!parsed)
		return false;
	VEC_FOR(rule, &rules->all)
		if (!check_rule(rule, err))
			return fail_at_line(err, origin, rule->line);
	if (!rules->all.count)
		return fail_usage(err, "%s has no rules: 'wholetrace watch --defaults' prints some to start from",
		                  origin);
	return add_needed_sources(rules, options, err) &&
	       (check(options, err) || fail_at_line(err, origin, reading.stacks_line));
}

bool rules_read(const char *path, options_check *check, struct watch_rules *rules, struct record_options *options,
                struct error *err)
{
	if (!path)
		return rules_parse("the default rules", default_rules, strlen(default_rules), check, rules, options,
		                   err);
	SCOPED(buffer) struct buffer text = {0};
	return settings_read_bytes(path, SETTINGS_MOST_BYTES, &text, err) &&
	       rules_parse(path, buffer_text(&text), text.count, check, rules, options, err);
}

void watch_rules_cleanup(struct watch_rules *rules)
{
	VEC_FOR(rule, &rules->all)
		watch_rule_cleanup(rule);
	vec_free(&rules->all);
	free(rules->folder);
}

const char *rules_default_text(void)
{
	return default_rules;
}

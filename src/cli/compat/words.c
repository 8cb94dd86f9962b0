#include "cli/compat/words.h"

#include <ctype.h>

#include "base/parse.h"
#include "base/suggest.h"
#include "cli/command.h"
#include "control/profile.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NO_BREAK_SPACE "\u00a0"

static const char *const dashes[] = {"-", "\u2010", "\u2011", "\u2012", "\u2013", "\u2014", "\u2015", "\u2212", NULL};
static const char *const opening_quotes[] = {"\u201c", "\u201d", "\u201e", "\u2018", NULL};
static const char *const closing_quotes[] = {"\u201d", "\u201c", "\u2019", NULL};

// The length of the mark that the text starts with, or 0.
static size_t mark_at(const char *text, const char *const *marks)
{
	for (; *marks; marks++)
		if (starts_with(text, *marks))
			return strlen(*marks);
	return 0;
}

static size_t mark_at_end(const char *text, const char *const *marks)
{
	for (size_t length = strlen(text); *marks; marks++)
		if (length >= strlen(*marks) && !strcmp(text + length - strlen(*marks), *marks))
			return strlen(*marks);
	return 0;
}

// The shell does not know curly quotes, and has split what was between them. Returns the arguments used, or 0.
static int join_quoted(char *const *arguments, int count, struct buffer *word)
{
	size_t opening = mark_at(arguments[0], opening_quotes);
	for (int i = 0; opening && i < count && (!i || !mark_at(arguments[i], opening_quotes) || !arguments[i][3]);
	     i++) {
		const char *part = arguments[i] + (i ? 0 : opening);
		size_t closing = mark_at_end(part, closing_quotes);
		buffer_printf(word, "%s%.*s", i ? " " : "", (int)(strlen(part) - closing), part);
		if (closing)
			return i + 1;
	}
	word->count = 0;
	return 0;
}

// Nor does it split at a no-break space. Only one next to an option is taken for a mistake.
static void add_argument(const char *argument, struct arena *arena, struct buffer *pointers)
{
	for (const char *space; argument; argument = space ? space + strlen(NO_BREAK_SPACE) : NULL) {
		space = strstr(argument, NO_BREAK_SPACE);
		while (space && !mark_at(argument, dashes) && !mark_at(space + strlen(NO_BREAK_SPACE), dashes))
			space = strstr(space + 1, NO_BREAK_SPACE);
		size_t length = space ? (size_t)(space - argument) : strlen(argument);
		// A script with Windows line ends leaves one on the last word.
		length -= length && argument[length - 1] == '\r';
		const char *word = arena_text(arena, argument, length);
		if (length || (!space && *argument != '\r'))
			buffer_add(pointers, &word, sizeof(word));
	}
}

void words_init(struct words *words, int argc, char **argv)
{
	*words = (struct words){.tool = argv[0]};
	struct buffer pointers = {0};
	for (int i = 1; i < argc;) {
		SCOPED(buffer) struct buffer quoted = {0};
		int used = join_quoted(argv + i, argc - i, &quoted);
		add_argument(used ? buffer_text(&quoted) : argv[i], &words->arena, &pointers);
		i += MAX(used, 1);
	}
	words->items = (const char **)pointers.items;
	words->count = pointers.count / sizeof(*words->items);
}

void words_cleanup(struct words *words)
{
	free(words->items);
	arena_cleanup(&words->arena);
}

// What follows a word's dashes or slash, or NULL if it does not have the shape of an option.
static const char *option_name(const char *word)
{
	const char *name = word + (*word == '/');
	for (int i = 0; *word != '/' && i < 2; i++)
		name += mark_at(name, dashes);
	if (name == word || (!isalpha((unsigned char)*name) && strcmp(name, "?") != 0))
		return NULL;
	return *word != '/' || !name[strspn(name, LETTERS "_?")] ? name : NULL;
}

bool words_at_value(const struct words *words)
{
	const char *word = words_left(words) ? words->items[words->next] : NULL;
	return word && (!option_name(word) || (*word == '/' && !access(word, F_OK)));
}

static bool is_option(const char *word, const char *name)
{
	const char *typed = option_name(word);
	return typed && !strcasecmp(typed, name);
}

bool words_have_option(const struct words *words, const char *name)
{
	for (size_t i = 0; i < words->count; i++)
		if (is_option(words->items[i], name))
			return true;
	return false;
}

bool words_ask_help(const struct words *words)
{
	const char *first = words->count ? words->items[0] : "";
	return is_option(first, "help") || is_option(first, "h") || is_option(first, "?");
}

const char *words_take_optional(struct words *words)
{
	return words_at_value(words) ? words->items[words->next++] : NULL;
}

static void pass_over(struct words *words, const struct tool_option *option)
{
	SCOPED(mem) char *name = mem_printf("-%s", option->name);
	say_no_meaning(name, option->about);
	for (const char *value = option->values; value; value = strchr(value + 1, ' '))
		words_take_optional(words);
	while (option->values && strstr(option->values, "...") && words_take_optional(words))
		continue;
}

const struct tool_option *words_take_option(struct words *words, const struct tool_option *options)
{
	for (; words_left(words) && options->name; options++) {
		if (!is_option(words->items[words->next], options->name))
			continue;
		words->next++;
		words->option = options;
		if (options->key == KEY_NO_MEANING)
			pass_over(words, options);
		return options;
	}
	return NULL;
}

bool words_fail_unknown(const struct words *words, const struct tool_option *options, const struct tool_option *more,
                        struct error *err)
{
	const char *word = words->items[words->next];
	if (words_at_value(words))
		return words->option
		               ? fail_usage(err, "'%.100s' is one value too many for -%s", word, words->option->name)
		               : fail_usage(err, "'%.100s' is not an option: '%s -help' lists them", word, words->tool);
	SCOPED(vec) VEC(const char *) names = {0};
	for (; options->name; options++)
		vec_push(&names, options->name);
	for (; more && more->name; more++)
		vec_push(&names, more->name);
	const char *nearest = suggest_nearest(option_name(word), names.items, names.count);
	return nearest ? fail_usage(err, "unknown option '%.100s': did you mean '-%s'?", word, nearest)
	               : fail_usage(err, "unknown option '%.100s': '%s -help' lists the options", word, words->tool);
}

bool words_take_keyword(struct words *words, const char *keyword)
{
	bool found = words_left(words) && !strcasecmp(words->items[words->next], keyword);
	words->next += found;
	return found;
}

static const char *last_option(const struct words *words)
{
	return words->option ? words->option->name : words->tool;
}

bool words_take_value(struct words *words, const char **value_out, struct error *err)
{
	// Where a value must be, /word is a path.
	bool is_path = words_left(words) && *words->items[words->next] == '/';
	*value_out = is_path ? words->items[words->next++] : words_take_optional(words);
	const char *values = words->option ? words->option->values : NULL;
	return *value_out || fail_usage(err, "-%s needs %s", last_option(words), values ? values : "a value");
}

const char *words_path(struct words *words, const char *typed)
{
	bool on_drive = isalpha((unsigned char)typed[0]) && typed[1] == ':';
	if ((!on_drive && !strchr(typed, '\\')) || !access(typed, F_OK))
		return typed;
	char *path = arena_text(&words->arena, typed, strlen(typed));
	for (char *slash = path; (slash = strchr(slash, '\\'));)
		*slash = '/';
	if (!on_drive && *typed != '\\')
		return path;
	for (size_t length = strlen(path); length && path[length - 1] == '/';)
		path[--length] = '\0';
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path + (on_drive ? 2 : 0);
	say("Linux has no drives, so %s is taken as ./%s", typed, name);
	return *name ? name : ".";
}

bool words_take_path(struct words *words, const char **path_out, struct error *err)
{
	if (!words_take_value(words, path_out, err))
		return false;
	*path_out = words_path(words, *path_out);
	return **path_out || fail_usage(err, "the name after -%s is empty", last_option(words));
}

bool words_take_number(struct words *words, int64_t least, int64_t most, int64_t *number_out, struct error *err)
{
	const char *text;
	if (!words_take_value(words, &text, err))
		return false;
	return parse_whole(text, least, most, number_out) ||
	       fail_usage(err, "-%s needs a number from %lld to %lld, not '%.100s'", last_option(words),
	                  (long long)least, (long long)most, text);
}

bool words_take_choice(struct words *words, const char *const *names, size_t count, size_t *index_out,
                       struct error *err)
{
	const char *text;
	if (!words_take_value(words, &text, err))
		return false;
	for (*index_out = 0; *index_out < count; ++*index_out)
		if (!strcasecmp(text, names[*index_out]))
			return true;
	fail_unknown(err, "value", text, names, count);
	return fail_while(err, "-%s", last_option(words));
}

void say_no_meaning(const char *what, const char *why)
{
	say("%s has no meaning on Linux, and is ignored%s%s", what, why ? ": " : "", why ? why : "");
}

void say_unsupported(const struct profile *profile)
{
	SCOPED(buffer) struct buffer list = {0};
	profile_words_list(&profile->unsupported, &list);
	if (list.count)
		say("no meaning on Linux, and ignored: %s", buffer_text(&list));
}

void tool_options_help(const struct tool_option *options, struct buffer *out)
{
	enum {
		USAGE_WIDTH = 29,
		LINE_WIDTH = 100
	};
	for (const struct tool_option *option = options; option->name; option++) {
		SCOPED(mem) char *usage = mem_printf("-%s %s", option->name, option->values ? option->values : "");
		if (option->key != KEY_NO_MEANING && option->about)
			buffer_printf(out, "  %-*s  %s\n", USAGE_WIDTH, usage, option->about);
	}
	size_t line_start = 0;
	for (const struct tool_option *option = options; option->name; option++) {
		if (option->key != KEY_NO_MEANING)
			continue;
		if (!line_start || out->count - line_start + strlen(option->name) > LINE_WIDTH) {
			buffer_add_text(out,
			                line_start ? "\n" : "\nThese have no meaning on Linux, and give a warning:\n");
			line_start = out->count;
			buffer_add_char(out, ' ');
		}
		buffer_printf(out, " -%s", option->name);
	}
	buffer_add_text(out, line_start ? "\n" : "");
}

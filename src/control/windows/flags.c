#include "control/windows/flags.h"

#include "base/encoding.h"
#include "base/parse.h"
#include "base/suggest.h"
#include "control/settings_file.h"

#define SEPARATORS "+, \t\r\n"

struct names {
	char **items;
	size_t count, capacity;
};

static void names_cleanup(struct names *names)
{
	VEC_FOR(name, names)
		free(*name);
	vec_free(names);
}

static void names_add(struct names *names, const char *list)
{
	for (size_t length; list && (length = strcspn(list += strspn(list, SEPARATORS), SEPARATORS)); list += length)
		vec_push(names, mem_checked(strndup(list, length)));
}

static bool is_listed(const char *list, const char *name)
{
	for (size_t length; list && (length = strcspn(list += strspn(list, " "), " ")); list += length)
		if (!strncasecmp(list, name, length) && !name[length])
			return true;
	return false;
}

static const struct kernel_flag *find_flag(const char *name)
{
	for (const struct kernel_flag *flag = kernel_flags; flag->name; flag++)
		if (!strcasecmp(flag->name, name))
			return flag;
	return NULL;
}

static const struct kernel_group *find_group(const char *name)
{
	for (const struct kernel_group *group = kernel_groups; group->name; group++)
		if (!strcasecmp(group->name, name))
			return group;
	return NULL;
}

static const struct stack_flags *find_stack(const char *name)
{
	for (const struct stack_flags *row = stack_flags; row->names; row++)
		if (is_listed(row->names, name) || is_listed(row->wpr_names, name))
			return row;
	return NULL;
}

bool flags_is_kernel(const char *name)
{
	return find_flag(name) || find_group(name);
}

static void add_sources(struct profile *profile, const struct kernel_flag *flag, int line)
{
	SCOPED(names) struct names sources = {0};
	names_add(&sources, flag->sources);
	VEC_FOR(source, &sources)
		profile_words_add(&profile->sources, *source, line);
}

static bool fail_unknown_among(const char *kind, const char *typed, const struct names *known, const char *lister,
                               struct error *err)
{
	const char *nearest = suggest_nearest(typed, (const char *const *)known->items, known->count);
	return nearest ? fail_usage(err, "unknown %s '%.100s': did you mean '%s'?", kind, typed, nearest)
	               : fail_usage(err, "unknown %s '%.100s': '%s' lists them", kind, typed, lister);
}

static bool fail_unknown_flag(const char *typed, struct error *err)
{
	SCOPED(names) struct names known = {0};
	for (const struct kernel_group *group = kernel_groups; group->name; group++)
		names_add(&known, group->name);
	for (const struct kernel_flag *flag = kernel_flags; flag->name; flag++)
		names_add(&known, flag->name);
	return fail_unknown_among("kernel flag or group", typed, &known, "xperf -providers K", err);
}

bool flags_add_kernel(struct profile *profile, const char *list, struct error *err)
{
	SCOPED(names) struct names names = {0};
	names_add(&names, list);
	size_t typed_count = names.count;
	for (size_t i = 0; i < names.count; i++) {
		const struct kernel_group *group = find_group(names.items[i]);
		const struct kernel_flag *flag = find_flag(names.items[i]);
		if (group)
			names_add(&names, group->flags);
		else if (!flag)
			return fail_unknown_flag(names.items[i], err);
		else if (flag->sources)
			add_sources(profile, flag, 0);
		else
			profile_words_add(&profile->unsupported, flag->name, 0);
	}
	return typed_count || fail_usage(err, "the list of kernel flags is empty");
}

bool flags_add_keyword(struct profile *profile, const char *keyword, int line)
{
	const struct kernel_flag *flag = kernel_flags;
	while (flag->name && !is_listed(flag->keywords, keyword))
		flag++;
	add_sources(profile, flag, line);
	return flag->sources;
}

bool flags_add_stack(struct profile *profile, const char *name, int line)
{
	const struct stack_flags *row = find_stack(name);
	if (row && row->source)
		profile_words_add(&profile->stacks, row->source, line);
	return row && row->source;
}

// An event by its group and type, such as 0x0f2e.
static bool is_event_number(const char *name)
{
	char *end;
	return starts_with_any_case(name, "0x") && strtoul(name, &end, 16) <= UINT16_MAX && !*end;
}

static bool fail_unknown_stack(const char *typed, struct error *err)
{
	SCOPED(names) struct names known = {0};
	for (const struct stack_flags *row = stack_flags; row->names; row++)
		names_add(&known, row->names);
	return fail_unknown_among("stack flag", typed, &known, "xperf -help stackwalk", err);
}

static bool read_stack_file(const char *path, struct names *names, struct error *err)
{
	SCOPED(buffer) struct buffer bytes = {0}, text = {0};
	if (!settings_read_bytes(path, SETTINGS_MOST_BYTES, &bytes, err))
		return false;
	if (!encoding_to_utf8(bytes.items, bytes.count, &text, err))
		return fail_while(err, "%s", path);
	char *rest;
	for (char *line = strtok_r(buffer_text(&text), "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
		*strchrnul(line, '!') = '\0';
		names_add(names, line);
	}
	return true;
}

bool flags_add_stacks(struct profile *profile, const char *list, struct error *err)
{
	SCOPED(names) struct names names = {0};
	if (*list != '@')
		names_add(&names, list);
	else if (!read_stack_file(list + 1, &names, err))
		return false;
	VEC_FOR(name, &names) {
		if (flags_add_stack(profile, *name, 0))
			continue;
		if (!find_stack(*name) && !is_event_number(*name))
			return fail_unknown_stack(*name, err);
		SCOPED(mem) char *what = mem_printf("stacks on %s", *name);
		profile_words_add(&profile->unsupported, what, 0);
	}
	return names.count || fail_usage(err, "the list of stack flags is empty");
}

static bool has_source(const struct profile *profile, const char *source)
{
	size_t length = strlen(source);
	VEC_FOR(word, &profile->sources)
		if (!strncmp(word->text, source, length) && (!word->text[length] || word->text[length] == ':'))
			return true;
	return false;
}

void flags_finish(struct profile *profile)
{
	size_t kept = 0;
	VEC_FOR(word, &profile->stacks) {
		if (has_source(profile, word->text))
			profile->stacks.items[kept++] = *word;
		else
			free(word->text);
	}
	profile->stacks.count = kept;
	profile->light = !kept;
}

#include "cli/suggestions.h"

#include <ctype.h>

#include "base/parse.h"
#include "control/windows/built_ins.h"
#include "control/windows/flags.h"
#include "record/boot/plan.h"
#include "record/source.h"
#include "record/tracefs.h"
#include "report/action.h"

typedef void suggester(struct suggestions *all);

void suggestions_cleanup(struct suggestions *all)
{
	help_cleanup(&all->help);
	buffer_cleanup(&all->lines);
}

void suggest_word(struct suggestions *all, const char *word, const char *about)
{
	if (starts_with_any_case(word, all->rest))
		buffer_printf(&all->lines, "%s\t%s\n", word, about ? about : "");
}

void suggest_words(struct suggestions *all, const char *list, const char *end, const char *about)
{
	for (char *word; (word = help_next_word(&list, end)); free(word))
		suggest_word(all, word, about);
}

static void suggest_files(struct suggestions *all)
{
	all->kind = "files";
}

static void suggest_profiles(struct suggestions *all)
{
	for (const char *const *name = profile_names; *name; name++) {
		SCOPED(profile) struct profile profile = {0};
		profile_load(*name, &profile, &(struct error){0});
		suggest_word(all, *name, profile.about);
		SCOPED(mem) char *light = mem_printf("%s.light", *name);
		if (strlen(all->rest) > strlen(*name))
			suggest_word(all, light, "The same without stacks");
	}
	if (!all->lines.count)
		suggest_files(all);
}

// Only root can list them.
static void suggest_tracepoints(struct suggestions *all)
{
	SCOPED(tracefs) struct tracefs tracefs = {0};
	all->rest += strlen(TRACEPOINT_PREFIX);
	if (tracefs_open(&tracefs, &(struct error){0}))
		VEC_FOR(name, &tracefs.names)
			suggest_word(all, *name, NULL);
}

static void suggest_source_names(struct suggestions *all, bool with_colon)
{
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		const char *argument = sources[id]->argument;
		bool needs_more = with_colon && argument && !(*argument == '[' && !strchr(argument, ':'));
		SCOPED(mem) char *word = mem_printf("%s%s", sources[id]->name, needs_more ? ":" : "");
		if (sources[id]->about)
			suggest_word(all, word, sources[id]->about);
	}
}

static void suggest_sources(struct suggestions *all)
{
	if (starts_with(all->rest, TRACEPOINT_PREFIX))
		suggest_tracepoints(all);
	else
		suggest_source_names(all, true);
}

static void suggest_listed_sources(struct suggestions *all)
{
	suggest_source_names(all, false);
}

static void suggest_stacks(struct suggestions *all)
{
	suggest_word(all, "all", "Every source");
	suggest_word(all, "none", "No source");
	suggest_source_names(all, false);
}

static void suggest_reports(struct suggestions *all)
{
#define SUGGEST_REPORT(name) \
	extern const struct report name##_report; \
	suggest_word(all, #name, name##_report.help);
	REPORTS(SUGGEST_REPORT)
}

const struct report *suggestions_report(const struct suggestions *all)
{
	const struct report *report = NULL;
	if (!strcmp(all->command->name, "report") && all->arguments[1])
		report_prepare(all->arguments[1], &(struct request){0}, FORMAT_TEXT, &report, &(struct error){0});
	return report;
}

static void suggest_groupings(struct suggestions *all)
{
	const struct report *report = suggestions_report(all);
	for (const char *const *by = report ? report->groupings : NULL; by && *by; by++)
		suggest_word(all, *by, NULL);
}

// Every trace has them all, so none is opened: that can take seconds.
static void suggest_tables(struct suggestions *all)
{
	for (size_t i = 0; i < table_decl_count; i++)
		suggest_word(all, table_decls[i]->name, table_decls[i]->about);
}

static void suggest_tables_or_files(struct suggestions *all)
{
	if (*all->rest)
		suggest_tables(all);
	if (!all->lines.count)
		suggest_files(all);
}

static void suggest_columns(struct suggestions *all)
{
	const struct table_decl *decl;
	const char *table = all->arguments[2] ? all->arguments[2] : all->arguments[1];
	if (table && table_decl_find(table, &decl, &(struct error){0}))
		for (size_t i = 0; i < decl->column_count; i++)
			suggest_word(all, decl->columns[i].name, decl->columns[i].about);
}

// Each usage has one, after the command's name.
static void suggest_verbs(struct suggestions *all)
{
	VEC_FOR(part, &all->help) {
		const char *name = part->kind == HELP_USAGE ? strstr(part->term, all->command->name) : NULL;
		const char *verb = name ? name + strlen(all->command->name) + 1 : NULL;
		if (verb)
			suggest_words(all, verb, verb + strcspn(verb, " "), NULL);
	}
}

static void suggest_scenarios(struct suggestions *all)
{
	for (size_t i = 0; !strcmp(all->arguments[0], "arm") && i < BOOT_SCENARIO_COUNT; i++)
		suggest_word(all, boot_scenario_names[i], NULL);
}

static void suggest_kernel_flags(struct suggestions *all)
{
	for (const struct kernel_flag *flag = kernel_flags; flag->name; flag++)
		if (flag->sources)
			suggest_word(all, flag->name, flag->about);
	for (const struct kernel_group *group = kernel_groups; group->name; group++)
		suggest_word(all, group->name, group->flags);
}

static void suggest_stack_flags(struct suggestions *all)
{
	for (const struct stack_flags *flags = stack_flags; flags->names; flags++)
		if (flags->source)
			suggest_words(all, flags->names, strchr(flags->names, 0), flags->source);
}

static void suggest_actions(struct suggestions *all)
{
	for (const struct action *const *action = actions; *action; action++)
		suggest_word(all, (*action)->name, (*action)->help);
}

static void suggest_wpr_profiles(struct suggestions *all)
{
	for (const struct wpr_profile *profile = wpr_profiles; profile->name; profile++)
		if (profile->flags || profile->ours)
			suggest_word(all, profile->name, profile->about);
	if (!all->lines.count)
		suggest_files(all);
}

void suggest_argument(struct suggestions *all)
{
	// The arguments of any other command are files.
	static const struct {
		const char *command;
		suggester *suggest[MOST_ARGUMENTS];
	} kinds[] = {
	        {"start"},
	        {"save"},
	        {"stop"},
	        {"cancel"},
	        {"status"},
	        {"mark"},
	        {"boot", {suggest_verbs, suggest_scenarios}},
	        {"sources", {suggest_listed_sources, suggest_files}},
	        {"profiles", {suggest_profiles}},
	        {"report", {suggest_files, suggest_reports}},
	        {"diff", {suggest_files, suggest_tables_or_files, suggest_tables}},
	        {"table", {suggest_files, suggest_tables}},
	        {"tables", {suggest_files, suggest_tables}},
	        {"sql", {suggest_files}},
	};
	suggester *suggest = suggest_files;
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (!strcmp(kinds[i].command, all->command->name))
			suggest = all->argument_count < MOST_ARGUMENTS ? kinds[i].suggest[all->argument_count] : NULL;
	if (suggest)
		suggest(all);
}

// Those of a description that is, or has after a colon, "a, b or c", which a semicolon may end.
static void suggest_described(struct suggestions *all, const char *about)
{
	const char *colon = strstr(about, ": "), *start = colon ? colon + 2 : about, *end = strchrnul(start, ';');
	const char *last = strstr(start, " or ");
	if (!last || last >= end || !memchr(start, ',', last - start))
		return;
	for (const char *at = start + 1; at < end; at++)
		if (*at == ' ' && at[-1] != ',' && at != last && at != last + strlen(" or"))
			return;
	suggest_words(all, start, last, NULL);
	suggest_words(all, last + strlen(" or "), end, NULL);
}

void suggest_value(struct suggestions *all, const struct help_part *option)
{
	// By a piece of the option's term, with what separates the items of a list.
	static const struct {
		const char *piece;
		suggester *suggest;
		char separator;
	} kinds[] = {
	        {"--profile NAME", suggest_profiles},
	        {"--sources LIST", suggest_sources, ','},
	        {"--stacks LIST", suggest_stacks, ','},
	        {" GROUPING", suggest_groupings},
	        {" COLUMNS", suggest_columns, ','},
	        {"-stackwalk", suggest_stack_flags, '+'},
	        {"-stackWalk", suggest_stack_flags, '+'},
	        {" FLAGS", suggest_kernel_flags, '+'},
	        {" ACTION", suggest_actions},
	        {"[FILE!]NAME", suggest_wpr_profiles},
	        {" PROFILE", suggest_wpr_profiles, '+'},
	        {" FILE", suggest_files},
	        {"[FILE]", suggest_files},
	        {" OUT", suggest_files},
	        {" PATH", suggest_files},
	};
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (!strstr(option->term, kinds[i].piece))
			continue;
		const char *separator = kinds[i].separator ? strrchr(all->rest, kinds[i].separator) : NULL;
		all->rest = separator ? separator + 1 : all->rest;
		kinds[i].suggest(all);
		return;
	}
	const char *value = option->value;
	if (!strcmp(value, "FOLDER"))
		all->kind = "folders";
	else if (islower((unsigned char)value[*value == '[']))
		suggest_words(all, value, strchrnul(value, ' '), NULL);
	else
		suggest_described(all, option->text);
}

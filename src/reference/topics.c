#include "reference/topics.h"

#include "cli/compat/xperf_process.h"
#include "control/profile.h"
#include "model/table.h"
#include "report/action.h"

// Takes the term and the text over.
static void add_item(struct help *help, char *term, char *text)
{
	vec_push(help, (struct help_part){HELP_ITEM, term, text, ""});
}

void topic_of_sources(struct help *help)
{
	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		if (sources[id]->about)
			add_item(help, topic_source_term(id), mem_strdup(sources[id]->about));
}

char *topic_source_term(enum source_id id)
{
	const char *argument = sources[id]->argument;
	return mem_printf("%s%s%s", sources[id]->name, argument ? ":" : "", argument ? argument : "");
}

void topic_of_profiles(struct help *help)
{
	for (const char *const *name = profile_names; *name; name++) {
		SCOPED(profile) struct profile profile = {0};
		profile_load(*name, &profile, &(struct error){0});
		add_item(help, mem_strdup(*name), mem_strdup(profile.about));
	}
}

void topic_of_tables(struct help *help)
{
	for (size_t i = 0; i < table_decl_count; i++) {
		const struct table_decl *decl = table_decls[i];
		struct buffer text = {0};
		buffer_printf(&text, "A row is %s.\nColumns:", decl->about);
		for (size_t column = 0; column < decl->column_count; column++)
			buffer_printf(&text, " %s", decl->columns[column].name);
		add_item(help, mem_strdup(decl->name), buffer_text(&text));
	}
}

void topic_of_processing(struct help *help)
{
	SCOPED(buffer) struct buffer text = {0};
	xperf_process_help("processing", &text);
	for (const struct action *const *action = actions; *action; action++) {
		buffer_add_char(&text, '\n');
		if ((*action)->options && (*action)->options->name)
			xperf_process_help((*action)->name, &text);
	}
	help_read(help, buffer_text(&text));
}

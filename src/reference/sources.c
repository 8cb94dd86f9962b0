#include "control/windows/flags.h"
#include "record/choice.h"
#include "reference/markdown.h"
#include "reference/pages.h"
#include "reference/topics.h"

static const char about_sources[] =
        "`record -e SOURCE,...` records these; `wholetrace sources` also says why if this machine lacks one. Processes, "
        "threads and modules are always recorded. Stacks is whether a source that `-e` names gets them without "
        "`--stacks`. [Recording](recording.md) leads to what each one measures.";

static const char about_profiles[] =
        "`record -p NAME` records one of these, and `NAME.light` the same without stacks. Without `-p` or `-e` it is "
        "`" DEFAULT_PROFILE "`. `wholetrace profiles NAME` lists a profile's tracepoints, and [profiles](profiles.md) "
        "says how to write your own.";

static bool list_names(const char *list, enum source_id id)
{
	for (const char *end = strchr(list, 0);;) {
		SCOPED(mem) char *word = help_next_word(&list, end);
		if (!word || choice_source(word) == id)
			return word != NULL;
	}
}

static void add_source(struct buffer *page, enum source_id id)
{
	SCOPED(mem) char *term = topic_source_term(id);
	buffer_add_text(page, "| ");
	markdown_add_code(page, term);
	buffer_add_text(page, " | ");
	markdown_add_text(page, sources[id]->about);
	buffer_printf(page, " | %s |", sources[id]->stacks_by_default ? "yes" : "no");
	for (const struct kernel_flag *flag = kernel_flags; flag->name; flag++)
		if (flag->sources && list_names(flag->sources, id))
			buffer_printf(page, " %s", flag->name);
	buffer_add_text(page, " |\n");
}

static void add_source_names(struct buffer *page, source_bits bits)
{
	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		if (bits >> id & 1 && sources[id]->about)
			buffer_printf(page, " `%s`", sources[id]->name);
	buffer_add_text(page, " |");
}

static void add_profile(struct buffer *page, const char *name)
{
	SCOPED(record_options) struct record_options options = {0};
	record_options_set(&options, "profile", name, &(struct error){0});
	struct source_choice choice = choice_wanted(&options);
	buffer_printf(page, "| `%s` | ", name);
	markdown_add_text(page, options.profiles.items->about);
	buffer_add_text(page, " |");
	add_source_names(page, choice.sources);
	add_source_names(page, choice.stacks);
	buffer_add_char(page, '\n');
}

void page_of_sources(struct buffer *page)
{
	markdown_begin(page, "Sources and profiles", "src/record/sources and src/control/profiles");
	buffer_add_text(page, "\n## Sources\n");
	markdown_add_paragraph(page, about_sources);
	buffer_add_text(page, "\n| Source | Records | Stacks | xperf flags |\n|---|---|---|---|\n");
	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		if (sources[id]->about)
			add_source(page, id);
	buffer_add_text(page, "\n## Profiles\n");
	markdown_add_paragraph(page, about_profiles);
	buffer_add_text(page, "\n| Profile | For | Sources | With stacks |\n|---|---|---|---|\n");
	for (const char *const *name = profile_names; *name; name++)
		add_profile(page, *name);
}

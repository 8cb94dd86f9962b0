#include "query/stack_tags.h"

#include <fnmatch.h>
#include <strings.h>

#include "model/lookups.h"
#include "model/stacks.h"
#include "query/builtin_tags.h"

enum {
	MOST_ENTRY_POINTS = 20000,
	LONGEST_NAME_BYTES = 1000,
	MOST_NOTES = 20
};

void stack_tags_cleanup(struct stack_tags *tags)
{
	vec_free(&tags->entries);
	vec_free(&tags->notes);
	arena_cleanup(&tags->arena);
}

static const char *keep(struct stack_tags *tags, const char *text)
{
	return arena_text(&tags->arena, text, strlen(text));
}

// Only * and ? are special in the file: `operator[]` is a name.
static const char *make_pattern(struct stack_tags *tags, const char *typed)
{
	SCOPED(buffer) struct buffer pattern = {0};
	for (const char *at = typed && *typed ? typed : "*"; *at; at++) {
		buffer_add(&pattern, "\\", *at == '[' || *at == '\\');
		buffer_add_char(&pattern, *at);
	}
	return keep(tags, buffer_text(&pattern));
}

static void note_unknown(struct stack_tags *tags, const struct xml *xml, const struct xml_element *element)
{
	SCOPED(mem)
	char *note = mem_printf("%s:%d: <%.100s> is not supported, and is left out", xml->origin, element->line,
	                        element->name);
	if (tags->notes.count < MOST_NOTES)
		vec_push(&tags->notes, keep(tags, note));
}

// `entry` starts as the enclosing tag's.
static bool read_attributes(struct stack_tags *tags, const struct xml_element *element, struct entry_point *entry,
                            struct error *err)
{
	const char *name = xml_attribute(element, "Name"), *priority = xml_attribute(element, "Priority");
	const char *hint = xml_attribute(element, "HintOperator"),
	           *only_module = xml_attribute(element, "OnlyShowModule");
	SCOPED(mem)
	char *whole = mem_printf("%s%s%s", entry->tag, *entry->tag && name && *name ? "\\" : "", name ? name : "");
	if (strlen(whole) > LONGEST_NAME_BYTES)
		return fail(err, "a tag's whole name can have at most %d bytes", LONGEST_NAME_BYTES);
	entry->tag = keep(tags, whole);
	char *end = NULL;
	entry->priority = priority && *priority ? strtol(priority, &end, 10) : entry->priority;
	if (end && *end)
		return fail(err, "Priority is a whole number, not '%.100s'", priority);
	if (hint && strcasecmp(hint, "Caller") != 0 && strcasecmp(hint, "Callee") != 0)
		return fail(err, "HintOperator is Caller or Callee, not '%.100s'", hint);
	entry->hint = !hint ? HINT_NONE : strcasecmp(hint, "Caller") ? HINT_CALLEE : HINT_CALLER;
	entry->hints_module = only_module && (!strcasecmp(only_module, "true") || !strcmp(only_module, "1"));
	return true;
}

static bool add_entry_point(struct stack_tags *tags, const struct xml_element *element, struct entry_point entry,
                            struct error *err)
{
	const char *module = xml_attribute(element, "Module"), *function = xml_attribute(element, "Method");
	if (!module && !function)
		return fail(err, "an Entrypoint needs a Module or a Method");
	if (tags->entries.count == MOST_ENTRY_POINTS)
		return fail(err, "there are over %d entry points", MOST_ENTRY_POINTS);
	if ((module && strlen(module) > LONGEST_NAME_BYTES) || (function && strlen(function) > LONGEST_NAME_BYTES))
		return fail(err, "a Module or Method can have at most %d bytes", LONGEST_NAME_BYTES);
	entry.module = make_pattern(tags, module);
	entry.function = make_pattern(tags, function);
	vec_push(&tags->entries, entry);
	return true;
}

static bool read_tag(struct stack_tags *tags, const struct xml *xml, const struct xml_element *element,
                     struct entry_point entry, struct error *err)
{
	if (!read_attributes(tags, element, &entry, err))
		return xml_fail_at(xml, element, err);
	XML_FOR(child, element, NULL) {
		if (xml_is(child, "Tag") || xml_is(child, "HintTag")) {
			if (!read_tag(tags, xml, child, entry, err))
				return false;
		} else if (!xml_is(child, "Entrypoint")) {
			note_unknown(tags, xml, child);
		} else if (!add_entry_point(tags, child, entry, err)) {
			return xml_fail_at(xml, child, err);
		}
	}
	return true;
}

bool stack_tags_add(struct stack_tags *tags, const struct xml *xml, struct error *err)
{
	if (!xml_is(xml->root, "Tag"))
		return fail_usage(err, "%s is not a .stacktags file: it starts with <%.100s>, not <Tag>", xml->origin,
		                  xml->root->name);
	tags->file_count++;
	return read_tag(tags, xml, xml->root, (struct entry_point){""}, err);
}

bool stack_tags_read_file(struct stack_tags *tags, const char *path, struct error *err)
{
	SCOPED(xml) struct xml xml = {0};
	return xml_read_file(path, &xml, err) && stack_tags_add(tags, &xml, err);
}

// What decides a path's tag.
struct verdict {
	uint32_t entry; // its index plus 1, or 0 for none
	uint32_t name;  // the model's id
};

struct tagging {
	const struct stack_tags *tags;
	struct model *model;
	struct idmap list_by_module; // where the module's list starts in `lists`, plus 1
	VEC(uint32_t) lists;         // of the entries that suit a module, each ended by 0
	VEC(uint32_t) by_function;   // the entry that matches it
	VEC(struct verdict) by_path;
};

static void tagging_cleanup(struct tagging *tagging)
{
	idmap_cleanup(&tagging->list_by_module);
	vec_free(&tagging->lists);
	vec_free(&tagging->by_function);
	vec_free(&tagging->by_path);
}

static const struct entry_point *entry_at(const struct tagging *tagging, uint32_t entry)
{
	return &tagging->tags->entries.items[entry - 1];
}

// Most patterns fail at their first letter.
static bool matches(const char *pattern, const char *text)
{
	bool starts_plainly = *pattern != '*' && *pattern != '?' && *pattern != '\\';
	return (!starts_plainly || (*pattern | ' ') == (*text | ' ')) && !fnmatch(pattern, text, FNM_CASEFOLD);
}

static const uint32_t *entries_of_module(struct tagging *tagging, uint32_t module)
{
	uint32_t *start = idmap_slot(&tagging->list_by_module, module);
	if (!*start) {
		*start = tagging->lists.count + 1;
		for (uint32_t entry = 1; module && entry <= tagging->tags->entries.count; entry++)
			if (matches(entry_at(tagging, entry)->module, model_text(tagging->model, module).text))
				vec_push(&tagging->lists, entry);
		vec_push(&tagging->lists, 0);
	}
	return &tagging->lists.items[*start - 1];
}

// Windows names have no parameters, and no endings such as `.isra.0`.
static uint32_t match_function(struct tagging *tagging, const struct function *function)
{
	const char *name = model_text(tagging->model, function->name).text;
	if (!name)
		return 0;
	size_t length = strcspn(name, "(.");
	SCOPED(mem) char *bare = length && name[length] ? mem_printf("%.*s", (int)length, name) : NULL;
	uint32_t best = 0;
	for (const uint32_t *id = entries_of_module(tagging, function->module); *id; id++) {
		const struct entry_point *entry = entry_at(tagging, *id);
		if ((!best || entry->priority > entry_at(tagging, best)->priority) &&
		    (matches(entry->function, name) || (bare && matches(entry->function, bare))))
			best = *id;
	}
	return best;
}

static void consider(struct tagging *tagging, uint32_t id, uint32_t neighbour, struct verdict *verdict)
{
	struct model *model = tagging->model;
	const struct entry_point *entry = entry_at(tagging, id);
	if (verdict->entry && entry->priority < entry_at(tagging, verdict->entry)->priority)
		return;
	const struct function *function = &model->stacks->functions.items[neighbour];
	const char *hint = model_text(model, entry->hints_module ? function->module : function->label).text;
	SCOPED(mem)
	char *hinted = entry->hint && hint ? mem_printf("%s%s%s", entry->tag, *entry->tag ? "\\" : "", hint) : NULL;
	*verdict = (struct verdict){id, model_intern(model, hinted ? hinted : entry->tag)};
}

// Building a table can add functions and paths, so this goes on from where it was.
static void judge_paths(struct tagging *tagging)
{
	const struct stacks *stacks = tagging->model->stacks;
	while (tagging->by_function.count < stacks->functions.count)
		vec_push(&tagging->by_function,
		         match_function(tagging, &stacks->functions.items[tagging->by_function.count]));
	if (!tagging->by_path.count)
		vec_push(&tagging->by_path, (struct verdict){0, model_intern(tagging->model, "Other")});
	while (tagging->by_path.count < stacks->paths.count) {
		const struct path *path = &stacks->paths.items[tagging->by_path.count];
		uint32_t caller = stacks->paths.items[path->parent].function;
		uint32_t outer = tagging->by_function.items[caller], own = tagging->by_function.items[path->function];
		struct verdict verdict = tagging->by_path.items[path->parent];
		if (outer && entry_at(tagging, outer)->hint == HINT_CALLEE)
			consider(tagging, outer, path->function, &verdict);
		if (own)
			consider(tagging, own, entry_at(tagging, own)->hint == HINT_CALLER ? caller : 0, &verdict);
		vec_push(&tagging->by_path, verdict);
	}
}

static int64_t tag_of_cell(void *context, uint32_t cell)
{
	struct tagging *tagging = context;
	uint32_t path = tagging->model->stacks->all.items[cell].path;
	if (path >= tagging->by_path.count)
		judge_paths(tagging);
	return path ? tagging->by_path.items[path].name : MISSING;
}

static bool tag_table(struct tagging *tagging, const struct table_decl *decl, struct error *err)
{
	for (const struct column_decl *column = decl->columns; column < decl->columns + decl->column_count; column++) {
		SCOPED(mem) char *name = mem_printf("%s" STACK_TAG_SUFFIX, column->name);
		if (column->lookup != lookup_stack || column_decl_index(table_decl_in(tagging->model, decl), name) >= 0)
			continue;
		struct column_decl added = {name, TYPE_TEXT, .about = "What that stack is doing, by the stack tags"};
		if (!table_add_lookup(tagging->model, decl, &added, column->name, tag_of_cell, tagging, err))
			return false;
	}
	return true;
}

bool stack_tags_apply(const struct stack_tags *tags, struct model *model, const char *tables, struct error *err)
{
	SCOPED(stack_tags) struct stack_tags builtin = {0};
	if (!tags || !tags->file_count) {
		builtin_tags_add(&builtin);
		tags = &builtin;
	}
	SCOPED(tagging) struct tagging tagging = {tags, model};
	for (size_t i = 0; i < table_decl_count; i++)
		if ((!tables || strcasestr(tables, table_decls[i]->name)) && !tag_table(&tagging, table_decls[i], err))
			return false;
	return true;
}

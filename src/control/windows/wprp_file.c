#include "control/windows/wprp_file.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/parse.h"
#include "base/search.h"
#include "control/settings_file.h"
#include "control/windows/built_ins.h"

enum {
	MOST_ATTRIBUTES = 64
};

bool wprp_is_xml(const char *bytes, size_t size)
{
	size_t at = 0;
	while (at < size && !isgraph((unsigned char)bytes[at]))
		at++;
	return at < size && bytes[at] == '<';
}

bool wprp_is_plain_name(const char *name)
{
	const char *extension = strrchr(name, '.');
	return *name != '.' && !strpbrk(name, "/!") && extension && !strcasecmp(extension, ".wprp");
}

void wprp_fail(struct wprp_file *file, const struct xml_element *element, const char *format, ...)
{
	if (EXCHANGE(file->failed, true))
		return;
	char cause[sizeof(file->error.text)];
	va_list args;
	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	error_set(&file->error, 0, true, "%s", cause);
	xml_fail_at(&file->xml, element, &file->error);
}

bool wprp_check(const struct wprp_file *file, struct error *err)
{
	if (file->failed)
		*err = file->error;
	return !file->failed;
}

const struct xml_element *wprp_visit(struct wprp_file *file, const struct xml_element *element)
{
	if (element && ++file->steps > WPRP_MOST_STEPS)
		wprp_fail(file, element, "the profiles refer to more than %d parts in all", WPRP_MOST_STEPS);
	return file->failed ? NULL : element;
}

static const char *id_of(const struct xml_element *definition)
{
	return xml_attribute(definition, "Id");
}

static int compare_ids(const void *a, const void *b)
{
	const struct xml_element *first = *(const struct xml_element *const *)a;
	const struct xml_element *second = *(const struct xml_element *const *)b;
	int order = strcasecmp(id_of(first), id_of(second));
	return order ? order : COMPARE(first->line, second->line);
}

static bool is_prose(const char *attribute)
{
	return !strcasecmp(attribute, "Description") || !strcasecmp(attribute, "Comments");
}

// Providers may be defined where they are used, so the whole tree is searched.
static void index_definitions(struct wprp_file *file, const struct xml_element *element)
{
	if (element->attribute_count > MOST_ATTRIBUTES || strlen(element->name) > WPRP_LONGEST_NAME)
		wprp_fail(file, element, "an element may have up to %d attributes, and a name of %d characters",
		          MOST_ATTRIBUTES, WPRP_LONGEST_NAME);
	for (size_t i = 0; element->parent && i < element->attribute_count; i++)
		if (strlen(element->attributes[i].value) > WPRP_LONGEST_NAME && !is_prose(element->attributes[i].name))
			wprp_fail(file, element, "%.40s is longer than %d characters", element->attributes[i].name,
			          WPRP_LONGEST_NAME);
	if (id_of(element))
		vec_push(&file->definitions, element);
	if (xml_is(element, "Profile")) {
		vec_push(&file->profiles, element);
		if (!id_of(element) && !xml_attribute(element, "Name"))
			wprp_fail(file, element, "the profile has neither an Id nor a Name");
		if (file->profiles.count > WPRP_MOST_PROFILES)
			wprp_fail(file, element, "there are more than %d profiles", WPRP_MOST_PROFILES);
	}
	WPRP_FOR(child, file, element)
		index_definitions(file, child);
}

bool wprp_parse(const char *origin, const void *bytes, size_t size, struct wprp_file *file, struct error *err)
{
	if (!xml_parse(origin, bytes, size, &file->xml, err))
		return false;
	const struct xml_element *root = file->xml.root;
	if (!xml_is(root, "WindowsPerformanceRecorder"))
		wprp_fail(file, root, "a .wprp file starts with <WindowsPerformanceRecorder>, not <%.100s>",
		          root->name);
	index_definitions(file, root);
	if (!file->profiles.count)
		wprp_fail(file, root, "the file has no <Profile>");
	if (!file->failed)
		vec_sort(&file->definitions, compare_ids);
	return wprp_check(file, err);
}

bool wprp_read(const char *path, struct wprp_file *file, struct error *err)
{
	SCOPED(buffer) struct buffer bytes = {0};
	return settings_read_bytes(path, XML_MOST_BYTES, &bytes, err) &&
	       wprp_parse(path, bytes.items, bytes.count, file, err);
}

void wprp_file_cleanup(struct wprp_file *file)
{
	xml_cleanup(&file->xml);
	vec_free(&file->profiles);
	vec_free(&file->definitions);
}

const char *wprp_value(struct wprp_file *file, const struct xml_element *entry)
{
	const char *value = xml_attribute(entry, "Value") ? xml_attribute(entry, "Value") : id_of(entry);
	if (!value)
		wprp_fail(file, entry, "<%s> needs a Value", entry->name);
	return value ? value : "";
}

uint64_t wprp_number(struct wprp_file *file, const struct xml_element *element, const char *name, uint64_t most)
{
	const char *text = xml_attribute(element, name);
	if (!text)
		return 0;
	uint64_t number;
	if (!parse_unsigned(text, &number) || number > most)
		wprp_fail(file, element, "the %s of <%s> must be a number up to %llu, not '%s'", name, element->name,
		          (unsigned long long)most, text);
	return file->failed ? 0 : number;
}

// Objects of different kinds may share an Id.
static const struct xml_element *find(struct wprp_file *file, const char *kind, const char *id)
{
	const struct elements *all = &file->definitions;
	for (size_t i = COUNT_BEFORE(all->count, at, strcasecmp(id_of(all->items[at]), id) < 0);
	     i < all->count && wprp_visit(file, all->items[i]) && !strcasecmp(id_of(all->items[i]), id); i++)
		if (xml_is(all->items[i], kind))
			return all->items[i];
	return NULL;
}

static bool is_built_in(const char *kind, const char *id)
{
	if (!strcasecmp(kind, "Profile"))
		return wpr_profile_find(id) || strcasestr(id, "BaseProfile") == id;
	return strcasestr(id, "Collector_WPR") || !strcasecmp(id, "SystemProvider_Base");
}

static const char *add_lineage(struct wprp_file *file, const struct xml_element *definition, int depth,
                               struct elements *lineage);

static const char *add_named(struct wprp_file *file, const struct xml_element *user, const char *kind, const char *id,
                             int depth, struct elements *lineage)
{
	const struct xml_element *definition = find(file, kind, id);
	// A profile may extend the built-in one of its own name.
	if (definition && (definition != user || !is_built_in(kind, id)))
		return add_lineage(file, definition, depth, lineage);
	if (!is_built_in(kind, id))
		wprp_fail(file, user, "no <%s> has the Id '%s'", kind, id);
	return file->failed ? NULL : id;
}

static const char *add_lineage(struct wprp_file *file, const struct xml_element *definition, int depth,
                               struct elements *lineage)
{
	const char *base = xml_attribute(definition, "Base"), *built_in = NULL;
	if (depth > WPRP_MOST_BASES)
		wprp_fail(file, definition, "its Base leads in a circle, or through more than %d others",
		          WPRP_MOST_BASES);
	else if (base && *base)
		built_in = add_named(file, definition, definition->name, base, depth + 1, lineage);
	if (!file->failed)
		vec_push(lineage, definition);
	return built_in;
}

const char *wprp_lineage(struct wprp_file *file, const struct xml_element *entry, struct elements *lineage)
{
	size_t length = strlen(entry->name);
	if (length < 2 || strcasecmp(entry->name + length - 2, "Id") != 0)
		return add_lineage(file, entry, 0, lineage);
	SCOPED(mem) char *kind = mem_printf("%.*s", (int)length - 2, entry->name);
	return add_named(file, entry, kind, wprp_value(file, entry), 0, lineage);
}

const struct xml_element *wprp_holder(const struct elements *lineage, const char *attribute)
{
	for (size_t i = lineage->count; i--;)
		if (xml_attribute(lineage->items[i], attribute))
			return lineage->items[i];
	return NULL;
}

static void remove_entry(struct wprp_file *file, const char *value, struct elements *entries)
{
	size_t kept = 0;
	VEC_FOR(entry, entries)
		if (wprp_visit(file, *entry) && strcasecmp(wprp_value(file, *entry), value) != 0)
			entries->items[kept++] = *entry;
	entries->count = kept;
}

static void apply_list(struct wprp_file *file, const struct xml_element *list, struct elements *entries)
{
	const char *operation = xml_attribute(list, "Operation");
	bool removes = operation && !strcasecmp(operation, "Remove");
	if (!operation || !strcasecmp(operation, "Set"))
		entries->count = 0;
	else if (!removes && strcasecmp(operation, "Add") != 0)
		wprp_fail(file, list, "the Operation must be Set, Add or Remove, not '%s'", operation);
	WPRP_FOR(entry, file, list) {
		if (removes)
			remove_entry(file, wprp_value(file, entry), entries);
		else if (entries->count == WPRP_MOST_ENTRIES)
			wprp_fail(file, entry, "<%s> has more than %d entries", list->name, WPRP_MOST_ENTRIES);
		else
			vec_push(entries, entry);
	}
}

void wprp_list(struct wprp_file *file, const struct elements *lineage, const char *name, struct elements *entries)
{
	VEC_FOR(definition, lineage)
		WPRP_FOR(list, file, *definition)
			if (xml_is(list, name))
				apply_list(file, list, entries);
	if (file->failed)
		entries->count = 0;
}

#include "control/windows/wprp.h"

#include "base/suggest.h"
#include "control/windows/built_ins.h"
#include "control/windows/flags.h"
#include "control/windows/providers.h"

#define SCOPED_ELEMENTS SCOPED(vec) struct elements

enum {
	MOST_BUFFER_KB = 1 << 20,
	MOST_BUFFERS = 1 << 24,
	USUAL_BUFFER_KB = 64,
};

struct translation {
	struct wprp_file *file;
	struct profile *profile;
	struct profile_words *heap_pids;
};

static void add_unsupported(struct translation *made, const struct xml_element *element, const char *kind,
                            const char *name)
{
	SCOPED(mem) char *what = mem_printf("%s%s", kind, name);
	profile_words_add(&made->profile->unsupported, what, element->line);
}

static void check_size(struct translation *made, const struct xml_element *element)
{
	if (made->profile->unsupported.count + made->profile->sources.count + made->heap_pids->count >
	    WPRP_MOST_ENTRIES)
		wprp_fail(made->file, element, "the profile names more than %d things to record", WPRP_MOST_ENTRIES);
}

// Lists the children of a lineage that are not among `known`, whose names have a space on either side.
static void note_others(struct translation *made, const struct elements *lineage, const char *known)
{
	VEC_FOR(definition, lineage) {
		WPRP_FOR(child, made->file, *definition) {
			SCOPED(mem) char *word = mem_printf(" %s ", child->name);
			if (!strcasestr(known, word))
				add_unsupported(made, child, "", child->name);
			check_size(made, child);
		}
	}
}

static bool is_true(const struct xml_element *element, const char *attribute)
{
	const char *value = xml_attribute(element, attribute);
	return value && (!strcasecmp(value, "true") || !strcmp(value, "1"));
}

typedef void entry_handler(struct translation *made, const struct xml_element *entry);

static void add_list(struct translation *made, const struct elements *lineage, const char *name, entry_handler *add)
{
	SCOPED_ELEMENTS entries = {0};
	wprp_list(made->file, lineage, name, &entries);
	VEC_FOR(entry, &entries) {
		if (wprp_visit(made->file, *entry))
			add(made, *entry);
		check_size(made, *entry);
	}
}

static void add_keyword(struct translation *made, const struct xml_element *entry)
{
	const char *keyword = wprp_value(made->file, entry);
	if (!flags_add_keyword(made->profile, keyword, entry->line))
		add_unsupported(made, entry, "keyword ", keyword);
}

static void add_stack(struct translation *made, const struct xml_element *entry)
{
	const char *name = wprp_value(made->file, entry);
	if (!flags_add_stack(made->profile, name, entry->line))
		add_unsupported(made, entry, "stacks on ", name);
}

static void add_system_provider(struct translation *made, const struct xml_element *entry)
{
	SCOPED_ELEMENTS lineage = {0};
	wprp_lineage(made->file, entry, &lineage);
	add_list(made, &lineage, "Keywords", add_keyword);
	add_list(made, &lineage, "Stacks", add_stack);
	note_others(made, &lineage, " Keywords Stacks ");
}

static void add_counter(struct translation *made, const struct xml_element *entry)
{
	const char *name = wprp_value(made->file, entry);
	int64_t period = (int64_t)wprp_number(made->file, entry, "Interval", UINT32_MAX);
	if (!period && xml_is(entry, "SampledCounter"))
		period = USUAL_COUNTER_PERIOD;
	if (!providers_add_counter(made->profile, name, period, entry->line))
		add_unsupported(made, entry, "counter ", name);
}

static void add_counters(struct translation *made, const struct xml_element *entry)
{
	SCOPED_ELEMENTS lineage = {0};
	wprp_lineage(made->file, entry, &lineage);
	add_list(made, &lineage, "Counters", add_counter);
	add_list(made, &lineage, "SampledCounters", add_counter);
	note_others(made, &lineage, " Counters SampledCounters Events ");
}

static void add_event_provider(struct translation *made, const struct xml_element *entry)
{
	struct wprp_file *file = made->file;
	SCOPED_ELEMENTS lineage = {0};
	SCOPED_ELEMENTS keywords = {0};
	wprp_lineage(file, entry, &lineage);
	wprp_list(file, &lineage, "Keywords", &keywords);
	struct provider_request request = {
	        .name = xml_attribute(wprp_holder(&lineage, "Name"), "Name"),
	        .label = wprp_value(file, entry),
	        .level = wprp_number(file, wprp_holder(&lineage, "Level"), "Level", UINT8_MAX),
	        .stacks = is_true(wprp_holder(&lineage, "Stack"), "Stack"),
	        .line = entry->line,
	};
	VEC_FOR(keyword, &keywords)
		request.keywords |= wprp_number(file, *keyword, "Value", UINT64_MAX);
	if (!request.name) {
		wprp_fail(file, entry, "the provider '%s' has no Name", request.label);
		return;
	}
	providers_add(made->profile, &request);
	note_others(made, &lineage, " Keywords ");
}

static void add_heap_pid(struct translation *made, const struct xml_element *entry)
{
	SCOPED(mem) char *pid = mem_printf("%d", (int)wprp_number(made->file, entry, "Value", INT32_MAX));
	if (strcmp(pid, "0") != 0)
		profile_words_add(made->heap_pids, pid, entry->line);
}

static void add_heap_provider(struct translation *made, const struct xml_element *entry)
{
	SCOPED_ELEMENTS lineage = {0};
	wprp_lineage(made->file, entry, &lineage);
	add_list(made, &lineage, "HeapProcessIds", add_heap_pid);
	note_others(made, &lineage, " HeapProcessIds ");
}

// The last child of either name in a lineage, or NULL.
static const struct xml_element *last_child(struct wprp_file *file, const struct elements *lineage, const char *name,
                                            const char *other_name)
{
	const struct xml_element *last = NULL;
	VEC_FOR(definition, lineage)
		WPRP_FOR(child, file, *definition)
			if (xml_is(child, name) || (other_name && xml_is(child, other_name)))
				last = child;
	return last;
}

static int64_t collector_bytes(struct wprp_file *file, const struct elements *lineage)
{
	const struct xml_element *size = last_child(file, lineage, "BufferSize", NULL);
	const struct xml_element *buffers = last_child(file, lineage, "Buffers", NULL);
	int64_t memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), bytes;
	if (is_true(buffers, "PercentageOfTotalMemory")) {
		const char *text = xml_attribute(buffers, "Value");
		double percent = text ? strtod(text, NULL) : 0;
		bytes = percent > 0 && percent <= 100 ? (int64_t)((double)memory_bytes * percent / 100) : 0;
	} else {
		uint64_t size_kb = size ? wprp_number(file, size, "Value", MOST_BUFFER_KB) : USUAL_BUFFER_KB;
		bytes = (int64_t)(size_kb * wprp_number(file, buffers, "Value", MOST_BUFFERS) << 10);
	}
	int64_t most_bytes = (int64_t)wprp_number(file, buffers, "MaximumBufferSpace", MOST_BUFFERS) << 20;
	return MIN(bytes, most_bytes ? most_bytes : memory_bytes);
}

// `uses` are a profile's entries for one collector, the inherited ones first.
static void add_collector(struct translation *made, const struct elements *uses)
{
	struct wprp_file *file = made->file;
	SCOPED_ELEMENTS lineage = {0};
	wprp_lineage(file, uses->items[0], &lineage);
	VEC_FOR(use, uses)
		vec_push(&lineage, *use);
	made->profile->ring_bytes += collector_bytes(file, &lineage);

	const struct xml_element *system = last_child(file, uses, "SystemProviderId", "SystemProvider");
	const struct xml_element *counters = last_child(file, uses, "HardwareCounterId", "HardwareCounter");
	if (system)
		add_system_provider(made, system);
	if (counters)
		add_counters(made, counters);
	add_list(made, uses, "EventProviders", add_event_provider);
	add_list(made, uses, "HeapEventProviders", add_heap_provider);
	if (xml_is(uses->items[0], "HeapEventCollectorId"))
		profile_words_add(&made->profile->sources, "heap", uses->items[0]->line);
	note_others(made, &lineage,
	            " BufferSize Buffers SystemProviderId SystemProvider HardwareCounterId HardwareCounter "
	            "EventProviders HeapEventProviders ");
}

static void add_collectors(struct translation *made, const struct elements *lineage)
{
	struct wprp_file *file = made->file;
	SCOPED_ELEMENTS entries = {0};
	wprp_list(file, lineage, "Collectors", &entries);
	VEC_FOR(first, &entries) {
		SCOPED_ELEMENTS uses = {0};
		const char *id = *first ? wprp_value(file, *first) : NULL;
		for (const struct xml_element **entry = first; id && entry < entries.items + entries.count; entry++)
			if (wprp_visit(file, *entry) && !strcasecmp(wprp_value(file, *entry), id))
				vec_push(&uses, MOVE(*entry));
		if (uses.count)
			add_collector(made, &uses);
	}
}

static void add_profile(struct translation *made, const struct xml_element *chosen)
{
	struct wprp_file *file = made->file;
	SCOPED_ELEMENTS lineage = {0};
	const char *base = wprp_lineage(file, chosen, &lineage);
	if (base && wpr_profile_find(base))
		wpr_profile_add(wpr_profile_find(base), strcasestr(base, ".light"), made->profile);
	const char *about = xml_attribute(wprp_holder(&lineage, "Description"), "Description");
	made->profile->about = about ? mem_printf("%.1000s", about) : NULL;
	add_collectors(made, &lineage);
	note_others(made, &lineage, " Collectors ProblemCategories ");
	note_others(made, &(struct elements){&file->xml.root, 1}, " Profiles ");
}

const char *wprp_profile_name(const struct xml_element *profile)
{
	return xml_attribute(profile, xml_attribute(profile, "Name") ? "Name" : "Id");
}

bool wprp_profile_is_listed(const struct wprp_file *file, size_t index)
{
	const struct xml_element *const *all = file->profiles.items;
	for (size_t i = 0; i < index; i++)
		if (!is_true(all[i], "Internal") &&
		    !strcasecmp(wprp_profile_name(all[i]), wprp_profile_name(all[index])))
			return false;
	return !is_true(all[index], "Internal");
}

static bool has(const struct xml_element *profile, const char *attribute, const char *value)
{
	return xml_attribute(profile, attribute) && !strcasecmp(xml_attribute(profile, attribute), value);
}

static const char *default_name(const struct wprp_file *file)
{
	const struct xml_element *best = file->profiles.items[0];
	VEC_FOR(profile, &file->profiles)
		if (!is_true(best, "Default") &&
		    (is_true(*profile, "Default") || (is_true(best, "Internal") && !is_true(*profile, "Internal"))))
			best = *profile;
	return wprp_profile_name(best);
}

static const struct xml_element *choose(const struct wprp_file *file, struct wprp_choice choice)
{
	const char *name = choice.name ? choice.name : default_name(file);
	const struct xml_element *best = NULL;
	int best_fit = -1;
	VEC_FOR(profile, &file->profiles) {
		int fit = 2 * (has(*profile, "DetailLevel", "Light") == (choice.detail == DETAIL_LIGHT)) +
		          (has(*profile, "LoggingMode", "File") == choice.to_file);
		if ((has(*profile, "Name", name) || has(*profile, "Id", name)) && fit > best_fit) {
			best = *profile;
			best_fit = fit;
		}
	}
	return best;
}

static bool fail_unknown_profile(const struct wprp_file *file, const char *name, struct error *err)
{
	SCOPED(vec) VEC(const char *) names = {0};
	for (size_t i = 0; i < file->profiles.count; i++)
		if (wprp_profile_is_listed(file, i))
			vec_push(&names, wprp_profile_name(file->profiles.items[i]));
	fail_unknown(err, "profile", name, names.items, names.count);
	return fail_while(err, "%s", file->xml.origin);
}

bool wprp_translate(struct wprp_file *file, struct wprp_choice choice, struct wpr_loaded *loaded, struct error *err)
{
	const struct xml_element *chosen = choose(file, choice);
	if (!chosen)
		return fail_unknown_profile(file, choice.name, err);
	loaded->id = mem_strdup(xml_attribute(chosen, "Id") ? xml_attribute(chosen, "Id") : wprp_profile_name(chosen));
	loaded->profile.name = mem_strdup(file->xml.origin);
	add_profile(&(struct translation){file, &loaded->profile, &loaded->heap_pids}, chosen);
	flags_finish(&loaded->profile);
	loaded->profile.light |= choice.detail == DETAIL_LIGHT && !has(chosen, "DetailLevel", "Light");
	return wprp_check(file, err);
}

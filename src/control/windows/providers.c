#include "control/windows/providers.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/parse.h"
#include "base/suggest.h"
#include "control/windows/flags.h"

#define KERNEL "Microsoft-Windows-Kernel-"

enum {
	STACK_PROPERTY = 4, // among those that the last field of a provider gives as a number
	GUID_LENGTH = 36,
};

const struct windows_provider windows_providers[] = {
        {KERNEL "Process", "22fb2cd6-0e7b-422b-a0c7-2fad1fd0e716", ""},
        {"Microsoft-Windows-ImageLoad", "2cb15d1d-5fc1-11d2-abe1-00a0c911f518", ""},
        {KERNEL "Disk", "c7bde69a-e1e0-4177-b6ef-283ad1525271", "disk"},
        {KERNEL "File", "edd08927-9cc4-4e65-b970-c2560fb5c289", "files"},
        {KERNEL "Memory", "d1d93ef7-e1f2-4f45-9943-03d245fe6c00", "memory"},
        {KERNEL "Network", "7dd42a49-5329-4832-8dfd-43d979153a88", "network"},
        {"Microsoft-Windows-TCPIP", "2f07e2ee-15db-40f1-90ef-9d7ba282188a", "network"},
        {KERNEL "Power", "331c3b3a-2005-44c2-ac5e-77220c37d6b4", "power"},
        {KERNEL "Processor-Power", "0f67e49f-fe51-4e9f-b490-6f2948cc6027", "power"},
        {KERNEL "Registry", "70eb4f03-c1de-4f73-a051-33d13d5413bd", "config"},
        {"Microsoft-Windows-DxgKrnl", "802ec45a-1e99-4b83-9920-87c98277ba9d",
         "tracepoint:drm:* tracepoint:dma_fence:* tracepoint:gpu_scheduler:*"},
        {0},
};

const struct windows_counter windows_counters[] = {
        {"Timer", "cpu-clock"},
        {"TotalCycles", "cycles"},
        {"UnhaltedCoreCycles", "cycles"},
        {"UnhaltedCoreCyclesFixed", "cycles"},
        {"UnhaltedReferenceCycles", "ref-cycles"},
        {"UnhaltedReferenceCyclesFixed", "ref-cycles"},
        {"TotalIssues", "instructions"},
        {"InstructionRetired", "instructions"},
        {"InstructionsRetiredFixed", "instructions"},
        {"BranchInstructions", "branches"},
        {"BranchInstructionRetired", "branches"},
        {"BranchMispredictions", "branch-misses"},
        {"BranchMispredictsRetired", "branch-misses"},
        {"CacheMisses", "cache-misses"},
        {"LLCReference", "cache-references"},
        {"LLCMisses", "cache-misses"},
        {"DcacheAccesses", "l1-dcache-loads"},
        {"DcacheMisses", "l1-dcache-load-misses"},
        {"IcacheMisses", "l1-icache-load-misses"},
        {0},
};

static const struct windows_provider *find_counterpart(const char *name)
{
	for (const struct windows_provider *known = windows_providers; known->name; known++)
		if (!strcasecmp(name, known->name) || starts_with_any_case(name + (*name == '{'), known->guid))
			return known;
	return NULL;
}

static bool is_guid(const char *name)
{
	return strspn(name + (*name == '{'), "0123456789abcdefABCDEF-") == GUID_LENGTH;
}

// Programs' providers have names here, never GUIDs.
static bool could_be_a_programs(const char *name)
{
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && (at == name || !strchr("._-", *at)))
			return false;
	return *name && !is_guid(name) && !starts_with_any_case(name, "Microsoft-") &&
	       !starts_with_any_case(name, "Microsoft.");
}

static void add_source(struct profile *profile, const char *word, bool stacks, int line)
{
	SCOPED(mem) char *text = mem_strdup(word);
	for (char *at = text; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	profile_words_add(&profile->sources, text, line);
	*strchrnul(text, ':') = '\0';
	if (stacks)
		profile_words_add(&profile->stacks, text, line);
}

// Its fields are those of xperf.
static void add_own(struct profile *profile, const char *name, const struct provider_request *request)
{
	SCOPED(buffer) struct buffer word = {0};
	buffer_printf(&word, "provider:%s", name);
	if (request->keywords || request->level || request->stacks)
		buffer_printf(&word, ":%#" PRIx64, request->keywords);
	if (request->level || request->stacks)
		buffer_printf(&word, ":%u%s", request->level, request->stacks ? ":stack" : "");
	add_source(profile, buffer_text(&word), false, request->line);
}

void providers_add(struct profile *profile, const struct provider_request *request)
{
	const char *name = request->name + (*request->name == '*');
	const struct windows_provider *known = find_counterpart(name);
	if (known) {
		SCOPED(mem) char *sources = mem_strdup(known->sources);
		for (char *rest = sources; rest && *rest;)
			add_source(profile, strsep(&rest, " "), request->stacks, request->line);
	} else if (could_be_a_programs(name)) {
		add_own(profile, name, request);
	} else {
		SCOPED(mem)
		char *what = mem_printf("provider %.100s", request->label && is_guid(name) ? request->label : name);
		profile_words_add(&profile->unsupported, what, request->line);
	}
}

static bool parse_field(const char *text, const char *what, uint64_t *number_out, struct error *err)
{
	char *end;
	errno = 0;
	*number_out = strtoull(text ? text : "", &end, text && starts_with_any_case(text, "0x") ? 16 : 10);
	return (!*end && !errno) || fail_usage(err, "the %s must be a number such as 0x10, not '%.100s'", what, text);
}

static bool add_one(struct profile *profile, char *fields, struct error *err)
{
	if (flags_is_kernel(fields))
		return flags_add_kernel(profile, fields, err);
	if (starts_with_any_case(fields, "tracepoint:")) {
		add_source(profile, fields, false, 0);
		return true;
	}
	struct provider_request request = {strsep(&fields, ":")};
	uint64_t level;
	if (!parse_field(strsep(&fields, ":"), "keywords", &request.keywords, err) ||
	    !parse_field(strsep(&fields, ":"), "level", &level, err))
		return fail_while(err, "provider %.100s", request.name);
	request.level = MIN(level, UINT8_MAX);
	request.stacks = fields && (strcasestr(fields, "stack") || strtoul(fields, NULL, 16) & STACK_PROPERTY);
	providers_add(profile, &request);
	return true;
}

bool providers_add_list(struct profile *profile, const char *list, struct error *err)
{
	SCOPED(mem) char *copy = mem_strdup(list);
	char *rest, *one = strtok_r(copy, "+ \t", &rest);
	if (!one)
		return fail_usage(err, "the list of providers is empty");
	for (; one; one = strtok_r(NULL, "+ \t", &rest))
		if (!add_one(profile, one, err))
			return false;
	return true;
}

const struct windows_counter *providers_find_counter(const char *name, struct error *err)
{
	const char *names[COUNT_OF(windows_counters)];
	size_t count = 0;
	for (const struct windows_counter *known = windows_counters; known->name; known++) {
		if (!strcasecmp(name, known->name) || !strcasecmp(name, known->event))
			return known;
		names[count++] = known->name;
	}
	fail_unknown(err, "counter", name, names, count);
	return NULL;
}

bool providers_add_counter(struct profile *profile, const char *name, int64_t period, int line)
{
	const struct windows_counter *known = providers_find_counter(name, &(struct error){0});
	if (!known)
		return false;
	SCOPED(mem)
	char *word = period ? mem_printf("counters:%s/%" PRId64, known->event, period)
	                    : mem_printf("counters:%s", known->event);
	profile_words_add(&profile->sources, word, line);
	return true;
}

// kallsyms gives no sizes, so a function runs up to the next symbol. Symbols that end code stay in the list, nameless.
#include "symbols/kallsyms.h"

#include <fcntl.h>
#include <time.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"
#include "base/strings.h"
#include "base/units.h"
#include "symbols/addresses.h"
#include "symbols/demangle.h"

enum {
	TEXT_MOST_BYTES = 256 << 20,
	// How far the last function before a gap is taken to reach.
	MODULE_TAIL_BYTES = 8 << 10,
	BPF_TAIL_BYTES = 64 << 10,
	RECHECK_MS = 50,
	KERNEL_MODULE = 1
};

struct entry {
	uint64_t address;
	char *name; // NULL where code ends
	uint32_t size;
	uint32_t module : 24;
	uint32_t type : 8;
};

struct extent {
	uint64_t start, end;
};

struct kallsyms {
	struct buffer text;
	VEC(struct entry) entries;
	struct strings modules;
	VEC(struct extent) extents; // by module id
	struct arena demangled;
	struct strings loaded; // the name and address of each loadable module
	int64_t checked_ms;    // when those were last compared with the kernel's
};

static bool is_padding(const char *name)
{
	return starts_with(name, "__pfx_") || starts_with(name, "__cfi_");
}

static bool is_code(char type, const char *name)
{
	return ((type | 0x20) == 't' || (type | 0x20) == 'w') && strcmp(name, "_etext") != 0 &&
	       strcmp(name, "_einittext") != 0;
}

// "ffffffffc0a01000 t name\t[module]"
static void parse_line(struct kallsyms *kallsyms, char *line)
{
	struct entry entry = {.module = KERNEL_MODULE};
	char *at = hex_parse(line, &entry.address);
	if (!at || !entry.address || at[0] != ' ' || !at[1] || at[2] != ' ' || !at[3] || is_padding(at + 3))
		return;
	char *name = at + 3, *module = strchr(name, '\t');
	if (module) {
		*module++ = '\0';
		module += *module == '[';
		entry.module = strings_intern(&kallsyms->modules, module, strcspn(module, "]"));
	}
	entry.type = (unsigned char)at[1];
	entry.name = is_code(at[1], name) ? name : NULL;
	// A kernel with all its symbols lists more data than code. The first of each run is enough to end a function.
	size_t count = kallsyms->entries.count;
	if (entry.name || module || !count || kallsyms->entries.items[count - 1].name)
		vec_push(&kallsyms->entries, entry);
}

// Lower is better: a function before a label that marks a region, then the plainest name.
static unsigned alias_cost(const struct entry *entry)
{
	const char *name = entry->name;
	if (!name)
		return UINT32_MAX;
	bool marker = ends_with(name, "_text_start") || ends_with(name, "_text_end") || ends_with(name, "_array") ||
	              ends_with(name, "_text") || !strcmp(name, "_stext") || !strcmp(name, "_sinittext");
	// System calls without arguments share one body between their 32-bit, 64-bit and inner names.
	bool other_entry = starts_with(name, "__ia32_") || starts_with(name, "__do_") || starts_with(name, "__pi_");
	return marker << 12 | other_entry << 11 | MIN(strspn(name, "_"), 7) << 2 | ((entry->type | 0x20) == 'w') << 1 |
	       (entry->type == 't');
}

static void sort_entries(struct kallsyms *kallsyms)
{
	// The kernel's own symbols come first and in order, and modules lie above them: only the rest needs sorting.
	struct entry *entries = kallsyms->entries.items;
	size_t count = kallsyms->entries.count, sorted = 1;
	while (sorted < count && entries[sorted - 1].address <= entries[sorted].address)
		sorted++;
	if (sorted >= count)
		return;
	uint64_t lowest = UINT64_MAX;
	for (size_t i = sorted; i < count; i++)
		lowest = MIN(lowest, entries[i].address);
	sorted = addresses_below(entries, sorted, sizeof(*entries), lowest);
	addresses_sort(entries + sorted, count - sorted, sizeof(*entries));
}

static void keep_best_aliases(struct kallsyms *kallsyms)
{
	struct entry *entries = kallsyms->entries.items;
	size_t kept = 0;
	for (size_t i = 0, next; i < kallsyms->entries.count; i = next) {
		size_t best = i;
		unsigned best_cost = 0;
		for (next = i + 1; next < kallsyms->entries.count && entries[next].address == entries[i].address;
		     next++) {
			unsigned cost = alias_cost(&entries[next]);
			best_cost = next == i + 1 ? alias_cost(&entries[i]) : best_cost;
			if (cost < best_cost) {
				best = next;
				best_cost = cost;
			}
		}
		entries[kept++] = entries[best];
	}
	kallsyms->entries.count = kept;
}

static uint32_t size_of(const struct entry *entry, const struct entry *next, uint32_t bpf_module)
{
	uint64_t gap = (next ? next->address : UINT64_MAX) - entry->address;
	if (entry->module == bpf_module)
		return MIN(gap, BPF_TAIL_BYTES);
	// No function is this long; a module's parts can lie that far apart.
	bool adjoins = next && next->module == entry->module && gap < 1 << 20;
	return adjoins ? gap : MIN(gap, MODULE_TAIL_BYTES);
}

static void finish_entries(struct kallsyms *kallsyms)
{
	SCOPED(demangler) struct demangler demangler = {0};
	uint32_t bpf_module = strings_find(&kallsyms->modules, "bpf", 3);
	vec_extend_to(&kallsyms->extents, kallsyms->modules.all.count + 1);
	VEC_FOR(entry, &kallsyms->entries) {
		if (!entry->name)
			continue;
		bool last = entry == &kallsyms->entries.items[kallsyms->entries.count - 1];
		entry->size = size_of(entry, last ? NULL : entry + 1, bpf_module);
		struct extent *extent = &kallsyms->extents.items[entry->module];
		*extent = (struct extent){extent->start ? extent->start : entry->address, entry->address + entry->size};
		if (symbol_is_mangled(entry->name))
			entry->name = (char *)demangle(&demangler, entry->name, &kallsyms->demangled);
		else
			entry->name[symbol_stem_length(entry->name)] = '\0';
	}
}

bool kallsyms_load(int fd, struct kallsyms **kallsyms_out, struct error *err)
{
	SCOPED(kallsyms) struct kallsyms *kallsyms = mem_zalloc(sizeof(*kallsyms));
	if (!file_read_rest(fd, &kallsyms->text, TEXT_MOST_BYTES))
		return fail_os(err, "reading the kernel's symbols");
	strings_intern(&kallsyms->modules, "kernel", 6);
	char *line = buffer_text(&kallsyms->text), *end = line + kallsyms->text.count;
	while (line < end && kallsyms->modules.all.count < 1 << 20) {
		char *newline = strchrnul(line, '\n');
		*newline = '\0';
		parse_line(kallsyms, line);
		line = newline + 1;
	}
	sort_entries(kallsyms);
	keep_best_aliases(kallsyms);
	finish_entries(kallsyms);
	*kallsyms_out = MOVE(kallsyms);
	return true;
}

// True if any is new. A line is "name size users dependents state address", and perhaps the module's taints.
static bool add_loaded_modules(struct strings *loaded)
{
	SCOPED(buffer) struct buffer text = {0};
	size_t known = loaded->all.count;
	if (!file_read_path("/proc/modules", &text, TEXT_MOST_BYTES))
		return false;
	char *rest;
	for (char *line = strtok_r(buffer_text(&text), "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		const char *address = strstr(line, " 0x");
		SCOPED(mem) char *key = mem_printf("%.*s%.19s", (int)strcspn(line, " "), line, address ? address : "");
		strings_intern(loaded, key, strlen(key));
	}
	return loaded->all.count > known;
}

bool kallsyms_load_running(struct kallsyms **kallsyms_out, struct error *err)
{
	SCOPED(fd) int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail_os(err, "opening /proc/kallsyms");
	// The list first, so that a module which comes in between counts as new.
	SCOPED(strings) struct strings loaded = {0};
	add_loaded_modules(&loaded);
	if (!kallsyms_load(fd, kallsyms_out, err))
		return false;
	(*kallsyms_out)->loaded = EXCHANGE(loaded, (struct strings){0});
	return true;
}

bool kallsyms_refresh(struct kallsyms **kallsyms, uint64_t address)
{
	struct kallsyms *old = *kallsyms;
	uint64_t kernel_end = old->extents.items[KERNEL_MODULE].end;
	if (!kernel_end || address < kernel_end)
		return false;
	// An address that has a name is wrong only if its module has made way for another, which is rare.
	int64_t now_ms = clock_ns(CLOCK_MONOTONIC_COARSE) / NS_PER_MS;
	if (now_ms - old->checked_ms < RECHECK_MS && kallsyms_find(old, address, &(struct kernel_symbol){0}))
		return false;
	old->checked_ms = now_ms;
	if (!add_loaded_modules(&old->loaded) || !kallsyms_load_running(kallsyms, &(struct error){0}))
		return false;
	kallsyms_free(old);
	return true;
}

bool kallsyms_find(const struct kallsyms *kallsyms, uint64_t address, struct kernel_symbol *symbol_out)
{
	const struct entry *entry = vec_floor(&kallsyms->entries, address);
	if (!entry || address - entry->address >= entry->size)
		return false;
	struct extent extent = kallsyms->extents.items[entry->module];
	*symbol_out = (struct kernel_symbol){entry->name, strings_get(&kallsyms->modules, entry->module).text,
	                                     extent.start, extent.end};
	return true;
}

uint64_t kallsyms_module_start(const struct kallsyms *kallsyms, const char *module)
{
	return kallsyms->extents.items[strings_find(&kallsyms->modules, module, strlen(module))].start;
}

bool kernel_function_is_tracer(const char *function)
{
	static const char *const prefixes[] = {"bpf_prog_",    "bpf_get_stack", "bpf_trace_run", "__bpf_trace_",
	                                       "__traceiter_", "perf_trace_",   "trace_event_"};
	return starts_with_one_of(function, prefixes, COUNT_OF(prefixes));
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	buffer_cleanup(&kallsyms->text);
	vec_free(&kallsyms->entries);
	strings_cleanup(&kallsyms->modules);
	strings_cleanup(&kallsyms->loaded);
	vec_free(&kallsyms->extents);
	arena_cleanup(&kallsyms->demangled);
	free(kallsyms);
}

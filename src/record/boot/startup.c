// A boot's phases and the starts of its units, from the times that systemd keeps.
#include "base/units.h"
#include "record/boot/properties.h"
#include "record/boot/story.h"
#include "record/event_fields.h"
#include "trace/transitions.h"

struct unit {
	const char *name, *after, *result;
	int64_t start_ns, end_ns; // the second is 0 while it is starting
	bool is_critical;
};

struct units {
	VEC(struct unit) all;
	struct strings names; // in step with them
};

static void units_cleanup(struct units *units)
{
	vec_free(&units->all);
	strings_cleanup(&units->names);
}

static int64_t time_of(const struct properties *block, const char *name)
{
	SCOPED(mem) char *whole = mem_printf("%sTimestampMonotonic", name);
	return properties_number(block, whole, INT64_C(1) << 46) * NS_PER_US;
}

static struct unit *find_unit(const struct units *units, const char *name, size_t length)
{
	uint32_t id = strings_find(&units->names, name, length);
	return id ? &units->all.items[id - 1] : NULL;
}

// One that runs a command to its end, or fails, is never active.
static void read_units(char *text, struct units *units)
{
	for (struct properties block; properties_next(&text, &block);) {
		struct unit unit = {properties_text(&block, "Id"), properties_text(&block, "After"),
		                    properties_text(&block, "Result"), time_of(&block, "InactiveExit")};
		int64_t active_ns = time_of(&block, "ActiveEnter"), over_ns = time_of(&block, "InactiveEnter");
		unit.end_ns = active_ns >= unit.start_ns ? active_ns : over_ns >= unit.start_ns ? over_ns : 0;
		if (unit.start_ns && strings_intern(&units->names, unit.name, strlen(unit.name)) > units->all.count)
			vec_push(&units->all, unit);
	}
}

static struct unit *later(struct unit *best, struct unit *unit, int64_t by_ns)
{
	bool counts = unit && !unit->is_critical && unit->end_ns && unit->end_ns <= by_ns;
	return counts && (!best || unit->end_ns > best->end_ns) ? unit : best;
}

// From the unit that ended start-up, back through the one that each had to wait for longest.
static void mark_critical(struct units *units, int64_t finish_ns)
{
	struct unit *next = NULL;
	VEC_FOR(unit, &units->all)
		if (*unit->after)
			next = later(next, unit, finish_ns);
	for (struct unit *unit; (unit = MOVE(next));) {
		unit->is_critical = true;
		size_t length;
		for (const char *name = unit->after; *name; name += length + (name[length] == ' ')) {
			length = strcspn(name, " ");
			next = later(next, find_unit(units, name, length), unit->start_ns);
		}
	}
}

static int64_t known(int64_t time_ns)
{
	return time_ns ? time_ns : -1;
}

static int64_t reached(const struct units *units, const char *name)
{
	const struct unit *unit = find_unit(units, name, strlen(name));
	return unit ? known(unit->end_ns) : -1;
}

void story_read_startup(struct story *story, char *manager_text, char *units_text, int64_t idle_ns, int64_t end_ns)
{
	struct properties manager;
	SCOPED(units) struct units units = {0};
	properties_next(&manager_text, &manager);
	read_units(units_text, &units);
	int64_t finish_ns = time_of(&manager, "Finish"), userspace_ns = time_of(&manager, "Userspace");
	mark_critical(&units, finish_ns);
	VEC_FOR(unit, &units.all) {
		if (unit->end_ns == unit->start_ns && !unit->is_critical)
			continue;
		SCOPED(buffer) struct buffer fields = {0};
		fields_add_text(&fields, "result", unit->end_ns ? unit->result : "");
		fields_add_integer(&fields, "critical", unit->is_critical);
		story_add(story, BOOT_PROVIDER, "start", unit->name, unit->start_ns, unit->end_ns, &fields);
	}

	// These two count back from the kernel's start.
	int64_t firmware_ns = time_of(&manager, "Firmware"), loader_ns = time_of(&manager, "Loader");
	if (firmware_ns > loader_ns)
		story_add_fact(story, FACT_FIRMWARE, "%" PRId64, firmware_ns - loader_ns);
	if (loader_ns)
		story_add_fact(story, FACT_LOADER, "%" PRId64, loader_ns);
	int64_t initrd_ns = story->init_ns ? story->init_ns : time_of(&manager, "InitRD");
	const struct story_phase phases[] = {
	        {"kernel", userspace_ns || initrd_ns ? 0 : -1},
	        {"initrd", known(initrd_ns)},
	        {"systemd", known(userspace_ns)},
	        {"sysinit", known(time_of(&manager, "UnitsLoadFinish"))},
	        {"basic", reached(&units, "sysinit.target")},
	        {"services", reached(&units, "basic.target")},
	        {SETTLING_PHASE, known(finish_ns)},
	        {IDLE_PHASE, known(idle_ns)},
	};
	story_add_phases(story, phases, COUNT_OF(phases), end_ns);
}

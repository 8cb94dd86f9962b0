// The generic events that make up a boot, a shutdown or a sleep, and the phases that a sleep's steps add up to.
#include "model/lookups.h"
#include "model/losses.h"
#include "trace/transitions.h"

enum {
	TIME,
	DURATION,
	KIND,
	NAME,
	ACTION,
	UNFINISHED,
	FIELDS,
	STORE_COUNT
};

static const struct column_decl columns[] = {
        {"time_ns", TYPE_TIME, TIME, NULL, "When it began; in a boot's trace, since the kernel started"},
        {"duration_ns", TYPE_DURATION, DURATION, NULL, "How long it took", .starts_at = "time_ns"},
        {"kind", TYPE_TEXT, KIND, NULL,
         "phase, unit, initcall, module, device, or step (of the kernel's way to sleep and back)"},
        {"name", TYPE_TEXT, NAME, NULL, "The phase, systemd unit, function, module, device or step"},
        {"action", TYPE_TEXT, ACTION, NULL,
         "For a unit, start or stop; for a device, probe, suspend, resume and so on"},
        {"unfinished", TYPE_FLAG, UNFINISHED, NULL, "Whether the trace ended first"},
        {"fields", TYPE_TEXT, FIELDS, NULL, "A JSON object: `result`, `driver`, `module`, `critical`"},
};

#define SHOWN "sum(duration_ns), min(time_ns), count, fields", "sum(duration_ns)"
#define UNITS "kind = 'unit'"
#define INITCALLS "kind IN ('initcall', 'module')"
#define DEVICES "kind IN ('device', 'step')"
// Most of the thousands of calls do nothing.
#define NOTICEABLE " AND duration_ns >= 1000000"

static const struct preset_decl presets[] = {
        {"Phases", NULL, "name, time_ns, duration_ns", NULL, "kind = 'phase'"},
        {"Slowest units", "name, action", SHOWN, UNITS},
        {"Slowest initcalls and modules", "name, kind", SHOWN, INITCALLS},
        {"Slowest devices", "name, action", SHOWN, DEVICES},
        {"By kind", "kind, name", SHOWN},
};

#define LANES(lane_order) .states = {{"busy"}}, .order = (lane_order), .if_any = true

static const struct graph_decl graphs[] = {
        {"phases", "Phases", GRAPH_SPANS, "kind", .where = "kind = 'phase'", .label = "name", LANES(LANES_BY_KEY)},
        {"units", "Slowest units", GRAPH_SPANS, "name", .where = UNITS, .preset = 1, .label = "name",
         LANES(LANES_BY_WORK)},
        {"order", "Units in order", GRAPH_SPANS, "name", .where = UNITS, .preset = 1, .label = "name",
         LANES(LANES_BY_START)},
        {"initcalls", "Initcalls and modules", GRAPH_SPANS, "name", .where = INITCALLS NOTICEABLE, .preset = 2,
         .label = "name", LANES(LANES_BY_WORK)},
        {"devices", "Devices", GRAPH_SPANS, "name", .where = "kind = 'device'" NOTICEABLE, .preset = 3,
         .label = "action", LANES(LANES_BY_WORK)},
        {"steps", "Steps of a sleep", GRAPH_SPANS, "name", .where = "kind = 'step'", .preset = 3, .label = "name",
         LANES(LANES_BY_START)},
};

struct row {
	int64_t cells[STORE_COUNT];
};

struct gathering {
	struct model *model;
	uint32_t boot_id, drivers_id; // of the providers' names, if the trace has them
	VEC(struct row) rows;
};

static bool is(const struct model *model, int64_t id, const char *text)
{
	return id > 0 && !strcmp(model_text(model, id).text, text);
}

// NULL for an event that is no part of this table.
static const char *kind_of(const struct model *model, bool is_of_boot, uint32_t name)
{
	if (is_of_boot)
		return is(model, name, PHASE_EVENT) ? "phase" : "unit";
	if (is(model, name, "runtime_suspend") || is(model, name, "runtime_resume"))
		return NULL;
	return is(model, name, "initcall")         ? "initcall"
	       : is(model, name, "module_load")    ? "module"
	       : is(model, name, SLEEP_STEP_EVENT) ? "step"
	                                           : "device";
}

static void gather(void *context, const void *raw)
{
	struct gathering *gathering = context;
	struct model *model = gathering->model;
	const struct event_event *event = raw;
	uint32_t provider = model_string(model, event->provider), name = model_string(model, event->name);
	if (!provider || (provider != gathering->boot_id && provider != gathering->drivers_id) ||
	    event->duration_ns < 0)
		return;
	const char *kind = kind_of(model, provider == gathering->boot_id, name);
	if (!kind)
		return;
	int64_t end_ns = model_time(model, event->time_ns), duration_ns = MIN(event->duration_ns, end_ns);
	bool has_action = !strcmp(kind, "unit") || !strcmp(kind, "device");
	struct string fields = event->fields;
	vec_push(&gathering->rows,
	         (struct row){{[TIME] = end_ns - duration_ns,
	                       [DURATION] = duration_ns,
	                       [KIND] = model_intern(model, kind),
	                       [NAME] = known_id(model_string(model, event->subject)),
	                       [ACTION] = known_id(has_action ? name : 0),
	                       [UNFINISHED] = event->unfinished != 0,
	                       [FIELDS] = known_id(fields.length
	                                                   ? strings_intern(&model->strings, fields.text, fields.length)
	                                                   : 0)}});
}

static int compare_rows(const void *left, const void *right)
{
	const int64_t *a = ((const struct row *)left)->cells, *b = ((const struct row *)right)->cells;
	return a[TIME] != b[TIME] ? COMPARE(a[TIME], b[TIME]) : COMPARE(b[DURATION], a[DURATION]);
}

static void add_phase(struct gathering *gathering, const char *name, int64_t from_ns, int64_t to_ns)
{
	if (from_ns != MISSING && from_ns < to_ns)
		vec_push(&gathering->rows,
		         (struct row){{from_ns, to_ns - from_ns, model_intern(gathering->model, "phase"),
		                       model_intern(gathering->model, name), MISSING, false, MISSING}});
}

// The kernel's clock stands still in its last step, and learns of the sleep in a later one. So the sleep is moved out
// of whichever step holds it. `*next` goes through the losses in time order.
static void take_out_sleep(const struct model *model, const struct losses *losses, size_t *next, int64_t *step,
                           struct range *sleep)
{
	int64_t end_ns = step[TIME] + step[DURATION];
	while (*next < losses->count &&
	       (!is(model, losses->items[*next].reason, SLEEP_REASON) || losses->items[*next].to_ns <= step[TIME]))
		++*next;
	const struct loss *loss = *next < losses->count ? &losses->items[*next] : NULL;
	bool holds_sleep = loss && step[DURATION] > (loss->to_ns - loss->from_ns) / 2 && loss->from_ns < end_ns;
	if (!holds_sleep && !is(model, step[NAME], "machine_suspend") && !is(model, step[NAME], "timekeeping_freeze"))
		return;
	sleep->from_ns = sleep->to_ns ? sleep->from_ns : step[TIME];
	sleep->to_ns = MAX(sleep->to_ns, end_ns);
	step[DURATION] = MISSING;
}

// A sleep lasts from the kernel's first step until processes run again.
static void add_sleep_phases(struct gathering *gathering, const struct losses *losses)
{
	struct model *model = gathering->model;
	int64_t first_ns = MISSING;
	struct range sleep = {0};
	for (size_t i = 0, next_loss = 0, count = gathering->rows.count; i < count; i++) {
		int64_t *step = gathering->rows.items[i].cells, end_ns = step[TIME] + step[DURATION];
		if (!is(model, step[KIND], "step"))
			continue;
		first_ns = first_ns == MISSING ? step[TIME] : first_ns;
		take_out_sleep(model, losses, &next_loss, step, &sleep);
		if (!is(model, step[NAME], LAST_SLEEP_STEP))
			continue;
		add_phase(gathering, "suspend", first_ns, sleep.to_ns ? sleep.from_ns : end_ns);
		add_phase(gathering, ASLEEP_PHASE, sleep.from_ns, sleep.to_ns);
		add_phase(gathering, "resume", sleep.to_ns ? sleep.to_ns : end_ns, end_ns);
		first_ns = MISSING;
		sleep = (struct range){0};
	}
}

// Whoever notes `settling` is thawed a moment before the kernel has finished resuming.
static void part_phases(struct gathering *gathering)
{
	int64_t *last = NULL;
	VEC_FOR(row, &gathering->rows) {
		if (!is(gathering->model, row->cells[KIND], "phase"))
			continue;
		if (last)
			last[DURATION] = MIN(last[DURATION], row->cells[TIME] - last[TIME]);
		last = row->cells;
	}
}

static bool build_boot(struct model *model, struct table_build *build, struct error *err)
{
	struct gathering gathering = {model, strings_find(&model->strings, BOOT_PROVIDER, strlen(BOOT_PROVIDER)),
	                              strings_find(&model->strings, DRIVERS_PROVIDER, strlen(DRIVERS_PROVIDER))};
	SCOPED(vec) struct losses losses = {0};
	bool is_read = !(gathering.boot_id || gathering.drivers_id) ||
	               (model_each(model, EVENT_event, gather, &gathering, err) && losses_read(model, &losses, err));
	vec_sort(&gathering.rows, compare_rows);
	add_sleep_phases(&gathering, &losses);
	vec_sort(&gathering.rows, compare_rows);
	part_phases(&gathering);
	for (unsigned store = 0; store < STORE_COUNT; store++)
		build_values(build, store, STORE_WIDE, gathering.rows.count);
	VEC_FOR(row, &gathering.rows) {
		if (row->cells[DURATION] == MISSING)
			continue;
		for (unsigned store = 0; store < STORE_COUNT; store++)
			store_set(&build->stores[store], build->row_count, row->cells[store]);
		build->row_count++;
	}
	vec_free(&gathering.rows);
	return is_read;
}

const struct table_decl boot_table = {
        .name = "boot",
        .title = "Boot, shutdown and sleep",
        .about = "a phase of a boot, a shutdown or a sleep, or a unit, initcall, module or device that took time in it",
        .notes = "`wholetrace boot` records them; the source `drivers` alone gives a sleep's. Phases never overlap.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns", .length = "duration_ns"},
        .view = {.listed = "time_ns, duration_ns, kind, name, action, fields",
                 .sort = "time_ns",
                 .group = "kind",
                 .measures = "sum(duration_ns), count"},
        TABLE_VIEWS(presets, graphs),
        .build = build_boot,
};

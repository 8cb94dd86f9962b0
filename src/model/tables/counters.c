#include "base/units.h"
#include "model/lookups.h"
#include "model/stream.h"
#include "trace/counter.h"

enum {
	TIME,
	NAME,
	VALUE,
	UNIT,
	CPU,
	PROCESS,
	START,
	DURATION,
	CHANGE,
	RATE,
	RATE_UNIT,
	SIZE,
	SPENT,
	STORE_COUNT
};

static int64_t per_second(struct model *model, uint32_t cell)
{
	SCOPED(mem) char *text = cell ? mem_printf("%s/s", model_known_text(model, cell).text) : NULL;
	return known_id(model_intern(model, text));
}

static const struct column_decl columns[] = {
        {"time_ns", TYPE_TIME, TIME, NULL, "When it was read"},
        {"name", TYPE_TEXT, NAME, lookup_id, "What was read"},
        {"value", TYPE_REAL, VALUE, NULL,
         "A level, which may have a fraction, or a total since the recording or the program began"},
        {"unit", TYPE_TEXT, UNIT, lookup_id, "Such as bytes, ns, count, Hz, uJ, uW, percent or millicelsius"},
        {"cpu", TYPE_NUMBER, CPU, lookup_cpu, "CPU, if it is about one"},
        PROCESS_COLUMNS(PROCESS),
        {"start_ns", TYPE_TIME, START, NULL, "Start of the time that it describes"},
        {"duration_ns", TYPE_DURATION, DURATION, NULL, "Length of that time", .starts_at = "start_ns"},
        {"change", TYPE_COUNT, CHANGE, NULL, "How much a total grew in that time; NULL for a level"},
        {"rate", TYPE_COUNT, RATE, NULL, "The same for each second"},
        {"rate_unit", TYPE_TEXT, RATE_UNIT, per_second, "Unit of the rate"},
        {"size", TYPE_BYTES, SIZE, NULL, "The level, or the total's change, if its unit is bytes"},
        {"spent_ns", TYPE_DURATION, SPENT, NULL, "The total's change, if its unit is ns"},
};

// Each subject has a preset and a graph, which show the same rows. A level is graphed as it is, and a total as a rate.
#define LEVEL "unit, min(value)", "max(value)", "level(value)"
#define READINGS "unit, count, min(value), avg(value)", "max(value)", "level(value)"
#define SIZES "min(size)", "max(size)", "level(size)"
#define TOTAL(sum) sum ", rate_unit", "max(rate)", "level(rate)"
#define EACH_PROCESS "process, pid"
// clang-format off
#define SUBJECTS(S) \
	S(programs, "Programs' counters and variables", LINES, "name, process", READINGS, \
	  "process_key IS NOT NULL AND name NOT LIKE 'process.%' AND name NOT LIKE 'perf.%'") \
	S(memory, "Memory in use", AREAS, "name", SIZES, "name IN ('memory.anonymous', 'memory.shared', 'memory.cache', " \
	  "'memory.slab', 'memory.kernel', 'memory.huge_pages', 'memory.other')") \
	S(resident, "Resident size by process", AREAS, EACH_PROCESS, SIZES, "name = 'process.resident'") \
	S(available, "Memory available and committed", LINES, "name", SIZES, \
	  "name IN ('memory.available', 'memory.free', 'memory.committed', 'memory.swap_used')") \
	S(dirty, "Memory to be written", AREAS, "name", SIZES, "name IN ('memory.dirty', 'memory.writeback')") \
	S(cpu, "CPU time by process", AREAS, EACH_PROCESS, TOTAL("sum(spent_ns)"), "name = 'process.cpu'") \
	S(io, "Bytes read and written by process", AREAS, EACH_PROCESS ", name", TOTAL("sum(size)"), \
	  "name IN ('process.read', 'process.written')") \
	S(threads, "Threads by process", AREAS, EACH_PROCESS, LEVEL, "name = 'process.threads'") \
	S(descriptors, "Descriptors by process", AREAS, EACH_PROCESS, LEVEL, "name = 'process.descriptors'") \
	S(perf, "Perf events", LINES, "name, process", TOTAL("sum(change), unit"), "name LIKE 'perf.%'") \
	S(frequency, "CPU frequency", LINES, "cpu", LEVEL, "name = 'cpu.frequency'") \
	S(requested, "CPU frequency requested", LINES, "cpu", LEVEL, "name = 'cpu.requested_frequency'") \
	S(power, "Processor power", LINES, "name", TOTAL("sum(change), unit"), "name LIKE 'energy.%'") \
	S(drain, "Battery drain", LINES, "name", LEVEL, "name LIKE 'battery.drain.%'") \
	S(charge, "Battery charge", LINES, "name", LEVEL, "name LIKE 'battery.charge.%'") \
	S(temperature, "Temperature", LINES, "name", LEVEL, "name LIKE 'temperature.%'")

#define SUBJECT_ID(name, ...) SUBJECT_##name,
#define PRESET_OF(title, group, show, graphed, measure, where) {title, group, show, graphed, where},
#define PRESET(name, title, kind, group, ...) PRESET_OF(title, group, __VA_ARGS__)
#define GRAPH_OF(name, title, kind, group, show, graphed, measure, where) \
	{#name, title, GRAPH_##kind, group, measure, where, SUBJECT_##name, .if_any = true},
#define GRAPH(...) GRAPH_OF(__VA_ARGS__)

enum {
	SUBJECTS(SUBJECT_ID)
};

static const struct preset_decl presets[] = {
	SUBJECTS(PRESET)
	{"Peak resident size", EACH_PROCESS, "max(size)", NULL, "name = 'process.peak_resident'"},
	{"Every counter", "name, process, cpu", "unit, min(value), max(value), sum(change), count"},
};
// clang-format on

static const struct graph_decl graphs[] = {SUBJECTS(GRAPH)};

struct builder {
	struct model *model;
	struct table_build *build;
	uint32_t bytes, ns;  // the ids of those units
	struct idmap pairs;  // numbers each pair of a process and a CPU
	struct idmap latest; // by name and pair: the row plus 1
};

// A program's last readings are taken just after its end.
static int64_t within_life(const struct model *model, uint32_t process_id, int64_t time_ns)
{
	const struct process *process = model_process(model, process_id);
	time_ns = model_time(model, MAX(time_ns, process->start_ns));
	return process->end_ns == MISSING ? time_ns : MIN(time_ns, process->end_ns);
}

static void add_row(struct table_build *build, const int64_t cells[STORE_COUNT])
{
	for (int index = 0; index < STORE_COUNT; index++) {
		struct store *store = &build->stores[index];
		store_set(store, build->row_count, cells[index]);
		if (store_is_coded(store))
			store->code_count = MAX(store->code_count, (uint32_t)cells[index] + 1);
	}
	build->row_count++;
}

static void add_level(void *context, const void *row)
{
	const struct counter_event *event = row;
	struct builder *builder = context;
	struct model *model = builder->model;
	struct store *stores = builder->build->stores;
	uint32_t process = model_process_id(model, event->process), name = model_string(model, event->name);
	uint32_t unit = model_string(model, event->unit);
	uint32_t cpu = event->cpu < 0 ? 0 : MIN(event->cpu, STREAM_LAST_CPU) + 1;
	int64_t time_ns = within_life(model, process, event->time_ns);

	uint32_t *pair = idmap_slot(&builder->pairs, idmap_pair(process, cpu));
	*pair = *pair ? *pair : builder->pairs.count;
	uint32_t *latest = idmap_slot(&builder->latest, idmap_pair(name, *pair));
	if (*latest)
		store_set(&stores[DURATION], *latest - 1, MAX(time_ns - store_get(&stores[START], *latest - 1), 0));
	*latest = builder->build->row_count + 1;
	add_row(builder->build,
	        (int64_t[STORE_COUNT]){
	                [TIME] = time_ns,
	                [NAME] = name,
	                [VALUE] = isfinite(counter_real(event)) ? real_to_raw(counter_real(event)) : MISSING,
	                [UNIT] = unit,
	                [CPU] = cpu,
	                [PROCESS] = process,
	                [START] = time_ns,
	                [DURATION] = within_life(model, process, INT64_MAX) - time_ns,
	                [CHANGE] = MISSING,
	                [RATE] = MISSING,
	                [SIZE] = unit == builder->bytes ? event->value : MISSING,
	                [SPENT] = MISSING,
	        });
}

static int64_t rate_of(int64_t change, int64_t duration_ns)
{
	if (change == MISSING || !duration_ns)
		return MISSING;
	__int128_t rate = (__int128_t)change * NS_PER_S / duration_ns;
	return (int64_t)MIN(MAX(rate, -INT64_MAX), INT64_MAX);
}

static void add_total(void *context, const void *row)
{
	const struct tally_event *event = row;
	struct builder *builder = context;
	struct model *model = builder->model;
	uint32_t process = model_process_id(model, event->process), unit = model_string(model, event->unit);
	int64_t time_ns = within_life(model, process, event->time_ns);
	int64_t start_ns = within_life(model, process, model_time(model, event->time_ns) - MAX(event->interval_ns, 0));
	add_row(builder->build, (int64_t[STORE_COUNT]){
	                                [TIME] = time_ns,
	                                [NAME] = model_string(model, event->name),
	                                [VALUE] = event->value == MISSING ? MISSING : real_to_raw((double)event->value),
	                                [UNIT] = unit,
	                                [PROCESS] = process,
	                                [START] = start_ns,
	                                [DURATION] = time_ns - start_ns,
	                                [CHANGE] = event->change,
	                                [RATE] = rate_of(event->change, time_ns - start_ns),
	                                [RATE_UNIT] = unit,
	                                [SIZE] = unit == builder->bytes ? event->change : MISSING,
	                                [SPENT] = unit == builder->ns ? event->change : MISSING,
	                        });
}

// A level from before a range may hold in it, so all are read.
static bool build_counters(struct model *model, struct table_build *build, struct error *err)
{
	size_t most_rows = model->trace->row_counts[EVENT_counter] + model->trace->row_counts[EVENT_tally];
	build->wanted |= 1U << START;
	for (unsigned store = 0; store < STORE_COUNT; store++) {
		bool is_code = store == NAME || store == UNIT || store == RATE_UNIT || store == CPU || store == PROCESS;
		build_values(build, store, is_code ? STORE_CODES_32 : STORE_WIDE, most_rows);
	}
	struct builder builder = {model, build, model_intern(model, "bytes"), model_intern(model, "ns")};
	bool read = model_each(model, EVENT_counter, add_level, &builder, err) &&
	            model_each(model, EVENT_tally, add_total, &builder, err);
	idmap_cleanup(&builder.pairs);
	idmap_cleanup(&builder.latest);
	return read;
}

const struct table_decl counters_table = {
        .name = "counters",
        .title = "Counters",
        .about = "a reading of memory, power or a counter",
        .notes =
                "A reading is written only when it has changed. A level, such as `process.resident`, describes the time "
                "until the next reading of the same name, CPU and process, or until that process or the trace ends. "
                "A total, such as `process.cpu`, describes the time since it was last looked at. A range has the "
                "rows that describe any of it, and does not cut `change`.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"start_ns", .length = "duration_ns"},
        .view = {.listed = "time_ns, name, value, unit, process, pid, cpu, change",
                 .sort = "time_ns",
                 .group = "name, unit",
                 .measures = "count, min(value), max(value)"},
        TABLE_VIEWS(presets, graphs),
        .build = build_counters,
};

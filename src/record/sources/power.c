#include <bpf/libbpf.h>

#include "record/meters/energy.h"
#include "record/meters/readings.h"
#include "record/meters/slow_meters.h"
#include "record/probe/records/counters.h"

enum {
	MOST_IDLE_STATES = 10 // as in the kernel
};

static const struct quantity frequency = {"cpu.frequency", "Hz"}, requested = {"cpu.requested_frequency", "Hz"};

struct power_cpu {
	char *folder;
	struct short_text state_names[MOST_IDLE_STATES];
	bool has_frequency;
	struct gauge frequency, requested;
};

struct power {
	struct pace pace;
	VEC(struct power_cpu) cpus;
	const struct idle_stay *stays;
	struct energy energy;
	struct slow_meters *meters;
};

static bool configure(struct session *session, struct probe_config *config, struct error *err)
{
	(void)config, (void)err;
	bpf_map__set_max_entries(probes_map(session->probes, "power_stays"), session->probes->cpu_count);
	return true;
}

static bool read_frequency(const struct power_cpu *cpu, int64_t *hz_out)
{
	int64_t khz;
	bool is_known = sensor_number(cpu->folder, "/cpufreq/scaling_cur_freq", &khz) && khz > 0 && khz <= UINT32_MAX;
	*hz_out = is_known ? khz * 1000 : UNKNOWN_I64;
	return is_known;
}

static bool prepare(struct session *session, struct error *err)
{
	struct power *power = session->states[SOURCE_power] = mem_zalloc(sizeof(*power));
	for (unsigned number = 0; number < session->probes->cpu_count; number++) {
		struct power_cpu cpu = {mem_printf("/sys/devices/system/cpu/cpu%u", number)};
		for (int depth = 0; depth < MOST_IDLE_STATES; depth++) {
			SCOPED(mem) char *file = mem_printf("/cpuidle/state%d/name", depth);
			cpu.state_names[depth] = sensor_text(cpu.folder, file);
		}
		cpu.has_frequency = read_frequency(&cpu, &(int64_t){0});
		vec_push(&power->cpus, cpu);
	}
	energy_find(&power->energy);
	power->meters = slow_meters_start();
	power->stays = probes_map_array(session->probes, "power_stays");
	return power->stays || fail_os(err, "mapping the idle states");
}

static void begin_stay(struct session *session, unsigned cpu, uint32_t depth, int64_t entered_ns)
{
	const struct power *power = session->states[SOURCE_power];
	const char *name = depth < MOST_IDLE_STATES ? power->cpus.items[cpu].state_names[depth].text : "";
	struct idle_event *stay = span_begin(&session->spans, EVENT_idle, cpu, sizeof(*stay),
	                                     MIN(MAX(entered_ns - session->origin_ns, 0), session->now_ns));
	stay->cpu = (int32_t)cpu;
	stay->depth = (int32_t)depth;
	// Without a driver, the kernel has one way to be idle and no name for it.
	stay->state = session_word(session, name[0] ? name : "idle");
}

static void on_idle(struct session *session, const struct ring_entry *entry)
{
	const struct idle_record *record = (const void *)entry->record;
	begin_stay(session, entry->cpu, record->head.detail,
	           (int64_t)(record->entered_ns ? record->entered_ns : record->head.time_ns));
	if (record->entered_ns)
		span_end(&session->spans, EVENT_idle, entry->cpu, session->now_ns, session->writer);
}

static void on_frequency(struct session *session, const struct ring_entry *entry)
{
	const struct frequency_record *record = (const void *)entry->record;
	struct power *power = session->states[SOURCE_power];
	if (record->head.detail < power->cpus.count)
		gauge_set(session, &power->cpus.items[record->head.detail].requested, requested,
		          (int64_t)record->khz * 1000, (int)record->head.detail, 0);
}

static void take_readings(struct session *session)
{
	struct power *power = session->states[SOURCE_power];
	slow_meters_write(power->meters, session, false);
	if (!pace_begin(&power->pace, session))
		return;
	energy_write(&power->energy, session);
	for (size_t number = 0; number < power->cpus.count; number++) {
		struct power_cpu *cpu = &power->cpus.items[number];
		int64_t hz;
		if (!cpu->has_frequency)
			continue;
		read_frequency(cpu, &hz);
		gauge_set(session, &cpu->frequency, frequency, hz, (int)number, 0);
	}
	pace_end(&power->pace, session);
}

static bool start(struct session *session, struct error *err)
{
	(void)err;
	const struct power *power = session->states[SOURCE_power];
	// A CPU may sleep through the whole recording.
	for (unsigned cpu = 0; cpu < power->cpus.count; cpu++) {
		int64_t entered_ns = (int64_t)__atomic_load_n(&power->stays[cpu].entered_ns, __ATOMIC_ACQUIRE);
		if (entered_ns && entered_ns <= session->origin_ns)
			begin_stay(session, cpu, power->stays[cpu].state, entered_ns);
	}
	take_readings(session);
	return true;
}

static void forget(struct session *session)
{
	struct power *power = session->states[SOURCE_power];
	slow_meters_write(power->meters, session, true);
	for (size_t number = 0; number < power->cpus.count; number++) {
		gauge_repeat(session, &power->cpus.items[number].frequency, frequency, (int)number, 0);
		gauge_repeat(session, &power->cpus.items[number].requested, requested, (int)number, 0);
	}
}

static void stop(struct session *session)
{
	struct power *power = session->states[SOURCE_power];
	energy_write(&power->energy, session);
}

static void free_power(void *state)
{
	struct power *power = state;
	slow_meters_free(power->meters);
	energy_cleanup(&power->energy);
	VEC_FOR(cpu, &power->cpus)
		free(cpu->folder);
	vec_free(&power->cpus);
	free(power);
}

const struct source power_source = {
        .name = "power",
        .about = "Each CPU's idle states; its frequency, and energy, batteries and temperatures, where there are any",
        .tracepoints = "cpu_idle",
        .lost_bit = LOST_POWER,
        .handlers = {[RECORD_IDLE] = on_idle, [RECORD_FREQUENCY] = on_frequency},
        .configure = configure,
        .prepare = prepare,
        .start = start,
        .poll = take_readings,
        .forget = forget,
        .stop = stop,
        .free = free_power,
};

#include "record/meters/slow_meters.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

#include "base/clock.h"
#include "record/meters/readings.h"
#include "record/meters/thermal.h"

typedef bool meter_reader(const struct sensor *sensor, int64_t *value_out);

struct meter {
	meter_reader *read;
	const char *unit;
	int64_t latest; // UNKNOWN_I64 without a reading. Both threads use it.
	struct gauge gauge;
};

struct slow_meters {
	struct sensors sensors;
	VEC(struct meter) meters; // one for each of those
	pthread_t thread;
	bool has_thread;
	sem_t stop;
};

static bool read_charge(const struct sensor *battery, int64_t *percent_out)
{
	return sensor_number(battery->path, "/capacity", percent_out);
}

// Positive while it discharges. Drivers disagree on the sign, and some give a current instead.
static bool read_drain(const struct sensor *battery, int64_t *microwatts_out)
{
	int64_t microamps, microvolts;
	if (!sensor_number(battery->path, "/power_now", microwatts_out)) {
		if (!sensor_number(battery->path, "/current_now", &microamps) ||
		    !sensor_number(battery->path, "/voltage_now", &microvolts))
			return false;
		*microwatts_out = (int64_t)(int32_t)microamps * (int32_t)microvolts / 1000000;
	}
	bool is_charging = !strcmp(sensor_text(battery->path, "/status").text, "Charging");
	*microwatts_out = llabs((int32_t)*microwatts_out) * (is_charging ? -1 : 1);
	return true;
}

static bool read_online(const struct sensor *supply, int64_t *online_out)
{
	return sensor_number(supply->path, "/online", online_out);
}

static void add_meter(struct slow_meters *meters, const char *kind, const char *name, const char *path,
                      meter_reader *read, const char *unit)
{
	sensors_add(&meters->sensors, path, "%s.%s", kind, name);
	vec_push(&meters->meters, (struct meter){read, unit});
}

static void find_meters(struct slow_meters *meters)
{
	SCOPED(paths) glob_t supplies = sensor_paths("/sys/class/power_supply/*");
	for (size_t i = 0; i < supplies.gl_pathc; i++) {
		const char *path = supplies.gl_pathv[i], *name = basename(path);
		// That of a mouse, say, whose name may hold its address.
		if (!strcmp(sensor_text(path, "/scope").text, "Device"))
			continue;
		if (!strcmp(sensor_text(path, "/type").text, "Battery")) {
			add_meter(meters, "battery.charge", name, path, read_charge, "percent");
			add_meter(meters, "battery.drain", name, path, read_drain, "uW");
		} else {
			add_meter(meters, "mains", name, path, read_online, "count");
		}
	}
	SCOPED(sensors) struct sensors thermometers = {0};
	thermal_find(&thermometers);
	VEC_FOR(thermometer, &thermometers)
		add_meter(meters, "temperature", thermometer->name, thermometer->path, thermal_read, "millicelsius");
}

static void read_meters(struct slow_meters *meters)
{
	for (size_t i = 0; i < meters->meters.count; i++) {
		struct meter *meter = &meters->meters.items[i];
		int64_t value;
		bool is_known = meter->read(&meters->sensors.items[i], &value);
		__atomic_store_n(&meter->latest, is_known ? value : UNKNOWN_I64, __ATOMIC_RELAXED);
	}
}

static void *keep_reading(void *context)
{
	struct slow_meters *meters = context;
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	for (;;) {
		struct timespec until = deadline_after(NS_PER_S);
		if (!sem_clockwait(&meters->stop, CLOCK_MONOTONIC, &until))
			return NULL;
		read_meters(meters);
	}
}

struct slow_meters *slow_meters_start(void)
{
	struct slow_meters *meters = mem_zalloc(sizeof(*meters));
	find_meters(meters);
	read_meters(meters);
	sem_init(&meters->stop, 0, 0);
	meters->has_thread = meters->meters.count && !pthread_create(&meters->thread, NULL, keep_reading, meters);
	return meters;
}

void slow_meters_write(struct slow_meters *meters, struct session *session, bool all)
{
	for (size_t i = 0; i < meters->meters.count; i++) {
		struct meter *meter = &meters->meters.items[i];
		int64_t value = __atomic_load_n(&meter->latest, __ATOMIC_RELAXED);
		meter->gauge.is_set &= !all;
		// A meter that falls silent gets an unknown reading, so that its last one does not seem to hold.
		if (value != UNKNOWN_I64 || meter->gauge.is_set)
			gauge_set(session, &meter->gauge, (struct quantity){meters->sensors.items[i].name, meter->unit},
			          value, -1, 0);
	}
}

void slow_meters_free(struct slow_meters *meters)
{
	sem_post(&meters->stop);
	if (meters->has_thread)
		pthread_join(meters->thread, NULL);
	sem_destroy(&meters->stop);
	sensors_cleanup(&meters->sensors);
	vec_free(&meters->meters);
	free(meters);
}

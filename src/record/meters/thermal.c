#include "record/meters/thermal.h"

#include "base/scope.h"

static void find_zones(struct sensors *thermometers, struct sensors *mirrors)
{
	SCOPED(paths) glob_t zones = sensor_paths("/sys/class/thermal/thermal_zone*");
	for (size_t i = 0; i < zones.gl_pathc; i++) {
		struct short_text type = sensor_text(zones.gl_pathv[i], "/type");
		SCOPED(mem) char *path = mem_printf("%s/temp", zones.gl_pathv[i]);
		sensors_add(thermometers, path, "%s", type.text[0] ? type.text : basename(zones.gl_pathv[i]));
		// A zone shows again as a monitor, under this name.
		for (char *dash; (dash = strchr(type.text, '-'));)
			*dash = '_';
		sensors_add(mirrors, path, "%s", type.text);
	}
}

static void add_monitor(struct sensors *thermometers, const char *folder, const char *chip)
{
	SCOPED(paths) glob_t inputs = sensor_paths("%s/temp*_input", folder);
	for (size_t i = 0; i < inputs.gl_pathc; i++) {
		const char *path = inputs.gl_pathv[i];
		SCOPED(mem) char *stem = mem_printf("%.*s", (int)(strrchr(path, '_') - path), path);
		struct short_text label = sensor_text(stem, "_label");
		sensors_add(thermometers, path, "%s.%s", chip, label.text[0] ? label.text : basename(stem));
	}
}

void thermal_find(struct sensors *thermometers)
{
	SCOPED(sensors) struct sensors mirrors = {0};
	find_zones(thermometers, &mirrors);
	SCOPED(paths) glob_t monitors = sensor_paths("/sys/class/hwmon/hwmon*");
	for (size_t i = 0; i < monitors.gl_pathc; i++) {
		struct short_text chip = sensor_text(monitors.gl_pathv[i], "/name");
		// Asking a hard disk keeps it from spinning down.
		if (!sensors_have(&mirrors, chip.text) && strcmp(chip.text, "drivetemp") != 0)
			add_monitor(thermometers, monitors.gl_pathv[i], chip.text);
	}
}

bool thermal_read(const struct sensor *thermometer, int64_t *millicelsius_out)
{
	// Drivers say "no reading" with absolute zero or below.
	return sensor_number(thermometer->path, "", millicelsius_out) && *millicelsius_out > -273000;
}

const struct sensor *thermal_hottest(const struct sensors *thermometers, int64_t *millicelsius_out)
{
	const struct sensor *hottest = NULL;
	VEC_FOR(thermometer, thermometers) {
		int64_t millicelsius;
		if (thermal_read(thermometer, &millicelsius) && (!hottest || millicelsius > *millicelsius_out)) {
			hottest = thermometer;
			*millicelsius_out = millicelsius;
		}
	}
	return hottest;
}

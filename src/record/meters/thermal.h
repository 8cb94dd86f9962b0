// The machine's thermometers: thermal zones and hardware monitors. Any thread may call. A reading can take tens of
// milliseconds, since it may ask the firmware or a device.
#pragma once

#include "record/meters/sensors.h"

// Appends them, with names such as "x86_pkg_temp" and "coretemp.Core 0".
void thermal_find(struct sensors *thermometers);

// False if it gives no reading now.
bool thermal_read(const struct sensor *thermometer, int64_t *millicelsius_out);

// NULL if none gives a reading.
const struct sensor *thermal_hottest(const struct sensors *thermometers, int64_t *millicelsius_out);

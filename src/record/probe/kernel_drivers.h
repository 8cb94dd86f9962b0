// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Modules and devices. A kernel without modules or power management lacks these members, and their tracepoints too.
#pragma once

#include "record/probe/kernel.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

enum module_state___drivers {
	DRIVERS_MODULE_LIVE
};

struct module___drivers {
	enum module_state___drivers state;
	char name[56];
};

struct kobject___drivers {
	const char *name;
};

struct device_driver___drivers {
	const char *name;
};

enum rpm_status___drivers {
	DRIVERS_RPM_ACTIVE = 0,
	DRIVERS_RPM_SUSPENDED = 2
};

struct dev_pm_info___drivers {
	enum rpm_status___drivers runtime_status;
	int runtime_error;
};

struct device___drivers {
	struct kobject___drivers kobj;
	struct device_driver___drivers *driver;
	struct dev_pm_info___drivers power;
};

#pragma clang attribute pop

enum {
	DRIVERS_RPM_ASYNC = 1
};

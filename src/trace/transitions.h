// The words by which a trace tells of a boot, a shutdown or a sleep, for those who write them and those who read them.
#pragma once

// Generic events of this provider are a PHASE_EVENT, or a unit's "start" or "stop". The subject names it.
#define BOOT_PROVIDER "boot"
#define PHASE_EVENT "phase"
#define IDLE_PHASE "idle"
#define SETTLING_PHASE "settling"
#define ASLEEP_PHASE "asleep"

#define DRIVERS_PROVIDER "drivers"
#define SLEEP_STEP_EVENT "sleep_step"
#define LAST_SLEEP_STEP "thaw_processes"

// Of the `lost` event that lasts while the machine sleeps.
#define SLEEP_REASON "the machine was suspended"

#define FACT_TRANSITION "transition" // boot, shutdown, suspend or hibernate
#define FACT_FIRMWARE "firmware_ns"
#define FACT_LOADER "loader_ns"
#define FACT_RECORDING_FROM "recording_from_ns" // before that, a boot has only what the kernel and systemd noted
#define FACT_INITCALLS "initcalls"              // all, some or none: of those before the recording

// What was armed, and how far it has come. It is a series of steps, each of which leaves one trace.
#pragma once

#include <limits.h>

#include "base/buffer.h"
#include "control/options.h"
#include "control/protocol.h"

enum boot_scenario {
	BOOT_SCENARIO_BOOT,
	BOOT_SCENARIO_SHUTDOWN,
	BOOT_SCENARIO_SUSPEND,
	BOOT_SCENARIO_HIBERNATE,
	BOOT_SCENARIO_CYCLE, // a shutdown, and the boot after it; the others are steps too
	BOOT_SCENARIO_COUNT
};

extern const char *const boot_scenario_names[BOOT_SCENARIO_COUNT];

#define BOOT_MOST_RUNS 100
#define BOOT_LONGEST_NS (INT64_C(7) * 24 * 3600 * 1000 * 1000 * 1000)

struct boot_plan {
	enum boot_scenario scenario;
	int64_t runs;
	int64_t taken;  // steps that have begun
	bool under_way; // the last of those has not ended
	bool confirmed; // the user has agreed to every reboot or sleep

	bool initcalls;     // the boot loader may be told to have the kernel time them
	bool until_stopped; // a boot's trace does not end when the machine is idle
	int64_t idle_ns;    // how long the machine must be idle
	int64_t after_ns;   // the least to record after start-up or waking
	int64_t limit_ns;   // the most to wait for all that
	int64_t wake_ns;

	// A trace is FOLDER/<prefix><step><tag>_<run>.<extension>.
	char folder[PATH_MAX], prefix[32], tag[160], extension[8];
	char log_name[32]; // of a copy of the log in the folder, or ""
	char note[1024];
	int64_t uid, gid;

	char sources[8192], stacks[512];
	int64_t sample_hz, buffer_bytes, size_bytes; // or 0
};

struct boot_plan boot_plan_default(void);

// The plan keeps what the options ask for, since a profile's file may be out of reach at boot.
bool boot_plan_take_options(struct boot_plan *plan, const struct record_options *options, struct error *err);
bool boot_plan_make_options(const struct boot_plan *plan, struct record_options *options, struct error *err);

bool boot_plan_check(const struct boot_plan *plan, struct error *err);

void boot_plan_format(const struct boot_plan *plan, struct buffer *out);
// It changes the text.
bool boot_plan_parse(char *text, struct boot_plan *plan_out, struct error *err);

int64_t boot_plan_step_count(const struct boot_plan *plan);

// Steps count from 0, and runs from 1.
int64_t boot_plan_run(const struct boot_plan *plan, int64_t step);
enum boot_scenario boot_plan_step(const struct boot_plan *plan, int64_t step);

// The caller frees it.
char *boot_plan_file_name(const struct boot_plan *plan, int64_t step);

static inline bool boot_scenario_sleeps(enum boot_scenario scenario)
{
	return scenario == BOOT_SCENARIO_SUSPEND || scenario == BOOT_SCENARIO_HIBERNATE;
}

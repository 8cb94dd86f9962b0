// What arming leaves on a system, and taking it away again (docs/boot.md).
//
// The boot never depends on any of it: the unit is only wanted, waits for nothing, and has time limits. If it fails,
// another unit removes the link that makes it wanted, without our program.
#pragma once

#include "record/boot/plan.h"

#define BOOT_PROGRAM "/usr/libexec/wholetrace-boot"
#define BOOT_PLAN_FILE "/etc/wholetrace/boot.plan"
#define BOOT_STATE_FOLDER "/var/lib/wholetrace-boot"
#define BOOT_RUNTIME_NAME "wholetrace-boot"
#define BOOT_RUNTIME_FOLDER "/run/" BOOT_RUNTIME_NAME
#define BOOT_EARLY_UNIT "wholetrace-boot.service"
#define BOOT_LATE_UNIT "wholetrace-down.service" // transient

// All but the link and the boot loader's entries. After a failure, call arming_remove.
bool arming_install(const struct boot_plan *plan, struct error *err);

// Has every boot start the early unit.
bool arming_set_link(struct error *err);
bool arming_has_link(void);

bool arming_read_plan(struct boot_plan *plan_out, struct error *err);
bool arming_write_plan(const struct boot_plan *plan, struct error *err);

// Whether any change is in place.
bool arming_is_present(void);

// Undoes all that it can, also after a failure.
bool arming_remove(struct error *err);

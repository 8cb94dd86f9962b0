// The system's files that arming changes. A path is one of the running system, or of the tree that
// WHOLETRACE_BOOT_ROOT names. Each change is on the disk when its function returns, and is never half made.
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

#define BOOT_ROOT_VARIABLE "WHOLETRACE_BOOT_ROOT"

// False for another tree, in which nothing is started, recorded or rebooted.
bool boot_root_is_live(void);

// Where a path of that system is here. The caller frees it.
char *boot_path(const char *path);

bool boot_file_exists(const char *path);
bool boot_file_read(const char *path, struct buffer *out, struct error *err);

// Makes its folder too. A file that is there keeps its mode and owner.
bool boot_file_write(const char *path, const struct buffer *contents, mode_t mode, struct error *err);
bool boot_file_link(const char *path, const char *target, struct error *err);

// One that is not there is no failure.
bool boot_file_remove(const char *path, struct error *err);

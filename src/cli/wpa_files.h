// Reads a .wpaProfile for a command, with the files that it refers to.
#pragma once

#include "cli/analysis.h"
#include "report/wpa/profile.h"

// The stack tags and regions that the profile names are looked for beside it, by their last names, and added to the
// analysis. What is left out is in the profile's notes.
bool wpa_files_read(const char *path, struct wpa_profile *profile, struct analysis *analysis, struct error *err);

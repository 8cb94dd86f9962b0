// What the profiles of a .wprp file, and those that wpr has built in, record here.
#pragma once

#include "control/profile.h"
#include "control/windows/wprp_file.h"

enum wprp_detail {
	DETAIL_ANY, // verbose if there is such a variant
	DETAIL_VERBOSE,
	DETAIL_LIGHT
};

struct wprp_choice {
	const char *name; // a profile's Name or Id, or NULL for the file's default
	enum wprp_detail detail;
	bool to_file;
};

// A profile, with what only wpr has a use for. Starts zeroed, and needs its cleanup after a failure too.
struct wpr_loaded {
	struct profile profile;
	char *id; // such as "CPU.Verbose.Memory"
	struct profile_words heap_pids;
};

void wpr_loaded_cleanup(struct wpr_loaded *loaded);

// Of one of the file's `profiles`.
const char *wprp_profile_name(const struct xml_element *profile);

// Whether that is the first variant of its name that is meant for users.
bool wprp_profile_is_listed(const struct wprp_file *file, size_t index);

// A variant that the file lacks gives way to the nearest one that it has.
bool wprp_translate(struct wprp_file *file, struct wprp_choice choice, struct wpr_loaded *loaded, struct error *err);

// Cuts "FILE!NAME.light" down to FILE, and points into it.
struct wprp_choice wprp_split(char *typed);

// "[FILE!]NAME[.light|.verbose]" or "FILE", as wpr takes them: one of its built-in names or ours, or any profile's
// file.
bool wpr_load(const char *typed, bool to_file, struct wpr_loaded *loaded, struct error *err);

// The same as -p takes them, where the built-in names are ours. profile.c defines it.
bool profile_load_for(const char *typed, bool to_file, struct wpr_loaded *loaded, struct error *err);

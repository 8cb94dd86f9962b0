// Fetches files from the user's debuginfod servers, through libdebuginfod and its cache.
#pragma once

#include "symbols/names.h"

enum download_kind {
	DOWNLOAD_DEBUG_FILE,
	DOWNLOAD_BINARY
};

// Whether `search` allows downloads, and DEBUGINFOD_URLS names a server.
bool download_is_possible(const struct names_search *search);

// A descriptor of what a server offers for the build id, unchecked, or -1.
int download(const struct names_search *search, enum download_kind kind, const struct build_id *build_id,
             const char *module);

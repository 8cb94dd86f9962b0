// Finds the other files of a binary: its debug file, the file that dwz shares among debug files, or the binary itself.
//
// The names to try come from untrusted files, so only regular files are opened, and only those whose build id or
// checksum matches are passed on.
#pragma once

#include "symbols/elf_file.h"
#include "symbols/names.h"

struct debug_search {
	const struct names_search *options; // with its index
	const char *module;
	int root_fd; // tried before our own root, or -1
	struct build_id build_id;
	// Takes over a matching file. `path` is NULL for a download. Returns true to end the search.
	bool (*on_match)(void *context, struct elf_file *file, const char *path);
	void *context;
	// The binary is root's, so its names serve every user. Any of them can make up a root, or the binary's
	// path, but no file of root's or ours there.
	bool is_shared;
};

// Each returns true if on_match ended the search.

// One path that a traced process, or a trace, named.
bool debug_search_path(const struct debug_search *search, const char *path);

// The user's paths, then the build-id folders.
bool debug_search_build_id(const struct debug_search *search);

// What the .gnu_debuglink of `binary`, which is at `path`, names.
bool debug_search_link(const struct debug_search *search, struct elf_file *binary, const char *path);

// Everywhere for what the .gnu_debugaltlink of `file` names, and by the build id in it. `path` may be NULL.
bool debug_search_shared(const struct debug_search *search, struct elf_file *file, const char *path);

// A downloaded file, or -1. Takes over `fd`.
bool debug_search_offer(const struct debug_search *search, int fd);

// Names the linked addresses of one ELF binary: functions from symbol tables, and lines and inlined calls from DWARF.
//
// Every file is untrusted. Each `struct names` belongs to one thread at a time.
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "symbols/image.h"
#include "trace/events.h"

// One level of a frame: the real function, or a call inlined in it.
struct location {
	const char *function; // demangled; "libfoo.so+0x1a20", the start of the function, if there is no symbol
	const char *file;     // NULL if unknown
	uint32_t line;        // 0 if unknown
};

struct frame_name {
	const struct location *locations; // the real function first
	uint32_t count;                   // at least 1
};

// The binary to name.
struct names_subject {
	const char *module;       // as stacks show it
	const char *path;         // as the process saw it, or NULL
	struct build_id build_id; // a file with another id is refused
	struct image *image;      // with its tables loaded; borrowed. NULL if the binary is to be searched for too
	int root_fd;              // the process's root folder, searched before ours; borrowed, or -1
};

// A file that came in one archive with the trace.
struct enclosed_file {
	const char *name; // untrusted
	struct cursor bytes;
};

// Where else to look. The usual places (beside the binary, /usr/lib/debug) are always tried.
struct names_search {
	const char *const *paths; // from --symbols: folders, searched in depth, and single files
	size_t path_count;
	bool debuginfod; // ask the servers in DEBUGINFOD_URLS, if there are any; never set by the recorder
	void (*on_download)(const char *module); // may be NULL
	const struct symbol_index *index;        // of `paths`, so that many binaries share one walk; may be NULL

	// For Windows binaries. `paths` may also name symbol servers, and with `debuginfod` so may _NT_SYMBOL_PATH.
	void (*on_notice)(
	        const char *sentence);        // progress, and PDBs that cannot be used; any thread calls; may be NULL
	bool offline;                         // symbol servers are not asked, but their caches are read
	const struct enclosed_file *enclosed; // for importers
	size_t enclosed_count;
};

struct names;

// Cheap enough to do while recording: the binary's own symbol tables, and nothing else.
struct names *names_open(const struct names_subject *subject);

// Adds separate debug files, MiniDebugInfo and DWARF, for all later lookups.
void names_deepen(struct names *names, const struct names_search *search);

// Adds only the symbol tables of those, if the binary is stripped, which is much quicker.
void names_find_symbols(struct names *names);

enum name_detail names_detail(const struct names *names);

// Fills `names_out[i]` for `addresses[i]`, which are in any order. The results live in `arena`.
void names_lookup(struct names *names, const uint64_t *addresses, size_t count, struct arena *arena,
                  struct frame_name *names_out);

void names_free(struct names *names);
DEFINE_CLEANUP(names, names_free)

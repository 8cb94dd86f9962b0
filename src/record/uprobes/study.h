// Looks in one file for what the sources function, usdt and variable were asked for. It reads untrusted files, so while
// recording it runs as a job, and shares only the wishes.
#pragma once

#include "record/uprobes/program_files.h"
#include "record/uprobes/uprobes.h"
#include "record/uprobes/wish.h"
#include "symbols/names.h"

// A file that is rewritten becomes another.
struct file_identity {
	uint64_t device, inode, size_bytes, modified_ns;
};

// Of `path` or, if that is empty, of `fd`. It asks no file server.
bool file_identity_read(int fd, const char *path, struct file_identity *identity_out);

static inline bool file_identity_equal(const struct file_identity *left, const struct file_identity *right)
{
	return !memcmp(left, right, sizeof(*left));
}

struct listed_wish {
	struct wish wish;
	struct file_identity identity; // of a FILE that is a path, if that could be opened
	bool is_required;              // it was typed, and not in a profile
};

struct wishes {
	struct listed_wish *items;
	size_t count, capacity;
};

void wishes_cleanup(struct wishes *wishes);

// Opens the files that the wishes name by path, and takes their identities.
bool wishes_open_files(struct wishes *wishes, struct program_files *files, struct error *err);

// Whether any may be about a module. It suits `program_files.wants`.
bool wishes_fit_module(const void *wishes, const char *module);

// What a file has for one wish.
struct verdict {
	bool applies, is_met;
	char *problem; // why something that it asks for cannot be had, or NULL
};

struct study {
	const struct wishes *wishes;
	struct program_file file;
	bool is_the_subject; // it counts as a program, even if it is a library
	bool distrusts_root; // what is found there could harm other users' processes

	const char *module;
	struct image *image;
	struct names *names;
	struct verdict *verdicts; // one for each wish
};

// False if it is no ELF file, or no wish applies to it.
bool study_open(struct study *study);

// Gives the wishes that apply, one after another. Start with NULL.
const struct wish *study_next(const struct study *study, const struct wish *after);

void study_note_met(struct study *study, const struct wish *wish);
void study_note_problem(struct study *study, const struct wish *wish, const char *format, ...) PRINTF_LIKE(3);

// Lets go of what was read, and keeps the file and the verdicts.
void study_close(struct study *study);
void study_cleanup(struct study *study);

// Something that a file has, for a listing or a suggestion.
struct offers {
	VEC(struct offer { const char *name, *module, *detail; }) all;
	struct arena arena;
};

void offers_add(struct offers *offers, const struct study *study, const char *name, const char *detail);
void offers_cleanup(struct offers *offers);

// The start of a source's plan for one file. The sites of the cookies count from 0.
struct plan {
	VEC(struct uprobe) uprobes;
	uint32_t first_site; // among those of all files
};

struct session;
struct process;

// How one of the sources deals with files. The first two may run on any thread.
struct target_kind {
	enum source_id id;
	const char *noun;
	void (*list)(struct study *study, const struct wish *wish, struct offers *offers);
	struct plan *(*plan)(struct study *study); // NULL if there is nothing to record
	void (*free_plan)(struct plan *plan);

	// For a source of uprobes: its program, how many sites it has room for, and what it does when a plan has got
	// its.
	const char *program;
	uint32_t most_sites;
	void (*adopt)(struct session *session, const struct plan *plan);

	// If it is set, it says whether a process gets a plan's uprobes. The process is NULL before it has mapped the
	// file.
	bool (*wants)(struct session *session, const struct plan *plan, const struct process *process);
	// For a source that takes no names from the user: what to look for, written as for `function`.
	const char *fixed_wish;
	uint32_t gap_bit; // what it affects that probes were missing, if not the source's lost_bit

	// If they are set: a program has mapped the file, and no longer has it.
	void *(*bind)(struct session *session, const struct plan *plan, const struct process *process, uint64_t bias);
	void (*unbind)(struct session *session, void *binding);
};

extern const struct target_kind function_kind, usdt_kind, variable_kind;

// What a word matches in the files, and in those that it names itself.
bool offers_list(const char *word, struct program_files *files, struct offers *offers, struct error *err);

// The files in which one of the sources function, usdt and variable has looked, each with its plan. One thread calls.
#pragma once

#include "record/session.h"
#include "record/uprobes/placements.h"

struct target_file {
	struct file_identity identity;
	const struct target_kind *kind;
	struct study study;
	struct mapped_link link; // what the job is to open, if it was given no descriptor
	struct job *job;
	struct plan *plan; // once it is ready; NULL if there is nothing to record
	bool is_ready;
	bool is_from_start; // it stays, whether it is used or not
	unsigned user_count;
	int64_t used_ns;
	struct placement *everywhere;
};

struct target_files {
	const struct target_kind *kind;
	bool is_machine_wide; // its probes are for every process
	bool is_full;         // a file has been passed over since the last target_files_tend
	struct wishes *wishes;
	struct verdict *verdicts; // of all files together
	VEC(struct target_file *) all;
	struct idmap by_identity; // an index plus 1
	const struct plan **by_site;
	struct placements placements;
};

// Whether the recording has a command or chosen processes.
bool targets_are_named(const struct session *session);

// Takes the wishes from the options.
bool target_files_configure(struct target_files *files, struct session *session, struct error *err);

// Studies the files of the command, of the chosen processes or of the machine. Fails, with a suggestion, for a wish
// that these should have met.
bool target_files_prepare(struct target_files *files, struct session *session, struct error *err);

// The file behind a mapping, whose study begins if it is new. NULL if no wish can be about it.
struct target_file *target_files_find(struct target_files *files, const struct session *session,
                                      const struct process *process, const struct mapping *mapping);

// Takes the studies that have ended, and drops the files that have long been unused.
void target_files_tend(struct target_files *files, struct session *session);

// Tells the user and the trace of wishes that were never met.
void target_files_stop(struct target_files *files, struct session *session);

void target_files_cleanup(struct target_files *files);

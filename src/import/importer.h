// A foreign format: a folder here that defines `NAME_importer`, and a name in the list of import.c.
//
// Nothing in a file is trusted. A size or count is checked against the bytes that are left before anything is
// allocated for it, and a file that is cut or damaged gives what is intact, with a warning.
#pragma once

#include "base/cursor.h"
#include "symbols/names.h"
#include "trace/stack_tree.h"

struct import_part {
	const char *path;
	struct cursor bytes;
};

struct import {
	struct cursor bytes; // the whole file
	const struct names_search *search;
	struct trace_writer *writer;
	struct stack_tree tree;
	struct strings warnings;
	const struct import_part *parts; // if several files were given, all of them
	size_t part_count;
	bool is_cut; // set by an importer that could not read to the end: that becomes a row of `lost`
};

struct importer {
	const char *name; // for the fact `format`
	// Sees the first megabyte at most. The list has the formats with the surest signs first.
	bool (*recognises)(struct cursor head);
	// Writes each type of event in time order, with times from 0. Fails only if nothing useful can be read.
	bool (*read)(struct import *import, struct error *err);
	bool has_parts; // one recording may be several files, which must be read together
};

// Tells the user, once for each text and every time that the trace is opened.
void import_warn(struct import *import, const char *format, ...) PRINTF_LIKE(2);

// Reads one format's bytes into a trace's file, without asking whether they are of that format.
bool import_run(const struct importer *importer, struct cursor bytes, const struct names_search *search, int fd,
                struct error *err);

// What the commands that read a trace share: their common options, opening the trace, and where the output goes.
#pragma once

#include <getopt.h>

#include "cli/command.h"
#include "control/outfile.h"
#include "model/model.h"
#include "query/regions.h"
#include "query/stack_tags.h"
#include "report/output.h"

#define REGIONS_HELP \
	"  --region TEXT      fill the table regions: 'NAME=START..STOP [by KEYS] [as FIELD]'\n" \
	"  --regions FILE     the same from a file of such lines, or WPA's XML; may be repeated\n"

#define STACK_TAGS_HELP "  --stacktags FILE   WPA's stack tags, for the column stack_tag; may be repeated\n"

#define ANALYSIS_HELP \
	"  --range FROM..TO   only this stretch, such as 1.5s..2s, ..2s or 1.5s..\n" \
	"  --format FORMAT    text, csv, json or xml; all but text are exact and whole\n" \
	"  --symbols PATH     more symbols: a folder, a file, or srv*CACHE*URL; may be repeated\n" REGIONS_HELP \
	        STACK_TAGS_HELP "  -o, --output FILE  write to a file; .csv, .json and .xml choose the format\n"

enum {
	ANALYSIS_MOST_OPTIONS = 24
};

struct analysis {
	const char *path, *argument;                // the trace, and what follows it or NULL
	const char *options[ANALYSIS_MOST_OPTIONS]; // the command's own: "" for one without a value, NULL if not given
	const char *last_argument;                  // a third, or NULL
	const char *range_text, *output_path;
	struct cursor bytes; // if set, the trace as the command has mapped it
	struct range range;
	VEC(const char *) symbol_paths;
	bool offline; // symbol servers are not asked
	struct regions regions;
	bool has_regions;
	VEC(const char *) stack_tag_paths; // that have yet to be read
	struct stack_tags stack_tags;
	bool wants_stack_tags;     // analysis_open adds their columns
	const char *tagged_tables; // if not NULL, only to the tables that this text names
	struct model *model;
	struct output out;
	struct outfile file; // behind `out`, while `output_path` is open
	bool to_terminal, has_format;
};

struct analysis_command {
	const struct option *options; // a name and has_arg for each of its own, then a zeroed one; or NULL
	const char *argument;         // what must follow the file, such as "a table"; NULL if that is optional
	// Checks what was typed, calls analysis_open, and writes to `analysis->out`.
	bool (*run)(struct analysis *analysis, struct error *err);
	const char *default_path; // or NULL, if the file must be named
	bool takes_three;         // arguments, of which the second may be a trace too
	bool has_own_formats;     // so the end of the output's name does not stand for --format
};

// Returns the exit status.
int analysis_main(const struct command *command, const struct analysis_command *details, int argc, char **argv);

// Opens the model and the output, and says what the trace lacks.
bool analysis_open(struct analysis *analysis, struct error *err);

// Reads the files of --stacktags, which analysis_open does otherwise.
bool analysis_read_stack_tags(struct analysis *analysis, struct error *err);

// Fails if `output_path` is the trace itself.
bool analysis_check_output(const struct analysis *analysis, struct error *err);

// For a command that reads its own arguments, or writes several files. The first opens `output_path`, if that is set.
// The second writes what is pending if the work was `done`, and returns whether all went well.
bool analysis_open_output(struct analysis *analysis, struct error *err);
bool analysis_close_output(struct analysis *analysis, bool done, struct error *err);
void analysis_cleanup(struct analysis *analysis);

// These two are also for commands that read no trace. The second sets the width and colour for standard output.
bool parse_format(const char *typed, enum format *format_out, struct error *err);
void measure_terminal(struct output *out, bool to_terminal);

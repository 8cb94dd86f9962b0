// The command line of `record` and `start`.
#pragma once

#include "control/options.h"

// The lines of help for the options that both take.
#define RECORD_OPTIONS_HELP \
	"  -p, --profile NAME    What to record (" DEFAULT_PROFILE "): a built-in profile, such as cpu or\n" \
	"                        cpu.light, or a file; repeatable; see 'wholetrace profiles'\n" \
	"  -e, --sources LIST    These sources alone or, with -p, too; see 'wholetrace sources'\n" \
	"      --stacks LIST     Which sources get stacks: all, none, or their names\n" \
	"  -F, --frequency HZ    CPU samples a second on each CPU (1000)\n" \
	"      --pid PID,...     Record only these processes and their descendants\n" \
	"      --max-size SIZE   Stop when the file is this large (4G), or before the disk is full\n" \
	"      --circular        At that size, drop the oldest events instead\n" \
	"      --rotate          At that size, go on in a new file instead\n" \
	"      --keep COUNT      Of the files that rotate, keep only the newest\n" \
	"      --buffer SIZE     The kernel's buffer for each CPU (16M; less beyond 16 CPUs)\n" \
	"  -q, --quiet           Say nothing unless something fails or is lost\n"

struct record_request {
	struct record_options options;
	const char *output, *shortcut, *folder; // or NULL
	char **arguments;                       // what follows the options, or NULL
	bool quiet, help;
};

// With `takes_command`, the options end at the first argument.
bool record_request_parse(int argc, char **argv, bool takes_command, struct record_request *request, struct error *err);

void record_request_cleanup(struct record_request *request);

// wholetrace merge: joins traces of one boot into one.
#include "cli/merge.h"

#include <getopt.h>
#include <signal.h>
#include <stdio.h>

#include "base/units.h"
#include "cli/arguments.h"
#include "control/outfile.h"
#include "import/import.h"
#include "trace/merge.h"

enum {
	MOST_INPUTS = 4096
};

struct inputs {
	struct merge_source *items;
	size_t count, capacity;
};

static void inputs_cleanup(struct inputs *inputs)
{
	VEC_FOR(input, inputs)
		trace_close((struct trace *)input->trace);
	vec_free(inputs);
}

static bool open_inputs(const char *const *paths, struct inputs *inputs, struct error *err)
{
	for (size_t count = 0; paths[count]; count++)
		if (count == MOST_INPUTS)
			return fail_usage(err, "at most %d traces can be merged at once", MOST_INPUTS);
	SCOPED(vec) VEC(const char *) parts = {0};
	struct trace *trace;
	for (; *paths; paths++) {
		if (import_is_part(*paths))
			vec_push(&parts, *paths);
		else if (import_open(*paths, NULL, &trace, err))
			vec_push(inputs, (struct merge_source){trace, *paths});
		else
			return false;
	}
	if (parts.count && !import_open_parts(parts.items, parts.count, &trace, err))
		return false;
	if (parts.count)
		vec_push(inputs, (struct merge_source){trace, *parts.items});
	return true;
}

static bool merge(const char *const *paths, const char *output_path, struct merge_result *result, struct error *err)
{
	SCOPED(inputs) struct inputs inputs = {0};
	SCOPED(outfile) struct outfile output = {.fd = -1};
	struct invoker invoker;
	signal(SIGXFSZ, SIG_IGN);
	if (!invoker_find(&invoker, err) || !open_inputs(paths, &inputs, err) ||
	    !outfile_open_unnamed(output_path, &invoker, &output, err))
		return false;
	if (trace_merge(inputs.items, inputs.count, &(struct merge_options){0}, output.fd, result, err))
		return outfile_commit(&output, err);
	outfile_discard(&output);
	return false;
}

bool merge_traces(const char *const *paths, const char *output, bool quiet, struct error *err)
{
	struct merge_result result;
	if (!merge(paths, output, &result, err))
		return false;
	if (!quiet)
		fprintf(stderr, "Saved %s: %s events in %s, %s.\n", output, format_count((int64_t)result.events).text,
		        format_duration(result.duration_ns).text, format_size((int64_t)result.size_bytes).text);
	if (!quiet && (result.gaps || result.lost_events))
		say("some stretches lack events: 'wholetrace table %s lost' lists them", output);
	return true;
}

static int run(const struct command *command, int argc, char **argv)
{
	static const struct option options[] = {
	        {"output", required_argument, NULL, 'o'},
	        {"quiet", no_argument, NULL, 'q'},
	        {"help", no_argument, NULL, 'h'},
	        {0},
	};
	struct error err;
	const char *output = NULL;
	bool quiet = false;
	for (int key; (key = next_option(argc, argv, ":o:qh", options, &err)) != -1;) {
		if (key == '?')
			return say_error(&err);
		if (key == 'h')
			return show_help(command);
		output = key == 'o' ? optarg : output;
		quiet |= key == 'q';
	}
	bool merged = optind == argc ? fail_usage(&err, "name the traces to merge: merge IN... -o OUT")
	              : !output      ? fail_usage(&err, "name the merged trace with -o FILE")
	                             : check_output_option(output, &err) &&
	                                  merge_traces((const char *const *)argv + optind, output, quiet, &err);
	return merged ? EXIT_DONE : say_error(&err);
}

const struct command merge_command = {
        .name = "merge",
        .summary = "Join simultaneous, overlapping or consecutive traces into one",
        .help = "Usage: wholetrace merge IN... -o OUT\n\n"
                "The traces must be from one boot of one machine, and may come in any order. Each\n"
                "process and thread appears once, and so does an event that several of them saw.\n"
                "Time that none of them covers shows in the table 'lost'.\n\n"
                "  -o, --output FILE     Where to save the result; it may be one of the inputs\n"
                "  -q, --quiet           Say nothing unless something fails\n\n"
                "  wholetrace merge cpu.wtr disk.wtr -o both.wtr\n"
                "  wholetrace merge night*.wtr -o all.wtr\n",
        .run = run,
};

#include "cli/arguments.h"

#include <getopt.h>

bool parse_no_options(const struct command *command, int argc, char **argv, int *status_out)
{
	static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
	struct error err;
	int key = next_option(argc, argv, "+:h", options, &err);
	if (key != -1)
		*status_out = key == 'h' ? show_help(command) : say_error(&err);
	return key == -1;
}

bool parse_lone_argument(int argc, char **argv, const char **argument_out, struct error *err)
{
	*argument_out = optind < argc ? argv[optind] : NULL;
	return optind + 1 >= argc || fail_usage(err, "'%.100s' is one argument too many: see 'wholetrace %s --help'",
	                                        argv[optind + 1], argv[0]);
}

bool check_output_option(const char *path, struct error *err)
{
	return !path || (*path && strcmp(path, "-") != 0) ||
	       fail_usage(err, "-o needs a file: to write to a pipe, give -o /dev/stdout");
}

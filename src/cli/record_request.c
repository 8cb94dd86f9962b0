#include "cli/record_request.h"

#include <getopt.h>

#include "base/parse.h"
#include "cli/arguments.h"
#include "cli/compat/words.h"
#include "cli/habits.h"

enum {
	FLAG_ONLY = 256,
	FLAG_CIRCULAR,
	FLAG_ROTATE,
	FLAG_SHORTCUT,
	FLAG_FOLDER,
	FLAG_SETTING, // and one more for each, so that they can be told apart
};

static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"profile", required_argument, NULL, 'p'},
        {"sources", required_argument, NULL, 'e'},
        {"frequency", required_argument, NULL, 'F'},
        {"duration", required_argument, NULL, 'd'},
        {"stacks", required_argument, NULL, FLAG_SETTING},
        {"buffer", required_argument, NULL, FLAG_SETTING + 1},
        {"pid", required_argument, NULL, FLAG_SETTING + 2},
        {"ring", required_argument, NULL, FLAG_SETTING + 3},
        {"max-size", required_argument, NULL, FLAG_SETTING + 4},
        {"keep", required_argument, NULL, FLAG_SETTING + 5},
        {"circular", no_argument, NULL, FLAG_CIRCULAR},
        {"rotate", no_argument, NULL, FLAG_ROTATE},
        {"only", no_argument, NULL, FLAG_ONLY},
        {"shortcut", required_argument, NULL, FLAG_SHORTCUT},
        {"folder", required_argument, NULL, FLAG_FOLDER},
        {"quiet", no_argument, NULL, 'q'},
        {"help", no_argument, NULL, 'h'},
        {0},
};

static bool set_file_mode(struct record_options *record, enum file_mode mode, struct error *err)
{
	enum file_mode before = EXCHANGE(record->file_mode, mode);
	return before == FILE_STOP || before == mode ||
	       fail_usage(err, "--circular and --rotate each say what a full file does: give one of them");
}

// The long name of every other option is that of a setting.
static bool take_setting(struct record_options *record, int key, struct error *err)
{
	const struct option *option = options;
	while (option[1].name && option->val != key)
		option++;
	return record_options_set(record, option->name, optarg, err);
}

static bool take_option(struct record_request *request, int key, struct error *err)
{
	request->quiet |= key == 'q';
	request->help |= key == 'h';
	request->options.only_command |= key == FLAG_ONLY;
	switch (key) {
	case 'q':
	case 'h':
	case FLAG_ONLY:
		return true;
	case 'o':
		request->output = optarg;
		return true;
	case FLAG_SHORTCUT:
		request->shortcut = optarg;
		return true;
	case FLAG_FOLDER:
		request->folder = optarg;
		return true;
	case FLAG_CIRCULAR:
	case FLAG_ROTATE:
		return set_file_mode(&request->options, key == FLAG_ROTATE ? FILE_ROTATE : FILE_CIRCULAR, err);
	default:
		return take_setting(&request->options, key, err);
	}
}

bool record_request_parse(int argc, char **argv, bool takes_command, struct record_request *request, struct error *err)
{
	static const char short_options[] = "+:o:p:e:F:d:qh";
	for (int key; (key = next_option(argc, argv, &short_options[!takes_command], options, err)) != -1;) {
		if (key == '?') {
			habit_explain_option(HABIT_RECORDING_OPTION, argv, err);
			return false;
		}
		if (!take_option(request, key, err))
			return false;
	}
	VEC_FOR(profile, &request->options.profiles)
		if (!request->quiet)
			say_unsupported(profile);
	request->arguments = optind < argc ? argv + optind : NULL;
	return check_output_option(request->output, err);
}

void record_request_cleanup(struct record_request *request)
{
	record_options_cleanup(&request->options);
}

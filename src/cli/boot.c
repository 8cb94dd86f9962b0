// wholetrace boot: traces the next boot, shutdown, reboot or sleep.
#include "cli/boot.h"

#include <getopt.h>
#include <time.h>

#include "base/units.h"
#include "cli/arguments.h"
#include "record/boot/files.h"
#include "record/boot/series.h"
#include "report/report.h"

enum {
	FLAG_IDLE = 256,
	FLAG_AFTER,
	FLAG_WAKE_AFTER,
	FLAG_UNTIL_STOPPED,
	FLAG_NO_INITCALLS,
	FLAG_LATER,
	FLAG_SETTING, // and one more for each
};

static const struct option arm_options[] = {
        {"output", required_argument, NULL, 'o'},
        {"runs", required_argument, NULL, 'n'},
        {"message", required_argument, NULL, 'm'},
        {"duration", required_argument, NULL, 'd'},
        {"yes", no_argument, NULL, 'y'},
        {"later", no_argument, NULL, FLAG_LATER},
        {"idle", required_argument, NULL, FLAG_IDLE},
        {"after", required_argument, NULL, FLAG_AFTER},
        {"wake-after", required_argument, NULL, FLAG_WAKE_AFTER},
        {"until-stopped", no_argument, NULL, FLAG_UNTIL_STOPPED},
        {"no-initcalls", no_argument, NULL, FLAG_NO_INITCALLS},
        {"profile", required_argument, NULL, 'p'},
        {"sources", required_argument, NULL, 'e'},
        {"frequency", required_argument, NULL, 'F'},
        {"stacks", required_argument, NULL, FLAG_SETTING},
        {"buffer", required_argument, NULL, FLAG_SETTING + 1},
        {"max-size", required_argument, NULL, FLAG_SETTING + 2},
        {"help", no_argument, NULL, 'h'},
        {0},
};

struct arm_request {
	struct boot_plan plan;
	struct record_options options;
	bool yes, later;
};

static void arm_request_cleanup(struct arm_request *request)
{
	record_options_cleanup(&request->options);
}

static bool take_option(struct arm_request *request, int key, struct error *err)
{
	struct boot_plan *plan = &request->plan;
	const struct option *option = arm_options;
	while (option->val != key)
		option++;
	request->yes |= key == 'y';
	request->later |= key == FLAG_LATER;
	plan->until_stopped |= key == FLAG_UNTIL_STOPPED;
	plan->initcalls &= key != FLAG_NO_INITCALLS;
	int64_t *time_ns = key == 'd'               ? &plan->limit_ns
	                   : key == FLAG_IDLE       ? &plan->idle_ns
	                   : key == FLAG_AFTER      ? &plan->after_ns
	                   : key == FLAG_WAKE_AFTER ? &plan->wake_ns
	                                            : NULL;
	if (time_ns)
		return parse_duration(optarg, time_ns, err) || fail_while(err, "%s", option->name);
	char *end;
	switch (key) {
	case 'o':
		SET_TEXT(plan->folder, optarg);
		return true;
	case 'm':
		SET_TEXT(plan->note, optarg);
		return true;
	case 'n':
		plan->runs = strtoll(optarg, &end, 10);
		return !*end || fail_usage(err, "runs: '%.40s' is not a number", optarg);
	default:
		return !option->has_arg || record_options_set(&request->options, option->name, optarg, err);
	}
}

static bool take_scenario(int argc, char **argv, struct boot_plan *plan, struct error *err)
{
	const char *typed;
	unsigned index = BOOT_SCENARIO_BOOT;
	if (!parse_lone_argument(argc, argv, &typed, err) ||
	    (typed && !parse_choice("transition", typed, boot_scenario_names, BOOT_SCENARIO_COUNT, &index, err)))
		return false;
	plan->scenario = index;
	return true;
}

static int arm(const struct command *command, int argc, char **argv)
{
	SCOPED(arm_request) struct arm_request request = {boot_plan_default()};
	struct error err;
	for (int key; (key = next_option(argc, argv, ":o:n:m:d:yp:e:F:h", arm_options, &err)) != -1;) {
		if (key == 'h')
			return show_help(command);
		if (key == '?' || !take_option(&request, key, &err))
			return say_error(&err);
	}
	if (!take_scenario(argc, argv, &request.plan, &err) ||
	    (request.yes && request.later && !fail_usage(&err, "--yes and --later contradict each other")))
		return say_error(&err);
	struct tm parts;
	strftime(request.plan.prefix, sizeof(request.plan.prefix), "%Y-%m-%d_%H-%M-%S_",
	         localtime_r(&(time_t){time(NULL)}, &parts));
	return boot_begin(&request.plan, &request.options,
	                  request.yes     ? BOOT_AGREED
	                  : request.later ? BOOT_ARM_ONLY
	                                  : BOOT_ASK);
}

static bool check_no_arguments(int argc, char **argv, struct error *err)
{
	return optind == argc ||
	       fail_usage(err, "'boot %s' takes no argument, such as '%.100s'", argv[0], argv[optind]);
}

static int stop(const struct command *command, int argc, char **argv)
{
	static const struct option options[] = {{"output", required_argument, NULL, 'o'},
	                                        {"message", required_argument, NULL, 'm'},
	                                        {"help", no_argument, NULL, 'h'},
	                                        {0}};
	const char *path = NULL, *note = NULL;
	struct error err;
	for (int key; (key = next_option(argc, argv, ":o:m:h", options, &err)) != -1;) {
		if (key == '?' || key == 'h')
			return key == 'h' ? show_help(command) : say_error(&err);
		*(key == 'o' ? &path : &note) = optarg;
	}
	return check_no_arguments(argc, argv, &err) && check_output_option(path, &err) ? boot_end(path, note)
	                                                                               : say_error(&err);
}

static int run_plain(const struct command *command, int argc, char **argv, int (*job)(void))
{
	int status;
	struct error err;
	if (!parse_no_options(command, argc, argv, &status))
		return status;
	return check_no_arguments(argc, argv, &err) ? job() : say_error(&err);
}

// What the units run. systemd sets the variable.
static int serve(const char *which)
{
	struct error err;
	if (!getenv("NOTIFY_SOCKET") || !boot_root_is_live())
		fail_usage(&err, "'boot service' is for the units that 'boot arm' makes");
	else if (!strcmp(which, "early") ? series_run_early(&err) : series_run_late(&err))
		return EXIT_DONE;
	return say_error(&err);
}

static int run(const struct command *command, int argc, char **argv)
{
	enum {
		ARM,
		STATUS,
		STOP,
		DISARM
	};
	static const char *const verbs[] = {[ARM] = "arm", [STATUS] = "status", [STOP] = "stop", [DISARM] = "disarm"};
	if (argc < 2)
		return boot_show_status();
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
		return show_help(command);
	if (argc == 3 && !strcmp(argv[1], "service"))
		return serve(argv[2]);
	unsigned verb;
	struct error err;
	if (!parse_choice("subcommand", argv[1], verbs, COUNT_OF(verbs), &verb, &err))
		return say_error(&err);
	return verb == ARM    ? arm(command, argc - 1, argv + 1)
	       : verb == STOP ? stop(command, argc - 1, argv + 1)
	                      : run_plain(command, argc - 1, argv + 1, verb == STATUS ? boot_show_status : boot_cancel);
}

const struct command boot_command = {
        .name = "boot",
        .summary = "Trace the next boot, shutdown, reboot, or suspend and resume",
        .help = "Usage: sudo wholetrace boot arm [boot|shutdown|cycle|suspend|hibernate] [OPTIONS]\n"
                "       wholetrace boot status\n"
                "       sudo wholetrace boot stop [-o FILE] [-m NOTE]\n"
                "       sudo wholetrace boot disarm\n\n"
                "'arm' makes ready to trace the next boot, or what you name, until the machine is idle. A\n"
                "cycle is a shutdown and the boot after it. It asks before it reboots or suspends, and\n"
                "undoes its changes after the last run. 'stop' ends and saves a trace early; 'disarm'\n"
                "drops it.\n\n"
                "  -o, --output FOLDER   Where the traces go (here)\n"
                "  -n, --runs COUNT      How many times (1)\n"
                "  -y, --yes             Reboot or suspend now, and for each run, without asking\n"
                "      --later           Do not ask: you will reboot or suspend yourself\n"
                "      --idle TIME       How long the machine must be idle for a trace to end (10s)\n"
                "      --after TIME      Record at least this long after start-up or waking\n"
                "  -d, --duration TIME   End a trace after this long, idle or not (10m)\n"
                "      --until-stopped   Record a boot until 'boot stop'\n"
                "      --wake-after TIME  How long to stay suspended (30s)\n"
                "      --no-initcalls    Leave the boot loader alone, and do without the kernel's initcalls\n"
                "  -m, --message NOTE    A note to keep in each trace\n"
                "  -p, --profile NAME    What to record, as for 'record'; the source 'drivers' is always on\n"
                "  -e, --sources LIST    These sources alone or, with -p, too\n"
                "      --stacks LIST     Which sources get stacks: all, none, or their names\n"
                "  -F, --frequency HZ    CPU samples a second on each CPU\n"
                "      --max-size SIZE   End a trace when its file is this large\n"
                "      --buffer SIZE     The kernel's buffer for each CPU\n\n"
                "  sudo wholetrace boot arm -o ~/traces\n"
                "  sudo wholetrace boot arm cycle --runs 3 --yes\n"
                "  wholetrace report ~/traces/*_boot_1.wtr boot\n",
        .run = run,
};

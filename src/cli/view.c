#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#include "base/file.h"
#include "base/parse.h"
#include "base/spawn.h"
#include "cli/analysis.h"
#include "cli/view_helper.h"
#include "cli/wpa_files.h"
#include "server/http.h"

enum {
	PORT,
	NO_OPEN,
	EARLIER,
	SOURCE,
	PROFILE
};

static const struct option options[] = {
        [PORT] = {"port", required_argument},       [NO_OPEN] = {"no-open", no_argument},
        [EARLIER] = {"before", required_argument},  [SOURCE] = {"source", required_argument},
        [PROFILE] = {"profile", required_argument}, {0},
};

static bool parse_port(const char *typed, uint16_t *port_out, struct error *err)
{
	int64_t port;
	if (!parse_whole(typed, 0, UINT16_MAX, &port))
		return fail_usage(err, "--port takes a number up to %d, not '%.100s'", UINT16_MAX, typed);
	*port_out = port;
	return true;
}

static bool check_arguments(const struct analysis *analysis, struct error *err)
{
	if (analysis->argument)
		return fail_usage(err, "view takes one trace or folder: '%.100s' is one argument too many",
		                  analysis->argument);
	if (analysis->output_path || analysis->out.format != FORMAT_TEXT)
		return fail_usage(err, "view writes no file: -o and --format belong to report, table and sql");
	const char *folder = analysis->options[SOURCE];
	SCOPED(fd) int fd = open(folder ? folder : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	return fd >= 0 || fail_os(err, "--source %s", folder);
}

// A browser must not run as root, and without a display xdg-open would take over the terminal.
static bool open_browser(const char *url)
{
	if (!geteuid() || (!getenv("DISPLAY") && !getenv("WAYLAND_DISPLAY")))
		return false;
	return spawn_apart("xdg-open", (char *[]){"xdg-open", (char *)url, NULL}, -1, -1);
}

// Threads that start while these are blocked inherit that, which leaves the signals to the first one.
static sigset_t mask_stops(int how)
{
	sigset_t stops;
	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	pthread_sigmask(how, &stops, NULL);
	return stops;
}

static void await_stop(void)
{
	sigset_t stops = mask_stops(SIG_BLOCK);
	sigwait(&stops, &(int){0});
}

static bool publish(const struct analysis *analysis, struct site site, uint16_t port, struct http **http_out,
                    struct error *err)
{
	if (!http_start(site, port, http_out, err))
		return false;
	if (puts(http_url(*http_out)) < 0 || fflush(stdout))
		return fail_os(err, "writing the address");
	say("%s; Ctrl-C ends the %s",
	    !analysis->options[NO_OPEN] && open_browser(http_entrance_url(*http_out))
	            ? "opening it in your browser"
	            : "open that address in a browser",
	    site.viewer ? "viewer" : "page, and recordings go on");
	return true;
}

// Whoever types sudo may mean a trace that only root can read. Root maps it, and looks at none of it.
static bool map_trace(const char *path, struct mapped_file *file, struct error *err)
{
	SCOPED(fd) int fd = file_open_regular(AT_FDCWD, path);
	return fd < 0 || mapped_file_init(file, fd, err) || fail_while(err, "reading %s", path);
}

// The viewer applies the tags itself, once it has built the tables.
static bool read_wpa_files(struct analysis *analysis, struct wpa_profile *profile, struct error *err)
{
	const char *path = analysis->options[PROFILE];
	analysis->wants_stack_tags = false;
	if (!analysis_read_stack_tags(analysis, err) || (path && !wpa_files_read(path, profile, analysis, err)))
		return false;
	VEC_FOR(note, &profile->notes)
		say("%s", *note);
	return !path || profile->graphs.count || fail(err, "%s shows no table that we have", path);
}

static bool serve_trace(struct analysis *analysis, const struct invoker *invoker, uint16_t port, struct error *err)
{
	// It outlives the model, which is closed after this returns.
	static struct mapped_file file;
	if ((invoker->elevated && !map_trace(analysis->path, &file, err)) || !invoker_become(invoker, err))
		return false;
	analysis->bytes = file.bytes;
	if (!file.bytes.at && access(analysis->path, R_OK))
		return fail_os(err, "opening %s", analysis->path);
	SCOPED(wpa_profile) struct wpa_profile profile = {0};
	if (!read_wpa_files(analysis, &profile, err))
		return false;
	SCOPED(analysis) struct analysis earlier = {analysis->options[EARLIER]};
	SCOPED(viewer) struct viewer viewer, before;
	viewer_init(&viewer, analysis->path, analysis->options[SOURCE]);
	viewer_init(&before, earlier.path, NULL);
	VEC_FOR(path, &analysis->symbol_paths)
		vec_push(&earlier.symbol_paths, *path);
	if (earlier.path && !analysis_open(&earlier, err))
		return false;
	viewer.before = earlier.path ? &before : NULL;
	viewer.given_regions = &analysis->regions;
	viewer.given_profile = &profile;
	viewer.stack_tags = &analysis->stack_tags;
	SCOPED(http) struct http *http = NULL;
	mask_stops(SIG_BLOCK);
	if (!publish(analysis, (struct site){&viewer}, port, &http, err))
		return false;

	mask_stops(SIG_UNBLOCK); // while it loads, they just kill
	bool loaded = analysis_open(analysis, err);
	if (!loaded && err->usage)
		return false;
	loaded = loaded && (!earlier.path || viewer_load(&before, earlier.model, err)) &&
	         viewer_load(&viewer, analysis->model, err);
	mask_stops(SIG_BLOCK);
	viewer_settle(&viewer, loaded ? NULL : err);
	if (!loaded)
		say_error(err);
	await_stop();
	return loaded || fail(err, "the trace could not be shown");
}

static bool serve_folder(struct analysis *analysis, const struct invoker *invoker, uint16_t port, struct error *err)
{
	if (analysis->range_text)
		return fail_usage(err, "--range is a stretch of one trace: name its file");
	if (analysis->has_regions)
		return fail_usage(err, "regions belong to one trace: name its file");
	if (analysis->options[EARLIER])
		return fail_usage(err, "--before names what one trace is compared with: name that trace too");
	if (analysis->options[PROFILE] || analysis->stack_tag_paths.count)
		return fail_usage(err, "--profile and --stacktags are for one trace: name its file");
	SCOPED(mem) char *folder = realpath(analysis->path, NULL);
	if (!folder)
		return fail_os(err, "finding %s", analysis->path);
	mask_stops(SIG_BLOCK);
	SCOPED(helper) struct helper *helper = helper_create(folder);
	if ((!geteuid() && !helper_start(helper, NULL, err)) || !invoker_become(invoker, err))
		return false;
	SCOPED(fd) int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 && errno == EACCES && invoker->elevated)
		return fail(err, "the page runs as you, and you may not list %s: name one of its traces instead",
		            folder);
	if (fd < 0)
		return fail_os(err, "opening %s", folder);
	SCOPED(recorder_page) struct recorder_page page;
	recorder_page_init(&page, folder, fd, helper,
	                   (struct open_options){analysis->options[SOURCE], analysis->symbol_paths.items,
	                                         analysis->symbol_paths.count});
	SCOPED(http) struct http *http = NULL;
	if (!publish(analysis, (struct site){.recorder = &page}, port, &http, err))
		return false;
	await_stop();
	return true;
}

static bool serve(struct analysis *analysis, struct error *err)
{
	uint16_t port = 0;
	struct invoker invoker;
	if (!check_arguments(analysis, err) || !invoker_find(&invoker, err) ||
	    (analysis->options[PORT] && !parse_port(analysis->options[PORT], &port, err)))
		return false;
	struct stat status;
	bool is_folder = !stat(analysis->path, &status) && S_ISDIR(status.st_mode);
	return (is_folder ? serve_folder : serve_trace)(analysis, &invoker, port, err);
}

static int run(const struct command *command, int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], HELPER_OPTION))
		return view_helper_main(argv[2]);
	return analysis_main(command, &(struct analysis_command){options, NULL, serve, "."}, argc, argv);
}

const struct command view_command = {
        .name = "view",
        .summary = "Explore a trace in the browser, or record one from there",
        .help = "Usage: wholetrace view [FILE | FOLDER] [OPTIONS]\n\n"
                "Prints the viewer's address, and serves it to this machine until Ctrl-C.\n"
                "Without a file it opens the recorder page, which starts and saves recordings and lists\n"
                "the traces of the folder, or of the working one. Under sudo, both run as you.\n\n"
                "  --port N           listen on this port instead of a free one\n"
                "  --no-open          do not start a browser\n"
                "  --range FROM..TO   load only this stretch, such as 1.5s..2s\n"
                "  --symbols PATH     more symbols: a folder, a file, or srv*CACHE*URL; may be repeated\n" REGIONS_HELP
                        STACK_TAGS_HELP "  --profile FILE     open on the views of a .wpaProfile\n"
                "  --before FILE      an earlier trace to compare with, in the Compare tab\n"
                "  --source FOLDER    where the programs' source is, if they were built elsewhere\n\n"
                "Example, for a trace on another machine:\n"
                "  ssh -t -L 8080:127.0.0.1:8080 HOST wholetrace view trace.wtr --port 8080\n",
        .run = run,
};

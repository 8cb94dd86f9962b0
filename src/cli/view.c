#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>

#include "cli/analysis.h"
#include "server/http.h"

enum {
	PORT,
	NO_OPEN,
	SOURCE
};

static const struct option options[] = {
        [PORT] = {"port", required_argument},
        [NO_OPEN] = {"no-open", no_argument},
        [SOURCE] = {"source", required_argument},
        {0},
};

static bool parse_port(const char *typed, uint16_t *port_out, struct error *err)
{
	char *end;
	long port = strtol(typed, &end, 10);
	*port_out = port;
	return (end > typed && !end[strspn(end, " ")] && port == *port_out) ||
	       fail_usage(err, "--port takes a number up to %d, not '%.100s'", UINT16_MAX, typed);
}

static bool check_arguments(const struct analysis *analysis, struct error *err)
{
	if (analysis->argument)
		return fail_usage(err, "view takes one trace: '%.100s' is one argument too many", analysis->argument);
	if (analysis->output_path || analysis->out.format != FORMAT_TEXT)
		return fail_usage(err, "view writes no file: -o and --format belong to report, table and sql");
	const char *folder = analysis->options[SOURCE];
	SCOPED(fd) int fd = open(folder ? folder : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return fail_os(err, "--source %s", folder);
	return !access(analysis->path, R_OK) || fail_os(err, "opening %s", analysis->path);
}

// A browser must not run as root, and without a display xdg-open would take over the terminal.
static bool open_browser(const char *url)
{
	if (!geteuid() || (!getenv("DISPLAY") && !getenv("WAYLAND_DISPLAY")))
		return false;
	// In a session of its own, the browser outlives Ctrl-C.
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	sigset_t signals;
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
	int failure = posix_spawnp(NULL, "xdg-open", &actions, &attributes, (char *[]){"xdg-open", (char *)url, NULL},
	                           environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return !failure;
}

static bool serve(struct analysis *analysis, struct error *err)
{
	const char *const *typed = analysis->options;
	uint16_t port = 0;
	if (!check_arguments(analysis, err) || (typed[PORT] && !parse_port(typed[PORT], &port, err)))
		return false;
	SCOPED(viewer) struct viewer viewer;
	viewer_init(&viewer, analysis->path, typed[SOURCE]);

	// The server's threads inherit the mask, which leaves these signals to this one. While it loads, they just
	// kill.
	sigset_t stops, usual;
	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &stops, &usual);
	SCOPED(http) struct http *http = NULL;
	if (!http_start(&viewer, port, &http, err))
		return false;
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	if (puts(http_url(http)) < 0 || fflush(stdout))
		return fail_os(err, "writing the address");
	say("%s; Ctrl-C ends the viewer", !typed[NO_OPEN] && open_browser(http_entrance_url(http))
	                                          ? "opening it in your browser"
	                                          : "open that address in a browser");

	bool loaded = analysis_open(analysis, err);
	if (!loaded && err->usage)
		return false;
	loaded = loaded && viewer_load(&viewer, analysis->model, err);
	pthread_sigmask(SIG_BLOCK, &stops, NULL);
	viewer_settle(&viewer, loaded ? NULL : err);
	if (!loaded)
		say_error(err);
	sigwait(&stops, &(int){0});
	return loaded || fail(err, "the trace could not be shown");
}

static int run(const struct command *command, int argc, char **argv)
{
	return analysis_main(command, &(struct analysis_command){options, NULL, serve}, argc, argv);
}

const struct command view_command = {
        .name = "view",
        .summary = "Explore a trace in the browser, with graphs and pivot tables",
        .help = "Usage: wholetrace view FILE [OPTIONS]\n\n"
                "Prints the viewer's address, and serves it to this machine until Ctrl-C.\n\n"
                "  --port N          listen on this port instead of a free one\n"
                "  --no-open         do not start a browser\n"
                "  --range FROM..TO  load only this stretch, such as 1.5s..2s\n"
                "  --symbols PATH    a folder or file with more symbols; may be repeated\n"
                "  --source FOLDER   where the programs' source is, if they were built elsewhere\n\n"
                "Example, for a trace on another machine:\n"
                "  ssh -t -L 8080:127.0.0.1:8080 HOST wholetrace view trace.wtr --port 8080\n",
        .run = run,
};

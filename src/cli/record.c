// wholetrace record: records in the foreground, until its command or process ends, time is up, or Ctrl-C.
#include <getopt.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include "base/buffer.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/status_line.h"
#include "control/output.h"
#include "record/launch.h"
#include "record/recorder.h"

enum {
	EXIT_RECORDER_FAILED = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127
};

#define PROGRESS_EVERY_NS (250 * NS_PER_MS)

struct request {
	struct record_options options;
	const char *output;
	char **command; // NULL if there is none
	bool quiet, help;
};

struct recording {
	const struct request *request;
	struct launch launch;
	struct output output;
	struct recorder *recorder;
	int signal_fd, wake_fd; // the second is readable on a signal, or when a process of --pid ends
	size_t pids_alive;
	int interruptions;
};

// For those who type what perf takes.
static void explain_perf_option(const char *typed, struct error *err)
{
	static const char *const advice[][2] = {
	        {"-g", "stacks are recorded by default"},
	        {"--call-graph", "stacks are recorded by default, and need no frame pointers"},
	        {"-a", "the whole machine is recorded by default"},
	};
	for (size_t i = 0; i < COUNT_OF(advice); i++)
		if (!strncmp(typed, advice[i][0], strlen(advice[i][0])))
			fail_usage(err, "there is no option %s: %s", advice[i][0], advice[i][1]);
}

static bool parse(int argc, char **argv, struct request *request, struct error *err)
{
	static const struct option options[] = {
	        {"output", required_argument, NULL, 'o'},
	        {"sources", required_argument, NULL, 'e'},
	        {"profile", required_argument, NULL, 'p'},
	        {"frequency", required_argument, NULL, 'F'},
	        {"duration", required_argument, NULL, 'd'},
	        {"stacks", required_argument, NULL, 'S'},
	        {"buffer", required_argument, NULL, 'B'},
	        {"pid", required_argument, NULL, 'P'},
	        {"only", no_argument, NULL, 'O'},
	        {"quiet", no_argument, NULL, 'q'},
	        {"help", no_argument, NULL, 'h'},
	        {0},
	};
	for (int key; (key = next_option(argc, argv, "+:o:p:e:F:d:qh", options, err)) != -1;) {
		if (key == '?') {
			explain_perf_option(optopt ? (char[]){'-', (char)optopt, 0} : argv[optind - 1], err);
			return false;
		}
		const struct option *option = options;
		while (option->name && option->val != key)
			option++;
		if (key == 'o')
			request->output = optarg;
		else if (option->has_arg && !record_options_set(&request->options, option->name, optarg, err))
			return false;
		request->options.only_command |= key == 'O';
		request->quiet |= key == 'q';
		request->help |= key == 'h';
	}
	if (!strcmp(request->output, "-"))
		return fail_usage(err, "-o needs a file: to write to a pipe, give -o /dev/stdout");
	request->command = optind < argc ? argv + optind : NULL;
	if (request->options.only_command && !request->command && !request->help)
		return fail_usage(err, "--only records a command's processes, so it needs one: add -- COMMAND");
	return true;
}

// Signals arrive as reads, so that none can cut a trace short. A full disk or a closed pipe is an error, not a signal.
static bool watch_for_the_end(struct recording *recording, struct error *err)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN) // not under nohup
		sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	recording->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	recording->wake_fd = epoll_create1(EPOLL_CLOEXEC);
	if (epoll_ctl(recording->wake_fd, EPOLL_CTL_ADD, recording->signal_fd,
	              &(struct epoll_event){EPOLLIN, {.fd = -1}}))
		return fail_os(err, "watching for signals");
	VEC_FOR(pid, &recording->request->options.pids) {
		int fd = (int)syscall(SYS_pidfd_open, *pid, 0);
		if (fd < 0 && errno == ESRCH)
			return fail(err, "there is no process %d", *pid);
		if (fd < 0 && (errno == EINVAL || errno == ENOENT))
			return fail(err, "%d is a thread, not a process: 'ps -o pid= -L %d' gives its process", *pid,
			            *pid);
		if (fd < 0 ||
		    epoll_ctl(recording->wake_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}))
			return fail_os(err, "watching process %d", *pid);
		recording->pids_alive++;
	}
	return true;
}

static void take_news(struct recording *recording)
{
	struct epoll_event events[16];
	for (int i = epoll_wait(recording->wake_fd, events, COUNT_OF(events), 0); i-- > 0;) {
		if (events[i].data.fd >= 0) {
			close(events[i].data.fd);
			recording->pids_alive--;
		}
	}
	struct signalfd_siginfo info;
	while (read(recording->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		recording->interruptions++;
		// The terminal has sent its own signal to the command as well.
		if (recording->launch.pid && info.ssi_code != SI_KERNEL && !launch_poll(&recording->launch))
			kill(recording->launch.pid, (int)info.ssi_signo);
	}
	launch_poll(&recording->launch);
}

// The caller frees it.
static char *describe_progress(const struct recorder_progress *progress)
{
	struct buffer text = {0};
	buffer_printf(&text, "%s events in %.1f s, %s, ", format_count((int64_t)progress->events).text,
	              (double)progress->elapsed_ns / NS_PER_S, format_size((int64_t)progress->size_bytes).text);
	if (progress->lost_events || progress->lost_stacks)
		buffer_printf(&text, "lost %s events and %s stacks", format_count((int64_t)progress->lost_events).text,
		              format_count((int64_t)progress->lost_stacks).text);
	else if (!progress->gaps)
		buffer_add_text(&text, "none lost");
	if (progress->gaps)
		buffer_printf(&text, "%swith %s gap%s", progress->lost_events || progress->lost_stacks ? ", " : "",
		              format_count((int64_t)progress->gaps).text, progress->gaps == 1 ? "" : "s");
	if (progress->unreported_switches)
		buffer_printf(&text, " (%s not reported by the kernel)",
		              format_count((int64_t)progress->unreported_switches).text);
	return buffer_text(&text);
}

static bool is_over(const struct recording *recording)
{
	const struct request *request = recording->request;
	return recording->interruptions ||
	       (request->command ? recording->launch.ended : request->options.pids.count && !recording->pids_alive);
}

static bool record_until_over(struct recording *recording, struct error *err)
{
	SCOPED(status_line) struct status_line status = {0};
	int64_t duration_ns = recording->request->options.duration_ns;
	for (take_news(recording); !is_over(recording); take_news(recording)) {
		struct recorder_progress progress = recorder_progress(recording->recorder);
		int64_t left_ns = duration_ns ? duration_ns - progress.elapsed_ns : INT64_MAX;
		if (left_ns <= 0)
			break;
		if (!recording->request->quiet && progress.elapsed_ns >= PROGRESS_EVERY_NS) {
			SCOPED(mem) char *text = describe_progress(&progress);
			status_line_show(&status, text);
		}
		if (!recorder_run(recording->recorder, MIN(left_ns, PROGRESS_EVERY_NS), recording->wake_fd, err))
			return false;
	}
	return true;
}

static bool save(struct recording *recording, struct error *err)
{
	int before = recording->interruptions;
	for (int waits = 0;
	     recording->interruptions == before && !recorder_name(recording->recorder, 100 * NS_PER_MS);) {
		if (++waits == 10 && !recording->request->quiet)
			fputs("Reading debug information; Ctrl-C saves without it.\n", stderr);
		take_news(recording);
	}
	return recorder_finish(recording->recorder, err) && output_commit(&recording->output, err);
}

// Like `timeout`, ends a command that has outlasted its time. Another Ctrl-C stops the waiting.
static int wait_for_command(struct recording *recording, bool timed_out)
{
	if (!recording->launch.pid)
		return EXIT_DONE;
	if (timed_out && !launch_poll(&recording->launch))
		kill(recording->launch.pid, SIGTERM);
	int before = recording->interruptions;
	for (take_news(recording); !recording->launch.ended && recording->interruptions == before; take_news(recording))
		poll(&(struct pollfd){recording->wake_fd, POLLIN}, 1, -1);
	return timed_out ? EXIT_DONE : recording->launch.ended ? recording->launch.status : 128 + SIGINT;
}

static void announce(const struct recording *recording)
{
	const struct request *request = recording->request;
	const struct record_options *options = &request->options;
	fprintf(stderr, "Recording %s",
	        options->only_command ? "the command"
	        : options->pids.count ? "the chosen processes"
	                              : "the whole machine");
	if (options->duration_ns)
		fprintf(stderr, " for %s", format_duration(options->duration_ns).text);
	fputs("; Ctrl-C stops and saves.\n", stderr);
}

static int finish(struct recording *recording)
{
	struct error err;
	bool recorded = record_until_over(recording, &err), timed_out = recorded && !is_over(recording);
	struct recorder_progress progress = recorder_progress(recording->recorder);
	recorder_stop(recording->recorder);
	if (!recorded || !save(recording, &err)) {
		say("%s", err.text);
		if (recording->output.written_path)
			say("what was recorded until then is in %s, and can be opened", recording->output.written_path);
		wait_for_command(recording, timed_out);
		return EXIT_RECORDER_FAILED;
	}
	int64_t elapsed_ns = progress.elapsed_ns;
	progress = recorder_progress(recording->recorder);
	progress.elapsed_ns = elapsed_ns;
	if (!recording->request->quiet || progress.lost_events || progress.lost_stacks || progress.gaps) {
		SCOPED(mem) char *text = describe_progress(&progress);
		fprintf(stderr, "Saved %s: %s.\n", recording->request->output, text);
	}
	if (progress.lost_events)
		say("a larger --buffer, or fewer sources or stacks, loses less");
	return wait_for_command(recording, timed_out);
}

static bool start(struct recording *recording, struct error *err)
{
	const struct request *request = recording->request;
	struct invoker invoker;
	if (!invoker_find(&invoker, err) ||
	    (request->command && !launch_prepare(request->command, &invoker, &recording->launch, err)) ||
	    !output_open(request->output, &invoker, &recording->output, err) || !watch_for_the_end(recording, err))
		return false;
	struct recorder_command command = {recording->launch.pid, invoker.uid, request->command};
	return recorder_start(&request->options, command, recording->output.fd, &recording->recorder, err);
}

static void recording_cleanup(struct recording *recording)
{
	recorder_cleanup(&recording->recorder);
	launch_cleanup(&recording->launch);
	output_cleanup(&recording->output);
	fd_cleanup(&recording->signal_fd);
	fd_cleanup(&recording->wake_fd);
}

static int record(const struct request *request)
{
	SCOPED(recording)
	struct recording recording = {.request = request, .output.fd = -1, .signal_fd = -1, .wake_fd = -1};
	struct error err;
	int status = EXIT_RECORDER_FAILED;
	if (start(&recording, &err)) {
		if (!request->quiet)
			announce(&recording);
		if (!request->command || launch_release(&recording.launch, &err))
			return finish(&recording);
		status = err.os_code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	}
	output_discard(&recording.output);
	say("%s", err.text);
	if (recording.output.invoker.elevated && err.os_code == EACCES)
		say("that was tried as the user who ran sudo; to stay root, put 'env -u SUDO_UID' before 'wholetrace'");
	else if (recording.output.invoker.elevated && status == EXIT_NOT_FOUND)
		say("sudo resets PATH, so the command may need its full path");
	return status;
}

static void request_cleanup(struct request *request)
{
	record_options_cleanup(&request->options);
}

static int run(const struct command *command, int argc, char **argv)
{
	SCOPED(request) struct request request = {.output = "trace.wtr"};
	struct error err;
	if (parse(argc, argv, &request, &err)) {
		if (request.help)
			return show_help(command);
		if (recorder_check(&request.options, &err))
			return record(&request);
	}
	// Not 1 or 2, which could be the command's own.
	say("%s", err.text);
	return EXIT_RECORDER_FAILED;
}

const struct command record_command = {
        .name = "record",
        .summary = "Record the machine, a command or a running process",
        .help = "Usage: sudo wholetrace record [OPTIONS] [-- COMMAND]\n\n"
                "Records the whole machine until the command ends, the time is up, or Ctrl-C.\n\n"
                "  -o, --output FILE     Where to save the trace (trace.wtr)\n"
                "  -d, --duration TIME   Stop after this long, such as 10s, and end the command\n"
                "      --only            Record only the command and what it starts\n"
                "      --pid PID,...     Record only these processes and their descendants\n"
                "  -e, --sources LIST    What to record (samples,switches); see 'wholetrace sources'\n"
                "      --stacks LIST     Which sources get stacks: all, none, or their names\n"
                "  -F, --frequency HZ    CPU samples a second on each CPU (1000)\n"
                "      --buffer SIZE     The kernel's buffer for each CPU (16M; less beyond 16 CPUs)\n"
                "  -q, --quiet           Say nothing unless something fails or is lost\n\n"
                "Under sudo the command runs as you, and the file is yours. The exit status is the\n"
                "command's; 125 if recording failed, 126 if the command could not run, 127 if it\n"
                "was not found.\n\n"
                "  sudo wholetrace record -d 10s\n"
                "  sudo wholetrace record --only -o build.wtr -- make -j8\n"
                "  sudo wholetrace record --pid $(pidof redis-server) -F 8000\n",
        .run = run,
};

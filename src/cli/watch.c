// wholetrace watch: keeps a ring, and saves it around the moments at which rules fire.
#include <getopt.h>

#include "base/text.h"
#include "cli/arguments.h"
#include "cli/progress.h"
#include "control/outfile.h"
#include "record/choice.h"
#include "record/meters/thermal.h"
#include "record/recording.h"
#include "record/session.h"
#include "record/watch/triggers.h"

struct request {
	const char *path, *folder;
	bool check, defaults, quiet, help;
	struct record_options options;
	struct watch_rules rules;
};

struct watch {
	const struct request *request;
	const char *folder;
	struct clerk clerk;
	struct triggers *triggers;
	const struct session *session; // NULL until its first event
	struct recording recording;
	bool is_marking;          // our own marks fire nothing
	struct incident incident; // gathers causes until it is due
	int64_t from_ns, due_ns;
};

// An incident whose trace is being written.
struct saving {
	struct watch *watch;
	struct incident incident;
};

static void on_event(void *context, struct session *session, enum event_id id, const void *event)
{
	struct watch *watch = context;
	watch->session = session;
	if (id != EVENT_checkpoint && !(id == EVENT_mark && watch->is_marking))
		triggers_on_event(watch->triggers, session->writer, id, event);
}

static void on_forget(void *context, struct session *session)
{
	(void)session;
	triggers_forget(((struct watch *)context)->triggers);
}

static void on_saved(void *context, const char *path, const struct recorder_saved *saved)
{
	SCOPED(mem) struct saving *saving = context;
	struct watch *watch = saving->watch;
	struct error err = saved->error;
	if (saved->failed || !clerk_hand_over(&watch->clerk, &saving->incident, &err))
		say("%s", err.text);
	if (saved->failed)
		return;
	SCOPED(mem) char *remark = mem_printf("the last incident is %s", path);
	SET_TEXT(watch->recording.status.remark, remark);
	puts(path);
	fflush(stdout);
}

// A full disk may pass, so a failure does not end the watch.
static void save_incident(struct watch *watch)
{
	SCOPED(mem) struct saving *saving = mem_alloc(sizeof(*saving));
	*saving = (struct saving){watch, watch->incident};
	watch->incident.cause_count = 0;
	const struct recording_status *status = &watch->recording.status;
	int64_t oldest_ns = status->age_ns - status->held_ns, fired_ns = saving->incident.causes[0].time_ns;
	if (oldest_ns > MAX(watch->from_ns, 0) && !watch->request->quiet)
		say("the ring holds only %s of the lead-up: a larger 'ring' or a .light profile reaches further",
		    format_duration(MAX(fired_ns - oldest_ns, 0)).text);
	SCOPED(mem) char *path = incident_path(watch->folder, saving->incident.causes[0].rule);
	SET_TEXT(saving->incident.trace, path);
	struct error err;
	if (recording_save(&watch->recording, path, NULL, MAX(watch->from_ns, 0), on_saved, saving, &err))
		saving = NULL;
	else
		say("%s", err.text);
}

// Rules that fire close together make one incident, which each can lengthen once.
static void add_cause(struct watch *watch, const struct cause *cause)
{
	SCOPED(mem) char *text = mem_printf("%s: %s", cause->rule->name, cause->reason);
	if (!watch->request->quiet)
		say("%s", text);
	watch->is_marking = true;
	recorder_mark(watch->recording.recorder, text);
	watch->is_marking = false;

	struct incident *incident = &watch->incident;
	for (unsigned i = 0; i < incident->cause_count; i++)
		if (incident->causes[i].rule == cause->rule)
			return;
	int64_t from_ns = cause->time_ns - cause->rule->timing.before_ns;
	int64_t due_ns = cause->time_ns + cause->rule->timing.after_ns;
	watch->from_ns = incident->cause_count ? MIN(watch->from_ns, from_ns) : from_ns;
	watch->due_ns = incident->cause_count ? MAX(watch->due_ns, due_ns) : due_ns;
	incident->causes[incident->cause_count++] = *cause;
	if (incident->cause_count == MOST_CAUSES)
		save_incident(watch);
}

// The lead-up is what matters most, so a ring that is about to drop it is saved early. One that is too short for it
// anyway still gives a third to what follows.
static bool is_dropping_lead_up(const struct watch *watch)
{
	const struct recording_status *status = &watch->recording.status;
	int64_t now_ns = watch->session->now_ns;
	return status->held_ns < status->age_ns && now_ns - watch->from_ns > status->held_ns / 4 * 3 &&
	       now_ns - watch->incident.causes[0].time_ns > status->held_ns / 3;
}

static bool on_tick(void *context, struct recording *recording, struct error *err)
{
	(void)recording, (void)err;
	struct watch *watch = context;
	if (!watch->session)
		return true;
	triggers_check(watch->triggers, watch->session->writer, &watch->session->spans, watch->session->now_ns);
	for (struct cause cause; triggers_take(watch->triggers, &cause);)
		add_cause(watch, &cause);
	if (watch->incident.cause_count && (watch->session->now_ns >= watch->due_ns || is_dropping_lead_up(watch)))
		save_incident(watch);
	return true;
}

static void announce(const struct watch *watch)
{
	const struct request *request = watch->request;
	say_left_out(&watch->recording.status);
	SCOPED(sensors) struct sensors thermometers = {0};
	thermal_find(&thermometers);
	VEC_FOR(rule, &request->rules.all)
		if (rule->condition == WHEN_TEMPERATURE && !thermometers.count)
			say("this machine has no thermometer, so the rule %s cannot fire", rule->name);
	fprintf(stderr, "Recording %s, and watching %zu rule%s; incidents go to %s. Ctrl-C stops.\n",
	        describe_scope(&request->options), request->rules.all.count, request->rules.all.count == 1 ? "" : "s",
	        watch->folder);
}

static void watch_cleanup(struct watch *watch)
{
	recording_cleanup(&watch->recording);
	clerk_cleanup(&watch->clerk);
	triggers_cleanup(&watch->triggers);
}

static bool keep_watch(const struct request *request, struct error *err)
{
	const char *folder = request->folder ? request->folder : request->rules.folder;
	SCOPED(mem) char *whole_folder = outfile_whole_path(folder ? folder : "incidents");
	SCOPED(watch) struct watch watch = {request, whole_folder};
	watch.triggers = triggers_create(&request->rules, sysconf(_SC_NPROCESSORS_ONLN));
	struct recorder_hooks hooks = {&watch, .on_event = on_event, .on_forget = on_forget};
	triggers_choose_events(watch.triggers, hooks.types);
	hooks.types[EVENT_checkpoint] = true;
	struct recording_plan plan = {&request->options, "watch", .context = &watch, .on_tick = on_tick,
	                              .hooks = &hooks};
	if (!recorder_check(&request->options, err) ||
	    !clerk_start(&watch.clerk, whole_folder, request->rules.folder_bytes, say, err) ||
	    !recording_start(&watch.recording, &plan, err))
		return false;
	if (!request->quiet)
		announce(&watch);
	if (!recording_run(&watch.recording, err))
		return false;
	if (watch.incident.cause_count)
		save_incident(&watch);
	return recording_finish(&watch.recording, err);
}

static void print_line(struct buffer *line)
{
	SCOPED(buffer) struct buffer escaped = {0};
	text_escape(&escaped, string_in(line), SYNTAX_TERMINAL);
	puts(buffer_text(&escaped));
	line->count = 0;
}

static void print_rules(const struct watch_rules *rules)
{
	SCOPED(buffer) struct buffer line = {0};
	VEC_FOR(rule, &rules->all) {
		const struct rule_timing *timing = &rule->timing;
		buffer_printf(&line, "%s: when %s%s%s", rule->name, rule->when, rule->process ? ", in " : "",
		              rule->process ? rule->process : "");
		print_line(&line);
		printf("  saves %s before and %s after; rests for %s; ", format_duration(timing->before_ns).text,
		       format_duration(timing->after_ns).text, format_duration(timing->cool_down_ns).text);
		if (!timing->limit)
			puts("no limit");
		else
			printf("limit %s in %s\n", format_count(timing->limit).text,
			       timing->limit_per_ns ? format_duration(timing->limit_per_ns).text : "all");
		VEC_FOR(word, &rule->command)
			buffer_printf(&line, "%s'%s'", line.count ? " " : "  runs ", *word);
		if (line.count)
			print_line(&line);
	}
}

static bool parse(int argc, char **argv, struct request *request, struct error *err)
{
	static const struct option options[] = {
	        {"folder", required_argument, NULL, 'f'},   {"pid", required_argument, NULL, 'P'},
	        {"duration", required_argument, NULL, 'd'}, {"check", no_argument, NULL, 'c'},
	        {"defaults", no_argument, NULL, 'D'},       {"quiet", no_argument, NULL, 'q'},
	        {"help", no_argument, NULL, 'h'},           {0}};
	for (int key; (key = next_option(argc, argv, ":d:qh", options, err)) != -1;) {
		if (key == '?' ||
		    ((key == 'P' || key == 'd') &&
		     !record_options_set(&request->options, key == 'P' ? "pid" : "duration", optarg, err)))
			return false;
		request->folder = key == 'f' ? optarg : request->folder;
		request->check |= key == 'c';
		request->defaults |= key == 'D';
		request->quiet |= key == 'q';
		request->help |= key == 'h';
	}
	return parse_lone_argument(argc, argv, &request->path, err);
}

static void request_cleanup(struct request *request)
{
	record_options_cleanup(&request->options);
	watch_rules_cleanup(&request->rules);
}

static int run(const struct command *command, int argc, char **argv)
{
	SCOPED(request) struct request request = {0};
	struct error err;
	if (!parse(argc, argv, &request, &err))
		return say_error(&err);
	if (request.help)
		return show_help(command);
	if (request.defaults) {
		fputs(rules_default_text(), stdout);
		return EXIT_DONE;
	}
	if (!rules_read(request.path, choice_check, &request.rules, &request.options, &err))
		return say_error(&err);
	if (request.check)
		print_rules(&request.rules);
	return request.check || keep_watch(&request, &err) ? EXIT_DONE : say_error(&err);
}

const struct command watch_command = {
        .name = "watch",
        .summary = "Save the moments before and after a problem, when rules fire",
        .help = "Usage: sudo wholetrace watch [RULES] [OPTIONS]\n\n"
                "Records into a ring until Ctrl-C. When a rule fires, it saves the lead-up and what follows,\n"
                "with a summary, and prints the trace's path. Without a file, the default rules apply.\n\n"
                "      --folder FOLDER   Where incidents go (the file's choice, or ./incidents)\n"
                "      --pid PID,...     Watch only these processes and their descendants\n"
                "  -d, --duration TIME   Stop after this long\n"
                "      --check           Only read the rules, and show what they mean\n"
                "      --defaults        Print the default rules, to start your own from\n"
                "  -q, --quiet           Say nothing unless something fails\n\n"
                "A rule:\n"
                "  [slow-disk]\n"
                "  when = disk > 500ms\n",
        .run = run,
};

#include "cli/boot.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/parse.h"
#include "base/text.h"
#include "cli/remote.h"
#include "control/outfile.h"
#include "record/boot/arming.h"
#include "record/boot/files.h"
#include "record/boot/loader.h"
#include "record/boot/results.h"
#include "record/boot/series.h"
#include "record/setup.h"

static bool check_root(struct error *err)
{
	return !boot_root_is_live() || !geteuid() || fail(err, "this needs root: run the same command with sudo");
}

static bool take_folder(struct boot_plan *plan, struct error *err)
{
	struct invoker owner;
	if (!invoker_find(&owner, err))
		return false;
	plan->uid = owner.uid;
	plan->gid = owner.gid;
	invoker_enter_files(&owner);
	SCOPED(mem) char *folder = !mkdir(plan->folder, 0777) || errno == EEXIST ? realpath(plan->folder, NULL) : NULL;
	invoker_leave_files();
	struct statfs disk;
	if (!folder || statfs(folder, &disk))
		return fail_os(err, "making the folder %s", plan->folder);
	if (boot_root_is_live() && !boot_scenario_sleeps(plan->scenario) &&
	    (disk.f_type == TMPFS_MAGIC || starts_with(folder, "/tmp/") || !strcmp(folder, "/tmp")))
		return fail_usage(err, "%s is emptied at a reboot: choose another folder for the traces", folder);
	SET_TEXT(plan->folder, folder);
	SCOPED(mem) char *name = boot_plan_file_name(plan, 0), *path = mem_printf("%s/%s", folder, name);
	SCOPED(mem) char *unused = outfile_unused_path(path, ".", &(unsigned){1});
	return boot_plan_check(plan, err) && outfile_try(unused, &owner, err);
}

static bool check(struct boot_plan *plan, const struct record_options *options, struct error *err)
{
	if (!boot_plan_check(plan, err) || !boot_plan_take_options(plan, options, err) || !check_root(err))
		return false;
	if (arming_is_present())
		return fail(err, "a trace is armed already: see 'wholetrace boot status', or 'wholetrace boot disarm'");
	return take_folder(plan, err) &&
	       (!boot_root_is_live() || (setup_check_privileges(err) && series_try(plan, err)));
}

static bool ask(const struct boot_plan *plan)
{
	if (!isatty(STDIN_FILENO))
		return false;
	fprintf(stderr, "%s the machine now",
	        plan->scenario == BOOT_SCENARIO_SUSPEND     ? "Suspend"
	        : plan->scenario == BOOT_SCENARIO_HIBERNATE ? "Hibernate"
	                                                    : "Reboot");
	if (plan->runs > 1)
		fprintf(stderr, ", and then %" PRId64 " more time%s without asking", plan->runs - 1,
		        plan->runs > 2 ? "s" : "");
	fputs("? [y/N] ", stderr);
	char line[64], word[8];
	return fgets(line, sizeof(line), stdin) && sscanf(line, "%7s", word) == 1 &&
	       (!strcasecmp(word, "y") || !strcasecmp(word, "yes"));
}

static void arm_loader(const struct boot_plan *plan)
{
	struct error err;
	bool traces_boot = plan->scenario == BOOT_SCENARIO_BOOT || plan->scenario == BOOT_SCENARIO_CYCLE;
	if (traces_boot && plan->initcalls && !loader_arm(&err))
		say("the kernel's initcalls will be missing, unless you boot with 'initcall_debug log_buf_len=4M': %s",
		    err.text);
}

static void announce(const struct boot_plan *plan)
{
	const char *name = boot_scenario_names[plan->scenario];
	if (plan->runs > 1)
		say("armed: the next %" PRId64 " runs of %s will be traced to %s", plan->runs, name, plan->folder);
	else
		say("armed: the next %s will be traced to %s", name, plan->folder);
	if (!plan->confirmed)
		say("%s when you are ready; 'wholetrace boot disarm' undoes this",
		    boot_scenario_sleeps(plan->scenario) ? name : "reboot");
}

static bool arm(const struct boot_plan *plan, struct error *err)
{
	if (!arming_install(plan, err))
		return false;
	results_reset();
	results_log(plan, "armed for %s", boot_scenario_names[plan->scenario]);
	if (!series_prepare(plan, err))
		return false;
	arm_loader(plan);
	announce(plan);
	return !plan->confirmed || !boot_root_is_live() || series_trigger(plan, err);
}

int boot_begin(struct boot_plan *plan, const struct record_options *options, enum boot_consent consent)
{
	struct error err;
	if (!check(plan, options, &err))
		return say_error(&err);
	plan->confirmed = consent == BOOT_AGREED || (consent == BOOT_ASK && ask(plan));
	if (arm(plan, &err))
		return EXIT_DONE;
	if (arming_is_present())
		results_log(plan, "failed: %s", err.text);
	arming_remove(&(struct error){0});
	series_stop();
	return say_error(&err);
}

static bool move_trace(const char *from_path, const char *path, struct error *err)
{
	struct invoker invoker;
	if (!invoker_find(&invoker, err))
		return false;
	invoker_enter_files(&invoker);
	SCOPED(fd) int fd = open(from_path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	invoker_leave_files();
	if (fd < 0)
		return fail_os(err, "opening the last trace, %s", from_path);
	if (outfile_is_same(path, from_path))
		return true;
	SCOPED(outfile) struct outfile output;
	if (outfile_open(path, &invoker, &output, err) && outfile_move_into(&output, from_path, fd, err))
		return true;
	outfile_discard(&output);
	return fail_while(err, "the trace stays in %s", from_path);
}

static bool end(const char *path, const char *note, struct error *err)
{
	SCOPED(client) struct client client = {.folder_fd = -1};
	size_t count;
	if (!check_root(err) ||
	    (note && boot_root_is_live() && (!remote_open(&client, err) || !client_mark(&client, note, &count, err))))
		return false;
	series_stop();
	SCOPED(mem) char *last = results_last_trace();
	if (!last)
		return fail(err, "no boot, shutdown or sleep has been traced: see 'wholetrace boot status'");
	if (path && !move_trace(last, path, err))
		return false;
	say("the trace is in %s", path ? path : last);
	return true;
}

int boot_end(const char *path, const char *note)
{
	struct error err;
	return end(path, note, &err) ? EXIT_DONE : say_error(&err);
}

int boot_cancel(void)
{
	struct error err;
	if (!check_root(&err))
		return say_error(&err);
	bool was_armed = arming_is_present(), removed = arming_remove(&err);
	series_stop();
	// A step that was ending may have made ready for the next.
	if (!removed || !arming_remove(&err))
		return say_error(&err);
	if (was_armed)
		results_log(&(struct boot_plan){0}, "disarmed");
	say("%s", was_armed ? "disarmed, and every change is undone" : "nothing was armed");
	return EXIT_DONE;
}

static void describe_arming(struct buffer *out)
{
	struct boot_plan plan;
	if (!arming_is_present()) {
		buffer_add_text(out, "Nothing is armed.\n");
		return;
	}
	if (!arming_read_plan(&plan, &(struct error){0}) || !(arming_has_link() || series_is_running())) {
		buffer_add_text(out, "Nothing will be traced, but a trace that failed has left changes behind: "
		                     "'wholetrace boot disarm' undoes them.\n");
		return;
	}
	int64_t step = MIN(plan.taken - plan.under_way, boot_plan_step_count(&plan) - 1);
	buffer_printf(out, "%s the %s of run %" PRId64 " of %" PRId64 ".\nTraces go to %s.\nSources: %s\n",
	              plan.under_way ? "Recording for" : "Armed for", boot_scenario_names[boot_plan_step(&plan, step)],
	              boot_plan_run(&plan, step), plan.runs, plan.folder, plan.sources);
	if (plan.confirmed && plan.runs > 1)
		buffer_add_text(out, "Each run follows the last by itself.\n");
	if (loader_is_armed())
		buffer_add_text(out, "The boot loader's entries have" LOADER_WORDS ".\n");
}

int boot_show_status(void)
{
	SCOPED(buffer) struct buffer text = {0}, log = {0}, line = {0};
	describe_arming(&text);
	results_read_log(&log);
	if (log.count)
		buffer_printf(&text, "\n%s", buffer_text(&log));
	for (char *rest = buffer_text(&text); rest && *rest; line.count = 0) {
		text_escape(&line, string_of(strsep(&rest, "\n")), SYNTAX_TERMINAL);
		puts(buffer_text(&line));
	}
	return EXIT_DONE;
}

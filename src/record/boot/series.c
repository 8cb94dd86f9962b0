#include "record/boot/series.h"

#include "record/boot/arming.h"
#include "record/boot/files.h"
#include "record/boot/results.h"
#include "record/boot/steps.h"
#include "record/boot/systemd.h"

bool series_try(const struct boot_plan *plan, struct error *err)
{
	// The recorder's file is root's.
	unsetenv("SUDO_UID");
	unsetenv("PKEXEC_UID");
	SCOPED(take) struct take take = {0};
	return take_begin(&take, plan, true, err);
}

// Without default dependencies, a shutdown stops it only if it needs a disk that is to be unmounted, and then last.
static bool start_late_unit(struct error *err)
{
	static const char mounts[] = "--property=RequiresMountsFor=" BOOT_STATE_FOLDER " /var/log/journal";
	// clang-format off
	const char *const arguments[] = {
	        "systemd-run", "--quiet", "--collect", "--unit", BOOT_LATE_UNIT, "--service-type=notify",
	        "--description=Trace a shutdown or a sleep", "--property=DefaultDependencies=no",
	        "--property=IgnoreOnIsolate=yes", "--property=KillMode=mixed", "--property=TimeoutStartSec=60",
	        "--property=TimeoutStopSec=80", "--property=Before=local-fs.target", mounts,
	        BOOT_PROGRAM, "boot", "service", "late", NULL};
	// clang-format on
	return systemd_run(arguments, NULL, err) ||
	       fail_while(err, "starting the recording ('wholetrace boot status' may say more)");
}

bool series_prepare(const struct boot_plan *plan, struct error *err)
{
	// Also for a shutdown or a sleep: if the power goes first, the next boot cleans up.
	if (!arming_set_link(err))
		return false;
	return boot_plan_step(plan, plan->taken) == BOOT_SCENARIO_BOOT || !boot_root_is_live() || start_late_unit(err);
}

// The late unit sees to each sleep itself, since it sets the alarm.
bool series_trigger(const struct boot_plan *plan, struct error *err)
{
	return boot_scenario_sleeps(plan->scenario) || SYSTEMCTL(NULL, err, "reboot");
}

static bool count_step(struct boot_plan *plan, struct error *err)
{
	plan->taken++;
	plan->under_way = true;
	return arming_write_plan(plan, err);
}

static bool has_more(const struct boot_plan *plan)
{
	return plan->taken < boot_plan_step_count(plan);
}

// A plan that is gone was disarmed, and must not come back.
static bool close_step(struct boot_plan *plan, struct error *err)
{
	plan->under_way = false;
	return boot_file_exists(BOOT_PLAN_FILE) ? arming_write_plan(plan, err) : fail(err, "it was disarmed");
}

static bool disarm(const struct boot_plan *plan, bool went_well, struct error *err)
{
	if (!boot_file_exists(BOOT_PLAN_FILE))
		return true;
	if (!went_well)
		results_log(plan, "failed: %s", err->text);
	struct error removal;
	// /boot may be unmounted by now, so the next boot is left a plan with nothing to do but that.
	if (systemd_machine_state() == MACHINE_GOING_DOWN) {
		struct boot_plan spent = *plan;
		spent.taken = boot_plan_step_count(plan);
		results_log(plan, "ended by a shutdown");
		return close_step(&spent, &removal) && went_well;
	}
	if (arming_remove(&removal)) {
		results_log(plan, "%s, and disarmed", went_well && !has_more(plan) ? "finished" : "ended early");
		return went_well;
	}
	results_log(plan, "could not disarm: %s", removal.text);
	*err = went_well ? removal : *err;
	return false;
}

static bool keep_count(const struct boot_plan *plan, struct error *err)
{
	return !boot_file_exists(BOOT_PLAN_FILE) || arming_write_plan(plan, err);
}

// The root file system is read-only at first, so the step is counted on the disk as soon as that works.
static bool record_boot(struct boot_plan *plan, struct step *step, struct error *err)
{
	plan->taken++;
	plan->under_way = true;
	step->duty = keep_count;
	step_do_duty(step);
	return take_begin(&step->take, plan, false, err) && step_trace_boot(step, err);
}

static bool run_boot(struct boot_plan *plan, struct step *step, struct error *err)
{
	bool is_sound = arming_read_plan(plan, err) &&
	                ((!plan->under_way && !(boot_scenario_sleeps(plan->scenario) && has_more(plan))) ||
	                 fail(err, "the run before this boot did not end: was the power cut?"));
	bool records = is_sound && has_more(plan) && boot_plan_step(plan, plan->taken) == BOOT_SCENARIO_BOOT;
	if (records && record_boot(plan, step, err))
		return true;
	// Disarming needs disks that can be written, and the next shutdown needs a machine that is up.
	systemd_notify_ready();
	step_await_startup(step, is_sound && !records && has_more(plan));
	return is_sound && !records;
}

bool series_run_early(struct error *err)
{
	struct boot_plan plan = boot_plan_default();
	struct step step = step_init(&plan);
	bool went_well = run_boot(&plan, &step, err);
	take_cleanup(&step.take);
	struct error ignored;
	went_well &= results_deliver(&plan, went_well ? err : &ignored);
	if (!went_well || step.was_stopped || !has_more(&plan))
		return disarm(&plan, went_well, err);
	return ((systemd_machine_state() == MACHINE_UP || fail(err, "the machine did not come up")) &&
	        close_step(&plan, err) && series_prepare(&plan, err) &&
	        (!plan.confirmed || series_trigger(&plan, err))) ||
	       disarm(&plan, false, err);
}

bool series_run_late(struct error *err)
{
	struct boot_plan plan = boot_plan_default();
	bool went_well = arming_read_plan(&plan, err) && (has_more(&plan) || fail(err, "no step is left"));
	bool sleeps = boot_scenario_sleeps(plan.scenario);
	while (went_well && has_more(&plan)) {
		struct step step = step_init(&plan);
		went_well = count_step(&plan, err) && take_begin(&step.take, &plan, true, err) &&
		            (sleeps ? step_trace_sleep : step_trace_shutdown)(&step, err) && close_step(&plan, err);
		take_cleanup(&step.take);
		if (step.was_stopped)
			break;
		// The next boot goes on from here.
		if (went_well && !sleeps)
			return true;
	}
	return disarm(&plan, went_well, err);
}

bool series_is_running(void)
{
	return SYSTEMCTL(NULL, &(struct error){0}, "is-active", BOOT_EARLY_UNIT, BOOT_LATE_UNIT);
}

void series_stop(void)
{
	// It fails for a unit that is not there.
	SYSTEMCTL(NULL, &(struct error){0}, "stop", BOOT_EARLY_UNIT, BOOT_LATE_UNIT);
}

#include "record/boot/steps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/timerfd.h>

#include "base/file.h"
#include "base/units.h"
#include "record/boot/arming.h"
#include "record/boot/files.h"
#include "record/boot/load.h"
#include "record/boot/loader.h"
#include "record/boot/results.h"
#include "record/boot/systemd.h"
#include "record/clock.h"
#include "record/meters/sensors.h"
#include "trace/transitions.h"

#define TICK_NS (500 * NS_PER_MS)
#define DUTY_TICK_NS (100 * NS_PER_MS)
#define LOAD_WINDOW_NS NS_PER_S
#define ASK_EVERY_NS (3 * NS_PER_S)
#define SLEEP_PATIENCE_NS (120 * NS_PER_S)

static sigset_t ending_signals(void)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	return signals;
}

struct step step_init(const struct boot_plan *plan)
{
	sigset_t signals = ending_signals();
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return (struct step){plan};
}

void step_do_duty(struct step *step)
{
	if (step->duty && step->duty(step->plan, &(struct error){0}))
		step->duty = NULL;
}

// Waits a little. False once we are told to stop.
static bool tick(struct step *step)
{
	sigset_t signals = ending_signals();
	step->was_stopped |=
	        sigtimedwait(&signals, NULL, &(struct timespec){0, step->duty ? DUTY_TICK_NS : TICK_NS}) > 0;
	step_do_duty(step);
	return !step->was_stopped;
}

// Returns when the machine became idle, or 0 if it did not. `ready_ns` is when it had started or woken; without it
// systemd is asked, but only when the machine is idle, since asking is work too.
static int64_t await_idle(struct step *step, int64_t ready_ns)
{
	const struct boot_plan *plan = step->plan;
	struct load last = load_read(step->take.recorder);
	int64_t until_ns = last.time_ns + plan->limit_ns, idle_ns = last.time_ns, asked_ns = 0, settled_ns = 0;
	while (tick(step) && (plan->until_stopped || probe_clock_ns() < until_ns)) {
		int64_t now_ns = probe_clock_ns();
		if (settled_ns && !plan->until_stopped && now_ns - ready_ns >= plan->after_ns)
			break;
		if (settled_ns || now_ns - last.time_ns < LOAD_WINDOW_NS)
			continue;
		struct load load = load_read(step->take.recorder);
		if (!load_is_idle(EXCHANGE(last, load), load)) {
			idle_ns = now_ns;
			continue;
		}
		if (!ready_ns && now_ns - idle_ns >= plan->idle_ns && now_ns - asked_ns >= ASK_EVERY_NS) {
			ready_ns = systemd_finish_ns();
			last = load_read(step->take.recorder);
			asked_ns = last.time_ns;
		}
		if (ready_ns && now_ns - MAX(idle_ns, ready_ns) >= plan->idle_ns)
			settled_ns = MAX(idle_ns, ready_ns);
	}
	return settled_ns;
}

void step_await_startup(struct step *step, bool until_idle)
{
	int64_t until_ns = probe_clock_ns() + step->plan->limit_ns;
	if (until_idle)
		await_idle(step, 0);
	while (!until_idle && !step->was_stopped && probe_clock_ns() < until_ns && !systemd_finish_ns())
		for (int64_t next_ns = probe_clock_ns() + ASK_EVERY_NS; probe_clock_ns() < next_ns && tick(step);)
			continue;
}

static bool end_take(struct step *step, struct error *err)
{
	return boot_file_exists(BOOT_PLAN_FILE) ? take_end(&step->take, err) : fail(err, "it was disarmed");
}

static void add_facts(const struct boot_plan *plan, struct story *story)
{
	story_add_fact(story, FACT_TRANSITION, "%s", boot_scenario_names[boot_plan_step(plan, plan->taken - 1)]);
	if (*plan->note)
		story_add_fact(story, "note", "%s", plan->note);
}

// The trace is worth having without what systemd knows.
static void ask(const struct step *step, const char *const *arguments, struct buffer *out)
{
	struct error err;
	if (!systemd_run(arguments, out, &err))
		results_log(step->plan, "the trace lacks its units: %s", err.text);
}

// It would go on to log every device at each suspend and at shutdown.
static void quiet_kernel(void)
{
	SCOPED(buffer) struct buffer arguments = {0};
	if (!file_read_path("/proc/cmdline", &arguments, 64 << 10) || !strstr(buffer_text(&arguments), LOADER_WORDS))
		return;
	SCOPED(fd) int fd = open("/sys/module/kernel/parameters/initcall_debug", O_WRONLY | O_CLOEXEC);
	file_write(fd, "N", 1);
}

bool step_trace_boot(struct step *step, struct error *err)
{
	kernel_log_mark(probe_clock_ns());
	systemd_notify_ready();
	int64_t idle_ns = await_idle(step, 0);
	quiet_kernel();
	if (!step->was_stopped && (!idle_ns || take_is_over(&step->take)))
		results_log(step->plan, "%s before the machine was idle",
		            take_is_over(&step->take) ? "the recorder was full or had ended" : "the time was up");
	if (!end_take(step, err))
		return false;
	SCOPED(story) struct story story = {0};
	SCOPED(buffer) struct buffer log = {0}, manager = {0}, units = {0};
	kernel_log_read(&log);
	const char *properties = MANAGER_PROPERTIES;
	ask(step, (const char *const[]){"systemctl", "show", "--property", properties, NULL}, &manager);
	ask(step, (const char *const[]){"systemctl", "show", "--all", "--property", UNIT_PROPERTIES, "*", NULL},
	    &units);
	story_read_kernel_log(&story, buffer_text(&log), step->take.start_ns);
	story_read_startup(&story, buffer_text(&manager), buffer_text(&units), idle_ns, step->take.end_ns);
	story_add_fact(&story, FACT_RECORDING_FROM, "%" PRId64, step->take.start_ns);
	add_facts(step->plan, &story);
	return results_save(step->plan, &step->take, &story, err);
}

static void read_jobs(const struct step *step, struct story *story)
{
	int64_t boot_wall_ns = clock_ns(CLOCK_REALTIME) - probe_clock_ns();
	SCOPED(mem) char *since = mem_printf("@%" PRId64, (int64_t)((boot_wall_ns + step->take.start_ns) / NS_PER_S));
	SCOPED(buffer) struct buffer journal = {0};
	ask(step,
	    (const char *const[]){"journalctl", "--boot", "--since", since, "--output=export", "--output-fields",
	                          JOB_FIELDS, "_PID=1", NULL},
	    &journal);
	story_read_jobs(story, buffer_text(&journal), boot_wall_ns);
}

bool step_trace_shutdown(struct step *step, struct error *err)
{
	systemd_notify_ready();
	while (tick(step) && !take_is_over(&step->take))
		continue;
	if (!end_take(step, err))
		return false;
	SCOPED(story) struct story story = {.begin_ns = step->take.start_ns};
	read_jobs(step, &story);
	// A recording that ended without a shutdown ends the series.
	step->was_stopped =
	        !story_find_shutdown(&story, step->take.end_ns) && systemd_machine_state() != MACHINE_GOING_DOWN;
	add_facts(step->plan, &story);
	return (step->was_stopped ? results_save : results_hold)(step->plan, &step->take, &story, err);
}

struct sleeps {
	int64_t attempts, failures; // the kernel counts no hibernation
	int64_t slept_ns;
};

static int64_t read_statistic(const char *name)
{
	int64_t count;
	return sensor_number("/sys/power/suspend_stats/", name, &count) ? count : 0;
}

static struct sleeps count_sleeps(void)
{
	int64_t failures = read_statistic("fail"), now_ns = clock_ns(CLOCK_BOOTTIME);
	return (struct sleeps){failures + read_statistic("success"), failures, now_ns - clock_ns(CLOCK_MONOTONIC)};
}

// The alarm repeats, in case going to sleep takes longer than its time, and goes with its descriptor.
static bool ask_for_sleep(const struct boot_plan *plan, int alarm_fd, struct error *err)
{
	struct timespec time = {plan->wake_ns / NS_PER_S};
	if (plan->scenario == BOOT_SCENARIO_SUSPEND &&
	    timerfd_settime(alarm_fd, 0, &(struct itimerspec){time, time}, NULL))
		return fail_os(err, "setting the alarm that wakes the machine");
	return SYSTEMCTL(NULL, err, boot_scenario_names[plan->scenario]);
}

// Gives the last time before the sleep at which we ran.
static bool await_sleep(struct step *step, int64_t *awake_ns_out, struct error *err)
{
	const struct boot_plan *plan = step->plan;
	struct sleeps before = count_sleeps();
	SCOPED(fd) int alarm_fd = timerfd_create(CLOCK_BOOTTIME_ALARM, TFD_CLOEXEC);
	*awake_ns_out = probe_clock_ns();
	if (plan->confirmed && !ask_for_sleep(plan, alarm_fd, err))
		return false;
	systemd_notify_ready();
	for (int64_t until_ns = *awake_ns_out + SLEEP_PATIENCE_NS; tick(step) && !take_is_over(&step->take);) {
		int64_t now_ns = probe_clock_ns();
		struct sleeps now = count_sleeps();
		if (now.failures > before.failures)
			results_log(plan, "the kernel gave up on suspending");
		if (now.attempts > before.attempts || now.slept_ns - before.slept_ns > NS_PER_S)
			return true;
		if (plan->confirmed && now_ns > until_ns)
			return fail(err, "the machine did not go to sleep: 'journalctl -b' may say why");
		*awake_ns_out = now_ns;
	}
	return fail(err, "the recording was ended before the machine slept");
}

bool step_trace_sleep(struct step *step, struct error *err)
{
	int64_t awake_ns;
	if (!await_sleep(step, &awake_ns, err))
		return false;
	int64_t woke_ns = probe_clock_ns(), idle_ns = await_idle(step, woke_ns);
	if (!end_take(step, err))
		return false;
	SCOPED(story) struct story story = {.begin_ns = awake_ns - 2 * NS_PER_S};
	read_jobs(step, &story);
	story_find_sleep(&story);
	story.begin_ns = MAX(story.begin_ns, step->take.start_ns);
	const struct story_phase phases[] = {{SETTLING_PHASE, woke_ns}, {IDLE_PHASE, idle_ns ? idle_ns : -1}};
	story_add_phases(&story, phases, COUNT_OF(phases), step->take.end_ns);
	add_facts(step->plan, &story);
	return results_save(step->plan, &step->take, &story, err);
}

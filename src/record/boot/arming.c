#include "record/boot/arming.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/units.h"
#include "record/boot/files.h"
#include "record/boot/loader.h"

#define UNIT_FOLDER "/etc/systemd/system"
#define FAILURE_UNIT "wholetrace-boot-failed.service"
#define LINK_FOLDER UNIT_FOLDER "/sysinit.target.wants"
#define LINK LINK_FOLDER "/" BOOT_EARLY_UNIT
#define HEADING "# Written by 'wholetrace boot'. 'wholetrace boot disarm' removes it.\n[Unit]\n"

// In the order of removing. The plan goes last, as the sign that something is left.
static const char *const files[] = {LINK, UNIT_FOLDER "/" BOOT_EARLY_UNIT, UNIT_FOLDER "/" FAILURE_UNIT, BOOT_PROGRAM,
                                    BOOT_PLAN_FILE};

// With nothing to come after but the journal's socket, it can be part of no cycle that systemd would have to break.
// Whatever needs sysinit.target asks for the unit again. Its runtime folder, which systemd makes, keeps it to one try.
static bool write_early_unit(const struct boot_plan *plan, struct error *err)
{
	enum {
		SAVING_SECONDS = 600
	};
	SCOPED(buffer) struct buffer text = {0};
	buffer_add_text(&text, HEADING "Description=Trace this boot\n"
	                               "DefaultDependencies=no\n"
	                               "IgnoreOnIsolate=yes\n"
	                               "ConditionKernelCommandLine=!wholetrace.off\n"
	                               "ConditionPathExists=!" BOOT_RUNTIME_FOLDER "\n"
	                               "Before=systemd-udevd.service systemd-udev-trigger.service\n"
	                               "Before=systemd-modules-load.service local-fs-pre.target sysinit.target\n"
	                               "OnFailure=" FAILURE_UNIT "\n\n"
	                               "[Service]\n"
	                               "Type=notify\n"
	                               "ExecStart=" BOOT_PROGRAM " boot service early\n"
	                               "RuntimeDirectory=" BOOT_RUNTIME_NAME "\n"
	                               "RuntimeDirectoryPreserve=yes\n"
	                               "KillMode=mixed\n"
	                               "TimeoutStartSec=30\n"
	                               "TimeoutStartFailureMode=kill\n"
	                               "TimeoutStopSec=80\n");
	if (!plan->until_stopped)
		buffer_printf(&text, "RuntimeMaxSec=%" PRId64 "\n",
		              (int64_t)(plan->limit_ns / NS_PER_S) + SAVING_SECONDS);
	return boot_file_write(UNIT_FOLDER "/" BOOT_EARLY_UNIT, &text, 0644, err);
}

// It must work when our own program does not.
static bool write_failure_unit(struct error *err)
{
	SCOPED(buffer) struct buffer text = {0};
	buffer_add_text(&text, HEADING "Description=Disarm the boot trace, which failed\n"
	                               "DefaultDependencies=no\n"
	                               "After=systemd-remount-fs.service\n\n"
	                               "[Service]\n"
	                               "ExecStart=rm -f " LINK "\n");
	return boot_file_write(UNIT_FOLDER "/" FAILURE_UNIT, &text, 0644, err);
}

// The original may be on a disk that is mounted late, be replaced meanwhile, or be writable by someone else than root.
static bool copy_program(struct error *err)
{
	SCOPED(buffer) struct buffer program = {0};
	return file_read_path("/proc/self/exe", &program, 1 << 30) ? boot_file_write(BOOT_PROGRAM, &program, 0755, err)
	                                                           : fail_os(err, "reading this program");
}

bool arming_install(const struct boot_plan *plan, struct error *err)
{
	if (!boot_file_exists(boot_root_is_live() ? "/run/systemd/system" : UNIT_FOLDER))
		return fail(err, "this needs systemd, which does not run the machine: have your init system run "
		                 "'wholetrace start' early instead");
	// This boot is not one to trace.
	if (boot_root_is_live() && mkdir(BOOT_RUNTIME_FOLDER, 0755) && errno != EEXIST)
		return fail_os(err, "making " BOOT_RUNTIME_FOLDER);
	return arming_write_plan(plan, err) && copy_program(err) && write_failure_unit(err) &&
	       write_early_unit(plan, err);
}

bool arming_set_link(struct error *err)
{
	return boot_file_link(LINK, "../" BOOT_EARLY_UNIT, err);
}

bool arming_has_link(void)
{
	return boot_file_exists(LINK);
}

bool arming_read_plan(struct boot_plan *plan_out, struct error *err)
{
	SCOPED(buffer) struct buffer text = {0};
	return boot_file_read(BOOT_PLAN_FILE, &text, err) &&
	       (boot_plan_parse(buffer_text(&text), plan_out, err) || fail_while(err, "reading " BOOT_PLAN_FILE));
}

bool arming_write_plan(const struct boot_plan *plan, struct error *err)
{
	SCOPED(buffer) struct buffer text = {0};
	boot_plan_format(plan, &text);
	return boot_file_write(BOOT_PLAN_FILE, &text, 0644, err);
}

bool arming_is_present(void)
{
	for (size_t i = 0; i < COUNT_OF(files); i++)
		if (boot_file_exists(files[i]))
			return true;
	return loader_is_armed();
}

bool arming_remove(struct error *err)
{
	static const char *const folders[] = {LINK_FOLDER, "/etc/wholetrace"};
	bool removed = loader_disarm(err);
	for (size_t i = 0; i < COUNT_OF(files); i++)
		removed &= boot_file_remove(files[i], err);
	for (size_t i = 0; i < COUNT_OF(folders); i++) {
		SCOPED(mem) char *if_empty = boot_path(folders[i]);
		rmdir(if_empty);
	}
	return removed;
}

#include "record/boot/results.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/parse.h"
#include "control/outfile.h"
#include "record/boot/arming.h"
#include "record/boot/files.h"

#define LOG BOOT_STATE_FOLDER "/log"
#define HELD BOOT_STATE_FOLDER "/last-shutdown.wtr"
#define SAVED "saved "
#define DATE_FORMAT "%Y-%m-%d %H:%M:%S  "
#define DATE_BYTES (sizeof("2031-04-25 17:03:59  ") - 1)

void results_reset(void)
{
	boot_file_write(LOG, &(struct buffer){0}, 0644, &(struct error){0});
	// One that was never delivered must not be taken for this series'.
	SCOPED(mem) char *held = boot_path(HELD), *aside = outfile_unused_path(held, ".", &(unsigned){2});
	rename(held, aside);
}

// As if that user had just run sudo.
static bool find_owner(const struct boot_plan *plan, struct invoker *owner_out, struct error *err)
{
	SCOPED(mem) char *uid = mem_printf("%" PRId64, plan->uid), *gid = mem_printf("%" PRId64, plan->gid);
	setenv("SUDO_UID", uid, true);
	setenv("SUDO_GID", gid, true);
	bool found = invoker_find(owner_out, err);
	unsetenv("SUDO_UID");
	unsetenv("SUDO_GID");
	return found;
}

static void append(const char *path, const char *line)
{
	SCOPED(fd) int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644);
	char date[32];
	struct tm parts;
	strftime(date, sizeof(date), DATE_FORMAT, localtime_r(&(time_t){time(NULL)}, &parts));
	SCOPED(mem) char *text = mem_printf("%s%s\n", date, line);
	if (fd >= 0 && file_write(fd, text, strlen(text)))
		fdatasync(fd);
}

void results_log(const struct boot_plan *plan, const char *format, ...)
{
	char line[2 * PATH_MAX];
	va_list args;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	SCOPED(mem) char *path = boot_path(LOG);
	append(path, line);
	struct invoker owner;
	if (!*plan->log_name || !find_owner(plan, &owner, &(struct error){0}))
		return;
	SCOPED(mem) char *copy = mem_printf("%s/%s", plan->folder, plan->log_name);
	invoker_enter_files(&owner);
	append(copy, line);
	invoker_leave_files();
}

void results_read_log(struct buffer *out)
{
	boot_file_read(LOG, out, &(struct error){0});
}

char *results_last_trace(void)
{
	SCOPED(buffer) struct buffer log = {0};
	results_read_log(&log);
	const char *last = NULL;
	for (char *rest = buffer_text(&log), *line; (line = strsep(&rest, "\n"));)
		if (strlen(line) > DATE_BYTES && starts_with(line + DATE_BYTES, SAVED))
			last = line + DATE_BYTES + strlen(SAVED);
	return last ? mem_strdup(last) : NULL;
}

static char *unused_path(const char *folder, const struct boot_plan *plan, int64_t step)
{
	SCOPED(mem) char *name = boot_plan_file_name(plan, step), *wanted = mem_printf("%s/%s", folder, name);
	return outfile_unused_path(wanted, ".", &(unsigned){1});
}

static bool save_as(const char *path, const struct invoker *maker, const struct boot_plan *plan,
                    const struct take *take, struct story *story, struct error *err)
{
	SCOPED(outfile) struct outfile output;
	if (!outfile_open(path, maker, &output, err))
		return false;
	bool is_owned = maker->uid == plan->uid || !fchown(output.fd, plan->uid, plan->gid);
	if (take_write(take, story, output.fd, err) &&
	    ((is_owned && !fsync(output.fd)) || fail_os(err, "writing the file")) && outfile_commit(&output, err))
		return true;
	outfile_discard(&output);
	return fail_while(err, "saving %s", path);
}

static bool save_in(const char *folder, const struct invoker *maker, const struct boot_plan *plan,
                    const struct take *take, struct story *story, struct error *err)
{
	SCOPED(mem) char *path = unused_path(folder, plan, plan->taken - 1);
	if (!save_as(path, maker, plan, take, story, err))
		return false;
	results_log(plan, SAVED "%s", path);
	return true;
}

bool results_save(const struct boot_plan *plan, const struct take *take, struct story *story, struct error *err)
{
	struct invoker owner;
	if (find_owner(plan, &owner, err) && save_in(plan->folder, &owner, plan, take, story, err))
		return true;
	static const char *const refuges[] = {BOOT_STATE_FOLDER, BOOT_RUNTIME_FOLDER};
	for (size_t i = 0; i < COUNT_OF(refuges); i++)
		if (save_in(refuges[i], &(struct invoker){0}, plan, take, story, &(struct error){0}))
			return fail_while(err, "the trace is in %s", refuges[i]);
	return false;
}

bool results_hold(const struct boot_plan *plan, const struct take *take, struct story *story, struct error *err)
{
	if (!save_as(HELD, &(struct invoker){0}, plan, take, story, err))
		return false;
	results_log(plan, "the shutdown's trace waits for the next boot in " HELD);
	return true;
}

bool results_deliver(const struct boot_plan *plan, struct error *err)
{
	int64_t step = plan->taken - 1;
	step -= step >= 0 && boot_plan_step(plan, step) != BOOT_SCENARIO_SHUTDOWN;
	SCOPED(fd) int fd = open(HELD, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || step < 0 || boot_plan_step(plan, step) != BOOT_SCENARIO_SHUTDOWN)
		return true;
	SCOPED(mem) char *path = unused_path(plan->folder, plan, step);
	SCOPED(outfile) struct outfile output = {.fd = -1};
	struct invoker owner;
	if (!find_owner(plan, &owner, err) || !outfile_open(path, &owner, &output, err) ||
	    !outfile_move_into(&output, HELD, fd, err)) {
		outfile_discard(&output);
		return fail_while(err, "the trace stays in " HELD);
	}
	unlink(HELD);
	results_log(plan, SAVED "%s", path);
	return true;
}

#include "record/boot/take.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include "base/fd_path.h"
#include "control/client.h"
#include "record/boot/arming.h"
#include "record/detached.h"
#include "trace/merge.h"
#include "trace/start_time.h"

#define RAW_TRACE BOOT_RUNTIME_FOLDER "/recording"

#define DEFAULT_BOOT_BYTES (INT64_C(1) << 30)

// /run is small, and a boot that finds it full goes wrong.
static bool choose_size(const struct boot_plan *plan, bool in_ring, int64_t *bytes_out, struct error *err)
{
	struct statvfs room;
	if ((mkdir(BOOT_RUNTIME_FOLDER, 0755) && errno != EEXIST) || statvfs(BOOT_RUNTIME_FOLDER, &room))
		return fail_os(err, "making " BOOT_RUNTIME_FOLDER);
	int64_t wanted = plan->size_bytes ? plan->size_bytes : in_ring ? 2 * DEFAULT_RING_BYTES : DEFAULT_BOOT_BYTES;
	*bytes_out = MIN(wanted, (int64_t)(room.f_bavail * room.f_frsize / 3));
	return *bytes_out >= LEAST_LIMIT_BYTES || fail(err, "/run is full");
}

bool take_begin(struct take *take, const struct boot_plan *plan, bool in_ring, struct error *err)
{
	SCOPED(record_options) struct record_options options = {0};
	struct recording_status status;
	unlink(RAW_TRACE);
	if (!boot_plan_make_options(plan, &options, err) ||
	    !choose_size(plan, in_ring, in_ring ? &options.ring_bytes : &options.max_size_bytes, err) ||
	    !detached_start(&(struct detached_plan){&options, TAKE_NAME, RAW_TRACE}, &status, err))
		return false;
	*take = (struct take){status.pid, (int)syscall(SYS_pidfd_open, status.pid, 0)};
	return take->recorder_fd >= 0 || fail_os(err, "watching the recorder");
}

static bool await_recorder(const struct take *take, int seconds)
{
	return poll(&(struct pollfd){take->recorder_fd, POLLIN}, 1, seconds * 1000) > 0;
}

bool take_is_over(const struct take *take)
{
	return take->recorder && await_recorder(take, 0);
}

struct start_search {
	uint32_t name, value;
	int64_t start_ns;
};

static bool find_name(void *context, const void *row, struct error *err)
{
	(void)err;
	struct start_search *search = context;
	const struct string_event *string = row;
	SCOPED(mem)
	char *text = mem_checked(strndup(string->text.length ? string->text.text : "", string->text.length));
	if (!search->name && !strcmp(text, FACT_START_SINCE_BOOT))
		search->name = string->id;
	if (string->id == search->value)
		search->start_ns = start_time_parse_since_boot(text);
	return true;
}

static bool find_value(void *context, const void *row, struct error *err)
{
	(void)err;
	struct start_search *search = context;
	const struct fact_event *fact = row;
	search->value = fact->name == search->name ? fact->value : search->value;
	return true;
}

static bool place_trace(struct take *take, struct error *err)
{
	struct start_search search = {.start_ns = -1};
	if (!trace_each(take->trace, EVENT_string, find_name, &search, err) ||
	    !trace_each(take->trace, EVENT_fact, find_value, &search, err) ||
	    !trace_each(take->trace, EVENT_string, find_name, &search, err))
		return false;
	take->start_ns = search.start_ns;
	take->end_ns = search.start_ns + take->trace->duration_ns;
	return search.start_ns >= 0 || fail(err, "the recording is empty");
}

// A second SIGTERM makes it do without debug information. All three fit in the time that systemd gives us to stop.
bool take_end(struct take *take, struct error *err)
{
	static const struct {
		int signal, seconds;
	} steps[] = {{SIGTERM, 20}, {SIGTERM, 20}, {SIGKILL, 5}};
	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		syscall(SYS_pidfd_send_signal, take->recorder_fd, steps[i].signal, NULL, 0);
		if (await_recorder(take, steps[i].seconds))
			break;
	}
	return (trace_open(RAW_TRACE, &take->trace, err) && place_trace(take, err)) ||
	       fail_while(err, "the recorder left no trace");
}

bool take_write(const struct take *take, struct story *story, int fd, struct error *err)
{
	SCOPED(fd) int story_fd = memfd_create("story", MFD_CLOEXEC);
	if (story_fd < 0)
		return fail_os(err, "making room for the trace");
	SCOPED(trace) struct trace *told = NULL;
	if (!story_write(story, take->end_ns, story_fd, err) || !trace_open(fd_path(story_fd).text, &told, err))
		return false;
	const struct merge_source sources[] = {{told, "what systemd noted"}, {take->trace, "the recording"}};
	return trace_merge(sources, COUNT_OF(sources), &(struct merge_options){.from_ns = story->begin_ns}, fd,
	                   &(struct merge_result){0}, err);
}

void take_cleanup(struct take *take)
{
	if (!take->recorder)
		return;
	SCOPED(client) struct client client = {0};
	struct error ignored;
	if (client_open(&client, &ignored))
		client_cancel(&client, TAKE_NAME, &ignored);
	trace_cleanup(&take->trace);
	fd_cleanup(&take->recorder_fd);
	unlink(RAW_TRACE);
	*take = (struct take){0};
}

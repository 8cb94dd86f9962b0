#include "record/uprobes/uprobes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "base/fd_path.h"
#include "base/units.h"
#include "record/job.h"
#include "record/meters/sensors.h"

#define EVENT_TYPE_PATH "/sys/bus/event_source/devices/uprobe/type"

enum {
	ATTACH_UPROBE_MULTI = 48, // BPF_TRACE_UPROBE_MULTI, which older headers lack
	SEMAPHORE_SHIFT = 32,     // in a perf event's config
	MOST_REMOVING_JOBS = 16,
	LINKS_PER_JOB = 8
};

// The part of union bpf_attr for such a link.
struct bulk_request {
	uint32_t program_fd, target_fd, attach_type, link_flags;
	uint64_t path, offsets, semaphore_offsets, cookies;
	uint32_t count, flags, pid, padding;
};

static bool has_bulk;
static uint32_t event_type;

bool uprobes_check(const struct kernel_features *kernel, struct error *err)
{
	return kernel_has_name(kernel, "trace_uprobe") || fail(err, "this kernel was built without uprobes");
}

static int create_link(struct bulk_request request)
{
	request.attach_type = ATTACH_UPROBE_MULTI;
	return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
}

// The first kernels with such links probed only one thread of the chosen process. The same change that mended that made
// a negative pid invalid.
static void examine_kernel(void)
{
	int64_t type;
	if (sensor_number(EVENT_TYPE_PATH, "", &type))
		event_type = type;
	const struct bpf_insn code[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = (int)ATTACH_UPROBE_MULTI);
	SCOPED(fd) int fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual MIT/GPL", code, COUNT_OF(code), &options);
	uint64_t offset = 0;
	struct bulk_request folder = {fd, .path = (uintptr_t) "/", .offsets = (uintptr_t)&offset, .count = 1};
	if (fd < 0 || create_link(folder) >= 0 || errno != EBADF)
		return;
	folder.pid = -1;
	has_bulk = create_link(folder) < 0 && errno == EINVAL;
}

bool uprobes_come_in_bulk(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, examine_kernel);
	return has_bulk;
}

void uprobes_configure(struct probes *probes, const char *program)
{
	if (uprobes_come_in_bulk())
		bpf_program__set_expected_attach_type(probes_program(probes, program), (int)ATTACH_UPROBE_MULTI);
}

static int attach_all(int program_fd, const char *path, pid_t pid, const struct uprobe *uprobes, size_t count)
{
	SCOPED(mem) uint64_t *columns = mem_zarray(count, sizeof(*uprobes));
	for (size_t i = 0; i < count; i++) {
		columns[i] = uprobes[i].offset;
		columns[count + i] = uprobes[i].semaphore_offset;
		columns[2 * count + i] = uprobes[i].cookie;
	}
	return create_link((struct bulk_request){program_fd, .path = (uintptr_t)path, (uintptr_t)columns,
	                                         (uintptr_t)(columns + count), (uintptr_t)(columns + 2 * count), count,
	                                         .pid = pid});
}

static int attach_one(int program_fd, const char *path, pid_t pid, const struct uprobe *uprobe)
{
	struct perf_event_attr attr = {.size = sizeof(attr),
	                               .type = event_type,
	                               .config = uprobe->semaphore_offset << SEMAPHORE_SHIFT,
	                               .uprobe_path = (uintptr_t)path,
	                               .probe_offset = uprobe->offset,
	                               .disabled = 1};
	SCOPED(fd)
	int fd = (int)syscall(SYS_perf_event_open, &attr, pid ? pid : -1, pid ? -1 : 0, -1, PERF_FLAG_FD_CLOEXEC);
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = uprobe->cookie);
	return fd < 0 ? -1 : bpf_link_create(program_fd, fd, BPF_PERF_EVENT, &options);
}

bool uprobes_attach(int program_fd, int file_fd, pid_t pid, const struct uprobe *uprobes, size_t count,
                    struct descriptors *links, struct error *err)
{
	bool in_bulk = uprobes_come_in_bulk();
	for (size_t i = 0; i < count; i += in_bulk ? count : 1) {
		int fd = in_bulk ? attach_all(program_fd, fd_path(file_fd).text, pid, uprobes, count)
		                 : attach_one(program_fd, fd_path(file_fd).text, pid, &uprobes[i]);
		if (fd < 0)
			return fail_os(err, "attaching uprobes");
		vec_push(links, fd);
	}
	return true;
}

static void close_links(void *context)
{
	SCOPED(mem) struct descriptors *links = context;
	VEC_FOR(fd, links)
		close(*fd);
	vec_free(links);
}

void uprobes_remove(struct uprobe_remover *remover, struct descriptors *links)
{
	VEC_FOR(fd, links)
		vec_push(&remover->waiting, *fd);
	vec_free(links);
	size_t kept = 0;
	VEC_FOR(job, &remover->jobs)
		if (!job_wait(job, 0))
			remover->jobs.items[kept++] = *job;
	remover->jobs.count = kept;
	while (remover->waiting.count && remover->jobs.count < MOST_REMOVING_JOBS) {
		struct descriptors *share = mem_zalloc(sizeof(*share));
		while (remover->waiting.count && share->count < LINKS_PER_JOB)
			vec_push(share, remover->waiting.items[--remover->waiting.count]);
		vec_push(&remover->jobs, job_start(close_links, share));
	}
}

void uprobe_remover_cleanup(struct uprobe_remover *remover)
{
	VEC_FOR(job, &remover->jobs)
		job_wait(job, NS_PER_S);
	vec_free(&remover->jobs);
	descriptors_let_go(&remover->waiting);
}

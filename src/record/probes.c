#include "record/probes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/file.h"

__asm__(".pushsection .rodata\n"
        ".balign 8\n"
        "probe_object: .incbin \"" PROBE_OBJECT "\"\n"
        "probe_object_end:\n"
        ".popsection");
extern const char probe_object[] __attribute__((visibility("hidden")));
extern const char probe_object_end[] __attribute__((visibility("hidden")));

// libbpf reports causes only to a log, so the end of the log is kept for the error message.
static char last_warning[600];

static int keep_warning(enum libbpf_print_level level, const char *format, va_list args)
{
	SCOPED(mem) char *text = NULL;
	if (level != LIBBPF_WARN || vasprintf(&text, format, args) < 0)
		return 0;
	if (getenv("WHOLETRACE_BPF_LOG"))
		fputs(text, stderr);
	size_t length = strlen(text);
	if (!last_warning[0] || strstr(text, "PROG LOAD LOG"))
		snprintf(last_warning, sizeof(last_warning), "%s",
		         text + length - MIN(length, sizeof(last_warning) - 1));
	return 0;
}

static bool in_group(const struct bpf_program *program, const char *group)
{
	const char *name = bpf_program__name(program);
	return !strncmp(name, group, strlen(group)) && name[strlen(group)] == '_';
}

static size_t ring_stride(const struct probes *probes)
{
	return sizeof(struct ring) + probes->config.ring_bytes + RING_SLACK_BYTES;
}

struct ring *probes_ring(const struct probes *probes, unsigned cpu)
{
	return (struct ring *)(probes->rings + cpu * ring_stride(probes));
}

static struct bpf_map *find_map(const struct probes *probes, const char *name)
{
	return bpf_object__find_map_by_name(probes->object, name);
}

static void *map_array(struct probes *probes, const char *name)
{
	const struct bpf_map *map = find_map(probes, name);
	size_t size = (size_t)bpf_map__value_size(map) * bpf_map__max_entries(map);
	void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
	if (start == MAP_FAILED)
		return NULL;
	vec_push(&probes->mappings, (struct probe_mapping){start, size});
	return start;
}

static int ignore_ring(void *context, void *data, size_t size)
{
	(void)context, (void)data, (void)size;
	return 0;
}

static bool map_shared_memory(struct probes *probes, struct error *err)
{
	probes->rings = map_array(probes, "rings");
	probes->scope = map_array(probes, "scope");
	probes->learned_kernel = map_array(probes, "learned_kernel");
	probes->learned_user = map_array(probes, "learned_user");
	probes->doorbell_fd = bpf_map__fd(find_map(probes, "doorbell"));
	probes->doorbell = ring_buffer__new(probes->doorbell_fd, ignore_ring, NULL, NULL);
	return (probes->rings && probes->scope && probes->learned_kernel && probes->learned_user && probes->doorbell) ||
	       fail_os(err, "mapping the probes' buffers");
}

// Searching the names is far quicker than parsing the types.
static bool inspect_kernel(struct probe_config *config, struct error *err)
{
	static const char cast[] = "\0bpf_rdonly_cast";
	SCOPED(buffer) struct buffer types = {0};
	vec_reserve(&types, 8 << 20);
	if (!file_read_path("/sys/kernel/btf/vmlinux", &types, 256 << 20))
		return fail_os(err, "recording needs a kernel built with CONFIG_DEBUG_INFO_BTF, and /sys mounted: "
		                    "reading /sys/kernel/btf/vmlinux");
	config->direct_kernel_reads = memmem(types.items, types.count, cast, sizeof(cast)) != NULL;
	return true;
}

static bool fail_to_load(struct error *err)
{
	if (errno == EPERM)
		return fail(err, "the kernel refuses to load BPF programs, even for root: in a container, run it with "
		                 "--privileged; otherwise look for a security policy or lockdown that forbids BPF");
	if (errno == ENOMEM)
		return fail(err, "there is not enough memory for the probes' buffers: choose a smaller --buffer");
	return fail_os(err, "loading the probes, which need Linux 6.1 or later (%s)", last_warning);
}

bool probes_load(const struct probe_config *config, unsigned cpu_count, const char *const *groups,
                 struct probes **probes_out, struct error *err)
{
	SCOPED(probes) struct probes *probes = mem_zalloc(sizeof(*probes));
	probes->config = *config;
	probes->cpu_count = cpu_count;
	if (!inspect_kernel(&probes->config, err))
		return false;
	libbpf_set_print(keep_warning);
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "wholetrace");
	probes->object = bpf_object__open_mem(probe_object, probe_object_end - probe_object, &options);
	if (!probes->object)
		return fail_to_load(err);

	for (struct bpf_program *program = NULL; (program = bpf_object__next_program(probes->object, program));) {
		const char *const *group = groups;
		while (*group && !in_group(program, *group))
			group++;
		bpf_program__set_autoload(program, *group != NULL);
	}
	if (bpf_map__set_value_size(find_map(probes, "rings"), ring_stride(probes)) ||
	    bpf_map__set_max_entries(find_map(probes, "rings"), cpu_count) ||
	    bpf_map__set_initial_value(find_map(probes, ".rodata.config"), &probes->config, sizeof(probes->config)) ||
	    bpf_object__load(probes->object))
		return fail_to_load(err);
	if (!map_shared_memory(probes, err))
		return false;
	*probes_out = MOVE(probes);
	return true;
}

bool probes_attach(struct probes *probes, const char *group, struct error *err)
{
	for (struct bpf_program *program = NULL; (program = bpf_object__next_program(probes->object, program));) {
		bool is_raw = bpf_program__type(program) == BPF_PROG_TYPE_RAW_TRACEPOINT;
		if (!in_group(program, group) ||
		    (!is_raw && bpf_program__expected_attach_type(program) != BPF_TRACE_RAW_TP))
			continue;
		struct bpf_link *link = bpf_program__attach(program);
		// Raw tracepoints stand for features that a kernel may be built without, and then never needs.
		if (!link && !(is_raw && errno == ENOENT))
			return fail_os(err, "attaching to %s", bpf_program__section_name(program));
		if (link)
			vec_push(&probes->links, link);
	}
	return true;
}

void probes_detach_all(struct probes *probes)
{
	while (probes->links.count)
		bpf_link__destroy(probes->links.items[--probes->links.count]);
}

bool probes_attach_event(const struct probes *probes, const char *name, int event_fd, struct error *err)
{
	int program_fd = bpf_program__fd(bpf_object__find_program_by_name(probes->object, name));
	return !ioctl(event_fd, PERF_EVENT_IOC_SET_BPF, program_fd) || fail_os(err, "attaching %s", name);
}

bool probes_iterate(const struct probes *probes, const char *name, struct buffer *out, struct error *err)
{
	int program_fd = bpf_program__fd(bpf_object__find_program_by_name(probes->object, name));
	SCOPED(fd) int link = bpf_link_create(program_fd, 0, BPF_TRACE_ITER, NULL);
	SCOPED(fd) int fd = link < 0 ? -1 : bpf_iter_create(link);
	return (fd >= 0 && file_read_rest(fd, out, (size_t)4 << 30)) || fail_os(err, "running %s", name);
}

uint64_t probes_skipped_count(const struct probes *probes, const char *group)
{
	uint64_t count = 0;
	for (struct bpf_program *program = NULL; (program = bpf_object__next_program(probes->object, program));) {
		struct bpf_prog_info info = {0};
		if (in_group(program, group) && bpf_program__expected_attach_type(program) == BPF_TRACE_RAW_TP &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &(__u32){sizeof(info)}))
			count += info.recursion_misses;
	}
	return count;
}

void probes_add_to_scope(struct probes *probes, uint32_t tgid)
{
	__atomic_fetch_or(&probes->scope[tgid % MOST_TIDS / 64], 1ULL << tgid % 64, __ATOMIC_SEQ_CST);
}

bool probes_in_scope(const struct probes *probes, uint32_t tgid)
{
	return !probes->config.scoped || probes->scope[tgid % MOST_TIDS / 64] >> tgid % 64 & 1;
}

void probes_clear_doorbell(struct probes *probes)
{
	ring_buffer__consume(probes->doorbell);
}

void probes_free(struct probes *probes)
{
	probes_detach_all(probes);
	vec_free(&probes->links);
	VEC_FOR(mapping, &probes->mappings)
		munmap(mapping->start, mapping->size);
	vec_free(&probes->mappings);
	ring_buffer__free(probes->doorbell);
	bpf_object__close(probes->object);
	free(probes);
}

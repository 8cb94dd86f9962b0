#include "record/probes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/fd_path.h"
#include "base/file.h"
#include "base/parse.h"
#include "record/kernel_types.h"
#include "record/source.h"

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

// The source that a program or map is named for, or SOURCE_COUNT. One source's name may start with another's.
static enum source_id owner_of(const char *name)
{
	enum source_id owner = SOURCE_COUNT;
	size_t longest = 0;
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		size_t length = strlen(source_prefixes[id]);
		if (length > longest && !strncmp(name, source_prefixes[id], length) && name[length] == '_')
			owner = id, longest = length;
	}
	return owner;
}

static bool is_loaded_for(const struct bpf_program *program, enum source_id id)
{
	return bpf_program__autoload(program) && owner_of(bpf_program__name(program)) == id;
}

static size_t ring_stride(const struct probes *probes)
{
	return sizeof(struct ring) + probes->config.ring_bytes + RING_SLACK_BYTES;
}

struct ring *probes_ring(const struct probes *probes, unsigned cpu)
{
	return (struct ring *)(probes->rings + cpu * ring_stride(probes));
}

struct bpf_program *probes_program(const struct probes *probes, const char *name)
{
	return bpf_object__find_program_by_name(probes->object, name);
}

struct bpf_map *probes_map(const struct probes *probes, const char *name)
{
	return bpf_object__find_map_by_name(probes->object, name);
}

void *probes_map_array(struct probes *probes, const char *name)
{
	const struct bpf_map *map = probes_map(probes, name);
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
	probes->rings = probes_map_array(probes, "rings");
	probes->scope = probes_map_array(probes, "scope");
	probes->learned_kernel = probes_map_array(probes, "learned_kernel");
	probes->learned_user = probes_map_array(probes, "learned_user");
	probes->doorbell_fd = bpf_map__fd(probes_map(probes, "doorbell"));
	probes->doorbell = ring_buffer__new(probes->doorbell_fd, ignore_ring, NULL, NULL);
	return (probes->rings && probes->scope && probes->learned_kernel && probes->learned_user && probes->doorbell) ||
	       fail_os(err, "mapping the probes' buffers");
}

// A source that is off costs neither the verifier's time nor its maps' memory.
static void choose_parts(struct probes *probes, const struct kernel_features *kernel)
{
	enum {
		LRU_ENTRIES_OF_A_CPU = 128 // which it sets aside, so that the map evicts before it is full
	};
	static const char typed[] = "tp_btf/";
	for (struct bpf_program *program = NULL; (program = bpf_object__next_program(probes->object, program));) {
		const char *section = bpf_program__section_name(program);
		bool is_on = probes->config.sources >> owner_of(bpf_program__name(program)) & 1;
		bool is_typed = starts_with(section, typed);
		bpf_program__set_autoload(
		        program, is_on && (!is_typed || kernel_has_tracepoint(kernel, section + strlen(typed))));
	}
	for (struct bpf_map *map = NULL; (map = bpf_object__next_map(probes->object, map));) {
		enum source_id id = owner_of(bpf_map__name(map));
		bpf_map__set_autocreate(map, id == SOURCE_COUNT || probes->config.sources >> id & 1);
		if (bpf_map__type(map) == BPF_MAP_TYPE_LRU_HASH)
			bpf_map__set_max_entries(map,
			                         bpf_map__max_entries(map) + probes->cpu_count * LRU_ENTRIES_OF_A_CPU);
	}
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

bool probes_open(const struct probe_config *config, unsigned cpu_count, const struct kernel_features *kernel,
                 struct probes **probes_out, struct error *err)
{
	SCOPED(probes) struct probes *probes = mem_zalloc(sizeof(*probes));
	probes->config = *config;
	probes->cpu_count = cpu_count;
	libbpf_set_print(keep_warning);
	probes->types_fd = memfd_create("types", MFD_CLOEXEC);
	struct short_text types_path = fd_path(probes->types_fd);
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "wholetrace", .btf_custom_path = types_path.text);
	probes->object = bpf_object__open_mem(probe_object, probe_object_end - probe_object, &options);
	if (!probes->object)
		return fail_to_load(err);
	if (!kernel_types_write(bpf_object__btf(probes->object), probes->types_fd, &probes->config.type_ids, err))
		return false;
	choose_parts(probes, kernel);
	*probes_out = MOVE(probes);
	return true;
}

void probes_leave_out(struct probes *probes, const char *program)
{
	bpf_program__set_autoload(probes_program(probes, program), false);
}

bool probes_load(struct probes *probes, struct error *err)
{
	if (bpf_map__set_value_size(probes_map(probes, "rings"), ring_stride(probes)) ||
	    bpf_map__set_max_entries(probes_map(probes, "rings"), probes->cpu_count) ||
	    bpf_map__set_initial_value(probes_map(probes, ".rodata.config"), &probes->config, sizeof(probes->config)) ||
	    bpf_object__load(probes->object))
		return fail_to_load(err);
	close(MOVE_FD(probes->types_fd));
	return map_shared_memory(probes, err);
}

bool probes_attach(struct probes *probes, enum source_id id, struct error *err)
{
	for (struct bpf_program *program = NULL; (program = bpf_object__next_program(probes->object, program));) {
		bool is_raw = bpf_program__type(program) == BPF_PROG_TYPE_RAW_TRACEPOINT;
		if (!is_loaded_for(program, id) ||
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
	int program_fd = bpf_program__fd(probes_program(probes, name));
	return !ioctl(event_fd, PERF_EVENT_IOC_SET_BPF, program_fd) || fail_os(err, "attaching %s", name);
}

bool probes_iterate(const struct probes *probes, const char *name, struct buffer *out, struct error *err)
{
	int program_fd = bpf_program__fd(probes_program(probes, name));
	SCOPED(fd) int link = bpf_link_create(program_fd, 0, BPF_TRACE_ITER, NULL);
	SCOPED(fd) int fd = link < 0 ? -1 : bpf_iter_create(link);
	return (fd >= 0 && file_read_rest(fd, out, (size_t)4 << 30)) || fail_os(err, "running %s", name);
}

uint64_t probes_skipped_count(const struct probes *probes, enum source_id id)
{
	uint64_t count = 0;
	for (struct bpf_program *program = NULL; (program = bpf_object__next_program(probes->object, program));) {
		struct bpf_prog_info info = {0};
		if (bpf_program__expected_attach_type(program) == BPF_TRACE_RAW_TP && is_loaded_for(program, id) &&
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
	fd_cleanup(&probes->types_fd);
	bpf_object__close(probes->object);
	free(probes);
}

// What perf says about the machine and the recording.
#include "base/shell.h"
#include "import/linux/tracing_data.h"
#include "import/perf/file.h"
#include "symbols/elf_file.h"

enum {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID,
	FEATURE_HOSTNAME,
	FEATURE_OSRELEASE,
	FEATURE_VERSION,
	FEATURE_ARCH,
	FEATURE_NRCPUS,
	FEATURE_CPUDESC,
	FEATURE_TOTAL_MEM = 10,
	FEATURE_CMDLINE,
	FEATURE_EVENT_DESC,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_CLOCK_DATA = 29
};

static const char *read_text(struct perf_file *file, struct cursor *in)
{
	return perf_keep_text(file, cursor_split(in, cursor_u32(in)));
}

static const char *read_fact(struct perf_file *file, struct cursor in, const char *name)
{
	const char *text = read_text(file, &in);
	if (!*text)
		return NULL;
	trace_writer_fact(file->import->writer, name, text);
	return text;
}

void perf_read_tracing_data(struct perf_file *file, struct cursor in)
{
	struct tracing_data data;
	if (tracing_data_start(&in, &data, &(struct error){0}))
		tracing_data_read_parts(&in, &data, file->tracepoints);
}

void perf_read_build_id(struct perf_file *file, struct perf_record record)
{
	enum {
		HAS_SIZE = 1 << 15,
		MOST_BYTES = 20
	};
	uint8_t bytes[24];
	cursor_u32(&record.body);
	cursor_read(&record.body, bytes, sizeof(bytes));
	size_t size = record.misc & HAS_SIZE ? MIN(bytes[MOST_BYTES], MOST_BYTES) : MOST_BYTES;
	// Before perf stored the size, it padded shorter ids with zeros.
	while (!(record.misc & HAS_SIZE) && size && !memcmp(bytes + size - 4, "\0\0\0", 4))
		size -= 4;
	if ((record.misc & PERF_RECORD_MISC_CPUMODE_MASK) > PERF_RECORD_MISC_USER)
		return;
	const char *path = perf_keep_text(file, record.body);
	// The kernel goes by the path of its vmlinux if perf found one.
	if ((record.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
	    strstr(basename(path), "vmlinux"))
		path = KERNEL_PATH;
	uint32_t id = strings_intern(&file->paths, path, strlen(path));
	vec_extend_to(&file->build_ids, id + 1);
	build_id_set(&file->build_ids.items[id], bytes, size);
}

static void read_build_ids(struct perf_file *file, struct cursor in)
{
	while (in.left) {
		struct perf_event_header header;
		cursor_read(&in, &header, sizeof(header));
		struct cursor body = cursor_split(&in, header.size - sizeof(header));
		if (!in.failed)
			perf_read_build_id(file, (struct perf_record){header.type, header.misc, body});
	}
}

static void read_command_line(struct perf_file *file, struct cursor in)
{
	SCOPED(buffer) struct buffer line = {0};
	for (uint32_t count = cursor_u32(&in); count && in.left; count--)
		shell_add_word(&line, string_of(read_text(file, &in)));
	trace_writer_fact(file->import->writer, "command", buffer_text(&line));
}

static void read_event_names(struct perf_file *file, struct cursor in)
{
	uint32_t count = cursor_u32(&in), attr_bytes = cursor_u32(&in);
	for (uint32_t i = 0; i < count && in.left; i++) {
		cursor_take(&in, attr_bytes);
		uint64_t id_count = cursor_u32(&in);
		const char *name = read_text(file, &in);
		struct cursor ids = cursor_split(&in, id_count * sizeof(uint64_t));
		struct perf_event *event = perf_event_by_id(file, cursor_u64(&ids));
		event = event || i >= file->events.count ? event : &file->events.items[i];
		if (event && *name)
			event->name = name;
	}
}

void perf_read_feature(struct perf_file *file, uint64_t feature, struct cursor in)
{
	struct machine *machine = file->tracepoints->machine;
	switch (feature) {
	case FEATURE_TRACING_DATA:
		perf_read_tracing_data(file, in);
		break;
	case FEATURE_BUILD_ID:
		read_build_ids(file, in);
		break;
	case FEATURE_HOSTNAME:
		file->host = read_fact(file, in, "host");
		break;
	case FEATURE_OSRELEASE:
		file->release = read_fact(file, in, "kernel");
		break;
	case FEATURE_VERSION:
		read_fact(file, in, "perf_version");
		break;
	case FEATURE_ARCH:
		file->architecture = read_fact(file, in, "architecture");
		break;
	case FEATURE_NRCPUS:
		cursor_u32(&in); // those that are available; those online follow
		machine_cpus_fact(machine, cursor_u32(&in));
		break;
	case FEATURE_CPUDESC:
		read_fact(file, in, "cpu_model");
		break;
	case FEATURE_TOTAL_MEM:
		machine_count_fact(machine, "", "memory_bytes", cursor_u64(&in) << 10);
		break;
	case FEATURE_CMDLINE:
		read_command_line(file, in);
		break;
	case FEATURE_EVENT_DESC:
		read_event_names(file, in);
		break;
	case FEATURE_DIR_FORMAT:
		if (!file->import->part_count)
			import_warn(file->import,
			            "the samples of perf record --threads lie in the files beside this one: "
			            "open their folder");
		break;
	case FEATURE_CLOCK_DATA:
		cursor_u64(&in); // its version, and which clock
		file->clock.wall_ns = (int64_t)(cursor_u64(&in) % FARTHEST_TIME_NS);
		file->clock.own_ns = (int64_t)(cursor_u64(&in) % FARTHEST_TIME_NS);
		break;
	default:
		break;
	}
}

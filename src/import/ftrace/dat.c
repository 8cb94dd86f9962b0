// Imports trace-cmd's trace.dat (docs/import/linux.md). Version 6 has its parts in a fixed order. Version 7 has a chain
// of options that lead to sections, and can be compressed.
#include <libdeflate.h>
#include <stdio.h>
#include <zstd.h>

#include "base/text.h"
#include "import/ftrace/pages.h"
#include "import/linux/unpacking.h"

enum option {
	OPTION_DONE,
	OPTION_BUFFER = 3,
	OPTION_TRACECLOCK,
	OPTION_UNAME,
	OPTION_CPUCOUNT = 8,
	OPTION_TSC2NSEC = 14,
	OPTION_HEADER_INFO = 16,
	OPTION_FTRACE_EVENTS,
	OPTION_EVENT_FORMATS,
	OPTION_KALLSYMS,
	OPTION_CMDLINES = 21,
	OPTION_BUFFER_TEXT,
	OPTION_COUNT
};

enum {
	SECTION_IS_COMPRESSED = 1,
	LABEL_BYTES = 10
};

struct dat {
	struct import *import;
	struct log log;
	struct pages pages;
	const char *compression;
	struct cursor options[OPTION_COUNT]; // the last of each
	VEC(struct cursor) buffers;          // those options
	size_t unread_bytes;                 // parts that overlap must not multiply the work
	uint64_t unpacked_bytes;
	bool is_damaged;
};

static void dat_cleanup(struct dat *dat)
{
	pages_cleanup(&dat->pages);
	log_cleanup(&dat->log);
	vec_free(&dat->buffers);
}

static struct cursor part_at(const struct dat *dat, uint64_t offset)
{
	return cursor_at(dat->import->bytes.at, dat->import->bytes.left, offset);
}

// As much as there is of it.
static struct cursor take_part(struct dat *dat, struct cursor *in, uint64_t size)
{
	size_t available = MIN(in->left, dat->unread_bytes);
	dat->is_damaged |= size > available || (size && in->failed);
	dat->unread_bytes -= MIN(size, available);
	return cursor_split(in, MIN(size, available));
}

static bool inflate_block(struct cursor packed, void *out, size_t size)
{
	struct libdeflate_decompressor *inflater = mem_checked(libdeflate_alloc_decompressor());
	bool is_done =
	        libdeflate_zlib_decompress(inflater, packed.at, packed.left, out, size, NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(inflater);
	return is_done;
}

static struct cursor unpack_block(struct dat *dat, struct cursor *in)
{
	uint32_t packed_bytes = cursor_u32(in), size = cursor_u32(in);
	struct cursor packed = take_part(dat, in, packed_bytes);
	if (packed.left && packed.left == packed_bytes && unpacking_may_take(dat->import, &dat->unpacked_bytes, size)) {
		void *out = arena_alloc(&dat->log.arena, size);
		if (!strcmp(dat->compression, "zlib") ? inflate_block(packed, out, size)
		                                      : ZSTD_decompress(out, size, packed.at, packed.left) == size)
			return cursor_over(out, size);
	}
	dat->is_damaged = true;
	cursor_fail(in);
	return *in;
}

static bool is_compressed(struct cursor section)
{
	cursor_u16(&section);
	return cursor_u16(&section) & SECTION_IS_COMPRESSED;
}

static struct cursor section_at(struct dat *dat, uint64_t offset)
{
	struct cursor in = part_at(dat, offset), head = cursor_split(&in, 8);
	uint64_t size = cursor_u64(&in);
	dat->is_damaged |= in.failed;
	return is_compressed(head) ? unpack_block(dat, &in) : take_part(dat, &in, size);
}

static struct cursor section_of(struct dat *dat, enum option option)
{
	return dat->options[option].left ? section_at(dat, cursor_u64(&dat->options[option])) : (struct cursor){0};
}

// Up to the last, which version 7 gives the offset of more. Returns that.
static uint64_t read_options(struct dat *dat, struct cursor *in, bool last_has_size)
{
	for (uint16_t option; (option = cursor_u16(in)) != OPTION_DONE;) {
		struct cursor value = cursor_split(in, cursor_u32(in));
		if (option == OPTION_BUFFER)
			vec_push(&dat->buffers, value);
		else if (option < OPTION_COUNT)
			dat->options[option] = value;
	}
	uint64_t next = last_has_size && cursor_u32(in) ? cursor_u64(in) : 0;
	dat->is_damaged |= in->failed;
	return next;
}

static void use_options(struct dat *dat)
{
	struct cursor tick = dat->options[OPTION_TSC2NSEC], names = dat->options[OPTION_UNAME];
	dat->pages.tick.multiplier = cursor_u32(&tick);
	dat->pages.tick.shift = cursor_u32(&tick);
	char host[65], release[65], architecture[65];
	if (sscanf(cursor_string(&names), "%*s %64s %64s %64s", host, release, architecture) == 3) {
		trace_writer_fact(dat->import->writer, "host", host);
		trace_writer_fact(dat->import->writer, "kernel", release);
		trace_writer_fact(dat->import->writer, "architecture", architecture);
	}
	machine_cpus_fact(&dat->log.machine, cursor_u32(&dat->options[OPTION_CPUCOUNT]));
}

static void check_clock(struct dat *dat, const char *clock)
{
	if (!dat->pages.tick.multiplier &&
	    (!strcmp(clock, "x86-tsc") || !strcmp(clock, "counter") || !strcmp(clock, "uptime")))
		import_warn(dat->import, "its clock counts ticks, which are shown as nanoseconds");
}

// Lines of "TID NAME".
static void read_task_names(struct dat *dat, struct cursor *in)
{
	struct cursor bytes = cursor_split(in, cursor_u64(in));
	SCOPED(buffer) struct buffer text = {0};
	buffer_add(&text, bytes.at, bytes.left);
	for (char *rest = buffer_text(&text), *line, *name; (line = strsep(&rest, "\n"));) {
		int32_t tid = (int32_t)strtol(line, &name, 10);
		log_name_thread(&dat->log, tid, string_of(name + (*name == ' ')));
	}
}

static void read_cpu(struct dat *dat, uint32_t cpu, struct cursor *place, bool is_packed)
{
	struct cursor in = part_at(dat, cursor_u64(place));
	uint64_t size = cursor_u64(place);
	if (!size || cpu >= MOST_CPUS)
		return;
	if (!is_packed)
		dat->is_damaged |= !pages_read(&dat->pages, take_part(dat, &in, size), cpu);
	for (uint32_t count = is_packed ? cursor_u32(&in) : 0; count && !in.failed; count--)
		dat->is_damaged |= !pages_read(&dat->pages, unpack_block(dat, &in), cpu);
	dat->is_damaged |= in.failed;
}

static bool skip_label(struct cursor *in, const char *label)
{
	return in->left >= LABEL_BYTES && !memcmp(in->at, label, LABEL_BYTES) && cursor_take(in, LABEL_BYTES);
}

static void read_cpu_table(struct dat *dat, struct cursor *in, uint32_t cpu_count)
{
	dat->is_damaged |= !skip_label(in, "flyrecord");
	struct cursor table = take_part(dat, in, cpu_count * 2ULL * sizeof(uint64_t));
	for (uint32_t cpu = 0; table.left; cpu++)
		read_cpu(dat, cpu, &table, false);
}

static bool read_version_6(struct dat *dat, struct cursor in, struct error *err)
{
	tracing_data_read_parts(&in, &dat->pages.data, &dat->log.tracepoints);
	cursor_take(&in, cursor_u32(&in)); // the formats of trace_printk
	read_task_names(dat, &in);
	uint32_t cpu_count = cursor_u32(&in);
	machine_cpus_fact(&dat->log.machine, cpu_count);
	if (skip_label(&in, "options  "))
		read_options(dat, &in, false);
	if (skip_label(&in, "latency  "))
		return fail(err, "it holds a latency tracer's text: open what trace-cmd report prints instead");
	use_options(dat);
	read_cpu_table(dat, &in, cpu_count);
	char clock[32];
	struct cursor clocks = dat->options[OPTION_TRACECLOCK];
	const char *chosen = strchr(cursor_string(&clocks), '[');
	if (chosen && sscanf(chosen, "[%31[^]]", clock) == 1)
		check_clock(dat, clock);
	VEC_FOR(buffer, &dat->buffers) {
		struct cursor instance = part_at(dat, cursor_u64(buffer));
		read_cpu_table(dat, &instance, cpu_count);
	}
	return true;
}

static void read_buffer(struct dat *dat, struct cursor option)
{
	bool is_packed = is_compressed(part_at(dat, cursor_u64(&option)));
	cursor_string(&option); // the instance
	check_clock(dat, cursor_string(&option));
	dat->pages.data.page_bytes = cursor_u32(&option);
	for (uint32_t count = cursor_u32(&option); count && option.left; count--) {
		uint32_t cpu = cursor_u32(&option);
		read_cpu(dat, cpu, &option, is_packed);
	}
}

static bool read_version_7(struct dat *dat, struct cursor in, struct error *err)
{
	dat->compression = cursor_string(&in);
	cursor_string(&in);
	if (strcmp(dat->compression, "none") != 0 && strcmp(dat->compression, "zstd") != 0 &&
	    strcmp(dat->compression, "zlib") != 0)
		return fail(err, "its compression, '%.20s', is not supported", dat->compression);
	for (uint64_t offset = cursor_u64(&in); offset;) {
		in = section_at(dat, offset);
		offset = read_options(dat, &in, true);
	}
	if (dat->options[OPTION_BUFFER_TEXT].left)
		return fail(err, "it holds a latency tracer's text: open what trace-cmd report prints instead");
	use_options(dat);
	in = section_of(dat, OPTION_HEADER_INFO);
	tracing_data_read_headers(&in, &dat->pages.data);
	in = section_of(dat, OPTION_FTRACE_EVENTS);
	tracing_data_read_group(&in, "ftrace", &dat->log.tracepoints);
	in = section_of(dat, OPTION_EVENT_FORMATS);
	tracing_data_read_groups(&in, &dat->log.tracepoints);
	in = section_of(dat, OPTION_KALLSYMS);
	dat->pages.data.kallsyms = cursor_split(&in, cursor_u32(&in));
	in = section_of(dat, OPTION_CMDLINES);
	read_task_names(dat, &in);
	VEC_FOR(buffer, &dat->buffers)
		read_buffer(dat, *buffer);
	return true;
}

static bool read_dat(struct import *import, struct error *err)
{
	SCOPED(dat) struct dat dat = {import, .pages = {&dat.log}, .unread_bytes = import->bytes.left};
	log_init(&dat.log, import);
	struct cursor in = import->bytes;
	if (!tracing_data_start(&in, &dat.pages.data, err))
		return false;
	const char *version = dat.pages.data.version;
	if (strcmp(version, "6") != 0 && strcmp(version, "7") != 0)
		return fail(err, "it has version %.20s of trace.dat; 6 and 7 are supported", version);
	if (!(*version == '6' ? read_version_6(&dat, in, err) : read_version_7(&dat, in, err)))
		return false;
	if (dat.is_damaged && !dat.log.entries.count)
		return fail(err, "it is cut short or damaged, and none of its events can be reached");
	import->is_cut |= dat.is_damaged;
	if (dat.is_damaged)
		import_warn(import, "the file is cut short or damaged; its intact pages are shown");
	return log_replay(&dat.log, err);
}

static bool recognises(struct cursor head)
{
	const void *magic = cursor_take(&head, strlen(TRACING_MAGIC));
	return magic && !memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC));
}

const struct importer trace_dat_importer = {"trace.dat", recognises, read_dat};

#include <inttypes.h>

#include "base/unpacked.h"
#include "import/etl/kernel/kernel.h"
#include "import/etl/providers.h"
#include "import/etl/stream.h"
#include "trace/start_time.h"
#include "trace/system.h"

#define UNIX_EPOCH 116444736000000000 // as a wall time
#define LOST_ALL ((LOST_HEAP << 1) - 1)

// In the order of their starts.
struct files {
	struct etl_file *items;
	size_t count, capacity;
};

static void files_cleanup(struct files *files)
{
	VEC_FOR(file, files)
		etl_file_cleanup(file);
	vec_free(files);
}

static const char *name_of(const struct etl_file *file)
{
	return file->name ? file->name : "the file";
}

static int compare_files(const void *left, const void *right)
{
	const struct etl_file *a = left, *b = right;
	return a->wall_start != b->wall_start ? COMPARE(a->wall_start, b->wall_start)
	                                      : COMPARE(a->origin_ticks, b->origin_ticks);
}

static bool is_repeated(const struct etl_input *inputs, size_t index)
{
	struct cursor bytes = inputs[index].bytes;
	for (size_t i = 0; i < index; i++)
		if (inputs[i].bytes.left == bytes.left &&
		    (!bytes.left || !memcmp(inputs[i].bytes.at, bytes.at, bytes.left)))
			return true;
	return false;
}

// A part that cannot be read costs only itself.
static bool open_files(struct import *import, const struct etl_input *inputs, size_t count, struct files *files,
                       struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		SCOPED(etl_file) struct etl_file file = {inputs[i].name};
		if (is_repeated(inputs, i))
			continue;
		if (etl_file_open(&file, inputs[i].bytes, err))
			vec_push(files, EXCHANGE(file, (struct etl_file){0}));
		else
			import_warn(import, "%.200s is left out: %.200s", name_of(&file), err->text);
	}
	if (!files->count)
		return count ? false : fail(err, "there is no ETL file");
	vec_sort(files, compare_files);
	VEC_FOR(file, files) {
		if (!etl_file_shares_boot(file, files->items))
			return fail(
			        err,
			        "%s and %s are from different boots, and so share no clock or processes: open them apart",
			        name_of(files->items), name_of(file));
		etl_file_align(file, files->items);
	}
	return true;
}

static void add_loss(struct etl *etl, int64_t start_ns, int64_t end_ns, int cpu, uint64_t count, const char *reason)
{
	start_ns = MIN(MAX(start_ns, 0), etl->end_ns);
	BACKLOG_ADD(&etl->backlog, lost, .time_ns = start_ns,
	            .duration_ns = MAX(MIN(end_ns, etl->end_ns) - start_ns, 0), .cpu = cpu, .count = count,
	            .affects = LOST_ALL, .reason = etl_word(etl, reason));
}

// A ring that has wrapped begins with what is left of it.
static int64_t find_start_ns(const struct files *files, const struct etl_stream *stream)
{
	int64_t start_ns = INT64_MAX;
	VEC_FOR(file, files)
		start_ns = file->has_wrapped ? start_ns : 0;
	VEC_FOR(gap, &stream->gaps)
		if (gap->cause == GAP_OVERWRITTEN && gap->end_ns != ETL_FARTHEST_NS)
			start_ns = MIN(start_ns, gap->end_ns);
	return start_ns == INT64_MAX ? 0 : MAX(start_ns, 0);
}

static void report_gaps(struct etl *etl, const struct etl_stream *stream, int64_t start_ns)
{
	static const char *const reasons[] = {[GAP_DROPPED] = "Windows dropped events",
	                                      [GAP_OVERWRITTEN] = "overwritten in the ring",
	                                      [GAP_DAMAGED] = "damaged file",
	                                      [GAP_CUT] = "the file is cut short"};
	VEC_FOR(gap, &stream->gaps) {
		if (gap->end_ns > start_ns)
			add_loss(etl, MAX(gap->start_ns, start_ns), gap->end_ns, gap->cpu, 0, reasons[gap->cause]);
		if (gap->cause == GAP_DAMAGED)
			import_warn(etl->import, "some buffers are damaged: the table 'lost' says when");
	}
}

static void report_files(struct etl *etl, const struct files *files, const int64_t *ends_ns)
{
	int64_t covered_ns = 0;
	VEC_FOR(file, files) {
		if (file->is_cut)
			import_warn(etl->import, "%.200s is cut short: this is its intact part", name_of(file));
		if (file->damaged_bytes)
			import_warn(etl->import, "%.200s has %zu damaged bytes, which are left out", name_of(file),
			            file->damaged_bytes);
		if (file->lost_events)
			add_loss(etl, etl->end_ns, 0, -1, file->lost_events,
			         "Windows dropped events, at unknown times");
		if (file->lost_buffers)
			add_loss(etl, etl->end_ns, 0, -1, 0, "Windows dropped whole buffers, at unknown times");
		if (file->lost_events || file->lost_buffers)
			import_warn(etl->import, "Windows dropped %u events and %u buffers while it wrote %.200s",
			            file->lost_events, file->lost_buffers, name_of(file));
		if (file->start_ns > covered_ns && covered_ns)
			add_loss(etl, covered_ns, file->start_ns, -1, 0, "between the files");
		covered_ns = MAX(covered_ns, ends_ns[file - files->items]);
	}
}

static void add_number(struct etl *etl, const char *name, uint64_t number)
{
	SCOPED(mem) char *text = mem_printf("%" PRIu64, number);
	trace_writer_fact(etl->import->writer, name, text);
}

// The system configuration may improve on these.
static void describe_machine(struct etl *etl, const struct etl_file *file)
{
	struct trace_writer *writer = etl->import->writer;
	SCOPED(mem) char *version = mem_printf("%u.%u.%u", file->major, file->minor, file->build & 0xfffffff);
	trace_writer_fact(writer, FACT_SYSTEM, SYSTEM_WINDOWS);
	trace_writer_fact(writer, "kernel", version);
	trace_writer_fact(writer, "architecture", file->pointer_size == 8 ? "x86_64" : "i686");
	trace_writer_fact(writer, "clock", etl_file_clock_name(file));
	add_number(etl, "cpus", file->cpu_count);
}

static void read_records(struct etl *etl, const struct files *files, struct etl_stream *stream)
{
	struct etl_kernel *kernel = etl_kernel_new(etl);
	etl->providers = etl_providers_new(etl);
	SCOPED(mem) int64_t *ends_ns = mem_zarray(files->count, sizeof(*ends_ns));
	uint64_t count = 0;
	for (const struct etl_record *record; (record = etl_stream_next(stream)); count++) {
		etl->end_ns = MAX(etl->end_ns, record->time_ns);
		ends_ns[record->file - files->items] = etl->end_ns;
		if (!etl_kernel_add(kernel, record))
			etl_providers_add(etl->providers, record);
	}
	report_files(etl, files, ends_ns);
	add_number(etl, "records", count);
	if (stream->untimely_count)
		import_warn(etl->import,
		            "%" PRIu64 " records are left out, as their times are far outside the recording",
		            stream->untimely_count);
	etl_providers_finish(etl->providers);
	etl_kernel_finish(kernel);
	etl_providers_free(etl->providers);
	etl_kernel_free(kernel);
}

// Time 0 is that of Windows' own tools, even if something that ended later had begun before.
static void write_events(struct etl *etl, const struct etl_file *first, int64_t start_ns)
{
	start_time_write(etl->import->writer, MAX(etl_wall_ns(first->wall_boot, first->wall_start), 0) + start_ns,
	                 etl_wall_ns(UNIX_EPOCH, first->wall_start) + start_ns);
	etl->backlog.first_ns = start_ns;
	etl->backlog.last_ns = MAX(etl->end_ns, start_ns);
	backlog_write(&etl->backlog, etl->import->writer);
}

static void etl_cleanup(struct etl *etl)
{
	cast_cleanup(&etl->cast);
	backlog_cleanup(&etl->backlog);
	idmap_cleanup(&etl->words);
}

// Against what the user gave, since an archive and the buffers in it would multiply their ratios.
static bool check_unpacked_size(const struct import *import, const struct files *files, struct error *err)
{
	uint64_t given_bytes = import->part_count ? 0 : import->bytes.left, record_bytes = 0;
	for (size_t i = 0; i < import->part_count; i++)
		given_bytes += import->parts[i].bytes.left;
	VEC_FOR(file, files)
		VEC_FOR(buffer, &file->buffers)
			record_bytes += buffer->size;
	return record_bytes <= unpacked_most_bytes(given_bytes) ||
	       fail(err, "its records unpack to more than the limit, which is " UNPACKED_LIMIT_TEXT);
}

bool etl_read(struct import *import, const struct etl_input *inputs, size_t count, struct error *err)
{
	SCOPED(files) struct files files = {0};
	SCOPED(etl_stream) struct etl_stream stream = {0};
	if (!open_files(import, inputs, count, &files, err) || !check_unpacked_size(import, &files, err) ||
	    !etl_stream_open(&stream, files.items, files.count, err))
		return false;
	SCOPED(etl) struct etl etl = {import, .cast = {import->writer, &etl.backlog}};
	describe_machine(&etl, files.items);
	read_records(&etl, &files, &stream);
	int64_t start_ns = find_start_ns(&files, &stream);
	report_gaps(&etl, &stream, start_ns);
	write_events(&etl, files.items, start_ns);
	return true;
}

static bool read_parts(struct import *import, struct error *err)
{
	SCOPED(vec) VEC(struct etl_input) inputs = {0};
	for (size_t i = 0; i < import->part_count; i++)
		vec_push(&inputs, (struct etl_input){import->parts[i].path, import->parts[i].bytes});
	if (!inputs.count)
		vec_push(&inputs, (struct etl_input){.bytes = import->bytes});
	return etl_read(import, inputs.items, inputs.count, err);
}

const struct importer etl_importer = {"etl", etl_file_recognises, read_parts, .has_parts = true};

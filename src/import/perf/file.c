#include "import/perf/file.h"

#include <zstd.h>

#include "base/units.h"
#include "import/linux/unpacking.h"
#include "import/perf/sample.h"
#include "symbols/addresses.h"

enum {
	PIPE_HEADER_BYTES = 16,
	FEATURE_WORDS = 4,
	UNPACKED_STEP_BYTES = 256 << 10
};

struct reader {
	struct perf_file *file;
	ZSTD_DStream *zstd; // all compressed records make one stream
	struct buffer unpacked;
	uint64_t unpacked_bytes;
	uint64_t time_ns;
};

static void reader_cleanup(struct reader *reader)
{
	ZSTD_freeDStream(reader->zstd);
	buffer_cleanup(&reader->unpacked);
}

const char *perf_keep_text(struct perf_file *file, struct cursor bytes)
{
	return bytes.left
	               ? arena_text(&file->arena, (const char *)bytes.at, strnlen((const char *)bytes.at, bytes.left))
	               : "";
}

// A shorter attribute than ours lacks the newer fields, and a longer one has some that nothing here needs.
static void add_event(struct perf_file *file, struct cursor attr, struct cursor ids)
{
	struct perf_event event = {0};
	cursor_read(&attr, &event.attr, MIN(attr.left, sizeof(event.attr)));
	vec_push(&file->events, event);
	file->tracepoints->machine->is_scoped |= event.attr.enable_on_exec;
	while (ids.left >= sizeof(uint64_t))
		*idmap_slot(&file->events_by_id, cursor_u64(&ids)) = file->events.count;
}

static void read_attr_record(struct perf_file *file, struct cursor body)
{
	struct cursor size = cursor_at(body.at, body.left, offsetof(struct perf_event_attr, size));
	uint32_t size_bytes = cursor_u32(&size);
	struct cursor attr = cursor_split(&body, size_bytes ? size_bytes : PERF_ATTR_SIZE_VER0);
	if (!body.failed)
		add_event(file, attr, body);
}

static void read_event_update(struct perf_file *file, struct cursor body)
{
	enum {
		UPDATE_NAME = 2
	};
	uint64_t type = cursor_u64(&body);
	struct perf_event *event = perf_event_by_id(file, cursor_u64(&body));
	if (event && type == UPDATE_NAME)
		event->name = perf_keep_text(file, body);
}

static void add_entry(struct reader *reader, const uint8_t *bytes, struct perf_record record)
{
	struct perf_file *file = reader->file;
	struct perf_sample sample;
	struct perf_stamp *stamp = &sample.stamp;
	if (record.type != PERF_RECORD_SAMPLE) {
		*stamp = perf_read_stamp(file, record.body);
	} else if (perf_read_sample(file, record.body, &sample)) {
		struct perf_event *event = stamp->event;
		perf_count_sample(event, stamp->time_ns, stamp->tid, sample.period);
		if (!(event->attr.sample_type & PERF_SAMPLE_TIME)) {
			import_warn(file->import, "its samples have no times, and are shown a millisecond apart");
			reader->time_ns += NS_PER_MS;
		}
	} else {
		import_warn(file->import, "some samples are damaged, or belong to no event, and were left out");
		return;
	}
	machine_learn_pid(file->tracepoints->machine, stamp->tid, stamp->pid);
	const struct perf_event_attr *attr = stamp->event ? &stamp->event->attr : NULL;
	if (attr && attr->sample_type & PERF_SAMPLE_TIME && (attr->sample_id_all || record.type == PERF_RECORD_SAMPLE))
		reader->time_ns = stamp->time_ns;
	// Some of the records that perf makes up at the end have the greatest time of all.
	if (reader->time_ns > FARTHEST_TIME_NS)
		reader->time_ns = file->latest_ns;
	// Time 0 is for what was there already, which a sample never is.
	reader->time_ns += !reader->time_ns && record.type == PERF_RECORD_SAMPLE;
	file->latest_ns = MAX(file->latest_ns, reader->time_ns);
	vec_push(&file->entries, (struct perf_entry){reader->time_ns, bytes});
}

// `rest` is what follows the record, where two types keep their data.
static void take_record(struct reader *reader, const uint8_t *bytes, struct cursor *rest)
{
	struct perf_file *file = reader->file;
	struct perf_record record = perf_record_at(bytes);
	struct cursor body = record.body;
	if (record.type < RECORD_TYPES)
		file->counts[record.type]++;
	if (record.type < RECORD_ATTR) {
		add_entry(reader, bytes, record);
	} else if (record.type == RECORD_ATTR) {
		read_attr_record(file, body);
	} else if (record.type == RECORD_TRACING_DATA) {
		perf_read_tracing_data(file, cursor_split(rest, cursor_u32(&body)));
	} else if (record.type == RECORD_BUILD_ID) {
		perf_read_build_id(file, record);
	} else if (record.type == RECORD_AUXTRACE) {
		import_warn(file->import,
		            "hardware traces such as Intel PT are not decoded: perf inject --itrace does that");
		cursor_take(rest, cursor_u64(&body));
	} else if (record.type == RECORD_THREAD_MAP) {
		file->tracepoints->machine->is_scoped |= cursor_u64(&body) && (int32_t)cursor_u64(&body) > 0;
	} else if (record.type == RECORD_EVENT_UPDATE) {
		read_event_update(file, body);
	} else if (record.type == RECORD_FEATURE) {
		uint64_t feature = cursor_u64(&body);
		perf_read_feature(file, feature, body);
	}
}

// NULL, without moving, unless a whole record comes next.
static const uint8_t *next_record(struct cursor *in)
{
	struct perf_event_header header;
	if (in->left < sizeof(header))
		return NULL;
	memcpy(&header, in->at, sizeof(header));
	return header.size >= sizeof(header) && header.size <= in->left ? cursor_take(in, header.size) : NULL;
}

// A record can lie across two compressed ones, so the rest is kept. False if that cannot be the start of one.
static bool take_unpacked(struct reader *reader)
{
	struct buffer *unpacked = &reader->unpacked;
	struct cursor in = cursor_over(unpacked->items, unpacked->count);
	while (next_record(&in))
		continue;
	size_t whole_bytes = unpacked->count - in.left;
	struct cursor kept = cursor_over(arena_text(&reader->file->arena, unpacked->items, whole_bytes), whole_bytes);
	for (const uint8_t *bytes; (bytes = next_record(&kept));)
		take_record(reader, bytes, &kept);
	memmove(unpacked->items, in.at, unpacked->count = in.left);
	return in.left <= UINT16_MAX;
}

static bool unpack(struct reader *reader, struct perf_record record)
{
	struct cursor body = record.body;
	if (record.type == RECORD_COMPRESSED2)
		body = cursor_split(&record.body, cursor_u64(&record.body));
	if (!reader->zstd)
		reader->zstd = mem_checked(ZSTD_createDStream());
	ZSTD_inBuffer in = {body.at, body.left};
	for (bool is_full = true; in.pos < in.size || is_full;) {
		vec_reserve(&reader->unpacked, UNPACKED_STEP_BYTES);
		ZSTD_outBuffer out = {reader->unpacked.items + reader->unpacked.count, UNPACKED_STEP_BYTES};
		if (ZSTD_isError(ZSTD_decompressStream(reader->zstd, &out, &in)) ||
		    !unpacking_may_take(reader->file->import, &reader->unpacked_bytes, out.pos))
			return false;
		is_full = out.pos == out.size;
		reader->unpacked.count += out.pos;
		if (!take_unpacked(reader))
			return false;
	}
	return true;
}

static void read_records(struct perf_file *file, struct cursor in)
{
	SCOPED(reader) struct reader reader = {file};
	for (const uint8_t *bytes; (bytes = next_record(&in));) {
		struct perf_record record = perf_record_at(bytes);
		take_record(&reader, bytes, &in);
		if ((record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED2) && !unpack(&reader, record))
			cursor_fail(&in);
	}
	file->lacks_records |= in.left || in.failed || reader.unpacked.count;
}

// An offset and a size.
static struct cursor read_section(struct cursor whole, struct cursor *in)
{
	cursor_take(&whole, cursor_u64(in));
	return cursor_split(&whole, cursor_u64(in));
}

static void read_events(struct perf_file *file, struct cursor table, uint64_t entry_bytes)
{
	enum {
		SECTION_BYTES = 16
	};
	// Lists of ids that overlap must not multiply the work.
	struct cursor whole = file->import->bytes;
	size_t budget_bytes = whole.left;
	while (entry_bytes >= PERF_ATTR_SIZE_VER0 + SECTION_BYTES && table.left >= entry_bytes) {
		struct cursor attr = cursor_split(&table, entry_bytes - SECTION_BYTES),
		              ids = read_section(whole, &table);
		ids.left = MIN(ids.left, budget_bytes);
		budget_bytes -= ids.left;
		add_event(file, attr, ids);
	}
}

static bool read_features(struct perf_file *file, const uint64_t *bits, struct cursor table)
{
	bool is_whole = true;
	for (unsigned feature = 0; feature < 64 * FEATURE_WORDS; feature++) {
		if (!(bits[feature / 64] >> feature % 64 & 1))
			continue;
		struct cursor section = read_section(file->import->bytes, &table);
		is_whole &= !section.failed && !table.failed;
		if (!section.failed && !table.failed)
			perf_read_feature(file, feature, section);
	}
	return is_whole;
}

// `header` is what follows the magic and the header's size. False if some of the features are missing.
static bool read_seekable(struct perf_file *file, struct cursor header)
{
	struct cursor data = file->import->bytes;
	uint64_t entry_bytes = cursor_u64(&header), bits[FEATURE_WORDS];
	read_events(file, read_section(data, &header), entry_bytes);
	cursor_take(&data, cursor_u64(&header));
	uint64_t data_bytes = cursor_u64(&header);
	read_section(data, &header);
	cursor_read(&header, bits, sizeof(bits));
	// perf writes the size, and the features, as it ends.
	if (!data_bytes || data_bytes > data.left) {
		read_records(file, data);
		file->lacks_records = true;
		return false;
	}
	struct cursor records = cursor_split(&data, data_bytes);
	bool has_features = read_features(file, bits, data);
	read_records(file, records);
	// With --threads, each of perf's threads wrote its records to a file of its own.
	for (size_t i = 1; i < file->import->part_count; i++)
		read_records(file, file->import->parts[i].bytes);
	return has_features;
}

bool perf_file_read(struct perf_file *file, struct error *err)
{
	struct cursor in = file->import->bytes;
	char magic[8];
	cursor_read(&in, magic, sizeof(magic));
	if (!memcmp(magic, "PERFFILE", sizeof(magic)))
		return fail(err,
		            "it has the first version of perf's format, from before Linux 3.4, which is not supported");
	if (memcmp(magic, "PERFILE2", sizeof(magic)) != 0)
		return fail(err, "it comes from a big-endian machine, which is not supported");
	uint64_t header_bytes = cursor_u64(&in);
	bool has_features = true;
	if (header_bytes == PIPE_HEADER_BYTES)
		read_records(file, in);
	else
		has_features = read_seekable(file, cursor_split(&in, header_bytes - PIPE_HEADER_BYTES));
	if (!file->events.count)
		return fail(err, "its header is cut short or damaged: it describes no events");
	if (!has_features || file->lacks_records)
		import_warn(file->import, "the file is cut short or damaged; what comes before that is shown");
	vec_sort_by_address(&file->entries);
	return true;
}

void perf_file_cleanup(struct perf_file *file)
{
	VEC_FOR(event, &file->events)
		vec_free(&event->gaps_ns);
	vec_free(&file->events);
	idmap_cleanup(&file->events_by_id);
	strings_cleanup(&file->paths);
	vec_free(&file->build_ids);
	vec_free(&file->entries);
	arena_cleanup(&file->arena);
}

#include "import/etl/file.h"

#include "import/etl/expand.h"

struct buffer_header {
	uint32_t stored_size, saved_size, current_size, references;
	int64_t flushed, sequence, unused;
	uint16_t cpu, logger;
	uint32_t state, used_size;
	uint16_t flags, type;
	uint8_t reserved[16];
};

enum {
	BUFFER_FOLLOWS_LOSS = 0x06,
	BUFFER_HAS_WIDE_CPU = 0x20,
	BUFFER_IS_COMPRESSED = 0x40,
	BUFFER_TYPE_HEADER = 4,
	BUFFER_TYPE_COUNT = 8,
	LARGEST_BUFFER = 16 << 20, // Windows allows no more
	BEST_COMPRESSION = 1024,
	MOST_CPUS = 2048,

	MODE_CIRCULAR = 0x2,
	MODE_IN_MEMORY = 0x400,
	CLOCK_COUNTER = 1,
	CLOCK_WALL = 2,
	CLOCK_CYCLES = 3,
	TIME_ZONE_SIZE = 176,
};

#define SECOND_NS 1000000000
#define WALL_FREQUENCY 10000000

static bool read_first_record(struct cursor bytes, struct buffer_header *header, struct etl_record *record)
{
	cursor_read(&bytes, header, sizeof(*header));
	*record = (struct etl_record){0};
	return header->stored_size > sizeof(*header) && header->stored_size <= LARGEST_BUFFER &&
	       header->type <= BUFFER_TYPE_HEADER && etl_record_read(&bytes, record) && record->header == ETL_KERNEL &&
	       !record->group && !record->opcode;
}

bool etl_file_recognises(struct cursor head)
{
	struct buffer_header header;
	struct etl_record record;
	if (read_first_record(head, &header, &record))
		return true;
	// A file that is cut within its first record deserves a better answer than that its format is unknown.
	cursor_take(&head, sizeof(header) + 2);
	return header.type == BUFFER_TYPE_HEADER && (uint16_t)(cursor_u16(&head) - 0xc001) <= 1;
}

const char *etl_file_clock_name(const struct etl_file *file)
{
	return file->clock == CLOCK_WALL ? "SystemTime" : file->clock == CLOCK_CYCLES ? "Cycle" : "PerfCounter";
}

static bool set_clock(struct etl_file *file, uint64_t counter_frequency, struct error *err)
{
	if (file->clock > CLOCK_CYCLES)
		return fail(err, "ETW's clock type %u is not supported", file->clock);
	file->frequency = file->clock == CLOCK_WALL     ? WALL_FREQUENCY
	                  : file->clock == CLOCK_CYCLES ? file->cpu_mhz * 1000000ULL
	                                                : counter_frequency;
	if (!file->frequency)
		return fail(err, "the ETL header does not say how fast its clock runs");
	file->tick_ns = SECOND_NS / file->frequency;
	__uint128_t rest = (__uint128_t)(SECOND_NS % file->frequency) << 64;
	file->tick_fraction = (uint64_t)((rest + file->frequency - 1) / file->frequency);
	return true;
}

static bool read_header(struct etl_file *file, const struct etl_record *record, uint32_t *buffer_count_out,
                        struct error *err)
{
	struct cursor in = record->payload;
	cursor_u32(&in);
	file->major = cursor_u8(&in);
	file->minor = cursor_u8(&in);
	cursor_u16(&in);
	file->build = cursor_u32(&in);
	file->cpu_count = cursor_u32(&in);
	file->cpu_count = MIN(file->cpu_count, MOST_CPUS);
	file->wall_end = (int64_t)cursor_u64(&in);
	cursor_u64(&in);
	file->mode = cursor_u32(&in);
	*buffer_count_out = cursor_u32(&in);
	cursor_u32(&in);
	file->pointer_size = cursor_u32(&in) == 4 ? 4 : 8;
	file->lost_events = cursor_u32(&in);
	file->cpu_mhz = cursor_u32(&in);
	cursor_take(&in, 2u * record->pointer_size + TIME_ZONE_SIZE);
	file->wall_boot = (int64_t)cursor_u64(&in);
	uint64_t counter_frequency = cursor_u64(&in);
	file->wall_start = (int64_t)cursor_u64(&in);
	file->clock = cursor_u32(&in);
	file->lost_buffers = cursor_u32(&in);
	file->origin_ticks = record->ticks;
	return in.failed ? fail(err, "the ETL header is too short") : set_clock(file, counter_frequency, err);
}

static uint16_t cpu_of(const struct buffer_header *header)
{
	return header->flags & BUFFER_HAS_WIDE_CPU ? header->cpu : header->cpu & 0xff;
}

static uint32_t used_size_of(const struct buffer_header *header)
{
	bool is_saved = header->flags & BUFFER_IS_COMPRESSED || !header->used_size;
	return is_saved ? header->saved_size : header->used_size;
}

static bool is_plausible(const struct buffer_header *header)
{
	uint64_t most = header->stored_size * (header->flags & BUFFER_IS_COMPRESSED ? BEST_COMPRESSION : 1ULL);
	return header->stored_size >= sizeof(*header) && header->stored_size <= LARGEST_BUFFER &&
	       used_size_of(header) >= sizeof(*header) && used_size_of(header) <= MIN(most, LARGEST_BUFFER) &&
	       header->type < BUFFER_TYPE_COUNT && cpu_of(header) < MOST_CPUS;
}

static bool is_blank(struct cursor bytes)
{
	return !bytes.at || !bytes.left || (!bytes.at[0] && !memcmp(bytes.at, bytes.at + 1, bytes.left - 1));
}

// After damage, the next buffer can be found only if all have one size.
static void find_buffers(struct etl_file *file, struct cursor bytes, uint32_t usual_size)
{
	for (bool is_regular = true; bytes.left;) {
		struct cursor rest = bytes;
		struct buffer_header header;
		cursor_read(&rest, &header, sizeof(header));
		if (rest.failed) {
			file->is_cut = true;
			return;
		}
		if (!is_plausible(&header)) {
			struct cursor skipped =
			        cursor_split(&bytes, is_regular ? MIN(usual_size, bytes.left) : bytes.left);
			file->damaged_bytes += is_blank(skipped) ? 0 : skipped.left;
			continue;
		}
		is_regular &= header.stored_size == usual_size;
		struct etl_buffer buffer = {
		        .stored = cursor_split(&rest, MIN(header.stored_size - sizeof(header), rest.left)),
		        .sequence = header.sequence,
		        .size = used_size_of(&header) - sizeof(header),
		        .cpu = cpu_of(&header),
		        .is_compressed = header.flags & BUFFER_IS_COMPRESSED,
		        .is_cut = header.stored_size > bytes.left,
		        .is_header = !file->buffers.count,
		        .follows_loss = header.flags & BUFFER_FOLLOWS_LOSS,
		};
		file->is_cut |= buffer.is_cut;
		vec_push(&file->buffers, buffer);
		bytes = rest;
	}
}

static int compare_buffers(const void *left, const void *right)
{
	const struct etl_buffer *a = left, *b = right;
	if (a->cpu != b->cpu)
		return COMPARE(a->cpu, b->cpu);
	return a->sequence != b->sequence ? COMPARE(a->sequence, b->sequence) : COMPARE(a->stored.at, b->stored.at);
}

// Only a ring needs its sequence numbers. They start again in a file that was appended to.
static void order_buffers(struct etl_file *file)
{
	bool is_ring = file->mode & (MODE_CIRCULAR | MODE_IN_MEMORY);
	int64_t highest = 0;
	VEC_FOR(buffer, &file->buffers) {
		buffer->sequence = is_ring && !buffer->is_header ? buffer->sequence : 0;
		highest = MAX(highest, buffer->sequence);
	}
	file->has_wrapped = highest > (int64_t)file->buffers.count && !file->is_cut;
	vec_sort(&file->buffers, compare_buffers);
}

bool etl_file_open(struct etl_file *file, struct cursor bytes, struct error *err)
{
	struct buffer_header first;
	struct etl_record record;
	uint32_t buffer_count;
	if (!read_first_record(bytes, &first, &record))
		return fail(err, "the ETL header is cut short or damaged");
	if (!read_header(file, &record, &buffer_count, err))
		return false;
	file->compression = (uint16_t)first.state;
	find_buffers(file, bytes, first.stored_size);
	VEC_FOR(buffer, &file->buffers)
		if (buffer->is_compressed && (file->compression < ETL_LZNT1 || file->compression > ETL_XPRESS_HUFFMAN))
			return fail(err, "ETW's compression format %u is not supported", file->compression);
	file->is_cut |= !(file->mode & (MODE_CIRCULAR | MODE_IN_MEMORY)) && !file->damaged_bytes &&
	                file->buffers.count < buffer_count;
	order_buffers(file);
	return true;
}

struct cursor etl_file_records(const struct etl_file *file, const struct etl_buffer *buffer, struct buffer *room)
{
	if (!buffer->is_compressed)
		return cursor_over(buffer->stored.at, MIN(buffer->size, buffer->stored.left));
	if (!buffer->size || buffer->is_cut)
		return (struct cursor){0};
	vec_reserve(room, buffer->size);
	return etl_expand(file->compression, buffer->stored, room->items, buffer->size)
	               ? cursor_over(room->items, buffer->size)
	               : (struct cursor){.failed = true};
}

int64_t etl_wall_ns(int64_t from, int64_t to)
{
	__int128_t ns = ((__int128_t)to - from) * (SECOND_NS / WALL_FREQUENCY);
	return (int64_t)MIN(MAX(ns, -4 * ETL_FARTHEST_NS), 4 * ETL_FARTHEST_NS);
}

// The time of boot moves when the clock is set.
bool etl_file_shares_boot(const struct etl_file *a, const struct etl_file *b)
{
	return llabs(etl_wall_ns(a->wall_boot, b->wall_boot)) < 5LL * SECOND_NS;
}

// A header's end is only roughly that of the records, and is 0 while the file is being written.
void etl_file_align(struct etl_file *file, const struct etl_file *first)
{
	int64_t header_ticks = file->origin_ticks, length_ns = etl_wall_ns(file->wall_start, file->wall_end);
	int64_t later_ns = etl_wall_ns(first->wall_start, file->wall_start);
	if (file->clock == first->clock && file->frequency == first->frequency)
		file->origin_ticks = first->origin_ticks;
	else
		file->origin_ns = MIN(later_ns, ETL_FARTHEST_NS);
	file->start_ns = etl_time_ns(file, header_ticks);
	length_ns = length_ns > 0 ? length_ns + 7 * ETL_DAY_NS : 3650 * ETL_DAY_NS;
	file->latest_ns = MIN(file->start_ns + length_ns, ETL_FARTHEST_NS - 1);
}

void etl_file_cleanup(struct etl_file *file)
{
	vec_free(&file->buffers);
}

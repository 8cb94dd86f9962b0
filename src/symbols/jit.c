#include "symbols/jit.h"

#include <sys/stat.h>

#include "base/cursor.h"
#include "base/file.h"
#include "symbols/addresses.h"
#include "symbols/demangle.h"

enum {
	WINDOW_BYTES = 4 * NAME_MOST_BYTES,
	MOST_REPORTED = 4 << 20,
	MOST_REPORTED_BYTES = 256 << 20
};

#define FILE_MOST_BYTES (4ULL << 30)

enum {
	DUMP_MAGIC = 0x4A695444,
	DUMP_HEADER_BYTES = 40,
	DUMP_FLAG_CYCLE_COUNTER = 1,
	RECORD_HEADER_BYTES = 16,
	RECORD_LOAD = 0,
	RECORD_MOVE = 1,
	MOST_LOADS = 16 << 20
};

// The part of a file that is in memory.
struct window {
	int fd;
	uint64_t file_size, offset;
	size_t size;
	char *bytes; // with room for a terminator
};

struct reading {
	const struct jit_request *request;
	struct window window;
	size_t reported, reported_bytes;
};

static void reading_cleanup(struct reading *reading)
{
	free(reading->window.bytes);
}

static bool reading_start(struct reading *reading, int fd, struct error *err)
{
	struct stat status;
	if (fstat(fd, &status))
		return fail_os(err, "reading names of generated code");
	if ((uint64_t)status.st_size > FILE_MOST_BYTES)
		return fail(err, "the file of names for generated code is over 4 GiB");
	reading->window = (struct window){.fd = fd, .file_size = status.st_size, .bytes = mem_alloc(WINDOW_BYTES + 1)};
	return true;
}

// The bytes from `offset` on: at least `wanted` of them, unless the file ends or fails first.
static struct cursor window_at(struct window *window, uint64_t offset, size_t wanted)
{
	if (offset >= window->file_size)
		return cursor_over(window->bytes, 0);
	wanted = MIN(wanted, window->file_size - offset);
	if (offset < window->offset || offset + wanted > window->offset + window->size) {
		window->offset = offset;
		window->size = MIN(WINDOW_BYTES, window->file_size - offset);
		if (!file_read_at(window->fd, window->bytes, window->size, offset))
			window->size = window->file_size = 0;
	}
	return cursor_at(window->bytes, window->size, offset - window->offset);
}

static bool is_wanted(const struct jit_request *request, const struct jit_entry *entry)
{
	size_t first = addresses_below(request->addresses, request->address_count, sizeof(uint64_t), entry->address);
	return first < request->address_count && request->addresses[first] - entry->address < entry->size;
}

// The caller keeps what it is given, so there is a limit to how much that can be.
static bool report(struct reading *reading, const struct jit_entry *entry, struct error *err)
{
	reading->reported_bytes += strlen(entry->name);
	if (++reading->reported > MOST_REPORTED || reading->reported_bytes > MOST_REPORTED_BYTES)
		return fail(err, "generated code has over 4 million names, or over 256 MiB of them");
	reading->request->on_entry(reading->request->context, entry);
	return true;
}

// A number and the blanks around it; NULL unless a blank follows.
static char *parse_field(char *text, uint64_t *value_out)
{
	text += strspn(text, " \t");
	text = hex_parse(text + (text[0] == '0' && (text[1] | 0x20) == 'x' ? 2 : 0), value_out);
	size_t blanks = text ? strspn(text, " \t") : 0;
	return blanks ? text + blanks : NULL;
}

// "START SIZE name"
static bool parse_map_line(char *line, size_t length, struct jit_entry *entry)
{
	while (length && (line[length - 1] == '\r' || line[length - 1] == ' '))
		length--;
	line[MIN(length, NAME_MOST_BYTES)] = '\0';
	char *size = parse_field(line, &entry->address);
	entry->name = size ? parse_field(size, &entry->size) : NULL;
	return entry->name && *entry->name;
}

bool jit_read_perf_map(int fd, const struct jit_request *request, struct error *err)
{
	SCOPED(reading) struct reading reading = {request};
	if (!reading_start(&reading, fd, err))
		return false;
	bool overlong = false;
	for (uint64_t offset = 0;;) {
		struct cursor rest = window_at(&reading.window, offset, NAME_MOST_BYTES);
		if (!rest.left)
			return true;
		char *line = (char *)rest.at, *newline = memchr(line, '\n', rest.left);
		size_t length = newline ? (size_t)(newline - line) : rest.left;
		offset += length + !!newline;
		// Without a newline this is either the cut last line, or the start of one too long to hold.
		bool usable = !overlong && (newline || offset < reading.window.file_size);
		struct jit_entry entry = {0};
		if (usable && parse_map_line(line, length, &entry) && is_wanted(request, &entry) &&
		    !report(&reading, &entry, err))
			return false;
		overlong = !newline;
	}
}

// Where the name of a piece of code is. A move record refers to its code by index.
struct load {
	uint64_t code_index;
	uint32_t name_offset, name_room;
};

struct dump {
	struct reading reading;
	VEC(struct load) loads; // by index
	struct buffer name;
};

static void dump_cleanup(struct dump *dump)
{
	reading_cleanup(&dump->reading);
	vec_free(&dump->loads);
	buffer_cleanup(&dump->name);
}

static const struct load *find_load(const struct dump *dump, uint64_t code_index)
{
	const struct load *load = vec_floor(&dump->loads, code_index);
	return load && load->code_index == code_index ? load : NULL;
}

// Threads that compile at once can write their records slightly out of order.
static void remember_load(struct dump *dump, struct load load)
{
	if (dump->loads.count == MOST_LOADS)
		return;
	vec_push(&dump->loads, load);
	struct load *at = &dump->loads.items[dump->loads.count - 1];
	for (int steps = 0; steps < 256 && at > dump->loads.items && at[-1].code_index > load.code_index; steps++, at--)
		at[0] = at[-1];
	*at = load;
}

static const char *read_name(struct dump *dump, const struct load *load)
{
	dump->name.count = 0;
	for (size_t done = 0; done < load->name_room; done = dump->name.count) {
		char piece[512];
		size_t size = MIN(sizeof(piece), load->name_room - done);
		if (!file_read_at(dump->reading.window.fd, piece, size, load->name_offset + done))
			break;
		buffer_add(&dump->name, piece, size);
		if (memchr(piece, 0, size))
			break;
	}
	return buffer_text(&dump->name);
}

// `body` starts at `offset` in the file, and may be only the first part of `body_size` bytes.
static bool read_record(struct dump *dump, uint32_t kind, struct jit_entry *entry, struct cursor body, uint64_t offset,
                        uint32_t body_size, struct error *err)
{
	size_t fixed_size = kind == RECORD_MOVE ? 48 : 40;
	cursor_take(&body, fixed_size - 24); // process, thread, mapping; for a move, the old address
	entry->address = cursor_u64(&body);
	entry->size = cursor_u64(&body);
	uint64_t code_index = cursor_u64(&body);
	if (body.failed || body_size < fixed_size)
		return true;
	struct load own = {code_index, offset + fixed_size, MIN(body_size - fixed_size, NAME_MOST_BYTES)};
	if (kind == RECORD_LOAD)
		remember_load(dump, own);
	if (!is_wanted(dump->reading.request, entry))
		return true;
	const struct load *load = kind == RECORD_LOAD ? &own : find_load(dump, code_index);
	entry->name = load ? read_name(dump, load) : "";
	return !*entry->name || report(&dump->reading, entry, err);
}

bool jit_read_dump(int fd, const struct jit_request *request, struct error *err)
{
	SCOPED(dump) struct dump dump = {.reading.request = request};
	if (!reading_start(&dump.reading, fd, err))
		return false;
	struct window *window = &dump.reading.window;
	struct cursor header = window_at(window, 0, DUMP_HEADER_BYTES);
	if (header.left < DUMP_HEADER_BYTES)
		return true; // still being written
	uint32_t magic = cursor_u32(&header);
	cursor_u32(&header); // the version: later ones only add records
	uint64_t offset = cursor_u32(&header);
	if (magic != DUMP_MAGIC || offset < DUMP_HEADER_BYTES)
		return fail(err, "not a jitdump file");
	cursor_take(&header, 20); // machine, padding, process, time
	bool has_clock = !(cursor_u64(&header) & DUMP_FLAG_CYCLE_COUNTER);

	for (;;) {
		struct cursor record = window_at(window, offset, 64);
		uint32_t kind = cursor_u32(&record), size = cursor_u32(&record);
		uint64_t time_ns = cursor_u64(&record);
		if (record.failed || !size || size > window->file_size - offset)
			return true;
		if (size < RECORD_HEADER_BYTES)
			return fail(err, "the jitdump record at byte %llu is damaged", (unsigned long long)offset);
		struct jit_entry entry = {.monotonic_ns = has_clock ? time_ns : 0};
		if (kind <= RECORD_MOVE && !read_record(&dump, kind, &entry, record, offset + RECORD_HEADER_BYTES,
		                                        size - RECORD_HEADER_BYTES, err))
			return false;
		offset += size;
	}
}

// Imports ftrace's text (docs/import/linux.md): `trace`, `trace_pipe`, trace-cmd report, atrace and systrace.
#include <inttypes.h>
#include <stdio.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/parse.h"
#include "import/ftrace/line.h"
#include "import/ftrace/log.h"
#include "import/linux/unpacking.h"

#define ATRACE_START "TRACE:"
#define SYSTRACE_TITLE "<title>Android System Trace</title>"

enum {
	LINES_TO_RECOGNISE = 200,
	LONGEST_LINE = 1 << 20
};

struct reader {
	struct log *log;
	int stack_cpu; // whose stack is being read, or -1
	VEC(struct loss {
		bool is_pending;
		uint32_t count;
	}) losses; // by CPU
	size_t unread_count;
	uint64_t promised_count, read_count; // of events; the first is the header's, or 0
};

static bool contains(struct cursor bytes, const char *text)
{
	return bytes.left && memmem(bytes.at, bytes.left, text, strlen(text));
}

static struct string next_line(struct cursor *in)
{
	const uint8_t *newline = memchr(in->at, '\n', in->left);
	size_t length = newline ? (size_t)(newline - in->at) : in->left;
	const char *text = cursor_take(in, length + (newline != NULL));
	while (length && (text[length - 1] == '\r' || text[length - 1] == ' '))
		length--;
	return (struct string){text, MIN(length, LONGEST_LINE)};
}

static bool is(struct string text, const char *other)
{
	return text.length == strlen(other) && !memcmp(text.text, other, text.length);
}

// "=> function+0x12/0x80 [module]"; trace-cmd adds the address in parentheses.
static void read_frame(struct reader *reader, const char *text)
{
	char function[256], module[64] = "kernel";
	if (sscanf(text, " => %255[^ +]", function) != 1)
		return;
	const char *bracket = strstr(text, " [");
	if (bracket)
		sscanf(bracket, " [%63[^]]", module);
	bool is_address = starts_with(function, "0x") || starts_with(function, "ffff");
	log_add_frame(reader->log, module, is_address ? "[unknown]" : function);
}

// Nothing is known of a CPU before its first line.
static void note_overwriting(struct reader *reader, unsigned cpu_count, uint64_t count)
{
	import_warn(reader->log->machine.import,
	            "%" PRIu64 " older events were overwritten, so CPUs may begin at different times", count);
	vec_extend_to(&reader->losses, cpu_count);
	VEC_FOR(loss, &reader->losses)
		loss->is_pending = true;
}

// Whether it means anything.
static bool read_other_line(struct reader *reader, struct string line)
{
	struct machine *machine = &reader->log->machine;
	char text[400];
	snprintf(text, sizeof(text), "%.*s", (int)MIN(line.length, sizeof(text) - 1), line.text);
	const char *start = text + strspn(text, " \t"), *cpus = strstr(text, "#P:");
	unsigned cpu, count = 0;
	uint64_t written;
	if (starts_with(start, "=> ")) {
		if (reader->stack_cpu >= 0)
			read_frame(reader, text);
	} else if (sscanf(start, "CPU:%4u [", &cpu) == 1 && cpu < MOST_CPUS) {
		sscanf(start, "CPU:%*u %*[[LOST ]%9u", &count);
		vec_extend_to(&reader->losses, cpu + 1);
		reader->losses.items[cpu] = (struct loss){true, count};
	} else if (sscanf(start, "cpus=%4u", &count) == 1 ||
	           (*start == '#' && cpus && sscanf(cpus, "#P:%4u", &count) == 1)) {
		machine_cpus_fact(machine, count);
		if (sscanf(start, "# entries-in-buffer/entries-written: %" SCNu64 "/%" SCNu64, &reader->promised_count,
		           &written) == 2 &&
		    reader->promised_count < written)
			note_overwriting(reader, count, written - reader->promised_count);
	} else {
		return !*start || strchr("#<", *start) || !reader->log->entries.count;
	}
	return true;
}

static void read_event_line(struct reader *reader, const struct line *line)
{
	struct log *log = reader->log;
	reader->read_count++;
	if (reader->stack_cpu >= 0)
		log_end_stack(log, EXCHANGE(reader->stack_cpu, -1));
	if (is(line->event, "kernel_stack") || is(line->text, "<stack trace>"))
		reader->stack_cpu = line->cpu;
	if (reader->stack_cpu >= 0 || is(line->event, "user_stack") || is(line->text, "<user stack trace>"))
		return;
	if (line->is_in_ticks && !log->entries.count)
		import_warn(log->machine.import, "its clock counts ticks, which are shown as nanoseconds");
	struct loss *loss = line->cpu < reader->losses.count ? &reader->losses.items[line->cpu] : NULL;
	if (loss && EXCHANGE(loss->is_pending, false))
		log_add(log, (struct log_entry){line->time_ns, .size = loss->count, .cpu = line->cpu});
	machine_learn_pid(&log->machine, line->tid, line->pid);
	log_name_thread(log, line->tid, line->task);
	log_add(log, (struct log_entry){line->time_ns, tracepoints_kind(&log->tracepoints, line->event),
	                                (const uint8_t *)line->text.text, line->text.length, line->tid,
	                                .cpu = line->cpu, .context = line->context});
}

static void read_lines(struct log *log, struct cursor in, bool is_page)
{
	struct reader reader = {log, -1};
	bool ends_in_line = !is_page && in.left && in.at[in.left - 1] != '\n';
	while (in.left) {
		struct string text = next_line(&in);
		struct line line;
		if (text.length && *text.text != '#' && line_parse(text, &line))
			read_event_line(&reader, &line);
		else
			reader.unread_count += !read_other_line(&reader, text);
	}
	if (reader.stack_cpu >= 0)
		log_end_stack(log, reader.stack_cpu);
	// An editor may have dropped the last line's end, and then the header's count still holds.
	if (ends_in_line && (!reader.promised_count || reader.read_count < reader.promised_count)) {
		import_warn(log->machine.import, "its last line has no end, so the file may be cut short");
		log->machine.import->is_cut = true;
	}
	if (reader.unread_count && !is_page)
		import_warn(log->machine.import, "lines that are no events were left out: %zu", reader.unread_count);
	vec_free(&reader.losses);
}

// What follows the line that atrace starts its data with, if that is compressed; else nothing.
static struct cursor compressed_part(struct cursor in)
{
	for (unsigned count = 0; in.left && count < LINES_TO_RECOGNISE; count++)
		if (is(next_line(&in), ATRACE_START))
			return in.left > 2 && in.at[0] == 0x78 && (in.at[0] << 8 | in.at[1]) % 31 == 0
			               ? in
			               : (struct cursor){0};
	return (struct cursor){0};
}

static void inflate_all(struct import *import, struct cursor in, struct buffer *out)
{
	enum {
		STEP_BYTES = 1 << 20
	};
	z_stream stream = {.next_in = in.at, .avail_in = MIN(in.left, UINT32_MAX)};
	uint64_t total_bytes = 0;
	int status = inflateInit(&stream);
	while (status == Z_OK && unpacking_may_take(import, &total_bytes, STEP_BYTES)) {
		vec_reserve(out, STEP_BYTES);
		stream.next_out = (uint8_t *)out->items + out->count;
		stream.avail_out = STEP_BYTES;
		status = inflate(&stream, Z_NO_FLUSH);
		out->count += STEP_BYTES - stream.avail_out;
	}
	inflateEnd(&stream);
	import->is_cut |= status != Z_STREAM_END;
	if (status != Z_STREAM_END)
		import_warn(import, "the file is cut short or damaged; what comes before that is shown");
}

static struct cursor without_byte_order_mark(struct cursor in)
{
	cursor_take(&in, in.left >= 3 && !memcmp(in.at, "\xef\xbb\xbf", 3) ? 3 : 0);
	return in;
}

static bool read_text(struct import *import, struct error *err)
{
	struct cursor in = without_byte_order_mark(import->bytes), packed = compressed_part(in);
	SCOPED(buffer) struct buffer unpacked = {0};
	if (packed.left) {
		inflate_all(import, packed, &unpacked);
		in = cursor_over(unpacked.items, unpacked.count);
	}
	struct cursor head = cursor_over(in.at, MIN(in.left, 4096));
	if (contains(head, "# tracer: function_graph"))
		return fail(err, "the text of the function_graph tracer is not supported");
	SCOPED(log) struct log log;
	log_init(&log, import);
	log.is_text = true;
	read_lines(&log, in, contains(head, SYSTRACE_TITLE));
	return log_replay(&log, err);
}

static bool recognises(struct cursor head)
{
	head = without_byte_order_mark(head);
	if (head.left && (*head.at == '{' || *head.at == '['))
		return false;
	if (compressed_part(head).left || contains(cursor_over(head.at, MIN(head.left, 4096)), SYSTRACE_TITLE))
		return true;
	for (unsigned count = 0; head.left && count < LINES_TO_RECOGNISE; count++) {
		struct string text = next_line(&head);
		if ((text.length > 9 && !memcmp(text.text, "# tracer:", 9)) || line_parse(text, &(struct line){0}))
			return true;
	}
	return false;
}

const struct importer ftrace_importer = {"ftrace text", recognises, read_text};

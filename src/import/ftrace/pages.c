// libtraceevent's reader of these believes the lengths in a page, and so cannot be given a stranger's file.
#include "import/ftrace/pages.h"

#include <sys/mman.h>

#include "base/file.h"
#include "symbols/kallsyms.h"

#define MISSED_RECORDS (1U << 31)
#define MISSED_COUNT_FOLLOWS (1U << 30)

// A record begins with 5 bits of type, which is its length in words if it is small, and 27 of time since the last.
enum {
	TYPE_BITS = 5,
	DELTA_BITS = 27,
	TYPE_LONG = 0,
	TYPE_PADDING = 29,
	TYPE_TIME_EXTEND,
	TYPE_TIME_STAMP
};

static uint64_t read_long(const struct pages *pages, struct cursor *in)
{
	return pages->data.long_bytes == 4 ? cursor_u32(in) : cursor_u64(in);
}

static void seek_kallsyms(struct pages *pages)
{
	if (EXCHANGE(pages->sought_kallsyms, true) || !pages->data.kallsyms.left)
		return;
	SCOPED(fd) int fd = memfd_create("kallsyms", MFD_CLOEXEC);
	if (fd >= 0 && file_write(fd, pages->data.kallsyms.at, pages->data.kallsyms.left) && !lseek(fd, 0, SEEK_SET))
		kallsyms_load(fd, &pages->kallsyms, &(struct error){0});
}

static const char *function_at(void *context, uint64_t address)
{
	struct pages *pages = context;
	struct kernel_symbol symbol;
	seek_kallsyms(pages);
	return pages->kallsyms && kallsyms_find(pages->kallsyms, address, &symbol) ? symbol.name : NULL;
}

static void read_stack(struct pages *pages, struct tracepoint_kind *kind, struct cursor data, unsigned cpu)
{
	// The array is declared shorter than it can be.
	int64_t count = 0;
	tracepoints_prepare(kind);
	hit_number(&(struct hit){kind, .data = data}, "size", &count);
	VEC_FOR(field, &kind->format.fields)
		if (!strcmp(field->name, "caller"))
			cursor_take(&data, field->offset);
	seek_kallsyms(pages);
	for (; pages->kallsyms && count > 0 && data.left >= pages->data.long_bytes; count--) {
		struct kernel_symbol symbol = {"[unknown]", "kernel"};
		kallsyms_find(pages->kallsyms, read_long(pages, &data) - 1, &symbol);
		log_add_frame(pages->log, symbol.module, symbol.name);
	}
	log_end_stack(pages->log, cpu);
}

static uint64_t nanoseconds(const struct pages *pages, uint64_t time)
{
	return pages->tick.multiplier ? (uint64_t)((__uint128_t)time * pages->tick.multiplier >> pages->tick.shift % 64)
	                              : time;
}

static void add_record(struct pages *pages, struct cursor data, uint64_t time, unsigned cpu)
{
	struct cursor head = data;
	struct tracepoint_kind *kind = tracepoints_kind_by_id(&pages->log->tracepoints, cursor_u16(&head));
	if (!strcmp(kind->name, "kernel_stack"))
		read_stack(pages, kind, data, cpu);
	else if (strcmp(kind->name, "user_stack") != 0)
		log_add(pages->log,
		        (struct log_entry){nanoseconds(pages, time), kind, data.at, data.left, tracepoint_tid(data),
		                           .cpu = cpu, .context = tracepoint_context(data)});
}

static bool read_records(struct pages *pages, struct cursor in, uint64_t time, unsigned cpu)
{
	while (in.left) {
		uint32_t head = cursor_u32(&in), type = head % (1 << TYPE_BITS), delta = head >> TYPE_BITS;
		if (type == TYPE_PADDING && !delta)
			break;
		uint64_t next_word = type == TYPE_LONG || type >= TYPE_PADDING ? cursor_u32(&in) : 0;
		if (type >= TYPE_TIME_EXTEND) {
			// A whole time has only its low bits here.
			time = (next_word << DELTA_BITS | delta) +
			       (type == TYPE_TIME_STAMP ? time & UINT64_MAX << (32 + DELTA_BITS) : time);
			continue;
		}
		time += delta;
		struct cursor data = cursor_split(
		        &in, type == TYPE_LONG || type == TYPE_PADDING ? (next_word - 1) & ~3ULL : type * 4ULL);
		if (type != TYPE_PADDING && !in.failed)
			add_record(pages, data, time, cpu);
	}
	return !in.failed;
}

static bool read_page(struct pages *pages, struct cursor page, unsigned cpu)
{
	uint64_t time = cursor_u64(&page);
	uint32_t commit = (uint32_t)read_long(pages, &page), size = commit & ~(MISSED_RECORDS | MISSED_COUNT_FOLLOWS);
	bool is_whole = size <= page.left && !page.failed;
	struct cursor records = cursor_split(&page, MIN(size, page.left));
	if (commit & MISSED_RECORDS) {
		uint64_t count = commit & MISSED_COUNT_FOLLOWS ? read_long(pages, &page) : 0;
		log_add(pages->log,
		        (struct log_entry){nanoseconds(pages, time), .size = MIN(count, UINT32_MAX), .cpu = cpu});
	}
	return read_records(pages, records, time, cpu) && is_whole;
}

bool pages_read(struct pages *pages, struct cursor in, unsigned cpu)
{
	enum {
		LEAST_PAGE_BYTES = 32
	};
	pages->log->tracepoints.json.function_at = function_at;
	pages->log->tracepoints.json.context = pages;
	bool is_whole = pages->data.page_bytes >= LEAST_PAGE_BYTES;
	while (in.left && pages->data.page_bytes >= LEAST_PAGE_BYTES)
		is_whole &= read_page(pages, cursor_split(&in, MIN(in.left, pages->data.page_bytes)), cpu);
	return is_whole;
}

void pages_cleanup(struct pages *pages)
{
	kallsyms_free(pages->kallsyms);
}

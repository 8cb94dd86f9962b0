#include "support/unit.h"

#include "import/linux/tracing_data.h"
#include "support/fuzz_linux.h"

extern const struct importer ftrace_importer, trace_dat_importer;

// Each line gets the head of an event or, if its first byte is odd, of some other line.
static void make_text(struct buffer *file, struct cursor in)
{
	static const char *const heads[] = {"", " => f", "CPU:1 [LOST ",
	                                    "# entries-in-buffer/entries-written: 1/2 #P:"};
	for (unsigned second = 0; in.left; second++) {
		uint8_t choice = cursor_u8(&in);
		if (choice % 2 == 0)
			buffer_printf(file, "t-%u [%u] .... %u.0: %s: ", choice % 3, choice % 5, second,
			              fuzz_tracepoint_name(choice / 2));
		buffer_printf(file, "%s%s\n", choice % 2 ? heads[choice / 2 % COUNT_OF(heads)] : "",
		              cursor_string(&in));
	}
}

// Version 6 with one page, whose last tracepoint has the input's first string in its format.
static void make_dat(struct buffer *file, struct cursor in, bool is_print_format)
{
	SCOPED(buffer) struct buffer more = {0};
	buffer_printf(&more, "%s%s", is_print_format ? "\nprint fmt: \"%s %pI4\", __print_flags(REC->a, " : "field:",
	              cursor_string(&in));
	fuzz_add_tracing_data(file, cursor_over(more.items, more.count));
	fuzz_add_number(file, 0, 4);
	fuzz_add_number(file, 0, 8);
	fuzz_add_number(file, 1, 4);
	buffer_add(file, "flyrecord", 10);
	SCOPED(buffer) struct buffer page = {0};
	buffer_add(&page, (uint32_t[]){4, FUZZ_TRACEPOINTS - 1, 0, 1, 2}, 20);
	buffer_add(&page, in.at, in.left);
	fuzz_add_number(file, file->count + 16, 8);
	fuzz_add_number(file, 16 + page.count, 8);
	fuzz_add_number(file, 0, 8);
	fuzz_add_number(file, page.count, 8);
	buffer_add(file, page.items, page.count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char version_7[] = TRACING_MAGIC "7\0\0\x08\0\x10\0\0zstd\0\0\x20\0\0\0\0\0\0";
	struct cursor in = cursor_over(data, size);
	SCOPED(buffer) struct buffer file = {0};
	uint8_t form = cursor_u8(&in) % 6;
	if (form == 0)
		make_text(&file, in);
	else if (form == 2 || form == 3)
		make_dat(&file, in, form == 3);
	else if (form == 4)
		buffer_add(&file, version_7, sizeof(version_7));
	buffer_add(&file, in.at, form == 1 || form >= 4 ? in.left : 0);
	fuzz_linux_import(form < 2 ? &ftrace_importer : &trace_dat_importer, file.items, file.count);
	return 0;
}

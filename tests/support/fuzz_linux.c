#include "support/fuzz_linux.h"

#include <sys/mman.h>

#include "base/file.h"
#include "import/linux/tracing_data.h"
#include "trace/reader.h"

static const struct {
	const char *name, *fields[7]; // one that starts with $ is text
} tracepoints[FUZZ_TRACEPOINTS] = {
        {"sched_switch", {"prev_pid", "next_pid", "prev_state", "prev_prio", "$prev_comm", "$next_comm"}},
        {"sched_waking", {"pid", "$comm"}},
        {"sched_migrate_task", {"pid", "orig_cpu", "dest_cpu"}},
        {"task_newtask", {"pid", "clone_flags"}},
        {"sched_process_fork", {"child_pid", "$child_comm"}},
        {"sched_process_exec", {"$filename"}},
        {"sched_process_exit", {"pid"}},
        {"cpu_idle", {"cpu_id", "state"}},
        {"cpu_frequency", {"cpu_id", "state"}},
        {"softirq_entry", {"vec"}},
        {"softirq_exit", {"vec"}},
        {"block_rq_insert", {"dev", "sector", "nr_sector", "$rwbs"}},
        {"block_rq_issue", {"dev", "sector", "nr_sector", "$rwbs"}},
        {"block_rq_complete", {"dev", "sector", "nr_sector", "$rwbs", "error"}},
        {"print", {"$buf"}},
        {"kernel_stack", {"size", "caller"}},
        {"irq_handler_entry", {"irq", "$name"}},
        {"irq_handler_exit", {"irq"}},
        {"local_timer_entry", {"vector"}},
        {"local_timer_exit", {"vector"}},
        {"other", {"a"}},
};

const char *fuzz_tracepoint_name(unsigned number)
{
	return tracepoints[number % FUZZ_TRACEPOINTS].name;
}

void fuzz_add_number(struct buffer *out, uint64_t number, size_t size_bytes)
{
	buffer_add(out, &number, size_bytes);
}

static void add_format(struct buffer *out, unsigned id, struct cursor more)
{
	SCOPED(buffer) struct buffer text = {0};
	buffer_printf(&text, "name: %s\nID: %u\nformat:\n", tracepoints[id].name, id);
	for (unsigned i = 0; tracepoints[id].fields[i]; i++) {
		const char *name = tracepoints[id].fields[i];
		if (*name == '$')
			buffer_printf(&text, "\tfield:char %s[];\toffset:%u;\tsize:0;\tsigned:0;\n", name + 1, 8 + i);
		else
			buffer_printf(&text, "\tfield:s8 %s;\toffset:%u;\tsize:1;\tsigned:1;\n", name, 8 + i);
	}
	buffer_add(&text, more.at, id == FUZZ_TRACEPOINTS - 1 ? more.left : 0);
	fuzz_add_number(out, text.count, 8);
	buffer_add(out, text.items, text.count);
}

void fuzz_add_tracing_data(struct buffer *out, struct cursor more)
{
	static const char start[] = TRACING_MAGIC "6\0\0\x08\0\x10\0\0"
	                                          "header_page\0\0\0\0\0\0\0\0\0header_event\0\0\0\0\0\0\0\0";
	static const char symbols[] = "0000000000000010 T _text\n0000000000000100 t f\t[m]\n";
	buffer_add(out, start, sizeof(start));
	fuzz_add_number(out, FUZZ_TRACEPOINTS, 4);
	for (unsigned id = 0; id < FUZZ_TRACEPOINTS; id++)
		add_format(out, id, more);
	fuzz_add_number(out, 0, 4);
	fuzz_add_number(out, strlen(symbols), 4);
	buffer_add_text(out, symbols);
}

void fuzz_linux_import(const struct importer *importer, const void *bytes, size_t size)
{
	SCOPED(mem) void *exact = mem_copy(bytes ? bytes : "", size);
	SCOPED(fd) int fd = memfd_create("trace", MFD_CLOEXEC);
	struct error err;
	importer->recognises(cursor_over(exact, size));
	if (!import_run(importer, cursor_over(exact, size), NULL, fd, &err))
		return;
	SCOPED(buffer) struct buffer written = {0};
	SCOPED(trace) struct trace *trace = NULL;
	if (lseek(fd, 0, SEEK_SET) || !file_read_rest(fd, &written, INT32_MAX) ||
	    !trace_open_memory(written.items, written.count, &trace, &err))
		abort();
}

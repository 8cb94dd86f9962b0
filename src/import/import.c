#include "import/import.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "import/importer.h"

// clang-format off
#define IMPORTERS(I) \
	I(etl) I(perf) I(trace_dat) I(ftrace) \
	I(etl_archive) I(chrome) I(folded) I(unread)
// clang-format on

#define DECLARE_IMPORTER(name) extern const struct importer name##_importer;
IMPORTERS(DECLARE_IMPORTER)

#define LIST_IMPORTER(name) &name##_importer,
static const struct importer *const importers[] = {IMPORTERS(LIST_IMPORTER) NULL};

enum {
	MOST_WARNINGS = 20,
	BATCHES_ON_THEIR_WAY = 2
};

void import_warn(struct import *import, const char *format, ...)
{
	char text[500], name[sizeof(FACT_IMPORT_WARNING) + 20];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	size_t count = import->warnings.all.count;
	if (count == MOST_WARNINGS || strings_intern(&import->warnings, text, strlen(text)) <= count)
		return;
	snprintf(name, sizeof(name), FACT_IMPORT_WARNING "%zu", count + 1);
	trace_writer_fact(import->writer, name, text);
}

static void import_cleanup(struct import *import)
{
	stack_tree_cleanup(&import->tree);
	strings_cleanup(&import->warnings);
	trace_writer_cleanup(&import->writer);
}

static void note_end(void *end_ns, enum event_id id, const void *checkpoint)
{
	(void)id;
	*(int64_t *)end_ns = ((const struct checkpoint_event *)checkpoint)->time_ns;
}

static bool run(const struct importer *importer, struct import start, int fd, struct error *err)
{
	static const struct names_search nowhere;
	SCOPED(import) struct import import = start;
	import.search = import.search ? import.search : &nowhere;
	if (!trace_writer_start(&(struct trace_writer_options){fd, .most_batches = BATCHES_ON_THEIR_WAY},
	                        &import.writer, err))
		return false;
	import.tree.writer = import.writer;
	trace_writer_fact(import.writer, FACT_FORMAT, importer->name);
	int64_t end_ns = 0;
	trace_writer_tap(import.writer, &(struct trace_tap){.types[EVENT_checkpoint] = true, note_end, &end_ns});
	if (!importer->read(&import, err))
		return false;
	if (import.is_cut)
		TRACE_ADD(import.writer, lost, end_ns, .cpu = -1, .affects = UINT32_MAX,
		          .reason = trace_writer_string(import.writer, "the file is cut short"));
	return trace_writer_finish(import.writer, err);
}

bool import_run(const struct importer *importer, struct cursor bytes, const struct names_search *search, int fd,
                struct error *err)
{
	return run(importer, (struct import){bytes, search}, fd, err);
}

static const struct importer *importer_of(struct cursor bytes)
{
	const struct importer *const *importer = importers;
	while (*importer && !(*importer)->recognises(cursor_over(bytes.at, MIN(bytes.left, FOREIGN_TEST_BYTES))))
		importer++;
	return *importer;
}

static bool recognises(struct cursor bytes)
{
	return importer_of(bytes);
}

static bool convert(const void *search, struct cursor bytes, int fd, struct error *err)
{
	return import_run(importer_of(bytes), bytes, search, fd, err);
}

bool import_open_memory(struct cursor bytes, const struct names_search *search, struct trace **trace_out,
                        struct error *err)
{
	return trace_open_memory_with(bytes, &(struct converter){recognises, convert, search}, trace_out, err);
}

struct parts {
	struct import_part *items;
	size_t count, capacity;
	const struct names_search *search;
};

static void parts_cleanup(struct parts *parts)
{
	VEC_FOR(part, parts)
		munmap((void *)part->bytes.at, part->bytes.left);
	vec_free(parts);
}

static bool add_part(struct parts *parts, const char *path)
{
	SCOPED(fd) int fd = file_open_regular(AT_FDCWD, path);
	size_t size = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
	void *bytes = fd < 0 ? MAP_FAILED : size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
	if (bytes != MAP_FAILED)
		vec_push(parts, (struct import_part){path, cursor_over(bytes, size)});
	return bytes != MAP_FAILED;
}

bool import_is_part(const char *path)
{
	SCOPED(parts) struct parts parts = {0};
	const struct importer *importer = add_part(&parts, path) ? importer_of(parts.items->bytes) : NULL;
	return importer && importer->has_parts;
}

static bool convert_parts(const void *context, struct cursor first, int fd, struct error *err)
{
	const struct parts *parts = context;
	return run(importer_of(first),
	           (struct import){first, parts->search, .parts = parts->items, .part_count = parts->count}, fd, err);
}

static bool open_parts(const struct parts *parts, struct trace **trace_out, struct error *err)
{
	return trace_open_memory_with(parts->items->bytes, &(struct converter){recognises, convert_parts, parts},
	                              trace_out, err);
}

// perf record --threads and --kcore make a folder with `data`, and perhaps `data.0` and so on.
static void add_perf_folder(struct parts *parts, const char *folder)
{
	for (int number = -1;; number++) {
		SCOPED(mem)
		char *path = number < 0 ? mem_printf("%s/data", folder) : mem_printf("%s/data.%d", folder, number);
		if (!add_part(parts, path))
			return;
		parts->items[parts->count - 1].path = folder;
	}
}

bool import_open(const char *path, const struct names_search *search, struct trace **trace_out, struct error *err)
{
	SCOPED(parts) struct parts parts = {.search = search};
	add_perf_folder(&parts, path);
	if (parts.count && importer_of(parts.items->bytes) == &perf_importer)
		return open_parts(&parts, trace_out, err) || fail_while(err, "reading %s", path);
	return trace_open_with(path, &(struct converter){recognises, convert, search}, trace_out, err);
}

bool import_open_parts(const char *const *paths, size_t count, struct trace **trace_out, struct error *err)
{
	if (!count)
		return fail_usage(err, "there is no file to read");
	SCOPED(parts) struct parts parts = {0};
	for (size_t i = 0; i < count; i++)
		if (!add_part(&parts, paths[i]))
			return fail_os(err, "opening %s", paths[i]);
	return open_parts(&parts, trace_out, err);
}

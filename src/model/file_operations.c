#include "model/file_operations.h"

#include "model/event_rows.h"
#include "model/outcome.h"

enum {
	TIME,
	DURATION,
	THREAD,
	OP,
	PATH,
	OFFSET,
	SIZE,
	RESULT,
	ERROR,
	INTERRUPTED,
	ASKED_SIZE,
	ASKED_PATH,
	TARGET,
	FLAGS,
	CHANGES,
	CALL,
	UNFINISHED,
	STACK
};

static int64_t lookup_folder(struct model *model, uint32_t cell)
{
	struct string path = cell ? model_text(model, cell) : (struct string){0};
	const char *slash = path.length ? memrchr(path.text, model->is_windows ? '\\' : '/', path.length) : NULL;
	if (!slash)
		return MISSING;
	SCOPED(mem) char *folder = mem_printf("%.*s", (int)MAX(slash - path.text, 1), path.text);
	return known_id(model_intern(model, folder));
}

const struct column_decl file_columns[] = {
        {"time_ns", TYPE_TIME, TIME, NULL, "When it began"},
        {"duration_ns", TYPE_DURATION, DURATION, NULL, "Until it ended, waits included", .starts_at = "time_ns"},
        THREAD_COLUMNS(THREAD),
        {"op", TYPE_TEXT, OP, lookup_id,
         "open, close, read, write, sync, stat, access, readlink, list, rename, delete, mkdir, mknod, link, symlink, "
         "truncate, allocate, chmod, chown, touch or lock"},
        {"path", TYPE_TEXT, PATH, lookup_id, "The file's full path, or else the one that was asked for"},
        {"folder", TYPE_TEXT, PATH, lookup_folder, "That path without its last name"},
        {"offset", TYPE_BYTES, OFFSET, NULL, "Where in the file; for truncate, its new end"},
        {"size", TYPE_BYTES, SIZE, NULL, "Bytes that were read or written"},
        OUTCOME_COLUMNS,
        {"asked_size", TYPE_BYTES, ASKED_SIZE, NULL, "Bytes that were asked for, unless in several buffers"},
        {"asked_path", TYPE_TEXT, ASKED_PATH, lookup_id, "The path that an open asked for, if that led to another"},
        {"target", TYPE_TEXT, TARGET, lookup_id, "The new path of a rename, or what a link refers to"},
        {"flags", TYPE_TEXT, FLAGS, lookup_id, "An open's flags, such as O_WRONLY and O_TRUNC"},
        {"changes", TYPE_FLAG, CHANGES, NULL, "It changes a file or a folder, and has not failed"},
        {"call", TYPE_TEXT, CALL, lookup_id, "The system call, or io_uring"},
        {"unfinished", TYPE_FLAG, UNFINISHED, NULL, "It was under way when the trace ended"},
        STACK_COLUMNS("stack", STACK, "The caller's stack"),
};

bool file_operations_build(const char *only_if, struct model *model, struct table_build *build, struct error *err)
{
	const struct event_rows rows = {EVENT_file_operation,
	                                {[TIME] = "time_ns",
	                                 [DURATION] = "duration_ns",
	                                 [THREAD] = "thread",
	                                 [OP] = "op",
	                                 [PATH] = "path",
	                                 [OFFSET] = "offset",
	                                 [SIZE] = "size",
	                                 [ASKED_SIZE] = "asked_size",
	                                 [ASKED_PATH] = "asked_path",
	                                 [TARGET] = "target",
	                                 [FLAGS] = "flags",
	                                 [CHANGES] = "changes",
	                                 [CALL] = "call",
	                                 [UNFINISHED] = "unfinished",
	                                 [STACK] = "stack",
	                                 OUTCOME_STORES},
	                                only_if};
	return event_rows_build(&rows, model, build, err);
}

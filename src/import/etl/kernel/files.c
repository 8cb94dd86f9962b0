// Operations on files. Each is a record of its start, and one of its end that has the same IRP.
#include "import/etl/kernel/paths.h"
#include "import/etl/kernel/status.h"
#include "import/etl/kernel/tasks.h"

// Their opcodes.
enum {
	CREATE = 64,
	CLEANUP,
	CLOSE,
	READ,
	WRITE,
	SET_INFO,
	DELETE,
	RENAME,
	LIST,
	FLUSH,
	QUERY_INFO,
	CONTROL,
	END,
	NOTIFY,
	DELETE_PATH = 79,
	RENAME_PATH,
	LINK_PATH,
};

// FILE_INFORMATION_CLASS
enum {
	INFO_BASIC = 4,
	INFO_ALLOCATION = 19,
	INFO_END_OF_FILE = 20,
};

static const struct operation {
	const char *op, *call;
	bool changes;
} operations[] = {
        [CREATE] = {"open", "Create"},
        [CLEANUP] = {"close", "Cleanup"},
        [CLOSE] = {"release", "Close"},
        [READ] = {"read", "Read"},
        [WRITE] = {"write", "Write", true},
        [SET_INFO] = {"control", "SetInfo"},
        [DELETE] = {"delete", "Delete", true},
        [RENAME] = {"rename", "Rename", true},
        [LIST] = {"list", "DirEnum"},
        [FLUSH] = {"sync", "Flush"},
        [QUERY_INFO] = {"stat", "QueryInfo"},
        [CONTROL] = {"control", "FSControl"},
        [NOTIFY] = {"watch", "DirNotify"},
        [DELETE_PATH] = {"delete", "DeletePath", true},
        [RENAME_PATH] = {"rename", "RenamePath", true},
        [LINK_PATH] = {"link", "SetLinkPath", true},
};

// The time of its event is its start.
struct pending {
	struct file_operation_event event;
	uint64_t object;
	uint8_t opcode; // 0 if there is none
};

struct files {
	VEC(struct pending) pending;
	struct idmap pending_by_irp, path_by_object;
	bool has_ends;
};

static struct pending *pending_of(struct files *files, uint64_t irp)
{
	uint32_t *number = idmap_slot(&files->pending_by_irp, irp);
	if (!*number) {
		vec_push(&files->pending, (struct pending){0});
		*number = files->pending.count;
	}
	return &files->pending.items[*number - 1];
}

// `end_ns` is UNKNOWN_I64 if its end was not seen.
static void add_event(struct etl *etl, struct pending *pending, int64_t end_ns)
{
	if (!EXCHANGE(pending->opcode, 0))
		return;
	if (end_ns != UNKNOWN_I64) {
		pending->event.duration_ns = MAX(end_ns - pending->event.time_ns, 0);
		pending->event.time_ns += pending->event.duration_ns;
	}
	backlog_add(&etl->backlog, EVENT_file_operation, &pending->event);
}

struct start {
	uint64_t irp, object, key, extra;
	int32_t tid;
};

// Version 3 moved the tid behind the pointers.
static struct start take_start(struct reading *reading, unsigned opcode)
{
	bool is_old = reading->record->version < 3;
	bool has_extra = (opcode >= SET_INFO && opcode <= RENAME) || opcode == QUERY_INFO || opcode == CONTROL ||
	                 opcode >= DELETE_PATH;
	struct start start = {take_pointer(reading)};
	start.tid = is_old ? (int32_t)take_pointer(reading) : -1;
	start.object = take_pointer(reading);
	start.key = opcode == CREATE ? 0 : take_pointer(reading);
	start.extra = has_extra ? take_pointer(reading) : 0;
	start.tid = is_old ? start.tid : take_id(reading);
	return start;
}

static void describe_create(struct reading *reading, struct file_operation_event *event)
{
	static const char *const dispositions[] = {"FILE_SUPERSEDE", "FILE_OPEN",      "FILE_CREATE",
	                                           "FILE_OPEN_IF",   "FILE_OVERWRITE", "FILE_OVERWRITE_IF"};
	unsigned disposition = cursor_u32(&reading->in) >> 24;
	cursor_u64(&reading->in);
	event->flags = etl_word(reading->etl, disposition < COUNT_OF(dispositions) ? dispositions[disposition] : NULL);
	event->changes = event->flags && disposition != 1 && disposition != 3;
	event->path = etl_path_below(reading->etl, 0, take_wide(reading));
}

static void describe_set_info(struct reading *reading, uint64_t extra, struct file_operation_event *event)
{
	uint32_t info = cursor_u32(&reading->in);
	const char *op = info == INFO_BASIC         ? "touch"
	                 : info == INFO_ALLOCATION  ? "allocate"
	                 : info == INFO_END_OF_FILE ? "truncate"
	                                            : NULL;
	event->op = op ? etl_word(reading->etl, op) : event->op;
	event->changes = op != NULL;
	event->offset = info == INFO_END_OF_FILE ? (int64_t)extra : UNKNOWN_I64;
}

static void describe(struct reading *reading, const struct start *start, struct file_operation_event *event)
{
	unsigned opcode = reading->record->opcode;
	if (opcode == CREATE)
		describe_create(reading, event);
	else if (opcode == READ || opcode == WRITE)
		event->asked_size = cursor_u32(&reading->in);
	else if (opcode == SET_INFO)
		describe_set_info(reading, start->extra, event);
	else if (opcode >= DELETE_PATH && cursor_take(&reading->in, 4))
		*(opcode == DELETE_PATH ? &event->path : &event->target) =
		        etl_path_below(reading->etl, 0, take_wide(reading));
}

// A file has a key, and each opening of it an object, whose name is the one that was asked for.
static uint32_t find_path(struct reading *reading, const struct start *start, uint32_t given)
{
	struct files *files = reading->state;
	uint32_t opened = idmap_get(&files->path_by_object, start->object),
	         path = etl_path_of(reading->etl, start->key);
	if (reading->record->opcode == CREATE || reading->record->opcode == CLOSE)
		idmap_remove(&files->path_by_object, start->object);
	if (reading->record->opcode == CREATE && given)
		*idmap_slot(&files->path_by_object, start->object) = given;
	if (given || reading->record->opcode == CREATE)
		return given;
	return opened && !etl_path_is_known(reading->etl, path) ? opened : path;
}

// A deletion or renaming may have a second record, with the path.
static bool join_pair(struct pending *first, const struct pending *second)
{
	if (!first->opcode || first->object != second->object || first->event.op != second->event.op ||
	    (first->opcode >= DELETE_PATH) == (second->opcode >= DELETE_PATH))
		return false;
	if (second->opcode == DELETE_PATH)
		first->event.path = second->event.path;
	if (second->event.target)
		first->event.target = second->event.target;
	return true;
}

static bool read_start(struct reading *reading)
{
	struct etl *etl = reading->etl;
	const struct etl_record *record = reading->record;
	const struct operation *operation = &operations[record->opcode];
	int64_t offset = record->opcode == READ || record->opcode == WRITE ? (int64_t)cursor_u64(&reading->in) : -1;
	struct start start = take_start(reading, record->opcode);
	struct pending next = {{record->time_ns, UNKNOWN_I64, .changes = operation->changes,
	                        .op = etl_word(etl, operation->op), .call = etl_word(etl, operation->call),
	                        .offset = offset < 0 ? UNKNOWN_I64 : offset, .size = UNKNOWN_I64,
	                        .asked_size = UNKNOWN_I64, .result = UNKNOWN_I64},
	                       start.object,
	                       record->opcode};
	describe(reading, &start, &next.event);
	if (reading->in.failed || start.tid < 0)
		return false;
	next.event.path = find_path(reading, &start, next.event.path);
	next.event.thread =
	        start.tid && start.tid != record->tid ? etl_find_thread(etl, -1, start.tid) : etl_thread(etl, record);
	next.event.stack = etl_stack(etl, record);
	struct pending *pending = pending_of(reading->state, start.irp);
	if (!join_pair(pending, &next)) {
		add_event(etl, pending, UNKNOWN_I64);
		*pending = next;
	}
	return true;
}

static bool read_end(struct reading *reading)
{
	struct files *files = reading->state;
	uint64_t irp = take_pointer(reading), extra = take_pointer(reading);
	uint32_t status = cursor_u32(&reading->in);
	if (reading->in.failed)
		return false;
	struct pending *pending = pending_of(files, irp);
	if (pending->opcode == READ || pending->opcode == WRITE)
		pending->event.size = (int64_t)MIN(extra, (uint64_t)pending->event.asked_size);
	if (pending->opcode)
		etl_set_outcome(reading->etl, &pending->event, status);
	add_event(reading->etl, pending, reading->record->time_ns);
	return files->has_ends = true;
}

// Ends are a choice of whoever records. Without them, what was asked for is all that is known.
static void finish(struct etl *etl, void *state)
{
	struct files *files = state;
	VEC_FOR(pending, &files->pending) {
		pending->event.unfinished = files->has_ends;
		add_event(etl, pending, files->has_ends ? etl->end_ns : UNKNOWN_I64);
	}
}

static void cleanup(void *state)
{
	struct files *files = state;
	vec_free(&files->pending);
	idmap_cleanup(&files->pending_by_irp);
	idmap_cleanup(&files->path_by_object);
}

static const struct etl_handler handlers[] = {
        {GROUP_FILE, CREATE, 2, "FileIO/Create", read_start},
        {GROUP_FILE, CLEANUP, 2, "FileIO/Cleanup", read_start},
        {GROUP_FILE, CLOSE, 2, "FileIO/Close", read_start},
        {GROUP_FILE, READ, 2, "FileIO/Read", read_start},
        {GROUP_FILE, WRITE, 2, "FileIO/Write", read_start},
        {GROUP_FILE, SET_INFO, 2, "FileIO/SetInfo", read_start},
        {GROUP_FILE, DELETE, 2, "FileIO/Delete", read_start},
        {GROUP_FILE, RENAME, 2, "FileIO/Rename", read_start},
        {GROUP_FILE, LIST, 2, "FileIO/DirEnum", read_start},
        {GROUP_FILE, FLUSH, 2, "FileIO/Flush", read_start},
        {GROUP_FILE, QUERY_INFO, 2, "FileIO/QueryInfo", read_start},
        {GROUP_FILE, CONTROL, 2, "FileIO/FSControl", read_start},
        {GROUP_FILE, END, 2, "FileIO/OperationEnd", read_end},
        {GROUP_FILE, NOTIFY, 2, "FileIO/DirNotify", read_start},
        {GROUP_FILE, DELETE_PATH, 2, "FileIO/DeletePath", read_start},
        {GROUP_FILE, RENAME_PATH, 2, "FileIO/RenamePath", read_start},
        {GROUP_FILE, LINK_PATH, 2, "FileIO/SetLinkPath", read_start},
};

const struct etl_subject etl_files_subject = {handlers, COUNT_OF(handlers), sizeof(struct files), finish, cleanup};

#include "model/disk_load.h"
#include "model/event_rows.h"

enum {
	TIME,
	THREAD,
	OP,
	KIND,
	DISK,
	VOLUME,
	OFFSET,
	SIZE,
	PATH,
	PRIORITY,
	SPLIT,
	MERGED,
	RESULT,
	UNFINISHED,
	ISSUER,
	STACK,
	// These are worked out from several fields.
	DURATION,
	QUEUE,
	SERVICE,
	END,
	// And these from other rows.
	BUSY,
	DEPTH,
	SEQUENTIAL,
	REQUEST,
	STORE_COUNT
};

static const struct column_decl columns[] = {
        {"time_ns", TYPE_TIME, TIME, NULL, "When it was given to the block layer"},
        {"end_ns", TYPE_TIME, END, NULL, "When the disk completed it"},
        {"duration_ns", TYPE_DURATION, DURATION, NULL, "The whole time: queue and service", .starts_at = "time_ns"},
        {"queue_ns", TYPE_DURATION, QUEUE, NULL, "Until the disk was given it", .starts_at = "time_ns"},
        {"service_ns", TYPE_DURATION, SERVICE, NULL, "From then until it was complete", .ends_at = "end_ns"},
        {"busy_ns", TYPE_DURATION, BUSY, NULL,
         "Time as the disk's oldest request; these never overlap, so their sum is the time that it was busy",
         .ends_at = "end_ns"},
        THREAD_COLUMNS(THREAD),
        {"op", TYPE_TEXT, OP, lookup_id, "read, write, flush, discard, zero or other"},
        {"kind", TYPE_TEXT, KIND, lookup_id, "direct, cached, read-ahead, write-back, metadata or swap"},
        {"disk", TYPE_TEXT, DISK, lookup_id, "Disk that served it"},
        {"volume", TYPE_TEXT, VOLUME, lookup_id, "Partition, mapped device or disk that it was addressed to"},
        {"offset", TYPE_BYTES, OFFSET, NULL, "From the start of the whole disk; NULL for a flush"},
        {"size", TYPE_BYTES, SIZE, NULL, "Bytes"},
        {"path", TYPE_TEXT, PATH, lookup_id, "File"},
        {"queue_depth", TYPE_COUNT, DEPTH, NULL, "Other requests that the disk had when it was given this one"},
        {"sequential", TYPE_FLAG, SEQUENTIAL, NULL, "It starts where the disk's last request ended, or the file's"},
        {"split", TYPE_FLAG, SPLIT, NULL, "It is a piece of a transfer that was too large for one request"},
        {"merged", TYPE_FLAG, MERGED, NULL, "It shared a request with the row before, of another thread or file"},
        {"request", TYPE_NUMBER, REQUEST, NULL, "A number that the rows of one merged request share"},
        {"priority", TYPE_TEXT, PRIORITY, lookup_id, "I/O priority, as ionice sets it"},
        {"result", TYPE_NUMBER, RESULT, NULL, "0, or minus errno"},
        {"unfinished", TYPE_FLAG, UNFINISHED, NULL, "It was under way when the trace ended"},
        {"issuer_process", TYPE_TEXT, ISSUER, lookup_thread_process, "Program that submitted it, such as a flusher"},
        {"issuer_pid", TYPE_NUMBER, ISSUER, lookup_thread_pid, "Its process id"},
        {"issuer_tid", TYPE_NUMBER, ISSUER, lookup_thread_tid, "The thread's id"},
        STACK_COLUMNS("stack", STACK, "Where the thread asked for it, or dirtied the file"),
};

#define LOAD_TERMS "sum(busy_ns), count, sum(size), avg(duration_ns), max(duration_ns)"
#define LATENCY_TERMS \
	"count, median(duration_ns), p99(duration_ns), max(duration_ns), avg(queue_ns), avg(service_ns), " \
	"avg(queue_depth)"
#define LISTED "time_ns, duration_ns, service_ns, process, pid, op, kind, disk, offset, size, queue_depth, path"

enum {
	BY_PROCESS,
	BY_FILE,
	BY_DISK,
	BY_STACK,
	LATENCY,
	EACH
};

static const struct preset_decl presets[] = {
        [BY_PROCESS] = {"By process and file", "process, path, op", LOAD_TERMS, "sum(busy_ns)"},
        [BY_FILE] = {"By file", "path, op, kind", LOAD_TERMS ", avg(sequential)", "sum(size)"},
        [BY_DISK] = {"By disk and process", "disk, process, op", LOAD_TERMS, "sum(busy_ns)"},
        [BY_STACK] = {"By process and stack", "process, stack, path", LOAD_TERMS, "sum(busy_ns)"},
        [LATENCY] = {"Latency", "disk, op, kind", LATENCY_TERMS, "max(duration_ns)"},
        [EACH] = {"Each request", NULL, LISTED},
};

static const struct graph_decl graphs[] = {
        {"process", "Utilisation by process", GRAPH_AREAS, "process", "sum(busy_ns)", .preset = BY_PROCESS},
        {"disk", "Utilisation by disk", GRAPH_LINES, "disk", "sum(busy_ns)", .preset = BY_DISK},
        {"offset", "Offsets by process", GRAPH_SCATTER, "process", "offset", .preset = BY_PROCESS, .within = "disk"},
        {"file_offset", "Offsets by file", GRAPH_SCATTER, "path", "offset", .preset = BY_FILE, .within = "disk"},
        {"bytes", "Bytes by file", GRAPH_BARS, "path", "sum(size)", .preset = BY_FILE},
        {"count", "Requests by operation", GRAPH_BARS, "op", "count", "NOT merged", .preset = LATENCY},
        {"outstanding", "Outstanding requests", GRAPH_LINES, "disk", "level(count)", "NOT merged", .preset = LATENCY},
        {"latency", "Durations", GRAPH_SCATTER, "op", "duration_ns", .preset = LATENCY},
};

static const struct event_rows plain_rows = {EVENT_disk_io,
                                             {[TIME] = "time_ns",
                                              [THREAD] = "thread",
                                              [OP] = "op",
                                              [KIND] = "kind",
                                              [DISK] = "disk",
                                              [VOLUME] = "volume",
                                              [OFFSET] = "offset",
                                              [SIZE] = "size",
                                              [PATH] = "path",
                                              [PRIORITY] = "priority",
                                              [SPLIT] = "split",
                                              [MERGED] = "merged",
                                              [RESULT] = "result",
                                              [UNFINISHED] = "unfinished",
                                              [ISSUER] = "issuer",
                                              [STACK] = "stack"},
                                             "is_request"};

// What the other stores are made from, as the stores of a table that nobody sees.
enum {
	IN_TIME,
	IN_LENGTH,
	IN_QUEUE,
	IN_ISSUED,
	IN_END_UNSEEN,
	IN_DISK,
	IN_OFFSET,
	IN_SIZE,
	IN_PATH,
	IN_MERGED,
	INPUT_COUNT
};

static const struct event_rows input_rows = {
        EVENT_disk_io,
        {"time_ns", "duration_ns", "queue_ns", "issued", "end_unseen", "disk", "offset", "size", "path", "merged"},
        "is_request"};

static struct disk_request set_times(const struct store *in, size_t row, struct store *stores)
{
	int64_t start_ns = store_get(&in[IN_TIME], row), length_ns = store_get(&in[IN_LENGTH], row);
	int64_t queue_ns = store_get(&in[IN_QUEUE], row);
	bool is_issued = store_get(&in[IN_ISSUED], row);
	bool has_end = length_ns != MISSING && !store_get(&in[IN_END_UNSEEN], row);
	queue_ns = !is_issued ? length_ns : queue_ns < 0 ? MISSING : MIN(queue_ns, MAX(length_ns, 0));
	struct disk_request request = {is_issued ? start_ns + MAX(queue_ns, 0) : MISSING,
	                               has_end ? start_ns + length_ns : MISSING};
	store_set(&stores[DURATION], row, has_end ? length_ns : MISSING);
	store_set(&stores[QUEUE], row, queue_ns);
	store_set(&stores[SERVICE], row, has_end && is_issued ? request.end_ns - request.issue_ns : MISSING);
	store_set(&stores[END], row, request.end_ns);
	return request;
}

static void set_load(const struct store *in, struct disk_request *requests, struct table_build *build)
{
	for (size_t row = 0; row < build->row_count; row++) {
		requests[row].offset = store_get(&in[IN_OFFSET], row);
		requests[row].size = store_get(&in[IN_SIZE], row);
		requests[row].disk = store_get(&in[IN_DISK], row);
		requests[row].path = store_get(&in[IN_PATH], row);
		requests[row].is_merged = store_get(&in[IN_MERGED], row);
	}
	disk_load_find(requests, build->row_count);
	int64_t number = 0;
	for (size_t row = 0; row < build->row_count; row++) {
		number += !requests[row].is_merged;
		store_set(&build->stores[REQUEST], row, number);
		store_set(&build->stores[BUSY], row, requests[row].busy_ns);
		store_set(&build->stores[DEPTH], row, requests[row].depth);
		store_set(&build->stores[SEQUENTIAL], row, requests[row].sequential);
	}
}

static void derive_stores(const struct store *in, struct table_build *build)
{
	for (unsigned store = DURATION; store < STORE_COUNT; store++)
		build_values(build, store, store == END ? STORE_WIDE : STORE_SMALL, build->row_count);
	bool wants_load = build->wanted >> BUSY;
	SCOPED(mem) struct disk_request *requests = mem_zarray(wants_load ? build->row_count : 0, sizeof(*requests));
	for (size_t row = 0; row < build->row_count; row++) {
		struct disk_request request = set_times(in, row, build->stores);
		if (wants_load)
			requests[row] = request;
	}
	if (wants_load)
		set_load(in, requests, build);
}

static bool build_rows(struct model *model, struct table_build *build, struct error *err)
{
	if (!event_rows_build(&plain_rows, model, build, err))
		return false;
	if (!(build->wanted >> DURATION))
		return true;
	struct table_build inputs = {.wanted = (1U << (build->wanted >> BUSY ? INPUT_COUNT : IN_DISK)) - 1};
	bool ok = event_rows_build(&input_rows, model, &inputs, err);
	if (ok)
		derive_stores(inputs.stores, build);
	for (unsigned store = 0; store < INPUT_COUNT; store++)
		store_cleanup(&inputs.stores[store]);
	return ok;
}

const struct table_decl disk_io_table = {
        .name = "disk_io",
        .title = "Disk usage",
        .about = "a block request",
        .notes =
                "`process` is the one that caused the request: for write-back, the last to dirty that part of the file. "
                "Where the kernel merged the I/O of several files or threads into one request, each has a row, and "
                "all but the first are `merged`. `queue_depth`, `busy_ns` and `sequential` count only the requests "
                "that were recorded. A request whose completion was not seen has no `end_ns` and no duration.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns", NULL, "duration_ns"},
        .view = {.listed = LISTED,
                 .sort = "time_ns",
                 .group = "process, path",
                 .measures = "sum(busy_ns), count, sum(size)",
                 .weight = "service_ns"},
        TABLE_VIEWS(presets, graphs),
        .build = build_rows,
};

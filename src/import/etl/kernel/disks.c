// Disk requests. One is written as it completes; its stack, and on Windows 7 its thread, are in a record of its start.
#include "import/etl/kernel/paths.h"
#include "import/etl/kernel/tasks.h"

enum {
	READ,
	WRITE,
	FLUSH
};

enum {
	IRP_NO_CACHE = 1,
	IRP_PAGING = 2,
	IRP_PRIORITY_SHIFT = 17,
	MOST_PARTITIONS = 256
};

struct disks {
	VEC(struct start {
		uint32_t thread, stack;
		bool is_open;
	}) starts;
	struct idmap start_by_irp, name_by_number;
	VEC(struct partition {
		uint64_t offset, size;
		uint32_t disk, name;
	}) partitions;
};

static uint32_t name_disk(struct reading *reading, uint32_t number)
{
	uint32_t *name = idmap_slot(&((struct disks *)reading->state)->name_by_number, number);
	if (!*name) {
		SCOPED(mem) char *text = mem_printf("Disk %u", number);
		*name = trace_writer_string(reading->etl->import->writer, text);
	}
	return *name;
}

// Takes what an IRP's start left, and returns its place.
static struct start *close_start(struct reading *reading, uint64_t irp, struct start *start_out)
{
	struct disks *disks = reading->state;
	uint32_t *number = idmap_slot(&disks->start_by_irp, irp);
	if (!*number) {
		vec_push(&disks->starts, (struct start){0});
		*number = disks->starts.count;
	}
	struct start *place = &disks->starts.items[*number - 1];
	*start_out = EXCHANGE(*place, (struct start){0});
	etl_task(reading->etl, start_out->thread)->disk_requests -= start_out->is_open;
	return place;
}

static bool read_start(struct reading *reading)
{
	struct etl *etl = reading->etl;
	uint64_t irp = take_pointer(reading);
	int32_t tid = reading->record->version >= 3 ? take_id(reading) : -1;
	if (reading->in.failed)
		return false;
	uint32_t thread = tid > 0 ? etl_find_thread(etl, -1, tid) : etl_thread(etl, reading->record);
	struct start lost, start = {thread, etl_stack(etl, reading->record), true};
	*close_start(reading, irp, &lost) = start;
	etl_task(etl, thread)->disk_requests++;
	return true;
}

static const char *kind_of(int op, uint32_t flags)
{
	if (op == FLUSH)
		return NULL;
	return flags & IRP_PAGING ? op == READ ? "cached" : "write-back" : flags & IRP_NO_CACHE ? "direct" : NULL;
}

static bool read_end(struct reading *reading)
{
	static const char *const ops[] = {"read", "write", "flush"};
	static const char *const priorities[8] = {NULL, "very low", "low", "normal", "high", "critical"};
	struct etl *etl = reading->etl;
	const struct etl_record *record = reading->record;
	struct cursor *in = &reading->in;
	bool is_flush = reading->variant == FLUSH;
	uint32_t disk = cursor_u32(in), flags = cursor_u32(in), size = is_flush ? 0 : (uint32_t)cursor_u64(in);
	int64_t offset = is_flush ? UNKNOWN_I64 : (int64_t)cursor_u64(in);
	uint64_t file = is_flush ? 0 : take_pointer(reading), irp = is_flush ? 0 : take_pointer(reading);
	int64_t duration_ns = etl_duration_ns(record->file, cursor_u64(in));
	irp = is_flush ? take_pointer(reading) : irp;
	int32_t tid = record->version >= 3 ? take_id(reading) : -1;
	if (in->failed || duration_ns > LONGEST_WAIT_NS || (!is_flush && offset < 0))
		return false;
	struct start start;
	close_start(reading, irp, &start);
	uint32_t thread = tid > 0         ? etl_find_thread_at(etl, tid, record->time_ns - duration_ns)
	                  : start.is_open ? start.thread
	                                  : etl_thread(etl, record);
	BACKLOG_ADD(&etl->backlog, disk_io, .time_ns = record->time_ns, .duration_ns = duration_ns, .is_request = true,
	            .issued = true, .queue_ns = UNKNOWN_I64, .offset = offset, .size = size, .thread = thread,
	            .issuer = thread, .op = etl_word(etl, ops[reading->variant]),
	            .kind = etl_word(etl, kind_of(reading->variant, flags)), .disk = name_disk(reading, disk),
	            .path = etl_path_of(etl, file),
	            .priority = etl_word(etl, priorities[flags >> IRP_PRIORITY_SHIFT & 7]), .result = -1,
	            .stack = start.stack);
	return true;
}

static bool read_partition(struct reading *reading)
{
	struct disks *disks = reading->state;
	uint64_t offset = cursor_u64(&reading->in), size = cursor_u64(&reading->in);
	uint32_t disk = cursor_u32(&reading->in);
	cursor_u64(&reading->in);
	reading->in = cursor_split(&reading->in, 8);
	if (*take_wide(reading) && disks->partitions.count < MOST_PARTITIONS)
		vec_push(&disks->partitions,
		         (struct partition){offset, size, name_disk(reading, disk),
		                            trace_writer_string(reading->etl->import->writer, reading->text->items)});
	return !reading->in.failed;
}

static void finish(struct etl *etl, void *state)
{
	const struct disks *disks = state;
	BACKLOG_FOR(row, &etl->backlog, disk_io)
		VEC_FOR(partition, &disks->partitions)
			if (partition->disk == row->disk && (uint64_t)row->offset - partition->offset < partition->size)
				row->volume = partition->name;
}

static void cleanup(void *state)
{
	struct disks *disks = state;
	vec_free(&disks->starts);
	idmap_cleanup(&disks->start_by_irp);
	idmap_cleanup(&disks->name_by_number);
	vec_free(&disks->partitions);
}

static const struct etl_handler handlers[] = {
        {GROUP_DISK, 10, 2, "DiskIO/Read", read_end, READ},
        {GROUP_DISK, 11, 2, "DiskIO/Write", read_end, WRITE},
        {GROUP_DISK, 14, 2, "DiskIO/FlushBuffers", read_end, FLUSH},
        {GROUP_DISK, 12, 2, "DiskIO/ReadInit", read_start},
        {GROUP_DISK, 13, 2, "DiskIO/WriteInit", read_start},
        {GROUP_DISK, 15, 2, "DiskIO/FlushInit", read_start},
        {GROUP_CONFIG, 12, 2, "SystemConfig/LogDisk", read_partition, .is_also_event = true},
};

const struct etl_subject etl_disks_subject = {handlers, COUNT_OF(handlers), sizeof(struct disks), finish, cleanup};

#include "record/stacks/mappings.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "base/cursor.h"

enum {
	HEADER_BYTES = 4096,
	DATA_BYTES = 512 << 10
};

int perf_open(struct perf_event_attr attr, unsigned cpu)
{
	attr.size = sizeof(attr);
	attr.type = PERF_TYPE_SOFTWARE;
	attr.sample_type = PERF_SAMPLE_TIME;
	attr.sample_id_all = attr.use_clockid = 1;
	attr.clockid = CLOCK_BOOTTIME;
	return (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

// Build ids are not asked for. Once the kernel has put one in a record, it marks everyone else's copy as having one
// too, and a perf that runs at the same time aborts. For that reason the mark is ignored here.
bool perf_ring_open(struct perf_ring *ring, unsigned cpu, bool is_eager, struct error *err)
{
	struct perf_event_attr attr = {
	        .config = PERF_COUNT_SW_DUMMY,
	        .mmap = 1,
	        .mmap2 = 1,
	        .comm = 1,
	        .comm_exec = 1,
	        .watermark = 1,
	        .wakeup_watermark = is_eager ? 1 : DATA_BYTES / 4,
	};
	SCOPED(fd) int fd = perf_open(attr, cpu);
	void *page =
	        fd < 0 ? MAP_FAILED : mmap(NULL, HEADER_BYTES + DATA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED)
		return fail_os(err, "opening a perf event to follow mappings on CPU %u", cpu);
	ring->fd = MOVE_FD(fd);
	ring->page = page;
	return true;
}

void perf_ring_close(struct perf_ring *ring)
{
	if (ring->fd < 0)
		return;
	munmap(ring->page, HEADER_BYTES + DATA_BYTES);
	close(MOVE_FD(ring->fd));
}

static void cut_deleted_mark(char *path)
{
	static const char mark[] = " (deleted)";
	size_t length = strlen(path);
	if (length >= sizeof(mark) && !strcmp(path + length - strlen(mark), mark))
		path[length - strlen(mark)] = '\0';
}

static void parse_mapping(struct cursor *in, struct mapping_notice *notice)
{
	notice->pid = cursor_u32(in);
	notice->tid = cursor_u32(in);
	notice->start = cursor_u64(in);
	notice->size = cursor_u64(in);
	notice->offset = cursor_u64(in);
	uint32_t major = cursor_u32(in);
	notice->device = makedev(major, cursor_u32(in));
	notice->inode = cursor_u64(in);
	cursor_u64(in); // the inode's generation
	cursor_u64(in); // protection and flags
	notice->path = mem_strdup(cursor_string(in));
	cut_deleted_mark(notice->path);
}

void mapping_queue_parse(struct mapping_queue *queue, struct perf_ring *ring, unsigned cpu, const void *record,
                         size_t size)
{
	struct perf_event_header header;
	struct cursor in = cursor_over(record, size), end = cursor_at(record, size, size - sizeof(uint64_t));
	cursor_read(&in, &header, sizeof(header));
	struct mapping_notice notice = {.time_ns = (int64_t)cursor_u64(&end), .sequence = queue->sequence++};
	if (header.type == PERF_RECORD_MMAP2) {
		parse_mapping(&in, &notice);
		vec_push(&queue->notices, notice);
	} else if (header.type == PERF_RECORD_COMM && header.misc & PERF_RECORD_MISC_COMM_EXEC) {
		notice.pid = cursor_u32(&in);
		notice.is_exec = true;
		vec_push(&queue->notices, notice);
	} else if (header.type == PERF_RECORD_LOST) {
		cursor_u64(&in);
		vec_push(&queue->losses,
		         (struct perf_loss){ring->last_ns, notice.time_ns, cursor_u64(&in), cpu, false});
	} else if (header.type == PERF_RECORD_THROTTLE) {
		ring->throttled_ns = notice.time_ns;
	} else if (header.type == PERF_RECORD_UNTHROTTLE) {
		vec_push(&queue->losses, (struct perf_loss){ring->throttled_ns, notice.time_ns, 0, cpu, true});
	}
	ring->last_ns = notice.time_ns;
}

void perf_ring_read(struct perf_ring *ring, unsigned cpu, struct mapping_queue *queue)
{
	if (ring->fd < 0)
		return;
	const char *data = (const char *)ring->page + HEADER_BYTES;
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE), tail = ring->page->data_tail;
	while (tail < head) {
		size_t at = tail % DATA_BYTES, size = ((const struct perf_event_header *)(data + at))->size;
		char joined[UINT16_MAX];
		if (at + size > DATA_BYTES)
			memcpy(mempcpy(joined, data + at, DATA_BYTES - at), data, at + size - DATA_BYTES);
		mapping_queue_parse(queue, ring, cpu, at + size > DATA_BYTES ? joined : data + at, size);
		tail += size;
	}
	__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
}

static int compare_notices(const void *left, const void *right)
{
	const struct mapping_notice *a = left, *b = right;
	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->sequence, b->sequence);
}

void mapping_queue_sort(struct mapping_queue *queue)
{
	struct mapping_notice *notices = queue->notices.items;
	for (size_t i = 0; i < queue->next; i++)
		free(notices[i].path);
	queue->notices.count -= queue->next;
	if (queue->next)
		memmove(notices, notices + EXCHANGE(queue->next, 0), queue->notices.count * sizeof(*notices));
	vec_sort(&queue->notices, compare_notices);
}

void mapping_queue_cleanup(struct mapping_queue *queue)
{
	VEC_FOR(notice, &queue->notices)
		free(notice->path);
	vec_free(&queue->notices);
	vec_free(&queue->losses);
}

// Reads a number and steps over the one character that ends it.
static uint64_t take_number(char **at, int base)
{
	uint64_t number = strtoull(*at, at, base);
	*at += **at != '\0';
	return number;
}

bool maps_next(char **text, struct mapping_notice *notice_out)
{
	for (char *at; (at = strsep(text, "\n"));) {
		struct mapping_notice notice = {.start = take_number(&at, 16)};
		notice.size = take_number(&at, 16) - notice.start;
		if (strnlen(at, 5) < 5 || at[2] != 'x')
			continue;
		at += 5;
		notice.offset = take_number(&at, 16);
		uint64_t major = take_number(&at, 16);
		notice.device = makedev(major, take_number(&at, 16));
		notice.inode = take_number(&at, 10);
		notice.path = at + strspn(at, " ");
		cut_deleted_mark(notice.path);
		*notice_out = notice;
		return true;
	}
	return false;
}

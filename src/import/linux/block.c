// Block requests. The tracepoints give a request no identity, so it is known by its disk and first sector.
#include <stdio.h>

#include "import/linux/translations.h"

enum {
	MINOR_BITS = 20,
	SECTOR_BYTES = 512
};

// "rwbs" starts with F for a flush before the operation, and has A for read-ahead and M for metadata.
static const char *operation_of(const char *letters)
{
	letters += letters[0] == 'F' && letters[1] && strchr("RWDFN", letters[1]);
	return *letters == 'R'   ? "read"
	       : *letters == 'W' ? "write"
	       : *letters == 'D' ? "discard"
	       : *letters == 'F' ? "flush"
	                         : "other";
}

static bool describe(struct tracepoints *tracepoints, const struct hit *hit, struct disk_io_event *event,
                     uint64_t *key_out)
{
	int64_t device, sector, count;
	if (!hit_number(hit, "dev", &device) || !hit_number(hit, "sector", &sector) ||
	    !hit_number(hit, "nr_sector", &count))
		return false;
	char disk[24];
	snprintf(disk, sizeof(disk), "%u:%u", (uint32_t)device >> MINOR_BITS, (uint32_t)device % (1 << MINOR_BITS));
	const char *letters = hit_text(tracepoints, hit, "rwbs");
	const char *kind = strchr(letters, 'M') ? "metadata" : strchr(letters, 'A') ? "read-ahead" : NULL;
	*event = (struct disk_io_event){
	        tracepoints->machine->now_ns,
	        .is_request = true,
	        .queue_ns = UNKNOWN_I64,
	        .offset = count && (uint64_t)sector < INT64_MAX / SECTOR_BYTES ? sector * SECTOR_BYTES : UNKNOWN_I64,
	        .size = (int64_t)(uint32_t)count * SECTOR_BYTES,
	        .thread = hit->context > CONTEXT_THREAD ? 0 : hit->thread,
	        .op = word(tracepoints, operation_of(letters)),
	        .kind = word(tracepoints, kind),
	        .disk = word(tracepoints, disk),
	        .stack = hit->stack,
	};
	event->issuer = event->thread;
	*key_out = idmap_hash(idmap_pair(event->disk, event->op)) ^ (uint64_t)event->offset;
	return true;
}

static struct request *find_request(struct tracepoints *tracepoints, uint64_t key)
{
	uint32_t *slot = idmap_slot(&tracepoints->requests_by_place, key);
	if (!*slot && tracepoints->free_requests.count)
		*slot = tracepoints->free_requests.items[--tracepoints->free_requests.count];
	else if (!*slot)
		vec_extend_to(&tracepoints->requests, *slot = tracepoints->requests.count + 1);
	return &tracepoints->requests.items[*slot - 1];
}

static void write_request(struct machine *machine, struct request *request)
{
	END_NOW(machine, request->event);
	backlog_add(&machine->backlog, EVENT_disk_io, &request->event);
	request->is_open = false;
}

static bool begin(struct tracepoints *tracepoints, const struct hit *hit, bool is_issue)
{
	struct disk_io_event event;
	uint64_t key;
	if (!describe(tracepoints, hit, &event, &key))
		return false;
	struct request *request = find_request(tracepoints, key);
	if (request->is_open && request->event.issued) {
		request->event.end_unseen = true;
		write_request(tracepoints->machine, request);
	}
	if (!request->is_open || !is_issue)
		*request = (struct request){event, true};
	else
		request->event.queue_ns = event.time_ns - request->event.time_ns;
	request->event.size = event.size;
	request->event.issued = is_issue;
	return true;
}

bool translate_insert(struct tracepoints *tracepoints, const struct hit *hit)
{
	return tracepoints_include(tracepoints, "block_rq_issue") && begin(tracepoints, hit, false);
}

bool translate_issue(struct tracepoints *tracepoints, const struct hit *hit)
{
	return begin(tracepoints, hit, true);
}

bool translate_completion(struct tracepoints *tracepoints, const struct hit *hit)
{
	struct disk_io_event event;
	uint64_t key;
	uint32_t id = describe(tracepoints, hit, &event, &key) ? idmap_get(&tracepoints->requests_by_place, key) : 0;
	if (!id)
		return false;
	struct request *request = &tracepoints->requests.items[id - 1];
	int64_t result;
	if (hit_number(hit, "error", &result) || hit_number(hit, "errors", &result))
		request->event.result = (int32_t)result;
	write_request(tracepoints->machine, request);
	idmap_remove(&tracepoints->requests_by_place, key);
	vec_push(&tracepoints->free_requests, id);
	return true;
}

void finish_requests(struct tracepoints *tracepoints)
{
	VEC_FOR(request, &tracepoints->requests) {
		request->event.unfinished = true;
		// One that was never issued has most likely been merged into another.
		if (request->is_open && request->event.issued)
			write_request(tracepoints->machine, request);
	}
}

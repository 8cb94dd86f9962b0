#include "record/rings.h"

#include "base/min_heap.h"

struct ring_reader {
	struct ring *ring;
	uint64_t position, released, head;
	uint64_t time_ns; // of the record at `position`
	struct ring_entry entry;
};

void rings_init(struct rings *rings, const struct probes *probes)
{
	*rings = (struct rings){
	        .probes = probes,
	        .readers = mem_zarray(probes->cpu_count, sizeof(*rings->readers)),
	        .heap = mem_zarray(probes->cpu_count, sizeof(*rings->heap)),
	};
	for (unsigned cpu = 0; cpu < probes->cpu_count; cpu++)
		rings->readers[cpu] = (struct ring_reader){.ring = probes_ring(probes, cpu), .entry.cpu = cpu};
}

void rings_cleanup(struct rings *rings)
{
	free(rings->readers);
	free(rings->heap);
}

bool rings_can_wait(const struct rings *rings)
{
	for (unsigned cpu = 0; cpu < rings->probes->cpu_count; cpu++) {
		const struct ring_reader *reader = &rings->readers[cpu];
		// Stack copies are dropped from a half.
		if (__atomic_load_n(&reader->ring->head, __ATOMIC_RELAXED) - reader->released >
		    rings->probes->config.ring_bytes / 4)
			return false;
	}
	return true;
}

static void release(struct ring_reader *reader)
{
	if (reader->released != reader->position)
		__atomic_store_n(&reader->ring->tail, reader->position, __ATOMIC_RELEASE);
	reader->released = reader->position;
}

static inline struct record *record_at(const struct probe_config *config, struct ring *ring, uint64_t position)
{
	return (void *)(ring->data + (position & (config->ring_bytes - 1)));
}

// 0 if the record is not finished.
static inline uint32_t read_seal(const struct probe_config *config, const struct record *record, uint64_t position)
{
	uint64_t seal = __atomic_load_n(&record->seal, __ATOMIC_ACQUIRE);
	return seal >> 32 == seal_tag(config->seal_secret, position) ? (uint32_t)seal : 0;
}

// A probe may be interrupted or preempted between taking its place and reading the clock. Its late time would become
// that of all the records that were written meanwhile, since time never goes back in a trace.
static inline void correct_late_time(const struct probe_config *config, const struct ring_reader *reader,
                                     struct record *record, uint64_t next_position)
{
	const struct record *next = record_at(config, reader->ring, next_position);
	if (next_position != reader->head && read_seal(config, next, next_position) && next->time_ns < record->time_ns)
		record->time_ns = next->time_ns;
}

// Loads the reader's next record, if it has one within the horizon.
static inline bool load(struct rings *rings, struct ring_reader *reader)
{
	enum {
		PATIENT_SPINS = 1000
	};
	const struct probe_config *config = &rings->probes->config;
	if (reader->position == reader->head)
		return false;
	struct record *record = record_at(config, reader->ring, reader->position);
	uint32_t seal;
	for (int spins = 0; !(seal = read_seal(config, record, reader->position)); spins++) {
		if (spins == PATIENT_SPINS) {
			rings->stalled = true;
			return false;
		}
	}
	__builtin_prefetch((const char *)record + 512);
	if ((uint8_t)seal != RECORD_INTERRUPT) // whose probe sees to it, along with its duration
		correct_late_time(config, reader, record, reader->position + (seal >> 8));
	reader->time_ns = record->time_ns;
	reader->entry.record = record;
	reader->entry.kind = (uint8_t)seal;
	reader->entry.size_bytes = seal >> 8;
	return (int64_t)reader->time_ns <= rings->horizon_ns;
}

static inline void sift_down(struct rings *rings, size_t at)
{
	HEAP_SIFT_DOWN(rings->heap, rings->heap_count, at, a, b, a->time_ns < b->time_ns);
}

void rings_begin(struct rings *rings, int64_t horizon_ns)
{
	rings->horizon_ns = horizon_ns;
	rings->heap_count = 0;
	rings->taken = rings->stalled = false;
	for (struct ring_reader *reader = rings->readers; reader < rings->readers + rings->probes->cpu_count;
	     reader++) {
		reader->head = __atomic_load_n(&reader->ring->head, __ATOMIC_ACQUIRE);
		if (load(rings, reader))
			rings->heap[rings->heap_count++] = reader;
	}
	for (size_t at = rings->heap_count / 2; at--;)
		sift_down(rings, at);
}

bool rings_next(struct rings *rings, struct ring_entry *entry_out)
{
	if (rings->taken) {
		struct ring_reader *top = rings->heap[0];
		top->position += top->entry.size_bytes;
		// Each release costs the probes a cache miss, so they are few.
		if (top->position - top->released >= rings->probes->config.ring_bytes / 32)
			release(top);
		if (!load(rings, top))
			rings->heap[0] = rings->heap[--rings->heap_count];
		sift_down(rings, 0);
	}
	// The unfinished record may be older than any other, so nothing can go ahead of it.
	rings->taken = rings->heap_count && !rings->stalled;
	if (rings->taken) {
		*entry_out = rings->heap[0]->entry;
		return true;
	}
	for (unsigned cpu = 0; cpu < rings->probes->cpu_count; cpu++)
		release(&rings->readers[cpu]);
	return false;
}

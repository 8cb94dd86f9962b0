#include <stddef.h>

#include "record/meters/meminfo.h"
#include "record/meters/readings.h"
#include "record/probe/records/counters.h"

#define KIND(member) \
	{ \
		{"memory." #member, "bytes"}, offsetof(struct meminfo, member) \
	}

static const struct kind {
	struct quantity quantity;
	size_t offset;
} kinds[] = {KIND(anonymous),  KIND(shared),    KIND(cache),     KIND(slab),      KIND(kernel),
             KIND(huge_pages), KIND(other),     KIND(free),      KIND(total),     KIND(available),
             KIND(dirty),      KIND(writeback), KIND(committed), KIND(swap_used), KIND(swap_total)};

enum {
	RESIDENT,
	ANONYMOUS,
	SWAPPED,
	PEAK,
	SIZE_COUNT
};

static const struct quantity sizes[SIZE_COUNT] = {{"process.resident", "bytes"},
                                                  {"process.anonymous", "bytes"},
                                                  {"process.swapped", "bytes"},
                                                  {"process.peak_resident", "bytes"}};

struct memory_account {
	struct account head;
	struct gauge gauges[SIZE_COUNT];
	uint64_t earlier_peak; // in pages, of the programs that the process ran before this one
};

struct memory {
	struct pace pace;
	struct gauge gauges[COUNT_OF(kinds)];
	struct casebook casebook;
};

static void set_size(struct session *session, struct memory_account *account, int size, uint64_t pages)
{
	if (pages || account->gauges[size].is_set)
		gauge_set(session, &account->gauges[size], sizes[size], (int64_t)(pages * PAGE_BYTES), -1,
		          account->head.process);
}

static void on_memory(struct session *session, const struct ring_entry *entry)
{
	const struct memory_record *record = (const void *)entry->record;
	struct memory *memory = session->states[SOURCE_memory];
	struct memory_account *account = casebook_find(&memory->casebook, session, record->head.tid);
	if (!account)
		return;
	if (record->head.detail != AT_EXIT)
		account->earlier_peak = record->process_peak;
	if (record->head.detail == AT_SWEEP) {
		set_size(session, account, RESIDENT, record->resident);
		set_size(session, account, ANONYMOUS, record->anonymous);
		set_size(session, account, SWAPPED, record->swapped);
	}
	// Older kernels report an exit once the address space is gone. The process's peak is then this program's only
	// if this program raised it.
	uint64_t peak = record->peak                                   ? record->peak
	                : record->process_peak > account->earlier_peak ? record->process_peak
	                                                               : 0;
	if ((int64_t)(peak * PAGE_BYTES) > account->gauges[PEAK].value)
		set_size(session, account, PEAK, peak);
}

static void take_readings(struct session *session)
{
	struct memory *memory = session->states[SOURCE_memory];
	if (!pace_begin(&memory->pace, session))
		return;
	struct meminfo info;
	bool is_known = meminfo_read(&info);
	for (size_t i = 0; is_known && i < COUNT_OF(kinds); i++)
		gauge_set(session, &memory->gauges[i], kinds[i].quantity,
		          *(const int64_t *)((const char *)&info + kinds[i].offset), -1, 0);
	readings_sweep(session, "memory_sweep");
	casebook_prune(&memory->casebook, session);
	pace_end(&memory->pace, session);
}

static bool prepare(struct session *session, struct error *err)
{
	(void)err;
	struct memory *memory = session->states[SOURCE_memory] = mem_zalloc(sizeof(*memory));
	memory->casebook.account_bytes = sizeof(struct memory_account);
	return true;
}

static bool start(struct session *session, struct error *err)
{
	(void)err;
	take_readings(session);
	return true;
}

static void forget(struct session *session)
{
	struct memory *memory = session->states[SOURCE_memory];
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		gauge_repeat(session, &memory->gauges[i], kinds[i].quantity, -1, 0);
	casebook_renumber(&memory->casebook, session);
	VEC_FOR(each, &memory->casebook.accounts) {
		const struct memory_account *account = (const void *)*each;
		for (int size = 0; size < SIZE_COUNT; size++)
			gauge_repeat(session, &account->gauges[size], sizes[size], -1, account->head.process);
	}
}

static void free_memory(void *state)
{
	struct memory *memory = state;
	casebook_cleanup(&memory->casebook);
	free(memory);
}

const struct source memory_source = {
        .name = "memory",
        .about = "The machine's memory by kind, and each process's resident size and peak",
        .lost_bit = LOST_COUNTERS,
        .handlers = {[RECORD_MEMORY] = on_memory},
        .prepare = prepare,
        .start = start,
        .poll = take_readings,
        .forget = forget,
        .free = free_memory,
};

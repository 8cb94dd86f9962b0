#include "record/programs/channel_pager.h"

#include <linux/mman.h>
#include <sys/mman.h>

enum {
	POOL_BYTES = CHANNEL_CHUNKS * CHANNEL_CHUNK_BYTES,
	MOST_AHEAD_BYTES = 32 << 20,
	MOST_GIVEN_BYTES = 2 * POOL_BYTES // since it counts as the recorder's memory
};

static void fetch_pages(void *context)
{
	const struct channel_pager *pager = context;
	// A huge page is made only around a small one.
	for (size_t offset = 0; offset < pager->size_bytes; offset += CHANNEL_HUGE_BYTES)
		madvise(pager->start + offset, CHANNEL_PAGE_BYTES, MADV_POPULATE_READ);
	madvise(pager->start, pager->size_bytes, MADV_COLLAPSE);
}

bool channel_pager_is_idle(struct channel_pager *pager, int64_t patience_ns)
{
	return job_wait(&pager->job, patience_ns);
}

void channel_pager_run_ahead(struct channel_pager *pager, struct channel_reader *reader)
{
	// The program takes the first chunk that is free, so those in use are about the first ones.
	uint64_t used_count = __atomic_load_n(&reader->control->chunk_count, __ATOMIC_RELAXED) -
	                      __atomic_load_n(&reader->control->freed_count, __ATOMIC_RELAXED);
	size_t used =
	        (MIN(used_count, CHANNEL_CHUNKS) * CHANNEL_CHUNK_BYTES / CHANNEL_HUGE_BYTES + 1) * CHANNEL_HUGE_BYTES;
	size_t ahead = MIN(8 * used, MOST_AHEAD_BYTES);
	size_t from = MAX(reader->paged_until, used), to = MIN(used + ahead, POOL_BYTES);
	if (from >= to || from > used + ahead / 2 || pager->given_bytes >= MOST_GIVEN_BYTES ||
	    !channel_pager_is_idle(pager, 0))
		return;
	pager->start = (char *)reader->control + CHANNEL_DICTIONARY_BYTES + from;
	pager->size_bytes = to - from;
	pager->given_bytes += to - reader->paged_until;
	reader->paged_until = to;
	pager->job = job_start(fetch_pages, pager);
}

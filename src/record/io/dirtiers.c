#include "record/io/dirtiers.h"

#include "base/units.h"
#include "record/probe/records/disk.h"
#include "record/session.h"

// The kernel writes a page back about 35 seconds after it was dirtied, unless it is told otherwise.
#define CARRIED_FOR_NS (60 * NS_PER_S)

enum {
	GENERATION_STRETCHES = 1 << 17,
	MOST_CARRIED = 4096
};

static struct dirtier *find_in(const struct dirtier_generation *generation, uint64_t stretch)
{
	uint32_t number = idmap_get(&generation->by_stretch, stretch);
	return number ? &generation->all.items[number - 1] : NULL;
}

static struct dirtier *find(const struct dirtiers *dirtiers, uint64_t stretch)
{
	struct dirtier *dirtier = find_in(&dirtiers->young, stretch);
	return dirtier ? dirtier : find_in(&dirtiers->old, stretch);
}

static void generation_cleanup(struct dirtier_generation *generation)
{
	idmap_cleanup(&generation->by_stretch);
	vec_free(&generation->all);
}

static void ask_again(struct dirtiers *dirtiers)
{
	memset(dirtiers->announced, 0, DIRTIER_SLOTS * sizeof(*dirtiers->announced));
}

void dirtiers_add(struct dirtiers *dirtiers, struct session *session, const struct ring_entry *entry)
{
	const struct disk_dirty_record *record = (const void *)entry->record;
	// A flusher that has to put a page off dirties it again.
	const struct dirtier *before = find(dirtiers, record->stretch);
	if (record->head.detail && before && !before->is_kernel)
		return;
	struct dirtier_generation *young = &dirtiers->young;
	if (young->all.count == GENERATION_STRETCHES) {
		generation_cleanup(&dirtiers->old);
		dirtiers->old = *young;
		*young = (struct dirtier_generation){0};
		ask_again(dirtiers);
	}
	uint32_t *number = idmap_slot(&young->by_stretch, record->stretch);
	if (!*number) {
		vec_push(&young->all, (struct dirtier){0});
		*number = (uint32_t)young->all.count;
	}
	young->all.items[*number - 1] = (struct dirtier){
	        session_thread(session, record->head.tid), session_stack(session, entry, sizeof(*record)),
	        record->head.tid, record->head.detail, (int64_t)record->head.time_ns};
}

const struct dirtier *dirtiers_find(struct dirtiers *dirtiers, struct session *session, uint64_t stretch)
{
	struct dirtier *dirtier = find(dirtiers, stretch);
	if (dirtier && !dirtier->thread && session->tasks.by_tid[dirtier->tid].start_ns <= dirtier->time_ns)
		dirtier->thread = session->tasks.by_tid[dirtier->tid].id;
	return dirtier;
}

// The newest go first. Each that is kept may bring a process that has ended into the next segment of a ring.
static void carry(struct dirtier_generation *generation, struct session *session, size_t *room)
{
	int64_t oldest_ns = session->origin_ns + session->now_ns - CARRIED_FOR_NS;
	for (size_t i = generation->all.count; i--;) {
		struct dirtier *dirtier = &generation->all.items[i];
		bool is_kept = *room && dirtier->thread && dirtier->time_ns > oldest_ns;
		*room -= is_kept;
		dirtier->thread = is_kept ? renewal_carry(session, KIND_THREAD, dirtier->thread) : 0;
		dirtier->stack = is_kept ? renewal_carry(session, KIND_STACK, dirtier->stack) : 0;
	}
}

void dirtiers_forget(struct dirtiers *dirtiers, struct session *session)
{
	size_t room = MOST_CARRIED;
	carry(&dirtiers->young, session, &room);
	carry(&dirtiers->old, session, &room);
	ask_again(dirtiers);
}

void dirtiers_cleanup(struct dirtiers *dirtiers)
{
	generation_cleanup(&dirtiers->young);
	generation_cleanup(&dirtiers->old);
}

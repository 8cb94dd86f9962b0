// The path at one moment does not depend on later ones, except while it follows a child back beyond its parent's wait.
// If that is under way where two parts meet, their work is thrown away; such paths skip most of a trace's rows anyway.
#include "report/causes_search.h"

#include "base/parallel.h"

enum {
	MOST_PARTS = 4,
	USUAL_MOST_TALLIES = 1 << 18,
	USUAL_ROWS_PER_TALLY = 16,
	PART_ROWS = 1 << 18
};

struct edge {
	int64_t from_ns, to_ns;
	struct blame blame;
};

struct part {
	const struct evidence *evidence;
	struct episode episode;
	struct causes causes;
	struct edge latest, earliest;
	bool starts_in_child;
};

static uint32_t count_switches(const struct evidence *evidence)
{
	return evidence->switches.by_thread.starts[evidence->model->threads.count];
}

unsigned causes_part_count(const struct evidence *evidence)
{
	return MIN(1 + count_switches(evidence) / PART_ROWS, MOST_PARTS);
}

static __attribute__((noinline)) void note_edge(struct part *part, const struct stretch *stretch)
{
	struct edge edge = {stretch->from_ns, stretch->to_ns, stretch->blame};
	if (stretch->to_ns == part->episode.to_ns)
		part->latest = edge;
	if (stretch->from_ns != part->episode.from_ns)
		return;
	part->earliest = edge;
	for (uint32_t i = 0; i < stretch->waiter_count; i++)
		part->starts_in_child |= stretch->waiters[i].wait_from_ns >= stretch->from_ns;
}

static void note_in_part(void *context, const struct stretch *stretch)
{
	struct part *part = context;
	causes_note(&part->causes, stretch);
	if (stretch->to_ns == part->episode.to_ns || stretch->from_ns == part->episode.from_ns)
		note_edge(part, stretch);
}

static void walk_part(void *parts, size_t job, unsigned worker)
{
	(void)worker;
	struct part *part = (struct part *)parts + job;
	// Room that is never used costs nothing, and growing a large array stops the other cores.
	size_t room = count_switches(part->evidence) / USUAL_ROWS_PER_TALLY;
	vec_reserve(&part->causes.tallies, MIN(room, USUAL_MOST_TALLIES));
	vec_reserve(&part->causes.examples, MIN(room, USUAL_MOST_TALLIES));
	path_walk(part->evidence, &(struct question){&part->episode, 1}, note_in_part, part);
}

// A stretch that crosses from one part into the next counts once.
static void join_parts(struct part *parts, unsigned count, struct causes *causes)
{
	parts->causes.model = causes->model;
	*causes = EXCHANGE(parts->causes, (struct causes){0});
	for (unsigned i = 1; i < count; i++)
		causes_absorb(causes, &parts[i].causes);
	int64_t from_ns = parts->latest.from_ns;
	for (const struct part *part = parts + 1; part < parts + count; part++) {
		const struct blame *before = &part[-1].latest.blame;
		bool goes_on = is_same_blame(before, &part->earliest.blame);
		if (goes_on)
			causes_join(causes, before, from_ns, part->earliest.to_ns);
		if (!goes_on || part->latest.from_ns != part->episode.from_ns)
			from_ns = part->latest.from_ns;
	}
}

static bool search_in_parts(const struct evidence *evidence, struct episode whole, unsigned count,
                            struct causes *causes)
{
	SCOPED(mem) struct part *parts = mem_zarray(count, sizeof(*parts));
	int64_t length_ns = (whole.to_ns - whole.from_ns) / count;
	for (unsigned i = 0; i < count; i++) {
		int64_t from_ns = whole.from_ns + i * length_ns;
		parts[i].evidence = evidence;
		parts[i].episode =
		        (struct episode){whole.thread, from_ns, i + 1 < count ? from_ns + length_ns : whole.to_ns};
	}
	parallel_for(count, walk_part, parts);
	bool is_sound = true;
	for (unsigned i = 1; i < count; i++)
		is_sound &= !parts[i].starts_in_child;
	if (is_sound)
		join_parts(parts, count, causes);
	for (unsigned i = 0; i < count; i++)
		causes_cleanup(&parts[i].causes);
	return is_sound;
}

static void note_stretch(void *causes, const struct stretch *stretch)
{
	causes_note(causes, stretch);
}

void causes_search(const struct evidence *evidence, const struct question *question, unsigned part_count,
                   struct causes *causes)
{
	bool can_part = part_count > 1 && question->count == 1 && question_elapsed_ns(question) >= part_count;
	if (!can_part || !search_in_parts(evidence, *question->items, part_count, causes))
		path_walk(evidence, question, note_stretch, causes);
	causes_merge(causes);
}

#include "symbols/space.h"

#include "base/parse.h"
#include "base/search.h"

static size_t first_ending_after(const struct space *space, uint64_t address)
{
	return COUNT_BEFORE(space->mappings.count, i, space->mappings.items[i].end <= address);
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
	size_t at = first_ending_after(space, address);
	if (at == space->mappings.count || space->mappings.items[at].start > address)
		return NULL;
	return &space->mappings.items[at];
}

static void spread_out(struct space *space, size_t extra)
{
	size_t count = space->mappings.count, lead_count = count / 2 + extra, capacity = count + 2 * lead_count;
	struct mapping *items = (struct mapping *)mem_resize(NULL, capacity, sizeof(*items)) + lead_count;
	if (count)
		memcpy(items, space->mappings.items, count * sizeof(*items));
	space_cleanup(space);
	*space = (struct space){{items, count}, lead_count, capacity};
}

// Puts the pieces in place of those from `first` up to `end`, and moves the shorter side.
static void splice(struct space *space, size_t first, size_t end, const struct mapping *pieces, size_t piece_count)
{
	size_t tail_count = space->mappings.count - end;
	bool moves_head = first < tail_count;
	if (piece_count >
	    (moves_head ? space->lead_count : space->capacity - space->lead_count - space->mappings.count))
		spread_out(space, piece_count);
	struct mapping *items = space->mappings.items;
	if (moves_head) {
		items = space->mappings.items =
		        memmove(items + end - first - piece_count, items, first * sizeof(*items));
		space->lead_count += end - first - piece_count;
	} else {
		memmove(items + first + piece_count, items + end, tail_count * sizeof(*items));
	}
	memcpy(items + first, pieces, piece_count * sizeof(*items));
	space->mappings.count = first + piece_count + tail_count;
}

enum space_change space_map(struct space *space, struct mapping mapping)
{
	if (mapping.start >= mapping.end)
		return SPACE_SAME;
	size_t first = first_ending_after(space, mapping.start), end = first;
	bool replaces = false;
	uint64_t covered_to = mapping.start;
	for (; end < space->mappings.count && space->mappings.items[end].start < mapping.end; end++) {
		const struct mapping *old = &space->mappings.items[end];
		replaces |= old->binary != mapping.binary || old->bias != mapping.bias;
		if (old->start <= covered_to)
			covered_to = old->end;
	}
	if (!replaces && covered_to >= mapping.end)
		return SPACE_SAME;

	struct mapping pieces[3];
	size_t piece_count = 0;
	if (first < end && space->mappings.items[first].start < mapping.start) {
		pieces[piece_count] = space->mappings.items[first];
		pieces[piece_count++].end = mapping.start;
	}
	pieces[piece_count++] = mapping;
	if (first < end && space->mappings.items[end - 1].end > mapping.end) {
		struct mapping rest = space->mappings.items[end - 1];
		rest.offset += mapping.end - EXCHANGE(rest.start, mapping.end);
		pieces[piece_count++] = rest;
	}
	splice(space, first, end, pieces, piece_count);
	return replaces ? SPACE_REPLACED : SPACE_GREW;
}

void space_cleanup(struct space *space)
{
	if (space->capacity)
		free(space->mappings.items - space->lead_count);
	*space = (struct space){0};
}

bool mapping_is_anonymous(const char *path)
{
	return path[0] != '/' || path[1] == '/' || !strcmp(path, "/dev/zero") || starts_with(path, "/SYSV") ||
	       !strcmp(path, "/anon_hugepage");
}

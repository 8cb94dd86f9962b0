#include "base/lifetimes.h"

#include <search.h>

#include "base/scope.h"

static uint64_t end_of(const struct extent *extent)
{
	return extent->address + extent->size;
}

// Extents that overlap are equal, and no two live ones do.
static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;
	if (a->space != b->space)
		return a->space < b->space ? -1 : 1;
	return end_of(a) <= b->address ? -1 : end_of(b) <= a->address;
}

static struct extent within_addresses(struct extent extent)
{
	extent.size = MIN(extent.size, UINT64_MAX - extent.address);
	return extent;
}

static struct piece *find_overlap(const struct lifetimes *lifetimes, struct extent extent)
{
	struct piece **node = extent.size ? tfind(&extent, &lifetimes->live, compare_extents) : NULL;
	return node ? *node : NULL;
}

static void add_live(struct lifetimes *lifetimes, struct extent extent, uint32_t made_by)
{
	struct piece *piece = arena_alloc(&lifetimes->arena, sizeof(*piece));
	*piece = (struct piece){extent, made_by};
	vec_push(&lifetimes->pieces, piece);
	tsearch(piece, &lifetimes->live, compare_extents);
}

void lifetimes_free(struct lifetimes *lifetimes, struct extent extent, uint32_t cause)
{
	extent = within_addresses(extent);
	for (struct piece *piece; (piece = find_overlap(lifetimes, extent));) {
		tdelete(piece, &lifetimes->live, compare_extents);
		struct extent whole = piece->extent;
		uint64_t from = MAX(whole.address, extent.address), to = MIN(end_of(&whole), end_of(&extent));
		*piece = (struct piece){{from, to - from, whole.space}, piece->made_by, cause};
		if (whole.address < from)
			add_live(lifetimes, (struct extent){whole.address, from - whole.address, whole.space},
			         piece->made_by);
		if (to < end_of(&whole))
			add_live(lifetimes, (struct extent){to, end_of(&whole) - to, whole.space}, piece->made_by);
		if (to - from == extent.size)
			break;
	}
}

void lifetimes_allocate(struct lifetimes *lifetimes, struct extent extent, uint32_t cause)
{
	extent = within_addresses(extent);
	lifetimes_free(lifetimes, extent, cause);
	if (extent.size)
		add_live(lifetimes, extent, cause);
}

const struct piece *lifetimes_find(const struct lifetimes *lifetimes, uint32_t space, uint64_t address)
{
	return find_overlap(lifetimes, within_addresses((struct extent){address, 1, space}));
}

static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = *(struct piece *const *)left, *b = *(struct piece *const *)right;
	if (a->made_by != b->made_by)
		return a->made_by < b->made_by ? -1 : 1;
	return compare_extents(a, b);
}

void lifetimes_sort(struct lifetimes *lifetimes)
{
	vec_sort(&lifetimes->pieces, compare_pieces);
}

static void leave_to_arena(void *piece)
{
	(void)piece;
}

void lifetimes_cleanup(struct lifetimes *lifetimes)
{
	tdestroy(MOVE(lifetimes->live), leave_to_arena);
	vec_free(&lifetimes->pieces);
	arena_cleanup(&lifetimes->arena);
}

#include "report/outline.h"

enum {
	MOST_STROKES = 14 // beyond these the outer ones are left out, to leave room for names
};

static void mark_last_siblings(struct outline *outline)
{
	outline->is_last = mem_zarray(outline->depths.count, sizeof(bool));
	SCOPED(vec) VEC(bool) followed = {0}; // by depth
	for (size_t row = outline->depths.count; row--;) {
		size_t depth = outline->depths.items[row];
		outline->is_last[row] = depth >= followed.count || !followed.items[depth];
		vec_extend_to(&followed, depth);
		followed.count = depth;
		vec_push(&followed, true);
	}
}

static void add_strokes(const struct outline *outline, struct buffer *out)
{
	size_t first = outline->strokes.count;
	for (size_t shown = 0; first && shown < MOST_STROKES;)
		shown += outline->strokes.items[--first] != NULL;
	for (size_t depth = 0; depth < first; depth++) {
		if (outline->strokes.items[depth]) {
			buffer_add_text(out, "…");
			break;
		}
	}
	for (size_t depth = first; depth < outline->strokes.count; depth++)
		buffer_add_text(out, outline->strokes.items[depth] ? outline->strokes.items[depth] : "");
}

void outline_add_next(struct outline *outline, struct buffer *out)
{
	if (!outline->is_last)
		mark_last_siblings(outline);
	size_t row = outline->next++;
	size_t depth = outline->depths.items[row];
	vec_extend_to(&outline->strokes, depth);
	outline->strokes.count = depth;
	add_strokes(outline, out);

	bool is_last = outline->is_last[row], is_first = row && outline->depths.items[row - 1] < depth;
	bool branches = depth && !(outline->chains && depth > 1 && is_first && is_last);
	if (branches)
		buffer_add_text(out, is_last ? "└ " : "├ ");
	vec_push(&outline->strokes, !branches ? NULL : is_last ? "  " : "│ ");
}

void outline_cleanup(struct outline *outline)
{
	vec_free(&outline->depths);
	vec_free(&outline->strokes);
	free(outline->is_last);
}

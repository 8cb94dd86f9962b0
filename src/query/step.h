// Names for the rows of a pivot tree. A step is a column and a value, or one frame of a stack column; the steps from
// the root name a row. As text they hold no ids but an event's, so they mean the same in any range and any trace.
#pragma once

#include "base/buffer.h"
#include "query/rows.h"

// Each is the character that follows the column's name in the text.
enum step_kind {
	STEP_VALUE = '=',
	STEP_CALLEE = '>',     // the next frame inwards, starting at the thread's entry
	STEP_CALLER = '<',     // the next frame outwards, starting at the innermost
	STEP_CALLEES_OF = '[', // starts at the outermost call of a function, and goes on inwards
	STEP_CALLERS_OF = ']', // starts at the innermost one, and goes on outwards
	STEP_END = '.',        // no frame follows. A step of another column after a frame says so too
	STEP_EVENT = '#',      // a row of the table; it has no column
};

struct step {
	enum step_kind kind;
	unsigned column;
	int64_t value; // as the column holds it; or a function of model/stacks.h; or a row
};

struct steps {
	const struct step *items;
	size_t count;
};

static inline bool step_is_frame(struct step step)
{
	return step.kind != STEP_VALUE && step.kind != STEP_END && step.kind != STEP_EVENT;
}

static inline bool step_equal(struct step a, struct step b)
{
	return a.kind == b.kind && a.column == b.column && a.value == b.value;
}

// The text is ASCII.
void step_format(const struct model *model, const struct table_decl *decl, struct step step, struct buffer *out);

// A name that the trace lacks gives a step that no row takes.
bool step_parse(const struct model *model, const struct table_decl *decl, const char *text, struct step *step_out,
                struct error *err);

// The function with this label, in which bytes that are not UTF-8 may be written `\xNN`; or 0.
uint32_t function_by_label(const struct model *model, const char *label);

// How many of the steps come before the frames that they end in, if any.
size_t steps_before_frames(struct steps steps);

#define FRAME_ELSEWHERE UINT32_MAX

// By path: the function that follows these frames in it, 0 if it ends there, or FRAME_ELSEWHERE if it does not have
// them. `outwards` gives the direction if there are no frames. For the caller to free.
uint32_t *frames_follow(const struct model *model, struct steps frames, bool outwards);

// Stack tags, as WPA's .stacktags files define them: each stack is reduced to one name for what it is doing.
//
// Of the frames that a tag's entry points match, the one with the highest priority decides, and among equals the
// innermost.
#pragma once

#include "base/xml.h"
#include "model/model.h"

// A stack column `stack` gets `stack_tag`.
#define STACK_TAG_SUFFIX "_tag"

enum tag_hint {
	HINT_NONE,
	HINT_CALLER, // the tag's name ends in the function that called the entry point
	HINT_CALLEE
};

struct entry_point {
	const char *tag, *module, *function; // the last two are patterns for fnmatch
	long priority;
	enum tag_hint hint;
	bool hints_module; // rather than the function
};

// Starts zeroed, which stands for the built-in tags.
struct stack_tags {
	VEC(struct entry_point) entries;
	VEC(const char *) notes; // sentences on what was left out
	size_t file_count;
	struct arena arena;
};

void stack_tags_cleanup(struct stack_tags *tags);

// Each adds a file's tags after those that are there.
bool stack_tags_add(struct stack_tags *tags, const struct xml *xml, struct error *err);
bool stack_tags_read_file(struct stack_tags *tags, const char *path, struct error *err);

// Adds the columns to the tables whose names occur in `tables`, or to all if that is NULL. `tags` may be NULL too.
bool stack_tags_apply(const struct stack_tags *tags, struct model *model, const char *tables, struct error *err);

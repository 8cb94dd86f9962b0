// Regions: stretches that the user defines by the events that start and stop them. docs/regions.md gives the syntax.
//
// Definitions become SQL over the table `events`. A stop ends the latest open start that has the same keys.
#pragma once

#include "base/buffer.h"
#include "model/model.h"

enum {
	REGIONS_MOST_BYTES = 1 << 20, // of one text
	MOST_REGIONS = 1000,
	MOST_REGION_KEYS = 8
};

// Each text is SQL, or NULL.
struct region_end {
	const char *provider, *name; // these two are patterns for GLOB instead, in any case
	const char *where;
	const char *keys[MOST_REGION_KEYS];
	const char *label;
	const char *length_ns; // if set, this end has no events: it lies so far from each event of the other
};

struct region {
	const char *name;
	struct region_end start, stop;
	bool may_be_absent; // nothing is said if the trace lacks its events
};

// Starts zeroed. All texts are in the arena.
struct regions {
	VEC(struct region) all;
	VEC(const char *) notes; // sentences on what was left out or not found
	struct arena arena;
};

void regions_cleanup(struct regions *regions);

// Adds the definitions of a text in UTF-8: one to a line, or WPA's XML. `origin` names it in messages, or is NULL.
bool regions_parse(struct regions *regions, const char *origin, const char *text, struct error *err);

// The same from a file, in any encoding.
bool regions_read_file(struct regions *regions, const char *path, struct error *err);

// Makes them the rows of the table `regions`, which stays as it was on failure. The model must not be frozen.
bool regions_apply(struct regions *regions, struct model *model, struct error *err);

// The rest is for the parsers.

bool regions_parse_xml(struct regions *regions, const char *origin, const char *text, struct error *err);
bool regions_add(struct regions *regions, const struct region *region, struct error *err);

// Formats as sqlite3_mprintf does, so that %Q quotes text.
const char *regions_printf(struct regions *regions, const char *format, ...);

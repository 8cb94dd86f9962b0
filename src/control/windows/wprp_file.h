// The definitions in a .wprp file, and what each inherits from its Base. wprp.h says what they record.
//
// A mistake is kept in the file's `error`, after which every function gives nothing; so callers check once, at the end.
#pragma once

#include <stdint.h>

#include "base/vec.h"
#include "base/xml.h"

enum {
	WPRP_MOST_PROFILES = 500,
	WPRP_MOST_ENTRIES = 1000, // in one list
	WPRP_MOST_BASES = 64,     // one behind the other
	WPRP_MOST_STEPS = 300000, // over all the lists that are read from one file, however they refer to each other
	WPRP_LONGEST_NAME = 256,
};

struct elements {
	const struct xml_element **items;
	size_t count, capacity;
};

// Starts zeroed, and needs its cleanup after a failure too.
struct wprp_file {
	struct xml xml;
	struct elements profiles;    // in the file's order
	struct elements definitions; // by Id
	size_t steps;
	bool failed;
	struct error error;
};

// Whether the bytes start as XML does.
bool wprp_is_xml(const char *bytes, size_t size);

// Whether it is NAME.wprp, with no folder, no dot at the start, and no "!".
bool wprp_is_plain_name(const char *name);

bool wprp_parse(const char *origin, const void *bytes, size_t size, struct wprp_file *file, struct error *err);

// With the invoking user's rights.
bool wprp_read(const char *path, struct wprp_file *file, struct error *err);

void wprp_file_cleanup(struct wprp_file *file);

// Keeps the first mistake.
void wprp_fail(struct wprp_file *file, const struct xml_element *element, const char *format, ...) PRINTF_LIKE(3);

// False, with the mistake, if there has been one.
bool wprp_check(const struct wprp_file *file, struct error *err);

// Counts one step, and returns the element, or NULL after a mistake.
const struct xml_element *wprp_visit(struct wprp_file *file, const struct xml_element *element);

#define WPRP_FOR(child, file, parent) \
	for (const struct xml_element *child = wprp_visit(file, xml_child(parent, NULL)); child; \
	     child = wprp_visit(file, child->next))

// An entry's Value, or else its Id.
const char *wprp_value(struct wprp_file *file, const struct xml_element *entry);

// An attribute that is a number. Fails unless it is from 0 to `most`; 0 if there is none.
uint64_t wprp_number(struct wprp_file *file, const struct xml_element *element, const char *name, uint64_t most);

// Appends the definition that an entry such as <SystemProviderId> names, or that it is itself, after its bases. Returns
// the Id of one that wpr has built in, if the line starts there, or NULL.
const char *wprp_lineage(struct wprp_file *file, const struct xml_element *entry, struct elements *lineage);

// The last of a lineage that has this attribute, or NULL.
const struct xml_element *wprp_holder(const struct elements *lineage, const char *attribute);

// The entries of the lists of this name, such as "Keywords", after each one's Operation.
void wprp_list(struct wprp_file *file, const struct elements *lineage, const char *name, struct elements *entries);

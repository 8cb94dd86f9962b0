// Reads an XML file into a tree. Any thread may call.
//
// It is UTF-8 or UTF-16, which expat tells apart. The declaration's encoding is ignored, since editors leave it as it
// was. Comments and processing instructions are skipped. A document may declare nothing, neither entities nor default
// attributes, and no other file is ever opened, so the tree grows no faster than the text.
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum {
	XML_MOST_BYTES = 16 << 20,
	XML_MOST_ELEMENTS = 500000,
	XML_MOST_DEPTH = 128, // so the tree may be walked by recursion
};

struct xml_attribute {
	const char *name, *value;
};

// Names have lost their namespace prefixes, and values and text the white space at their ends.
struct xml_element {
	const char *name;
	const char *text; // what it holds outside its children; never NULL
	const struct xml_attribute *attributes;
	size_t attribute_count;
	const struct xml_element *parent, *first_child, *next;
	int line;
};

// Starts zeroed, owns all that it points to, and needs its cleanup after a failure too.
struct xml {
	const struct xml_element *root;
	const char *origin; // names it in messages
	struct arena arena;
};

// A mistake in the text is a usage error that starts "ORIGIN:LINE: ".
bool xml_parse(const char *origin, const void *bytes, size_t size, struct xml *xml, struct error *err);

// Opens `path` with the rights that this thread has.
bool xml_read_file(const char *path, struct xml *xml, struct error *err);

void xml_cleanup(struct xml *xml);

// These compare names without regard to case, and take NULL for an element that is not there.
bool xml_is(const struct xml_element *element, const char *name);
const char *xml_attribute(const struct xml_element *element, const char *name); // or NULL
// The first child, and the next sibling, of that name, or of any if it is NULL.
const struct xml_element *xml_child(const struct xml_element *parent, const char *name);
const struct xml_element *xml_next(const struct xml_element *element, const char *name);

#define XML_FOR(child, parent, name) \
	for (const struct xml_element *child = xml_child(parent, name); child; child = xml_next(child, name))

// Puts "ORIGIN:LINE: " before the cause that `err` holds, and makes it a usage error. Returns false.
bool xml_fail_at(const struct xml *xml, const struct xml_element *element, struct error *err);

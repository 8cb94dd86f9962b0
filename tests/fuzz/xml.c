// The reader of XML: a tree within its limits, or an error with a line.
#include "base/xml.h"

#include <string.h>

#include "support/unit.h"

static size_t count_elements(const struct xml_element *element, int depth)
{
	if (depth > XML_MOST_DEPTH || !element->text || element->line < 1)
		abort();
	size_t count = 1;
	XML_FOR(child, element, NULL) {
		if (child->parent != element || child->line < element->line)
			abort();
		count += count_elements(child, depth + 1);
	}
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(xml) struct xml xml = {0};
	struct error err;
	if (xml_parse("x", data, size, &xml, &err) ? count_elements(xml.root, 1) > size
	                                           : strncmp(err.text, "x:", 2) != 0)
		abort();
	return 0;
}

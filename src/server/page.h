// The viewer's page, as ui/ bundles it.
#pragma once

struct page_file {
	const char *name, *type, *text;
};

// The file at a path below the token, where "" is the page itself; or NULL.
const struct page_file *page_find(const char *name);

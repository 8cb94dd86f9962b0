#include "server/page.h"

#include <string.h>

#include "base/embed.h"
#include "base/scope.h"

EMBED(page_html, PAGE_FOLDER "/index.html");
EMBED(page_script, PAGE_FOLDER "/app.js");
EMBED(page_style, PAGE_FOLDER "/app.css");

static const struct page_file files[] = {
        {"", "text/html; charset=utf-8", page_html},
        {"app.js", "text/javascript; charset=utf-8", page_script},
        {"app.css", "text/css; charset=utf-8", page_style},
};

const struct page_file *page_find(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(files); i++)
		if (!strcmp(files[i].name, name))
			return &files[i];
	return NULL;
}

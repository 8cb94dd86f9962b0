// make_pages docs FOLDER, or make_pages manual FOLDER DATE
#include <fcntl.h>

#include "base/file.h"
#include "reference/pages.h"

// Empties the page.
static bool save(const char *folder, const char *name, const char *ending, struct buffer *page, struct error *err)
{
	SCOPED(buffer) struct buffer text = EXCHANGE(*page, (struct buffer){0});
	SCOPED(mem) char *path = mem_printf("%s/%s%s", folder, name, ending);
	SCOPED(fd) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	return (fd >= 0 && file_write(fd, text.items, text.count)) || fail_os(err, "writing %s", path);
}

static bool write_docs(const char *folder, struct error *err)
{
	static const struct {
		const char *name;
		void (*make)(struct buffer *page);
	} pages[] = {{"commands", page_of_commands}, {"sources", page_of_sources}, {"tables", page_of_tables}};
	for (size_t i = 0; i < COUNT_OF(pages); i++) {
		struct buffer page = {0};
		pages[i].make(&page);
		if (!save(folder, pages[i].name, ".md", &page, err))
			return false;
	}
	return true;
}

static bool write_manual(const char *folder, const char *date, struct error *err)
{
	struct buffer page = {0};
	for (const struct command *const *command = commands; *command; command++) {
		SCOPED(mem) char *name = manual_name(*command);
		manual_of_command(*command, date, &page);
		if (!save(folder, name, ".1", &page, err))
			return false;
	}
	manual_of_program(date, &page);
	return save(folder, "wholetrace", ".1", &page, err);
}

int main(int argc, char **argv)
{
	struct error err;
	bool done = argc == 3 && !strcmp(argv[1], "docs") ? write_docs(argv[2], &err)
	            : argc == 4 && !strcmp(argv[1], "manual")
	                    ? write_manual(argv[2], argv[3], &err)
	                    : fail_usage(&err, "usage: make_pages docs FOLDER, or make_pages manual FOLDER DATE");
	return done ? EXIT_DONE : say_error(&err);
}

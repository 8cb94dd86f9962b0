#include "record/io/open_flags.h"

#include <fcntl.h>

void open_flags_spell(struct buffer *out, uint32_t flags)
{
#define FLAG(name) \
	{ \
		name, "|" #name \
	}
	static const char *const modes[] = {"O_RDONLY", "O_WRONLY", "O_RDWR", "O_ACCMODE"};
	// One that includes another's bit comes first. Those that change nothing about the file's use are left out.
	static const struct {
		uint32_t bits;
		const char *text;
	} known[] = {FLAG(O_CREAT),    FLAG(O_EXCL),    FLAG(O_TRUNC),  FLAG(O_APPEND),  FLAG(O_NONBLOCK),
	             FLAG(O_SYNC),     FLAG(O_DSYNC),   FLAG(O_DIRECT), FLAG(O_TMPFILE), FLAG(O_DIRECTORY),
	             FLAG(O_NOFOLLOW), FLAG(O_NOATIME), FLAG(O_PATH)};
	buffer_add_text(out, modes[flags & O_ACCMODE]);
	for (size_t i = 0; i < COUNT_OF(known); i++) {
		if ((flags & known[i].bits) == known[i].bits) {
			buffer_add_text(out, known[i].text);
			flags &= ~known[i].bits;
		}
	}
}

// The input as each text that boot tracing reads: the kernel's log, systemd's answers, a plan, a boot loader's entries.
#include <sys/mman.h>

#include "base/units.h"
#include "record/boot/loader.h"
#include "record/boot/plan.h"
#include "record/boot/story.h"
#include "support/unit.h"

enum {
	LOG,
	MANAGER,
	UNITS,
	JOURNAL,
	PLAN,
	ENTRIES,
	TEXT_COUNT
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *texts[TEXT_COUNT];
	for (int i = 0; i < TEXT_COUNT; i++)
		texts[i] = mem_printf("%.*s", (int)size, size ? (const char *)data : "");
	SCOPED(story) struct story boot = {0}, shutdown = {0};
	story_read_kernel_log(&boot, texts[LOG], NS_PER_S);
	story_read_startup(&boot, texts[MANAGER], texts[UNITS], 0, 9 * NS_PER_S);
	story_read_jobs(&shutdown, texts[JOURNAL], 0);
	story_find_shutdown(&shutdown, 9 * NS_PER_S);
	story_find_sleep(&shutdown);
	SCOPED(fd) int fd = memfd_create("story", MFD_CLOEXEC);
	struct error err;
	if (boot.events.count && !story_write(&boot, 9 * NS_PER_S, fd, &err))
		abort();

	struct boot_plan plan;
	if (boot_plan_parse(texts[PLAN], &plan, &err))
		free(boot_plan_file_name(&plan, plan.taken));
	SCOPED(buffer) struct buffer armed = {0}, back = {0};
	loader_add_words(texts[ENTRIES], &armed);
	loader_remove_words(buffer_text(&armed), &back);
	if (!strstr(texts[ENTRIES], "wholetrace") && strcmp(buffer_text(&back), texts[ENTRIES]) != 0)
		abort();
	for (int i = 0; i < TEXT_COUNT; i++)
		free(texts[i]);
	return 0;
}

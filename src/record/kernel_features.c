#include "record/kernel_features.h"

#include <fcntl.h>
#include <linux/btf.h>

#include "base/file.h"

#define TYPES_PATH "/sys/kernel/btf/vmlinux"

static void list_tracepoints(struct kernel_features *kernel)
{
	static const char prefix[] = "btf_trace_";
	const char *at = buffer_text(&kernel->names), *end = at + kernel->names.count;
	buffer_add_char(&kernel->tracepoints, 0);
	while ((at = memmem(at, end - at, prefix, strlen(prefix)))) {
		at += strlen(prefix);
		buffer_add(&kernel->tracepoints, at, strlen(at) + 1);
	}
}

bool kernel_features_read(struct kernel_features *kernel, struct error *err)
{
	struct btf_header header;
	SCOPED(fd) int fd = open(TYPES_PATH, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || read(fd, &header, sizeof(header)) != sizeof(header))
		return fail_os(err, "recording needs a kernel built with CONFIG_DEBUG_INFO_BTF, and /sys mounted: "
		                    "reading " TYPES_PATH);
	vec_reserve(&kernel->names, header.str_len + 1);
	if (lseek(fd, header.hdr_len + header.str_off, SEEK_SET) < 0 || !file_read_rest(fd, &kernel->names, 256 << 20))
		return fail_os(err, "reading " TYPES_PATH);
	list_tracepoints(kernel);
	return true;
}

void kernel_features_cleanup(struct kernel_features *kernel)
{
	vec_free(&kernel->names);
	vec_free(&kernel->tracepoints);
}

static bool has_word(const struct buffer *words, const char *name)
{
	SCOPED(mem) char *word = mem_printf(" %s", name);
	word[0] = '\0';
	return memmem(words->items, words->count, word, strlen(name) + 2) != NULL;
}

bool kernel_has_name(const struct kernel_features *kernel, const char *name)
{
	return has_word(&kernel->names, name);
}

bool kernel_has_tracepoint(const struct kernel_features *kernel, const char *name)
{
	return has_word(&kernel->tracepoints, name);
}

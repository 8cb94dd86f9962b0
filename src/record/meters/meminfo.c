#include "record/meters/meminfo.h"

#include <errno.h>

#include "base/file.h"
#include "base/scope.h"

// Small enough that the sums below cannot overflow.
#define MOST_KIB (1LL << 48)

// 0 for a line that this kernel was built without.
static int64_t bytes_of(const char *text, const char *label)
{
	for (const char *at = text; (at = strstr(at, label)); at++) {
		if (at == text || at[-1] == '\n') {
			int64_t kib = strtoll(at + strlen(label), NULL, 10);
			return MIN(MAX(kib, 0), MOST_KIB) * 1024;
		}
	}
	return 0;
}

bool meminfo_parse(const char *text, struct meminfo *info_out)
{
	struct meminfo info = {
	        .anonymous = bytes_of(text, "AnonPages:"),
	        .shared = bytes_of(text, "Shmem:"),
	        .slab = bytes_of(text, "Slab:"),
	        .kernel = bytes_of(text, "KernelStack:") + bytes_of(text, "PageTables:") + bytes_of(text, "Percpu:"),
	        .huge_pages = bytes_of(text, "Hugetlb:"),
	        .free = bytes_of(text, "MemFree:"),
	        .total = bytes_of(text, "MemTotal:"),
	        .available = bytes_of(text, "MemAvailable:"),
	        .dirty = bytes_of(text, "Dirty:"),
	        .writeback = bytes_of(text, "Writeback:"),
	        .committed = bytes_of(text, "Committed_AS:"),
	        .swap_total = bytes_of(text, "SwapTotal:"),
	};
	info.swap_used = MAX(info.swap_total - bytes_of(text, "SwapFree:"), 0);
	info.cache = MAX(bytes_of(text, "Cached:") + bytes_of(text, "Buffers:") - info.shared, 0);
	int64_t named = info.anonymous + info.shared + info.cache + info.slab + info.kernel + info.huge_pages;
	info.other = MAX(info.total - info.free - named, 0);
	*info_out = info;
	return info.total;
}

bool meminfo_read(struct meminfo *info_out)
{
	SCOPED(buffer) struct buffer text = {0};
	if (!file_read_path("/proc/meminfo", &text, 64 << 10))
		return false;
	errno = ENODATA;
	return meminfo_parse(buffer_text(&text), info_out);
}

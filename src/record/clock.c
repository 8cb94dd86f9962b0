#include "record/clock.h"

#include <pthread.h>

#include "base/file.h"

static int64_t namespace_offset_ns;

static void read_namespace_offset(void)
{
	SCOPED(buffer) struct buffer offsets = {0};
	char *at = file_read_path("/proc/self/timens_offsets", &offsets, 4096)
	                   ? strstr(buffer_text(&offsets), "boottime")
	                   : NULL;
	if (!at)
		return;
	namespace_offset_ns = strtoll(at + strlen("boottime"), &at, 10) * NS_PER_S;
	namespace_offset_ns += strtoll(at, NULL, 10);
}

int64_t probe_clock_ns(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, read_namespace_offset);
	return clock_ns(CLOCK_BOOTTIME) - namespace_offset_ns;
}

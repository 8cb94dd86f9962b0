#include "trace/start_time.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/units.h"

#define WALL_FORMAT "%Y-%m-%dT%H:%M:%S"

void start_time_write(struct trace_writer *writer, int64_t since_boot_ns, int64_t wall_ns)
{
	char text[48];
	struct tm parts;
	if (wall_ns >= 0) {
		size_t length =
		        strftime(text, sizeof(text), WALL_FORMAT, gmtime_r(&(time_t){wall_ns / NS_PER_S}, &parts));
		snprintf(text + length, sizeof(text) - length, ".%06dZ", (int)(wall_ns % NS_PER_S / NS_PER_US));
		trace_writer_fact(writer, FACT_START_TIME, text);
	}
	snprintf(text, sizeof(text), "%" PRId64, since_boot_ns);
	trace_writer_fact(writer, FACT_START_SINCE_BOOT, text);
}

int64_t start_time_parse_wall(const char *text)
{
	struct tm parts = {0};
	const char *rest = text ? strptime(text, WALL_FORMAT ".", &parts) : NULL;
	if (!rest)
		return -1;
	int64_t seconds = timegm(&parts), microseconds = strtoll(rest, NULL, 10);
	return seconds < 0 || seconds > UINT32_MAX || microseconds < 0 || microseconds >= 1000000
	               ? -1
	               : seconds * NS_PER_S + microseconds * NS_PER_US;
}

int64_t start_time_parse_since_boot(const char *text)
{
	char *end = NULL;
	int64_t time_ns = text ? strtoll(text, &end, 10) : -1;
	return time_ns < 0 || time_ns >= INT64_C(1) << 59 || end == text || *end ? -1 : time_ns;
}

// Initcalls and probes of devices, as the kernel logs them under `initcall_debug`.
#include <fcntl.h>
#include <stdio.h>

#include "base/parse.h"
#include "base/units.h"
#include "record/boot/story.h"
#include "record/event_fields.h"
#include "trace/transitions.h"

#define CLOCK_MARK "wholetrace: recording this boot from "

enum {
	FIRST_OTHER_PRIORITY = 8, // programs cannot log with the kernel's facility
	LONGEST_RECORD_BYTES = 8192,
};

#define LATEST_NS (INT64_C(1) << 56)

void kernel_log_mark(int64_t now_ns)
{
	SCOPED(fd) int fd = open("/dev/kmsg", O_WRONLY | O_CLOEXEC);
	if (fd >= 0)
		dprintf(fd, "<14>" CLOCK_MARK "%" PRId64 " us\n", (int64_t)(now_ns / NS_PER_US));
}

void kernel_log_read(struct buffer *out)
{
	SCOPED(fd) int fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char record[LONGEST_RECORD_BYTES];
	// EPIPE says that some records were overwritten.
	for (ssize_t size; (size = read(fd, record, sizeof(record))) > 0 || (size < 0 && errno == EPIPE);)
		buffer_add(out, record, MAX(size, 0));
}

// Negative for anything else than a number of microseconds.
static int64_t parse_time(const char *text)
{
	char *end;
	int64_t time_us = strtoll(text, &end, 10);
	return end == text || time_us < 0 || time_us > LATEST_NS / NS_PER_US ? -1 : time_us * NS_PER_US;
}

// A line is "priority,number,microseconds,flags;text".
struct log_line {
	bool is_kernels, is_first;
	int64_t time_ns;
	char *text;
};

static bool parse_line(char *line, struct log_line *line_out)
{
	char *text = strchr(line, ';'), *number = strchr(line, ','), *time = number ? strchr(number + 1, ',') : NULL;
	if (*line == ' ' || !text || !time || time > text)
		return false;
	*line_out = (struct log_line){strtol(line, NULL, 10) < FIRST_OTHER_PRIORITY, starts_with(number, ",0,"),
	                              parse_time(time + 1), text + 1};
	return line_out->time_ns >= 0;
}

// Cuts "SUBJECT returned RESULT after TIME usecs" down to the subject.
static bool parse_return(char *text, int *result_out, int64_t *duration_ns_out)
{
	char *returned = text ? strstr(text, " returned ") : NULL, *rest;
	if (!returned)
		return false;
	*returned = '\0';
	*result_out = (int)strtol(returned + strlen(" returned "), &rest, 10);
	rest = after_start(rest, " after ");
	return rest && (*duration_ns_out = parse_time(rest)) >= 0;
}

// "function+0x0/0x1a [module]", or an address, which no trace may hold.
static void describe_initcall(char *subject, struct buffer *fields)
{
	char *module = strchrnul(subject, '[');
	module += *module != '\0';
	module[strcspn(module, " ]")] = '\0';
	subject[strncmp(subject, "0x", 2) ? strcspn(subject, "+ [") : 0] = '\0';
	fields_add_text(fields, "function", subject);
	fields_add_text(fields, "module", module);
}

static bool read_call(struct story *story, char *text, int64_t end_ns, int64_t until_ns)
{
	char *function = after_start(text, "initcall "),
	     *subject = function ? function : after_start(text, "probe of ");
	int result;
	int64_t duration_ns;
	if (!parse_return(subject, &result, &duration_ns) || (function && end_ns - duration_ns >= until_ns))
		return false;
	SCOPED(buffer) struct buffer fields = {0};
	if (function)
		describe_initcall(function, &fields);
	else
		fields_add_text(&fields, "device", subject);
	// A probe's result is the errno with its sign turned.
	fields_add_integer(&fields, "result", function ? result : -llabs(result));
	story_add(story, DRIVERS_PROVIDER, function ? "initcall" : "probe", subject, end_ns - duration_ns,
	          MAX(end_ns, 1), &fields);
	return function;
}

void story_read_kernel_log(struct story *story, char *log, int64_t until_ns)
{
	SCOPED(vec) VEC(struct log_line) lines = {0};
	int64_t lead_ns = 0;
	struct log_line parsed;
	for (char *line; (line = strsep(&log, "\n"));) {
		if (!parse_line(line, &parsed))
			continue;
		const char *mark = after_start(parsed.text, CLOCK_MARK);
		if (mark && parse_time(mark) >= 0)
			lead_ns = parsed.time_ns - parse_time(mark);
		if (parsed.is_kernels)
			vec_push(&lines, parsed);
	}
	bool has_initcalls = false;
	VEC_FOR(line, &lines) {
		if (!story->init_ns && after_start(line->text, "Run ") && strstr(line->text, " as init process"))
			story->init_ns = MAX(line->time_ns - lead_ns, 0);
		has_initcalls |= read_call(story, line->text, line->time_ns - lead_ns, until_ns);
	}
	story_add_fact(story, FACT_INITCALLS, "%s", !has_initcalls ? "none" : lines.items->is_first ? "all" : "some");
}

#include "import/ftrace/line.h"

#include <ctype.h>

#include "base/units.h"
#include "import/linux/machine.h"

enum {
	LONGEST_HEAD = 200, // up to the event's name
	LONGEST_NAME = 128
};

struct scan {
	const char *at, *end;
};

static bool skip(struct scan *scan, const char *text)
{
	size_t length = strlen(text);
	bool is_there = (size_t)(scan->end - scan->at) >= length && !memcmp(scan->at, text, length);
	scan->at += is_there ? length : 0;
	return is_there;
}

static void skip_all(struct scan *scan, char character)
{
	while (scan->at < scan->end && *scan->at == character)
		scan->at++;
}

// Returns how many digits it had.
static unsigned read_number(struct scan *scan, uint64_t *number_out)
{
	unsigned digits = 0;
	for (*number_out = 0; scan->at < scan->end && isdigit((unsigned char)*scan->at); digits++)
		*number_out = *number_out * 10 + (*scan->at++ - '0');
	return digits;
}

static bool read_time(struct scan *scan, struct line *line)
{
	struct scan time = *scan;
	uint64_t whole, fraction = 0;
	if (!read_number(&time, &whole))
		return false;
	line->is_in_ticks = false;
	if (skip(&time, ".")) {
		unsigned digits = read_number(&time, &fraction);
		for (; digits < 9; digits++)
			fraction *= 10;
		line->time_ns = whole * NS_PER_S + (digits == 9 ? fraction : 0);
	} else if (skip(&time, "us")) {
		// A mark follows that tells how long it is until the next line.
		line->time_ns = whole * 1000 + 1;
		time.at += time.at < time.end && *time.at != ':';
	} else {
		line->time_ns = whole;
		line->is_in_ticks = true;
	}
	return skip(&time, ":") && (*scan = time, true);
}

// The third flag is h for a hard interrupt, s for a soft one, H for both, and z or Z for an NMI.
static void read_flags(struct scan *scan, struct line *line)
{
	const char *flags = scan->at;
	while (scan->at < scan->end && *scan->at != ' ')
		scan->at++;
	if (scan->at - flags >= 4)
		line->context = flags[2] == '.' ? CONTEXT_THREAD : flags[2] == 's' ? CONTEXT_SOFTIRQ : CONTEXT_IRQ;
	skip_all(scan, ' ');
}

// From after the dash to after the time.
static bool read_head(struct scan *scan, struct line *line)
{
	uint64_t tid, pid = 0, cpu;
	if (!read_number(scan, &tid) || !skip(scan, " "))
		return false;
	skip_all(scan, ' ');
	if (skip(scan, "(")) {
		skip_all(scan, ' ');
		skip_all(scan, '-');
		read_number(scan, &pid);
		skip(scan, ")");
		skip_all(scan, ' ');
	}
	bool has_brackets = skip(scan, "[");
	if (!read_number(scan, &cpu) || (has_brackets && !skip(scan, "]")) || cpu >= MOST_CPUS ||
	    (tid | pid) > INT32_MAX)
		return false;
	*line = (struct line){.tid = (int32_t)tid, .pid = (int32_t)pid, .cpu = cpu};
	skip_all(scan, ' ');
	if (has_brackets && read_time(scan, line))
		return true;
	read_flags(scan, line);
	return read_time(scan, line);
}

static struct string read_name(struct scan *scan)
{
	const char *start = scan->at;
	while (scan->at < scan->end && scan->at - start < LONGEST_NAME &&
	       (isalnum((unsigned char)*scan->at) || *scan->at == '_'))
		scan->at++;
	return (struct string){start, scan->at - start};
}

static void read_event(struct scan scan, struct line *line)
{
	skip_all(&scan, ' ');
	struct scan whole = scan;
	line->event = read_name(&scan);
	if (line->event.length && skip(&scan, "(")) {
		scan.end -= scan.end > scan.at && scan.end[-1] == ')';
	} else if (!line->event.length || !(skip(&scan, ":") || skip(&scan, " -> "))) {
		bool is_call = memmem(whole.at, whole.end - whole.at, " <-", 3);
		line->event = is_call ? (struct string){"function", 8} : (struct string){"text", 4};
		scan = whole;
	}
	skip_all(&scan, ' ');
	// trace-cmd prints a marker as the event `print`, and then the function that wrote it. Without the kernel's
	// symbols that is 0 or an address.
	struct scan marker = scan;
	bool is_print = line->event.length == 5 && !memcmp(line->event.text, "print", 5);
	if (is_print && read_name(&marker).length && skip(&marker, ": "))
		scan = marker;
	if (line->event.length && *line->event.text == '0')
		line->event = (struct string){"tracing_mark_write", 18};
	line->text = (struct string){scan.at, scan.end - scan.at};
}

// A task's name can hold anything, so each dash is tried.
bool line_parse(struct string text, struct line *line)
{
	struct scan whole = {text.text, text.text + text.length};
	skip_all(&whole, ' ');
	skip_all(&whole, '\t');
	skip_all(&whole, ' ');
	const char *limit = whole.at + MIN(whole.end - whole.at, LONGEST_HEAD);
	for (const char *dash = whole.at; (dash = memchr(dash, '-', limit - dash)); dash++) {
		struct scan scan = {dash + 1, whole.end};
		if (read_head(&scan, line)) {
			line->task = (struct string){whole.at, dash - whole.at};
			read_event(scan, line);
			return true;
		}
	}
	return false;
}

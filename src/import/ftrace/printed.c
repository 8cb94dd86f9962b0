#include "import/ftrace/printed.h"

#include <ctype.h>
#include <stdio.h>

#include "base/parse.h"

enum {
	MOST_FIELDS = 64
};

static void add(struct printed *printed, const char *name, const char *value)
{
	vec_push(&printed->fields, (struct printed_field){name, value});
}

static char *trimmed(char *text, const char *trailing)
{
	for (char *end = text + strlen(text); end > text && strchr(trailing, end[-1]);)
		*--end = '\0';
	return text;
}

// Ends `text` at the last of a character, and returns what follows; NULL if either is missing.
static char *cut_last(char *text, char separator)
{
	char *found = text ? strrchr(text, separator) : NULL;
	return found ? (*found = '\0', found + 1) : NULL;
}

// The length of the name in "NAME=", or 0. System calls have "NAME: " instead.
static size_t name_length(const char *text, char sign)
{
	size_t length = 0;
	while (isalpha((unsigned char)text[length]) || text[length] == '_' ||
	       (length && isdigit((unsigned char)text[length])))
		length++;
	return text[length] == sign ? length : 0;
}

// A value may have spaces, so it runs up to the next name.
static void parse_pairs(struct printed *printed, char *text, char sign)
{
	const char *name = "text";
	char *value = text;
	for (char *at = text; printed->fields.count < MOST_FIELDS; at++) {
		bool is_bracketed = *at == '[';
		size_t length = name_length(at + is_bracketed, sign);
		if (length && at != text) {
			at[-1] = '\0';
			char *arrow = at - value >= 5 && !strcmp(at - 5, " ==>") ? at - 5 : at - 1;
			*arrow = '\0';
			add(printed, name, trimmed(value, " ,"));
		}
		if (length) {
			name = at += is_bracketed;
			at[length] = '\0';
			value = at += length + 1 + (sign == ':' && at[length + 1] == ' ');
			char *bracket = is_bracketed ? at + strcspn(at, " ]") : NULL;
			if (bracket && *bracket)
				*bracket = ' ';
		}
		if (!(at = strchr(at, ' ')))
			break;
	}
	if (*value || value != text)
		add(printed, name, trimmed(value, " "));
}

// trace-cmd's "COMM:PID [PRIORITY]". Returns what follows it.
static const char *parse_task(struct printed *printed, char *text, const char *comm, const char *pid, const char *prio)
{
	char *priority = cut_last(text, '['), *rest = cut_last(priority, ']'), *id = cut_last(text, ':');
	if (!rest || !id)
		return "";
	add(printed, comm, text);
	add(printed, pid, trimmed(id, " "));
	add(printed, prio, priority);
	return rest + strspn(rest, " ");
}

static void parse_short_switch(struct printed *printed, char *text)
{
	char *arrow = strstr(text, " ==> ");
	if (!arrow)
		return;
	*arrow = '\0';
	const char *state = parse_task(printed, text, "prev_comm", "prev_pid", "prev_prio");
	add(printed, "prev_state", state);
	parse_task(printed, arrow + 5, "next_comm", "next_pid", "next_prio");
}

// "8,0 WS 4096 () 2048 + 8 [dd]"; a completion has no bytes, and its error for the name.
static bool parse_request(struct printed *printed, char *text, bool is_completion)
{
	enum {
		MINOR_BITS = 20
	};
	char *end, *plus = strstr(text, " + ");
	uint32_t major = strtoul(text, &end, 10), minor = *end == ',' ? strtoul(end + 1, &end, 10) : 0;
	if (*end != ' ' || !plus || plus <= end)
		return false;
	*plus = '\0';
	snprintf(printed->device, sizeof(printed->device), "%u", major << MINOR_BITS | minor);
	char *letters = end + 1, *sector = cut_last(letters, ' '), *count = plus + 3, *last = strchr(count, '[');
	add(printed, "dev", printed->device);
	add(printed, "rwbs", strsep(&letters, " "));
	add(printed, "sector", sector ? sector : "");
	if (last)
		add(printed, is_completion ? "error" : "comm", trimmed(last + 1, "]"));
	add(printed, "nr_sector", strsep(&count, " "));
	return true;
}

static void parse(struct printed *printed, const struct tracepoint_kind *kind, char *text)
{
	const char *name = kind->name;
	if (tracepoint_is_marker(kind)) {
		const char *raw = strncmp(text, "ip=", 3) ? NULL : strstr(text, " buf="); // by trace-cmd report -R
		add(printed, "buf", raw ? raw + 5 : text);
	} else if (!strcmp(name, "sched_switch") && !starts_with(text, "prev_comm=")) {
		parse_short_switch(printed, text);
	} else if (starts_with(name, "sched_wak") && !starts_with(text, "comm=") && strstr(text, " CPU:")) {
		const char *cpu = cut_last(text, ':');
		parse_task(printed, text, "comm", "pid", "prio");
		add(printed, "target_cpu", cpu);
	} else if (!starts_with(name, "block_rq_") ||
	           !parse_request(printed, text, !strcmp(name, "block_rq_complete"))) {
		parse_pairs(printed, text, starts_with(name, "sys_") && name_length(text, ':') ? ':' : '=');
	}
}

void printed_parse(struct printed *printed, struct string text, struct hit *hit)
{
	printed->text.count = printed->fields.count = 0;
	buffer_add(&printed->text, text.text, text.length);
	vec_reserve(&printed->fields, 1);
	parse(printed, hit->kind, buffer_text(&printed->text));
	hit->fields = printed->fields.items;
	hit->field_count = printed->fields.count;
}

void printed_cleanup(struct printed *printed)
{
	buffer_cleanup(&printed->text);
	vec_free(&printed->fields);
}

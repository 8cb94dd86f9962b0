#include "import/chrome/records.h"

#include <inttypes.h>
#include <math.h>
#include <yajl/yajl_parse.h>

#include "base/text.h"
#include "import/text_file.h"

enum {
	DEEPEST = 100,
	LONGEST_VALUE = 256 << 20,
	NO_MEMBER = -1
};

#define LIST_MEMBER(name) {#name, sizeof(#name) - 1, offsetof(struct chrome_record, name)},
static const struct member {
	const char *name;
	size_t length, offset;
} members[] = {CHROME_MEMBERS(LIST_MEMBER)};

struct reader {
	struct import *import;
	void (*visit)(void *context, const struct chrome_record *record);
	void *context;
	yajl_handle parser;
	yajl_callbacks callbacks;
	uint64_t offset, stalled_bytes;
	const char *letters_due; // the rest of a word that the parser must not see

	char brackets[DEEPEST]; // those that are open
	bool is_after_key;
	unsigned depth, record_depth; // that of a record's members; 0 outside the sections
	enum chrome_section section;
	bool is_in_record;
	int member; // whose value is being read
	struct buffer values[COUNT_OF(members)], key;
	uint32_t present; // a bit for each member
};

static bool is_word(const unsigned char *text, size_t length, const char *word)
{
	return length == strlen(word) && !memcmp(text, word, length);
}

// Where the next token goes, after a comma if it needs one; NULL if nobody wants it.
static struct buffer *begin_token(struct reader *reader)
{
	reader->stalled_bytes = 0;
	reader->is_after_key = false;
	if (!reader->is_in_record || reader->member == NO_MEMBER)
		return NULL;
	struct buffer *value = &reader->values[reader->member];
	reader->present |= 1U << reader->member;
	if (value->count && !strchr("{[:", value->items[value->count - 1]))
		buffer_add_char(value, ',');
	return value;
}

static int on_literal(void *context, const char *text, size_t length)
{
	struct buffer *value = begin_token(context);
	if (value)
		buffer_add(value, text, length);
	return !value || value->count < LONGEST_VALUE;
}

static int on_null(void *context)
{
	struct reader *reader = context;
	reader->is_after_key = false;
	return reader->depth == reader->record_depth || on_literal(reader, "null", 4);
}

static int on_boolean(void *context, int truth)
{
	return on_literal(context, truth ? "true" : "false", truth ? 4 : 5);
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
	struct reader *reader = context;
	if (reader->depth == reader->record_depth)
		return on_literal(reader, (const char *)text, length);
	struct buffer *value = begin_token(reader);
	if (value)
		text_add_value(value, (struct string){(const char *)text, length}, SYNTAX_JSON);
	return !value || value->count < LONGEST_VALUE;
}

static void begin_section(struct reader *reader, const unsigned char *name, size_t length)
{
	reader->section = is_word(name, length, "traceEvents")   ? SECTION_EVENTS
	                  : is_word(name, length, "samples")     ? SECTION_SAMPLES
	                  : is_word(name, length, "stackFrames") ? SECTION_FRAMES
	                  : is_word(name, length, "otherData")   ? SECTION_DATA
	                                                         : SECTION_OTHER;
	reader->record_depth = reader->section == SECTION_DATA ? 2 : reader->section ? 3 : 0;
	if (is_word(name, length, "systemTraceEvents"))
		import_warn(reader->import, "the kernel's events in `systemTraceEvents` are not read");
}

static void begin_member(struct reader *reader, const unsigned char *name, size_t length)
{
	reader->member = COUNT_OF(members) - 1;
	while (reader->member != NO_MEMBER &&
	       (members[reader->member].length != length || memcmp(members[reader->member].name, name, length) != 0))
		reader->member--;
	if (reader->member != NO_MEMBER)
		reader->values[reader->member].count = 0;
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
	struct reader *reader = context;
	if (reader->depth == 1) {
		begin_section(reader, text, length);
	} else if (!reader->is_in_record) {
		reader->key.count = 0;
		buffer_add(&reader->key, text, length);
	} else if (reader->depth == reader->record_depth) {
		begin_member(reader, text, length);
	} else if (reader->member != NO_MEMBER) {
		on_string(reader, text, length);
		buffer_add_char(&reader->values[reader->member], ':');
	}
	reader->is_after_key = true;
	return true;
}

static int on_open(struct reader *reader, const char *bracket)
{
	if (!reader->depth) {
		reader->section = *bracket == '[' ? SECTION_EVENTS : SECTION_OTHER;
		reader->record_depth = *bracket == '[' ? 2 : 0;
	}
	reader->brackets[reader->depth] = *bracket;
	bool fits = on_literal(reader, bracket, 1);
	if (++reader->depth == reader->record_depth && *bracket == '{') {
		reader->is_in_record = true;
		reader->member = NO_MEMBER;
		reader->present = 0;
	}
	return fits && reader->depth < DEEPEST;
}

static void end_record(struct reader *reader)
{
	struct chrome_record record = {reader->section};
	for (size_t i = 0; i < COUNT_OF(members); i++)
		if (reader->present & 1U << i)
			*(const char **)((char *)&record + members[i].offset) = buffer_text(&reader->values[i]);
	if (reader->section == SECTION_FRAMES)
		record.id = buffer_text(&reader->key);
	reader->is_in_record = false;
	reader->visit(reader->context, &record);
}

static int on_close(struct reader *reader, char bracket)
{
	if (reader->is_in_record && reader->depth == reader->record_depth)
		end_record(reader);
	else if (reader->is_in_record && reader->member != NO_MEMBER)
		buffer_add_char(&reader->values[reader->member], bracket);
	reader->depth--;
	return true;
}

static int on_open_object(void *context)
{
	return on_open(context, "{");
}

static int on_close_object(void *context)
{
	return on_close(context, '}');
}

static int on_open_array(void *context)
{
	return on_open(context, "[");
}

static int on_close_array(void *context)
{
	return on_close(context, ']');
}

static bool is_between_events(const struct reader *reader)
{
	return reader->section == SECTION_EVENTS && reader->depth + 1 == reader->record_depth;
}

// Parses text that the file does not have.
static bool insert(struct reader *reader, const char *text)
{
	return yajl_parse(reader->parser, (const unsigned char *)text, strlen(text)) == yajl_status_ok;
}

// The parser cannot go on after an error, so a new one is led inside the same brackets, to where a value is due.
static void restart(struct reader *reader)
{
	if (reader->parser)
		yajl_free(reader->parser);
	reader->callbacks = (yajl_callbacks){0};
	reader->parser = mem_checked(yajl_alloc(&reader->callbacks, NULL, reader));
	yajl_config(reader->parser, yajl_dont_validate_strings, 1);
	yajl_config(reader->parser, yajl_allow_multiple_values, 1);
	for (unsigned i = 0; i < reader->depth; i++)
		insert(reader, reader->brackets[i] == '[' ? "[" : "{\"\":");
	reader->callbacks = (yajl_callbacks){on_null,         on_boolean,    NULL,           NULL,
	                                     on_literal,      on_string,     on_open_object, on_key,
	                                     on_close_object, on_open_array, on_close_array};
}

// Python writes NaN, Infinity and -Infinity bare. They become strings. The parser stops after an N or an I, or between
// a minus and what follows it.
static bool take_unreal_number(struct reader *reader, char last, char next)
{
	const char *word = last == 'N' ? "NaN" : last == 'I' ? "Infinity" : next == 'I' ? "-Infinity" : NULL;
	if (!word || (last && last != *word) || !reader->depth ||
	    (reader->brackets[reader->depth - 1] == '{' && !reader->is_after_key))
		return false;
	restart(reader);
	SCOPED(mem) char *quoted = mem_printf("\"%s\"", word);
	reader->letters_due = word + 1;
	return insert(reader, quoted);
}

// Programs that print each event with a comma leave one before the closing bracket.
static bool take_last_comma(struct reader *reader, char last)
{
	if (last != ']' || !is_between_events(reader) || reader->brackets[reader->depth - 1] != '[')
		return false;
	restart(reader);
	return insert(reader, "]");
}

static void skip(struct reader *reader, struct cursor *text, size_t size)
{
	cursor_take(text, size);
	reader->offset += size;
}

static yajl_status parse_leniently(struct reader *reader, struct cursor text)
{
	for (;;) {
		for (; *reader->letters_due && text.left; skip(reader, &text, 1))
			if ((char)*text.at != *reader->letters_due++)
				return yajl_status_error;
		yajl_status status = yajl_parse(reader->parser, text.at, text.left);
		size_t used =
		        status == yajl_status_ok ? text.left : MIN(yajl_get_bytes_consumed(reader->parser), text.left);
		char last = (char)(used ? text.at[used - 1] : 0);
		skip(reader, &text, used);
		if (status != yajl_status_error ||
		    !(take_last_comma(reader, last) ||
		      take_unreal_number(reader, last, (char)(text.left ? *text.at : 0))))
			return status;
	}
}

static bool parse(void *context, const char *text, size_t size)
{
	struct reader *reader = context;
	// The parser keeps a token that has not ended.
	bool is_stalled = reader->stalled_bytes >= LONGEST_VALUE;
	reader->stalled_bytes += size;
	yajl_status status =
	        is_stalled ? yajl_status_client_canceled : parse_leniently(reader, cursor_over(text, size));
	if (status == yajl_status_ok)
		return true;
	import_warn(reader->import, "the JSON %s near byte %" PRIu64 ": only what comes before that is shown",
	            status == yajl_status_error ? "is not valid" : "has too deep or too long a value", reader->offset);
	return false;
}

void chrome_each_record(struct import *import, bool is_profile,
                        void (*visit)(void *context, const struct chrome_record *record), void *context)
{
	struct reader reader = {import, visit, context, .letters_due = ""};
	restart(&reader);
	if (is_profile)
		insert(&reader, "[{\"ph\":\"I\",\"name\":\"CpuProfile\",\"ts\":0,\"args\":{\"data\":{\"cpuProfile\":");
	unsigned outer_depth = reader.depth;
	bool is_read = text_file_each(import, parse, &reader);
	if (is_profile && is_read && reader.depth == outer_depth)
		insert(&reader, "}}}]");
	// The format lets an array go without its closing bracket.
	import->is_cut = !is_read || (reader.depth && !(reader.brackets[0] == '[' && is_between_events(&reader)));
	if (is_read && import->is_cut)
		import_warn(import, "the file is cut short: the events that are whole are shown");
	yajl_free(reader.parser);
	for (size_t i = 0; i < COUNT_OF(members); i++)
		buffer_cleanup(&reader.values[i]);
	buffer_cleanup(&reader.key);
}

bool chrome_parse_time(const char *text, int64_t *ns_out)
{
	if (!text)
		return false;
	char *end;
	long double ns = strtold(text, &end) * 1000;
	if (end == text || *end || !(fabsl(ns) < 0x1p61L))
		return false;
	*ns_out = llroundl(ns);
	return true;
}

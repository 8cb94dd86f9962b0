#include "control/settings_file.h"

#include <ctype.h>
#include <fcntl.h>
#include <ini.h>

#include "base/file.h"
#include "control/invoker.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

enum {
	LONGEST_HEADING = 48 // inih cuts longer ones
};

struct parser {
	const char *at, *end;
	int line;
	bool after_heading, failed;
	setting_handler *handler;
	void *context;
	struct error *err;
};

bool fail_at_line(struct error *err, const char *origin, int line)
{
	err->usage = true;
	return fail_while(err, "%s:%d", origin, line);
}

static bool skip(struct parser *parser, const char *bytes)
{
	size_t size = strlen(bytes);
	bool found = (size_t)(parser->end - parser->at) >= size && !memcmp(parser->at, bytes, size);
	parser->at += found ? size : 0;
	return found;
}

// Leaves out the indentation, which inih would take for a continued value.
static bool copy_line(struct parser *parser, char *line, size_t room)
{
	size_t length = 0;
	skip(parser, BYTE_ORDER_MARK);
	while (parser->at < parser->end && !skip(parser, "\r\n") && !skip(parser, "\n") && !skip(parser, "\r")) {
		unsigned char byte = skip(parser, NO_BREAK_SPACE) ? ' ' : *parser->at++;
		if (!byte)
			return fail(parser->err, "this is not UTF-8 text: if it is UTF-16, save it again as UTF-8");
		if (length + 1 >= MIN(room, SETTINGS_MOST_LINE_BYTES))
			return fail(parser->err, "the line is longer than %dK", SETTINGS_MOST_LINE_BYTES >> 10);
		if (length || !isspace(byte))
			line[length++] = (char)byte;
	}
	line[length] = '\0';
	return true;
}

static bool check_line(struct parser *parser, const char *line)
{
	if (*line == '=' || *line == ':')
		return fail(parser->err, "the setting has no name");
	if (*line != '[')
		return true;
	const char *close = strchr(line, ']');
	if (!close)
		return fail(parser->err, "the heading lacks its ]");
	if (close - line - 1 > LONGEST_HEADING)
		return fail(parser->err, "the heading is longer than %d characters", LONGEST_HEADING);
	parser->after_heading = true;
	return strchr("#;", close[1 + strspn(close + 1, " \t")]) ||
	       fail(parser->err, "a heading must be alone on its line");
}

// inih reports no headings, so each is followed by a setting without a name.
static char *next_line(char *line, int room, void *context)
{
	struct parser *parser = context;
	if (parser->failed)
		return NULL;
	if (EXCHANGE(parser->after_heading, false))
		return memcpy(line, "=", 2);
	if (parser->at == parser->end)
		return NULL;
	parser->line++;
	parser->failed = !copy_line(parser, line, room) || !check_line(parser, line);
	return parser->failed ? NULL : line;
}

// Lower case, with one `joint` for each run of `separators` between words. The caller frees it.
static char *normal_name(const char *typed, const char *separators, char joint)
{
	struct buffer name = {0};
	while (*(typed += strspn(typed, separators))) {
		if (name.count)
			buffer_add_char(&name, joint);
		for (; *typed && !strchr(separators, *typed); typed++)
			buffer_add_char(&name, (char)tolower((unsigned char)*typed));
	}
	return buffer_text(&name);
}

static char *unquoted(const char *value)
{
	size_t length = strlen(value);
	bool quoted = (*value == '"' || *value == '\'') && strchr(value + 1, *value) == value + length - 1;
	return quoted ? mem_printf("%.*s", (int)length - 2, value + 1) : mem_strdup(value);
}

static int take_setting(void *context, const char *typed_section, const char *typed_name, const char *typed_value)
{
	struct parser *parser = context;
	SCOPED(mem) char *section = normal_name(typed_section, " \t", ' ');
	SCOPED(mem) char *name = normal_name(typed_name, " \t_-", '-');
	SCOPED(mem) char *value = unquoted(typed_value);
	struct setting setting = {section, *typed_name ? name : NULL, value, parser->line};
	parser->failed = !parser->handler(parser->context, &setting, parser->err);
	return !parser->failed;
}

bool settings_parse(const char *origin, const char *text, size_t size, setting_handler *handler, void *context,
                    struct error *err)
{
	static char comment_marks[] = "#;";
	ini_inline_comment_prefixes = comment_marks;
	ini_max_line = SETTINGS_MOST_LINE_BYTES;
	ini_stop_on_first_error = true;
	struct parser parser = {.at = text, .end = text + size, .handler = handler, .context = context, .err = err};
	if (ini_parse_stream(next_line, &parser, take_setting, &parser) && !parser.failed)
		parser.failed = !fail(err, "expected 'name = value', a [heading], or a comment that starts with #");
	return !parser.failed || fail_at_line(err, origin, parser.line);
}

bool settings_read_bytes(const char *path, size_t limit_bytes, struct buffer *out, struct error *err)
{
	struct invoker invoker;
	if (!invoker_find(&invoker, err))
		return false;
	invoker_enter_files(&invoker);
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	invoker_leave_files();
	if (fd >= 0 && file_read_rest(fd, out, limit_bytes))
		return true;
	return errno == EFBIG ? fail_usage(err, "%s is larger than %zuM, too much for a file of settings", path,
	                                   limit_bytes >> 20)
	                      : fail_os(err, "reading %s", path);
}

bool settings_read_file(const char *path, setting_handler *handler, void *context, struct error *err)
{
	SCOPED(buffer) struct buffer text = {0};
	return settings_read_bytes(path, SETTINGS_MOST_BYTES, &text, err) &&
	       settings_parse(path, buffer_text(&text), text.count, handler, context, err);
}

#include "import/linux/format_text.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/parse.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum {
	MOST_FIELDS = 256,
	MOST_LABELS = 1024,
	LINE_BYTES = 256
};

bool format_text_title(struct cursor text, struct format_title *title_out)
{
	char start[LINE_BYTES] = "";
	cursor_read(&text, start, MIN(text.left, sizeof(start) - 1));
	return sscanf(start, "name: %127s ID: %9" SCNu32, title_out->name, &title_out->id) == 2;
}

// One of the few types that tell the reader of formats something.
static const char *plain_type(const char *declaration, bool is_array, unsigned element_bytes)
{
	static const char *const words[] = {"u8", "u8", "u16", "u8", "u32", "u8", "u8", "u8", "u64"};
	if (strchr(declaration, '*') && !is_array)
		return "void *";
	if (strstr(declaration, "char") && !strstr(declaration, "signed") && !strchr(declaration, '*'))
		return "char";
	if (starts_with(declaration, "dev_t "))
		return "dev_t";
	if (starts_with(declaration, "int ") || starts_with(declaration, "pid_t "))
		return "int";
	return words[element_bytes < COUNT_OF(words) ? element_bytes : 0];
}

// "field:char comm[16];	offset:8;	size:16;	signed:0;"
static void add_field(const char *text, struct buffer *out)
{
	char line[LINE_BYTES], declaration[LINE_BYTES];
	unsigned offset, size, is_signed = 0, length = 0;
	snprintf(line, sizeof(line), "%.*s", (int)MIN(strcspn(text, "\n"), sizeof(line) - 1), text);
	if (sscanf(line, "field: %255[^;]; offset:%5u; size:%5u; signed:%1u", declaration, &offset, &size, &is_signed) <
	            3 ||
	    offset > UINT16_MAX || size > UINT16_MAX - offset)
		return;
	bool is_dynamic = starts_with(declaration, "__data_loc") || starts_with(declaration, "__rel_loc");
	char *bracket = is_dynamic ? NULL : strchr(declaration, '[');
	if (bracket) {
		length = MIN(strtoul(bracket + 1, NULL, 10), UINT16_MAX);
		*bracket = '\0';
	}
	const char *name = declaration + strlen(declaration);
	while (name > declaration && strchr(NAME_CHARACTERS, name[-1]))
		name--;
	if (!*name || (*name >= '0' && *name <= '9') || starts_with(name, "common_") || starts_with(name, "__attr") ||
	    (is_dynamic && size != 4))
		return;
	bool is_array = is_dynamic || bracket || !size;
	const char *type = plain_type(declaration, is_array, !is_array ? size : length ? size / length : 0);
	if (is_dynamic)
		buffer_printf(out, "\tfield:%s %s[] %s;", declaration[2] == 'd' ? "__data_loc" : "__rel_loc", type,
		              name);
	else if (is_array)
		buffer_printf(out, "\tfield:%s %s[%u];", type, name, length ? length : MAX(size, 1));
	else
		buffer_printf(out, "\tfield:%s %s;", type, name);
	buffer_printf(out, "\toffset:%u;\tsize:%u;\tsigned:%d;\n", offset, size, is_signed != 0);
}

// Steps over an expression, to the comma or the end of the text that follows it.
static const char *skip_argument(const char *at)
{
	bool is_quoted = false;
	for (int depth = 0; *at && (is_quoted || depth > 0 || *at != ','); at++) {
		if (is_quoted && *at == '\\' && at[1])
			at++;
		else if (*at == '"')
			is_quoted = !is_quoted;
		else if (!is_quoted)
			depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
	}
	return at;
}

// Each `{ 1, "NAME" }` of an argument.
static void add_labels(const char *at, struct buffer *out)
{
	for (size_t count = 0; count < MOST_LABELS && (at = strchr(at, '{')); count++) {
		char *end, rest[LINE_BYTES], label[64];
		uint64_t value = strtoull(++at, &end, 0);
		snprintf(rest, sizeof(rest), "%.200s", end + strspn(end, "uUlL"));
		if (end != at && sscanf(rest, " , \"%63[]" NAME_CHARACTERS " .:+/<>|[-]", label) == 1)
			buffer_printf(out, ", { %" PRIu64 ", \"%s\" }", value, label);
	}
}

// Keeps an argument that is a field or its label. `conversion` starts at the letter.
static void add_argument(const char *argument, const char *conversion, struct buffer *format, struct buffer *arguments)
{
	const char *field = strstr(argument, "REC->");
	if (!field)
		return;
	const char *symbolic = strstr(argument, "__print_symbolic("), *flags = strstr(argument, "__print_flags(");
	const char *call = symbolic ? symbolic : flags;
	if (call && !(field = strstr(call, "REC->")))
		return;
	int length = (int)strspn(field += 5, NAME_CHARACTERS);
	const char *after = field + length + strspn(field + length, ") \n");
	SCOPED(buffer) struct buffer labels = {0};
	if (call && *after == ',')
		add_labels(after, &labels);
	if (length && labels.count) {
		buffer_add_text(format, "%s ");
		buffer_printf(arguments, ", %s(REC->%.*s%s%s)", symbolic ? "__print_symbolic" : "__print_flags", length,
		              field, symbolic ? "" : ", \"|\"", buffer_text(&labels));
	} else if (length && !*after && *conversion && strchr("psx", *conversion)) {
		buffer_printf(format, "%%%.*s ", *conversion == 'p' ? (int)MIN(strspn(conversion, "pIi46SMmU"), 3) : 1,
		              conversion);
		buffer_printf(arguments, ", REC->%.*s", length, field);
	}
}

static void add_print_format(const char *text, struct buffer *format, struct buffer *arguments)
{
	const char *format_end = skip_argument(text), *next = format_end, *at = text;
	for (size_t count = 0; count < MOST_FIELDS && *next && (at = memchr(at, '%', format_end - at)); count++) {
		size_t flag_count = strspn(++at, "0123456789#+-. *hlLzZtj");
		if (memchr(at, '*', flag_count))
			next = skip_argument(next + 1);
		at += flag_count;
		if (*at == '%') {
			at++;
		} else if (*next) {
			const char *start = next + 1;
			next = skip_argument(start);
			SCOPED(mem) char *argument = mem_checked(strndup(start, next - start));
			add_argument(argument, at, format, arguments);
		}
	}
}

void format_text_clean(const char *text, struct buffer *out)
{
	buffer_add_text(out, "name: event\nID: 1\nformat:\n"
	                     "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n");
	const char *print = strstr(text, "\nprint fmt:"), *at = text;
	for (size_t count = 0; count < MOST_FIELDS && (at = strstr(at, "field:")) && (!print || at < print); count++)
		add_field(at++, out);
	SCOPED(buffer) struct buffer format = {0};
	SCOPED(buffer) struct buffer arguments = {0};
	if (print)
		add_print_format(print, &format, &arguments);
	buffer_printf(out, "\nprint fmt: \"%s\"%s\n", buffer_text(&format), buffer_text(&arguments));
}

#include "report/export/fields.h"

#include <yajl/yajl_parse.h>

#include "base/text.h"

struct copier {
	struct buffer *out;
	struct disguises *disguises; // or NULL, to copy everything
	unsigned depth;
	struct buffer key;
	bool has_key;
};

// Adds the comma and the name that a value needs. False if it is left out.
static bool begin_value(struct copier *copier)
{
	struct buffer *out = copier->out;
	bool has_key = EXCHANGE(copier->has_key, false);
	if (copier->disguises && copier->depth != 1)
		return false;
	if (!strchr("{[", out->items[out->count - 1]))
		buffer_add_char(out, ',');
	if (has_key) {
		const char *key = buffer_text(&copier->key);
		text_add_value(out, string_of(copier->disguises ? disguise_name(copier->disguises, key) : key),
		               SYNTAX_JSON);
		buffer_add_char(out, ':');
	}
	return true;
}

static int on_literal(struct copier *copier, const char *text, size_t length)
{
	if (copier->depth && begin_value(copier))
		buffer_add(copier->out, text, length);
	return copier->depth > 0;
}

static int on_null(void *context)
{
	return on_literal(context, "null", 4);
}

static int on_boolean(void *context, int truth)
{
	return on_literal(context, truth ? "true" : "false", truth ? 4 : 5);
}

static int on_number(void *context, const char *text, size_t length)
{
	struct copier *copier = context;
	return (copier->disguises && strcasestr(buffer_text(&copier->key), "addr")) || on_literal(copier, text, length);
}

static int on_string(void *context, const unsigned char *bytes, size_t length)
{
	struct copier *copier = context;
	if (!copier->depth || !begin_value(copier))
		return copier->depth > 0;
	struct string text = {(const char *)bytes, length};
	text_add_value(copier->out, copier->disguises ? string_of(disguise_text(copier->disguises, text)) : text,
	               SYNTAX_JSON);
	return true;
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
	struct copier *copier = context;
	copier->key.count = 0;
	buffer_add(&copier->key, text, length);
	return copier->has_key = true;
}

static int on_open(struct copier *copier, char bracket)
{
	if (copier->depth && !copier->disguises && begin_value(copier))
		buffer_add_char(copier->out, bracket);
	return copier->depth++ || bracket == '{';
}

static int on_close(struct copier *copier, char bracket)
{
	if (--copier->depth && !copier->disguises)
		buffer_add_char(copier->out, bracket);
	return true;
}

static int on_open_object(void *context)
{
	return on_open(context, '{');
}

static int on_close_object(void *context)
{
	return on_close(context, '}');
}

static int on_open_array(void *context)
{
	return on_open(context, '[');
}

static int on_close_array(void *context)
{
	return on_close(context, ']');
}

// Appends the members to an object that is open, unless there is anything wrong with them.
static void add_members(struct buffer *out, struct string fields, struct disguises *disguises)
{
	static const yajl_callbacks callbacks = {on_null,         on_boolean,    NULL,           NULL,
	                                         on_number,       on_string,     on_open_object, on_key,
	                                         on_close_object, on_open_array, on_close_array};
	if (!fields.length)
		return;
	size_t start = out->count;
	struct copier copier = {out, disguises};
	yajl_handle parser = mem_checked(yajl_alloc(&callbacks, NULL, &copier));
	yajl_config(parser, yajl_dont_validate_strings, 1);
	if (yajl_parse(parser, (const unsigned char *)fields.text, fields.length) || yajl_complete_parse(parser))
		out->count = start;
	yajl_free(parser);
	buffer_cleanup(&copier.key);
}

void fields_add_object(struct buffer *out, struct string fields, struct string subject)
{
	buffer_add_char(out, '{');
	if (subject.text && !(fields.text && strstr(fields.text, "\"subject\":"))) {
		buffer_add_text(out, "\"subject\":");
		text_add_value(out, subject, SYNTAX_JSON);
	}
	add_members(out, fields, NULL);
	buffer_add_char(out, '}');
}

void fields_add_disguised(struct buffer *out, struct string fields, struct disguises *disguises)
{
	buffer_add_char(out, '{');
	add_members(out, fields, disguises);
	buffer_add_char(out, '}');
}

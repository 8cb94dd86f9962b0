#include "base/xml.h"

#include <expat.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/parse.h"

struct open_element {
	struct xml_element *element, *last_child;
	size_t text_start;
};

struct reader {
	struct xml *xml;
	XML_Parser parser;
	int lines_before; // the blank ones that expat does not see
	struct open_element open[XML_MOST_DEPTH];
	size_t depth, element_count;
	struct buffer text; // of the open elements, outermost first
	bool failed;
	struct error *err;
};

static int current_line(const struct reader *reader)
{
	return reader->lines_before + (int)XML_GetCurrentLineNumber(reader->parser);
}

static bool fail_at(const struct xml *xml, int line, struct error *err)
{
	err->usage = true;
	return fail_while(err, "%s:%d", xml->origin, line);
}

// For when the cause has been set.
static void give_up(struct reader *reader)
{
	reader->failed = !fail_at(reader->xml, current_line(reader), reader->err);
	XML_StopParser(reader->parser, XML_FALSE);
}

static const char *keep_trimmed(struct xml *xml, const char *text)
{
	struct string part = trimmed_part(text, strlen(text));
	return part.length ? arena_text(&xml->arena, part.text, part.length) : "";
}

static const char *keep_name(struct xml *xml, const char *name)
{
	const char *colon = strrchr(name, ':');
	return keep_trimmed(xml, colon && !starts_with(name, "xmlns:") ? colon + 1 : name);
}

static void keep_attributes(struct xml *xml, struct xml_element *element, const char **pairs)
{
	while (pairs[2 * element->attribute_count])
		element->attribute_count++;
	struct xml_attribute *kept = arena_alloc(&xml->arena, element->attribute_count * sizeof(*kept));
	for (size_t i = 0; i < element->attribute_count; i++)
		kept[i] = (struct xml_attribute){keep_name(xml, pairs[2 * i]), keep_trimmed(xml, pairs[2 * i + 1])};
	element->attributes = kept;
}

static bool check_room(struct reader *reader)
{
	if (reader->depth == XML_MOST_DEPTH)
		return fail(reader->err, "elements are nested more than %d deep", XML_MOST_DEPTH);
	return reader->element_count++ < XML_MOST_ELEMENTS ||
	       fail(reader->err, "there are more than %d elements", XML_MOST_ELEMENTS);
}

static void start_element(void *context, const char *name, const char **attributes)
{
	struct reader *reader = context;
	if (!check_room(reader)) {
		give_up(reader);
		return;
	}
	struct xml_element *element = arena_alloc(&reader->xml->arena, sizeof(*element));
	*element = (struct xml_element){.name = keep_name(reader->xml, name), .line = current_line(reader)};
	keep_attributes(reader->xml, element, attributes);
	if (reader->depth) {
		struct open_element *parent = &reader->open[reader->depth - 1];
		element->parent = parent->element;
		*(parent->last_child ? &parent->last_child->next : &parent->element->first_child) = element;
		parent->last_child = element;
	}
	reader->open[reader->depth++] = (struct open_element){element, .text_start = reader->text.count};
}

static void end_element(void *context, const char *name)
{
	(void)name;
	struct reader *reader = context;
	if (reader->failed)
		return;
	const struct open_element *open = &reader->open[--reader->depth];
	open->element->text = keep_trimmed(reader->xml, buffer_text(&reader->text) + open->text_start);
	reader->text.count = open->text_start;
}

static void add_text(void *context, const char *text, int length)
{
	buffer_add(&((struct reader *)context)->text, text, (size_t)length);
}

static void start_doctype(void *context, const char *name, const char *system_id, const char *public_id,
                          int has_declarations)
{
	(void)name;
	struct reader *reader = context;
	if (!has_declarations && !system_id && !public_id)
		return;
	fail(reader->err, "a DOCTYPE can declare entities or name other files, so it is refused: remove it");
	give_up(reader);
}

static bool parse_text(struct reader *reader, const char *text, size_t size)
{
	for (; size > 1 && *text && text[1] && strchr(" \t\r\n", *text); text++, size--)
		reader->lines_before += *text == '\n' || (*text == '\r' && text[1] != '\n');
	XML_SetUserData(reader->parser, reader);
	XML_SetElementHandler(reader->parser, start_element, end_element);
	XML_SetCharacterDataHandler(reader->parser, add_text);
	XML_SetStartDoctypeDeclHandler(reader->parser, start_doctype);
	if (XML_Parse(reader->parser, text, (int)size, XML_TRUE) == XML_STATUS_OK)
		return true;
	if (reader->failed)
		return false;
	enum XML_Error code = XML_GetErrorCode(reader->parser);
	const struct xml_element *open = reader->depth ? reader->open[reader->depth - 1].element : NULL;
	if (open && (code == XML_ERROR_TAG_MISMATCH || code == XML_ERROR_NO_ELEMENTS))
		fail(reader->err, "<%.100s> of line %d is not closed", open->name, open->line);
	else if (code == XML_ERROR_INVALID_TOKEN)
		fail(reader->err,
		     "this is not valid XML at column %lu: look for a curly quote, a stray & or <, or text that is neither UTF-8 nor UTF-16",
		     XML_GetCurrentColumnNumber(reader->parser) + 1);
	else
		fail(reader->err, "this is not valid XML: %s", size ? XML_ErrorString(code) : "the file is empty");
	return fail_at(reader->xml, current_line(reader), reader->err);
}

static bool fail_too_large(const char *origin, struct error *err)
{
	return fail_usage(err, "%s is larger than %dM, the limit for an XML file", origin, XML_MOST_BYTES >> 20);
}

bool xml_parse(const char *origin, const void *bytes, size_t size, struct xml *xml, struct error *err)
{
	xml->origin = arena_text(&xml->arena, origin, strlen(origin));
	if (size > XML_MOST_BYTES)
		return fail_too_large(origin, err);
	struct reader reader = {xml, mem_checked(XML_ParserCreate("UTF-8")), .err = err};
	bool parsed = parse_text(&reader, bytes, size);
	xml->root = parsed ? reader.open[0].element : NULL;
	XML_ParserFree(reader.parser);
	buffer_cleanup(&reader.text);
	return parsed;
}

bool xml_read_file(const char *path, struct xml *xml, struct error *err)
{
	SCOPED(buffer) struct buffer bytes = {0};
	if (!file_read_path(path, &bytes, XML_MOST_BYTES))
		return errno == EFBIG ? fail_too_large(path, err) : fail_os(err, "reading %s", path);
	return xml_parse(path, bytes.items, bytes.count, xml, err);
}

void xml_cleanup(struct xml *xml)
{
	arena_cleanup(&xml->arena);
	*xml = (struct xml){0};
}

bool xml_is(const struct xml_element *element, const char *name)
{
	return element && !strcasecmp(element->name, name);
}

const char *xml_attribute(const struct xml_element *element, const char *name)
{
	for (size_t i = 0; element && i < element->attribute_count; i++)
		if (!strcasecmp(element->attributes[i].name, name))
			return element->attributes[i].value;
	return NULL;
}

static const struct xml_element *first_named(const struct xml_element *element, const char *name)
{
	while (element && name && !xml_is(element, name))
		element = element->next;
	return element;
}

const struct xml_element *xml_child(const struct xml_element *parent, const char *name)
{
	return parent ? first_named(parent->first_child, name) : NULL;
}

const struct xml_element *xml_next(const struct xml_element *element, const char *name)
{
	return element ? first_named(element->next, name) : NULL;
}

bool xml_fail_at(const struct xml *xml, const struct xml_element *element, struct error *err)
{
	return fail_at(xml, element->line, err);
}

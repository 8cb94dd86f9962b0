// The reader of XML: its tree, the encodings that it takes, and what it refuses.
#include "base/xml.h"

#include "base/buffer.h"
#include "support/unit.h"

#define DOCUMENT \
	"<?xml version='1.0' encoding='utf-8'?>\r\n<?Copyright (c)?>\r\n<n:Root xmlns:n='u'>\r\n<!-- <a/> -->\r\n" \
	"<A Key=' x &amp; y '> one <b/><![CDATA[<two>]]> </A>\r\n<c/><a/></n:Root>"

static void assert_document(const void *bytes, size_t size, int first_line)
{
	SCOPED(xml) struct xml xml = {0};
	struct error err = {""};
	xml_parse("x", bytes, size, &xml, &err);
	assert_string_equal(err.text, "");
	assert_true(xml_is(xml.root, "root"));
	const struct xml_element *first = xml_child(xml.root, "a");
	assert_int_equal(first->line, first_line + 4);
	assert_string_equal(xml_attribute(first, "KEY"), "x & y");
	assert_string_equal(first->text, "one <two>");
	assert_ptr_equal(xml_child(first, NULL)->parent, first);
	assert_ptr_equal(xml_next(first, "A"), first->next->next);
	assert_null(xml_attribute(xml_child(xml_child(xml.root, "none"), NULL), "key"));
}

static void a_document_reads_the_same_however_it_was_saved(void **unused)
{
	(void)unused;
	assert_document(DOCUMENT, strlen(DOCUMENT), 1);
	assert_document("\xef\xbb\xbf" DOCUMENT, strlen(DOCUMENT) + 3, 1);
	assert_document("\r\n \n" DOCUMENT, strlen(DOCUMENT) + 4, 3);
	for (int form = 0; form < 4; form++) {
		bool big_endian = form & 1, marked = form & 2;
		SCOPED(buffer) struct buffer wide = {0};
		buffer_add(&wide, big_endian ? "\xfe\xff" : "\xff\xfe", marked ? 2 : 0);
		for (const char *at = DOCUMENT; *at; at++)
			buffer_add(&wide, &(char[]){0, *at, 0}[!big_endian], 2);
		assert_document(wide.items, wide.count, 1);
	}
}

static void assert_refused(const char *text, const char *message)
{
	SCOPED(xml) struct xml xml = {0};
	struct error err;
	assert_false(xml_parse("x", text, strlen(text), &xml, &err));
	if (!strstr(err.text, message))
		assert_string_equal(err.text, message);
	assert_true(err.usage);
}

static void mistakes_have_a_line_and_a_cause(void **unused)
{
	(void)unused;
	assert_refused("", "x:1: this is not valid XML: the file is empty");
	assert_refused("<a>\n<b>\n</a>", "x:3: <b> of line 2 is not closed");
	assert_refused("<a b=\u201cc\u201d/>", "x:1: this is not valid XML at column 6");
	assert_refused("<a>\ncaf\xe9 au lait</a>", "x:2: this is not valid XML at column 4");
	assert_refused("<a>&b;</a>", "undefined entity");
}

static void nothing_can_be_declared(void **unused)
{
	(void)unused;
	assert_refused("<!DOCTYPE a [<!ENTITY b SYSTEM 'other.txt'>]><a>&b;</a>", "DOCTYPE");
	assert_refused("<!DOCTYPE a SYSTEM 'other.dtd'><a>&b;</a>", "DOCTYPE");
	assert_refused("<!DOCTYPE a [<!ENTITY b 'bb'><!ENTITY c '&b;&b;'>]><a>&c;</a>", "DOCTYPE");
	assert_refused("<!DOCTYPE a [<!ATTLIST a b CDATA 'long'>]><a/>", "DOCTYPE");
}

static void assert_repeats_refused(const char *part, size_t count, const char *message)
{
	SCOPED(buffer) struct buffer text = {0};
	buffer_add_text(&text, "<root>");
	while (count--)
		buffer_add_text(&text, part);
	assert_refused(buffer_text(&text), message);
}

static void the_limits_hold(void **unused)
{
	(void)unused;
	assert_repeats_refused("<a>", XML_MOST_DEPTH, "nested more than");
	assert_repeats_refused("<a/>", XML_MOST_ELEMENTS, "more than 500000 elements");
	assert_repeats_refused("0123456789abcdef", XML_MOST_BYTES / 16, "larger than 16M");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_document_reads_the_same_however_it_was_saved),
	        cmocka_unit_test(mistakes_have_a_line_and_a_cause),
	        cmocka_unit_test(nothing_can_be_declared),
	        cmocka_unit_test(the_limits_hold),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

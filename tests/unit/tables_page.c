// Keeps docs/tables.md equal to the tables' declarations. `unit_tables_page --print` writes the page.
#include <stdio.h>

#include "base/file.h"
#include "model/table.h"
#include "query/terms.h"
#include "support/answers.h"

enum {
	PAGE_WIDTH = 120
};

static const char introduction[] =
        "`wholetrace table` and `wholetrace sql` read these tables. Times are integer nanoseconds from the start of the "
        "trace, durations are nanoseconds, sizes are bytes, and addresses are hex text. What is unknown is NULL. A `pid` "
        "or `tid` can be used again within a trace, so join on `process_key` and `thread_key`.";

static const char about_stacks[] =
        "A stack is `module!function` frames from the root, user then kernel, joined by `;`. A `;` inside a name is "
        "written `\\x3b`. Inlined calls are frames too. A stack that lacks its outer frames starts with `[incomplete]`. "
        "Code with no symbol is named `module+0xADDRESS`, and code in no known module is `[unknown]`.";

static const char about_ranges[] =
        "`--range` keeps the rows that touch the range, which includes its start but not its end. It clips the durations "
        "marked below, and leaves times as they are.";

static void add_paragraph(struct buffer *page, const char *text)
{
	buffer_add_char(page, '\n');
	while (*text) {
		size_t length = strlen(text);
		if (length > PAGE_WIDTH)
			length = (const char *)memrchr(text, ' ', PAGE_WIDTH + 1) - text;
		buffer_printf(page, "%.*s\n", (int)length, text);
		text += length + (text[length] == ' ');
	}
}

static void add_table(struct buffer *page, const struct table_decl *decl)
{
	buffer_printf(page, "\n## %s\n", decl->name);
	SCOPED(mem)
	char *about =
	        mem_printf("A row is %s.%s%s", decl->about, decl->notes ? " " : "", decl->notes ? decl->notes : "");
	add_paragraph(page, about);
	buffer_add_text(page, "\n| Column | Type | Meaning |\n|---|---|---|\n");
	for (const struct column_decl *column = decl->columns; column < decl->columns + decl->column_count; column++)
		buffer_printf(page, "| `%s` | %s%s | %s |\n", column->name, column_type_name(column->type),
		              column->starts_at || column->ends_at ? ", clipped" : "", column->about);
}

static char *make_page(void)
{
	struct buffer page = {0};
	buffer_add_text(&page,
	                "<!-- Made from src/model/tables by `build/tests/unit_tables_page --print`. -->\n# Tables\n");
	add_paragraph(&page, introduction);
	add_paragraph(&page, about_stacks);
	add_paragraph(&page, about_ranges);
	for (size_t i = 0; i < table_decl_count; i++)
		add_table(&page, table_decls[i]);
	return buffer_text(&page);
}

static void the_page_matches_the_declarations(void **state)
{
	(void)state;
	SCOPED(buffer) struct buffer written = {0};
	assert_true(file_read_path(TESTS_DIR "/../docs/tables.md", &written, 1 << 20));
	assert_answer(make_page(), buffer_text(&written));
}

static void assert_names_columns(const struct table_decl *decl, const char *list)
{
	SCOPED(vec) struct terms terms = {0};
	struct error err;
	if (!terms_parse(decl, list, &terms, &err))
		assert_string_equal(err.text, "");
}

static void declarations_name_only_their_own_columns(void **state)
{
	(void)state;
	for (size_t i = 0; i < table_decl_count; i++) {
		const struct table_decl *decl = table_decls[i];
		assert_in_range(decl->column_count, 1, TABLE_MOST_COLUMNS);
		const char *lists[] = {decl->span.start, decl->span.end,   decl->span.length,  decl->view.listed,
		                       decl->view.sort,  decl->view.group, decl->view.measures};
		for (size_t j = 0; j < COUNT_OF(lists); j++)
			assert_names_columns(decl, lists[j]);
		for (size_t j = 0; j < decl->column_count; j++) {
			assert_int_equal(column_decl_index(decl, decl->columns[j].name), j);
			assert_in_range(decl->columns[j].store, 0, TABLE_MOST_STORES - 1);
			assert_names_columns(decl, decl->columns[j].starts_at);
			assert_names_columns(decl, decl->columns[j].ends_at);
		}
	}
}

int main(int count, char **arguments)
{
	if (count > 1 && !strcmp(arguments[1], "--print")) {
		SCOPED(mem) char *page = make_page();
		return fputs(page, stdout) < 0;
	}
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(the_page_matches_the_declarations),
	        cmocka_unit_test(declarations_name_only_their_own_columns),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

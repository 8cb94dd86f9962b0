// Keeps the map of WPA's tables true, and docs/wpa.md equal to it. `unit_wpa_page --print` writes that part.
#include <stdio.h>

#include "base/file.h"
#include "query/pivot.h"
#include "query/stack_tags.h"
#include "report/wpa/tables.h"
#include "support/answers.h"

static void add_column(const struct wpa_column *column, struct buffer *page)
{
	for (const char *at = column->names; *at; at++)
		buffer_add(page, *at == '|' ? ", " : at, *at == '|' ? 2 : 1);
	buffer_printf(page, " `%s`", column->ours);
	if (column->pid)
		buffer_printf(page, " and `%s`", column->pid);
	buffer_add_text(page, column->kind == WPA_PERCENT ? " as a share" : column->kind == WPA_CONDITION ? "†" : "");
}

static char *make_map(void)
{
	struct buffer page = {0};
	buffer_add_text(&page, "| In WPA | Here | Columns |\n|---|---|---|\n");
	for (const struct wpa_table *table = wpa_tables; table->name; table++) {
		buffer_printf(&page, "| %s%s | ", table->name, table->guid ? "" : "‡");
		buffer_printf(&page, table->ours ? "`%s`" : "none", table->ours);
		if (table->where)
			buffer_printf(&page, " where `%s`", table->where);
		buffer_add_text(&page, " | ");
		for (const struct wpa_column *column = table->columns; column && column->names; column++) {
			add_column(column, &page);
			buffer_add_text(&page, column[1].names ? "; " : " ");
		}
		buffer_add_text(&page, "|\n");
	}
	return buffer_text(&page);
}

static void the_page_has_the_map(void **state)
{
	(void)state;
	SCOPED(buffer) struct buffer page = {0};
	SCOPED(mem) char *map = make_map();
	assert_true(file_read_path(TESTS_DIR "/../docs/wpa.md", &page, 1 << 20));
	assert_non_null(strstr(buffer_text(&page), map));
}

static void every_column_can_be_queried(void **state)
{
	(void)state;
	SCOPED(model) struct model *model = model_from_text("checkpoint 1s");
	struct error err;
	assert_true(stack_tags_apply(NULL, model, NULL, &err));
	for (const struct wpa_table *table = wpa_tables; table->name; table++) {
		for (const struct wpa_column *column = table->columns; column && column->names; column++) {
			bool is_condition = column->kind == WPA_CONDITION;
			struct pivot pivot = {{table->ours, .where = is_condition ? column->ours : table->where},
			                      column->pid,
			                      is_condition ? NULL : column->ours};
			SCOPED(result) struct result *result = NULL;
			assert_string_equal(pivot_run(model, &pivot, &result, &err) ? "" : err.text, "");
		}
	}
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "--print")) {
		SCOPED(mem) char *map = make_map();
		return fputs(map, stdout) < 0;
	}
	const struct CMUnitTest tests[] = {cmocka_unit_test(the_page_has_the_map),
	                                   cmocka_unit_test(every_column_can_be_queried)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

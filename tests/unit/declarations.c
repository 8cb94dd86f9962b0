// The tables' declarations agree with themselves.
#include "model/table.h"
#include "query/terms.h"
#include "support/answers.h"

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

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(declarations_name_only_their_own_columns)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

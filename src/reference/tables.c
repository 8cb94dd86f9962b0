#include "model/table.h"
#include "reference/markdown.h"
#include "reference/pages.h"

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

static void add_table(struct buffer *page, const struct table_decl *decl)
{
	buffer_printf(page, "\n## %s\n", decl->name);
	SCOPED(mem)
	char *about =
	        mem_printf("A row is %s.%s%s", decl->about, decl->notes ? " " : "", decl->notes ? decl->notes : "");
	markdown_add_paragraph(page, about);
	buffer_add_text(page, "\n| Column | Type | Meaning |\n|---|---|---|\n");
	for (const struct column_decl *column = decl->columns; column < decl->columns + decl->column_count; column++)
		buffer_printf(page, "| `%s` | %s%s | %s |\n", column->name, column_type_name(column->type),
		              column->starts_at || column->ends_at ? ", clipped" : "", column->about);
}

void page_of_tables(struct buffer *page)
{
	markdown_begin(page, "Tables", "src/model/tables");
	markdown_add_paragraph(page, introduction);
	markdown_add_paragraph(page, about_stacks);
	markdown_add_paragraph(page, about_ranges);
	for (size_t i = 0; i < table_decl_count; i++)
		add_table(page, table_decls[i]);
}

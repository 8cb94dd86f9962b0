#include "query/sql.h"
#include "report/action.h"
#include "report/fields.h"
#include "report/sheet.h"

// clang-format off
#define LIFE_FIELDS(kind, start, end) \
	{"Start Time", 10, start, FIELD_START}, {"End Time", 10, end, FIELD_END}, {kind, 7, kind, FIELD_FIXED}, \
	POINTER_FIELD("DataPtr"), PROCESS_FIELD
#define PROCESS_FIELDS \
	LIFE_FIELDS("Process", "start_ns", "end_ns"), {"ParentPID", 10, "parent_pid"}, \
	{"SessionID", 10, "session_id"}, {"UniqueKey", 18, "process_key", FIELD_HEX}
#define RANGE_FIELDS {"BaseAddr", 18, "address"}, {"Size", 12, "size", FIELD_HEX}
// clang-format on

static const struct field plain[] = {PROCESS_FIELDS, {0}};
static const struct field with_command[] = {PROCESS_FIELDS, {"Command Line", 0, "command_line"}, {0}};

// What can be listed under each process.
static const struct part {
	const char *option;
	struct pivot pivot;
	const struct field *fields;
} parts[] = {
        {"thread",
         {{"threads"}, .sort = "process_key, thread_key"},
         (const struct field[]){LIFE_FIELDS("Thread", "start_ns", "end_ns"),
                                {"ThreadID", 10, "tid"},
                                {"ThreadName", 0, "thread"},
                                {0}}},
        {"image",
         {{"modules", .where = "process_key IS NOT NULL"}, .sort = "process_key, address"},
         (const struct field[]){
                 LIFE_FIELDS("Image", "start_ns", "end_ns"), RANGE_FIELDS, {"FileName", 0, "path"}, {0}}},
        {"vm",
         {{"vm", .where = "process_key IS NOT NULL"},
          NULL,
          "time_ns, freed_ns, process, pid, process_key, address, size, kind",
          "process_key, time_ns"},
         (const struct field[]){LIFE_FIELDS("VM", "time_ns", "freed_ns"), RANGE_FIELDS, {"Type", 9, "kind"}, {0}}},
};

struct listings {
	struct result *results[COUNT_OF(parts)];
	size_t next_rows[COUNT_OF(parts)];
};

static void listings_cleanup(struct listings *listings)
{
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		result_cleanup(&listings->results[i]);
}

static void write_parts(struct listings *listings, int64_t process_key, struct output *out)
{
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		const struct result *result = listings->results[i];
		for (size_t *row = &listings->next_rows[i];
		     result && *row < result->row_count && sheet_integer(result, *row, "process_key") <= process_key;
		     ++*row)
			fields_write_row(&(struct field_table){parts[i].fields, result}, *row, out);
	}
}

static bool write_list(const struct action_request *request, struct output *out, struct error *err)
{
	const struct field *fields = action_has(request, "withcmdline") ? with_command : plain;
	SCOPED(result) struct result *processes = NULL;
	SCOPED(listings) struct listings listings = {0};
	if (!action_pivot(request, (struct pivot){{"processes"}, .sort = "process_key"}, &processes, err))
		return false;
	fields_write_headings(fields, out);
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		if (!action_has(request, parts[i].option))
			continue;
		if (!action_pivot(request, parts[i].pivot, &listings.results[i], err))
			return false;
		fields_write_headings(parts[i].fields, out);
	}
	for (size_t row = 0; row < processes->row_count; row++) {
		fields_write_row(&(struct field_table){fields, processes}, row, out);
		write_parts(&listings, sheet_integer(processes, row, "process_key"), out);
	}
	return true;
}

// Taking the deepest first makes SQLite walk from each process to its children. It would drop that order in a join.
static const char tree_query[] =
        "WITH RECURSIVE tree(key, depth, process, pid, command_line) AS ("
        "SELECT process_key, 0, process, pid, command_line FROM processes "
        "WHERE creator_key IS NULL OR creator_key NOT IN (SELECT process_key FROM processes) UNION ALL "
        "SELECT process_key, depth + 1, p.process, p.pid, p.command_line FROM tree JOIN processes p ON creator_key = key "
        "ORDER BY 2 DESC, 1) SELECT * FROM tree";

static bool write_tree(const struct action_request *request, struct output *out, struct error *err)
{
	enum {
		DEEPEST_INDENT = 100
	};
	static const struct field fields[] = {PROCESS_FIELD, {0}};
	SCOPED(result) struct result *tree = NULL;
	if (!sql_run(request->model, tree_query, request->range, &tree, err))
		return false;
	SCOPED(buffer) struct buffer name = {0};
	for (size_t row = 0; row < tree->row_count; row++) {
		name.count = 0;
		fields_add_row(&(struct field_table){fields, tree}, row, &name);
		const char *text = buffer_text(&name);
		text_add_spaces(&out->pending,
		                *text == '"' ? 0 : 2 * MIN(sheet_integer(tree, row, "depth"), DEEPEST_INDENT));
		buffer_add_text(&out->pending, text + strspn(text, " "));
		if (action_has(request, "withcmdline"))
			field_add_text(&out->pending, sheet_text(tree, row, "command_line"), 0);
		output_end_line(out);
	}
	return true;
}

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	if (!action_has(request, "tree"))
		return write_list(request, out, err);
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (action_has(request, parts[i].option))
			return fail_usage(err, "-tree and -%s do not go together", parts[i].option);
	return write_tree(request, out, err);
}

static const struct action_option options[] = {
        ACTION_RANGE,
        {"thread", NULL, "with each one's threads"},
        {"image", NULL, "with its programs and libraries"},
        {"vm", NULL, "with the ranges that it mapped"},
        {"tree", NULL, "indented by ancestry"},
        {"withcmdline", NULL, "with command lines"},
        {"withsids"},
        {0},
};

const struct action process_action = {"process", "the processes, and when they ran", options, .run = run};

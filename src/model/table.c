#include "model/table.h"

#include <strings.h>

#include "base/suggest.h"

// clang-format off
#define TABLES(T) \
	T(processes) \
	T(threads) \
	T(modules) \
	T(samples) \
	T(switches) \
	T(migrations) \
	T(priorities) \
	T(interrupts) \
	T(syscalls) \
	T(disk_io) \
	T(file_io) \
	T(config_access) \
	T(faults) \
	T(vm) \
	T(heap) \
	T(network) \
	T(ipc) \
	T(cpu_idle) \
	T(counters) \
	T(events) \
	T(marks) \
	T(lost) \
	T(stats)
// clang-format on

#define DECLARE_TABLE(name) extern const struct table_decl name##_table;
TABLES(DECLARE_TABLE)
#define LIST_TABLE(name) &name##_table,
const struct table_decl *const table_decls[] = {TABLES(LIST_TABLE)};
const size_t table_decl_count = COUNT_OF(table_decls);

static const struct {
	const char *name, *unit;
} types[] = {
        [TYPE_NUMBER] = {"number"},        [TYPE_COUNT] = {"count"},
        [TYPE_TIME] = {"time", "ns"},      [TYPE_DURATION] = {"duration", "ns"},
        [TYPE_BYTES] = {"size", "bytes"},  [TYPE_FLAG] = {"flag"},
        [TYPE_ADDRESS] = {"address"},      [TYPE_TEXT] = {"text"},
        [TYPE_STACK] = {"stack"},          [TYPE_ANY] = {"any"},
        [TYPE_PERCENT] = {"percent", "%"},
};

const char *column_type_name(enum column_type type)
{
	return types[type].name;
}

const char *column_type_unit(enum column_type type)
{
	return types[type].unit;
}

static bool find_name(const char *kind, const char *typed, const char *const *names, size_t count, unsigned *index_out,
                      struct error *err)
{
	typed += strspn(typed, " \t");
	size_t length = strlen(typed);
	while (length && strchr(" \t", typed[length - 1]))
		length--;
	for (*index_out = 0; *index_out < count; ++*index_out)
		if (!strncasecmp(names[*index_out], typed, length) && !names[*index_out][length])
			return true;
	return fail_unknown(err, kind, typed, names, count);
}

bool table_decl_find(const char *name, const struct table_decl **decl_out, struct error *err)
{
	const char *names[COUNT_OF(table_decls)];
	for (size_t i = 0; i < table_decl_count; i++)
		names[i] = table_decls[i]->name;
	unsigned index;
	if (!find_name("table", name, names, table_decl_count, &index, err))
		return false;
	*decl_out = table_decls[index];
	return true;
}

bool column_decl_find(const struct table_decl *decl, const char *name, unsigned *index_out, struct error *err)
{
	const char *names[TABLE_MOST_COLUMNS];
	for (size_t i = 0; i < decl->column_count; i++)
		names[i] = decl->columns[i].name;
	return find_name("column", name, names, decl->column_count, index_out, err);
}

int column_decl_index(const struct table_decl *decl, const char *name)
{
	for (size_t i = 0; name && i < decl->column_count; i++)
		if (!strcmp(decl->columns[i].name, name))
			return (int)i;
	return -1;
}

void build_values(struct table_build *build, unsigned store, enum store_form form, size_t most_rows)
{
	if (build_wants(build, store))
		store_init(&build->stores[store], form, most_rows);
}

void build_codes(struct table_build *build, unsigned store, uint32_t code_count, size_t most_rows)
{
	if (build_wants(build, store))
		store_init_codes(&build->stores[store], code_count, most_rows);
}

static void table_build_cleanup(struct table_build *build)
{
	for (unsigned i = 0; i < TABLE_MOST_STORES; i++)
		store_cleanup(&build->stores[i]);
}

static struct table *find_table(struct model *model, const struct table_decl *decl)
{
	struct table **slot = model->tables.items;
	while (table_decls[slot - model->tables.items] != decl)
		slot++;
	if (*slot)
		return *slot;
	struct table *table = *slot = mem_zalloc(sizeof(*table));
	table->decl = decl;
	for (size_t i = 0; i < decl->column_count; i++) {
		const struct column_decl *column = &decl->columns[i];
		int anchor = column_decl_index(decl, column->starts_at ? column->starts_at : column->ends_at);
		int whole = column_decl_index(decl, column->part_of);
		table->columns[i] = (struct column){column, .anchor = anchor < 0 ? NULL : &table->columns[anchor],
		                                    .whole = whole < 0 ? NULL : &table->columns[whole]};
	}
	return table;
}

static bool build_stores(struct model *model, struct table *table, uint32_t wanted, struct error *err)
{
	SCOPED(table_build) struct table_build build = {.wanted = wanted};
	if (!table->decl->build(model, &build, err))
		return fail_while(err, "building the table %s", table->decl->name);
	if (build.row_count > INT32_MAX)
		return fail(err, "the table %s has over %d rows: choose a part with --range", table->decl->name,
		            INT32_MAX);
	table->row_count = build.row_count;
	table->counted = true;
	for (unsigned i = 0; i < TABLE_MOST_STORES; i++)
		if (!table->stores[i].form)
			table->stores[i] = EXCHANGE(build.stores[i], (struct store){0});
	return true;
}

static void load_column(struct model *model, struct table *table, struct column *column)
{
	column->store = &table->stores[column->decl->store];
	if (!column->decl->lookup)
		return;
	column->values = mem_zarray(column->store->code_count, sizeof(*column->values));
	for (uint32_t cell = 0; cell < column->store->code_count; cell++)
		column->values[cell] = column->decl->lookup(model, cell);
}

bool table_load(struct model *model, const struct table_decl *decl, uint64_t columns, struct table **table_out,
                struct error *err)
{
	struct table *table = *table_out = find_table(model, decl);
	uint32_t wanted = 0;
	for (size_t i = 0; i < decl->column_count; i++)
		if (columns >> i & 1 && !table->stores[decl->columns[i].store].form)
			wanted |= 1U << decl->columns[i].store;
	if ((wanted || !table->counted) && model->frozen)
		return fail(err, "the table %s could not be read", decl->name);
	if ((wanted || !table->counted) && !build_stores(model, table, wanted, err))
		return false;
	for (size_t i = 0; i < decl->column_count; i++)
		if (columns >> i & 1 && !table->columns[i].store)
			load_column(model, table, &table->columns[i]);
	return true;
}

void table_free(struct table *table)
{
	for (size_t i = 0; i < table->decl->column_count; i++)
		free(table->columns[i].values);
	for (unsigned i = 0; i < TABLE_MOST_STORES; i++)
		store_cleanup(&table->stores[i]);
	free(table->zones);
	free(table);
}

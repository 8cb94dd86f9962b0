#include "model/table.h"

#include <strings.h>

#include "base/parse.h"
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
	T(throttles) \
	T(critical_path) \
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
	T(regions) \
	T(boot) \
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
        [TYPE_PERCENT] = {"percent", "%"}, [TYPE_REAL] = {"real"},
};

const char *column_type_name(enum column_type type)
{
	return types[type].name;
}

const char *column_type_unit(enum column_type type)
{
	return types[type].unit;
}

static bool is_named(const char *name, struct string word)
{
	return !strncasecmp(name, word.text, word.length) && !name[word.length];
}

bool table_decl_find(const char *name, const struct table_decl **decl_out, struct error *err)
{
	struct string word = trimmed_part(name, strlen(name));
	const char *names[COUNT_OF(table_decls)];
	for (size_t i = 0; i < table_decl_count; i++) {
		names[i] = table_decls[i]->name;
		if (is_named(names[i], word)) {
			*decl_out = table_decls[i];
			return true;
		}
	}
	return fail_unknown(err, "table", word.text, names, table_decl_count);
}

bool column_decl_has(const struct table_decl *decl, const char *name, unsigned *index_out)
{
	struct string word = trimmed_part(name, strlen(name));
	for (*index_out = 0; *index_out < decl->column_count; ++*index_out)
		if (is_named(decl->columns[*index_out].name, word))
			return true;
	return false;
}

bool column_decl_find(const struct table_decl *decl, const char *name, unsigned *index_out, struct error *err)
{
	if (column_decl_has(decl, name, index_out))
		return true;
	const char *names[TABLE_MOST_COLUMNS] = {0};
	for (size_t i = 0; i < decl->column_count; i++)
		names[i] = decl->columns[i].name;
	return fail_unknown(err, "column", trimmed_part(name, strlen(name)).text, names, decl->column_count);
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

struct extension {
	struct table_decl decl;
	struct column_decl columns[TABLE_MOST_COLUMNS];
};

static struct table **find_slot(const struct model *model, const struct table_decl *decl)
{
	size_t index = 0;
	while (table_decls[index]->name != decl->name)
		index++;
	return &model->tables.items[index];
}

static const struct column *named_column(const struct table *table, const char *name)
{
	int index = column_decl_index(table->decl, name);
	return index < 0 ? NULL : &table->columns[index];
}

static struct table *find_table(struct model *model, const struct table_decl *decl)
{
	struct table **slot = find_slot(model, decl);
	if (*slot)
		return *slot;
	struct table *table = *slot = mem_zalloc(sizeof(*table));
	table->decl = decl;
	for (size_t i = 0; i < decl->column_count; i++) {
		const struct column_decl *column = &decl->columns[i];
		table->columns[i] = (struct column){
		        column, .anchor = named_column(table, column->starts_at ? column->starts_at : column->ends_at),
		        .whole = named_column(table, column->part_of), .table = table};
		for (size_t j = 0; j < MOST_INPUTS; j++)
			table->columns[i].inputs[j] = named_column(table, column->inputs[j]);
	}
	return table;
}

const struct table_decl *table_decl_in(const struct model *model, const struct table_decl *decl)
{
	const struct table *table = *find_slot(model, decl);
	return table ? table->decl : decl;
}

bool table_find(const struct model *model, const char *name, const struct table_decl **decl_out, struct error *err)
{
	if (!table_decl_find(name, decl_out, err))
		return false;
	*decl_out = table_decl_in(model, *decl_out);
	return true;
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

static unsigned store_of(const struct model *model, const struct table_decl *table, const struct column_decl *column)
{
	return table->store_for ? table->store_for(model, column->store) : column->store;
}

static void load_column(struct model *model, struct table *table, struct column *column)
{
	const struct column_decl *decl = column->decl;
	column->store = &table->stores[store_of(model, table->decl, decl)];
	column->memo = decl->make_memo ? decl->make_memo(model) : NULL;
	for (size_t i = 0; i < MOST_LABELS; i++)
		column->labels[i] = model_intern(model, decl->labels[i]);
	if (!decl->lookup)
		return;
	column->values = mem_zarray(column->store->code_count, sizeof(*column->values));
	for (uint32_t cell = 0; table->row_count && cell < column->store->code_count; cell++)
		column->values[cell] = decl->lookup(model, cell);
}

static uint64_t with_inputs(const struct table *table, uint64_t columns)
{
	for (size_t i = 0; i < table->decl->column_count; i++)
		for (size_t j = 0; columns >> i & 1 && j < MOST_INPUTS && table->columns[i].inputs[j]; j++)
			columns |= 1ULL << (table->columns[i].inputs[j] - table->columns);
	return columns;
}

bool table_load(struct model *model, const struct table_decl *decl, uint64_t columns, struct table **table_out,
                struct error *err)
{
	struct table *table = *table_out = find_table(model, decl);
	decl = table->decl;
	columns = with_inputs(table, columns);
	uint32_t wanted = 0;
	bool loaded = table->counted;
	for (size_t i = 0; i < decl->column_count; i++) {
		if (!(columns >> i & 1) || table->columns[i].store)
			continue;
		loaded = false;
		unsigned store = store_of(model, decl, &decl->columns[i]);
		if (!table->stores[store].form)
			wanted |= 1U << store;
	}
	if (!loaded && model->frozen)
		return fail(err, "the table %s could not be read", decl->name);
	if ((wanted || !table->counted) && !build_stores(model, table, wanted, err))
		return false;
	for (size_t i = 0; i < decl->column_count; i++)
		if (columns >> i & 1 && !table->columns[i].store)
			load_column(model, table, &table->columns[i]);
	return true;
}

static bool add_column(struct model *model, struct table *table, const struct column_decl *added,
                       struct column **column_out, struct error *err)
{
	size_t count = table->decl->column_count;
	unsigned taken;
	if (column_decl_has(table->decl, added->name, &taken))
		return fail_usage(err, "the table %s already has a column %.100s", table->decl->name, added->name);
	if (count == TABLE_MOST_COLUMNS)
		return fail_usage(err, "there is no room for the column %.100s: a table can have at most %d",
		                  added->name, TABLE_MOST_COLUMNS);
	if (!table->extension) {
		struct extension *extension = table->extension = mem_zalloc(sizeof(*extension));
		extension->decl = *table->decl;
		extension->decl.columns = memcpy(extension->columns, table->decl->columns, count * sizeof(*added));
		table->decl = &extension->decl;
	}
	struct column_decl *decl = &table->extension->columns[table->extension->decl.column_count++];
	*decl = (struct column_decl){model_text(model, model_intern(model, added->name)).text, added->type,
	                             .about = model_text(model, model_intern(model, added->about)).text};
	*column_out = &table->columns[count];
	**column_out = (struct column){decl, .table = table};
	return true;
}

bool table_add_values(struct model *model, const struct table_decl *decl, const struct column_decl *column,
                      struct store *values, struct error *err)
{
	SCOPED(store) struct store store = EXCHANGE(*values, (struct store){0});
	struct table *table;
	struct column *added;
	if (!table_load(model, decl, 0, &table, err) || !add_column(model, table, column, &added, err))
		return false;
	added->own = EXCHANGE(store, (struct store){0});
	added->store = &added->own;
	return true;
}

bool table_add_lookup(struct model *model, const struct table_decl *decl, const struct column_decl *column,
                      const char *through, int64_t (*value_of_cell)(void *context, uint32_t cell), void *context,
                      struct error *err)
{
	unsigned base;
	struct table *table;
	struct column *added;
	if (!column_decl_find(decl, through, &base, err) || !table_load(model, decl, 1ULL << base, &table, err) ||
	    !add_column(model, table, column, &added, err))
		return false;
	// Queries ask the declaration only whether it is a lookup.
	table->extension->columns[added - table->columns].lookup = decl->columns[base].lookup;
	added->store = table->columns[base].store;
	if (!added->store)
		return fail(err, "the column %s is not a lookup", through);
	added->values = mem_zarray(added->store->code_count, sizeof(*added->values));
	for (uint32_t cell = 0; cell < added->store->code_count; cell++)
		added->values[cell] = value_of_cell(context, cell);
	return true;
}

bool table_discover(struct model *model, const struct table_decl *decl, const char *words, struct error *err)
{
	return !decl->discover || model->frozen || decl->discover(model, find_table(model, decl), words, err);
}

void table_replace(struct model *model, const struct table_decl *decl, struct table_build *build)
{
	struct table **slot = find_slot(model, decl);
	if (*slot)
		table_free(MOVE(*slot));
	struct table *table = find_table(model, table_decls[slot - model->tables.items]);
	table->row_count = build->row_count;
	table->counted = true;
	for (unsigned i = 0; i < TABLE_MOST_STORES; i++)
		table->stores[i] = EXCHANGE(build->stores[i], (struct store){0});
}

void table_free(struct table *table)
{
	for (size_t i = 0; i < table->decl->column_count; i++) {
		free(table->columns[i].values);
		free(table->columns[i].memo);
		store_cleanup(&table->columns[i].own);
	}
	for (unsigned i = 0; i < TABLE_MOST_STORES; i++)
		store_cleanup(&table->stores[i]);
	free(table->zones);
	free(table->extension);
	free(table);
}

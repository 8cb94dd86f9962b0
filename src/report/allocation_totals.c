#include "report/allocation_totals.h"

#include <inttypes.h>
#include <strings.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/units.h"
#include "model/stacks.h"
#include "query/aggregate.h"
#include "report/fields.h"
#include "report/report.h"
#include "report/sheet.h"

#define RULE "---------------------------------------------------------------------"

enum {
	LARGEST_LIST_BYTES = 1 << 20
};

// In the order of `sort_names`.
enum amount {
	OUTSTANDING_SIZE,
	OUTSTANDING_COUNT,
	TOTAL_SIZE,
	TOTAL_COUNT,
	REALLOC_COUNT,
	AMOUNT_COUNT
};
static const char *const sort_names[] = {"so", "soc", "st", "stc", "src"};

struct total {
	uint32_t key; // a process, a path, a function or a module's name
	int64_t amounts[AMOUNT_COUNT];
	uint32_t last_path; // that was added to it
};

struct totals {
	VEC(struct total) all;
	struct idmap by_key; // the index plus 1
};

static void totals_cleanup(struct totals *totals)
{
	vec_free(&totals->all);
	idmap_cleanup(&totals->by_key);
}

static struct total *total_of(struct totals *totals, uint32_t key)
{
	uint32_t *index = idmap_slot(&totals->by_key, key);
	if (!*index) {
		vec_push(&totals->all, (struct total){key});
		*index = totals->all.count;
	}
	return &totals->all.items[*index - 1];
}

static void total_add(struct total *sum, const struct total *part)
{
	for (enum amount amount = 0; amount < AMOUNT_COUNT; amount++)
		sum->amounts[amount] = add_saturating(sum->amounts[amount], part->amounts[amount]);
}

struct job {
	const struct action_request *request;
	const char *table, *resizing_op;
	struct buffer where;
	VEC(const char *) culled, required; // frames, as "[module!][function]"
	struct strings listed;
	struct totals processes, paths;
};

static void job_cleanup(struct job *job)
{
	buffer_cleanup(&job->where);
	vec_free(&job->culled);
	vec_free(&job->required);
	strings_cleanup(&job->listed);
	totals_cleanup(&job->processes);
	totals_cleanup(&job->paths);
}

static bool read_list(struct job *job, const char *path, struct error *err)
{
	SCOPED(buffer) struct buffer bytes = {0};
	SCOPED(buffer) struct buffer text = {0};
	if (!file_read_path(path, &bytes, LARGEST_LIST_BYTES))
		return fail_os(err, "reading %s", path);
	if (!encoding_to_utf8(bytes.items, bytes.count, &text, err))
		return fail_while(err, "reading %s", path);
	for (char *rest = buffer_text(&text), *word; (word = strtok_r(rest, " \t\r\n", &rest));)
		vec_push(&job->culled,
		         strings_get(&job->listed, strings_intern(&job->listed, word, strlen(word))).text);
	return true;
}

static bool read_filters(struct job *job, struct error *err)
{
	const struct action_request *request = job->request;
	int64_t least_ns = 0, most_ns = 0, least_bytes = 0, most_bytes = 0;
	buffer_printf(&job->where, "time_ns >= %" PRId64, request->range.from_ns);
	if (!action_add_ids(request, "pid", "", &job->where, err) ||
	    !action_time(request, "lifetime", 0, NS_PER_US, &least_ns, err) ||
	    !action_time(request, "lifetime", 1, NS_PER_US, &most_ns, err) ||
	    !action_integer(request, "size", 0, &least_bytes, err) ||
	    !action_integer(request, "size", 1, &most_bytes, err))
		return false;
	if (action_has(request, "lifetime"))
		buffer_printf(&job->where, " AND lifetime_ns >= %" PRId64 " AND lifetime_ns < %" PRId64, least_ns,
		              most_ns);
	if (action_has(request, "size"))
		buffer_printf(&job->where, " AND size >= %" PRId64 " AND size < %" PRId64, least_bytes, most_bytes);
	const char *value;
	for (size_t i = 0; (value = action_value(request, "cullframes", i)); i++)
		vec_push(&job->culled, value);
	for (size_t i = 0; (value = action_value(request, "requireframes", i)); i++)
		vec_push(&job->required, value);
	for (size_t i = 0; (value = action_value(request, "cullLists", i)); i++)
		if (!read_list(job, value, err))
			return false;
	return true;
}

static bool is_frame(const struct model *model, uint32_t path, const char *const *frames, size_t count)
{
	const struct function *function = &model->stacks->functions.items[model->stacks->paths.items[path].function];
	struct string module = model_text(model, function->module), name = model_text(model, function->name);
	for (size_t i = 0; i < count && module.text && name.text; i++) {
		const char *mark = strchr(frames[i], '!'), *wanted = mark ? mark + 1 : frames[i];
		size_t length = mark ? mark - frames[i] : 0;
		if ((!length || (length == module.length && !strncasecmp(frames[i], module.text, length))) &&
		    (!*wanted || !strcasecmp(wanted, name.text)))
			return true;
	}
	return false;
}

static bool has_required_frame(const struct job *job, uint32_t path)
{
	const struct model *model = job->request->model;
	for (; path && job->required.count; path = model->stacks->paths.items[path].parent)
		if (is_frame(model, path, job->required.items, job->required.count))
			return true;
	return !job->required.count;
}

// Drops culled frames from the inner end.
static uint32_t cull(const struct job *job, uint32_t path)
{
	const struct model *model = job->request->model;
	while (path && is_frame(model, path, job->culled.items, job->culled.count))
		path = model->stacks->paths.items[path].parent;
	return path;
}

static bool add_rows(struct job *job, bool outstanding, struct error *err)
{
	SCOPED(mem)
	char *where = mem_printf("%s%s", buffer_text(&job->where), outstanding ? " AND outstanding > 0" : "");
	// A range of addresses that is freed in parts has several rows.
	struct pivot pivot = {{job->table, .where = where},
	                      "process_key, stack, op",
	                      strcmp(job->table, "vm") ? "count, size" : "distinct(allocation) as count, size"};
	SCOPED(result) struct result *sums = NULL;
	if (!action_pivot(job->request, pivot, &sums, err))
		return false;
	for (size_t row = 0; row < sums->row_count; row++) {
		uint32_t path = sheet_integer(sums, row, "stack");
		if (!has_required_frame(job, path))
			continue;
		struct total part = {0};
		int64_t count = sheet_integer(sums, row, "count");
		struct string op = sheet_text(sums, row, "op");
		part.amounts[outstanding ? OUTSTANDING_COUNT : TOTAL_COUNT] = count;
		part.amounts[outstanding ? OUTSTANDING_SIZE : TOTAL_SIZE] = sheet_integer(sums, row, "size");
		part.amounts[REALLOC_COUNT] = !outstanding && op.text && !strcmp(op.text, job->resizing_op) ? count : 0;
		total_add(total_of(&job->processes, sheet_integer(sums, row, "process_key")), &part);
		total_add(total_of(&job->paths, cull(job, path)), &part);
	}
	return true;
}

static int compare_totals(const void *left, const void *right, void *order)
{
	const struct total *a = left, *b = right;
	enum amount amount = *(unsigned *)order;
	if (a->amounts[amount] == b->amounts[amount])
		amount = TOTAL_SIZE;
	return a->amounts[amount] != b->amounts[amount] ? COMPARE(b->amounts[amount], a->amounts[amount])
	                                                : COMPARE(a->key, b->key);
}

static void rank(struct totals *totals, unsigned order, int64_t limit)
{
	if (totals->all.count)
		qsort_r(totals->all.items, totals->all.count, sizeof(struct total), compare_totals, &order);
	totals->all.count = MIN(totals->all.count, (uint64_t)limit);
}

static struct total sum_of(const struct totals *totals)
{
	struct total sum = {0};
	VEC_FOR(total, &totals->all)
		total_add(&sum, total);
	return sum;
}

static double kilobytes(const struct total *total, enum amount amount)
{
	return (double)total->amounts[amount] / 1024;
}

static void write_amounts(const struct total *total, struct output *out)
{
	fields_print(out,
	             "Alloc       : %10" PRId64 ", %13.1f KB\nRealloc     : %10" PRId64 "\nOutstanding : %10" PRId64
	             ", %13.1f KB\n",
	             total->amounts[TOTAL_COUNT], kilobytes(total, TOTAL_SIZE), total->amounts[REALLOC_COUNT],
	             total->amounts[OUTSTANDING_COUNT], kilobytes(total, OUTSTANDING_SIZE));
}

static void add_amounts(const struct total *total, struct buffer *line)
{
	buffer_printf(line, "%10" PRId64 ", %13.1f, %10" PRId64 ", %13.1f, %10" PRId64, total->amounts[TOTAL_COUNT],
	              kilobytes(total, TOTAL_SIZE), total->amounts[OUTSTANDING_COUNT],
	              kilobytes(total, OUTSTANDING_SIZE), total->amounts[REALLOC_COUNT]);
}

#define AMOUNT_HEADINGS "   Alloc #,      Alloc KB,      Out #,        Out KB,  Realloc #"

static void write_processes(const struct job *job, struct output *out)
{
	const struct model *model = job->request->model;
	fields_print(out, AMOUNT_HEADINGS ",  Ext KB, Out Ext KB,             Handle, %*s", PROCESS_WIDTH,
	             PROCESS_HEADING);
	VEC_FOR(total, &job->processes.all) {
		const struct process *process = model_process(model, total->key);
		add_amounts(total, &out->pending);
		buffer_printf(&out->pending, ",      -1,         -1, 0x%016" PRIx32, total->key);
		field_add_process(&out->pending, model_text(model, process->name), process->pid);
		output_end_line(out);
	}
}

// A function or module gets the amounts of each stack that it is in, once.
static void write_frames(const struct job *job, bool by_module, unsigned order, int64_t limit, struct output *out)
{
	const struct model *model = job->request->model;
	SCOPED(totals) struct totals frames = {0};
	VEC_FOR(stack, &job->paths.all) {
		for (uint32_t path = stack->key; path; path = model->stacks->paths.items[path].parent) {
			const struct function *function =
			        &model->stacks->functions.items[model->stacks->paths.items[path].function];
			struct total *total = total_of(&frames, by_module ? function->module : function->label);
			if (EXCHANGE(total->last_path, stack->key) != stack->key)
				total_add(total, stack);
		}
	}
	rank(&frames, order, limit);
	fields_print(out, AMOUNT_HEADINGS ", %s", by_module ? "Image" : "Image!Function");
	VEC_FOR(total, &frames.all) {
		add_amounts(total, &out->pending);
		field_add_text(&out->pending, total->key ? model_text(model, total->key) : string_of(UNKNOWN_NAME), 0);
		output_end_line(out);
	}
}

static void write_stacks(const struct job *job, struct output *out)
{
	struct total top = sum_of(&job->paths);
	fields_print(out, "TOP %zu:", job->paths.all.count);
	write_amounts(&top, out);
	VEC_FOR(total, &job->paths.all) {
		fields_print(out, RULE "\n");
		fields_write_stack(job->request->model, total->key, out);
		output_end_line(out);
		write_amounts(total, out);
	}
}

bool allocation_totals_write(const struct action_request *request, const char *table, const char *resizing_op,
                             struct output *out, struct error *err)
{
	static const char *const views[] = {"stacks", "frames", "images"};
	const char *view = NULL;
	for (size_t i = 0; i < COUNT_OF(views); i++)
		if (action_has(request, views[i]) && EXCHANGE(view, views[i]))
			return fail_usage(err, "give only one of -stacks, -frames and -images");
	const char *sort = view ? action_value(request, view, 0) : NULL;
	unsigned order = OUTSTANDING_SIZE;
	int64_t limit = INT64_MAX;
	SCOPED(job) struct job job = {request, table, resizing_op};
	if ((sort && !parse_choice("order", sort, sort_names, COUNT_OF(sort_names), &order, err)) ||
	    !action_integer(request, "top", 0, &limit, err) || !read_filters(&job, err) ||
	    !add_rows(&job, false, err) || !add_rows(&job, true, err))
		return false;
	bool only_totals = action_has(request, "totals");
	if (view || only_totals) {
		struct total whole = sum_of(&job.paths);
		fields_print(out, "GLOBAL ALLOCATIONS:");
		write_amounts(&whole, out);
	}
	if (only_totals)
		return true;
	if (view && view != views[0]) {
		write_frames(&job, view == views[2], order, limit, out);
		return true;
	}
	rank(view ? &job.paths : &job.processes, order, limit);
	(view ? write_stacks : write_processes)(&job, out);
	return true;
}

const struct action_option allocation_options[] = {
        ACTION_RANGE,
        {"pid", "PID...", "only these processes"},
        {"stacks", "[ORDER]",
         "by stack. ORDER is so, soc (outstanding size, count), st, stc (total) or src (reallocs)"},
        {"frames", "[ORDER]", "by function"},
        {"images", "[ORDER]", "by module"},
        {"lifetime", "T1 T2", "only what lived for at least T1 and less than T2"},
        {"size", "S1 S2", "only sizes from S1 up to S2"},
        {"cullframes", "FRAME...", "drop these, each [module!][function], from the inner end of stacks"},
        {"cullLists", "FILE...", "the same, from files"},
        {"requireframes", "FRAME...", "only stacks with one of these"},
        {"top", "N", "only the first N"},
        {"totals", NULL, "only the sums"},
        {0},
};

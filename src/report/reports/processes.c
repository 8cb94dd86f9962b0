#include "base/units.h"
#include "report/outline.h"
#include "report/report.h"
#include "report/sheet.h"

// A shell's child between fork and exec is a row of its own, which says nothing unless it worked for this long.
#define LEAST_FORK_CPU_NS (10 * NS_PER_MS)

struct member {
	uint32_t row;    // in the listing, plus 1; 0 if the process is not in it
	uint32_t parent; // these three are process keys in the tree, or 0
	uint32_t first_child, next_sibling;
	bool folded;
	int64_t cpu_ns, elapsed_ns;
};

// The orders by the columns that this report adds, and then any that the table gives.
enum order {
	ORDER_CPU,
	ORDER_ELAPSED,
	ORDER_LISTING
};

struct census {
	struct model *model;
	struct result *listing;
	struct member *members; // by process key
	enum order sort;
	VEC(uint32_t) order;
	struct outline outline;
};

static void census_cleanup(struct census *census)
{
	result_cleanup(&census->listing);
	free(census->members);
	vec_free(&census->order);
	outline_cleanup(&census->outline);
}

// Switches give CPU time exactly, and samples roughly.
static bool add_cpu_times(const struct request *request, struct census *census, struct error *err)
{
	const uint64_t *counts = request->model->trace->row_counts;
	bool exact = counts[EVENT_switch];
	for (size_t key = 0; key < request->model->processes.count; key++)
		census->members[key].cpu_ns = exact || counts[EVENT_sample] ? 0 : MISSING;
	struct pivot pivot = {{exact ? "switches" : "samples", request->range}, "process_key", "sum(run_ns) as cpu_ns"};
	SCOPED(result) struct result *sums = NULL;
	if (!pivot_run(request->model, &pivot, &sums, err))
		return false;
	for (size_t row = 0; row < sums->row_count; row++) {
		struct value sum = sheet_value(sums, row, "cpu_ns");
		census->members[sheet_integer(sums, row, "process_key")].cpu_ns = sum.kind ? sum.integer : MISSING;
	}
	return true;
}

static enum order choose_order(const struct request *request)
{
	static const char *const names[] = {"cpu_ns", "elapsed_ns", "cpu", "elapsed"};
	const char *typed = request->options[OPTION_SORT];
	if (!typed)
		return request->options[OPTION_TREE] ? ORDER_LISTING : ORDER_CPU;
	unsigned index;
	struct error other;
	return parse_choice("order", typed, names, COUNT_OF(names), &index, &other) ? index % 2 : ORDER_LISTING;
}

static bool take_census(const struct request *request, struct census *census, struct error *err)
{
	census->sort = choose_order(request);
	struct pivot pivot = {request_selection(request, "processes"),
	                      .sort = census->sort == ORDER_LISTING ? request->options[OPTION_SORT] : NULL};
	census->model = request->model;
	census->members = mem_zarray(request->model->processes.count, sizeof(struct member));
	if (!pivot_run(request->model, &pivot, &census->listing, err) || !add_cpu_times(request, census, err))
		return false;
	for (size_t row = 0; row < census->listing->row_count; row++) {
		uint32_t key = sheet_integer(census->listing, row, "process_key");
		const struct process *process = model_process(request->model, key);
		bool whole = process->start_ns != MISSING && process->end_ns != MISSING;
		census->members[key].elapsed_ns = whole ? process->end_ns - process->start_ns : MISSING;
		census->members[key].row = row + 1;
		vec_push(&census->order, key);
	}
	return true;
}

static int compare_members(const void *left, const void *right, void *context)
{
	const struct census *census = context;
	const struct member *members = census->members;
	const struct member *a = &members[*(const uint32_t *)left], *b = &members[*(const uint32_t *)right];
	if (census->sort == ORDER_ELAPSED && a->elapsed_ns != b->elapsed_ns)
		return COMPARE(b->elapsed_ns, a->elapsed_ns);
	return a->cpu_ns != b->cpu_ns ? COMPARE(b->cpu_ns, a->cpu_ns) : COMPARE(a->row, b->row);
}

static void fold_forks(struct census *census)
{
	VEC_FOR(key, &census->order) {
		const struct process *process = model_process(census->model, *key);
		struct member *creator = &census->members[process->creator];
		creator->folded |= process->origin == ORIGIN_EXEC && creator->cpu_ns < LEAST_FORK_CPU_NS &&
		                   model_process(census->model, process->creator)->origin == ORIGIN_FORK;
	}
}

// A process hangs under its nearest ancestor that is shown. Creators have lower keys, so one pass finds those.
static void order_as_tree(struct census *census)
{
	struct member *members = census->members;
	for (size_t key = 1; key < census->model->processes.count; key++) {
		uint32_t creator = model_process(census->model, key)->creator;
		members[key].parent =
		        members[creator].row && !members[creator].folded ? creator : members[creator].parent;
	}
	for (size_t i = census->order.count; i--;) {
		uint32_t key = census->order.items[i];
		if (key && !members[key].folded)
			members[key].next_sibling = EXCHANGE(members[members[key].parent].first_child, key);
	}
	census->order.count = 0;
	for (uint32_t key = members[0].first_child, depth = 0; key;) {
		vec_push(&census->order, key);
		vec_push(&census->outline.depths, depth);
		if (members[key].first_child) {
			key = members[key].first_child;
			depth++;
			continue;
		}
		for (; key && !members[key].next_sibling; depth--)
			key = members[key].parent;
		key = members[key].next_sibling;
	}
}

static struct value outline_name(struct census *census, struct result *result, struct value name)
{
	SCOPED(buffer) struct buffer text = {0};
	outline_add_next(&census->outline, &text);
	buffer_add_text(&text, name.kind == VALUE_TEXT ? name.text : "-");
	return result_keep(result, text.items, text.count);
}

// For text: "0", "signal 9", or nothing while it runs.
static struct value describe_exit(const struct process *process, struct result *result)
{
	if (process->signal <= 0)
		return value_integer(process->exit_code < 0 ? MISSING : process->exit_code);
	const char *name = sigabbrev_np(process->signal);
	SCOPED(mem) char *text = name ? mem_printf("SIG%s", name) : mem_printf("signal %d", process->signal);
	return result_keep(result, text, strlen(text));
}

static void add_row(struct census *census, size_t position, bool is_tree, bool is_text, struct result *result)
{
	const struct member *member = &census->members[census->order.items[position]];
	const struct process *process = model_process(census->model, census->order.items[position]);
	for (size_t i = 0; i < census->listing->columns.count; i++) {
		struct value value = result_get(census->listing, member->row - 1, i);
		bool is_name = !strcmp(result->columns.items[i].name, "process");
		result_add(result, is_name && is_tree && is_text ? outline_name(census, result, value) : value);
	}
	result_add(result, value_integer(member->elapsed_ns));
	result_add(result, value_integer(member->cpu_ns));
	if (is_text)
		result_add(result, describe_exit(process, result));
	else if (is_tree)
		result_add(result, value_integer(census->outline.depths.items[position]));
}

static bool run(const struct request *request, struct output *out, struct error *err)
{
	bool is_tree = request->options[OPTION_TREE], is_text = out->format == FORMAT_TEXT;
	SCOPED(census) struct census census = {0};
	if (!take_census(request, &census, err))
		return false;
	if (census.sort != ORDER_LISTING && census.order.count)
		qsort_r(census.order.items, census.order.count, sizeof(uint32_t), compare_members, &census);
	if (is_tree && is_text)
		fold_forks(&census);
	if (is_tree)
		order_as_tree(&census);

	SCOPED(result) struct result *result = result_create(request->model);
	VEC_FOR(column, &census.listing->columns)
		result_add_column(result, column->name, column->type);
	result_add_column(result, "elapsed_ns", TYPE_DURATION);
	result_add_column(result, "cpu_ns", TYPE_DURATION);
	if (is_text || is_tree)
		result_add_column(result, is_text ? "exit" : "depth", TYPE_NUMBER);
	size_t limit = limit_rows(request->limit, out, is_tree ? 10 * DEFAULT_TEXT_ROWS : DEFAULT_TEXT_ROWS);
	for (size_t position = 0; position < MIN(limit, census.order.count); position++)
		add_row(&census, position, is_tree, is_text, result);
	result->full_row_count = census.order.count;
	sheet_write(&(struct sheet){result, .plain_headings = true,
	                            .columns = is_tree ? "process pid cpu_ns elapsed_ns exit command_line"
	                                               : "cpu_ns elapsed_ns start_ns pid process exit command_line"},
	            out);
	return true;
}

const struct report processes_report = {
        .help = "programs that ran: --tree",
        .options = TAKES(TREE) | TAKES(WHERE) | TAKES(PID) | TAKES(PROCESS) | TAKES(SORT) | TAKES(LIMIT),
        .run = run,
};

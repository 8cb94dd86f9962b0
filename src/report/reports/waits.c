#include "base/units.h"
#include "report/glance.h"
#include "report/grouped.h"
#include "report/shares.h"
#include "report/sheet.h"

enum {
	BY_THREAD,
	BY_STACK,
	BY_WAKER
};
static const char *const groupings[] = {"thread", "stack", "waker", NULL};

#define STACK_MEASURES "sum(wait_ns) as wait_ns, count, max(wait_ns) as longest_ns, ready_ns, run_ns, pid, tid, thread"

static const struct view {
	const char *group, *show, *columns;
	size_t text_rows;
} views[] = {
        [BY_THREAD] = {"process,pid,thread,tid,thread_key",
                       "sum(wait_ns) as wait_ns, sum(ready_ns) as ready_ns, sum(run_ns) as run_ns, count",
                       "wait_ns ready_ns run_ns count tid thread pid process", DEFAULT_TEXT_ROWS},
        [BY_STACK] = {"process,state,stack", STACK_MEASURES, "wait_ns percent count longest_ns state process thread",
                      10},
        [BY_WAKER] = {"process,state,stack,waker_kind,waker_process,waker_stack",
                      STACK_MEASURES ", waker_pid, waker_thread, waker_tid",
                      "wait_ns percent count longest_ns state process thread", 8},
};

struct details {
	struct glance glance;
	bool waker;
};

static bool has_state(const struct result *result, size_t row, const char *name)
{
	struct string state = sheet_text(result, row, "state");
	return state.text && !strcmp(state.text, name);
}

static void write_waker(struct glance *glance, const struct result *result, size_t row, struct output *out)
{
	struct string kind = sheet_text(result, row, "waker_kind"), process = sheet_text(result, row, "waker_process");
	struct string thread = sheet_text(result, row, "waker_thread");
	struct value tid = sheet_value(result, row, "waker_tid");
	output_printf(out, INK_FAINT, "   woken by  ");
	if (!kind.text)
		output_printf(out, INK_FAINT, "nothing that the trace shows");
	else if (process.text)
		output_text(out, INK_PLAIN, process);
	else
		output_printf(out, INK_PLAIN, "%s %s", kind.text[0] == 'i' ? "an" : "a", kind.text);
	if (thread.text && thread.text != process.text)
		output_printf(out, INK_PLAIN, ", thread %s", thread.text);
	if (tid.kind == VALUE_INTEGER)
		output_printf(out, INK_FAINT, " (tid %lld)", (long long)tid.integer);
	output_end_line(out);
	// Every sleep ends in the same few functions of the timer's.
	if (kind.text && strcmp(kind.text, "timer") != 0)
		glance_write(glance, sheet_integer(result, row, "waker_stack"), "from", out);
}

static void write_details(const struct sheet *sheet, size_t row, struct output *out)
{
	struct details *details = sheet->context;
	if (!has_state(sheet->result, row, "new"))
		glance_write(&details->glance, sheet_integer(sheet->result, row, "stack"), "in", out);
	if (details->waker)
		write_waker(&details->glance, sheet->result, row, out);
	output_end_line(out);
}

// A kernel thread without work, or a thread that never ran.
static bool is_dormant(const struct result *result, size_t row)
{
	return has_state(result, row, "idle") || !sheet_integer(result, row, "run_ns");
}

struct choice {
	VEC(uint32_t) rows;
	size_t left_out, dormant;
};

// Hundreds of threads sleep through any trace of a whole machine, and nothing waits longer. So when the default limit
// has to leave rows out, those go first.
static struct choice choose_rows(const struct request *request, const struct result *result, size_t limit)
{
	struct choice choice = {0};
	vec_reserve(&choice.rows, result->row_count + 1);
	size_t dormant = 0;
	for (size_t row = 0; row < result->row_count; row++) {
		vec_push(&choice.rows, row);
		dormant += is_dormant(result, row);
	}
	size_t count = choice.rows.count;
	if (!request->limit && count > limit && dormant < count) {
		choice.dormant = dormant;
		choice.rows.count = 0;
		for (size_t i = 0; i < count; i++)
			if (!is_dormant(result, choice.rows.items[i]))
				choice.rows.items[choice.rows.count++] = choice.rows.items[i];
	}
	choice.rows.count = MIN(choice.rows.count, limit);
	choice.left_out = result->full_row_count - choice.rows.count;
	return choice;
}

static bool run(const struct request *request, struct output *out, struct error *err)
{
	const struct view *view = &views[request->by];
	struct pivot pivot = {request_selection(request, "switches"), view->group, view->show,
	                      request->options[OPTION_SORT]};
	// A thread that was only preempted did not wait in its stack.
	SCOPED(mem)
	char *slept = mem_printf("state NOT IN ('ready', 'running') AND (%s)", request->where ? request->where : "1");
	if (request->by != BY_THREAD)
		pivot.from.where = slept;
	// Enough spare rows to take the place of those that turn out dormant.
	size_t limit = limit_rows(request->limit, out, view->text_rows);
	pivot.limit = limit == SIZE_MAX ? 0 : limit + 2 * request->model->threads.count;
	SCOPED(result) struct result *result = NULL;
	if (!(request->by == BY_THREAD ? pivot_run : shares_run)(request->model, &pivot, &result, err))
		return false;
	if (!result->row_count && out->format == FORMAT_TEXT)
		return grouped_explain_nothing(request, "switches", out, err);

	SCOPED(vec)
	struct choice choice = choose_rows(request, result, limit);
	struct details details = {glance_over(request->model), request->by == BY_WAKER};
	sheet_write(&(struct sheet){result, choice.rows.items, choice.rows.count, view->columns, .plain_headings = true,
	                            .left_out = choice.left_out, .context = &details,
	                            .details = request->by == BY_THREAD ? NULL : write_details},
	            out);
	glance_cleanup(&details.glance);
	if (choice.dormant)
		output_paragraph(out, INK_FAINT, "Among them are %s of threads that were idle or asleep throughout.",
		                 format_count((int64_t)choice.dormant).text);
	if (out->format == FORMAT_TEXT && !request->options[OPTION_BY])
		output_paragraph(out, INK_FAINT, "--by stack shows where they waited, and --by waker for whom.");
	return true;
}

const struct report waits_report = {
        .help = "time off the CPU",
        .options = TAKES(BY) | TAKES_FILTERS | TAKES(SORT) | TAKES(LIMIT),
        .groupings = groupings,
        .run = run,
};

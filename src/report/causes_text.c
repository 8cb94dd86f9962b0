#include "report/causes_text.h"

#include "base/units.h"
#include "report/glance.h"

enum {
	SCREEN_LINES = 20, // for the causes
	NAME_COLUMN = 30,
	MOST_DETAILS = 5,
	MOST_JOBS = 3,
	FINEST_CAUSE = 200, // each is a part of the elapsed time
	FINEST_DETAIL = 100,
	FINEST_ADVICE = 20,
	FINEST_BRIEF_CAUSE = 20, // which gets a line or two when the screen is full
	FEWEST_POLLS = 5
};

static double share(const struct causes *causes, int64_t time_ns)
{
	return 100.0 * (double)time_ns / (double)causes->elapsed_ns;
}

static enum ink ink_of(enum cause_kind kind)
{
	return kind == CAUSE_RUNNING     ? INK_COMMAND
	       : kind <= CAUSE_THROTTLED ? INK_WARM
	       : kind < CAUSE_OUTSIDE    ? INK_KERNEL
	                                 : INK_HOT;
}

static void write_kinds(const struct causes *causes, struct output *out)
{
	output_paragraph(out, INK_PLAIN, "It ran for %.1f%%, was ready for %.1f%% and waited for %.1f%%.",
	                 share(causes, causes->own_run_ns), share(causes, causes->own_ready_ns),
	                 share(causes, causes->elapsed_ns - causes->own_run_ns - causes->own_ready_ns));
	int64_t left_ns[CAUSE_KIND_COUNT];
	memcpy(left_ns, causes->by_kind_ns, sizeof(left_ns));
	for (;;) {
		enum cause_kind largest = 0;
		for (enum cause_kind kind = 0; kind < CAUSE_KIND_COUNT; kind++)
			largest = left_ns[kind] > left_ns[largest] ? kind : largest;
		if (left_ns[largest] <= causes->elapsed_ns / 1000)
			break;
		output_printf(out, INK_PLAIN, "%s%.1f%% ",
		              out->column ? ", " : "Its critical path: ", share(causes, EXCHANGE(left_ns[largest], 0)));
		output_printf(out, ink_of(largest), "%s", cause_kind_name(largest));
	}
	output_end_line(out);
}

static void write_amount(const struct causes *causes, int64_t time_ns, enum ink ink, struct output *out)
{
	output_printf(out, ink, "%9s %6.1f%%  ", format_duration(time_ns).text, share(causes, time_ns));
}

static void write_thread(const struct model *model, uint32_t thread, bool with_name, bool with_id, enum ink ink,
                         struct output *out)
{
	SCOPED(buffer) struct buffer name = {0};
	causes_add_name(model, thread, with_name, &name);
	output_text(out, ink, string_in(&name));
	if (with_id)
		output_printf(out, INK_FAINT, " (%d)", model_thread(model, thread)->tid);
}

static size_t count_details(const struct causes *causes, const struct cause *cause, size_t limit)
{
	size_t count = 0;
	while (count < MIN(cause->details.count, MOST_DETAILS) &&
	       (!count || limit || cause->details.items[count].time_ns >= causes->elapsed_ns / FINEST_DETAIL))
		count++;
	return count;
}

// Ends the line. A long path or command keeps its end.
static void write_fitted(struct string text, struct output *out)
{
	SCOPED(buffer) struct buffer escaped = {0};
	text_escape(&escaped, text, SYNTAX_TERMINAL);
	output_fitted(out, INK_PLAIN, string_in(&escaped), out->width - MIN(out->column, out->width), CUT_MIDDLE);
	output_end_line(out);
}

static void write_detail(const struct causes *causes, const struct cause *cause, const struct detail *detail,
                         struct output *out)
{
	output_spaces(out, NAME_COLUMN);
	if (detail->time_ns != cause->time_ns)
		output_printf(out, INK_FAINT, "%.1f%% ", share(causes, detail->time_ns));
	write_fitted(string_of(detail->text), out);
}

// From the thread that waits for the cause back to the one that was asked about.
static void write_waiters(struct glance *glance, const struct example *example, bool with_ids, struct output *out)
{
	SCOPED(buffer) struct buffer place = {0};
	for (uint32_t i = MIN(example->waiter_count, KEPT_WAITERS); i--;) {
		output_spaces(out, NAME_COLUMN);
		if (i == KEPT_WAITERS / 2 - 1 && example->waiter_count > KEPT_WAITERS)
			output_printf(out, INK_FAINT, "and, through %s more, ",
			              format_count(example->waiter_count - KEPT_WAITERS).text);
		else
			output_printf(out, INK_FAINT, "holds up ");
		write_thread(glance->model, example->waiters[i].thread, true, with_ids, INK_PLAIN, out);
		place.count = 0;
		glance_add_place(glance, glance->model->stacks->all.items[example->waiters[i].stack].path, &place);
		output_printf(out, INK_FAINT, place.count ? " in " : "");
		write_fitted(string_in(&place), out);
	}
}

static void write_stacks(struct glance *glance, const struct cause *cause, struct output *out)
{
	const struct example *example = &cause->longest;
	const struct stack *stacks = glance->model->stacks->all.items;
	if (cause->stack)
		glance_write(glance, stacks[cause->stack].path, "in", out);
	for (uint32_t i = MIN(example->waiter_count, KEPT_WAITERS); i--;) {
		bool skips = i == KEPT_WAITERS / 2 - 1 && example->waiter_count > KEPT_WAITERS;
		output_printf(out, INK_FAINT, "%11s  ", skips ? "and at last" : "holds up");
		write_thread(glance->model, example->waiters[i].thread, true, true, INK_PLAIN, out);
		output_end_line(out);
		glance_write(glance, stacks[example->waiters[i].stack].path, "in", out);
	}
	output_end_line(out);
}

// Under another cause, the same chain is not worth its lines.
static bool has_same_waiters(const struct model *model, const struct example *a, const struct example *b)
{
	bool same = a->waiter_count == b->waiter_count;
	for (uint32_t i = 0; same && i < MIN(a->waiter_count, KEPT_WAITERS); i++)
		same = a->waiters[i].stack == b->waiters[i].stack &&
		       model_thread(model, a->waiters[i].thread)->name ==
		               model_thread(model, b->waiters[i].thread)->name;
	return same;
}

static void write_headline(const struct causes *causes, const struct cause *cause, struct output *out)
{
	const struct blame *blame = &cause->longest.blame;
	write_amount(causes, cause->time_ns, INK_STRONG, out);
	output_printf(out, ink_of(blame->kind), "%-*s", (int)(NAME_COLUMN - out->column), cause_kind_name(blame->kind));
	write_thread(causes->model, blame->thread, cause_has_one_name(cause), cause_has_one_thread(cause), INK_STRONG,
	             out);
	output_printf(out, INK_FAINT, *cause->place ? " in " : "");
	output_text(out, INK_STRONG, string_of(cause->place));
	if (blame->kind > CAUSE_THROTTLED && cause->count > 1)
		output_printf(out, INK_FAINT, "  ×%s", format_count(cause->count).text);
	output_end_line(out);
}

// Returns how many were written.
static size_t write_causes(const struct causes *causes, size_t limit, bool with_stacks, struct output *out)
{
	SCOPED(glance) struct glance glance = glance_over(causes->model);
	size_t lines = 0, count = 0;
	for (; count < MIN(causes->all.count, limit ? limit : SIZE_MAX); count++) {
		const struct cause *cause = &causes->all.items[count];
		size_t details = count_details(causes, cause, limit);
		bool repeats = count && cause->longest.waiter_count > 1 &&
		               has_same_waiters(causes->model, &cause->longest, &cause[-1].longest);
		lines += 1 + details + (repeats ? 1 : MIN(cause->longest.waiter_count, KEPT_WAITERS));
		bool is_brief = !limit && count && lines > SCREEN_LINES;
		if (!limit && count &&
		    cause->time_ns < causes->elapsed_ns / (is_brief ? FINEST_BRIEF_CAUSE : FINEST_CAUSE))
			break;
		write_headline(causes, cause, out);
		for (size_t i = 0; i < (is_brief ? MIN(details, 1) : details); i++)
			write_detail(causes, cause, &cause->details.items[i], out);
		if (with_stacks) {
			write_stacks(&glance, cause, out);
		} else if (is_brief) {
			continue;
		} else if (repeats) {
			output_printf(out, INK_FAINT, "%*sholds up the same", NAME_COLUMN, "");
			output_end_line(out);
		} else {
			write_waiters(&glance, &cause->longest, cause_has_one_thread(cause), out);
		}
	}
	return count;
}

// By process: the command line of the first program on the way to it from the subject, or 0. A subshell is no program.
static uint32_t *find_jobs(const struct model *model, uint32_t subject)
{
	int32_t pid = model_process(model, model_thread(model, subject)->process)->pid;
	uint32_t *jobs = mem_zarray(model->processes.count, sizeof(*jobs));
	SCOPED(mem) bool *is_launcher = mem_zarray(model->processes.count, sizeof(*is_launcher));
	for (uint32_t id = 1; id < model->processes.count; id++) {
		const struct process *process = model_process(model, id);
		bool is_child = process->pid != pid && (process->parent_pid == pid || is_launcher[process->creator]);
		is_launcher[id] = is_child && process->origin == ORIGIN_FORK;
		bool is_job = is_child && process->origin == ORIGIN_EXEC && process->command_line;
		jobs[id] = is_job ? process->command_line : jobs[process->creator];
	}
	return jobs;
}

// In a build, every job runs the same few programs, and only its command line says which one it was.
static void write_jobs(const struct causes *causes, uint32_t subject, struct output *out)
{
	const struct model *model = causes->model;
	SCOPED(mem) uint32_t *jobs = find_jobs(model, subject);
	size_t count = 0, text_count = model->strings.all.count + 1;
	SCOPED(mem) int64_t *times_ns = mem_zarray(text_count, sizeof(*times_ns));
	VEC_FOR(tally, &causes->tallies) {
		uint32_t job = jobs[model_thread(model, tally->blame.thread)->process];
		count += job && !times_ns[job];
		times_ns[job] += job ? tally->time_ns : 0;
	}
	for (size_t shown = 0; count > 1 && shown < MIN(count, MOST_JOBS); shown++) {
		uint32_t longest = 0;
		for (uint32_t job = 1; job < text_count; job++)
			longest = times_ns[job] > times_ns[longest] ? job : longest;
		if (times_ns[longest] < causes->elapsed_ns / FINEST_CAUSE)
			break;
		if (!shown)
			output_paragraph(out, INK_FAINT, "The longest of the %s commands on the path:",
			                 format_count((int64_t)count).text);
		write_amount(causes, EXCHANGE(times_ns[longest], 0), INK_PLAIN, out);
		write_fitted(model_text(model, longest), out);
	}
}

struct gaps_in_path {
	int64_t outside_ns, unnamed_peer_ns;
};

int64_t causes_polled_ns(const struct causes *causes)
{
	int64_t polled_ns = 0;
	VEC_FOR(cause, &causes->all)
		if (cause->longest.blame.kind == CAUSE_TIMER && cause->count >= FEWEST_POLLS &&
		    cause->longest.length_ns < cause->time_ns / 2)
			polled_ns += cause->time_ns;
	return polled_ns;
}

static struct gaps_in_path find_gaps(const struct causes *causes)
{
	struct gaps_in_path gaps = {0};
	VEC_FOR(tally, &causes->tallies) {
		const struct blame *blame = &tally->blame;
		gaps.outside_ns += blame->outside ? tally->time_ns : 0;
		gaps.unnamed_peer_ns += blame->kind == CAUSE_NETWORK && !blame->object ? tally->time_ns : 0;
	}
	return gaps;
}

void causes_advise(const struct causes *causes, void (*say)(void *context, const char *sentence), void *context)
{
	struct gaps_in_path gaps = find_gaps(causes);
	const uint64_t *counts = causes->model->trace->row_counts;
	const struct {
		int64_t time_ns;
		const char *rest;
	} advice[] = {
	        {gaps.outside_ns,
	         "leads to threads outside the recording. To follow it there, record the whole machine."},
	        {causes->by_kind_ns[CAUSE_UNKNOWN],
	         "is unknown: its events were lost, or the kernel did not report them."},
	        {causes->by_kind_ns[CAUSE_UNFINISHED],
	         "is waits that were not over when the trace ended, so nothing shows "
	         "what they were for."},
	        {counts[EVENT_network] ? 0 : gaps.unnamed_peer_ns,
	         "is waits for the network. For the peers' addresses, record with -p general -e network."},
	        {counts[EVENT_sample] ? 0 : causes->by_kind_ns[CAUSE_RUNNING],
	         "is running. For its functions, record the source samples too."},
	        {causes_polled_ns(causes),
	         "is repeated sleeps or timeouts. If those poll for something, the kernel cannot tell what."},
	};
	for (size_t i = 0; i < COUNT_OF(advice); i++) {
		if (advice[i].time_ns <= causes->elapsed_ns / FINEST_ADVICE)
			continue;
		SCOPED(mem) char *sentence = mem_printf("%.0f%% %s", share(causes, advice[i].time_ns), advice[i].rest);
		say(context, sentence);
	}
}

static void write_advice(void *out, const char *sentence)
{
	output_paragraph(out, INK_FAINT, "%s", sentence);
}

void causes_write(const struct causes *causes, struct causes_style style, struct output *out)
{
	write_kinds(causes, out);
	output_end_line(out);
	size_t count = write_causes(causes, style.limit, style.with_stacks, out), rest = causes->all.count - count;
	int64_t rest_ns = causes->elapsed_ns;
	for (size_t i = 0; i < count; i++)
		rest_ns -= causes->all.items[i].time_ns;
	if (rest) {
		write_amount(causes, rest_ns, INK_FAINT, out);
		output_printf(out, INK_FAINT, "%s smaller cause%s (--limit all)", format_count((int64_t)rest).text,
		              rest > 1 ? "s" : "");
		output_end_line(out);
	}
	output_end_line(out);
	write_jobs(causes, style.subject, out);
	causes_advise(causes, write_advice, out);
}

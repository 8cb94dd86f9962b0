#include "report/asking.h"

#include "base/suggest.h"
#include "report/causes.h"
#include "report/filter.h"
#include "report/sheet.h"

enum {
	SUGGESTED_THREADS = 3
};

void asked_cleanup(struct asked *asked)
{
	vec_free(&asked->question);
	buffer_cleanup(&asked->title);
}

bool asking_suggest(struct model *model, struct range range, uint32_t process, const uint32_t except[2],
                    struct buffer *out, struct error *err)
{
	SCOPED(mem)
	char *where =
	        mem_printf("thread_key NOT IN (%u, %u) AND process <> 'wholetrace' AND (process_key = %u OR NOT %u)",
	                   except[0], except[1], process, process);
	struct pivot pivot = {{"switches", range, where}, "thread_key", "on_cpu_ns", .limit = SUGGESTED_THREADS};
	SCOPED(result) struct result *busiest = NULL;
	if (!pivot_run(model, &pivot, &busiest, err))
		return false;
	for (size_t row = 0; row < busiest->row_count && sheet_integer(busiest, row, "on_cpu_ns") > 0; row++) {
		uint32_t thread = sheet_integer(busiest, row, "thread_key");
		buffer_printf(out, "%s--tid %d (", row ? ", " : "", model_thread(model, thread)->tid);
		causes_add_name(model, thread, true, out);
		buffer_add_char(out, ')');
	}
	return true;
}

static bool add_filters(struct model *model, const struct asking *asking, struct buffer *where, struct error *err)
{
	struct request request = {model, .options = {[OPTION_TID] = asking->tid,
	                                             [OPTION_PID] = asking->pid,
	                                             [OPTION_PROCESS] = asking->process,
	                                             [OPTION_WHERE] = asking->where}};
	return filter_build(&request, where, err);
}

static bool choose_span_name(struct model *model, const char *typed, struct buffer *where, struct error *err)
{
	SCOPED(result) struct result *spans = NULL;
	if (!pivot_run(model, &(struct pivot){{"events", .where = "duration_ns > 0"}, "name", "count"}, &spans, err))
		return false;
	if (!spans->row_count)
		return fail_usage(err, "this trace has no spans: record a program's provider, or calls of a function");
	SCOPED(vec) VEC(const char *) names = {0};
	unsigned index = UINT32_MAX;
	for (size_t row = 0; row < spans->row_count; row++) {
		const char *name = sheet_text(spans, row, "name").text;
		index = name && !strcmp(name, typed) ? row : index;
		vec_push(&names, name ? name : "");
	}
	if (index == UINT32_MAX && !parse_choice("span", typed, names.items, names.count, &index, err))
		return false;
	filter_add_text(where, "name", index < names.count ? names.items[index] : typed);
	return true;
}

static int compare_episodes(const void *left, const void *right)
{
	const struct episode *a = left, *b = right;
	if (a->thread != b->thread)
		return COMPARE(a->thread, b->thread);
	return a->from_ns != b->from_ns ? COMPARE(a->from_ns, b->from_ns) : COMPARE(b->to_ns, a->to_ns);
}

// A span inside another of its thread would count twice.
static void drop_overlaps(struct question *question)
{
	vec_sort(question, compare_episodes);
	size_t count = 0;
	VEC_FOR(episode, question) {
		struct episode *last = count ? &question->items[count - 1] : NULL;
		if (last && last->thread == episode->thread && episode->from_ns < last->to_ns)
			last->to_ns = MAX(last->to_ns, episode->to_ns);
		else
			question->items[count++] = *episode;
	}
	question->count = count;
}

static bool find_spans(struct model *model, const struct asking *asking, struct question *question, struct error *err)
{
	SCOPED(buffer) struct buffer where = {0};
	if ((asking->span && !choose_span_name(model, asking->span, &where, err)) ||
	    !add_filters(model, asking, &where, err))
		return false;
	SCOPED(result) struct result *spans = NULL;
	struct pivot pivot = {{"events", .where = buffer_text(&where)}, NULL, "thread_key, time_ns, duration_ns"};
	if (!pivot_run(model, &pivot, &spans, err))
		return false;
	for (size_t row = 0; row < spans->row_count; row++) {
		int64_t from_ns = sheet_integer(spans, row, "time_ns");
		struct episode span = {sheet_integer(spans, row, "thread_key"), from_ns,
		                       from_ns + sheet_integer(spans, row, "duration_ns")};
		question_add(question, model, span, asking->range);
	}
	return true;
}

// An id goes on through an exec, and a name does not. A process is its main thread.
static bool find_threads(struct model *model, const struct asking *asking, struct question *question, struct error *err)
{
	if (asking->thread) {
		question_add_thread(question, model, asking->thread, false, asking->range);
		return true;
	}
	SCOPED(buffer) struct buffer where = {0};
	SCOPED(result) struct result *threads = NULL;
	if (!add_filters(model, asking, &where, err))
		return false;
	struct pivot pivot = {{"threads", .where = buffer_text(&where)}, NULL, "thread_key"};
	if (!pivot_run(model, &pivot, &threads, err))
		return false;
	for (size_t row = 0; row < threads->row_count; row++) {
		uint32_t thread = sheet_integer(threads, row, "thread_key");
		if (asking->tid || thread_is_main(model, model_thread(model, thread)))
			question_add_thread(question, model, thread, !asking->process, asking->range);
	}
	drop_overlaps(question);
	return true;
}

static bool find_recorded(struct model *model, const struct asking *asking, struct question *question,
                          struct error *err)
{
	if (question_add_recorded(question, model, asking->range))
		return true;
	SCOPED(buffer) struct buffer busiest = {0};
	if (!asking_suggest(model, asking->range, 0, (uint32_t[2]){0}, &busiest, err))
		return false;
	return fail_usage(
	        err,
	        "this trace holds no command of its own, so say whose time to explain with --tid, --pid, --process or "
	        "--span%s%s",
	        busiest.count ? ". The busiest threads: " : "", buffer_text(&busiest));
}

static void keep_longest(struct question *question)
{
	VEC_FOR(episode, question)
		if (episode->to_ns - episode->from_ns > question->items->to_ns - question->items->from_ns)
			*question->items = *episode;
	question->count = 1;
}

static void make_title(const struct model *model, const struct asking *asking, struct asked *asked)
{
	struct buffer *title = &asked->title;
	const struct thread *thread = model_thread(model, asked->question.items->thread);
	bool is_span = asking->span || asking->where;
	const char *what = asking->span ? asking->span : asking->process ? asking->process : "";
	if (asked->question.count > 1) {
		buffer_printf(title, "%zu %s%s%s", asked->question.count, is_span ? "spans" : "threads",
		              *what ? " of " : "", what);
		return;
	}
	if (is_span)
		buffer_printf(title, "%s in ", asking->span ? asking->span : "A span");
	uint32_t command_line = model_process(model, thread->process)->command_line;
	if (command_line && !is_span && !asking->tid)
		buffer_printf(title, "%s", model_known_text(model, command_line).text);
	else
		causes_add_name(model, asked->question.items->thread, true, title);
}

bool asking_resolve(struct model *model, const struct asking *asking, struct asked *asked, struct error *err)
{
	if (!model->trace->row_counts[EVENT_switch])
		return fail(err, "this trace has no context switches: %s",
		            model->is_windows ? "record with xperf's flags CSWITCH+DISPATCHER, or with wpr -start CPU"
		                              : "record the source switches, as the default does");
	struct question *question = &asked->question;
	bool is_span = asking->span || asking->where,
	     is_thread = asking->tid || asking->pid || asking->process || asking->thread;
	if (!(is_span ? find_spans : is_thread ? find_threads : find_recorded)(model, asking, question, err))
		return false;
	if (!question->count)
		return fail_usage(err, "%s in %s",
		                  is_span     ? "no such span of a thread lies"
		                  : is_thread ? "no such thread was alive"
		                              : "the recorded command did not run",
		                  range_is_whole(asking->range) ? "this trace" : "that range");
	asked->match_count = question->count;
	if (asking->all)
		drop_overlaps(question);
	else
		keep_longest(question);
	// Spans on many threads can add up to more than any trace lasts.
	if (question_elapsed_ns(question) == INT64_MAX)
		return fail_usage(err, "those add up to more time than can be counted: choose fewer");
	make_title(model, asking, asked);
	return true;
}

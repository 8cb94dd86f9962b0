// Workers turn slices of the trace into text side by side, and take turns to write it.
#include <pthread.h>
#include <stdalign.h>

#include "base/parallel.h"
#include "model/stacks.h"
#include "report/event_lines.h"
#include "report/report.h"

enum {
	PAGE_FULL_BYTES = 4 << 20
};

struct worker {
	alignas(64) struct event_page page; // on cache lines of its own
	struct dump *dump;
	size_t slice;
};

struct dump {
	const struct event_lines *lines;
	struct event_order *order;
	struct output *out;
	struct worker *workers;
	pthread_mutex_t lock;
	pthread_cond_t turn_passed;
	size_t turn; // the slice that may be written
	bool started;
};

static void write_page(struct worker *worker)
{
	struct dump *dump = worker->dump;
	pthread_mutex_lock(&dump->lock);
	while (dump->turn != worker->slice)
		pthread_cond_wait(&dump->turn_passed, &dump->lock);
	pthread_mutex_unlock(&dump->lock);

	struct buffer *text = &worker->page.text;
	if (!text->count)
		return;
	size_t first_comma = !EXCHANGE(dump->started, true) && dump->out->format == FORMAT_JSON;
	output_write(dump->out, text->items + first_comma, text->count - first_comma);
	text->count = 0;
}

static void add_events(void *context, const struct ordered_event *events, size_t count)
{
	struct worker *worker = context;
	for (size_t done = 0; done < count;) {
		done += event_lines_add(worker->dump->lines, events + done, count - done, &worker->page,
		                        PAGE_FULL_BYTES);
		if (done < count)
			write_page(worker);
	}
}

static void dump_slice(void *context, size_t slice, unsigned worker_index)
{
	struct dump *dump = context;
	struct worker *worker = &dump->workers[worker_index];
	worker->dump = dump;
	worker->slice = slice;
	event_order_read(dump->order, slice, add_events, worker);
	write_page(worker);
	pthread_mutex_lock(&dump->lock);
	dump->turn++;
	pthread_mutex_unlock(&dump->lock);
	pthread_cond_broadcast(&dump->turn_passed);
}

static bool dump_batches(struct dump *dump, struct error *err)
{
	size_t slice_count;
	do {
		if (!event_order_step(dump->order, &slice_count, err))
			return false;
		dump->turn = 0;
		parallel_for(slice_count, dump_slice, dump);
	} while (slice_count && !dump->out->write_errno);
	return true;
}

static bool run(const struct request *request, struct output *out, struct error *err)
{
	bool stacks = !request->options[OPTION_NO_STACKS];
	if (stacks && !stacks_load(request->model, err))
		return false;
	SCOPED(event_lines) struct event_lines *lines = event_lines_create(request->model, out->format, stacks);
	size_t source_count;
	const struct event_source *sources = event_lines_sources(lines, &source_count);
	SCOPED(event_order)
	struct event_order *order = event_order_create(request->model, sources, source_count, request->range, stacks);
	size_t size = parallel_width() * sizeof(struct worker);
	SCOPED(mem) struct worker *workers = memset(mem_checked(aligned_alloc(alignof(struct worker), size)), 0, size);
	struct dump dump = {lines, order, out, workers, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

	if (out->format == FORMAT_CSV)
		event_lines_add_header(lines, &out->pending);
	buffer_add_text(&out->pending, out->format == FORMAT_JSON ? "[" : "");
	bool done = dump_batches(&dump, err);
	buffer_add_text(&out->pending, out->format == FORMAT_JSON ? "\n]\n" : "");
	for (unsigned i = 0; i < parallel_width(); i++)
		event_page_cleanup(&workers[i].page);
	return done;
}

const struct report dump_report = {
        .help = "every event in time order: --no-stacks", .options = TAKES(NO_STACKS), .run = run};

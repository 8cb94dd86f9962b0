#include "report/event_pages.h"

#include <pthread.h>
#include <stdalign.h>

#include "base/parallel.h"

enum {
	PAGE_FULL_BYTES = 4 << 20
};

struct worker {
	alignas(64) struct event_page page; // on cache lines of its own
	struct writing *writing;
	size_t slice;
	VEC(struct ordered_event) held;
	struct buffer scratch;
};

struct writing {
	const struct event_layout *layout;
	struct event_order *order;
	struct output *out;
	struct worker *workers;
	pthread_mutex_t lock;
	pthread_cond_t turn_passed;
	size_t review_turn, write_turn; // the slices that may be reviewed and written
	bool started;
};

static void await_turn(struct writing *writing, const size_t *turn, size_t slice)
{
	pthread_mutex_lock(&writing->lock);
	while (*turn != slice)
		pthread_cond_wait(&writing->turn_passed, &writing->lock);
	pthread_mutex_unlock(&writing->lock);
}

static void pass_turn(struct writing *writing, size_t *turn)
{
	pthread_mutex_lock(&writing->lock);
	++*turn;
	pthread_mutex_unlock(&writing->lock);
	pthread_cond_broadcast(&writing->turn_passed);
}

static void write_page(struct worker *worker)
{
	struct writing *writing = worker->writing;
	await_turn(writing, &writing->write_turn, worker->slice);
	struct buffer *text = &worker->page.text;
	if (!text->count)
		return;
	size_t skipped = !EXCHANGE(writing->started, true) && writing->layout->skips_first_byte;
	output_write(writing->out, text->items + skipped, text->count - skipped);
	text->count = 0;
}

static void add_events(void *context, const struct ordered_event *events, size_t count)
{
	struct worker *worker = context;
	const struct event_layout *layout = worker->writing->layout;
	for (size_t done = 0; done < count;) {
		done += layout->add(layout->context, events + done, count - done, &worker->page, PAGE_FULL_BYTES);
		if (done < count)
			write_page(worker);
	}
}

static void hold_events(void *context, const struct ordered_event *events, size_t count)
{
	struct worker *worker = context;
	vec_reserve(&worker->held, count);
	memcpy(worker->held.items + worker->held.count, events, count * sizeof(*events));
	worker->held.count += count;
}

static void add_reviewed(struct worker *worker)
{
	struct writing *writing = worker->writing;
	worker->held.count = worker->scratch.count = 0;
	event_order_read(writing->order, worker->slice, hold_events, worker);
	await_turn(writing, &writing->review_turn, worker->slice);
	size_t skipped = writing->layout->review(writing->layout->context, worker->held.items, worker->held.count,
	                                         &worker->scratch);
	pass_turn(writing, &writing->review_turn);
	if (skipped < worker->held.count)
		add_events(worker, worker->held.items + skipped, worker->held.count - skipped);
}

static void write_slice(void *context, size_t slice, unsigned worker_index)
{
	struct writing *writing = context;
	struct worker *worker = &writing->workers[worker_index];
	worker->writing = writing;
	worker->slice = slice;
	if (writing->layout->review)
		add_reviewed(worker);
	else
		event_order_read(writing->order, slice, add_events, worker);
	write_page(worker);
	pass_turn(writing, &writing->write_turn);
}

static bool write_batches(struct writing *writing, struct error *err)
{
	size_t slice_count;
	do {
		if (!event_order_step(writing->order, &slice_count, err))
			return false;
		writing->review_turn = writing->write_turn = 0;
		parallel_for(slice_count, write_slice, writing);
	} while (slice_count && !writing->out->write_errno);
	return true;
}

bool event_pages_write(struct event_order *order, const struct event_layout *layout, struct output *out,
                       struct error *err)
{
	size_t size = parallel_width() * sizeof(struct worker);
	SCOPED(mem) struct worker *workers = memset(mem_checked(aligned_alloc(alignof(struct worker), size)), 0, size);
	struct writing writing = {layout, order, out, workers, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
	bool done = write_batches(&writing, err);
	for (struct worker *worker = workers; worker < workers + parallel_width(); worker++) {
		buffer_cleanup(&worker->page.text);
		cell_cache_cleanup(&worker->page.stacks);
		cell_cache_cleanup(&worker->page.cache);
		vec_free(&worker->held);
		buffer_cleanup(&worker->scratch);
	}
	return done;
}

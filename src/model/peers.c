#include "model/peers.h"

#include "base/idmap.h"
#include "model/losses.h"
#include "model/stream.h"

struct message {
	int64_t start_ns, end_ns;
	int64_t left; // bytes, or 1 for a whole message
	uint32_t event, thread, queue;
	uint32_t next; // in its queue
	bool drains, merges;
	bool contested; // another process was sending too, so the order of the two is unknown
};

// Members are places in `sends`, counted from 1.
struct queue {
	uint32_t first, last;
	uint32_t longest; // the one that ends last
};

struct matching {
	const struct model *model;
	struct peers *peers;
	VEC(struct message) sends, receives;
	VEC(struct queue) queues;
	struct idmap queue_by_key;
	struct gaps gaps;
};

static void matching_cleanup(struct matching *matching)
{
	vec_free(&matching->sends);
	vec_free(&matching->receives);
	vec_free(&matching->queues);
	idmap_cleanup(&matching->queue_by_key);
	gaps_cleanup(&matching->gaps);
}

#define FIELD(name) BLOCK_FIELD(block, ipc, name)[i]

static void add_event(struct matching *matching, const struct block *block, uint32_t i)
{
	vec_push(matching->peers, FIELD(peer));
	int64_t length = FIELD(is_stream) ? FIELD(size) : 1;
	if (!FIELD(queue) || length <= 0)
		return;
	uint32_t *queue = idmap_slot(&matching->queue_by_key, FIELD(queue));
	if (!*queue) {
		vec_push(&matching->queues, (struct queue){0});
		*queue = matching->queues.count;
	}
	uint64_t call_ns = MAX((uint64_t)FIELD(duration_ns), FIELD(earlier_ns)); // huge if it is unknown
	struct message message = {
	        .start_ns = FIELD(time_ns) - (int64_t)MIN(call_ns, (uint64_t)FIELD(time_ns)),
	        .end_ns = FIELD(time_ns),
	        .left = length,
	        .event = matching->peers->count - 1,
	        .thread = FIELD(thread),
	        .queue = *queue - 1,
	        .drains = FIELD(drains),
	        .merges = FIELD(merges),
	};
	if (FIELD(enters))
		vec_push(&matching->sends, message);
	else
		vec_push(&matching->receives, message);
}

static bool read_events(struct matching *matching, struct error *err)
{
#define BIT(name) FIELD_BIT(ipc, name)
	field_set fields = BIT(time_ns) | BIT(duration_ns) | BIT(thread) | BIT(size) | BIT(peer) | BIT(queue) |
	                   BIT(earlier_ns) | BIT(enters) | BIT(is_stream) | BIT(drains) | BIT(merges);
	SCOPED(stream)
	struct stream *stream = stream_open(matching->model, EVENT_ipc, fields, (struct range){0, INT64_MAX});
	for (const struct block *block; (block = stream_next(stream));)
		for (uint32_t i = 0; i < block->count; i++)
			add_event(matching, block, i);
	return stream_finish(stream, err);
}

static struct message *send_at(const struct matching *matching, uint32_t place)
{
	return &matching->sends.items[place - 1];
}

static uint32_t process_of(const struct matching *matching, const struct message *message)
{
	return model_thread(matching->model, message->thread)->process;
}

static void enqueue(struct matching *matching, uint32_t place)
{
	struct message *send = send_at(matching, place);
	struct queue *queue = &matching->queues.items[send->queue];
	struct message *rival = queue->longest ? send_at(matching, queue->longest) : NULL;
	if (rival && rival->end_ns > send->start_ns && process_of(matching, rival) != process_of(matching, send))
		rival->contested = send->contested = true;
	if (!rival || rival->end_ns < send->end_ns)
		queue->longest = place;
	if (queue->first && !send->merges)
		send_at(matching, queue->last)->next = place;
	else
		queue->first = place;
	queue->last = place;
}

static void dequeue(struct matching *matching, struct message *receive)
{
	struct queue *queue = &matching->queues.items[receive->queue];
	uint32_t *peers = matching->peers->items;
	for (bool is_first = true; receive->left && queue->first; is_first = false) {
		struct message *send = send_at(matching, queue->first);
		if (!gaps_overlap(&matching->gaps, ANY_CPU, send->start_ns, receive->end_ns)) {
			if (is_first && !send->contested)
				peers[receive->event] = send->thread;
			if (!peers[send->event])
				peers[send->event] = receive->thread;
		}
		if (send->merges)
			return;
		int64_t taken = MIN(send->left, receive->left);
		receive->left -= taken;
		if (!(send->left -= taken))
			queue->first = send->next;
	}
	// The rest went to receivers that the trace does not show.
	while (receive->drains && queue->first && send_at(matching, queue->first)->end_ns < receive->start_ns)
		queue->first = send_at(matching, queue->first)->next;
}

static int compare_starts(const void *left, const void *right)
{
	const struct message *a = left, *b = right;
	if (a->start_ns != b->start_ns)
		return a->start_ns < b->start_ns ? -1 : 1;
	return a->event < b->event ? -1 : a->event > b->event;
}

bool peers_find(struct model *model, struct peers *peers, struct error *err)
{
	SCOPED(matching) struct matching matching = {model, peers};
	SCOPED(vec) struct losses losses = {0};
	if (!losses_read(model, &losses, err) || !read_events(&matching, err))
		return false;
	gaps_init(&matching.gaps, &losses, LOST_IPC);
	// A message can be received as soon as its send has begun.
	vec_sort(&matching.sends, compare_starts);
	uint32_t begun = 0;
	VEC_FOR(receive, &matching.receives) {
		while (begun < matching.sends.count && matching.sends.items[begun].start_ns <= receive->end_ns)
			enqueue(&matching, ++begun);
		dequeue(&matching, receive);
	}
	return true;
}

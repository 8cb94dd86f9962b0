// Merges the chunks of all programs into the session's one order.
//
// A thread can be stopped between reading the clock and publishing its record. The trace may then have gone past that
// time, and the record gets the time of the last pass, at which its call was indeed still under way.
#include "base/min_heap.h"
#include "base/units.h"
#include "record/clock.h"
#include "record/programs/transport_state.h"
#include "trace/stencil.h"

#define BUSY_PAUSE_NS (2 * NS_PER_MS)
#define QUIET_PAUSE_NS (20 * NS_PER_MS)
#define LONGEST_PASS_NS (5 * NS_PER_S)

enum {
	BUSY_BYTES = 16 << 10, // in one pass
	BYTES_BETWEEN_CHECKS = 128 << 10,
	FLOOD_BACKLOG_BYTES = 1 << 20,
	HARMLESS_BACKLOG_BYTES = 16 << 20
};

static struct transport_link *link_of(const struct channel_run *run)
{
	return (struct transport_link *)((char *)run->reader - offsetof(struct transport_link, reader));
}

static inline bool is_before(const struct transport_next *a, const struct transport_next *b)
{
	return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->run->sequence < b->run->sequence;
}

static inline void sift_down(struct transport *transport, size_t at)
{
	HEAP_SIFT_DOWN(transport->heap.items, transport->heap.count, at, a, b, is_before(&a, &b));
}

static void build_heap(struct transport *transport)
{
	transport->heap.count = 0;
	VEC_FOR(link, &transport->links)
		VEC_FOR(run, &(*link)->reader.runs)
			if (channel_run_peek(run))
				vec_push(&transport->heap,
				         (struct transport_next){cycle_clock_ns(&transport->clock, run->head.ticks),
				                                 run});
	for (size_t at = transport->heap.count / 2; at--;)
		sift_down(transport, at);
}

static int64_t read_ns(const struct session *session)
{
	return session->origin_ns + session->now_ns;
}

// The link with the most waiting, if all together have more than that; else NULL.
static struct transport_link *find_busiest(const struct transport *transport, uint64_t least_bytes)
{
	struct transport_link *busiest = NULL;
	uint64_t most_bytes = 0, all_bytes = 0;
	VEC_FOR(link, &transport->links) {
		uint64_t bytes = channel_reader_backlog_bytes(&(*link)->reader);
		all_bytes += bytes;
		if (bytes > most_bytes) {
			most_bytes = bytes;
			busiest = *link;
		}
	}
	return all_bytes > least_bytes ? busiest : NULL;
}

static void feed_busiest(struct transport *transport)
{
	if (transport->busiest && transport->busiest->program.process && !transport->busiest->is_over)
		channel_pager_run_ahead(&transport->pager, &transport->busiest->reader);
}

// Reading a page that a program has only claimed to have written makes that page, at the recorder's expense.
static void refresh_links(struct transport *transport)
{
	SCOPED(idmap) struct idmap chunks_by_uid = {0};
	VEC_FOR(each, &transport->links) {
		struct transport_link *link = *each;
		uint32_t *chunks = idmap_slot(&chunks_by_uid, link->uid);
		const struct transport_client *client = link->listener->client;
		if (link->program.state && client->held_bytes)
			*chunks += client->held_bytes(link->program.state) / CHANNEL_CHUNK_BYTES;
		link->is_excess |= *chunks > transport->most_user_chunks;
		if (!link->is_excess)
			channel_reader_refresh(&link->reader);
		*chunks += 1 + link->reader.pool_reach + link->reader.dictionary_reach;
	}
}

void transport_begin(struct session *session)
{
	struct transport *transport = session->transport;
	transport->has_new_links = false;
	transport->pass_bytes = 0;
	memset(transport->models, 0, sizeof(transport->models));
	if (transport->is_stopped)
		return;
	transport_collect(transport);
	refresh_links(transport);
	cycle_clock_update(&transport->clock, read_ns(session));
	transport->pass_began_ns = probe_clock_ns();
	transport->busiest = find_busiest(transport, FLOOD_BACKLOG_BYTES);
	build_heap(transport);
}

static void add_loss(struct session *session, struct transport_link *link, int64_t from_ns, int64_t to_ns,
                     uint64_t count, const char *reason)
{
	const struct transport_client *client = link->listener->client;
	if (!count || !link->program.process)
		return;
	from_ns = MAX(MIN(from_ns, read_ns(session)), session->origin_ns + session->segment_ns);
	to_ns = MAX(from_ns, to_ns);
	session_add_loss(session, from_ns, to_ns, -1, count, client->lost_bit, reason);
	if (client->on_loss)
		client->on_loss(session, &link->program, from_ns - session->origin_ns, to_ns - session->origin_ns);
}

static void note_losses(struct session *session, struct transport_link *link)
{
	const struct cycle_clock *clock = &session->transport->clock;
	struct channel_loss loss = channel_reader_take_loss(&link->reader);
	if (loss.count) {
		// What was lost after this pass began has a time that the clock cannot tell yet.
		int64_t first_ns = cycle_clock_ns(clock, loss.first_ticks),
		        last_ns = cycle_clock_ns(clock, loss.last_ticks);
		add_loss(session, link, MAX(first_ns ? first_ns : read_ns(session), link->process_start_ns),
		         last_ns ? last_ns : probe_clock_ns(), loss.count, "a program's buffer was full");
	}
	add_loss(session, link, clock->points.items[0].time_ns, read_ns(session),
	         EXCHANGE(link->reader.spoilt_count, 0), "a program's records were damaged");
	uint32_t *has_unheard_child = &link->file.anchor->has_unheard_child[link->file.slot];
	if (link->program.process && __atomic_load_n(has_unheard_child, __ATOMIC_RELAXED) &&
	    __atomic_exchange_n(has_unheard_child, false, __ATOMIC_RELAXED))
		session_add_loss(session, MAX(clock->points.items[0].time_ns, link->process_start_ns), probe_clock_ns(),
		                 -1, 0, link->listener->client->lost_bit,
		                 "a child of fork could not reach the recorder, because of its root or its limits");
}

static void end_link(struct session *session, struct transport_link *link)
{
	link->is_over = session->transport->has_ended_links = true;
	link->reader.spoilt_count += channel_reader_skip(&link->reader);
	note_losses(session, link);
	add_loss(session, link, read_ns(session), probe_clock_ns(), link->is_excess,
	         "a program was turned off, since its user's programs had too much waiting");
	if (link->program.process && link->listener->client->on_end)
		link->listener->client->on_end(session, &link->program);
}

// Ends a link whose process is not, or no longer, in the trace.
static inline bool check_process(struct session *session, struct transport_link *link)
{
	const struct process *process = session->tasks.by_pid[link->pid];
	if (link->is_over)
		return false;
	if (!link->program.process ? transport_bind(session, link)
	                           : process == link->program.process && process->start_ns == link->process_start_ns &&
	                                     !process->ended)
		return true;
	if (link->program.process && process != link->program.process)
		link->program.process = &session->transport->vanished;
	end_link(session, link);
	return false;
}

static uint32_t find_thread(const struct session *session, const struct transport_link *link, uint32_t own_tid)
{
	const struct process *process = link->program.process;
	uint32_t tid = process->own_pid == process->tgid ? own_tid : idmap_get(&link->tids, own_tid);
	return tid && tid < MOST_TIDS && session->tasks.by_tid[tid].process == process ? tid : TID_OUTSIDE;
}

static int64_t next_notice_ns(const struct mapping_queue *queue)
{
	return queue->next < queue->notices.count ? queue->notices.items[queue->next].time_ns : INT64_MAX;
}

// Writes the run's next record as a repeat, with those like it that follow before `before_ns`. False if it cannot.
static inline bool repeat_some(struct session *session, struct channel_run *run, const struct transport_model *known,
                               struct cycle_stretch stretch, int64_t before_ns)
{
	enum {
		MOST_REPEATS = 128
	};
	int64_t times_ns[MOST_REPEATS], now_ns = session->now_ns, origin_ns = session->origin_ns;
	uint64_t numbers[MOST_REPEATS * STENCIL_MOST_NUMBERS], likeness = known->likeness;
	size_t count = 0, number_count = known->model.number_count,
	       record_bytes = channel_record_bytes(run->head.payload_bytes);
	size_t most = MIN((run->end - run->at) / record_bytes, MOST_REPEATS);
	const volatile uint64_t *words = (const void *)(run->chunk->records + run->at);
	for (uint64_t *number = numbers;;) {
		words += sizeof(struct channel_record) / sizeof(*words);
		for (size_t i = 0; i < number_count; i++)
			*number++ = *words++;
		times_ns[count++] = now_ns;
		if (count == most || words[0] != likeness)
			break;
		__builtin_prefetch((const char *)words + 1024);
		uint64_t ticks = words[1];
		int64_t time_ns = cycle_stretch_ns(stretch, ticks);
		if (!cycle_stretch_has(stretch, ticks) || time_ns >= before_ns)
			break;
		now_ns = MAX(now_ns, time_ns - origin_ns);
	}
	count = trace_writer_repeat(session->writer, &known->model, times_ns, numbers, count);
	if (!count)
		return false;
	run->at += count * record_bytes;
	run->read_count += count;
	session->now_ns = times_ns[count - 1];
	return true;
}

// Gives the run's next record, and those after it that come before `before_ns`. No thread or process can come or go
// meanwhile.
static inline void deliver_some(struct session *session, struct channel_run *run, int64_t before_ns)
{
	struct transport *transport = session->transport;
	struct transport_link *link = link_of(run);
	if (!check_process(session, link))
		return;
	if (link->unheard_from_ns)
		session_add_loss(session, EXCHANGE(link->unheard_from_ns, 0), link->arrived_ns, -1, 0,
		                 link->listener->client->lost_bit,
		                 "a program that cannot see " CHANNEL_FOLDER " was starting");
	if (run->head.type == CHANNEL_AUTHOR) {
		channel_run_take_author(run);
		return;
	}
	if (session->tasks.by_tid[run->tid].process != link->program.process)
		run->tid = find_thread(session, link, run->own_tid);
	struct transport_record record = {.program = &link->program,
	                                  .tid = run->tid,
	                                  .thread = session->tasks.by_tid[run->tid].id,
	                                  .follows_loss = EXCHANGE(run->follows_loss, false)};
	before_ns = MIN(before_ns, next_notice_ns(&session->mapping_queue));
	struct cycle_stretch stretch = cycle_clock_stretch(&transport->clock, run->head.ticks);
	for (;;) {
		uint64_t likeness = channel_likeness(&run->head);
		struct transport_model *known =
		        &transport->models[idmap_hash(likeness + record.thread) % COUNT_OF(transport->models)];
		if (!known->model.batch || known->likeness != likeness || known->thread != record.thread ||
		    known->link != link || record.follows_loss ||
		    !repeat_some(session, run, known, stretch, before_ns)) {
			*known = (struct transport_model){link, likeness, record.thread};
			record.model = &known->model;
			record.type = run->head.type;
			record.id = run->head.id;
			record.payload = channel_run_take(run, transport->payload);
			link->reader.spoilt_count += !link->listener->client->on_record(session, &record);
			record.follows_loss = false;
		}
		if (!channel_run_load(run) || run->head.type == CHANNEL_AUTHOR)
			return;
		uint64_t ticks = run->head.ticks;
		int64_t time_ns = cycle_stretch_has(stretch, ticks) ? cycle_stretch_ns(stretch, ticks)
		                                                    : cycle_clock_ns(&transport->clock, ticks);
		if (time_ns >= before_ns)
			return;
		session->now_ns = MAX(session->now_ns, time_ns - session->origin_ns);
	}
}

static bool is_holding_up_others(const struct session *session)
{
	const struct probes *probes = session->probes;
	for (unsigned cpu = 0; cpu < probes->cpu_count; cpu++) {
		const struct ring *ring = probes_ring(probes, cpu);
		if (__atomic_load_n(&ring->head, __ATOMIC_RELAXED) - ring->tail > probes->config.ring_bytes / 8 * 3ULL)
			return true;
	}
	return probe_clock_ns() - session->transport->pass_began_ns > LONGEST_PASS_NS;
}

// Everything waits for the oldest record, so a flood would soon cost the kernel's events too. The worst goes instead.
static void shed_flood(struct session *session)
{
	struct transport *transport = session->transport;
	struct transport_link *worst = find_busiest(transport, HARMLESS_BACKLOG_BYTES);
	if (!worst)
		return;
	if (worst->program.process)
		check_process(session, worst);
	add_loss(session, worst, read_ns(session), transport->pass_began_ns, channel_reader_skip(&worst->reader),
	         "a program wrote faster than the recorder could read");
	build_heap(transport);
}

void transport_deliver(struct session *session, int64_t until_ns)
{
	struct transport *transport = session->transport;
	while (transport->heap.count && transport->heap.items->time_ns <= until_ns) {
		struct transport_next *top = transport->heap.items;
		struct channel_run *run = top->run;
		int64_t before_ns = until_ns;
		for (size_t child = 1; child <= 2 && child < transport->heap.count; child++)
			before_ns = MIN(before_ns, top[child].time_ns);
		uint64_t checks = transport->pass_bytes / BYTES_BETWEEN_CHECKS;
		// The rest of a link's records are skipped when it ends.
		if (run->at != run->end) {
			session_advance(session, top->time_ns);
			uint32_t from = run->at;
			deliver_some(session, run, before_ns);
			transport->pass_bytes += run->at - from;
		}
		if (channel_run_peek(run))
			top->time_ns = cycle_clock_ns(&transport->clock, run->head.ticks);
		else
			*top = transport->heap.items[--transport->heap.count];
		sift_down(transport, 0);
		if (transport->pass_bytes / BYTES_BETWEEN_CHECKS == checks)
			continue;
		feed_busiest(transport);
		if (is_holding_up_others(session))
			shed_flood(session);
	}
}

void transport_end(struct session *session)
{
	struct transport *transport = session->transport;
	transport->heap.count = 0;
	if (transport->is_stopped)
		return;
	VEC_FOR(each, &transport->links) {
		struct transport_link *link = *each;
		if ((link->program.process || link->arrived_ns <= read_ns(session)) && check_process(session, link))
			(link->is_excess ? end_link : note_losses)(session, link);
	}
	transport_sweep(transport);
	transport_join_openings(transport);
}

static void on_exit_of(struct session *session, struct transport_link *link, const struct exit_record *record)
{
	uint32_t tid = record->head.tid;
	if (record->is_last) {
		end_link(session, link);
		return;
	}
	VEC_FOR(run, &link->reader.runs)
		if (run->tid == tid && !run->is_shared)
			channel_run_close(run);
	idmap_remove(&link->tids, session->tasks.by_tid[tid].own_tid);
	if (link->listener->client->on_thread_end)
		link->listener->client->on_thread_end(session, &link->program, tid);
}

void transport_before_task(struct session *session, const struct ring_entry *entry)
{
	struct transport *transport = session->transport;
	const struct process *exiting = session->tasks.by_tid[entry->record->tid].process;
	const struct task_info *task = entry->kind == RECORD_FORK ? &((const struct fork_record *)entry->record)->child
	                               : entry->kind == RECORD_EXEC ? &((const struct exec_record *)entry->record)->task
	                                                            : NULL;
	uint32_t pid = task ? task->our_pid : exiting ? exiting->mapper.pid : 0;
	if (!idmap_get(&transport->link_count_by_pid, pid))
		return;
	VEC_FOR(each, &transport->links) {
		struct transport_link *link = *each;
		if (link->pid != pid || !link->program.process || !check_process(session, link))
			continue;
		if (!task)
			on_exit_of(session, link, (const struct exit_record *)entry->record);
		else if (entry->kind == RECORD_EXEC)
			end_link(session, link);
		else if (task->own_pid != task->tgid)
			*idmap_slot(&link->tids, task->own_tid) = task->tid;
	}
}

// Programs have no way to wake the recorder that is as cheap as they need it to be.
int64_t transport_pause_ns(const struct session *session)
{
	const struct transport *transport = session->transport;
	if (!transport || !transport->links.count)
		return INT64_MAX;
	return transport->has_new_links || transport->pass_bytes >= BUSY_BYTES ? BUSY_PAUSE_NS : QUIET_PAUSE_NS;
}

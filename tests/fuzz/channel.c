// A provider or the heap shim writes to its channel, properly or not, and the recorder reads it all the way into a
// trace.
#include <fcntl.h>
#include <sys/mman.h>

#include "base/provider_records.h"
#include "base/stack_records.h"
#include "record/clock.h"
#include "record/programs/heap_events.h"
#include "record/programs/provider_events.h"
#include "record/programs/transport_state.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
	PID = 7,
	USED_CHUNKS = 4
};

struct program {
	struct session *session;
	struct channel_anchor *anchor;
	struct channel_control *control;
	bool is_heap;
	uint32_t last_id;
};

// The last of the pool is among them.
static struct channel_chunk *chunk_of(const struct program *program, size_t number)
{
	size_t index = (number % USED_CHUNKS + CHANNEL_CHUNKS - 1) % CHANNEL_CHUNKS;
	program->control->taken[index / 64] |= 1ULL << index % 64;
	return (void *)((char *)program->control + CHANNEL_DICTIONARY_BYTES + index * CHANNEL_CHUNK_BYTES);
}

static void define(struct program *program, struct cursor *in)
{
	struct provider_site site = {cursor_u8(in) % 4};
	for (int i = 0; i < site.field_count; i++)
		site.field_types[i] = cursor_u8(in) % 8;
	program->last_id = (program->last_id + 16) % 4096 + 4096;
	struct channel_definition *definition = (void *)((uint64_t *)program->control + program->last_id);
	definition->size_bytes = 64;
	cursor_read(in, mempcpy(definition->bytes, &site, sizeof(site)), cursor_u8(in) % 16);
}

static uint16_t choose_type(const struct program *program, uint8_t choice)
{
	static const uint16_t types[] = {
	        PROVIDER_EVENT, PROVIDER_BEGIN, PROVIDER_FRAME,     PROVIDER_COUNTER,
	        PROVIDER_END,   STACK_RECORD,   PROVIDER_HAS_STACK, PROVIDER_BEGIN | PROVIDER_HAS_STACK};
	static const uint16_t heap_types[] = {HEAP_MALLOC, HEAP_REALLOC, HEAP_KEPT,  HEAP_FREE,
	                                      HEAP_MOVED,  STACK_RECORD, HEAP_HELLO, HEAP_HELLO + 1};
	return choice == UINT8_MAX ? CHANNEL_AUTHOR : (program->is_heap ? heap_types : types)[choice % 8];
}

static void append(const struct program *program, struct cursor *in)
{
	uint8_t choice = cursor_u8(in), words = cursor_u8(in) % 6;
	struct channel_chunk *chunk = chunk_of(program, choice / 8);
	if (chunk->state == CHUNK_UNUSED)
		*chunk = (struct channel_chunk){.state = CHUNK_OPEN, .tid = PID + choice / 128};
	struct channel_record *record = (void *)(chunk->records + (chunk->filled & 0x3ff8));
	uint16_t type = choose_type(program, choice);
	*record = (struct channel_record){words * 8, type, type >= CHANNEL_AUTHOR ? cursor_u8(in) : program->last_id};
	if (program->is_heap && type < HEAP_OP_COUNT)
		record->id = cursor_u8(in) % (THREAD_STACK_FIRST + 4);
	for (uint64_t *word = (uint64_t *)(record + 1); words--; word++)
		*word = cursor_sleb(in);
	// Stacks meet only if their ids are few.
	if (type & PROVIDER_HAS_STACK && type != CHANNEL_AUTHOR && choice & 64) {
		record->id = type == STACK_RECORD ? THREAD_STACK_FIRST + record->id % 2 : record->id;
		*(uint64_t *)(record + 1) %= THREAD_STACK_FIRST + 2;
	}
	chunk->filled += (1ULL << 32) + channel_record_bytes(record->payload_bytes);
}

static void scribble(const struct program *program, struct cursor *in)
{
	uint8_t place = cursor_u8(in) % 8, offset = cursor_u8(in);
	char *const others[] = {(char *)program->anchor, (char *)&program->control->taken[CHANNEL_POOL_SEGMENTS - 1],
	                        (char *)program->control + (size_t)program->last_id * 8,
	                        (char *)program->control + CHANNEL_DICTIONARY_BYTES - 256};
	(place < COUNT_OF(others) ? others[place] : (char *)chunk_of(program, place))[offset] = (char)cursor_u8(in);
}

static void read_all(struct session *session)
{
	int64_t horizon_ns = probe_clock_ns();
	transport_begin(session);
	transport_deliver(session, horizon_ns);
	session_advance(session, horizon_ns);
	transport_end(session);
	spans_write_open(&session->spans, session->now_ns, session->writer);
}

static void end_thread(struct session *session, bool is_last)
{
	struct exit_record record = {.head.tid = PID + !is_last, .is_last = is_last};
	transport_before_task(session, &(struct ring_entry){&record.head, RECORD_EXIT, sizeof(record)});
}

static void act(struct program *program, struct cursor *in)
{
	uint8_t action = cursor_u8(in) % 16;
	if (action < 7)
		append(program, in);
	else if (action < 9)
		define(program, in);
	else if (action < 12)
		scribble(program, in);
	else if (action < 14)
		read_all(program->session);
	else if (action == 14)
		end_thread(program->session, false);
	else if (program->is_heap)
		heap_events_forget(program->session);
	else
		transport_each(program->session, CHANNEL_PROVIDERS, provider_forget);
}

static struct heap_events heap = {.wants_stacks = true};

// One process with two threads, and no probes.
static struct session *make_session(void)
{
	static struct session session;
	static struct probes probes;
	static struct process process = {.id = 1, .tgid = PID, .own_pid = PID, .mapper.pid = PID};
	if (session.writer)
		return &session;
	session = (struct session){.probes = &probes, .started = true, .origin_ns = probe_clock_ns()};
	if (!trace_writer_create(open("/dev/null", O_WRONLY | O_CLOEXEC), &session.writer, &(struct error){0}))
		abort();
	session.tree.writer = session.writer;
	session.binaries.tree = &session.tree;
	session.user_stacks = user_stacks_create(&session.binaries, NULL, 1);
	tasks_init(&session.tasks);
	session.tasks.by_pid[PID] = &process;
	for (uint32_t i = 0; i < 2; i++)
		session.tasks.by_tid[PID + i] = (struct thread){.id = 2 + i, .own_tid = PID + i, .process = &process};
	session.transport = transport_create(&session);
	session.states[SOURCE_heap] = &heap;
	const struct transport_client *const clients[] = {&provider_client, &heap_client};
	for (size_t i = 0; i < COUNT_OF(clients); i++)
		session.transport->listeners[clients[i]->kind] = (struct transport_listener){
		        session.transport, clients[i], "", {.file_fd = -1, .socket_fd = -1}};
	return &session;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct session *session = make_session();
	struct transport *transport = session->transport;
	SCOPED(fd) int fd = memfd_create(CHANNEL_FILE_NAME, MFD_CLOEXEC);
	struct cursor in = cursor_over(data, size);
	struct channel_anchor anchor = {
	        .magic = CHANNEL_MAGIC, .pid = PID, .kind = cursor_u8(&in) % 2 ? CHANNEL_HEAP : CHANNEL_PROVIDERS};
	if (write(fd, &anchor, sizeof(anchor)) < 0 || ftruncate(fd, CHANNEL_FILE_BYTES))
		abort();
	transport_admit(&transport->listeners[anchor.kind], &(struct channel_caller){fd, PID},
	                session->tasks.by_pid[PID]);
	const struct channel_file *file = &transport->links.items[0]->file;
	struct program program = {session, file->anchor, file->control, anchor.kind == CHANNEL_HEAP};
	while (in.left)
		act(&program, &in);
	read_all(session);
	end_thread(session, true);
	transport_end(session);
	// The program is gone, and has left nothing behind.
	if (transport->links.count || session->spans.pools[EVENT_event].by_key.count || heap.shimmed.count)
		abort();
	return 0;
}

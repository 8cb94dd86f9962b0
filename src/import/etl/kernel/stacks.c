#include "import/etl/kernel/stacks.h"

#include <inttypes.h>

#include "base/search.h"
#include "import/etl/kernel/images.h"
#include "import/etl/kernel/tasks.h"

enum {
	MOST_PARTS = 3,          // the kernel's, and under WOW64 the user's of each width
	MOST_TIES = 256,         // events at one time that are searched
	MOST_KEYED_FRAMES = 512, // Windows walks 192. A use of a key is small, and may cost as much as all its frames
};

enum {
	KERNEL_HALF,
	USER_HALF
};

// A part of a stack is an id in `walks`, or with this bit one in `keys`.
#define PART_IS_KEY (1U << 31)

struct ticket {
	int64_t time_ns; // never less than the one's before
	union {
		uint64_t address;           // while it has no parts
		uint32_t parts[MOST_PARTS]; // the innermost first
		uint32_t stack;             // at the end
	} __attribute__((packed, aligned(4)));
	uint32_t thread;
	uint32_t earlier; // the thread's previous ticket that awaits the same user half
	uint16_t cpu;
	uint8_t part_count;
	bool has_user_half : 1, is_offered : 1, is_routine : 1, is_stray : 1;
};

struct etl_stacks {
	VEC(struct ticket) tickets; // ticket 1 is the first
	// By time and tid, those of stacks whose event had asked for none.
	struct idmap strays;
	struct idmap routines;
	struct strings walks; // of 64-bit addresses, the innermost first
	VEC(uint32_t) keys;   // the walk of each use of a key until it is evicted
	struct idmap open_keys;
	VEC(uint64_t) addresses;

	struct idmap walk_in_view, pushed; // a number for each pair; stacks by that and their callers
	uint64_t keyless_count;
};

static struct ticket *ticket_at(const struct etl_stacks *stacks, uint32_t ticket)
{
	return &stacks->tickets.items[ticket - 1];
}

static int64_t latest_ns(const struct etl_stacks *stacks)
{
	return stacks->tickets.count ? ticket_at(stacks, stacks->tickets.count)->time_ns : INT64_MIN;
}

static uint32_t add_ticket(struct etl_stacks *stacks, struct ticket ticket)
{
	ticket.time_ns = MAX(ticket.time_ns, latest_ns(stacks));
	vec_push(&stacks->tickets, ticket);
	return stacks->tickets.count;
}

static uint64_t stray_key(int64_t time_ns, unsigned cpu, int32_t tid)
{
	return idmap_hash((uint64_t)time_ns) ^ idmap_pair(tid > 0 ? 0 : cpu, MAX(tid, 0));
}

static uint32_t find_stray(struct etl *etl, int64_t time_ns, unsigned cpu, uint32_t thread)
{
	uint32_t *ticket = idmap_slot(&etl->stacks->strays, stray_key(time_ns, cpu, etl_tid_of(etl, thread)));
	if (!*ticket)
		*ticket = add_ticket(etl->stacks, (struct ticket){time_ns, .thread = thread, .is_stray = true});
	return *ticket;
}

uint32_t etl_stack_of(struct etl *etl, int64_t time_ns, unsigned cpu, uint32_t thread, uint64_t address)
{
	return add_ticket(etl->stacks, (struct ticket){time_ns, {address}, thread, .cpu = cpu});
}

uint32_t etl_stack_of_past(struct etl *etl, int64_t time_ns, unsigned cpu, uint32_t thread)
{
	return idmap_get(&etl->stacks->strays, stray_key(time_ns, cpu, etl_tid_of(etl, thread)));
}

uint32_t etl_stack_of_routine(struct etl *etl, int64_t time_ns, uint64_t address)
{
	uint32_t *ticket = idmap_slot(&etl->stacks->routines, address);
	if (!*ticket)
		*ticket = add_ticket(etl->stacks,
		                     (struct ticket){time_ns, {address}, .is_routine = true, .is_stray = true});
	return *ticket;
}

uint32_t etl_stack_thread(const struct etl *etl, uint32_t ticket)
{
	return ticket ? ticket_at(etl->stacks, ticket)->thread : 0;
}

// 0 if there are no frames.
static uint32_t add_walk(struct etl_stacks *stacks, struct cursor frames, unsigned pointer_size)
{
	size_t count = frames.left / pointer_size;
	if (pointer_size == 4) {
		stacks->addresses.count = 0;
		while (frames.left >= 4)
			vec_push(&stacks->addresses, cursor_u32(&frames));
		frames.at = (const uint8_t *)stacks->addresses.items;
	}
	return count ? strings_intern(&stacks->walks, (const char *)frames.at, count * sizeof(uint64_t)) : 0;
}

static void add_part(struct ticket *ticket, uint32_t part)
{
	if (ticket->is_offered)
		ticket->part_count = 0;
	ticket->is_offered = false;
	if (part && ticket->part_count < MOST_PARTS)
		ticket->parts[ticket->part_count++] = part;
}

void etl_offer_stack(struct etl *etl, uint32_t ticket, const struct etl_record *walk, struct cursor frames)
{
	if (!ticket || ticket_at(etl->stacks, ticket)->part_count)
		return;
	add_part(ticket_at(etl->stacks, ticket), add_walk(etl->stacks, frames, walk->pointer_size));
	ticket_at(etl->stacks, ticket)->is_offered = ticket_at(etl->stacks, ticket)->part_count;
}

static bool lacks_kernel_half(const struct ticket *ticket)
{
	return !ticket->part_count || ticket->is_offered;
}

uint32_t etl_stack(struct etl *etl, const struct etl_record *record)
{
	uint32_t ticket = etl_stack_of(etl, record->time_ns, record->cpu, etl_thread(etl, record), 0);
	struct cursor items = record->extended;
	for (struct etl_item item; etl_next_item(&items, &item);)
		if ((item.type == ETL_ITEM_STACK_32 || item.type == ETL_ITEM_STACK_64) && cursor_take(&item.data, 8))
			add_part(ticket_at(etl->stacks, ticket),
			         add_walk(etl->stacks, item.data, item.type == ETL_ITEM_STACK_32 ? 4 : 8));
	return ticket;
}

// Its event is nearly always among the last few.
static size_t count_tickets_before(const struct etl_stacks *stacks, int64_t time_ns)
{
	const struct ticket *tickets = stacks->tickets.items;
	size_t count = stacks->tickets.count, back = 4;
	while (back < count && tickets[count - back].time_ns >= time_ns)
		back *= 4;
	size_t from = back < count ? count - back : 0;
	return from + COUNT_BEFORE(count - from, i, tickets[from + i].time_ns < time_ns);
}

// A thread may have several events within one tick, whose stacks come in their order.
static uint32_t find_owner(struct etl *etl, int64_t time_ns, unsigned cpu, uint32_t thread, int half)
{
	const struct etl_stacks *stacks = etl->stacks;
	uint32_t found = 0;
	size_t first = count_tickets_before(stacks, time_ns), end = MIN(stacks->tickets.count, first + MOST_TIES);
	for (size_t at = first; at < end && stacks->tickets.items[at].time_ns == time_ns; at++) {
		const struct ticket *ticket = &stacks->tickets.items[at];
		if (ticket->is_stray || (ticket->thread && ticket->thread != thread) ||
		    (ticket->thread <= THREAD_IDLE && ticket->cpu != cpu))
			continue;
		if (half == KERNEL_HALF ? lacks_kernel_half(ticket) : !ticket->has_user_half)
			return at + 1;
		found = at + 1;
	}
	return found ? found : find_stray(etl, time_ns, cpu, thread);
}

static void share_user_half(struct etl *etl, uint32_t thread, uint32_t owner, int64_t time_ns, uint32_t part)
{
	struct etl_task *task = etl_task(etl, thread);
	bool is_first = !ticket_at(etl->stacks, owner)->has_user_half;
	if (is_first)
		task->shares_user_half = EXCHANGE(task->awaits_user_half, 0);
	for (uint32_t at = task->shares_user_half; at && ticket_at(etl->stacks, at)->time_ns >= time_ns;) {
		struct ticket *ticket = ticket_at(etl->stacks, at);
		if (at != owner && !(is_first && ticket->has_user_half)) {
			add_part(ticket, part);
			ticket->has_user_half = true;
		}
		at = ticket->earlier;
	}
	if (!is_first)
		task->shares_user_half = 0;
}

struct walk_start {
	int64_t time_ns;
	int32_t pid, tid;
};

static struct walk_start take_walk_start(struct reading *reading)
{
	struct walk_start start = {etl_time_ns(reading->record->file, (int64_t)cursor_u64(&reading->in))};
	start.pid = take_id(reading);
	start.tid = take_id(reading);
	return start;
}

// A thread that has attached itself to another process has that one's pid here.
static void join_part(struct reading *reading, struct walk_start start, uint32_t part, int first_half, int last_half)
{
	struct etl *etl = reading->etl;
	uint32_t thread = etl_find_thread_at(etl, start.tid, start.time_ns);
	if (thread > THREAD_IDLE && !etl_process_of(etl, thread))
		etl_find_thread(etl, start.pid, start.tid);
	uint32_t owner = find_owner(etl, start.time_ns, reading->record->cpu, thread, first_half);
	struct ticket *ticket = ticket_at(etl->stacks, owner);
	if (first_half == KERNEL_HALF && !lacks_kernel_half(ticket))
		return;
	if (first_half == USER_HALF)
		share_user_half(etl, thread, owner, start.time_ns, part);
	else if (last_half == KERNEL_HALF)
		ticket->earlier = EXCHANGE(etl_task(etl, thread)->awaits_user_half, owner);
	ticket->thread = thread;
	ticket->has_user_half = last_half == USER_HALF;
	add_part(ticket, part);
}

static int half_at(const struct reading *reading, size_t offset)
{
	struct cursor frame = cursor_at(reading->in.at, reading->in.left, offset);
	return is_kernel_address(etl_pointer(&frame, reading->record), reading->record->pointer_size) ? KERNEL_HALF
	                                                                                              : USER_HALF;
}

static bool read_walk(struct reading *reading)
{
	unsigned size = reading->record->pointer_size;
	struct walk_start start = take_walk_start(reading);
	if (reading->in.failed || reading->in.left % size)
		return false;
	if (reading->in.left)
		join_part(reading, start, add_walk(reading->state, reading->in, size), half_at(reading, 0),
		          half_at(reading, reading->in.left - size));
	return true;
}

static bool read_key_use(struct reading *reading)
{
	struct etl_stacks *stacks = reading->state;
	struct walk_start start = take_walk_start(reading);
	uint64_t key = take_pointer(reading);
	if (reading->in.failed)
		return false;
	uint32_t *number = idmap_slot(&stacks->open_keys, key);
	if (!*number) {
		vec_push(&stacks->keys, 0);
		*number = stacks->keys.count;
	}
	join_part(reading, start, PART_IS_KEY | *number, reading->variant, reading->variant);
	return true;
}

static bool read_key_frames(struct reading *reading)
{
	struct etl_stacks *stacks = reading->state;
	uint64_t key = take_pointer(reading);
	if (reading->in.failed)
		return false;
	uint32_t number = idmap_get(&stacks->open_keys, key);
	unsigned pointer_size = reading->record->pointer_size;
	struct cursor frames = cursor_split(&reading->in, MIN(reading->in.left, MOST_KEYED_FRAMES * pointer_size));
	if (number)
		stacks->keys.items[number - 1] = add_walk(stacks, frames, pointer_size);
	idmap_remove(&stacks->open_keys, key);
	return true;
}

// Where the addresses of one stack are looked up.
struct place {
	struct etl *etl;
	uint32_t process, view;
	bool is_kernel_only;
};

static struct etl_frame frame_at(const struct place *place, struct string walk, size_t index, bool is_innermost)
{
	uint64_t address;
	memcpy(&address, walk.text + index * sizeof(address), sizeof(address));
	return etl_images_frame(place->etl, place->process, place->view, address - (index || !is_innermost));
}

// `callers` is 0 for the outermost part, whose own outermost frame then tells whether it reaches the thread's start.
static uint32_t push_walk(const struct place *place, uint32_t callers, uint32_t id, bool is_innermost)
{
	struct etl_stacks *stacks = place->etl->stacks;
	uint32_t kind = id << 2 | is_innermost << 1 | place->is_kernel_only;
	uint32_t *number = idmap_slot(&stacks->walk_in_view, idmap_pair(place->view, kind));
	*number = *number ? *number : stacks->walk_in_view.count;
	uint32_t *known = idmap_slot(&stacks->pushed, idmap_pair(*number, callers));
	if (*known)
		return *known;
	struct string walk = strings_get(&stacks->walks, id);
	size_t count = walk.length / sizeof(uint64_t);
	struct etl_frame outermost = frame_at(place, walk, count - 1, is_innermost);
	if (!callers && !(place->is_kernel_only ? outermost.is_kernel : outermost.starts_threads))
		callers = STACK_INCOMPLETE;
	while (count--)
		callers = stack_tree_push(&place->etl->import->tree, callers,
		                          frame_at(place, walk, count, is_innermost).id);
	return *known = callers;
}

static uint32_t make_stack(struct etl *etl, const struct ticket *ticket)
{
	if (!ticket->part_count && !ticket->address)
		return 0;
	struct place place = {etl, etl_process_of(etl, ticket->thread)};
	place.view = etl_images_view(etl, place.process, ticket->time_ns);
	if (!ticket->part_count)
		return stack_tree_push(&etl->import->tree, ticket->is_routine ? 0 : STACK_INCOMPLETE,
		                       etl_images_frame(etl, place.process, place.view, ticket->address).id);
	place.is_kernel_only = ticket->thread == THREAD_IDLE || etl_task(etl, ticket->thread)->is_kernel_only;
	uint32_t stack = 0;
	for (size_t i = ticket->part_count; i--;) {
		uint32_t part = ticket->parts[i];
		uint32_t walk = part & PART_IS_KEY ? etl->stacks->keys.items[(part & ~PART_IS_KEY) - 1] : part;
		etl->stacks->keyless_count += !walk;
		stack = walk ? push_walk(&place, stack, walk, !i) : 0;
	}
	return stack;
}

static void visit_tickets(struct etl *etl, bool *is_used)
{
	for (enum event_id id = 0; id < EVENT_COUNT; id++) {
		const struct event_type *type = &event_types[id];
		const struct buffer *rows = &etl->backlog.rows[id];
		for (const struct event_field *field = type->fields; field < type->fields + type->field_count;
		     field++) {
			for (size_t at = field->offset; field->kind == KIND_STACK && at < rows->count;
			     at += type->size) {
				uint32_t *ticket = (uint32_t *)(rows->items + at);
				if (is_used)
					is_used[*ticket] = true;
				else if (*ticket)
					*ticket = ticket_at(etl->stacks, *ticket)->stack;
			}
		}
	}
}

static void finish(struct etl *etl, void *state)
{
	struct etl_stacks *stacks = state;
	SCOPED(mem) bool *is_used = mem_zarray(stacks->tickets.count + 1, sizeof(*is_used));
	visit_tickets(etl, is_used);
	for (uint32_t number = 1; number <= stacks->tickets.count; number++)
		if (is_used[number])
			ticket_at(stacks, number)->stack = make_stack(etl, ticket_at(stacks, number));
	visit_tickets(etl, NULL);
	etl_images_name_frames(etl);
	if (stacks->keyless_count)
		import_warn(etl->import,
		            "%" PRIu64 " stacks lack frames, which were still in Windows' cache when the file ended",
		            stacks->keyless_count);
}

static void cleanup(void *state)
{
	struct etl_stacks *stacks = state;
	vec_free(&stacks->tickets);
	idmap_cleanup(&stacks->strays);
	idmap_cleanup(&stacks->routines);
	strings_cleanup(&stacks->walks);
	vec_free(&stacks->keys);
	idmap_cleanup(&stacks->open_keys);
	vec_free(&stacks->addresses);
	idmap_cleanup(&stacks->walk_in_view);
	idmap_cleanup(&stacks->pushed);
}

static const struct etl_handler handlers[] = {
        {GROUP_STACK, 32, 0, "StackWalk/Stack", read_walk},
        {GROUP_STACK, 34, 0, "StackWalk/KeyCreate"},
        {GROUP_STACK, 35, 0, "StackWalk/KeyDelete", read_key_frames},
        {GROUP_STACK, 36, 0, "StackWalk/KeyRundown", read_key_frames},
        {GROUP_STACK, 37, 0, "StackWalk/StackKeyKernel", read_key_use, KERNEL_HALF},
        {GROUP_STACK, 38, 0, "StackWalk/StackKeyUser", read_key_use, USER_HALF},
};

const struct etl_subject etl_stacks_subject = {handlers, COUNT_OF(handlers), sizeof(struct etl_stacks), finish,
                                               cleanup};

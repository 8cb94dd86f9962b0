#include "support/simulated_work.h"

#include <stdio.h>

#include "support/unit.h"
#include "trace/transitions.h"

enum {
	EVENTS_PER_NAME = 200,
	PAGE_BYTES = 4096
};

static uint32_t draw(const struct simulated_work *work, uint64_t bound)
{
	return random_next(work->random) % bound;
}

static uint32_t text(const struct simulated_work *work, const char *words)
{
	return trace_writer_string(work->writer, words);
}

static uint32_t either(const struct simulated_work *work, const char *one, const char *other)
{
	return text(work, draw(work, 2) ? one : other);
}

static uint32_t draw_number(const struct simulated_work *work)
{
	return draw(work, 1 + work->event_count / EVENTS_PER_NAME);
}

static uint32_t numbered(const struct simulated_work *work, const char *prefix, uint32_t number)
{
	char name[64];
	snprintf(name, sizeof(name), "%s%u", prefix, number);
	return text(work, name);
}

static uint32_t draw_name(const struct simulated_work *work, const char *prefix)
{
	return numbered(work, prefix, draw_number(work));
}

// One that has passed within the worker's run.
static int64_t draw_length(const struct simulated_work *work, const struct worker *worker)
{
	return draw(work, 1 + worker->now_ns - worker->since_ns);
}

// One that may reach back past many others.
static int64_t draw_long_length(const struct simulated_work *work, const struct worker *worker)
{
	return draw(work, 1 + MIN(worker->now_ns, 2000000));
}

static void call_system(struct simulated_work *work, const struct worker *worker)
{
	TRACE_ADD(work->writer, syscall, worker->now_ns, draw_length(work, worker), .thread = worker->thread,
	          .name = either(work, "read", "futex"), .stack = worker->stack, .result = draw(work, PAGE_BYTES));
}

static void use_disk(struct simulated_work *work, const struct worker *worker)
{
	int64_t length_ns = draw_long_length(work, worker);
	TRACE_ADD(work->writer, disk_io, worker->now_ns, length_ns, .is_request = true, .issued = true,
	          .queue_ns = length_ns / 4, .offset = (int64_t)PAGE_BYTES * draw(work, 1 << 24), .size = PAGE_BYTES,
	          .thread = worker->thread, .issuer = worker->thread, .op = either(work, "read", "write"),
	          .kind = text(work, "cached"), .disk = either(work, "sda", "sdb"),
	          .path = draw_name(work, "/data/file"), .stack = worker->stack);
}

static void use_file(struct simulated_work *work, const struct worker *worker)
{
	bool is_config = !draw(work, 4);
	uint32_t op = either(work, "read", "open");
	TRACE_ADD(work->writer, file_operation, worker->now_ns, draw_length(work, worker), .is_config = is_config,
	          .thread = worker->thread, .op = op, .call = op,
	          .path = draw_name(work, is_config ? "/etc/setting" : "/data/file"), .stack = worker->stack,
	          .size = PAGE_BYTES, .asked_size = PAGE_BYTES, .result = PAGE_BYTES);
}

static void fault(struct simulated_work *work, const struct worker *worker)
{
	TRACE_ADD(work->writer, fault, worker->now_ns, draw_length(work, worker), .hard = !draw(work, 8),
	          .cpu = worker->cpu, .thread = worker->thread, .address = (uint64_t)PAGE_BYTES * draw(work, 1 << 24),
	          .op = text(work, "read"), .kind = text(work, "file"), .path = draw_name(work, "/data/file"),
	          .stack = worker->stack);
}

// Blocks are freed in the reverse order, and fewer are freed than allocated.
static void use_heap(struct simulated_work *work, const struct worker *worker)
{
	uint32_t *held = &work->holdings.items[worker->process].blocks;
	bool frees = *held && draw(work, 8) < 3;
	uint64_t address = 0x10000000 + 256ULL * (frees ? --*held : (*held)++);
	TRACE_ADD(work->writer, heap_change, worker->now_ns, worker->thread, frees,
	          text(work, frees ? "free" : "malloc"), address, frees ? 0 : 1 + draw(work, 256),
	          frees ? 0 : worker->stack);
}

// As in Linux, each new mapping lies below the others.
static void map_memory(struct simulated_work *work, const struct worker *worker)
{
	uint32_t *held = &work->holdings.items[worker->process].mappings;
	bool frees = *held && draw(work, 8) < 3;
	uint64_t address = 0x7f0000000000 - 2ULL * PAGE_BYTES * (frees ? --*held : (*held)++);
	if (frees)
		TRACE_ADD(work->writer, vm_change, worker->now_ns, 0, .thread = worker->thread,
		          .op = text(work, "munmap"), .old_address = address, .old_size = PAGE_BYTES);
	else
		TRACE_ADD(work->writer, vm_change, worker->now_ns, 0, .thread = worker->thread,
		          .op = text(work, "mmap"), .address = address, .size = PAGE_BYTES,
		          .kind = text(work, "anonymous"), .protection = text(work, "rw-p"), .stack = worker->stack);
}

static void use_network(struct simulated_work *work, const struct worker *worker)
{
	uint32_t peer = draw_number(work);
	TRACE_ADD(work->writer, network, worker->now_ns, draw_length(work, worker), .thread = worker->thread,
	          .op = either(work, "send", "receive"), .protocol = text(work, "tcp"),
	          .local = text(work, "192.0.2.1:80"), .remote = numbered(work, "192.0.2.2:", peer),
	          .remote_host = text(work, "192.0.2.2"), .local_port = 80, .remote_port = (int32_t)peer, .size = 100,
	          .result = 100, .stack = worker->stack);
}

static void use_pipe(struct simulated_work *work, const struct worker *worker)
{
	uint32_t queue = 1 + draw_number(work), name = numbered(work, "pipe:", queue);
	bool enters = draw(work, 2);
	TRACE_ADD(work->writer, ipc, worker->now_ns, draw_length(work, worker), .thread = worker->thread,
	          .op = text(work, enters ? "send" : "receive"), .protocol = text(work, "pipe"), .local = name,
	          .remote = name, .size = 64, .result = 64, .signal = -1, .queue = queue, .enters = enters,
	          .is_stream = true, .stack = worker->stack);
}

static void interrupt(struct simulated_work *work, const struct worker *worker)
{
	int64_t length_ns = draw_length(work, worker) / 16;
	TRACE_ADD(work->writer, interrupt, worker->now_ns, length_ns, .cpu = worker->cpu, .thread = worker->thread,
	          .own_ns = length_ns, .kind = either(work, "irq", "softirq"),
	          .name = numbered(work, "device", draw(work, 16)), .number = -1, .module = text(work, "kernel"),
	          .function = numbered(work, "handler", draw(work, 16)), .stack = worker->stack);
}

static void add_event(struct simulated_work *work, const struct worker *worker, struct event_event event)
{
	char fields[64];
	event.fields = (struct string){fields, snprintf(fields, sizeof(fields), "{\"item\":%u,\"mode\":\"m%u\"}",
	                                                draw_number(work), draw(work, 4))};
	event.time_ns = worker->now_ns;
	event.cpu = worker->cpu;
	event.thread = worker->thread;
	event.stack = worker->stack;
	trace_writer_add(work->writer, EVENT_event, &event);
}

static void tell(struct simulated_work *work, const struct worker *worker)
{
	static const char *const kinds[] = {"span", "span", "call", "frame", NULL, NULL};
	const char *kind = kinds[draw(work, COUNT_OF(kinds))];
	add_event(work, worker,
	          (struct event_event){.duration_ns = kind ? draw_length(work, worker) : UNKNOWN_I64,
	                               .provider = text(work, "app"),
	                               .name = numbered(work, kind ?: "event", draw(work, 16)),
	                               .kind = text(work, kind)});
}

static void start_something(struct simulated_work *work, const struct worker *worker)
{
	bool is_unit = draw(work, 2);
	add_event(work, worker,
	          (struct event_event){.duration_ns = draw_long_length(work, worker),
	                               .provider = text(work, is_unit ? BOOT_PROVIDER : DRIVERS_PROVIDER),
	                               .name = text(work, is_unit ? "start" : "probe"),
	                               .subject = draw_name(work, is_unit ? "unit" : "device")});
}

static void read_memory(struct simulated_work *work, const struct worker *worker)
{
	TRACE_ADD(work->writer, counter, worker->now_ns, either(work, "process.resident", "process.anonymous"),
	          (int64_t)PAGE_BYTES * draw(work, 1 << 16), text(work, "bytes"), -1, worker->process);
}

static void count_up(struct simulated_work *work, const struct worker *worker)
{
	TRACE_ADD(work->writer, tally, worker->now_ns, draw_length(work, worker), text(work, "process.cpu"),
	          (int64_t)work->event_count, draw(work, 100), text(work, "ns"), worker->process);
}

static void rest(struct simulated_work *work, const struct worker *worker)
{
	TRACE_ADD(work->writer, idle, worker->now_ns, draw_length(work, worker), .cpu = worker->cpu, .depth = 1,
	          .state = text(work, "C1"));
}

static void change_priority(struct simulated_work *work, const struct worker *worker)
{
	int64_t nice = draw(work, 4);
	TRACE_ADD(work->writer, priority, worker->now_ns, worker->thread, 120 + nice, 120 + nice, nice,
	          text(work, "normal"));
}

static void migrate(struct simulated_work *work, const struct worker *worker)
{
	TRACE_ADD(work->writer, migration, worker->now_ns, worker->thread, !worker->cpu, worker->cpu,
	          text(work, "balance"));
}

static void throttle(struct simulated_work *work, const struct worker *worker)
{
	TRACE_ADD(work->writer, throttle, worker->now_ns, worker->cpu, worker->thread, text(work, "/limited"), 1000);
}

static void mark(struct simulated_work *work, const struct worker *worker)
{
	TRACE_ADD(work->writer, mark, worker->now_ns, draw_name(work, "note "));
}

static void lose_samples(struct simulated_work *work, const struct worker *worker)
{
	TRACE_ADD(work->writer, lost, worker->now_ns, 1, worker->cpu, 1, LOST_SAMPLES, text(work, "buffer full"));
}

static const struct {
	void (*write)(struct simulated_work *work, const struct worker *worker);
	unsigned per_thousand;
} jobs[] = {
        {call_system, 140}, {use_heap, 140},      {tell, 120},       {use_file, 100},   {fault, 80},
        {interrupt, 80},    {use_disk, 60},       {use_network, 60}, {use_pipe, 60},    {map_memory, 50},
        {read_memory, 30},  {count_up, 20},       {rest, 20},        {migrate, 20},     {change_priority, 10},
        {throttle, 4},      {start_something, 4}, {mark, 1},         {lose_samples, 1},
};

void simulated_work_start(struct simulated_work *work, int64_t now_ns, uint32_t process)
{
	vec_extend_to(&work->holdings, process + 1);
	for (uint64_t i = 1; i <= 3; i++)
		TRACE_ADD(work->writer, mapping, now_ns, process, 1, i << 32, 1 << 20);
}

void simulated_work_step(struct simulated_work *work, const struct worker *worker)
{
	size_t job = 0;
	for (unsigned left = draw(work, 1000); left >= jobs[job].per_thousand; job++)
		left -= jobs[job].per_thousand;
	jobs[job].write(work, worker);
	work->event_count++;
}

void simulated_work_cleanup(struct simulated_work *work)
{
	vec_free(&work->holdings);
}

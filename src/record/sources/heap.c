// Allocations: from the shim that a command preloads (sdk/heap), and from uprobes wherever that cannot be.
#include "record/probe/records/heap.h"
#include "record/programs/heap_events.h"
#include "record/programs/heap_shim.h"
#include "record/uprobes/heap_plan.h"
#include "record/uprobes/targets.h"

struct heap {
	struct heap_events events;
	struct targets targets;
	bool has_probes;
};

// As with the shim, a stack ends in the allocator's caller.
static uint32_t probed_stack(struct session *session, const struct ring_entry *entry)
{
	if (!session_stack(session, entry, sizeof(struct heap_record)))
		return 0;
	uint32_t callers = user_stacks_take_callers(session->user_stacks);
	session->lost_stacks += !callers;
	return callers;
}

static void on_probe_record(struct session *session, const struct ring_entry *entry)
{
	struct heap *heap = session->states[SOURCE_heap];
	const struct heap_record *record = (const void *)entry->record;
	const struct process *process = session->tasks.by_tid[record->head.tid].process;
	union heap_site site = {.flags = record->head.detail};
	// Where the program has a malloc of its own, the shim is silent.
	if (process && process->is_launched)
		heap_events_note_heard(&heap->events, process);
	// The shim passes its calls on to functions that may have probes.
	if (site.has_prefix || !process || !idmap_get(&heap->events.shimmed, process->mapper.pid))
		heap_events_add(session, session_thread(session, record->head.tid), site.op, record->block,
		                probed_stack(session, entry));
}

static bool configure(struct session *session, struct probe_config *config, struct error *err)
{
	struct heap *heap = session->states[SOURCE_heap] = mem_zalloc(sizeof(*heap));
	heap->events.wants_stacks = config->stacks & SOURCE_BIT(heap);
	config->channel_bytes = CHANNEL_FILE_BYTES;
	struct error why;
	heap->has_probes = targets_are_named(session) && uprobes_check(&session->kernel, &why);
	if (heap->has_probes)
		return targets_configure(&heap->targets, heap_kind(session), session, err);
	probes_leave_out(session->probes, HEAP_PROGRAM);
	if (targets_are_named(session))
		session_remark(session, "heap: it has only the programs that load the shim, since %s", why.text);
	return true;
}

static bool prepare(struct session *session, struct error *err)
{
	struct heap *heap = session->states[SOURCE_heap];
	return !heap->has_probes || targets_prepare(&heap->targets, session, err);
}

static bool explain_lack_of_subject(struct session *session, struct error *err)
{
	SCOPED(mem) char *shim = NULL;
	if (!heap_shim_publish(&shim, err))
		return false;
	session_remark(session,
	               "heap: without a command or --pid, it has only the programs that run with LD_PRELOAD='%s'",
	               shim);
	return true;
}

static bool start(struct session *session, struct error *err)
{
	struct heap *heap = session->states[SOURCE_heap];
	if (!transport_listen(session, &heap_client, "", err))
		return false;
	VEC_FOR(process, &session->tasks.processes)
		if (heap_shim_mapping(*process))
			transport_join(session, CHANNEL_HEAP, (*process)->mapper.pid);
	if (heap->has_probes)
		targets_start(&heap->targets, session);
	return targets_are_named(session) || explain_lack_of_subject(session, err);
}

// The child of a fork need never say anything.
static void check_it_was_heard(struct heap *heap, struct session *session, const struct process *process)
{
	const struct mapping *shim = heap_shim_mapping(process);
	if (shim && session->origin_ns + shim->since_ns >= process->start_ns &&
	    heap_events_note_heard(&heap->events, process))
		session_remark(
		        session,
		        "heap: the shim in %.100s was never heard: a malloc of its own, a sandbox, a limit on the size of "
		        "files, or four other recordings of the heap can cause that",
		        process->space.mappings.items->binary->name);
}

static void check_the_ended(struct heap *heap, struct session *session)
{
	VEC_FOR(process, &session->tasks.processes)
		if ((*process)->ended && (*process)->is_launched)
			check_it_was_heard(heap, session, *process);
}

static void follow(struct session *session)
{
	struct heap *heap = session->states[SOURCE_heap];
	if (!heap->has_probes || targets_poll(&heap->targets, session))
		check_the_ended(heap, session);
}

static void stop(struct session *session)
{
	struct heap *heap = session->states[SOURCE_heap];
	check_the_ended(heap, session);
	if (heap->has_probes)
		targets_stop(&heap->targets, session);
}

static void free_state(void *state)
{
	struct heap *heap = state;
	if (heap->has_probes)
		targets_cleanup(&heap->targets);
	heap_events_cleanup(&heap->events);
	free(heap);
}

const struct source heap_source = {
        .name = "heap",
        .about = "Each malloc, new and free of a command and its children, or of --pid, with its lifetime",
        .stacks_by_default = true,
        .lost_bit = LOST_HEAP,
        .handlers = {[RECORD_HEAP] = on_probe_record, [RECORD_CHANNEL] = transport_on_opening},
        .configure = configure,
        .prepare = prepare,
        .start = start,
        .poll = follow,
        .forget = heap_events_forget,
        .stop = stop,
        .free = free_state,
};

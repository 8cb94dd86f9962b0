// Pairs each system call's entry with its exit. An open call is a span whose key is the kernel's id for its thread.
#include <stdio.h>

#include "record/io/call_names.h"
#include "record/io/call_spans.h"

enum ending {
	RETURNS,
	NEVER_RETURNS,
	RETURNS_IN_CHILD_TOO, // with 0
	RETURNS_IN_NEW_PROGRAM,
};

struct known_call {
	uint32_t name; // 0 until it is seen
	enum ending ending;
};

struct syscalls {
	struct known_call known[TAG_CALL + 1];
	const volatile __u64 *losses;
};

struct open_call {
	struct syscall_event event;
	uint32_t tag;
};

static enum ending ending_of(const char *name)
{
	static const struct {
		const char *name;
		enum ending ending;
	} unusual[] = {
	        {"exit", NEVER_RETURNS},
	        {"exit_group", NEVER_RETURNS},
	        {"fork", RETURNS_IN_CHILD_TOO},
	        {"vfork", RETURNS_IN_CHILD_TOO},
	        {"clone", RETURNS_IN_CHILD_TOO},
	        {"clone3", RETURNS_IN_CHILD_TOO},
	        {"execve", RETURNS_IN_NEW_PROGRAM},
	        {"execveat", RETURNS_IN_NEW_PROGRAM},
	};
	for (size_t i = 0; i < COUNT_OF(unusual); i++)
		if (!strcmp(unusual[i].name, name))
			return unusual[i].ending;
	return RETURNS;
}

static struct known_call learn_call(struct session *session, uint32_t tag)
{
	char numbered[24];
	uint32_t number = tag & TAG_NUMBER;
	snprintf(numbered, sizeof(numbered), "syscall_%u", number);
	const char *name = number == TAG_NUMBER ? "invalid" : call_name(tag & TAG_32_BIT, number);
	name = name ? name : numbered;
	return (struct known_call){trace_writer_string(session->writer, name), ending_of(name)};
}

static inline struct known_call call_of(struct session *session, uint32_t tag)
{
	struct syscalls *syscalls = session->states[SOURCE_syscalls];
	struct known_call *known = &syscalls->known[tag & TAG_CALL];
	if (!known->name)
		*known = learn_call(session, tag);
	return *known;
}

// A call of which only one end is seen.
static struct syscall_event lone_call(struct session *session, uint32_t tid, uint32_t tag)
{
	return (struct syscall_event){.time_ns = session->now_ns,
	                              .duration_ns = UNKNOWN_I64,
	                              .is_32_bit = (tag & TAG_32_BIT) != 0,
	                              .thread = session_thread(session, tid),
	                              .name = call_of(session, tag).name,
	                              .result = UNKNOWN_I64};
}

static inline struct syscall_event *begin_call(struct session *session, uint32_t tid, uint32_t tag, int64_t start_ns)
{
	struct open_call *call = span_begin(&session->spans, EVENT_syscall, tid, sizeof(*call), start_ns);
	call->tag = tag;
	call->event.is_32_bit = (tag & TAG_32_BIT) != 0;
	call->event.thread = session_thread(session, tid);
	call->event.name = call_of(session, tag).name;
	return &call->event;
}

static void on_entry(struct session *session, const struct ring_entry *entry)
{
	const struct record *record = entry->record;
	uint32_t stack = session_stack(session, entry, sizeof(*record));
	if (call_of(session, record->detail).ending != NEVER_RETURNS) {
		begin_call(session, record->tid, record->detail, session->now_ns)->stack = stack;
		return;
	}
	struct syscall_event event = lone_call(session, record->tid, record->detail);
	event.stack = stack;
	trace_writer_add(session->writer, EVENT_syscall, &event);
	span_drop(&session->spans, EVENT_syscall, record->tid);
}

// Its entry was lost, came before the recording, or was refused by seccomp.
static void add_lone_exit(struct session *session, const struct ring_entry *entry)
{
	const struct call_exit_record *record = (const void *)entry->record;
	uint32_t tid = record->head.tid, tag = record->head.detail, number = tag & TAG_NUMBER;
	span_drop(&session->spans, EVENT_syscall, tid);
	bool is_second_return =
	        entry->kind == RECORD_CALL_EXIT && !record->result && call_of(session, tag).ending != RETURNS;
	if (is_second_return || number == TAG_NUMBER)
		return;
	struct syscall_event event = lone_call(session, tid, tag);
	// A filter that raises SIGSYS leaves the call's number in place of a result.
	if (record->result != number)
		SET_OUTCOME(session, &event, record->result);
	trace_writer_add(session->writer, EVENT_syscall, &event);
}

static void on_call_exit(struct session *session, const struct ring_entry *entry)
{
	const struct call_exit_record *record = (const void *)entry->record;
	uint32_t tag = record->head.detail;
	struct open_call *call = span_find(&session->spans, EVENT_syscall, record->head.tid);
	// exec changes the number, and sigreturn, which has no result of its own, removes it.
	bool same_losses = call && !((call->tag ^ tag) >> TAG_LOSSES_SHIFT);
	if (same_losses && (call->tag == tag || entry->kind == RECORD_CALL_EXEC)) {
		SET_OUTCOME(session, &call->event, record->result);
	} else if (!same_losses || (tag & TAG_NUMBER) != TAG_NUMBER) {
		add_lone_exit(session, entry);
		return;
	}
	span_end(&session->spans, EVENT_syscall, record->head.tid, session->now_ns, session->writer);
}

static bool prepare(struct session *session, struct error *err)
{
	struct syscalls *syscalls = session->states[SOURCE_syscalls] = mem_zalloc(sizeof(*syscalls));
	syscalls->losses = probes_map_array(session->probes, "syscalls_losses");
	return syscalls->losses || fail_os(err, "mapping the counts of lost system calls");
}

// If a listed call began after time 0, its entry is yet to be read, and replaces this span.
static bool start(struct session *session, struct error *err)
{
	SCOPED(buffer) struct buffer listed = {0};
	if (!probes_iterate(session->probes, "syscalls_list", &listed, err))
		return false;
	struct cursor in = cursor_over(listed.items, listed.count);
	for (const struct call_listing *call; (call = cursor_take(&in, sizeof(*call)));)
		if (session->tasks.by_tid[call->tid].id && !span_find(&session->spans, EVENT_syscall, call->tid) &&
		    call_of(session, call->tag).ending != NEVER_RETURNS)
			begin_call(session, call->tid, call->tag, 0);
	return true;
}

static bool is_stale(struct session *session, uint64_t tid, const void *span)
{
	const struct syscalls *syscalls = session->states[SOURCE_syscalls];
	const struct open_call *call = span;
	uint32_t losses = syscalls->losses[loss_counter_of(tid)] << TAG_LOSSES_SHIFT;
	return (call->tag ^ losses) >> TAG_LOSSES_SHIFT;
}

// A call whose exit was lost must not seem to last until the end of the trace.
static void drop_stale_calls(struct session *session)
{
	call_spans_drop_if(session, EVENT_syscall, is_stale);
}

static void forget(struct session *session)
{
	struct syscalls *syscalls = session->states[SOURCE_syscalls];
	memset(syscalls->known, 0, sizeof(syscalls->known));
}

const struct source syscalls_source = {
        .name = "syscalls",
        .about = "Every system call, with its name, duration and result",
        .needs = SOURCE_BIT(calls),
        .lost_bit = LOST_SYSCALLS,
        .handlers =
                {[RECORD_CALL_ENTRY] = on_entry, [RECORD_CALL_EXIT] = on_call_exit, [RECORD_CALL_EXEC] = on_call_exit},
        .prepare = prepare,
        .start = start,
        .forget = forget,
        .review_spans = drop_stale_calls,
        .free = free,
};

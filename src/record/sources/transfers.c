// What `network` and `ipc` share: one set of probes follows the calls that move bytes through sockets and pipes.
#include "record/sources/transfers.h"

#include <errno.h>

#include "record/io/call_spans.h"
#include "record/probe/records/network.h"
#include "trace/span.h"

// The source's state has one for each CPU. Where probes are preempted, another thread's may come between a call's
// records.
struct last_call {
	uint32_t tid, stack;
};

static bool prepare(struct session *session, struct error *err)
{
	(void)err;
	session->states[SOURCE_transfers] = mem_zarray(session->probes->cpu_count, sizeof(struct last_call));
	return true;
}

static void forget(struct session *session)
{
	memset(session->states[SOURCE_transfers], 0, session->probes->cpu_count * sizeof(struct last_call));
}

static uint32_t stack_of(struct session *session, const struct ring_entry *entry, size_t own_bytes)
{
	struct last_call *last = (struct last_call *)session->states[SOURCE_transfers] + entry->cpu;
	if (((const struct transfer_record *)entry->record)->place != PLACE_FIRST)
		return last->tid == entry->record->tid ? last->stack : 0;
	uint32_t stack = session_stack(session, entry, own_bytes);
	// TCP's own records come from interrupts, and a listing from the recorder, between any others.
	if (entry->kind != RECORD_TCP && !entry->record->detail)
		*last = (struct last_call){entry->record->tid, stack};
	return stack;
}

struct transfer_facts transfer_facts_read(struct session *session, const struct ring_entry *entry, size_t own_bytes)
{
#define SPELL_OP(name) #name,
	static const char *const ops[] = {TRANSFER_OPS(SPELL_OP)};
	const struct transfer_record *record = (const void *)entry->record;
	int64_t start_ns = (int64_t)record->start_ns - session->origin_ns;
	struct transfer_facts facts = {
	        .call_ns = start_ns < 0 ? UNKNOWN_I64 : session->now_ns - start_ns,
	        .result = call_is_restart(record->result) ? -EINTR : record->result,
	        .op = session_word(session, ops[record->op]),
	        .stack = stack_of(session, entry, own_bytes),
	        .unfinished = record->head.detail,
	};
	facts.duration_ns = record->place == PLACE_LATER_MESSAGE ? 0 : facts.call_ns;
	// The stack may have been taken for the call's other side.
	if (!(session->probes->config.stacks & (entry->kind == RECORD_IPC ? SOURCE_BIT(ipc) : SOURCE_BIT(network))))
		facts.stack = 0;
	if (facts.unfinished)
		facts.result = UNKNOWN_I64;
	bool has_payload = record->op <= TRANSFER_peek || record->op == TRANSFER_retransmit;
	facts.size = has_payload && facts.result >= 0 ? facts.result : UNKNOWN_I64;
	if (record->op == TRANSFER_retransmit)
		facts.result = 0;
	return facts;
}

void transfer_add(struct session *session, const struct ring_entry *entry, enum event_id id, const void *event,
                  size_t size_bytes)
{
	const struct span *call = event;
	if (!call->unfinished) {
		trace_writer_add(session->writer, id, event);
		return;
	}
	struct span *span = span_begin(&session->spans, id, entry->record->tid, size_bytes, 0);
	memcpy(span, event, size_bytes);
	span->time_ns = call->duration_ns == UNKNOWN_I64 ? 0 : call->time_ns - call->duration_ns;
}

static bool is_any(struct session *session, uint64_t key, const void *span)
{
	(void)session, (void)key, (void)span;
	return true;
}

// A call has no record until it ends, so those that are under way are listed afresh.
static void review_spans(struct session *session)
{
	call_spans_drop_if(session, EVENT_network, is_any);
	call_spans_drop_if(session, EVENT_ipc, is_any);
	SCOPED(buffer) struct buffer listings = {0};
	struct error err = {0};
	if (!probes_iterate(session->probes, "transfers_list", &listings, &err)) {
		int64_t end_ns = session->origin_ns + session->now_ns;
		session_add_loss(session, end_ns, end_ns, -1, 0, LOST_NETWORK | LOST_IPC,
		                 "the calls under way could not be listed");
	}
	for (size_t i = 0; i < listings.count / sizeof(union transfer_description); i++) {
		const struct transfer_record *record =
		        &((const union transfer_description *)listings.items)[i].transfer;
		struct ring_entry entry = {&record->head,
		                           channel_is_network(record->kind) ? RECORD_NETWORK : RECORD_IPC,
		                           sizeof(union transfer_description)};
		if ((int64_t)record->start_ns <= session->origin_ns + session->now_ns)
			session->handlers[entry.kind](session, &entry);
	}
}

const struct source transfers_source = {
        .name = "transfers",
        .needs = SOURCE_BIT(calls),
        .lost_bit = LOST_NETWORK | LOST_IPC,
        .prepare = prepare,
        .forget = forget,
        .review_spans = review_spans,
        .free = free,
};

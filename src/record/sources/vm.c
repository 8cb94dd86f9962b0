#include <sys/mman.h>

#include "record/probe/records/vm.h"
#include "record/session.h"
#include "record/sources/file_names.h"

static uint64_t whole_pages(uint64_t bytes)
{
	return (bytes + PAGE_BYTES - 1) & -(uint64_t)PAGE_BYTES;
}

static const char *kind_of(const struct vm_record *record)
{
	if (!(record->flags & MAP_ANONYMOUS))
		return "file";
	if (record->flags & MAP_SHARED)
		return "shared";
	if (record->flags & (MAP_STACK | MAP_GROWSDOWN))
		return "stack";
	return record->protection == PROT_NONE ? "reserved" : "anonymous";
}

static const char *spell_protection(uint32_t protection, bool is_shared)
{
	static const char spellings[2][8][5] = {{"---p", "r--p", "-w-p", "rw-p", "--xp", "r-xp", "-wxp", "rwxp"},
	                                        {"---s", "r--s", "-w-s", "rw-s", "--xs", "r-xs", "-wxs", "rwxs"}};
	return spellings[is_shared][protection % 8];
}

static void describe_mmap(struct session *session, const struct vm_record *record, struct vm_change_event *change)
{
	change->op = session_word(session, "mmap");
	change->kind = session_word(session, kind_of(record));
	change->protection = session_word(session, spell_protection(record->protection, record->flags & MAP_SHARED));
	if (record->flags & MAP_ANONYMOUS)
		return;
	change->path = file_names_string(session, record->path_key);
	change->offset = (int64_t)record->offset;
}

static void describe_brk(struct session *session, const struct vm_record *record, struct vm_change_event *change)
{
	uint64_t before = record->old_address, after = record->address;
	change->op = session_word(session, "brk");
	change->kind = session_word(session, "heap");
	change->protection = session_word(session, spell_protection(PROT_READ | PROT_WRITE, false));
	change->old_address = after < before ? after : 0;
	change->old_size = after < before ? before - after : 0;
	change->address = after > before ? before : 0;
	change->size = after > before ? after - before : 0;
}

static void on_change(struct session *session, const struct ring_entry *entry)
{
	const struct vm_record *record = (const void *)entry->record;
	int64_t start_ns = (int64_t)record->start_ns - session->origin_ns;
	struct vm_change_event change = {
	        .time_ns = session->now_ns,
	        .duration_ns = start_ns < 0 ? UNKNOWN_I64 : session->now_ns - start_ns,
	        .thread = session_thread(session, record->head.tid),
	        .old_address = record->old_address,
	        .old_size = whole_pages(record->old_size),
	        .address = record->address,
	        .size = whole_pages(record->size),
	        .offset = UNKNOWN_I64,
	        .stack = session_stack(session, entry, sizeof(*record)),
	};
	if (record->head.detail == CALL_brk)
		describe_brk(session, record, &change);
	else if (record->head.detail == CALL_munmap || record->head.detail == CALL_mremap)
		change.op = session_word(session, record->head.detail == CALL_munmap ? "munmap" : "mremap");
	else
		describe_mmap(session, record, &change);
	trace_writer_add(session->writer, EVENT_vm_change, &change);
}

const struct source vm_source = {
        .name = "vm",
        .about = "Memory that programs map and unmap, with its lifetime: mmap, munmap, mremap and brk",
        .stacks_by_default = true,
        .needs = SOURCE_BIT(calls) | SOURCE_BIT(file_names),
        .lost_bit = LOST_VM,
        .handlers = {[RECORD_VM] = on_change},
};

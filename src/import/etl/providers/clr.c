#include "import/etl/providers/clr.h"

#include "base/parse.h"

enum {
	RUNTIME_STACK = 82,
	RUNDOWN_STACK = 0,
	PRIVATE_STACK = 151,
	OLD_METHOD_AT_START = 139,
	OLD_METHOD_AT_END = 140,
	METHOD_LOAD = 143,   // in a rundown, at the start
	METHOD_UNLOAD = 144, // or at the end
};

bool etw_clr_take_stack(struct etw_clr *clr, const struct layout_set *set, const struct etl_record *record)
{
	if (record->id != (set == &clr_runtime_layouts   ? RUNTIME_STACK
	                   : set == &clr_rundown_layouts ? RUNDOWN_STACK
	                                                 : PRIVATE_STACK))
		return false;
	struct cursor rest = record->payload;
	cursor_u32(&rest);
	uint64_t count = cursor_u32(&rest);
	struct cursor frames = cursor_split(&rest, count * record->pointer_size);
	uint32_t ticket = idmap_get(&clr->stack_by_tid, (uint32_t)record->tid);
	if (frames.failed || !ticket)
		return false;
	idmap_remove(&clr->stack_by_tid, (uint32_t)record->tid);
	etl_offer_stack(clr->etl, ticket, record, frames);
	return true;
}

// "instance void  (class System.String,int32)" gives "(System.String,int32)".
static void add_parameters(struct buffer *out, const char *signature)
{
	const char *start = strstr(signature, " (");
	for (const char *at = start ? start + 1 : ""; *at; at++) {
		if (strchr("(,<[ ", at[-1])) {
			at += starts_with(at, "value class ") ? strlen("value ") : 0;
			at += starts_with(at, "class ") ? strlen("class ") : 0;
		}
		if (!*at)
			break;
		buffer_add_char(out, *at);
	}
}

// A method that was not seen to load was there before the trace began.
static void name_method(struct etw_clr *clr, const struct etl_record *record, bool is_new)
{
	struct cursor rest = record->payload;
	cursor_take(&rest, 2 * sizeof(uint64_t));
	uint64_t address = cursor_u64(&rest), size = cursor_u32(&rest);
	cursor_take(&rest, 2 * sizeof(uint32_t));
	if (rest.failed || !address || !size)
		return;
	uint64_t key = idmap_hash(cast_process(&clr->etl->cast, record->pid)) ^ address;
	uint32_t *is_named = idmap_slot(&clr->named, key);
	if (EXCHANGE(*is_named, 1) && !is_new)
		return;
	clr->name.count = clr->signature.count = 0;
	etl_add_wide(&clr->name, &rest);
	if (!strcmp(buffer_text(&clr->name), "NULL")) // the runtime's helpers have no class
		clr->name.count = 0;
	if (clr->name.count)
		buffer_add_char(&clr->name, '.');
	etl_add_wide(&clr->name, &rest);
	etl_add_wide(&clr->signature, &rest);
	add_parameters(&clr->name, buffer_text(&clr->signature));
	if (clr->name.count)
		etl_name_code(clr->etl, is_new ? record->time_ns : BACKLOG_ALREADY, record->pid, address, size,
		              buffer_text(&clr->name));
}

void etw_clr_add(struct etw_clr *clr, const struct layout_set *set, const struct etl_record *record, uint32_t stack)
{
	if (stack)
		*idmap_slot(&clr->stack_by_tid, (uint32_t)record->tid) = stack;
	bool is_runtime = set == &clr_runtime_layouts;
	if ((set != &clr_private_layouts && (record->id == METHOD_LOAD || record->id == METHOD_UNLOAD)) ||
	    (is_runtime && (record->id == OLD_METHOD_AT_START || record->id == OLD_METHOD_AT_END)))
		name_method(clr, record, is_runtime && record->id == METHOD_LOAD);
}

void etw_clr_cleanup(struct etw_clr *clr)
{
	idmap_cleanup(&clr->named);
	idmap_cleanup(&clr->stack_by_tid);
	buffer_cleanup(&clr->name);
	buffer_cleanup(&clr->signature);
}

#include "unwind/rule.h"

#include "unwind/cfi.h"
#include "unwind/framed.h"
#include "unwind/go.h"

enum {
	ENTRY_CODE_MOST_BYTES = 128, // the dynamic linker's, up to the next described function
	ENTRY_CODE_LEAST_BYTES = 32, // where nothing says how far it goes
	CLONE_GAP_MOST_BYTES = 24,
};

size_t unwind_cache_size(void)
{
	return sizeof(struct unwind_cache);
}

static struct rule rule_of_row(const struct cfi_function *function, const struct cfi_row *row)
{
	const struct cfi_rule *cfa = &row->cfa, *ip = &row->registers[REG_IP], *bp = &row->registers[REG_BP];
	if (ip->place == CFI_UNDEFINED)
		return (struct rule){.kind = RULE_FIRST};
	bool plain_cfa = cfa->place == CFI_IS_REGISTER && (cfa->source == REG_SP || cfa->source == REG_BP) &&
	                 cfa->offset == (int32_t)cfa->offset && row->registers[REG_SP].place == CFI_UNCHANGED;
	bool plain_ip = ip->place == CFI_AT_OFFSET && ip->offset == (function->is_32_bit ? -4 : -8);
	bool saves_bp = bp->place == CFI_AT_OFFSET && bp->offset < 0 && bp->offset >= INT16_MIN;
	if (function->is_signal_frame || !plain_cfa || !plain_ip || (!saves_bp && bp->place != CFI_UNCHANGED))
		return (struct rule){.kind = RULE_GENERAL};
	return (struct rule){
	        .kind = cfa->source == REG_SP ? RULE_FROM_SP : RULE_FROM_BP,
	        .cfa_offset = (int32_t)cfa->offset,
	        .bp_offset = saves_bp ? (int16_t)bp->offset : RULE_BP_UNCHANGED,
	};
}

static struct rule rule_of_function(const struct cfi_function *function, uint64_t address, size_t *effort)
{
	*effort += function->common_program.left + function->program.left;
	struct cfi_row row;
	return cfi_row_at(function, address, &row) ? rule_of_row(function, &row) : (struct rule){.kind = RULE_DEAD_END};
}

// In its first and last instructions, such a function is on its caller's stack and has the caller's frame pointer.
static bool has_set_frame_pointer(const struct go_table *table, const struct go_function *function, uint64_t address)
{
	enum {
		PROLOGUE_BYTES = 16,
		LAST_ADDITION_BYTES = 4
	};
	int32_t now, next;
	return address - function->start >= PROLOGUE_BYTES && go_frame_bytes(table, function, address, &now) && now &&
	       go_frame_bytes(table, function, address + LAST_ADDITION_BYTES, &next) && next;
}

static bool find_go_rule(const struct go_table *table, uint64_t address, struct rule *rule_out)
{
	struct go_function function;
	if (!go_find(table, address, &function))
		return false;
	enum go_role role = go_role(&function);
	int32_t frame_bytes = 0;
	bool has_size = go_frame_bytes(table, &function, address, &frame_bytes);
	*rule_out = (struct rule){frame_bytes + table->word_bytes, RULE_BP_LOST, RULE_FROM_SP, role == GO_INJECTED};
	if (role == GO_FIRST)
		rule_out->kind = RULE_FIRST;
	else if (role == GO_OTHER_CALLER)
		rule_out->kind = RULE_DEAD_END;
	else if (role == GO_SWITCH)
		rule_out->kind = RULE_GO_SWITCH;
	else if (role == GO_BORROWS && has_set_frame_pointer(table, &function, address))
		rule_out->kind = RULE_GO_BORROWS;
	else if (role == GO_SIGNAL || role == GO_SIGNAL_END)
		*rule_out = (struct rule){role == GO_SIGNAL ? rule_out->cfa_offset : 0, .kind = RULE_GO_SIGNAL};
	else
		return has_size;
	return true;
}

static bool is_entry_code(const struct unwind_tables *tables, uint64_t address)
{
	uint64_t distance = address - tables->entry;
	struct cfi_function function;
	if (!tables->entry || distance >= ENTRY_CODE_MOST_BYTES || cfi_find(tables, tables->entry, &function))
		return false;
	if (cfi_find_next(tables, tables->entry, &function) && function.start - tables->entry <= ENTRY_CODE_MOST_BYTES)
		return address < function.start;
	return distance < ENTRY_CODE_LEAST_BYTES;
}

// glibc ends the description of clone just before the system call, and starts another for the new thread.
static bool is_after_clone(const struct unwind_tables *tables, uint64_t address, size_t *effort)
{
	struct cfi_function before, after;
	return cfi_find_next(tables, address, &after) && after.start - address <= CLONE_GAP_MOST_BYTES &&
	       cfi_find(tables, after.start - CLONE_GAP_MOST_BYTES, &before) &&
	       rule_of_function(&after, after.start, effort).kind == RULE_FIRST;
}

struct rule rule_find(const struct unwind_tables *tables, uint64_t address, size_t *effort)
{
	struct rule rule;
	if (find_go_rule(&tables->go, address, &rule))
		return rule;
	struct cfi_function function;
	if (cfi_find(tables, address, &function))
		return rule_of_function(&function, address, effort);
	if (framed_find_rule(&tables->framed, address, &rule))
		return rule;
	if (is_entry_code(tables, address))
		return (struct rule){.kind = RULE_FIRST};
	return (struct rule){.kind = is_after_clone(tables, address, effort) ? RULE_AFTER_CLONE : RULE_NO_TABLE};
}

bool unwind_function(const struct unwind_tables *tables, uint64_t address, uint64_t *start_out, const char **name_out)
{
	struct go_function go;
	struct cfi_function function;
	if (go_find(&tables->go, address, &go)) {
		*start_out = go.start;
		*name_out = *go.name ? go.name : NULL;
		return true;
	}
	if (!cfi_find(tables, address, &function))
		return false;
	*start_out = function.start;
	*name_out = NULL;
	return true;
}
